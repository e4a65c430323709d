"""Exact probabilities in one world, in integers. Results are remembered by content."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import product
from math import lcm, prod
from typing import NamedTuple

from recoverable.kernel.integers import Factor, sum_product
from recoverable.kernel.parities import Spectrum, spectrum, value_at
from recoverable.tables.order import Axes, TooLargeError

# Each partly observed variable of a world, with its indicator.
Masks = tuple[tuple[str, str], ...]

_MOST_LISTED = 2**11


class Scaled(NamedTuple):
    """A node's table times `scale`, so that its cells are integers. The node is the last axis."""

    axes: Axes
    size: int
    cells: tuple[int, ...]
    scale: int


Network = tuple[Scaled, ...]


def scaled(ratios: Sequence[tuple[int, int]]) -> tuple[tuple[int, ...], int]:
    """Return fractions as integers over their least common denominator, and that denominator."""
    scale = lcm(*[below for _, below in ratios])
    return tuple([above * (scale // below) for above, below in ratios]), scale


@lru_cache(maxsize=4096)
def same_observed_law(first: Network, second: Network, seen: Axes, masks: Masks) -> bool:
    """Say whether two worlds give exactly the same observed law.

    `seen` lists the nodes that are not latent. They have the same sizes in both worlds.
    """
    sizes = _sizes(first)
    if prod([sizes[node] for node in seen]) <= _MOST_LISTED:
        return _listed(first, seen, masks, _scale(second)) == _listed(
            second, seen, masks, _scale(first)
        )
    with suppress(TooLargeError):  # the worlds of a hedge may be too dense to contract
        if not masks and _parities(first, second, seen) == _parities(second, first, seen):
            return True
    return squared_distance(first, second, seen, masks) == 0


def observed_law(world: Network, seen: Axes, masks: Masks) -> dict[tuple[int, ...], Fraction]:
    """Return the probability of each row of levels over `seen`, with -1 for a missing value."""
    scale = _scale(world)
    return {row: Fraction(cell, scale) for row, cell in _listed(world, seen, masks, 1).items()}


def squared_distance(first: Network, second: Network, seen: Axes, masks: Masks) -> Fraction:
    """Return σ over observable rows of (P1 - P2)², as three contractions that list no rows."""
    shared = set(seen).difference(variable for variable, _ in masks)

    def overlap(left: Network, right: Network) -> Fraction:
        twin = {node: node if node in shared else f"{node}\n" for node in _sizes(right)}
        sizes = _sizes(left) | {twin[node]: size for node, size in _sizes(right).items()}
        factors = [Factor(table.axes, table.cells) for table in left]
        factors += [Factor(tuple([twin[a] for a in table.axes]), table.cells) for table in right]
        for variable, indicator in masks:
            # The twins give the same row if they are equal, or if the value is missing.
            pairs = list(product(range(sizes[variable]), repeat=2))
            cells = [int(a == b) for a, b in pairs] + [1] * len(pairs)
            factors.append(Factor((indicator, variable, twin[variable]), cells))
        return Fraction(sum_product(factors, sizes)[0], _scale(left) * _scale(right))

    return overlap(first, first) - 2 * overlap(first, second) + overlap(second, second)


class QueryAtLevels(NamedTuple):
    """P(of | do(do), given) at these levels or, with `numbers`, the mean of the node in `of`."""

    of: tuple[tuple[str, int], ...]
    given: tuple[tuple[str, int], ...]
    do: tuple[tuple[str, int], ...]
    numbers: tuple[Fraction, ...] | None


@lru_cache(maxsize=4096)
def answer_in(world: Network, question: QueryAtLevels) -> Fraction:
    """Return the exact value of a probability or a mean in the world."""
    sizes, cut = _sizes(world), dict(question.do)

    def weights(at: Mapping[str, int], keep: Axes = ()) -> Sequence[int | Fraction]:
        kept = [_sliced(table, at, sizes) for table in world if table.axes[-1] not in cut]
        try:
            return sum_product(kept, sizes, keep)
        except TooLargeError:
            function = spectrum(kept, sizes, keep)
            return [value_at(function, cell) for cell in range(prod([sizes[a] for a in keep]))]

    given = cut | dict(question.given)
    if question.numbers is not None:
        shares = weights(given, (question.of[0][0],))
        return Fraction(
            sum(n * w for n, w in zip(question.numbers, shares, strict=True)), sum(shares)
        )
    whole = prod([table.scale for table in world if table.axes[-1] not in cut])
    return Fraction(
        weights(given | dict(question.of))[0], weights(given)[0] if question.given else whole
    )


def odds_ratio_in(world: Network, question: QueryAtLevels) -> Fraction:
    """Return the odds ratio of the two nodes in `of`, each at its level against level 0.

    A missing one gives 1.
    """
    if len(question.of) != 2:
        return Fraction(1)
    (outcome, y), (exposure, x) = question.of

    def chance(y: int, x: int) -> Fraction:
        return answer_in(world, question._replace(of=((outcome, y), (exposure, x))))

    return chance(y, x) * chance(0, 0) / (chance(y, 0) * chance(0, x))


@lru_cache(maxsize=4096)
def under(world: Network, do: Axes, selected: Axes, seen: Axes) -> Network:
    """Return the part of a world that bears on `seen`, with the nodes of `do` drawn by lot.

    The `selected` nodes have no children, and keep only the level true.
    """
    tables = {table.axes[-1]: table for table in world}
    for node in do:
        tables[node] = Scaled((node,), size := tables[node].size, (1,) * size, size)
    for node in selected:
        tables[node] = tables[node]._replace(size=1, cells=tables[node].cells[1::2])
    live, waiting = set(), [*seen, *selected]
    while waiting:
        if (node := waiting.pop()) not in live:
            live.add(node)
            waiting += tables[node].axes
    return tuple([table for node, table in tables.items() if node in live])


@lru_cache(maxsize=4096)
def times_margin(world: Network, other: Network, nodes: Axes) -> Network:
    """Return `world` times the law of `nodes` in `other`, which is added as the table of a node
    with one level.

    Two worlds agree given `nodes` just if they agree when each is multiplied so by the other.
    """
    cells = sum_product([Factor(table.axes, table.cells) for table in other], _sizes(other), nodes)
    return (*world, Scaled((*nodes, "margin"), 1, tuple(cells), _scale(other)))


def _parities(world: Network, other: Network, seen: Axes) -> Spectrum:
    """Return the law of `seen`, less the tables that mention no latent and that `other` has too."""
    shown = set(seen)
    shared = {table for table in other if shown.issuperset(table.axes)}
    own = tuple([table for table in world if table not in shared])
    function = spectrum([Factor(table.axes, table.cells) for table in own], _sizes(world), seen)
    scale = _scale(own)
    return {term: c / scale for term, c in function.items()}


def _sliced(table: Scaled, at: Mapping[str, int], sizes: Mapping[str, int]) -> Factor:
    if at.keys().isdisjoint(table.axes):
        return Factor(table.axes, table.cells)
    offsets = [0]
    for axis in table.axes:
        size = sizes[axis]
        levels = (at[axis],) if axis in at else range(size)
        offsets = [offset * size + level for offset in offsets for level in levels]
    left = tuple([axis for axis in table.axes if axis not in at])
    return Factor(left, [table.cells[offset] for offset in offsets])


def _listed(world: Network, seen: Axes, masks: Masks, times: int) -> dict[tuple[int, ...], int]:
    sizes = _sizes(world)
    cells = sum_product([Factor(table.axes, table.cells) for table in world], sizes, seen)
    columns = dict(
        zip(seen, zip(*product(*[range(sizes[node]) for node in seen]), strict=True), strict=True)
    )
    for variable, indicator in masks:
        both = zip(columns[variable], columns[indicator], strict=True)
        columns[variable] = tuple([-1 if missing else level for level, missing in both])
    law: dict[tuple[int, ...], int] = {}
    for row, cell in zip(zip(*columns.values(), strict=True), cells, strict=False):
        law[row] = law.get(row, 0) + cell * times
    return law


def _sizes(world: Network) -> dict[str, int]:
    return {table.axes[-1]: table.size for table in world}


def _scale(world: Network) -> int:
    return prod([table.scale for table in world])
