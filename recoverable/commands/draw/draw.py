"""`draw`: a picture of a model, in which the edges to blame stand out."""

import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import sqrt
from pathlib import Path

from recoverable.answer.answer import Answer, Convention
from recoverable.commands.draw import layout
from recoverable.commands.draw.abridge import (
    CROWDED,
    drop_at_random,
    drop_inherited_arrows,
    drop_long_arrows,
    join_recorded_arrows,
    share_boxes,
)
from recoverable.commands.draw.dot import rendered, to_dot, to_svg
from recoverable.commands.draw.figure import (
    CannotDrawError,
    EdgeSupport,
    Figure,
    add_sources,
    figure_of,
)
from recoverable.commands.draw.frames import with_frames
from recoverable.commands.draw.key import add_key
from recoverable.commands.draw.tikz import to_document, to_tikz
from recoverable.decide import check
from recoverable.formula.printer import response_names
from recoverable.language.parse import as_model
from recoverable.model.mgraph import Edge, Model
from recoverable.model.query import Query
from recoverable.show.blocks import Picture
from recoverable.support.errors import ModelError
from recoverable.support.files import PathLike, write_atomically

TYPES = ("svg", "png", "pdf", "dot", "tikz", "tex")
_SUFFIXES = {**{name: name for name in TYPES}, "gv": "dot"}
_DOTS_PER_INCH = 300
_MOST_PIXELS = 40_000_000
_LONGEST_SIDE = 32_000  # pixels, which is all that cairo takes


@dataclass(frozen=True, repr=False)
class Drawing:
    """A model's picture. Each type of file is made when it is first asked for.

    `answers` are those whose edges to blame stand out; `labels` renames indicators.
    """

    model: Model
    answers: tuple[Answer, ...] = ()
    proxies: bool = False
    key: bool = True
    labels: Mapping[str, str] = field(default_factory=dict)
    abridge: bool = True
    support: Mapping[Edge, EdgeSupport] = field(default_factory=dict)

    @cached_property
    def blame(self) -> tuple[Edge, ...]:
        proofs = [answer.counterexample for answer in self.answers if answer.counterexample]
        return tuple(dict.fromkeys(edge for proof in proofs for edge in proof.blame))

    @property
    def picture(self) -> Picture:
        return Picture(self.svg, self._placed.size.real)

    @cached_property
    def svg(self) -> str:
        return to_svg(self._placed)

    @cached_property
    def png(self) -> bytes:
        """At 300 dots an inch, or fewer where that would pass 40 million pixels."""
        size = self._placed.size
        most = (
            sqrt(_MOST_PIXELS / (size.real * size.imag)),
            _LONGEST_SIDE / max(size.real, size.imag),
        )
        return rendered(self._placed, "png", min(_DOTS_PER_INCH, 72 * min(most)))

    @cached_property
    def pdf(self) -> bytes:
        """Blanks stand for cairo's date, so the same model is the same file."""
        pdf = rendered(self._placed, "pdf")
        return re.sub(rb"/CreationDate \(D:[^)]*\)", lambda date: b" " * len(date[0]), pdf)

    @cached_property
    def dot(self) -> str:
        """For Graphviz to lay out, and for `load` to read back."""
        figure = self._unplaced()
        for arrow in figure.arrows:
            if arrow.recorded:  # a mark at each end would be read back as `<->`
                arrow.recorded, arrow.label = False, "as recorded"
        return to_dot(figure, layout.hints(figure, self.model.positions), self.model)

    @cached_property
    def tikz(self) -> str:
        """A `tikzpicture`, for `\\input`."""
        return to_tikz(self._placed)

    @cached_property
    def tex(self) -> str:
        """The TikZ picture as a document that compiles by itself."""
        return to_document(self._placed)

    def save(self, path: PathLike, to: str | None = None) -> None:
        """Write the type of file that `to`, or else the path's suffix, names."""
        write_atomically(path, getattr(self, file_type(path, to)), [self.model.file])

    def _unplaced(self) -> Figure:
        return figure_of(self.model, set(self.blame), self.proxies, self.labels, self.support)

    def within_limits(self) -> Figure:
        """Return the figure as a picture has it, not yet placed. One that is too large is
        refused.
        """
        model = self.model
        nodes = len(model.graph) - len(model.confounders) + self.proxies * len(model.indicator_of)
        layout.refuse_past(layout.MOST_NODES, nodes, "nodes")
        figure = self._unplaced()
        add_sources(figure, model)
        if self.abridge and self.key:
            drop_at_random(figure, model)
        if self.key or self.proxies:
            join_recorded_arrows(figure, model)
        if self.abridge and not model.positions:
            queries = [answer.query for answer in self.answers] or model.queries
            asked = [q.do + q.given + q.of * (q.text not in ("joint", "full")) for q in queries]
            share_boxes(figure, {name for names in asked for name in names})
            if self.key:
                drop_long_arrows(figure)
                drop_inherited_arrows(figure)
        layout.refuse_past(layout.MOST_ARROWS, len(figure.arrows), "arrows")
        return figure

    @cached_property
    def _placed(self) -> Figure:
        figure = self.within_limits()
        is_crowded = len(figure.arrows) > CROWDED and not self.model.positions
        framed = with_frames(figure) if is_crowded and self.abridge and self.key else None
        if framed and layout.lay_out_frames(framed):
            figure = framed
        else:
            layout.lay_out(figure, self.model.positions)
        if self.key:
            add_key(figure, [a.query.text for a in self.answers if a.counterexample])
        layout.set_labels(figure)
        return figure

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Drawing of {len(self.model.variables)} variables>"


def draw(
    model: Model | Answer | PathLike,
    path: PathLike | None = None,
    *,
    query: str | Query | Iterable[str | Query] | None = None,
    blame: bool = True,
    proxies: bool = False,
    key: bool = True,
    abridge: bool = True,
    convention: Convention = "M",
    timeout: float = 10,
) -> Drawing:
    """Return a drawing of a model or an answer; with `path`, also save it as its suffix says.

    With `blame`, the queries (the model's own unless `query` is given) are checked, and the edges
    that make one not recoverable stand out. With `abridge`, causes with the same edges share a box,
    and the key stands for the repeated arrows of a timeline and of dropout.

    >>> from recoverable import parse
    >>> draw(parse("X -> Y -> M_Y"), query="P(Y)").blame
    (('Y', 'M_Y'),)
    """
    answer, model = (model, model.model) if isinstance(model, Answer) else (None, as_model(model))
    drawing = Drawing(model, (), proxies, key, _labels(model, convention), abridge)
    if path is not None and file_type(path) != "dot":
        drawing.within_limits()  # before any time goes on the queries
    if blame:
        answers = (answer,) if answer else check_all(model, query, timeout)
        drawing = replace(drawing, answers=answers)
    if path is not None:
        drawing.save(path)
    return drawing


def model_svg(model: Model) -> str | None:
    """Return the model's SVG for a notebook, with no query checked, or None if it cannot be
    drawn.
    """
    try:
        return Drawing(model).svg
    except CannotDrawError as error:
        warnings.warn(str(error), stacklevel=3)
        return None


def check_all(
    model: Model, query: str | Query | Iterable[str | Query] | None, timeout: float
) -> tuple[Answer, ...]:
    """Return the answers to one query or several or, given none, to the model's own."""
    queries = (query,) if isinstance(query, str | Query) else tuple(query or model.queries)
    return tuple(check(model, each, timeout) for each in queries)


def file_type(path: PathLike, to: str | None = None) -> str:
    """Return the type of drawing that `to`, or else the path's suffix, names."""
    name = (to or Path(path).suffix[1:]).lower()
    if name not in _SUFFIXES:
        known = ", ".join(f".{suffix}" for suffix in TYPES)
        raise ModelError("not a type of drawing", f"end the name in one of {known}", file=str(path))
    return _SUFFIXES[name]


def _labels(model: Model, convention: Convention) -> dict[str, str]:
    if convention == "M":
        return {}
    if convention != "R":
        raise ValueError(f'the convention must be "M" or "R", not {convention!r}')
    return response_names(model)
