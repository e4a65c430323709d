"""The rows of a table that `=>` and `skipped` fix."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import MISSING, Codes
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.support.errors import ModelError
from recoverable.tables.potential import Potential

Levels = Mapping[str, tuple[str, ...]]


class Forcing(NamedTuple):
    """A node takes `level` wherever its parents have the levels in `where`."""

    where: dict[str, int]
    level: int


def forcings(model: Model, node: str, levels: Levels) -> Iterator[Forcing]:
    """Yield the rules that fix the node's value.

    A later one overrides an earlier. A value that is skipped is known, and so not missing.
    """
    for variable, value, question, answer in model.skips:
        if node in (variable, model.indicator_of[variable]):
            asked = {question: level_of(question, answer, levels)}
            if node == variable:
                yield Forcing(asked, level_of(variable, value, levels))
            elif (shown := model.indicator_of.get(question)) != node:
                yield Forcing(asked | ({shown: 0} if shown else {}), 0)
    yield from (Forcing({tail: 1}, 1) for tail, head in model.implications if head == node)


def forced_levels(model: Model, node: str, levels: Levels, codes: Mapping[str, Codes]) -> Codes:
    """Return the level that its parents' `codes` force on the node, or `MISSING` where it
    is free.
    """
    found = np.array(MISSING)
    for where, level in forcings(model, node, levels):
        holds = np.array(True)
        for parent, own in where.items():
            holds = holds & (codes[parent] == own)
        found = np.where(holds, level, found)
    return found


def forced_rows(model: Model, family: tuple[str, ...], levels: Levels) -> Codes:
    """Return the level that is forced in each row of a table, or `MISSING` where it is free."""
    shape = [len(levels[parent]) for parent in family[:-1]]
    codes = dict(zip(family[:-1], np.indices(shape, sparse=True), strict=True))
    return np.broadcast_to(forced_levels(model, family[-1], levels, codes), shape)


def with_forced_rows(model: Model, table: Potential, levels: Levels) -> Potential:
    """Return the table with its forced rows set.

    It gains the parents that force it, if it lacks them.
    """
    *parents, node = table.axes
    if not (forcing := [p for each in forcings(model, node, levels) for p in each.where]):
        return table
    family = (*dict.fromkeys([*parents, *forcing]), node)
    cells = table.spread(family, {name: len(levels[name]) for name in family})
    rows = forced_rows(model, family, levels)[..., None]
    return Potential(family, np.where(rows == MISSING, cells, rows == np.arange(cells.shape[-1])))


def level_of(name: str, value: str, levels: Levels) -> int:
    """Return the number of a variable's level, in any letter case, or raise `ModelError`."""
    for spell in (str, str.casefold):
        if spell(value) in (own := [*map(spell, levels[name])]):
            return own.index(spell(value))
    raise ModelError(f"{quote(name)} has no level {quote(value)}; it has {listed(levels[name])}")
