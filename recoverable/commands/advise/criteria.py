"""When a method gets a term P(of | given) right, in every model of the graph.

Each method tends to the true law times a distortion. A term survives if the distortion is 1, or
depends only on nodes that `given` separates from `of`. Odds ratios survive more: any product of
parts of which none is about both their variables. A proof lists the separations that it used, and
None alone proves nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import NamedTuple

from recoverable.commands.facts.mechanisms import Independence, mar_conditions
from recoverable.graph.separation import connected, separated
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, Target

Proof = list[Independence]


class WeightStep(NamedTuple):
    """The chance that `gates` are open given `history`, in the rows where the `earlier` are."""

    gates: Nodes
    history: Nodes
    earlier: Nodes


@dataclass
class _Distortion:
    """Keeps the rows where the gates `selected` are open, weighted by a function of each scope."""

    dag: Dag
    selected: Nodes = 0
    scopes: list[Nodes] = field(default_factory=list)
    proof: Proof = field(default_factory=list)

    @property
    def nodes(self) -> Nodes:
        return reduce(or_, self.scopes, self.selected)

    def add_weights(self, nodes: Nodes, step: WeightStep) -> None:
        """Add one step of inverse probability weights.

        They undo the selection by each indicator that the history separates from `nodes`.
        """
        dag, given = self.dag, step.history | step.earlier
        left = _closure(nodes & ~given, lambda some: connected(dag, some, given), step.gates)
        self.proof.append(Independence(left, step.gates & ~left, given))
        if left_over := left & step.gates:
            self.selected |= left_over
            self.scopes.append(connected(dag, left_over, given) & step.history)

    def spares(self, term: Target) -> Proof | None:
        if term.odds:
            return None if self._changes_odds(term) else self.proof
        last = Independence(term.of, self.nodes & ~term.given, term.given)
        if last.right & term.of or not separated(self.dag, *last):
            return None
        return [*self.proof, last]

    def _changes_odds(self, term: Target) -> bool:
        """Say whether a piece of the law that holds both variables is changed, lost or gained.

        For complete rows this gives the cases of Bartlett, Harel and Carpenter (2015).
        """
        dag, named = self.dag, term.of | term.given

        def families(nodes: Nodes) -> list[Nodes]:
            return [dag.parents[node] | 1 << node for node in members(dag.ancestors(nodes))]

        def joins_both(factors: list[Nodes], weights: list[Nodes], fixed: Nodes) -> bool:
            def joined(nodes: Nodes) -> Nodes:
                return reduce(or_, [f for f in factors + weights if f & nodes & ~fixed], 0)

            changed = [factor for factor in factors if factor & self.selected] + weights
            return any(not term.odds & ~_closure(factor, joined, -1) for factor in changed)

        return joins_both(families(named), [], named) or joins_both(
            families(named | self.nodes), self.scopes, named | self.selected
        )


def unselected(dag: Dag, term: Target, gates: Nodes) -> Proof | None:
    """Return a proof that keeping only the rows where `gates` are open spares the term, or None."""
    return _Distortion(dag, gates).spares(term)


def weighted(dag: Dag, term: Target, gates: Nodes, columns: Nodes) -> Proof | None:
    """Return a proof that weighting by the inverse `propensities` gets the term right, or None."""
    found = _Distortion(dag)
    for step in reversed(propensities(dag, gates, columns)):
        found.add_weights(term.of | term.given | found.nodes, step)
    return found.spares(term)


def propensities(dag: Dag, gates: Nodes, columns: Nodes) -> list[WeightStep]:
    """Return the factors of the chance that `gates` are open, as far as `columns` show them.

    Selection comes first, and only a population table shows it. Indicators joined by `=>` follow a
    visit at a time, each given what is seen by then (Robins, Rotnitzky and Zhao 1995).
    """
    history, earlier = columns & ~dag.partly, gates & dag.selection
    steps = [WeightStep(earlier, population_table(dag) & history, 0)] if earlier else []
    while later := gates & ~earlier:
        first = later & ~gather(dag.forces, later)
        steps.append(WeightStep(first, history, earlier))
        history, earlier = history | gather(dag.masked_by, first) & columns, earlier | first
    return steps


def population_table(dag: Dag) -> Nodes:
    """Return the variables to post-stratify by: those of the table with the most causes of
    selection.
    """
    causes = dag.ancestors(dag.selection)
    tables = [table & ~dag.partly for table in dag.population]
    return max(tables, key=lambda t: ((t & causes).bit_count(), t.bit_count()), default=0)


def imputed(dag: Dag, term: Target, columns: Nodes) -> Proof | None:
    """Return a proof that imputing `columns` as if missing at random gets the term right, or None.

    That likelihood splits into independent blocks, and one that is missing at random is fitted
    rightly. Where a block's last variables are seen only if all the rest are, the rest is fitted
    without them. And for a monotone pattern, imputing is weighting a visit at a time.
    """
    fully, block = columns & ~dag.partly | dag.selection, columns & dag.partly
    asked = (term.of | term.given) & dag.indicators
    needed = (term.of | term.given) & ~gather(dag.masked_by, term.false)
    found = _Distortion(dag, dag.selection)
    while block := _doubtful_block(dag, needed, block, fully, found.proof):
        own = dag.indicators_for(block)
        last = _last_indicators(dag, own)
        tail = gather(dag.masked_by, last) & block
        if tail & needed and last.bit_count() == 1 and not asked:
            for step in reversed(list(_visits(dag, block, fully))):
                found.add_weights(needed | found.nodes, step)
            break
        if tail & needed:
            conditions = mar_conditions(dag, block, own | asked, fully)
            if separated(dag, *conditions[-1]):
                found.proof += conditions
                break
            if asked:
                return None
            history = fully | block & ~tail
            found.scopes.append(tail | connected(dag, tail | own, history) & history)
            needed |= found.nodes
        block &= ~tail
    return found.spares(term)


def _doubtful_block(dag: Dag, needed: Nodes, partly: Nodes, fully: Nodes, proof: Proof) -> Nodes:
    """Return those of `partly` that bear on the fit of the `needed`, if that fit may be wrong.

    A block that is independent of all the indicators is fitted rightly, and its own indicators
    then have no bearing on the fit of the others.
    """

    def near(nodes: Nodes) -> Nodes:
        return connected(dag, nodes, fully)

    def linked(nodes: Nodes) -> Nodes:
        return near(nodes) | dag.indicators_for(nodes) | gather(dag.masked_by, nodes)

    before = 0
    while partly & needed and partly != before:
        before, indicators = partly, dag.indicators_for(partly) | needed & dag.indicators
        partly &= _closure(indicators, near, partly)
        proof.append(Independence(needed & before & ~partly, indicators, fully))
    return partly & _closure(partly & needed, linked, partly | dag.indicators_for(partly))


def _last_indicators(dag: Dag, indicators: Nodes) -> Nodes:
    """Return what is left once each first indicator, which implies all the rest, has been set
    aside.
    """
    for node in members(indicators)[:-1]:
        if indicators & ~dag.implied(1 << node):
            break
        indicators &= ~(1 << node)
    return indicators


def _visits(dag: Dag, block: Nodes, fully: Nodes) -> Iterator[WeightStep]:
    """Yield a step of weighting for each visit of a block in which each indicator implies
    the next.
    """
    history, earlier = fully & ~dag.selection, dag.selection
    for node in members(dag.indicators_for(block)):
        gates = dag.implying(1 << node) & ~earlier
        yield WeightStep(gates, history, earlier)
        history, earlier = history | dag.masked_by[node] & block, earlier | gates


def _closure(nodes: Nodes, step: Callable[[Nodes], Nodes], within: Nodes) -> Nodes:
    new = nodes
    while new:
        new = step(new) & within & ~nodes
        nodes |= new
    return nodes
