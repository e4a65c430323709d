"""Graphviz gives every vertex and arrow of a figure its place. We only say what we would like."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations, pairwise
from random import Random
from statistics import median

import networkx as nx

from recoverable.commands.draw.dot import quoted, run, to_dot
from recoverable.commands.draw.figure import (
    CONTEXT,
    INDICATOR,
    PARTLY,
    PROXY,
    Arrow,
    CannotDrawError,
    Figure,
    Vertex,
    unused,
)
from recoverable.commands.draw.routes import THROUGH_NODE, route_arrows

MOST_NODES = 300
MOST_ARROWS = 600
MOST_LAYERS_CROSSED = 10_000  # by all arrows together; Graphviz works on each crossing
_SMALL = 10  # variables
_FEW_ARROWS = 12
_PAGE = 1.25  # the height of a figure that fills a page, in widths
_WIDEST = 600  # points; shrunk to a page's 470, a wider figure has letters under 8.5 points
_ATTEMPTS = 24  # layouts of a figure with frames; each takes about 15 ms
_NO_LIMIT = "DOT text has no limit"

Positions = Mapping[str, tuple[float, float]]


def refuse_past(most: int, count: int, what: str) -> None:
    """Raise an error if the picture has more than `most` of something."""
    if count > most:
        raise CannotDrawError(
            f"a picture holds at most {most} {what}, and this one has {count:,}", _NO_LIMIT
        )


def lay_out(figure: Figure, positions: Positions) -> None:
    """Place every vertex and arrow of the figure, at the user's `positions` if there are any."""
    if not positions and _layers_crossed(figure) > MOST_LAYERS_CROSSED:
        raise CannotDrawError(
            f"the arrows of a picture may cross at most {MOST_LAYERS_CROSSED:,} layers in all",
            _NO_LIMIT,
        )
    if wishes := hints(figure, positions):
        _place(figure, wishes)
        if figure.steps and not positions and figure.size.real > _WIDEST:
            _place(figure, timeline_hints(figure, "TB"))
    else:
        _place_in_layers(figure)


def hints(figure: Figure, positions: Positions) -> list[str]:
    """Return dOT statements for a figure with positions, which are set, a timeline, or few
    vertices.
    """
    if pin(figure, positions):
        return list(pinned_hints(figure))
    if figure.steps:
        return list(timeline_hints(figure))
    return list(row_hints(figure)) if is_small(figure) else []


def is_small(figure: Figure) -> bool:
    """Say whether the figure has few enough vertices to be laid out in rows."""
    return sum(not vertex.beneath for vertex in figure.vertices) <= _SMALL


def row_hints(figure: Figure) -> Iterator[str]:
    """Yield DOT statements that put partly observed variables in a row, each over its indicator."""
    crowding = min(len(figure.arrows) / len(figure.vertices), 3)
    yield f"nodesep=0.45; ranksep={0.35 + 0.15 * crowding:.2f}; mclimit=5"
    causal = figure.causal_graph()
    causes_first = nx.lexicographical_topological_sort(causal, figure.vertices.index)
    order = {vertex: i for i, vertex in enumerate(causes_first)}
    for look in (PARTLY, INDICATOR, PROXY):
        row = [vertex for vertex in figure.vertices if vertex.look is look]
        if len(figure.arrows) > _FEW_ARROWS and _leads_back(causal, row):
            break
        if look is PARTLY and row and not _has_indicators(figure, row):
            break  # as under `at random`; a row would only bend their arrows
        row.sort(key=lambda vertex: order[vertex.beneath[-1] if vertex.beneath else vertex])
        for arrow in figure.arrows:
            if arrow.tail in row and arrow.head in row[: row.index(arrow.tail)]:
                arrow.wishes["constraint"] = "false"
        if len(row) > 1:
            yield f"{{rank=same; {_names(row)}}}"
            yield from _ties(figure, pairwise(row), "weight", 2)
    yield from _ties(figure, _stacked(figure), "weight", 20)


def timeline_hints(figure: Figure, direction: str = "LR") -> Iterator[str]:
    """Yield DOT statements that give each step a layer, with its indicators and proxies last."""
    crowding = min(len(figure.arrows) / len(figure.vertices), 4)
    yield f"rankdir={direction}; nodesep=0.4; ranksep={0.3 + 0.12 * crowding:.2f}"
    columns = [list(column) for column in figure.steps]
    column_of = {vertex: column for column in columns for vertex in column}
    for above, below in _stacked(figure):
        if above in column_of:
            column_of[below] = column_of[above]
            column_of[below].append(below)
    for column in columns:
        yield f"{{rank=same; {_names(column)}}}"
        yield from _ties(figure, pairwise(column), "weight", 2)
    lanes = [[column[-1] for column in figure.steps]]
    lanes += [[v for c in columns for v in [u for u in c if u.look is INDICATOR][:1]]]
    for lane in lanes:
        yield from _ties(figure, pairwise(lane), "weight", 50)


def pinned_hints(figure: Figure) -> Iterator[str]:
    """Yield DOT statements that stretch each axis until nothing is crowded, as dagitty does."""
    yield 'layout=neato; inputscale=72; overlap=scalexy; sep="+14,12"; esep="+9"; splines=true'
    for above, below in _stacked(figure):
        if above.at is not None and below.at is None:
            spot, taken = above.at - 60j, [v.at for v in figure.vertices if v.at is not None]
            below.at = spot if all(abs(spot - at) > 50 for at in taken) else None
    yield from _ties(figure, _stacked(figure), "len", 0.8)


def pin(figure: Figure, positions: Positions) -> bool:
    """Set the vertices that have positions, unless two nearly coincide. Say whether any was set."""
    # Halved, so that no difference of two overflows.
    given = {v: complex(*positions[v.name]) / 2 for v in figure.vertices if v.name in positions}
    if not given:
        return False
    xs, ys = [at.real for at in given.values()], [at.imag for at in given.values()]
    across = max(xs) - min(xs) or max(ys) - min(ys) or 1
    down = max(max(ys) - min(ys), across)  # a canvas is no higher than it is wide
    spots: dict[Vertex, complex] = {}
    for vertex, at in given.items():
        spot = complex((at.real - min(xs)) / across, (max(ys) - at.imag) / down)
        if all(abs(spot - other) > 0.01 for other in spots.values()):
            spots[vertex] = spot
    pairs = [(a.tail, a.head) for a in figure.arrows if a.tail in spots and a.head in spots]
    lengths = [abs(spots[a] - spots[b]) for a, b in pairs or combinations(spots, 2)]
    scale = min(55 + 35 * len(pairs) / len(spots), 220) / median(lengths or [1])
    for vertex, spot in spots.items():
        vertex.at = spot * scale
    return True


def _leads_back(causal: nx.DiGraph[Vertex], row: list[Vertex]) -> bool:
    """Whether a path leaves the row and returns, so that one of its arrows would point up."""
    outside = {child for vertex in row for child in causal[vertex]}.difference(row)
    return any(not nx.descendants(causal, vertex).isdisjoint(row) for vertex in outside)


def _has_indicators(figure: Figure, row: list[Vertex]) -> bool:
    return set(row) <= {above for vertex in figure.vertices for above in vertex.beneath}


def _stacked(figure: Figure) -> list[tuple[Vertex, Vertex]]:
    return [(vertex.beneath[0], vertex) for vertex in figure.vertices if vertex.beneath]


def _ties(
    figure: Figure, pairs: Iterable[tuple[Vertex, Vertex]], attribute: str, value: float
) -> Iterator[str]:
    """An unseen edge for each pair, unless there is an arrow, which a second edge would bend."""
    arrows = {(arrow.tail, arrow.head): arrow for arrow in reversed(figure.arrows)}
    for tail, head in pairs:
        if arrow := arrows.get((tail, head)):
            arrow.wishes |= {attribute: value, "constraint": "true"}
        else:
            yield f"{quoted(tail.name)} -> {quoted(head.name)} [style=invis, {attribute}={value}]"


def _place_in_layers(figure: Figure) -> None:
    """Causes come before effects, down or across, as fits a page better."""
    most_parents = max(Counter(arrow.head for arrow in figure.arrows).values(), default=0)
    sizes = {}
    for direction in ("TB", "LR"):
        hints = f"pack=12; nodesep=0.18; rankdir={direction}"
        _place(figure, [hints, "ranksep=0.4; splines=false; mclimit=0.2; nslimit=1"])
        width, height = figure.size.real, figure.size.imag
        # Edges that fan out widely, or meet in one node, need more room between the layers.
        fan = width / height if direction == "TB" else height / width
        gap = min(max(0.4, 0.3 * fan, 0.1 * most_parents), 1.2)
        sizes[f"{hints}; ranksep={gap:.2f}"] = max(width, height / _PAGE)
    effort = min(400 / (1 + len(figure.arrows)), 4)
    best = min(sizes, key=lambda hints: sizes[hints])
    _place(figure, [best, f"mclimit={effort:.2f}; nslimit={5 * effort:.2f}"])


def _layers_crossed(figure: Figure) -> int:
    graph = figure.causal_graph()
    layer = {v: i for i, row in enumerate(nx.topological_generations(graph)) for v in row}
    for root in [vertex for vertex in graph if not layer[vertex]]:
        layer[root] = min((layer[child] for child in graph[root]), default=1) - 1
    return sum(abs(layer[arrow.head] - layer[arrow.tail]) for arrow in figure.arrows)


def lay_out_frames(figure: Figure) -> bool:
    """Place a figure with frames, and return whether its arrows keep clear of its nodes.

    Both directions and several orders of the nodes are tried, and the easiest to follow is kept.
    """
    causal, layers = figure.causal_graph(), {}
    clusters = ["newrank=true"]
    for vertex in figure.vertices:
        generations = nx.topological_generations(causal.subgraph(vertex.leaves))
        layers[vertex] = [[v for v in vertex.leaves if v in layer] for layer in generations]
        if vertex.members:
            clusters.append(f"subgraph {_cluster(vertex)} {{margin=8; {_names(vertex.members)}}}")
            if not figure.steps:
                clusters += [f"{{rank=same; {_names(layer)}}}" for layer in layers[vertex]]

    def attempt(seed: int) -> float:
        """Graphviz joins only nodes: an arrow leaves a frame's last layer, and enters its first."""
        random, direction = Random(seed), ("LR", "TB")[seed % 2]
        arrows = [
            replace(
                a, tail=random.choice(layers[a.tail][-1]), head=random.choice(layers[a.head][0])
            )
            for a in random.sample(figure.arrows, len(figure.arrows))
        ]
        order = random.sample(figure.vertices, len(layers))
        joined = replace(figure, vertices=order, arrows=arrows)
        spacing = f"rankdir={direction}; nodesep=0.3; ranksep=0.55"
        wishes = timeline_hints(joined, direction) if figure.steps else [spacing]
        _place(joined, [*wishes, *clusters, "splines=line"])
        figure.low, figure.high = joined.low, joined.high
        return route_arrows(figure) * max(figure.size.real / _WIDEST, 1) ** 3

    attempt(min(range(_ATTEMPTS), key=attempt))
    curves = [point(word) for arrow in figure.arrows for word in arrow.route.split()]
    for arrow in filter(lambda arrow: arrow.label, figure.arrows):
        curves += [arrow.label_at + side * arrow.label_size / 2 for side in (1, -1)]
    xs, ys = zip(*((at.real, at.imag) for at in [figure.low, figure.high, *curves]), strict=True)
    figure.low, figure.high = complex(min(xs), min(ys)), complex(max(xs), max(ys))
    return route_arrows(figure) < THROUGH_NODE


def _cluster(frame: Vertex) -> str:
    return quoted(f"cluster {frame.name}")


def _names(vertices: Iterable[Vertex]) -> str:
    return " ".join(quoted(vertex.name) for vertex in vertices)


def _place(figure: Figure, hints: Iterable[str]) -> None:
    """Graphviz sees blanks of a fixed size, so that it reads no font."""
    nodes = [vertex for vertex in figure.vertices if not vertex.members]
    frames = {_cluster(vertex): vertex for vertex in figure.vertices if vertex.members}
    blanks = [replace(vertex, label="", subscript="") for vertex in nodes]
    unrouted = Figure(blanks, [_with_room(arrow) for arrow in figure.arrows])
    found = json.loads(run(to_dot(unrouted, hints), "dot", "json0"))
    for node in found["objects"]:
        if "pos" in node:
            nodes[int(node["id"])].at = point(node["pos"])
        elif frame := frames.get(quoted(node["name"])):
            low, high = _corners(node["bb"])
            frame.at, frame.width, frame.height = (
                (low + high) / 2,
                (high - low).real,
                (high - low).imag,
            )
    for edge in found.get("edges", ()):
        if edge.get("style") != "invis":
            arrow = figure.arrows[int(edge["id"])]
            arrow.route, arrow.label_at = edge.get("pos", ""), point(edge.get("lp", "0,0"))
    figure.low, figure.high = _corners(found["bb"])


def _with_room(arrow: Arrow) -> Arrow:
    """Return the arrow with no route, and a blank of the right size in place of its label."""
    size = f'FIXEDSIZE="TRUE" WIDTH="{arrow.label_size.real:g}" HEIGHT="{arrow.label_size.imag:g}"'
    blank = {"label": f'<<TABLE BORDER="0" {size}><TR><TD></TD></TR></TABLE>>'}
    return replace(arrow, route="", label="", wishes=arrow.wishes | (blank if arrow.label else {}))


def set_labels(figure: Figure) -> None:
    """Turn each label of a placed figure into a vertex, where the layout has left room for it."""
    taken = {vertex.name for vertex in figure.vertices}
    for arrow in [arrow for arrow in figure.arrows if arrow.label]:
        name, size = unused(f"label {len(figure.vertices)}", taken), arrow.label_size
        words = Vertex(name, CONTEXT, arrow.label, "", size.real, size.imag, at=arrow.label_at)
        figure.vertices.append(words)
        arrow.label = ""


def _corners(box: str) -> tuple[complex, complex]:
    left, bottom, right, top = map(float, box.split(","))
    return complex(left, bottom), complex(right, top)


def point(text: str) -> complex:
    """Return a Graphviz position, "x,y", as a complex number."""
    x, y = text.split(",")[-2:]
    return complex(float(x), float(y))
