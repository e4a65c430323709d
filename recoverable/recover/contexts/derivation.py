"""The steps of a plan under contexts, each an equation between probabilities."""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

from sympy import Expr, S

from recoverable.answer.derivation import Step, substituted
from recoverable.formula.nodes import Is, Plus, SumOver, Term, Times
from recoverable.kernel.algebra import product as multiplied
from recoverable.kernel.bits import Nodes, lowest, members
from recoverable.kernel.context_algebra import ContextAlgebra, Probability
from recoverable.kernel.context_proof import without_actions
from recoverable.kernel.contexts import Forcing, Tying
from recoverable.kernel.reading import Depends
from recoverable.model.names import quote
from recoverable.recover.contexts.plans import Cases, Complement, Product, Read, Summed, Use
from recoverable.recover.contexts.separations import separations
from recoverable.recover.contexts.spelling import event_of, term_of
from recoverable.recover.contexts.terms import TermFinder
from recoverable.recover.facts import Said
from recoverable.recover.rewrite.terms import product
from recoverable.support.wording import abridged

_MOST_STATEMENTS = 6


class SameTables(NamedTuple):
    """A probability and a product of others are one expression in the graph's tables.

    With no `factors`, the probability is zero.
    """

    algebra: ContextAlgebra
    law: Probability
    factors: tuple[tuple[Probability, int], ...] | None

    def holds(self) -> bool:
        algebra, law = self.algebra, self.law
        if self.factors is None:
            return algebra.is_zero(law) or self._is_zero_by_cases()
        values = [
            (algebra.probability(p, with_gaps=True), power)
            for p, power in (*self.factors, (law, -1))
        ]
        monomials = [(value, power) for value, power in values if isinstance(value, dict)]
        return len(monomials) == len(values) and not multiplied(monomials)

    def _is_zero_by_cases(self) -> bool:
        algebra, law = self.algebra, self.law
        doubt = algebra.positive(algebra.joint(law._replace(of=law.of | law.given, given=0)))
        return isinstance(doubt, Depends) and all(
            (there := algebra.at(law, case)) != law and self._replace(law=there).holds()
            for case in algebra.cases(lowest(doubt.on))
        )

    def __str__(self) -> str:
        laws = [self.law, *[p for p, _ in self.factors or ()]]
        used = dict.fromkeys([said for p in laws for said in _statements(self.algebra, p)])
        since = f", since {abridged(used, _MOST_STATEMENTS)}" if used else ""
        since += _unnamed_levels(self.algebra, self.law)
        if self.factors is None:
            return f"nobody has these values{since}"
        return f"the two sides agree when written as products of the graph's tables{since}"


def _unnamed_levels(algebra: ContextAlgebra, p: Probability) -> str:
    """Return the words that confine an equation to the levels that no context names."""
    nodes = members(algebra.valued(p.values) & ~algebra.fixed(p.values))
    limits = [
        f"{quote(algebra.dag.names[n])} is not {' or '.join(map(quote, algebra.levels[n]))}"
        for n in nodes
    ]
    return f"; this holds where {' and '.join(limits)}" if limits else ""


def _statements(algebra: ContextAlgebra, p: Probability) -> Iterator[str]:
    """Yield the model's statements that bear on the tables behind `p`."""
    dag, live = algebra.dag, algebra.dag.ancestors(p.of | p.given, p.do)

    def at(node: int, level: int) -> str:
        return f"{quote(dag.names[node])}={quote(algebra.levels[node][level])}"

    def said(context: Forcing | Tying) -> str:
        if isinstance(context, Forcing):
            return f"{at(*context[:2])} => {at(*context[2:])}"
        tail, head = (quote(dag.names[node]) for node in context[:2])
        if algebra.proxy_parents[context.head] >> context.tail & 1:
            return f"{tail}* -> {head}"
        return f"{tail} -> {head} unless {at(*context[2:])}"

    valued = algebra.valued(p.values)
    for rule in algebra.rules:
        if live >> rule.head & 1 and valued & (1 << rule.cause | 1 << rule.head):
            yield said(rule)
    for tie in [tie for head in members(live) for tie in algebra.ties.get(head, ())]:
        if p.values & algebra.value(tie.switch, tie.when) or p.recorded >> tie.tail & 1:
            yield said(tie)


def steps_to(
    terms: TermFinder, p: Probability, plan: Product, formula: Expr, query: Probability
) -> tuple[Step, ...]:
    """Return the derivation of the query by way of `p`. The last step's whole is the formula."""
    told = {(step.before, step.after): step for step in _Teller(terms).product(p, plan)}
    steps = [step for step in told.values() if step.before != step.after]
    if (node := without_actions(terms.algebra, query).get(p)) is not None:
        name = quote(terms.dag.names[node])
        agree = Said(
            f"jointly with each value of {name}, the two sides agree in the graph's tables"
        )
        before, after = (term_of(terms.algebra, one) for one in (query, p))
        steps.insert(0, Step("go by cases", before, after, (agree,)))
        p = query
    if len(steps) > 1 or (steps and steps[0].after != formula):
        fact = Said("put each result in its place")
        steps.append(Step("collect", term_of(terms.algebra, p), formula, (fact,)))
    return substituted(steps, formula)


class _Teller:
    def __init__(self, terms: TermFinder) -> None:
        self.terms, self.algebra = terms, terms.algebra
        self._told: set[Probability] = set()

    def product(self, p: Probability, factors: Product) -> Iterator[Step]:
        if self.algebra.is_zero(p):
            is_zero = SameTables(self.algebra, p, None)
            yield Step("use a forced value", term_of(self.algebra, p), S.Zero, (is_zero,))
            return
        algebra, factors = self.algebra, self.terms.tidied(self.terms.held(factors, p.values))
        laws = {use: algebra.at(use.plan.law, use.values) for use in factors}
        after = product(multiplied([({self._term(use): 1}, n) for use, n in factors.items()]))
        fact = SameTables(algebra, p, tuple([(laws[use], n) for use, n in factors.items()]))
        # A column as recorded is written with no value, so the equation is told for every value.
        if lost := algebra.on(p.values, reduce(or_, [law.recorded for law in laws.values()], 0)):
            general = fact._replace(law=p._replace(values=p.values & ~lost))
            p, fact = (general.law, general) if general.holds() else (p, fact)
        rule = "factorise" if len(factors) > 1 else "change the conditions"
        if not factors:
            rule = "use a forced value"
        is_one_term = list(factors.values()) == [1]
        separated = separations(algebra, p, *laws.values()) if is_one_term else ()
        yield Step(rule, term_of(algebra, p), after, separated or (fact,))
        for use, law in laws.items():
            if not isinstance(use.plan, Read) and law not in self._told:
                self._told.add(law)
                yield from self._plan(use, law)

    def _term(self, use: Use) -> Expr:
        plan, law = use.plan, self.algebra.at(use.plan.law, use.values)
        return self.terms.written(plan) if isinstance(plan, Read) else term_of(self.algebra, law)

    def _plan(self, use: Use, law: Probability) -> Iterator[Step]:
        algebra, (plan, values) = self.algebra, use
        before = term_of(algebra, law)
        if isinstance(plan, Summed):
            joint = algebra.at(plan.joint, algebra.on(values, ~plan.joint.of | plan.law.of))
            over: Nodes = joint.of & ~law.of
            inside = term_of(algebra, joint)
            summed = term_of(algebra, Probability(over, recorded=joint.recorded & over)).head
            # A column as recorded stands for its indicator too, unless the sum leaves that one be.
            kept = algebra.dag.indicators_for(joint.recorded & over) & law.of
            head = [*inside.head, *[event_of(algebra, n, law.values) for n in members(kept)]]
            body = Term(head, inside.given, inside.do)
            facts = (Said("a column as recorded is blank just where its indicator says so"),)
            after = SumOver(body, summed) if over else body
            yield Step("total probability", before, after, facts * bool(kept))
            if len(plan.links) < 2:
                yield from self.product(joint, plan.body)
                return
            links = [algebra.at(link, joint.values) for link in plan.links]
            yield Step("chain rule", inside, Times(*[term_of(algebra, link) for link in links]))
            for link, factor in zip(links, plan.body, strict=True):
                yield from self.product(link, {factor: 1})
        elif isinstance(plan, Complement):
            parts = [(algebra.at(part, values), way) for part, way in plan.parts]
            whole, *others = [term_of(algebra, p) if p.of else S.One for p, _ in parts]
            less = [Times(S.NegativeOne, other) for other in others]
            said = f"every other value that can occur is taken off{_unnamed_levels(algebra, law)}"
            yield Step("take a complement", before, Plus(whole, *less), (Said(said),))
            for part, way in parts:
                yield from self.product(part, way) if part.of else ()
        elif isinstance(plan, Cases):
            yield from self._cases(plan, law)

    def _cases(self, plan: Cases, law: Probability) -> Iterator[Step]:
        algebra, node = self.algebra, plan.node
        if not plan.branches or algebra.valued(law.values) >> node & 1:
            fact = SameTables(algebra, law, None)
            yield Step("use a forced value", term_of(algebra, law), S.Zero, (fact,))
            return
        cases = {case: algebra.at(law, case) for case in algebra.cases(node)}
        guards = {c: Is(event_of(algebra, node, c)) for c in cases if algebra.fixed(c)}
        otherwise = Plus(S.One, *[Times(S.NegativeOne, guard) for guard in guards.values()])
        parts = [
            Times(guards.get(case, otherwise), term_of(algebra, p) if p.of else S.One)
            for case, p in cases.items()
            if case in plan.branches
        ]
        facts = [SameTables(algebra, p, None) for c, p in cases.items() if c not in plan.branches]
        after = Plus(*parts) if len(parts) > 1 else parts[0]
        yield Step("go by cases", term_of(algebra, law), after, tuple(facts))
        for case, p in cases.items():
            if case in plan.branches and p.of:
                yield from self.product(p, plan.branches[case])
