"""Cut a large joint into factors that can each be recovered from a few variables."""

from collections.abc import Sequence

import networkx as nx

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.pieces import pieces


def blocks(dag: Dag, target: Target) -> list[Target]:
    """Return interventional factors whose product is `target`, which has no conditions.

    A variable and the causes of its missingness are tied: where they also depend on it, neither
    table can be read alone, and they share a block.
    """
    live = dag.ancestors(target.of, target.do)
    parts = pieces(dag, live, live & ~target.of)
    place = {node: number for number, part in enumerate(parts) for node in members(part)}
    needs: nx.DiGraph[int] = nx.DiGraph()
    needs.add_nodes_from(range(len(parts)))
    for number, part in enumerate(parts):
        if part & dag.indicators:
            continue
        causes = gather(dag.parents, part | dag.indicators_for(part))
        causes |= gather(dag.masked_by, causes & dag.indicators)
        causes &= live & ~dag.indicators
        needs.add_edges_from([(place[cause], number) for cause in members(causes)])
    groups = sorted(nx.strongly_connected_components(needs), key=max)
    return [factor(dag, target, sum([parts[number] for number in group])) for group in groups]


def factor(dag: Dag, target: Target, nodes: Nodes) -> Target:
    """Return the factor of `target` that is made of the tables of `nodes`, a union of
    its pieces.
    """
    held = dag.parents_outside(nodes)
    return Target(nodes & target.of, 0, held, target.true, target.false)


def joined(parts: Sequence[Target]) -> Target:
    """Return the product of some of the factors that `blocks` gives."""
    of = do = 0
    for part in parts:
        of |= part.of
        do |= part.do
    return parts[0]._replace(of=of, do=do & ~of)
