"""Bounds that fill in what is blank in the worst way and in the best (Manski 1990).

Only the blanks that the graph cannot account for are filled in. Under `do`, what a confounded
treatment can change counts as blank in those who had another.
"""

from dataclasses import replace
from functools import cache
from math import exp, inf, log

import numpy as np

from recoverable.data.sample import MISSING, Floats, Mask
from recoverable.graph.separation import separated
from recoverable.kernel.bits import Nodes
from recoverable.kernel.observable import gates
from recoverable.statistics.bounds.coarsening import coarsening_of
from recoverable.statistics.bounds.intervals import around
from recoverable.statistics.bounds.question import Codebook, Question
from recoverable.statistics.bounds.results import Bound
from recoverable.statistics.bounds.sequential import SequentialMeans
from recoverable.statistics.scores import LinearEstimate, combined, interval

_MOST_TRIMMINGS = 20


class WorstCase:
    """`bounds` has one for each cell, and then for each difference.

    With `by_frequencies` no regression smooths over the strata, however thin they are.
    """

    def __init__(self, question: Question, by_frequencies: bool = False) -> None:
        self._question, dag, sample = question, question.dag, question.sample

        @cache
        def cost(node: int) -> float:
            is_gate = dag.indicators >> node & 1
            return float(sample.counts @ sample.codes(dag.names[node])) if is_gate else inf

        tables = [dag.nodes(table.columns) for table in sample.populations]
        self.coarsening = coarsening = coarsening_of(dag, question.target, tables, cost)
        opened = dag.named(coarsening.opened & dag.indicators)
        used = (
            sum([step.nodes for step in coarsening.steps]) & ~dag.selection | coarsening.covariates
        )
        rows = sample.select(dict.fromkeys([*question.names, *opened, *dag.named(used)]))
        for name in opened:
            rows = rows.where(rows.codes(name) == 0)
        self.is_blind = bool(dag.selection & ~coarsening.opened) and coarsening.table is None
        self.means = SequentialMeans(dag, coarsening, rows, by_frequencies)
        if self.is_blind or not len(rows):
            self.bounds = [Bound(ends, ends, ends) for ends in question.limits]
        elif question.query.odds_ratio:
            self.bounds = [self._odds_ratio(cell) for cell in question.cells]
            self.bounds += [Bound(ends, ends, ends) for ends in question.limits[len(self.bounds) :]]
        else:
            self.bounds = self._means()
        if self.means.is_modelled:  # a regression proves nothing
            pairs = zip(self.bounds, question.limits, strict=True)
            self.bounds = [replace(one, proved=limits) for one, limits in pairs]

    @property
    def filled(self) -> Nodes:
        """The gates and treatments that are taken at their worst."""
        coarsening, dag = self.coarsening, self._question.dag
        of, given, do = coarsening.target[:3]
        steps = gates(dag, of | given | do) | do | sum([step.nodes for step in coarsening.steps])
        return steps & ~(coarsening.opened | coarsening.ignorable)

    @property
    def is_sharp(self) -> bool:
        """Whether all that is filled in is an outcome whose blanks can hide any values.

        That is so if its indicator shares all its causes, and is its only effect.
        """
        model, query = self._question.model, self._question.query
        name, *others = query.of
        indicator = model.indicator_of.get(name)
        if others or indicator is None or self.means.has_gaps:
            return False
        constrained = {rule.then.node for rule in model.forced} | model.ties_into.keys()
        if not constrained.isdisjoint((name, indicator)) or any(
            s.variable == name for s in model.skips
        ):
            return False
        causes = set(model.graph.pred[name])
        return (
            self._question.dag.named(self.filled) == (indicator,)
            and list(model.indicator_of.values()).count(indicator) == 1
            and list(model.graph.succ[name]) == [indicator]
            and set(model.graph.pred[indicator]) == {*causes, name}
            and causes >= {*query.do, *query.given}
            and not any(name in table for table in model.population)
        )

    def _means(self) -> list[Bound]:
        question, sample, found = self._question, self.means.sample, []
        kept, paired = {}, {place for pair in question.pairs for place in pair}
        for place, cell in enumerate(question.cells):
            low, high = self._mean(cell, 1), self._mean(cell, -1)
            found.append(around(sample, low, high, question.ends, question.level))
            if place in paired:
                kept[place] = low, high
        for first, second in question.pairs:
            if self._are_equal(question.cells[first], question.cells[second]):
                found.append(Bound((0, 0), (0, 0), (0, 0)))
                continue
            low, high = (combined([1, -1], [kept[first][e], kept[second][1 - e]]) for e in (0, 1))
            found.append(around(sample, low, high, question.limits[-1], question.level))
        return found

    def _are_equal(self, first: Codebook, second: Codebook) -> bool:
        """Whether the graph shows that what tells the two cells apart has no bearing on them."""
        dag, (of, given, do) = self._question.dag, self.coarsening.target[:3]
        differing = dag.nodes(name for name in first if first[name] != second[name])
        rest = (given | do) & ~differing
        return not differing & (of | do) and separated(dag, of, differing & given, rest, no_in=do)

    def _mean(self, cell: Codebook, sign: int) -> LinearEstimate:
        """The least, or with `sign` -1 the most. A row that may or may not meet the conditions is
        counted if that moves the mean the wanted way (Horowitz and Manski 1998).
        """
        question, dag, means = self._question, self._question.dag, self.means
        worst, best = question.ends[::sign]
        outcome, span = self._outcome(cell, worst, sign), abs(best - worst)
        if not (given := dag.named(self.coarsening.target.given)):
            return means.mean(outcome, cell, span)
        sure, may = self._meets(cell, given)
        found = LinearEstimate(worst, np.zeros(len(means.sample)))
        counted = sure | may & (outcome != best)
        for _ in range(_MOST_TRIMMINGS if sure.any() else 0):
            above = means.mean(counted * (outcome - worst), cell, span)
            below = means.mean(counted.astype(float), cell, 0)
            if below.value <= 0:
                break
            ratio = above.value / below.value
            slopes = combined([1 / below.value, -ratio / below.value], [above, below])
            found = replace(slopes, value=worst + ratio)
            fewer = sure | counted & (sign * outcome < sign * found.value)
            if (fewer == counted).all():
                break
            counted = fewer
        return found

    def _outcome(self, cell: Codebook, worst: float, sign: int) -> Floats:
        query = self._question.query
        if not query.mean:
            return self._meets(cell, query.of)[sign < 0].astype(float)
        column = self.means.rows.columns[query.of[0]]
        is_shown = self._is_shown(query.of[0], cell)
        return np.where(is_shown, (column.uncut or column).values, worst)

    def _meets(self, cell: Codebook, names: tuple[str, ...]) -> tuple[Mask, Mask]:
        """The rows that surely have the cell's levels of these, and those that may."""
        rows = self.means.rows
        sure, may = np.ones(len(rows), bool), np.ones(len(rows), bool)
        for name in names:
            is_shown, agrees = self._is_shown(name, cell), rows.codes(name) == cell[name]
            sure &= is_shown & agrees
            may &= ~is_shown | agrees
        return sure, may

    def _is_shown(self, name: str, cell: Codebook) -> Mask:
        dag, rows = self._question.dag, self.means.rows
        found: Mask = rows.codes(name) != MISSING
        for treatment in dag.named(dag.lineage[dag.index[name]] & self.coarsening.target.do):
            found &= rows.codes(treatment) == cell[treatment]
        return found

    def _odds_ratio(self, cell: Codebook) -> Bound:
        question, target = self._question, self.coarsening.target
        if not all(cell[name] for name in question.query.of):
            return Bound((1, 1), (1, 1), (1, 1))
        names = question.dag.named(target.of | target.given)
        shares = [
            [self.means.mean(rows.astype(float), cell, 1) for rows in self._meets(corner, names)]
            for corner in question.corners(cell)
        ]
        found = []
        for end, limit in enumerate((0, inf)):
            parts = [share[end if place < 2 else 1 - end] for place, share in enumerate(shares)]
            if min(part.value for part in parts) <= 0:
                found.append((limit, limit))
                continue
            signs = (1, 1, -1, -1)
            value = sum(sign * log(part.value) for sign, part in zip(signs, parts, strict=True))
            slopes = [sign / part.value for sign, part in zip(signs, parts, strict=True)]
            logged = replace(combined(slopes, parts), value=value)
            outer = interval(self.means.sample, logged, question.level)[end]
            found.append((exp(value), exp(min(outer, 700))))
        (low, lower), (high, higher) = found
        return Bound((low, high), (lower, higher), (low, high))
