"""Where `=>` makes a probability zero. Every other probability is above zero."""

from enum import Enum
from typing import NamedTuple

from recoverable.kernel.bits import Nodes, gather, members, reach
from recoverable.kernel.dag import Dag


class Case(NamedTuple):
    """Values for some indicators."""

    true: Nodes = 0
    false: Nodes = 0

    @property
    def nodes(self) -> Nodes:
        return self.true | self.false

    def on(self, nodes: Nodes) -> "Case":
        """Return the values of `nodes` alone."""
        return Case(self.true & nodes, self.false & nodes)

    def joined(self, other: "Case") -> "Case":
        """Return the values of both cases together."""
        return Case(self.true | other.true, self.false | other.false)


def closed(dag: Dag, case: Case, among: Nodes) -> Case:
    """Return `case`, with what its values for members of `among` imply for the others."""
    true, false = case.on(among)
    return case.joined(Case(dag.implied(true), dag.implying(false)).on(among))


def is_impossible(dag: Dag, case: Case) -> bool:
    """Say whether `=>` rules the case out."""
    return bool(dag.implied(case.true) & case.false)


def able_to_clash(dag: Dag, case: Case, free: Nodes) -> Nodes:
    """Return members of `free` whose values can make `case` impossible, if there are any."""
    if not (free := free & dag.coupled):
        return 0
    if against_held := free & (dag.implied(case.true) | dag.implying(case.false)):
        return against_held
    return sum([1 << n for n in members(free) if dag.implied(dag.forces[n]) & free])


def forced(dag: Dag, true: Nodes, within: Nodes) -> Nodes:
    """Return the members of `within` that `true` forces, by steps of `=>` that stay within it."""
    return reach(dag.forces, gather(dag.forces, true & dag.coupled) & within, within)


class NotPositive(Enum):
    """What an expression can be in a case, other than a positive monomial."""

    ZERO = "zero"
    UNDEFINED = "undefined"  # a term whose condition cannot occur: any finite number


ZERO, UNDEFINED = NotPositive
