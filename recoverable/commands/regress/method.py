"""Which method the graph allows. The kernel proves what each rests on."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from sympy import Expr

from recoverable.answer.answer import Answer, Verdict
from recoverable.commands.regress.specification import Specification
from recoverable.data.sample import Sample
from recoverable.decide import check
from recoverable.formula.nodes import Times
from recoverable.formula.walk import free_names
from recoverable.kernel.dag import compile_model
from recoverable.kernel.errors import Refused
from recoverable.kernel.observable import gates
from recoverable.kernel.proof import prove_formula
from recoverable.model.edit import with_edges, without_edges
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.statistics.imputation.licence import (
    Licence,
    blank_by_cluster,
    completed_model,
    licence_for,
)
from recoverable.statistics.imputation.positivity import unseen_region
from recoverable.statistics.one_step.forms import Forms, Stage, markov_pillow
from recoverable.statistics.one_step.reweighting import NoWeightsError, Reweighting


class Method(StrEnum):
    ALL_ROWS = "all rows"
    IMPUTATION = "multiple imputation"
    CONDITIONAL_IMPUTATION = "multiple imputation, given the predictors"
    WEIGHTING = "augmented weighting"
    COMPLETE_ROWS = "complete rows"
    CONDITIONAL_WEIGHTING = "augmented weighting, given the predictors"
    ODDS_RATIOS = "odds ratios of complete rows"


class Plan(NamedTuple):
    """`answer` is what the method rests on, or what rules out every method.

    `no_weights` says why the joint has none. Under `ODDS_RATIOS`, the blanks distort the outcome's
    odds by some function of the predictors that are `distorted`.
    """

    method: Method | None
    answer: Answer | None = None
    reweighting: Reweighting | None = None
    no_weights: NoWeightsError | None = None
    distorted: Sequence[str] = ()


def licence_to_impute(
    model: Model, sample: Sample, specification: Specification, timeout: float
) -> tuple[Licence | None, str | None]:
    """Return a licence for the regression's variables; or else None, and any reason in the data.

    Where predictors decide their own blanks, or have one value for a whole cluster, it is for the
    rows that show those (Little and Zhang 2011), if the regression is the same there.
    """
    outcomes, predictors, names = (
        specification.outcomes,
        specification.predictors,
        specification.names,
    )
    if sample.seen(names).all():
        return None, None
    dag, query = compile_model(model), query_of(outcomes, predictors)
    hidden = [
        name
        for name in predictors
        if name in model.indicator_of
        and markov_pillow(dag, dag.index[model.indicator_of[name]]) & dag.nodes([name])
    ]
    shared = [name for name in blank_by_cluster(model, sample) if name in names]
    hidden += [name for name in shared if name in predictors and name not in hidden]
    for shown in dict.fromkeys([(), tuple(hidden)]):
        rows = sample.where(sample.seen(shown)) if shown else sample
        if rows.seen(names).all() or not (
            licence := licence_for(model, rows, names, outcomes, shown, timeout)
        ):
            continue
        if shown:
            answer = _on_complete_rows(completed_model(model, licence, licence.fillable), query)
            if answer is None:
                continue
        if region := unseen_region(model, rows, [name for name in names if name not in shown]):
            return None, f"Nothing is imputed, since no row has {region}."
        return licence, None
    if shared:
        return None, f"Nothing is imputed, since {listed(shared)} describes whole clusters."
    return None, None


def given_the_others(model: Model, name: str) -> Model | None:
    """Return a model for one blank once the others of its `at random` are filled, in any order.

    No pattern that lacks `name` depends on it, so its blank is independent of it given the others'
    values. That is lost, and None returned, if their indicators have edges of their own.
    """
    graph, own = model.graph, model.indicator_of[name]
    complete = {*model.variables} - {*model.indicator_of}
    for each in model.at_random:
        if each.ties and name in each.names:
            indicators = {model.indicator_of[other] for other in each.names}
            edges = {*graph.in_edges(indicators), *graph.out_edges(indicators)} - {*each.edges}
            if len(indicators) < len(each.names) or any(tail not in complete for tail, _ in edges):
                return None
            model = without_edges(model, [(m, own) for m in indicators if graph.has_edge(m, own)])
            return with_edges(model, [(other, own) for other in each.names if other != name])
    return model


def choose(
    model: Model, sample: Sample, specification: Specification, has_odds: bool, timeout: float
) -> Plan:
    """Return the method for a table that is not imputed, or no longer has to be.

    Weighting for the joint comes first, since it alone does not need the regression to be true.
    `has_odds` is true of a logistic regression of one variable with two classes.
    """
    outcomes, predictors = specification.outcomes, specification.predictors
    names = specification.names
    if model.selection is None and sample.seen(names).all():
        return Plan(Method.ALL_ROWS)
    try:
        if model.population and not sample.populations:
            raise NoWeightsError(names, "the population table is not given (--population FILE)")
        weighted = Reweighting(model, sample, names, timeout)
        answer = Answer(model, query_of(names), Verdict.RECOVERABLE, weighted.formula)
        return Plan(Method.WEIGHTING, answer, weighted)
    except NoWeightsError as error:
        no_weights = error
    query = query_of(outcomes, predictors)
    if proved := _on_complete_rows(model, query):
        return Plan(Method.COMPLETE_ROWS, proved, None, no_weights)
    answer = check(model, query, timeout)
    if answer.formula is not None and predictors:
        law = Times(answer.formula, _among_seen(model, query_of(predictors)))
        try:
            if set(free_names(law)) <= set(names):
                weighted = Reweighting(model, sample, names, timeout, formulas=[law])
                return Plan(Method.CONDITIONAL_WEIGHTING, answer, weighted, no_weights)
        except NoWeightsError as error:
            no_weights = error
    if has_odds:
        odds = {
            name: _on_complete_rows(
                model, query_of([*outcomes, name], [p for p in predictors if p != name], True)
            )
            for name in predictors
        }
        if proved := next(filter(None, odds.values()), None):
            distorted = [name for name in predictors if odds[name] is None]
            return Plan(Method.ODDS_RATIOS, proved, None, no_weights, distorted)
    return Plan(None, answer, None, no_weights)


def query_of(of: Sequence[str], given: Sequence[str] = (), odds: bool = False) -> Query:
    """Return the query for the law of some variables given others, or for an odds ratio."""
    bar = f" | {', '.join(map(quote, given))}" if given else ""
    text = f"{'OR' if odds else 'P'}({listed(of)}{bar})"
    return Query(text, tuple(of), tuple(given), odds_ratio=odds)


def _among_seen(model: Model, query: Query) -> Expr:
    dag = compile_model(model)
    target = dag.target(query)
    stage = Stage(target.of, target.given, 0, gates(dag, target.of | target.given))
    return Forms(dag, target).formula([stage])


def _on_complete_rows(model: Model, query: Query) -> Answer | None:
    return _proved(model, query, _among_seen(model, query))


def _proved(model: Model, query: Query, formula: Expr) -> Answer | None:
    dag = compile_model(model)
    try:
        prove_formula(dag, dag.target(query), formula)
    except Refused:
        return None
    return Answer(model, query, Verdict.RECOVERABLE, formula)
