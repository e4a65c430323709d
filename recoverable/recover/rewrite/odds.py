"""Odds ratios, to which only the factors that mention both their variables matter."""

from typing import NamedTuple

from sympy import Expr

from recoverable.answer.derivation import Step
from recoverable.formula.nodes import Term
from recoverable.formula.walk import parts_of
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag, Target
from recoverable.model.names import quote
from recoverable.recover import facts
from recoverable.recover.rewrite import districts, identities
from recoverable.recover.rewrite.choose import Chooser
from recoverable.recover.rewrite.derivation import Derivation
from recoverable.recover.rewrite.follow import Follower, by
from recoverable.recover.rewrite.terms import Terms, powers, product
from recoverable.recover.search.plans import Plan


class OneSided(NamedTuple):
    """In place of a fact: none of the factors with these `arguments` has both of `pair`."""

    dag: Dag
    pair: Nodes
    arguments: tuple[Nodes, ...]

    def holds(self) -> bool:
        return all(self.pair & ~nodes for nodes in self.arguments)

    def __str__(self) -> str:
        first, second = map(quote, self.dag.named(self.pair))
        return f"a factor without {first} or without {second} cancels in their odds ratios"


def keep_odds_ratios(terms: Terms, expr: Expr, pair: Nodes) -> Step:
    """Drop the factors that cancel: f(y, x) a(y) b(x) has the odds ratios of f(y, x)."""
    factors = powers(expr)
    kept = {f: power for f, power in factors.items() if not pair & ~terms.free(f)}
    fact = OneSided(terms.dag, pair, tuple([terms.free(f) for f in factors if f not in kept]))
    return Step("keep the odds ratios", expr, product(kept), (fact,), is_equation=False)


def odds_ratio(follower: Follower, query: Target, outcome: Nodes, plan: Plan) -> Derivation:
    """Derive a function with the odds ratios of `query`: the outcome's conditional, if as short."""
    terms, pair = follower.terms, query.odds
    term = terms.term(query)
    found = (
        by(identities.over_margin(terms, term, query.given)) if query.given else Derivation(term)
    )
    found.inside(follower.follow(next(iter(powers(found.expr))), plan))
    parts = []
    for factor in powers(found.expr):
        if isinstance(factor, Term) and not pair & ~terms.free(factor):
            parts.append(_split(follower, factor, outcome))
    options = [follower.simplify(found.inside(*parts))]
    conditional = query._replace(of=outcome, given=query.given | pair ^ outcome, odds=0)
    if isinstance(follower, Chooser) and follower.search.plan(conditional, follower.budget):
        chain = by(identities.chain_rule(terms, term, [outcome, pair ^ outcome]))
        if law := follower.best(parts_of(chain.expr)[0]):
            options.append(chain.inside(law))
    ends = [option.then(by(keep_odds_ratios(terms, option.expr, pair))) for option in options]
    return follower.shortest(ends) or found


def _split(follower: Follower, term: Expr, outcome: Nodes) -> Derivation:
    """Split a term with both variables into factors, of which most have only one."""
    terms = follower.terms
    if (p := terms.observed.get(term)) is None:
        p = terms.target[term]
        groups = [district for district, _ in facts.districts(terms.dag, p.of, p.do)]
        return by(districts.factorise(terms, term, groups))
    step = follower.simplify.split(term, outcome) if p.of & outcome and p.of != outcome else None
    return by(step) if step else Derivation(term)
