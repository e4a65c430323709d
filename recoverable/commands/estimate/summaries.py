"""Queries that are read from a distribution: ranges, quantiles and censored times."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.analysis import Method, analyse, as_estimate, findings_of
from recoverable.commands.estimate.findings import Findings
from recoverable.commands.estimate.pseudo_outcomes import PseudoOutcomes
from recoverable.commands.estimate.quantiles import Crude, Inversion
from recoverable.commands.estimate.ranges import classes_note, classes_of, in_classes, numbers_of
from recoverable.commands.estimate.results import Estimate, SurvivalCurve
from recoverable.commands.estimate.time_question import TimeQuestion
from recoverable.commands.estimate.times import Survival
from recoverable.data.sample import Mask, Sample
from recoverable.decide import check
from recoverable.model.censoring import as_columns
from recoverable.model.mgraph import Model
from recoverable.model.names import quote
from recoverable.model.query import Comparison, Query
from recoverable.statistics.imputation.imputations import Imputations, people
from recoverable.statistics.imputation.licence import licence_for
from recoverable.statistics.imputation.positivity import unseen_region
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.quantiles import crossing
from recoverable.statistics.request import Options, Request
from recoverable.statistics.survival.roles import Adjustments
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress
from recoverable.support.threads import one_thread


def summarise(
    model: Model, query: Query, sample: Sample, options: Options, progress: Progress
) -> Estimate:
    """Estimate a query that has a range, a quantile or a censored time."""
    answer = check(model, query, options.timeout)
    if options.contrast and options.contrast[0] in query.ranges:
        name = quote(options.contrast[0])
        raise DataError(
            f"--contrast: {query.text} has one range of {name}\n"
            f"  help: to compare two, write {name} alone in the query, and cut it with --cut"
        )
    if not model.censored.keys().isdisjoint(query.of + query.given):
        with one_thread():
            return _of_a_time(answer, TimeQuestion(model, query, sample, options), progress)
    model = as_columns(model)
    plain, sample = in_classes(query, sample, query.ranges)
    if query.quantile is not None:
        return _quantile(answer, model, plain, sample, options, progress)
    request = Request(model, plain, sample, options)
    if _needs_more_than_its_classes(answer, request):
        return as_estimate(answer, request, _nothing(answer, request))
    found = analyse(request, progress)
    return replace(found, answer=answer, used=answer)


def _of_a_time(answer: Answer, question: TimeQuestion, progress: Progress) -> Estimate:
    model, query, request = answer.model, answer.query, question.request
    sample, options = request.sample, request.options
    if options.terms == "strata" or options.learner or options.by_arm:
        raise DataError(
            "a censored time takes none of `--terms strata`, --by-arm and another learner\n"
            "  help: leave it out; each group already has a baseline hazard of its own"
        )
    adjustments = Adjustments(model, query.with_classes(sample.cut), answer.formula is None)
    survival = (
        _by_hazards(answer, question, adjustments, progress) if question.has_classes else None
    )
    curves: Iterable[SurvivalCurve] = ()
    if survival:
        found, curves = survival.findings(), survival.curves()
    elif answer.formula is None:
        found = _nothing(answer, request)
    else:
        indirect = PseudoOutcomes(answer, question, adjustments.for_loss_alone(), progress)
        found, curves = indirect.findings(), indirect.curves()
    if question.cut_treatments:
        found.notes.append(classes_note(question.cut_treatments))
    complete = None
    if found.method != "product limit" or not sample.seen(query.do + query.given).all():
        complete = question.on_complete_rows()
        found.notes += ["The complete rows' figures are adjusted for nothing."] * bool(
            np.isfinite(complete).any()
        )
    curves = tuple(curves if question.is_curve and question.has_classes else ())
    return replace(as_estimate(answer, request, found, complete), survival=curves)


def _by_hazards(
    answer: Answer, question: TimeQuestion, adjustments: Adjustments, progress: Progress
) -> Survival | None:
    """Return the adjustment for baseline covariates, if there is one: on all the rows, on imputed
    tables, or on the rows that show them. With no formula, return what gives bounds.
    """
    sample, options, columns = question.sample, question.request.options, as_columns(answer.model)
    if roles := adjustments.best(sample, float(sample.cases @ question.follow_up.has_cause)):
        is_seen, names = sample.seen(roles.events), [*answer.query.of, *roles.events]
        if adjustments.is_random_part(roles, is_complete=True):
            if is_seen.all():
                return Survival(answer, question, roles)
            rows = people(sample, len(names))
            licence = rows and licence_for(columns, rows, names, timeout=options.timeout)
            if rows and licence:
                if region := unseen_region(columns, rows, names):
                    raise DataError(
                        f"no row has {region}, so nobody there can be adjusted for\n"
                        "  help: leave out those rows with --where"
                    )
                imputations = Imputations(licence, rows, options.seed, None, progress)
                return Survival(answer, question.on(rows), roles, imputations)
        if adjustments.is_random_part(roles):
            return Survival(answer, question.on(sample.where(is_seen)), roles)
    if answer.formula is None and adjustments.allows_bounds():
        return Survival(answer, question, None)
    return None


def _quantile(
    answer: Answer, model: Model, plain: Query, sample: Sample, options: Options, progress: Progress
) -> Estimate:
    (name,), share = plain.of, answer.query.quantile
    assert share is not None
    numbers_of(name, sample)
    request = Request(model, replace(plain, mean=True), sample, options)
    if _needs_more_than_its_classes(answer, request):
        return as_estimate(answer, request, _nothing(answer, request))
    law = check(model, plain, options.timeout)
    method: Method | None = None

    def below(threshold: float) -> Findings:
        nonlocal method
        column = classes_of(name, sample, [Comparison("<=", threshold)])
        asked = replace(plain, values={**plain.values, name: column.levels[0]})
        cut = Request(model, asked, sample.with_columns({name: column}), options)
        method, found = findings_of(replace(law, query=asked), cut, progress, method)
        return found

    everyone = _crude(sample, name, sample.seen([name]))
    assert everyone is not None
    crude = [one or everyone for one in _by_cell(request, sample.seen([name]))]
    found = Inversion(request, share, crude, below).findings()
    found.used, complete = answer, None
    if not request.curves and not model.sources:
        own = _by_cell(request, sample.seen(request.names))
        complete = np.array([crossing(*one[:2], share) if one else np.nan for one in own])
        found.notes.append("The complete rows' figures are adjusted for nothing.")
    return as_estimate(answer, request, found, complete)


def _by_cell(request: Request, rows: Mask) -> Iterator[Crude | None]:
    """Yield the distribution among those of `rows` that have each cell's classes."""
    sample, name = request.sample, request.query.of[0]
    classes = [n for n in request.conditions if not is_number(sample.columns[n])]
    for cell in request.cells:
        inside = np.all([rows, *[sample.codes(n) == cell[n] for n in classes]], axis=0)
        yield _crude(sample, name, inside)


def _crude(sample: Sample, name: str, rows: Mask) -> Crude | None:
    if not rows.any():
        return None
    values, places = np.unique(numbers_of(name, sample).values[rows], return_inverse=True)
    totals = np.bincount(places, sample.counts[rows]).cumsum()
    return Crude(values, totals / totals[-1], float(sample.cases @ rows))


def _needs_more_than_its_classes(answer: Answer, request: Request) -> bool:
    """Whether a subgroup has no formula, though each single value in it has one."""
    if answer.formula is not None or not answer.query.subgroups:
        return False
    return check(request.model, request.query, request.options.timeout).formula is not None


def _nothing(answer: Answer, request: Request) -> Findings:
    found = Findings.unknown(request)
    found.notes.append(
        answer.note or "There is no formula, and no bounds are known for this query."
    )
    return found
