"""Which rows of a table are free, once rules force some and ties make others equal."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from networkx.utils import UnionFind
from numpy.typing import NDArray

from recoverable.kernel.bits import members
from recoverable.refute.shrinking.subgraphs import Problem

Ints = NDArray[np.intp]


class Rows(NamedTuple):
    """For each setting of a node's parents: its `free` row, and the level that is `forced`, or -1.

    A forced setting draws from any free row, and then overwrites what it drew.
    """

    free: Ints
    forced: Ints

    @property
    def distinct(self) -> int:
        return int(self.free.max()) + 1

    @property
    def are_all_free(self) -> bool:
        return self.distinct == len(self.free)


def rows_of(problem: Problem, node: int, sizes: Sequence[int]) -> Rows:
    """Return the rows of a node's table, the last parent fastest."""
    parents = members(problem.parents[node])
    shape = [sizes[parent] for parent in parents]
    numbers, forced = np.arange(prod(shape)), np.full(prod(shape), -1)
    if not problem.contexts or not parents:
        return Rows(numbers, forced)
    levels = dict(zip(parents, np.unravel_index(numbers, shape), strict=True))
    for rule in reversed(problem.contexts.rules):
        if rule.head == node:
            forced[levels[rule.cause] == rule.when] = rule.then
    alike = UnionFind(numbers.tolist())
    for tie in problem.contexts.ties:
        if tie.head == node:
            stride = prod(shape[parents.index(tie.tail) + 1 :])
            for row in numbers[levels[tie.switch] == tie.when].tolist():
                alike.union(row, row - stride * int(levels[tie.tail][row]))
    places: dict[int, int] = {}
    free = [
        0 if forced[row] >= 0 else places.setdefault(alike[row], len(places))
        for row in numbers.tolist()
    ]
    return Rows(np.array(free), forced)
