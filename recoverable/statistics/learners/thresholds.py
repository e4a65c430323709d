"""A threshold in a score of several variables, as in a body mass index or a rule of three in five.

No few products follow such an edge. So one ridge function is fitted to the residuals, as in the
projection pursuit of Friedman and Stuetzle (1981), and its score grows by the usual search.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Floats
from recoverable.statistics.learners.ridge import inverse_root
from recoverable.statistics.learners.search import Residuals, Search
from recoverable.statistics.learners.terms import Numeric, Shape, Term, Threshold

_PRICE, PRICE_A_WEIGHT = 12.0, 3.0  # in chi-square; noise alone earns about half of that
_MOST_WEIGHTS = 24  # at first; the time of a step grows as their square
_STEEPEST = 40.0  # the prior spread of a weight on a standard score, which keeps an edge finite
_GENTLE = 1.0  # the same while the score grows, since a sharp edge has few rows to search
_STARTS = (0.15, 0.3, 0.5, 0.7, 0.85)  # shares of the rows that lie below the first edges tried
_FIRST_SLOPE = 2.0  # so gentle that an edge well to one side still draws the fit
_MOST_ROUNDS = 4  # of the search, for speed
_MOST_STEPS = 30  # an edge that is still sharpening by then is a fair column as it is
_SETTLED = 0.3  # in chi-square, the gain of the last step


class Fit(NamedTuple):
    """A regression. `design` has a row for each column, and `ridge` has their penalties."""

    design: Floats
    ridge: Floats
    linear: Floats
    residuals: Residuals
    dispersion: float = 1.0


class _Edge(NamedTuple):
    """`height` · tanh(`weights` @ columns), whose `column` is what the design leaves of it."""

    weights: Floats
    gain: float
    height: float
    column: Floats


def missing_threshold(
    search: Search, names: Sequence[str], found: Sequence[Term], fit: Fit
) -> Threshold | None:
    """Return a smooth step in a score of `names`, if the fit lacks one."""
    predictors = search.predictors
    effects = sorted([predictors[name].main_effects for name in names], key=len)
    terms = [*chain(*effects)][:_MOST_WEIGHTS]
    for term in found:
        if len(term.factors) == 1 and isinstance(own := predictors[term.names[0]], Numeric):
            # A wave's product with its line mends its period, which an edge needs more exactly.
            is_wave = term.factors[0].shape is Shape.WAVE
            terms += [term, *[term.times(own.line)] * is_wave] * (own.name in names)
    if len(terms) < 2:
        return None
    pursuit = _Pursuit(search, fit, terms)
    edge = pursuit.climbed(pursuit.start(), _GENTLE)
    if edge.gain < pursuit.price / 2:
        return None
    for _ in range(_MOST_ROUNDS):
        more = search.missing_terms(names, pursuit.terms, pursuit.columns, pursuit.inside(edge))
        if not (more := [term for term in more if len(term.factors) == 1]):
            break
        pursuit.add(more)
        edge = pursuit.climbed(np.append(edge.weights, np.zeros(len(more))), _GENTLE)
    edge = pursuit.climbed(edge.weights, _STEEPEST)
    return pursuit.threshold(edge.weights) if pursuit.is_sound(edge) else None


class _Pursuit:
    """Least squares of a fit's working residuals on an edge, beside the fit's own design."""

    def __init__(self, search: Search, fit: Fit, terms: Sequence[Term]) -> None:
        scores, information, _, _ = fit.residuals
        self._search, self._fit, self._roots = search, fit, np.sqrt(information + 1e-12)
        design = fit.design * self._roots
        self._held = inverse_root(design @ design.T, fit.ridge) @ design
        self._errors = scores / self._roots / np.sqrt(fit.dispersion)
        self.terms: list[Term] = []
        self.columns, (self._centres, self._spreads) = np.ones((1, len(scores))), np.zeros((2, 0))
        self.add(terms)

    @property
    def price(self) -> float:
        return _PRICE + PRICE_A_WEIGHT * len(self.terms)

    def add(self, terms: Sequence[Term]) -> None:
        columns = np.array([self._search.column(term) for term in terms])
        centres, spreads = columns.mean(1), columns.std(1) + 1e-12
        self.terms += terms
        self.columns = np.vstack([self.columns, (columns - centres[:, None]) / spreads[:, None]])
        self._centres = np.append(self._centres, centres)
        self._spreads = np.append(self._spreads, spreads)

    def threshold(self, weights: Floats) -> Threshold:
        slopes, mean = weights[1:] / self._spreads, np.tanh(weights @ self.columns).mean()
        offset = weights[0] - slopes @ self._centres
        return Threshold(tuple(self.terms), tuple(slopes.tolist()), float(offset), float(mean))

    def start(self) -> Floats:
        """Return the best of some gentle steps along the fit's own predictions."""
        columns, linear = self.columns, self._fit.linear
        gram = columns @ columns.T + np.eye(len(columns))
        along = np.linalg.solve(gram, columns @ (linear - linear.mean()))
        along *= _FIRST_SLOPE / ((along @ columns).std() + 1e-12)
        starts = along - np.outer(np.quantile(along @ columns, _STARTS), np.eye(len(along))[0])
        return np.asarray(max(starts, key=lambda weights: self._edge(weights, np.inf).gain))

    def climbed(self, weights: Floats, spread: float) -> _Edge:
        """Return the best edge near these weights, by the steps of Levenberg and Marquardt."""
        edge, damping, unit = self._edge(weights, spread), 1.0, np.eye(len(weights))
        for _ in range(_MOST_STEPS):
            slopes, column = self._left(self.columns * self._slope(edge)), edge.column
            slopes -= np.outer(slopes @ column / (column @ column + 1e-9), column)
            gram = slopes @ slopes.T + unit / spread**2
            ascent = slopes @ self._errors - edge.weights / spread**2
            last = edge
            for tried in damping * 5.0 ** np.arange(-1, 6):
                move = np.linalg.solve(gram + tried * unit, ascent)
                if (moved := self._edge(last.weights + move, spread)).gain > last.gain:
                    edge, damping = moved, tried
                    break
            if edge.gain - last.gain < _SETTLED:
                break
        return edge

    def inside(self, edge: _Edge) -> Residuals:
        """Return the residuals as they bear on the score."""
        (_, information, variances, copies), slopes = self._fit.residuals, self._slope(edge)
        scores = slopes * self._roots * (self._errors - edge.height * edge.column)
        return Residuals(scores, slopes**2 * information, slopes**2 * variances, copies)

    def is_sound(self, edge: _Edge) -> bool:
        """Say whether it earns its price, by the rows' own variances too."""
        scores = edge.column * self._errors
        own = scores.sum() ** 2 / (self._fit.residuals.copies * scores @ scores + 1e-300)
        return bool(min(edge.gain, own) > self.price)

    def _slope(self, edge: _Edge) -> Floats:
        return np.asarray(edge.height * (1 - np.tanh(edge.weights @ self.columns) ** 2))

    def _left(self, rows: Floats) -> Floats:
        rows = rows * self._roots
        return np.asarray(rows - rows @ self._held.T @ self._held)

    def _edge(self, weights: Floats, spread: float) -> _Edge:
        """Its gain is the fall in chi-square, less the price that the prior asks."""
        column = self._left(np.tanh(weights @ self.columns))
        total = float(column @ self._errors)
        height = total / float(column @ column + 1)
        return _Edge(weights, height * total - float(weights @ weights) / spread**2, height, column)
