"""The score of a node's parents, found for all sets that have one more parent at once."""

from collections.abc import Sequence
from math import prod

import numpy as np
from scipy.sparse import csc_array

from recoverable.commands.fit.counting import bde_rows
from recoverable.commands.learn.constraints import Parents
from recoverable.commands.learn.priors import Scoring, edge_penalty
from recoverable.data.networks.network import MOST_TABLE_CELLS, cell_numbers
from recoverable.data.sample import MISSING, Floats


class ParentScores:
    """A set's score is the logarithm of its posterior odds against no parents.

    Where there are blanks, two sets are compared on the rows that show both: a set scores the least
    that any set with one parent less does, plus what that parent gains on the rows that show it.
    The gain is scaled up to all rows, or else the variables seen most would win every contest.
    """

    def __init__(self, scoring: Scoring) -> None:
        sample = scoring.sample
        self._scoring, self._names = scoring, list(sample.columns)
        self._counts = sample.counts.astype(np.float32)
        self._codes = [column.codes for column in sample.columns.values()]
        self._sizes = np.array([column.size for column in sample.columns.values()])
        self._starts = self._sizes.cumsum() - self._sizes
        self._shares = np.concatenate([scoring.shares[name] for name in self._names])
        self._has_blanks = any(codes.min() == MISSING for codes in self._codes)
        marks = [c.codes == level for c in sample.columns.values() for level in range(c.size)]
        self._one_hot = np.ascontiguousarray(np.transpose(marks)).astype(np.float32)
        self._found: dict[tuple[int, Parents], Floats] = {}

    def of(self, child: int, parents: Parents) -> float:
        """Return the score of this set of parents."""
        return float(self.extended(child, parents[:-1])[parents[-1]]) if parents else 0

    def extended(self, child: int, parents: Parents) -> Floats:
        """Return for each node, the score of these parents and that node."""
        if (child, parents) not in self._found:
            self._found[child, parents] = self._extended(child, parents)
        return self._found[child, parents]

    def gains(self, child: int, parents: Parents) -> Floats:
        """Return what each node adds to these parents, on the rows that show them all."""
        return self._compared(child, parents, ())[0]

    def _extended(self, child: int, parents: Parents) -> Floats:
        axes = range(len(parents) if self._has_blanks else 0)
        bases = [self.extended(child, parents[:axis] + parents[axis + 1 :]) for axis in axes]
        gains = self._compared(child, parents, axes)
        least: Floats = self.of(child, parents) + gains[0]
        for base, gain in zip(bases, gains[1:], strict=True):
            least = np.minimum(least, base + gain)
        return least

    def _compared(self, child: int, parents: Parents, axes: Sequence[int]) -> list[Floats]:
        """Return, for each node added, its own gain and that of the parents on these `axes`."""
        family = (*parents, child)
        if prod(self._sizes[node].item() for node in family) * len(self._shares) > MOST_TABLE_CELLS:
            return [np.full(len(self._sizes), -np.inf)] * (1 + len(axes))
        counts, prior = self._counted(family), self._scoring.prior([self._names[n] for n in family])
        larger = self._each(counts, prior) - edge_penalty(len(self._sizes))
        without = np.add.reduceat(counts, self._starts)
        scale = self._counts.sum() / np.maximum(_by_slice(without), 1)
        smaller = [_by_slice(bde_rows(without, prior))]
        smaller += [self._each(counts.sum(axis + 1), prior.sum(axis)) for axis in axes]
        return [scale * (larger - score) for score in smaller]

    def _counted(self, family: Parents) -> Floats:
        """Return the family's counts with each level of every node, which the first axis runs
        through.
        """
        columns, shape = [self._codes[node] for node in family], self._sizes[list(family)].tolist()
        seen = np.logical_and.reduce([codes != MISSING for codes in columns])
        cells = self._counts * seen, cell_numbers(columns, shape) * seen, np.arange(len(seen) + 1)
        counts = csc_array(cells, shape=(prod(shape), len(seen))) @ self._one_hot
        return np.asarray(counts.T.reshape(-1, *shape), float)

    def _each(self, counts: Floats, prior: Floats) -> Floats:
        rows = bde_rows(counts, np.multiply.outer(self._shares, prior))
        return np.add.reduceat(_by_slice(rows), self._starts)


def _by_slice(cells: Floats) -> Floats:
    totals: Floats = cells.reshape(len(cells), -1).sum(axis=1)
    return totals
