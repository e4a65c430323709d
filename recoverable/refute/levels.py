"""Give a counterexample the levels that the model declares and the query names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, permutations, product
from math import prod

from recoverable.kernel.counterexample import Worlds
from recoverable.kernel.dag import compile_model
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

    The parts of a level share its probability and act alike, so the data stay the same. Where
    `found.levels` names a variable's first levels, a context rests on them, and they stay.
    """
    dag = compile_model(model)
    if not (model.levels or query.values or query.mean or dag.contexts):
        return found
    sizes = {node: len(table.rows[0]) for node, table in found.worlds[0].items()}
    levels, owners = {}, {}
    for node, size in sizes.items():
        if model.kind(node) in (Kind.INDICATOR, Kind.SELECTION):
            continue
        value = query.values.get(node)
        named = dag.contexts.levels[dag.index[node]] if dag.contexts else ()
        if names := model.levels.get(node) or _invented(named, value, size):
            levels[node], level = names, found.at.get(node, 0)
            if node in found.levels:
                owners[node] = _by_name(names, found.levels[node], value, size)
            else:
                place = names.index(value) if value else level
                owners[node] = next(_arrangements(size, len(names), level, place))
    outcome, is_settled = query.of[0], query.of[0] in found.levels
    found = replace(found, levels=levels)
    if not query.mean or is_settled or (outcome not in levels and sizes.get(outcome, 2) == 2):
        return _rearranged(found, owners)
    count = len(levels.get(outcome, range(sizes[outcome])))
    for place in range(count):
        for own in islice(_arrangements(sizes[outcome], count, 0, place), 24):
            candidate = _rearranged(found, {**owners, outcome: own})
            first, second = Worlds(model, candidate).answers(query)
            if first != second:
                return candidate
    raise UnbuildableError


def _invented(named: tuple[str, ...], value: str | None, size: int) -> tuple[str, ...]:
    """Return names for the levels of a variable of which contexts or the query name some."""
    known = tuple(dict.fromkeys([*named, *filter(None, [value])]))
    numbers = tuple([str(level) for level in range(max(size, len(named) + 1))])
    if not known or set(known) <= set(numbers):
        return known and numbers
    other = "not " + " or ".join(known)
    spare = len(numbers) - len(known)
    return (*known, *([other] if spare == 1 else [f"{other} ({n + 1})" for n in range(spare)]))


def _by_name(names: Sequence[str], first: Sequence[str], value: str | None, size: int) -> Owners:
    """Keep the `first` levels, and spread the others over the other names, `value` first."""
    others = sorted([name for name in names if name not in first], key=lambda name: name != value)
    return [min([*first, *others].index(name), size - 1) for name in names]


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
