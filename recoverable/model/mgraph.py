"""The m-graph: variables, latents and the indicators of missing values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import networkx as nx

from recoverable.model.contexts import TRUTH, Context, Rule
from recoverable.model.exclusions import Exclusions
from recoverable.model.query import Query
from recoverable.support.frozen import FrozenDict
from recoverable.support.notebook import PAINTERS

Edge = tuple[str, str]
Timeline = tuple[tuple[str, ...], ...]  # the names of each step


class Kind(StrEnum):
    OBSERVED = "observed"
    PARTLY_OBSERVED = "partly observed"
    INDICATOR = "indicator"
    SELECTION = "selection"
    LATENT = "latent"
    CONFOUNDER = "confounder"  # the unnamed latent behind `<->` or `associated`


class Skip(NamedTuple):
    """`variable` is not asked, and is `value`, wherever `question` has this `answer`."""

    variable: str
    value: str
    question: str
    answer: str

    @property
    def rule(self) -> Rule:
        return Rule(Context(self.question, self.answer), Context(self.variable, self.value))

    def edges(self, indicator_of: Mapping[str, str]) -> list[Edge]:
        indicator = indicator_of[self.variable]
        edges = [(self.question, self.variable), (self.question, indicator)]
        if (before := indicator_of.get(self.question, indicator)) != indicator:
            edges.append((before, indicator))
        return edges


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An acyclic m-graph with its queries. It is frozen throughout, as verdicts are cached on it.

    Each node of `graph` has a `kind`. Proxies are implied, and are not nodes. Each of the
    `implications` is an edge between indicators, whose head is true wherever its tail is. The data
    hold only the rows where `selection` is true, and each `population` joint is known for everyone.
    `timelines` add nothing to a verdict but their edges, which are in `graph`.
    """

    graph: nx.DiGraph[str]
    indicator_of: Mapping[str, str]
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    queries: tuple[Query, ...] = ()
    positions: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    file: str | None = None
    implications: tuple[Edge, ...] = ()
    selection: str | None = None
    population: tuple[tuple[str, ...], ...] = ()
    skips: tuple[Skip, ...] = ()
    timelines: tuple[Timeline, ...] = ()

    def __post_init__(self) -> None:
        nx.freeze(self.graph)
        for name in ("indicator_of", "levels", "positions"):
            object.__setattr__(self, name, FrozenDict(getattr(self, name)))

    def kind(self, node: str) -> Kind:
        return self._kinds[node]

    def __repr__(self) -> str:
        counts = f"{len(self.variables)} variables, {len(self.indicator_of)} partly observed"
        return f"<Model{f' {self.file}' if self.file else ''}: {counts}>"

    def _repr_svg_(self) -> str | None:
        return PAINTERS["model"](self)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The fully and the partly observed variables."""
        return self._nodes(Kind.OBSERVED, Kind.PARTLY_OBSERVED)

    @cached_property
    def indicators(self) -> tuple[str, ...]:
        return self._nodes(Kind.INDICATOR)

    @cached_property
    def latents(self) -> tuple[str, ...]:
        return self._nodes(Kind.LATENT)

    @cached_property
    def confounders(self) -> tuple[str, ...]:
        return self._nodes(Kind.CONFOUNDER)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """Every forced value: those of `implications` and of `skips`."""
        rules = [Rule(Context(a, "true"), Context(b, "true")) for a, b in self.implications]
        return tuple(dict.fromkeys([*rules, *[skip.rule for skip in self.skips]]))

    @cached_property
    def exclusions(self) -> Exclusions:
        """Which values can occur together under the `rules`."""
        return Exclusions(self.rules, {**self.levels, **dict.fromkeys(self.indicators, TRUTH)})

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return {node: attributes["kind"] for node, attributes in self.graph.nodes(data=True)}

    def _nodes(self, *kinds: Kind) -> tuple[str, ...]:
        return tuple([node for node, kind in self._kinds.items() if kind in kinds])


def confounder_name(group: Iterable[str]) -> str:
    return "<->".join(sorted(group))


def timeline_edges(timeline: Timeline) -> Iterator[Edge]:
    for earlier, later in combinations(timeline, 2):
        yield from product(earlier, later)


def build_graph(
    variables: Iterable[str],
    latents: Iterable[str],
    indicator_of: Mapping[str, str],
    edges: Iterable[Edge],
    confounded: Iterable[Iterable[str]],
    selection: str | None = None,
) -> nx.DiGraph[str]:
    """The graph of a `Model`, from parts that are known to be valid."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    for name in variables:
        graph.add_node(name, kind=Kind.PARTLY_OBSERVED if name in indicator_of else Kind.OBSERVED)
    graph.add_nodes_from(indicator_of.values(), kind=Kind.INDICATOR)
    if selection is not None:
        graph.add_node(selection, kind=Kind.SELECTION)
    graph.add_nodes_from(latents, kind=Kind.LATENT)
    graph.add_edges_from(edges)
    for group in map(sorted, confounded):
        cause = confounder_name(group)
        graph.add_node(cause, kind=Kind.CONFOUNDER)
        for member in group:
            graph.add_edge(cause, member)
    return graph
