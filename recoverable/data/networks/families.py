"""Which nodes each table is conditioned on."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations, pairwise

import networkx as nx

from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Model

# For each node, its parents and then itself. Parents come first among the keys too.
Families = dict[str, tuple[str, ...]]


def drawn_families(model: Model) -> Families:
    """Return each node's family as it is drawn: its parents, and then itself."""
    dag = compile_model(model)
    return {node: (*dag.named(dag.parents[i]), node) for i, node in enumerate(dag.names)}


def chained_families(model: Model, intervened: Collection[str] = ()) -> Families:
    """Return the families as drawn, but with a chain in place of a confounder where that is exact.

    If a group's other parents are nested, its confounder gives exactly the laws that conditioning
    each member on the earlier ones gives, so no hidden node and no guess at its levels is needed.
    That does not hold once a member is `intervened` on.
    """
    if not model.confounders:
        return drawn_families(model)
    graph, index = model.graph.copy(), compile_model(model).index
    for cause in sorted(model.confounders, key=lambda cause: -len(model.graph.succ[cause])):
        if cause not in graph or not set(graph.succ[cause]).isdisjoint(intervened):
            continue
        group = set(graph.succ[cause])
        parents = {parent for member in group for parent in graph.pred[member]}
        inner = {p for p in parents.intersection(model.confounders) if set(graph.succ[p]) <= group}
        outer = {member: set(graph.pred[member]) - group - inner for member in group}
        chain = sorted(group, key=lambda member: (len(outer[member]), index[member]))
        nested = all(outer[first] <= outer[second] for first, second in pairwise(chain))
        if nested and not any(graph.has_edge(b, a) for a, b in combinations(chain, 2)):
            graph.remove_nodes_from(inner)
            graph.add_edges_from(combinations(chain, 2))
    return in_order(
        {node: sorted(graph.pred[node], key=index.__getitem__) for node in graph}, index
    )


def ancestral(families: Families, nodes: Iterable[str]) -> Families:
    """Return the families of these nodes and of their ancestors."""
    needed = set(nodes)
    for node in reversed(families):
        if node in needed:
            needed.update(families[node])
    return {node: family for node, family in families.items() if node in needed}


def in_order(parents: Mapping[str, Sequence[str]], rank: Mapping[str, int]) -> Families:
    """Return the families with parents first, and otherwise by `rank`."""
    graph: nx.DiGraph[str] = nx.DiGraph((p, node) for node in parents for p in parents[node])
    graph.add_nodes_from(parents)
    order = nx.lexicographical_topological_sort(graph, key=rank.__getitem__)
    return {node: (*parents[node], node) for node in order}
