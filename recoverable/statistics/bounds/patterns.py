"""The patterns that a model's states show, and the share that each has in a table of data."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from recoverable.data.sample import MISSING, Codes, Column, Floats, Mask, Range, Sample, group
from recoverable.statistics.variance import covariance, degrees_of_freedom


class MisfitError(Exception):
    """No model of the graph was found that could have given the data."""


class Patterns:
    """`shown` has each name's code in each state, of which the table samples the `counted`.

    A number that is `split` counts as its two ends, in the shares that keep its mean.
    """

    def __init__(
        self,
        shown: Mapping[str, Codes],
        counted: Mask,
        sample: Sample,
        split: Mapping[str, Range],
    ) -> None:
        self._sample = sample = sample.select(shown)
        rows, shares = np.arange(len(sample)), np.ones(len(sample))
        codes = {name: sample.codes(name) for name in shown}
        for name, (low, high) in split.items():
            column = sample.columns[name]
            upper = np.nan_to_num(((column.uncut or column).values - low) / (high - low))
            rows, shares = np.tile(rows, 2), np.concatenate([1 - upper, upper])
            codes = {other: own[rows] for other, own in codes.items()}
            codes[name] = np.where(codes[name] == MISSING, MISSING, np.repeat([0, 1], len(sample)))
        (states,) = np.nonzero(counted)
        joined = {name: np.concatenate([shown[name][states], codes[name]]) for name in shown}
        columns = [(own, int(own.max()) + 1) for own in joined.values()]
        pattern, examples = group(columns, len(states) + len(rows))
        of_state, of_row = np.split(pattern, [len(states)])
        if len(np.unique(of_state)) < len(examples):
            raise MisfitError
        self._codes = {name: own[examples] for name, own in joined.items()}
        marks = np.ones(len(states)), (of_state, states)
        self.states = sparse.csr_array(marks, shape=(len(examples), len(counted)))
        self._rows = sparse.csr_array((shares, (rows, of_row)), shape=(len(sample), len(examples)))
        total = float(sample.counts.sum())
        self.shares: Floats = np.asarray(sample.counts @ self._rows) / total
        # Kish's effective size. A table of exact shares has no variances.
        self.size = total**2 / max(float(sample.variances.sum()), 1e-12 * total**2)

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def degrees_of_freedom(self) -> float:
        return degrees_of_freedom(self._sample)

    @property
    def design_effect(self) -> float:
        """The mean of the patterns' own, which scales a test of fit (Rao and Scott 1981)."""
        by_design, by_chance = self.variances(np.eye(len(self))[self.shares > 0])
        return float(np.mean((by_design + 1e-300) / (by_chance + 1e-300)))

    def variances(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the variance of the mean of each row of scores: under the design, and in a simple
        random sample of `size`.
        """
        sample, centred = self._sample, scores - (scores @ self.shares)[:, None]
        by_row = (self._rows @ one / sample.counts.sum() for one in centred)
        by_design = [float(covariance(sample, one[:, None])[0, 0]) for one in by_row]
        return np.array(by_design), centred**2 @ self.shares / self.size

    def with_shares(self, shares: Floats) -> Sample:
        """Return a sample with a row for each pattern, in these shares."""
        columns: dict[str, Column] = {
            name: replace(self._sample.columns[name], codes=codes)
            for name, codes in self._codes.items()
        }
        return Sample.counted(columns, shares * self.size).where(shares > 1e-12)
