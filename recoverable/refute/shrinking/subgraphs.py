"""A graph and its query as plain numbers, so that equal parts of different models are equal."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

from recoverable.kernel.bits import Nodes, gather, members, reach
from recoverable.kernel.contexts import Contexts, Forcing, Tying
from recoverable.kernel.dag import Dag, SourceNodes, Target


class Problem(NamedTuple):
    """The fields are those of `Dag` and `Target`. Latents have no parents.

    `implying` holds all that force an indicator, however far back, and `parents` none of those.
    """

    parents: tuple[Nodes, ...]
    indicator_of: tuple[Nodes, ...]
    implying: tuple[Nodes, ...]
    hidden: Nodes
    indicators: Nodes
    selection: Nodes
    population: tuple[Nodes, ...]
    target: Target
    sources: tuple[SourceNodes, ...] = ()
    contexts: Contexts | None = None

    @classmethod
    def of(cls, dag: Dag, target: Target) -> Problem:
        """Return the problem of `target` in `dag`."""
        implying = [up and dag.implying(up) for up in dag.forced_by]
        problem = cls(
            tuple([up & ~forcing for up, forcing in zip(dag.parents, implying, strict=True)]),
            tuple(dag.indicator_of),
            tuple(implying),
            dag.hidden,
            dag.indicators,
            dag.selection,
            dag.population,
            target,
            dag.sources,
        )
        if not dag.contexts:
            return problem
        # A tie says nothing where its switch forces the whole row.
        ties = [t for t in dag.contexts.ties if not (t.when and implying[t.head] >> t.switch & 1)]
        return problem._with_contexts(dag.contexts._replace(ties=tuple(ties)))

    def _with_contexts(self, contexts: Contexts) -> Problem:
        """Add the contexts that bear on its edges. A tied edge goes with that of its switch."""
        parents, ties, count = list(self.parents), contexts.ties, -1
        while count != (count := len(ties)):
            for tie in ties:
                parents[tie.head] &= ~((~parents[tie.head] >> tie.switch & 1) << tie.tail)
            ties = tuple([tie for tie in ties if parents[tie.head] >> tie.tail & 1])
        rules = tuple([rule for rule in contexts.rules if parents[rule.head] >> rule.cause & 1])
        if not (ties or rules):
            return self._replace(parents=tuple(parents), contexts=None)
        named = sum({1 << tie.switch for tie in ties}) | self.indicators | self.selection
        named |= sum({1 << node for rule in rules for node in (rule.cause, rule.head)})
        levels = tuple([own if named >> n & 1 else () for n, own in enumerate(contexts.levels)])
        asked = tuple([(node, level) for node, level in contexts.asked if named >> node & 1])
        left = Contexts(levels, contexts.closed & named, rules, ties, asked)
        return self._replace(parents=tuple(parents), contexts=left)

    def dag(self, names: Sequence[str] = ()) -> Dag:
        """Return its graph, with the nodes named by their numbers unless `names` are given."""
        names = names or [str(node) for node in range(len(self.parents))]
        forced_by = [up and up & ~gather(self.implying, up) for up in self.implying]
        parents = list(map(or_, self.parents, forced_by))
        roles = self.hidden, self.indicators, self.hidden  # any latent may be written `<->`
        study = forced_by, self.selection, self.population
        more = None, self.sources, self.contexts
        return Dag(names, parents, self.indicator_of, *roles, *study, *more)

    def edges(self) -> list[tuple[int, int]]:
        """Return the edges that may be deleted, each as a parent and a child."""
        forced = {(rule.cause, rule.head) for rule in self.contexts.rules} if self.contexts else ()
        edges = [(a, b) for b, above in enumerate(self.parents) for a in members(above)]
        return [edge for edge in edges if edge not in forced] if forced else edges

    def on(self, order: Sequence[int]) -> Problem:
        """Return the subgraph on these nodes, numbered in this order.

        The rest leave the query too.
        """
        new, kept = [0] * len(self.parents), 0
        for place, node in enumerate(order):
            new[node] = 1 << place
            kept |= 1 << node
        tables = {gather(new, table & kept) for table in self.population}
        target = Target(*[nodes and gather(new, nodes & kept) for nodes in self.target])
        problem = Problem(
            tuple([gather(new, self.parents[node]) for node in order]),
            tuple([gather(new, self.indicator_of[node]) for node in order]),
            tuple([gather(new, self.implying[node]) for node in order]),
            gather(new, self.hidden & kept),
            gather(new, self.indicators & kept),
            gather(new, self.selection & kept),
            tuple(sorted(tables - {0})),
            Target(0) if self.target.odds & ~kept else target,
            tuple([_renumbered(source, new, kept) for source in self.sources]),
        )
        return problem._on(self.contexts, order) if self.contexts else problem

    def _on(self, contexts: Contexts, order: Sequence[int]) -> Problem:
        """Add the contexts of the graph in which its nodes were numbered by `order`."""
        new = {node: place for place, node in enumerate(order)}
        parents, ties = list(self.parents), []
        for tail, head, switch, when in contexts.ties:
            if tail in new and head in new:
                if switch in new:
                    ties.append(Tying(new[tail], new[head], new[switch], when))
                else:
                    parents[new[head]] &= ~(1 << new[tail])
        rules = [
            Forcing(new[cause], when, new[head], then)
            for cause, when, head, then in contexts.rules
            if cause in new and head in new
        ]
        renumbered = Contexts(
            tuple([contexts.levels[node] for node in order]),
            sum([(contexts.closed >> node & 1) << place for node, place in new.items()]),
            tuple(rules),
            tuple(sorted(ties)),
            tuple([(new[node], level) for node, level in contexts.asked if node in new]),
        )
        return self._replace(parents=tuple(parents))._with_contexts(renumbered)

    def toggled(self, parent: int, child: int) -> Problem:
        """Return the problem without this edge if it is there, and else with it."""
        parents = list(self.parents)
        parents[child] ^= 1 << parent
        problem = self._replace(parents=tuple(parents))
        return problem._with_contexts(self.contexts) if self.contexts else problem

    def relevant(self, within: Nodes = -1) -> Nodes:
        """Return the nodes that can matter, once those outside `within` are deleted.

        They are the query's and the sources' conditions, with their ancestors and gates, and theirs
        in turn. A latent needs two children to matter, and any other node an edge, unless the query
        names it and the sources may lack it. Nodes that rules join stay or go together, since a
        forced variable reveals something of its cause.
        """
        target, ruled = self.target, [0] * len(self.parents)
        for cause, _, head, _ in self.contexts.rules if self.contexts else ():
            ruled[cause] |= 1 << head
            ruled[head] |= 1 << cause
        if self.contexts:
            within &= ~reach(ruled, ~within & (1 << len(ruled)) - 1)
        within |= self._kept_for_forcing(within) if any(self.implying) else 0
        conditions = reduce(or_, [source.given for source in self.sources], self.selection)
        frontier = found = (target.of | target.given | target.do | conditions) & within
        once = 0
        linked = target.of if self.sources else 0
        twice = reduce(or_, [source.own for source in self.sources], 0)
        while frontier:
            more = 0
            for node in members(frontier):
                above = (self.parents[node] | self.implying[node]) & within
                twice |= once & above
                once |= above
                # Rules may blank a variable for everyone, though it has no edge.
                linked |= bool(above or gather(ruled, self.indicator_of[node])) << node
                more |= above | (self.indicator_of[node] | ruled[node]) & within
            frontier = more & ~found
            found |= frontier
        return found & (once | linked) & ~(self.hidden & ~twice)

    def _kept_for_forcing(self, within: Nodes) -> Nodes:
        """Return the indicators that `=>` makes it unsafe to delete.

        Forcing an indicator is an experiment on its children, so that cannot be left out. Nor can a
        `=>` of which the query holds only the end.
        """
        target, kept = self.target, 0
        causes = gather(self.parents, within & (1 << len(self.parents)) - 1) & within
        for node in members(self.indicators):
            if (target.of | target.given | target.do) >> node & 1 and self.implying[
                node
            ] & ~target.of:
                kept |= self.implying[node] | 1 << node
            elif causes >> node & 1:
                kept |= self.implying[node]
        return kept


def _renumbered(source: SourceNodes, new: Sequence[Nodes], kept: Nodes) -> SourceNodes:
    return SourceNodes(source.name, *[gather(new, nodes & kept) for nodes in source[1:]])


@lru_cache(maxsize=1 << 14)
def canonical_order(problem: Problem) -> list[int]:
    """Return the nodes, parents first, in an order that seldom depends on how they
    were numbered.
    """
    dag, nodes = problem.dag(), range(len(problem.parents))
    known = reduce(or_, problem.population, 0)
    kinds = [problem.hidden, problem.indicators, problem.selection, known, *problem.target]
    kinds += [nodes for source in problem.sources for nodes in source[1:]]
    colours = _ranks(
        [(dag.lineage[n].bit_count(), *[kind >> n & 1 for kind in kinds]) for n in nodes]
    )
    relations = (dag.parents, dag.children, dag.indicator_of, dag.masked_by)
    for _ in range(2):
        seen = [[sorted([colours[m] for m in members(r[n])]) for r in relations] for n in nodes]
        colours = _ranks([(colours[n], *map(tuple, seen[n])) for n in nodes])
    return sorted(nodes, key=colours.__getitem__)


def _ranks(keys: list[tuple[object, ...]]) -> list[int]:
    rank = {key: place for place, key in enumerate(sorted(set(keys)))}
    return [rank[key] for key in keys]
