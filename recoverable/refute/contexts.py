"""Make worlds keep to a model's forced and tied rows.

That may change what the data show, so the result is only a conjecture.
"""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import partial
from itertools import product
from math import prod

from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.context_algebra import UNNAMED
from recoverable.kernel.dag import Dag
from recoverable.kernel.worlds import Conditional, Counterexample, World
from recoverable.model.contexts import TRUTH, Context, Tie
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.refute.worlds import (
    COIN,
    MOST_BITS_IN_A_TABLE,
    UnbuildableError,
    row_at,
    states,
    with_each_world,
)

Row = tuple[Fraction, ...]


def at_values_of(dag: Dag, query: Query) -> Dag:
    """Return the graph, whose contexts note the levels that the query gives to their variables."""
    if not dag.contexts or not query.values:
        return dag
    asked = []
    for name, value in query.values.items():
        levels = dag.contexts.levels[node := dag.index[name]]
        if levels and not dag.indicators >> node & 1:
            asked.append((node, levels.index(value) if value in levels else UNNAMED))
    dag = dag.with_parents(dag.parents)
    dag.contexts = dag.contexts and dag.contexts._replace(asked=tuple(asked))
    return dag


def untied(dag: Dag) -> Dag:
    """Return the graph without its tied edges. No world of that graph breaks a tie."""
    if not dag.contexts:
        return dag
    parents = list(dag.parents)
    for tie in dag.contexts.ties:
        parents[tie.head] &= ~(1 << tie.tail)
    return dag.with_parents(parents)


def with_context_nodes(dag: Dag, found: Counterexample) -> Counterexample:
    """Add, as fair coins, the switches of the worlds' edges and what rules join to their nodes."""
    if not dag.contexts:
        return found
    nodes, before = dag.nodes(found.worlds[0]), 0
    edges = {(parent, node) for w in found.worlds for node in w for parent in w[node].parents}
    for tail, head, switch, _ in dag.contexts.ties:
        nodes |= ((dag.names[tail], dag.names[head]) in edges) << switch
    while nodes != before:
        before, reached = nodes, dag.implying(dag.implied(dag.implying(nodes)))
        for cause, _, head, _ in dag.contexts.rules:
            if reached & (1 << cause | 1 << head):
                nodes |= 1 << cause | 1 << head
    return with_each_world(found, partial(_with_coins, dag, nodes))


def _with_coins(dag: Dag, nodes: Nodes, world: World) -> World:
    names = [dag.names[node] for node in members(nodes | dag.nodes(world))]
    return {name: world.get(name, COIN) for name in names}


def keeping_to_contexts(model: Model, found: Counterexample) -> Counterexample:
    """Make each table uniform where it breaks a tie, and certain where a rule forces it."""
    present = found.worlds[0]

    def level(context: Context) -> int:
        if context.node not in present:
            raise UnbuildableError
        return found.levels.get(context.node, TRUTH).index(context.value)

    for tie in [tie for node in present for tie in model.ties_into.get(node, ())]:
        if any(tie.tail in world[tie.head].parents for world in found.worlds):
            when = level(tie.unless)
            if any(_breaks(world, tie, when) for world in found.worlds):
                size = len(states(present, tie.head))
                row = (Fraction(1, size),) * size
                found = with_each_world(found, _setting(tie.head, tie.unless.node, when, row))
    for cause, then in [rule for rule in model.rules if rule.then.node in present]:
        row = tuple([Fraction(state == level(then)) for state in states(present, then.node)])
        found = with_each_world(found, _setting(then.node, cause.node, level(cause), row))
    return found


def _settings(world: World, nodes: tuple[str, ...]) -> list[Mapping[str, int]]:
    levels = [states(world, node) for node in nodes]
    if prod(map(len, levels)) >> MOST_BITS_IN_A_TABLE:
        raise UnbuildableError
    return [dict(zip(nodes, setting, strict=True)) for setting in product(*levels)]


def _breaks(world: World, tie: Tie, when: int) -> bool:
    return any(
        row_at(world, tie.head, at) != row_at(world, tie.head, {**at, tie.tail: 0})
        for at in _settings(world, world[tie.head].parents)
        if at.get(tie.unless.node, when) == when
    )


def _setting(node: str, parent: str, when: int, row: Row) -> Callable[[World], World]:
    """Return the change that gives a node's table this `row` wherever `parent` is at `when`."""

    def change(world: World) -> World:
        parents = tuple(dict.fromkeys([*world[node].parents, parent]))
        settings = _settings(world, parents)
        rows = [row if at[parent] == when else row_at(world, node, at) for at in settings]
        return {**world, node: Conditional(parents, tuple(rows))}

    return change
