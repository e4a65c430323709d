"""What one source gives, by the search for a single table."""

from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, SourceNodes, Target
from recoverable.kernel.pieces import split
from recoverable.recover.search.search import Search
from recoverable.support.deadline import Deadline


class Wanted(NamedTuple):
    """A probability in its normal form, with the `nodes` whose tables it is made of.

    Every condition of `target` is one of those nodes, and every action is a parent of one.
    """

    target: Target
    nodes: Nodes

    @property
    def arguments(self) -> Nodes:
        return self.target.of | self.target.given | self.target.do


def normal_form(dag: Dag, target: Target) -> Wanted:
    """Return the equal probability with no idle condition, and an action wherever one can stand."""
    of, given, do = target[:3]
    live = dag.ancestors(of | given, do)
    nodes = arguments = 0
    for piece, free in split(dag, live, live & ~(of | given)):
        if free & of:
            nodes |= piece
            arguments |= free
    true, false = target.true & arguments, target.false & arguments
    return Wanted(Target(of, given & nodes, arguments & ~nodes, true, false, target.odds), nodes)


class Within:
    """One source, seen as the only table of a graph in which all that it lacks is hidden.

    The nodes that it sets are `held`, and so are its conditions that might as well have been set.
    They leave that graph, since each of their values gives a table of its own. The search cannot
    use the source's other `conditions`, so with any of those, only single terms are read.
    """

    def __init__(self, dag: Dag, source: SourceNodes, deadline: Deadline) -> None:
        self.dag, self.source, self.deadline = dag, source, deadline
        self.conditions = 0
        if source.given:
            law = Target(source.shown & ~source.given, source.given | source.selection, source.do)
            self.conditions = source.given & normal_form(dag, law).nodes
        self.held = source.do | source.given & ~self.conditions
        self.is_plain = not (source.given or source.masked or source.selection)

    @cached_property
    def search(self) -> Search:
        return Search(self.dag.within(self.source, self.held), self.deadline)

    def may_give(self, wanted: Wanted) -> bool:
        """Say whether the source has the target's tables for it, and measures its arguments."""
        source = self.source
        return not (
            wanted.nodes & (source.own | self.held)
            or wanted.arguments & ~(source.shown | source.do)
            or wanted.target.of & source.given
        )

    def inside(self, target: Target) -> Target:
        """Return a probability that `may_give` allows, as one of the source's own graph."""
        return Target(*[nodes & ~self.held for nodes in target])

    def one_term(self, wanted: Wanted) -> Target | None:
        """Return a single term of this source that equals what is wanted, or None."""
        if not self.may_give(wanted):
            return None
        return self.search.one_term(self.inside(wanted.target)._replace(odds=0), self.conditions)

    def has_formula(self, wanted: Wanted, budget: int) -> bool:
        """Say whether the search finds a formula within this source."""
        if self.conditions or not self.may_give(wanted):
            return False
        return self.search.plan(self.inside(wanted.target), budget) is not None

    def distorted(self, arguments: Nodes) -> list[Nodes]:
        """Return sets of variables whose law the source does not give, though it may give that of
        `arguments` given them: its conditions, and what its selection and their blanks depend on.
        """
        dag, source = self.dag, self.source
        found, reached, waiting = [source.given], arguments | source.given, dict(self._gate_causes)
        while near := [p for p in waiting if p & (source.selection | dag.indicators_for(reached))]:
            for nodes in [nodes for piece in near for nodes in waiting.pop(piece)]:
                found.append(source.given | nodes)
                reached |= nodes
        found.append(reduce(or_, found))
        variables = source.shown & ~dag.indicators
        return [nodes for nodes in dict.fromkeys([n & variables for n in found]) if nodes]

    @cached_property
    def _gate_causes(self) -> dict[Nodes, list[Nodes]]:
        """For each district with a gate, all its arguments, and then each parent singly."""
        dag, source = self.dag, self.source
        live = dag.ancestors(source.shown | source.selection, source.do)
        return {
            piece: [arguments, *[1 << node for node in members(gather(dag.parents, piece))]]
            for piece, arguments in split(dag, live, live & ~(source.shown | source.selection))
            if piece & (source.selection | source.shown & dag.indicators)
        }
