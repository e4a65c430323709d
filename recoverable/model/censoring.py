"""Censored times, and the plain models of what is recorded of them.

In the graph a censored time is a partly observed variable, whose indicator is the time of loss.
What is recorded, the earlier of the two and which it was, is always seen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import networkx as nx

from recoverable.model.mgraph import Kind, Model


def true_time(time: str) -> str:
    """Return the name of the latent that stands for the true time. No user's name holds `=`."""
    return f"{time}=true time"


@lru_cache(maxsize=32)
def as_recorded(model: Model) -> Model:
    """Return the model in which each censored time's name stands for its time and status as
    recorded: a fully observed node, whose latent parents are the true time and the time of loss.
    """
    if not model.censored:
        return model
    losses = {model.indicator_of[time]: time for time in model.censored}
    proxies = [t for t in model.ties if t.tail in model.censored and model.is_through_proxy(t)]
    graph = nx.relabel_nodes(model.graph, {time: true_time(time) for time in model.censored})
    for loss, time in losses.items():
        graph.add_nodes_from([true_time(time), loss], kind=Kind.LATENT)
        graph.add_node(time, kind=Kind.OBSERVED)
        graph.add_edges_from([(true_time(time), time), (loss, time)])
    for time, head, (loss, _) in proxies:
        head = true_time(head) if head in model.censored else head
        graph.remove_edges_from([(true_time(time), head), (loss, head)])
        graph.add_edge(time, head)
    return replace(
        model,
        graph=graph,
        indicator_of={v: m for v, m in model.indicator_of.items() if m not in losses},
        ties=tuple(
            [tie for tie in model.ties if tie not in proxies and _is_intact(graph, tie.edges)]
        ),
        at_random=tuple(
            each._replace(
                edges=tuple([edge for edge in each.edges if edge[0] not in losses]),
                ties=tuple([tie for tie in each.ties if tie not in proxies]),
            )
            for each in model.at_random
        ),
        censored={},
        queries=(),
        timelines=(),
    )


def as_columns(model: Model, derived: Mapping[str, Sequence[str]] | None = None) -> Model:
    """Return the recorded model with a node for each column, so with the status beside the time.

    Each of the `derived` columns is a function of some recorded nodes.
    """
    recorded = as_recorded(model)
    if not model.censored:
        return recorded
    graph = recorded.graph.copy()
    for name, sources in (derived or {}).items():
        graph.add_node(name, kind=Kind.OBSERVED)
        graph.add_edges_from([(source, name) for source in sources])
    for time, (status, _) in model.censored.items():
        graph.add_node(status, kind=Kind.OBSERVED)
        graph.add_edges_from([(parent, status) for parent in graph.pred[time]])
        graph.add_edges_from([(status, child) for child in graph.succ[time]])
    return replace(
        recorded, graph=graph, recorded_times=model.censored, derived=(*(derived or ()),)
    )


def without_statuses(model: Model) -> Model:
    """Return a model of the columns in which each recorded time stands for its status again."""
    if not model.recorded_times:
        return model
    graph = model.graph.copy()
    graph.remove_nodes_from([one.status for one in model.recorded_times.values()])
    return replace(model, graph=graph)


def _is_intact(graph: "nx.DiGraph[str]", edges: Sequence[tuple[str, str]]) -> bool:
    return all(graph.has_edge(*edge) for edge in edges)
