"""Latents with parents: project them out for the search, and put them back for the answer."""

from fractions import Fraction
from itertools import product
from math import prod

from recoverable.graph.reach import shortest_tree
from recoverable.kernel.bits import gather, members
from recoverable.kernel.dag import Dag
from recoverable.kernel.worlds import Conditional, Counterexample, World
from recoverable.refute.worlds import MOST_BITS_IN_A_TABLE, UnbuildableError, with_each_world
from recoverable.support.deadline import Deadline


def projected(dag: Dag) -> Dag:
    """Return the same nodes, with an edge for each directed path through latents, and none into
    one.
    """
    if not gather(dag.parents, dag.hidden):
        return dag
    sources: list[int] = []  # the parents that a node has once its latent parents pass theirs on
    for node, above in enumerate(dag.parents):
        own = 1 << node if dag.hidden >> node & 1 and not above & dag.hidden else 0
        sources.append(own | above & ~dag.hidden | gather(sources, above & dag.hidden))
    parents = [0 if dag.hidden >> node & 1 else above for node, above in enumerate(sources)]
    return dag.with_parents(parents)


def restored(dag: Dag, found: Counterexample, deadline: Deadline) -> Counterexample:
    """Return a counterexample for `projected(dag)`, as one for `dag`: latents carry
    exact copies.
    """
    return with_each_world(found, lambda world: _restored(dag, world, deadline))


def _restored(dag: Dag, world: World, deadline: Deadline) -> World:
    holds = {node: [node] for node in world}  # the nodes of `world` whose values make up its own
    feeds: dict[str, dict[str, str]] = {node: {} for node in world}  # a value, and who hands it in
    trees: dict[int, dict[int, int]] = {}
    for reader, table in world.items():
        deadline.check()
        for value in table.parents:
            source, node = dag.index[value], dag.index[reader]
            if source not in trees:
                trees[source] = shortest_tree(dag.children, 1 << source, dag.hidden)
            back, above = trees[source], members(dag.parents[node])
            via = source if source in above else next(n for n in back if n in above)
            feeds[reader][value] = dag.names[via]
            while via != source and value not in feeds.setdefault(dag.names[via], {}):
                holds.setdefault(dag.names[via], []).append(value)
                feeds[dag.names[via]][value] = dag.names[back[via]]
                via = back[via]
    tables = {}
    for name in sorted(holds, key=dag.index.__getitem__):
        deadline.check()
        tables[name] = _table(world, name, holds, feeds[name])
    return tables


def _table(
    world: World, node: str, holds: dict[str, list[str]], feeds: dict[str, str]
) -> Conditional:
    def states(values: list[str]) -> list[tuple[int, ...]]:
        return list(product(*[range(len(world[value].rows[0])) for value in values]))

    parents = tuple(dict.fromkeys(feeds.values()))
    axes = [(parent, value) for parent in parents for value in holds[parent]]
    involved = [value for _, value in axes]
    if prod([len(world[v].rows[0]) for v in involved + holds[node]]) >> MOST_BITS_IN_A_TABLE:
        raise UnbuildableError
    copied = [value for value in holds[node] if value != node]
    own = world.get(node, Conditional((), ((Fraction(1),),)))
    own_rows = dict(zip(states(list(own.parents)), own.rows, strict=True))
    copies, rows = states(copied), []
    for state in states(involved):
        known = {v: level for (p, v), level in zip(axes, state, strict=True) if feeds.get(v) == p}
        row = own_rows[tuple([known[parent] for parent in own.parents])]
        right = tuple([known[value] for value in copied])
        rows.append(tuple([cell * (copy == right) for cell in row for copy in copies]))
    return Conditional(parents, tuple(rows))
