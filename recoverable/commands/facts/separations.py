"""The separations of an m-graph: a basis, all the minimal ones, or one that is asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from recoverable.commands.facts.testable import held_false, testable_part
from recoverable.commands.facts.words import some_names
from recoverable.graph.paths import minimal_separator, minimal_separators, open_path, path_text
from recoverable.graph.separation import connected, separated
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag
from recoverable.kernel.pieces import piece_around, scope
from recoverable.model.names import listed

Names = tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Separation:
    """`left ⟂ right | given`. If it does not hold, `path` is an open path.

    `testable_for` lists the members of `right` whose own separation from `left` can be tested on
    incomplete data as it stands. A separation is about everyone: `in_sample` says whether
    it also holds among those selected.
    """

    dag: Dag = field(compare=False)
    nodes: tuple[Nodes, Nodes, Nodes]
    testable_nodes: Nodes = 0
    path: str | None = None

    @property
    def left(self) -> Names:
        return self.dag.named(self.nodes[0])

    @property
    def right(self) -> Names:
        return self.dag.named(self.nodes[1])

    @property
    def given(self) -> Names:
        return self.dag.named(self.nodes[2])

    @property
    def holds(self) -> bool:
        return self.path is None

    @property
    def in_sample(self) -> bool:
        dag, (left, right, given) = self.dag, self.nodes
        if not dag.selection or not self.holds:
            return self.holds
        return separated(dag, left & ~dag.selection, right & ~dag.selection, given | dag.selection)

    @property
    def testable(self) -> bool:
        return bool(self.testable_nodes)

    @property
    def testable_for(self) -> Names:
        return self.dag.named(self.testable_nodes)

    def text(self, most: int | None = None) -> str:
        """Return the separation as `A ⟂ B | C`.

        With `most`, a longer right side is cut to that many names and a count.
        """
        right = some_names(self.dag, self.nodes[1], most)
        given = f" | {listed(self.given)}" if self.nodes[2] else ""
        return f"{listed(self.left)} ⟂ {right}{given}"

    def mark(self, most: int | None = None) -> str:
        """Return the words that say how far it can be tested, and whether it may fail in the
        sample.
        """
        rest, marks = self.nodes[1] & ~self.testable_nodes, []
        if not rest:
            marks.append("testable")
        elif rest.bit_count() < self.testable_nodes.bit_count():
            marks.append(f"testable except for {some_names(self.dag, rest, most)}")
        elif self.testable:
            marks.append(f"testable for {some_names(self.dag, self.testable_nodes, most)}")
        if self.holds and not self.in_sample:
            marks.append("may fail in the sample")
        return "; ".join(marks)

    def to_dict(self) -> dict[str, Any]:
        """Return the separation as JSON."""
        return {
            "fact": "separation",
            "left": list(self.left),
            "right": list(self.right),
            "given": list(self.given),
            "holds": self.holds,
            "path": self.path,
            "in_sample": self.in_sample,
            "testable": self.testable,
            "testable_for": list(self.testable_for),
        }

    def __repr__(self) -> str:
        return f"<{self.text(20)}: {'holds' if self.holds else f'{self.path} is open'}>"


def asked(dag: Dag, left: Nodes, right: Nodes, given: Nodes) -> Separation:
    """Return the separation `left ⟂ right | given`, with an open path if it does not hold."""
    path = open_path(dag, left, right, given)
    if path is None:
        return _holding(dag, left, right, given)
    return Separation(dag, (left, right, given), path=path_text(dag, path))


def basis(dag: Dag) -> Iterator[Separation]:
    """Yield each node's separation from the earlier ones, given its parents.

    These imply all the others (the ordered Markov property). For a child of a hidden node, the
    parents become its Markov blanket among its ancestors, and each earlier node that this leaves
    connected gets a minimal separator of its own if it has one.
    """
    for node in members(dag.all & ~dag.hidden):
        bit = 1 << node
        given, earlier = dag.parents[node], (bit - 1) & ~dag.hidden
        if not given & dag.hidden:
            apart = {given: earlier & ~given}
        else:
            district = piece_around(dag, bit, dag.lineage[node], dag.hidden)
            given = scope(dag, district, dag.hidden) & earlier
            reached = connected(dag, bit, given, no_in=-bit << 1)  # later nodes are on no open path
            apart = {given: earlier & ~given & ~reached}
            for other in members(earlier & (reached | given) & ~_adjacent(dag, node)):
                separator = minimal_separator(dag, bit, 1 << other)
                if separator is not None:
                    apart[separator] = apart.get(separator, 0) | 1 << other
        for given, right in apart.items():
            if right:
                yield _holding(dag, bit, right, given)


def all_minimal(dag: Dag) -> Iterator[Separation]:
    """Yield, for each pair of nodes, every set that separates them and has no member to spare."""
    for node in members(dag.all & ~dag.hidden):
        bit = 1 << node
        for other in members((bit - 1) & ~dag.hidden & ~_adjacent(dag, node)):
            for given in minimal_separators(dag, node, other):
                is_testable = held_false(dag, bit, 1 << other, given) is not None
                yield Separation(dag, (bit, 1 << other, given), is_testable << other)


def _adjacent(dag: Dag, node: int) -> Nodes:
    """Return the parents, and the other children of the hidden ones."""
    return dag.parents[node] | gather(dag.children, dag.parents[node] & dag.hidden)


def _holding(dag: Dag, left: Nodes, right: Nodes, given: Nodes) -> Separation:
    return Separation(dag, (left, right, given), testable_part(dag, left, right, given))
