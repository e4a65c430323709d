"""What `missing ... at random` allows, whatever the order of its names."""

from dataclasses import replace
from functools import lru_cache
from itertools import permutations

import networkx as nx

from recoverable.model.edit import with_edges
from recoverable.model.mgraph import Model


@lru_cache(maxsize=4)
def in_any_order(model: Model) -> Model:
    """Return a wider model, in which each blank of an `at random` may depend on all its names.

    An independence that holds here does not rest on the order in which they were written.
    """
    groups = [statement.names for statement in model.at_random if statement.ties]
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
