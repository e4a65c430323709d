"""Shadow variables (d'Haultfoeuille 2010; Miao et al. 2015).

A shadow varies with a value that decides its own blanks, and has no other say in those blanks.
"""

from collections.abc import Iterator
from typing import NamedTuple

from recoverable.graph.separation import connected
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag


class Shadows(NamedTuple):
    """The `variables` are shadows of the causes of `indicator` that it leaves `hidden`."""

    indicator: int
    hidden: Nodes
    variables: Nodes


def shadow_variables(dag: Dag, among: Nodes) -> Iterator[Shadows]:
    """Yield the shadows for each indicator that has any, using only the nodes in `among`."""
    variables = among & ~(dag.indicators | dag.selection | dag.hidden)
    variables &= ~dag.descendants(dag.indicators)
    for gate in members(among & dag.indicators):
        causes = dag.parents[gate] & ~dag.hidden
        if hidden := causes & dag.masked_by[gate]:
            related = connected(dag, hidden, causes & ~hidden) & ~connected(dag, 1 << gate, causes)
            if shadows := related & variables & ~causes & ~dag.masked_by[gate]:
                yield Shadows(gate, hidden, shadows)
