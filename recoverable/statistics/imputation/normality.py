"""Where a number departs from a normal regression: nowhere, in its errors, or in its units."""

from enum import Enum

import numpy as np
import scipy

from recoverable.data.sample import MOST_NUMERIC_LEVELS, Floats
from recoverable.statistics.imputation.numbers import mixture_quantiles

_HEAVY_TIE = 0.08  # a value with this share of the rows is a floor, a ceiling or a count
_KNOTS = np.linspace(-2.0, 2.0, 9)  # normal scores
_EVIDENCE = 27.0  # chi-square on nine degrees of freedom, at the 0.1% level
_INERTIA = 6.0  # so that a law does not change with each imputation's noise
_SCALE_STEPS = 4


class Law(Enum):
    NORMAL = "normal errors"
    MIXTURE = "errors from a mixture"
    TRANSFORMED = "normal errors after a transformation"


def is_discrete(seen: Floats) -> bool:
    """Return whether a number has few values, or is heaped on one."""
    counts = np.unique(seen, return_counts=True)[1]
    return len(counts) <= MOST_NUMERIC_LEVELS or counts.max() > _HEAVY_TIE * len(seen) + 2


def best_law(values: Floats, design: Floats, scales: Floats, present: Law) -> Law:
    """Return the law with the least deviance, less what its shape costs.

    Either the errors or the values are made normal by a broken line, so the two have the same
    freedom. `design` has a row for each column of the mean, and `scales` for each of the variance.
    """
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
    deviances = {Law.NORMAL: deviance(errors, 1 / spreads) - _EVIDENCE}
    scores, slopes = _broken_line(errors, shares, heights)
    deviances[Law.MIXTURE] = deviance(scores, slopes / spreads)
    for _ in range(3):
        scores, slopes = _broken_line(values, shares, heights)
        means, spreads = fitted(scores)
        heights = mixture_quantiles(means, spreads, shares)
    deviances[Law.TRANSFORMED] = deviance((scores - means) / spreads, slopes / spreads)
    deviances[present] -= _INERTIA * (present is not Law.NORMAL)
    return min(deviances, key=deviances.__getitem__)


def _least_squares(design: Floats) -> Floats:
    """Return the matrix that takes a response to its coefficients."""
    gram = design @ design.T
    return np.asarray(np.linalg.solve(gram + np.diag(1e-8 * gram.diagonal() + 1e-8), design), float)


def _broken_line(values: Floats, shares: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """Return the function that takes these quantiles of `values` to `heights`, and its slopes."""
    knots = np.asarray(np.quantile(values, [0, *shares[1:-1], 1]))
    slopes = (np.diff(heights) + 1e-12) / (np.diff(knots) + 1e-12 * np.ptp(knots) + 1e-300)
    return np.interp(values, knots, heights), slopes[np.searchsorted(knots[1:-1], values)]
