"""The network to simulate from: the tables that are given, and random ones for the rest."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, runtime_checkable

import networkx as nx
import numpy as np

from recoverable.commands.simulate.stated import StatedProbability, read_statements, stated_tables
from recoverable.commands.simulate.times import recorded_world, recording
from recoverable.commands.simulate.worlds import as_table, first_counterexample, world_network
from recoverable.data.networks.bif import read_tables
from recoverable.data.networks.families import chained_families, in_order
from recoverable.data.networks.forced import with_forced_rows, with_tied_rows
from recoverable.data.networks.network import Levels, Network
from recoverable.data.networks.random import all_levels, random_network
from recoverable.data.sample import INDICATOR_LEVELS
from recoverable.kernel.dag import compile_model
from recoverable.language.writer import context_text, tie_text
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote, suggestion
from recoverable.model.query import Query
from recoverable.model.spelling import named_contexts
from recoverable.support.errors import ModelError
from recoverable.support.files import PathLike, display_name, read_model_text
from recoverable.tables.potential import Potential


@runtime_checkable
class HasNetwork(Protocol):
    @property
    def network(self) -> Network: ...


Tables = PathLike | Mapping[str, float] | Iterable[str] | Network | HasNetwork

_ROUNDING = 1e-6  # BIF files keep about so many digits
_PAIRS = (("0", "1"), ("no", "yes"), ("false", "true"))


class ChosenNetwork(NamedTuple):
    network: Network
    random: tuple[str, ...]  # the nodes whose tables were not given, and matter
    own: Mapping[str, Mapping[str, Potential]] | None = None  # each source's, in a world


def choose_network(
    model: Model,
    queries: Sequence[Query],
    *,
    seed: int = 0,
    tables: Tables | None = None,
    statements: Iterable[str] = (),
    world: int | None = None,
    missing: float = 0.25,
    timeout: float = 10,
) -> ChosenNetwork:
    """Return the network to draw from.

    A `world` belongs to the first of the `queries` that is not recoverable.
    """
    if seed < 0 or not 0 < missing < 1:
        raise ModelError("the seed is 0 or more, and the share missing lies between 0 and 1")
    if world is None:
        return _with_tables(model, queries, tables, seed, missing, statements)
    if world not in (1, 2):
        raise ModelError(f"a counterexample has the worlds 1 and 2, not {world!r}")
    if tables is not None or statements:
        raise ModelError("a world has its own tables", "give tables or a world, not both")
    counterexample = first_counterexample(model, queries, timeout)
    named = _implied_levels(model, [dict([context]) for context in named_contexts(model)])
    network = world_network(model, counterexample, world - 1, named)
    own = {
        source: {node: as_table(node, table, network.levels) for node, table in tables.items()}
        for source, tables in counterexample.own[world - 1].items()
    }
    return ChosenNetwork(recorded_world(network, queries), (), own)


def _with_tables(
    model: Model,
    queries: Sequence[Query],
    tables: Tables | None,
    seed: int,
    missing: float,
    statements: Iterable[str],
) -> ChosenNetwork:
    """Return a network with the given tables, and random ones for the rest.

    `statements` add to stated lines, and replace whole tables that are stored or fitted.
    """
    levels, given, stated = _read(model, tables)
    stated += read_statements(model, statements)
    recorded: dict[str, Potential] = {}
    if model.censored:
        _refuse_times(model, [*given, *[name for one in stated for name in one.values]])
        model, of_times, recorded = recording(model, queries)
        levels = {**levels, **of_times}
    asked = _implied_levels(model, [query.values for query in model.queries])
    contexts = [dict([context]) for context in named_contexts(model)]
    implied = _implied_levels(model, [*(statement.values for statement in stated), *contexts])
    levels = all_levels(model, {**asked, **implied, **levels})
    given = given | stated_tables(model, stated, levels)
    _check_parents(model, given)
    _check_ties(model, given, levels)
    given |= recorded
    drawn = random_network(model, seed, levels=levels, missing=missing, given=given).tables
    used = {axis for table in drawn.values() for axis in table.axes[:-1]}
    idle = set(model.latents + model.confounders) - used
    parents = {node: table.axes[:-1] for node, table in drawn.items() if node not in idle}
    order = in_order(parents, compile_model(model).index)
    network = Network(model, levels, {node: drawn[node] for node in order})
    return ChosenNetwork(network, tuple([node for node in order if node not in given]))


def _refuse_times(model: Model, names: Iterable[str]) -> None:
    for time in model.censored:
        if not {time, model.indicator_of[time]}.isdisjoint(names):
            raise ModelError(
                f"no table can be given for the censored time {quote(time)}, or given it",
                "it and its loss get random tables, over the times 1 to 8",
                file=model.file,
            )


def _is_bif(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith(
        (".bif", ".bif.gz")
    )


def _read(
    model: Model, tables: Tables | None
) -> tuple[Levels, dict[str, Potential], list[StatedProbability]]:
    if tables is None and _is_bif(model.file):
        tables = model.file
    if isinstance(tables, HasNetwork):
        tables = tables.network
    if isinstance(tables, Network):
        return (*_aligned(model, tables.levels, tables.tables), [])
    if isinstance(tables, str | os.PathLike):
        if _is_bif(tables):
            return (*_aligned(model, *read_tables(tables)), [])
        lines = read_model_text(tables).removeprefix("\ufeff").splitlines()
        return {}, {}, read_statements(model, lines, display_name(tables))
    if isinstance(tables, Mapping):
        tables = [f"{event} = {probability}" for event, probability in tables.items()]
    return {}, {}, read_statements(model, tables or ())


def _aligned(
    model: Model, levels: Levels, tables: Mapping[str, Potential]
) -> tuple[Levels, dict[str, Potential]]:
    """Return the same tables, with levels in the order that the model declares."""
    wanted = all_levels(model, {**{node: levels[node] for node in tables}, **model.levels})
    order = {}
    for node in tables:
        if node not in model.graph:
            message = f"the tables have {quote(node)}, which is not in the model"
            raise ModelError(message, suggestion(node, model.graph), file=model.file)
        have = (
            [level.lower() for level in levels[node]]
            if wanted[node] == INDICATOR_LEVELS
            else levels[node]
        )
        if sorted(have) != sorted(wanted[node]):
            raise ModelError(
                f"{quote(node)} has the levels {listed(wanted[node])} in the model, "
                f"but {listed(levels[node])} in the tables",
                file=model.file,
            )
        order[node] = [have.index(level) for level in wanted[node]]
    return {node: wanted[node] for node in tables}, {
        node: Potential(table.axes, table.cells[np.ix_(*[order[axis] for axis in table.axes])])
        for node, table in tables.items()
    }


def _implied_levels(model: Model, mentions: Iterable[Mapping[str, str]]) -> Levels:
    """Return levels for undeclared variables: the values named, and a partner for a lone one."""
    named: dict[str, dict[str, None]] = {}
    for values in mentions:
        for name, value in values.items():
            if name not in model.levels and name not in model.indicators + model.selections:
                named.setdefault(name, {})[value] = None
    levels = {}
    for name, found in named.items():
        first, *others = found
        if len({value.casefold() for value in found}) < len(found):
            message = f"values of {quote(name)} differ only in case: {listed(found)}"
            raise ModelError(message, "spell them alike, or declare the levels")
        pair = next((pair for pair in _PAIRS if set(found) <= set(pair)), None)
        partner = () if others else ("0",) if first.isdecimal() else (f"not_{first}",)
        levels[name] = pair or (*partner, *found)
    return levels


def _check_ties(model: Model, tables: Mapping[str, Potential], levels: Levels) -> None:
    for tie in [tie for tie in model.ties if tie.head in tables]:
        table, where = tables[tie.head], context_text(tie.unless)
        tied = with_tied_rows(replace(model, ties=(tie,)), table, levels)
        tied, table = (with_forced_rows(model, one, levels) for one in (tied, table))
        if not np.allclose(table.cells, tied.cells, atol=_ROUNDING):
            raise ModelError(
                f"the table of {quote(tie.head)} varies with {quote(tie.tail)} where {where}, "
                f"which `{tie_text(tie, model.indicator_of)}` rules out",
                f"give one probability for {where}, and the others for its other values",
                file=model.file,
            )


def _check_parents(model: Model, tables: Mapping[str, Potential]) -> None:
    extra = [
        (parent, node)
        for node, table in tables.items()
        for parent in table.axes[:-1]
        if not model.graph.has_edge(parent, node)
    ]
    chained = chained_families(model) if extra else {}
    for parent, node in extra:
        if parent not in chained.get(node, ()):
            hint = f"add the edge {quote(parent)} -> {quote(node)}, or leave {quote(parent)} out"
            if node in chained.get(parent, ()) or nx.has_path(model.graph, node, parent):
                hint = f"state {quote(parent)} given {quote(node)} instead"
            message = f"a table has {quote(node)} given {quote(parent)}, which is not its parent"
            raise ModelError(message, hint, file=model.file)
