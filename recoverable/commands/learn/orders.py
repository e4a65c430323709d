"""The best graph from given parent sets, by annealing over orders (Teyssier and Koller 2005)."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from recoverable.commands.learn.constraints import Graph, Parents
from recoverable.data.sample import Codes, Floats
from recoverable.support.deadline import Deadline

_SWEEPS, _COOLINGS = 10, 3
_COOL = 0.05  # a walk at this temperature keeps to graphs that tie


class OrderSearch:
    """The search for the best order of the nodes.

    In an order of the nodes, each takes the best of its sets that lies wholly before it. `order` is
    at all times the best that has been found.
    """

    def __init__(self, candidates: Sequence[Mapping[Parents, float]], order: list[int]) -> None:
        kept = [_undominated(scores) for scores in candidates]
        self.order = order
        self._sets = [parents for scores in kept for parents in scores]
        self._scores = np.array([score for scores in kept for score in scores.values()])
        self._bounds = np.cumsum([0, *map(len, kept)])
        self._child = np.repeat(np.arange(len(kept)), np.diff(self._bounds))
        # Short sets are filled up with a node that comes before all others.
        self._parents = np.full((max(1, *map(len, self._sets)), len(self._sets)), len(kept))
        for number, parents in enumerate(self._sets):
            self._parents[: len(parents), number] = parents

    @property
    def graph(self) -> Graph:
        return self._graph(self.order)

    def anneal(self, rng: np.random.Generator, deadline: Deadline) -> None:
        """Improve `order` by simulated annealing."""
        hottest = max(1, self._scores[self._bounds[:-1]].mean() / 20)
        cooling, highest = np.geomspace(hottest, 0.5, _SWEEPS).tolist(), -np.inf
        for others, node, scores in self._walk([0, *cooling * _COOLINGS, 0], rng, deadline):
            if scores[place := int(scores.argmax())] > highest + 1e-6:
                self.order, highest = [*others[:place], node, *others[place:]], scores[place]

    def rivals(
        self, margin: float, rng: np.random.Generator, deadline: Deadline
    ) -> Iterator[tuple[float, Graph]]:
        """Yield graphs one move from those that tie for best, by how much less they score."""
        met: dict[float, list[int]] = {}
        for others, node, scores in self._walk([_COOL] * _SWEEPS, rng, deadline):
            values, places = np.unique(scores.round(2), return_index=True)
            for value, place in zip(values.tolist(), places.tolist(), strict=True):
                if value >= values[-1] - margin and value not in met:
                    met[value] = [*others[:place], node, *others[place:]]
        ranked = sorted(met, reverse=True)
        return ((ranked[0] - value, self._graph(met[value])) for value in ranked)

    def _walk(
        self, temperatures: Sequence[float], rng: np.random.Generator, deadline: Deadline
    ) -> Iterator[tuple[list[int], int, Floats]]:
        """Yield each move, which takes a node out, scores each place for it, and draws a place."""
        order = self.order.copy()
        for temperature in temperatures:
            for node in rng.permutation(len(order)).tolist():
                deadline.check()
                order.remove(node)
                yield order, node, (scores := self._by_place(node, order))
                order.insert((scores + temperature * rng.gumbel(size=len(scores))).argmax(), node)

    def _graph(self, order: list[int]) -> Graph:
        fitting = np.flatnonzero(self._fitting(order)[0] > -np.inf)
        return [self._sets[best] for best in fitting[fitting.searchsorted(self._bounds[:-1])]]

    def _fitting(self, order: list[int]) -> tuple[Floats, Codes]:
        """Return the scores of the sets that fit the order, and the place of each set's last
        parent.
        """
        place = np.full(len(self._bounds), -1)
        place[order] = np.arange(len(order))
        last = place[self._parents].max(axis=0)
        return np.where(last < place[self._child], self._scores, -np.inf), last

    def _by_place(self, node: int, others: list[int]) -> Floats:
        """Return the score of each place for `node`: minus infinity where a required edge would
        reverse.
        """
        fitting, last = self._fitting(others)
        after = np.maximum.reduceat(fitting, self._bounds[:-1])[others]
        fitting[(self._parents == node).any(axis=0)] = -np.inf
        before = np.maximum.reduceat(fitting, self._bounds[:-1])[others]
        own, scores = slice(*self._bounds[node : node + 2]), np.full(len(others) + 1, -np.inf)
        np.maximum.at(scores, last[own] + 1, self._scores[own])
        total: Floats = np.maximum.accumulate(scores) + after.sum()
        total[1:] += np.cumsum(before - after)
        return total


def _undominated(scores: Mapping[Parents, float]) -> dict[Parents, float]:
    """Return the sets, best first, but for those that score no more than one of their subsets."""
    kept: dict[Parents, float] = {}
    for parents in sorted(scores, key=scores.__getitem__, reverse=True):
        if not any(s in kept for size in range(len(parents)) for s in combinations(parents, size)):
            kept[parents] = scores[parents]
    return kept
