"""Counts and amounts whose means multiply: a negative binomial regression, with any extra zeros."""

from math import exp, log

import numpy as np
import scipy
from numpy.random import Generator

from recoverable.data.sample import MOST_NUMERIC_LEVELS, Codes, Floats, Mask
from recoverable.statistics.imputation.numbers import are_many_beyond
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.posterior import Posterior

_PRIOR_LOG_SHAPE, _PRIOR_SPREAD = 1.5, 2.0  # weak, but a Poisson count keeps a finite shape
_PROBE = 0.1  # of the log shape, for the slope and curvature of its likelihood
_LARGEST_LOG = 30.0  # of a mean
_UNITS_IN_A_MEAN = 2000  # so many that a count of them is a gamma amount, in all but name


class LogLinear:
    """Given its shape, a count is a logistic regression of itself out of itself plus the shape.

    An amount is a count of very small units. If it `is_inflated`, a second regression gives the
    chance of a zero whatever the mean (Lambert 1992).
    """

    def __init__(
        self, values: Floats, unknown: Mask, active: Mask, clusters: Codes | None, is_inflated: bool
    ) -> None:
        self._unknown, self._active, seen = unknown, active, values[~unknown]
        self.regressions = [Posterior(Link.LOGIT, clusters) for _ in range(1 + is_inflated)]
        self._is_count, self._most = not (seen % 1).any(), float(seen.max())
        self._unit = 1.0 if self._is_count else float(seen[seen > 0].mean()) / _UNITS_IN_A_MEAN
        # So few values may be all that a scale has.
        self._may_end = self._is_count and self._most <= MOST_NUMERIC_LEVELS
        self._shape, self._is_started, self._ceiling = 1.0, False, np.inf

    def refit(
        self, matrix: Floats, values: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        (regression, *zeros), counts, rows = self.regressions, values / self._unit, self._active
        linear = np.array([one.linear(matrix) for one in self.regressions], float)
        if zeros:
            odds = linear[1] + self._shape * Link.LOGIT.cumulant(linear[0])
            is_extra = rng.random(len(values)) < (Link.LOGIT.mean(odds) if self._is_count else 1)
            is_extra &= rows & (values == 0)
            targets[1], weights[1], rows = is_extra, rows, rows & ~is_extra
            zeros[0].redraw(matrix, targets[1], weights[1], rng)
        if self._is_started:
            self._redraw_shape(counts[rows], self._means(linear[0, rows]), rng)
            if self._may_end:
                beyond = 1 - self.below(np.array(self._most), linear[:, self._unknown])
                is_open = are_many_beyond(beyond, len(values) - len(beyond))
                self._ceiling = np.inf if is_open else self._most
        else:
            regression.mode[0], self._is_started = log(counts[rows].mean()), True
        targets[0], weights[0] = rows * counts, rows * (counts + self._shape)
        regression.redraw(matrix, targets[0], weights[0], rng)

    def draw(self, linear: Floats, matrix: Floats, count: int, rng: Generator) -> Floats:
        size = count, linear.shape[1]
        found = self._means(linear[0]) * rng.gamma(self._shape, 1 / self._shape, size)
        if self._is_count:
            found = np.minimum(_poisson_quantiles(found, rng.random(size)), self._ceiling)
        else:
            found = self._unit * np.maximum(found, 1e-6)
        for odds in linear[1:]:
            found *= rng.random(size) >= Link.LOGIT.mean(odds)
        return np.asarray(found)

    def below(self, values: Floats, linear: Floats) -> Floats:
        """Return the chances of at most these `values`."""
        failure = Link.LOGIT.mean(-linear[0])
        found = scipy.special.betainc(self._shape, values / self._unit + 1, failure)
        for odds in linear[1:]:
            found += (1 - found) * Link.LOGIT.mean(odds)
        return np.asarray(found)

    def deviance(self, values: Floats, linear: Floats) -> float:
        """Return minus twice the log density of `values`, none of which is an extra zero."""
        likelihood = _log_likelihood(values / self._unit, self._means(linear[0]), self._shape)
        likelihood -= float(scipy.special.gammaln(values / self._unit + 1).sum())
        return 2 * (len(values) * log(self._unit) - likelihood)

    def _means(self, linear: Floats) -> Floats:
        return np.asarray(self._shape * np.exp(np.minimum(linear, _LARGEST_LOG), dtype=float))

    def _redraw_shape(self, counts: Floats, means: Floats, rng: Generator) -> None:
        """Take a Newton step in its logarithm, and draw from the normal law around that."""
        now = log(self._shape)
        below, here, above = (
            _log_likelihood(counts, means, exp(now + step)) for step in (-_PROBE, 0, _PROBE)
        )
        slope = (above - below) / (2 * _PROBE) + (_PRIOR_LOG_SHAPE - now) / _PRIOR_SPREAD**2
        information = max((2 * here - above - below) / _PROBE**2, 0) + _PRIOR_SPREAD**-2
        step = float(np.clip(rng.normal(slope / information, information**-0.5), -1, 1))
        self._shape *= exp(step)
        self.regressions[0].mode[0] -= step  # which keeps the means


def _log_likelihood(counts: Floats, means: Floats, shape: float) -> float:
    """Return it less the logarithms of the counts' factorials, which no fit changes."""
    ways = scipy.special.gammaln(counts + shape).sum() - len(counts) * scipy.special.gammaln(shape)
    odds = means / shape + 1e-300
    return float(ways + counts @ np.log(odds) - (counts + shape) @ np.log1p(odds))


def _poisson_quantiles(rates: Floats, shares: Floats) -> Floats:
    """Unlike numpy's own draws, these move little with the rates, as departures need."""
    scores = scipy.special.ndtri(shares).clip(-6, 6)
    found = np.maximum(rates + scores * np.sqrt(rates) + (scores**2 - 1) / 6, 0).round()
    for _ in range(8):  # the first guess is within a few
        is_low = scipy.special.pdtr(found, rates) < shares
        is_high = (found > 0) & (scipy.special.pdtr(np.maximum(found - 1, 0), rates) >= shares)
        if not (is_low | is_high).any():
            break
        found = found + is_low - is_high
    return np.asarray(found)
