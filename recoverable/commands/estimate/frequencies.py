"""A query's cells by counting, with intervals from random reweightings."""

from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from math import prod
from typing import Self

import numpy as np
from sympy import Expr

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.findings import Findings
from recoverable.commands.estimate.notes import gap_note
from recoverable.data.sample import Floats
from recoverable.formula.walk import terms
from recoverable.model.names import quote
from recoverable.statistics.counting.bootstrap import Replicates
from recoverable.statistics.counting.evaluation import Evaluation
from recoverable.statistics.counting.filling import (
    stratum_sizes,
    weightings,
)
from recoverable.statistics.counting.gaps import find_gaps, open_leaves
from recoverable.statistics.counting.outcome import is_linear
from recoverable.statistics.one_step.formulas import formulas
from recoverable.statistics.request import MOST_CELLS, Request
from recoverable.statistics.strata import Gaps
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress
from recoverable.tables.order import TooLargeError

_FEW_ROWS = 5  # in a stratum, whose spread the bootstrap then understates
_OTHER_FORMULAS = 3  # later ones seldom need fewer strata, and each is counted in full


class Frequencies:
    def __init__(self, answer: Answer, request: Request, progress: Progress) -> None:
        assert answer.formula is not None
        _refuse_coarse_ranges(answer.formula, request)
        self.answer, self._request, self._progress = answer, request, progress
        self._evaluation = Evaluation(answer.formula, request)
        self.estimates: Floats = self._natural(request.narrowed(self._evaluation.estimates))

    @classmethod
    def with_fewest_gaps(cls, answer: Answer, request: Request, progress: Progress) -> Self:
        """By the verdict's formula, unless it needs rows that another can do without."""
        first = cls(answer, request, progress)
        if np.isnan(first.estimates).any():
            others = formulas(answer, request.sample, False, request.options.timeout)
            for other in islice(others, _OTHER_FORMULAS):
                with suppress(DataError, TooLargeError):
                    found = first if other is answer else cls(other, request, progress)
                    if not np.isnan(found.estimates).any():
                        return found
        return first

    def findings(self) -> Findings:
        """Return the counted estimates with their intervals and notes."""
        request, evaluation = self._request, self._evaluation
        found, is_open = Findings.unknown(request), np.isnan(self.estimates)
        found.estimates, found.used, found.method = self.estimates, self.answer, "frequencies"
        found.rows_used = evaluation.cases_used()
        if is_open.any():
            found.gaps = self._gaps
            found.notes.append(gap_note(request.model, found.gaps))
            if found.gaps.count > 1:
                is_strata = request.options.terms == "strata"
                advice = "--terms auto" if is_strata else "a query with fewer cells"
                found.notes.append(f"Fewer classes, or {advice}, may give an estimate.")
        if not is_open.all():
            self._add_intervals(found)
            found.notes += self._notes()
            found.weigh(request, weightings(evaluation))
        return found

    @cached_property
    def _gaps(self) -> Gaps:
        return find_gaps(self._evaluation, open_leaves(self._evaluation))

    def _add_intervals(self, found: Findings) -> None:
        request, level = self._request, self._request.options.level
        progress = partial(self._progress, "Resampling")
        drawn = Replicates(self._evaluation, request.options.seed, progress)
        found.replicates = len(drawn.cells)
        found.intervals = self._natural(drawn.result(drawn.estimates, drawn.cells).intervals(level))
        if not request.scale and not request.query.odds_ratio:
            found.intervals = found.intervals.clip(0, 1)
        first, second = request.pairs.T
        values, cells = self.estimates, self._natural(drawn.cells)
        differences = drawn.result(
            values[first] - values[second], cells[:, first] - cells[:, second], request.pairs
        )
        found.difference_intervals = differences.intervals(level)
        with np.errstate(all="ignore"):
            found.p_values = differences.p_values()
            # A ratio that no draw takes below zero is resampled on the log scale.
            values, cells = values[first] / values[second], cells[:, first] / cells[:, second]
            logged = drawn.result(np.log(values), np.log(cells), request.pairs).intervals(level)
            logged = np.exp(logged)
            ratios = drawn.result(values, cells, request.pairs).intervals(level)
        ratios = np.where(np.isfinite(logged).all(axis=1, keepdims=True), logged, ratios)
        excludes_zero = found.intervals[second].prod(axis=1, keepdims=True) > 0
        found.ratio_intervals = np.where(excludes_zero, ratios, np.nan)

    def _natural(self, table: Floats) -> Floats:
        """From a mean's share of its scale, or an odds ratio's logarithm."""
        if self._request.query.odds_ratio:
            return np.exp(table)
        return self._request.scale.numbers(table) if self._request.scale else table

    def _notes(self) -> list[str]:
        request, evaluation, notes = self._request, self._evaluation, []
        if request.options.terms != "strata":
            notes.append("Each term is a plain frequency or mean, so no model is assumed.")
        scale = request.scale
        if scale and not evaluation.is_linear and request.sample.columns[scale.name].uncut:
            notes.append(
                f"The formula conditions on {quote(scale.name)}, so its classes are used, each "
                "at the mean of the values seen in it. Finer classes lose less."
            )
        if small := int((stratum_sizes(evaluation) < _FEW_ROWS).sum()):
            strata = "1 stratum has" if small == 1 else f"{small:,} strata have"
            notes.append(
                f"{strata} fewer than {_FEW_ROWS} rows, so the intervals may be too narrow."
            )
        return notes


def _refuse_coarse_ranges(formula: Expr, request: Request) -> None:
    """A range can be counted as one class only where the formula just adds up its values."""
    for name in request.names:
        column = request.sample.columns[name]
        is_coarse = column.is_compared and column.uncut and column.uncut.size > 2
        if is_coarse and (name in request.conditions or not is_linear(formula, name)):
            raise DataError(
                f"`--terms strata` would not adjust for {quote(name)} within its range\n"
                "  help: leave it out; or, if classes will do, ask about a class made by --cut"
            )


def is_countable(answer: Answer, request: Request) -> bool:
    """Say whether the formula can be evaluated without treating a number as classes."""
    assert answer.formula is not None
    columns, mean_of = request.sample.columns, request.scale and request.scale.name
    used = {
        event.name
        for term in terms(answer.formula)
        for event in (*term.head, *term.do, *term.given)
    }
    if mean_of and is_linear(answer.formula, mean_of):
        used.remove(mean_of)
    used = {name.removesuffix("*") for name in used}
    is_small = prod(request.shape) <= MOST_CELLS and not request.curves
    return is_small and not any(
        columns[name].uncut or columns[name].has_many_values for name in used
    )
