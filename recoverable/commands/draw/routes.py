"""Arrows for a figure with frames, which Graphviz cannot route: straight, or bent just enough."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from recoverable.commands.draw.figure import INDICATOR, LATENT, Arrow, Figure, Vertex

Places = NDArray[np.complex128]

_ALONG = np.linspace(0, 1, 121)
_BENDS = np.array([0, 0.15, -0.15, 0.3, -0.3, 0.5, -0.5, 0.75, -0.75])  # in lengths of the arrow
_CLEARANCE = 4
_HEAD, _DOT = 7, 5  # the lengths of an arrowhead, and of the mark where an arrow leaves a frame
_APART = 14  # between the ends of arrows on a frame, and from its corners

# What a reader minds, in points of an arrow's length.
THROUGH_NODE, _THROUGH_FRAME, _CROSSING, _BEND = 10**5, 300, 60, 150


def route_arrows(figure: Figure) -> float:
    """Give each arrow of a placed figure its route. Return how hard they are to follow."""
    taken: list[complex] = []
    cost, lines = 0.0, {}
    for arrow in sorted(figure.arrows, key=lambda a: abs((a.head.at or 0) - (a.tail.at or 0))):
        start, end = _end(arrow.tail, arrow.head, taken), _end(arrow.head, arrow.tail, taken)
        controls = (start + end) / 2 + 1j * _BENDS * (end - start)
        curves = _quadratic(start, controls[:, None], end, _ALONG)
        costs = abs(end - start) + _BEND * abs(_BENDS) + _obstructions(figure, arrow, curves)
        best = costs.argmin()
        is_free = ~(_inside(arrow.tail, curves[best]) | _inside(arrow.head, curves[best]))
        free = curves[best][is_free] if is_free.sum() > 1 else curves[best]
        mark = _HEAD * (arrow.both_ways or arrow.recorded) + _DOT * bool(arrow.tail.members)
        arrow.route = _spline(free, mark)
        cost += costs[best]
        lines[arrow] = free
    cost += sum(_place_label(figure, arrow, lines) for arrow in figure.arrows if arrow.label)
    return cost + _CROSSING * sum(_cross(a, b) for a, b in combinations(lines.values(), 2))


def _place_label(figure: Figure, arrow: Arrow, lines: dict[Arrow, Places]) -> float:
    """Set the label beside its arrow, where it hides least. Return what that costs a reader."""
    half, line = arrow.label_size / 2, lines[arrow]
    sides = np.array([half.real, -half.real, 1j * (half.imag + 2), -1j * (half.imag + 2)])
    places = (line[::4, None] + sides).ravel()

    def covers(apart: Places, size: complex) -> NDArray[np.bool_]:
        reach = half + size / 2
        return (abs(apart.real) < reach.real) & (abs(apart.imag) < reach.imag)

    costs = abs(places - line[len(line) // 2])
    boxes = [(v.at or 0j, complex(v.width, v.height)) for v in figure.vertices if not v.members]
    earlier = figure.arrows[: figure.arrows.index(arrow)]
    for at, size in boxes + [(a.label_at, a.label_size) for a in earlier if a.label]:
        costs += THROUGH_NODE * covers(places - at, size)
    for other in lines.values():
        costs += _THROUGH_FRAME * covers(places[:, None] - other, -4).any(1)
    arrow.label_at = places[costs.argmin()]
    return float(costs.min())


def _end(vertex: Vertex, other: Vertex, taken: list[complex]) -> complex:
    """Return a node's middle, or the free place on a frame that is nearest the other end."""
    if not vertex.members:
        return vertex.at or 0j
    border = _border(vertex)
    facing = _border(other) if other.members else np.array([other.at])
    distance = abs(border[:, None] - facing).min(1) + abs(border - (other.at or 0)) / 10
    is_crowded = (abs(border[:, None] - np.array(taken)) < _APART).any(1)
    taken.append(border[np.lexsort((distance, is_crowded))[0]])
    return taken[-1]


def _border(frame: Vertex) -> Places:
    across, down = frame.width / 2, frame.height / 2
    xs, ys = (np.arange(_APART - half, half - _APART, 2) for half in (across, down))
    sides = xs + 1j * down, xs - 1j * down, 1j * ys + across, 1j * ys - across
    return np.asarray(np.concatenate(sides) + (frame.at or 0j), complex)


def _quadratic(start: complex, control: Places, end: complex, t: NDArray[np.float64]) -> Places:
    return np.asarray((1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end, complex)


def _inside(vertex: Vertex, places: Places, margin: float = -0.1) -> NDArray[np.bool_]:
    apart = places - (vertex.at or 0j)
    x = abs(apart.real) / (vertex.width / 2 + margin)
    y = abs(apart.imag) / (vertex.height / 2 + margin)
    if vertex.look is LATENT:
        return np.hypot(x, y) < 1
    return (y < 1) & (x + (vertex.look is INDICATOR) * y / 2 < 1)


def _obstructions(figure: Figure, arrow: Arrow, curves: Places) -> NDArray[np.float64]:
    cost = np.zeros(len(curves))
    for vertex in figure.vertices:
        if vertex in (arrow.tail, arrow.head):
            if vertex.members:
                cost += _THROUGH_FRAME * _inside(vertex, curves, -1).any(1)
        elif not vertex.members:
            cost += THROUGH_NODE * _inside(vertex, curves, _CLEARANCE).any(1)
        elif arrow.tail not in vertex.members and arrow.head not in vertex.members:
            cost += _THROUGH_FRAME * _inside(vertex, curves, _CLEARANCE).any(1)
    return cost


def _cross(first: Places, second: Places) -> bool:
    """Return whether two curves meet, or all but."""
    return bool(abs(first[::2, None] - second[::2]).min() < 3)


def _spline(curve: Places, tail_mark: float) -> str:
    """Return Graphviz's `pos` for a parabola: the tips, then a Bézier curve that stops short."""
    is_shaft = (abs(curve - curve[-1]) >= _HEAD) & (abs(curve - curve[0]) >= tail_mark)
    shaft = curve[is_shaft] if is_shaft.any() else curve[:1]
    start, end = shaft[0], shaft[-1]
    control = shaft[(len(shaft) - 1) // 2] + shaft[len(shaft) // 2] - (start + end) / 2
    places = [start, (start + 2 * control) / 3, (end + 2 * control) / 3, end]
    tips = [f"e,{_text(curve[-1])}", *[f"s,{_text(curve[0])}"] * bool(tail_mark)]
    return " ".join([*reversed(tips), *map(_text, places)])


def _text(place: complex) -> str:
    return f"{place.real:.1f},{place.imag:.1f}"
