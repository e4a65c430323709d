"""What a result says, in no medium yet: `terminal`, `html` and `latex` write these blocks out.

A plain string is always text, and never markup. Any `Iterable` here may be a generator: it is read
once, and the terminal writes each part as it comes.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sympy import Expr

    from recoverable.formula.nodes import Named
    from recoverable.formula.notation import Notation
    from recoverable.model.query import Query

Interval = tuple[float, float]


class Tone(StrEnum):
    """What a colour or a weight of type conveys."""

    PLAIN = "plain"
    GOOD = "good"
    BAD = "bad"
    UNSURE = "unsure"
    MUTED = "muted"
    STRONG = "strong"


@dataclass(frozen=True)
class Badge:
    """A verdict, in the colour of its tone."""

    text: str
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Span:
    """Words that a page sets `STRONG` or `MUTED`, or links to the section with that `anchor`."""

    text: str
    tone: Tone = Tone.PLAIN
    anchor: str = ""


@dataclass(frozen=True)
class Math:
    """Names and values, which `spell` writes in the notation of the medium."""

    spell: Callable[[Notation], str]


@dataclass(frozen=True)
class Bar:
    """A share between 0 and 1, which only a page draws."""

    share: float


Inline = str | Badge | Span | Math | Bar
Text = Inline | tuple[Inline, ...]


@dataclass(frozen=True)
class Section:
    """A heading with what stands under it. A terminal writes `title: badge`."""

    title: Text
    body: Iterable[Block] = ()
    badge: Badge | None = None
    anchor: str = ""


@dataclass(frozen=True)
class Prose:
    """A paragraph. On a page, `MUTED` makes it a note and `BAD` a warning."""

    text: Text
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Item:
    """An entry of a list, with blocks under it."""

    text: Text
    body: Iterable[Block] = ()


@dataclass(frozen=True)
class Items:
    """A list. Past `most` items a page folds the rest, and a terminal says "and 7 more`rest`"."""

    items: Iterable[Text | Item]
    numbered: bool = False
    most: int | None = None
    rest: str = ""


@dataclass(frozen=True)
class Table:
    """The columns numbered in `right` are flush right. An empty row parts groups of rows.

    The header may be empty. `most` and `rest` are as for `Items`.
    """

    header: Sequence[Text]
    rows: Iterable[Sequence[Text]]
    right: Container[int] = ()
    caption: Text = ""
    most: int | None = None
    rest: str = ""


@dataclass(frozen=True)
class Equation:
    """A formula or, with `query`, the equation that answers it.

    `responses` is from `printer.response_names`.
    """

    formula: Expr
    query: Query | None = None
    responses: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Rewriting:
    """The equation `before` = `after`, or that of their odds ratios. It defines only `where`."""

    before: Expr
    after: Expr
    of_odds_ratios: bool = False
    where: Sequence[Named] = ()
    responses: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Verbatim:
    """Lines that are never wrapped."""

    lines: Iterable[str]


@dataclass(frozen=True)
class Folded:
    """Detail that a page's reader opens. A terminal writes it out, under its summary, or
    else writes only the sentence `instead`.
    """

    summary: str
    body: Iterable[Block]
    is_open: bool = False
    instead: str = ""


@dataclass(frozen=True)
class Gap:
    """A blank line in a terminal. Sections and tables have theirs already."""


@dataclass(frozen=True)
class ForestRow:
    """One line of a forest plot."""

    label: str
    estimate: float | None
    interval: Interval | None = None
    complete_rows: float | None = None
    bounds: Interval | None = None


@dataclass(frozen=True)
class Forest:
    """Estimates beside those of the complete rows, with a line at the `null` value."""

    rows: Sequence[ForestRow]
    axis: str
    null: float | None = None
    level: float = 0.95


@dataclass(frozen=True)
class CurvePoint:
    """One point of a curve, with its interval."""

    x: float
    estimate: float | None
    interval: Interval | None = None
    complete_rows: float | None = None


@dataclass(frozen=True)
class Curve:
    """One labelled curve."""

    label: str
    points: Sequence[CurvePoint]


@dataclass(frozen=True)
class Curves:
    """Each curve in the band of its intervals. `marks` name places on the x axis."""

    x_axis: str
    y_axis: str
    curves: Sequence[Curve]
    null: float | None = None
    log_x: bool = False
    marks: Mapping[str, float] = field(default_factory=dict)
    level: float = 0.95


@dataclass(frozen=True)
class Surface:
    """A contour plot of an estimate against two departures.

    `rows[j]` runs along x at `ys[j]`. Hatched where the interval holds the `null` value.
    """

    x_axis: str
    y_axis: str
    z_axis: str
    ys: Sequence[float]
    rows: Sequence[Sequence[CurvePoint]]
    null: float | None = None
    log_axes: bool = False
    level: float = 0.95


@dataclass(frozen=True)
class Steps:
    """A step function that runs until `end`, in a band. With no `values` the band is bounds."""

    label: str
    times: Sequence[float]
    values: Sequence[float] | None
    low: Sequence[float]
    high: Sequence[float]
    end: float
    at_risk: Mapping[str, int]


@dataclass(frozen=True)
class Survival:
    """Survival curves, above a table of the numbers at risk."""

    x_axis: str
    y_axis: str
    curves: Sequence[Steps]
    level: float = 0.95


Chart = Forest | Curves | Surface | Survival


@dataclass(frozen=True)
class Plot:
    """Left out in a terminal. `caption` also serves those who cannot see the plot."""

    chart: Chart
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    """SVG of our own making, `width` points wide. Left out in a terminal."""

    svg: str
    width: float


Block = (
    Section
    | Prose
    | Items
    | Table
    | Equation
    | Rewriting
    | Verbatim
    | Folded
    | Gap
    | Plot
    | Picture
)


def inlines(text: Text) -> tuple[Inline, ...]:
    """Return a text as a tuple of its parts, even if it has only one."""
    return text if isinstance(text, tuple) else (text,)
