"""From a query to its formula."""

from collections.abc import Iterator
from functools import partial

from recoverable.kernel.bits import Nodes, gather
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import gates
from recoverable.kernel.pieces import pieces
from recoverable.recover.rewrite.choose import Chooser
from recoverable.recover.rewrite.derivation import Derivation
from recoverable.recover.rewrite.districts import factorise
from recoverable.recover.rewrite.elementary import elementary
from recoverable.recover.rewrite.follow import Follower
from recoverable.recover.rewrite.identities import conditioning, total_probability
from recoverable.recover.rewrite.naming import Naming
from recoverable.recover.rewrite.odds import odds_ratio
from recoverable.recover.rewrite.terms import Terms, powers, product
from recoverable.recover.search.blocks import blocks, factor, joined
from recoverable.recover.search.search import Search
from recoverable.recover.search.windows import window
from recoverable.support.budget import Budget, SpentError
from recoverable.support.deadline import Deadline

_LARGEST_WHOLE = 48  # a joint of more variables is recovered a stretch at a time
_STRETCH = 40  # blocks
_LOCAL_STEPS = 150  # of a search that stays near its query
_RADII = (4, 12)


class Finder:
    """The search for one query's formula. A larger budget takes up where the last one stopped."""

    def __init__(self, dag: Dag, target: Target, deadline: Deadline, outcome: Nodes = 0) -> None:
        """The formula for an odds ratio is a conditional of `outcome`, where it can be."""
        self.dag, self.target, self.deadline = dag, target, deadline
        self.outcome = outcome or target.odds & -target.odds
        self.search = Search(dag, deadline)
        self._stretches: list[list[Target]] | None = None
        self._planned: list[tuple[Search, Target, int]] = []

    def formulas(self, budget: int) -> Iterator[Naming]:
        """Yield formulas, best first and still to be verified. To find none is no proof of "no"."""
        for found, terms in self.derivations(budget):
            retold = partial(elementary, terms, self.target, found)
            yield Naming(found, self.dag.index, terms.general, retold)

    def derivations(self, budget: int) -> Iterator[tuple[Derivation, Terms]]:
        """Yield those formulas with their steps, before their parts are named."""
        dag, target, search = self.dag, self.target, self.search
        if target.odds:
            if plan := search.plan(target, budget):
                for follower in (
                    Chooser(search, target, budget),
                    Follower(search, target, plain=True),
                ):
                    found = odds_ratio(follower, target, self.outcome, plan)
                    yield from _if_found(found, follower.terms)
            return
        chooser, is_large = Chooser(search, target, budget), self._is_large()
        terms, term = chooser.terms, chooser.terms.term(target)
        is_mar = (
            is_large and not gather(dag.parents, gates(dag, target.of)) & target.of & dag.partly
        )
        if not budget and (is_mar or dag.coupled):
            yield from _if_found(chooser.known(term), terms)
        if not (budget or is_large) and (past := self._long_past()):
            yield from _if_found(self._summed_from(past, terms), terms)
        plan = None
        if not is_large:
            if plan := search.plan(target, budget):
                yield from _if_found(chooser.best(term), terms)
        elif self.obstacle(budget) is None:
            yield from _if_found(self._in_stretches(terms), terms)
        elif budget and target.of & dag.indicators:
            plan = search.by_odds_ratios(target)
        if plan:
            plain = Follower(search, target, plain=True)
            yield from _if_found(plain.exactly(plain.terms.term(target), plan), plain.terms)

    def obstacle(self, budget: int) -> Target | None:
        """Return the first factor of the query that has no plan, or None if they all have."""
        if self.target.given or self.target.odds:
            return None if self.search.plan(self.target, budget) else self.target
        if self._stretches is None:
            parts = blocks(self.dag, self.target)
            self._stretches = [parts[i : i + _STRETCH] for i in range(0, len(parts), _STRETCH)]
        for stretch in self._stretches[len(self._planned) :]:
            whole = joined(stretch)
            for radius in _RADII if self._is_large() and not self.dag.selection else ():
                small, local = window(self.dag, whole, radius)
                search = Search(small, self.deadline)
                if all(search.plan(part, min(budget, 2)) for part in blocks(small, local)):
                    self._planned.append((search, local, min(budget, 2)))
                    break
            else:
                for part in stretch:
                    if not self.search.plan(part, budget):
                        return part
                self._planned.append((self.search, whole, budget))
        return None

    def _is_large(self) -> bool:
        return not self.target.given and self.target.of.bit_count() > _LARGEST_WHOLE

    def _in_stretches(self, terms: Terms) -> Derivation | None:
        groups = [joined(stretch).of for stretch in self._stretches or ()]
        found = Derivation.by(factorise(terms, terms.term(self.target), groups))
        parts = []
        for term, (search, target, budget) in zip(powers(found.expr), self._planned, strict=True):
            chooser = Chooser(search, target._replace(do=0), budget)
            if (part := chooser.blockwise(chooser.terms.term(target))) is None:
                return None
            parts.append(Derivation(term).then(part))
            terms.general |= chooser.terms.general
        found.inside(*parts)
        return found.regrouped(product(powers(found.expr)))

    def _long_past(self) -> Nodes:
        """Return the query's many ancestors, if the search would go back through them one
        by one.
        """
        dag, (of, given, do, *_) = self.dag, self.target
        past = dag.ancestors(of | given, do) & ~(dag.hidden | dag.indicators) | of | given
        if past.bit_count() <= _LARGEST_WHOLE or (of | given) & dag.indicators:
            return 0
        self.search.deadline = Budget(_LOCAL_STEPS, self.deadline)
        try:
            self.search.plan(self.target, 0)
        except SpentError:
            self.search.forget_misses()
            return past
        finally:
            self.search.deadline = self.deadline
        return 0

    def _summed_from(self, past: Nodes, terms: Terms) -> Derivation | None:
        """Derive the query as a margin of the joint of `past`, which is recovered a stretch at a
        time.
        """
        target = self.target
        joint = Finder(self.dag, target._replace(of=past, given=0), self.deadline)
        if joint.obstacle(0) or not (law := joint._in_stretches(terms)):
            return None
        asked = target._replace(of=target.of | target.given, given=0)
        if past != asked.of:
            found = Derivation.by(total_probability(terms, terms.term(asked), past ^ asked.of))
            law = found.inside(law)
        if not target.given:
            return law
        return Derivation.by(conditioning(terms, terms.term(target), target.given)).inside(law)


def _if_found(found: Derivation | None, terms: Terms) -> Iterator[tuple[Derivation, Terms]]:
    if found:
        yield found, terms


def obstacle(dag: Dag, target: Target, budget: int, deadline: Deadline) -> Target | None:
    """Return a factor of `target` that has no formula at this budget: a piece, or else a block."""
    finder = Finder(dag, target, deadline)
    block = finder.obstacle(budget)
    if block is None or block.given or block.odds:
        return block
    live = dag.ancestors(block.of, block.do)
    parts = (factor(dag, block, piece) for piece in pieces(dag, live, live & ~block.of))
    return next((part for part in parts if not finder.search.plan(part, budget)), block)
