"""A generalised linear model in which each kind of column has a ridge penalty of its own.

The penalties are chosen by marginal likelihood, with the updates of MacKay (1992).
"""

from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy  # its parts load when first used, so a table of classes does not wait for them
from numpy.typing import NDArray

from recoverable.data.sample import Codes, Floats
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.search import Residuals
from recoverable.support.errors import DataError

NEGLIGIBLE_RIDGE = 0.003  # only settles collinear columns
_LOGISTIC_RIDGE = 0.15  # a weak prior, which keeps a separated class finite
_SCEPTICISM = 1.0  # degrees of freedom that a kind of column must earn before it is let in
_MOST_STEPS, _PATIENCE = 60, 10  # damped Newton steps; ordinary fits take under ten
_LARGEST_MOVE = 5.0  # of any row's linear predictor, since Newton's method overshoots from afar
_CONVERGED = 1e-3  # the mean square of the last Newton step, whose own error is about its square
_LARGEST_LEVERAGE = 0.8  # beyond it, one Newton step says little of a fit without the row
_CHUNK = 2**12  # rows, so that their columns stay in the cache


class Penalty(IntEnum):
    """The kinds of column. What is `ASKED` belongs to the query's treatments and conditions."""

    NONE = 0
    CLASSES = 1
    CURVES = 2
    PRODUCTS = 3
    CURVED_PRODUCTS = 4
    CONFOUNDERS = 5
    ASKED_CELLS = 6
    ASKED_SLOPES = 7
    ASKED_CURVES = 8
    ASKED_BY_CLASS = 9
    SURFACES = 10


class Training(NamedTuple):
    """The rows of a fit. Their `weights` add up to the effective sample size.

    `variances` are those of the weights, and `copies` is how many such rows make one person.
    The rows of one of the `groups`, a cluster or a person's copies, are left out together.
    """

    response: Floats
    weights: Floats
    variances: Floats
    copies: Floats
    groups: Codes | None


class RidgeFit:
    """`matrix` has a row for each column of the design, the intercept first.

    `root` is R such that R'R is the inverse of the penalised `gram`.
    """

    def __init__(
        self,
        matrix: NDArray[Any],
        kinds: Codes,
        link: Link,
        rows: Training,
        start: Floats | None = None,
    ) -> None:
        self.matrix, self.kinds, self.link, self._rows = matrix, kinds, link, rows
        response, weights, size = rows.response, rows.weights, float(rows.weights.sum())
        is_binary = link is Link.LOGIT and not (response * (1 - response)).any()
        free = _LOGISTIC_RIDGE if is_binary else NEGLIGIBLE_RIDGE
        self.penalties = np.where(kinds == Penalty.NONE, free, size / 10)
        self.penalties[0], self.dispersion = 1e-9, 1.0
        centre = link.linear(float(weights @ response) / size)
        self.linear = np.full(len(response), centre) if start is None else start
        reach, last = _LARGEST_MOVE, np.zeros(len(response))
        for step in range(_MOST_STEPS):
            self._curvature = weights * np.maximum(link.slope(self.fitted), 1e-9)
            self.gram = self._gram()
            working = self._curvature * (self.linear - centre) + weights * (response - self.fitted)
            squares = None if is_binary else float(working @ (working / self._curvature))
            updates = 6 if link is Link.IDENTITY else (4, 2, 0)[min(step, 2)]
            self.coefficients = self._solve(matrix @ working.astype(matrix.dtype), squares, updates)
            moves = self.coefficients.astype(matrix.dtype) @ matrix + (centre - self.linear)
            self.coefficients[0] += centre
            if link is Link.IDENTITY or np.average(moves**2, 0, self._curvature) < _CONVERGED:
                self.linear = self.linear + moves
                return
            # An outlier can swing the steps to and fro for ever, so each turn shortens them.
            reach /= 2 if step >= _PATIENCE and moves @ last < 0 else 1
            last = moves / max(np.abs(moves).max() / reach, 1)
            self.linear = self.linear + last
        raise DataError(f"a {link.value.lower()} did not converge")

    @property
    def fitted(self) -> Floats:
        return self.link.mean(self.linear)

    @property
    def residuals(self) -> Residuals:
        rows, fitted = self._rows, self.fitted
        scores = rows.weights * (rows.response - fitted)
        variances = rows.variances * self._curvature / rows.weights
        return Residuals(scores, self._curvature, variances, rows.copies)

    @cached_property
    def held_out(self) -> Floats:
        """Each row's fit had its group been left out, by one Newton step."""
        rows, errors = self._rows, self.residuals.scores
        whitened = self.root.astype(self.matrix.dtype) @ self.matrix
        if rows.groups is None:
            reach = np.einsum("ij,ij->j", whitened, whitened) * rows.copies
            moves, leverages = reach * errors, reach * self._curvature
        else:
            # A group's leverage is taken along the one direction in which it pulls the fit.
            pulls = np.array([np.bincount(rows.groups, one * errors) for one in whitened])
            moves = np.einsum("ij,ij->j", whitened, pulls[:, rows.groups])
            along = np.bincount(rows.groups, self._curvature * moves**2)
            leverages = (along / ((pulls**2).sum(0) + 1e-300))[rows.groups]
        moves = moves / (1 - np.minimum(leverages, _LARGEST_LEVERAGE))
        return np.asarray(self.fitted - moves * self.link.slope(self.fitted))

    def _solve(self, totals: Floats, squares: float | None, updates: int) -> Floats:
        """Return the ridge coefficients. `squares` gives the dispersion, which is otherwise one."""
        kinds, penalties, size = self.kinds, self.penalties, float(self._rows.weights.sum())
        for left in range(updates * bool(kinds.any()), -1, -1):
            self.root = inverse_root(self.gram, penalties)
            coefficients: Floats = self.root.T @ (self.root @ totals)
            used = np.bincount(kinds, 1 - penalties * (self.root**2).sum(0))
            if squares is not None:
                rest = squares - float(coefficients @ (totals + penalties * coefficients))
                self.dispersion = max(rest, 1e-9 * squares) / max(size - used.sum(), 1)
            if left:
                sizes = np.bincount(kinds, coefficients**2)
                best = self.dispersion * (used + _SCEPTICISM) / (sizes + 1e-200)
                penalties[kinds > 0] = np.clip(best, 0.05, 1e4 * size)[kinds[kinds > 0]]
        return coefficients

    def _gram(self) -> Floats:
        gram, roots = np.zeros((len(self.matrix),) * 2), np.sqrt(self._curvature)
        for start in range(0, len(roots), _CHUNK):
            part = self.matrix[:, start : start + _CHUNK] * roots[start : start + _CHUNK]
            gram += part @ part.T
        return gram


def inverse_root(gram: Floats, penalties: Floats) -> Floats:
    """Return R such that R'R is the inverse of the penalised `gram`."""
    factor, _ = scipy.linalg.lapack.dpotrf(
        gram + np.diag(penalties + 1e-11 * np.diag(gram)), lower=True
    )
    root: Floats = scipy.linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return root
