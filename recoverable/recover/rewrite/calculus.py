"""The three rules of the do-calculus (Pearl 1995), and those for proxies and for `=>`."""

from collections.abc import Iterator
from functools import partial

from sympy import Expr, S

from recoverable.answer.derivation import Fact, Step
from recoverable.kernel.algebra import probability
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Target
from recoverable.recover.facts import Implies, Masked, Separated
from recoverable.recover.implications import forced, forcing, settled
from recoverable.recover.rewrite.derivation import Derivation, UnlicensedError
from recoverable.recover.rewrite.terms import Terms, times

_MOST_ONE_BY_ONE = 8


def toggle_condition(terms: Terms, term: Expr, nodes: Nodes, end: Target) -> Step | None:
    """Apply rule 1: a condition that is d-separated from the head changes nothing."""
    p = terms.target[term]
    rule = (
        "add a condition" if nodes & ~(end.false | terms.dag.selection) else "condition on observed"
    )
    rule = "drop a condition" if nodes & p.given else rule
    after = _with_values(p._replace(given=p.given ^ nodes), nodes, end)
    return _if_separated(terms, rule, term, after, nodes, p.do, 0)


def exchange(terms: Terms, term: Expr, nodes: Nodes, end: Target) -> Step | None:
    """Apply rule 2: with no open back door, setting a variable is the same as seeing it."""
    p = terms.target[term]
    rule = "an action by a condition" if nodes & p.do else "a condition by an action"
    after = p._replace(given=p.given ^ nodes, do=p.do ^ nodes)
    return _if_separated(terms, f"replace {rule}", term, after, nodes, p.do & ~nodes, nodes)


def toggle_action(terms: Terms, term: Expr, nodes: Nodes, end: Target) -> Step | None:
    """Apply rule 3: an action with no open path to the head changes nothing."""
    p = terms.target[term]
    others = p.do & ~nodes
    cut = others | nodes & ~terms.dag.ancestors(p.given, others)
    after = _with_values(p._replace(do=p.do ^ nodes), nodes, end)
    rule = "drop an action" if nodes & p.do else "add an action"
    return _if_separated(terms, rule, term, after, nodes, cut, 0)


def use_proxies(terms: Terms, term: Expr) -> Step | None:
    """Apply P(y | M_Y=false) = P(y* | M_Y=false)."""
    dag, p = terms.dag, terms.target[term]
    variables, false = (p.of | p.given) & dag.partly, p.false & dag.coupled
    facts: list[Fact] = [Masked(dag, variables, p.false)] if variables else []
    if chain := false & (forcing(dag, false) | forced(dag, false)):
        facts.append(Implies(dag, chain))
    if not all(fact.holds() for fact in facts):
        return None
    rule = "use proxies" if variables else "use implications"
    return Step(rule, term, terms.term(p, seen=True), tuple(facts))


def use_implications(terms: Terms, term: Expr) -> Step | None:
    """Apply P(y, M_a=true, M_b) = [M_b=true] P(y, M_a=true), if M_a => M_b; and
    likewise backwards.
    """
    dag, p = terms.dag, terms.target[term]
    after: Expr = S.Zero
    nodes = p.of | p.given | p.do
    if known := settled(dag, p):
        rest = [terms.term(known.rest)] if known.rest.of else []
        after = times([*terms.cases(known.true, known.false), *rest])
        nodes |= known.rest.of | known.rest.given
    joined = nodes & (forcing(dag, nodes) | forced(dag, nodes))
    return Step("use implications", term, after, (Implies(dag, joined),)) if joined else None


def read_off(terms: Terms, term: Expr, end: Target) -> Derivation:
    """Rewrite `term` into the equal probability `end`, which the data show."""
    seen = terms.term(end, seen=True)
    return Derivation.deferred(term, seen, partial(_steps_of_reading, terms, term, end))


def _steps_of_reading(terms: Terms, term: Expr, end: Target) -> Derivation:
    found = move(terms, term, end)
    if terms.term(end, seen=True) == found.expr:
        return found
    return found.then(Derivation.by(use_proxies(terms, found.expr)))


def move(terms: Terms, term: Expr, end: Target) -> Derivation:
    """Rewrite `term` into an equal probability with the same head, a fact at a time."""
    found = Derivation(term)
    if approach(terms, found, end):
        return found
    # Equal probabilities differ only in idle actions, once all the conditions that can be are set.
    stops = [_most_acted(terms, terms.target[found.expr]), _most_acted(terms, end), end]
    if not all(approach(terms, found, stop) for stop in stops):
        raise UnlicensedError(f"the do-calculus does not lead from {term} to {terms.term(end)}")
    return found


def _most_acted(terms: Terms, p: Target) -> Target:
    acted = p.given
    for piece in probability(terms.dag, p):
        acted &= ~piece.nodes
    return p._replace(given=p.given ^ acted, do=p.do | acted)


def approach(terms: Terms, found: Derivation, end: Target) -> bool:
    """Carry `found` towards `end` by no detour, and say whether it got there."""
    last = terms.term(end)
    while found.expr != last:
        if (step := next(filter(None, _towards(terms, found.expr, end)), None)) is None:
            return False
        found.apply(step, step.after)
    return True


def _towards(terms: Terms, term: Expr, end: Target) -> Iterator[Step | None]:
    p, indicators = terms.target[term], terms.dag.indicators | terms.dag.selection
    here, there = p.given | p.do, end.given | end.do
    changed = here & there & (p.true ^ end.true | p.false ^ end.false)
    leaving, arriving = here & ~there | changed, there & ~here
    moves = [
        (toggle_action, p.do & leaving),
        (toggle_condition, p.given & leaving),
        (exchange, p.do & end.given & ~changed),
        (exchange, p.given & end.do & ~changed),
        (toggle_condition, end.given & arriving & ~indicators),
        (toggle_condition, end.given & arriving & indicators),
        (toggle_action, end.do & arriving),
        (toggle_condition, end.given & arriving),
    ]
    yield from (rule(terms, term, nodes, end) for rule, nodes in moves if nodes)
    for rule, nodes in moves[:-1]:
        if 1 < nodes.bit_count() <= _MOST_ONE_BY_ONE:
            yield from (rule(terms, term, 1 << node, end) for node in members(nodes))


def _with_values(p: Target, nodes: Nodes, end: Target) -> Target:
    true, false = p.true & ~nodes | end.true & nodes, p.false & ~nodes | end.false & nodes
    return Target(p.of, p.given, p.do, true, false)


def _if_separated(
    terms: Terms, rule: str, term: Expr, after: Target, nodes: Nodes, no_in: Nodes, no_out: Nodes
) -> Step | None:
    fact = Separated(terms.dag, after.of, nodes, (after.given | after.do) & ~nodes, no_in, no_out)
    return Step(rule, term, terms.term(after), (fact,)) if fact.holds() else None
