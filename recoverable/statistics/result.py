"""Estimates with their covariance. Every confidence interval and p-value comes from here."""

from dataclasses import dataclass
from math import inf
from numbers import Real

import numpy as np
import scipy
from numpy.typing import ArrayLike

from recoverable.data.sample import Floats, Range
from recoverable.support.errors import DataError

DEFAULT_LEVEL = 0.95
_NORMAL_FREEDOM = 1e9  # Student's distribution is the normal one by then, and scipy needs it finite


@dataclass(frozen=True)
class Result:
    """Some estimates, their covariance, and the degrees of freedom of each or of all.

    `skewness` is that of each estimate's sampling distribution, and lengthens the interval on its
    long side. `unseen_events` adds to each variance, below and above the estimate.

    >>> Result.of(2.0, 0.25, 10).intervals(0.9).round(2).tolist()
    [[1.09, 2.91]]
    """

    estimates: Floats
    covariance: Floats
    degrees_of_freedom: Floats | float = inf
    skewness: Floats | float = 0.0
    unseen_events: Floats | float = 0.0

    @classmethod
    def of(
        cls, estimates: ArrayLike, covariance: ArrayLike, degrees_of_freedom: ArrayLike = inf
    ) -> "Result":
        """Build one from plain numbers. `covariance` may be a matrix, or only the variances."""
        spread = np.atleast_1d(np.asarray(covariance, float))
        return cls(
            np.atleast_1d(np.asarray(estimates, float)),
            np.diag(spread) if spread.ndim == 1 else spread,
            np.asarray(degrees_of_freedom, float),
        )

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))

    def intervals(self, level: float = DEFAULT_LEVEL, within: Range | None = None) -> Floats:
        """Return Student's intervals, as a row of two ends for each estimate.

        A mean that lies `within` two limits, as a probability does, gets Wilson's interval at its
        effective sample size (Korn and Graubard 1998).
        """
        critical = np.reshape(critical_value(level, self.degrees_of_freedom), (-1, 1))
        if within is not None and 0 < (span := within[1] - within[0]) < inf:
            shares = (self.estimates[:, None] - within[0]) / span
            return within[0] + span * _wilson(shares, self._errors / span, critical)
        margins = self._errors * critical * (1 + self._stretch * critical)
        if within == (0, inf):  # a positive mean's lower end is found on the log scale
            sizes = np.maximum(self.estimates, 1e-300)
            margins[:, 0] = -sizes * np.expm1(-margins[:, 0] / sizes)
        return np.asarray(self.estimates[:, None] + margins * [-1, 1])

    def ratio_interval(
        self, level: float = DEFAULT_LEVEL, within: Range | None = None
    ) -> Range | None:
        """Return the interval of the first estimate over the second; None if that may be zero.

        It is Fieller's, from each estimate's own interval (Zou and Donner 2008). So a ratio of
        risks stays positive, and has an interval even where the first has no events.
        """
        ends, values = self.intervals(level, within), self.estimates
        if ends[1, 0] <= 0 <= ends[1, 1]:
            return None
        signs = np.where(values < 0, -1, 1)
        above, below = values * signs
        (down, up), (less, more) = np.abs(np.sort(ends * signs[:, None]) - [[above], [below]])
        correlation = signs.prod() * self.covariance[0, 1] / (self.standard_errors.prod() or 1)

        def root(own: float, other: float, side: int) -> float:
            middle, squares = above * below - correlation * own * other, below**2 - other**2
            reach = np.sqrt(max(middle**2 - squares * (above**2 - own**2), 0))
            if squares > 0:
                return float((middle + side * reach) / squares)
            return float((above**2 - own**2) / (middle + reach or 1))

        ratios = [root(down, more if down <= above else less, -1), root(up, less, 1)]
        low, high = sorted(signs.prod() * np.array(ratios) + 0.0)
        return float(low), float(high)

    def p_values(self, null: float = 0) -> Floats:
        """Return two-sided p-values: one less the level at which `intervals` reaches `null`."""
        side = np.arange(len(self.estimates)), (self.estimates < null).astype(int)
        errors = np.where(self._errors[side] > 0, self._errors[side], np.nan)
        distance = np.abs(self.estimates - null) / errors
        critical = 2 * distance / (1 + np.sqrt(1 + 4 * self._stretch[side] * distance))
        freedom = np.minimum(self.degrees_of_freedom, _NORMAL_FREEDOM)
        return np.asarray(2 * scipy.special.stdtr(freedom, -critical))

    @property
    def _errors(self) -> Floats:
        """The standard errors that set the lower and the upper end."""
        return np.asarray(np.sqrt(self.standard_errors[:, None] ** 2 + [0, 0] + self.unseen_events))

    @property
    def _stretch(self) -> Floats:
        """The Cornish-Fisher term of a studentised mean (Johnson 1978), on the long side alone.

        The short side keeps its length, since one outlier raises the estimate and the skewness
        together.
        """
        skewness = np.broadcast_to(self.skewness, self.estimates.shape)
        return np.asarray(np.maximum(np.outer(skewness, [-1, 1]), 0) / 3)


def critical_value(level: float, degrees_of_freedom: Floats | float = inf) -> Floats:
    """Return how many standard errors make half of an interval."""
    freedom = np.minimum(degrees_of_freedom, _NORMAL_FREEDOM)
    return np.asarray(scipy.special.stdtrit(freedom, (1 + level) / 2))


def checked_level(level: object) -> float:
    """Return the confidence level that a user gave, if it is one."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise DataError(f"the confidence level lies between 0 and 1, such as 0.9, not {level!r}")
    return float(level)


@dataclass(frozen=True)
class Resampled:
    """Estimates with a row of `replicates` for each bootstrap draw.

    Intervals are percentiles. With `degrees_of_freedom`, the draws give only standard errors.
    """

    estimates: Floats
    replicates: Floats
    degrees_of_freedom: Floats | None = None

    def intervals(self, level: float = DEFAULT_LEVEL) -> Floats:
        """Return a row of two ends for each estimate."""
        if self.degrees_of_freedom is not None:
            margins = critical_value(level, self.degrees_of_freedom) * self._standard_errors
            return self.estimates[:, None] + np.outer(margins, [-1, 1])
        with np.errstate(invalid="ignore"):
            low, high = np.quantile(self.replicates, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return np.stack([np.minimum(low, self.estimates), np.maximum(high, self.estimates)], axis=1)

    def p_values(self) -> Floats:
        """Return two-sided p-values against zero. The normal tail serves beyond the last draw."""
        errors = np.where(self._standard_errors > 0, self._standard_errors, np.nan)
        freedom = _NORMAL_FREEDOM if self.degrees_of_freedom is None else self.degrees_of_freedom
        tails = scipy.special.stdtr(freedom, -np.abs(self.estimates) / errors)
        if self.degrees_of_freedom is None:
            beyond = (self.replicates * np.sign(self.estimates) <= 0).mean(0)
            tails = np.where(beyond > 0, beyond, np.minimum(tails, 1 / len(self.replicates)))
        return np.asarray(np.minimum(2 * tails, 1))

    @property
    def _standard_errors(self) -> Floats:
        return np.asarray(np.sqrt(((self.replicates - self.estimates) ** 2).mean(0)))


def _wilson(shares: Floats, errors: Floats, critical: Floats) -> Floats:
    shares, clipped = shares.clip(0, 1), errors.clip(1e-12, 0.5)
    typical = np.clip(shares, clipped, 1 - clipped)
    pull = (critical * clipped) ** 2 / (typical * (1 - typical))
    margins = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) * [-1, 1]
    ends = np.clip((shares + pull / 2 + margins) / (1 + pull), 0, 1)
    return np.where(errors.any(axis=1, keepdims=True), ends, shares)
