"""Structural EM (Friedman 1998) on the m-graph, so that the mechanism informs what is filled in."""

from collections.abc import Iterator
from dataclasses import replace

import networkx as nx
import numpy as np

from recoverable.commands.fit.imputing import impute
from recoverable.commands.learn.constraints import Constraints, Graph
from recoverable.commands.learn.equivalence import digraph, pattern
from recoverable.commands.learn.orders import OrderSearch
from recoverable.commands.learn.priors import Scoring
from recoverable.commands.learn.scores import ParentScores
from recoverable.commands.learn.search import on_all_cores, searches
from recoverable.commands.learn.strength import on_seen_rows
from recoverable.data.networks.compiler import compile_rows
from recoverable.data.networks.families import Families
from recoverable.data.sample import Floats, Sample
from recoverable.support.deadline import Deadline
from recoverable.support.errors import DataError

_MOST_ROUNDS = 8
_FILLED_ROWS = 30_000
_MOST_DRAWS = 10
_MOST_FACTORS = 2**23


def corrected_searches(
    scoring: Scoring,
    constraints: Constraints,
    graph: Graph,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Iterator[OrderSearch]:
    """Fill the blanks from the graph, search on the filled rows, and repeat until it settles."""
    sample, on_seen = scoring.sample, ParentScores(scoring)
    times = int(np.clip(_FILLED_ROWS / sample.counts.sum(), 1, _MOST_DRAWS))
    seed, met = int(rng.integers(2**32)), list[object]()
    while pattern(graph) not in met and len(met) < _MOST_ROUNDS:
        met.append(pattern(graph))
        wider = _widened(graph, on_seen, constraints, deadline)
        families = _thinned(families_of(wider, sample), scoring, deadline)
        filled = impute(families, sample, 1, 1, seed, lambda _: deadline.check(), times)[0]
        scores = ParentScores(replace(scoring, sample=filled.select(filled.columns)))
        last = None
        for last in searches([scores] * len(graph), constraints, graph, rng, deadline):
            yield last
        graph = last.graph if last else graph


def families_of(graph: Graph, sample: Sample) -> Families:
    """Return each node's family in the graph, by name."""
    names = list(sample.columns)
    return {n: (*(names[p] for p in own), n) for n, own in zip(names, graph, strict=True)}


def is_tractable(families: Families, sample: Sample, deadline: Deadline) -> bool:
    """Say whether summing over the blanks is cheap enough for EM."""
    try:
        compile_rows(families, sample, _MOST_FACTORS, deadline.check)
    except DataError:
        return False
    return True


def _widened(
    graph: Graph, on_seen: ParentScores, constraints: Constraints, deadline: Deadline
) -> Graph:
    """Return the graph with one more parent for each node, where the seen rows speak for one.

    Values filled from the graph alone would deny every edge that it lacks.
    """

    def gains(child: int) -> Floats:
        deadline.check()
        return np.where(constraints.allowed[:, child], on_seen.gains(child, graph[child]), -np.inf)

    offers = np.array(list(on_all_cores(gains, range(len(graph)))))
    wider, drawn = graph.copy(), digraph(graph)
    for child, parent in sorted(
        map(tuple, np.argwhere(offers > 0).tolist()), key=lambda a: -offers[a]
    ):
        if (
            wider[child] is graph[child]
            and parent not in graph[child]
            and not nx.has_path(drawn, child, parent)
        ):
            wider[child] = tuple(sorted((*graph[child], parent)))
            drawn.add_edge(parent, child)
    return wider


def _thinned(families: Families, scoring: Scoring, deadline: Deadline) -> Families:
    """Return the families without the weakest edges between blanks, if EM would be too slow."""
    while not is_tractable(families, scoring.sample, deadline):
        odds = on_seen_rows(families, dict.fromkeys(families, scoring))
        partly = {node for node in families if not scoring.sample.seen([node]).all()}
        costly = sorted((edge for edge in odds if edge[0] in partly), key=odds.__getitem__)
        if not costly:
            break
        weak = set(costly[: len(costly) // 5 + 1])
        families = {n: tuple([p for p in f if (p, n) not in weak]) for n, f in families.items()}
    return families
