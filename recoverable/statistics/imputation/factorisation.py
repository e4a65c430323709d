"""Which nodes each regression must have, once hidden and unused nodes are summed out."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, compile_model
from recoverable.model.contexts import Context, Rule, Tie
from recoverable.model.mgraph import Model, build_graph


class Node(NamedTuple):
    """A variable or an indicator. `ties` has the contexts in which a parent has no effect on it.

    A recorded time stands for its `status` too.
    """

    name: str
    is_indicator: bool
    parents: tuple[str, ...]
    ties: Mapping[str, Sequence[Context]]
    rules: tuple[Rule, ...]
    status: str | None


def factorise(
    model: Model,
    order: Sequence[int],
    held: Nodes,
    widen: Callable[[int, Nodes, Nodes], Nodes],
) -> list[Node]:
    """Return the nodes in `order`, with parents that make their joint a product of regressions.

    Those are a node's own, the earlier members of its district, and theirs (Tian and Pearl 2002).
    The joint is that of the rows where the gates in `held` are open, which ties all their causes
    together. `widen` takes a variable, its parents and all earlier variables, and returns those
    that it gets besides.
    """
    dag = compile_model(model)
    kept = sum([1 << node for node in order])
    variables, selected = kept & ~dag.indicators, dag.ancestors(held)
    districts: list[tuple[Nodes, Nodes]] = []  # the hidden causes of each, and its pillow
    found, earlier = [], 0
    for node in order:
        bit, name = 1 << node, dag.names[node]
        hidden = _hidden_causes(dag, bit, kept | held)
        causes = hidden | held * bool(bit & selected) | held * bool(hidden & selected)
        through_hidden = gather(dag.parents, hidden)
        if causes & held:
            through_hidden |= selected & earlier
        joined = [one for one in districts if one[0] & causes]
        for other_causes, pillow in joined:
            causes, through_hidden = causes | other_causes, through_hidden | pillow
        parents = (dag.parents[node] | through_hidden) & kept
        districts = [one for one in districts if one not in joined]
        districts += [(causes, parents | bit)] * bool(causes)
        ties: dict[str, list[Context]] = {}
        for tail, _, context in model.ties_into.get(name, ()):
            is_direct = not dag.nodes([tail]) & through_hidden
            if is_direct and not dag.nodes([tail, context.node]) & ~kept:
                ties.setdefault(tail, []).append(context)
        if bit & variables:
            parents |= widen(node, parents, earlier & variables)
        rules = [r for r in model.rules if r.then.node == name and dag.nodes([r.when.node]) & kept]
        status = model.recorded_times[name].status if name in model.recorded_times else None
        found.append(Node(name, not bit & variables, dag.named(parents), ties, (*rules,), status))
        earlier |= bit
    return found


def graph_of(model: Model, nodes: Sequence[Node]) -> Model:
    """Return the m-graph that is fitted: these nodes and no hidden one."""
    indicators = {node.name for node in nodes if node.is_indicator}
    variables = [node.name for node in nodes if not node.is_indicator]
    indicator_of = {v: m for v in variables if (m := model.indicator_of.get(v)) in indicators}
    edges = [(parent, node.name) for node in nodes for parent in node.parents]
    rules = [rule for node in nodes for rule in node.rules]
    implications = [rule.edge for rule in rules if rule.edge in model.implications]
    return Model(
        build_graph(variables, (), indicator_of, edges, ()),
        indicator_of,
        {name: model.levels[name] for name in variables if name in model.levels},
        implications=tuple(implications),
        forced=tuple([rule for rule in rules if rule.edge not in implications]),
        ties=tuple(
            Tie(tail, node.name, context)
            for node in nodes
            for tail, contexts in node.ties.items()
            for context in contexts
        ),
    )


def parents_first(dag: Dag, nodes: Nodes, rank: Callable[[int], Sequence[float]]) -> list[int]:
    """Return `nodes` with ancestors first, and otherwise by `rank`."""
    waiting, order = sorted(members(nodes), key=lambda node: tuple(rank(node))), []
    while waiting:
        node = next(node for node in waiting if dag.lineage[node] & nodes == 1 << node)
        waiting.remove(node)
        order.append(node)
        nodes ^= 1 << node
    return order


def _hidden_causes(dag: Dag, node: Nodes, visible: Nodes) -> Nodes:
    """Return the nodes that reach `node` through none that is visible."""
    return dag.ancestors(gather(dag.parents, node), cut=visible)
