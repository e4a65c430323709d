"""What `missing ... at random` allows, whatever the order of its names."""

from dataclasses import replace
from functools import lru_cache
from itertools import combinations, permutations

import networkx as nx

from recoverable.model.edit import with_edges
from recoverable.model.mgraph import Model


def ordered_groups(model: Model) -> list[tuple[str, ...]]:
    """Return the names of each `at random` whose graph depends on their order.

    It does if a blank reads an earlier record, and also if it cannot, since it causes that record.
    """
    indicator_of = model.indicator_of

    def leaves_out(earlier: str, later: str) -> bool:
        own, other = indicator_of[later], indicator_of[earlier]
        return (
            later not in model.censored and own != other and not model.graph.has_edge(earlier, own)
        )

    groups = []
    for statement in model.at_random:
        names = tuple([name for name in statement.names if name in indicator_of])
        if statement.ties or any(leaves_out(*pair) for pair in combinations(names, 2)):
            groups.append(names)
    return groups


@lru_cache(maxsize=4)
def in_any_order(model: Model) -> Model:
    """Return a wider model, in which each blank of an `at random` may depend on all its names.

    An independence that holds here does not rest on the order in which they were written.
    """
    groups = ordered_groups(model)
    if not groups:
        return model
    graph, indicators, edges = model.graph.copy(), set(model.indicators), []
    may_cycle = any(child not in indicators for m in indicators for child in graph[m])
    for names in groups:
        for cause, blank in permutations(names, 2):
            indicator = model.indicator_of[blank]
            is_own = indicator == model.indicator_of[cause]
            if not is_own and not (may_cycle and nx.has_path(graph, indicator, cause)):
                graph.add_edge(cause, indicator)
                edges.append((cause, indicator))
    joined = [{model.indicator_of[name] for name in names} for names in groups]
    return with_edges(replace(model, at_random=()), edges, joined)
