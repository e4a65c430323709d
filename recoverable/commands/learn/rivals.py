"""Graphs that are nearly as probable as the best, and the directions that they leave open."""

from collections.abc import Iterable
from math import inf, log

import numpy as np

from recoverable.commands.learn.constraints import Constraints, Graph
from recoverable.commands.learn.equivalence import arcs_of, pattern, reversible
from recoverable.commands.learn.priors import Scoring
from recoverable.commands.learn.search import on_all_cores
from recoverable.commands.learn.strength import log_posterior
from recoverable.commands.learn.structural_em import families_of, is_tractable
from recoverable.data.sample import Mask
from recoverable.support.deadline import Deadline

CLOSE = log(20)  # a graph that is less probable by no more than this has a say in directions
WITHIN_REACH = 60  # how far behind on filled rows a graph may be, and yet be the best
_FINALISTS = 8


def finalists(graphs: Iterable[Graph], scoring: Scoring, deadline: Deadline) -> list[Graph]:
    """Return the graph that is most probable on what was seen, and those close to it.

    Only the first few that differ are scored. Filled rows favour the graph that they were filled
    from.
    """
    distinct: dict[object, Graph] = {}
    for graph in graphs:
        distinct.setdefault(pattern(graph), graph)
        if len(distinct) == _FINALISTS:
            break

    def score(graph: Graph) -> float:
        families = families_of(graph, scoring.sample)
        can_sum = is_tractable(families, scoring.sample, deadline)
        return log_posterior(families, scoring, deadline) if can_sum else -inf

    scored = zip(on_all_cores(score, distinct.values()), distinct.values(), strict=True)
    ranked = sorted(scored, key=lambda pair: -pair[0])
    return [graph for value, graph in ranked if value >= ranked[0][0] - CLOSE]


def possible_arcs(graphs: Iterable[Graph], constraints: Constraints, deadline: Deadline) -> Mask:
    """Return the arcs of these graphs, and of all that are equivalent to one, as a matrix."""
    possible = np.zeros_like(constraints.allowed)
    for graph in graphs:
        deadline.check()
        for arc in (*arcs_of(graph), *[(b, a) for a, b in reversible(graph, constraints)]):
            possible[arc] = True
    return possible
