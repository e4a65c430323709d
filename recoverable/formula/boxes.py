"""Breaking marked-up text into lines."""

from collections.abc import Sequence
from typing import NamedTuple

_MOST_INDENTS = 6


class Word(NamedTuple):
    """Markup that never breaks, with its width."""

    markup: str = ""
    width: float = 0

    def then(self, other: "Word") -> "Word":
        """Return this word with `other` joined to its end."""
        return Word(self.markup + other.markup, self.width + other.width)


_NOTHING = Word()


class Box(NamedTuple):
    """Markup that stays on one line if it fits, and otherwise gives way to its `parts`.

    Those are set `gap` apart between `opening` and `closing`. A line that starts at a later part
    is indented by `indents` more, and starts with `lead`.
    """

    flat: str
    width: float
    parts: Sequence["Box"] = ()
    opening: Word = _NOTHING
    closing: Word = _NOTHING
    gap: str = " "
    lead: str = ""
    indents: int = 0


class Line(NamedTuple):
    """One line of markup, indented `depth` times."""

    depth: int
    markup: str
    width: float


def row(parts: Sequence[Box], gap: str = " ", lead: str = "") -> Box:
    """Return the parts as one box, `gap` apart. A line that starts inside it begins with `lead`."""
    if len(parts) == 1:
        return parts[0]
    width = sum([part.width for part in parts]) + len(parts) - 1
    return Box(gap.join([part.flat for part in parts]), width, parts, gap=gap, lead=lead)


def prefixed(markup: str, width: float, box: Box) -> Box:
    """Return `box` after markup that no line break may separate from it."""
    opening = Word(markup, width).then(box.opening)
    return box._replace(flat=markup + box.flat, width=width + box.width, opening=opening)


class _Waiting(NamedTuple):
    """A box, with what the boxes around it have left for it to write."""

    box: Box
    depth: int = 0
    gap: str = ""
    lead: str = ""
    before: Word = _NOTHING
    after: Word = _NOTHING


def break_lines(box: Box, width: float, indent: float) -> list[Line]:
    """Fill lines of `width`, keeping whole each box that a line has room for."""
    lines: list[Line] = []
    markup: list[str] = []
    used, line_depth = 0.0, 0
    stack = [_Waiting(box)]
    while stack:
        box, depth, gap, lead, before, after = waiting = stack.pop()
        need = before.width + box.width + after.width
        start = min(depth, _MOST_INDENTS) * indent + 2 * bool(lead)
        breaks_anyway = bool(box.parts) and start + need > width
        is_full = used + 1 + need > width and used > (width / 4 if breaks_anyway else start)
        if markup and (is_full or depth < line_depth):
            lines.append(Line(line_depth, "".join(markup), used))
            markup, used, line_depth = [], start, depth
            gap, lead = lead, ""
        space = bool(markup)
        if used + space + need <= width or not box.parts:
            markup += [gap, before.markup, box.flat, after.markup]
            used += space + need
        else:
            stack += reversed(_opened(waiting._replace(gap=gap, lead=lead)))
    lines.append(Line(line_depth, "".join(markup), used))
    return [line._replace(depth=min(line.depth, _MOST_INDENTS)) for line in lines]


def _opened(whole: _Waiting) -> list[_Waiting]:
    box = whole.box
    depth = max(1, whole.depth + box.indents)
    parts = [_Waiting(part, depth, box.gap, box.lead) for part in box.parts]
    before = whole.before.then(box.opening)
    parts[0] = parts[0]._replace(gap=whole.gap, lead=whole.lead, before=before)
    parts[-1] = parts[-1]._replace(after=box.closing.then(whole.after))
    return parts
