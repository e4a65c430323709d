"""Small cells of rows with like conditions, in which what a regression missed is nearly fixed."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil

import numpy as np

from recoverable.data.sample import Codes, Floats, Sample, group
from recoverable.statistics.learners.predictors import Predictors, Spline

_LEAST_UNITS = 6
_ROWS_A_STRIP = 40


class Partition:
    """A partition of the rows by their conditions alone. `cell` numbers each row's part."""

    def __init__(self, sample: Sample, cell: Codes) -> None:
        self._sample, self._cell = sample, cell.astype(np.intp, copy=False)
        self._totals = self._sums(sample.counts)
        self._others = np.maximum(self._sums(sample.cases) - 1, 1)

    @cached_property
    def scale(self) -> Floats:
        """With it a cell's centred products add up to a sum over pairs, which no weights bias."""
        return (self._totals / self._others)[self._cell]

    @cached_property
    def inflation(self) -> float:
        """Makes up for the variance that centring takes out."""
        units = _units(self._sample, self._cell)
        return float(np.average(units / np.maximum(units - 1, 1), weights=self._totals))

    def centred(self, values: Floats) -> Floats:
        """Return each row's value less the mean of its cell."""
        means = self._sums(self._sample.counts * values) / self._totals
        found: Floats = values - means[self._cell]
        return found

    def shared(self, left: Floats, right: Floats) -> float:
        """Return the part of the total of `left` times `right` that also shows between different
        rows of one cell.
        """
        counts = self._sample.counts
        pairs = self._sums(counts * left) * self._sums(counts * right)
        pairs -= self._sums(self._sample.variances * left * right)
        return float((pairs / self._others).sum())

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self._cell, values).astype(float, copy=False)


def matched(predictors: Predictors, given: Sequence[str]) -> Partition:
    """Return the leaves of a k-d tree on `given`, which never parts rows that agree on them."""
    sample = predictors.sample
    point, examples = sample.groups(given)
    units, axes = _units(sample, point), [_axis(predictors, name)[examples] for name in given]
    return Partition(sample, _leaves(axes, units, max(_LEAST_UNITS, units.sum() ** (1 / 3)))[point])


def strips(predictors: Predictors, given: Sequence[str]) -> list[Partition]:
    """Return thin slices along each number. They see a step or a ripple that a tree on many would
    not.
    """
    width = ceil(Spline.size * _ROWS_A_STRIP / predictors.sample.cases.sum())
    numbers = [codes for codes, line in predictors.coded(given).values() if line is not None]
    return [Partition(predictors.sample, codes // width) for codes in numbers if len(given) > 1]


def slices(sample: Sample, values: Floats) -> Partition:
    """Return thin slices of the rows along a fit's predictions."""
    rank = np.unique(values, return_inverse=True)[1]
    return Partition(sample, rank // max(1, _ROWS_A_STRIP * int(rank.max()) // len(values)))


def _units(sample: Sample, part: Codes) -> Floats:
    """The records in each part, or the clusters if there are any."""
    if sample.survey is None or (cluster := sample.survey.cluster) is None:
        return np.bincount(part, sample.cases).astype(float)
    keys = [(codes, int(codes.max()) + 1) for codes in (part, cluster)]
    return np.bincount(part[group(keys, len(part))[1]]).astype(float)


def _axis(predictors: Predictors, name: str) -> Floats:
    """From about 0 to 1. A little of a number itself parts the rows of one bin."""
    codes, line = predictors.coded([name])[name]
    places: Floats = codes / predictors.encoding(name).size
    return places if line is None else places + 0.01 * line


def _leaves(axes: Sequence[Floats], units: Floats, least: float) -> Codes:
    """Halve each cell at the mean of its widest axis, while both halves have `least` units."""
    cell: Codes = np.zeros(len(units), np.intp)
    while axes:
        sizes = np.bincount(cell, units)
        gaps = np.array([axis - (np.bincount(cell, units * axis) / sizes)[cell] for axis in axes])
        widest = np.argmax([np.bincount(cell, units * gap**2) for gap in gaps], axis=0)
        is_above = gaps[widest[cell], np.arange(len(cell))] > 0
        above = np.bincount(cell, units * is_above)
        splits = np.minimum(above, sizes - above) >= least
        if not splits.any():
            break
        cell = np.where(is_above & splits[cell], (len(sizes) - 1 + splits.cumsum())[cell], cell)
    return cell
