"""Goals of the formula search, and the plans that meet them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.pieces import pieces_mentioning
from recoverable.support.deadline import Deadline


class Goal(NamedTuple):
    """The product of the tables of `nodes`, summed over all but `kept`.

    It is wanted only up to a factor that is free of `varying`, and at both values of the
    indicators in `loose`. Its other indicators may be *stuck*: known only at false.
    With `odds`, a pair of varying nodes, the factor may also mention either one of them.
    """

    nodes: Nodes
    kept: Nodes
    varying: Nodes
    loose: Nodes
    odds: Nodes = 0

    @property
    def summed(self) -> Nodes:
        return self.nodes & ~self.kept

    def bearing(self, dag: Dag, nodes: Nodes, summed: Nodes) -> Nodes:
        """Return the pieces of `nodes` that the goal cannot ignore."""
        found = pieces_mentioning(dag, self.varying & ~self.odds, nodes, summed)
        if self.odds:
            first, second = (
                pieces_mentioning(dag, 1 << n, nodes, summed) for n in members(self.odds)
            )
            found |= first & second
        return found

    def term(self, dag: Dag) -> Target:
        """Return the probability that the goal's tables make, with their other parents set."""
        return Target(self.kept, 0, dag.parents_outside(self.nodes))


# A plan names a rule. `term` is the probability to which it applies, which is the goal up to a
# factor that the goal ignores, and `parts` are the plans for the terms that it gives.


@dataclass(eq=False, slots=True)
class Product:
    """The factors whose heads are `groups`."""

    term: Target
    parts: tuple[Plan, ...]
    groups: tuple[Nodes, ...]


@dataclass(eq=False, slots=True)
class ChainRule:
    """The chain rule: each part is given the heads of those after it."""

    term: Target
    parts: tuple[Plan, ...]


@dataclass(eq=False, slots=True)
class Quotient:
    """Bayes' rule: the first part divided by the second."""

    term: Target
    parts: tuple[Plan, Plan]


@dataclass(eq=False, slots=True)
class Summed:
    """Total probability: the part summed `over` some nodes."""

    term: Target
    parts: tuple[Plan]
    over: Nodes


@dataclass(eq=False, slots=True)
class Normalised:
    """`body` divided by its sum over the head, which makes it exactly `term`."""

    term: Target
    body: Plan


@dataclass(eq=False, slots=True)
class Complement:
    """`seen` where `indicator` is false, and elsewhere the rest of `whole`."""

    term: Target
    indicator: Nodes
    seen: Plan
    whole: Plan


@dataclass(eq=False, slots=True)
class Cases:
    """`parts` are for `indicator` at false and at true."""

    term: Target
    parts: tuple[Plan, ...]
    indicator: Nodes


@dataclass(eq=False, slots=True)
class Implied:
    """`parts` has the plan for what `=>` leaves unsettled, if there is any."""

    term: Target
    parts: tuple[Plan, ...]


@dataclass(eq=False, slots=True)
class Read:
    """A term that the data show."""

    term: Target


class Fixing(NamedTuple):
    """`plan` gives the propensity of the nodes `fixed` within their district."""

    fixed: Nodes
    district: Nodes
    parents: Nodes
    plan: Plan


@dataclass(eq=False, slots=True)
class Bridged:
    """Set `indicator` to true by reweighting the rows in which it is false.

    `kernel` and `mean` give the two sides of the weight's equation. If more indicators are set,
    `blank` and `seen` give the laws of the two kinds of rows.
    """

    indicator: Nodes
    kernel: Plan
    mean: Plan
    blank: Bridged | None
    seen: Bridged | None


@dataclass(eq=False, slots=True)
class Switched:
    """The same where the weight is known: `changed` gives it, and `seen` the rows to reweight."""

    indicator: Nodes
    seen: Plan
    changed: Plan


@dataclass(eq=False, slots=True)
class Weighed:
    """The sum over `summed` of P(kept), divided by the propensities of `fixings`.

    `varying` is the goal's. The indicators in `freed` are not false although their variables are
    kept, so P(kept) is built from odds ratios. `bridged` stands in for P(kept) where it is given.
    The `spare` nodes of `summed` may be left as conditions instead.
    """

    term: Target
    kept: Nodes
    fixings: tuple[Fixing, ...]
    summed: Nodes
    spare: Nodes
    varying: Nodes
    freed: Nodes
    bridged: Bridged | Switched | None


Plan = (
    Product
    | ChainRule
    | Quotient
    | Summed
    | Normalised
    | Weighed
    | Complement
    | Cases
    | Implied
    | Read
)


class Found(NamedTuple):
    """A plan that meets a goal where the indicators in `stuck` are false, or S is true."""

    plan: Plan
    stuck: Nodes


def held_open(dag: Dag, term: Target, stuck: Nodes) -> Target:
    """Return `term` with the `stuck` indicators at false, and a stuck selection node at true."""
    return term._replace(true=term.true | stuck & dag.selection, false=stuck & ~dag.selection)


class Solver(Protocol):
    """What a move needs of the search: to meet other goals."""

    dag: Dag
    deadline: Deadline

    def solve(self, goal: Goal, budget: int) -> Found | None:
        """Return a plan that meets the goal within the budget, or None."""

    def conditional(self, goal: Goal, budget: int) -> Found | None:
        """Return a plan for the goal divided by its sum over the varying nodes, or None."""
