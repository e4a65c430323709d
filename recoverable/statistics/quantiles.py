"""Quantiles, by inverting a distribution function and the ends of its intervals."""

from math import inf, nan
from typing import NamedTuple

import numpy as np
import scipy

from recoverable.data.sample import Floats, Range
from recoverable.statistics.result import critical_value


class Quantile(NamedTuple):
    """An estimate within its interval. What the distribution function never reaches is infinite."""

    value: float
    low: float
    high: float


def crossing(points: Floats, shares: Floats, share: float) -> float:
    """Return the first point at which a step function reaches `share`.

    Where it rests exactly there, this is the middle of that step, as for a sample's median.
    """
    reached, passed = (np.flatnonzero(shares >= share + slack) for slack in (-1e-9, 1e-9))
    if not len(reached):
        return inf
    first = reached[0]
    return float(points[first] + points[passed[0] if len(passed) else first]) / 2


def is_beyond_all(share: float, size: float, level: float) -> bool:
    """Say whether the quantile at `share` may well exceed all of `size` values."""
    return bool(share**size > (1 - level) / 2)


def difference_interval(first: Quantile, second: Quantile, correlation: float) -> Range:
    """Return the interval of a difference, from the two intervals (Zou and Donner 2008).

    It needs no density, and keeps their skew.
    """

    def margin(one: float, other: float) -> float:
        if inf in (one, other):
            return inf
        return float(np.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0)))

    difference = first.value - second.value
    return (
        difference - margin(first.value - first.low, second.high - second.value),
        difference + margin(first.high - first.value, second.value - second.low),
    )


def ratio_interval(first: Quantile, second: Quantile, correlation: float) -> Range:
    """Return the interval of a ratio, on the log scale. It is NaN unless both are above zero."""
    if min(first.low, second.low) <= 0:
        return nan, nan
    above, below = (Quantile(*np.log(one).tolist()) for one in (first, second))
    low, high = np.exp(difference_interval(above, below, correlation)).tolist()
    return low, high


def p_value(difference: float, interval: Range, level: float) -> float:
    """Return the p-value against zero, from the side of the interval that faces it."""
    margin = abs(difference - interval[difference < 0])
    if not 0 < margin < inf or margin == abs(difference):  # then ties have put that end at zero
        return nan
    return float(2 * scipy.special.ndtr(-critical_value(level) * abs(difference) / margin))
