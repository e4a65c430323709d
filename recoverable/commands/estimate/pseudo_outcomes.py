"""A censored time whose formula is no adjustment for baseline classes.

Each row gets a pseudo-outcome whose mean is the risk that it would have had with no loss (Rubin
and van der Laan 2007). That is then an ordinary number, and the ordinary estimator serves: for a
dose, for loss that follows a side effect, or for a selected sample.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.analysis import Method, findings_of
from recoverable.commands.estimate.findings import Findings
from recoverable.commands.estimate.quantiles import Crude, Inversion
from recoverable.commands.estimate.results import SurvivalCurve
from recoverable.commands.estimate.time_question import FOLLOW_UP_ENDS, TimeQuestion, time_text
from recoverable.data.sample import Column
from recoverable.decide import check
from recoverable.model.censoring import as_columns
from recoverable.model.names import listed, quote
from recoverable.statistics.request import Request
from recoverable.statistics.survival.adjusted import Group, Roles
from recoverable.statistics.survival.incidence import adjusted
from recoverable.statistics.survival.product_limit import product_limit
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress

_CURVE_POINTS = 12  # each takes its own regressions; between them, the crude curve gives the shape


class PseudoOutcomes:
    """`roles` are covariates given which the loss is by chance."""

    def __init__(
        self, answer: Answer, question: TimeQuestion, roles: Roles | None, progress: Progress
    ) -> None:
        self._answer, self._question, self._progress = answer, question, progress
        (time,), request = question.query.of, question.request
        self._name = f"{time}, had nobody been lost"
        asked = replace(request.query, of=(self._name,), mean=True)
        model = roles and as_columns(answer.model, {self._name: (time, *roles.events)})
        mean = check(model, asked, request.options.timeout) if model else None
        if not (roles and mean and mean.formula is not None):
            raise DataError(
                f"no estimator is known for the formula of {question.query.text}\n"
                f"  help: there is one where the causes of the loss of {quote(time)} are fully "
                "observed, or are baseline covariates that can be imputed"
            )
        self._roles, self._mean, self._reach = roles, mean, question.last_followed()
        self._found: dict[float, Findings] = {}
        self._method: Method | None = None  # the last one, which lends its imputations
        pooled = product_limit(question.follow_up, question.sample.counts, question.times, False)
        self._crude = Crude(pooled.grid.ends, pooled.values, float(question.sample.cases.sum()))

    def findings(self) -> Findings:
        """Return the estimates at each time that is asked about, or the quantile."""
        question, request = self._question, self._question.request
        if (share := question.query.quantile) is None:
            found = Findings.interleaved(list(map(self._at, question.times.tolist())))
        else:
            crude = [self._crude] * request.count
            found = Inversion(request, share, crude, self._at, (0, np.inf)).findings()
            found.withhold(request, found.estimates > self._reach)
        found.used = self._answer
        given = f", given {listed(self._roles.events)}" if self._roles.events else ""
        found.notes.append(f"The loss is allowed for by doubly robust pseudo-outcomes{given}.")
        if np.isnan(found.estimates).any() and 0 <= (last := float(self._reach.min())) < np.inf:
            found.notes.append(
                f"The {FOLLOW_UP_ENDS} {quote(question.query.of[0])}={time_text(last)}, the last "
                "time that can be asked of every group."
            )
        return found

    def curves(self) -> Iterator[SurvivalCurve]:
        """Yield each group's curve, as far as it has estimates."""
        question, (times, crude, _) = self._question, self._crude
        if not len(times):
            return
        evenly = np.searchsorted(crude, np.linspace(0, crude[-1], _CURVE_POINTS + 1)[1:])
        points = np.union1d(times[evenly], question.times)
        found = list(map(self._at, points.tolist()))
        for place, group in enumerate(question.groups(question.sample)):
            lines = np.array([[one.estimates[place], *one.intervals[place]] for one in found])
            if count := int(np.isfinite(lines).all(axis=1).cumprod().sum()):
                risks = lines[:count] if question.is_risk else 1 - lines[:count, [0, 2, 1]]
                knots, end = np.append(0, self._crude.at(points[:count])), float(points[count - 1])
                rising = [np.append(0, scipy.optimize.isotonic_regression(r).x) for r in risks.T]
                shown = times <= end
                steps = [(times[shown], np.interp(crude[shown], knots, one)) for one in rising]
                yield question.curve(place, group, steps, end)

    def _at(self, point: float) -> Findings:
        """Return what is asked, at one time, for each group."""
        if point not in self._found:
            question, sample, mean = self._question, self._question.sample, self._mean
            everyone, points = np.ones(len(sample), bool), np.array([point])
            tables = [(sample, [Group(everyone, (), everyone)])]
            (risks,) = adjusted(
                tables, question.follow_up, self._roles, points, question.query.mean
            )
            self._reach = np.minimum(self._reach, risks.reach)
            # A score is a row's departure from the mean, over the total weight.
            (summary,) = risks.summaries
            values = summary.value + summary.scores * sample.counts.sum()
            values = values if question.is_risk else question.limits[1] - values
            sample = sample.with_columns({self._name: Column(np.arange(len(sample)), None, values)})
            own = Request(mean.model, mean.query, sample, question.request.options)
            self._method, found = findings_of(mean, own, self._progress, self._method)
            self._found[point] = found
            found.withhold(own, question.horizon(point) > self._reach)
            found.estimates = found.estimates.clip(*question.limits)
            found.intervals = found.intervals.clip(*question.limits)
        return self._found[point]
