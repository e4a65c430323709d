"""How a departure changes the followed number and its variance.

The number is found again in departed tables, and compared with the same tables at no departure.
That change is added to the estimate of `estimate` or `regress`, which thus keeps its robustness.
"""

from dataclasses import replace
from math import sqrt

import numpy as np

from recoverable.commands.sensitivity.estimand import Estimand
from recoverable.commands.sensitivity.findings import Point
from recoverable.data.sample import Floats, Sample
from recoverable.kernel.bits import members
from recoverable.kernel.dag import compile_model
from recoverable.model.names import listed
from recoverable.statistics.imputation import obstacles
from recoverable.statistics.imputation.departures import (
    Amounts,
    DepartedImputations,
    Departure,
    OutOfReachError,
    as_departing,
)
from recoverable.statistics.imputation.imputations import people
from recoverable.statistics.imputation.licence import (
    Licence,
    blank_by_cluster,
    completed_model,
    licence_for,
)
from recoverable.statistics.one_step.forms import markov_pillow
from recoverable.statistics.request import Options
from recoverable.statistics.result import critical_value
from recoverable.statistics.scores import LinearEstimate, by_copy, combined, interval, result_of
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress

_AGREEING = 0.7  # standard errors; the draws' own noise seldom reaches it
_MOST_PEOPLE = 100_000  # they settle a change to a third of a percent
_MOST_CELLS = 2 * 10**6
# Departures share their random numbers, so few tables serve. A shift moves every table alike, and
# needs half as many.
_LEAST_TABLES, _FEW_TABLES, _MANY_TABLES = 5, 10, 40
_USUAL_ROWS, _MOST_ROWS = 30_000, 500_000  # of the stacked tables


class Reanalysis:
    """A change is three numbers: that in the value, that in its variance, and its own variance."""

    def __init__(
        self,
        estimand: Estimand,
        departure: Departure,
        sample: Sample,
        options: Options,
        progress: Progress,
    ) -> None:
        self.estimand, self.level, self._progress = estimand, options.level, progress
        model, outcomes = estimand.answer.model, estimand.answer.query.of
        rows = _some_people(as_departing(sample, departure), len(model.variables), options.seed)
        self._unused = max(1 - len(rows) / sample.cases.sum(), 0)
        licence = _licence(estimand, departure, rows, options.timeout)
        rows = rows.where(rows.seen(licence.shown)) if licence.shown else rows
        if rows.seen(licence.fillable).all():
            raise DataError(f"nothing that {estimand.label} rests on is blank, so nothing departs")
        features = estimand.features(licence, rows)
        self.imputations = imputations = DepartedImputations(
            model, licence, rows, departure, outcomes, options.seed, features, progress
        )
        self._model = completed_model(model, licence, licence.fillable)
        is_shift = not departure.in_odds and not departure.reference
        count = min(
            max(_USUAL_ROWS // len(rows), _FEW_TABLES), _MANY_TABLES, _MOST_ROWS // len(rows)
        )
        self._draws = imputations.draws(max(count // 2 if is_shift else count, _LEAST_TABLES))
        self._changes: dict[object, Floats] = {}
        self._corrections: dict[str, LinearEstimate] = {}  # for each reference-based assumption
        self._stack = imputations.stacked(self._draws, licence.fillable)
        if (plain := estimand.on(self._model, self._stack)) is None:
            raise DataError(f"the imputed tables give no estimate of {estimand.label}")
        self._plain, self._variance = plain, self._variance_of(plain)
        self._value, self._interval, self.notes = estimand.value, estimand.interval, []
        if ignored := self._ignored():
            self._value, self._interval = plain.value, interval(self._stack, plain, self.level)
            self._unused = 0
            self.notes.append(
                f"The curve starts from imputed tables, since the estimate with no departure "
                f"leaves out what {ignored}."
            )

    def change(self, amounts: Amounts, assume: str | None = None) -> Floats:
        """Return the change under a departure; NaN where the tables then give no estimate."""
        amounts = {g: by for g, by in amounts.items() if by != self.imputations.departure.neutral}
        if not amounts and not assume:
            return np.zeros(3)
        if (key := (assume, *amounts.items())) not in self._changes:
            self._progress("Analysing the departures", len(self._changes), None)
            self._changes[key] = np.full(3, np.nan)
            if found := self._departed(amounts, assume):
                plain = self._plain
                change = LinearEstimate(found.value - plain.value, found.scores - plain.scores)
                noise = by_copy(self._stack, change.scores).var(ddof=1) / len(self._draws)
                growth = self._variance_of(found) - self._variance + noise  # of so few tables
                self._changes[key] = np.array([change.value, growth, self._variance_of(change)])
        return self._changes[key]

    def point(
        self, by: float | tuple[float, ...], change: Floats, assume: str | None = None
    ) -> Point:
        """Return the estimate after a change. Each side of its interval grows with the variance.

        If only some of the people were imputed, the change has the error of that choice too.
        """
        if not np.isfinite(change).all():
            return Point(by, None, None, assume)
        (move, growth, own), critical = change.tolist(), float(critical_value(self.level))
        ends = []
        for side, end in zip((-1, 1), self._interval, strict=True):
            variance = ((end - self._value) / critical) ** 2
            ratio = variance / (self._variance or 1)
            variance += growth * (ratio if growth < 0 or self._unused else 1) + self._unused * own
            ends.append(self._value + move + side * critical * sqrt(max(variance, 0)))
        value, low, high = np.clip([self._value + move, *ends], *self.estimand.limits).tolist()
        return Point(by, value, (low, high), assume)

    def _ignored(self) -> str | None:
        """Return, in words, any evidence that the draws hold and the estimate does not use.

        The two then agree only if there is no departure, so no change can be added to that one.
        """
        imputations, estimand = self.imputations, self.estimand
        names = [name for name in imputations.like if name not in estimand.imputed]
        if informed := [name for name in names if imputations.is_informed(name).any()]:
            return f"the rows without {listed(informed)} tell of it"
        like = dict.fromkeys(other for name in names for other in imputations.like[name])
        unread = [name for name in like if name not in (estimand.reads or like)]
        if unread and abs(self._plain.value - self._value) > _AGREEING * sqrt(self._variance):
            return f"{listed(unread)} tells of the blanks"
        return None

    def _departed(self, amounts: Amounts, assume: str | None) -> LinearEstimate | None:
        imputations, plain = self.imputations, self._plain
        try:
            draws = [imputations.departed(draw, amounts, assume) for draw in self._draws]
        except OutOfReachError:
            return None
        found = self.estimand.on(self._model, imputations.stacked(draws, imputations.fillers))
        if found is None or assume is None:
            return found
        if not amounts:
            own = zip(self._draws, np.split(plain.scores, len(draws)), strict=True)
            scores = np.concatenate(
                [imputations.reference.scores(imputations.values(d), assume, s) for d, s in own]
            )
            scores -= np.average(scores, weights=self._stack.counts)
            # What `estimate` corrects in the imputations shrinks as the estimate's own error does.
            kept = sqrt(self._variance_of(replace(found, scores=scores)) / (self._variance or 1))
            offset = (self._value - plain.value) * (min(kept, 1) - 1)
            self._corrections[assume] = LinearEstimate(offset, scores - found.scores)
        self.change({}, assume)  # a shift on top has the same correction
        return combined([1, 1], [found, self._corrections[assume]])

    def _variance_of(self, estimate: LinearEstimate) -> float:
        return float(result_of(self._stack, LinearEstimate(0, estimate.scores)).covariance.item())


def _licence(estimand: Estimand, departure: Departure, rows: Sample, timeout: float) -> Licence:
    """Return a licence for what the analysis reads, so that the draws start where it does.

    Conditions that decide their own blanks confine it to the rows that show them.
    """
    model, query = estimand.answer.model, estimand.answer.query
    dag = compile_model(model)
    names = [*query.of, *query.given, *query.do, *departure.mentioned]
    wanted = [
        name for name in dict.fromkeys([*names, *(estimand.reads or ())]) if name in model.variables
    ]
    if (arm := departure.reference) is not None:
        wanted += obstacles.visits(model, arm.name)
    for indicator in members(dag.implying(dag.indicators_for(dag.nodes(departure.names)))):
        wanted += dag.named(markov_pillow(dag, indicator) & ~dag.indicators)
    hidden = [n for n in query.given if n in model.indicator_of and obstacles.own_edges(model, n)]
    if shared := [n for n in blank_by_cluster(model, rows) if n in wanted and n not in hidden]:
        raise DataError(
            f"a departure acts on imputed values, but {listed(shared)} describes whole clusters\n"
            "  help: impute it first, in a table with a row for each cluster"
        )
    for shown in dict.fromkeys([(), tuple(hidden)]):
        some = rows.where(rows.seen(shown)) if shown else rows
        for among in [wanted, None][estimand.reads is None :]:
            for needed in (wanted, names):
                if found := licence_for(model, some, needed, query.of, shown, timeout, among):
                    return found
    raise DataError(
        f"a departure acts on imputed values, but the joint of {listed(dict.fromkeys(names))} is "
        "not recoverable\n  help: `recoverable impute` names the edges to blame"
    )


def _some_people(sample: Sample, variables: int, seed: int) -> Sample:
    """Return a row for each person, or for a systematic sample of them if they are many."""
    total, most = sample.cases.sum(), min(_MOST_PEOPLE, _MOST_CELLS // variables)
    if total <= most and (rows := people(sample, variables)):
        return rows
    rng, count = np.random.default_rng(seed), min(most, round(total))
    order = rng.permutation(len(sample))
    places = (np.arange(count) + rng.random()) * total / count
    found = sample.where(np.sort(order[np.searchsorted(sample.cases[order].cumsum(), places)]))
    weights = found.counts / found.cases
    return replace(found, counts=weights, variances=weights**2, cases=np.ones(count))
