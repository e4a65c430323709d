"""Apply the rules that a plan calls for."""

from collections.abc import Iterable

from sympy import Expr

from recoverable.answer.derivation import Step
from recoverable.formula.nodes import Solution, SumOver, Term
from recoverable.formula.walk import nodes_in, parts_of
from recoverable.kernel.bits import Nodes, gather, reach
from recoverable.kernel.dag import Target
from recoverable.kernel.observable import gates
from recoverable.recover.rewrite import districts, identities
from recoverable.recover.rewrite.calculus import move, read_off, use_implications
from recoverable.recover.rewrite.derivation import Derivation, UnlicensedError
from recoverable.recover.rewrite.naming import length
from recoverable.recover.rewrite.simplify import Simplifier
from recoverable.recover.rewrite.terms import Terms, bracketed, divides, inverse, powers, product
from recoverable.recover.search.plans import (
    Bridged,
    Cases,
    ChainRule,
    Complement,
    Implied,
    Normalised,
    Plan,
    Product,
    Quotient,
    Read,
    Summed,
    Switched,
    Weighed,
)
from recoverable.recover.search.search import Search

_LARGEST_REPEATED = 20  # a larger numerator is named, so that its denominator is short
by = Derivation.by


class Follower:
    """A plan gives a term up to a factor. That factor is left as it is, and cancels later."""

    def __init__(self, search: Search, query: Target, plain: bool = False) -> None:
        self.search, self.dag = search, search.dag
        self.terms = Terms(self.dag, query.do)
        self.simplify = Simplifier(self.terms, search, plain)
        self.asked = query.of | query.given | query.do  # a formula mentions these at no cost
        self._done: dict[tuple[Expr, Plan], Derivation] = {}

    def improved(self, term: Expr) -> Derivation | None:
        """Return a better derivation of a probability than its plan gives."""
        return None

    def shortest(self, options: Iterable[Derivation | None]) -> Derivation | None:
        """Return the option that is easiest to read. A stray free variable needs explaining."""
        found, free = [option for option in options if option], self.terms.free
        if len(found) < 2:
            return found[0] if found else None
        return min(
            found, key=lambda d: length(d.expr) + 12 * (free(d.expr) & ~free(d.start)).bit_count()
        )

    def exactly(self, term: Expr, plan: Plan) -> Derivation:
        """Derive `term` from a plan that gives it up to a factor free of its head."""
        if found := self.without_a_sum(term, plan):
            return found
        start = self._starts(plan, p := self.terms.target[term])[0]
        anywhere = start._replace(true=start.true & ~p.of, false=start.false & ~p.of)
        found, law = self._moved(term, start), self._expand(self.terms.term(anywhere), plan)
        return found.then(self.conditioned(found.expr, start.of & ~p.of, law))

    def without_a_sum(self, term: Expr, plan: Plan) -> Derivation | None:
        """Derive it as `exactly` does, but with no normalising sum, or return None."""
        starts = self._starts(plan, self.terms.target[term])
        ways = self._directly, self._over_margin
        return next(
            filter(None, (way(term, start, plan) for way in ways for start in starts)), None
        )

    def _moved(self, term: Expr, start: Target) -> Derivation:
        """Rewrite `term` into the conditional of `start` that has its head."""
        of = self.terms.target[term].of
        return move(self.terms, term, start._replace(of=of, given=start.given | start.of & ~of))

    def _directly(self, term: Expr, start: Target, plan: Plan) -> Derivation | None:
        if start.of != self.terms.target[term].of:
            return None
        law = self._expand(self.terms.term(start), plan)
        if not self.terms.is_finished(law.expr):
            return None
        return self.simplify.tidy(self._moved(term, start).then(law))

    def _over_margin(self, term: Expr, start: Target, plan: Plan) -> Derivation | None:
        terms = self.terms
        more = start.of & ~terms.target[term].of
        if not more or not self.search.one_term(start._replace(of=more)):
            return None
        if not terms.is_finished((law := self._expand(terms.term(start), plan)).expr):
            return None
        found = self._moved(term, start)
        found.then(by(identities.over_margin(terms, found.expr, more)))
        margin = self.read(parts_of(found.expr)[1])
        return self.simplify.tidy(self.simplify(found.inside(law, margin)))

    def conditioned(self, term: Expr, conditions: Nodes, law: Derivation) -> Derivation:
        """Derive `term` as `law`, the joint of its head and `conditions`, over a margin of that."""
        terms = self.terms
        varying = terms.mentioning(factors := powers(law.expr), terms.target[term].of)
        if length(repeated := product(varying)) >= _LARGEST_REPEATED:
            named = SumOver(repeated, ())
            law = law.regrouped(product(factors, inverse(varying), {named: 1}))
        found, parts = by(identities.conditioning(terms, term, conditions)), [law]
        if (joint := parts_of(found.expr)[0]) is not law.start:
            parts.append(by(identities.special_case(terms, joint, law.expr)))
        return self.simplify.tidy(self.simplify(found.inside(*parts)))

    def follow(self, term: Expr, plan: Plan) -> Derivation:
        """Derive `term` as what the data show, times terms that the plan's goal may ignore."""
        terms, p = self.terms, self.terms.target[term]
        start = _at(self._start(plan, plan.summed) if isinstance(plan, Weighed) else plan.term, p)
        value = self.search.probability
        if not start.of:
            return Derivation(term)
        if start.of == p.of and value(start) == value(p):
            if isinstance(plan, Normalised):
                return self._expand(term, plan)
            found = move(terms, term, start)
            return found.then(self._expand(found.expr, plan))
        joint = terms.term(start._replace(of=start.of | start.given, given=0))
        part = self._expand(terms.term(start), plan)
        if start.given:
            chain = by(identities.chain_rule(terms, joint, [start.of, start.given]))
            law = terms.target[rest := parts_of(chain.expr)[1]]
            idle = law.do & ~self.dag.ancestors(law.of)
            part = chain.inside(part, move(terms, rest, law._replace(do=law.do ^ idle)))
        # Only the districts that the two have in common matter.
        theirs = value(terms.target[joint])
        common = sum([piece.nodes & ~piece.summed for piece in value(p) if piece in theirs])
        if common != terms.target[joint].of:
            part = by(districts.isolate(terms, joint, common)).inside(part)
        found, wanted = Derivation(term), term
        if common != p.of:
            found = by(districts.factorise(terms, term, [common, p.of ^ common]))
            wanted = parts_of(found.expr)[0]
        return self.simplify(found.inside(move(terms, wanted, terms.target[part.start]).then(part)))

    def _expand(self, term: Expr, plan: Plan) -> Derivation:
        """Apply the plan's own rule to its own term, and follow its parts."""
        if (term, plan) not in self._done:
            self.search.deadline.check()
            self._done[term, plan] = self.simplify(Derivation(term).then(self._apply(term, plan)))
        return self._done[term, plan]

    def _apply(self, term: Expr, plan: Plan) -> Derivation:
        terms = self.terms
        step: Step | None
        match plan:
            case Normalised(_, body):
                return self.improved(term) or self.exactly(term, body)
            case Weighed():
                return self._weighed(term, plan)
            case Complement():
                return self._complement(term, plan)
            case Read():
                return self.read(term)
            case Cases(_, parts, indicator):
                step = identities.by_cases(terms, term, indicator)
            case Implied(_, parts):
                step = use_implications(terms, term)
            case Product(_, parts, groups):
                step = districts.factorise(terms, term, groups)
            case ChainRule(_, parts):
                step = identities.chain_rule(terms, term, [part.term.of for part in parts])
            case Quotient(_, parts):
                step = identities.bayes_rule(terms, term, parts[1].term.of)
            case Summed(_, parts, over):
                step = identities.total_probability(terms, term, over)
        found = by(step)
        inner = _terms_in(found.expr)
        return found.inside(*[self.follow(*pair) for pair in zip(inner, parts, strict=True)])

    def _complement(self, term: Expr, plan: Complement) -> Derivation:
        terms, p, bit = self.terms, self.terms.target[term], plan.indicator
        false = terms.term(p._replace(true=p.true & ~bit, false=p.false | bit))
        seen = self.simplify.tidy(Derivation(false).then(self.follow(false, plan.seen)))
        if false is term:
            return seen
        parts = [seen]
        if rest := p.of ^ bit:
            parts.append(self.follow(terms.term(p._replace(of=rest)), plan.whole))
        return by(identities.complement(terms, term, bit)).inside(*parts)

    def _starts(self, plan: Plan, p: Target) -> list[Target]:
        """Return the choices of what to sum and what to put behind the bar.

        Some need no normalising.
        """
        if not isinstance(plan, Weighed):
            return [_at(plan.term, p)]
        least = p.given | p.do | gates(self.dag, p.given | p.do)
        # What the query mentions anyway is better as a condition: the term then stays local.
        starts = [self._start(plan, plan.summed & ~(plan.spare & self.asked))]
        starts += [self._start(plan, plan.summed, least), self._start(plan, plan.summed)]
        if plan.fixings:
            starts.append(self._start(plan, plan.summed, 0))
        return [_at(start, p) for start in dict.fromkeys(starts)]

    def _start(self, plan: Weighed, summed: Nodes, allowed: Nodes = -1) -> Target:
        """Return the plan's term. What no weight affects may stand behind the bar."""
        dag, (kept, _, fixed, true, false) = self.dag, plan.term[:5]
        kept = (kept | plan.summed) & ~summed
        given = 0 if plan.freed or plan.bridged else kept & allowed & ~plan.varying
        given &= ~reach(dag.children, fixed, dag.ancestors(given))
        shut = gates(dag, given) & plan.kept & ~given  # a condition's gates are conditions too
        given &= 0 if shut & dag.selection else ~gather(dag.masked_by, dag.implied(shut))
        return Target(kept & ~given, given, fixed, true, false)

    def _weighed(self, term: Expr, plan: Weighed) -> Derivation:
        terms = self.terms
        if not plan.fixings:
            return self._joint(term, plan)
        start = by(districts.weight(terms, term, [fixing[:3] for fixing in plan.fixings]))
        joint, *propensities = [part for part in nodes_in(start.expr) if isinstance(part, Term)]
        above = self._joint(joint, plan)
        below = [
            self.follow(part, f.plan) for part, f in zip(propensities, plan.fixings, strict=True)
        ]
        # A divisor that is itself a ratio stays whole, unless most of it cancels.
        whole = [in_brackets(d) if terms.is_finished(d.expr) else d for d in below]
        ways = [below] if whole == below else [whole, below]
        options = [self.simplify(Derivation(term).then(start).inside(above, *way)) for way in ways]
        return self.shortest(options) or start

    def _joint(self, term: Expr, plan: Weighed) -> Derivation:
        """Derive the probability that weighting starts from."""
        terms, p = self.terms, self.terms.target[term]
        if selection := p.of & self.dag.selection:  # the share selected is a constant
            found = by(identities.chain_rule(terms, term, [p.of ^ selection, selection]))
            return found.inside(self._joint(parts_of(found.expr)[0], plan))
        if not (plan.freed or plan.bridged):
            return self.read(term)
        if more := plan.kept & ~(p.of | p.given):
            found = by(identities.total_probability(terms, term, more))
            return found.inside(self._joint(parts_of(found.expr)[0], plan))
        if plan.bridged:
            return self._bridged(term, plan.bridged)
        found = by(districts.odds_ratios(terms, term, plan.freed, self.search.deadline))
        return found.inside(*map(self.read, _terms_in(found.expr)))

    def _bridged(self, term: Expr, plan: Bridged | Switched | None) -> Derivation:
        if plan is None:
            return self.read(term)
        terms = self.terms
        if isinstance(plan, Switched):
            found = by(districts.switch(terms, term, plan.indicator))
            blank, seen, *tables = _terms_in(found.expr)
            weights = [self.follow(table, plan.changed) for table in tables]
            return found.inside(self.read(blank), self.follow(seen, plan.seen), *weights)
        found = by(districts.bridge(terms, term, plan.indicator))
        blank, seen, kernel, *_ = _terms_in(found.expr)
        [g] = [part for part in nodes_in(found.expr) if isinstance(part, Solution)]
        means = [self.follow(mean, plan.mean) for mean in parts_of(g.equals)]
        equals = self.simplify(Derivation(g.equals).inside(*means))
        if terms.free(equals.expr) & (over := terms.nodes(g.over)):
            law = Target(over, plan.indicator, 0, 0, plan.indicator)
            equals.then(by(districts.average(terms, equals.expr, law)))
            equals.inside(self.read(terms.term(law)))
        rows = self._bridged(blank, plan.blank), self._bridged(seen, plan.seen)
        return found.inside(*rows, self.follow(kernel, plan.kernel), equals)

    def read(self, term: Expr) -> Derivation:
        """Derive `term` as one term that the data show."""
        if (end := self.search.one_term(self.terms.target[term])) is None:
            raise UnlicensedError(f"the data do not show {term}")
        return read_off(self.terms, term, end)


def in_brackets(part: Derivation) -> Derivation:
    """Return the derivation with a result that is a ratio made into one factor."""
    return part.regrouped(bracketed(part.expr)) if divides(part.expr) else part


def _at(start: Target, p: Target) -> Target:
    """Return `start`, with the values of `p` where it has none of its own."""
    nodes = (start.of | start.given | start.do) & ~(start.true | start.false)
    return start._replace(true=start.true | p.true & nodes, false=start.false | p.false & nodes)


def _terms_in(expr: Expr) -> list[Expr]:
    found: dict[Expr, None] = {}
    waiting = [expr]
    while waiting:
        if (part := waiting.pop()) not in found:
            found[part] = None
            waiting += reversed(parts_of(part))
    return [part for part in found if isinstance(part, Term)]
