"""d-separation in linear time."""

from recoverable.graph.reach import Move, reachable
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag

RISING, FALLING = 0, 1  # a walk came from a child, or from a parent


def bayes_ball(dag: Dag, given: Nodes, no_in: Nodes = 0, no_out: Nodes = 0) -> list[Move]:
    """Return the moves of a walk that is open given `given` (Shachter 1998).

    Edges into `no_in` and out of `no_out` are cut, as the do-calculus needs.
    """
    passes_down = ~(given | no_out)
    return [
        (RISING, ~(given | no_in), dag.parents, ~no_out, RISING),
        (FALLING, given & ~no_in, dag.parents, ~no_out, RISING),
        (RISING, passes_down, dag.children, ~no_in, FALLING),
        (FALLING, passes_down, dag.children, ~no_in, FALLING),
    ]


def connected(dag: Dag, source: Nodes, given: Nodes, no_in: Nodes = 0, no_out: Nodes = 0) -> Nodes:
    """Return the nodes that an open path joins to `source`, and those of `given` that
    one reaches.
    """
    return reachable(bayes_ball(dag, given, no_in, no_out), (source, 0))


def separated(
    dag: Dag, left: Nodes, right: Nodes, given: Nodes = 0, no_in: Nodes = 0, no_out: Nodes = 0
) -> bool:
    """Say whether `given` d-separates `left` from `right`, with edges into `no_in` and out of
    `no_out` cut.
    """
    return not connected(dag, left, given, no_in, no_out) & right
