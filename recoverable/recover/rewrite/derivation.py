"""An expression with the steps that led to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

from sympy import Expr

from recoverable.answer.derivation import Step
from recoverable.formula.nodes import Term
from recoverable.recover.facts import Separated
from recoverable.recover.rewrite.terms import substituted

Context = Callable[[Expr], Expr]  # puts a part back into the whole expression
Deferred = Callable[[], "Derivation"]


class UnlicensedError(Exception):
    """A plan called for a rule whose condition does not hold. That is a bug."""


class Derivation:
    """An expression with the steps that led to it.

    Rewrites `start`, in place. `expr` is what it has become.
    """

    __slots__ = ("expr", "history", "start")

    def __init__(self, start: Expr) -> None:
        self.start = self.expr = start
        self.history: list[tuple[Step | dict[Expr, Derivation] | Deferred, Expr]] = []

    @classmethod
    def by(cls, step: Step | None) -> Self:
        """Return the derivation of this one step. No step means that a plan was wrong."""
        if step is None:
            raise UnlicensedError("a rule does not apply where its plan calls for it")
        return cls(step.before).apply(step, step.after)

    @classmethod
    def deferred(cls, start: Expr, end: Expr, derive: Deferred) -> Self:
        """Return a derivation whose steps are worked out only for those who ask for them."""
        found = cls(start)
        if end is not start:
            found.history.append((derive, end))
            found.expr = end
        return found

    def apply(self, step: Step, result: Expr) -> Self:
        """Add a step, after which the whole expression is `result`."""
        self.history.append((step, result))
        self.expr = result
        return self

    def inside(self, *parts: Derivation) -> Self:
        """Rewrite the parts of the expression from which these derivations start."""
        changed = {part.start: part for part in parts if part.expr is not part.start}
        if changed:
            self.history.append((changed, self.expr))
            self.expr = substituted(self.expr, {start: d.expr for start, d in changed.items()})
        return self

    def then(self, rest: Derivation) -> Self:
        """Go on with a derivation that starts where this one ends."""
        self.history += rest.history
        self.expr = rest.expr
        return self

    def regrouped(self, expr: Expr) -> Derivation:
        """Return a copy whose result differs only in its brackets, which takes no step."""
        copy = Derivation(self.start).then(self)
        copy.expr = expr
        return copy


class Earlier(NamedTuple):
    """In place of a fact: the steps that gave the same equation before."""

    first: int
    last: int

    def holds(self) -> bool:
        return True

    def __str__(self) -> str:
        return f"as in steps {self.first} to {self.last}"


def steps_of(derivation: Derivation) -> list[Step]:
    """Return the steps in order, each with its place in the whole.

    A repeated part is derived once.
    """
    steps: list[Step] = []
    places: dict[tuple[Expr, Expr], Earlier] = {}

    def walk(part: Derivation, context: Context) -> None:
        key, first = (part.start, part.expr), len(steps) + 1
        if key in places:
            steps.append(Step("repeat", *key, (places[key],), whole=partial(context, part.expr)))
            return
        for change, expr in part.history:
            if isinstance(change, Step):
                if change.before == change.after:
                    continue
                if len(steps) >= first and (both := _as_one(steps[-1], change)):
                    steps.pop()
                    change = both
                steps.append(replace(change, whole=partial(context, expr)))
            elif isinstance(change, dict):
                parts = list(change.values())
                for place, inner in enumerate(parts):
                    walk(inner, partial(_placed, context, expr, parts, place))
            else:
                walk(change(), context)
        if len(steps) > first:
            places[key] = Earlier(first, len(steps))

    walk(derivation, _itself)
    return steps


def _as_one(first: Step, second: Step) -> Step | None:
    """Return one step that drops conditions and adds others, by one separation."""
    facts = [fact for fact in first.facts + second.facts if isinstance(fact, Separated)]
    if first.rule != "drop a condition" or first.after != second.before or len(facts) != 2:
        return None
    dropped, added = facts
    if not isinstance(second.after, Term) or dropped._replace(right=0) != added._replace(right=0):
        return None
    rule = "change the conditions" if dropped.right & ~added.right else second.rule
    both = added._replace(right=dropped.right | added.right)
    return Step(rule, first.before, second.after, (both,))


def _itself(expr: Expr) -> Expr:
    return expr


def _placed(context: Context, around: Expr, parts: list[Derivation], place: int, new: Expr) -> Expr:
    done = {part.start: part.expr for part in parts[:place]}
    return context(substituted(around, done | {parts[place].start: new}))
