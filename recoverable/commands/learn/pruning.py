"""The edges that some other nodes explain away, as in missing-value PC (Tu et al. 2019).

A search by regressions can join two nodes for no better reason than that its curves fit better
backwards, or that the rows which show both are a selected few. Such an edge closes a triangle.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import networkx as nx
import numpy as np

from recoverable.commands.learn.columns import Nodes
from recoverable.commands.learn.constraints import Constraints, Graph, Parents
from recoverable.commands.learn.equivalence import Arc, arcs_of, digraph
from recoverable.commands.learn.regressions import RegressionScores
from recoverable.data.sample import Floats
from recoverable.support.deadline import Deadline

_LEVEL = 0.02  # a false edge stays this often; a lower level would drop more weak true ones
# Weights cost power, so their test counts only if the edge would be this clear on as few rows.
_DETECTABLE = 1e-4
_MOST_GIVEN = 3  # the tests are as many as the subsets of a node's neighbours


class Pruning:
    """If it `corrects`, a pair is also tested under inverse probability weights for being seen."""

    def __init__(
        self, nodes: Nodes, scores: list[RegressionScores], graph: Graph, corrects: bool
    ) -> None:
        self._scores, self._graph, place = scores, graph, nodes.names.index
        self._indicator_of = {place(n): place(m) for n, m in nodes.indicator_of.items() if corrects}
        self._chances = {m: scores[m].chances(m, graph[m]) for m in {*self._indicator_of.values()}}

    def separable(self, constraints: Constraints, deadline: Deadline) -> Iterator[Arc]:
        """Yield the edges of triangles whose ends are independent given some neighbours of one."""
        skeleton, allowed = digraph(self._graph).to_undirected(), constraints.allowed
        for a, b in arcs_of(self._graph):
            if a in constraints.required[b] or not set(nx.common_neighbors(skeleton, a, b)):
                continue
            # Only one of the two may show a dependence, as when it is the other's square.
            ways = [(b, a), *[(a, b)] * bool(allowed[b, a])]
            near = [
                sorted(n for n in {*skeleton[end]} - {a, b} if allowed[n, b] or allowed[b, n])
                for end in (a, b)
            ]
            sets = [s for k in range(_MOST_GIVEN + 1) for one in near for s in combinations(one, k)]
            for given in dict.fromkeys(sets):
                deadline.check()
                if all(self._is_needless(child, given, added) for child, added in ways):
                    yield a, b
                    break

    def _is_needless(self, child: int, given: Parents, added: int) -> bool:
        scores, parents = self._scores[child], (*given, added)
        plain = scores.sample.counts * scores.seen([child, *parents])
        test = partial(scores.p_value, child, given, added)
        if test(plain) > _LEVEL:
            return True
        weights = self._weights(child, parents)
        if weights is None or not test(weights) > _LEVEL:
            return False
        return test(plain * (weights.sum() / plain.sum())) < _DETECTABLE

    def _weights(self, child: int, parents: Parents) -> Floats | None:
        """Return weights that add up to Kish's size, or None if the parents decide who is seen."""
        nodes, indicators = {child, *parents}, set[int]()
        while more := {self._indicator_of[n] for n in nodes & {*self._indicator_of}} - indicators:
            indicators |= more
            nodes |= {cause for m in more for cause in self._graph[m]}
        biasing = [m for m in indicators if not {*self._graph[m]} <= {*parents, *indicators}]
        counts = self._scores[child].sample.counts * self._scores[child].seen(list(nodes))
        if not biasing or not counts.any():
            return None
        weights = 1 / np.prod([self._chances[m] for m in biasing], axis=0).clip(1e-6)
        return np.asarray(counts * weights * (counts @ weights) / (counts @ weights**2))
