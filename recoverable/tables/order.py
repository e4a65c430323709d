"""The order in which to sum axes out of a product of tables."""

from collections.abc import Iterable, Mapping, Sequence
from heapq import heapify, heappop, heappush
from math import prod
from typing import NamedTuple

from recoverable.support.wording import abridged

Axes = tuple[str, ...]


class TooLargeError(Exception):
    """A computation needs a table with more cells than is allowed."""


class Merge(NamedTuple):
    """Multiply the tables numbered `inputs` and sum out `summed`, which leaves the axes `kept`.

    The result takes the next free number.
    """

    inputs: list[int]
    summed: Axes
    kept: Axes


def require_room(cells: int, axes: Sequence[str], most: int) -> None:
    """Raise `TooLargeError` if a table over `axes` would have more than `most` cells."""
    if cells > most:
        shown = abridged(axis for axis in axes if axis.isprintable())
        raise TooLargeError(f"this needs a table over {shown} with more than {most:,} cells")


def plan(
    scopes: Sequence[Axes], sizes: Mapping[str, int], summed: Iterable[str], most: int
) -> tuple[list[Merge], list[int]]:
    """Return the merges that remove `summed`, smallest table first, and the tables that are then
    left.

    No merge has more than `most` cells, or this raises before any arithmetic is done.
    """
    live = dict(enumerate(scopes))
    holders: dict[str, dict[int, None]] = {axis: {} for axis in summed}
    for number, scope in live.items():
        for axis in scope:
            if axis in holders:
                holders[axis][number] = None
    rank = {axis: i for i, axis in enumerate(holders)}

    def cells_around(axis: str) -> int:
        # Stopping early keeps a hub with thousands of neighbours from costing quadratic time.
        seen, cells = {axis}, 1
        for number in holders[axis]:
            for other in live[number]:
                if other not in seen:
                    seen.add(other)
                    cells *= sizes[other]
            if cells > most:
                break
        return cells

    cost = {axis: cells_around(axis) for axis, held in holders.items() if held}
    queue = [(cells, rank[axis], axis) for axis, cells in cost.items()]
    heapify(queue)
    merges: list[Merge] = []
    while cost:
        cells, _, axis = heappop(queue)
        if cost.get(axis) != cells:
            continue
        inputs = list(holders[axis])
        touched: dict[str, None] = {}
        for number in inputs:
            for other in live.pop(number):
                touched[other] = None
                if other in cost:
                    del holders[other][number]
        require_room(prod([sizes[other] for other in touched]), list(touched), most)
        gone = tuple([other for other in touched if other in cost and not holders[other]])
        kept = tuple([other for other in touched if other not in gone])
        number = len(scopes) + len(merges)
        live[number] = kept
        merges.append(Merge(inputs, gone, kept))
        for other in gone:
            del cost[other]
        for other in kept:
            if other in cost:
                holders[other][number] = None
                cost[other] = cells_around(other)
                heappush(queue, (cost[other], rank[other], other))
    return merges, list(live)
