"""The value of a function in each row of a sample. A regression is fitted when first needed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from recoverable.data.sample import Column, Floats, Mask, Sample
from recoverable.model.sources import SOURCE
from recoverable.statistics.learners.basis import Cells
from recoverable.statistics.learners.confounders import purpose_of
from recoverable.statistics.learners.crossfit import CrossFit, Learners
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.means import StratumMeans
from recoverable.statistics.learners.predictors import (
    AS_CUT,
    Predictors,
    Settings,
    is_number,
    is_saturated,
)
from recoverable.statistics.learners.regression import PenalisedFit, Purpose
from recoverable.statistics.one_step.functional import (
    TABLE,
    Addition,
    Computed,
    Constant,
    Equals,
    Function,
    Measurement,
    Powers,
    Prediction,
    Regression,
    in_order,
)


class NoRowsError(Exception):
    """A regression has no rows to be fitted on."""

    def __init__(self, regression: Regression) -> None:
        self.regression = regression


class Fits:
    """How regressions are fitted, and those that have been.

    `on_fit` is called before each, and before each correction; `planned` is about how often.
    `cells` has the settings of treatments and conditions that are asked about, which no regression
    may shrink together. A regression on one of the `counted` lists of names is a mean by strata.
    """

    def __init__(
        self,
        bends: bool = True,
        learner: Learners | None = None,
        on_fit: Callable[[], None] = lambda: None,
    ) -> None:
        self.bends, self.learner, self.on_fit = bends, learner, on_fit
        self.planned = 0
        self.cells: Cells = ()
        self.counted: set[tuple[str, ...]] = {()}
        self.models: dict[Regression, PenalisedFit | StratumMeans] = {}
        self.crossfits: dict[Regression, CrossFit] = {}
        self._purposes: dict[object, Purpose] = {}

    def outcome(
        self,
        predictors: Predictors,
        names: tuple[str, ...],
        response: Floats,
        weight: Floats,
        logistic: bool,
    ) -> PenalisedFit | StratumMeans:
        """Fit a regression whose predictions go into an estimate, and not into weights."""
        if names in self.counted:
            return StratumMeans(predictors, names, response, weight)
        if not self.bends or is_saturated(predictors, names, weight > 0):
            return self.auxiliary(predictors, names, response, weight, logistic)
        self.on_fit()
        if (key := (names, np.packbits(weight > 0).tobytes())) not in self._purposes:
            cells = [
                {n: v for n, v in c.items() if n.removesuffix(AS_CUT) in names} for c in self.cells
            ]
            is_transported = not predictors.sample.columns.keys().isdisjoint([TABLE, SOURCE])
            self._purposes[key] = purpose_of(predictors, names, weight > 0, cells, is_transported)
        purpose = self._purposes[key]
        return PenalisedFit(predictors, names, response, weight, logistic=logistic, purpose=purpose)

    def auxiliary(
        self,
        predictors: Predictors,
        names: Sequence[str],
        response: Floats,
        weight: Floats,
        logistic: bool = False,
    ) -> PenalisedFit:
        """Return a fit that serves the weights, and is no term of the formula."""
        self.on_fit()
        return PenalisedFit(
            predictors, names, response, weight, logistic=logistic, bends=self.bends
        )

    def propensity(
        self, predictors: Predictors, names: Sequence[str], event: Floats, weight: Floats
    ) -> Floats:
        """Return each row's truncated propensity score for the event."""
        fit = self.auxiliary(predictors, names, event, weight, True)
        if self.learner and names:
            return _truncated(
                CrossFit(self.learner, predictors, names, event, weight).predict(),
                fit,
            )
        return _truncated(fit.fitted, fit)


class Values:
    """`values[function]` has one entry if the function has no arguments, and else one a row."""

    def __init__(self, sample: Sample, fits: Fits | None = None) -> None:
        self.sample, self.predictors, self.fits = sample, Predictors(sample), fits or Fits()
        self._known: dict[Function, Floats] = {}
        self._original: Values | None = None  # whose rows the fits are made on, if not these

    def __getitem__(self, function: Function) -> Floats:
        if function not in self._known:
            is_original = self._original is None
            for part in in_order(function) if is_original else [function]:
                if part not in self._known and not isinstance(part, Regression):
                    self._known[part] = self._computed(part)
        return self._known[function]

    def rows(self, function: Function) -> Floats:
        """Return the function's value in each row."""
        return np.broadcast_to(self[function], len(self.sample))

    def forget(self) -> None:
        """Free the fits and their values, and keep only what other responses can share."""
        self._known.clear()
        self.fits.models.clear()

    def with_columns(self, columns: Mapping[str, Column]) -> Self:
        """Return the same fits, at other values of some variables."""
        other = type(self)(self.sample.with_columns(columns), self.fits)
        other.predictors = self.predictors.with_columns(columns)
        other._original = self._original or self
        other._known = {f: v for f, v in self._known.items() if f.arguments.isdisjoint(columns)}
        return other

    def fit(self, regression: Regression) -> PenalisedFit | StratumMeans:
        """Return the regression's fit, which is made once."""
        fits, values = self.fits, self._original or self
        if regression not in fits.models:
            response, weight = values.rows(regression.response), values.rows(regression.weight)
            if not (weight > 0).any():
                raise NoRowsError(regression)
            data = values.predictors, regression.given, response, weight
            logistic = regression.propensity or values._is_probability(regression.response)
            fit = fits.auxiliary if regression.propensity else fits.outcome
            fits.models[regression] = fit(*data, logistic)
            if fits.learner and regression.given:
                fits.crossfits[regression] = CrossFit(fits.learner, *data)
        return fits.models[regression]

    def optimism(self, regression: Regression) -> Floats | float:
        """Return how much nearer each row's fit is to its response for having been fitted on it."""
        fit = self.fit(regression)
        return 0.0 if regression in self.fits.crossfits else fit.fitted - fit.held_out

    def matching(self, at: Settings) -> Mask | None:
        """Return the rows that have these classes. No row can be counted on to have a number."""
        found = np.ones(len(self.sample), bool)
        for name, code in at:
            if is_number(self.predictors.column(name)):
                return None
            found &= self.predictors.column(name).codes == code
        return found

    def product(self, powers: Iterable[tuple[Function, int]]) -> Floats:
        """Return the product of these powers in each row."""
        found = np.ones(1)
        for part, power in powers:
            value = self[part]
            if power < 0:
                value = np.divide(1, value, np.zeros(len(value)), where=value != 0)
            found = found * (value if abs(power) == 1 else value ** abs(power))
        return found

    def _computed(self, function: Function) -> Floats:
        match function:
            case Constant(value):
                return np.full(1, value, np.float64)
            case Equals(name, code):
                return np.asarray(self.sample.codes(name) == code, float)
            case Measurement(name):
                return np.asarray(np.nan_to_num(self.predictors.column(name).values))
            case Computed(compute):
                return np.nan_to_num(compute(self.sample))
            case Powers(powers):
                return self.product(powers)
            case Addition(addends):
                return sum([self[addend] for addend in addends], np.zeros(1))
        assert isinstance(function, Prediction)
        regression, fit = function.regression, self.fit(function.regression)
        if regression in self.fits.crossfits and function.arguments:
            predicted = self.fits.crossfits[regression].predict(function.at, self.predictors)
        elif function.arguments and not function.at and self._original is None:
            predicted = fit.fitted
        else:
            predicted = fit.predict(function.at, self.predictors)
        return _truncated(predicted, fit) if regression.propensity else predicted

    def _is_probability(self, function: Function) -> bool:
        match function:
            case Measurement() | Computed():
                return not (self[function] * (1 - self[function])).any()
            case Powers(powers):
                return all(power > 0 and self._is_probability(part) for part, power in powers)
            case Prediction(regression):
                return regression not in self.fits.crossfits and (
                    self.fit(regression).link is Link.LOGIT
                    or (not regression.given and self._is_probability(regression.response))
                )
        return isinstance(function, Equals)


def _truncated(chances: Floats, fit: PenalisedFit | StratumMeans) -> Floats:
    """Kept from 0 and 1 by a margin that vanishes as rows are added (Gruber et al. 2022)."""
    margin = min(10 / (np.sqrt(fit.size) * np.log(fit.size + 1)), 0.2)
    return chances.clip(margin * fit.mean, 1 - margin * (1 - fit.mean))
