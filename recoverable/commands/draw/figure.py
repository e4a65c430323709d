"""What a drawing holds. Lengths are in points; a place is x + yj, with y growing upward."""

from __future__ import annotations

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple
from unicodedata import combining, east_asian_width

import networkx as nx

from recoverable.model.mgraph import Edge, Kind, Model, timeline_edges
from recoverable.support.errors import ModelError
from recoverable.support.frozen import FrozenDict
from recoverable.support.wording import abridged

FONT_SIZE = 11
SMALL_SIZE = 9  # the key
INK = "#22262b"
GREY = "#8b929b"
_SURE, _LIKELY = 0.9, 0.6


class CannotDrawError(ModelError):
    """The model is sound, but there can be no picture of it."""


class Look(NamedTuple):
    """`shape` and `style` are Graphviz's. A label of width w needs `stretch` * w + `margin`."""

    name: str
    meaning: str
    shape: str
    style: str
    fill: str
    stretch: float = 1
    margin: float = 14

    def __deepcopy__(self, memo: object) -> Look:
        return self  # looks are told apart by identity


OBSERVED = Look("observed", "fully observed", "box", "filled", "#f1f2f4")
PARTLY = Look("partly", "partly observed", "box", "filled,rounded", "#c9e2f6", margin=18)
INDICATOR = Look("indicator", "missingness indicator", "hexagon", "filled", "#fde9b8", 1.3, 16)
LATENT = Look("latent", "latent", "ellipse", "filled,dashed", "#ffffff", 1.15)
PROXY = Look("proxy", "proxy", "parallelogram", "filled", "#e3f1df", 1.4, 16)
SELECTION = Look(
    "selection", "selection into the data", "invtrapezium", "filled", "#e6dcf3", 1.4, 18
)
SHARED = Look(
    "shared", "several, each with all these arrows", "box3d", "filled", "#f1f2f4", margin=20
)
SOURCE = Look(
    "source", "a source, and what differs there", "box", "filled,dashed", "#e3f1df", margin=18
)
FRAME = Look("frame", "an arrow at a frame is one at each node inside", "box", "solid", "#ffffff")
WORDS = Look("words", "", "plaintext", "solid", "#ffffff")
CONTEXT = Look("context", "", "plaintext", "solid", "#ffffff")  # the words beside an arrow
LOOKS = (OBSERVED, SHARED, PARTLY, INDICATOR, SELECTION, LATENT, PROXY, SOURCE, FRAME)

_LOOK_OF = {
    Kind.OBSERVED: OBSERVED,
    Kind.PARTLY_OBSERVED: PARTLY,
    Kind.INDICATOR: INDICATOR,
    Kind.SELECTION: SELECTION,
}


class Stroke(NamedTuple):
    name: str
    colour: str
    width: float

    def __deepcopy__(self, memo: object) -> Stroke:
        return self


PLAIN = Stroke("plain", INK, 0.8)
BLAMED = Stroke("blamed", "#d5400a", 2.2)
RECORDING = Stroke("recording", GREY, 0.6)  # into a proxy
SURE, DOUBTFUL = Stroke("sure", INK, 1.7), Stroke("doubtful", GREY, 0.6)


class EdgeSupport(NamedTuple):
    """How far data bear an edge out, from 0 to 1, and whether they leave its direction open."""

    weight: float
    unsettled: bool = False


@dataclass(eq=False)
class Vertex:
    """A node, or a frame round its `members`.

    `beneath` holds those that it belongs under: an indicator's variables, for one.
    """

    name: str
    look: Look
    label: str = ""
    subscript: str = ""
    width: float = 16
    height: float = 16
    beneath: tuple[Vertex, ...] = ()
    at: complex | None = None
    members: tuple[Vertex, ...] = ()

    @property
    def leaves(self) -> list[Vertex]:
        """The nodes that it stands for: a frame's members, or a node itself."""
        return list(self.members or [self])

    @property
    def written(self) -> str:
        return "_".join(filter(None, (self.label, self.subscript)))


@dataclass(eq=False)
class Arrow:
    """An edge, which may be `recorded` (`X* -> Y`), or be `label`led with a context.

    `wishes` are attributes for the layout. `route` is Graphviz's `pos`, a Bézier spline.
    """

    tail: Vertex
    head: Vertex
    stroke: Stroke = PLAIN
    dashed: bool = False
    both_ways: bool = False
    implies: bool = False
    unsettled: bool = False
    forces: bool = False
    recorded: bool = False
    label: str = ""
    wishes: dict[str, object] = field(default_factory=dict)
    route: str = ""
    label_at: complex = 0j

    @property
    def marks(self) -> tuple[bool | str, ...]:
        return self.both_ways, self.implies, self.unsettled, self.forces, self.recorded, self.label

    @property
    def label_size(self) -> complex:
        lines = self.label.split("\n")
        widest = max(text_width(line, SMALL_SIZE) for line in lines)
        return complex(round(widest) + 10, (SMALL_SIZE + 2) * len(lines))

    @property
    def is_plain(self) -> bool:
        """Whether it has no mark of its own, which would be lost if it were abridged."""
        return self.stroke is PLAIN and not any(self.marks)


@dataclass
class Figure:
    """`timelines` are lists of steps. Once it is placed, `low` and `high` are its corners."""

    vertices: list[Vertex] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    timelines: list[list[list[Vertex]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    low: complex = 0j
    high: complex = 0j

    @property
    def size(self) -> complex:
        return self.high - self.low

    @property
    def steps(self) -> list[list[Vertex]]:
        """Those of the longest timeline, which sets the layout."""
        return max(self.timelines, key=len, default=[])

    def causal_graph(self) -> nx.DiGraph[Vertex]:
        """Return the nodes and one-way arrows, with those of a frame given to each node in it."""
        graph: nx.DiGraph[Vertex] = nx.DiGraph()
        graph.add_nodes_from(vertex for vertex in self.vertices if not vertex.members)
        for arrow in self.arrows:
            if not arrow.both_ways:
                graph.add_edges_from(product(arrow.tail.leaves, arrow.head.leaves))
        return graph


def figure_of(
    model: Model,
    blame: Collection[Edge] = (),
    proxies: bool = False,
    labels: Mapping[str, str] = FrozenDict(),
    support: Mapping[Edge, EdgeSupport] = FrozenDict(),
) -> Figure:
    """Return a model's vertices and arrows, unplaced. A confounder of two is a double arrow."""
    graph, implications = model.graph, set(model.implications)
    pairs = [cause for cause in model.confounders if graph.out_degree(cause) == 2]
    drawn = {name: _vertex(name, model.kind(name), labels.get(name, name)) for name in graph}
    for cause in pairs:
        del drawn[cause]
    for variable, indicator in model.indicator_of.items():
        drawn[indicator].beneath += (drawn[variable],)

    def stroke(*edges: Edge) -> Stroke:
        if all(edge in blame for edge in edges):
            return BLAMED
        if edges[0] not in support:
            return PLAIN
        weight = support[edges[0]].weight
        return SURE if weight >= _SURE else PLAIN if weight >= _LIKELY else DOUBTFUL

    contexts = _contexts(model)
    forcing = {rule.edge for rule in model.rules} - implications
    recorded = {(tie.tail, tie.head) for tie in model.ties if model.is_through_proxy(tie)}
    arrows = [
        Arrow(
            drawn[a],
            drawn[b],
            stroke((a, b)),
            dashed=model.kind(a) is Kind.CONFOUNDER,
            implies=(a, b) in implications,
            unsettled=(a, b) in support and support[a, b].unsettled,
            forces=(a, b) in forcing,
            recorded=(a, b) in recorded,
            label="\n".join(contexts.get((a, b), ())),
        )
        for a, b in graph.edges
        if a in drawn
    ]
    for cause in pairs:
        a, b = graph.successors(cause)
        arrows.append(Arrow(drawn[a], drawn[b], stroke((cause, a), (cause, b)), True, True))
    for variable, indicator in model.indicator_of.items() if proxies else ():
        proxy = labelled(unused(f"{variable}*", drawn), PROXY, f"{variable}*")
        proxy.beneath = (drawn[indicator], drawn[variable])
        drawn[proxy.name] = proxy
        arrows += [Arrow(parent, proxy, RECORDING) for parent in proxy.beneath]
    whole = [t for t in model.timelines if all(edge in graph.edges for edge in timeline_edges(t))]
    timelines = [[[drawn[name] for name in step] for step in steps] for steps in whole]
    notes = [f"known for everyone: the joint of {abridged(table, 5)}" for table in model.population]
    notes += [
        f"{time} is censored, and {model.indicator_of[time]} is the time of loss"
        for time in model.censored
    ]
    return Figure(list(drawn.values()), arrows, timelines, notes)


def add_sources(figure: Figure, model: Model) -> None:
    """Add each source's line, and its node of a selection diagram (Pearl and Bareinboim 2014)."""
    drawn = {vertex.name: vertex for vertex in figure.vertices}
    for source in model.sources:
        starred = [name + "*" * (name in source.blank) for name in source.of]
        given = [f"do({abridged(source.do, 5)})"] * bool(source.do)
        given += [abridged(source.given, 5)] * bool(source.given)
        given += [f"{node}=true" for node in source.selected]
        law = " | ".join(filter(None, [abridged(starred, 6), ", ".join(given)]))
        figure.notes.append(f"{source.name}: P({law})")
        if source.differs:
            vertex = labelled(unused(source.name, drawn), SOURCE, source.name)
            figure.vertices.append(drawn.setdefault(vertex.name, vertex))
            figure.arrows += [Arrow(vertex, drawn[name], dashed=True) for name in source.differs]


def _contexts(model: Model) -> dict[Edge, list[str]]:
    """Return the lines of text beside each edge that forces a value, or has an `unless`."""
    found: dict[Edge, list[str]] = {}
    for rule in model.rules[len(model.implications) :]:
        found.setdefault(rule.edge, []).append(f"if {rule.when.value}, then {rule.then.value}")
    for tie in model.ties:
        if not model.is_through_proxy(tie):
            found.setdefault((tie.tail, tie.head), []).append(f"unless {'='.join(tie.unless)}")
    return found


def unused(name: str, taken: Container[str]) -> str:
    """Return the name, with primes until it is not taken."""
    while name in taken:
        name += "'"
    return name


def text_width(text: str, size: float) -> float:
    """Return a little more than sans-serif fonts need. No font is read, so machines agree."""
    return size * sum(map(_ems, text))


def _ems(letter: str) -> float:
    if combining(letter):
        return 0
    if east_asian_width(letter) in "WF" or letter in "mwMW%@":
        return 0.92 if letter.isascii() else 1
    if letter in "fijlrtI .,:;'|!()-*":
        return 0.36
    return 0.72 if letter.isupper() else 0.61


def _vertex(name: str, kind: Kind, label: str) -> Vertex:
    if kind is Kind.CONFOUNDER:
        return Vertex(name, LATENT)
    if kind is Kind.INDICATOR and label.startswith(("M_", "R_")) and label[2:]:
        return labelled(name, INDICATOR, label[0], label[2:])
    return labelled(name, _LOOK_OF.get(kind, LATENT), label)


def labelled(name: str, look: Look, label: str, subscript: str = "") -> Vertex:
    """Return a vertex that is large enough for its label."""
    lines = label.split("\n")
    text = max(text_width(line, FONT_SIZE) for line in lines) + text_width(subscript, SMALL_SIZE)
    width = round(max(look.stretch * text + look.margin, 32))
    return Vertex(name, look, label, subscript, width, 11 + 13 * len(lines) + 4 * (look is SHARED))
