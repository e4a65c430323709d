"""Rules that hold in every distribution."""

from collections.abc import Sequence

from sympy import Expr, S

from recoverable.answer.derivation import Step
from recoverable.formula.nodes import Plus, Ratio, Times
from recoverable.kernel.bits import Nodes
from recoverable.recover.facts import Said
from recoverable.recover.rewrite.terms import Terms, times


def total_probability(terms: Terms, term: Expr, more: Nodes) -> Step:
    """Apply P(y) = Σ_z P(y, z)."""
    p = terms.target[term]
    return Step(
        "total probability", term, terms.total(terms.term(p._replace(of=p.of | more)), more)
    )


def chain_rule(terms: Terms, term: Expr, heads: Sequence[Nodes]) -> Step:
    """Apply P(y, z) = P(y | z) P(z), with each of `heads` given those after it."""
    p = terms.target[term]
    links, rest = [], p.of
    for head in heads:
        rest ^= head
        links.append(terms.term(p._replace(of=head, given=p.given | rest)))
    return Step("chain rule", term, times(links))


def conditioning(terms: Terms, term: Expr, conditions: Nodes) -> Step:
    """Apply P(y | z) = P(y, z) / Σ_y P(y, z)."""
    p = terms.target[term]
    joint = p._replace(of=p.of | conditions, given=p.given & ~conditions)
    anywhere = terms.term(joint._replace(true=p.true & ~p.of, false=p.false & ~p.of))
    return Step("conditioning", term, Ratio(terms.term(joint), terms.total(anywhere, p.of)))


def over_margin(terms: Terms, term: Expr, conditions: Nodes) -> Step:
    """Apply P(y | z) = P(y, z) / P(z)."""
    p = terms.target[term]
    joint = p._replace(of=p.of | conditions, given=p.given & ~conditions)
    after = Ratio(terms.term(joint), terms.term(joint._replace(of=conditions)))
    return Step("conditioning", term, after)


def bayes_rule(terms: Terms, term: Expr, more: Nodes) -> Step:
    """Apply P(y) = P(y, a) / P(a | y), at any value of a."""
    p = terms.target[term]
    above, below = p._replace(of=p.of | more), p._replace(of=more, given=p.given | p.of)
    return Step("Bayes' rule", term, Ratio(terms.term(above), terms.term(below)))


def complement(terms: Terms, term: Expr, indicator: Nodes) -> Step:
    """Apply P(y, M=true) = P(y) - P(y, M=false). If M has no value, it goes by cases."""
    p = terms.target[term]
    seen = terms.term(p._replace(true=p.true & ~indicator, false=p.false | indicator))
    whole = terms.term(p._replace(of=p.of ^ indicator)) if p.of != indicator else S.One
    after = Plus(whole, Times(S.NegativeOne, seen))
    if not p.true & indicator:
        no, yes = terms.cases(0, indicator), terms.cases(indicator, 0)
        after = Plus(Times(*no, seen), Times(*yes, after))
    return Step("take a complement", term, after)


def by_cases(terms: Terms, term: Expr, indicator: Nodes) -> Step:
    """Apply f(M) = [M=false] f(false) + [M=true] f(true)."""
    values = (0, indicator), (indicator, 0)
    cases = [Times(*terms.cases(*at), terms.held(term, *at)) for at in values]
    return Step("go by cases", term, Plus(*cases))


def special_case(terms: Terms, term: Expr, general: Expr) -> Step:
    """Read `general`, which `term` equals at every value of its indicators, at the term's own."""
    p = terms.target[term]
    fact = Said("the steps above hold at every value of the indicators, so at these")
    return Step("take a special case", term, terms.held(general, p.true, p.false), (fact,))
