"""Reading the tables of a world, and worlds that are still in doubt."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction

from recoverable.kernel.worlds import Conditional, Counterexample, World

MOST_BITS_IN_A_TABLE = 13
COIN = Conditional((), ((Fraction(1, 2), Fraction(1, 2)),))


class UnbuildableError(Exception):
    """The worlds need an indicator with two bits, too large a table or a path that is absent."""


class Conjecture(Counterexample):
    """Worlds that need not be a counterexample. Only the kernel's check can tell."""


def with_each_world(found: Counterexample, change: Callable[[World], World]) -> Counterexample:
    """Return `found` with the same change made to both worlds, and to each as a source has it."""

    def changed(world: World, own: World) -> World:
        tables = change({**world, **own})
        return {node: tables[node] for node in own}

    first, second = (
        {source: changed(world, tables) for source, tables in own.items()}
        for world, own in zip(found.worlds, found.own, strict=True)
    )
    worlds = change(found.worlds[0]), change(found.worlds[1])
    return replace(found, worlds=worlds, own=(first, second))


def states(world: World, node: str) -> range:
    """Return the numbers of a node's levels."""
    return range(len(world[node].rows[0]))


def row_at(world: World, node: str, levels: Mapping[str, int]) -> tuple[Fraction, ...]:
    """Return the row of a node's table where its parents have these `levels`."""
    number = 0
    for parent in world[node].parents:
        number = number * len(states(world, parent)) + levels[parent]
    return world[node].rows[number]
