"""Give a counterexample the levels that the model declares and the query names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, permutations, product
from math import prod

from recoverable.kernel.counterexample import Worlds
from recoverable.kernel.worlds import Conditional, Counterexample, World
from recoverable.model.mgraph import Kind, Model
from recoverable.model.query import Query
from recoverable.refute.worlds import UnbuildableError, with_each_world

_MOST_CELLS = 2**18

Owners = Sequence[int]  # for each new level, the old level that it is a part of


def short_of_levels(model: Model, found: Counterexample) -> list[str]:
    """Return the variables that have more levels in the worlds than the model declares."""
    return [
        node
        for node, table in found.worlds[0].items()
        if node in model.levels and len(table.rows[0]) > len(model.levels[node])
    ]


def with_levels(model: Model, query: Query, found: Counterexample) -> Counterexample:
    """Split and reorder levels, so that the worlds differ on the very values or mean asked for.

    The parts of a level share its probability and act alike, so the data stay the same.
    """
    if not (model.levels or query.values or query.mean):
        return found
    sizes = {node: len(table.rows[0]) for node, table in found.worlds[0].items()}
    levels, owners = {}, {}
    for node, size in sizes.items():
        value = query.values.get(node) if model.kind(node) is not Kind.INDICATOR else None
        names = model.levels.get(node) or (_invented(value, size) if value else None)
        if names:
            levels[node], level = names, found.at.get(node, 0)
            place = names.index(value) if value else level
            owners[node] = next(_arrangements(size, len(names), level, place))
    found = replace(found, levels=levels)
    outcome = query.of[0]
    if not query.mean or (outcome not in levels and sizes[outcome] == 2):
        return _rearranged(found, owners)
    count = len(levels.get(outcome, range(sizes[outcome])))
    for place in range(count):
        for own in islice(_arrangements(sizes[outcome], count, 0, place), 24):
            candidate = _rearranged(found, {**owners, outcome: own})
            first, second = Worlds(model, candidate).answers(query)
            if first != second:
                return candidate
    raise UnbuildableError


def _invented(value: str, size: int) -> tuple[str, ...]:
    """Return names for the levels of a variable of which the query names one."""
    numbers = tuple([str(level) for level in range(size)])
    if value in numbers:
        return numbers
    return (
        (value, f"not {value}")
        if size == 2
        else (value, *[f"not {value} ({n})" for n in numbers[1:]])
    )


def _arrangements(size: int, count: int, level: int, place: int) -> Iterator[Owners]:
    """Yield ways to spread `size` old levels over `count` new ones, with `level` whole
    at `place`.
    """
    for others in permutations([old for old in range(size) if old != level]):
        padded = [*others, *[others[-1]] * (count - size)]
        yield [*padded[:place], level, *padded[place:]]


def _rearranged(found: Counterexample, owners: Mapping[str, Owners]) -> Counterexample:
    at = {
        node: owners[node].index(level) if node in owners else level
        for node, level in found.at.items()
    }
    return with_each_world(replace(found, at=at), lambda world: _split(world, owners))


def _split(world: World, owners: Mapping[str, Owners]) -> World:
    tables = dict(world)
    for node, (parents, rows) in world.items():
        if owners.keys().isdisjoint((node, *parents)):
            continue
        old = [range(len(world[axis].rows[0])) for axis in (*parents, node)]
        *above, own = [owners.get(a, same) for a, same in zip((*parents, node), old, strict=True)]
        if prod(map(len, above)) * len(own) > _MOST_CELLS:
            raise UnbuildableError
        parts = [own.count(level) for level in old[-1]]
        wider = [tuple([row[level] / parts[level] for level in own]) for row in rows]
        row_at = dict(zip(product(*old[:-1]), wider, strict=True))
        tables[node] = Conditional(parents, tuple([row_at[state] for state in product(*above)]))
    return tables
