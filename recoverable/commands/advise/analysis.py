"""The analysis that would be run on data without blanks, and the four ways to feed it."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from sympy import Expr

from recoverable.commands.advise import criteria
from recoverable.commands.advise.criteria import Proof
from recoverable.commands.facts.mechanisms import (
    mar_conditions,
    variables_of,
    without_recorded_causes,
)
from recoverable.decide import check
from recoverable.formula.nodes import Event, Term
from recoverable.formula.walk import definitions, terms
from recoverable.graph.separation import separated
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag, Target, compile_model
from recoverable.kernel.errors import Refused
from recoverable.kernel.observable import gates
from recoverable.kernel.proof import prove_formula
from recoverable.model.any_order import ordered_groups
from recoverable.model.mgraph import Kind, Model
from recoverable.model.query import Query


class UsualMethod(StrEnum):
    COMPLETE = "complete cases"
    AVAILABLE = "available cases"
    IMPUTATION = "multiple imputation"
    WEIGHTING = "weighting"


@dataclass(frozen=True)
class FullDataAnalysis:
    """`formula` gives the query from the law of the variables themselves, with no proxies.

    For an odds ratio it is the joint of the two variables, given the others.
    """

    model: Model
    query: Query
    formula: Expr

    @property
    def dag(self) -> Dag:
        return compile_model(self.model)

    @cached_property
    def terms(self) -> list[Target]:
        return [self.target(term) for term in terms(self.formula)]

    @cached_property
    def named(self) -> Nodes:
        found = 0
        for term in self.terms:
            found |= term.of | term.given
        return found

    @property
    def variables(self) -> Nodes:
        """All those of the model."""
        return variables_of(self.dag)

    def target(self, term: Term) -> Target:
        """Return a term of the formula as sets of nodes.

        An indicator that implies one held false is false too.
        """
        dag, asked = self.dag, self.dag.target(self.query)
        of, given = (dag.nodes(e.name for e in side) for side in (term.head, term.given))
        false = dag.nodes(e.name for e in term.given if e.value is False) | asked.false & given
        false = dag.implying(false)
        return Target(of & ~false, given | false, false=false, odds=asked.odds)

    def rows(self, method: UsualMethod, term: Target) -> Nodes:
        """Return the indicators and selection node that pick the method's rows for `term`."""
        needed = {
            UsualMethod.COMPLETE: self.variables,
            UsualMethod.AVAILABLE: term.of | term.given,
            UsualMethod.IMPUTATION: 0,
            UsualMethod.WEIGHTING: self.named,
        }
        return gates(self.dag, needed[method]) | self.dag.selection

    def proof(self, method: UsualMethod, term: Target, dag: Dag, columns: Nodes) -> Proof | None:
        """Return why the method, given `columns`, gets `term` right in `dag`, or None."""
        if method is UsualMethod.IMPUTATION:
            return criteria.imputed(dag, term, columns)
        if method is UsualMethod.WEIGHTING:
            return criteria.weighted(dag, term, self.rows(method, term), columns)
        return criteria.unselected(dag, term, self.rows(method, term))

    def ignorable(self, columns: Nodes) -> Proof | None:
        """Return why the blanks of `columns` are ignorable thanks to their proxies, or None.

        The names of an `at random` are imputed all together, so that their order plays no part.
        """
        dag = without_recorded_causes(self.model, columns)
        groups = [dag.nodes(statement.names) for statement in self.model.at_random]
        if (dag is self.dag and not ordered_groups(self.model)) or self.named & dag.indicators:
            return None
        if any(group & columns and group & ~columns for group in groups):
            return None
        partly, fully = columns & dag.partly, columns & ~dag.partly | dag.selection
        earlier = dag.ancestors(dag.indicators_for(partly)) & dag.indicators
        conditions = mar_conditions(dag, partly, earlier, fully)
        is_fair = all(criteria.unselected(self.dag, t, dag.selection) for t in self.terms)
        return conditions if is_fair and separated(dag, *conditions[-1]) else None

    def biases_cancel(self, method: UsualMethod) -> bool:
        """Say whether a method that drops rows provably gets the whole right, if not each term."""
        if definitions(self.formula):
            return False  # written out in full it could be huge
        dag = self.dag
        partly, selection = set(dag.named(dag.partly)), dag.named(dag.selection)

        def on_rows(term: Term) -> Term:
            held = dag.named(self.rows(method, self.target(term)))
            head, given = (
                [Event(e.name, e.name in partly, e.value) for e in side if e.name not in held]
                for side in (term.head, term.given)
            )
            return Term(head, [*given, *[Event(name, value=name in selection) for name in held]])

        estimand = self.formula.xreplace({term: on_rows(term) for term in terms(self.formula)})
        return is_proved(dag, self.query, estimand)


def is_proved(dag: Dag, query: Query, formula: Expr) -> bool:
    """Say whether the kernel proves that `formula` equals the query."""
    try:
        prove_formula(dag, dag.target(query), formula, query.values)
    except Refused:
        return False
    return True


def usual_analysis(model: Model, query: Query, timeout: float) -> FullDataAnalysis | None:
    """Return the analysis that would be run without blanks, or None if it has no formula."""
    formula: Expr | None = Term(map(Event, query.of), map(Event, query.given))
    if query.do:
        formula = _without_blanks(model, query, timeout)
    return None if formula is None else FullDataAnalysis(model, query, formula)


def _without_blanks(model: Model, query: Query, timeout: float) -> Expr | None:
    """Return the query's formula if nothing were missing.

    Usual analyses ignore selection and indicators, so those that the query omits are latent.
    """
    graph = model.graph.copy()
    for variable, indicator in model.indicator_of.items():
        graph.nodes[variable]["kind"] = Kind.OBSERVED
        if indicator not in (*query.of, *query.given, *query.do):
            graph.nodes[indicator]["kind"] = Kind.LATENT
    if model.selection is not None:
        graph.nodes[model.selection]["kind"] = Kind.LATENT
    plain = Model(graph, {}, model.levels)
    formula = check(plain, query, timeout).formula
    rules = tuple([rule for rule in model.rules if set(rule.edge) <= set(model.variables)])
    if formula is not None and rules:  # it must not use a stratum that nobody is in
        return (
            formula
            if is_proved(compile_model(replace(plain, forced=rules)), query, formula)
            else None
        )
    return formula
