"""Formulas for a censored time: a set that separates it from its loss, and the product limit."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, cast

from sympy import Expr
from sympy.core.symbol import Str

from recoverable.answer.derivation import Fact, Step, substituted
from recoverable.formula.nodes import Event, Named, ProductLimit, Ratio, SumOver, Term, Times
from recoverable.formula.printer import query_term
from recoverable.formula.walk import definitions
from recoverable.graph.paths import minimal_separator
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag, compile_model
from recoverable.kernel.product_limit import Factors, factors, starred
from recoverable.model.censoring import as_recorded
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.recover.facts import Separated
from recoverable.recover.rewrite.derivation import Earlier


class Derived(NamedTuple):
    formula: Expr
    steps: Callable[[], tuple[Step, ...]]


Recover = Callable[[Model, Query], Derived | None]


def with_times(model: Model, query: Query, recover: Recover) -> Derived | None:
    """Return a formula in a model that has censored times. `recover` serves models with none."""
    times = [name for name in query.of + query.given if name in model.censored]
    if not times:
        return _as_recorded(model, query, recover)
    if times[1:]:
        return None
    (time,) = times
    for over in separators(model, query, time):
        for way in factors(model, query, time, over):
            recorded = _as_recorded(model, way.recorded, recover)
            weights = way.weights and recorded and _as_recorded(model, way.weights, recover)
            if recorded and (weights or not way.weights):
                return _Assembly(model, query, time, over, way).of(recorded, weights or None)
    return None


def has_formula_with_times(
    model: Model, query: Query, has_formula: Callable[[Model, Query], bool]
) -> bool:
    """Say whether `with_times` would find a formula, from the same question of plain models."""
    recorded = as_recorded(model)
    times = [name for name in query.of + query.given if name in model.censored]
    if not times:
        return has_formula(recorded, query)
    return not times[1:] and any(
        all(has_formula(recorded, part) for part in way if part)
        for over in separators(model, query, times[0])
        for way in factors(model, query, times[0], over)
    )


def separators(model: Model, query: Query, time: str) -> Iterator[tuple[str, ...]]:
    """Yield sets that may separate the time from its loss, those with no blanks first.

    Sets that also block the back doors come first, as they give the familiar adjustment.
    """
    dag = compile_model(model)
    event, loss, do = dag.nodes([time]), dag.nodes([model.indicator_of[time]]), dag.nodes(query.do)
    asked = dag.nodes(query.of + query.given + query.do) & ~event
    variables = dag.nodes(model.variables) & ~dag.nodes(model.censored)
    without_effects = dag.with_parents([above & ~do for above in dag.parents])
    without_causes = dag.with_parents([p * (not do >> i & 1) for i, p in enumerate(dag.parents)])
    found: list[Nodes] = []
    for allowed in (variables & ~dag.partly, variables):
        before = allowed & ~dag.descendants(do)
        back_doors = do and minimal_separator(without_effects, event, do, before, asked & ~do)
        if back_doors is not None:
            found.append(_separator(dag, event, loss, allowed, asked | back_doors))
    for allowed in (variables & ~dag.partly, variables):
        found.append(_separator(without_causes, event, loss, allowed, asked))
        found.append(dag.ancestors(event | loss | asked) & allowed)
    return (dag.named(nodes & ~asked) for nodes in dict.fromkeys(found))


def _separator(dag: Dag, event: Nodes, loss: Nodes, allowed: Nodes, required: Nodes) -> Nodes:
    return minimal_separator(dag, event, loss, allowed, required) or required


def _as_recorded(model: Model, query: Query, recover: Recover) -> Derived | None:
    found = recover(as_recorded(model), query)
    if found is None:
        return None
    times, formula = tuple(model.censored), starred(model, found.formula)

    def steps() -> tuple[Step, ...]:
        rewritten = [
            replace(
                _rewritten(step, lambda part: starred(model, part)),
                facts=tuple([_OfRecorded.of(fact, times) for fact in step.facts]),
            )
            for step in found.steps()
        ]
        return substituted(rewritten, formula)

    return Derived(formula, steps)


def _rewritten(step: Step, change: Callable[[Expr], Expr]) -> Step:
    where = tuple([cast("Named", change(use)) for use in step.where])
    return replace(step, before=change(step.before), after=change(step.after), where=where)


def _appended(steps: list[Step], more: tuple[Step, ...], names: Mapping[Str, Str]) -> list[Step]:
    """Return the steps and then `more`, which refer to each other by their new numbers."""

    def moved(fact: Fact) -> Fact:
        return Earlier(*[n + len(steps) for n in fact]) if isinstance(fact, Earlier) else fact

    renamed = [_rewritten(step, lambda part: part.xreplace(names)) for step in more]
    return steps + [replace(step, facts=tuple(map(moved, step.facts))) for step in renamed]


class _OfRecorded(NamedTuple):
    """A fact of the graph in which the name of each of `times` stands for what was recorded."""

    fact: Fact
    times: tuple[str, ...]

    @classmethod
    def of(cls, fact: Fact, times: tuple[str, ...]) -> Fact:
        named = [t for t in times if re.search(rf"(?<!\w){re.escape(quote(t))}(?!\w)", str(fact))]
        return cls(fact, tuple(named)) if named and not isinstance(fact, Earlier) else fact

    def holds(self) -> bool:
        return self.fact.holds()

    def __str__(self) -> str:
        return f"{self.fact}, with {listed(self.times)} as recorded"


class _Assembly(NamedTuple):
    model: Model
    query: Query
    time: str
    over: tuple[str, ...]
    way: Factors

    def of(self, recorded: Derived, weights: Derived | None) -> Derived:
        """Return the whole formula, from those of its two factors."""
        taken = definitions(recorded.formula, witnesses=True).keys()
        clashing = weights and taken & definitions(weights.formula, witnesses=True).keys()
        primed = {Str(name): Str(f"{name}'") for name in clashing or ()}
        limit = ProductLimit(recorded.formula, Event(self.time))
        formula = self._around(limit, weights and weights.formula.xreplace(primed))

        def steps() -> tuple[Step, ...]:
            first = _appended(list(self._steps()), recorded.steps(), {})
            return substituted(
                _appended(first, weights.steps() if weights else (), primed), formula
            )

        return Derived(formula, steps)

    def _around(self, law: Expr, weights: Expr | None) -> Expr:
        joint = law if weights is None else Times(law, weights)
        joint = SumOver(joint, map(Event, self.over)) if self.over else joint
        if self.time in self.query.of:
            return joint
        return Ratio(joint, SumOver(joint, map(Event, self.query.of)))

    def _steps(self) -> Iterator[Step]:
        model, query, time, _, (recorded, weights) = self
        dag, law = compile_model(model), query_term(recorded)
        conditions = [name for name in recorded.given if name not in query.do]
        asked = Term([Event(time)], map(Event, conditions), map(Event, query.do))
        event, given, do = dag.nodes([time]), dag.nodes(conditions), dag.nodes(query.do)
        if weights:
            whole = Term(map(Event, query.of), map(Event, query.given), map(Event, query.do))
            yield Step("total probability", whole, self._around(asked, query_term(weights)))
        if law != asked:
            fact = Separated(dag, event, do, given, no_out=do)
            yield Step("replace an action by a condition", asked, law, (fact,))
        loss = dag.nodes([model.indicator_of[time]])
        fact = Separated(dag, event, loss, given | do, no_in=dag.nodes(recorded.do))
        yield Step("product limit", law, ProductLimit(starred(model, law), Event(time)), (fact,))
