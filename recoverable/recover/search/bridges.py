"""Plans that set an indicator to true without knowing its propensity."""

from recoverable.kernel.bits import Nodes, gather
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import gates
from recoverable.kernel.pieces import piece_around, pieces_mentioning, scope
from recoverable.recover.facts import Bridgeable, Switchable
from recoverable.recover.search.plans import Bridged, ChainRule, Goal, Solver, Switched


def needed_by_bridges(dag: Dag, kept: Nodes, cut: Nodes) -> tuple[Nodes, Nodes]:
    """Return what must be kept as well: the arguments of the weights, and some indicators at false.

    An equation must see the neighbours of the hidden variables. Where a neighbour's indicator
    depends on those variables, or enters the equation, the rows must have it at false too.
    """
    live = dag.ancestors(kept | cut)
    variables = gather(dag.masked_by, cut) & live
    neighbours = scope(dag, pieces_mentioning(dag, variables, live, dag.hidden), dag.hidden)
    dependent = piece_around(dag, gather(dag.children, variables), dag.all, dag.hidden)
    changed = piece_around(dag, gather(dag.children, cut) & live, live, dag.hidden)
    weighted = scope(dag, changed, dag.hidden)
    return weighted, gates(dag, neighbours) & (dependent | neighbours | weighted)


def bridge(solver: Solver, kept: Nodes, stuck: Nodes, cut: Nodes, budget: int) -> Bridged | None:
    """Plan P(kept | do(cut=true)) with `stuck` at false, by weights that solve an equation."""
    dag = solver.dag
    indicator = 1 << cut.bit_length() - 1
    others = cut ^ indicator
    fact = Bridgeable(dag, indicator, kept, others)
    if not fact.holds() or dag.descendants(cut) & dag.selection:
        return None
    variables, _, nodes = fact.parts()
    shown = nodes & ~dag.hidden
    loose = dag.indicators & ~(stuck | indicator)
    kernel = solver.conditional(Goal(nodes, shown, variables, loose), budget)
    mean = kernel and solver.solve(
        Goal(nodes, shown & ~variables, indicator, loose | indicator), budget
    )
    if not kernel or not mean:
        return None
    blank = seen = None
    if others:
        blank = bridge(solver, kept | indicator, stuck, others, budget)
        seen = bridge(solver, kept | indicator | variables, stuck | indicator, others, budget)
        if not blank or not seen:
            return None
    return Bridged(indicator, kernel.plan, mean.plan, blank, seen)


def switch(solver: Solver, kept: Nodes, stuck: Nodes, cut: Nodes, budget: int) -> Switched | None:
    """Plan the same as `bridge` for one indicator, where the tables that it changes can be had."""
    dag = solver.dag
    fact = Switchable(dag, cut, kept)
    if cut & cut - 1 or dag.selection or not fact.holds():
        return None
    changed, more = fact.parts()
    whole, closed, shown = kept | more | cut, stuck | cut, changed & ~dag.hidden
    if not more or (cut | more | shown) & dag.coupled:
        return None
    loose = dag.indicators & ~stuck
    tables = solver.conditional(Goal(changed, shown, shown, loose), budget)
    rows = Goal(dag.ancestors(whole), whole, whole & ~closed, loose & ~cut)
    rest = tables and solver.conditional(rows, budget)
    share = rest and solver.conditional(Goal(dag.ancestors(closed), closed, closed, 0), budget)
    if not tables or not rest or not share:
        return None
    return Switched(cut, ChainRule(Target(whole), (rest.plan, share.plan)), tables.plan)
