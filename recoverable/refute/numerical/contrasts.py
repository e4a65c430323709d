"""Two worlds as one point, in coordinates where a simple pair has few that are not zero.

Each table is uniform plus a sum of contrasts: those of an analysis of variance, or one for each
cell. A point holds the contrasts of the first world, then what the second adds to them.
"""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recoverable.kernel.bits import members
from recoverable.refute.numerical.descent import Pair, damped_step
from recoverable.refute.numerical.laws import Floats, Ints, Law, step_cost
from recoverable.support.budget import Budget

_LEAST_ENTRY = 1e-3


class Contrasts:
    """The coordinates in which a pair of worlds is rounded.

    `table` numbers each coordinate's table: by its node, plus the count of nodes if it is one that
    the second world adds.
    """

    def __init__(self, law: Law, by_cell: bool = False) -> None:
        self.law = law
        blocks = [
            (_table_cells if by_cell else _table_contrasts)(law, node)
            for node in range(len(law.sizes))
        ]
        node_of = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        self._contrasts = np.zeros((len(law.node_of), len(node_of)), np.intp)
        for node, block in enumerate(blocks):
            self._contrasts[np.ix_(law.node_of == node, node_of == node)] = block
        self._basis = self._contrasts / law.row_size[:, None]
        self._half = len(node_of)
        self.table = np.concatenate([node_of, node_of + len(blocks)])

    def point(self, pair: Pair) -> Floats:
        """Return the coordinates of a pair of worlds."""
        first, second = np.linalg.solve(
            self._basis.T @ self._basis, (np.array(pair) @ self._basis).T
        ).T
        return np.concatenate([first, second - first])

    def worlds(self, point: Floats) -> Pair:
        """Return the pair of worlds at these coordinates."""
        first = 1 / self.law.row_size + self._basis @ point[: self._half]
        return first, first + self._basis @ point[self._half :]

    def exact_worlds(self, point: NDArray[Any], whole: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the pair in integers: for a point in units of 1 / `whole`, each entry times
        `whole` and its row's length.
        """
        first, more = (
            self._contrasts[:, half != 0].astype(object) @ half[half != 0]
            for half in (point[: self._half], point[self._half :])
        )
        return whole + first, whole + first + more

    def jacobian(self, pair: Pair, columns: Ints) -> Floats:
        """Return the Jacobian of the difference between the logarithms of the two observed laws."""
        basis = self._basis[:, columns % self._half]
        first, second = (self.law.observed.slopes(w) @ (basis / w[:, None]) for w in pair)
        jacobian: Floats = first * (columns < self._half) - second
        return jacobian

    def settled(self, point: Floats, moving: Ints, budget: Budget) -> Floats | None:
        """Return a point nearby where the laws are equal, by Newton's method on the coordinates
        `moving`, or None.
        """
        point, observed = point.copy(), self.law.observed
        errors = [np.inf, np.inf]
        for _ in range(12):
            budget.spend(step_cost(observed.terms, observed.count, len(moving)))
            first, second = pair = self.worlds(point)
            if min(first.min(), second.min()) < _LEAST_ENTRY:
                return None
            residual = observed.logs(first) - observed.logs(second)
            errors.append(float(np.abs(residual).max()))
            if errors[-1] < 1e-12:
                return point
            if errors[-1] > errors[-3] / 4:
                return None
            jacobian = self.jacobian(pair, moving)
            point[moving] += damped_step(
                jacobian.T @ jacobian, jacobian.T @ residual, errors[-1] ** 2 / 10
            )
        return None


def _table_cells(law: Law, node: int) -> Ints:
    """Return a basis for changes to a table: a column for each cell but its row's last, which makes
    up the difference.
    """
    size = law.sizes[node]
    row = np.vstack([np.eye(size - 1, dtype=np.intp), -np.ones(size - 1, np.intp)])
    return np.kron(np.eye((law.node_of == node).sum() // size, dtype=np.intp), row)


def _table_contrasts(law: Law, node: int) -> Ints:
    """Return orthogonal columns that span the tables whose rows sum to zero."""
    problem, rows = law.problem, law.rows[node]
    if not rows.are_all_free:
        return np.kron(np.eye(rows.distinct, dtype=np.intp), _contrasts(law.sizes[node])[:, 1:])
    factors = [
        # What a missing value allows happens in one stratum of its indicator.
        np.eye(2, dtype=np.intp)
        if problem.indicators >> parent & 1
        else _contrasts(law.sizes[parent])
        for parent in members(law.parents[node])
    ]
    return reduce(np.kron, [*factors, _contrasts(law.sizes[node])[:, 1:]])


def _contrasts(size: int) -> Ints:
    """Return a constant column, then contrasts: Helmert's, or their product with a bit's."""
    if size > 2 and size % 2 == 0:
        return np.kron(_contrasts(2), _contrasts(size // 2))
    columns = [[1] * level + [-level] + [0] * (size - level - 1) for level in range(1, size)]
    return np.array([[1] * size, *columns]).T
