"""The district of a node, in the rows that have blanks.

A term that is zero unless an indicator is true sees that indicator's variables as latent. They
then tie more nodes into the district and guard the term by more indicators, to a fixed point.
"""

from collections.abc import Iterator
from typing import NamedTuple

from recoverable.kernel.bits import Nodes, lowest, members
from recoverable.kernel.dag import Dag, Target
from recoverable.refute.gating import blanked_by, closable


class Tie(NamedTuple):
    """To the check at `node`, by a bit of `via`."""

    node: int
    via: int


class District:
    """The checks and guards that can be tied to `root`. Each tie rests on earlier guards only."""

    def __init__(
        self,
        dag: Dag,
        target: Target,
        live: Nodes,
        root: int,
        premise: Nodes = 0,
        taken: Nodes = 0,
        first_guard: Nodes = 0,
    ) -> None:
        """The term is known to be zero unless `premise` are missing, and may not use `taken`."""
        self.dag, self.target, self.root = dag, target, root
        self.premise = self.missing = premise
        self.taken = taken
        self.ties: dict[int, Tie] = {}
        self.guards: dict[int, Tie] = {}
        self.guard_of: dict[int, int] = {}  # the first guard that blanks each missing variable
        self.nodes = 1 << root
        self.asked = target.of | target.given | target.do
        self._open_nodes = live & ~dag.indicators
        self._open_guards = closable(dag, target) & ~taken & ~self.nodes
        self._queue = [root]
        self._guard(first_guard, Tie(root, lowest(first_guard)))

    def grow(self) -> Iterator[int]:
        """Yield each node, when it joins and whenever a value next to it becomes missing."""
        dag = self.dag
        for node in self._queue:
            near = self.near(node)
            for indicator in members(near & self._open_guards):
                self._guard(1 << indicator, Tie(node, indicator))
            for via in members(near & (dag.hidden | self.missing)):
                self._guard(dag.children[via], Tie(node, via))
                if not self.asked >> via & 1:
                    self._join(dag.children[via] | 1 << via, Tie(node, via))
            yield node

    def near(self, node: int) -> Nodes:
        """Return the nodes whose bits the check at `node` may read."""
        return 1 << node | self.dag.parents[node]

    def _join(self, nodes: Nodes, tie: Tie) -> None:
        for node in members(nodes & self._open_nodes & ~self.nodes):
            if self.dag.hidden >> node & 1 and not self.dag.parents[node]:
                continue  # a coin serves
            self.nodes |= 1 << node
            self.ties[node] = tie
            self._queue.append(node)

    def _guard(self, nodes: Nodes, tie: Tie) -> None:
        dag = self.dag
        for indicator in members(nodes & self._open_guards):
            self._open_guards ^= 1 << indicator
            self.guards[indicator] = tie
            blanked = blanked_by(dag, 1 << indicator) & ~self.missing & ~dag.indicators
            self.missing |= blanked
            for variable in members(blanked):
                self.guard_of[variable] = indicator
                self._queue += members((1 << variable | dag.children[variable]) & self.nodes)
