"""Find two exact worlds for a core: numerically first, then in fractions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial, reduce
from itertools import cycle
from math import prod
from operator import itemgetter, or_
from random import Random

import numpy as np

from recoverable.kernel.bits import members
from recoverable.kernel.worlds import Conditional, Counterexample, World
from recoverable.refute.gating import all_gates, blanked_by
from recoverable.refute.numerical.descent import descend
from recoverable.refute.numerical.laws import Floats, Law
from recoverable.refute.numerical.rational import Exact, exact_pair
from recoverable.refute.numerical.starts import parity_world, random_world, start_at
from recoverable.refute.shrinking.subgraphs import Problem
from recoverable.support.budget import Budget, SpentError
from recoverable.support.deadline import Deadline
from recoverable.support.threads import one_thread

# These keep each step of the search far below a twentieth of a second.
_MOST_CELLS = 2**15
_MOST_ENTRIES = 400
_MOST_SLOPES = 2**18

_READABLE_ENTRIES = 18
_READABLE = 60  # a denominator

# By effort: the units of budget in all, and the gaps between the answers, which attempts take in
# turn. A wide gap rounds to small fractions, and a narrow one is easier to find.
_BUDGETS = (400, 2000, 4000)
_GAPS = ((0.12, 0.12, 0.12, 0.05, 0.05, 0.02, 0.02, 0.02), (0.02, 0.005), (0.01, 0.003))
_ORDERS = 12  # of rounding, for each numerical pair

# The most levels of a node in each attempt at effort 0; every other one starts from parities.
_FIRST_LEVELS = (2, 2, 2, 4, 3, 4, 4, 8, 3)
_MANY_LEVELS = {1: 8, 2: 12}  # by effort

Attempt = tuple[tuple[int, ...], Callable[[Law, Random], Floats]]


def solve(
    problem: Problem, most_levels: Sequence[int], effort: int, deadline: Deadline
) -> Counterexample | None:
    """Return a counterexample whose nodes are named by their numbers."""
    rng, budget = Random(effort), Budget(_BUDGETS[effort], deadline)
    found: list[tuple[int, Law, Exact]] = []
    with one_thread("numpy"), suppress(SpentError):
        for law, pair in _exact_pairs(problem, most_levels, effort, rng, budget):
            found.append((max(cell.denominator for world in pair for cell in world), law, pair))
            # Tables that a reader might check by hand are worth a few more tries.
            if len(law.level) > _READABLE_ENTRIES or found[-1][0] <= _READABLE or len(found) == 6:
                break
    return _counterexample(*min(found, key=itemgetter(0))[1:]) if found else None


def _exact_pairs(
    problem: Problem, most_levels: Sequence[int], effort: int, rng: Random, budget: Budget
) -> Iterator[tuple[Law, Exact]]:
    """Yield exact pairs of worlds.

    Once some numbers of levels have given one, the rest are sought on the same.
    """
    law_on, proven = cache(partial(Law, problem)), None
    attempts = _attempts(problem, most_levels, effort, rng)
    for (sizes, draw), gap in zip(attempts, cycle(_GAPS[effort])):
        if not _fits(problem, sizes):
            continue
        law, draw, gap = proven or (law_on(sizes), draw, gap)
        if not law.points.size:  # the rules leave the query nothing to differ on
            return
        starts = [start_at(law, draw(law, rng), rng, budget) for _ in range(2)]
        start = max(starts, key=lambda start: (start.flat, start.gap))
        pair = descend(law, start.pair, gap, budget)
        if pair and (found := exact_pair(law, pair, _ORDERS, rng, budget)):
            proven = law, draw, gap
            yield law, found


def _attempts(
    problem: Problem, most_levels: Sequence[int], effort: int, rng: Random
) -> Iterator[Attempt]:
    """Yield numbers of levels, each with the kind of world to start from.

    A value that can go unseen may need a bit for each neighbour, to tell each something else.
    """
    dag = problem.dag()
    unseen = blanked_by(dag, all_gates(dag)) | reduce(or_, [~s.shown for s in dag.sources], 0)
    bits = [
        max(1, (dag.children[n] & ~dag.indicator_of[n]).bit_count() + bool(dag.parents[n]))
        if (unseen & ~all_gates(dag) | dag.hidden) >> n & 1 and dag.children[n]
        else 1
        for n in range(len(dag.names))
    ]
    roomy = [n for n, count in enumerate(bits) if count > 1 and dag.children[n].bit_count() > 1]

    def attempt(wanted: dict[int, int], parity: bool) -> Attempt:
        sizes = [min(wanted.get(node, 2), most) for node, most in enumerate(most_levels)]
        if parity:
            sizes = [1 << size.bit_length() - 1 for size in sizes]
        if contexts := problem.contexts:
            for node, named in enumerate(map(len, contexts.levels)):
                is_closed = contexts.closed >> node & 1
                sizes[node] = named if is_closed else max(sizes[node], named + 1)
        is_in_bits = all(size > 1 and size.bit_count() == 1 for size in sizes)
        return tuple(sizes), parity_world if parity and is_in_bits else random_world

    if effort == 0:
        for number, size in enumerate(_FIRST_LEVELS):
            yield attempt({node: min(size, 1 << bits[node]) for node in roomy}, number % 2 == 1)
        return
    for node, count in enumerate(bits):
        # With more levels than its neighbours have states, a node keeps a direction from them.
        if count > 1:
            yield attempt({node: _MANY_LEVELS[effort]}, parity=False)
    causes = [n for n in members(~all_gates(dag) & dag.all) if dag.children[n]]
    for number in range(40 * effort):
        wanted = {n: rng.choice((2, 2, 3, 4)) for n, count in enumerate(bits) if count > 1}
        wanted |= {n: rng.choice((2, 3, 4, 4, 1 << bits[n])) for n in roomy}
        if causes and (effort > 1 or number % 2):  # a node that is always seen may need them too
            wanted[rng.choice(causes)] = rng.choice((3, 4, 6))
        yield attempt(wanted, number % 3 == 2)


def _fits(problem: Problem, sizes: Sequence[int]) -> bool:
    entries = sum(
        size * prod([sizes[parent] for parent in members(above)])
        for size, above in zip(sizes, problem.parents, strict=True)
    )
    rows = prod([size for node, size in enumerate(sizes) if not problem.hidden >> node & 1])
    return (
        prod(sizes) <= _MOST_CELLS and entries <= _MOST_ENTRIES and rows * entries <= _MOST_SLOPES
    )


def _counterexample(law: Law, pair: Exact) -> Counterexample:
    first, second = (law.query(np.array(world, float)) for world in pair)
    point = law.points[:, np.abs(first - second).round(9).argmax()].tolist()
    target = law.problem.target
    at = {str(node): point[node] for node in members(target.of | target.given | target.do)}
    (first_world, first_own), (second_world, second_own) = (_world(law, world) for world in pair)
    return Counterexample(at, (first_world, second_world), own=(first_own, second_own))


def _world(law: Law, entries: list[Fraction]) -> tuple[World, dict[str, World]]:
    """Return the world's tables, and each source's own."""
    tables = []
    for table, size in enumerate(law.sizes):
        starts = range(law.starts[table], law.starts[table + 1], size)
        parents = tuple([str(parent) for parent in members(law.parents[table])])
        rows = [
            entries[starts[row] :][:size]
            if forced < 0
            else [Fraction(n == forced) for n in range(size)]
            for row, forced in zip(*[part.tolist() for part in law.rows[table]], strict=True)
        ]
        tables.append(Conditional(parents, tuple(map(tuple, rows))))
    world = {str(node): tables[node] for node in range(len(law.problem.parents))}
    return world, {
        source: {str(node): tables[table] for node, table in own.items()}
        for source, own in law.own.items()
    }
