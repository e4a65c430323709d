"""How much less probable a graph is without each of its edges, as logarithms of odds."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from recoverable.commands.fit.counting import family_counts
from recoverable.commands.learn.priors import Scoring, bde, edge_penalty
from recoverable.commands.learn.search import on_all_cores
from recoverable.data.networks.compiler import compile_rows, hidden_nodes, linked
from recoverable.data.networks.families import Families
from recoverable.data.networks.network import normalised
from recoverable.data.sample import Floats
from recoverable.model.mgraph import Edge
from recoverable.support.deadline import Deadline

_MOST_STEPS = 100
_SETTLED = 0.02  # the change in a score at which EM stops
_BEYOND_DOUBT = 200


def on_seen_rows(families: Families, scorings: Mapping[str, Scoring]) -> dict[Edge, float]:
    """Return each edge's log odds, on the rows that show its whole family."""
    found = {}
    for node, family in families.items():
        counts, prior = family_counts(scorings[node].sample, family), scorings[node].prior(family)
        for axis, parent in enumerate(family[:-1]):
            gain = bde(counts, prior) - bde(counts.sum(axis), prior.sum(axis))
            found[parent, node] = gain - edge_penalty(len(families))
    return found


def on_all_rows(
    families: Families, scoring: Scoring, deadline: Deadline
) -> Iterator[tuple[Edge, float]]:
    """Yield each edge's log odds, from the likelihood of what was seen.

    Filled values would count as evidence.
    """
    for group in linked(families, hidden_nodes(families, scoring.sample)):
        if edges := [(parent, node) for node, family in group.items() for parent in family[:-1]]:
            losses = on_all_cores(_MarginalLikelihood(group, scoring, deadline).loss, edges)
            for edge, loss in zip(edges, losses, strict=True):
                yield edge, loss - edge_penalty(len(families))


def log_posterior(families: Families, scoring: Scoring, deadline: Deadline) -> float:
    """Return the log posterior probability of a whole graph, up to a constant."""
    edges = sum(len(family) - 1 for family in families.values())
    groups = linked(families, hidden_nodes(families, scoring.sample))
    likelihood = sum(_MarginalLikelihood(group, scoring, deadline).whole for group in groups)
    return likelihood - edges * edge_penalty(len(families))


class _MarginalLikelihood:
    """The marginal likelihood of a group of tables.

    It is found by EM and the approximation of Cheeseman and Stutz (1996).
    """

    def __init__(self, group: Families, scoring: Scoring, deadline: Deadline) -> None:
        self._group, self._deadline = group, deadline
        self._circuit = compile_rows(group, scoring.sample, pause=deadline.check)
        self._priors = [scoring.prior(family) for family in group.values()]
        self.whole, self._counts = -np.inf, [0 * prior for prior in self._priors]
        self.whole, self._counts = self._climb(self._priors, _SETTLED / 10)

    def loss(self, edge: Edge) -> float:
        priors = [
            prior.sum(family.index(edge[0]), keepdims=True) if family[-1] == edge[1] else prior
            for prior, family in zip(self._priors, self._group.values(), strict=True)
        ]
        return self.whole - self._climb(priors, _SETTLED)[0]

    def _climb(self, priors: Sequence[Floats], settled: float) -> tuple[float, list[Floats]]:
        """Run EM, and return the score and the counts.

        A table does not depend on the parent on whose axis its prior has length 1.
        """
        layout, score = self._circuit.layout, -np.inf
        counts = list(map(_pooled, self._counts, priors))
        for _ in range(_MOST_STEPS):
            self._deadline.check()
            tables = map(normalised, map(np.add, counts, priors))
            cells = np.concatenate([t.ravel() for t in map(np.broadcast_to, tables, layout.shapes)])
            likelihood, flat = self._circuit.expected_counts(cells)
            counts = list(map(_pooled, layout.split(flat), priors))
            unseen = float(flat @ np.log(cells)) - likelihood
            before, score = score, sum(map(bde, counts, priors)) - unseen
            # Past doubt, the remaining climb is taken for less than ten more such steps.
            if score - before < max(settled, (self.whole - score - _BEYOND_DOUBT) / 10):
                break
        return score, counts


def _pooled(counts: Floats, prior: Floats) -> Floats:
    unused = tuple(axis for axis, size in enumerate(prior.shape) if size == 1)
    return counts.sum(unused, keepdims=True) if unused else counts
