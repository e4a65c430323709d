"""The log-likelihood of incomplete rows, as a fixed sequence of sparse sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from recoverable.data.networks.forced import Constraints
from recoverable.data.sample import Codes, Floats

_LEAST = 1e-100  # keeps logarithms finite, and lets EM leave a zero


class StackedTables:
    """The cells of several tables, end to end in one vector."""

    def __init__(self, shapes: Sequence[tuple[int, ...]]) -> None:
        self.shapes = shapes
        self.constraints: Constraints | None = None
        *self.offsets, self.size = accumulate(map(prod, shapes), initial=0)
        self._widths = np.repeat([s[-1] for s in shapes], [prod(s[:-1]) for s in shapes])
        self._row_starts = self._widths.cumsum() - self._widths

    def constrain(self, tables: Sequence[Constraints]) -> None:
        """Make `normalised` keep to each table's forced and tied rows."""
        first = [one.first.ravel() + at for one, at in zip(tables, self.offsets, strict=True)]
        can_occur = [one.can_occur.ravel() for one in tables]
        self.constraints = Constraints(np.concatenate(first), np.concatenate(can_occur))

    def normalised(self, weights: Floats) -> Floats:
        """Return the weights scaled so that each row of each table sums to one."""
        weights = (self.constraints.pooled(weights) if self.constraints else weights) + _LEAST
        totals = np.add.reduceat(weights, self._row_starts)
        return weights / totals.repeat(self._widths)

    def split(self, cells: NDArray[Any]) -> list[NDArray[Any]]:
        """Return the vector as one array for each table."""
        parts = np.split(cells, self.offsets[1:])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]


class SumLayer(NamedTuple):
    """Computes the values at `writes`, each a sum of `terms` products of the values at `reads`.

    Row t·n + i of `factors` marks the factors in term t of the i-th of the n values.
    """

    node: str | None  # the node whose levels the terms stand for, if any
    reads: Codes
    factors: csr_array
    terms: int
    writes: slice


@dataclass(frozen=True, eq=False)
class ArithmeticCircuit:
    """Values are the tables' cells and then partial sums. A row's probability is a product of some.

    `uses` says how often each value is such a factor, over all rows with their counts.
    """

    layout: StackedTables
    layers: list[SumLayer]
    uses: Floats

    def expected_counts(self, cells: Floats) -> tuple[float, Floats]:
        """Return the log-likelihood at `cells`, and how many rows each cell is expected to hold."""
        logs, shares = self._forward(cells)
        flows = self.uses.copy()
        for layer, back, share in zip(self.layers[::-1], self._back, shares[::-1], strict=True):
            flows[layer.reads] += back @ (share * flows[layer.writes]).ravel()
        return float((self.uses * logs).sum()), flows[: self.layout.size]

    def counts_by_row(self, cells: Floats, rows: csr_array) -> csr_array:
        """Return the expected counts of each row alone, where `rows` marks the factors of each."""
        size, known = len(self.uses), self.layout.size
        found = rows[:, :known]
        if not self.layers:
            return found
        parts = []
        for layer, share in zip(self.layers, self._forward(cells)[1], strict=True):
            term, factor = layer.factors.tocoo().coords
            written = layer.writes.start + term % share.shape[1]
            parts.append((share.ravel()[term], written, layer.reads[factor]))
        slopes, written, read = map(np.concatenate, zip(*parts, strict=True))
        step = csr_array((slopes, (written, read)), shape=(size, size))
        while (rows := rows @ step).nnz:
            found = found + rows[:, :known]
        return found

    def draw(
        self, cells: Floats, rows: csr_array, rng: np.random.Generator
    ) -> Iterator[tuple[str, Codes, Codes]]:
        """Draw one completion of each row from its posterior, as a node, some rows and their
        levels.
        """
        firsts = [layer.writes.start for layer in self.layers]
        waiting: list[list[tuple[Codes, Codes]]] = [[] for _ in self.layers]

        def hand_on(row: Codes, value: Codes) -> None:
            layer_of = np.searchsorted(firsts, value, side="right") - 1
            order = np.argsort(layer_of, kind="stable")
            for part in np.split(order, np.flatnonzero(np.diff(layer_of[order])) + 1):
                if len(part) and layer_of[part[0]] >= 0:
                    waiting[layer_of[part[0]]].append((row[part], value[part]))

        hand_on(*rows.tocoo().coords)
        for layer, share in zip(self.layers[::-1], self._forward(cells)[1][::-1], strict=True):
            if not (arrived := waiting.pop()):
                continue
            row, value = map(np.concatenate, zip(*arrived, strict=True))
            value -= layer.writes.start
            term = (rng.random(len(row)) >= share.cumsum(axis=0)[:-1, value]).sum(axis=0)
            if layer.node is not None:
                yield layer.node, row, term
            which, factor = layer.factors[term * share.shape[1] + value].tocoo().coords
            hand_on(row[which], layer.reads[factor])

    @cached_property
    def _back(self) -> list[Any]:
        return [layer.factors.T for layer in reversed(self.layers)]

    def _forward(self, cells: Floats) -> tuple[Floats, list[Floats]]:
        """Return the logarithm of every value, and each term's share of its sum."""
        logs = np.empty(len(self.uses))
        logs[: len(cells)] = np.log(cells)
        shares = []
        for _, reads, factors, terms, writes in self.layers:
            share = (factors @ logs[reads]).reshape(terms, -1)
            largest = share.max(axis=0)
            share -= largest
            total = np.exp(share, out=share).sum(axis=0)
            share /= total
            logs[writes] = largest + np.log(total)
            shares.append(share)
        return logs, shares
