"""The report's page: a summary, the graph, the assumptions, the data and then each query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

from recoverable.commands.advise.results import Advice, Validity
from recoverable.commands.draw.draw import Drawing
from recoverable.commands.draw.figure import CannotDrawError
from recoverable.commands.report.assumptions import assumptions
from recoverable.language.writer import to_text
from recoverable.show import blocks as b
from recoverable.show import html
from recoverable.support.wording import plural

if TYPE_CHECKING:
    from recoverable.commands.report.numbers import DataSections

_FEW_STEPS = 8
_NOTATION = (
    "The indicator M_V is true when V is missing. The proxy V* is the column as recorded: V where "
    "it is seen, and a blank elsewhere. A ⟂ B | C says that A and B are independent given C."
)
_VERDICTS = {
    "recoverable": "In every model of this graph, the query follows from the observed data:",
    "not recoverable": "No method can learn this from the observed data, however many the rows.",
    "undecided": "Neither a formula nor a counterexample was found. This is not a “no”.",
}


def page(
    title: str, drawing: Drawing, advice: Sequence[Advice], numbers: DataSections | None
) -> tuple[str, list[str]]:
    """The HTML, and what its sender should know of that is not on it."""
    body, problems = list(_summary(drawing, advice, numbers)), []
    try:
        body.append(drawing.picture)
    except CannotDrawError as error:
        body.append(b.Prose(f"There is no drawing: {error.message}.", b.Tone.MUTED))
        problems.append(f"no drawing: {error}")
    body.append(b.Prose(_NOTATION, b.Tone.MUTED))
    body.append(b.Section("What the graph assumes", assumptions(drawing.model)))
    if numbers:
        body.append(b.Section("The data", numbers.about_data))
    for i, each in enumerate(advice):
        parts = list(_evidence(drawing, i, with_drawing=not problems, is_brief=bool(numbers)))
        parts += [*(numbers.by_query[i] if numbers else ()), *each.blocks()]
        answer = each.answer
        body.append(b.Section(answer.query.text, parts, answer.badge, f"query-{i + 1}"))
    return html.page(title, body, _footer(drawing, numbers)), problems


def _summary(
    drawing: Drawing, advice: Sequence[Advice], numbers: DataSections | None
) -> Iterator[b.Block]:
    model = drawing.model
    size = (
        f"{plural(len(model.variables), 'variable')}, {len(model.indicator_of):,} partly observed"
    )
    yield b.Prose(f"What can be learned from these incomplete data? {size}.", b.Tone.MUTED)
    rows: list[list[b.Text]] = []
    for i, each in enumerate(advice, 1):
        valid = [name for name, validity in each.methods.items() if validity == Validity.VALID]
        none = "none known" if Validity.NOT_KNOWN in each.methods.values() else "none"
        link = b.Span(each.answer.query.text, anchor=f"query-{i}")
        rows.append([link, each.answer.badge, ", ".join(valid) or none])
    header = ["Query", "Verdict", "Usual methods that are valid"]
    if numbers and any(numbers.headlines):
        header.append("From the data, with 95% interval")
        rows = [[*row, headline] for row, headline in zip(rows, numbers.headlines, strict=True)]
    yield b.Table(header, rows)
    if numbers and numbers.contradiction:
        yield b.Prose(f"{numbers.contradiction} Every result here rests on the graph.", b.Tone.BAD)


def _evidence(shared: Drawing, i: int, with_drawing: bool, is_brief: bool) -> Iterator[b.Block]:
    """A query has a drawing of its own if the page's drawing blames other edges too."""
    answer = shared.answers[i]
    yield b.Prose(_VERDICTS[answer.verdict])
    evidence = list(answer.evidence(in_full=True, earlier=shared.answers[:i]))
    tables = [place for place, block in enumerate(evidence) if isinstance(block, b.Table)]
    if is_brief and tables:  # made-up worlds would stand between the reader and the real numbers
        start = tables[0] - 1
        evidence[start:] = [b.Folded("The proof: two worlds with the same data", evidence[start:])]
    yield from evidence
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
