"""The rows of a table that `=>` and `skipped` fix, and those that `unless` and `X*` tie."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import MISSING, Codes, Floats, Mask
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
    for variable, _, question, answer in model.skips:
        if node == model.indicator_of[variable] != (shown := model.indicator_of.get(question)):
            asked = {question: level_of(question, answer, levels)}
            yield Forcing(asked | ({shown: 0} if shown else {}), 0)
    for when, then in model.rules:
        if then.node == node:
            yield Forcing({when.node: level_of(*when, levels)}, level_of(*then, levels))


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


def first_tied_rows(model: Model, family: tuple[str, ...], levels: Levels) -> Codes:
    """Return, for each row of a table, the number of the first row that it must equal."""
    parents = family[:-1]
    shape = [len(levels[parent]) for parent in parents]
    first = np.arange(prod(shape)).reshape(shape)
    before = first + 1
    while (first != before).any():  # two ties can join rows by way of a third row
        before = first.copy()
        for tail, _, (node, value) in model.ties_into.get(family[-1], ()):
            if tail in parents:
                at = level_of(node, value, levels)
                rows = first[
                    tuple(slice(at, at + 1) if p == node else slice(None) for p in parents)
                ]
                rows[...] = rows.min(parents.index(tail), keepdims=True)
    return first


def with_tied_rows(model: Model, table: Potential, levels: Levels) -> Potential:
    """Return the table with each tied row replaced by the first of its kind."""
    rows = table.cells.reshape(-1, table.cells.shape[-1])
    return Potential(table.axes, rows[first_tied_rows(model, table.axes, levels)])


class Constraints(NamedTuple):
    """For each cell of a table: the first cell that it must equal, and whether it can occur."""

    first: Codes
    can_occur: Mask

    def pooled(self, counts: Floats) -> Floats:
        """Return the counts with those of tied rows added up, and none in a forbidden cell."""
        totals = np.bincount(self.first.ravel(), (counts * self.can_occur).ravel())
        return np.asarray(totals[self.first] * self.can_occur, float)


def constraints(model: Model, family: tuple[str, ...], levels: Levels) -> Constraints:
    """Return which cells of a node's table are tied together, and which may be positive."""
    own = np.arange(len(levels[family[-1]]))
    forced = forced_rows(model, family, levels)[..., None]
    first = first_tied_rows(model, family, levels)[..., None] * len(own) + own
    return Constraints(first, (forced == MISSING) | (forced == own))


def level_of(name: str, value: str, levels: Levels) -> int:
    """Return the number of a variable's level, in any letter case, or raise `ModelError`."""
    for spell in (str, str.casefold):
        if spell(value) in (own := [*map(spell, levels[name])]):
            return own.index(spell(value))
    raise ModelError(f"{quote(name)} has no level {quote(value)}; it has {listed(levels[name])}")
