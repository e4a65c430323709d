"""A placed figure as TikZ, with styles and named nodes, so that it can be edited by hand."""

from recoverable.commands.draw.figure import (
    CONTEXT,
    FONT_SIZE,
    FRAME,
    GREY,
    INDICATOR,
    INK,
    LATENT,
    OBSERVED,
    PARTLY,
    PROXY,
    SELECTION,
    SHARED,
    SMALL_SIZE,
    SOURCE,
    WORDS,
    Arrow,
    CannotDrawError,
    Figure,
    Look,
    Stroke,
    Vertex,
)
from recoverable.commands.draw.layout import point
from recoverable.formula.latex import escaped

_LIBRARIES = r"\usetikzlibrary{arrows.meta, shapes.geometric, shapes.misc, shapes.symbols}"
_LARGEST = 16_000  # TeX has no length above 16,383 points
_MARGIN = 4 + 4j
_SHAPES = {
    OBSERVED: "rectangle",
    PARTLY: "rounded rectangle",
    INDICATOR: "signal, signal to=east and west, signal pointer angle=106",
    LATENT: "ellipse, densely dashed",
    SOURCE: "rectangle, densely dashed",
    SHARED: "rectangle, double, align=center, inner sep=3pt",
    SELECTION: "trapezium, trapezium angle=110, trapezium stretches body",
    PROXY: "trapezium, trapezium left angle=70, trapezium right angle=110, "
    "trapezium stretches body",
}
_WIDE_LETTERS = r"""% Some names need xelatex or lualatex, and a font that has their letters.
\usepackage{fontspec}
\IfFontExistsTF{Noto Serif CJK SC}{\setmainfont{Noto Serif CJK SC}}{}
\tracinglostchars=3"""


def to_tikz(figure: Figure) -> str:
    r"""Return one `tikzpicture`, for `\input`."""
    if max(figure.size.real, figure.size.imag) > _LARGEST:
        raise CannotDrawError("the picture is larger than TeX allows", "draw it as PDF or SVG")
    names = {vertex: f"(n{i})" for i, vertex in enumerate(figure.vertices, 1)}
    styles = [
        f"vertex/.style={{draw={_colour(INK)}, line width=0.7pt, inner sep=0pt}}",
        *map(_vertex_style, dict.fromkeys(vertex.look for vertex in figure.vertices)),
        *map(_arrow_style, dict.fromkeys(arrow.stroke for arrow in figure.arrows)),
    ]
    corners = _point(figure.low - _MARGIN), _point(figure.high + _MARGIN)
    lines = [
        rf"% Needs \usepackage{{amsmath, tikz}} and {_LIBRARIES}",
        rf"\begin{{tikzpicture}}[x=1pt, y=1pt, font={_font(FONT_SIZE)},",
        *[f"    {style}," for style in styles],
        "  ]",
        rf"  \useasboundingbox {corners[0]} rectangle {corners[1]};",
        *[_vertex(vertex, name) for vertex, name in names.items()],
        *[_arrow(arrow, names[arrow.tail], names[arrow.head]) for arrow in figure.arrows],
    ]
    return "\n".join([*lines, "\\end{tikzpicture}\n"])


def to_document(figure: Figure) -> str:
    """Return the picture as a file that compiles by itself, to a page of its own size."""
    picture = to_tikz(figure).partition("\n")[2]
    paper = figure.size + 2.5 * _MARGIN
    size = f"paperwidth={paper.real:.0f}pt, paperheight={paper.imag:.0f}pt"
    lines = [
        r"\documentclass{article}",
        rf"\usepackage[{size}, margin=0pt]{{geometry}}",
        r"\usepackage{amsmath, tikz}",
        _LIBRARIES,
        *[_WIDE_LETTERS] * (max(picture) > "\u017f"),
        r"\pagestyle{empty}",
        r"\begin{document}",
        rf"\noindent{picture}\end{{document}}",
    ]
    return "\n".join(lines) + "\n"


def _vertex_style(look: Look) -> str:
    if look is WORDS:
        return f"words/.style={{anchor=mid west, inner sep=0pt, font={_font(SMALL_SIZE)}}}"
    if look is CONTEXT:
        return f"context/.style={{align=center, inner sep=0pt, font={_font(SMALL_SIZE)}}}"
    if look is FRAME:
        return f"frame/.style={{vertex, draw={_colour(GREY)}, line width=1.2pt}}"
    return f"{look.name}/.style={{vertex, {_SHAPES[look]}, fill={_colour(look.fill)}}}"


def _arrow_style(stroke: Stroke) -> str:
    length = 5 + 1.8 * stroke.width
    tip = f"Triangle[length={length:.1f}pt, width={length * 0.76:.1f}pt]"
    style = f"draw={_colour(stroke.colour)}, line width={stroke.width}pt, >={{{tip}}}"
    return f"{stroke.name}/.style={{{style}}}"


def _vertex(vertex: Vertex, name: str) -> str:
    at, label = vertex.at or 0, escaped(vertex.label, upright=vertex.look is WORDS)
    style = f"{vertex.look.name}, minimum width={vertex.width:g}pt"
    style += f", minimum height={vertex.height:g}pt"
    if vertex.look is WORDS:
        at, style = at - vertex.width / 2, WORDS.name
    elif vertex.look is CONTEXT:
        label = r"$\\$".join(escaped(line, upright=True) for line in vertex.label.split("\n"))
    elif vertex.look is PROXY and label:
        label = f"{escaped(vertex.label[:-1])}^{{*}}"
    elif vertex.look is SHARED:
        label = r"$\\$".join(map(escaped, vertex.label.split("\n")))
    elif vertex.subscript:
        label += f"_{{{escaped(vertex.subscript)}}}"
    return rf"  \node[{style}] {name} at {_point(at)} {{{label and f'${label}$'}}};"


def _arrow(arrow: Arrow, tail: str, head: str) -> str:
    style = f"{arrow.stroke.name}, {'<->' if arrow.both_ways else '->'}"
    style += ", dash pattern=on 4pt off 2.5pt" * arrow.dashed
    style += ", double distance=1.2pt, line width=0.6pt" * (arrow.implies or arrow.forces)
    style += ", {Diamond[open, length=7pt]}->" * arrow.recorded
    style += ", -{Triangle[open, length=7pt, width=6pt]}" * arrow.unsettled
    curve = [point(word) for word in arrow.route.split() if word[0] not in "se"]
    # An arrow meets a frame where its route does, and does not aim at the middle.
    tips = {word[0]: _point(point(word)) for word in arrow.route.split() if word[0] in "se"}
    if arrow.tail.members:
        tail, style = tips["s"], style + ", {Circle[length=4.5pt]}->"
    if arrow.head.members:
        head = tips["e"]
    if _is_straight(curve):
        return rf"  \draw[{style}] {tail} -- {head};"
    places = [tail, *map(_point, curve[1:-1]), head]
    pieces = (" .. controls {} and {} .. {}".format(*places[i:]) for i in range(1, len(places), 3))
    return rf"  \draw[{style}] {tail}{''.join(pieces)};"


def _is_straight(curve: list[complex]) -> bool:
    chord = curve[-1] - curve[0] if curve else 0
    return all(abs(((at - curve[0]) * chord.conjugate()).imag) <= abs(chord) for at in curve)


def _font(size: int) -> str:
    return rf"\fontsize{{{size - 1}}}{{{size + 1}}}\selectfont"


def _colour(code: str) -> str:
    red, green, blue = bytes.fromhex(code[1:])
    return f"{{rgb,255: red,{red}; green,{green}; blue,{blue}}}"


def _point(at: complex) -> str:
    return f"({at.real:.1f}, {at.imag:.1f})"
