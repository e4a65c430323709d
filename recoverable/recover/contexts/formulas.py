"""From a plan under contexts to its formula."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from functools import partial
from itertools import count

from sympy import Expr, S

from recoverable.formula.nodes import Is, Named, Plus, SumOver, Times
from recoverable.formula.walk import parts_of
from recoverable.kernel.algebra import product as multiplied
from recoverable.kernel.bits import Nodes, gather, lowest
from recoverable.kernel.context_algebra import ContextAlgebra, Probability, Values
from recoverable.kernel.context_proof import probabilities_for, read_as_seen
from recoverable.kernel.dag import Dag, Target
from recoverable.recover.contexts.derivation import steps_to
from recoverable.recover.contexts.plans import Cases, Complement, Product, Read, Summed, Use
from recoverable.recover.contexts.search import ContextSearch
from recoverable.recover.contexts.spelling import event_of, term_of
from recoverable.recover.contexts.terms import TermFinder, part
from recoverable.recover.rewrite.naming import Found
from recoverable.recover.rewrite.terms import powers, product, rebuilt
from recoverable.support.deadline import Deadline


class ContextFinder:
    """As `Finder`, for the formulas that the plain edges do not give."""

    def __init__(
        self, dag: Dag, target: Target, values: Mapping[str, str], deadline: Deadline
    ) -> None:
        algebra = ContextAlgebra(dag)
        self.asked = probabilities_for(algebra, target, values)
        self.search = ContextSearch(algebra, self.asked[0].nodes, deadline)

    def plans(self, budget: int) -> Iterator[tuple[Probability, Product]]:
        """Yield each probability that answers the query and has a plan, with that plan."""
        for p in self.asked:
            if (plan := self.search.plan(p, budget)) is not None:
                yield p, plan

    def formulas(self, budget: int) -> Iterator[Found]:
        """Yield formulas, which are still to be verified."""
        return (self._found(p, plan) for p, plan in self.plans(budget))

    def weighted(self) -> Iterator[Found]:
        """Yield the formula that weights the complete rows, if there is one."""
        p = self.search.algebra.at(self.asked[0])
        if plan := self.search.weights.plan(p) or self.search.weights.of_complete_rows(p):
            yield self._found(p, plan)

    def _found(self, p: Probability, plan: Product) -> Found:
        terms = self.search.terms
        formula = _with_names(_Writer(terms).product(plan, p.values, 0), terms.dag.index)
        return Found(formula, partial(steps_to, terms, p, plan, formula, self.asked[0]))


class _NeedsCasesError(Exception):
    """A sum over a column as recorded holds a part that wants its variable or its indicator."""


class _Writer:
    """Writes plans at some `values`, within sums over the recorded `columns`.

    Outside such a sum, a variable that stands as recorded goes by the cases of its indicator.
    """

    def __init__(self, terms: TermFinder) -> None:
        self.terms, self.algebra, self.dag = terms, terms.algebra, terms.dag
        self._written: dict[tuple[Use, Nodes], Expr] = {}

    def product(self, factors: Product, values: Values, columns: Nodes) -> Expr:
        """Return the formula of a product."""
        self.terms.deadline.check()
        written = []
        for use, power in self.terms.tidied(self._opened(factors, values)).items():
            key = use, columns & (use.plan.names | gather(self.dag.masked_by, use.plan.names))
            if key not in self._written:
                self._written[key] = self._factor(*key)
            if self._written[key] is S.Zero and power > 0:
                return S.Zero
            written.append((powers(self._written[key]), power))
        # A sum that comes last needs no brackets.
        return product(dict(sorted(multiplied(written).items(), key=lambda f: _rank(f[0]))))

    def _opened(self, factors: Product, values: Values) -> Product:
        """Return the product at `values`, with the body in place of each sum over nothing."""
        opened = []
        for use, power in self.terms.held(factors, values).items():
            plan, inner = use.plan, {use: 1}
            if isinstance(plan, Summed) and not self._range(plan.law, plan.joint, use.values):
                inner = self._opened(
                    plan.body, self.algebra.on(use.values, ~plan.joint.of | plan.law.of)
                )
            opened.append((inner, power))
        return multiplied(opened)

    def _range(self, law: Probability, joint: Probability, values: Values) -> Nodes:
        outer = self.algebra.on(values, law.nodes)
        return self.algebra.at(joint, outer).of & ~law.of

    def _factor(self, use: Use, columns: Nodes) -> Expr:
        plan, values = use
        if isinstance(plan, Read):
            return self._term(use, plan, columns)
        if isinstance(plan, Summed):
            joint, body = plan.joint, plan.body
            while len(body) == 1 and isinstance((inner := next(iter(body))).plan, Summed):
                if body[inner] != 1 or inner.plan.law != joint or inner.values != joint.values:
                    break
                joint, body = inner.plan.joint, inner.plan.body
            values = self.algebra.on(values, ~joint.of | plan.law.of)
            joint = self.algebra.at(joint, values)
            return self._sum(joint, joint.of & ~plan.law.of, body, values, columns)
        if isinstance(plan, Complement):
            whole, *others = [self.product(way, values, columns) for _, way in plan.parts]
            body_of_sum = Plus(whole, *[Times(S.NegativeOne, other) for other in others])
            return SumOver(
                body_of_sum, (), term_of(self.algebra, self.algebra.at(plan.law, values))
            )
        assert isinstance(plan, Cases)
        if self.algebra.on(values, 1 << plan.node):
            return S.Zero  # a value that has a branch was taken by `held`
        ways = {
            case: self.product(way, values | case, columns) for case, way in plan.branches.items()
        }
        return self._guarded(plan.node, ways, columns)

    def _term(self, use: Use, plan: Read, columns: Nodes) -> Expr:
        algebra, dag, p = self.algebra, self.dag, plan.law
        if loose := p.recorded & ~columns:
            node = lowest(dag.indicator_of[lowest(loose)])
            ways = {case: self.product({use: 1}, case, columns) for case in algebra.cases(node)}
            return self._guarded(node, ways, columns)
        own = dag.indicators_for(p.recorded & p.of) & p.of | dag.indicators_for(
            p.recorded & p.given
        )
        free = p.nodes & ~(p.recorded | own | algebra.fixed(p.values))
        if free & self._bound(columns) or p.recorded & read_as_seen(algebra, p):
            raise _NeedsCasesError
        return self.terms.written(plan)

    def _bound(self, columns: Nodes) -> Nodes:
        return columns | self.dag.indicators_for(columns)

    def _guarded(self, node: int, ways: Mapping[Values, Expr], columns: Nodes) -> Expr:
        """Return the expression that is each of `ways` at its value of the node, and else zero."""
        if self._bound(columns) >> node & 1:
            raise _NeedsCasesError
        algebra, parts = self.algebra, []
        named = [case for case in algebra.cases(node) if algebra.fixed(case)]
        guards: dict[Values, Expr] = {case: Is(event_of(algebra, node, case)) for case in named}
        otherwise = Plus(S.One, *[Times(S.NegativeOne, guard) for guard in guards.values()])
        for case in algebra.cases(node):
            if (way := ways.get(case, S.Zero)) is not S.Zero:
                guard = guards.get(case, otherwise)
                parts.append(guard if way is S.One else Times(guard, way))
        return Plus(*parts) if len(parts) > 1 else parts[0] if parts else S.Zero

    def _sum(
        self, joint: Probability, over: Nodes, body: Product, values: Values, columns: Nodes
    ) -> Expr:
        """Return the sum over `over` of `body`, which is `joint`."""
        algebra, dag = self.algebra, self.dag
        if not over:
            return self.product(body, values, columns)
        if self._bound(columns) & over:
            raise _NeedsCasesError

        def where(case: Values) -> Expr:
            there = algebra.at(joint, case)
            left = over & there.of & ~algebra.valued(case)
            return self._sum(there, left, body, values | case, columns)

        blanks = joint.recorded & over
        gates = dag.indicators_for(blanks)
        if outer := gates & ~over:
            node = lowest(outer)
            return self._guarded(node, {case: where(case) for case in algebra.cases(node)}, columns)
        split = gates | dag.indicators_for(joint.recorded) & over
        for use in body:
            if isinstance(use.plan, Cases):
                split |= 1 << use.plan.node & over & algebra.closed & ~algebra.valued(use.values)
        if split == gates and gates.bit_count() == blanks.bit_count():
            try:
                inside = self.product(body, values, columns | blanks)
            except _NeedsCasesError:
                if not blanks:
                    raise
            else:
                summed = Probability(over, recorded=blanks)
                total = SumOver(inside, term_of(algebra, summed).head, term_of(algebra, joint))
                return S.Zero if inside is S.Zero else total
        node = lowest(split & ~gates or split)
        parts = [way for way in map(where, algebra.cases(node)) if way is not S.Zero]
        if len(parts) < 2:
            return parts[0] if parts else S.Zero
        margin = part(algebra, joint, joint.of & ~over, joint.given)
        return SumOver(Plus(*parts), (), term_of(algebra, margin))


def _rank(factor: Expr) -> int:
    return 0 if isinstance(factor, Is) else 2 if isinstance(factor, SumOver) else 1


def _with_names(formula: Expr, taken: Container[str]) -> Expr:
    """Return the formula with a name for each sum that is repeated, or lies within two others."""
    uses: Counter[Expr] = Counter()
    waiting = [formula]
    while waiting:
        uses[expr := waiting.pop()] += 1
        if uses[expr] == 1 or not isinstance(expr, SumOver):
            waiting += parts_of(expr)
    names = (name for number in count(1) if (name := f"w{number}") not in taken)
    written: dict[Expr, Expr] = {}

    def write(expr: Expr, depth: int) -> Expr:
        if not isinstance(expr, SumOver):
            return rebuilt(expr, [write(inner, depth) for inner in parts_of(expr)])
        if expr not in written:
            is_named = uses[expr] > 1 or depth > 1
            total = rebuilt(expr, [write(expr.body, 1 if is_named else depth + 1)])
            written[expr] = Named(next(names), total) if is_named else total
        return written[expr]

    return write(formula, 0)
