"""Cut a graph down to a core. A counterexample for a subgraph is one for the graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, Target
from recoverable.recover.finders import has_formula, obstacle
from recoverable.refute.shrinking.memo import Memo
from recoverable.refute.shrinking.subgraphs import Problem
from recoverable.support.deadline import Deadline

SMALL = 16  # nodes: up to here verdicts are remembered, and nodes are deleted one by one
LARGE = 32  # nodes: past this, shrinking starts from around where the search fails

Test = Callable[[Problem], bool]

_verdicts: Memo[tuple[Problem, int], bool] = Memo(1 << 17)


class Part(NamedTuple):
    """A subgraph, with the number that each of its nodes has in the whole graph."""

    problem: Problem
    origin: Sequence[int]

    def nodes(self) -> Nodes:
        """Return its nodes, as the whole graph numbers them."""
        return sum([1 << node for node in self.origin])

    def on(self, order: Sequence[int]) -> Part:
        """Return the part on these of its nodes, numbered in this order."""
        return Part(self.problem.on(order), [self.origin[node] for node in order])

    def trimmed(self, within: Nodes = -1) -> Part:
        """Return the part without the nodes that cannot matter once those outside `within` are
        deleted.
        """
        relevant = self.problem.relevant(within)
        return self if relevant.bit_count() == len(self.origin) else self.on(members(relevant))


def lacks_formula(problem: Problem, budget: int, deadline: Deadline) -> bool:
    """Say whether the formula search fails on the problem at this budget."""

    def search() -> bool:
        return not has_formula(problem.dag(), problem.target, budget, deadline)

    if not problem.target.of:
        return False
    return search() if len(problem.parents) > SMALL else _verdicts.get((problem, budget), search)


def neighbourhood(dag: Dag, target: Target, budget: int, deadline: Deadline) -> Part | None:
    """Return a part of the graph for which the search finds no formula, around where it fails."""
    whole = Part(Problem.of(dag, target), range(len(dag.names)))
    if len(dag.names) > LARGE:
        failed = obstacle(dag, target, budget, deadline)
        if failed is None:
            return None
        ball, size = failed.of | failed.given | failed.do | dag.selection, 0
        while ball:
            wider = ball | gather(dag.indicator_of, ball)
            wider |= gather(dag.parents, wider) | gather(dag.masked_by, wider)
            wider |= gather(dag.indicator_of, wider)
            if wider == ball:
                break
            ball = wider
            if ball.bit_count() >= 2 * size:
                size, part = ball.bit_count(), whole.trimmed(ball)
                if lacks_formula(part.problem, budget, deadline):
                    return part
    part = whole.trimmed()
    return part if lacks_formula(part.problem, budget, deadline) else None


def shrink(part: Part, fails: Test, deadline: Deadline, rng: Random | None = None) -> list[Part]:
    """Return `part` and each smaller one, as nodes and then edges are deleted while
    `fails` holds.
    """
    parts, nodes = [part], list(part.origin)
    if rng:
        rng.shuffle(nodes)
    batches = [nodes]
    while batches:
        deadline.check()
        place = {node: place for place, node in enumerate(part.origin)}
        batch = [node for node in batches.pop() if node in place]
        if len(batch) > 1 and len(place) <= SMALL:
            batches += [[node] for node in reversed(batch)]
        elif batch:
            smaller = part.trimmed(~sum([1 << place[node] for node in batch]))
            if fails(smaller.problem):
                parts.append(part := smaller)
            elif len(batch) > 1:
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    edges = [(part.origin[a], part.origin[b]) for a, b in part.problem.edges()]
    if rng:
        rng.shuffle(edges)
    for parent, child in edges:
        deadline.check()
        origin = part.origin
        if parent in origin and child in origin:
            problem = part.problem.toggled(origin.index(parent), origin.index(child))
            smaller = Part(problem, origin).trimmed()
            if fails(smaller.problem):
                parts.append(part := smaller)
    return parts
