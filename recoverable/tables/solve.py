"""Linear equations between tables."""

from collections.abc import Mapping
from fractions import Fraction
from math import prod
from random import Random

import numpy as np

from recoverable.tables.contract import MOST_CELLS, sizes_of
from recoverable.tables.order import Axes, require_room
from recoverable.tables.potential import FLOAT, PRIME, REPLICATE, RESIDUE, Cells, Potential

_RANK_TOLERANCE = 1e-11


class NoSolutionError(ArithmeticError):
    """Exact equations contradict each other."""


def solve(
    kernel: Potential, equals: Potential, over: Axes, per: Axes, sizes: Mapping[str, int]
) -> Potential:
    """Return a g(per, over) with Σ_over kernel · g = equals, at every level of the other axes.

    Floats get the least-squares solution of least norm, or NaN where an equation is undefined.
    Exact numbers and residues get an arbitrary one, which exposes a result that depends on it.
    """
    if not set(over).isdisjoint(equals.axes):
        raise NoSolutionError("the right side of an equation depends on a summed variable")
    own = sizes_of([kernel, equals])
    sizes = {axis: sizes[axis] for axis in (*over, *per) if axis not in own} | own
    require_room(prod(sizes.values()), list(sizes), MOST_CELLS)
    batch = (*per, REPLICATE) if REPLICATE in sizes else per
    rows = tuple([axis for axis in sizes if axis not in batch + over])

    def stacked(table: Potential, columns: Axes) -> Cells:
        shape = [prod([sizes[axis] for axis in group]) for group in (batch, rows, columns)]
        return table.spread(batch + rows + columns, sizes).reshape(shape)

    left, right = stacked(kernel, over), stacked(equals, ())
    if left.dtype == FLOAT:
        cells = _least_squares(left, right)
    else:
        rng = Random(0)
        systems = np.concatenate([left, right], axis=2)
        cells = np.array([_any_solution(system, rng) for system in systems], left.dtype)
    return Potential(batch + over, cells.reshape([sizes[axis] for axis in batch + over]))


def _least_squares(left: Cells, right: Cells) -> Cells:
    is_defined = np.isfinite(left).all((1, 2), keepdims=True)
    inverse = np.linalg.pinv(np.where(is_defined, left, 0), rtol=_RANK_TOLERANCE)
    return np.where(is_defined, inverse @ right, np.nan)


def _any_solution(system: Cells, rng: Random) -> list[int | Fraction]:
    import flint

    is_residue, unknowns = system.dtype == RESIDUE, system.shape[1] - 1
    rows: list[list[int | Fraction]]
    if is_residue:
        reduced, rank = flint.nmod_mat(system.tolist(), PRIME).rref()
        rows = [list(map(int, row)) for row in reduced.tolist()[:rank]]
    else:
        exact = [[flint.fmpq(*cell.as_integer_ratio()) for cell in row] for row in system]
        echelon, rank = flint.fmpq_mat(exact).rref()
        rows = [[Fraction(int(x.p), int(x.q)) for x in row] for row in echelon.tolist()[:rank]]
    solution: list[int | Fraction] = [rng.randrange(1, PRIME) for _ in range(unknowns)]
    for *weights, total in rows:
        if not any(weights):
            raise NoSolutionError("an equation has no solution")
        pivot = weights.index(1)
        solution[pivot] += total - sum([w * x for w, x in zip(weights, solution, strict=True)])
        if is_residue:
            solution[pivot] %= PRIME
    return solution
