"""Refusing a graph that has a cycle."""

from collections.abc import Collection
from itertools import pairwise

import networkx as nx

from recoverable.model.mgraph import Edge
from recoverable.model.names import quote
from recoverable.support.errors import ModelError
from recoverable.support.wording import abridged


def refuse_cycles(edges: Collection[Edge]) -> None:
    """Raise `ModelError`, naming a cycle, if the edges have one."""
    children: dict[str, list[str]] = {}
    waiting: dict[str, int] = {}
    for tail, head in edges:
        children.setdefault(tail, []).append(head)
        waiting[head] = waiting.get(head, 0) + 1
    ready = [node for node in children if node not in waiting]
    for node in ready:
        for child in children.get(node, ()):
            waiting[child] -= 1
            if not waiting[child]:
                ready.append(child)
    if any(waiting.values()):
        raise _cycle_error([edge for edge in edges if waiting.get(edge[0])])


def _cycle_error(edges: list[Edge]) -> ModelError:
    """Name a short cycle, ending with the edge that was written last."""
    graph = nx.DiGraph(edges)
    part = {n: i for i, nodes in enumerate(nx.strongly_connected_components(graph)) for n in nodes}
    tail, head = next(edge for edge in reversed(edges) if part[edge[0]] == part[edge[1]])
    cycle = [*nx.shortest_path(graph, head, tail), head]
    steps = [f"{quote(a)} -> {quote(b)}" for a, b in pairwise(cycle)]
    return ModelError(
        f"the edges form a cycle: {abridged(steps, 40)}",
        "remove or reverse one; for feedback over time, give each time its own variable",
        word=tail,
    )
