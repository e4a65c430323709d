"""Blocks as lines of text."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from textwrap import wrap
from typing import Self

import click

from recoverable.formula.notation import Notation
from recoverable.show import blocks as b
from recoverable.support.wording import display_width, visible

WIDTH = 100
_NARROWEST = 30
_WIDEST_COLUMN = 60  # a longer cell pushes its own row along, and not every row
_GUTTER = "   "
_SIGN = re.compile(" (->|<-|<->|=>|⟂) ")
_COLOURS = {b.Tone.GOOD: "green", b.Tone.BAD: "red", b.Tone.UNSURE: "yellow"}


def to_text(blocks: Iterable[b.Block], width: int = WIDTH) -> str:
    """Return the blocks as plain text, as for a result's `str`.

    >>> print(to_text([b.Section("P(Y)", [b.Prose("By weighting.")], b.Badge("recoverable"))]))
    P(Y): recoverable
      By weighting.
    """
    return "\n".join(Terminal(width).lines(blocks))


def echo(blocks: Iterable[b.Block]) -> None:
    """Write to standard output, a line at a time."""
    for line in Terminal.of_stdout().lines(blocks):
        sys.stdout.write(line + "\n")
    sys.stdout.flush()


@dataclass(frozen=True)
class Terminal:
    """Writes blocks as lines of a given width."""

    width: int = WIDTH
    in_colour: bool = False

    @classmethod
    def of_stdout(cls) -> Self:
        """Return a terminal with the width of standard output, in colour if that is welcome."""
        in_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        return cls(max(shutil.get_terminal_size((WIDTH, 24)).columns, 40), in_colour)

    def lines(self, blocks: Iterable[b.Block]) -> Iterator[str]:
        """Yield the blocks as lines, with a blank one around each section and table."""
        has_begun = wants_gap = False
        for block in blocks:
            stands_apart = isinstance(block, b.Section | b.Table | b.Folded)
            wants_gap |= stands_apart or isinstance(block, b.Gap)
            for line in self._block(block):
                if wants_gap and has_begun:
                    yield ""
                yield line
                has_begun, wants_gap = True, False
            wants_gap |= stands_apart

    def _block(self, block: b.Block) -> Iterator[str]:
        match block:
            case b.Section(title, body, badge):
                heading = self._text(title)
                yield self._text(
                    (heading, ": ", badge) if badge else b.Span(heading, b.Tone.STRONG)
                )
                yield from self._indented(body, 2)
            case b.Folded(instead=instead) if instead:
                yield from self._wrapped(instead)
            case b.Folded(summary, body):
                yield from self._wrapped(summary)
                yield from self._indented(body, 2)
            case b.Prose(text):
                yield from self._wrapped(text)
            case b.Items():
                yield from self._items(block)
            case b.Table(caption=""):
                yield from self._table(block)
            case b.Table():
                yield from self._wrapped(block.caption)
                yield from self._indented([replace(block, caption="")], 2)
            case b.Equation() | b.Rewriting():
                from recoverable.show.equations import spelled  # loads sympy

                yield from map(visible, spelled(block, Notation(self.width)).split("\n"))
            case b.Verbatim(lines):
                yield from map(visible, lines)

    def _indented(self, blocks: Iterable[b.Block], by: int) -> Iterator[str]:
        inner = replace(self, width=max(self.width - by, _NARROWEST))
        return (line and " " * by + line for line in inner.lines(blocks))

    def _items(self, block: b.Items) -> Iterator[str]:
        items = iter(block.items)
        for number, item in enumerate(islice(items, block.most), 1):
            lead = f"{number}. " if block.numbered else ""
            text = item.text if isinstance(item, b.Item) else item
            yield from self._wrapped(text, lead, hanging=len(lead) or 2)
            if isinstance(item, b.Item):
                yield from self._indented(item.body, 5 if block.numbered else 4)
        if rest := sum(1 for _ in items):
            yield f"and {rest:,} more{block.rest}"

    def _table(self, table: b.Table) -> Iterator[str]:
        rows = iter(table.rows)
        shown = [table.header] * bool(table.header) + list(islice(rows, table.most))
        cells = [[self._text(cell) for cell in row] for row in shown]
        widths = [
            max([w for w in map(self._width, column) if w <= _WIDEST_COLUMN], default=0)
            for column in zip(*filter(None, cells), strict=True)
        ]
        for row, texts in zip(shown, cells, strict=True):
            padded = [self._padded(t, widths[i], i in table.right) for i, t in enumerate(texts)]
            lead = "".join(cell + _GUTTER for cell in padded[:-1])
            is_prose = bool(row) and len(row) - 1 not in table.right and _is_words(row[-1])
            if is_prose and self._width(lead) < self.width - _NARROWEST:
                yield from self._wrapped(row[-1], lead, hanging=self._width(lead))
            else:
                yield _GUTTER.join(padded).rstrip()
        if rest := sum(1 for _ in rows):
            yield f"and {rest:,} more{table.rest}"

    def _padded(self, cell: str, width: int, flush_right: bool) -> str:
        room = " " * (width - self._width(cell))
        return room + cell if flush_right else cell + room

    def _wrapped(self, text: b.Text, lead: str = "", hanging: int = 0) -> Sequence[str]:
        words = self._text(text)
        if self._width(lead + words) <= self.width:
            return [(lead + words).rstrip()]
        # An edge or an independence stays on one line.
        lines = wrap(
            _SIGN.sub("\N{NBSP}\\1\N{NBSP}", words),
            self.width,
            initial_indent=" " * self._width(lead),
            subsequent_indent=" " * hanging,
            break_long_words=False,
            break_on_hyphens=False,
        )
        lines[:1] = [lead + "".join(lines[:1]).lstrip()]
        return [line.replace("\N{NBSP}", " ") for line in lines]

    def _width(self, written: str) -> int:
        return display_width(click.unstyle(written) if self.in_colour else written)

    def _text(self, text: b.Text) -> str:
        return "".join([self._inline(part) for part in b.inlines(text)])

    def _inline(self, part: b.Inline) -> str:
        if isinstance(part, str):
            return visible(part)
        if isinstance(part, b.Math):
            return visible(part.spell(Notation(self.width)))
        if isinstance(part, b.Bar):
            return ""
        if self.in_colour and (isinstance(part, b.Badge) or part.tone is b.Tone.STRONG):
            return click.style(visible(part.text), fg=_COLOURS.get(part.tone), bold=True)
        return visible(part.text)


def _is_words(text: b.Text) -> bool:
    return not any(isinstance(part, b.Math) for part in b.inlines(text))
