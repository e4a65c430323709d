"""The search for a plan under contexts: back from the query, until it meets what is `Known`."""

from collections.abc import Iterator
from contextlib import suppress

from recoverable.kernel.algebra import product as multiplied
from recoverable.kernel.bits import Nodes, gather, lowest, members
from recoverable.kernel.context_algebra import ContextAlgebra, Powers, Probability
from recoverable.kernel.reading import Depends
from recoverable.recover.contexts.known import Known
from recoverable.recover.contexts.plans import (
    Cases,
    Product,
    alone,
    complement,
    margin_of,
    names_in,
)
from recoverable.recover.contexts.terms import TermFinder, joined, part
from recoverable.recover.contexts.weights import Weights
from recoverable.support.budget import Budget, SpentError
from recoverable.support.deadline import Deadline

# For each budget: how many kernels are followed up in all, how many sums and complements a plan
# may nest, and how many goals are tried. Each is about four times the work of the one before.
_ROUNDS = ((12, 1, 150), (80, 2, 600), (400, 3, 2500), (2000, 4, 10_000))


class ContextSearch:
    """Finds plans for the probabilities of one graph that involve the nodes `asked`."""

    def __init__(self, algebra: ContextAlgebra, asked: Nodes, deadline: Deadline) -> None:
        self.algebra, self.dag, self.deadline = algebra, algebra.dag, deadline
        self.terms = TermFinder(algebra, deadline)
        self.weights = Weights(self.terms)
        self.known = Known(self.terms, self._relevant(asked))
        self._goals = Budget(0, deadline)
        self._met: dict[Probability, Product] = {}
        self._missed: dict[Probability, int] = {}
        self._tried: dict[Probability, int] = {}

    def _relevant(self, nodes: Nodes) -> Nodes:
        """Add the ancestors and the indicators, and what these force, which reveals them."""
        dag, before = self.dag, 0
        while nodes != before:
            before = nodes = dag.ancestors(nodes)
            nodes |= dag.indicators_for(nodes)
            for rule in dag.contexts.rules if dag.contexts else ():
                nodes |= (nodes >> rule.cause & 1) << rule.head
        return nodes

    def plan(self, p: Probability, budget: int) -> Product | None:
        """Return a product that equals `p` wherever its condition can occur, or None."""
        p = self.algebra.at(p)
        if self.algebra.is_zero(p):
            return alone(Cases(p, p.nodes, lowest(p.of), {}))
        if p not in self._tried and (found := self.terms.adjusted(p) or self.weights.plan(p)):
            self._met[p] = found
        for number, (kernels, depth, goals) in enumerate(_ROUNDS[: budget + 1]):
            if p not in self._met and number > self._tried.get(p, -1):
                self.known.grow(kernels)
                self._missed.clear()
                self._goals = Budget(goals, self.deadline)
                with suppress(SpentError):
                    any(self._solve(p, deep) is not None for deep in range(depth + 1))
                self._tried[p] = number
        return self._met.get(p)

    def _solve(self, p: Probability, depth: int) -> Product | None:
        if p in self._met:
            return self._met[p]
        if self._missed.get(p, -1) >= depth:
            return None
        self._goals.check()
        self._missed[p] = depth
        value = self.algebra.probability(p)
        found = None
        if isinstance(value, Depends):
            found = self._by_cases(p, lowest(value.on), depth)
        elif isinstance(value, dict):
            found = next((w for w in self._attempts(p, value, depth) if w is not None), None)
            if found is not None:
                self.known.add(value, found)
        if found is not None:
            self._met[p] = found
        return found

    def _attempts(self, p: Probability, value: Powers, depth: int) -> Iterator[Product | None]:
        algebra, dag = self.algebra, self.dag
        yield self.terms.one_term(value)
        positive = algebra.positive(value)
        if isinstance(positive, dict):
            yield self.known.product(value)
        above = {piece: 1 for piece, power in value.items() if power > 0}
        if not above:
            return
        if p.given or len(value) > 1:
            yield from self._piecewise(p, value, depth)
            if isinstance(positive, dict):
                yield self.known.product(value)
        if isinstance(positive, Depends):
            yield self._by_cases(p, lowest(positive.on), depth)
            return
        if not p.given:
            rest = {piece: 1 for piece in value if joined({piece: 1}) not in self._met}
            if rest and joined(rest) != p:
                others = [(self._met[joined({one: 1})], 1) for one in value if one not in rest]
                found = self._solve(joined(rest), depth)
                yield None if found is None else multiplied([(found, 1), *others])
                return
        summed = arguments = 0
        for piece in above:
            summed, arguments = summed | piece.summed, arguments | piece.arguments
        # Whatever can be done for all of a node's values can be done for each.
        choices = arguments & p.nodes & (algebra.switches | dag.indicators) & ~p.recorded
        if choices := choices & ~algebra.valued(p.values):
            yield self._by_cases(p, lowest(choices & dag.indicators or choices), depth)
        if depth:
            for joint in self._unveiled(p, summed & ~(dag.hidden | dag.selection)):
                if (body := self._solve(joint, depth - 1)) is not None:
                    yield margin_of(p, joint, body)
            for node in members(p.of & algebra.closed & algebra.valued(p.values)):
                yield self._as_complement(p, node, depth - 1)

    def _piecewise(self, p: Probability, value: Powers, depth: int) -> Iterator[Product | None]:
        if p.given:
            yield self._normalised(p, depth)
        ways = [(self._solve(joined({piece: 1}), depth), n) for piece, n in value.items()]
        solved = [(way, power) for way, power in ways if way is not None]
        yield multiplied(solved) if len(solved) == len(ways) else None

    def _normalised(self, p: Probability, depth: int) -> Product | None:
        """Plan a conditional as the pieces that mention its head, over their sum."""
        algebra = self.algebra
        general = p._replace(values=algebra.on(p.values, ~p.of))
        value = algebra.probability(general)
        if not isinstance(value, dict) or not (above := {x: n for x, n in value.items() if n > 0}):
            return None
        joint = joined(above)
        margin = part(algebra, joint, joint.of & ~p.of, 0)
        below = algebra.joint(margin)
        is_its_sum = isinstance(below, dict) and multiplied([(above, 1), (below, -1)]) == value
        if not is_its_sum or self.dag.indicators_for(margin.recorded) & ~margin.nodes:
            return None
        if (body := self._solve(joint, depth)) is None:
            return None
        total = margin_of(margin, joint, body)
        return multiplied([(self.terms.held(body, p.values), 1), (total, -bool(below))])

    def _unveiled(self, p: Probability, summed: Nodes) -> Iterator[Probability]:
        """Yield `p` with some summed nodes in its head: each alone, and then all of them."""
        algebra, dag = self.algebra, self.dag
        blank = gather(dag.masked_by, algebra.at_level(p.values, 1))
        singles = sorted(members(summed), key=lambda node: ~algebra.switches >> node & 1)
        for nodes in dict.fromkeys([*[1 << node for node in singles], summed & ~dag.indicators]):
            if nodes:
                yield p._replace(of=p.of | nodes)
            if columns := nodes & dag.partly & ~blank:
                more = nodes | dag.indicators_for(columns) & ~p.nodes
                yield algebra.at(p._replace(of=p.of | more, recorded=p.recorded | columns))

    def _by_cases(self, p: Probability, node: int, depth: int) -> Product | None:
        branches = {}
        for case in reversed(self.algebra.cases(node)):  # a blank is the likeliest to fail
            if not self.algebra.is_zero(there := self.algebra.at(p, case)):
                if (found := self._solve(there, depth)) is None:
                    return None
                branches[case] = found
        return alone(Cases(p, names_in(branches.values()) | p.nodes, node, branches))

    def _as_complement(self, p: Probability, node: int, depth: int) -> Product | None:
        algebra = self.algebra
        whole = part(algebra, p, p.of ^ 1 << node, p.given)
        others = [
            p._replace(values=whole.values | case)
            for case in algebra.cases(node)
            if not case & p.values
        ]
        parts = []
        for law in [whole, *[other for other in others if not self.algebra.is_zero(other)]]:
            if (found := self._solve(law, depth)) is None:
                return None
            parts.append((law, found))
        return complement(p, parts)
