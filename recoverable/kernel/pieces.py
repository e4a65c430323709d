"""How a sum of a product of the nodes' tables falls apart.

Write Q(nodes, summed) for the sum over `summed` of the product of p(n | parents of n) over
`nodes`. It is a product of *pieces*: groups of tables that summed nodes tie together. When only
latents are summed, the pieces are the districts.
"""

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag


def piece_around(dag: Dag, start: Nodes, nodes: Nodes, summed: Nodes) -> Nodes:
    """Return the union of the pieces that hold a member of `start`."""
    parents, children = dag.parents, dag.children
    piece = frontier = start
    while frontier:
        near = gather(parents, frontier) & summed | gather(children, frontier & summed)
        frontier = near & nodes & ~piece
        piece |= frontier
    return piece


def split(dag: Dag, nodes: Nodes, summed: Nodes) -> list[tuple[Nodes, Nodes]]:
    """Return the pieces, in the order of their last nodes, each with its arguments.

    Summed nodes with no kept descendant add up to 1, and are left out.
    """
    parents, lineage = dag.parents, dag.lineage
    summed &= nodes
    found: dict[int, tuple[Nodes, Nodes]] = {}  # by last node
    tied: list[int] = []  # the pieces with summed nodes
    claimed = 0
    for node in members(nodes ^ summed):
        piece = 1 << node
        mentioned = parents[node] | piece
        if waiting := mentioned & summed:
            while waiting := waiting & ~(piece | claimed):
                top = waiting.bit_length() - 1
                line = lineage[top]
                if line & summed != line:  # else the whole past of a large graph goes in one step
                    line = 1 << top
                    mentioned |= parents[top]
                    waiting |= parents[top] & summed
                piece |= line
            if touched := (piece | mentioned) & summed & claimed:
                for place in reversed(range(len(tied))):
                    if found[tied[place]][0] & touched:
                        other, arguments = found.pop(tied.pop(place))
                        piece |= other
                        mentioned |= arguments
                        if not (touched := touched & ~other):
                            break
            tied.append(node)
            claimed |= piece
            mentioned &= ~summed
        found[node] = piece, mentioned
    return list(found.values())


def pieces(dag: Dag, nodes: Nodes, summed: Nodes) -> list[Nodes]:
    """Return the pieces of Q(nodes, summed), each as a set of nodes."""
    return [piece for piece, _ in split(dag, nodes, summed)]


def scope(dag: Dag, nodes: Nodes, summed: Nodes) -> Nodes:
    """Return the arguments of Q(nodes, summed)."""
    return (nodes | gather(dag.parents, nodes)) & ~(summed & nodes)


def pieces_mentioning(dag: Dag, wanted: Nodes, nodes: Nodes, summed: Nodes) -> Nodes:
    """Return the union of the pieces that have a member of `wanted` as an argument."""
    wanted &= ~(summed & nodes)
    return piece_around(dag, (wanted | gather(dag.children, wanted)) & nodes, nodes, summed)


def pieces_of_margin(dag: Dag, kept: Nodes, wanted: Nodes) -> list[tuple[Nodes, Nodes]]:
    """Return the pieces of P(kept) that mention a member of `wanted`, each with its arguments."""
    live = dag.ancestors(kept)
    summed = live & ~kept
    return split(dag, pieces_mentioning(dag, wanted, live, summed), summed)
