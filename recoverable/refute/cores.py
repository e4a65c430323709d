"""Counterexamples from small subgraphs for which the formula search fails."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.worlds import Conditional, Counterexample, World
from recoverable.refute import reasons
from recoverable.refute.constructions.products import chains_from, with_chain
from recoverable.refute.gating import all_gates
from recoverable.refute.shrinking.deletion import SMALL, Part, lacks_formula
from recoverable.refute.shrinking.drawing import SURE_BUDGET, Cores
from recoverable.refute.shrinking.memo import Memo
from recoverable.refute.shrinking.subgraphs import Problem
from recoverable.support.deadline import Deadline

_MOST_HEADS = 4


class _CoreWork(NamedTuple):
    draws: int  # in all, with those of lower efforts
    most_nodes: int  # on which a draw may run the dearer moves
    solved: tuple[int, ...]  # how many of the smallest cores get each effort of the solver


_EFFORTS = (
    _CoreWork(1, 9, (1,)),
    _CoreWork(4, 9, (3,)),
    _CoreWork(12, 10, (6, 2)),
    _CoreWork(24, 11, (12, 5, 2)),
)

_solutions: Memo[tuple[Problem, tuple[int, ...], int], Counterexample | None] = Memo(1 << 12)


class CoreSearch:
    """The search for small subgraphs with no formula, and for their counterexamples.

    The graph's latents have no parents. `declared` gives some nodes' numbers of levels.
    """

    def __init__(
        self,
        dag: Dag,
        target: Target,
        declared: Mapping[int, int],
        most_levels: int,
        deadline: Deadline,
    ) -> None:
        self.dag, self.target, self.deadline = dag, target, deadline
        self.declared, self.most_levels = declared, most_levels
        self._cores = Cores(dag, target, deadline)
        self._sources: dict[int, Part | None] = {}

    def candidates(self, effort: int) -> Iterator[Counterexample]:
        """Yield worlds for the kernel to check.

        Those with a chain may turn out not to be counterexamples.
        """
        draws, most_nodes, counts = _EFFORTS[effort]
        if not effort and len(self.dag.names) > SMALL:  # a long chain is slow to shrink
            heads = filter(self._heads_a_chain, self._roots())
            yield from self._from_upstream(islice(heads, _MOST_HEADS), 0)
        while self._cores.draws < draws:
            self._cores.draw(most_nodes)
        if len(counts) > 1 and not self._cores.found:
            self._cores.draw(most_nodes, guide=1)
        if len(counts) > 2 and not self._cores.found:
            self._cores.draw(len(self.dag.names))
        for spent, count in enumerate(counts):
            cores, is_cheap = self._smallest(), spent < len(counts) - 1
            if is_cheap and cores:
                cores += self._cores.padded(cores[0])[: 2 * len(counts) - 2]
            for core in cores[:count]:
                if is_cheap:
                    yield from self._from_upstream(self._roots(core.nodes()), spent)
                yield from self._from_core(core, spent)

    def needs_more(self, budget: int) -> bool:
        """Say whether a core has no formula at this budget. Then the whole graph seldom has one."""
        problems = [core.problem for core in self._smallest()[:2]]
        if not problems:
            # More draws come first, but a large core is seldom solved.
            return budget > SURE_BUDGET + (self._cores.draws > _EFFORTS[1].draws)
        return any(lacks_formula(problem, budget, self.deadline) for problem in problems)

    def _smallest(self) -> list[Part]:
        cores = self._cores.found.values()
        return sorted(cores, key=lambda core: (len(core.origin), len(core.problem.edges())))

    def _from_core(self, core: Part, effort: int) -> Iterator[Counterexample]:
        """Yield the counterexamples found numerically for a core, first on the declared numbers of
        levels.
        """
        problem, origin = core
        roomy = [2 if all_gates(self.dag) >> node & 1 else self.most_levels for node in origin]
        allowed = [
            min(n, self.declared.get(node, n)) for node, n in zip(origin, roomy, strict=True)
        ]
        for limits in dict.fromkeys((tuple(allowed), tuple(roomy))):
            if min(limits) > 1 and (found := _solved(problem, limits, effort, self.deadline)):
                names = [self.dag.names[node] for node in origin]
                found = _renamed(found, names, reasons.core(problem.dag(names), problem.target))
                named = zip(
                    names, problem.contexts.levels if problem.contexts else (), strict=False
                )
                yield replace(found, levels={name: levels for name, levels in named if levels})

    def _roots(self, within: Nodes = -1) -> list[int]:
        """Chains of missingness hold only within one table."""
        dag, asked = self.dag, self.target.of | self.target.given
        if dag.sources:
            return []
        return members(dag.ancestors(asked, self.target.do) & ~asked & dag.partly & within)

    def _heads_a_chain(self, root: int) -> bool:
        dag = self.dag
        return bool(dag.children[root] & dag.indicators) and any(
            chains_from(dag, self.target, root, 1 << root | dag.indicator_of[root], self.deadline)
        )

    def _from_upstream(self, roots: Iterable[int], effort: int) -> Iterator[Counterexample]:
        """Yield counterexamples made of a small core for one of `roots`, and a chain from there to
        the query.
        """
        dag, deadline = self.dag, self.deadline
        for root in roots:
            if root not in self._sources:
                cores = Cores(dag, Target(1 << root), deadline)
                self._sources[root] = cores.draw(_EFFORTS[0].most_nodes)
            if small := self._sources[root]:
                for chain in chains_from(dag, self.target, root, small.nodes(), deadline):
                    if source := next(self._from_core(small, effort), None):
                        yield from with_chain(source, chain)


def _solved(
    problem: Problem, most_levels: tuple[int, ...], effort: int, deadline: Deadline
) -> Counterexample | None:
    from recoverable.refute.numerical.solve import solve  # only this needs numpy

    for tried in range(effort + 1):
        key = (problem, most_levels, tried)
        if found := _solutions.get(key, partial(solve, *key, deadline)):
            return found
    return None


def _renamed(found: Counterexample, names: list[str], reason: str) -> Counterexample:
    def named(world: World) -> World:
        return {
            names[int(node)]: Conditional(tuple([names[int(p)] for p in parents]), rows)
            for node, (parents, rows) in world.items()
        }

    first, second = ({source: named(t) for source, t in own.items()} for own in found.own)
    at = {names[int(node)]: level for node, level in found.at.items()}
    worlds = named(found.worlds[0]), named(found.worlds[1])
    return Counterexample(at, worlds, reason=reason, own=(first, second))
