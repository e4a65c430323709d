"""Blocks as LaTeX, for the body of a document that loads amsmath. Pictures are left out."""

from collections.abc import Iterable, Iterator

from recoverable.formula.latex import PAGE_WIDTH, Latex, running_text
from recoverable.show import blocks as b
from recoverable.show.equations import spelled
from recoverable.support.wording import visible

_NOTATION = Latex(PAGE_WIDTH, displayed=True)
_ROWS_A_PAGE = 36  # an array cannot break across pages


def to_latex(blocks: Iterable[b.Block]) -> str:
    return "\n".join([line for block in blocks for line in _lines(block)])


def _lines(block: b.Block) -> Iterator[str]:
    match block:
        case b.Section(title, body, badge):
            yield rf"\noindent {_text((*b.inlines(title), ': ', badge) if badge else title)}"
            yield from (to_latex(body), r"\par\medskip")
        case b.Folded(summary, body):
            yield to_latex([b.Prose(summary), *body])
        case b.Prose(text):
            yield rf"\par\noindent {_text(text)}"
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
    rows = [" & ".join(map(_cell, row)) for row in grid]
    columns = "".join("lr"[i in table.right] for i in range(max(map(len, grid), default=0)))
    header = rf" {rows.pop(0)} \\ \hline" if table.header else ""
    if table.caption:
        yield from _lines(b.Prose(table.caption))
    for i in range(0, len(rows), _ROWS_A_PAGE):
        yield rf"\[\begin{{array}}{{{columns}}}{header}"
        yield from (" \\\\\n".join(rows[i : i + _ROWS_A_PAGE]), r"\end{array}\]")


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
