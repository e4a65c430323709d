"""`recoverable.sensitivity`: take away the edges that a departure stands for, impute in the graph
that is left, and follow one number as the draws depart.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypedDict, Unpack

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.estimate import EstimateOptions, prepare
from recoverable.commands.regress.regress import Regression
from recoverable.commands.sensitivity.estimand import CoefficientEstimand, Estimand, QueryEstimand
from recoverable.commands.sensitivity.reanalysis import Reanalysis
from recoverable.commands.sensitivity.results import Sensitivity
from recoverable.commands.sensitivity.sweeps import Sweeps
from recoverable.commands.sensitivity.times import TimeEstimand
from recoverable.data.reading import Data, Sample
from recoverable.decide import check, query_for
from recoverable.kernel.dag import compile_model
from recoverable.language.parse import as_model
from recoverable.model.censoring import as_columns
from recoverable.model.edit import with_edges
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.show.plot_files import check_plot_path
from recoverable.statistics.imputation import obstacles
from recoverable.statistics.imputation.departure_options import (
    DepartureOptions,
    listed_amounts,
    named_departure,
    split_options,
)
from recoverable.statistics.imputation.departures import Departure
from recoverable.statistics.request import Options
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike, input_files
from recoverable.support.progress import Progress, silent
from recoverable.support.signatures import lists_options
from recoverable.support.threads import one_thread


class RegressionOptions(TypedDict, total=False):
    """A regression's formula, the coefficient to follow, and the family."""

    regress: str | None
    term: str | None
    family: str | None


class SensitivityOptions(RegressionOptions, DepartureOptions, EstimateOptions, total=False):
    """What to estimate and how, and how the missing are taken to differ from the seen."""


@lists_options(prepare)
def sensitivity(
    model: Model | PathLike,
    data: Data,
    query: str | Query | None = None,
    *,
    plot: PathLike | None = None,
    timeout: float = 10,
    progress: Progress = silent,
    **options: Unpack[SensitivityOptions],
) -> Sensitivity:
    """Return how an estimate moves if the missing differ from the seen.

    It is that of a query, or the coefficient `term` of the formula `regress`. The options are the
    command's: `shift`, `odds`, `by`, `only`, `each`, `reference`, `assume`, `first_blank` and
    `null`, and those of `estimate`. Each takes the command's text or Python values, as in
    `odds={"Y": "yes"}` and `by=[0.5, 2]`. With `plot`, that file is written.
    """
    model = as_model(model)
    refuse_sources(model, "sensitivity")
    inputs = input_files(model, data, options)
    named, others = split_options(options)
    regress, term, family = (others.pop(key, None) for key in ("regress", "term", "family"))
    if plot is not None:
        check_plot_path(plot, inputs)
    if (regress is None) != (term is None) or (family and regress is None):
        raise DataError('a coefficient needs both options, as in --regress "Y ~ A + X" --term A')
    if regress is not None and (query or others.get("contrast")):
        raise DataError("--regress follows a coefficient, so it takes no query and no --contrast")
    if regression := None if regress is None else Regression(model, regress, family):
        others["categorical"] = regression.categorical(others.get("categorical"))
        query = regression.query
    else:
        query = query_for(model, query)
    sample, settings = prepare(
        model,
        data,
        [query],
        keep_uncut=model.variables,
        timeout=timeout,
        progress=progress,
        **others,
    )
    progress("Estimating", 0, None)
    if regression and term is not None:
        found = sensitivity_of_term(model, regression, term, sample, settings, named, progress)
    else:
        found = sensitivity_on(model, query, sample, settings, named, progress)
    found = replace(found, inputs=inputs)
    if plot is not None and found.departures:
        found.save_plot(plot)
    return found


def sensitivity_on(
    model: Model,
    query: Query,
    sample: Sample,
    settings: Options,
    options: DepartureOptions,
    progress: Progress = silent,
) -> Sensitivity:
    """Run the analysis of a query on a sample that is already loaded."""
    _check_query(model, query)

    if query.of[0] in model.censored:
        return _of_a_time(model, query, sample, settings, options, progress)

    def cell(answer: Answer, departure: Departure) -> Estimand:
        return QueryEstimand(answer, sample, settings, departure, progress)

    return _followed(as_columns(model), query, sample, settings, options, cell, progress)


def sensitivity_of_term(
    model: Model,
    regression: Regression,
    term: str,
    sample: Sample,
    settings: Options,
    options: DepartureOptions,
    progress: Progress = silent,
) -> Sensitivity:
    """Run the analysis of a coefficient on a sample that is already loaded."""

    def coefficient(answer: Answer, departure: Departure) -> Estimand:
        rest = obstacles.without_departure(model, departure)[0] if model.censored else answer.model
        analysis = regression.analysis(rest, sample, settings.timeout)
        return CoefficientEstimand(answer, sample, settings, analysis, term, progress)

    columns = as_columns(model)
    return _followed(columns, regression.query, sample, settings, options, coefficient, progress)


def _of_a_time(
    model: Model,
    query: Query,
    sample: Sample,
    settings: Options,
    options: DepartureOptions,
    progress: Progress,
) -> Sensitivity:
    """Only covariates depart. Their imputations rest on the law of the time as it was recorded."""
    made: list[TimeEstimand] = []

    def risk(answer: Answer, departure: Departure) -> Estimand:
        rest = obstacles.without_departure(model, departure)[0]
        made.append(TimeEstimand(answer, rest, query, sample, settings, departure, progress))
        return made[0]

    recorded = replace(query.plain(), mean=False)
    found = _followed(as_columns(model), recorded, sample, settings, options, risk, progress)
    return replace(found, answer=made[0].verdict) if made else found


@one_thread()
def _followed(
    model: Model,
    query: Query,
    sample: Sample,
    settings: Options,
    options: DepartureOptions,
    estimand_of: Callable[[Answer, Departure], Estimand],
    progress: Progress,
) -> Sensitivity:
    names_its_own = any(options.get(key) for key in ("shift", "odds", "reference"))
    default = () if names_its_own else _default_variables(model, query, sample, settings.timeout)
    departure = named_departure(model, sample, options, default, query.of if query.mean else ())
    by = None if options.get("by") is None else listed_amounts(options["by"], departure)
    if (arm := departure.reference) and arm.name not in query.do + query.given:
        raise DataError(
            f"--reference: {quote(arm.name)} is not a treatment or a condition of {query.text}"
        )
    rest, replaced = obstacles.without_departure(model, departure)
    notes = []
    if (group := departure.groups[0]) and group.name not in query.of + query.do + query.given:
        # Departing in one group alone lets the group bear on who is missing.
        edges = [(group.name, model.indicator_of[name]) for name in departure.names]
        if edges := [edge for edge in edges if edge not in rest.graph.edges]:
            rest = with_edges(rest, edges)
            notes = [f"To depart in one group adds {', '.join(obstacles.edge_texts(rest, edges))}."]
    is_tied = any(
        t.tail in departure.names and t.edges[0] not in rest.graph.edges for t in model.ties
    )
    if is_tied and check(model, query, settings.timeout).formula is not None:
        notes.append(
            "The curve does not use the model's `unless`, by which the data themselves settle the "
            "departure: `recoverable estimate` gives that answer."
        )
    answer = check(rest, query, settings.timeout)
    result = Sensitivity(answer, departure, replaced, notes=tuple(notes), reading=sample.notes)
    if answer.formula is None:
        return _obstructed(result, settings.timeout)
    estimand = estimand_of(answer, departure)
    if departure.is_grid and estimand.arms and set(estimand.arms) <= set(departure.groups):
        departure = replace(departure, groups=estimand.arms)
    if departure.is_grid and (count := len(departure.groups)) != 2:
        raise DataError(f"--each: a grid has two groups, not {count}; --contrast picks two")
    # The same departure in both arms mostly cancels, so by itself it would reassure falsely.
    is_open = not any(options.get(key) for key in ("shift", "odds", "only", "each", "by"))
    further = [arm for arm in estimand.arms if arm.name not in departure.names]
    further = further if is_open and query.of[0] in departure.names else []
    analysis = Reanalysis(estimand, departure, sample, settings, progress)
    null = options.get("null")
    found = Sweeps(analysis, estimand.null if null is None else null).run(by, further)
    answer, notes = replace(estimand.answer, query=query), [*notes, *analysis.notes]
    return replace(result, answer=answer, departure=departure, departures=found, notes=tuple(notes))


def _obstructed(result: Sensitivity, timeout: float) -> Sensitivity:
    """Return the result with the edges that remain, and those of later obstacles that a
    departure could cover too.
    """
    model, query = result.answer.model, result.answer.query
    more = obstacles.self_censoring(model, query, timeout)
    last = check(obstacles.without_own_edges(model, more), query, timeout)
    edges = [edge for name in more for edge in obstacles.own_edges(model, name)]
    remain = obstacles.edge_texts(model, edges) + obstacles.edge_texts(
        last.model, obstacles.blamed_edges(last)
    )
    notes = list(result.notes)
    if more and last.formula is not None:
        names = listed([*result.departure.names, *more])
        notes.append(f"A departure in all of {names} would do, as with no --shift or --odds.")
    return replace(result, remain=remain, notes=tuple(notes))


def _default_variables(model: Model, query: Query, sample: Sample, timeout: float) -> list[str]:
    """Return those to blame, or else the outcome, or else the cause with the most blanks.

    Without do(), a condition comes before the other causes, which barely move a regression.
    """
    if blamed := obstacles.self_censoring(model, query, timeout):
        return blamed
    if outcomes := [name for name in query.of if name in model.indicator_of]:
        return outcomes[-1:]
    dag = compile_model(model)
    causes = dag.named(dag.ancestors(dag.nodes(query.of + query.given + query.do)) & dag.partly)
    if not causes:
        raise DataError(
            f"no variable that {query.text} rests on has blanks, and a departure moves only those"
        )
    named = [name for name in causes if name in query.given and not query.do]
    return [max(named or causes, key=lambda name: sample.cases @ ~sample.seen([name]))]


def _check_query(model: Model, query: Query) -> None:
    for time in [name for name in query.of + query.given if name in model.censored]:
        if query.of != (time,) or not (time in query.ranges or query.cap):
            raise DataError(
                "of a censored time, a sensitivity analysis follows a risk or a restricted mean\n"
                f'  help: ask for one, as with --query "P({quote(time)} <= 5 | do(Arm))"'
            )
    if query.quantile is not None:
        raise DataError(
            "a sensitivity analysis follows no quantile\n"
            '  help: ask for the share below a value, as with --query "P(Y <= 10 | do(X))"'
        )
    asks_blanks = not set(model.indicators).isdisjoint(query.of + query.given + query.do)
    if query.odds_ratio or asks_blanks or (len(query.of) > 1 and query.text in ("joint", "full")):
        raise DataError(
            f"a sensitivity analysis follows one mean or probability, and not {query.text}\n"
            '  help: ask for one, as with --query "E[Y | do(X)]"'
        )
