"""What is left of a variable once the conditions have predicted it, by `estimate`'s learners."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recoverable.commands.falsify.matching import Partition, matched, slices, strips
from recoverable.commands.falsify.permutation import MOST_LEVELS
from recoverable.data.sample import INDICATOR_LEVELS, Column, Floats, Sample
from recoverable.model.names import quote
from recoverable.statistics.learners.predictors import Predictors
from recoverable.statistics.learners.regression import PenalisedFit

_DETERMINED = 1e-3  # of the variance. What is left below that is the learner's own error
_PREDICTION = "=prediction"  # no variable's name holds `=`
_CLOSE = 0.1  # of the variance; a fit that leaves less may be exact on another scale
_PULL = 2.0  # residuals are pulled in to within this many times their mean size


class Residual(NamedTuple):
    """Of one function of a variable, whose class `label` names where that is not plain.

    `inflation` makes up for the variance that the fit took out, and `strips` run along the fit.
    """

    label: str
    values: Floats
    centred: Floats
    inflation: float
    strips: Sequence[Partition]


class Ends(NamedTuple):
    """The `main` residuals show a shift, and the `others` a curve or a change of spread."""

    main: Sequence[Residual] = ()
    others: Sequence[Residual] = ()


class Conditioned:
    """Rows that show all of `given`, and each variable that will be asked for.

    `doubt` is the correlation that errors in their weights might bring.
    """

    def __init__(self, sample: Sample, given: Sequence[str], doubt: float) -> None:
        self.sample, self.given, self.doubt = _stabilised(sample, given), given, doubt
        self._predictors = Predictors(self.sample)
        self._ends: dict[str, Ends] = {}

    @cached_property
    def cells(self) -> Partition:
        return matched(self._predictors, self.given)

    @cached_property
    def strips(self) -> list[Partition]:
        return strips(self._predictors, self.given)

    def mean(self, values: Floats) -> float:
        """Return the weighted mean of one value for each row."""
        return float(self.sample.counts @ values / self.sample.counts.sum())

    def ends(self, name: str) -> Ends:
        """Return the variable's residuals given the conditions. There are none if it does not vary,
        or if the conditions all but fix it.
        """
        if name not in self._ends:
            codes, line = self._predictors.coded([name])[name]
            self._ends[name] = (
                self._of_classes(name)
                if line is None
                else self._of_number(codes.astype(float), line.astype(float))
            )
        return self._ends[name]

    def modifiers(self) -> Iterator[tuple[str, Floats]]:
        """Yield bounded functions of each condition, with whose sign a dependence might change."""
        for name, (codes, line) in self._predictors.coded(self.given).items():
            if line is None:
                levels = self._commonest(name)
                shapes = [1.0 * (codes == code) for code in levels[len(levels) < 3 :]]
            else:
                shapes = [np.tanh(line, dtype=float)]
            yield from ((name, shape - self.mean(shape)) for shape in shapes)

    def _of_number(self, bins: Floats, line: Floats) -> Ends:
        """Any function of a variable and the conditions keeps the independence. These are bounded,
        so that no outlier rules the test: the learners' bins, and then a residual pulled in.

        The second fits may bend the first one's prediction. That takes up a logarithmic or other
        link, which no sum of curves in many conditions would.
        """
        first = self._residual("", bins)
        if first is None:
            return Ends()
        is_close = self.mean(first.values**2) < _CLOSE * bins.var()
        if is_close and self._residual("", line) is None:  # a sum is exact only on its own scale
            return Ends()
        pulled = first.values / np.hypot(first.values, _PULL * self.mean(np.abs(first.values)))
        predictors = self._with_prediction(bins - first.values)
        shift, spread = (self._residual("", pulled**power, predictors) for power in (1, 2))
        if shift is None:
            return Ends()
        main, *others = (
            each._replace(inflation=max(first.inflation, each.inflation), strips=first.strips)
            for each in (shift, spread)
            if each
        )
        return Ends([main], others)

    def _with_prediction(self, predicted: Floats) -> Predictors:
        if len(self.given) < 2:
            return self._predictors
        column = Column(np.arange(len(predicted)), numbers=predicted)
        return Predictors(self.sample.with_columns({_PREDICTION: column}))

    def _of_classes(self, name: str) -> Ends:
        column, levels = self.sample.columns[name], self._commonest(name)

        def of_level(code: int) -> list[Residual]:
            is_plain = len(levels) < 3 and column.labels in (None, INDICATOR_LEVELS)
            label = "" if is_plain else f"{quote(name)}={quote(column.level(code))}"
            found = self._residual(label, 1.0 * (column.codes == code), logistic=True)
            return [found] if found else []

        if len(levels) < 3:
            return Ends(of_level(max(levels)))
        each = [found for code in levels for found in of_level(code)]
        trend = self._residual("", column.values) if column.is_measurement else None
        return Ends([trend], each) if trend else Ends(each)

    def _commonest(self, name: str) -> list[int]:
        cases = np.bincount(self.sample.codes(name), self.sample.cases)
        order = np.argsort(-cases, kind="stable")[:MOST_LEVELS]
        return [int(code) for code in order if cases[code]]

    def _residual(
        self,
        label: str,
        response: Floats,
        predictors: Predictors | None = None,
        logistic: bool = False,
    ) -> Residual | None:
        if not np.ptp(response):
            return None
        predictors = predictors or self._predictors
        names = [*self.given, *predictors.sample.columns.keys() & {_PREDICTION}]
        fit = PenalisedFit(predictors, names, response, np.ones(len(response)), logistic=logistic)
        values = response - fit.fitted
        left = self.mean(values**2)
        if left <= _DETERMINED * self.mean((response - fit.mean) ** 2):
            return None
        inflation = max(self.mean(values * (response - fit.held_out)) / left, 1)
        along = [slices(self.sample, fit.fitted)] if len(self.given) > 1 else []
        return Residual(label, values, self.cells.centred(values), inflation, along)


def reweighted(sample: Sample, factor: Floats) -> Sample:
    """Return the sample with each row's weight multiplied by `factor`."""
    return replace(sample, counts=sample.counts * factor, variances=sample.variances * factor**2)


def _stabilised(sample: Sample, given: Sequence[str]) -> Sample:
    """Weights that average one, and as nearly as may be at every value of the conditions.

    An independence holds under any law of its conditions, so that part of a weight is only noise.
    """
    if not sample.has_sampling_weights:
        return sample
    each = sample.counts / sample.cases
    usual = PenalisedFit(Predictors(sample), given, np.log(each), 1 / each).fitted
    sample = reweighted(sample, np.exp(-usual))
    return reweighted(sample, np.array(sample.cases.sum() / sample.counts.sum()))
