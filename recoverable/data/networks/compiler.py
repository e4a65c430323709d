"""Variable elimination on all rows at once, recorded as a circuit.

A row sums only over what it lacks, and a partial sum that several rows share is computed once. So
a pass costs far less than one inference a row, and is never worse than the graph's width allows.
"""

from collections.abc import Callable, Iterable
from math import prod
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from recoverable.data.networks.circuit import ArithmeticCircuit, StackedTables, SumLayer
from recoverable.data.networks.families import Families
from recoverable.data.networks.network import levels_of, shape_of
from recoverable.data.sample import MISSING, Codes, Mask, Sample, group
from recoverable.support.errors import DataError
from recoverable.tables.order import plan

MOST_FACTORS = 2**26


class _Pending(NamedTuple):
    """A factor whose cell still depends on hidden nodes in `scope`.

    Rows of one `kind` read the value `base + Σ level · stride`, where a node that is seen, or that
    does not matter, has stride 0. Kind 0 is for the rows that have no such factor.
    """

    scope: tuple[str, ...]
    kind: Codes
    base: Codes
    strides: Codes


def compile_rows(
    families: Families,
    sample: Sample,
    most: int = MOST_FACTORS,
    pause: Callable[[], None] = lambda: None,
) -> ArithmeticCircuit:
    """Return the circuit for the sample's likelihood.

    `pause` is called now and then, and may raise to end the work.
    """
    return _Elimination(families, sample, most, by_row=False).circuit(pause)


def compile_each_row(families: Families, sample: Sample) -> tuple[ArithmeticCircuit, csr_array]:
    """Return the circuit, and a matrix of the values whose product is each row's probability."""
    compiler = _Elimination(families, sample, MOST_FACTORS, by_row=True)
    circuit = compiler.circuit(lambda: None)
    rows, values = map(np.concatenate, zip(*compiler.factors_by_row, strict=True))
    shape = len(sample.counts), len(circuit.uses)
    return circuit, csr_array((np.ones(len(rows)), (rows, values)), shape=shape)


def hidden_nodes(families: Families, sample: Sample) -> dict[str, None]:
    """Return the nodes of these families that some row lacks."""
    nodes = dict.fromkeys(node for family in families.values() for node in family)
    return {node: None for node in nodes if sample.codes(node).min() == MISSING}


def linked(families: Families, hidden: Iterable[str]) -> list[Families]:
    """Return the groups of tables that share hidden nodes.

    The likelihood is a product over them.
    """
    hidden = set(hidden)
    groups = nx.utils.UnionFind(families)
    for node, family in families.items():
        groups.union(node, *hidden.intersection(family))
    found: dict[str, Families] = {}
    for node, family in families.items():
        found.setdefault(groups[node], {})[node] = family
    return list(found.values())


class _Elimination:
    def __init__(self, families: Families, sample: Sample, most: int, by_row: bool) -> None:
        self.families, self.by_row = families, by_row
        self.sample, self.levels, self.counts = sample, levels_of(sample), sample.counts
        self.hidden = hidden_nodes(families, sample)
        self.layout = StackedTables([shape_of(family, self.levels) for family in families.values()])
        self.size = self.layout.size
        self.room = most
        self.layers: list[SumLayer] = []
        self.uses: list[tuple[Codes, NDArray[Any]]] = []
        self.factors_by_row: list[tuple[Codes, Codes]] = []

    def circuit(self, pause: Callable[[], None]) -> ArithmeticCircuit:
        tables = list(zip(self.families.values(), self.layout.offsets, strict=True))
        scopes = [tuple([n for n in family if n in self.hidden]) for family, _ in tables]
        sizes = {node: len(self.levels[node]) for node in self.hidden}
        merges, left = plan(scopes, sizes, self.hidden, most=2**1000)
        sums: dict[int, _Pending] = {}
        for number, merge in enumerate(merges, len(tables)):
            inputs = [sums.pop(i) if i in sums else self._table(*tables[i]) for i in merge.inputs]
            for node in merge.summed:
                pause()
                inputs = [self._sum_out(node, inputs)]
            sums[number] = inputs[0]
        for number in left:
            if number < len(tables):
                self._table(*tables[number])
        values, counts = map(np.concatenate, zip(*self.uses, strict=True))
        uses = np.bincount(values, counts, self.size).astype(np.float64)
        return ArithmeticCircuit(self.layout, self.layers, uses)

    def _table(self, family: tuple[str, ...], offset: int) -> _Pending:
        shape = shape_of(family, self.levels)
        kind, example = self.sample.groups(family)
        scope = tuple([node for node in family if node in self.hidden])
        base = np.full(len(example), offset)
        strides = np.zeros((len(example), len(scope)), np.int64)
        for axis, node in enumerate(family):
            level = self.sample.codes(node)[example]
            stride = np.int64(prod(shape[axis + 1 :]))
            base += np.maximum(level, 0) * stride
            if node in self.hidden:
                strides[:, scope.index(node)] = (level == MISSING) * stride
        return self._settle(_Pending(scope, kind, base, strides), np.ones(len(base), bool))

    def _sum_out(self, node: str, inputs: list[_Pending]) -> _Pending:
        kind, example = group([(f.kind, len(f.base)) for f in inputs], len(self.counts))
        kept = tuple(dict.fromkeys(n for factor in inputs for n in factor.scope if n != node))
        place = {name: i for i, name in enumerate((*kept, node))}
        inputs = [factor._replace(kind=factor.kind[example]) for factor in inputs]
        base = np.zeros(len(example), np.int64)
        strides = np.zeros((len(example), len(place)), np.int64)
        present = np.zeros(len(example), np.int64)
        for factor in inputs:
            base += factor.base[factor.kind]
            strides[:, [place[n] for n in factor.scope]] += factor.strides[factor.kind]
            present += factor.kind > 0
        # A lone factor with nothing to sum passes through as it is, which `base` now says.
        to_sum, strides = strides[:, -1] > 0, strides[:, :-1]
        to_multiply = ~to_sum & (present > 1)
        sizes = np.array([len(self.levels[name]) for name in kept], np.int64)
        for chosen, terms in ((to_sum, len(self.levels[node])), (to_multiply, 1)):
            if chosen.any():
                parts = [factor._replace(kind=factor.kind[chosen]) for factor in inputs]
                extents = np.where(strides[chosen] > 0, sizes, 1)
                base[chosen], steps = self._add_layer(node, terms, parts, kept, extents)
                strides[chosen] = np.where(strides[chosen] > 0, steps, 0)
        return self._settle(_Pending(kept, kind, base, strides), present > 0)

    def _add_layer(
        self, node: str, terms: int, inputs: list[_Pending], kept: tuple[str, ...], extents: Codes
    ) -> tuple[Codes, Codes]:
        """Give each kind a block of new values over its hidden nodes; return bases and strides."""
        self.room -= int(min(extents.prod(axis=1, dtype=float).sum(), 2**62)) * terms * len(inputs)
        if self.room < 0:
            raise DataError(
                f"too many linked values are missing at once around {node}: the likelihood needs "
                f"more than {MOST_FACTORS:,} factors; use fewer edges or levels, or another method"
            )
        lengths, steps = extents.prod(axis=1), extents.cumprod(axis=1) // extents
        starts = lengths.cumsum() - lengths
        count = int(lengths.sum())
        within = np.arange(count) - starts.repeat(lengths)
        level = {}
        for axis, name in enumerate(kept):
            within, level[name] = np.divmod(within, extents[:, axis].repeat(lengths))
        level[node] = np.arange(terms)[:, None]
        reads = np.empty((terms, count, len(inputs)), np.int32)
        for i, factor in enumerate(inputs):
            index = factor.base[factor.kind].repeat(lengths)
            for name, stride in zip(factor.scope, factor.strides[factor.kind].T, strict=True):
                index = index + level[name] * stride.repeat(lengths)
            reads[..., i] = index
        present = np.column_stack([factor.kind > 0 for factor in inputs]).repeat(lengths, axis=0)
        columns, values = pd.factorize(reads[np.broadcast_to(present, reads.shape)])
        ends = np.r_[0, np.tile(present.sum(axis=1), terms).cumsum()]
        parts = np.ones(len(columns)), columns.astype(np.int32), ends.astype(np.int32)
        factors = csr_array(parts, shape=(terms * count, len(values)))
        first, self.size = self.size, self.size + count
        summed, writes = node if terms > 1 else None, slice(first, self.size)
        self.layers.append(SumLayer(summed, values.astype(np.intp), factors, terms, writes))
        return first + starts, steps

    def _settle(self, factor: _Pending, present: Mask) -> _Pending:
        """Record the kinds that are now plain numbers, and keep the others pending."""
        scope, kind, base, strides = factor
        waiting = strides.any(axis=1)
        done = present & ~waiting
        self.uses.append((base[done], np.bincount(kind, self.counts, len(base))[done]))
        if self.by_row:
            rows = np.flatnonzero(done[kind])
            self.factors_by_row.append((rows, base[kind[rows]]))
        number = (waiting.cumsum() * waiting).astype(np.min_scalar_type(-len(base) - 1))
        none = np.zeros((1, len(scope)), np.int64)
        return _Pending(scope, number[kind], np.r_[0, base[waiting]], np.r_[none, strides[waiting]])
