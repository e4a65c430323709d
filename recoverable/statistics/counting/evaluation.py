"""One formula on one sample.

A cell without rows is never taken for a zero. The formula is evaluated as if such cells held a
vanishing share of the data, spread in different ways: where the results differ, the data do
not settle the answer.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from math import prod

import numpy as np
from sympy import Expr

from recoverable.data.sample import Codes, Floats, Mask
from recoverable.formula.evaluate import evaluate
from recoverable.formula.nodes import Term
from recoverable.formula.walk import free_names, terms
from recoverable.kernel.dag import compile_model
from recoverable.model.sources import SOURCE
from recoverable.statistics.contexts import with_recorded_classes
from recoverable.statistics.counting.outcome import class_means, is_linear, reduced
from recoverable.statistics.counting.tabulation import EITHER, FALLS, Leaf, Tabulation
from recoverable.statistics.counting.tallies import Frequency, Rows, Tally, never_reached
from recoverable.statistics.counting.terms import Axes, Slot, Slots, TermOnAxes, varying
from recoverable.statistics.one_step.observed import TABLE, stacked, table_of
from recoverable.statistics.request import Request
from recoverable.support.errors import DataError
from recoverable.tables.order import TooLargeError, require_room
from recoverable.tables.potential import REPLICATE, Potential

MOST_TERM_CELLS = 2**25  # a quarter of a gigabyte
_VANISHING = 1e-20  # the share of an empty cell, too small to move a result that is settled
_NEGLIGIBLE = 1e-15  # a result below this comes from such shares alone
_ROUNDING = 1e-10  # by which two evaluations of a settled result may differ
_MOST_SHORTFALL = 0.1  # of a total probability, that may pass for sampling error

Tables = Mapping[TermOnAxes, Floats]
Fill = Callable[[Leaf, Floats], Floats]


class Evaluation:
    """`formula` gives the request's table, or for an odds ratio its logarithm.

    `estimates` is NaN in each cell that the rows leave open.
    """

    def __init__(self, formula: Expr, request: Request) -> None:
        self.request = request
        request.require_few(prod(request.shape))
        model, scale, dag = request.model, request.scale, compile_model(request.model)
        self._pinned = {n: v for n, v in request.values.items() if n in model.indicators}
        self._is_whole = self._pinned.keys().isdisjoint(request.query.of)
        self._is_whole &= not request.query.odds_ratio
        self.is_linear = scale is not None and is_linear(formula, scale.name)
        free = free_names(formula)
        self._spare = [n for n in free if n not in request.names and n not in self._pinned]
        used = [
            event.name for term in terms(formula) for event in (*term.head, *term.do, *term.given)
        ]
        places = {source.name: place for place, source in enumerate(model.sources)}
        has_tables = any(table_of(dag, term) for term in terms(formula))
        sample = with_recorded_classes(request.sample, formula)
        sample = stacked(dag, sample) if has_tables else sample
        if has_tables and (survey := request.sample.survey):
            sample = replace(sample, survey=survey.extended(len(sample)))
        names = dict.fromkeys(
            [*request.names, *free, *used, *[TABLE] * has_tables, *[SOURCE] * bool(places)]
        )
        outcome = scale.name if scale and self.is_linear else None
        sizes = {name: 2 if name == outcome else sample.size(name) for name in sample.columns}
        self.rows = Rows(reduced(sample, names, outcome), Axes(sizes), scale if outcome else None)

        def table(term: Term) -> Slots:
            if term.source:
                return (Slot(SOURCE, None, places[term.source]),)
            return (Slot(TABLE, None, table_of(dag, term)),) * has_tables

        self.tabulation = Tabulation(formula, self.rows, request.names, table)
        self.factors = list({leaf.factor: None for leaf in self.tabulation.leaves.values()})
        self._require_classes(outcome)
        self._terms: dict[TermOnAxes, Frequency] = {}
        for factor in self.factors:
            require_room(prod(self.rows.grid.shape(factor.axes)), factor.axes, MOST_TERM_CELLS)
            self._terms[factor] = Frequency(self.rows, factor)
        self._levels = None
        if scale and not self.is_linear:
            shares = scale.shares(class_means(sample, scale.name))
            self._levels = np.stack([1 - shares, shares], axis=1)

        self.tables = self._tables(self.rows.sample.counts[None])
        self.skipped = self._skipped()
        self._raw: Floats = self._run(self.tables, _plain)
        self._is_open = self.depends_on(self.tabulation.leaves.values()) | bool(self.skipped)
        self.estimates: Floats = self._finished(self._raw)[0]

    def cases_used(self) -> float:
        """Return how many records meet the conditions of some term."""
        used = np.zeros(len(self.rows.sample), bool)
        for factor in self.factors:
            used |= self.rows.matching(factor.given)
        if TABLE in self.rows.sample.columns:
            used &= self.rows.sample.codes(TABLE) == 0
        return float(self.rows.sample.cases[used].sum())

    def replicates(self, weights: Floats) -> Floats:
        """Return the estimates under each row of `weights`, which are all above zero."""
        try:
            return self._finished(self._run(self._tables(weights), _plain))
        except TooLargeError:
            if len(weights) == 1:
                raise
            return np.concatenate([self.replicates(half) for half in np.array_split(weights, 2)])

    def depends_on(self, leaves: Collection[Leaf]) -> Mask:
        """Return the cells, before pooling, that depend on the empty cells of these leaves."""
        chosen = {leaf for leaf in leaves if not np.nan_to_num(self.tables[leaf.factor]).all()}
        plain: Floats = self._raw[0]
        if not chosen:
            return ~np.isfinite(plain)
        rng = np.random.default_rng(0)

        def shaken(leaf: Leaf, cells: Floats) -> Floats:
            if leaf not in chosen:
                return _plain(leaf, cells)
            noise = rng.uniform(0.1, 1, cells.shape)
            return _filled(cells, noise, noise * (1e-3 if leaf.direction == EITHER else _VANISHING))

        def greatest(leaf: Leaf, cells: Floats) -> Floats:
            return _greatest(leaf, cells) if leaf in chosen else _plain(leaf, cells)

        def moves(fill: Fill) -> Mask:
            other: Floats = self._run(self.tables, fill)[0]
            return ~np.isclose(other, plain, _ROUNDING, _ROUNDING)

        moved, axes = moves(shaken), self.request.outcome_axes
        if any(leaf.direction == FALLS for leaf in chosen):
            # A zero below the line may hide much, unless all the probability is placed already.
            placed = self._run(self.tables, _least)[0].sum(axes, keepdims=True)
            falls_short = self._is_whole and plain.sum(axes, keepdims=True) < 1 - _MOST_SHORTFALL
            moved |= (moves(greatest) | falls_short) & ~np.isclose(placed, 1, 0, _ROUNDING)
            moved |= moved.any(axes, keepdims=True)
        # A zero beside a cell that is open says only that few rows were seen.
        return moved | (np.abs(plain) < _NEGLIGIBLE) & moved.any(axes, keepdims=True)

    @property
    def cost(self) -> int:
        """About how many cells one replicate takes."""
        return len(self.rows.sample) + self._raw.size + sum(t.size for t in self.tables.values())

    def _require_classes(self, outcome: str | None) -> None:
        """A number with many values may only be the outcome, or be asked about at one of them."""
        request = self.request
        classes = self._spare + [
            slot.name
            for factor in self.factors
            for slot in varying(factor.slots)
            if not (slot.asked and slot.name in request.conditions)
        ]
        exempt = {outcome} | {name for name in request.query.of if name in request.values}
        try:
            self.rows.sample.require_classes(n for n in dict.fromkeys(classes) if n not in exempt)
        except DataError as error:
            raise DataError(
                f"{error}\n  help: or use --terms auto; or --categorical, for codes"
            ) from None

    def _skipped(self) -> list[tuple[Leaf, Codes]]:
        """The divisors that are zero in strata which have rows, and those rows."""
        return [
            (leaf, rows)
            for leaf in dict.fromkeys(self.tabulation.unvisited)
            if len(rows := never_reached(self.rows, leaf.factor))
        ]

    def _tables(self, weights: Floats) -> Tables:
        return {factor: term(weights) for factor, term in self._terms.items()}

    def _run(self, tables: Tables, fill: Fill) -> Floats:
        """The formula's table: replicates, then settings of its spare names, then the query's."""

        def term_table(term: Term, at: Mapping[str, int]) -> Potential:
            leaf = self.tabulation.leaves[term]
            return Potential((REPLICATE, *leaf.factor.axes), fill(leaf, tables[leaf.factor]))

        sizes = self.rows.grid.sizes | {REPLICATE: max(map(len, tables.values()), default=1)}
        with np.errstate(all="ignore"):
            formula, levels = self.tabulation.formula, self.tabulation.levels
            table = evaluate(formula, term_table, sizes, self._pinned, levels=levels)
        axes = (REPLICATE, *self._spare, *self.request.names)
        shape = [sizes[axis] for axis in axes]
        require_room(prod(shape), axes, 2 * MOST_TERM_CELLS)
        return table.spread(axes, sizes).reshape(shape[0], -1, *shape[1 + len(self._spare) :])

    @cached_property
    def _support(self) -> Floats:
        """How many rows stand behind each setting of the spare names, in each condition."""
        names = [*self._spare, *self.request.conditions]
        slots = tuple([Slot(name, name) for name in names])
        counts = Tally(self.rows, slots, names)(self.rows.sample.counts[None])
        shape = self.rows.grid.shape(self.request.conditions)
        return counts.reshape(-1, *shape, *[1] * len(self.request.query.of)) + _VANISHING

    def _pooled(self, raw: Floats, usable: Mask) -> Floats:
        """The formula holds at any setting of its spare names, so take their weighted mean."""
        weights = usable * (self._support if self._spare else 1.0)
        with np.errstate(invalid="ignore"):
            pooled: Floats = (np.where(usable, raw, 0) * weights).sum(1) / weights.sum(0)
        return pooled

    def _finished(self, raw: Floats) -> Floats:
        """Proper probabilities. Weights that were estimated apart need not add up to one."""
        table = self._pooled(raw, ~self._is_open)
        if self.request.query.odds_ratio:
            logs = np.log(np.where(table > _NEGLIGIBLE, table, np.nan))
            return np.asarray(logs - logs[..., :1] - logs[..., :1, :] + logs[..., :1, :1])
        if not self.is_linear:
            table = np.maximum(table, 0)
        if self._is_whole:
            total = table.sum(self.request.outcome_axes, keepdims=True)
            with np.errstate(all="ignore"):
                table = table / np.where(
                    np.isnan(total), 1, np.where(total > _ROUNDING, total, np.nan)
                )
        table = table if self.is_linear else np.minimum(table, 1)
        table = table if self._levels is None else table @ self._levels
        table[np.abs(table) < _NEGLIGIBLE] = 0
        return table


def _filled(cells: Floats, unknown: Floats | float, zero: Floats | float) -> Floats:
    if np.abs(cells).min() > 0:
        return cells
    return np.where(np.isnan(cells), unknown, np.where(cells == 0, zero, cells))


def _plain(leaf: Leaf, cells: Floats) -> Floats:
    return _filled(cells, 0.5, _VANISHING)


def _least(leaf: Leaf, cells: Floats) -> Floats:
    """Fills that make the formula least: 0/0 comes out as 0 above the line, and vast below it."""
    if leaf.direction == FALLS:
        return _filled(cells, 1, _VANISHING)
    return _filled(cells, _VANISHING**5, _VANISHING**5)


def _greatest(leaf: Leaf, cells: Floats) -> Floats:
    if leaf.direction == FALLS:
        return _filled(cells, 0.5, _VANISHING**5)
    return _filled(cells, 1, _VANISHING)
