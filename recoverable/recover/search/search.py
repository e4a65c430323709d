"""The search for a plan. It grows outward from the query, with dearer moves as budget allows."""

from collections.abc import Iterator
from functools import reduce
from itertools import takewhile
from operator import or_

from recoverable.kernel.algebra import Monomial, probability
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import behind_gates, gates, in_population, is_observable
from recoverable.kernel.pieces import piece_around, pieces, pieces_mentioning, scope, split
from recoverable.recover.implications import first_to_force, forcing, may_be_impossible, settled
from recoverable.recover.search.blocks import factor
from recoverable.recover.search.moves import (
    FEW_PIECES,
    by_bayes,
    by_chain_rule,
    by_complement,
    from_district,
    from_population,
    piecewise,
    unveiled,
    with_hiding,
)
from recoverable.recover.search.plans import (
    Cases,
    ChainRule,
    Complement,
    Found,
    Goal,
    Implied,
    Normalised,
    Plan,
    Product,
    Read,
    Weighed,
)
from recoverable.recover.search.weigh import Weighing
from recoverable.support.deadline import Deadline

_ONE = Found(Product(Target(0), (), ()), 0)
_IN_PROGRESS = 1 << 30
_FEW_SUMMED = 6
_WIDE = 14  # nodes in one term
_MOST_FREED = 6  # odds ratios are exponential in the indicators of one district


def goal_of(dag: Dag, target: Target) -> Goal:
    """Return the goal whose plan gives `target`, up to a factor free of its head."""
    asked = target.of | target.given
    loose = (target.of | (target.given | target.do) & ~target.false) & dag.indicators
    return Goal(dag.ancestors(asked, target.do), asked, target.of, loose, target.odds)


def is_too_wide(plan: Plan) -> bool:
    """Say whether the plan starts from a term that nobody could read or estimate."""
    return isinstance(plan, Weighed) and plan.kept.bit_count() > 3 * _WIDE


class Search:
    """Goals met and missed on one graph."""

    def __init__(self, dag: Dag, deadline: Deadline) -> None:
        self.dag, self.deadline = dag, deadline
        self._met: dict[tuple[Nodes, Nodes, Nodes, Nodes], list[Found]] = {}
        # For each `loose`, the largest budget that was not enough. More `loose` are harder still.
        self._missed: dict[tuple[Nodes, Nodes, Nodes, Nodes], dict[Nodes, int]] = {}
        self._narrow: dict[Goal, Goal] = {}
        self._values: dict[Target, Monomial] = {}
        self._open: set[Target] = set()

    def forget_misses(self) -> None:
        """Forget the goals missed.

        After a search is cut short, its open goals would count as such.
        """
        self._missed.clear()

    def probability(self, target: Target) -> Monomial:
        """Return the monomial of `target`, which is worked out once."""
        if (value := self._values.get(target)) is None:
            value = self._values[target] = probability(self.dag, target)
        return value

    def one_term(self, target: Target, keep: Nodes = 0) -> Target | None:
        """Return an equal probability that the data show, with no needless condition outside
        `keep`.
        """
        dag, value, of, given = self.dag, self.probability(target), target.of, keep | target.of
        for piece in value:
            given |= piece.free | piece.true | piece.false
        plain = Target(of, given & ~of, 0, target.true & given, target.false & given)
        needed = gates(dag, given)
        # A gate that is there already must be open, or some condition might not occur.
        if (
            not needed & given & ~(plain.true | plain.false)
            and not needed & plain.true & dag.indicators
        ):
            term = behind_gates(dag, plain, needed & ~given)
            if is_observable(dag, term) and self.probability(term) == value:
                return term
        return plain if self.shows(plain) and self.probability(plain) == value else None

    def shows(self, term: Target) -> bool:
        """Say whether the data give the probability as it stands, at all values."""
        dag = self.dag
        is_shown = is_observable(dag, term) or in_population(dag, term)
        return is_shown and not (dag.coupled and may_be_impossible(dag, term))

    def plan(self, target: Target, budget: int) -> Plan | None:
        """Return a plan for `target` up to a factor free of its head, at the smallest budget
        possible.
        """
        if target in self._open:  # a complement and a split by cases can lead back to each other
            return None
        self._open.add(target)
        try:
            return self._plan(target, budget)
        finally:
            self._open.remove(target)

    def _plan(self, target: Target, budget: int) -> Plan | None:
        if self.is_tangled(target):
            return self._untangled(target, budget)
        goal = goal_of(self.dag, target)
        for allowed in range(budget + 1):
            if found := self.solve(goal, allowed):
                return found.plan
            if plan := self._all_but_those_who_stay(target, allowed):
                return plan
        if not budget or not target.of & self.dag.indicators:
            return None
        return self.by_odds_ratios(target) or self._where_seen(target, budget)

    def is_tangled(self, target: Target) -> bool:
        """Say whether `=>` bears on the indicators of `target`."""
        dag, asked = self.dag, target.of | target.given
        if not (asked | target.do) & dag.coupled:
            return False
        implied = forcing(dag, target.false & asked, target.do) & ~(asked | target.do)
        return bool(first_to_force(dag, target) or implied)

    def _untangled(self, target: Target, budget: int) -> Plan | None:
        """Settle what `=>` implies, and go by cases until every pattern left can occur."""
        dag, (of, given, _, true, false, _) = self.dag, target

        def exactly(*parts: Target) -> tuple[Plan, ...]:
            plans = list(takewhile(bool, (self.plan(part, budget) for part in parts)))
            pairs = zip(parts, plans if len(plans) == len(parts) else (), strict=False)
            return tuple([Normalised(part, plan) for part, plan in pairs if plan])

        if self.one_term(target):
            return Read(target)
        known = settled(dag, target)
        if known is None or not known.rest.of:
            return Implied(target, ())
        if known.rest != target._replace(
            true=true & (of | given | target.do), false=false & (of | given | target.do)
        ):
            return Implied(target, plans) if (plans := exactly(known.rest)) else None
        live = dag.ancestors(of, target.do)
        parts = [] if given else split(dag, live, live & ~of)
        groups = [piece for piece, arguments in parts if arguments & dag.coupled]
        groups[:0] = filter(None, [sum([piece for piece, _ in parts]) - sum(groups)])
        if len(groups) > 1:
            plans = exactly(*[factor(dag, target, group) for group in groups])
            return (
                Product(target, plans, tuple([group & of for group in groups])) if plans else None
            )
        first = first_to_force(dag, target)
        if first & false:
            plans = exactly(
                target._replace(of=of ^ first, given=given | first), target._replace(of=first)
            )
            return ChainRule(target, plans) if plans else None
        if first & ~true:
            plans = exactly(
                target._replace(false=false | first), target._replace(true=true | first)
            )
            return Cases(target, plans, first) if plans else None
        return None

    def _all_but_those_who_stay(self, target: Target, budget: int) -> Plan | None:
        """Plan a blank that others imply as a complement, since it may begin at any of them."""
        dag, (of, given, do, true, false, odds) = self.dag, target
        ends = (of | given) & ~false & dag.coupled
        if odds or not forcing(dag, ends) & ~(of | given):
            return None
        self.deadline.check()
        last = 1 << ends.bit_length() - 1
        joint = target._replace(of=of | last, given=given & ~last)
        stayed = joint._replace(true=true & ~last, false=false | last)
        everyone = Target(of & ~last, joint.given, do, true & ~last, false)
        whole = self.plan(everyone, budget) if everyone.of else _ONE.plan
        if not whole or not (seen := self.plan(stayed, budget)):
            return None
        return Complement(joint, last, Normalised(stayed, seen), Normalised(everyone, whole))

    def _where_seen(self, target: Target, budget: int) -> Plan | None:
        """Plan P(y, M=false) = P(y | M=false) P(M=false), which asks nothing of the other rows."""
        seen = target.of & target.false
        if not seen or seen == target.of:
            return None
        rest = target._replace(of=target.of ^ seen, given=target.given | seen)
        chance = target._replace(of=seen)
        first = self.plan(rest, budget)
        second = first and self.plan(chance, budget)
        if not first or not second:
            return None
        return ChainRule(target, (Normalised(rest, first), Normalised(chance, second)))

    def by_odds_ratios(self, target: Target) -> Plan | None:
        """Plan by odds ratios.

        This finds the full law whenever no colluding path joins a variable to its indicator.
        """
        goal = self._narrowed(goal_of(self.dag, target))
        found = Weighing(self, goal, odds_ratios=True).run(0, -1)
        plan = found.plan if found else None
        return plan if isinstance(plan, Weighed) and plan.freed else None

    def alternatives(self, target: Target, budget: int) -> list[Plan]:
        """Return plans like `plan`'s that begin differently, and so read differently."""
        dag = self.dag
        first = self.plan(target, budget)
        if first is None:
            return []
        if self.is_tangled(target):
            return [first]
        goal = self._narrowed(goal_of(dag, target))
        weighing = Weighing(self, goal)
        attempts = [weighing.run(0, -1)]
        veiled = goal.summed & ~dag.hidden
        mediators = veiled & dag.descendants(target.do)
        if 0 < mediators.bit_count() <= 3 * _WIDE:
            attempts.append(unveiled(self, goal, mediators, 0))
        if weighing.kept.bit_count() > _WIDE and veiled & weighing.kept:
            attempts.append(unveiled(self, goal, veiled & weighing.kept, 0))
        plans = [*[found.plan for found in attempts if found], first]
        if 0 < goal.loose.bit_count() <= _MOST_FREED and (odds := self.by_odds_ratios(target)):
            plans.append(odds)
        return list(dict.fromkeys([plan for plan in plans if not is_too_wide(plan)] or plans))

    def _narrowed(self, goal: Goal) -> Goal:
        """Return the goal without the tables that sum to 1 or do not bear on its varying nodes."""
        if (narrow := self._narrow.get(goal)) is None:
            dag = self.dag
            nodes, kept, varying, loose, odds = goal
            if nodes & ~kept:
                nodes = dag.ancestors(kept, ~nodes)
            nodes = goal.bearing(dag, nodes, nodes & ~kept)
            loose &= scope(dag, nodes, nodes & ~kept)
            narrow = self._narrow[goal] = Goal(nodes, kept & nodes, varying, loose, odds)
        return narrow

    def conditional(self, goal: Goal, budget: int) -> Found | None:
        """Return a plan for the goal divided by its sum over the varying nodes, or None."""
        nodes, kept, varying, loose, _ = goal
        if varying & self.dag.selection:
            return None  # nothing is known of the rows that are left out
        loose |= varying & self.dag.indicators
        found = self.solve(Goal(nodes, kept, varying, loose), budget)
        if found is None:
            return None
        held = self.dag.parents_outside(nodes)
        target = Target(varying, kept & ~varying, held)
        return Found(Normalised(target, found.plan), found.stuck)

    def solve(self, goal: Goal, budget: int) -> Found | None:
        """Return a plan that meets the goal within the budget, or None. Both are remembered."""
        nodes, kept, varying, loose, odds = goal = self._narrowed(goal)
        if not nodes:
            return _ONE
        met = self._met.setdefault(key := (nodes, kept, varying, odds), [])
        for known in met:
            if not known.stuck & loose:
                return known
        if budget and self._is_all_seen(nodes):
            budget = 0  # nothing is missing, so the cheap moves are complete
        missed = self._missed.setdefault(key, {})
        for fewer, spent in missed.items():
            if spent >= budget and not fewer & ~loose:
                return None
        self.deadline.check()
        missed[loose] = _IN_PROGRESS
        hopeless = not odds and self._hopeless(goal)
        found = None if hopeless else next(filter(None, self._attempts(goal, budget)), None)
        if found:
            met.append(found)
            del missed[loose]
        elif not hopeless:
            missed[loose] = budget
        return found

    def _is_all_seen(self, nodes: Nodes) -> bool:
        dag = self.dag
        return not (dag.selection or dag.ancestors(nodes) & (dag.partly | dag.coupled))

    def _hopeless(self, goal: Goal) -> bool:
        """Say whether a district ties a variable to its own indicator, where that matters."""
        dag = self.dag
        nodes, kept, varying, loose, _ = goal
        tabled = reduce(or_, dag.population, 0)
        for node in members(kept & varying & dag.partly & ~tabled):
            if dag.indicator_of[node] & dag.children[node] & ~nodes:
                return True
        arguments = scope(dag, nodes, goal.summed) & ~tabled
        for node in members(dag.indicators_for(arguments) & loose):
            near = pieces_mentioning(dag, 1 << node, nodes, dag.hidden)
            if scope(dag, near, dag.hidden) & dag.masked_by[node] & arguments:
                return True
        return False

    def _attempts(self, goal: Goal, budget: int) -> Iterator[Found | None]:
        """Yield the moves, cheapest first. A dearer one passes on a smaller budget."""
        dag = self.dag
        nodes, kept, varying, loose, odds = goal
        if odds:
            yield Weighing(self, goal).run(budget, budget - 1)
            for side in members(odds):
                yield self.solve(Goal(nodes, kept, varying ^ 1 << side, loose), budget)
        parts = pieces(dag, nodes, goal.summed)
        if len(parts) > 1:
            yield piecewise(self, goal, parts, budget)
            if not kept & ~varying and not (budget and len(parts) <= FEW_PIECES):
                return
        elif varying & ~kept:
            yield self.conditional(goal._replace(varying=kept), budget)
        if varying & ~kept and not varying & ~kept & dag.parents_outside(nodes):
            # A conditional has no spare factor that could mention the other varying nodes.
            yield self.conditional(goal._replace(varying=varying & kept), budget)
        weighing = Weighing(self, goal)
        yield weighing.run(budget, budget - 1)
        for table in dag.population:
            yield Weighing(self, goal, table=table).run(budget, budget - 1)
            # The rows, on just those variables for which the table can give weights.
            others = dag.all & ~(table | weighing.arguments | dag.indicators | dag.selection)
            yield Weighing(self, goal, others).run(budget, budget - 1) if budget else None
        unveilable = goal.summed & ~dag.hidden
        if self._is_all_seen(nodes):
            # Nothing is missing, and these moves are the ID algorithm, which is complete.
            if len(parts) == 1 and unveilable:
                yield unveiled(self, goal, unveilable, budget)
            elif len(parts) == 1:
                yield from self._by_district(goal, budget)
            return
        nearest = unveilable & gather(dag.parents, piece_around(dag, kept, nodes, dag.hidden))
        if not weighing.kept and nearest:  # weighing could not even begin
            yield unveiled(self, goal, nearest, budget)
        if not budget:
            return
        yield from from_population(self, goal, budget - 1)
        for more in dict.fromkeys(
            [nearest, unveilable, *[unveilable & part for part in (~dag.partly, *dag.population)]]
        ):
            yield unveiled(self, goal, more, budget - 1) if more else None
        if len(parts) == 1:
            yield from self._by_district(goal, budget - 1)
        yield from with_hiding(self, weighing, budget)
        if weighing.loose:
            yield Weighing(self, goal, odds_ratios=True).run(budget - 1, budget - 2)
        singles = unveilable if unveilable.bit_count() <= _FEW_SUMMED else nearest
        for node in members(singles):
            yield unveiled(self, goal, 1 << node, budget - 1)
        if kept & ~varying:  # a further condition helps only in a conditional
            for node in members(singles & ~dag.indicators):
                yield by_bayes(self, goal, 1 << node, budget - 1)
        yield from by_complement(self, goal, budget - 1)

    def _by_district(self, goal: Goal, budget: int) -> Iterator[Found | None]:
        if goal.kept.bit_count() > 1:
            # The last is the likeliest to fail.
            yield by_chain_rule(self, goal, [1 << n for n in members(goal.kept)[::-1]], budget)
        yield from_district(self, goal, budget)


def has_formula(dag: Dag, target: Target, budget: int, deadline: Deadline) -> bool:
    """Say whether the search finds a formula. False is no proof that there is none."""
    return Search(dag, deadline).plan(target, budget) is not None
