"""Which separations incomplete data can test (Mohan and Pearl 2014).

A variable is seen only where its gates are open: its indicator and those that imply it false, and
the selection node true. So a separation can be tried on the rows in which all its variables are
seen, provided that it still holds given their gates, and that none of those is one of its two ends,
where it would have to vary. The criterion is sufficient: some other separations can be tested after
reweighting the rows.
"""

from functools import lru_cache

from recoverable.graph.paths import open_path
from recoverable.graph.separation import connected, separated
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag
from recoverable.kernel.observable import gates


def held_false(dag: Dag, left: Nodes, right: Nodes, given: Nodes) -> Nodes | None:
    """Return the gates held open to test `left ⟂ right | given`, or None if it is not testable."""
    nodes = left | right | given
    needed = gates(dag, nodes)
    if nodes & dag.hidden or needed & (left | right):
        return None
    return needed if separated(dag, left, right, given | needed) else None


def testable_part(dag: Dag, left: Nodes, right: Nodes, given: Nodes) -> Nodes:
    """Return the members r of `right` for which `left ⟂ r | given` is testable."""
    needed = gates(dag, left | given)
    if (left | given) & dag.hidden or needed & left:
        return 0
    right &= ~dag.hidden & ~needed & ~gather(dag.masked_by, dag.implied(left & dag.indicators))
    given |= needed
    below, masked_below = _descendants(dag)
    if gather(dag.parents, left) & ~given or gather(below, left) & given:
        reached = connected(dag, left, given) & ~given
        masked = gather(dag.masked_by, dag.implied(reached & dag.indicators))
    else:  # every open path leads straight down
        reached, masked = gather(below, left), gather(masked_below, left)
    # Conditioning on more indicators changes nothing unless an open path reaches one.
    found = right & ~reached & ~masked
    above = dag.ancestors(left | given) if right & masked else 0
    for node in members(right & masked):
        bit, more = 1 << node, gates(dag, 1 << node) & ~given
        outside = ~(above | gather(dag.lineage, bit | more))
        if reached & bit or more.bit_count() > 1:
            path = open_path(dag, bit, left, given | more, no_in=outside)
        else:  # the indicator would join two open paths, and this one is usually short
            path = open_path(dag, more, bit, given, no_in=outside)
        found |= bit * (path is None)
    return found


@lru_cache(maxsize=1)
def _descendants(dag: Dag) -> tuple[list[Nodes], list[Nodes]]:
    """Return two lists by node: it with its descendants, and the variables that those hide."""
    below, masked = [1 << node for node in range(len(dag.names))], list(dag.masked_by)
    for node in reversed(range(len(dag.names))):
        for child in members(dag.children[node]):
            below[node] |= below[child]
            masked[node] |= masked[child]
    return below, masked
