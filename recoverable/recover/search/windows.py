"""Small graphs around one part of a large one, in which that part is quick to recover."""

from recoverable.kernel.bits import Nodes, gather, members, reach
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import gates


def window(dag: Dag, target: Target, radius: int) -> tuple[Dag, Target]:
    """Return the nodes within `radius` steps above `target`, with one latent for all that precedes
    them.

    Every model of `dag` gives a model of the window, so the window's formulas hold in `dag`.
    """
    asked = target.of | target.given | target.do
    near = frontier = asked | dag.ancestors(target.of | target.given, target.do)
    for _ in range(radius):
        frontier = (gather(dag.parents, frontier) | gates(dag, frontier)) & ~near
        near |= frontier
    near |= gates(dag, near)
    near = reach(dag.children, near, dag.ancestors(near))  # so that the latent has no parents
    nodes = members(near)
    bit = {node: 2 << number for number, node in enumerate(nodes)}

    def local(group: Nodes) -> Nodes:
        """The latent, bit 0, stands for whatever lies outside."""
        found = 0
        for node in members(group):
            found |= bit.get(node, 1)
        return found

    indicator_of = [0, *[local(dag.indicator_of[node]) for node in nodes]]
    # A variable with a gate that lies outside cannot be used.
    unusable = sum([bit[node] for node in nodes if gates(dag, 1 << node) & ~near])
    small = Dag(
        ["", *[dag.names[node] for node in nodes]],
        [0, *[local(dag.parents[node]) for node in nodes]],
        [mask & ~1 for mask in indicator_of],
        1 | local(near & dag.hidden) | unusable,
        local(near & dag.indicators),
        forced_by=[0, *[local(dag.forced_by[node] & near) for node in nodes]],
    )
    return small, Target(*[local(group & asked) for group in target])
