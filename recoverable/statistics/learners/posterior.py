"""A generalised linear model that is refitted as its data change, with draws from its posterior.

Each row's log likelihood is target · η - weight · cumulant(η), where η is its linear predictor.
That one form holds normal, logistic and Poisson regressions, and hazards.
"""

from collections.abc import Callable, Iterator

import numpy as np
import scipy
from numpy.random import Generator

from recoverable.data.sample import Codes, Floats
from recoverable.statistics.learners.links import Link

_CHUNK = 2**13  # rows, so that their columns stay in the cache
_MOST_STEPS = 60  # damped Newton steps; a warm start takes one or two
_SETTLED = 0.25  # root mean square move of η; the next one would be about its square
_LARGEST_MOVE = 1.5  # of the same, since Newton's method overshoots from afar
_PATIENCE = 4  # steps, after which that limit is halved, so that a rare class cannot swing for ever
_LEAST_NOISE = 0.1  # variance of a draw's η; less makes a rare class commoner by under 5%
_SKEW_STEPS = 8  # of Newton's method, each of which can take off a factor of e
_PRIOR_VARIANCE = 0.05  # of random effects; it has the weight of one of them


class NotConvergedError(ArithmeticError):
    """An iterative fit did not settle."""


class Posterior:
    """The coefficients of some `columns` of a matrix that has a row for each column.

    Each has a normal prior around zero with the precision in `ridge`. Those at the places in each
    of `pooled` are random effects, whose variance is drawn too; so are the `effects` of `clusters`.
    `coefficients` is the last draw, from the normal approximation around `mode`. The first is the
    intercept.
    `products` returns those of the matrix's rows, where least squares with equal weights can share
    them with other regressions.
    """

    def __init__(self, link: Link, clusters: Codes | None = None) -> None:
        self.link, self.clusters = link, clusters
        self.columns: Codes = np.zeros(0, np.intp)
        self.ridge, self.mode, self.coefficients = np.zeros((3, 0))
        self.pooled: list[Codes] = []
        count = 0 if clusters is None else int(clusters.max()) + 1
        self.effects, self._effects_mode = np.zeros((2, count))
        self._effects_ridge = 1 / _PRIOR_VARIANCE
        self._root = np.zeros((0, 0))
        self.products: Callable[[], Floats] | None = None

    def add(self, count: int, ridge: float, is_pooled: bool = False) -> None:
        """Append coefficients at zero. The caller then sets `columns`."""
        if is_pooled:
            self.pooled.append(len(self.mode) + np.arange(count))
        self.ridge = np.concatenate([self.ridge, [ridge] * count])
        self.mode, self.coefficients = (
            np.concatenate([one, [0.0] * count]) for one in (self.mode, self.coefficients)
        )

    def remove(self, places: list[int]) -> None:
        """Leave out coefficients that come after the pooled ones. The caller sets `columns`."""
        self.ridge, self.mode, self.coefficients = (
            np.delete(one, places) for one in (self.ridge, self.mode, self.coefficients)
        )

    @property
    def covariance(self) -> Floats:
        return np.asarray(scipy.linalg.cho_solve((self._root, True), np.eye(len(self._root))))

    def spread_over(self, width: int, mode: bool = False) -> Floats:
        """Return a coefficient for each of the matrix's first columns, zero for those not used."""
        whole = np.zeros(width)
        whole[self.columns] = self.mode if mode else self.coefficients
        return whole

    def linear(
        self, matrix: Floats, rows: Codes | slice = slice(None), mode: bool = False
    ) -> Floats:
        """Return η by the last draw, or by the mode. `matrix` has only these `rows` of the data."""
        whole = self.spread_over(int(self.columns.max()) + 1, mode).astype(matrix.dtype)
        found: Floats = whole @ matrix[: len(whole)]
        if self.clusters is not None:
            found += (self._effects_mode if mode else self.effects)[self.clusters[rows]]
        return found

    def redraw(self, matrix: Floats, targets: Floats, weights: Floats, rng: Generator) -> None:
        """Move the mode by Newton's method until it settles, then draw around it."""
        for taken in range(_MOST_STEPS):
            gram, totals, sums, sizes, errors, whole = self._derivatives(matrix, targets, weights)
            gram.flat[:: len(gram) + 1] += self.ridge + 1e-9 * gram.diagonal()
            totals -= self.ridge * self.mode
            if self.clusters is not None:  # their effects are integrated out
                sizes += self._effects_ridge
                errors -= self._effects_ridge * self._effects_mode
                gram -= (sums / sizes) @ sums.T
                totals -= sums @ (errors / sizes)
            self._root, failed = scipy.linalg.lapack.dpotrf(gram, lower=True)
            step = scipy.linalg.lapack.dpotrs(self._root, totals, lower=True)[0]
            move = (float(step @ totals) + float(errors @ (errors / sizes))) / (whole + 1)
            if failed or not np.isfinite(move):
                break
            is_exact = self.link is Link.IDENTITY
            reach = max(move**0.5, float(np.abs(step).max()) / 2) * (1 + taken / _PATIENCE)
            share = 1.0 if is_exact or reach < _LARGEST_MOVE else _LARGEST_MOVE / reach
            if self.link is Link.LOG and move >= _SETTLED**2:
                share *= self._bearable(share * step, matrix, weights, whole + targets.sum())
            self.mode = self.mode + share * step
            if self.clusters is not None:
                self._effects_mode = self._effects_mode + share * (errors - step @ sums) / sizes
            if is_exact or (move < _SETTLED**2 and share == 1):
                self._draw(sums, sizes, rng)
                if self.link is Link.LOGIT and whole > 0:
                    self._skew(matrix, weights, whole)
                return
        raise NotConvergedError

    def _bearable(self, step: Floats, matrix: Floats, weights: Floats, events: float) -> float:
        """Return a share of `step` that expects at most twice so many `events`.

        A log-linear step that is small for most rows can make an outlier's mean explode.
        """
        linear, moves, share = self.linear(matrix, mode=True), step @ matrix[self.columns], 1.0
        for _ in range(_MOST_STEPS):
            if weights @ self.link.mean(linear + share * moves) <= 2 * events + 1:
                break
            share /= 2
        return share

    def _draw(self, sums: Floats, sizes: Floats, rng: Generator) -> None:
        noise = rng.standard_normal(len(self.mode))
        shift = scipy.linalg.lapack.dtrtrs(self._root, noise, lower=True, trans=1)[0]
        self.coefficients = self.mode + shift
        for places in self.pooled:
            self.ridge[places] = _precision(self.coefficients[places], rng)
        if self.clusters is not None:
            own = rng.standard_normal(len(sizes)) * np.sqrt(sizes)
            self.effects = self._effects_mode + (own - shift @ sums) / sizes
            self._effects_ridge = _precision(self.effects, rng)

    def _skew(self, matrix: Floats, weights: Floats, information: float) -> None:
        """Move the intercept, so that the draw expects as many events as its linear part does.

        Normal noise in log odds makes a rare class commoner, which the true posterior does not.
        """
        if len(self.mode) + len(self.effects) < _LEAST_NOISE * information:
            return
        at_mode, drawn = self.linear(matrix, mode=True), self.linear(matrix)
        chances = self.link.mean(at_mode)
        level = (weights * self.link.slope(chances)) @ (drawn - at_mode) / information
        wanted, moved = weights @ self.link.mean(at_mode + level), 0.0
        for _ in range(_SKEW_STEPS):
            chances = self.link.mean(drawn + moved)
            step = (wanted - weights @ chances) / (weights @ self.link.slope(chances) + 1e-9)
            moved += float(np.clip(step, -_LARGEST_MOVE, _LARGEST_MOVE))
            if abs(step) < _SETTLED:
                break
        self.coefficients[0] += moved

    def _derivatives(
        self, matrix: Floats, targets: Floats, weights: Floats
    ) -> tuple[Floats, Floats, Floats, Floats, Floats, float]:
        """Return the information and score of the coefficients; the information that they share
        with the clusters; the clusters' own information and score; and the total information.
        """
        width, count = len(self.columns), len(self.effects)
        gram, totals, whole = np.zeros((width, width)), np.zeros(width), 0.0
        sums, sizes, errors = np.zeros((width, count)), np.zeros(count), np.zeros(count)
        if self.products:
            gram = float(weights[0]) * self.products()[self.columns][:, self.columns]
            totals = products(matrix[: self.columns.max() + 1], targets)[self.columns]
            return gram, totals - gram @ self.mode, sums, sizes, errors, float(gram[0, 0])
        for rows in chunks(len(targets)):
            design = matrix[self.columns, rows].astype(float, copy=False)
            linear = self.mode @ design
            if self.clusters is not None:
                linear += self._effects_mode[self.clusters[rows]]
            slope = self.link.slope(mean := self.link.mean(linear))
            scores, information = targets[rows] - weights[rows] * mean, weights[rows] * slope
            totals += design @ scores
            whole += float(information.sum())
            weighted = design * information
            gram += weighted @ design.T
            if self.clusters is not None:
                *shared, size, error = (
                    np.bincount(self.clusters[rows], one, count)
                    for one in (*weighted, information, scores)
                )
                sums, sizes, errors = sums + shared, sizes + size, errors + error
        return gram, totals, sums, sizes, errors, whole


def products(matrix: Floats, other: Floats) -> Floats:
    """Return the sums of products of rows, added up in double precision."""
    parts = (matrix[:, rows] @ other[..., rows].T for rows in chunks(matrix.shape[1]))
    return np.asarray(sum(part.astype(float) for part in parts))


def chunks(length: int, size: int = _CHUNK) -> Iterator[slice]:
    """Yield slices of at most `size` that cover `length` rows."""
    return (slice(start, start + size) for start in range(0, length, size))


def _precision(effects: Floats, rng: Generator) -> float:
    """Draw the precision of normal random effects from its posterior."""
    return float(rng.chisquare(len(effects) + 1) / (effects @ effects + _PRIOR_VARIANCE))
