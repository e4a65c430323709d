"""A censored time whose formula is no adjustment for baseline classes.

Each row gets a pseudo-outcome whose mean is the risk that it would have had with no loss (Rubin
and van der Laan 2007). That is then an ordinary number, and the ordinary estimator serves: for a
dose, for loss that follows a side effect, or for a selected sample.
"""

from dataclasses import replace

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.analysis import findings_of
from recoverable.commands.estimate.findings import Findings
from recoverable.commands.estimate.quantiles import Crude, Inversion
from recoverable.commands.estimate.time_question import TimeQuestion
from recoverable.data.sample import Column, Floats, number_text
from recoverable.decide import check
from recoverable.model.censoring import as_columns
from recoverable.model.names import listed, quote
from recoverable.statistics.request import Request
from recoverable.statistics.survival.adjusted import Group, Roles
from recoverable.statistics.survival.incidence import Incidence, adjusted
from recoverable.statistics.survival.product_limit import product_limit
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress


def by_pseudo_outcomes(
    answer: Answer, question: TimeQuestion, roles: Roles | None, progress: Progress
) -> Findings:
    """`roles` are covariates given which the loss is by chance."""
    query, request, sample = question.query, question.request, question.sample
    time, outcome = query.of[0], f"{query.of[0]}, had nobody been lost"
    asked = replace(request.query, of=(outcome,), mean=True)
    model = roles and as_columns(answer.model, {outcome: (time, *roles.events)})
    mean = model and check(model, asked, request.options.timeout)
    if not (roles and model and mean and mean.formula is not None):
        raise DataError(
            f"no estimator is known for the formula of {query.text}\n"
            f"  help: there is one where the causes of the loss of {quote(time)} are fully "
            "observed, or are baseline covariates that are missing at random"
        )
    everyone = np.ones(len(sample), bool)
    reach = question.last_followed()

    def at(point: float) -> Findings:
        nonlocal reach
        tables = [(sample, [Group(everyone, (), everyone)])]
        (risks,) = adjusted(tables, question.follow_up, roles, np.array([point]), query.mean)
        reach = np.minimum(reach, risks.reach)
        numbers = _pseudo_outcomes(question, risks, sample.counts.sum())
        column = Column(np.arange(len(sample)), None, numbers)
        own = Request(model, asked, sample.with_columns({outcome: column}), request.options)
        found = findings_of(mean, own, progress)[1]
        found.withhold(own, question.horizon(point) > reach)
        found.estimates = found.estimates.clip(*question.limits)
        found.intervals = found.intervals.clip(*question.limits)
        return found

    if query.quantile is None:
        found = Findings.interleaved([at(float(point)) for point in question.times])
    else:
        pooled = product_limit(question.follow_up, sample.counts, question.times, False)
        crude = [Crude(pooled.grid.ends, pooled.values)] * request.count
        found = Inversion(request, query.quantile, crude, at).findings()
        found.withhold(request, found.estimates > reach)
    found.used = answer
    given = f", given {listed(roles.events)}" if roles.events else ""
    found.notes.append(f"The loss is allowed for by doubly robust pseudo-outcomes{given}.")
    if np.isnan(found.estimates).any() and 0 <= reach.min() < np.inf:
        last = number_text(float(reach.min()))
        found.notes.append(
            f"The last time that can be asked of every group is {quote(time)}={last}."
        )
    return found


def _pseudo_outcomes(question: TimeQuestion, risks: Incidence, total: float) -> Floats:
    """A score is a row's departure from the mean, over the total weight."""
    (summary,) = risks.summaries
    values = summary.value + summary.scores * total
    return values if question.is_risk else question.limits[1] - values
