"""Censored times in a network of tables: whole-numbered times, and tables that record them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from recoverable.data.networks.network import Levels, Network
from recoverable.data.sample import Codes
from recoverable.model.censoring import as_columns, true_time
from recoverable.model.mgraph import Kind, Model
from recoverable.model.query import Query
from recoverable.tables.potential import Potential

_TIMES = tuple(map(str, range(1, 9)))


def true_cause(time: str) -> str:
    """Return the name of the latent that holds the cause of the event, seen or not."""
    return f"{time}=true cause"


def recording(model: Model, queries: Iterable[Query]) -> tuple[Model, Levels, dict[str, Potential]]:
    """Return the model of the columns, with the levels and the tables that censoring fixes."""
    columns = as_columns(model)
    graph = columns.graph.copy()
    levels: dict[str, tuple[str, ...]] = {}
    tables = {}
    for time, (status, censoring) in model.censored.items():
        causes = _causes(time, censoring, queries)
        event, cause, loss = true_time(time), true_cause(time), model.indicator_of[time]
        graph.add_node(cause, kind=Kind.LATENT)
        graph.add_edges_from([*[(parent, cause) for parent in graph.pred[event]], (cause, status)])
        levels |= dict.fromkeys([time, event, loss], _TIMES)
        levels |= {cause: causes, status: (censoring, *causes)}
        at, lost, why = np.indices((len(_TIMES), len(_TIMES), len(causes)))
        earlier = np.eye(len(_TIMES))[np.minimum(at, lost)[..., 0]]
        tables[time] = Potential((event, loss, time), earlier)
        ends = np.eye(len(causes) + 1)[np.where(at <= lost, why + 1, 0)]
        tables[status] = Potential((event, loss, cause, status), ends)
    return replace(columns, graph=graph, queries=model.queries), levels, tables


def recorded_world(world: Network, queries: Iterable[Query]) -> Network:
    """Return a counterexample's world, in which people are lost at time 0 or never."""
    model, levels = world.model, dict(world.levels)
    if not model.censored:
        return world
    hidden = {time: true_time(time) for time in model.censored}
    tables = {hidden.get(node, node): table.renamed(hidden) for node, table in world.tables.items()}
    for time, (status, censoring) in model.censored.items():
        cause, count = _causes(time, censoring, queries)[:1], len(levels[time])
        levels |= dict.fromkeys([time, hidden[time]], tuple(map(str, range(count + 1))))
        levels |= {true_cause(time): cause, status: (censoring, *cause)}
        for node, table in tables.items():  # nobody has the event at time 0
            pads = [(int(axis == hidden[time]), 0) for axis in table.axes]
            mode = "constant" if node == hidden[time] else "edge"
            tables[node] = Potential(table.axes, np.pad(table.cells, pads, mode))  # type: ignore[call-overload]
        at, is_lost = np.indices((count + 1, 2))
        loss = model.indicator_of[time]
        tables[true_cause(time)] = Potential((true_cause(time),), np.ones(1))
        tables[time] = Potential((hidden[time], loss, time), np.eye(count + 1)[at * (1 - is_lost)])
        tables[status] = Potential((loss, status), np.eye(2)[::-1])
    return Network(as_columns(model), levels, tables)


def uncensored(model: Model, block: Mapping[str, Codes]) -> dict[str, Codes]:
    """Return the same rows, had nobody been lost."""
    found = dict(block)
    for time, (status, _) in model.recorded_times.items():
        found[time], found[status] = block[true_time(time)], block[true_cause(time)] + 1
    return found


def _causes(time: str, censoring: str, queries: Iterable[Query]) -> tuple[str, ...]:
    """Return the causes that the queries name, and one more."""
    named = dict.fromkeys([query.cause for query in queries if query.cause and time in query.of])
    spare = next(v for v in map(str, range(1, len(named) + 3)) if v not in [*named, censoring])
    return (*named, spare)
