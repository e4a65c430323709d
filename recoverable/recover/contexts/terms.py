"""The probabilities that are one term of the data, or a chain of such terms."""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations
from operator import or_

from recoverable.formula.nodes import Term
from recoverable.kernel.algebra import product as multiplied
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.context_algebra import (
    ContextAlgebra,
    Powers,
    Probability,
    Values,
)
from recoverable.kernel.context_proof import is_shown, read_as_seen
from recoverable.kernel.dag import SourceNodes
from recoverable.kernel.observable import sources_of
from recoverable.recover.contexts.covariates import with_causes, with_the_past
from recoverable.recover.contexts.plans import (
    Cases,
    Product,
    Read,
    Use,
    alone,
    margin_of,
)
from recoverable.recover.contexts.spelling import term_of
from recoverable.support.deadline import Deadline

_MOST_TIDIED = 12  # factors or covariates: trying to drop or join them is quadratic


def joined(value: Powers) -> Probability:
    """Return the probability whose monomial is the product of these pieces of one joint."""
    nodes, summed, recorded, values, arguments, _ = (
        reduce(or_, field) for field in zip(*value, strict=True)
    )
    return Probability(nodes & ~summed, 0, arguments & ~nodes, recorded, values)


def part(algebra: ContextAlgebra, p: Probability, of: Nodes, given: Nodes) -> Probability:
    """Return P(of | given) under the actions of `p`, and at its values."""
    return algebra.at(Probability(of, given, p.do, p.recorded & (of | given), p.values))


class TermFinder:
    """Finds the term that equals a monomial. Each term has one plan, so that ratios cancel."""

    def __init__(self, algebra: ContextAlgebra, deadline: Deadline) -> None:
        self.algebra, self.dag, self.deadline = algebra, algebra.dag, deadline
        self.sources = sources_of(self.dag)
        self._plans: dict[tuple[Probability, SourceNodes], Read] = {}
        self._found: dict[frozenset[object], Product | None] = {}

    def read(self, term: Probability, source: SourceNodes) -> Product:
        """Return a term that the source is known to show."""
        key = (term := self.algebra.at(term)), source
        if key not in self._plans:
            self._plans[key] = Read(term, term.nodes, source)
        return alone(self._plans[key]) if term.of else {}

    def written(self, plan: Read) -> Term:
        """Return the term, in its source's proxies."""
        return term_of(self.algebra, plan.law, plan.source.masked, plan.source.name)

    def held(self, product: Product, values: Values) -> Product:
        """Return the product at these values, where it is known not to be zero."""
        algebra, factors = self.algebra, []
        for (plan, own), power in product.items():
            here = own | algebra.on(values, plan.names & ~algebra.valued(own))
            if isinstance(plan, Read):
                factors.append((self.read(algebra.at(plan.law, here), plan.source), power))
            elif isinstance(plan, Cases) and algebra.on(here, 1 << plan.node) in plan.branches:
                branch = plan.branches[algebra.on(here, 1 << plan.node)]
                factors.append((self.held(branch, here), power))
            else:
                factors.append(({Use(plan, here): 1}, power))
        return multiplied(factors)

    def one_term(self, value: Powers, with_gaps: bool = False) -> Product | None:
        """Return the one term that has this monomial, if there is one.

        Only `with_gaps` may its condition be one that cannot occur.
        """
        if not value:
            return {}
        if (key := frozenset([*value.items(), with_gaps])) not in self._found:
            self._found[key] = next(self._terms(value, with_gaps), None)
        return self._found[key]

    def _terms(self, value: Powers, with_gaps: bool) -> Iterator[Product]:
        algebra, dag = self.algebra, self.dag
        above = below = arguments = real = values = 0
        for piece, power in value.items():
            if power > 0:
                above |= piece.nodes & ~piece.summed
            else:
                below |= piece.nodes & ~piece.summed
            arguments, real = arguments | piece.arguments, real | piece.real
            values |= piece.values
        of = above & ~below
        bare = Probability(of, arguments & ~of, 0, arguments & dag.partly & ~real, values)
        borrowed = self._shielding(bare, dag.indicators_for(real) | dag.selection)
        for source in self.sources if of else ():
            for node, level in dict.fromkeys([(0, 0), *borrowed]):
                term = self._in_rows(
                    bare._replace(given=bare.given | node, values=values | level), source
                )
                if (
                    is_shown(algebra, source, term)
                    and not term.recorded & read_as_seen(algebra, term)
                    and algebra.probability(term, with_gaps) == value
                ):
                    yield self.read(term, source)

    def _shielding(self, p: Probability, gates: Nodes) -> list[tuple[Nodes, Values]]:
        """Return the contexts, outside `p`, that may cut it off from its gates. The rows in one of
        them can then stand for all."""
        algebra, dag = self.algebra, self.dag
        near, taken = p.of | gates | gather(dag.parents, gates), p.nodes | dag.implying(gates)
        contexts = [rule[:2] for rule in algebra.rules if near >> rule.head & 1]
        for head in members(near):
            by_proxy = algebra.proxy_parents[head]
            contexts += [t[2:] for t in algebra.ties.get(head, ()) if not by_proxy >> t.tail & 1]
        return [(1 << n, algebra.value(n, level)) for n, level in contexts if not taken >> n & 1]

    def _in_rows(self, p: Probability, source: SourceNodes) -> Probability:
        """Return `p` with the conditions under which the source shows its variables."""
        algebra, dag = self.algebra, self.dag
        given = (p.given | source.given) & ~(source.do | p.of)
        gates = dag.indicators_for((p.of | given) & ~p.recorded & source.masked)
        false = gates | algebra.at_level(p.values, 0) & dag.indicators & p.given
        gates &= ~(p.nodes | dag.implying(gather(dag.forced_by, false)))
        values = p.values | algebra.gates_at(source.selection, gates)
        return Probability(p.of, given | gates | source.selection, source.do, p.recorded, values)

    def _term_for(self, p: Probability) -> Product | None:
        value = self.algebra.probability(p)
        return self.one_term(value) if isinstance(value, dict) else None

    def chain(self, p: Probability) -> list[tuple[Probability, Product]] | None:
        """Return the factors of `p` by the chain rule, in an order that makes each one term."""
        algebra, dag = self.algebra, self.dag
        links, rest = [], p.of
        while (last := self._term_for(whole := part(algebra, p, rest, p.given))) is None:
            self.deadline.check()
            gates = dag.indicators_for(p.recorded & rest) & rest
            heads = [
                1 << node | dag.masked_by[node] & p.recorded & rest
                for node in reversed(
                    members(rest & ~gather(dag.masked_by, gates) | rest & ~p.recorded)
                )
            ]
            for head in heads if len(heads) > 1 else ():
                link = part(algebra, p, head, p.given | rest & ~head)
                if (term := self._term_for(link)) is not None:
                    links.append((link, term))
                    rest &= ~head
                    break
            else:
                return None
        return [*links, (whole, last)]

    def adjusted(self, p: Probability) -> Product | None:
        """Return `p` as a chain of terms, summed over as few covariates as it needs."""
        for joint in dict.fromkeys(
            [p, with_causes(self.algebra, p), *with_the_past(self.algebra, p)]
        ):
            if (links := self.chain(joint)) is None:
                continue
            covariates = joint.of & ~(p.of | self.dag.indicators_for(joint.recorded))
            for node in reversed(members(covariates)[:_MOST_TIDIED]):
                gone = 1 << node | self.dag.indicators_for(1 << node & joint.recorded) & ~p.nodes
                smaller = part(self.algebra, joint, joint.of & ~gone, p.given)
                is_shared = self.dag.indicators_for(smaller.recorded) & gone
                if not is_shared and (fewer := self.chain(smaller)):
                    joint, links = smaller, fewer
            body = multiplied([(term, 1) for _, term in links])
            laws = tuple([link for link, term in links if term])
            return margin_of(p, joint, body, laws if len(laws) == len(body) else ())
        return None

    def tidied(self, product: Product) -> Product:
        """Return the product with any two terms that make one joined."""
        terms = [(use, n) for use, n in product.items() if isinstance(use.plan, Read)]
        for pair in combinations(terms, 2) if len(terms) <= _MOST_TIDIED else ():
            values = [(self.algebra.probability(use.plan.law), n) for use, n in pair]
            monomials = [(value, n) for value, n in values if isinstance(value, dict)]
            for sign in (1, -1) if len(monomials) == 2 else ():
                both = multiplied([(value, n * sign) for value, n in monomials])
                if (term := self.one_term(both)) is not None:
                    return self.tidied(multiplied([(product, 1), (dict(pair), -1), (term, sign)]))
        return product
