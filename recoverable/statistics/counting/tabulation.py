"""A formula rewritten over the axes of a grid, ready for the evaluator."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import count
from math import prod
from typing import NamedTuple

import numpy as np
from sympy import Expr

from recoverable.formula.nodes import Event, Is, Named, Plus, Ratio, Solution, SumOver, Term, Times
from recoverable.formula.walk import arguments, definitions, free_names, nodes_in
from recoverable.statistics.contexts import held_code
from recoverable.statistics.counting.joints import JointTerm, covered, find_joint
from recoverable.statistics.counting.tallies import Rows
from recoverable.statistics.counting.terms import (
    Scope,
    Slot,
    Slots,
    TermOnAxes,
    slots_for,
    varying,
)

MOST_DENSE_CELLS = 2**10  # of a joint term, above which only its rows are summed over
_MOST_UNFOLDED = 200

# Whether the formula rises or falls with a part, or else the part is in an equation.
RISES, FALLS, EITHER = 1, -1, 0


class Leaf(NamedTuple):
    factor: TermOnAxes
    direction: int


@dataclass
class _FlatSum:
    """A sum and the sums inside it, as one sum over `axes` of a ratio of two products."""

    axes: dict[str, str] = field(default_factory=dict)  # with the variable of each
    above: list[tuple[Expr, Scope]] = field(default_factory=list)
    below: list[tuple[Expr, Scope]] = field(default_factory=list)


class Tabulation:
    """`formula` has a stand-in for each term, which `leaves` explains.

    `unvisited` has the divisors of sums over rows. Where one is zero the sum skips a stratum.
    `table_of` gives the slots that pick out the rows of the table that a term comes from.
    """

    def __init__(
        self, formula: Expr, rows: Rows, asked: Collection[str], table_of: Callable[[Term], Slots]
    ) -> None:
        meanings = definitions(formula)
        self.leaves: dict[Term, Leaf] = {}
        self.levels: dict[str, list[str]] = {}
        self.unvisited: list[Leaf] = []
        self._rows, self._table_of = rows, table_of
        self._arguments = arguments(meanings)
        self._has_equations = any(isinstance(meaning, Solution) for meaning in meanings.values())
        parts = [node for part in (formula, *meanings.values()) for node in nodes_in(part)]
        self._guarded = {node.event.name for node in parts if isinstance(node, Is)}
        self._guarded |= {e.name for node in parts if isinstance(node, Named) for e in node.at}
        self._stand_ins: dict[Leaf, Term] = {}
        self._named: dict[tuple[str, Slots, int], tuple[str, Expr]] = {}
        self._numbers = count()
        scope = {name: Slot(name, name, asked=True) for name in asked}
        self.formula = self._rewrite(formula, scope, RISES)

    def _rewrite(self, expr: Expr, scope: Scope, direction: int) -> Expr:
        if isinstance(expr, Term):
            return self._leaf(self._factor(expr, scope), direction)
        if isinstance(expr, Times | Plus):
            return type(expr)(*[self._rewrite(part, scope, direction) for part in expr.parts])
        if isinstance(expr, Ratio):
            above = self._rewrite(expr.above, scope, direction)
            return Ratio(above, self._rewrite(expr.below, scope, -direction))
        if isinstance(expr, SumOver):
            if by_rows := self._sum_by_rows(expr, scope, direction):
                return by_rows
            inner = _without(scope, expr.over)
            return SumOver(self._rewrite(expr.body, inner, direction), expr.over)
        if isinstance(expr, Named):
            return self._use(expr, _without(scope, expr.at), direction)
        if isinstance(expr, Solution):
            kernel, equals = (
                self._rewrite(part, {}, EITHER) for part in (expr.kernel, expr.equals)
            )
            return Solution(kernel, equals, expr.over, expr.per, expr.witness)
        if isinstance(expr, Is):
            (slot,) = self._slots([Event(expr.event.name)], scope)
            return Is(self._on_axis(expr.event, str(slot.axis)))
        return expr

    def _leaf(self, factor: TermOnAxes, direction: int) -> Term:
        leaf = Leaf(factor, direction)
        if leaf not in self._stand_ins:
            mark = Event(self._fresh("term"), value=True)
            self._stand_ins[leaf] = term = Term([mark, *map(Event, factor.axes)])
            self.leaves[term] = leaf
        return self._stand_ins[leaf]

    def _use(self, use: Named, scope: Scope, direction: int) -> Expr:
        if isinstance(use.meaning, Solution):
            scope, direction = {}, EITHER
        key = (use.name, self._slots(map(Event, self._arguments[use.name]), scope), direction)
        if key not in self._named:
            meaning = self._rewrite(use.meaning, scope, direction)
            self._named[key] = (self._fresh(use.name), meaning)
        return Named(*self._named[key], [self._on_axis(event, event.name) for event in use.at])

    def _sum_by_rows(self, total: SumOver, scope: Scope, direction: int) -> Expr | None:
        if self._has_equations:
            return None
        flat = _FlatSum()
        self._unfold(total, scope, flat, True)
        summed = {
            axis
            for axis, name in flat.axes.items()
            if not self._rows.is_outcome(Slot(name, axis)) and name not in self._cases(flat)
        }
        factors = [self._factor(e, s) if isinstance(e, Term) else None for e, s in flat.above]
        chain = find_joint(factors, summed)
        if chain is None or not self._is_worth(chain, summed, flat):
            return None
        gathered = covered(chain.joint.head, summed)
        axis = self._axis_of_rows(chain, gathered)
        moved = {slot: slot._replace(axis=axis) for slot in gathered}

        def place(slots: Slots) -> Slots:
            return tuple([moved.get(slot, slot) for slot in slots])

        def leaf(factor: TermOnAxes, direction: int) -> Expr:
            placed = TermOnAxes(place(factor.head), place(factor.given))
            if direction != rising and not varying(factor.head) and placed != factor:
                self.unvisited.append(Leaf(placed, direction))
            return self._leaf(placed, direction)

        def part(expr: Expr, inner: Scope, direction: int) -> Expr:
            if isinstance(expr, Term):
                return leaf(self._factor(expr, inner), direction)
            return self._rewrite(expr, {n: moved.get(s, s) for n, s in inner.items()}, direction)

        rising = direction
        above = [leaf(chain.joint, rising)]
        above += [part(*x, rising) for i, x in enumerate(flat.above) if i not in chain.replaces]
        below = [leaf(divisor, -rising) for divisor in chain.divisors]
        below += [part(*x, -rising) for x in flat.below]
        gone = {slot.axis for slot in gathered}
        over = [axis, *[other for other in flat.axes if other not in gone]]
        return SumOver(Ratio(Times(*above), Times(*below)), map(Event, over))

    def _unfold(self, expr: Expr, scope: Scope, flat: _FlatSum, is_above: bool) -> None:
        has_room = len(flat.above) + len(flat.below) < _MOST_UNFOLDED
        if isinstance(expr, Times):
            for part in expr.parts:
                self._unfold(part, scope, flat, is_above)
        elif isinstance(expr, Ratio) and is_above:
            self._unfold(expr.above, scope, flat, True)
            self._unfold(expr.below, scope, flat, False)
        elif isinstance(expr, SumOver) and is_above:
            inner = dict(scope)
            for event in expr.over:
                axis = self._new_axis(event.name, self._rows.grid.sizes[event.name])
                flat.axes[axis], inner[event.name] = event.name, Slot(event.name, axis)
            self._unfold(expr.body, inner, flat, True)
        elif isinstance(expr, Named) and not expr.at and has_room:
            self._unfold(expr.meaning, scope, flat, is_above)
        else:
            (flat.above if is_above else flat.below).append((expr, scope))

    def _cases(self, flat: _FlatSum) -> set[str]:
        """The indicators that a formula by cases might test, which keep their own axes."""
        others = [expr for expr, _ in flat.above + flat.below if not isinstance(expr, Term)]
        names = {name for expr in others for name in free_names(expr, self._arguments)}
        return names & self._guarded

    def _is_worth(self, chain: JointTerm, summed: Collection[str], flat: _FlatSum) -> bool:
        """Whether to sum by rows. Only a divisor that is a plain chance shows what that skips."""
        axes = {str(slot.axis) for slot in covered(chain.joint.head, summed)}
        for expr, scope in flat.below:
            slots = self._slots(map(Event, free_names(expr, self._arguments)), scope)
            is_chance = isinstance(expr, Term) and not varying(self._factor(expr, scope).head)
            if covered(slots, axes) and not is_chance:
                return False
        return prod(self._rows.grid.shape(axes)) > MOST_DENSE_CELLS

    def _axis_of_rows(self, chain: JointTerm, gathered: Slots) -> str:
        sample, names = self._rows.sample, [slot.name for slot in gathered]
        member, examples = sample.groups(names)
        shown = sample.seen(names) & self._rows.matching(chain.joint.slots)
        present = examples[np.flatnonzero(np.bincount(member[shown]))]
        if not len(present):  # any one point, at which the joint term is zero or unknown
            points = {name: np.zeros(1, np.int64) for name in names}
        else:
            points = {name: sample.codes(name)[present] for name in names}
        axis = self._new_axis("the rows", max(len(present), 1))
        self._rows.grid.points[axis] = dict(points)
        return axis

    def _new_axis(self, name: str, size: int) -> str:
        axis = self._fresh(name)
        self._rows.grid.sizes[axis] = size
        return axis

    def _fresh(self, name: str) -> str:
        """A name that is not in use, as no variable's holds `=`."""
        return f"{name}={next(self._numbers)}"

    def _factor(self, term: Term, scope: Scope) -> TermOnAxes:
        given = self._slots(term.do + term.given, scope) + self._table_of(term)
        return TermOnAxes(self._slots(term.head, scope), given)

    def _slots(self, events: Iterable[Event], scope: Scope) -> Slots:
        return slots_for(events, scope, self._rows.sample)

    def _on_axis(self, event: Event, axis: str) -> Event:
        """Return a held event on an axis, whose `levels` then spell its value."""
        if isinstance(event.value, str):
            names = self.levels.setdefault(axis, [""] * self._rows.sample.size(event.name))
            names[held_code(event, self._rows.sample)] = event.value
        return Event(axis, value=event.value)


def _without(scope: Scope, events: Collection[Event]) -> Scope:
    gone = {event.name for event in events}
    return {name: slot for name, slot in scope.items() if name not in gone}
