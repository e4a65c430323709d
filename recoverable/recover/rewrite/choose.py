"""Choose the derivation that a reader would recognise, where there is more than one."""

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from sympy import Expr

from recoverable.formula.nodes import Term
from recoverable.formula.walk import parts_of
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Target
from recoverable.kernel.observable import gates
from recoverable.recover.rewrite import districts, identities
from recoverable.recover.rewrite.calculus import read_off
from recoverable.recover.rewrite.derivation import Derivation
from recoverable.recover.rewrite.follow import Follower, by, in_brackets
from recoverable.recover.rewrite.naming import length
from recoverable.recover.rewrite.terms import divides, powers
from recoverable.recover.search.adjustment import adjustment_sets
from recoverable.recover.search.blocks import blocks
from recoverable.recover.search.plans import Product
from recoverable.recover.search.search import Search, is_too_wide

_MOST_TO_ORDER = 8  # trying orders is quadratic, and gives wide terms on more variables
_DEEPEST_ADJUSTMENT = 3
_LARGE = 80  # about three lines
_MOST_EFFORT = 40  # parts of one block whose alternatives are compared


class Chooser(Follower):
    """Complete cases, the MAR formula, adjustment and ordered factorisations come first."""

    def __init__(self, search: Search, query: Target, budget: int) -> None:
        super().__init__(search, query)
        self.budget = budget
        self._best: dict[tuple[Expr, Nodes], Derivation | None] = {}
        self._effort = 0
        self._adjusting: Nodes = 0  # adjusting for these would go round in a circle

    def best(self, term: Expr, covariates: Nodes = 0, depth: int = 0) -> Derivation | None:
        """Return the derivation of `term` that is easiest to recognise, or None.

        No condition among `covariates` is dropped, so that their joint stays whole.
        """
        key = (term, covariates)
        if key not in self._best:
            self._best[key] = None  # a formula cannot be a part of itself
            self._best[key] = self.known(term, covariates) or self._choose(*key, depth)
        return self._best[key]

    def known(self, term: Expr, covariates: Nodes = 0) -> Derivation | None:
        """Return a derivation that needs no search, if there is one."""
        p = self.terms.target[term]
        if self.search.is_tangled(p):
            return None
        drops_out = gates(self.dag, p.of | p.given) & self.dag.coupled
        return self.ordered(term, covariates) or (self._visit_by_visit(term) if drops_out else None)

    def _visit_by_visit(self, term: Expr) -> Derivation | None:
        """Derive a sum over the past, of each visit given the earlier ones among those
        still there.
        """
        dag, terms, p = self.dag, self.terms, self.terms.target[term]
        past, wider = 0, p.of | p.given
        while past != wider:
            past = wider
            wider |= dag.ancestors(past | gates(dag, past), p.do) & ~(
                dag.hidden | dag.indicators | dag.selection
            )
        visits = [(1 << node, gates(dag, 1 << node)) for node in members(past & ~p.given)]
        heads = [sum(bit for bit, _ in visit) for _, visit in groupby(visits, itemgetter(1))]
        links, before = [], p.given
        for head in heads:
            self.search.deadline.check()
            if (link := self.search.one_term(p._replace(of=head, given=before))) is None:
                return self._from_joint(term, self._visit_by_visit) if p.given else None
            links.append(link)
            before |= head
        found = Derivation(term)
        if more := past & ~(p.of | p.given):
            found = by(identities.total_probability(terms, term, more))
        joint = terms.term(p._replace(of=past & ~p.given))
        return self.simplify(found.inside(self._chained(joint, links[::-1])))

    def improved(self, term: Expr) -> Derivation | None:
        """Return the best derivation of a probability, while there is effort left to
        compare them.
        """
        if self.search.one_term(self.terms.target[term]):
            return self.read(term)
        self._effort += 1
        return self.best(term, 0, _DEEPEST_ADJUSTMENT - 1) if self._effort < _MOST_EFFORT else None

    def _choose(self, term: Expr, covariates: Nodes, depth: int) -> Derivation | None:
        p = self.terms.target[term]
        if self.search.is_tangled(p):
            plan = self.search.plan(p, self.budget)
            return self.exactly(term, plan) if plan else None
        options = []
        few = p.of.bit_count() <= _MOST_TO_ORDER
        if few and depth < _DEEPEST_ADJUSTMENT:
            adjusted, recognised = self._adjusted(term, covariates, depth)
            if recognised:
                return adjusted
            options.append(adjusted)
        product = self.blockwise(term, depth) if not p.given and p.of.bit_count() > 1 else None
        options.append(product)
        for plan in self.search.alternatives(p, self.budget) if few or not any(options) else ():
            if not product:
                options.append(self.exactly(term, plan))
            elif not isinstance(plan, Product):
                options.append(self.without_a_sum(term, plan))
        best = self.shortest(options)
        if few and best and p.given and not depth and length(best.expr) > _LARGE / 3:
            best = self.shortest([best, self._from_joint(term, self._planned)])
        if few and best and divides(best.expr) and length(best.expr) > _LARGE:
            best = self.shortest([best, self._from_full_law(term)])
        return best

    def _from_joint(
        self, term: Expr, way: Callable[[Expr], Derivation | None]
    ) -> Derivation | None:
        """Derive a conditional as its joint over a margin of that."""
        p = self.terms.target[term]
        joint = p._replace(of=p.of | p.given, given=0)
        law = None if joint.of & (p.true | p.false) else way(self.terms.term(joint))
        return law and self.conditioned(term, p.given, law)

    def _planned(self, term: Expr) -> Derivation | None:
        return self.best(term, 0, 1) if self.search.plan(self.terms.target[term], 0) else None

    def _from_full_law(self, term: Expr) -> Derivation | None:
        """Derive a margin of the joint of the variables and their indicators, by odds ratios."""
        p = self.terms.target[term]
        more = self.dag.indicators_for(p.of) & ~(p.of | p.given | p.do | self.dag.coupled)
        plan = self.search.by_odds_ratios(p._replace(of=p.of | more)) if more else None
        if plan is None or is_too_wide(plan):
            return None
        found = by(identities.total_probability(self.terms, term, more))
        return self.simplify(found.inside(self.exactly(parts_of(found.expr)[0], plan)))

    def _one_term(self, p: Target, covariates: Nodes) -> Target | None:
        return self.search.one_term(p, covariates & p.given if p.of & covariates else 0)

    def ordered(self, term: Expr, covariates: Nodes = 0) -> Derivation | None:
        """Derive `term` by the chain rule, in an order in which each factor has its
        complete cases.
        """
        p = self.terms.target[term]
        links, rest = [], p.of
        while (last := self._one_term(p._replace(of=rest), covariates)) is None:
            self.search.deadline.check()
            blanks = rest & self.dag.partly
            heads = [blanks] if blanks and blanks != rest else []
            if 1 < p.of.bit_count() <= _MOST_TO_ORDER and rest & rest - 1:
                heads += [1 << node for node in reversed(members(blanks))]
            for head in heads:
                part = p._replace(of=head, given=p.given | rest & ~head)
                if (link := self._one_term(part, covariates)) is not None:
                    links.append(link)
                    rest &= ~head
                    break
            else:
                return None
        return self._chained(term, [*links, last])

    def _chained(self, term: Expr, links: list[Target]) -> Derivation:
        """Apply the chain rule, and read each factor off the data as its link."""
        if len(links) == 1:
            return read_off(self.terms, term, links[0])
        found = by(identities.chain_rule(self.terms, term, [link.of for link in links]))
        pairs = zip(parts_of(found.expr), links, strict=True)
        return found.inside(*[read_off(self.terms, *pair) for pair in pairs])

    def blockwise(self, term: Expr, depth: int = 0) -> Derivation | None:
        """Derive a joint as the product of its blocks."""
        groups = [block.of for block in blocks(self.dag, self.terms.target[term])]
        found = by(districts.factorise(self.terms, term, groups))
        factors = []
        for factor in parts_of(found.expr) or [found.expr]:
            self.search.deadline.check()
            if not depth:
                self._effort = 0
            if (part := self.best(factor, 0, _DEEPEST_ADJUSTMENT)) is None:
                return None
            factors.append(in_brackets(part) if len(groups) > 3 else part)
        return self.simplify(found.inside(*factors))

    def _adjusted(
        self, term: Expr, covariates: Nodes, depth: int
    ) -> tuple[Derivation | None, bool]:
        """Derive Σ_Z P(head | Z, ...) P(Z, ...), and say if that is a textbook's adjustment
        formula.
        """
        dag, terms, p = self.dag, self.terms, self.terms.target[term]
        head = p.of & dag.partly or p.of
        if p.do and dag.descendants(p.do) & p.of & ~head:
            head = p.of
        inner = p._replace(of=head, given=p.given | p.of & ~head)
        options = []
        for chosen in adjustment_sets(self.search, inner, self._adjusting):
            found = by(identities.total_probability(terms, term, chosen))
            split = [head, chosen | p.of & ~head]
            chain = by(identities.chain_rule(terms, parts_of(found.expr)[0], split))
            first, second = parts_of(chain.expr)
            is_back_door = bool(p.do) and not dag.ancestors(chosen) & p.do
            outside, self._adjusting = self._adjusting, self._adjusting | head
            law = self.best(second, covariates | (chosen if is_back_door else 0), depth + 1)
            self._adjusting = outside
            if law is None or not (end := self._one_term(terms.target[first], covariates)):
                continue
            plain = all(isinstance(f, Term) and n > 0 for f, n in powers(law.expr).items())
            textbook = (is_back_door and (plain or not p.given)) or isinstance(law.expr, Term)
            chain.inside(read_off(terms, first, end), in_brackets(law) if textbook else law)
            if textbook:
                return self.simplify.accept(found.inside(chain)), True
            options.append(self.simplify(found.inside(chain)))
        return self.shortest(options), False
