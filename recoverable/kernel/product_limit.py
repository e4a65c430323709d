"""The rule for a censored time: the product limit of what was recorded.

If the true time T is independent of the time of loss given W, then its hazard given W is the
hazard of the recorded events. So P(T | W) is the product limit of P(T* | W), for as long as anyone
is still followed. The formula for a query about T is

    Σ_W PL_T[ a formula for P(T* | W) ] · a formula for P(W),

whose two parts are proved in the model of what is recorded.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sympy import Expr

from recoverable.formula.nodes import Event, ProductLimit, Ratio, SumOver, Term, Times
from recoverable.formula.walk import definitions, nodes_in, terms
from recoverable.kernel.algebra import probability
from recoverable.kernel.dag import compile_model
from recoverable.kernel.errors import Refused
from recoverable.kernel.proof import prove_formula
from recoverable.model.censoring import as_recorded
from recoverable.model.mgraph import Model
from recoverable.model.query import Query


class Factors(NamedTuple):
    """P(time | do, given, W) as a `recorded` law, and the law of W as its `weights`, if any."""

    recorded: Query
    weights: Query | None


def factors(model: Model, query: Query, time: str, over: tuple[str, ...]) -> list[Factors]:
    """Return the ways in which the product limit gives the joint of `time` and `query.of`.

    There are none unless `over` and the query's names separate the time from its loss. The
    treatments are conditions in the first way, if they can be.
    """
    dag = compile_model(model)
    others = (*[name for name in query.of if name != time], *over)
    given = tuple([name for name in query.given if name != time])
    # Given the time, the joint is summed over the outcomes, so it must hold at all their values.
    values = {n: v for n, v in query.values.items() if time in query.of or n not in query.of}
    joint = replace(query, of=others, given=given, values=values, mean=False)
    asked = replace(joint, of=(time,), given=given + others)
    truth, loss = probability(dag, dag.target(asked)), dag.nodes([model.indicator_of[time]])
    found = []
    for law in dict.fromkeys([replace(asked, given=query.do + asked.given, do=()), asked]):
        target = dag.target(law)
        with_loss = target._replace(given=target.given | loss)
        if truth == probability(dag, target) == probability(dag, with_loss):
            found.append(Factors(law, joint if others else None))
    return found


def prove_with_times(model: Model, query: Query, formula: Expr) -> None:
    """Raise `Refused` unless the formula is `query` in every model with these censored times."""
    times = [name for name in query.of + query.given if name in model.censored]
    if not times:
        return _prove_recorded(model, query, formula)
    time, over = times[0], tuple[str, ...]()
    if times[1:]:
        raise Refused("the product limit gives one censored time")
    if time in query.given:
        formula = _numerator(formula, query.of)
    if isinstance(formula, SumOver):
        over = tuple([event.name for event in formula.over])
        formula = formula.body
    named = [*over, *query.of, *query.given, *query.do]
    if len(set(named)) < len(named) or not set(over) <= set(model.variables) - set(model.censored):
        raise Refused("the sum around a product limit must range over other variables")
    limit, *weights = formula.parts if isinstance(formula, Times) and formula.parts else [formula]
    if not isinstance(limit, ProductLimit) or limit.time != time:
        raise Refused(f"only a product limit gives the censored time {time}")
    if not (ways := factors(model, query, time, over)):
        raise Refused(f"the graph does not separate {time} from the time of its loss")
    if ways[0].weights:
        _prove_recorded(model, ways[0].weights, Times(*weights))
    elif weights:
        raise Refused("a product limit has a factor too many")
    for way in ways[:-1]:
        with suppress(Refused):
            return _prove_recorded(model, way.recorded, limit.body)
    return _prove_recorded(model, ways[-1].recorded, limit.body)


def starred(model: Model, formula: Expr) -> Expr:
    """Return a formula of the recorded model, with each censored time marked as recorded."""
    marks = {Event(time): Event(time, proxy=True) for time in model.censored}
    parts = [formula, *definitions(formula, witnesses=True).values()]
    inside: set[Expr] = {n for part in parts for n in nodes_in(part, True) if isinstance(n, Term)}
    found: Expr = formula.xreplace({term: term.xreplace(marks) for term in inside})
    return found


def _prove_recorded(model: Model, query: Query, formula: Expr) -> None:
    events = {event for term in terms(formula) for event in term.head + term.given + term.do}
    if hidden := [time for time in model.censored if Event(time) in events]:
        raise Refused(f"the data do not show the true time {hidden[0]}")
    dag = compile_model(as_recorded(model))
    plain = formula.xreplace({Event(time, proxy=True): Event(time) for time in model.censored})
    prove_formula(dag, dag.target(query), plain, query.values)


def _numerator(formula: Expr, of: tuple[str, ...]) -> Expr:
    if not isinstance(formula, Ratio) or formula.below != SumOver(formula.above, map(Event, of)):
        raise Refused("a law given a censored time is their joint over its sum")
    return formula.above
