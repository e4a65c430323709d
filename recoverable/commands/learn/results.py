"""A learned model, as a commented file and as blocks."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from math import exp, log
from textwrap import wrap
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from recoverable.commands.fit.counting import family_counts
from recoverable.commands.learn.columns import Nodes
from recoverable.language.parse import parse
from recoverable.model.mgraph import Model
from recoverable.model.names import INDICATOR_PREFIX, listed, quote
from recoverable.show.blocks import Block, Prose, Table, Tone
from recoverable.support.files import PathLike, require_suffix, write_atomically
from recoverable.support.wording import visible

if TYPE_CHECKING:
    from recoverable.commands.draw.draw import Drawing

_UNTESTABLE = (
    "No data can show that a variable does not decide its own blanks, or that nothing is hidden. "
    "The search assumes both, and that a blank changes no variable. Any verdict on this graph "
    "rests on those, so add any edge that you suspect."
)
_CERTAIN = log(1e9)
_MANY_BLANKS = 20
_WIDTH = 100


class LearnedEdge(NamedTuple):
    """Without it the model is `exp(log_odds)` times less probable.

    It is `settled` unless a graph that is nearly as probable reverses it. It is an
    `implication` if its effect is blank in every row where its cause is.
    """

    cause: str
    effect: str
    log_odds: float
    settled: bool
    required: bool
    implication: bool

    @property
    def text(self) -> str:
        return f"{quote(self.cause)} {'=>' if self.implication else '->'} {quote(self.effect)}"

    @property
    def odds(self) -> str:
        if self.log_odds > _CERTAIN:
            return "over a billion"
        odds = float(f"{exp(self.log_odds):.2g}")
        return f"{odds:,.0f}" if odds >= 10 else f"{odds:g}"

    @property
    def weight(self) -> float:
        """From 0 to 1, for a drawing: 0.6 at odds of 100, and 0.9 at odds of a million."""
        return float(np.interp(self.log_odds, np.log([1, 100, 1e6, 1e9]), [0, 0.6, 0.9, 1]))

    @property
    def remark(self) -> str:
        return "required" if self.required else "" if self.settled else "direction not settled"


@dataclass(frozen=True, eq=False, repr=False)
class LearnedModel(Model):
    """A model that was learned from a table, with how sure each edge is.

    `text` is the model's file. `fit` needs classes, and can take `cuts` as its `cut`.
    """

    edges: tuple[LearnedEdge, ...] = ()
    cuts: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    reading: tuple[str, ...] = ()  # how the table was read
    finished: bool = True
    text: str = ""

    def save(self, path: PathLike) -> None:
        """Write the model to a .mg file."""
        require_suffix(path, ".mg", "a model")
        write_atomically(path, self.text)

    def draw(self, path: PathLike | None = None) -> "Drawing":
        """Return the model's drawing, and save it if `path` is given.

        Sure edges are heavy and doubtful ones grey; a hollow head is a direction not settled.
        """
        from recoverable.commands.draw.draw import Drawing
        from recoverable.commands.draw.figure import EdgeSupport

        support = {
            (edge.cause, edge.effect): EdgeSupport(edge.weight, not edge.settled)
            for edge in self.edges
        }
        drawing = Drawing(self, support=support)
        if path is not None:
            drawing.save(path)
        return drawing

    def _repr_svg_(self) -> str | None:
        return self.draw().svg

    def blocks(self) -> Iterator[Block]:
        """Yield the table of edges, and the notes."""
        rows = [(edge.text, edge.odds, edge.remark) for edge in self.edges]
        header = ("edge", "times less probable without it", "")
        yield Table(header, rows, right={1}) if rows else Prose("The data support no edge.")
        yield from (Prose(note, Tone.MUTED) for note in self.notes)

    def to_dict(self) -> dict[str, Any]:
        """Return the model as the command's JSON."""
        return {
            "model": self.text,
            "edges": [edge._asdict() for edge in self.edges],
            "cuts": dict(self.cuts),
            "left_out": dict(self.left_out),
            "notes": list(self.notes),
            "reading": list(self.reading),
            "finished": self.finished,
        }


def learned_model(
    nodes: Nodes, edges: Sequence[LearnedEdge], notes: Sequence[str], finished: bool
) -> LearnedModel:
    """Return the model with these edges.

    It is parsed from its own text, so that the two cannot differ.
    """
    notes = [*notes, *_column_notes(nodes), *_never_seen(nodes, edges), _UNTESTABLE]
    lines = [*_comments(notes), "", *_declarations(nodes), *_edge_lines(nodes, edges), ""]
    if nodes.sample.notes:
        lines += [*_comments(["How the table was read:", *nodes.sample.notes]), ""]
    text = "\n".join(lines)
    model = parse(text)
    parts = {part.name: getattr(model, part.name) for part in fields(model)}
    return LearnedModel(
        **parts,
        edges=tuple(edges),
        cuts=nodes.cuts,
        left_out=nodes.left_out,
        notes=tuple(notes),
        reading=nodes.sample.notes,
        finished=finished,
        text=text,
    )


def _column_notes(nodes: Nodes) -> Iterator[str]:
    for name, reason in nodes.left_out.items():
        yield f"{quote(name)} is left out: {reason}."
    if nodes.cuts:
        cuts = [shlex.quote(f"{quote(name)}={rule}") for name, rule in nodes.cuts.items()]
        yield f"To fit this model, cut its numbers into classes: --cut {' --cut '.join(cuts)}"


def _never_seen(nodes: Nodes, edges: Sequence[LearnedEdge]) -> Iterator[str]:
    sample = nodes.sample
    for cause, indicator, *_ in edges:
        if cause in nodes.variables and indicator in nodes.indicators:
            names = listed(name for name, m in nodes.indicator_of.items() if m == indicator)
            counts = family_counts(sample, [cause, indicator]).tolist()
            for level, (seen, blank) in zip(sample.levels(cause), counts, strict=True):
                if not seen and blank >= _MANY_BLANKS:
                    yield (
                        f"No row shows {names} where {quote(cause)} is {quote(level)}. "
                        "If the answer there is known, say so with a `skipped` line."
                    )


def _comments(notes: Sequence[str]) -> Iterator[str]:
    for note in notes:
        yield from wrap(
            visible(note),
            _WIDTH,
            initial_indent="# ",
            subsequent_indent="#   ",
            break_on_hyphens=False,
            break_long_words=False,
        )


def _declarations(nodes: Nodes) -> Iterator[str]:
    own = [name for name, m in nodes.indicator_of.items() if m == INDICATOR_PREFIX + name]
    for keyword, names in (("variable", nodes.variables), ("missing", own)):
        step = max(1, _WIDTH // (max(map(len, names), default=0) + 4))
        for start in range(0, len(names), step):
            yield f"{keyword} {listed(names[start : start + step])}"
    for indicator in dict.fromkeys(m for name, m in nodes.indicator_of.items() if name not in own):
        group = [name for name, m in nodes.indicator_of.items() if m == indicator]
        yield f"missing {listed(group)} as {quote(indicator)}  # always blank together"


def _edge_lines(nodes: Nodes, edges: Sequence[LearnedEdge]) -> Iterator[str]:
    width = max((len(edge.text) for edge in edges), default=0)
    for heading, of_blanks in (("The variables", False), ("The causes of the blanks", True)):
        part = [e for e in edges if (e.effect in nodes.indicators) == of_blanks]
        if part:
            yield f"\n# {heading}. Without an edge, the model is so many times less probable."
        for edge in part:
            yield f"{edge.text:{width}}  # {'; '.join(filter(None, [edge.odds, edge.remark]))}"
