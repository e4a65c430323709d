"""A query's cells by regressions and weights, corrected by their influence function."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import count
from math import prod

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.commands.estimate import notes
from recoverable.commands.estimate.findings import Findings
from recoverable.commands.estimate.ranges import classes_note
from recoverable.commands.estimate.sources import disagreements, source_note
from recoverable.data.sample import Floats
from recoverable.decide import check
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.statistics.bounds.intervals import around
from recoverable.statistics.contexts import with_recorded_predictors
from recoverable.statistics.one_step.compiler import MOST_LEVELS, NeedsDensityError
from recoverable.statistics.one_step.diagnostics import model_text
from recoverable.statistics.one_step.estimator import Cell, Choices, best_estimator
from recoverable.statistics.one_step.positivity import Region
from recoverable.statistics.one_step.values import Fits
from recoverable.statistics.request import Request
from recoverable.statistics.scores import (
    LinearEstimate,
    combined,
    interval,
)
from recoverable.statistics.strata import MOST_NAMED, Gaps, Stratum
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress, silent
from recoverable.support.threads import one_thread

MOST_CELLS = 512  # each costs a correction over all the rows
_CORNERS = ((1, 1), (1, 0), (0, 1), (0, 0))  # of an odds ratio, where 0 is the first level


class UnsuitedError(DataError):
    """Regressions cannot serve this query."""


class Regressions:
    """`estimator` has a function for each of the request's cells; four for an odds ratio's."""

    @one_thread()
    def __init__(self, answer: Answer, request: Request, progress: Progress = silent) -> None:
        query, options, steps = request.query, request.options, count()
        if request.count > MOST_CELLS:
            raise UnsuitedError(
                f"{query.text} has {request.count:,} cells, and regressions serve {MOST_CELLS}\n"
                "  help: ask about fewer variables or levels, or use --terms strata"
            )
        if (
            prod([request.sample.size(name) for name in request.arms if name in request.names])
            > MOST_LEVELS
        ):
            raise DataError(
                f"--by-arm takes at most {MOST_LEVELS} arms, so not {listed(request.arms)}"
            )
        self._request, self._notes = copy(request), list[str]()
        answer, choices = self._with_classes_of_numbers(answer)
        assert answer.formula is not None
        self._request.sample = with_recorded_predictors(self._request.sample, answer.formula)

        def report() -> None:
            done = next(steps)
            progress("Fitting regressions", done, max(fits.planned, done + 1))

        fits = Fits(options.terms == "auto", options.learner, report)
        cells = _corners(query, request.cells) if query.odds_ratio else request.cells
        try:
            self.estimator = best_estimator(answer, self._request.sample, cells, fits, choices)
        except NeedsDensityError:
            raise UnsuitedError(notes.density_refusal(answer, request.sample)) from None

    @property
    def estimates(self) -> Floats:
        values = np.array([np.nan if one is None else one.value for one in self._cells])
        return np.exp(values) if self._request.query.odds_ratio else values

    @one_thread()
    def findings(self) -> Findings:
        """Return the one-step estimates with their intervals and notes."""
        request, estimator, sample = self._request, self.estimator, self._request.sample
        found, cells, level = Findings.unknown(request), self._cells, request.options.level
        found.estimates, found.used, found.method = self.estimates, estimator.answer, "regressions"
        for place, cell in enumerate(cells):
            if cell:
                found.intervals[place] = interval(sample, cell, level, request.limits)
        if request.query.odds_ratio:
            found.intervals = np.exp(found.intervals.clip(-300, 300))
            cells = [cell and _exponential(cell) for cell in cells]
        found.set_contrasts(request, cells, 1 if request.is_probability else np.inf)
        self._withdraw_unstable(found)
        if any(estimator.regions):
            found.gaps = self._gaps(estimator.regions)
            found.notes.append(notes.gap_note(request.model, found.gaps))
            limits = [limit for some in estimator.regions for one in some for limit in one.limits]
            if crowded := list(dict.fromkeys(limit.name for limit in limits if limit.codes)):
                found.notes.append(
                    f"The classes of {listed(crowded)} are too small to adjust for. Merge them or, "
                    "if they confound nothing, leave them out of the graph and use --cluster."
                )
            self._bound_regions(found)
        found.rows_used = estimator.cases_used()
        if request.model.sources:
            found.notes += [*dict.fromkeys(disagreements(estimator)), source_note(estimator)]
        texts = [model_text(request.model, r, estimator.values) for r in estimator.regressions]
        found.models = tuple(dict.fromkeys(filter(None, texts)))
        found.notes += [
            *notes.model_notes(request, found.models, estimator.is_saturated),
            *self._notes,
        ]
        if any(estimator.thin_regions):
            found.thin_regions = self._gaps(estimator.thin_regions)
            found.notes.append(notes.thin_note(request.model, found.thin_regions))
        weightings = estimator.weightings()
        step = len(_CORNERS) if request.query.odds_ratio else 1
        found.weigh(request, {place // step: one for place, one in weightings.items()})
        return found

    def compares_complete_rows(self) -> bool:
        """Say whether only complete rows fit the outcome's regression, and nothing follows it."""
        request, estimator = self._request, self.estimator
        is_complete = request.sample.seen(request.model.indicator_of)
        if not request.contrast or request.model.selection or any(estimator.regions):
            return False
        return all(
            np.array_equal(estimator.values.rows(one.weight), is_complete)
            for one in estimator.regressions
            if request.contrast[0] in one.given and not one.propensity
        ) and any(request.contrast[0] in one.given for one in estimator.regressions)

    @cached_property
    @one_thread()
    def _cells(self) -> list[LinearEstimate | None]:
        """An odds ratio's are logarithms."""
        request, found = self._request, self.estimator.estimates
        if request.query.odds_ratio:
            return [_log_odds_ratio(found[i : i + 4]) for i in range(0, len(found), 4)]
        if request.is_probability:
            found = [one and replace(one, value=min(max(one.value, 0.0), 1.0)) for one in found]
        if request.scale or any(name in request.shown for name in request.query.of):
            return found
        size = int(np.prod([request.sizes[name] for name in request.query.of]))
        return [one for i in range(0, len(found), size) for one in _proper(found[i : i + size])]

    def _with_classes_of_numbers(self, answer: Answer) -> tuple[Answer, Choices]:
        """A cut condition is a class of a number: the joint with the number, summed over the class.

        Where that joint has no formula, and for a treatment, the classes stand for the number.
        """
        request, query = self._request, answer.query
        columns, timeout = request.sample.columns, request.options.timeout
        choices = Choices(arms=request.arms, timeout=timeout)
        classes = [name for name in query.do + query.given if columns[name].uncut]
        classes += [name for name in query.of if query.odds_ratio and columns[name].uncut]
        within = [name for name in classes if name in query.given and not query.odds_ratio]
        if within:
            given = tuple([name for name in query.given if name not in within])
            joint = Query(query.text, (*query.of, *within), given, query.do)
            if (wider := check(request.model, joint, timeout)).formula is not None:
                mean_of = query.of[0] if query.mean else None
                answer, choices = wider, replace(choices, within=within, mean_of=mean_of)
                classes = [name for name in classes if name not in within]
                self._notes.append(f"The formula is summed within each class of {listed(within)}.")
        if classes:
            in_classes = {name: replace(columns[name], uncut=None) for name in classes}
            request.sample = request.sample.with_columns(in_classes)
            self._notes.append(classes_note(classes))
        return answer, choices

    def _withdraw_unstable(self, found: Findings) -> None:
        """Weights that blow up leave no number to report, and no first-order error to trust."""
        scale, estimator = self._request.scale, self.estimator
        if not scale or scale.low == scale.high or any(estimator.regions):
            return
        is_unstable = found.intervals[:, 1] - found.intervals[:, 0] > scale.high - scale.low
        if is_unstable.any() and any(one.propensity for one in estimator.regressions):
            found.withhold(self._request, is_unstable)
            found.notes.append(
                "Where there is no estimate, the formula's weights are too unstable on these rows: "
                f"the interval would be wider than the whole range of {quote(scale.name)}."
            )

    def _gaps(self, by_cell: Sequence[Sequence[Region]]) -> Gaps:
        sample, shares = self.estimator.values.sample, dict[tuple[tuple[str, str], ...], float]()
        for region in [region for regions in by_cell for region in regions]:
            at = tuple(region.levels(sample).items())
            shares[at] = max(region.share, shares.get(at, 0))
        strata = [Stratum(dict(at), shares[at]) for at in sorted(shares, key=lambda k: -shares[k])]
        most = max(sum(region.share for region in regions) for regions in by_cell)
        return Gaps(len(strata), min(most, 1), tuple(strata[:MOST_NAMED]))

    def _bound_regions(self, found: Findings) -> None:
        """With the outcome at its least in the empty regions, and at its most."""
        request, estimator, scale = self._request, self.estimator, self._request.scale
        if request.query.odds_ratio or (
            scale and not scale.is_range and not request.is_probability
        ):
            return  # the range that happens to be seen says nothing of where nobody is
        ends, sides = (scale.low, scale.high) if scale else (0.0, 1.0), []
        for place, cell in enumerate(self._cells):
            if (side := (cell, cell) if cell else estimator.bounds(place, ends)) is None:
                return
            sides.append(side)
        is_open, width = np.isnan(found.estimates), ends[1] - ends[0]
        for place in np.flatnonzero(is_open).tolist():
            found.bounds[place] = around(request.sample, *sides[place], ends, request.options.level)
        for place, (first, second) in enumerate(request.pairs):
            if is_open[first] or is_open[second]:
                low, high = (
                    combined([1, -1], [sides[first][end], sides[second][1 - end]]) for end in (0, 1)
                )
                found.difference_bounds[place] = around(
                    request.sample, low, high, (-width, width), request.options.level
                )
        found.sharp, found.bounds_method = False, "empty regions"
        found.notes.append(notes.REGION_BOUNDS)


def _corners(query: Query, cells: Sequence[Cell]) -> list[Cell]:
    first, second = query.of
    return [
        {**cell, first: cell[first] * i, second: cell[second] * j}
        for cell in cells
        for i, j in _CORNERS
    ]


def _log_odds_ratio(corners: Sequence[LinearEstimate | None]) -> LinearEstimate | None:
    known = [one for one in corners if one and one.value > 1e-6]
    if len(known) < len(corners):
        return None
    values, signs = np.array([one.value for one in known]), np.array([1, -1, -1, 1])
    return replace(combined(signs / values, known), value=float(signs @ np.log(values)))


def _exponential(estimate: LinearEstimate) -> LinearEstimate:
    value = float(np.exp(estimate.value))
    return replace(combined([value], [estimate]), value=value)


def _proper(distribution: Sequence[LinearEstimate | None]) -> Sequence[LinearEstimate | None]:
    """Levels that were estimated apart add up to one only nearly."""
    known = [one for one in distribution if one]
    if len(known) < len(distribution) or not (total := sum(one.value for one in known)):
        return distribution
    return [combined([1 / total], [one]) for one in known]
