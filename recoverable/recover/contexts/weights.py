"""Inverse probability weights whose propensities read columns as recorded.

A law is that of the rows that show it, divided by the propensity of each indicator and treatment.
A propensity is a ratio of two laws, which are weighted in turn. That recovers the permutation model
(Robins 1997) for any number of variables.
"""

from collections.abc import Callable

from recoverable.kernel.algebra import product as multiplied
from recoverable.kernel.context_algebra import ContextPiece, Probability
from recoverable.recover.contexts.covariates import with_causes
from recoverable.recover.contexts.plans import Product, margin_of
from recoverable.recover.contexts.terms import TermFinder, joined, part


class Weights:
    """Plans probabilities by weighting. Each is tried once."""

    def __init__(self, terms: TermFinder) -> None:
        self.terms, self.algebra, self.dag = terms, terms.algebra, terms.dag
        self._found: dict[Probability, Product | None] = {}

    def plan(self, p: Probability) -> Product | None:
        """Return a product that equals `p`, or None."""
        if p not in self._found:
            self.terms.deadline.check()
            self._found[p] = None  # a weight cannot rest on itself
            value = self.algebra.probability(p)
            if isinstance(value, dict):
                found = self.terms.one_term(value)
                if found is None and p.given:
                    found = self._as_ratio(p)
                elif found is None:
                    found = self._weighted(p, with_causes(self.algebra, p), self._propensity)
                self._found[p] = found
        return self._found[p]

    def _as_ratio(self, p: Probability) -> Product | None:
        above = self.plan(part(self.algebra, p, p.of | p.given, 0))
        below = None if above is None else self.plan(part(self.algebra, p, p.given, 0))
        return None if above is None or below is None else multiplied([(above, 1), (below, -1)])

    def of_complete_rows(self, p: Probability) -> Product | None:
        """Plan `p` as one term over others, which may have no value where the first is zero.

        With no sum in it, the proof need not go by the cases of the rules.
        """
        return None if p.given else self._weighted(p, p, self._term_with_gaps)

    def _term_with_gaps(self, piece: ContextPiece) -> Product | None:
        return self.terms.one_term({piece: 1}, with_gaps=True)

    def _weighted(
        self,
        p: Probability,
        joint: Probability,
        plan_weight: Callable[[ContextPiece], Product | None],
    ) -> Product | None:
        """Plan `p` as a margin of `joint`, which is the rows that show it over some weights."""
        algebra, dag = self.algebra, self.dag
        gates = dag.implying(dag.indicators_for((joint.of | p.do) & ~joint.recorded)) & ~p.nodes
        values = joint.values | algebra.gates_at(false=gates)
        rows = algebra.joint(Probability(joint.nodes | gates, 0, 0, joint.recorded, values))
        law = algebra.joint(joint)
        if not (isinstance(rows, dict) and isinstance(law, dict)):
            return None
        weights = multiplied([(rows, 1), (law, -1)])
        term = self.terms.one_term(rows)
        if term is None or min(weights.values(), default=1) < 0:
            return None
        factors = [(term, 1)]
        for piece in weights:
            if (propensity := plan_weight(piece)) is None:
                return None
            factors.append((propensity, -1))
        return margin_of(p, joint, multiplied(factors))

    def _propensity(self, piece: ContextPiece) -> Product | None:
        """Plan a piece that is above zero as the law of its nodes given its arguments."""
        algebra, (of, _, causes, _, values) = self.algebra, joined({piece: 1})
        law = algebra.at(Probability(of, causes, 0, causes & self.dag.partly & ~piece.real, values))
        is_usable = algebra.probability(law) == {piece: 1} == algebra.positive({piece: 1})
        return self.plan(law) if is_usable else None
