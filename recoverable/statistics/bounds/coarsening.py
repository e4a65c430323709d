"""Which blanks and treatments the graph lets us adjust for, and which must be taken at their worst.

The data are read as a monotone coarsening (Tsiatis 2006). A row shows its outcome once it has
passed some steps: each gate is open, and each treatment is the one asked about. A step is
*ignorable* if it is independent of the outcome, given what the rows that got so far all show. Those
who pass it then stand for those who do not. That needs no such assumption about the other steps,
where those who fail are filled in at their worst.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from recoverable.graph.separation import separated
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import gates

_MOST_STEPS = 60


class Step(NamedTuple):
    """`nodes` are ignorable `given` these variables, or are not if that is None."""

    nodes: Nodes
    given: Nodes | None


class Coarsening(NamedTuple):
    """`target` is the query with no needless action. It is the same where `opened` are open.

    If the sample's selection is not among those, the mean is over the population's `table`, and
    the first step takes its rows to the sample's. With no table, nothing is known.
    """

    target: Target
    opened: Nodes
    steps: Sequence[Step] = ()
    table: int | None = None

    @property
    def ignorable(self) -> Nodes:
        return sum([step.nodes for step in self.steps if step.given is not None])

    @property
    def covariates(self) -> Nodes:
        return reduce(or_, [step.given or 0 for step in self.steps], 0)


def coarsening_of(
    dag: Dag, target: Target, tables: Sequence[Nodes], cost: Callable[[int], float]
) -> Coarsening:
    """Return which blanks and treatments to adjust for, and which to take at their worst.

    `tables` are the population's. `cost` is the share of the rows that fail a step.
    """
    target = _with_fewer_actions(dag, target)
    coarsening = Coarsening(target, _needless_gates(dag, target))
    if dag.selection & ~coarsening.opened:
        coarsening = _from_population(dag, target, tables)
        if not coarsening.ignorable:
            return coarsening
    wanted = _own_steps(dag, target)
    allowed = _reasons(dag, wanted | target.of | target.given) & ~(target.of | target.given)
    if allowed.bit_count() > _MOST_STEPS:
        allowed &= wanted | sum([1 << n for n in sorted(members(allowed), key=cost)[:_MOST_STEPS]])
    best = _run(dag, coarsening, allowed, cost)
    for node in sorted([n for h in best.steps for n in members(h.nodes & ~wanted)], key=cost)[::-1]:
        other = _run(dag, coarsening, allowed & ~(1 << node), cost)
        if not best.ignorable & wanted & ~other.ignorable:
            best, allowed = other, allowed & ~(1 << node)
    return best


def _with_fewer_actions(dag: Dag, target: Target) -> Target:
    """By rules 3 and 2 of the do-calculus."""
    of, given, do = target[:3]
    for node in members(do):
        bit, others = 1 << node, do & ~(1 << node)
        if not dag.ancestors(of | given, cut=others) & bit:
            do = others
        elif separated(dag, of, bit, given | others, no_in=others, no_out=bit):
            given, do = given | bit, others
    return target._replace(given=given, do=do)


def _own_steps(dag: Dag, target: Target) -> Nodes:
    return gates(dag, target.of | target.given | target.do) | target.do


def _needless_gates(dag: Dag, target: Target) -> Nodes:
    """An odds ratio is the same behind a gate that is independent of either of its variables."""
    of, given, do = target[:3]
    sides = [1 << node for node in members(of)] if target.odds else [of]
    waiting = _own_steps(dag, target) & ~(of | given | dag.descendants(do))
    opened = 0
    while True:
        choices = [dag.implying(1 << node) | dag.selection for node in members(waiting & ~opened)]
        for more in (choice & ~opened for choice in choices if not choice & ~waiting):
            if any(separated(dag, s, more, given | opened | of & ~s, no_out=do) for s in sides):
                opened |= more
                break
        else:
            return opened


def _from_population(dag: Dag, target: Target, tables: Sequence[Nodes]) -> Coarsening:
    asked = target.of | target.given
    nodes = dag.selection | dag.ancestors(dag.selection) & target.do
    best = Coarsening(target, 0)
    for place in sorted(range(len(tables)), key=lambda place: (tables[place] & asked).bit_count()):
        usable = tables[place] & ~dag.descendants(target.do)
        needed = _adjustment(dag, target, nodes, 0, 0, usable)
        if needed is not None and not (more := gates(dag, needed | nodes) & ~nodes):
            return Coarsening(target, 0, [Step(nodes, needed)], place)
        if needed is not None and not more & (asked | dag.descendants(target.do & ~nodes)):
            needed = _adjustment(dag, target, nodes | more, 0, 0, _shown(dag, usable, nodes | more))
            if needed is not None:
                return Coarsening(target, 0, [Step(nodes | more, needed)], place)
        best = Coarsening(target, 0, [Step(dag.selection, None)], place)
    return best


def _reasons(dag: Dag, nodes: Nodes) -> Nodes:
    """The indicators and `nodes` that bear on these, on their causes' being seen, and so on."""
    found = nodes
    while more := dag.ancestors(found | gates(dag, found)) & ~found:
        found |= more
    return found & (dag.indicators | nodes)


def _run(dag: Dag, start: Coarsening, allowed: Nodes, cost: Callable[[int], float]) -> Coarsening:
    """Take an ignorable step where there is one, and else the cheapest."""
    target, steps = start.target, list(start.steps)
    wanted, needed = _own_steps(dag, target), len(steps)
    passed = start.opened | sum([step.nodes for step in steps])
    past = (steps[0].given or 0) if steps else 0
    while wanted & allowed & ~passed:
        untouched = ~dag.descendants(target.do & ~passed)
        usable = _shown(dag, dag.all & untouched & ~target.do, passed)
        ready = [
            1 << node
            for node in sorted(members(allowed & ~passed), key=cost)
            if not (dag.implying(1 << node) | dag.lineage[node] & target.do | gates(dag, 1 << node))
            & ~(passed | 1 << node)
        ]
        if not ready:
            break
        step = Step(ready[0], None)
        for node in sorted(ready, key=lambda node: not node & wanted):
            if (given := _adjustment(dag, target, node, passed, past, usable)) is not None:
                step, past = Step(node, given), given
                break
        steps.append(step)
        passed |= step.nodes
        if step.given is not None and step.nodes & wanted:
            needed = len(steps)
    return start._replace(steps=steps[:needed])


def _shown(dag: Dag, nodes: Nodes, passed: Nodes) -> Nodes:
    variables = nodes & ~(dag.hidden | dag.indicators | dag.selection)
    return sum([1 << n for n in members(variables) if not gates(dag, 1 << n) & ~passed])


def _adjustment(
    dag: Dag, target: Target, nodes: Nodes, passed: Nodes, past: Nodes, usable: Nodes
) -> Nodes | None:
    """The `past` with as little more as makes `nodes` ignorable, in the graph where the treatments
    are split from their effects (Richardson and Robins 2013). Only ancestors can help.
    """
    asked = target.of | target.given

    def suffices(given: Nodes) -> bool:
        return separated(dag, asked & ~given, nodes, given | passed, no_out=target.do)

    given = past | usable & dag.ancestors(asked | nodes | past | passed)
    if not asked & ~given or not suffices(given):
        return None
    for node in members(given & ~past & ~asked):
        if suffices(given & ~(1 << node)):
            given &= ~(1 << node)
    return given
