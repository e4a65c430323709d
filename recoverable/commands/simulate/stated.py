"""Tables that a user states line by line, as in `P(Sick=yes | Drug=active) = 0.4`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recoverable.data.networks.forced import forcings, with_forced_rows
from recoverable.data.networks.network import Levels, shape_of
from recoverable.kernel.dag import compile_model
from recoverable.language.parse import parse_query
from recoverable.model.mgraph import Kind, Model
from recoverable.model.names import listed
from recoverable.support.errors import ModelError
from recoverable.tables.potential import Potential

_EXAMPLE = "P(Y=yes | X=1) = 0.3"
_ROUNDING = 1e-9


class StatedProbability(NamedTuple):
    text: str
    node: str
    values: Mapping[str, str]  # of the node and of the parents that are named
    probability: float


def read_statements(
    model: Model, lines: Iterable[str], file: str | None = None
) -> list[StatedProbability]:
    """Return the probabilities that the lines state.

    Empty lines, and those that start with `#`, are skipped.
    """
    # A query cannot speak of latents, the selection or forced rows, but a table can.
    graph = model.graph.copy()
    graph.add_nodes_from(model.latents + model.selections, kind=Kind.OBSERVED)
    model = replace(model, graph=graph, selection=None, implications=(), forced=(), skips=())
    statements = []
    for number, line in enumerate(map(str.strip, lines), 1):
        try:
            if line and not line.startswith("#"):
                statements.append(_statement(model, line))
        except ModelError as error:
            if error.place:
                error.place = error.place._replace(line=number)
            error.file = file if error.place or not file else f"{file}:{number}"
            raise
    return statements


def stated_tables(
    model: Model, statements: Sequence[StatedProbability], levels: Levels
) -> dict[str, Potential]:
    """Return the table of each node that the statements speak of."""
    by_node: dict[str, list[StatedProbability]] = {}
    for statement in statements:
        by_node.setdefault(statement.node, []).append(statement)
    return {node: _table(model, node, about, levels) for node, about in by_node.items()}


def _statement(model: Model, line: str) -> StatedProbability:
    head, _, comment = line.rpartition("#")
    if head and ")" not in comment:
        line = head.rstrip()
    left, _, number = line.rpartition("=")
    above, slash, below = number.partition("/")
    try:
        probability = float(above) / float(below if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise ModelError(f"{line}: end it with a probability, as in {_EXAMPLE}") from None
    if not 0 <= probability <= 1:
        raise ModelError(f"{line}: a probability lies between 0 and 1")
    query = parse_query(model, left)
    if len(query.of) != 1 or query.do or query.mean or query.odds_ratio:
        raise ModelError(f"{line}: state one node given its parents, as in {_EXAMPLE}")
    for name in query.of + query.given:
        if name not in query.values:
            raise ModelError(f"{line}: give {name} a value, as in {_EXAMPLE}")
    return StatedProbability(line, query.of[0], query.values, probability)


def _table(
    model: Model, node: str, statements: list[StatedProbability], levels: Levels
) -> Potential:
    """Return one node's table.

    A statement holds at every value of the parents that it leaves out, but in forced rows.
    """
    named = {name for statement in statements for name in statement.values} - {node}
    named.update(parent for forcing in forcings(model, node, levels) for parent in forcing.where)
    family = (*sorted(named, key=compile_model(model).index.__getitem__), node)
    cells = np.full(shape_of(family, levels), np.nan)
    forced = with_forced_rows(model, Potential(family, cells.copy()), levels).cells
    for text, _, values, probability in statements:
        for name, value in values.items():
            if value not in levels[name]:
                raise ModelError(f"{text}: {name} has the levels {listed(levels[name])}")
        place = tuple(levels[n].index(values[n]) if n in values else slice(None) for n in family)
        if (np.abs(cells[place] - probability) > _ROUNDING).any():
            raise ModelError(f"{text}: an earlier line gives another probability for this")
        if (np.abs(forced[place] - probability) > _ROUNDING).all():
            raise ModelError(f"{text}: the model's `=>` or `skipped` fixes this probability")
        cells[place] = probability
    cells = np.where(np.isnan(forced), cells, forced)
    unknown = np.isnan(cells)
    rest = 1 - np.nansum(cells, axis=-1)
    faults = {
        "sum to more than 1": rest < -_ROUNDING,
        "sum to less than 1": (rest > _ROUNDING) & ~unknown.any(axis=-1),
        "are not stated; give all levels but one": (rest > _ROUNDING) & (unknown.sum(axis=-1) > 1),
    }
    for fault, where in faults.items():
        if where.any():
            setting = zip(family, np.argwhere(where)[0], strict=False)
            given = ", ".join(f"{name}={levels[name][level]}" for name, level in setting)
            raise ModelError(f"the probabilities of {node}{given and ' given '}{given} {fault}")
    return Potential(family, np.where(unknown, np.maximum(rest, 0)[..., None], cells))
