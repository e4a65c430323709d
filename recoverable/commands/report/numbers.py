"""Everything in a report that comes from the data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from recoverable.commands.estimate import text
from recoverable.commands.estimate.estimate import estimate_query, prepare
from recoverable.commands.estimate.results import Estimate
from recoverable.commands.falsify.falsify import falsify_on
from recoverable.commands.falsify.findings import Falsification
from recoverable.commands.report.disclosure import common_comparisons, disclosable, may_show
from recoverable.commands.report.paragraph import methods_paragraph
from recoverable.commands.report.patterns import patterns_by_source, patterns_of_blanks
from recoverable.commands.sensitivity.sensitivity import sensitivity_on
from recoverable.data.reading import Sample, Tables
from recoverable.model.censoring import as_columns
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.model.names import quote
from recoverable.model.query import Query
from recoverable.show import blocks as b
from recoverable.show.rounding import p_value_phrase, rounding_for
from recoverable.statistics.imputation.comparison import Comparison
from recoverable.statistics.imputation.departure_options import split_options
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress

_PRIVATE = ("population", "learner")  # paths, tables and objects


@dataclass(frozen=True)
class DataSections:
    """The parts of a report that come from the data.

    `contradiction` is empty unless the data reject the graph. `notes` may quote the table's cells,
    so they are for the sender alone.
    """

    about_data: Sequence[b.Block]
    by_query: Sequence[Sequence[b.Block]]
    headlines: Sequence[str]
    level: float
    paragraph: Sequence[b.Block]
    contradiction: str
    method: str
    notes: Sequence[str]


def numbers_from(
    model: Model,
    data: Tables,
    queries: Sequence[Query],
    min_cell: int,
    progress: Progress,
    options: Mapping[str, Any],
) -> DataSections:
    """Return the parts of the page. A table that cannot be read is an error, and a query that it
    cannot serve only gets a note.
    """
    if min_cell < 0:
        raise DataError(f"the least number of rows in a cell cannot be {min_cell}")
    departure, others = split_options(options)
    if departure:
        refuse_sources(model, "a sensitivity analysis")
    sample, settings = prepare(
        model, data, queries, keep_uncut=model.variables, progress=progress, **others
    )
    by_query, headlines, notes = [], [], list(sample.notes)
    estimates, departures = [], []
    for query in queries:
        shown: Iterator[b.Block]
        try:
            estimates.append(estimate_query(model, query, sample, settings, progress))
            result = disclosable(estimates[-1], sample, min_cell)
            shown = chain(_estimates(result), _imputed_beside_seen(result, sample, min_cell))
            headline = _headline(result)
        except DataError as error:
            notes.append(f"no estimate of {query.text}: {error}")
            shown, headline = _left_out("No estimate was made", "estimate"), ""
        headlines.append(headline)
        by_query.append(list(shown))
        if model.sources:
            continue
        try:
            moved = sensitivity_on(model, query, sample, settings, departure, progress)
        except DataError as error:
            notes += [f"no sensitivity analysis of {query.text}: {error}"] * bool(departure)
            continue
        if may_show(moved, sample, min_cell) and (moved.departures or departure):
            by_query[-1].append(b.Section("If the missing differ from the seen", moved.blocks()))
            departures += [moved.departure] if moved.departures else []
    found, about_data = None, list(patterns_by_source(model, sample, min_cell))
    if not model.sources:
        found, about_data = _one_table(model, sample, min_cell, settings.seed, progress, notes)
    contradiction = found.summary if found and found.rejected else ""
    paragraph = list(methods_paragraph(sample, settings, estimates, departures, found))
    return DataSections(
        about_data,
        by_query,
        headlines,
        settings.level,
        paragraph,
        contradiction,
        _method(options),
        notes,
    )


def _one_table(
    model: Model, sample: Sample, min_cell: int, seed: int, progress: Progress, notes: list[str]
) -> tuple[Falsification | None, list[b.Block]]:
    """Return the tests of the graph, and the part of the page that has them and the blanks."""
    model = as_columns(model)
    nodes = replace(sample, columns={n: c for n, c in sample.columns.items() if n in model.graph})
    try:
        found = falsify_on(model, nodes, seed=seed, progress=progress)
        found = replace(found, notes=tuple(n for n in found.notes if n not in sample.notes))
        tests = found.blocks()
    except DataError as error:
        notes.append(f"the graph was not tested: {error}")
        found, tests = None, _left_out("This was not tested", "falsify")
    tested = b.Section("Do the data contradict the graph?", tests)
    return found, [*patterns_of_blanks(model, sample, min_cell), tested]


def _estimates(result: Estimate) -> Iterator[b.Block]:
    """A plot of the complete rows alone would pass for the answer."""
    has_answer = any(row.estimate is not None or row.bounds for row in result.rows)
    return (block for block in text.blocks(result) if has_answer or not isinstance(block, b.Plot))


def _imputed_beside_seen(result: Estimate, sample: Sample, min_cell: int) -> Iterator[b.Block]:
    if result.imputed and (shown := common_comparisons(result.imputed, sample, min_cell)):
        titles, rows = Comparison.TITLES, [one.cells() for one in shown]
        caution = (
            "The two differ wherever the blanks are not completely at random. Imputed values that "
            "are implausible point to a fault in the graph."
        )
        table = b.Table(titles, rows, right=range(1, len(titles)))
        yield b.Section("Imputed beside seen values", [table, b.Prose(caution, b.Tone.MUTED)])


def _headline(result: Estimate) -> str:
    """Return the query's one contrast or one cell, if it has no more."""
    fixed = result.answer.query.values.keys()
    if contrast := result.contrast:
        at = [f"{quote(name)}={level}" for name, level in contrast.at.items() if name not in fixed]
        at.append(f"{quote(contrast.variable)}={' minus '.join(contrast.values)}")
        lead = f"{', '.join(at)}: "
        value, bounds, interval = contrast.difference, contrast.bounds, contrast.interval
    elif len(result.rows) == 1 and fixed >= result.rows[0].at.keys():
        lead, (row,) = "", result.rows
        value, bounds, interval = row.estimate, row.bounds, row.interval
    else:
        return ""
    if interval is None or (value is None and bounds is None):
        return ""
    written = rounding_for(interval)
    middle = "bounds " + " to ".join(map(written, bounds)) if bounds else written(value or 0)
    p_value = contrast.p_value if contrast else None
    tested = "" if p_value is None else f", {p_value_phrase(p_value)}"
    return f"{lead}{middle} ({' to '.join(map(written, interval))}){tested}"


def _left_out(what: str, command: str) -> Iterator[b.Block]:
    yield b.Prose(f"{what}. `recoverable {command}` says why.", b.Tone.MUTED)


def _method(options: Mapping[str, Any]) -> str:
    """Return the settings that a co-author needs in order to get the same numbers."""
    given = [
        f"{name.replace('_', '-')} {_setting(name, value)}".strip()
        for name, value in sorted(options.items())
        if name != "timeout" and (name in _PRIVATE or value) and value is not None
    ]
    return f"Settings for the data: {'; '.join(given)}." if given else ""


def _setting(name: str, value: object) -> str:
    if name in _PRIVATE:
        return "(given)"
    if isinstance(value, list | tuple) and all(isinstance(part, str) for part in value):
        return " ".join(value)
    return "" if value is True else str(value)
