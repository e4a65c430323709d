"""The steps that lead from a query to its formula."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from sympy import Expr

from recoverable.formula.nodes import Named
from recoverable.formula.printer import definition_text, to_text
from recoverable.formula.shapes import Json


class Fact(Protocol):
    """A statement about the graph. `str` says it in words."""

    def holds(self) -> bool:
        """Say whether the statement is true of the graph."""


@dataclass(slots=True)
class Step:
    """One equation of a derivation, with the rule and the facts that allow it.

    It rewrites the part `before` to `after`. An identity needs no fact. A step that is no equation
    keeps only the odds ratios that were asked for. `where` defines the names that the step brings
    in, beyond those of the formula.
    """

    rule: str
    before: Expr
    after: Expr
    facts: tuple[Fact, ...] = ()
    is_equation: bool = True
    where: tuple[Named, ...] = ()
    whole: Callable[[], Expr] | None = field(default=None, compare=False, repr=False)

    @property
    def fact(self) -> str:
        return "; ".join(map(str, self.facts)) or "it holds in every distribution"

    @property
    def expression(self) -> Expr:
        """The whole query after this step. It is built on demand, as it may be very long."""
        return self.whole() if self.whole else self.after

    def __hash__(self) -> int:
        return hash((self.rule, self.before, self.after))

    def to_dict(self) -> Json:
        """Return the rule, the fact and the two sides, each as text."""
        before, after = to_text(self.before, where=False), to_text(self.after, where=False)
        if not self.is_equation:
            before, after = f"the odds ratio of {before}", f"the odds ratio of {after}"
        after += "".join(f" where {definition_text(use)}" for use in self.where)
        return {"rule": self.rule, "fact": self.fact, "before": before, "after": after}


def substituted(steps: Sequence[Step], formula: Expr) -> tuple[Step, ...]:
    """Return the steps, each with the whole that putting in the results so far gives."""

    def whole(count: int) -> Expr:
        found = steps[0].before
        for step in steps[:count]:
            found = found.xreplace({step.before: step.after})
        return formula if count == len(steps) else found

    return tuple([replace(step, whole=partial(whole, n)) for n, step in enumerate(steps, 1)])
