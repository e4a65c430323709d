"""Make a pair of worlds as simple as it can be while their laws stay equal.

Such pairs form a variety. Round as many coordinates as it has dimensions, and the rest are fixed.
The law is linear in each table, so with the tables in a suitable order the rest are rational.
"""

from collections.abc import Sequence
from math import copysign
from typing import NamedTuple

import numpy as np

from recoverable.refute.numerical.contrasts import Contrasts
from recoverable.refute.numerical.descent import gap_of
from recoverable.refute.numerical.laws import Floats, Ints
from recoverable.support.budget import Budget

_GRIDS = (2, 4, 10, 20, 100, 1000, 10_000)
COMMON_GRID = 10_000
_LEAST_ROOM = 1e-8
_MOST_STUCK = 1  # coordinates that are free but fit no grid
_ZERO = 1e-8


class Rounded(NamedTuple):
    """A point of the variety. All coordinates but `solved` are multiples of 1 / COMMON_GRID."""

    point: Floats
    solved: Ints


def centred(pairs: Contrasts, point: Floats, budget: Budget) -> Floats:
    """Draw the worlds away from zero probabilities, which leave no room to move."""
    for _ in range(6):
        if min(world.min() for world in pairs.worlds(point)) > 0.06:
            break
        nearer = _moved(pairs, point, 0.9 * point, np.arange(len(point)), budget)
        if nearer is None:
            break
        point = nearer
    return point


def shared(pairs: Contrasts, point: Floats, budget: Budget) -> Floats:
    """Let the worlds share as many tables as they can, the closest first."""
    nodes = len(pairs.law.sizes)
    distances = np.bincount(pairs.table, np.abs(point)) / np.bincount(pairs.table)
    for node in np.argsort(distances[nodes:].round(8), kind="stable").tolist():
        start = np.where(pairs.table == node + nodes, 0, point)
        if (near := _moved(pairs, point, start, np.flatnonzero(start), budget)) is not None:
            point = near
    return point


def rounded(
    pairs: Contrasts, point: Floats, tables: Sequence[int], budget: Budget
) -> Rounded | None:
    """Give each coordinate in turn the simplest value that those after it can make up for."""
    point = _cleaned(point)
    moving = np.flatnonzero(point)
    nodes, in_use = len(pairs.law.sizes), set(pairs.table[moving].tolist())
    tables = sorted(tables, key=lambda table: table % nodes + nodes in in_use)  # shared ones first
    room, least_gap = _room(pairs, point, moving), _gap(pairs, point) / 6
    stuck = 0
    for at in np.concatenate([np.flatnonzero(pairs.table == t)[::-1] for t in tables]).tolist():
        if room[at, at] < _LEAST_ROOM:
            continue
        others, along = moving[moving != at], room[at] / room[at, at]
        for value in _simple_values(point[at]):
            start = point + along * (value - point[at])
            start[at] = value
            near = pairs.settled(start, others, budget)
            if near is not None and _gap(pairs, near) > min(least_gap, 0.9 * _gap(pairs, point)):
                point = _cleaned(near)
                moving = others[point[others] != 0]
                room = _room(pairs, point, moving)
                break
        else:
            stuck += 1
            if stuck > _MOST_STUCK:
                return None
    return Rounded(point, moving) if room.trace() < 0.5 else None


def _simple_values(value: float) -> list[float]:
    sizes = [max(1, round(abs(value) * grid)) / grid for grid in _GRIDS]
    return [copysign(size, value) for size in dict.fromkeys([0.0, *sizes])]


def _cleaned(point: Floats) -> Floats:
    return np.where(np.abs(point) < _ZERO, 0, point)


def _gap(pairs: Contrasts, point: Floats) -> float:
    return gap_of(pairs.law, pairs.worlds(point))


def _room(pairs: Contrasts, point: Floats, moving: Ints) -> Floats:
    """Return the projection on the directions in which the laws stay equal."""
    jacobian = pairs.jacobian(pairs.worlds(point), moving)
    values, vectors = np.linalg.eigh(jacobian.T @ jacobian)
    tangent = np.zeros((len(point), (values < 1e-14 * values.max(initial=1)).sum()))
    tangent[moving] = vectors[:, : tangent.shape[1]]
    return tangent @ tangent.T


def _moved(
    pairs: Contrasts, point: Floats, start: Floats, moving: Ints, budget: Budget
) -> Floats | None:
    """Return the point of the variety near `start`, if it keeps half the gap of `point`."""
    near = pairs.settled(start, moving, budget)
    if near is None:
        return None
    return near if _gap(pairs, near) > _gap(pairs, point) / 2 else None
