"""Everything in a report that comes from the data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import exp
from typing import Any

from recoverable.answer.answer import Answer
from recoverable.commands.estimate import text
from recoverable.commands.estimate.estimate import estimate_query, prepare
from recoverable.commands.estimate.results import Estimate
from recoverable.commands.falsify.falsify import falsify_on
from recoverable.commands.falsify.findings import Falsification
from recoverable.commands.regress.regress import Regression
from recoverable.commands.regress.results import Coefficients, has_ratio
from recoverable.commands.report.disclosure import (
    common_comparisons,
    disclosable,
    disclosable_coefficients,
    may_show,
)
from recoverable.commands.report.paragraph import methods_paragraph
from recoverable.commands.report.patterns import patterns_by_source, patterns_of_blanks
from recoverable.commands.sensitivity.results import Sensitivity
from recoverable.commands.sensitivity.sensitivity import (
    RegressionOptions,
    sensitivity_of_term,
    sensitivity_on,
)
from recoverable.data.reading import Sample, Tables
from recoverable.model.censoring import as_columns
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.model.names import at_levels, quote
from recoverable.show import blocks as b
from recoverable.show.rounding import p_value_phrase, rounding_for
from recoverable.statistics.imputation.comparison import Comparison
from recoverable.statistics.imputation.departure_options import DepartureOptions, split_options
from recoverable.statistics.imputation.departures import Departure
from recoverable.statistics.imputation.pooling import Imputed
from recoverable.statistics.request import Options
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress
from recoverable.support.threads import one_thread

_PRIVATE = ("population", "learner")  # paths, tables and objects


@dataclass(frozen=True)
class Finding:
    """What the data say of a query or a regression. `headline` is its one number, if it has one."""

    title: str
    badge: b.Badge
    headline: str
    blocks: Sequence[b.Block]


@dataclass(frozen=True)
class DataSections:
    """The parts of a report that come from the data, with a finding for each answer.

    `contradiction` is empty unless the data reject the graph. `notes` may quote the table's cells,
    so they are for the sender alone.
    """

    about_data: Sequence[b.Block]
    findings: Sequence[Finding]
    level: float
    paragraph: Sequence[b.Block]
    contradiction: str
    method: str
    notes: Sequence[str]


class _Analyses:
    """Runs each analysis on one sample, and keeps what the methods paragraph describes."""

    def __init__(
        self,
        model: Model,
        sample: Sample,
        settings: Options,
        departure: DepartureOptions,
        min_cell: int,
        progress: Progress,
    ) -> None:
        self._model, self._sample, self._settings = model, sample, settings
        self._departure, self._min_cell, self._progress = departure, min_cell, progress
        self.results: list[Estimate | Coefficients] = []
        self.departures: list[Departure] = []
        self.notes = list(sample.notes)

    def of_query(self, answer: Answer) -> Finding:
        """A query that the table cannot serve only gets a note."""
        model, query, sample, settings = self._model, answer.query, self._sample, self._settings
        try:
            self.results.append(
                whole := estimate_query(model, query, sample, settings, self._progress)
            )
            result = disclosable(whole, sample, self._min_cell)
            blocks = [*_estimates(result), *self._imputed_beside_seen(result.imputed)]
            headline = _headline(result)
        except DataError as error:
            self.notes.append(f"no estimate of {query.text}: {error}")
            blocks, headline = list(_left_out("No estimate was made", "estimate")), ""
        if not model.sources:
            blocks += self._sensitivity(query.text, partial(sensitivity_on, model, query))
        return Finding(query.text, answer.badge, headline, blocks)

    def of_regression(self, regression: Regression, term: str | None) -> Finding:
        """The coefficient `term` is the headline, and has a sensitivity analysis."""
        model, sample, settings = self._model, self._sample, self._settings
        with one_thread():
            analysis = regression.analysis(model, sample, settings.timeout)
            name = term and analysis.design.names[analysis.design.place_of(term)]
            whole = analysis.coefficients(settings.level, settings.seed, self._progress)
        self.results.append(whole)
        result = disclosable_coefficients(whole, analysis.design, sample, self._min_cell)
        blocks, headline = [*result.blocks(), *self._imputed_beside_seen(result.imputed)], ""
        for one in result.terms:
            if one.term == name and one.estimate is not None and one.interval:
                headline = _term_headline(one.term, one.estimate, one.interval, result.ratio)
                headline += _tested(one.p_value)
                run = partial(sensitivity_of_term, model, regression, one.term)
                blocks += self._sensitivity(one.term, run)
        return Finding(result.formula, result.badge, headline, blocks)

    def _sensitivity(
        self, what: str, run: Callable[[Sample, Options, DepartureOptions, Progress], Sensitivity]
    ) -> list[b.Block]:
        """An analysis that nobody asked for is left out if it moves nothing."""
        is_asked = bool(self._departure)
        try:
            moved = run(self._sample, self._settings, self._departure, self._progress)
        except DataError as error:
            self.notes += [f"no sensitivity analysis of {what}: {error}"] * is_asked
            return []
        sweeps = moved.departures.sweeps if moved.departures else ()
        moves = len({point.estimate for sweep in sweeps for point in sweep.points}) > 1
        if not (is_asked or moves) or not may_show(moved, self._sample, self._min_cell):
            return []
        self.departures += [moved.departure] if moved.departures else []
        return [b.Section("If the missing differ from the seen", moved.blocks())]

    def _imputed_beside_seen(self, imputed: Imputed | None) -> Iterator[b.Block]:
        if imputed and (shown := common_comparisons(imputed, self._sample, self._min_cell)):
            titles, rows = Comparison.TITLES, [one.cells() for one in shown]
            caution = (
                "The two differ wherever the blanks are not completely at random. Imputed values "
                "that are implausible point to a fault in the graph."
            )
            table = b.Table(titles, rows, right=range(1, len(titles)))
            yield b.Section("Imputed beside seen values", [table, b.Prose(caution, b.Tone.MUTED)])


def numbers_from(
    model: Model,
    data: Tables,
    answers: Sequence[Answer],
    regression: Regression | None,
    min_cell: int,
    progress: Progress,
    options: Mapping[str, Any],
) -> DataSections:
    """Return the parts of the page. With a `regression`, the first of `answers` is about it."""
    if min_cell < 0:
        raise DataError(f"the least number of rows in a cell cannot be {min_cell}")
    departure, others = split_options(options)
    term = others.get("term")
    others = {key: others[key] for key in others.keys() - RegressionOptions.__optional_keys__}
    if departure:
        refuse_sources(model, "a sensitivity analysis")
    if regression:
        answers = answers[1:]
        others["categorical"] = regression.categorical(others.get("categorical"))
        if departure and not (term or answers):
            raise DataError("a sensitivity analysis follows one coefficient: name it with --term")
    queries = [answer.query for answer in answers]
    sample, settings = prepare(
        model, data, queries, keep_uncut=model.variables, progress=progress, **others
    )
    analyses = _Analyses(model, sample, settings, departure, min_cell, progress)
    findings = [analyses.of_regression(regression, term)] if regression else []
    findings += map(analyses.of_query, answers)
    notes = analyses.notes
    found, about_data = None, list(patterns_by_source(model, sample, min_cell))
    if not model.sources:
        found, about_data = _one_table(model, sample, min_cell, settings.seed, progress, notes)
    contradiction = found.summary if found and found.rejected else ""
    paragraph = methods_paragraph(
        model, sample, settings, analyses.results, analyses.departures, found
    )
    return DataSections(
        about_data, findings, settings.level, [*paragraph], contradiction, _method(options), notes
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


def _headline(result: Estimate) -> str:
    """Return the query's one contrast or one cell, if it has no more."""
    fixed = result.answer.query.values.keys()
    if contrast := result.contrast:
        at = [at_levels({name: level}) for name, level in contrast.at.items() if name not in fixed]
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
    tested = _tested(contrast.p_value if contrast else None)
    return f"{lead}{middle} ({' to '.join(map(written, interval))}){tested}"


def _term_headline(term: str, value: float, interval: b.Interval, ratio: str | None) -> str:
    """Return a coefficient or, as papers print it, its odds, rate or hazard `ratio`."""
    lead = f"{term}: "
    if ratio and has_ratio(term, interval):
        lead, value, interval = f"{lead}{ratio} ", exp(value), (exp(interval[0]), exp(interval[1]))
    written = rounding_for(interval)
    return f"{lead}{written(value)} ({' to '.join(map(written, interval))})"


def _tested(p_value: float | None) -> str:
    return "" if p_value is None else f", {p_value_phrase(p_value)}"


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
