"""The choice of a number's law, given the terms of its regression."""

from enum import Enum

import numpy as np
import scipy

from recoverable.data.sample import MOST_NUMERIC_LEVELS, Codes, Floats
from recoverable.statistics.imputation.log_linear import LogLinear
from recoverable.statistics.imputation.numbers import mixture_quantiles

_HEAVY_TIE = 0.08  # a value with this share of the rows is a floor, a ceiling or a count
_KNOTS = np.linspace(-2.0, 2.0, 9)  # normal scores
_EVIDENCE = 27.0  # chi-square on nine degrees of freedom, at the 0.1% level
_INERTIA = 6.0  # so that a law does not change with each imputation's noise
_SCALE_STEPS = 4
_STEPS = 8  # of each rough fit below, which only ranks the laws
_OUTLYING = 12.0  # a kurtosis that a square or an exponential of a normal parent seldom gives
_SKEWED = 0.7  # a count or an amount with less skewness is served as well by the other laws


class Law(Enum):
    NORMAL = "normal errors"
    MIXTURE = "errors from a mixture"
    TRANSFORMED = "normal errors after a transformation"
    LOG_LINEAR = "negative binomial or gamma"
    INFLATED = "the same, with extra zeros"


def has_heaps(seen: Floats) -> bool:
    """Return whether a number has few values, or is heaped on one."""
    counts = np.unique(seen, return_counts=True)[1]
    return len(counts) <= MOST_NUMERIC_LEVELS or counts.max() > _HEAVY_TIE * len(seen) + 2


def first_law(seen: Floats) -> Law:
    """Return the law to start from, for a number with no heaps.

    Normal errors would push an outlier's blank parents far out, where they pass for a curve.
    """
    centred = seen - seen.mean()
    return Law.MIXTURE if np.mean(centred**4) > _OUTLYING * centred.var() ** 2 else Law.NORMAL


def best_law(values: Floats, design: Floats, scales: Floats, present: Law, is_heaped: bool) -> Law:
    """Return the law with the least deviance, less what its shape costs.

    `design` has a row for each column of the mean, and `scales` for each of the variance.
    """
    if is_heaped:
        deviances = _deviances_in_bins(values, design)
    else:
        deviances = _deviances(values, design, scales)
    if present in deviances and present is not Law.NORMAL:
        deviances[present] -= _INERTIA
    return min(deviances, key=deviances.__getitem__)


def _deviances(values: Floats, design: Floats, scales: Floats) -> dict[Law, float]:
    """Either the errors or the values are made normal by a broken line, so those two laws have the
    same freedom.
    """
    deviances = {}
    if _may_multiply(values):
        family, linear = _log_linear(values, design, False)
        own = family.deviance(values, linear)
        deviances[Law.LOG_LINEAR] = own - len(values) * np.log(2 * np.pi) - _EVIDENCE
    step = np.diff(np.unique(values)).min(initial=np.inf)  # rounded values are spread out again
    values = values + step * (np.random.default_rng(0).random(len(values)) - 0.5)
    fit, fit_scale = _least_squares(design), _least_squares(scales)

    def fitted(scores: Floats) -> tuple[Floats, Floats]:
        means = fit @ scores @ design
        squares = (scores - means) ** 2 + 1e-12 * scores.var()
        logs = np.log([squares.mean()])
        for _ in range(_SCALE_STEPS * (len(scales) > 1)):
            logs = logs + (fit_scale @ (squares / np.exp(logs) - 1) @ scales).clip(-1, 1)
        return means, np.exp(logs / 2)

    def deviance(standard: Floats, slopes: Floats) -> float:
        return float(np.sum(standard**2 - 2 * np.log(slopes)))

    last = 1 / (len(values) + 1)
    inner = scipy.special.ndtr(_KNOTS)
    shares: Floats = np.r_[last, inner[(inner > 2 * last) & (inner < 1 - 2 * last)], 1 - last]
    means, spreads = fitted(values)
    errors, heights = (values - means) / spreads, scipy.special.ndtri(shares)
    deviances[Law.NORMAL] = deviance(errors, 1 / spreads) - _EVIDENCE
    scores, slopes = _broken_line(errors, shares, heights)
    deviances[Law.MIXTURE] = deviance(scores, slopes / spreads)
    for _ in range(3):
        scores, slopes = _broken_line(values, shares, heights)
        means, spreads = fitted(scores)
        heights = mixture_quantiles(means, spreads, shares)
    deviances[Law.TRANSFORMED] = deviance((scores - means) / spreads, slopes / spreads)
    return deviances


def _deviances_in_bins(values: Floats, design: Floats) -> dict[Law, float]:
    """A heap has no density, so the laws are judged by their chances for a few ranges of values."""
    has_zeros = values.min() == 0 and np.mean(values == 0) > _HEAVY_TIE
    offered = {Law.LOG_LINEAR: _may_multiply(values), Law.INFLATED: has_zeros}
    if not any(offered.values()) or len(distinct := np.unique(values)) < 4:
        return {Law.TRANSFORMED: 0.0}
    edges = np.quantile(values[values > distinct[0]], scipy.special.ndtr(_KNOTS), method="lower")
    edges = np.union1d(edges[edges < distinct[-1]], distinct[[0, -2]])
    bins = np.searchsorted(edges, values)
    deviances = {Law.TRANSFORMED: _deviance(_ordered_probit(bins, design))}
    for law in filter(offered.get, offered):
        family, linear = _log_linear(values, design, law is Law.INFLATED)
        low, high = (family.below(np.r_[0, edges, 0][bins + up], linear) for up in (0, 1))
        chances = np.where(bins == len(edges), 1, high) - low * (bins > 0)
        price = 2 * len(design) + _EVIDENCE / 2 if law is Law.INFLATED else 0
        deviances[law] = _deviance(chances) - _EVIDENCE + price
    return deviances


def _deviance(chances: Floats) -> float:
    return -2 * float(np.log(np.maximum(chances, 1e-12)).sum())


def _may_multiply(values: Floats) -> bool:
    """Return whether they are counts or positive amounts, with a long upper tail."""
    is_skewed = np.mean((values - values.mean()) ** 3) > _SKEWED * values.std() ** 3
    return bool(is_skewed and (values.min() > 0 or (values.min() == 0 and not (values % 1).any())))


def _log_linear(values: Floats, design: Floats, is_inflated: bool) -> tuple[LogLinear, Floats]:
    """Return the fitted law, and its linear predictors."""
    everyone, rng = np.ones(len(values), bool), np.random.default_rng(0)
    family = LogLinear(values, ~everyone, everyone, None, is_inflated)
    for regression in family.regressions:
        regression.add(len(design), 0.1)
        regression.columns = np.arange(len(design))
    targets, weights = np.zeros((2, 2, len(values)))
    for _ in range(_STEPS):
        family.refit(design, values, targets, weights, rng)
    return family, np.array([one.linear(design, mode=True) for one in family.regressions])


def _ordered_probit(bins: Codes, design: Floats) -> Floats:
    """Return the chance of each row's own bin, after some steps of EM."""
    fit, shares = _least_squares(design), np.bincount(bins).cumsum()[:-1] / len(bins)
    means = np.zeros(len(bins))
    for _ in range(_STEPS):
        ends = np.r_[-40, mixture_quantiles(means, np.ones(1), shares), 40]
        limits = np.array([ends[bins], ends[bins + 1]]) - means
        chances = np.diff(scipy.special.ndtr(limits), axis=0)[0] + 1e-12
        heights = np.exp(-(limits**2) / 2) / np.sqrt(2 * np.pi) / chances
        scores = means + heights[0] - heights[1]
        within = 1 - np.diff(limits * heights, axis=0)[0] - (scores - means) ** 2
        means = fit @ scores @ design
        means /= np.sqrt(np.mean((scores - means) ** 2 + within))  # which saves most of the steps
    return np.asarray(chances)


def _least_squares(design: Floats) -> Floats:
    """Return the matrix that takes a response to its coefficients."""
    gram = design @ design.T
    return np.asarray(np.linalg.solve(gram + np.diag(1e-8 * gram.diagonal() + 1e-8), design), float)


def _broken_line(values: Floats, shares: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """Return the function that takes these quantiles of `values` to `heights`, and its slopes."""
    knots = np.asarray(np.quantile(values, [0, *shares[1:-1], 1]))
    slopes = (np.diff(heights) + 1e-12) / (np.diff(knots) + 1e-12 * np.ptp(knots) + 1e-300)
    return np.interp(values, knots, heights), slopes[np.searchsorted(knots[1:-1], values)]
