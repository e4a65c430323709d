"""The law of one variable given its linear predictors: classes, a normal number, or any other."""

from typing import Protocol

import numpy as np
import scipy
from numpy.random import Generator

from recoverable.data.sample import MOST_NUMERIC_LEVELS, Codes, Floats, Mask
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.posterior import Posterior
from recoverable.statistics.learners.terms import Numeric

_LEAST_VARIANCE = 1e-6  # of a standard score given its parents, so that a sum of them has a density
_MOST_LOG_PRECISION = 5.0  # from the mean one, so that no few rows carry a whole fit
_HEAVY_TIE = 0.08  # a value with this share of the rows is a floor, a ceiling or a count
_FINE_SHARES = np.linspace(-2.9, 2.9, 59)  # normal scores; bins a tenth wide lose 0.1% of a slope
_COARSE_SHARES = np.linspace(-2.0, 2.0, 9)
_EVIDENCE_TO_TRANSFORM = 24.0  # chi-square on seven degrees of freedom, at the 0.1% level
_GRID = 64  # points, on which a mixture of normal laws is inverted


class Family(Protocol):
    """A variable's regressions. Row i of `targets` and `weights` belongs to regression i."""

    regressions: list[Posterior]

    def refit(
        self, matrix: Floats, values: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        """Write the likelihood of `values` into `targets` and `weights`, and redraw the fits."""

    def draw(self, linear: Floats, matrix: Floats, count: int, rng: Generator) -> Floats:
        """Return `count` values for each row in `matrix`. `linear` has each fit's predictor."""


class Classes:
    """A logistic regression for each class against all later ones, on the `active` rows."""

    def __init__(self, codes: Floats, active: Mask, clusters: Codes | None) -> None:
        self.codes, self._active = np.unique(codes), active
        self.regressions = [Posterior(Link.LOGIT, clusters) for _ in self.codes[1:]]

    def refit(
        self, matrix: Floats, values: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        for place, regression in enumerate(self.regressions):
            targets[place] = self._active & (values == self.codes[place])
            weights[place] = self._active & (values >= self.codes[place])
            regression.redraw(matrix, targets[place], weights[place], rng)

    def log_chances(self, linear: Floats) -> Floats:
        """Return a row for each class."""
        found = np.zeros((len(self.codes), linear.shape[1]))
        found[:-1] = -Link.LOGIT.cumulant(linear).cumsum(0)
        found[-1] = found[max(len(linear) - 1, 0)]
        found[:-1] += linear
        return found

    def draw(self, linear: Floats, matrix: Floats, count: int, rng: Generator) -> Floats:
        ends = np.exp(self.log_chances(linear)[:-1]).cumsum(0)
        return np.asarray(self.codes[(ends[:, None] < rng.random((count, linear.shape[1]))).sum(0)])


class Normal:
    """A normal regression of the standard score. `scale`, if any, is one of the log precision."""

    def __init__(self, number: Numeric, active: Mask, regression: Posterior) -> None:
        self.number, self._active, self.regressions = number, active, [regression]
        self.scale: Posterior | None = None
        self._precision = 1.0

    def precision(self, matrix: Floats, moves: Floats | float = 0.0) -> Floats | float:
        """Return that of each row in `matrix`, after any `moves` of its logarithm."""
        if self.scale is None:
            return self._precision
        logs = (self.scale.linear(matrix) + moves).clip(-_MOST_LOG_PRECISION, _MOST_LOG_PRECISION)
        return np.asarray(self._precision * np.exp(logs))

    def refit(
        self, matrix: Floats, values: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        scores = self.number.line(values)
        errors = (scores - self.regressions[0].linear(matrix)) * self._active
        if self.scale:  # its intercept takes over, as its error goes with that of the slopes
            halves = self._active / 2
            self.scale.redraw(matrix, halves, halves * (self._precision * errors**2 + 1e-4), rng)
        else:
            self._precision = _precision(errors, self._active, rng)
        weights[0] = self._active * self.precision(matrix)
        targets[0] = weights[0] * scores
        self.regressions[0].redraw(matrix, targets[0], weights[0], rng)

    def draw(self, linear: Floats, matrix: Floats, count: int, rng: Generator) -> Floats:
        return self.around(linear[0], self.precision(matrix), count, rng)

    def around(
        self, means: Floats, precisions: Floats | float, count: int, rng: Generator
    ) -> Floats:
        """Return values whose standard scores are normal with these means and precisions."""
        scores = means + rng.standard_normal((count, len(means))) / np.sqrt(precisions)
        return np.asarray(self.number.centre + self.number.spread * scores)


class Transformed:
    """A normal regression of a latent score, of which the value is some increasing function.

    The function matches the two marginal laws, with a Bayesian bootstrap for its error (Kowal and
    Wu 2024). Ties are intervals of the score, as in an ordered probit. Only `seen` values are
    drawn, so counts, bounds, skew and a heap at zero are all kept.
    """

    def __init__(self, seen: Floats, active: Mask, regression: Posterior) -> None:
        self._seen, self._active, self.regressions = np.sort(seen), active, [regression]
        self._rows = np.flatnonzero(active)
        self._edges = _edges(self._seen, _FINE_SHARES)
        self._ranks = np.r_[0, np.searchsorted(self._seen, self._edges, "right"), len(seen) - 0.5]
        self._spread, self._cuts = 0.0, np.zeros(0)

    def refit(
        self, matrix: Floats, values: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        (regression,), rows = self.regressions, self._rows
        bins = np.searchsorted(self._edges, values[rows])
        shares = rng.gamma(np.bincount(bins, minlength=len(self._edges) + 1) + 1e-3).cumsum()
        means, spread = np.zeros(len(rows)), 1.0
        if self._spread:  # the score has no units of its own, so it is kept standard
            means = regression.linear(matrix)[rows]
            unit = float(np.sqrt(means.var() + self._spread**2))
            means, spread = (means - means.mean()) / unit, self._spread / unit
        cuts = _mixture_quantiles(means, spread, shares[:-1] / shares[-1])
        self._cuts = np.r_[cuts[0] - spread, cuts, cuts[-1] + spread]
        ends = np.r_[-np.inf, cuts, np.inf]
        errors = _truncated((ends[bins] - means) / spread, (ends[bins + 1] - means) / spread, rng)
        self._spread = _precision(errors * spread, np.ones(len(rows), bool), rng) ** -0.5
        weights[0] = self._active / self._spread**2
        targets[0, rows] = (means + errors * spread) / self._spread**2
        regression.redraw(matrix, targets[0], weights[0], rng)

    def draw(self, linear: Floats, matrix: Floats, count: int, rng: Generator) -> Floats:
        scores = linear[0] + self._spread * rng.standard_normal((count, linear.shape[1]))
        return np.asarray(self._seen[np.interp(scores, self._cuts, self._ranks).astype(np.intp)])


def is_discrete(seen: Floats) -> bool:
    """Return whether a number has few values, or is heaped on one."""
    counts = np.unique(seen, return_counts=True)[1]
    return len(counts) <= MOST_NUMERIC_LEVELS or counts.max() > _HEAVY_TIE * len(seen) + 2


def needs_transforming(values: Floats, design: Floats) -> bool:
    """Return whether a normal regression fits some increasing function of `values` far better.

    Both fits are judged by their likelihood of a few classes of the values. `design` has a row for
    each column.
    """
    gram = design @ design.T
    solver = np.linalg.solve(gram + np.diag(1e-8 * gram.diagonal() + 1e-8), design)
    order = np.sort(values)
    edges = _edges(order, _COARSE_SHARES)
    bins = np.searchsorted(edges, values)

    def fitted(scores: Floats) -> tuple[Floats, float]:
        means = solver @ scores @ design
        return means, float((scores - means).std() + 1e-9 * scores.std())

    def deviance(means: Floats, spread: float, cuts: Floats) -> float:
        ends = np.r_[-np.inf, cuts, np.inf]
        low, high = (scipy.special.ndtr((ends[bins + up] - means) / spread) for up in (0, 1))
        return -2 * float(np.log(high - low + 1e-9).sum())

    if len(edges) < 2:
        return True
    ranks = np.searchsorted(order, edges, "right")
    plain = deviance(*fitted(values), (edges + order[ranks]) / 2)
    shares = (np.searchsorted(order, values) + np.searchsorted(order, values, "right")) / 2
    means, spread = fitted(scipy.special.ndtri(shares / len(values)))
    for _ in range(2):
        means, spread = fitted(_mixture_quantiles(means, spread, shares / len(values)))
    transformed = deviance(means, spread, _mixture_quantiles(means, spread, ranks / len(values)))
    return plain - transformed > _EVIDENCE_TO_TRANSFORM


def _edges(ordered: Floats, scores: Floats) -> Floats:
    """Return the upper ends of all bins but the last. Few values each get a bin."""
    distinct = ordered[np.r_[True, ordered[1:] > ordered[:-1]]]
    if len(distinct) <= len(scores) + 1:
        return distinct[:-1]
    ends = ordered[(scipy.special.ndtr(scores) * len(ordered)).astype(int)]
    is_heap = np.r_[False, ends[1:] == ends[:-1]]
    below = distinct[np.maximum(np.searchsorted(distinct, ends[is_heap]) - 1, 0)]
    ends = np.union1d(ends, below)  # a heap has its bin to itself
    return np.asarray(ends[ends < ordered[-1]])


def _precision(errors: Floats, active: Mask, rng: Generator) -> float:
    count = np.count_nonzero(active)
    return float(rng.chisquare(count) / (errors @ errors + _LEAST_VARIANCE * count))


def _mixture_quantiles(means: Floats, spread: float, shares: Floats) -> Floats:
    """Return quantiles of the even mixture of normal laws with these `means`."""
    low, high = float(means.min()), float(means.max())
    bins = ((means - low) * ((_GRID - 1) / (high - low + 1e-9))).astype(np.intp)
    counts = np.bincount(bins)
    middles = np.bincount(bins, means) / np.maximum(counts, 1)
    grid = np.linspace(low - 4 * spread, high + 4 * spread, _GRID)
    below = scipy.special.ndtr((grid[:, None] - middles) / spread) @ counts / len(means)
    probit = scipy.special.ndtri
    return np.asarray(np.interp(probit(shares), probit(below.clip(1e-12, 1 - 1e-12)), grid))


def _truncated(low: Floats, high: Floats, rng: Generator) -> Floats:
    """Return standard normal draws within these limits."""
    sign = np.where(low > 0, -1.0, 1.0)  # the lower tail has the precise probabilities
    one, other = scipy.special.ndtr(sign * low), scipy.special.ndtr(sign * high)
    shares = (one + rng.random(len(low)) * (other - one)).clip(1e-300, 1 - 1e-16)
    return np.asarray(np.clip(sign * scipy.special.ndtri(shares), low, high))
