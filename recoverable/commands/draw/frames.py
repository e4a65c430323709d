"""Frames round nodes that share causes or effects, so that one arrow stands for many."""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from itertools import combinations
from typing import NamedTuple

import networkx as nx

from recoverable.commands.draw.figure import FRAME, INDICATOR, Arrow, Figure, Vertex, unused

_LEAST_SAVING = 3  # arrows; a frame is about as much to read as two
_PIERCING = 0.35  # an arrow through a frame, to one node, is harder to follow by this share
_MOST_ARROWS = 36  # more cannot keep clear of the nodes with one bend each


class _End(NamedTuple):
    """An arrow as one of its ends sees it."""

    other: Vertex
    is_outward: bool
    dashed: bool


def with_frames(figure: Figure) -> Figure | None:
    """Return a copy with frames, or None if none helps or too many arrows would be left."""
    framed = deepcopy(figure)
    if len(figure.vertices) <= _MOST_ARROWS:
        _add_frames(framed)
    return framed if len(framed.arrows) < min(len(figure.arrows), _MOST_ARROWS) else None


def _add_frames(figure: Figure) -> None:
    """Frame the nodes whose common arrows are the most, again and again."""
    causal = figure.causal_graph()
    later = {vertex: nx.descendants(causal, vertex) for vertex in causal}

    def is_unbroken(members: tuple[Vertex, ...]) -> bool:
        """Return whether no path leaves the members and comes back to them."""
        outside = {child for member in members for child in causal[member]}.difference(members)
        return all(later[child].isdisjoint(members) for child in outside)

    while True:
        ends = _ends(figure)
        merits = {}
        for group in dict.fromkeys(_candidates(figure, ends)):
            common = _common(ends, group)
            if (saving := (len(group) - 1) * len(common)) >= _LEAST_SAVING:
                own = [end for member in group for end in ends[member] if end not in common]
                merits[group] = saving - _PIERCING * sum(end.other not in group for end in own)
        best = next(filter(is_unbroken, sorted(merits, key=lambda group: -merits[group])), None)
        if best is None:
            return
        _enclose(figure, best, _common(ends, best))


def _ends(figure: Figure) -> dict[Vertex, dict[_End, Arrow]]:
    ends: dict[Vertex, dict[_End, Arrow]] = defaultdict(dict)
    for arrow in figure.arrows:
        if arrow.is_plain:
            ends[arrow.tail][_End(arrow.head, True, arrow.dashed)] = arrow
            ends[arrow.head][_End(arrow.tail, False, arrow.dashed)] = arrow
    return ends


def _common(
    ends: dict[Vertex, dict[_End, Arrow]], group: tuple[Vertex, ...]
) -> dict[_End, list[Arrow]]:
    shared = [end for end in ends[group[0]] if all(end in ends[member] for member in group)]
    return {end: [ends[member][end] for member in group] for end in shared}


def _candidates(
    figure: Figure, ends: dict[Vertex, dict[_End, Arrow]]
) -> Iterator[tuple[Vertex, ...]]:
    """Yield the nodes that have one end in common, or two. Indicators keep to themselves."""
    framed = {member for frame in figure.vertices for member in frame.members}
    sharing: dict[bool, dict[_End, list[Vertex]]] = defaultdict(lambda: defaultdict(list))
    for vertex in figure.vertices:
        if not vertex.members and vertex not in framed:
            for end in ends.get(vertex, ()):
                sharing[vertex.look is INDICATOR][end].append(vertex)
    for groups in sharing.values():
        several = list(dict.fromkeys(tuple(group) for group in groups.values() if len(group) > 1))
        yield from several
        for first, second in combinations(several, 2):
            if len(both := tuple(vertex for vertex in first if vertex in second)) > 1:
                yield both


def _enclose(figure: Figure, members: tuple[Vertex, ...], common: dict[_End, list[Arrow]]) -> None:
    taken = {vertex.name for vertex in figure.vertices}
    frame = Vertex(unused(f"frame {len(figure.vertices)}", taken), FRAME, members=members)
    figure.vertices.append(frame)
    replaced = {arrow for arrows in common.values() for arrow in arrows}
    figure.arrows = [arrow for arrow in figure.arrows if arrow not in replaced]
    for end in common:
        tail, head = (frame, end.other) if end.is_outward else (end.other, frame)
        figure.arrows.append(Arrow(tail, head, dashed=end.dashed))
