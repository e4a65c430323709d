"""The separations that make two probabilities equal under contexts, as a reader can check them.

A column as recorded is a node of its own, and an edge is gone wherever a condition switches it off
(Boutilier, Friedman, Goldszmidt and Koller 1996). The rules are then those of the do-calculus.
"""

from typing import NamedTuple

import networkx as nx

from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.context_algebra import ContextAlgebra, Probability
from recoverable.model.names import quote


class Variable(NamedTuple):
    """A node, or its column as recorded. `level` is the value at which it is held, if any."""

    node: int
    is_recorded: bool = False
    level: int | None = None


Variables = frozenset[Variable]


class SeparatedInContext(NamedTuple):
    """d-separation in the graph without the edges into `no_in` and out of `no_out`, and without
    those that the values in `given` switch off."""

    algebra: ContextAlgebra
    left: Variables
    right: Variables
    given: Variables
    no_in: Variables = frozenset()
    no_out: Variables = frozenset()

    def holds(self) -> bool:
        """Say whether the separation holds."""
        graph = _graph(self.algebra)
        left, right, given, no_in, no_out = ({one[:2] for one in side} for side in self[1:])
        off = [((tail, False), (head, False)) for tail, head in self._switched_off()]
        graph.remove_edges_from([*off, *graph.in_edges(no_in), *graph.out_edges(no_out)])
        is_apart = len(left | right | given) == len(left) + len(right) + len(given)
        return is_apart and bool(nx.is_d_separator(graph, left, right, given))

    def __str__(self) -> str:
        names = [quote(name) for name in self.algebra.dag.names]

        def listed(side: Variables, with_levels: bool = False) -> str:
            return ", ".join(
                names[node]
                + "*" * is_recorded
                + (
                    f"={quote(self.algebra.levels[node][level])}"
                    if with_levels and level is not None
                    else ""
                )
                for node, is_recorded, level in sorted(side, key=lambda one: one[:2])
            )

        off = [f"{names[tail]} -> {names[head]}" for tail, head in self._switched_off()]
        ways = ("into", self.no_in), ("out of", self.no_out)
        cuts = [f"{way} {listed(side)}" for way, side in ways if side]
        return (
            f"{listed(self.left)} ⟂ {listed(self.right)}"
            + f" | {listed(self.given, bool(off))}" * bool(self.given)
            + f", where {' and '.join(off)} {'have' if off[1:] else 'has'} no effect" * bool(off)
            + f", once the edges {' and '.join(cuts)} are cut" * bool(cuts)
        )

    def _switched_off(self) -> list[tuple[int, int]]:
        algebra = self.algebra
        return [
            (tie.tail, head)
            for head, ties in algebra.ties.items()
            for tie in ties
            if Variable(tie.switch, False, tie.when) in self.given
            and not algebra.proxy_parents[head] >> tie.tail & 1
        ]


def separations(
    algebra: ContextAlgebra, start: Probability, end: Probability
) -> tuple[SeparatedInContext, ...]:
    """Return separations that lead from `start` to `end` in turn, or none if these do not."""
    of, given, do = (_variables(algebra, start, nodes) for nodes in start[:3])
    last_of, last_given, last_do = (_variables(algebra, end, nodes) for nodes in end[:3])
    has_unnamed = any(algebra.valued(p.values) != algebra.fixed(p.values) for p in (start, end))
    if of != last_of or not last_do <= do or has_unnamed:
        return ()
    facts = []
    if idle := do - last_do - last_given:
        facts.append(SeparatedInContext(algebra, of, idle, given | do - idle, no_in=do))
        # The third rule cuts the edges into an action only if it causes none of the conditions.
        causes = set().union(*[nx.ancestors(_graph(algebra), one[:2]) for one in given])
        if any(one[:2] in causes for one in idle):
            facts[-1] = facts[-1]._replace(no_in=do - idle)
    if exchanged := do & last_given:
        facts.append(
            SeparatedInContext(algebra, of, exchanged, given | last_do, last_do, exchanged)
        )
        given |= exchanged
    switches = {Variable(t.switch, False, t.when) for ties in algebra.ties.values() for t in ties}
    added = last_given - given
    # A context comes first, since the later conditions may be harmless only there.
    for changed in given - last_given, added & switches, added - switches:
        if changed:
            facts.append(
                SeparatedInContext(algebra, of, changed, given - changed | last_do, last_do)
            )
            given ^= changed
    return tuple(facts) if all(fact.holds() for fact in facts) else ()


def _variables(algebra: ContextAlgebra, p: Probability, nodes: Nodes) -> Variables:
    def level(node: int) -> int | None:
        named = range(len(algebra.levels[node]))
        return next((one for one in named if p.values & algebra.value(node, one)), None)

    nodes &= ~algebra.dag.indicators_for(nodes & p.recorded)  # the column shows its own blanks
    return frozenset(Variable(n, bool(p.recorded >> n & 1), level(n)) for n in members(nodes))


def _graph(algebra: ContextAlgebra) -> "nx.DiGraph[tuple[int, bool]]":
    """Return the graph with a node for each column as recorded, and its edges from there."""
    dag = algebra.dag
    graph: nx.DiGraph[tuple[int, bool]] = nx.DiGraph()
    for node, parents in enumerate(dag.parents):
        graph.add_node((node, False))
        proxies = algebra.proxy_parents[node]
        # An indicator that switches another edge is still a cause by itself.
        switches = {t.switch for t in algebra.ties.get(node, ()) if not proxies >> t.tail & 1}
        through = proxies | dag.indicators_for(proxies) & ~sum([1 << one for one in switches])
        graph.add_edges_from(((one, False), (node, False)) for one in members(parents & ~through))
        graph.add_edges_from(((one, True), (node, False)) for one in members(proxies))
        if indicator := dag.indicator_of[node]:
            causes = members(1 << node | indicator)
            graph.add_edges_from(((one, False), (node, True)) for one in causes)
    return graph
