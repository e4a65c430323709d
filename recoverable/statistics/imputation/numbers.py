"""The law of a number given its parents: a regression of some score of it, and one of its scale."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy
from numpy.random import Generator

from recoverable.data.sample import Codes, Floats, Mask
from recoverable.statistics.imputation.mixture import NormalMixture
from recoverable.statistics.learners.posterior import Posterior
from recoverable.statistics.learners.terms import Numeric

_LEAST_VARIANCE = 1e-6  # of a standard score given its parents, so that a sum of them has a density
_MOST_LOG_PRECISION = 5.0  # from the mean one, so that no few rows carry a whole fit
_FINE_SHARES = np.linspace(-2.9, 2.9, 59)  # normal scores; bins a tenth wide lose 0.1% of a slope
_GRID = 64  # points, on which a mixture of normal laws is inverted
_TAIL_ROWS = 20  # the outermost seen values, which give the slope beyond them
_TIES_AT_A_BOUND = 4  # rows at the least or the greatest value, which is then taken for a limit
_BEYOND_CHANCE = 8.0  # times as many blanks as would pass the last seen value if they were alike


class LocationScale:
    """A score is its linear predictor plus an error. `scale`, if any, is a regression of the
    errors' log precision. They are normal, or else from a `mixture`.

    `scores` are those of the last refit, on the `active` rows.
    """

    def __init__(self, active: Mask, regression: Posterior) -> None:
        self.active, self.regressions = active, [regression]
        self.scale: Posterior | None = None
        self.mixture: NormalMixture | None = None
        self.scores, self._precision = np.zeros(0), 1.0

    @property
    def has_equal_weights(self) -> bool:
        is_plain = not self.scale and not self.mixture and self.regressions[0].clusters is None
        return is_plain and bool(self.active.all())

    def value_of(self, scores: Floats) -> Floats:
        """Return the numbers that have these scores."""
        raise NotImplementedError

    def unexplained(self, matrix: Floats) -> float:
        """Return the share of the score's variance that the last fit leaves; 1 before any."""
        if not len(self.scores):
            return 1.0
        return float(np.var((self.scores - self.regressions[0].linear(matrix))[self.active]))

    def precision(self, matrix: Floats, moves: Floats | float = 0.0) -> Floats | float:
        """Return that of each row in `matrix`, after any `moves` of its logarithm."""
        if self.scale is None:
            return self._precision
        logs = (self.scale.linear(matrix) + moves).clip(-_MOST_LOG_PRECISION, _MOST_LOG_PRECISION)
        return np.asarray(self._precision * np.exp(logs))

    def likelihood(self, matrix: Floats, rows: Codes | slice) -> tuple[Floats, Floats]:
        """Return the regression's targets and weights in these `rows`, which `matrix` has."""
        precision, (means, precisions) = self.precision(matrix), self._components(rows)
        weights = self.active[rows] * (precision * precisions)
        targets = weights * (self.scores[rows] - means / np.sqrt(precision))
        return np.asarray(targets), np.asarray(weights)

    def log_densities(self, linear: Floats, precision: Floats | float, rows: Codes) -> Floats:
        """Return those of the scores in `rows`, up to a constant of each row."""
        means, precisions = self._components(rows)
        errors = (self.scores[rows] - linear) * np.sqrt(precision) - means
        return np.asarray(self.active[rows] * (np.log(precision) - precisions * errors**2) / 2)

    def _components(self, rows: Codes | slice) -> tuple[Floats | float, Floats | float]:
        return self.mixture.components(rows) if self.mixture else (0.0, 1.0)

    def _regress(
        self, matrix: Floats, errors: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        """Redraw the law of the `errors`, which are zero outside the active rows, and the fit."""
        count, everyone = np.count_nonzero(self.active), slice(None)
        if not self.scale and not (self.mixture and self.mixture.is_started):
            squares = errors @ errors + _LEAST_VARIANCE * count
            self._precision = float(rng.chisquare(count) / squares)
        if self.mixture:
            root = np.sqrt(self.precision(matrix))
            errors = errors - self.mixture.redraw(errors * root, rng) / root
            standard = errors * root
        if self.scale:  # its intercept takes over, as its error goes with that of the slopes
            halves, (means, precisions) = self.active / 2, self._components(everyone)
            pulls = halves * (1 + precisions * means * standard) if self.mixture else halves
            squares = self._precision * precisions * errors**2 + 1e-4
            self.scale.redraw(matrix, pulls, halves * squares, rng)
        targets[0], weights[0] = self.likelihood(matrix, everyone)
        self.regressions[0].redraw(matrix, targets[0], weights[0], rng)


class Additive(LocationScale):
    """The score is the number's standard score, so its mean is linear in the terms."""

    def __init__(
        self, number: Numeric, active: Mask, regression: Posterior, is_normal: bool = True
    ) -> None:
        super().__init__(active, regression)
        self.number, self.mixture = number, None if is_normal else NormalMixture(active)

    def refit(
        self, matrix: Floats, values: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        self.scores = self.number.line(values).astype(targets.dtype, copy=False)
        errors = (self.scores - self.regressions[0].linear(matrix)) * self.active
        self._regress(matrix, errors, targets, weights, rng)

    def draw(
        self,
        linear: Floats,
        matrix: Floats,
        count: int,
        rng: Generator,
        target: Floats | float = 0.0,
        weight: Floats | float = 0.0,
    ) -> Floats:
        """The law of each score s is first multiplied by exp(target · s - weight · s² / 2)."""
        means, precisions, shape = linear[0], self.precision(matrix), (count, linear.shape[1])
        if self.mixture:
            means, precisions = self.mixture.choose(means, precisions, target, weight, count, rng)
        total = precisions + weight
        scores = (precisions * means + target) / total + rng.standard_normal(shape) / np.sqrt(total)
        return self.value_of(scores)

    def value_of(self, scores: Floats) -> Floats:
        return np.asarray(self.number.centre + self.number.spread * scores)


class _Tail(NamedTuple):
    """Once `sign` times the score is past `end`, the value moves on with this `slope`."""

    sign: int
    end: float
    slope: float


class Transformed(LocationScale):
    """The score is latent and normal, and the value is some increasing function of it.

    The function matches the two marginal laws, with a Bayesian bootstrap for its error (Kowal and
    Wu 2024). Ties are intervals of the score, as in an ordered probit. Draws are among the `seen`
    values, so counts, bounds, skew and a heap at zero are all kept; but where the blanks plainly
    lie beyond those, the function runs on in a straight line.
    """

    def __init__(self, seen: Floats, unknown: Mask, active: Mask, regression: Posterior) -> None:
        super().__init__(active, regression)
        self._seen, self._rows = np.sort(seen), np.flatnonzero(active)
        self._unknown, self._tails = unknown, list[_Tail]()
        self._edges, self._cuts = _edges(self._seen), np.zeros(0)
        self._ranks = np.r_[0, np.searchsorted(self._seen, self._edges, "right"), len(seen) - 0.5]

    def refit(
        self, matrix: Floats, values: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        rows = self._rows
        bins = np.searchsorted(self._edges, values[rows])
        shares = rng.gamma(np.bincount(bins, minlength=len(self._edges) + 1) + 1e-3).cumsum()
        means, spreads = np.zeros(len(rows)), np.ones(1)
        if len(self._cuts):  # the score has no units of its own, so it is kept standard
            means = self.regressions[0].linear(matrix)[rows]
            spreads = np.atleast_1d(self.precision(matrix)) ** -0.5
            spreads = spreads[rows] if self.scale else spreads
            unit = float(np.sqrt(means.var() + np.mean(spreads**2)))
            means, spreads = (means - means.mean()) / unit, spreads / unit
        cuts, spread = mixture_quantiles(means, spreads, shares[:-1] / shares[-1]), spreads.mean()
        self._cuts = np.r_[cuts[0] - spread, cuts, cuts[-1] + spread]
        ends, errors = np.r_[-np.inf, cuts, np.inf], np.zeros(len(values))
        low, high = ((ends[bins + up] - means) / spreads for up in (0, 1))
        errors[rows] = spreads * _truncated(low, high, rng)
        self.scores = errors.astype(targets.dtype)
        self.scores[rows] += means
        self._regress(matrix, errors, targets, weights, rng)
        self._tails = list(self._open_tails(matrix))

    def _open_tails(self, matrix: Floats) -> Iterator[_Tail]:
        """Yield each end of the seen values that is no bound, and that many blanks pass."""
        unknown, count = self._unknown, min(_TAIL_ROWS, len(self._seen) // 4)
        for sign in (1, -1) if count > _TIES_AT_A_BOUND and unknown.any() else ():
            values = self._seen[::sign]
            if values[-1] == values[-_TIES_AT_A_BOUND]:
                continue
            inner, end = np.partition(sign * self.scores[~unknown], [-count, -1])[[-count, -1]]
            gaps = (sign * self.regressions[0].linear(matrix) - end) * self.precision(matrix) ** 0.5
            if are_many_beyond(scipy.special.ndtr(gaps[unknown]), len(values)):
                yield _Tail(sign, end, (values[-1] - values[-count]) / (end - inner + 1e-3))

    def draw(self, linear: Floats, matrix: Floats, count: int, rng: Generator) -> Floats:
        noise = rng.standard_normal((count, linear.shape[1]))
        return self.value_of(linear[0] + noise / np.sqrt(self.precision(matrix)))

    def value_of(self, scores: Floats) -> Floats:
        found = self._seen[np.interp(scores, self._cuts, self._ranks).astype(np.intp)]
        for sign, end, slope in self._tails:
            past = sign * scores - end
            found = np.where(past > 0, self._seen[::sign][-1] + slope * past, found)
        return np.asarray(found)


def are_many_beyond(chances: Floats, seen: int) -> bool:
    """Return whether blanks with these `chances` of passing the last seen value plainly do."""
    return bool(chances.sum() > _BEYOND_CHANCE * (len(chances) / seen + 0.25))


def mixture_quantiles(means: Floats, spreads: Floats, shares: Floats) -> Floats:
    """Return quantiles of the even mixture of normal laws. `spreads` may have one for all."""
    bins = _even_bins(means, _GRID if len(spreads) == 1 else _GRID // 2)
    if len(spreads) > 1:
        bins += _GRID // 2 * _even_bins(np.log(spreads), _GRID // 8)
    used = np.flatnonzero(counts := np.bincount(bins))
    middles, widths = (
        one if len(one) == 1 else np.bincount(bins, one)[used] / counts[used]
        for one in (means, spreads)
    )
    grid = np.linspace((middles - 4 * widths).min(), (middles + 4 * widths).max(), _GRID)
    below = scipy.special.ndtr((grid[:, None] - middles) / widths) @ counts[used] / len(means)
    probit = scipy.special.ndtri
    return np.asarray(np.interp(probit(shares), probit(below.clip(1e-12, 1 - 1e-12)), grid))


def _even_bins(values: Floats, count: int) -> Codes:
    return np.asarray((values - values.min()) * ((count - 1) / (np.ptp(values) + 1e-9)), np.intp)


def _edges(ordered: Floats) -> Floats:
    """Return the upper ends of all bins but the last. Few values each get a bin."""
    distinct = ordered[np.r_[True, ordered[1:] > ordered[:-1]]]
    if len(distinct) <= len(_FINE_SHARES) + 1:
        return distinct[:-1]
    ends = ordered[(scipy.special.ndtr(_FINE_SHARES) * len(ordered)).astype(int)]
    is_heap = np.r_[False, ends[1:] == ends[:-1]]
    below = distinct[np.maximum(np.searchsorted(distinct, ends[is_heap]) - 1, 0)]
    ends = np.union1d(ends, below)  # a heap has its bin to itself
    return np.asarray(ends[ends < ordered[-1]])


def _truncated(low: Floats, high: Floats, rng: Generator) -> Floats:
    """Return standard normal draws within these limits."""
    sign = np.where(low > 0, -1.0, 1.0)  # the lower tail has the precise probabilities
    one, other = scipy.special.ndtr(sign * low), scipy.special.ndtr(sign * high)
    shares = (one + rng.random(len(low)) * (other - one)).clip(1e-300, 1 - 1e-16)
    return np.asarray(np.clip(sign * scipy.special.ndtri(shares), low, high))
