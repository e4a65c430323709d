"""Implied blanks and selection: made plain for the search, and put back for the answer.

`M_a => M_b` says that M_b is true if M_a is, and otherwise follows a positive table. The search
sees that table alone. It also sees the selection node as one more indicator, which blanks the
whole row, and so is at level 1 in the rows that are left out.
"""

from dataclasses import replace
from fractions import Fraction

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.worlds import Conditional, Counterexample, World
from recoverable.refute.worlds import COIN, with_each_world

_FORCED = (Fraction(0), Fraction(1))


def all_gates(dag: Dag) -> Nodes:
    """Return the nodes that decide what a row shows: the indicators, and the selection node."""
    return dag.indicators | dag.selection


def blanked_by(dag: Dag, closed: Nodes) -> Nodes:
    """Return the nodes that no row shows once these gates are closed."""
    if closed & dag.selection:
        return dag.all & ~dag.hidden & ~dag.selection
    return gather(dag.masked_by, dag.implied(closed))


def closable(dag: Dag, target: Target) -> Nodes:
    """Return the gates that may be closed in the rows that the query is about."""
    return all_gates(dag) & ~dag.implying(target.false)


def mixes_rows(dag: Dag, target: Target) -> bool:
    """Say whether the query holds one end of a `=>` without the other, or acts on one.

    Its rows then mix forced blanks with free ones, and a difference between worlds may cancel.
    """
    asked = (target.of | target.given | target.do) & dag.coupled
    return bool(dag.implying(asked) & ~target.of)


def restored(dag: Dag, target: Target, found: Counterexample) -> Counterexample:
    """Return the counterexample with every indicator that `=>` ties to it, and with selection at
    its true levels.
    """
    present = dag.nodes(found.worlds[0])
    if not present & (dag.coupled | dag.selection):
        return found
    asked = target.of | target.given
    wanted = gather(dag.indicator_of, present) | asked
    needed, before = present & dag.coupled, 0
    while needed != before:
        needed, before = dag.implying(needed | dag.implied(needed) & wanted), needed
    true = dag.nodes([name for name, level in found.at.items() if level]) | target.true
    at = {**found.at, **dict.fromkeys(dag.named(dag.implied(true & needed) & asked), 1)}
    return with_each_world(replace(found, at=at), lambda world: _restored(dag, world, needed))


def _restored(dag: Dag, world: World, indicators: Nodes) -> World:
    tables = dict(world)
    for node in members(indicators):
        parents, rows = world.get(dag.names[node], COIN)
        forcing = dag.named(dag.forced_by[node])
        forced = (_FORCED,) * len(rows) * (2 ** len(forcing) - 1)
        tables[dag.names[node]] = Conditional(forcing + parents, rows + forced)
    for name in tables.keys() & dag.named(dag.selection):
        tables[name] = tables[name]._replace(rows=tuple([row[::-1] for row in tables[name].rows]))
    return {name: tables[name] for name in sorted(tables, key=dag.index.__getitem__)}
