"""The graph on some of the nodes, with every other node taken as a hidden cause (Evans 2016).

Every model of the whole graph is a model of its projection, so bounds from that are valid.
"""

from collections.abc import Mapping
from typing import NamedTuple

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag


class Projected(NamedTuple):
    """Each of the `groups` shares a hidden cause, which has no causes of its own."""

    parents: Mapping[int, Nodes]
    groups: list[Nodes]


def project(dag: Dag, kept: Nodes, coarse: Nodes = 0) -> Projected:
    """Return the latent projection of the graph on the `kept` nodes.

    A `coarse` node is the class of a number, and it is the hidden number that has effects.
    """
    passes = ~kept | coarse
    below = [0] * len(dag.names)
    for node in reversed(members(dag.ancestors(kept))):
        below[node] = dag.children[node] & kept | gather(below, dag.children[node] & passes)
    parents = dict.fromkeys(members(kept), 0)
    for node in members(kept & ~coarse):
        for child in members(below[node]):
            parents[child] |= 1 << node
    groups = {below[node] | 1 << node & coarse for node in members(dag.all & passes)}
    largest = [g for g in groups if not any(g != other and not g & ~other for other in groups)]
    return Projected(parents, sorted(group for group in largest if group.bit_count() > 1))
