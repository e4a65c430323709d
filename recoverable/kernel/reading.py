"""Read an expression as a monomial, checking each term and each denominator on the way.

With `=>`, an expression is read in a *case*: values for some of the coupled indicators. It may
then be zero, or have no value, or depend on an indicator that the case leaves open.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from sympy import Expr, S

from recoverable.formula.nodes import Event, Is, Named, Plus, Ratio, Solution, SumOver, Term, Times
from recoverable.formula.to_json import atoms
from recoverable.formula.walk import free_names, parts_of
from recoverable.kernel import algebra
from recoverable.kernel.algebra import Monomial, held, may_vanish, product, settled
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.errors import Refused, TooLargeToCheck
from recoverable.kernel.observable import shows, sources_of
from recoverable.kernel.zeros import (
    UNDEFINED,
    ZERO,
    Case,
    NotPositive,
    able_to_clash,
    is_impossible,
)

MOST_CASES = 20_000
_EVERY_CASE = Case()


class Depends(NamedTuple):
    """A finite value that can only be read once one of these indicators has a value."""

    on: Nodes


Value = Monomial | NotPositive | Depends


class Reader:
    """Works out what each part of a formula equals in the graph.

    With `observed`, every term must be one that the data show. No part is ever skipped, even beside
    a zero: a denominator must be above zero regardless.
    """

    def __init__(self, dag: Dag, observed: bool = True) -> None:
        self.dag, self.observed = dag, observed
        self._sources = sources_of(dag)
        self._splits = 0
        # By `id`. Each entry holds its expression, so that the `id` is not given to another.
        self._values: dict[tuple[int, Case], tuple[Value, Expr]] = {}
        self._coupled: dict[int, tuple[Nodes, Expr]] = {}

    def value(self, expr: Expr, case: Case = _EVERY_CASE) -> Value:
        """Return what `expr` equals in this case: a monomial, zero, no value, or that
        it depends.
        """
        case = case.on(self.coupled_in(expr)) if self.dag.coupled else _EVERY_CASE
        if (key := (id(expr), case)) not in self._values:
            self._values[key] = self._read(expr, case), expr
        return self._values[key][0]

    def coupled_in(self, expr: Expr) -> Nodes:
        """Return the coupled indicators that are free in `expr`."""
        if id(expr) not in self._coupled:
            if isinstance(expr, Term):
                nodes, case = self._nodes(expr.head + expr.given + expr.do)
                free = nodes & ~case.nodes
            elif isinstance(expr, Is):
                free = self._nodes([expr.event])[0]
            elif isinstance(expr, Named):
                free = self.coupled_in(expr.meaning) & ~self._nodes(expr.at)[1].nodes
            elif isinstance(expr, Solution):
                free = self._plain(expr.over) | self._plain(expr.per)
            else:
                free = reduce(or_, map(self.coupled_in, parts_of(expr)), 0)
                free &= ~self._plain(expr.over) if isinstance(expr, SumOver) else -1
            self._coupled[id(expr)] = free & self.dag.coupled, expr
        return self._coupled[id(expr)][0]

    def split(self, case: Case, indicators: Nodes) -> tuple[Case, Case]:
        """Return `case` with the first of `indicators` false, and with it true."""
        self._splits += 1
        if self._splits > MOST_CASES:
            raise TooLargeToCheck(f"the proof needs more than {MOST_CASES:,} cases")
        first = indicators & -indicators
        return case.joined(Case(0, first)), case.joined(Case(first, 0))

    def target(self, term: Term) -> Target:
        """Return a term as sets of nodes. With `observed`, refuse one that the data do not show."""
        dag = self.dag
        events = term.head + term.given + term.do
        nodes, (true, false) = self._nodes(events)
        given, do = self._nodes(term.given)[0], self._nodes(term.do)[0]
        target = Target(nodes & ~(given | do), given, do, true, false)
        proxies = dag.nodes([event.name for event in events if event.proxy])
        if self.observed and not any(
            source.name == term.source
            and proxies == (target.of | given) & source.masked
            and shows(dag, source, target)
            for source in self._sources
        ):
            sides = [", ".join(atoms(side)) for side in (term.head, term.given + term.do) if side]
            where = f" in {term.source}" if term.source else ""
            raise Refused(f"the data do not show P({' | '.join(sides)}){where}")
        return dag.switched(target, term.source)

    def _read(self, expr: Expr, case: Case) -> Value:
        if isinstance(expr, Term):
            return self._probability(self.target(expr), case)
        if isinstance(expr, Times):
            return _product([(self.value(part, case), 1) for part in expr.parts])
        if isinstance(expr, Ratio):
            self._require_positive(expr.below, case)
            return _product([(self.value(expr.above, case), 1), (self.value(expr.below, case), -1)])
        if isinstance(expr, SumOver):
            return self._sum(expr, case, *self._summand(expr, case))
        if isinstance(expr, Plus) and expr.parts:
            return self._addition(expr.parts, case)
        if isinstance(expr, Named):
            at = self._nodes(expr.at)[1]
            value = self.value(expr.meaning, case.joined(at))
            return held(value, *at) if isinstance(value, dict) else value
        if (
            isinstance(expr, Is)
            and (wanted := self._nodes([expr.event])[1]).on(self.dag.coupled).nodes
        ):
            return Depends(wanted.nodes) if not case.nodes else {} if case == wanted else ZERO
        if expr is S.One or expr is S.Zero:
            return {} if expr else ZERO
        raise Refused(f"no rule proves a part of the kind {type(expr).__name__}")

    def _probability(self, target: Target, case: Case) -> Value:
        dag = self.dag
        if dag.coupled:
            case, condition = case.joined(Case(target.true, target.false)), target.given | target.do
            if is_impossible(dag, case.on(condition)):
                return UNDEFINED
            if clashing := able_to_clash(dag, case.on(condition), condition & ~case.nodes):
                return Depends(clashing)
            target = target._replace(true=case.true, false=case.false)
        return settled(dag, algebra.probability(dag, target))

    def _require_positive(self, expr: Expr, case: Case) -> None:
        value = self.value(expr, case)
        if isinstance(value, Depends):
            for narrower in self.split(case, value.on):
                self._require_positive(expr, narrower)
        elif isinstance(value, NotPositive) or (
            self.dag.coupled and any(may_vanish(self.dag, piece) for piece in value)
        ):
            raise Refused("a denominator is not above zero for every value of its names")

    def _nodes(self, events: Iterable[Event]) -> tuple[Nodes, Case]:
        """Return all the nodes, and the values of those that are held."""
        nodes = true = false = 0
        for event in events:
            if event.name not in self.dag.index:
                raise Refused(f"the formula mentions {event.name}, which the model lacks")
            bit = 1 << self.dag.index[event.name]
            if nodes & bit:
                raise Refused(f"{event.name} stands twice in one place")
            nodes |= bit
            if event.value is not None:
                if isinstance(event.value, str) or not bit & (
                    self.dag.indicators | self.dag.selection
                ):
                    raise Refused(f"{event.name} is not an indicator")
                true, false = (true | bit, false) if event.value else (true, false | bit)
        return nodes, Case(true, false)

    def _plain(self, events: Iterable[Event]) -> Nodes:
        nodes, case = self._nodes(events)
        if case.nodes or (self.observed and nodes & (self.dag.hidden | self.dag.selection)):
            raise Refused("a sum must range over variables or indicators")
        return nodes

    def _addition(self, parts: Sequence[Expr], case: Case) -> Value:
        dag, total = self.dag, None
        (left, one), (right, other) = _first_and_rest(parts[0]), _first_and_rest(parts[-1])
        if len(parts) == 2 and right is S.NegativeOne:
            values = [self.value(parts[0], case), self.value(other, case)]
            if values[1] is ZERO:
                return values[0]
            if both := _two_monomials(values):
                total = algebra.difference(dag, *both)
        elif len(parts) == 2 and (indicator := self._switch(left, right)):
            values = [self.value(one, case), self.value(other, case)]
            if values == [ZERO, ZERO]:
                return ZERO
            if both := _two_monomials(values):
                total = algebra.by_cases(indicator, *both)
        else:
            body, over = self._summand(parts[-1], case)
            values = [*[self.value(part, case) for part in parts[:-1]], body]
            values = [value for value in values if value is not ZERO]
            if both := _two_monomials(values):
                total = algebra.both_cases(dag, *both, 0 if body is ZERO else over)
            elif len(values) < 2:
                return self.value(parts[-1], case) if body is not ZERO else [*values, ZERO][0]
            elif isinstance(body, Depends) and body.on & over:
                return self._addition([*parts[:-1], Times(parts[-1])], case)
        if total is not None:
            return settled(dag, total)
        if open_indicators := reduce(or_, map(self.coupled_in, parts)) & ~case.nodes:
            return Depends(open_indicators)
        if UNDEFINED in values:
            return UNDEFINED
        raise Refused("the parts of an addition are not the two cases of an indicator")

    def _switch(self, left: Expr, right: Expr) -> Nodes:
        """Return the indicator in no `=>` that `left` tests for false and `right` for true,
        if any.
        """
        if not (isinstance(left, Is) and isinstance(right, Is)):
            return 0
        false, true = self._nodes([left.event])[1].false, self._nodes([right.event])[1].true
        return true & false & self.dag.indicators & ~self.dag.coupled

    def _summand(self, expr: Expr, case: Case) -> tuple[Value, Nodes]:
        """Return the body of a sum and its range. A solution in it is replaced by its witness."""
        if not isinstance(expr, SumOver):
            return self.value(expr, case), 0
        over = self._plain(expr.over)
        return self._body(expr, case.on(~over)), over

    def _body(self, total: SumOver, case: Case) -> Value:
        *rest, last = _factors(total.body)
        if not (isinstance(last, Named) and isinstance(last.meaning, Solution) and not last.at):
            return self.value(total.body, case)
        beside = _product([(self.value(part, case), 1) for part in rest])
        witness = self._witness(last.meaning, beside, self._plain(total.over) & ~case.nodes)
        return _product([(beside, 1), (settled(self.dag, held(witness, *case)), 1)])

    def _witness(self, solution: Solution, beside: Value, over: Nodes) -> Monomial:
        dag, per = self.dag, self._plain(solution.per)
        kernel, equals = self.value(solution.kernel), self.value(solution.equals)
        witness = Reader(dag, observed=False).value(solution.witness)
        if self._plain(solution.over) != over or per & over:
            raise Refused("a solution is not summed over the unknowns of its equation")
        if dag.nodes(free_names(solution.equals)) & over:
            raise Refused("the right side of an equation depends on a summed variable")
        if not (isinstance(kernel, dict) and isinstance(witness, dict)):
            raise Refused("an equation does not have one form in every case")
        if algebra.mentioning(witness, ~(over | per)):
            raise Refused("a witness depends on more than its solution may")
        total = algebra.summed_over(dag, product([(kernel, 1), (witness, 1)]), over)
        if total is None or settled(dag, total) != equals:
            raise Refused("a witness does not solve its equation")
        if isinstance(beside, dict) and not algebra.is_weighted_like(
            dag, beside, kernel, over, per
        ):
            raise Refused("the formula may depend on which solution of an equation is taken")
        return witness

    def _sum(self, expr: SumOver, case: Case, body: Value, over: Nodes) -> Value:
        """Return the sum of `body` over `over`. `case` holds the sum's other names."""
        dag, total = self.dag, None
        if isinstance(body, NotPositive):
            return body
        if isinstance(body, dict):
            total = algebra.summed_over(dag, body, over)
        elif not body.on & over:
            return body
        if total is None and (
            inner := over & (body.on if isinstance(body, Depends) else dag.coupled)
        ):
            first = inner & -inner
            cases = self.split(case, first)
            values = [self._sum(expr, c, self._body(expr, c), over ^ first) for c in cases]
            if ZERO in values:
                return values[values[0] is ZERO]
            if both := _two_monomials(values):
                total = algebra.sum_of_cases(dag, first, *both)
            elif depending := [value for value in values if isinstance(value, Depends)]:
                return depending[0]
        if total is not None:
            return settled(dag, total)
        if open_indicators := self.coupled_in(expr) & ~case.nodes:
            return Depends(open_indicators)
        raise Refused(f"the graph does not resolve the sum over {', '.join(dag.named(over))}")


def _factors(expr: Expr) -> tuple[Expr, ...]:
    return expr.parts if isinstance(expr, Times) and expr.parts else (expr,)


def _first_and_rest(expr: Expr) -> tuple[Expr, Expr]:
    """Return two factors whose product is `expr`."""
    if isinstance(expr, Ratio):
        first, rest = _first_and_rest(expr.above)
        return first, Ratio(rest, expr.below)
    first, *others = _factors(expr)
    return first, Times(*others)


def _product(powers: Sequence[tuple[Value, int]]) -> Value:
    """Return the product of these values. Only those that are above zero have negative powers."""
    monomials = [(value, power) for value, power in powers if isinstance(value, dict)]
    if len(monomials) == len(powers):
        return product(monomials)
    if any(value is ZERO for value, _ in powers):
        return ZERO
    if waiting := [value for value, _ in powers if isinstance(value, Depends)]:
        return waiting[0]
    return UNDEFINED


def _two_monomials(values: Sequence[Value]) -> tuple[Monomial, Monomial] | None:
    if len(values) == 2 and isinstance(values[0], dict) and isinstance(values[1], dict):
        return values[0], values[1]
    return None
