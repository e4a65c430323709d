"""The one-step estimator of a function of regressions, with a score for each row.

A forward pass fits the regressions. A backward pass differentiates the result by each prediction,
and finds the weights α under which the regression's own rows stand for that derivative (its Riesz
representer). Each regression then adds α · (response - fit) to the score. A chain gives the
sequentially doubly robust estimator, and a propensity gives augmented weighting.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Floats, Mask, Sample
from recoverable.statistics.learners.means import StratumMeans
from recoverable.statistics.learners.predictors import Settings
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.one_step.functional import (
    Addition,
    Equals,
    Function,
    Powers,
    Prediction,
    Regression,
    factors,
    in_order,
)
from recoverable.statistics.one_step.lack_of_fit import missed_bias
from recoverable.statistics.one_step.observed import TABLE
from recoverable.statistics.one_step.positivity import unseen_tail
from recoverable.statistics.one_step.values import Values
from recoverable.statistics.scores import LinearEstimate

_LEAST_FOR_INVERSE_WEIGHTS = 2500  # rows; with fewer, they add more noise than they remove bias
_TRUNCATION = 2  # times stricter than Ionides, since balancing makes up for what is cut off
_MOST_TESTED = 32  # cells; with more, the test of lack of fit would take most of the time


class _Demand(NamedTuple):
    """The derivative by a regression's predictions `at` a setting, and what it is a function of."""

    at: Settings
    derivative: Floats
    arguments: frozenset[str]


class Representer(NamedTuple):
    """A regression's α as a function of the row, less any inverse weights that it started from."""

    regression: Regression
    coefficients: Floats
    start: PenalisedFit | None


@dataclass
class Influence:
    """A `LinearEstimate` in the making, with scores for the rows of the population tables too.

    `weights` is what each row's response counts for, in the regressions of plain data. `demands`
    has the rows in which each prediction is needed.
    """

    rows: Sample
    value: float
    scores: Floats
    weights: dict[Regression, Floats] = field(default_factory=dict)
    extrapolation: dict[Hashable, Floats] = field(default_factory=dict)
    unseen_events: Floats = field(default_factory=lambda: np.zeros(2))
    representers: list[Representer] = field(default_factory=list)
    demands: list[tuple[Prediction, Mask]] = field(default_factory=list)

    def of(self, sample: Sample) -> LinearEstimate:
        """`sample` is the first of the `rows`."""
        scores, others = self.scores[: len(sample)], dict(self.extrapolation)
        if len(self.rows) > len(sample):
            others[TABLE] = (self.scores * np.sqrt(self.rows.variances))[len(sample) :]
        centred = scores - sample.counts @ scores / sample.counts.sum()
        return LinearEstimate(self.value, centred, others, self.unseen_events)


def influence(function: Function, values: Values, starts: bool = True) -> Influence:
    """`function` has no arguments. Without `starts`, each α only balances the columns."""
    length = len(values.sample)
    found = Influence(values.sample, float(values[function][0]), np.zeros(length))
    derivatives: dict[Function, Floats] = {function: np.ones(1)}
    arguments: dict[Function, frozenset[str]] = defaultdict(frozenset)
    demands: dict[Regression, list[_Demand]] = defaultdict(list)
    for part in reversed(in_order(function)):
        passed: Iterable[tuple[Function, Floats]] = ()
        if isinstance(part, Regression) and part in demands:
            passed = _correct(part, demands.pop(part), values, found, starts)
        elif isinstance(part, Prediction) and part in derivatives:
            found.demands.append((part, derivatives[part] != 0))
            demand = _Demand(part.at, derivatives.pop(part), arguments[part])
            demands[part.regression].append(demand)
        elif part in derivatives:
            passed = chain_rule(part, derivatives.pop(part), values)
        for inner, derivative in passed:
            if inner.is_fitted:
                derivative = derivative if inner.arguments else derivative.sum(keepdims=True)
                derivatives[inner] = derivatives.get(inner, 0) + derivative
                if inner.arguments:
                    arguments[inner] |= arguments[part] | _beside(part, inner)
    return found


def scores_elsewhere(representers: list[Representer], values: Values) -> Floats:
    """Return the scores that the same fits would give to other values of the variables."""
    scores = np.zeros(len(values.sample))
    for regression, coefficients, start in representers:
        fit, fitted = values.fit(regression), values[Prediction(regression)]
        alpha = (
            coefficients
            if isinstance(fit, StratumMeans)
            else fit.linear(coefficients, (), values.predictors)
        )
        if start:
            alpha = alpha + start.predict((), values.predictors) / fitted
        scores += alpha * values[regression.weight] * (values[regression.response] - fitted)
    return scores


def chain_rule(
    part: Function, derivative: Floats, values: Values
) -> Iterator[tuple[Function, Floats]]:
    """Yield the inner parts of a function, each with the whole's derivative in it."""
    if isinstance(part, Addition):
        yield from [(addend, derivative) for addend in part.addends]
    elif isinstance(part, Powers):
        for inner, power in part.powers:
            if inner.is_fitted:
                lowered = [(other, k - (other is inner)) for other, k in part.powers]
                yield inner, power * derivative * values.product(lowered)


def _beside(part: Function, inner: Function) -> frozenset[str]:
    """The names on which the derivative of `part` by `inner` depends."""
    if isinstance(part, Addition):
        return frozenset()
    names = [p.arguments for p in part.parts if p is not inner or factors(part).get(p, 1) != 1]
    return frozenset(part.given if isinstance(part, Regression) else ()).union(*names)


def _correct(
    regression: Regression, demands: list[_Demand], values: Values, found: Influence, starts: bool
) -> Iterator[tuple[Function, Floats]]:
    fit, sample, counts = values.fit(regression), values.sample, values.sample.counts
    values.fits.on_fit()
    weight, response = values.rows(regression.weight), values.rows(regression.response)
    if isinstance(fit, StratumMeans):
        alpha = sum([fit.representer(demand.derivative) for demand in demands], np.zeros(1))
        found.representers.append(Representer(regression, alpha, None))
    else:
        alpha = _representer(regression, fit, demands, values, found, starts)
    shares, errors = alpha * weight, response - values[Prediction(regression)]
    found.value += float(counts @ (shares * errors))
    # Residuals are smaller than errors, so scores take those of held-out rows. That is the
    # jackknife, whose factor for few clusters is not the one that their variance will apply.
    # In a stratified design, the variance of plain means allows for that stratum by stratum.
    survey = sample.survey
    if survey and survey.is_stratified and fit.is_saturated:
        found.scores += shares * errors
    else:
        units = survey.units.sum() if survey else sample.cases.sum()
        found.scores += shares * (errors + values.optimism(regression)) * (1 - 1 / max(units, 2))
    if not regression.propensity and not regression.response.is_fitted:
        found.weights[regression] = shares
        parts = factors(regression.response)
        for part in parts:
            others = values.product([(other, k) for other, k in parts.items() if other != part])
            found.unseen_events += _unseen_events(sample, shares * others, values.rows(part))
    yield regression.response, counts * shares
    yield regression.weight, counts * alpha * errors


def _representer(
    regression: Regression,
    fit: PenalisedFit,
    demands: list[_Demand],
    values: Values,
    found: Influence,
    starts: bool,
) -> Floats:
    """Return α: a start, and the least that must be added to it to balance the fit's columns."""
    balance, cautious = fit.balance, not regression.propensity
    wanted = np.zeros(len(fit.basis))
    for at, derivative, _ in demands:
        wanted += fit.totals(derivative * fit.slope(values[Prediction(regression, at)]), at)
    plain = balance.coefficients(wanted, cautious)
    checks = starts and values.fits.bends and (values.fits.learner or not fit.is_saturated)
    model, start = _start(regression, demands, values) if checks else (None, None)
    if start is not None:
        weights = values.sample.counts * values.rows(regression.weight) * start
        wanted -= fit.totals(weights * fit.slope(values[Prediction(regression)]))
    rest = balance.coefficients(wanted, cautious)
    found.representers.append(Representer(regression, rest if model else plain, model))
    if cautious and regression not in values.fits.crossfits:
        # What the weights leave unbalanced rests on the fit, and so on the same rows.
        rest = rest + balance.coefficients(balance.imbalance(wanted, rest), False)
        found.extrapolation[regression] = balance.errors(balance.imbalance(wanted, rest))
    alpha = fit.linear(rest) + (0 if start is None else start)
    if cautious and checks and len(values.fits.cells) <= _MOST_TESTED:
        unseen = [unseen_tail(regression, values, at, derivative) for at, derivative, _ in demands]
        found.extrapolation[regression, "unseen", *[at for at, *_ in demands]] = np.array(unseen)
        weights = values.sample.counts * values.rows(regression.weight)
        residuals = values.rows(regression.response) - values[Prediction(regression)]
        bias, certain = missed_bias(fit, [one[:2] for one in demands], alpha, weights, residuals)
        if bias:  # neighbours see only a part of a shape, so as much again may be left
            found.value += certain
            found.extrapolation[regression, "lack of fit"] = np.array([bias])
    return alpha


def _start(
    regression: Regression, demands: list[_Demand], values: Values
) -> tuple[PenalisedFit | None, Floats | None]:
    """A first α that does not lean on the regression's columns, which makes it doubly robust."""
    if not regression.given:
        return None, None
    if regression.propensity:
        return _augmentation(regression, demands, values)
    starts = [_inverse_weights(regression, demand, values) for demand in demands]
    kept = [start for start in starts if start is not None]
    return None, sum(kept[1:], kept[0]) if kept else None


def _augmentation(
    regression: Regression, demands: list[_Demand], values: Values
) -> tuple[PenalisedFit | None, Floats | None]:
    """The mean of the derivative given the propensity's conditions, by its own regression."""
    weight, chance = values.rows(regression.weight), values.rows(Prediction(regression))
    if not chance.all():  # the event never occurs
        return None, None
    derivative = np.zeros(len(weight))
    for at, demand, _ in demands:
        if len(demand) > 1 and (matching := values.matching(at)) is not None:
            derivative += demand * matching / values.sample.counts
    occurs = weight * values.rows(regression.response)
    if not derivative[(occurs == 0) & (weight > 0)].any():  # only where it occurs, as for a weight
        weight = occurs / chance
    if not (derivative * weight).any():
        return None, None
    response = np.divide(derivative * chance, weight, np.zeros(len(weight)), where=weight > 0)
    model = values.fits.auxiliary(values.predictors, regression.given, response, weight * chance)
    return model, model.held_out / chance


def _inverse_weights(regression: Regression, demand: _Demand, values: Values) -> Floats | None:
    """The derivative over the chance of being among the regression's rows, shrunk if few count."""
    sample, fits, weight = values.sample, values.fits, values.rows(regression.weight)
    matching = values.matching(demand.at)
    is_small = fits.learner is None and values.fit(regression).size < _LEAST_FOR_INVERSE_WEIGHTS
    if is_small or matching is None or len(demand.derivative) == 1 or not demand.derivative.any():
        return None
    names = [name for name in regression.given if name not in dict(demand.at)]
    held = {part.name for part in factors(regression.weight) if isinstance(part, Equals)}
    shares, own = demand.derivative / sample.counts, weight * matching
    if not own.any():
        return None
    # α must be a function of the regression's conditions alone, or its errors would have a mean.
    is_function = (demand.arguments | regression.weight.arguments) - held <= {*regression.given}
    if is_function and shares[own > 0].all():
        for event in (weight > 0, matching):
            if not event[shares != 0].all():
                chances = fits.propensity(
                    values.predictors, names, event.astype(float), np.abs(shares)
                )
                shares = shares * event / chances
    elif scale := float(sample.counts @ shares) / float(sample.counts @ own):
        wanted = np.maximum(shares / scale, 0)
        part = np.divide(wanted, wanted + own, np.zeros(len(own)), where=wanted > 0)
        chances = fits.propensity(values.predictors, names, part, wanted + own)
        shares = scale * own * chances / np.maximum(1 - chances, 1e-9)
    else:
        return None
    # A record's share of the whole falls at least as the root of their number (Ionides 2008).
    most = (sample.counts @ np.abs(shares)) / np.sqrt(sample.cases @ (own > 0)) / _TRUNCATION
    shares = np.clip(shares, *np.outer([-most, most], sample.cases / sample.counts))
    size = (sample.counts @ np.abs(shares)) ** 2 / (sample.variances @ shares**2 + 1e-300)
    trust = 1.0 if fits.learner else float(np.clip(np.log10(size / 500 + 1e-9), 0, 1))
    return np.divide(trust * shares, weight, np.zeros(len(weight)), where=weight > 0)


def _unseen_events(sample: Sample, shares: Floats, response: Floats) -> Floats:
    """Rows with few events show too little spread. So allow for one more among the heaviest, as
    Fay and Feuer (1997) do for a standardised rate.
    """
    if (response * (1 - response))[shares != 0].any():
        return np.zeros(2)
    jumps = shares * (1 - 2 * response) * (sample.variances / sample.counts)
    found = []
    for toward in (-jumps, jumps):
        largest = max(float(toward.max()), 1e-150)
        # A negative weight alone, with the same outcome, shows no spread.
        others = sample.cases * (response != response[toward.argmax()])
        already = float(others @ np.minimum(toward / largest, 0) ** 2)
        found.append(largest**2 * np.exp(-already / 2))
    return np.array(found)
