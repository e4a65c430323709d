"""Sets of nodes as the bits of an int."""

from collections.abc import Sequence

Nodes = int


def members(nodes: Nodes) -> list[int]:
    """Return the indices in the set, lowest first."""
    found = []
    while nodes:
        top = nodes.bit_length() - 1
        found.append(top)
        nodes ^= 1 << top
    found.reverse()
    return found


def lowest(nodes: Nodes) -> int:
    """Return the lowest index in the set."""
    return (nodes & -nodes).bit_length() - 1


def gather(sets: Sequence[Nodes], nodes: Nodes) -> Nodes:
    """Return the union of `sets[i]` over the members i of `nodes`."""
    union = 0
    while nodes:
        top = nodes.bit_length() - 1
        union |= sets[top]
        nodes ^= 1 << top
    return union


def reach(steps: Sequence[Nodes], start: Nodes, within: Nodes = -1) -> Nodes:
    """Return `start` and all that `steps` leads to from it without leaving `within`."""
    seen = frontier = start
    while frontier:
        frontier = gather(steps, frontier) & within & ~seen
        seen |= frontier
    return seen
