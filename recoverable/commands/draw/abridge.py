"""Makes a figure legible without losing what it says: the key tells of what is left out."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from math import ceil, sqrt

from recoverable.commands.draw.figure import (
    BLAMED,
    OBSERVED,
    PROXY,
    SHARED,
    Arrow,
    Figure,
    Vertex,
    labelled,
)
from recoverable.model.mgraph import Model
from recoverable.support.wording import abridged

_FEWEST_DROPPED = 2  # one is less to read than the key's line about it
_MOST_NAMED = 3  # more would make the key wider than most figures
CROWDED = 20  # arrows, past which even two variables share a box, and frames are drawn


def drop_at_random(figure: Figure, model: Model) -> None:
    """Put a note in place of each `at random`'s arrows, and of the indicators that have no more."""
    for names, edges, _ in model.at_random:
        _drop_edges(figure, set(edges))
        is_all = len(names) == len(model.indicator_of) > _MOST_NAMED
        which = "each partly observed variable" if is_all else abridged(names, 2 * _MOST_NAMED)
        figure.notes.append(f"missing at random, given all that was recorded: {which}")
    said = {model.indicator_of[name] for each in model.at_random for name in each.names}
    said -= {end.name for arrow in figure.arrows for end in (arrow.tail, arrow.head)}
    figure.vertices = [vertex for vertex in figure.vertices if vertex.name not in said]
    steps = [[[v for v in step if v.name not in said] for step in t] for t in figure.timelines]
    figure.timelines = [timeline for timeline in steps if all(timeline)]


def join_recorded_arrows(figure: Figure, model: Model) -> None:
    """Draw `X* -> Y` as one arrow: from the proxy if that is drawn, and else from X, marked."""
    proxies = {v.beneath[-1]: v for v in figure.vertices if v.look is PROXY}
    recorded = [arrow for arrow in figure.arrows if arrow.recorded]
    implied = {(model.indicator_of[a.tail.name], a.head.name) for a in recorded}
    _drop_edges(figure, implied - {rule.edge for rule in model.rules})
    for arrow in recorded:
        if arrow.tail in proxies:
            arrow.tail, arrow.recorded = proxies[arrow.tail], False


def _drop_edges(figure: Figure, edges: Container[tuple[str, str]]) -> None:
    figure.arrows = [
        a
        for a in figure.arrows
        if a.both_ways or a.stroke is BLAMED or (a.tail.name, a.head.name) not in edges
    ]


def drop_long_arrows(figure: Figure) -> None:
    """Keep only those of a timeline's arrows that lead to the next step."""
    for steps in figure.timelines:
        step = {vertex: i for i, vertices in enumerate(steps) for vertex in vertices}
        long = [a for a in _plain(figure) if step.get(a.head, -1) > step.get(a.tail, len(step)) + 1]
        last = steps[-1][-1].written.replace("\n", " ")
        _drop(figure, long, f"an arrow from each step to every later one, as far as {last}")


def drop_inherited_arrows(figure: Figure) -> None:
    """Drop the causes that an indicator has, under dropout, from the one that forces it."""
    causes: dict[Vertex, set[Vertex]] = defaultdict(set)
    inherited: dict[Vertex, set[Vertex]] = defaultdict(set)
    for arrow in figure.arrows:
        if not arrow.both_ways and not arrow.implies:
            causes[arrow.head].add(arrow.tail)
    for arrow in figure.arrows:
        if arrow.implies:
            inherited[arrow.head] |= causes[arrow.tail]
    heirs = {head: tails for head, tails in inherited.items() if tails <= causes[head]}
    again = [arrow for arrow in _plain(figure) if arrow.tail in heirs.get(arrow.head, ())]
    some = abridged([heir.written for heir in heirs], 40)
    whose = "each forced indicator" if len(heirs) == len(inherited) else some
    _drop(figure, again, f"arrows into {whose} from the causes of the one that forces it")


def _plain(figure: Figure) -> list[Arrow]:
    return [a for a in figure.arrows if a.is_plain]


def _drop(figure: Figure, arrows: list[Arrow], what: str) -> None:
    if len(gone := set(arrows)) >= _FEWEST_DROPPED:
        figure.arrows = [arrow for arrow in figure.arrows if arrow not in gone]
        figure.notes.append(f"not drawn: {what}")


def share_boxes(figure: Figure, kept_apart: Container[str]) -> None:
    """Merge fully observed causes that have the same arrows, in and out, into one box."""
    ends: dict[Vertex, set[object]] = defaultdict(set)
    for a in figure.arrows:
        ends[a.tail].add(("to", a.head, a.stroke, a.marks))
        ends[a.head].add(("from", a.tail, a.stroke, a.marks))
    step = {vertex: i for i, column in enumerate(figure.steps) for vertex in column}
    causes = {arrow.tail for arrow in figure.arrows}
    alike = defaultdict(list)
    for vertex in figure.vertices:
        if vertex.look is OBSERVED and vertex in causes and vertex.name not in kept_apart:
            alike[frozenset(ends[vertex]), step.get(vertex)].append(vertex)
    box: dict[Vertex, Vertex] = {}
    for members in alike.values():
        if len(members) >= (2 if len(figure.arrows) > CROWDED else 3):
            box |= dict.fromkeys(members, _box([member.name for member in members]))

    def boxed(vertices: list[Vertex]) -> list[Vertex]:
        return list(dict.fromkeys(box.get(vertex, vertex) for vertex in vertices))

    arrows = [
        replace(a, tail=box.get(a.tail, a.tail), head=box.get(a.head, a.head))
        for a in figure.arrows
    ]
    figure.arrows = list({(a.tail, a.head, a.both_ways): a for a in arrows}.values())
    figure.vertices = boxed(figure.vertices)
    figure.timelines = [list(map(boxed, steps)) for steps in figure.timelines]


def _box(names: list[str]) -> Vertex:
    across = ceil(sqrt(len(names)) / 2)
    lines = [", ".join(names[i : i + across]) for i in range(0, len(names), across)]
    return labelled(names[0], SHARED, ",\n".join(lines))
