"""An m-graph compiled to bitsets, for searches and checks that must be fast."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from typing import NamedTuple
from weakref import WeakKeyDictionary

from recoverable.kernel.bits import Nodes, gather, members, reach
from recoverable.kernel.contexts import Contexts, compile_contexts
from recoverable.model.exclusions import Exclusions
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.model.sources import Source


class Target(NamedTuple):
    """P(of | do(do), given), with the nodes in `true` and `false` held at that value.

    If `odds` holds two members of `of`, only the odds ratios between them are asked for.
    """

    of: Nodes
    given: Nodes = 0
    do: Nodes = 0
    true: Nodes = 0
    false: Nodes = 0
    odds: Nodes = 0


class SourceNodes(NamedTuple):
    """A known law: that of the `shown` nodes, given those among them in `given`, under `do`.

    Its rows are those where the `selection` nodes are true. The `masked` variables have blanks,
    and their indicators are shown. The nodes in `own` have other tables than the target's.
    """

    name: str
    shown: Nodes
    masked: Nodes = 0
    given: Nodes = 0
    do: Nodes = 0
    selection: Nodes = 0
    own: Nodes = 0


class Dag:
    """Nodes are numbered so that parents come first. Latents and confounders are `hidden` nodes.

    `indicator_of[i]` is the set that holds node i's indicator, and is empty if it has none.
    For each `a => b`, a is in `forced_by[b]`, b is in `forces[a]`, and both are `coupled`.
    `exclusions` is there if the model has any other rule, and `contexts` if it has that or a tie.

    `sources` are those that the model names. A graph that shows one of them alone is `in_source`,
    and leaves out the nodes that are `held` there.
    """

    in_source: SourceNodes | None = None
    held: Nodes = 0

    def __init__(
        self,
        names: Sequence[str],
        parents: Sequence[Nodes],
        indicator_of: Sequence[Nodes],
        hidden: Nodes,
        indicators: Nodes,
        confounders: Nodes = 0,
        forced_by: Sequence[Nodes] = (),
        selection: Nodes = 0,
        population: Sequence[Nodes] = (),
        exclusions: Exclusions | None = None,
        sources: Sequence[SourceNodes] = (),
        contexts: Contexts | None = None,
    ) -> None:
        self.names, self.parents, self.indicator_of = names, parents, indicator_of
        self.hidden, self.indicators, self.confounders = hidden, indicators, confounders
        self.selection, self.population = selection, tuple(population)
        self.exclusions, self.sources, self.contexts = exclusions, tuple(sources), contexts
        self.all = (1 << len(names)) - 1
        self.index = {name: i for i, name in enumerate(names)}
        self.children = children = [0] * len(names)
        self.masked_by = [0] * len(names)  # for an indicator, the variables that it hides
        self.lineage: list[Nodes] = []  # each node with its ancestors
        self.partly = 0
        for node, above in enumerate(parents):
            line = bit = 1 << node
            for parent in members(above):
                children[parent] |= bit
                line |= self.lineage[parent]
            self.lineage.append(line)
            if indicator_of[node]:
                self.partly |= bit
                self.masked_by[indicator_of[node].bit_length() - 1] |= bit
        self._couple(forced_by)

    def _couple(self, forced_by: Sequence[Nodes]) -> None:
        self.coupled = 0
        self.forced_by, self.forces, self._before, self._after = (
            [0] * len(self.names) for _ in range(4)
        )
        for node, above in enumerate(forced_by):
            if above := above & self.parents[node]:
                self.coupled |= above | 1 << node
                self.forced_by[node] = above
                self._before[node] = above | gather(self._before, above)
        for node in reversed(members(self.coupled)):
            for parent in members(self.forced_by[node]):
                self.forces[parent] |= 1 << node
                self._after[parent] |= 1 << node | self._after[node]

    def with_parents(self, parents: Sequence[Nodes]) -> Dag:
        """Return the same nodes under other edges, which must still lead from lower to higher
        nodes.

        An edge that is left out takes its `=>` with it.
        """
        return Dag(
            self.names,
            parents,
            self.indicator_of,
            self.hidden,
            self.indicators,
            self.confounders,
            self.forced_by,
            self.selection,
            self.population,
            self.exclusions,
            self.sources,
            self.contexts,
        )

    def within(self, source: SourceNodes, held: Nodes) -> Dag:
        """Return the graph whose one table is that source's, at fixed values of `held`."""
        shown, nodes = source.shown & ~held, range(len(self.names))
        parents = [0 if held >> n & 1 else self.parents[n] & ~held for n in nodes]
        forced_by = [0] * len(parents)
        for node in members(self.coupled & shown):  # a chain of `=>` closes over its gaps
            earlier = self._before[node] & shown
            forced_by[node] = earlier & ~gather(self._before, earlier)
            parents[node] |= forced_by[node]
        view = Dag(
            self.names,
            parents,
            [self.indicator_of[n] if source.masked >> n & 1 else 0 for n in nodes],
            self.all & ~(shown | source.selection),
            self.indicators & shown,
            self.confounders,
            forced_by,
            source.selection,
        )
        view.in_source, view.held = source, held
        return view

    def with_switches(self) -> Dag:
        """Return the selection diagram (Bareinboim and Pearl 2013): after the last node comes one
        for each source, which is a parent of its own nodes, and is true there and false elsewhere.
        """
        diagram, count = copy(self), len(self.names)
        diagram.names = [*self.names, *[f"={source.name}" for source in self.sources]]
        diagram.parents, diagram.lineage = list(self.parents), list(self.lineage)
        diagram.children = [*self.children, *[source.own for source in self.sources]]
        for switch, source in enumerate(self.sources, count):
            for node in members(source.own):
                diagram.parents[node] |= 1 << switch
            for node in members(self.descendants(source.own)):
                diagram.lineage[node] |= 1 << switch
        return diagram

    def switched(self, target: Target, source: str = "") -> Target:
        """Return `target` with the switches set for that source, or for the graph's population."""
        if not self.sources:
            return target
        count = len(self.index)
        switches = (1 << len(self.sources)) - 1 << count
        on = sum([1 << n for n, one in enumerate(self.sources, count) if one.name == source])
        return target._replace(
            do=target.do | switches, true=target.true | on, false=target.false | switches ^ on
        )

    def implying(self, nodes: Nodes) -> Nodes:
        """Return `nodes`, and the indicators that are false wherever those among them are."""
        return nodes | gather(self._before, nodes & self.coupled)

    def implied(self, nodes: Nodes) -> Nodes:
        """Return `nodes`, and the indicators that are true wherever those among them are."""
        return nodes | gather(self._after, nodes & self.coupled)

    def nodes(self, names: Iterable[str]) -> Nodes:
        """Return the set of the nodes with these names."""
        found = 0
        for name in names:
            found |= 1 << self.index[name]
        return found

    def named(self, nodes: Nodes) -> tuple[str, ...]:
        """Return the names of the nodes in a set, parents first."""
        return tuple([self.names[i] for i in members(nodes)])

    def ancestors(self, nodes: Nodes, cut: Nodes = 0) -> Nodes:
        """Return `nodes` and their ancestors, leaving out `cut` and what lies only beyond it."""
        found, waiting = 0, nodes & ~cut
        while waiting:
            node = waiting.bit_length() - 1
            line = self.lineage[node]
            if line & cut:
                line = 1 << node
                waiting |= self.parents[node] & ~cut
            found |= line
            waiting &= ~found
        return found

    def parents_outside(self, nodes: Nodes) -> Nodes:
        """Return the parents of these nodes that are not among them."""
        return gather(self.parents, nodes) & ~nodes

    def descendants(self, nodes: Nodes) -> Nodes:
        """Return `nodes` and their descendants."""
        return reach(self.children, nodes)

    def indicators_for(self, nodes: Nodes) -> Nodes:
        """Return the indicators of the partly observed variables among `nodes`."""
        return gather(self.indicator_of, nodes & self.partly)

    def target(self, query: Query) -> Target:
        """Return the query as sets of nodes."""

        def held(value: str) -> Nodes:
            return self.nodes(n for n, v in query.values.items() if v == value) & self.indicators

        of, given, do = self.nodes(query.of), self.nodes(query.given), self.nodes(query.do)
        return Target(of, given, do, held("true"), held("false"), of if query.odds_ratio else 0)


_compiled: WeakKeyDictionary[Model, Dag] = WeakKeyDictionary()


def compile_model(model: Model) -> Dag:
    """Return the model's graph as bitsets. It is compiled once for each model, which is frozen."""
    if model not in _compiled:
        parents = {node: list(above) for node, above in model.graph.pred.items()}
        names = _parents_first(parents)
        bit = {name: 1 << i for i, name in enumerate(names)}
        forced_by = dict.fromkeys(names, 0)
        for cause, effect in model.implications:
            forced_by[effect] |= bit[cause]
        _compiled[model] = Dag(
            names,
            [sum([bit[parent] for parent in parents[name]]) for name in names],
            [bit[model.indicator_of[n]] if n in model.indicator_of else 0 for n in names],
            sum([bit[name] for name in model.latents + model.confounders]),
            sum([bit[name] for name in model.indicators]),
            sum([bit[name] for name in model.confounders]),
            list(forced_by.values()),
            sum([bit[name] for name in model.selections]),
            [sum({bit[name] for name in table}) for table in model.population],
            model.exclusions if len(model.rules) > len(model.implications) else None,
            [_compile_source(model, source, bit) for source in model.sources],
            compile_contexts(model, {name: i for i, name in enumerate(names)}),
        )
    return _compiled[model]


def _compile_source(model: Model, source: Source, bit: dict[str, Nodes]) -> SourceNodes:
    def nodes(names: Iterable[str]) -> Nodes:
        return sum({bit[name] for name in names})

    indicators = [model.indicator_of[name] for name in source.blank]
    return SourceNodes(
        source.name,
        nodes([*source.of, *source.given, *indicators]),
        nodes(source.blank),
        nodes(source.given),
        nodes(source.do),
        nodes(source.selected),
        nodes(source.differs + model.indicators + model.selections),
    )


def _parents_first(parents: dict[str, list[str]]) -> list[str]:
    """Return a topological order that stays close to the order in which the user wrote
    the nodes.
    """
    order: dict[str, None] = {}
    for start in parents:
        stack = [start]
        while stack:
            waiting = [parent for parent in parents[stack[-1]] if parent not in order]
            if waiting:
                stack += reversed(waiting)
            else:
                order[stack.pop()] = None
    return list(order)
