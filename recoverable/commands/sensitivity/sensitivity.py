"""`recoverable.sensitivity`: take away the edges that a departure stands for, estimate the query in
the graph that is left, and turn the departure's dial.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from recoverable.commands.estimate.estimate import EstimateOptions, prepare
from recoverable.commands.sensitivity import obstacles
from recoverable.commands.sensitivity.departure import (
    Departure,
    DepartureOptions,
    dial_points,
    named_departure,
    split_options,
)
from recoverable.commands.sensitivity.estimand import Estimand
from recoverable.commands.sensitivity.results import Sensitivity
from recoverable.commands.sensitivity.sweeps import Sweeps
from recoverable.data.reading import Data, Sample
from recoverable.decide import check, query_for
from recoverable.kernel.dag import compile_model
from recoverable.language.parse import as_model
from recoverable.model.edit import with_edges
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.show.plot_files import check_plot_path
from recoverable.statistics.request import Options
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike, input_files
from recoverable.support.progress import Progress, silent
from recoverable.support.signatures import lists_options
from recoverable.support.threads import one_thread


class SensitivityOptions(DepartureOptions, EstimateOptions, total=False):
    """How the missing are taken to differ from the seen, and how to estimate the query."""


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
    """Return how the estimate of a query moves if the missing differ from the seen.

    The options are the command's: `shift`, `odds`, `by`, `only`, `each`, `reference`, `assume`,
    `first_blank` and `null`, and those of `estimate`. Each takes the command's text or Python
    values, as in `odds={"Y": "yes"}` and `by=[0.5, 2]`. With `plot`, that file is written.
    """
    model = as_model(model)
    refuse_sources(model, "sensitivity")
    query = query_for(model, query)
    inputs = input_files(model, data, options)
    named, others = split_options(options)
    if plot is not None:
        check_plot_path(plot, inputs)
    sample, settings = prepare(
        model,
        data,
        [query],
        keep_uncut=model.indicator_of,
        timeout=timeout,
        progress=progress,
        **others,
    )
    progress("Estimating", 0, None)
    found = replace(sensitivity_on(model, query, sample, settings, named), inputs=inputs)
    if plot is not None and found.departures:
        found.save_plot(plot)
    return found


def sensitivity_on(
    model: Model, query: Query, sample: Sample, settings: Options, options: DepartureOptions
) -> Sensitivity:
    """Run the analysis on a sample that is already loaded."""
    _check_query(model, query)
    names_its_own = any(options.get(key) for key in ("shift", "odds", "reference"))
    default = () if names_its_own else _default_variables(model, query, sample, settings.timeout)
    departure = named_departure(model, query, sample, options, default)
    by = None if options.get("by") is None else dial_points(options["by"], departure)
    covered = _covered(model, query, departure)
    edges = [edge for name in covered for edge in obstacles.own_edges(model, name)]
    rest = obstacles.without_own_edges(model, covered)
    result = Sensitivity(
        check(rest, query, settings.timeout),
        departure,
        obstacles.edge_texts(model, edges),
        reading=sample.notes,
    )
    with one_thread():
        return _analysed(result, sample, settings, options, by)


def _analysed(
    result: Sensitivity,
    sample: Sample,
    settings: Options,
    options: DepartureOptions,
    by: Sequence[float] | None,
) -> Sensitivity:
    answer, departure = result.answer, result.departure
    if answer.formula is None:
        return _obstructed(result, settings.timeout)
    estimand = Estimand(answer, sample, settings, departure)
    departure = _on_arms(departure, estimand)
    null = options.get("null")
    sweeps = Sweeps(estimand, departure, 0.0 if null is None and estimand.is_difference else null)
    if (group := departure.groups[0]) and not sweeps.can_tell(group):
        # Departing in one group alone lets the group bear on who is missing.
        edges = [(group.name, answer.model.indicator_of[name]) for name in departure.names]
        if group.name in departure.names or all(edge in answer.model.graph.edges for edge in edges):
            raise DataError(f"{quote(group.name)} is not known of those who are missing")
        wider = check(with_edges(answer.model, edges), answer.query, settings.timeout)
        added = ", ".join(obstacles.edge_texts(answer.model, edges))
        result = replace(result, answer=wider, notes=(f"To depart in one group adds {added}.",))
        return _analysed(result, sample, settings, options, by)
    # The same departure in both arms mostly cancels, so by itself it would reassure falsely.
    is_open = not any(options.get(key) for key in ("shift", "odds", "only", "each", "by"))
    further = estimand.arms if is_open and answer.query.of[0] in departure.names else ()
    found = sweeps.run(by, further)
    return replace(result, answer=estimand.answer, departure=departure, departures=found)


def _on_arms(departure: Departure, estimand: Estimand) -> Departure:
    """A grid has the two arms that are compared. A reference arm must be one of the query's."""
    query, groups, arms = estimand.query, departure.groups, estimand.arms
    if departure.reference and departure.reference.name not in query.do + query.given:
        name = quote(departure.reference.name)
        raise DataError(f"--reference: {name} is not a treatment or a condition of {query.text}")
    if departure.is_grid and arms and set(arms) <= set(groups):
        return replace(departure, groups=arms)
    if departure.is_grid and len(groups) != 2:
        raise DataError(f"--each: a grid has two groups, not {len(groups)}; --contrast picks two")
    return departure


def _obstructed(result: Sensitivity, timeout: float) -> Sensitivity:
    """With the edges that remain, those of later obstacles that a departure could cover too."""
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
    """Those to blame, or else the outcome, or else the query's cause with the most blanks."""
    if blamed := obstacles.self_censoring(model, query, timeout):
        return blamed
    if outcomes := [name for name in query.of if name in model.indicator_of]:
        return outcomes[-1:]
    dag = compile_model(model)
    causes = dag.named(dag.ancestors(dag.nodes(query.of + query.given + query.do)) & dag.partly)
    if not causes:
        raise DataError(
            f"nothing that {query.text} rests on is ever missing, so no departure can move it"
        )
    return [max(causes, key=lambda name: sample.cases @ ~sample.seen([name]))]


def _covered(model: Model, query: Query, departure: Departure) -> list[str]:
    """The variables whose own edges the departure stands for. A reference arm covers all visits."""
    if not departure.reference:
        return departure.names
    dag = compile_model(model)
    leaving = dag.named(dag.implying(dag.indicators_for(dag.nodes(query.of))))
    if not leaving:
        raise DataError(f"--reference: {listed(query.of)} is never missing, so nobody leaves")
    return [name for name, indicator in model.indicator_of.items() if indicator in leaving]


def _check_query(model: Model, query: Query) -> None:
    if query.is_summary or model.censored:
        raise DataError(
            "a sensitivity analysis follows no range, quantile or censored time\n"
            "  help: `impute` takes the same departures, for an analysis of your own"
        )
    asks_blanks = not set(model.indicators).isdisjoint(query.of + query.given + query.do)
    if query.odds_ratio or asks_blanks or (len(query.of) > 1 and query.text in ("joint", "full")):
        raise DataError(
            f"a sensitivity analysis follows one mean or probability, and not {query.text}\n"
            '  help: ask for one, as with --query "E[Y | do(X)]"'
        )
