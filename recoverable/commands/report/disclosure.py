"""Keeps records out of a report.

A fine table gives the data away: each cell of a sparse joint is one person's row, and the mean of
a stratum of one is that person's value. So is the least or the greatest of a number, and the edge
of a region. A cell is shown only if enough records stand in it.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from recoverable.commands.estimate.notes import gap_note, thin_note
from recoverable.commands.estimate.ranges import in_classes
from recoverable.commands.estimate.results import Contrast, Estimate, SurvivalCurve
from recoverable.commands.estimate.time_question import FOLLOW_UP_ENDS
from recoverable.commands.regress.design import Design
from recoverable.commands.regress.results import Coefficients
from recoverable.commands.sensitivity.results import Sensitivity
from recoverable.data.sample import Codes, Mask, Sample
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.model.sources import SOURCE
from recoverable.statistics.bounds.notes import needs_range
from recoverable.statistics.imputation.comparison import Comparison
from recoverable.statistics.imputation.pooling import Imputed
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.strata import Gaps, Stratum


class _Common:
    """The settings that at least `min_cell` records show.

    A point on the curve of a number in `along` needs as many on each side of it, as a fit near an
    end of the data follows the few who are there. The censored `times` divide no cell.
    """

    def __init__(
        self, sample: Sample, min_cell: int, along: tuple[str, ...] = (), times: Sequence[str] = ()
    ) -> None:
        self._sample, self._min_cell, self._times = sample, min_cell, times
        self._along = {name for name in along if is_number(sample.columns[name])}
        self._merged: dict[tuple[str, ...], dict[tuple[str, ...], Codes]] = {}

    def has(self, at: Mapping[str, str]) -> bool:
        names = tuple([name for name in at if name not in (*self._along, *self._times)])
        sample, rows = self._sample, self._rows(names).get(tuple([at[n] for n in names]))
        if rows is None:
            return False
        sides: list[Mask | slice] = [slice(None)]
        for name in self._along.intersection(at):
            values = sample.columns[name].values[rows]
            sides += [values <= float(at[name]), values >= float(at[name])]
        return all(sample.cases[rows][side].sum() >= self._min_cell for side in sides)

    def last_time(self, at: Mapping[str, str]) -> float:
        """Return the last time at which enough are at risk, in a setting that it `has`."""
        rows = self._rows(tuple(at))[tuple(at.values())]
        times = self._sample.columns[self._times[0]].values[rows]
        order = np.argsort(-times)
        enough = np.searchsorted(self._sample.cases[rows][order].cumsum(), self._min_cell)
        return float(times[order[enough]])

    def has_both(self, contrast: Contrast) -> bool:
        return all(self.has(contrast.at | {contrast.variable: v}) for v in contrast.values)

    def _rows(self, names: tuple[str, ...]) -> dict[tuple[str, ...], Codes]:
        if names not in self._merged:
            sample = self._sample
            member, examples = sample.groups(names)
            groups = np.split(np.argsort(member), np.cumsum(np.bincount(member))[:-1])
            is_seen = sample.seen(names)
            self._merged[names] = {
                tuple([sample.columns[n].level(sample.codes(n)[row]) for n in names]): rows
                for row, rows in zip(examples, groups, strict=False)
                if is_seen[row]
            }
        return self._merged[names]


class _CommonInSources(_Common):
    """No row need show a whole cell, so each source is held to the part that it measures."""

    def __init__(self, result: Estimate, sample: Sample, min_cell: int) -> None:
        super().__init__(sample, min_cell)
        self._parts = []
        for place, source in enumerate(result.answer.model.sources):
            outcomes = set(result.answer.query.of) & set(source.columns)
            rows = sample.where((sample.codes(SOURCE) == place) & sample.seen(outcomes))
            self._parts.append((source.columns, _Common(rows, min_cell, _along(result))))

    def has(self, at: Mapping[str, str]) -> bool:
        parts = [({n: at[n] for n in at if n in names}, rows) for names, rows in self._parts]
        return all(rows.has(part) for part, rows in parts if part)


def disclosable(result: Estimate, sample: Sample, min_cell: int) -> Estimate:
    """Return the estimate without the cells, contrasts and strata of fewer than `min_cell`
    records.
    """
    if not min_cell:
        return result
    model, query = result.answer.model, result.answer.query
    times = [name for name in query.of if name in model.censored]
    _, classes = in_classes(query, sample, [name for name in query.ranges if name not in times])
    seen, complete = (
        _CommonInSources(result, classes, min_cell)
        if model.sources
        else _Common(classes.where(sample.seen(needed)), min_cell, _along(result), times)
        for needed in (query.of, model.variables)
    )
    if times:
        result = _while_followed(result, seen, min_cell)
    result = _without_mention(result, [row.at for row in result.rows if not seen.has(row.at)])
    result = _without_extremes(_without_rare_strata(result, sample, min_cell), sample)
    shown = [row for row in result.rows if seen.has(row.at)]
    rows = tuple(row if complete.has(row.at) else replace(row, complete_rows=None) for row in shown)
    contrasts = tuple(
        c if complete.has_both(c) else replace(c, complete_rows=None, complete_rows_ratio=None)
        for c in result.contrasts
        if seen.has_both(c)
    )
    notes, left_out = list(result.notes), []
    if hidden := len(result.rows) - len(rows):
        left_out.append(f"{hidden:,} of {len(result.rows):,} cells")
    if hidden := sum(a.complete_rows != b.complete_rows for a, b in zip(shown, rows, strict=True)):
        left_out.append(f"{hidden:,} of the figures for complete rows")
    if left_out:
        notes.append(
            f"Left out, so that no record can be read from this page: {' and '.join(left_out)}, "
            f"each resting on fewer than {min_cell} rows. `recoverable estimate` prints them."
        )
    contrast = result.contrast if result.contrast and seen.has_both(result.contrast) else None
    return replace(result, rows=rows, contrast=contrast, contrasts=contrasts, notes=tuple(notes))


def disclosable_coefficients(
    result: Coefficients, design: Design, sample: Sample, min_cell: int
) -> Coefficients:
    """Return the regression without the coefficients that fewer than `min_cell` records decide,
    and without the notes that give the edge of an empty region.
    """
    if not min_cell:
        return result
    arrays = design.arrays(sample.columns)
    is_rare = np.zeros(len(design.names), bool)
    for term in [term for term in design.terms if term.variables]:
        rows = sample.seen([*design.outcome_variables, *term.variables])
        columns, cases = term(arrays)[rows], sample.cases[rows]
        is_rare[term.place] = cases @ (columns != 0) < min_cell
        sizes = np.bincount(np.unique(columns, axis=0, return_inverse=True)[1].ravel(), cases)
        has_classes = len(sizes) <= columns.shape[1] + 1
        has_rare_class = has_classes and sizes.min(initial=min_cell) < min_cell
        is_reference_rare = 0 < cases @ ~columns.any(axis=1) < min_cell
        # A rare class with no column of its own shows in the others' and in the intercept.
        if has_rare_class and (is_reference_rare or not is_rare[term.place].any()):
            is_rare[term.place] = True
            is_rare |= [not variables for variables in design.variables]
    vague = "In part of the data nobody is seen. `recoverable regress` says where."
    no_weights = result.plan.no_weights
    notes = [*result.notes]
    if no_weights and "no row has" in str(no_weights.why):
        notes, no_weights = [vague, *notes], None
    notes = [*dict.fromkeys(vague if "no row has" in note else note for note in notes)]
    if is_rare.any() and result.plan.method:
        notes.append(
            f"Left out, so that no record can be read from this page: {is_rare.sum():,} of "
            f"{len(is_rare):,} coefficients, which rest on fewer than {min_cell} rows. "
            "`recoverable regress` prints them."
        )
    terms = [one for one, hidden in zip(result.terms, is_rare, strict=True) if not hidden]
    return replace(
        result, terms=terms, plan=result.plan._replace(no_weights=no_weights), notes=notes
    )


def common_comparisons(imputed: Imputed, sample: Sample, min_cell: int) -> list[Comparison]:
    """Return the comparisons of imputed and seen values that enough records stand behind."""

    def least(one: Comparison) -> float:
        share = 1 if one.level is None else min(one.seen[0], 1 - one.seen[0])
        return min(one.blanks, round(share * float(sample.cases @ sample.seen([one.variable]))))

    return [one for one in imputed.comparisons if least(one) >= min_cell]


def may_show(result: Sensitivity, sample: Sample, min_cell: int) -> bool:
    """Say whether enough records stand behind its cells, and behind each class that it names."""
    query, found = result.answer.query, result.departures
    if found is None or not min_cell:
        return True
    departure, along = result.departure, query.do + query.given
    seen = _Common(sample.where(sample.seen([*query.of, *departure.names])), min_cell, along)
    named = filter(None, [*[variable.level for variable in departure.variables], *departure.groups])
    return all(map(seen.has, [*found.cells, *[{one.name: one.level} for one in named]]))


def _along(result: Estimate) -> tuple[str, ...]:
    """Only a regression smooths along a number."""
    query = result.answer.query
    conditions = tuple([name for name in query.do + query.given if name not in query.ranges])
    return conditions if result.method == "regressions" else ()


def _while_followed(result: Estimate, seen: _Common, min_cell: int) -> Estimate:
    """End each curve while enough people are at risk. The last time of all is one person's."""
    curves = []
    for curve in [curve for curve in result.survival if seen.has(curve.at)]:
        end = min(curve.end, seen.last_time(curve.at))
        kept = slice(bisect_right(curve.times, end))
        values, low, high = curve.values and curve.values[kept], curve.low[kept], curve.high[kept]
        at_risk = {time: count for time, count in curve.at_risk.items() if count >= min_cell}
        curves.append(SurvivalCurve(curve.at, curve.times[kept], values, low, high, end, at_risk))
    vague = "Past the follow-up there is no estimate."
    notes = [vague if FOLLOW_UP_ENDS in note else note for note in result.notes]
    notes += [f"Each curve ends while {min_cell} are still at risk."] * bool(curves)
    return replace(result, survival=tuple(curves), notes=tuple(dict.fromkeys(notes)))


def _without_mention(result: Estimate, cells: Sequence[Mapping[str, str]]) -> Estimate:
    """A note may single out a cell, such as the one with the fewest rows. Strata are dealt with
    apart.
    """
    model, fixed = result.answer.model, result.answer.query.values
    levels = {f"{quote(n)}={level}" for at in cells for n, level in at.items() if n not in fixed}
    kinds = (result.empty_strata, gap_note), (result.thin_regions, thin_note)
    on_strata = [note(model, gaps) for gaps, note in kinds if gaps]

    def kept(note: str) -> str:
        sentences = re.split(r"(?<=\.) (?=[A-Z])", note)
        if any(level in note and not any(level in one for one in sentences) for level in levels):
            return ""  # the level itself was taken for two sentences
        return " ".join([one for one in sentences if not any(level in one for level in levels)])

    notes = [note if note in on_strata else kept(note) for note in result.notes]
    return replace(result, notes=tuple(filter(None, notes)))


def _without_extremes(result: Estimate, sample: Sample) -> Estimate:
    """Bounds on a mean may fall back on the least and the greatest value seen."""
    query = result.answer.query
    if not query.mean or query.cap is not None:
        return result
    name, column = query.of[0], sample.require_numbers(query.of[0])
    if column.range or not is_number(column):
        return result
    advice = (
        f"For bounds on the mean, say what {quote(name)} can be: --range {quote(name)}=LOW:HIGH."
    )
    notes = [advice if note == needs_range(name, sample) else note for note in result.notes]
    if not any(row.bounds for row in result.rows):
        return replace(result, notes=tuple(notes))
    hidden: dict[str, Any] = {"bounds": None, "proved_bounds": None, "interval": None}
    notes.append("Those bounds are left out here, as they would give the extreme values away.")
    return replace(
        result,
        rows=tuple([replace(row, **hidden) if row.bounds else row for row in result.rows]),
        contrasts=tuple([replace(c, **hidden) if c.bounds else c for c in result.contrasts]),
        contrast=None,
        notes=tuple(notes),
    )


def _without_rare_strata(result: Estimate, sample: Sample, min_cell: int) -> Estimate:
    model, common, notes = result.answer.model, _Common(sample, min_cell), list(result.notes)

    def may_be_named(stratum: Stratum) -> bool:
        names = [name for name in stratum.at if name in model.variables]
        return stratum.share * sample.cases.sum() >= min_cell and all(
            common.has({name: stratum.at[name]}) for name in names
        )

    kinds: list[tuple[Gaps | None, Callable[[Model, Gaps], str], str]] = [
        (result.empty_strata, gap_note, "Nobody is seen in {}, which leaves this open."),
        (result.thin_regions, thin_note, "The rows thin out in {}, and the regressions carry on."),
    ]
    for gaps, note, vaguely in kinds:
        if gaps and gaps.count and (whole := note(model, gaps)) in notes:
            named = tuple(filter(may_be_named, gaps.largest))
            names = [name for name in gaps.largest[0].at if name in model.variables]
            where = f"some part of {listed(names)}" if names else "some stratum"
            notes[notes.index(whole)] = (
                note(model, replace(gaps, largest=named))
                if named
                else f"{vaguely.format(where)} `recoverable estimate` says which."
            )
    return replace(result, notes=tuple(notes))
