"""From a plan that joins several sources to its formula."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from sympy import Expr

from recoverable.answer.derivation import Step
from recoverable.formula.nodes import Ratio, SumOver, Times
from recoverable.formula.walk import parts_of
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.pieces import piece_around
from recoverable.model.names import quote
from recoverable.recover.formulas import Finder
from recoverable.recover.rewrite import districts, identities
from recoverable.recover.rewrite.calculus import approach, move, read_off
from recoverable.recover.rewrite.derivation import Derivation, UnlicensedError
from recoverable.recover.rewrite.elementary import elementary
from recoverable.recover.rewrite.follow import by
from recoverable.recover.rewrite.naming import Naming
from recoverable.recover.rewrite.odds import keep_odds_ratios
from recoverable.recover.rewrite.terms import Terms, powers, product
from recoverable.recover.sources.plans import (
    Districts,
    Inverted,
    Joining,
    Rearranged,
    SourceSearch,
    Taken,
)
from recoverable.recover.sources.within import Wanted, Within
from recoverable.support.deadline import Deadline
from recoverable.support.wording import in_prose


class SharedTables(NamedTuple):
    """The fact that lets a source stand for the target: it has the same tables for these nodes."""

    source: Within
    wanted: Wanted

    def holds(self) -> bool:
        return self.source.may_give(self.wanted)

    def __str__(self) -> str:
        dag = self.source.dag
        nodes = in_prose(map(quote, dag.named(self.wanted.nodes & ~dag.confounders)), 12)
        name = quote(self.source.source.name) if self.source.source.name else "the population"
        return f"the term depends only on how {nodes} came about, and that is the same in {name}"


class SourceFinder:
    """As `Finder`, for a graph with several sources."""

    def __init__(self, dag: Dag, target: Target, deadline: Deadline, outcome: Nodes = 0) -> None:
        self.dag, self.target, self.deadline, self.outcome = dag, target, deadline, outcome
        self.search = SourceSearch(dag, deadline)
        self.terms = Terms(dag, target.do)
        self._inner: dict[Within, Terms] = {}
        self._done: dict[Expr, Derivation] = {}

    def formulas(self, budget: int) -> Iterator[Naming]:
        """Yield a formula with its derivation, if the search finds one within `budget`."""
        if plan := self.search.plan(self.target, budget):
            found = self._derived(self.terms.term(self.target), plan, self.target.odds)
            yield Naming(found, self.dag.index, self.terms.general)

    def _derived(self, term: Expr, plan: Joining, odds: Nodes = 0) -> Derivation:
        if term not in self._done:
            self.deadline.check()
            wanted = self.search.wanted(self.terms.target[term]._replace(odds=odds))
            start = plan.form if isinstance(plan, Rearranged | Inverted) else wanted.target
            moved = self.terms.term(start)
            found = Derivation.deferred(term, moved, partial(move, self.terms, term, start))
            if isinstance(plan, Taken):
                found.then(self._taken(moved, wanted, plan))
            elif isinstance(plan, Districts):
                found.then(self._districts(moved, wanted, plan))
            elif isinstance(plan, Inverted):
                found.then(self._inverted(moved, plan))
            else:
                found.then(self._rearranged(moved, plan))
            self._done[term] = found
        return self._done[term]

    def _best_term(self, target: Target) -> Taken | None:
        """Return the one term that loses the fewest rows: to blanks, and then to idle arms."""
        arguments = self.search.wanted(target).arguments

        def loss(taken: Taken) -> tuple[int, int]:
            gates = taken.term.false if taken.term else 0
            return gates.bit_count(), (taken.source.held & ~arguments).bit_count()

        return min(self.search.single_terms(target), key=loss, default=None)

    def _taken(self, term: Expr, wanted: Wanted, plan: Taken) -> Derivation:
        plan = (plan.term and self._best_term(wanted.target)) or plan
        source, target = plan.source, plan.source.inside(self.terms.target[term])
        target = target._replace(odds=wanted.target.odds)
        if plan.term:
            if source not in self._inner:
                self._inner[source] = Terms(source.search.dag, self.target.do)
            terms = self._inner[source]
            found = read_off(terms, terms.term(target), plan.term)
        else:
            finder = Finder(source.search.dag, target, self.deadline, self.outcome)
            finder.search = source.search
            tries = (found for n in range(plan.budget + 1) for found in finder.derivations(n))
            if not (first := next(tries, None)):
                raise UnlicensedError(f"{source.source.name} gives no formula for {term}")
            plain, terms = first
            retold = partial(elementary, terms, target, plain)
            found = Derivation.deferred(plain.start, plain.expr, retold)
            self.terms.general |= terms.general
        if found.start == term:
            return found
        step = Step("use a source", term, found.start, (SharedTables(source, wanted),))
        return by(step).then(found)

    def _districts(self, term: Expr, wanted: Wanted, plan: Districts) -> Derivation:
        terms, target = self.terms, wanted.target
        kept, parts = self._fewest_terms(wanted, plan)
        found, joint = Derivation(term), term
        if kept != target.of:
            found = by(identities.total_probability(terms, term, kept ^ target.of))
            joint = parts_of(found.expr)[0]
        factors = by(districts.factorise(terms, joint, [piece & kept for piece in parts]))
        links = dict(zip(parts_of(factors.expr), parts.values(), strict=False))
        pairs = zip(parts_of(factors.expr) or [factors.expr], parts.values(), strict=True)
        factors.inside(*[self._derived(factor, part) for factor, part in pairs])
        factors = _flattened(factors)
        retold = Derivation.deferred(
            joint, factors.expr, lambda: self._by_chain_rule(joint, links) or factors
        )
        return found.inside(retold)

    def _by_chain_rule(self, joint: Expr, factors: dict[Expr, Joining]) -> Derivation | None:
        """Derive the same factors as links of the chain rule, if each is one term of a source."""
        terms, earlier, order = self.terms, 0, []
        rest, whole = dict(factors), terms.target[joint].of
        while rest:
            ready = [factor for factor in rest if not terms.target[factor].do & whole & ~earlier]
            if not ready or not isinstance(plan := rest.pop(ready[0]), Taken) or not plan.term:
                return None
            order.append((terms.target[ready[0]], plan))
            earlier |= terms.target[ready[0]].of
        if len(order) < 2:
            return None
        order.reverse()
        found = by(identities.chain_rule(terms, joint, [p.of for p, _ in order]))
        parts = []
        for link, (p, plan) in zip(parts_of(found.expr), order, strict=True):
            plain, wanted = p._replace(given=p.do & whole, do=p.do & ~whole), self.search.wanted(p)
            part = Derivation(link)
            if self.search.wanted(plain) != wanted or not approach(terms, part, plain):
                return None
            parts.append(part.then(self._taken(part.expr, wanted, plan)))
        return found.inside(*parts)

    def _fewest_terms(self, wanted: Wanted, plan: Districts) -> tuple[Nodes, dict[Nodes, Joining]]:
        """Join the districts that make one term of a source, as a reader would write them."""
        search, (target, nodes) = self.search, wanted
        kept, parts = target.of | plan.summed, dict(plan.parts)
        for node in reversed(members(plan.summed)):
            fewer = kept ^ 1 << node
            grown = piece_around(self.dag, 1 << node, nodes, nodes & ~fewer)
            if taken := self._best_term(search.factor(target, grown, fewer)):
                kept = fewer
                parts = {p: part for p, part in parts.items() if not p & grown} | {grown: taken}
        joined: dict[Nodes, Joining] = {}
        latest: dict[Within, Nodes] = {}  # each source's last group
        for piece in sorted(parts, reverse=True):
            part = parts[piece]
            if isinstance(part, Taken) and part.term:
                part = self._best_term(search.factor(target, piece, kept)) or part
                other = latest.get(part.source, 0)
                if other and (both := self._best_term(search.factor(target, piece | other, kept))):
                    del joined[other]
                    latest = {one: group for one, group in latest.items() if group != other}
                    piece, part = piece | other, both
                latest[part.source] = piece
            joined[piece] = part
        return kept, joined

    def _inverted(self, term: Expr, plan: Inverted) -> Derivation:
        """P(y) is in proportion to P(y | w) / P(w | y), at any value of w."""
        terms, form = self.terms, plan.form
        forward = terms.term(form._replace(given=form.given | plan.other))
        backward = terms.term(form._replace(of=plan.other, given=form.given | form.of))
        total = terms.total(Ratio(forward, backward), form.of)
        found = by(Step("Bayes' rule", term, Ratio(forward, Times(backward, total))))
        return found.inside(*map(self._derived, (forward, backward), plan.parts))

    def _rearranged(self, term: Expr, plan: Rearranged) -> Derivation:
        terms, form = self.terms, plan.form
        if form.odds:
            found = by(identities.chain_rule(terms, term, plan.heads))
            found.then(by(keep_odds_ratios(terms, found.expr, form.odds)))
            return found.then(self._derived(found.expr, plan.parts[0]))
        general = form._replace(true=form.true & ~form.of, false=form.false & ~form.of)
        asked = general._replace(of=form.of | form.given & ~plan.kept, given=plan.kept)
        joint = terms.term(asked._replace(of=sum(plan.heads)))
        law = by(identities.chain_rule(terms, joint, plan.heads))
        pairs = zip(parts_of(law.expr) or [law.expr], plan.parts, strict=True)
        law = _flattened(law.inside(*[self._derived(link, part) for link, part in pairs]))
        if more := sum(plan.heads) & ~asked.of:
            law = by(identities.total_probability(terms, terms.term(asked), more)).inside(law)
        if plan.kept == form.given:
            return law
        return by(identities.conditioning(terms, term, form.given & ~plan.kept)).inside(law)


def _flattened(found: Derivation) -> Derivation:
    """Drop the brackets within a product, and put its sums last, where they need none."""
    if not isinstance(found.expr, Times):
        return found
    factors = sorted(powers(found.expr).items(), key=lambda item: isinstance(item[0], SumOver))
    return found.regrouped(product(dict(factors)))
