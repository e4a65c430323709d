"""Terms and formulas that suit estimation, where the model has several sources."""

from collections.abc import Iterator
from functools import reduce
from math import inf
from operator import or_

from sympy import Expr

from recoverable.data.sample import Sample
from recoverable.formula.nodes import Event, SumOver, Term, Times
from recoverable.graph.separation import separated
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, Target
from recoverable.model.sources import SOURCE
from recoverable.recover.rewrite.terms import Terms
from recoverable.recover.sources.plans import SourceSearch, Taken
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.one_step.forms import ROWS_A_COEFFICIENT, WORTH_ROWS
from recoverable.statistics.one_step.functional import Equals, Function, product, total
from recoverable.support.deadline import Deadline

_MOST_VARIABLES = 60  # the search for a chain takes their number cubed


class SourceTerms:
    """Finds the rows behind each term, and chains of terms for a query."""

    def __init__(self, dag: Dag, sample: Sample) -> None:
        self._dag, self._sample, self._search = dag, sample, SourceSearch(dag, Deadline(inf))
        self._places = {source.name: place for place, source in enumerate(dag.sources)}

    def rows_behind(self, term: Term, pooled: bool) -> tuple[Term, Function]:
        """Return the term with its source's arms as conditions, and 1 in the rows that give it.

        If `pooled`, those are of every source and every arm that has the same distribution.
        """
        dag, target = self._dag, self._in_the_population(term) if pooled else None
        givers = self._givers(target) if target else []
        if target is None or term.source not in [one.source.source.name for one in givers]:
            plain = Term(term.head, (*term.do, *term.given), source=term.source)
            return plain, Equals(SOURCE, self._places[term.source])
        arguments = self._search.wanted(target).arguments
        # An indicator is false throughout a source that lacks it, so may be asked of all.
        shared = reduce(or_, map(_gates, givers))
        shared &= ~reduce(or_, [one.source.source.shown & ~_gates(one) for one in givers])
        tables = [
            Equals(SOURCE, self._places[one.source.source.name]) * self._open(_gates(one) & ~shared)
            for one in givers
        ]
        conditions = map(Event, dag.named(arguments & ~target.of))
        return Term(term.head, conditions, source=term.source), total(tables) * self._open(shared)

    def chains(self, target: Target, used: Nodes, sharpen: bool) -> list[Expr]:
        """Return chains of regressions that adjust for `used`, the most precise first."""
        sets = [used | more for more in self._baselines(target)] * sharpen
        sets += [used, 0, *self._baselines(target)]
        found = list(filter(None, [self._chain(target, one) for one in dict.fromkeys(sets)]))
        most = max([rows for rows, _ in found], default=0)
        return [formula for rows, formula in sorted(found, key=lambda f: f[0] < WORTH_ROWS * most)]

    def _chain(self, target: Target, covariates: Nodes) -> tuple[float, Expr] | None:
        """Return sequential regressions on `covariates`, and the rows behind the outcome's.

        Each factor is one term of some source (Robins 1986).
        """
        last = 1 << members(target.of)[-1]
        waiting = (covariates | target.of) & ~(last | target.given | target.do)
        if waiting.bit_count() > _MOST_VARIABLES:
            return None
        past, heads = target.given, []
        while waiting:
            if not (head := self._next_head(waiting, past, target.do)):
                return None
            heads.append((head, past))
            past, waiting = past | head, waiting & ~head
        needed, summed, parts, rows = target.of, 0, list[Expr](), 0.0
        for head, given in reversed([*heads, (last, past)]):
            if not (head := head & needed):
                continue
            stage = Target(head, given, target.do)
            best = max(self._search.single_terms(stage), key=self._rows, default=None)
            if not best or not best.term:
                return None
            if head & target.of and summed:  # so that what follows it is regressed on it first
                parts, summed = [self._sum(parts, summed)], 0
            rows = rows or sum(map(self._rows, self._givers(stage)))
            parts.append(Terms(best.source.search.dag, target.do).term(best.term, True))
            needed |= best.term.given | best.source.held & given
            summed |= head & ~target.of
        return rows, self._sum(parts, summed)

    def _sum(self, parts: list[Expr], over: Nodes) -> Expr:
        body = Times(*parts) if parts[1:] else parts[0]
        return SumOver(body, map(Event, self._dag.named(over))) if over else body

    def _baselines(self, target: Target) -> Iterator[Nodes]:
        """Yield each source's complete columns that precede treatment, if its rows are enough."""
        before = ~self._dag.descendants(target.do | target.of) & ~self._dag.indicators
        for place, source in enumerate(self._dag.sources):
            if source.shown & target.of:
                nodes = source.shown & ~source.masked & before
                columns = [self._sample.columns[name] for name in self._dag.named(nodes)]
                cost = sum([1 if is_number(c.uncut or c) else c.size - 1 for c in columns])
                rows = self._sample.cases @ (self._sample.codes(SOURCE) == place)
                if cost * ROWS_A_COEFFICIENT <= rows:
                    yield nodes

    def _next_head(self, waiting: Nodes, past: Nodes, do: Nodes) -> Nodes:
        """Return variables that are one term together, and cost the first of them no rows."""
        head, most = 0, 0.0
        for node in members(waiting):
            found = self._search.single_terms(Target(head | 1 << node, past, do))
            if (rows := max(map(self._rows, found), default=-1)) >= most:
                head, most = head | 1 << node, rows
        return head

    def _rows(self, taken: Taken) -> float:
        """Return how many people stand behind a term. A population table beats any source."""
        if not (name := taken.source.source.name):
            return inf
        rows = self._sample.codes(SOURCE) == self._places[name]
        for gate in self._dag.named(_gates(taken)):
            rows &= self._sample.codes(gate) == 0
        return float(self._sample.cases @ rows)

    def _in_the_population(self, term: Term) -> Target | None:
        """Return the term without its gates, if they make no difference to it."""
        dag, source = self._dag, self._dag.sources[self._places[term.source]]
        of, given = (dag.nodes(e.name for e in side) for side in (term.head, term.given))
        blank_free = dag.nodes(e.name for e in term.given if e.value is False) & dag.indicators
        gates = blank_free | source.selection
        if (
            any(e.value is not None and not gates >> dag.index[e.name] & 1 for e in term.given)
            or any(e.value is not None for e in (*term.head, *term.do))
            or (of | given) & dag.indicators & ~gates
            or dag.indicators_for((of | given) & source.masked) & ~dag.implying(blank_free)
            or not separated(dag, of, gates, given & ~gates | source.do, no_in=source.do)
        ):
            return None
        return Target(of, given & ~gates, source.do)

    def _givers(self, target: Target) -> list[Taken]:
        """Return the named sources that give `target` as one term, with all its arguments."""
        arguments = self._search.wanted(target).arguments
        return [
            one
            for one in self._search.single_terms(target)
            if one.source.source.name
            and one.term
            and not arguments & ~(one.term.of | one.term.given | one.source.held)
        ]

    def _open(self, gates: Nodes) -> Function:
        return product([(Equals(name, 0), 1) for name in self._dag.named(gates)])


def _gates(taken: Taken) -> Nodes:
    return taken.term.false if taken.term else 0
