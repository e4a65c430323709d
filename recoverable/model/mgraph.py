"""The m-graph: variables, latents and the indicators of missing values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import networkx as nx

from recoverable.model.contexts import TRUTH, AtRandom, Context, Rule, Tie
from recoverable.model.contexts import Edge as Edge
from recoverable.model.exclusions import Exclusions
from recoverable.model.query import Query
from recoverable.model.sources import Source
from recoverable.support.errors import ModelError, Place
from recoverable.support.frozen import FrozenDict
from recoverable.support.notebook import PAINTERS

Timeline = tuple[tuple[str, ...], ...]  # the names of each step


class Kind(StrEnum):
    """The part that a node plays in an m-graph."""

    OBSERVED = "observed"
    PARTLY_OBSERVED = "partly observed"
    INDICATOR = "indicator"
    SELECTION = "selection"
    LATENT = "latent"
    CONFOUNDER = "confounder"  # the unnamed latent behind `<->` or `associated`


class Skip(NamedTuple):
    """A question that a questionnaire skips.

    `variable` is not asked, and is `value`, wherever `question` has this `answer`.
    """

    variable: str
    value: str
    question: str
    answer: str

    @property
    def rule(self) -> Rule:
        return Rule(Context(self.question, self.answer), Context(self.variable, self.value))

    def edges(self, indicator_of: Mapping[str, str]) -> list[Edge]:
        """Return the edges that the skip implies."""
        indicator = indicator_of[self.variable]
        edges = [(self.question, self.variable), (self.question, indicator)]
        if (before := indicator_of.get(self.question, indicator)) != indicator:
            edges.append((before, indicator))
        return edges


class Censoring(NamedTuple):
    """A time is that of a loss, and not of an event, where the column `status` has this `value`."""

    status: str
    value: str


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An acyclic m-graph with its queries. It is frozen throughout, as verdicts are cached on it.

    Each node of `graph` has a `kind`. Proxies are implied, and are not nodes. Each of the
    `implications` is an edge between indicators, whose head is true wherever its tail is. The data
    hold only the rows where `selection` is true, and each `population` joint is known for everyone.
    With `sources` there is no such table of all the variables, and there may be more `selections`.

    `forced` has the other rules that are written with `=>`, and `rules` has them all. `ties` has
    every edge that has no effect in some context, with those that `at_random` made. The edges of
    all these are in `graph`, as are those of `timelines`, which add nothing else to a verdict.
    The indicator of each time in `censored` is the time at which the person is lost. A model of
    a table's columns has them in `recorded_times` instead, with a node for each status.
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
    forced: tuple[Rule, ...] = ()
    ties: tuple[Tie, ...] = ()
    at_random: tuple[AtRandom, ...] = ()
    sources: tuple[Source, ...] = ()
    caveat: str = ""  # on a "no", if the text that was read assumes more than the model holds
    censored: Mapping[str, Censoring] = field(default_factory=dict)
    recorded_times: Mapping[str, Censoring] = field(default_factory=dict)
    derived: tuple[str, ...] = ()  # columns that are exact functions of their parents
    source_places: Mapping[str, Place] = field(default_factory=dict)  # for later errors

    def __post_init__(self) -> None:
        nx.freeze(self.graph)
        for name in (
            "indicator_of",
            "levels",
            "positions",
            "censored",
            "recorded_times",
            "source_places",
        ):
            object.__setattr__(self, name, FrozenDict(getattr(self, name)))

    def kind(self, node: str) -> Kind:
        """Return whether a node is a variable, an indicator, a latent or another kind."""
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
    def selections(self) -> tuple[str, ...]:
        return self._nodes(Kind.SELECTION)

    @cached_property
    def latents(self) -> tuple[str, ...]:
        return self._nodes(Kind.LATENT)

    @cached_property
    def confounders(self) -> tuple[str, ...]:
        return self._nodes(Kind.CONFOUNDER)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """Every forced value: first those of `implications`, then of `forced` and `skips`."""
        return rules_of(self.implications, self.forced, self.skips)

    @cached_property
    def exclusions(self) -> Exclusions:
        """Which values can occur together under the `rules`."""
        return exclusions_of(self.rules, self.levels, self.indicators)

    @cached_property
    def ties_into(self) -> Mapping[str, list[Tie]]:
        """The ties on each node's table, for the nodes that have any."""
        found: dict[str, list[Tie]] = {}
        for tie in self.ties:
            found.setdefault(tie.head, []).append(tie)
        return found

    @cached_property
    def written_ties(self) -> tuple[Tie, ...]:
        """The ties of `unless` and `X*`, without those that `at random` made."""
        made = {tie for statement in self.at_random for tie in statement.ties}
        return tuple([tie for tie in self.ties if tie not in made])

    def is_through_proxy(self, tie: Tie) -> bool:
        """Return whether the tie is `X* -> Y`."""
        return tie.unless == (self.indicator_of.get(tie.tail), "true")

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return {node: attributes["kind"] for node, attributes in self.graph.nodes(data=True)}

    def _nodes(self, *kinds: Kind) -> tuple[str, ...]:
        return tuple([node for node, kind in self._kinds.items() if kind in kinds])


def rules_of(
    implications: Iterable[Edge], forced: Iterable[Rule], skips: Iterable[Skip]
) -> tuple[Rule, ...]:
    """Return each implication, forced value and skip as a rule, once."""
    rules = [Rule(Context(tail, "true"), Context(head, "true")) for tail, head in implications]
    return tuple(dict.fromkeys([*rules, *forced, *[skip.rule for skip in skips]]))


def exclusions_of(
    rules: tuple[Rule, ...], levels: Mapping[str, tuple[str, ...]], indicators: Iterable[str]
) -> Exclusions:
    """Return the combinations of values that the rules exclude."""
    return Exclusions(rules, {**levels, **dict.fromkeys(indicators, TRUTH)} if rules else {})


def confounder_name(group: Iterable[str]) -> str:
    """Return the name of the hidden common cause of a group, such as `A<->B`."""
    return "<->".join(sorted(group))


def timeline_edges(timeline: Timeline) -> Iterator[Edge]:
    """Yield an edge from each name of a timeline to each name of every later step."""
    for earlier, later in combinations(timeline, 2):
        yield from product(earlier, later)


def build_graph(
    variables: Iterable[str],
    latents: Iterable[str],
    indicator_of: Mapping[str, str],
    edges: Iterable[Edge],
    confounded: Iterable[Iterable[str]],
    selections: tuple[str, ...] = (),
) -> nx.DiGraph[str]:
    """Return the graph of a `Model`, from parts that are known to be valid."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    for name in variables:
        graph.add_node(name, kind=Kind.PARTLY_OBSERVED if name in indicator_of else Kind.OBSERVED)
    graph.add_nodes_from(indicator_of.values(), kind=Kind.INDICATOR)
    graph.add_nodes_from(selections, kind=Kind.SELECTION)
    graph.add_nodes_from(latents, kind=Kind.LATENT)
    graph.add_edges_from(edges)
    for group in map(sorted, confounded):
        cause = confounder_name(group)
        graph.add_node(cause, kind=Kind.CONFOUNDER)
        for member in group:
            graph.add_edge(cause, member)
    return graph


def refuse_sources(model: Model, what: str = "this command") -> None:
    """Raise unless the model has one table of all its variables."""
    if model.sources:
        raise ModelError(
            f"{what} takes one table, and the model has `source` lines",
            "check, estimate, simulate, facts, draw and report take several",
            file=model.file,
        )
