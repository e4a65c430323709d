"""A figure as DOT text, and what Graphviz makes of it."""

import re
from collections.abc import Iterable, Mapping
from html import escape

from recoverable.commands.draw.figure import (
    CONTEXT,
    FONT_SIZE,
    FRAME,
    GREY,
    INK,
    PLAIN,
    SMALL_SIZE,
    WORDS,
    Arrow,
    Figure,
    Vertex,
)
from recoverable.language.writer import annotations
from recoverable.model.mgraph import Model
from recoverable.model.names import listed
from recoverable.support.graphviz import graphviz_messages

Attributes = Mapping[str, object]


def to_dot(figure: Figure, statements: Iterable[str] = (), model: Model | None = None) -> str:
    """Return the figure as DOT.

    `statements` steer the layout. With `model`, the text says enough to read that back.
    """
    said = annotations(model, queries=True) if model else []
    lines = [
        f'node [fontname="Helvetica", fontsize={FONT_SIZE}, color="{INK}", fontcolor="{INK}", '
        "penwidth=0.8, fixedsize=true, margin=0]",
        f'edge [color="{INK}", penwidth={PLAIN.width}, arrowsize=0.6]',
        *[
            _vertex(v, _meaning(v, model) if model else {"id": i})
            for i, v in enumerate(figure.vertices)
        ],
        *[_arrow(arrow, {} if model else {"id": i}) for i, arrow in enumerate(figure.arrows)],
        *statements,
        *[f"statements={quoted('; '.join(said))}"] * bool(said),
    ]
    return "digraph mgraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def run(dot: str, program: str, file_type: str) -> bytes:
    """Return the file that a Graphviz program makes of DOT text."""
    import pygraphviz  # type: ignore[import-untyped]

    with graphviz_messages():  # the wheel's fontconfig complains of any newer one's settings
        return bytes(pygraphviz.AGraph(string=dot).draw(format=file_type, prog=program))


def rendered(figure: Figure, file_type: str, dots_per_inch: float = 72) -> bytes:
    """Return the file of a figure that has been placed already."""
    return run(to_dot(figure, [f"pad=0.08; dpi={dots_per_inch:.1f}"]), "nop2", file_type)


def to_svg(figure: Figure) -> str:
    """Return one SVG element, with no ids, so that any number can share a page."""
    svg = rendered(figure, "svg").decode()
    svg = re.sub(r'<!--.*?-->\n| id="\w+"', "", svg[svg.index("<svg") :])
    svg = svg.replace('baseline-shift="sub"', 'baseline-shift="-3"')  # browsers drop it too far
    return svg.replace("<svg", '<svg role="img" aria-label="m-graph"', 1)


def quoted(text: str) -> str:
    """Return the text as a DOT string."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _meaning(vertex: Vertex, model: Model) -> Attributes:
    name = vertex.name
    if name not in model.graph:
        return {"kind": "proxy"}
    found = {
        "kind": model.kind(name).value,
        "indicator": model.indicator_of.get(name),
        "levels": listed(model.levels.get(name, ())),
    }
    return {key: quoted(text) for key, text in found.items() if text}


def _label(text: str) -> str:
    return quoted(text.replace("&", "&amp;")).replace("\n", "\\n")  # Graphviz reads entities


def _vertex(vertex: Vertex, more: Attributes) -> str:
    look = vertex.look
    label = _label(vertex.label)
    if vertex.subscript:
        subscript = escape(vertex.subscript).replace("\\", "\\\\")
        label = f'<{vertex.label}<FONT POINT-SIZE="{SMALL_SIZE}"><SUB>{subscript}</SUB></FONT>>'
    attributes: dict[str, object] = {
        "label": label,
        "class": look.name,
        "shape": look.shape,
        "style": quoted(look.style),
        "fillcolor": quoted(look.fill),
        "width": f"{vertex.width / 72:.2f}",
        "height": f"{vertex.height / 72:.2f}",
    }
    if look is WORDS and vertex.label:  # Graphviz crashes on an empty line that is set flush left
        attributes |= {"label": label[:-1] + '\\l"', "fontsize": SMALL_SIZE}
    if look is CONTEXT:
        attributes["fontsize"] = SMALL_SIZE
    if look is FRAME:
        attributes |= {"color": quoted(GREY), "penwidth": 1.2}
    if vertex.at is not None:
        attributes["pos"] = f'"{vertex.at.real:.1f},{vertex.at.imag:.1f}!"'
    return quoted(vertex.name) + _listed({**attributes, **more})


def _arrow(arrow: Arrow, more: Attributes) -> str:
    stroke = arrow.stroke
    attributes: dict[str, object] = {"style": "dashed"} if arrow.dashed else {}
    if arrow.both_ways:
        attributes |= {"dir": "both", "constraint": "false"}
    if arrow.tail.members:  # The dot tells it from an arrow that only passes through the frame.
        attributes |= {"dir": "both", "arrowtail": "dot"}
    if arrow.recorded:
        attributes |= {"dir": "both", "arrowtail": "odiamond"}
    if stroke is not PLAIN:
        attributes |= {
            "class": stroke.name,
            "color": f'"{stroke.colour}"',
            "penwidth": stroke.width,
        }
    if arrow.implies or arrow.forces:
        lines = f'"{stroke.colour}:invis:{stroke.colour}"'
        attributes |= {"implies": "true"} if arrow.implies else {}
        attributes |= {"color": lines, "penwidth": min(stroke.width, 1.2), "arrowsize": 0.85}
    if arrow.label:
        attributes |= {"label": _label(arrow.label), "fontname": "Helvetica"}
        attributes["fontsize"] = SMALL_SIZE
    if arrow.unsettled:
        attributes |= {"arrowhead": "empty", "arrowsize": 0.85}
    attributes |= arrow.wishes
    if arrow.route:
        attributes["pos"] = f'"{arrow.route}"'
    return f"{quoted(arrow.tail.name)} -> {quoted(arrow.head.name)}" + _listed(
        {**attributes, **more}
    )


def _listed(attributes: Attributes) -> str:
    pairs = ", ".join(f"{key}={value}" for key, value in attributes.items())
    return f" [{pairs}]" if pairs else ""
