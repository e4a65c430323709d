"""The one reachability routine. Each criterion is a table of moves between a few states.

d-separation, back-door paths and collider paths differ only in their tables. A search takes linear
time, and moves whole sets of nodes at once.
"""

from collections.abc import Iterator, Sequence

from recoverable.kernel.bits import Nodes, gather, lowest, members

# From a state, out of these nodes, along these edges, into those nodes, to a state.
Move = tuple[int, Nodes, Sequence[Nodes], Nodes, int]
Frontier = Sequence[Nodes]  # the nodes in each state

ANY: Nodes = -1


def rounds(moves: Sequence[Move], start: Frontier) -> Iterator[Frontier]:
    """Yield `start`, then what each further move reaches for the first time."""
    frontier, seen = start, list(start)
    while any(frontier):
        yield frontier
        reached = [0] * len(seen)
        for state, leaving, edges, entering, after in moves:
            if movers := frontier[state] & leaving:
                new = gather(edges, movers) & entering & ~seen[after]
                reached[after] |= new
                seen[after] |= new
        frontier = reached


def reachable(moves: Sequence[Move], start: Frontier) -> Nodes:
    """Return the nodes that are reached in any state."""
    found = 0
    for frontier in rounds(moves, start):
        for nodes in frontier:
            found |= nodes
    return found


def shortest_walk(
    moves: Sequence[Move], start: Frontier, goal: Frontier
) -> list[tuple[int, int]] | None:
    """Return each node of a shortest walk from `start` to `goal`, with its state."""
    earlier: list[Frontier] = []
    for frontier in rounds(moves, start):
        for state, wanted in enumerate(goal):
            if ends := frontier[state] & wanted:
                walk = [(lowest(ends), state)]
                for before in reversed(earlier):
                    walk.append(_step_back(moves, before, *walk[-1]))
                return walk[::-1]
        earlier.append(frontier)
    return None


def _step_back(moves: Sequence[Move], before: Frontier, node: int, state: int) -> tuple[int, int]:
    return min(
        (mover, source)
        for source, leaving, edges, entering, after in moves
        if after == state and entering >> node & 1
        for mover in members(before[source] & leaving)
        if edges[mover] >> node & 1
    )


def shortest_tree(edges: Sequence[Nodes], start: Nodes, within: Nodes) -> dict[int, int]:
    """Map each node that `edges` lead to inside `within` to its next node on a shortest way back.

    >>> shortest_tree([0b010, 0b100, 0], start=0b001, within=ANY)
    {1: 0, 2: 1}
    """
    back: dict[int, int] = {}
    unseen = within & ~start
    for (frontier,) in rounds([(0, ANY, edges, within, 0)], [start]):
        for node in members(frontier):
            back |= dict.fromkeys(members(edges[node] & unseen), node)
            unseen &= ~edges[node]
    return back


def way_back(tree: dict[int, int], node: int) -> list[int]:
    """Return the path from `node` to the start of a `shortest_tree`."""
    path = [node]
    while path[-1] in tree:
        path.append(tree[path[-1]])
    return path
