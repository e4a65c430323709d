"""Blocks as HTML that has no script and fetches nothing. htpy escapes every plain string."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

import htpy as h
from markupsafe import Markup

from recoverable.model.names import QUOTED
from recoverable.show import blocks as b
from recoverable.show import style
from recoverable.show.equations import spelled
from recoverable.show.mathml import MathML, math
from recoverable.support.wording import visible

T = TypeVar("T")

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_NOTATION = MathML(100)
_COLUMN = 620  # points; a wider picture is shrunk, and can be enlarged
_FEW, _MOST = 36, 500  # rows or items: in view, and on the page
_ARROWS = {" <-> ": " ↔ ", " -> ": " → ", " <- ": " ← ", " => ": " ⇒ "}
_ARROW = re.compile("|".join([QUOTED, *_ARROWS]))  # a quoted name may hold an arrow of its own
_COMMAND = re.compile(r"`([a-z -]+)`")


def page(title: str, body: Iterable[b.Block], footer: Iterable[b.Block] = ()) -> str:
    """Return a whole HTML document."""
    head = h.head[
        h.meta(charset="utf-8"),
        h.meta(http_equiv="Content-Security-Policy", content=_POLICY),
        h.meta(name="viewport", content="width=device-width, initial-scale=1"),
        h.title[visible(title)],
        h.style[Markup(style.BLOCKS + style.PAGE)],
    ]
    main = h.main(".recoverable")[h.h1[visible(title)], _all(body, 2), h.footer[_all(footer, 2)]]
    return f'<!DOCTYPE html>\n<html lang="en">{head}{h.body[main]}</html>\n'


def fragment(blocks: Iterable[b.Block]) -> str:
    """Return the blocks as one styled element, for a notebook's `_repr_html_`."""
    # The last two classes keep MathJax from reading a name such as "$5 to $9" as mathematics.
    classes = ".recoverable.tex2jax_ignore.mathjax_ignore"
    return str(h.div(classes)[h.style[Markup(style.BLOCKS)], _all(blocks, 4)])


def _all(blocks: Iterable[b.Block], level: int) -> list[h.Node]:
    return [(_block(block, level), "\n") for block in blocks]


def _block(block: b.Block, level: int) -> h.Node:
    match block:
        case b.Section(title, body, badge, anchor):
            heading = getattr(h, f"h{min(level, 6)}")[
                _text((*b.inlines(title), " ", badge) if badge else title)
            ]
            return h.section(id=anchor or None)[heading, _all(body, level + 1)]
        case b.Folded(summary, body, is_open):
            return h.details(open=is_open)[h.summary[_text(summary)], _all(body, level)]
        case b.Prose(text, tone):
            return h.p(class_=tone.value)[_text(text)]
        case b.Verbatim(lines):
            return h.pre["\n".join(map(visible, lines))]
        case b.Items(items):
            return _long(block, list(items), lambda some, at: _items(block, some, at, level))
        case b.Table(rows=rows, caption=caption):
            table = _long(block, list(rows), lambda some, _: _table(block, some))
            return [h.p[_text(caption)] if caption else None, table]
        case b.Equation() | b.Rewriting():
            return h.div(".formula")[Markup(spelled(block, _NOTATION))]
        case b.Plot(chart, caption):
            from recoverable.show.plots import to_svg  # loads matplotlib

            note = h.figcaption(".muted")[_text(caption)] if caption else None
            return h.figure(".plot")[Markup(to_svg(chart)), note]
        case b.Picture(svg, width) if width <= _COLUMN:
            return h.figure(".enlarged")[h.div[Markup(svg)]]
        case b.Picture(svg):
            switch = h.label(".size")[h.input(type="checkbox"), " Show at full size"]
            return h.figure[h.div[Markup(svg)], switch]
    return None


def _long(
    block: b.Items | b.Table, entries: Sequence[T], write: Callable[[Sequence[T], int], h.Node]
) -> list[h.Node]:
    """Return the first entries, with the others folded away."""
    few = min(block.most or _FEW, _MOST)
    if len(entries) <= few + 2:
        return [write(entries, 0) if entries else None]
    beyond = len(entries) - _MOST
    left_out = h.p[_text(f"and {beyond:,} more{block.rest}")] if beyond > 0 else None
    summary = h.summary[f"{len(entries) - few:,} more"]
    return [write(entries[:few], 0), h.details[summary, write(entries[few:_MOST], few), left_out]]


def _items(block: b.Items, items: Sequence[b.Text | b.Item], before: int, level: int) -> h.Node:
    whole = [item if isinstance(item, b.Item) else b.Item(item) for item in items]
    listed = [h.li[_text(item.text), _all(item.body, level)] for item in whole]
    return h.ol(start=before + 1)[listed] if block.numbered else h.ul[listed]


def _table(table: b.Table, rows: Sequence[Sequence[b.Text]]) -> h.Node:
    def line(cell: h.Element, texts: Sequence[b.Text]) -> h.Node:
        return h.tr[[cell(class_={"n": i in table.right})[_text(t)] for i, t in enumerate(texts)]]

    groups = [
        h.tbody[[line(h.td, row) for row in run]] for full, run in groupby(rows, bool) if full
    ]
    header = h.thead[line(h.th, table.header)] if table.header else None
    return h.div(".scroll")[h.table[header, groups]]


def _text(text: b.Text) -> list[h.Node]:
    return list(map(_inline, b.inlines(text)))


def _inline(part: b.Inline) -> h.Node:
    match part:
        case b.Badge(text, tone):
            return h.span(class_=f"badge {tone}")[visible(text)]
        case b.Span(text, tone, anchor):
            return (h.a(href=f"#{anchor}") if anchor else h.span(class_=tone.value))[_inline(text)]
        case b.Math(spell):
            return Markup(math(spell(_NOTATION)))
        case b.Bar(share):
            return h.span(".bar", style=f"width:{10 * share:.2f}em")
    return list(_words(part))


def _words(text: str) -> Iterator[h.Node]:
    """Yield the text with proper arrows between names, and with a command in backticks set
    as code.
    """
    words = _ARROW.sub(lambda found: _ARROWS.get(found[0], found[0]), visible(text))
    return (h.code[piece] if i % 2 else piece for i, piece in enumerate(_COMMAND.split(words)))
