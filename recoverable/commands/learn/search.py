"""Score promising parent sets, choose the best graph from them, and look further around it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from heapq import nlargest
from itertools import combinations
from typing import TypeVar

import networkx as nx
import numpy as np

from recoverable.commands.learn.constraints import Constraints, Graph, Parents
from recoverable.commands.learn.equivalence import digraph
from recoverable.commands.learn.orders import OrderSearch
from recoverable.commands.learn.regressions import RegressionScores
from recoverable.commands.learn.scores import ParentScores
from recoverable.support.deadline import Deadline, OutOfTimeError
from recoverable.support.errors import ModelError

Scores = ParentScores | RegressionScores
Job = TypeVar("Job")
Done = TypeVar("Done")

_BEAM = 4
_MOST_NEIGHBOURS = 6


def searches(
    scores: Sequence[Scores],
    constraints: Constraints,
    start: Graph,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Iterator[OrderSearch]:
    """Yield searches among ever more sets.

    Each is given before it runs, as time may run out in it.
    """
    pools = [_Candidates(node, own, constraints, deadline) for node, own in enumerate(scores)]
    order, graph = list(nx.topological_sort(digraph(start))), start
    while True:
        try:
            if not sum(on_all_cores(partial(_Candidates.grow, graph=graph), pools)):
                return
        except OutOfTimeError:
            if all(own in pool.scores for own, pool in zip(graph, pools, strict=True)):
                yield OrderSearch([pool.scores for pool in pools], order)
            raise
        yield (search := OrderSearch([pool.scores for pool in pools], order))
        search.anneal(rng, deadline)
        order, graph = search.order, search.graph


def on_all_cores(work: Callable[[Job], Done], jobs: Iterable[Job]) -> Iterator[Done]:
    """Yield the result of each job, from threads: numpy lets go of the interpreter as it counts."""
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        yield from threads.map(work, jobs)


class _Candidates:
    """One node's parent sets that score more than the set which they extend."""

    def __init__(
        self, node: int, scorer: Scores, constraints: Constraints, deadline: Deadline
    ) -> None:
        self._node, self._scorer, self._deadline = node, scorer, deadline
        self._required, self._most = constraints.required[node], constraints.most_parents
        self._allowed = constraints.allowed[:, node]
        self._extended: set[Parents] = set()
        self.scores = {self._required: scorer.of(node, self._required)}
        if self.scores[self._required] == -np.inf:
            raise ModelError("--require makes a table too large", "require fewer parents")

    def grow(self, graph: Graph) -> int:
        """Extend the best small sets, and those near the graph. Counts the sets extended."""
        before, own = len(self._extended), graph[self._node]
        self._extend([(), own, *combinations(own, max(len(own) - 1, 0))])
        if before:
            alone = self._scorer.extended(self._node, self._required)
            allowed = np.flatnonzero(self._allowed).tolist()
            near = [node for node in allowed if node in own or self._node in graph[node]]
            near = nlargest(_MOST_NEIGHBOURS, near, alone.__getitem__)
            self._extend(combinations({*near, *nlargest(_BEAM, allowed, alone.__getitem__)}, 1))
            pairs = [parents for parents in self.scores if len(parents) == len(self._required) + 2]
            self._extend([*nlargest(_BEAM, pairs, self.scores.__getitem__), *combinations(near, 2)])
        return len(self._extended) - before

    def _extend(self, sets: Iterable[Parents]) -> None:
        for chosen in sets:
            parents = tuple(sorted({*chosen, *self._required}))
            if parents not in self._extended and len(parents) < self._most:
                self._deadline.check()
                self._extended.add(parents)
                scores = self._scorer.extended(self._node, parents)
                floor = max(self._scorer.of(self._node, parents), self.scores[self._required])
                for node in np.flatnonzero(self._allowed & (scores > floor)).tolist():
                    if node not in parents:
                        self.scores[tuple(sorted((*parents, node)))] = scores[node]
