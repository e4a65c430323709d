"""Blocks as LaTeX, for the body of a document that loads amsmath. Pictures are left out."""

import re
from collections.abc import Iterable, Iterator

from recoverable.formula.boxes import break_lines
from recoverable.formula.boxes import row as in_a_row
from recoverable.formula.latex import PAGE_WIDTH, Latex, running_text
from recoverable.show import blocks as b
from recoverable.show.equations import spelled
from recoverable.support.wording import visible

_NOTATION = Latex(PAGE_WIDTH, displayed=True)
_COLUMN_GAP = 2  # half ems
_LONG_PARAGRAPH = 300  # characters of markup; TeX cannot justify a run of long names
_ROWS_A_PAGE = 36  # an array cannot break across pages


def to_latex(blocks: Iterable[b.Block]) -> str:
    """Return the blocks as text for the body of a LaTeX document."""
    return "\n".join([line for block in blocks for line in _lines(block)])


def _lines(block: b.Block) -> Iterator[str]:
    match block:
        case b.Section(title, body, badge):
            yield rf"\noindent {_text((*b.inlines(title), ': ', badge) if badge else title)}"
            yield from (to_latex(body), r"\par\medskip")
        case b.Folded(summary, body):
            yield to_latex([b.Prose(summary), *body])
        case b.Prose(text):
            words = rf"\noindent {_text(text)}"
            is_long = len(words) > _LONG_PARAGRAPH
            yield rf"\par{{\raggedright{words}\par}}" if is_long else rf"\par{words}"
        case b.Verbatim(lines):
            yield to_latex(map(b.Prose, lines))
        case b.Items(items, numbered):
            for number, each in enumerate(items, 1):
                item = each if isinstance(each, b.Item) else b.Item(each)
                lead = f"{number}. " if numbered else ""
                yield to_latex([b.Prose((lead, *b.inlines(item.text))), *item.body])
        case b.Table():
            yield from _table(block)
        case b.Equation() | b.Rewriting():
            yield spelled(block, _NOTATION)


def _table(table: b.Table) -> Iterator[str]:
    grid = [row for row in (table.header, *table.rows) if row]
    cells = [list(map(_cell, row)) for row in grid]
    room = _room_for_a_cell(cells)
    rows = [" & ".join(_within(room, cell) for cell in row) for row in cells]
    at_once = max(1, _ROWS_A_PAGE // max([1 + row.count(r"\\") for row in rows], default=1))
    columns = "".join("lr"[i in table.right] for i in range(max(map(len, grid), default=0)))
    header = rf" {rows.pop(0)} \\ \hline" if table.header else ""
    if table.caption:
        yield from _lines(b.Prose(table.caption))
    for i in range(0, len(rows), at_once):
        yield rf"\[\begin{{array}}{{{columns}}}{header}"
        yield from (" \\\\\n".join(rows[i : i + at_once]), r"\end{array}\]")


def _room_for_a_cell(cells: list[list[str]]) -> float:
    """Return the width past which cells must break, if the table is to fit the page."""
    widths = [max(map(_NOTATION.measure, column)) for column in zip(*cells, strict=False)]
    left = PAGE_WIDTH - _COLUMN_GAP * len(widths)
    for done, width in enumerate(sorted(widths)):
        if width > (share := left / (len(widths) - done)):
            return share
        left -= width
    return PAGE_WIDTH


def _within(room: float, cell: str) -> str:
    """Break a cell of mathematics at its commas, into lines that are no wider than `room`."""
    if _NOTATION.measure(cell) <= room or cell.startswith(r"\text"):
        return cell
    lines = break_lines(in_a_row(list(map(_NOTATION.word, re.split("(?<=,) ", cell)))), room, 1)
    return r"\begin{array}[t]{@{}l@{}}" + r" \\ ".join(x.markup for x in lines) + r"\end{array}"


def _cell(text: b.Text) -> str:
    return text.spell(_NOTATION) if isinstance(text, b.Math) else rf"\text{{{_text(text)}}}"


def _text(text: b.Text) -> str:
    return "".join(map(_inline, b.inlines(text)))


def _inline(part: b.Inline) -> str:
    match part:
        case str():
            return running_text(visible(part))
        case b.Badge(text):
            return rf"\textbf{{{_inline(text)}}}"
        case b.Span(text):
            return _inline(text)
        case b.Math(spell):
            return f"${spell(_NOTATION)}$"
    return ""
