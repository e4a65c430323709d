"""Split a probability into parts that single sources give.

The free moves cut it into districts and take each from a source that has the target's tables for
it. Where every source measures every variable they are complete (Lee, Correa and Bareinboim 2019,
2020; Kivva et al. 2022). Each use of Bayes' rule costs one unit of the budget.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_

from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import sources_of
from recoverable.kernel.pieces import piece_around, pieces, scope
from recoverable.recover.sources.within import Wanted, Within, normal_form
from recoverable.support.deadline import Deadline

_MOST_SEARCHED_WHOLE = 48  # nodes; a larger part is cut into districts before any source tries it
_MOST_ONE_BY_ONE = 8  # variables that the dearer moves try singly


@dataclass(eq=False, slots=True)
class Taken:
    """One source gives it: as the single `term`, or else by a search at this `budget`."""

    source: Within
    term: Target | None
    budget: int


@dataclass(eq=False, slots=True)
class Districts:
    """The sum over `summed` of a product of districts, each with its plan."""

    summed: Nodes
    parts: dict[Nodes, Joining]


@dataclass(eq=False, slots=True)
class Rearranged:
    """The equal probability `form`, from the joint of `heads` given `kept`.

    The chain rule takes the `heads` apart, each given those after it, and `parts` are their plans.
    What `form` lacks is then summed, and its other conditions are divided out.
    """

    form: Target
    kept: Nodes
    heads: tuple[Nodes, ...]
    parts: tuple[Joining, ...]


@dataclass(eq=False, slots=True)
class Inverted:
    """`form`, from the two conditionals between its head and `other`, which are `parts`."""

    form: Target
    other: Nodes
    parts: tuple[Joining, Joining]


Joining = Taken | Districts | Rearranged | Inverted


class SourceSearch:
    """Probabilities met and missed on one graph with several sources."""

    def __init__(self, dag: Dag, deadline: Deadline) -> None:
        self.dag, self.deadline = dag, deadline
        self.sources = [Within(dag, source, deadline) for source in sources_of(dag)]
        self._measured = reduce(or_, [one.source.shown for one in self.sources]) & ~dag.indicators
        self._is_plain = all(one.is_plain for one in self.sources)
        self._forms: dict[Target, Wanted] = {}
        self._met: dict[Target, Joining] = {}
        self._missed: dict[Target, int] = {}  # the largest budget that was not enough

    def wanted(self, target: Target) -> Wanted:
        """Return the target in its normal form."""
        if (found := self._forms.get(target)) is None:
            found = self._forms[target] = normal_form(self.dag, target)
        return found

    def plan(self, target: Target, budget: int) -> Joining | None:
        """Return a plan for the normal form of `target`, at the smallest budget possible."""
        for allowed in range(1 if self._is_plain else budget + 1):
            if found := self._solve(target, allowed):
                return found
        return None

    def single_terms(self, target: Target) -> Iterator[Taken]:
        """Yield each way to read `target` off a source as it stands."""
        wanted = self.wanted(target)
        return (Taken(one, term, 0) for one in self.sources if (term := one.one_term(wanted)))

    def factor(self, target: Target, nodes: Nodes, kept: Nodes) -> Target:
        """Return the factor of `target` that is made of the tables of `nodes`."""
        return target._replace(of=nodes & kept, given=0, do=self.dag.parents_outside(nodes))

    def obstacle(self, target: Target, budget: int) -> Target | None:
        """Return a small factor of `target` that has no plan, or None if `target` has one."""
        if self.plan(target, budget):
            return None
        target, nodes = self.wanted(target)
        for kept in (target.of | target.given | nodes & self._measured, target.of | target.given):
            for piece in reversed(pieces(self.dag, nodes, nodes & ~kept)):
                if not self.plan(part := self.factor(target, piece, kept)._replace(odds=0), budget):
                    return part
        return target

    def _solve(self, target: Target, budget: int) -> Joining | None:
        wanted = self.wanted(target)
        target = wanted.target
        if (found := self._met.get(target)) or self._missed.get(target, -1) >= budget:
            return found
        self.deadline.check()
        self._missed[target] = budget  # also while it is in progress
        if self._is_hopeless(wanted):
            return None
        if found := next(filter(None, self._attempts(wanted, budget)), None):
            self._met[target] = found
        return found

    def _is_hopeless(self, wanted: Wanted) -> bool:
        """Whether some table that it needs is replaced in every source, or reaches none."""
        dag, unknown = self.dag, wanted.nodes & ~self.dag.hidden
        if wanted.target.of & ~self._measured:
            return True
        for one in self.sources:
            source = one.source
            unknown &= source.own | ~dag.ancestors(source.shown | source.selection, source.do)
        return bool(unknown) and not wanted.target.odds

    def _attempts(self, wanted: Wanted, budget: int) -> Iterator[Joining | None]:
        target, nodes = wanted
        yield next(self.single_terms(target), None)
        is_small = nodes.bit_count() <= _MOST_SEARCHED_WHOLE
        if is_small or target.odds:
            yield self._from_one_source(wanted, budget)
        if target.odds:
            for side in members(target.odds):
                yield self._rearranged(target, target.given, budget, 1 << side, target.odds)
            return
        if target.given:
            yield self._rearranged(target, 0, budget, target.of | target.given)
        else:
            yield self._by_districts(wanted, budget)
        if not is_small:
            yield self._from_one_source(wanted, budget)
        if budget:
            yield from self._by_bayes(wanted, budget - 1)

    def _from_one_source(self, wanted: Wanted, budget: int) -> Taken | None:
        for source in self.sources:
            if source.has_formula(wanted, budget):
                return Taken(source, None, budget)
        return None

    def _by_districts(self, wanted: Wanted, budget: int) -> Districts | None:
        target, nodes = wanted
        whole = pieces(self.dag, nodes, nodes & ~target.of)
        if len(whole) == 1:
            return self._covered(wanted, target.of | nodes & self._measured, budget, set())
        parts = {}
        for piece in reversed(whole):
            if not (part := self._solve(self.factor(target, piece, target.of), budget)):
                return None
            parts[piece] = part
        return Districts(0, parts)

    def _covered(
        self, wanted: Wanted, kept: Nodes, budget: int, tried: set[Nodes]
    ) -> Districts | None:
        """Keep as many variables as possible, since that gives the smallest districts. One that no
        source gives may yet be part of a larger one, in a source that lacks some of its arguments
        (Lee and Bareinboim 2020).
        """
        dag, (target, nodes) = self.dag, wanted
        if kept == target.of or kept in tried:
            return None
        tried.add(kept)
        parts = {}
        for piece in reversed(pieces(dag, nodes, nodes & ~kept)):
            if part := self._solve(self.factor(target, piece, kept), budget):
                parts[piece] = part
                continue
            for fewer in self._fewer_kept(wanted, piece, kept, budget):
                if found := self._covered(wanted, fewer, budget, tried):
                    return found
            return None
        return Districts(kept & ~target.of, parts)

    def _fewer_kept(
        self, wanted: Wanted, piece: Nodes, kept: Nodes, budget: int
    ) -> Iterator[Nodes]:
        """Yield the variables to keep so that `piece` grows into a district that has a plan."""
        dag, (target, nodes) = self.dag, wanted
        spare = kept & ~target.of
        sources = [one.source for one in self.sources]
        options = [spare & ~(source.shown | source.do) for source in sources]
        options += [spare & (source.masked | ~(source.shown | source.do)) for source in sources]
        if budget and (near := spare & scope(dag, piece, ~kept)).bit_count() <= _MOST_ONE_BY_ONE:
            options += [1 << node for node in members(near)]
        for lacking in dict.fromkeys(options):
            grown = piece_around(dag, piece, nodes, nodes & ~kept | lacking)
            fewer = kept & ~(grown & lacking)
            is_new = fewer not in (kept, target.of)
            if is_new and self._solve(self.factor(target, grown, fewer), budget):
                yield fewer

    def _by_bayes(self, wanted: Wanted, budget: int) -> Iterator[Joining | None]:
        """P(y, w) = P(y | w) P(w), where a source may give the first factor and not the second."""
        target = wanted.target
        options: dict[tuple[Target, Nodes, Nodes], None] = {}
        for one in self.sources:
            if not one.is_plain and (form := self._as_in(wanted, one.source.do)):
                for known in one.distorted(wanted.arguments):
                    options[form, form.given & known, known] = None
                    options[form, form.given, known] = None
        if wanted.nodes.bit_count() <= 2 * _MOST_ONE_BY_ONE:
            for node in members(wanted.nodes & self._measured & ~target.given):
                options[target, target.given, 1 << node] = None
                if target.of >> node & 1:
                    options[target, target.given, target.of ^ 1 << node] = None
            for node in members(target.given):
                options[target, target.given ^ 1 << node, target.of] = None
        for form, kept, known in options:
            whole = (form.of | form.given | known) & ~(kept | form.do)
            if (first := whole & ~known) and whole & known:
                yield self._rearranged(form, kept, budget, first, whole)
            elif first and kept != form.given:
                yield self._rearranged(form, kept, budget, whole)
        for form, kept, known in options:
            if kept == form.given and (other := known & ~(form.of | kept | form.do)):
                yield self._inverted(form, other, budget)

    def _inverted(self, form: Target, other: Nodes, budget: int) -> Inverted | None:
        if form.of & (form.true | form.false):
            return None
        forward = self._solve(form._replace(given=form.given | other), budget)
        backward = forward and self._solve(
            form._replace(of=other, given=form.given | form.of), budget
        )
        return Inverted(form, other, (forward, backward)) if forward and backward else None

    def _as_in(self, wanted: Wanted, do: Nodes) -> Target | None:
        """Return an equal probability under exactly these actions, if there is one."""
        target = wanted.target
        form = target._replace(given=(target.given | target.do) & ~do, do=do)
        return form if not target.of & do and self.wanted(form) == wanted else None

    def _rearranged(
        self, form: Target, kept: Nodes, budget: int, first: Nodes, whole: Nodes = 0
    ) -> Rearranged | None:
        """Plan the joint of `whole` as P(first | the rest) P(the rest), all given `kept`."""
        rest = whole & ~first
        joint = form._replace(given=kept, true=form.true & ~form.of, false=form.false & ~form.of)
        links = [joint._replace(of=first, given=kept | rest, odds=0)]
        if rest and not form.odds:  # the law of one side does not bear on the odds ratios
            links.append(joint._replace(of=rest))
        parts = []
        for link in links:
            if not (part := self._solve(link, budget)):
                return None
            parts.append(part)
        return Rearranged(form, kept, (first, rest) if rest else (first,), tuple(parts))
