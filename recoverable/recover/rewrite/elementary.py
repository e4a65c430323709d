"""Derive a known formula again, as a textbook would.

The search finds formulas by districts and by setting indicators, which few readers know. Most of
them also follow from total probability, the chain rule, Bayes' rule and separations, with the
do-calculus only if the query has a do(). This module looks for such steps, led by the formula's
shape. It runs only when a derivation is asked for, and may find none.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import cycle, islice
from operator import and_
from typing import NamedTuple

from sympy import Expr, S

from recoverable.answer.derivation import Step
from recoverable.formula.nodes import Ratio, SumOver, Term, Times
from recoverable.formula.walk import nodes_in
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Target
from recoverable.recover.facts import Said, Separated
from recoverable.recover.implications import may_be_impossible
from recoverable.recover.rewrite import identities
from recoverable.recover.rewrite.calculus import approach, move, read_off
from recoverable.recover.rewrite.derivation import Derivation, UnlicensedError
from recoverable.recover.rewrite.terms import Powers, Terms, powers, product, substituted, times

_MOST_GOALS = 3000  # about a tenth of a second; a formula of 40 factors needs 1,000
_MOST_FACTORS = 60  # each one nests the search, and Python's stack is finite
_SYMMETRY = Said("an odds ratio is the same whichever of its two variables is the outcome")
_MOST_TURNS = 4  # from one variable of an odds ratio to the other

Value = tuple[Nodes, bool | None]  # a node, with the value at which it is held


class _Split(NamedTuple):
    """By `rule`, a probability is the product of `above` over that of `below`."""

    rule: str
    above: list[Derivation]
    below: list[Derivation]


def elementary(terms: Terms, query: Target, found: Derivation) -> Derivation:
    """Return a derivation with the ends of `found`, in textbook steps as far as they go."""
    if query.odds and (plain := _by_symmetry(terms, query, found.expr)):
        return plain
    return _Prover(terms, may_act=bool(query.do)).retold(found)


class _Prover:
    def __init__(self, terms: Terms, may_act: bool) -> None:
        self.terms, self.may_act = terms, may_act
        self._proved: dict[tuple[Target, Expr], Derivation | None] = {}
        self._splits: dict[Derivation, _Split] = {}
        self._retold: dict[Derivation, Derivation] = {}
        self._heads: dict[Expr, Counter[Value]] = {}

    def retold(self, found: Derivation) -> Derivation:
        """Redo all of `found`, or else the steps before it takes up its parts, and each part."""
        if found not in self._retold:
            self._retold[found] = (
                self._between(found.start, found.expr)
                or (None if self.may_act else self._without_actions(found))
                or self._by_parts(found)
            )
        return self._retold[found]

    def _without_actions(self, found: Derivation) -> Derivation | None:
        """Redo a factorisation, or the cases of a factor, with conditions in place of do()."""
        first = found.history[0][0] if found.history else None
        if not isinstance(first, Step) or not (step := self._step_without_actions(first)):
            return None
        copy = Derivation.by(step)
        for change, expr in found.history[1:]:
            if isinstance(change, dict):
                parts = [self._as_conditional(part) for part in change.values()]
                if not all(parts):
                    return None
                copy.inside(*filter(None, parts))
            elif self._conditional(expr) == expr:
                copy.history.append((change, expr))
                copy.expr = expr
            else:
                return None
        is_done = self._conditional(found.expr) == found.expr
        return copy.regrouped(found.expr) if is_done else None

    def _as_conditional(self, part: Derivation) -> Derivation | None:
        start = self._conditional(part.start)
        if start == part.start:
            return self.retold(part)
        return self._between(start, part.expr) or self._without_actions(part)

    def _conditional(self, expr: Expr) -> Expr:
        """Return the expression with each action turned into a condition."""
        turned: dict[Expr, Expr] = {
            part: self.terms.term(p._replace(given=p.given | p.do, do=0))
            for part in nodes_in(expr)
            if (p := self.terms.target.get(part)) and p.do
        }
        return substituted(expr, turned)

    def _step_without_actions(self, step: Step) -> Step | None:
        before, after = self._conditional(step.before), self._conditional(step.after)
        known = self.terms.target
        parts = [part for part in nodes_in(after) if isinstance(part, Term)]
        if not all(part in known and self._can_always_occur(known[part]) for part in parts):
            return None
        is_settled = step.rule == "use implications" and not parts
        if before != step.before and (step.rule == "go by cases" or is_settled):
            return replace(step, before=before, after=after)
        if step.rule != "factorise by districts":
            return None
        # Each factor is a link of the chain rule, less the conditions that are separated from it.
        earlier, links, facts = known[before].given, [known[part] for part in parts], []
        while link := next((p for p in links if not p.given & ~earlier), None):
            if dropped := earlier & ~link.given:
                facts.append(Separated(self.terms.dag, link.of, dropped, link.given))
            earlier |= link.of
            links.remove(link)
        if links or not all(fact.holds() for fact in facts):
            return None
        return Step("chain rule", before, after, tuple(facts))

    def _by_parts(self, found: Derivation) -> Derivation:
        copy = Derivation(found.start)
        for place, (change, expr) in enumerate(found.history):
            if isinstance(change, dict):
                is_first = not any(isinstance(before, dict) for before, _ in found.history[:place])
                if place and is_first and (opening := self._between(found.start, expr)):
                    copy = opening
                change = {start: self.retold(part) for start, part in change.items()}
            copy.history.append((change, expr))
        return copy.regrouped(found.expr)

    def _between(self, start: Expr, end: Expr) -> Derivation | None:
        known, parts = self.terms.target, nodes_in(Times(start, end))
        if start not in known or not all(self._is_plain(part) for part in parts):
            return None
        found = self.prove(known[start], powers(end))
        return found.regrouped(end) if found and found.start == start else None

    def _is_plain(self, part: Expr) -> bool:
        if isinstance(part, Term):
            return part in self.terms.target and (self.may_act or not part.do)
        return isinstance(part, Times | Ratio | SumOver)

    def _meaning(self, term: Expr) -> Target:
        return self.terms.observed.get(term) or self.terms.target[term]

    def prove(self, p: Target, factors: Powers) -> Derivation | None:
        """Return steps from the probability `p` to the product of `factors`."""
        term, formula = self.terms.term(p), product(factors)
        key = p, _ = self.terms.target[term], formula
        if key not in self._proved and len(self._proved) < _MOST_GOALS:
            self._proved[key] = None
            if not self._can_always_occur(p):
                return None
            if isinstance(formula, Term):
                self._proved[key] = self._read(term, formula)
            elif len(factors) <= _MOST_FACTORS:
                self._proved[key] = next(filter(None, self._attempts(p, factors)), None)
        return self._proved.get(key)

    def _read(self, term: Expr, last: Expr) -> Derivation | None:
        """Go from one probability to another by separations, and then to proxies if it has any."""
        end = self._meaning(last)
        if _values(self.terms.target[term], "of") != _values(end, "of"):
            return None
        found = self._restated(term, end)
        if found and found.expr != last:
            found.then(read_off(self.terms, found.expr, end))
        return found

    def _restated(self, term: Expr, end: Target) -> Derivation | None:
        if not self.may_act:
            found = Derivation(term)
            return found if approach(self.terms, found, end) else None
        try:
            return move(self.terms, term, end)
        except UnlicensedError:
            return None

    def _attempts(self, p: Target, factors: Powers) -> Iterator[Derivation | None]:
        term = self.terms.term(p)
        for q in self._other_conditions(p, factors):
            if self._can_always_occur(q) and (found := self._restated(term, q)):
                rest = self._take_apart(found.expr, factors)
                yield rest and (found.then(rest) if found.history else rest)

    def _other_conditions(self, p: Target, factors: Powers) -> list[Target]:
        """Return `p` under the conditions that the formula suggests, the likeliest first."""
        terms, formula = self.terms, product(factors)
        free = terms.free(formula) & ~p.of
        seen = [self._meaning(part) for part in nodes_in(formula) if isinstance(part, Term)]
        held = {value for q in seen for side in ("of", "given") for value in _values(q, side)}
        kept = free | _target([v for v in _values(p, "given") & held if v[1] is not None]).of
        least = p._replace(given=p.given & kept, do=p.do & (kept | p.true | p.false))
        # The conditions that every term has, those that a divisor takes out of the head again,
        # and those of the first link in a chain.
        shared = reduce(and_, [_values(q, "given") for q in seen])
        divided = {v for f in factors if factors[f] < 0 for v in +self._head(f)}
        found = [least, p, least._replace(given=p.given & free)]
        fewest = min([_values(q, "given") for q in seen], key=len)
        for values in shared, shared | divided, fewest:
            more = _target([v for v in values if v[0] & free or v[1] is not None])
            if not more.of & p.of:
                nodes = more.of & ~least.do
                found.append(_at(least._replace(given=least.given | nodes), more))
        if self.may_act:
            more = _target([v for v in divided if v[0] & free or v[1] is not None])
            if not more.of & p.of:
                found.append(_at(p._replace(given=more.of, do=free & ~more.of), more))
        return list(dict.fromkeys([terms.target[terms.term(q)] for q in found]))

    def _take_apart(self, term: Expr, factors: Powers) -> Derivation | None:
        terms, p, formula = self.terms, self.terms.target[term], product(factors)
        if not isinstance(formula, SumOver):
            split = next(self._ways_to_split(p, factors), None)
            return split and self._by_split(term, split)
        if (over := terms.nodes(formula.over)) & (p.of | p.given | p.do):
            return None
        body = self.prove(p._replace(of=p.of | over), powers(formula.body))
        if not (body and over):
            return body
        return Derivation.by(identities.total_probability(terms, term, over)).inside(body)

    def _ways_to_split(self, p: Target, factors: Powers) -> Iterator[_Split]:
        """Take one factor off the formula, and prove it and the rest."""
        for factor, power in factors.items():
            head = _target(list(+self._head(factor)))
            rest = {f: n for f, n in factors.items() if f != factor}
            if abs(power) != 1 or not head.of or not rest:
                continue
            for rule, own, other in self._identities(p, head, power):
                if (part := self.prove(own, {factor: 1})) and (others := self.prove(other, rest)):
                    if power < 0:
                        yield _Split(rule, [others], [part])
                    else:
                        yield _Split(rule, [part, others][:: 1 if own.given & other.of else -1], [])

    def _identities(
        self, p: Target, head: Target, power: int
    ) -> Iterator[tuple[str, Target, Target]]:
        """Yield each rule with two probabilities: one with this `head`, and the other part."""
        nodes, values = head.of, _values(head, "of")
        if power > 0 and values < _values(p, "of"):
            rest = p.of ^ nodes
            first, last = p._replace(of=nodes), p._replace(of=nodes, given=p.given | rest)
            yield "chain rule", last, p._replace(of=rest)
            yield "chain rule", first, p._replace(of=rest, given=p.given | nodes)
        elif power < 0 and values <= _values(p, "given"):
            joint = p._replace(of=p.of | nodes, given=p.given ^ nodes)
            yield "conditioning", joint._replace(of=nodes), joint
        elif power < 0 and not nodes & (p.of | p.given | p.do):
            p = _at(p, head)
            below = p._replace(of=nodes, given=p.given | p.of)
            if self._can_always_occur(below._replace(given=below.given | nodes)):  # so is not 0
                yield "Bayes' rule", below, p._replace(of=p.of | nodes)

    def _can_always_occur(self, p: Target) -> bool:
        """Say whether `p` has a value wherever its conditions are read."""
        return not may_be_impossible(self.terms.dag, p._replace(of=0))

    def _by_split(self, term: Expr, split: _Split) -> Derivation:
        """Write the split as one step, with any part's own split by the same rule."""
        above, below = [], list(split.below)
        for part in split.above:
            inner = self._splits.get(part)
            is_same = inner is not None and inner.rule == split.rule
            above += inner.above if inner and is_same else [part]
            below[:0] = inner.below if inner and is_same else []
        after = times([part.start for part in above])
        if below:
            after = Ratio(after, times([part.start for part in below]))
        found = Derivation.by(Step(split.rule, term, after)).inside(*above, *below)
        self._splits[found] = _Split(split.rule, above, below)
        return found

    def _head(self, expr: Expr) -> Counter[Value]:
        """Count what `expr` is a distribution of: heads above the line, less those below."""
        if expr not in self._heads:
            found: Counter[Value] = Counter()
            if isinstance(expr, Term):
                found.update(_values(self._meaning(expr), "of"))
            elif isinstance(expr, SumOver):
                for factor, power in powers(expr.body).items():
                    found.update({v: power * n for v, n in self._head(factor).items()})
                found.subtract((1 << node, None) for node in members(self.terms.nodes(expr.over)))
            self._heads[expr] = found
        return self._heads[expr]


def _by_symmetry(terms: Terms, query: Target, formula: Expr) -> Derivation | None:
    """Derive an odds ratio by changing conditions in each variable's conditional, as both
    have it.
    """
    end, pair = terms.observed.get(formula), query.odds
    apart = Separated(terms.dag, pair & -pair, pair & pair - 1, query.given)
    if formula is S.One and apart.holds():
        return Derivation.by(Step("independence", terms.term(query), formula, (apart,), False))
    if end is None or end.of & ~pair or pair & ~(end.of | end.given):
        return None

    def conditional(p: Target, head: Nodes) -> Target:
        return p._replace(of=head, given=p.given & ~pair | pair ^ head, odds=0)

    def turned(found: Derivation, head: Nodes) -> Derivation:
        after = terms.term(conditional(terms.target[found.expr], head))
        if after != found.expr:
            found.apply(Step("symmetry", found.expr, after, (_SYMMETRY,), is_equation=False), after)
        return found

    first = end.of if end.of != pair else pair & -pair
    options = []
    for heads in (first, pair ^ first), (pair ^ first, first):
        found = Derivation(terms.term(query))
        for head in islice(cycle(heads), _MOST_TURNS):
            if approach(terms, turned(found, head), conditional(end, head)):
                options.append(found.then(read_off(terms, turned(found, end.of).expr, end)))
                break
    return min(options, key=lambda found: len(found.history), default=None)


def _values(p: Target, side: str) -> set[Value]:
    bits = [1 << node for node in members(getattr(p, side))]
    return {(bit, True if bit & p.true else False if bit & p.false else None) for bit in bits}


def _target(values: list[Value]) -> Target:
    """Return the probability with these values as its head."""
    of, true, false = (
        sum({bit for bit, value in values if value in wanted})
        for wanted in ((None, True, False), (True,), (False,))
    )
    return Target(of, true=true, false=false & ~true)


def _at(p: Target, values: Target) -> Target:
    """Return `p` with the nodes of `values.of` held as they are there."""
    others = ~values.of
    return p._replace(true=p.true & others | values.true, false=p.false & others | values.false)
