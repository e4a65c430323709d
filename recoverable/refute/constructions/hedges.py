"""Effects that complete data would not identify: the hedges of Shpitser and Pearl (2006)."""

from collections.abc import Iterator

from recoverable.graph.reach import shortest_tree
from recoverable.graph.separation import connected
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.pieces import piece_around
from recoverable.kernel.worlds import Counterexample
from recoverable.refute import reasons
from recoverable.refute.constructions.open_paths import bring_to_query
from recoverable.refute.constructions.parities import Bit, ParityNetwork
from recoverable.refute.worlds import UnbuildableError
from recoverable.support.deadline import Deadline


def hedges(dag: Dag, target: Target, deadline: Deadline) -> Iterator[Counterexample]:
    """Yield a counterexample for each hedge of the query."""
    if not gather(dag.parents, target.do) & dag.hidden:
        return
    plain = _with_conditions_as_actions(dag, target, deadline)
    left = live = dag.ancestors(plain.of | plain.given, plain.do)
    live &= ~dag.coupled  # a forced indicator would break the hedge
    left &= piece_around(dag, plain.do, dag.all, dag.hidden) & live & ~dag.hidden
    while left:
        inner = piece_around(dag, left & -left, live, dag.hidden) & ~dag.hidden
        left &= ~inner
        outer = _hedge_around(dag, inner, deadline)
        for treatment in reversed(members(outer & plain.do)):
            deadline.check()
            try:
                network = ParityNetwork(dag, deadline)
                at = _build(network, plain, treatment, inner, outer)
                worlds = network.worlds()
            except UnbuildableError:
                continue
            yield Counterexample(
                at, worlds, reason=reasons.hedge(dag, treatment, network.nodes & inner)
            )


def _with_conditions_as_actions(dag: Dag, target: Target, deadline: Deadline) -> Target:
    """Return the same query, with each condition that rule 2 of the do-calculus allows moved to
    `do`.
    """
    given, do = target.given, target.do
    for node in members(given):
        deadline.check()
        one = 1 << node
        if not connected(dag, one, (given | do) & ~one, do, one) & target.of:
            given, do = given ^ one, do | one
    return target._replace(given=given, do=do)


def _hedge_around(dag: Dag, inner: Nodes, deadline: Deadline) -> Nodes:
    """Return the largest district around `inner` whose nodes all have directed paths to
    it inside.
    """
    outer, before = dag.all & ~dag.coupled, 0
    while outer != before:
        deadline.check()
        before = outer
        outer = piece_around(dag, inner, dag.ancestors(inner, ~outer), dag.hidden)
    return outer


def _build(
    network: ParityNetwork, target: Target, treatment: int, inner: Nodes, outer: Nodes
) -> dict[str, int]:
    """Add the hedge's checks, and return the levels at which the answers differ.

    There is one term, the parity of the inner nodes. In the first world it takes every check of the
    hedge, so that acting on the treatment destroys it; in the second, only the inner checks.
    """
    dag = network.dag
    ties = [
        children if dag.hidden >> node & 1 else parents & dag.hidden
        for node, (parents, children) in enumerate(zip(dag.parents, dag.children, strict=True))
    ]
    onward = shortest_tree(dag.parents, inner, outer & ~dag.hidden)
    tied = shortest_tree(ties, inner, outer)
    checks: dict[int, Bit] = {treatment: network.check(treatment)}
    outside = [treatment]
    inside: list[int] = []

    def check_at(node: int) -> Bit:
        if node not in checks:
            checks[node] = network.check(node)
            (inside if inner >> node & 1 else outside).append(node)
        return checks[node]

    for node in outside:
        coin = network.coin(tied[node])
        checks[node].inputs.append(coin)
        for reader, bit in ((tied[tied[node]], coin), (onward[node], checks[node])):
            check = check_at(reader)
            (check.inputs_in_first_world if inner >> reader & 1 else check.inputs).append(bit)
    root = inside[0]
    tied = shortest_tree(ties, 1 << root, inner | dag.hidden)
    for node in inside:
        if node != root:
            coin = network.coin(tied[node])
            checks[node].inputs.append(coin)
            check_at(tied[tied[node]]).inputs.append(coin)
    checks[root].halvings = (1, 1 + len(outside))
    return bring_to_query(network, target, {node: checks[node] for node in inside})
