"""Rules that rest on districts: factorising, weighting and fixing, odds ratios, and bridges."""

from collections.abc import Sequence
from itertools import combinations

from sympy import Expr

from recoverable.answer.derivation import Fact, Step
from recoverable.formula.nodes import Plus, Ratio, Solution, Times
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Target
from recoverable.kernel.pieces import scope
from recoverable.model.names import listed
from recoverable.recover.facts import (
    Bridgeable,
    Fixable,
    NoCollusion,
    Said,
    Separated,
    Switchable,
    Unconfounded,
)
from recoverable.recover.rewrite.terms import Terms, bracketed, times
from recoverable.support.deadline import Deadline


def factorise(terms: Terms, term: Expr, groups: Sequence[Nodes]) -> Step | None:
    """Apply P(a, b) = P(a | do(its causes)) P(b | do(its causes)) (Tian and Pearl 2002)."""
    p = terms.target[term]
    fact = Unconfounded(terms.dag, tuple(groups), p.do)
    if p.given or (parents := fact.parents()) is None:
        return None
    factors = [Target(of, 0, do, p.true, p.false) for of, do in zip(groups, parents, strict=True)]
    return Step("factorise by districts", term, times(list(map(terms.term, factors))), (fact,))


def isolate(terms: Terms, joint: Expr, group: Nodes) -> Step | None:
    """Apply P(a | do(its causes)) = P(a, b) / P(b | do(its causes)): `factorise`,
    read backwards.
    """
    step = factorise(terms, joint, [group, terms.target[joint].of & ~group])
    if step is None or not isinstance(step.after, Times):
        return None
    wanted, rest = step.after.parts
    return Step("isolate a district", wanted, Ratio(joint, rest), step.facts)


def weight(terms: Terms, term: Expr, fixings: Sequence[tuple[Nodes, Nodes, Nodes]]) -> Step | None:
    """Apply P(y | do(m)) = Σ_z P(y, z, m) / P(m | z): to set a node is to divide by its propensity.

    `fixings` holds the nodes to set, in order, each with its district and its causes. For
    indicators this is inverse probability weighting (Mohan and Pearl 2014), and for others
    fixing (Richardson, Evans, Robins and Shpitser 2023). No condition may be their effect.
    """
    dag, p = terms.dag, terms.target[term]
    facts: list[Fact] = []
    propensities: list[Expr] = []
    cut, among = p.do, p.of | p.given
    for fixed, district, parents in reversed(fixings):
        cut &= ~fixed
        among |= (district | parents) & ~cut
        facts.insert(0, Fixable(dag, fixed, district, parents, among, cut))
        propensity = Target(fixed, district ^ fixed, parents, p.true, p.false)
        if district == fixed and gather(dag.parents, fixed) == parents:
            propensity = propensity._replace(given=parents, do=0)
        propensities.insert(0, terms.term(propensity))
    if p.given:
        facts.append(Separated(dag, p.given, p.do ^ cut, cut, p.do))
    if not all(fact.holds() for fact in facts):
        return None
    joint = terms.term(p._replace(of=among & ~p.given, do=cut))
    after = terms.total(Ratio(joint, times(propensities)), among & ~(p.of | p.given | p.do))
    rule = "fix" if (p.do ^ cut) & ~(dag.indicators | dag.selection) else "weight"
    return Step(f"{rule} by propensities", term, after, tuple(facts))


def odds_ratios(terms: Terms, term: Expr, freed: Nodes, deadline: Deadline) -> Step | None:
    """Write a joint as its value with the `freed` indicators false, times their interactions.

    The interaction of a set of indicators is free of their variables, so the rows in which just
    those may be missing give it (Nabi, Bhattacharya and Shpitser 2020).
    """
    dag, p = terms.dag, terms.target[term]
    fact = NoCollusion(dag, freed, p.of | p.given)
    if p.given & ~dag.selection or p.do or not fact.holds():
        return None
    seen, loose = p.false | freed, freed & ~p.false

    def at(of: Nodes, given: Nodes, group: Nodes = 0) -> Expr:
        return terms.term(Target(of, given | p.given, 0, p.true & (~freed | group), seen & ~group))

    groups: set[Nodes] = set()
    for family in fact.families():
        together = [1 << node for node in members(family & loose)]
        for size in range(1, len(together) + 1):
            for subset in combinations(together, size):
                deadline.check()
                groups.add(sum(subset))
    interactions: dict[Nodes, Expr] = {}
    for group in sorted(groups):
        deadline.check()
        variables = gather(dag.masked_by, group) & p.of
        rest = p.of & ~(group | variables)
        below = [at(group, rest)]
        if lower := [expr for part, expr in interactions.items() if not part & ~group]:
            below.append(terms.total(Times(at(variables, rest | group), *lower), variables))
        interactions[group] = bracketed(Ratio(at(group, rest, group), times(below)))
    after = times([at(p.of, 0), *interactions.values()])
    return Step("factorise by odds ratios", term, after, (fact,))


def bridge(terms: Terms, term: Expr, indicator: Nodes) -> Step | None:
    """Apply P(y | do(M=true)) = P(y, M=true) + Σ_v P(y, v, M=false) g(v), where M hides v.

    The true g is the ratio of the tables that M changes. Its mean given v's neighbours is known,
    and the sum uses it only through that mean, so any g with that mean serves.
    """
    dag, p = terms.dag, terms.target[term]
    others = p.do ^ indicator
    fact = Bridgeable(dag, indicator, p.of | p.given, others)
    if p.given & dag.descendants(p.do) or not p.true & indicator or not fact.holds():
        return None
    hidden, changed, near = fact.parts()
    on, off = (p.true, p.false), (p.true ^ indicator, p.false | indicator)

    def ratio(nodes: Nodes, summed: Nodes) -> Expr:
        law = nodes & ~(dag.hidden | summed), 0, dag.parents_outside(nodes)
        return Ratio(terms.term(Target(*law, *on)), terms.term(Target(*law, *off)))

    neighbours = near & ~(dag.hidden | hidden)
    kernel = terms.term(Target(hidden, neighbours, dag.parents_outside(near), *off))
    per = terms.events(scope(dag, changed, dag.hidden) & ~(hidden | p.true | p.false))
    g = Solution(kernel, ratio(near, hidden), terms.events(hidden), per, ratio(changed, 0))
    blank = terms.term(Target(p.of | indicator, p.given, others, *on))
    seen = terms.term(Target(p.of | indicator | hidden, p.given, others, *off))
    after = Plus(blank, terms.total(Times(seen, g), hidden))
    return Step("bridge an indicator", term, after, (fact,))


def switch(terms: Terms, term: Expr, indicator: Nodes) -> Step | None:
    """Apply P(y | do(M=true)) = P(y, M=true) + Σ_z P(y, z, M=false) Q(M=true) / Q(M=false).

    Q is the law of the districts of M's children, and Z is what else it hangs on.
    """
    dag, p = terms.dag, terms.target[term]
    fact = Switchable(dag, indicator, p.of)
    if p.given or p.do != indicator or not p.true & indicator or not fact.holds():
        return None
    changed, more = fact.parts()
    on, off = (p.true, p.false), (p.true ^ indicator, p.false | indicator)
    law = changed & ~dag.hidden, 0, dag.parents_outside(changed)
    seen = terms.term(Target(p.of | indicator | more, 0, 0, *off))
    moved = Ratio(Times(seen, terms.term(Target(*law, *on))), terms.term(Target(*law, *off)))
    after = Plus(terms.term(Target(p.of | indicator, 0, 0, *on)), terms.total(moved, more))
    return Step("switch an indicator", term, after, (fact,))


def average(terms: Terms, constant: Expr, law: Target) -> Step:
    """Apply c = Σ_v c P(v), for what is written with v but does not depend on it."""
    fact = Said(f"by the steps above, this does not vary with {listed(terms.dag.named(law.of))}")
    after = terms.total(Times(constant, terms.term(law)), law.of)
    return Step("average", constant, after, (fact,))
