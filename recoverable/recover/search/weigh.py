"""Meet a goal by weighting: start from an observed margin, and divide out what is in the way."""

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import gates
from recoverable.kernel.pieces import piece_around, pieces, pieces_of_margin, scope
from recoverable.recover.implications import forced, forcing
from recoverable.recover.search.bridges import bridge, needed_by_bridges, switch
from recoverable.recover.search.plans import (
    Bridged,
    Fixing,
    Found,
    Goal,
    Solver,
    Switched,
    Weighed,
    held_open,
)


def region_of(dag: Dag, goal: Goal, live: Nodes, anchored: Nodes, extras: Nodes) -> Nodes:
    """Return the nodes of `live` whose tables end up in one piece with the goal's varying nodes.

    `anchored` nodes cannot be summed. `extras` are summed if their own table is reached, and
    are otherwise left as conditions. All other nodes are summed.
    """
    parents, children = dag.parents, dag.children
    unseen = live & ~(anchored | extras)
    sources = goal.varying & ~unseen
    sources = goal.bearing(dag, live, unseen) if goal.odds else sources | gather(children, sources)
    region = frontier = (sources | goal.nodes) & live
    while frontier:
        near = gather(parents, frontier) & unseen | gather(children, frontier & ~anchored)
        frontier = near & live & ~region
        region |= frontier
    return region


class Weighing:
    """One greedy attempt, in which the nodes of `unseen` are never kept.

    The indicators in `cut` are set to true by bridges. With `table`, it starts from that
    population table in place of the rows.

    An *offender* is a stuck indicator, or an argument of the goal, whose table does not belong
    to the goal and yet bears on its varying nodes.
    """

    def __init__(
        self,
        solver: Solver,
        goal: Goal,
        unseen: Nodes = 0,
        cut: Nodes = 0,
        odds_ratios: bool = False,
        table: Nodes = 0,
    ) -> None:
        self.solver, self.goal, self.cut = solver, goal, cut
        self.dag = dag = solver.dag
        self.arguments = scope(dag, goal.nodes, goal.summed)
        self.loose = goal.loose | goal.summed & dag.indicators | cut
        # A variable is left unseen to spare its indicator, unless others need that at false.
        spared = dag.indicators_for(unseen) & ~gates(dag, self.arguments)
        self.loose |= spared & ~self.arguments
        closed = unseen if odds_ratios else unseen | self.loose
        if dag.coupled:  # what a closed gate implies is closed too
            closed |= forced(dag, unseen | self.loose)
            unseen |= forced(dag, self.loose & self.arguments)
        self.unseen = unseen | dag.hidden | gather(dag.masked_by, closed & dag.indicators)
        if table:
            self.unseen = dag.all & ~table
        self.odds_ratios, self.table = odds_ratios, table
        self.kept = self.stuck = 0
        self._start_again()

    def _start_again(self) -> None:
        self.fixings: list[Fixing] = []
        self.divided = self.cut
        # Tables that share a summed node with a divisor: it is wrong once one of them is live.
        self.must_stay_out: Nodes = 0
        self.inexact = False

    def run(self, budget: int, whole_budget: int) -> Found | None:
        """Return a plan by weighting, or None.

        `budget` goes to conditionals; whole pieces are tried if `whole_budget` is 0 or more.
        """
        dag, goal = self.dag, self.goal
        if self.arguments & self.unseen:
            return None
        self._keep(self.arguments, 0)
        while True:
            self.solver.deadline.check()
            if self.stuck & (self.loose | self.unseen):
                return None
            live = dag.ancestors(self.arguments | self.stuck, self.divided)
            if live & self.must_stay_out:
                self._start_again()
                continue
            extras, region, offenders = self._survey(live)
            if not offenders:
                if self.odds_ratios and (clash := self._clashing_pieces()):
                    if self._keep(scope(dag, clash & self.kept, 0) & ~self.unseen, 0):
                        continue
                    return None
                if self.cut:
                    if known := switch(
                        self.solver, self.kept & ~self.cut, self.stuck, self.cut, budget
                    ):
                        return self._finish(extras & (region | ~live), known)
                    weighted, seen = needed_by_bridges(dag, self.kept, self.cut)
                    seen &= ~(self.loose | self.unseen)
                    if self._keep(weighted & ~self.unseen | seen, seen):
                        continue
                    by = bridge(self.solver, self.kept & ~self.cut, self.stuck, self.cut, budget)
                    return self._finish(extras & (region | ~live), by) if by else None
                return self._finish(extras & (region | ~live))
            if not (
                self._divide_by_conditional(offenders, live, budget)
                or self._keep(scope(dag, self._piece(offenders, live), self.unseen), 0)
                or self._divide_by_conditional(region & extras & ~goal.nodes, live, budget)
                or (whole_budget >= 0 and self._divide_by_piece(offenders, live, whole_budget))
                or self._keep(gather(dag.parents, region & extras) & ~self.unseen, 0)
            ):
                return None

    def _survey(self, live: Nodes) -> tuple[Nodes, Nodes, Nodes]:
        """Return the kept nodes that may be summed, the goal's region, and the offenders in it."""
        anchored = self.arguments | self.stuck
        extras = self.kept & ~anchored & ~self.divided
        region = region_of(self.dag, self.goal, live, anchored | self.divided, extras)
        return extras, region, region & anchored & ~self.goal.nodes

    def _piece(self, start: Nodes, live: Nodes) -> Nodes:
        return piece_around(self.dag, start, live, self.unseen)

    def _keep(self, nodes: Nodes, stuck: Nodes) -> bool:
        """Keep `nodes` with their gates, and say whether that changed anything."""
        dag = self.dag
        needed = 0 if self.table else gates(dag, nodes)
        kept = self.kept | nodes | needed
        stuck |= self.stuck | needed & ~self.loose
        if dag.coupled:  # with these false, every pattern of the kept indicators can occur
            stuck = dag.implying(stuck | kept & forcing(dag, kept))
            kept |= stuck
        if kept == self.kept and stuck == self.stuck:
            return False
        self.kept, self.stuck = kept, stuck
        if self.inexact:  # a divisor's spare factor may mention the newcomers
            self._start_again()
        return True

    def _divide_by_conditional(self, candidates: Nodes, live: Nodes, budget: int) -> bool:
        for node in reversed(members(candidates)):
            bit = 1 << node
            piece = self._piece(bit, live)
            if self.dag.children[node] & piece:
                continue
            part = Goal(piece, piece & ~self.unseen, bit, self.loose)
            if found := self.solver.conditional(part, budget):
                self._divide(found, piece, bit)
                return True
        return False

    def _divide_by_piece(self, offenders: Nodes, live: Nodes, budget: int) -> bool:
        varying = self.goal.varying | self.kept & ~(self.arguments | self.stuck)
        for piece in reversed(pieces(self.dag, self._piece(offenders, live), self.unseen)):
            if piece & self.goal.nodes:
                continue
            part = Goal(piece, piece & ~self.unseen, varying, self.loose, self.goal.odds)
            if found := self.solver.solve(part, budget):
                self.inexact |= self._divide(found, piece, piece)
                return True
        return False

    def _divide(self, found: Found, piece: Nodes, removed: Nodes) -> bool:
        inexact = self.inexact
        family, district = scope(self.dag, piece, self.unseen), piece & ~self.unseen
        if self._keep(family, found.stuck) and inexact:
            return False
        self.must_stay_out |= gather(self.dag.children, piece & self.unseen) & ~piece
        self.fixings.append(Fixing(removed & district, district, family ^ district, found.plan))
        self.divided |= removed
        return True

    def _freed(self) -> Nodes:
        return 0 if self.table else self.dag.indicators_for(self.kept) & ~self.stuck

    def _clashing_pieces(self) -> Nodes:
        """Return the pieces of P(kept) that mention both a freed indicator and one of its
        variables.
        """
        dag, freed = self.dag, self._freed()
        clash = 0
        for piece, arguments in pieces_of_margin(dag, self.kept, freed):
            if dag.indicators_for(arguments) & arguments & freed:
                clash |= piece
        return clash

    def _spare(self, summed: Nodes) -> Nodes:
        """Return the summed nodes that would not bear on the goal if they were conditions."""
        if not summed & ~self.goal.nodes or self.cut:
            return 0
        live = self.dag.ancestors(self.kept, self.divided)
        _, region, offenders = self._survey(live)
        return (
            0 if offenders or live & self.must_stay_out else summed & ~(region | self.goal.varying)
        )

    def _finish(self, summed: Nodes, bridged: Bridged | Switched | None = None) -> Found:
        kept, fixed = self.kept & ~self.cut, self.divided & self.kept | self.cut
        term = held_open(self.dag, Target(kept & ~(summed | fixed), 0, fixed, self.cut), self.stuck)
        fixings, spare, varying = tuple(self.fixings), self._spare(summed), self.goal.varying
        plan = Weighed(term, kept, fixings, summed, spare, varying, self._freed(), bridged)
        return Found(plan, self.stuck & self.arguments)
