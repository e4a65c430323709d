"""Ways to meet a goal by meeting other goals. Each is an identity of sums and products."""

from collections.abc import Iterator

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import gates
from recoverable.kernel.pieces import piece_around, pieces_mentioning, scope
from recoverable.recover.search.plans import (
    ChainRule,
    Complement,
    Found,
    Goal,
    Product,
    Quotient,
    Solver,
    Summed,
    held_open,
)
from recoverable.recover.search.weigh import Weighing, region_of

FEW_PIECES = 16


def piecewise(solver: Solver, goal: Goal, parts: list[Nodes], budget: int) -> Found | None:
    """Plan the product of the pieces. Those that cannot be had alone may be had together."""
    _, kept, varying, loose, odds = goal
    results: list[tuple[Nodes, Found]] = []
    rest = 0
    for piece in parts:
        own = piece & kept
        found = None
        if varying & ~own:
            found = solver.conditional(Goal(piece, own, own, loose), budget)
        if not found and (kept & ~varying or len(parts) <= FEW_PIECES):
            found = solver.solve(Goal(piece, own, varying, loose, odds), budget)
        if found:
            results.append((piece, found))
        elif kept & ~varying:
            rest |= piece
        else:
            return None
    while rest:
        if together := solver.solve(Goal(rest, rest & kept, varying, loose, odds), budget):
            results = [(piece, found) for piece, found in results if not piece & rest]
            results.append((rest, together))
            break
        # With the tables of their varying parents, they may make a conditional.
        parents = gather(solver.dag.parents, rest) & varying
        more = piece_around(solver.dag, parents & goal.nodes, goal.nodes, goal.summed)
        if not more & ~rest:
            return None
        rest |= more
    results.reverse()
    plans, groups = tuple([f.plan for _, f in results]), tuple([p & kept for p, _ in results])
    return Found(Product(goal.term(solver.dag), plans, groups), _stuck([f for _, f in results]))


def unveiled(solver: Solver, goal: Goal, more: Nodes, budget: int) -> Found | None:
    """Keep `more`, and sum them afterwards."""
    nodes, kept, varying, loose, odds = goal
    wider = Goal(nodes, kept | more, varying | more, loose | more & solver.dag.indicators, odds)
    found = solver.solve(wider, budget)
    return found and Found(Summed(goal.term(solver.dag), (found.plan,), more), found.stuck)


def by_bayes(solver: Solver, goal: Goal, more: Nodes, budget: int) -> Found | None:
    """Plan P(y) = P(y, a) / P(a | y) at any value of a, which may then stand as a condition."""
    wider = goal._replace(kept=goal.kept | more)
    above = solver.solve(wider, budget)
    below = above and solver.conditional(wider._replace(varying=more), budget)
    if not above or not below:
        return None
    return Found(Quotient(goal.term(solver.dag), (above.plan, below.plan)), _stuck([above, below]))


def by_chain_rule(solver: Solver, goal: Goal, heads: list[Nodes], budget: int) -> Found | None:
    """Plan one conditional for each of `heads`, given those after it."""
    results, rest = [], goal.kept
    for head in heads:
        nodes = solver.dag.ancestors(rest, ~goal.nodes)
        found = solver.conditional(Goal(nodes, rest, head, goal.loose), budget)
        rest ^= head
        if found is None:
            return None
        results.append(found)
    return Found(
        ChainRule(goal.term(solver.dag), tuple([f.plan for f in results])), _stuck(results)
    )


def from_district(solver: Solver, goal: Goal, budget: int) -> Found | None:
    """Plan a margin of the largest district around the goal that gives it (Tian and Pearl 2002)."""
    dag = solver.dag
    arguments = scope(dag, goal.nodes, goal.summed)
    district, live = 0, dag.ancestors(goal.nodes)
    while district != (district := piece_around(dag, goal.nodes, live, dag.hidden)):
        solver.deadline.check()
        live = dag.ancestors(goal.kept, ~district)
        extras = district & ~dag.hidden & ~arguments
        anchored = scope(dag, district, dag.hidden) & ~extras
        above = dag.ancestors(arguments & district, ~district)
        if extras and not region_of(dag, goal, above, anchored, 0) & anchored & ~goal.nodes:
            loose = goal.loose | extras & dag.indicators
            whole = Goal(district, district & ~dag.hidden, goal.varying | extras, loose)
            if found := solver.solve(whole, budget):
                term = held_open(dag, whole.term(dag)._replace(of=whole.kept ^ extras), found.stuck)
                return Found(Summed(term, (found.plan,), extras), found.stuck & arguments)
    return None


def with_hiding(solver: Solver, first: Weighing, budget: int) -> Iterator[Found | None]:
    """Weigh again without some variables that brought their indicators along, or with bridges."""
    dag, goal = solver.dag, first.goal
    failed, tried = [(0, first)], set()
    for left in reversed(range(budget)):
        previous, failed = failed, []
        for unseen, weighing in previous:
            kept, cut = weighing.kept, weighing.cut
            spare = kept & ~(weighing.arguments | goal.nodes & dag.indicators | cut)
            hideable = spare & ~gates(dag, kept)
            if not dag.population:  # else a table may lack any variable
                hideable &= dag.partly | dag.indicators
            options = [(unseen | 1 << node, cut) for node in members(hideable)]
            if budget > 1:
                stuck = members(spare & weighing.stuck & gather(dag.parents, kept))
                options += [(unseen, cut | 1 << node) for node in stuck]
            for option in options:
                if option not in tried:
                    tried.add(option)
                    again = Weighing(solver, goal, *option)
                    yield again.run(left, left)
                    failed.append((option[0], again))


def with_conditions(dag: Dag, goal: Goal) -> list[Goal]:
    """Return the goal, and then the same with the law of its conditions, which it leaves out."""
    nodes, _, varying, loose, _ = goal
    live, shown = dag.ancestors(nodes), scope(dag, nodes, goal.summed)
    if live != nodes and pieces_mentioning(dag, varying, live, live & ~shown) == nodes:
        return [goal, Goal(live, shown, varying, loose)]
    return [goal]


def from_population(solver: Solver, goal: Goal, budget: int) -> Iterator[Found | None]:
    """Plan P(y, z) = P(y | z) P(z), where a population table gives P(z)."""
    for whole in with_conditions(solver.dag, goal) if solver.dag.population else ():
        for known in dict.fromkeys([whole.kept & table for table in solver.dag.population]):
            if known and known != whole.kept:
                yield by_chain_rule(solver, whole, [whole.kept ^ known, known], budget)


def by_complement(solver: Solver, goal: Goal, budget: int) -> Iterator[Found | None]:
    """Plan what holds where an indicator is true as the whole, less what holds where it
    is false.
    """
    for whole in with_conditions(solver.dag, goal) if goal.kept & goal.loose else ():
        yield from _complements(solver, whole, budget)


def _complements(solver: Solver, goal: Goal, budget: int) -> Iterator[Found]:
    dag, (nodes, kept, varying, loose, _) = solver.dag, goal
    held = dag.parents_outside(nodes)
    fixed = kept & ~varying & dag.indicators & ~loose
    for node in members(kept & loose):
        bit = 1 << node
        others = kept & ~varying & ~bit
        options = [others, others & ~dag.masked_by[node], others & ~dag.partly, fixed]
        for given in [0] if varying & held else dict.fromkeys(options):
            head, rest = kept & ~(given | bit), loose & ~bit
            if not head:
                continue
            seen = solver.conditional(Goal(nodes, kept, head, rest), budget)
            chance = seen and solver.conditional(Goal(nodes, given | bit, bit, loose), budget)
            whole = chance and solver.conditional(Goal(nodes, kept ^ bit, head, rest), budget)
            if seen and chance and whole:
                target = Target(head | bit, given, held)
                plan = Complement(
                    target, bit, ChainRule(target, (seen.plan, chance.plan)), whole.plan
                )
                yield Found(plan, _stuck([seen, chance, whole]) & ~bit)


def _stuck(results: list[Found]) -> Nodes:
    stuck = 0
    for found in results:
        stuck |= found.stuck
    return stuck
