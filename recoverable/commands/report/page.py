"""The report's page: a summary, the results, the assumptions, the data and then the evidence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

from recoverable.commands.advise.results import Advice, Validity
from recoverable.commands.draw.draw import Drawing
from recoverable.commands.draw.figure import CannotDrawError
from recoverable.commands.report.assumptions import assumptions
from recoverable.language.writer import to_text
from recoverable.model.mgraph import Model
from recoverable.show import blocks as b
from recoverable.show import html
from recoverable.show.folding import folded_if_long
from recoverable.show.rounding import interval_title
from recoverable.support.wording import in_prose, plural

if TYPE_CHECKING:
    from recoverable.commands.report.numbers import DataSections

_FEW_STEPS = 8
_NOTATION = (
    "The indicator M_V is true when V is missing. The proxy V* is the column as recorded: V where "
    "it is seen, and a blank elsewhere. A ⟂ B | C says that A and B are independent given C."
)
_VERDICTS = {
    "recoverable": "In every model of this graph, the query follows from the observed data.",
    "not recoverable": "No method can learn this from the observed data, however many the rows.",
    "undecided": "Neither a formula nor a counterexample was found. This is not a “no”.",
}


def page(
    title: str, drawing: Drawing, advice: Sequence[Advice], numbers: DataSections | None
) -> tuple[str, list[str]]:
    """Return the HTML, and notes for its sender on what could not be made."""
    body, problems = list(_summary(drawing, advice, numbers)), []
    if numbers:
        body += _results(drawing.model, numbers)
    try:
        figure: b.Block = drawing.picture
    except CannotDrawError as error:
        figure = b.Prose(f"There is no drawing: {error.message}.", b.Tone.MUTED)
        problems.append(f"no drawing: {error}")
    graph = [figure, b.Prose(_NOTATION, b.Tone.MUTED), *assumptions(drawing.model)]
    body.append(b.Section("What the graph assumes", graph))
    if numbers:
        body.append(b.Section("The data", numbers.about_data))
    for i, answer in enumerate(drawing.answers):
        parts = list(_evidence(drawing, i, with_drawing=not problems, is_brief=bool(numbers)))
        parts += advice[i].blocks() if advice else ()
        heading = f"The evidence on {answer.query.text}" if numbers else answer.query.text
        body.append(b.Section(heading, parts, answer.badge, f"query-{i + 1}"))
    return html.page(title, body, _footer(drawing, numbers)), problems


def _summary(
    drawing: Drawing, advice: Sequence[Advice], numbers: DataSections | None
) -> Iterator[b.Block]:
    model = drawing.model
    size = (
        f"{plural(len(model.variables), 'variable')}, {len(model.indicator_of):,} partly observed"
    )
    size += f", in {plural(len(model.sources), 'source')}" * bool(model.sources)
    yield b.Prose(f"What can be learned from these incomplete data? {size}.", b.Tone.MUTED)
    rows: list[list[b.Text]] = []
    for i, answer in enumerate(drawing.answers):
        title, badge = answer.query.text, answer.badge
        if numbers:
            title, badge = numbers.findings[i].title, numbers.findings[i].badge
        link = b.Span(title, anchor=f"{'result' if numbers else 'query'}-{i + 1}")
        rows.append([link, badge, *map(_valid_methods, advice[i : i + 1])])
    header = ["Query", "Verdict", *["Usual methods that are valid"] * bool(advice)]
    if numbers and any(one.headline for one in numbers.findings):
        header.insert(1, f"Result ({interval_title(numbers.level)})")
        for row, one in zip(rows, numbers.findings, strict=True):
            tone = b.Tone.STRONG if one.headline else b.Tone.MUTED
            row.insert(1, b.Span(one.headline or "see below", tone))
    yield b.Table(header, rows)
    if numbers and numbers.contradiction:
        yield b.Prose(f"{numbers.contradiction} Every result here rests on the graph.", b.Tone.BAD)


def _valid_methods(advice: Advice) -> str:
    """Return their names. If there is none, say which were only found to be slightly biased."""
    if valid := [name for name, validity in advice.methods.items() if validity == Validity.VALID]:
        return ", ".join(valid)
    none = "none known" if Validity.NOT_KNOWN in advice.methods.values() else "none"
    slight = [
        f"{each.method} ({each.bias.size_text})"
        for each in advice.assessments
        if each.bias and each.bias.is_slight
    ]
    return f"{none}; toy models showed only a slight bias in {in_prose(slight)}" if slight else none


def _results(model: Model, numbers: DataSections) -> Iterator[b.Section]:
    for i, one in enumerate(numbers.findings, 1):
        link = "The proof" + ", and how the usual methods fare" * (not model.sources)
        proof = b.Prose(b.Span(link, anchor=f"query-{i}"))
        yield b.Section(one.title, [*one.blocks, proof], one.badge, f"result-{i}")
    if numbers.paragraph:
        yield b.Section("Methods, to paste into a paper", numbers.paragraph)


def _evidence(shared: Drawing, i: int, with_drawing: bool, is_brief: bool) -> Iterator[b.Block]:
    """A query has a drawing of its own if the page's drawing blames other edges too."""
    answer = shared.answers[i]
    yield b.Prose(_VERDICTS[answer.verdict])
    evidence = list(answer.evidence(in_full=True, earlier=shared.answers[:i]))
    tables = [place for place, block in enumerate(evidence) if isinstance(block, b.Table)]
    if is_brief and tables:  # made-up worlds would stand between the reader and the real numbers
        start = tables[0] - 1
        evidence[start:] = [b.Folded("The proof: two worlds with the same data", evidence[start:])]
    for block in evidence:
        yield folded_if_long(block) if is_brief and isinstance(block, b.Equation) else block
    if answer.formula is not None and (count := len(answer.derivation)):
        summary = f"Derivation in {plural(count, 'step')}"
        yield b.Folded(summary, answer.steps(), is_open=count <= _FEW_STEPS)
    own = Drawing(shared.model, (answer,))
    if with_drawing and own.blame and set(own.blame) != set(shared.blame):
        yield b.Folded("The edges to blame for this query alone", [own.picture])


def _footer(drawing: Drawing, numbers: DataSections | None) -> Iterator[b.Block]:
    yield b.Prose(
        f"Made with recoverable {version('recoverable')}. Each formula and counterexample was "
        "checked before it was printed." + (f" {numbers.method}" if numbers else "")
    )
    queries = [f"query {answer.query.text}" for answer in drawing.answers]
    yield b.Folded("The model file", [b.Verbatim([*to_text(drawing.model).splitlines(), *queries])])
