"""Why two sets of nodes are d-connected, or what would separate them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from recoverable.graph.reach import shortest_walk
from recoverable.graph.separation import bayes_ball, connected
from recoverable.kernel.bits import Nodes, gather, members, reach
from recoverable.kernel.dag import Dag
from recoverable.model.names import quote


def open_path(
    dag: Dag, left: Nodes, right: Nodes, given: Nodes = 0, no_in: Nodes = 0, no_out: Nodes = 0
) -> list[int] | None:
    """Return the nodes of a short open path from `left` to `right`, or None if they are
    d-separated.
    """
    walk = shortest_walk(bayes_ball(dag, given, no_in, no_out), (left, 0), (right, right))
    return None if walk is None else _without_loops([node for node, _ in walk])


def _without_loops(walk: list[int]) -> list[int]:
    """Return the path that a walk follows.

    Where a walk goes down to a given node and back, a path has a collider.
    """
    last = {node: step for step, node in enumerate(walk)}
    path, step = [], 0
    while step < len(walk):
        path.append(walk[step])
        step = last[walk[step]] + 1
    return path


def collider_path(dag: Dag, variables: Nodes, indicator: int, colliders: Nodes) -> list[int] | None:
    """Return a shortest path from one of `variables` to `indicator`, through latents and
    `colliders`.
    """
    colliders &= ~dag.hidden & ~(1 << indicator)
    moves = [
        (0, dag.hidden | 1 << indicator, dag.children, colliders, 0),
        (0, ~dag.hidden, dag.parents, dag.hidden, 0),
        (0, colliders, dag.parents, variables, 0),
    ]
    walk = shortest_walk(moves, [1 << indicator], [variables])
    return None if walk is None else [node for node, _ in reversed(walk)]


def path_text(dag: Dag, path: Sequence[int], most_steps: int | None = None) -> str:
    """Return a path as text, such as `Y <- X <-> Z -> M_Y`.

    One of more than `most_steps` loses its middle.
    """
    steps = []
    for before, node in pairwise(path):
        if not dag.confounders >> node & 1:
            is_forward = dag.parents[node] >> before & 1
            arrow = "<->" if dag.confounders >> before & 1 else "->" if is_forward else "<-"
            arrow = "=>" if dag.forced_by[node] >> before & 1 else arrow
            steps.append(f"{arrow} {quote(dag.names[node])}")
    if most_steps and len(steps) > most_steps:
        steps[3:-3] = ["..."]
    return " ".join([quote(dag.names[path[0]]), *steps])


def minimal_separator(
    dag: Dag, left: Nodes, right: Nodes, allowed: Nodes = -1, required: Nodes = 0
) -> Nodes | None:
    """Return a separator that holds `required`, and otherwise only `allowed` nodes that it cannot
    spare.

    None if there is none. Hidden nodes are never used (van der Zander and Liśkiewicz 2019).
    """
    ends = left | right
    given = dag.ancestors(ends | required) & allowed & ~dag.hidden & ~ends | required
    reached = connected(dag, left, given)
    if reached & right:
        return None
    given = given & reached | required
    return given & connected(dag, right, given) | required


def minimal_separators(dag: Dag, one: int, other: int) -> Iterator[Nodes]:
    """Yield every minimal separator of two nodes, with polynomial delay (Takata 2010).

    They are the minimal cuts of the moral graph of the two nodes' ancestors. Each step takes a
    node of the cut nearest to one's side, and either adds it to that side or pins it in the cut.
    """
    source, target = 1 << one, 1 << other
    neighbours = _moral_graph(dag, dag.lineage[one] | dag.lineage[other])
    waiting = [(source, 0)]
    while waiting:
        side, pinned = waiting.pop()
        near = gather(neighbours, side) | side
        if near & target:
            continue
        far = reach(neighbours, target, ~near)
        cut = gather(neighbours, far) & ~far
        side = reach(neighbours, source, ~cut)
        if side & pinned:
            continue
        for node in members(cut & ~pinned):
            waiting.append((side | 1 << node, pinned))
            pinned |= 1 << node
        yield cut


def _moral_graph(dag: Dag, nodes: Nodes) -> list[Nodes]:
    """Return each node's neighbours in the moral graph, with hidden nodes replaced by the links
    that they make.
    """
    neighbours = [0] * len(dag.names)
    for node in members(nodes):
        family = dag.parents[node] | 1 << node
        for member in members(family):
            neighbours[member] |= family
    hidden = nodes & dag.hidden
    while hidden:
        linked = reach(neighbours, hidden & -hidden, dag.hidden)
        around = gather(neighbours, linked) & ~dag.hidden
        for node in members(around):
            neighbours[node] = neighbours[node] & ~linked | around
        hidden &= ~linked
    return neighbours
