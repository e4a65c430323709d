"""The edges that a departure stands for, and the graph that is left without them."""

from collections.abc import Collection, Iterable

from recoverable.answer.answer import Answer
from recoverable.decide import check
from recoverable.kernel.bits import gather
from recoverable.kernel.dag import compile_model
from recoverable.model.censoring import true_time
from recoverable.model.edit import with_edges, without_edges
from recoverable.model.mgraph import Edge, Kind, Model
from recoverable.model.names import arrow, common_cause, quote
from recoverable.model.query import Query
from recoverable.statistics.imputation.departures import Departure
from recoverable.statistics.one_step.forms import markov_pillow
from recoverable.support.errors import DataError


def own_edges(model: Model, variable: str) -> list[Edge]:
    """Return those into its indicator from the variable itself, or from a hidden cause of it."""
    indicator, above = model.indicator_of[variable], model.graph.pred
    hidden = [cause for cause in above[variable] if cause not in model.variables]
    return [(cause, indicator) for cause in (variable, *hidden) if cause in above[indicator]]


def without_own_edges(model: Model, variables: Iterable[str]) -> Model:
    """Return the model in which these variables do not decide their own blanks.

    What a hidden cause tied to the indicator, other than the variable, keeps a direct edge.
    """
    own = {name: edges for name in variables if (edges := own_edges(model, name))}
    direct = {name: edges[0] for name, edges in own.items() if edges[-1][0] == name}
    model = without_edges(model, direct.values()) if direct else model
    for variable in [name for name in own if name not in direct]:
        if not own_edges(model, variable):
            continue
        dag, indicator = compile_model(model), model.indicator_of[variable]
        pillow = dag.named(markov_pillow(dag, dag.index[indicator]))
        hidden = dag.named(dag.parents[dag.index[indicator]] & dag.hidden)
        model = without_edges(model, [(cause, indicator) for cause in (variable, *hidden)])
        model = with_edges(model, [(name, indicator) for name in pillow if name != variable])
    return model


def visits(model: Model, arm: str) -> list[str]:
    """Return the effects of a treatment that may be missing."""
    dag = compile_model(model)
    return [*dag.named(dag.descendants(dag.children[dag.index[arm]]) & dag.partly)]


def without_departure(model: Model, departure: Departure) -> tuple[Model, tuple[str, ...]]:
    """Return the model without the edges that a departure stands for, and those edges as text.

    A reference arm stands for those of every visit.
    """
    covered = departure.names
    if arm := departure.reference:
        if not (later := visits(model, arm.name)):
            raise DataError(
                f"--reference: no effect of {quote(arm.name)} is missing, so nobody leaves"
            )
        covered = list(dict.fromkeys([*later, *covered]))
    edges = [edge for name in covered for edge in own_edges(model, name)]
    return without_own_edges(model, covered), edge_texts(model, edges)


def self_censoring(
    model: Model, query: Query, timeout: float, besides: Collection[str] = ()
) -> list[str]:
    """Return the variables whose own edges are to blame. A counterexample shows only one
    obstacle, so each is taken away in turn.
    """
    found, dag = list(besides), compile_model(model)
    causes = dag.ancestors(dag.nodes(query.of))
    while proof := check(without_own_edges(model, found), query, timeout).counterexample:
        blamed = [
            name
            for name in model.indicator_of
            if name not in found and set(own_edges(model, name)) & set(proof.blame)
        ]
        if not blamed:
            break
        # Under dropout, the visits that lead to the outcome share the blame.
        own = dag.indicators_for(dag.nodes(blamed))
        others = dag.named(gather(dag.masked_by, dag.implying(own) | dag.implied(own)) & causes)
        found += [*blamed, *[name for name in others if own_edges(model, name)]]
    return [name for name in model.variables if name in found and name not in besides]


def blamed_edges(answer: Answer) -> list[Edge]:
    """Return the edges that the answer's counterexample uses, if it has one."""
    return list(answer.counterexample.blame) if answer.counterexample else []


def edge_texts(model: Model, edges: Iterable[Edge]) -> tuple[str, ...]:
    """Return the edges as the user wrote them, so without those that only record a time."""
    written = {true_time(time): time for time in model.recorded_times}
    recorded = {*model.recorded_times, *[one.status for one in model.recorded_times.values()]}
    texts = [
        common_cause([written.get(name, name) for name in model.graph[tail]])
        if model.kind(tail) is Kind.CONFOUNDER
        else arrow(written.get(tail, tail), written.get(head, head))
        for tail, head in edges
        if head not in recorded
    ]
    return tuple(dict.fromkeys(texts))
