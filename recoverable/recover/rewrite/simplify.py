"""Rules that shorten a sum or a ratio of observed terms, and the order in which they are tried."""

from collections.abc import Iterable, Iterator

from sympy import Expr, S

from recoverable.answer.derivation import Step
from recoverable.formula.nodes import Ratio, SumOver, Term, Times
from recoverable.formula.walk import parts_of
from recoverable.kernel.bits import Nodes, lowest, members
from recoverable.kernel.dag import Target
from recoverable.kernel.observable import gates
from recoverable.recover.facts import Separated
from recoverable.recover.rewrite.derivation import Derivation
from recoverable.recover.rewrite.terms import (
    Powers,
    Terms,
    divides,
    powers,
    product,
    reweighted_rows,
)
from recoverable.recover.search.search import Search

_MOST_TO_SUM_OUT = 100  # trying each variable is quadratic
_MOST_TO_MERGE = 4


class Simplifier:
    """Shortens a formula, one named rule at a time.

    With `plain`, factors only cancel and leave sums, which every formula needs.
    """

    def __init__(self, terms: Terms, search: Search, plain: bool = False) -> None:
        self.terms, self.search, self.plain = terms, search, plain
        self._done: dict[Expr, Derivation] = {}
        self._quotients: dict[tuple[Expr, Expr], Step | None] = {}

    def __call__(self, found: Derivation) -> Derivation:
        """Carry a derivation on until no rule applies, from the inside out."""
        return found if isinstance(found.expr, Term) else found.then(self._simplified(found.expr))

    def accept(self, found: Derivation) -> Derivation:
        """Leave a sum in the form in which readers know it."""
        if isinstance(total := found.expr, SumOver):
            found.expr = SumOver(product(powers(total.body)), total.over)
        self._done[found.expr] = Derivation(found.expr)
        return found

    def _simplified(self, expr: Expr) -> Derivation:
        if (found := self._done.get(expr)) is not None:
            return found
        self.search.deadline.check()
        found, is_product = Derivation(expr), isinstance(expr, Times | Ratio)
        parts: Iterable[Expr] = powers(expr) if is_product else parts_of(expr)
        if reweighted := reweighted_rows(expr):
            parts = [*parts_of(expr)[:-1], reweighted.body]
        found.inside(*[self._simplified(part) for part in parts if not isinstance(part, Term)])
        if is_product:
            self._product(found)
        elif isinstance(found.expr, SumOver) and (step := self._sum_step(found.expr)):
            self(found.apply(step, step.after))
        self._done[expr], self._done[found.expr] = found, Derivation(found.expr)
        return found

    def _product(self, found: Derivation) -> None:
        factors = powers(found.expr)
        if step := cancel(found.expr, factors):
            found.apply(step, step.after)
        found.expr = product(factors)  # brackets around products are no step
        if self.plain or not divides(found.expr):
            return
        # Splitting a term is worth it only to be rid of weights: else they read best as they are.
        steps = self._divisions(factors, 2)
        if steps and any(p < 0 and isinstance(f, Term) for f, p in powers(steps[-1][1]).items()):
            steps = self._divisions(factors, 1)
        for step, result in steps:
            found.apply(step, result)

    def _divisions(self, factors: Powers, most_terms: int) -> list[tuple[Step, Expr]]:
        seen = [(f, power) for f, power in factors.items() if f in self.terms.observed]
        for pair in [(a, b) for b, low in seen if low < 0 for a, high in seen if high > 0]:
            if pair not in self._quotients:
                self._quotients[pair] = self.divide(*pair)
            if (step := self._quotients[pair]) and len(powers(step.after)) <= most_terms:
                factors = _replaced(factors, step)
                return [(step, product(factors)), *self._divisions(factors, most_terms)]
        return []

    def _sum_step(self, total: SumOver) -> Step | None:
        terms = self.terms
        body, over = powers(total.body), terms.nodes(total.over)
        if not over:
            return None  # brackets stay
        if step := distribute(terms, total):
            return step
        if self.plain or over.bit_count() > _MOST_TO_SUM_OUT:
            return None
        for node in reversed(members(over)):
            if step := self.sum_out(terms.mentioning(body, 1 << node), 1 << node):
                rest = product(_replaced(body, step))
                return Step(step.rule, total, terms.total(rest, over ^ 1 << node), step.facts)
        return merge_sums(terms, total) or self._chained(total)

    def _chained(self, total: SumOver) -> Step | None:
        body = powers(total.body)
        step = self.join(body)
        return step and Step(step.rule, total, SumOver(product(_replaced(body, step)), total.over))

    def tidy(self, found: Derivation) -> Derivation:
        """Join factors by the chain rule.

        This comes last, as it would hinder further cancelling.
        """
        while not self.plain and (step := self.join(factors := powers(found.expr))):
            found.apply(step, product(_replaced(factors, step)))
        return found

    def sum_out(self, factors: Powers, node: Nodes) -> Step | None:
        """Apply Σ_z P(y | z) P(z) = P(y), where the factors are a chain rule given
        more conditions.
        """
        terms = self.terms
        links = [terms.observed[f] for f, n in factors.items() if n == 1 and f in terms.observed]
        if not len(links) == len(factors) <= _MOST_TO_MERGE or not (joint := _joint(links)):
            return None
        margin = joint._replace(of=joint.of & ~node)
        if not joint.of & node or not self.search.shows(margin):
            return None
        facts: list[Separated] = []
        past = joint.given
        while links:
            if not (link := next((link for link in links if not link.given & ~past), None)):
                return None
            facts += _separations(terms, link.of, link.given, past)
            past |= link.of
            links.remove(link)
        if not all(fact.holds() for fact in facts):
            return None
        after = self._shortest(margin, facts)
        return Step("sum out", terms.total(product(factors), node), after, tuple(facts))

    def divide(self, above: Expr, below: Expr) -> Step | None:
        """Apply P(first, middle, last) / P(middle | first) = P(last | middle, first) P(first)."""
        terms, dag = self.terms, self.terms.dag
        (of, given, _, true, false), divisor = terms.observed[above][:5], terms.observed[below]
        middle = divisor.of
        if middle & ~of or not _agree(terms.observed[above], divisor):
            return None
        least = divisor.given & of
        # All of a treatment's past goes first, which gives the g-formula.
        past = 0 if middle & dag.indicators else of & (middle & -middle) - 1
        for first in dict.fromkeys([least | past, least, of & ~middle]):
            first |= gates(dag, first | middle) & of & ~middle
            last = Target(of & ~(first | middle), given | first | middle, 0, true, false)
            parts = last, Target(first, given, 0, true, false)
            facts = list(_separations(terms, middle, divisor.given, given | first))
            if all(self.search.shows(part) for part in parts) and all(f.holds() for f in facts):
                after = product({self._shortest(part, facts): 1 for part in parts if part.of})
                return Step("chain rule", Ratio(above, below), after, tuple(facts))
        return None

    def split(self, term: Expr, head: Nodes) -> Step:
        """Apply P(a, b | c) = P(a | b, c) P(b | c)."""
        p = self.terms.observed[term]
        facts: list[Separated] = []
        links = p._replace(of=head, given=p.given | p.of ^ head), p._replace(of=p.of ^ head)
        after = Times(self._shortest(links[0], facts), self.terms.term(links[1], seen=True))
        return Step("chain rule", term, after, tuple(facts))

    def join(self, factors: Powers) -> Step | None:
        """Apply P(a | b, c) P(b | c) = P(a, b | c)."""
        observed = self.terms.observed
        seen = {f: observed[f] for f, power in factors.items() if power == 1 and f in observed}
        by_scope = {p.of | p.given: term for term, p in seen.items()}
        for later, p in seen.items():
            earlier = by_scope.get(p.given)
            if earlier and (joint := _joint([p, seen[earlier]])) and self.search.shows(joint):
                return Step("chain rule", Times(later, earlier), self.terms.term(joint, seen=True))
        return None

    def _shortest(self, p: Target, facts: list[Separated]) -> Expr:
        """Return the term without its needless conditions. The reason is added to `facts`."""
        if not p.of:
            return S.One
        short = self.search.one_term(p) or p
        facts += _separations(self.terms, p.of, short.given, p.given)
        return self.terms.term(short, seen=True)


def cancel(expr: Expr, factors: Powers) -> Step | None:
    """Apply a b / a = b."""
    if not (common := [factor for factor, power in factors.items() if not power]):
        return None
    for factor in common:
        del factors[factor]
    return Step("cancel", expr, product(factors))


def distribute(terms: Terms, total: SumOver) -> Step | None:
    """Apply Σ_{x, y} a f(x) g(y) = a (Σ_x f(x)) (Σ_y g(y))."""
    factors, over = powers(total.body), terms.nodes(total.over)
    groups: list[Nodes] = []
    for factor in factors:
        if own := terms.free(factor) & over:
            tied = sum([group for group in groups if group & own])
            groups = [*[group for group in groups if not group & own], tied | own]
    groups += [1 << node for node in members(over & ~sum(groups))]
    rest = {factor: power for factor, power in factors.items() if not terms.free(factor) & over}
    if len(groups) == 1 and not rest:
        return None
    groups.sort(key=lowest)
    sums = {terms.total(product(terms.mentioning(factors, group)), group): 1 for group in groups}
    return Step("take factors out of a sum", total, product(rest, sums))


def merge_sums(terms: Terms, total: SumOver) -> Step | None:
    """Apply Σ_x f(x) Σ_y g(x, y) = Σ_{x, y} f(x) g(x, y)."""
    body, over = powers(total.body), terms.nodes(total.over)
    for inner in body:
        if isinstance(inner, SumOver) and body[inner] == 1 and (more := terms.nodes(inner.over)):
            merged = product(body, {inner: -1}, powers(inner.body))
            if not more & (over | terms.free(total.body)) and (
                len(body) == 1 or not divides(merged)
            ):
                return Step("merge sums", total, terms.total(merged, over | more))
    return None


def _joint(links: list[Target]) -> Target | None:
    """Return the joint of the heads given the other conditions, unless heads or values clash."""
    whole = Target(0)
    for link in links:
        if link.of & whole.of or not _agree(link, whole):
            return None
        whole = Target(*[mine | theirs for mine, theirs in zip(whole, link, strict=True)])
    return whole._replace(given=whole.given & ~whole.of)


def _agree(p: Target, q: Target) -> bool:
    return not (p.of | p.given) & (q.of | q.given) & (p.true ^ q.true | p.false ^ q.false)


def _separations(terms: Terms, head: Nodes, given: Nodes, other: Nodes) -> Iterator[Separated]:
    """Yield the separations that make P(head | given) equal to P(head | other)."""
    for fewer, more in (given, other & ~given), (other, given & ~other):
        if more:
            yield Separated(terms.dag, head, more, fewer)


def _replaced(factors: Powers, step: Step) -> Powers:
    """Return the factors after a step on some of them, whose result stands where they began."""
    old = powers(step.before.body if isinstance(step.before, SumOver) else step.before)
    new = powers(step.after)
    result: Powers = {}
    for factor, power in factors.items():
        if factor in old:
            for other in list(new):
                result[other] = result.get(other, 0) + new.pop(other)
        result[factor] = result.get(factor, 0) + power - old.get(factor, 0)
    return {factor: power for factor, power in result.items() if power}
