"""From records of classes to the tables that test one implication."""

import numpy as np

from recoverable.commands.falsify.implications import Implication, propensity_gates
from recoverable.commands.falsify.permutation import Integers, Strata
from recoverable.commands.falsify.rows import seen
from recoverable.data.sample import Codes, Sample, group
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag

MOST_RECORDS = 10**9 - 1  # numpy draws from no larger hypergeometric


def has_plain_records(sample: Sample) -> bool:
    """Say whether the rows count independent records, as the exact test needs."""
    is_whole = not (sample.counts % 1).any() and sample.counts.sum() <= MOST_RECORDS
    return bool(is_whole) and not sample.has_sampling_weights and sample.survey is None


class Tabulator:
    def __init__(self, dag: Dag, sample: Sample, seed: int) -> None:
        self.dag, self.sample, self.seed = dag, sample, seed
        self._counts: dict[tuple[int, ...], Integers | None] = {(): sample.counts.astype(np.int64)}

    def strata(self, tested: Implication) -> Strata | None:
        """Return the pair's table in each stratum, or None if the rows are too few to reweight."""
        counts = self._reweighted(tested.undone)
        if counts is None:
            return None
        rows = self._seen(tested.seen or 0, counts)
        left, right = (
            self.sample.codes(self.dag.names[node])[rows].astype(np.int64)
            for node in (tested.left, tested.right)
        )
        return Strata(left, right, self._groups(tested.given, rows), counts[rows])

    def _reweighted(self, undone: tuple[int, ...]) -> Integers | None:
        if undone not in self._counts:
            before = self._reweighted(undone[:-1])
            self._counts[undone] = None if before is None else self._thinned(before, undone)
        return self._counts[undone]

    def _thinned(self, counts: Integers, undone: tuple[int, ...]) -> Integers | None:
        """Drop records at random, until every stratum of the indicator's parents has lost alike.

        That has the effect of weights, and leaves plain counts to which the exact test applies.
        """
        rows = self._seen(propensity_gates(self.dag, undone[-1]), counts)
        stratum = self._groups(self.dag.parents[undone[-1]], rows)
        shown = counts[rows] * seen(self.dag, self.sample, 1 << undone[-1])[rows]
        share = np.bincount(stratum, shown) / np.bincount(stratum, counts[rows])
        if not len(rows) or not share.all():
            return None
        rng = np.random.default_rng([self.seed, 0, *undone])
        kept = np.zeros_like(counts)
        kept[rows] = rng.binomial(shown, (share.min() / share)[stratum])
        return kept

    def _seen(self, gates: Nodes, counts: Integers) -> Codes:
        return np.flatnonzero(seen(self.dag, self.sample, gates) & (counts > 0))

    def _groups(self, nodes: Nodes, rows: Codes) -> Integers:
        columns = [self.sample.columns[name] for name in self.dag.named(nodes)]
        member, _ = group([(column.codes[rows], column.size) for column in columns], len(rows))
        return member.astype(np.int64, copy=False)
