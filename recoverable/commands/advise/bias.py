"""Find a model in which a method is biased. A model of a subgraph is a model of the graph.

No subgraph loses a `=>`. An indicator outside the model that stands in one is true only where
forced: that is a limit of models of the graph, and a bias carries over to those near it.
In the same way, the condition of any other rule that is left outside is taken never to occur.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from random import Random

import numpy as np
from numpy.typing import NDArray

from recoverable.commands.advise.analysis import FullDataAnalysis, UsualMethod
from recoverable.commands.advise.asymptotics import truth_and_limit
from recoverable.commands.advise.results import Bias
from recoverable.commands.advise.subsets import minimal
from recoverable.data.networks.forced import Levels, first_tied_rows
from recoverable.graph.separation import connected
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag
from recoverable.kernel.observable import gates
from recoverable.kernel.worlds import Conditional, World
from recoverable.language.writer import query_text
from recoverable.model.contexts import TRUTH
from recoverable.model.mgraph import Model
from recoverable.model.names import arrow, common_cause, quote
from recoverable.model.query import Query
from recoverable.support.deadline import Deadline
from recoverable.tables.network import margin
from recoverable.tables.potential import Potential

Edges = list[tuple[int, int]]
Floats = NDArray[np.float64]

_BINARY = ("0", "1")
_MOST_NODES = 13
_ORDERS, _DRAWS = 6, 4
_PLAIN_BIAS = 0.02  # the search stops at one that shows in two decimals
_LEAST_BIAS = 1e-6  # far above the error of rounding and of EM
# Tenths. Values far apart keep a long path strong; rare blanks keep EM quick.
_VARIABLE_CHANCES, _INDICATOR_CHANCES = ((1, 2, 3), (7, 8, 9)), ((1, 2), (6, 7))


def find_bias(method: UsualMethod, analysis: FullDataAnalysis, deadline: Deadline) -> Bias | None:
    """Return a small model of the graph in which the method is biased, or None."""
    rng = Random(0)
    for edges in _subgraphs(method, analysis, deadline, rng):
        best, largest = None, _LEAST_BIAS
        for _ in range(_DRAWS):
            deadline.check()
            bias = _bias_in(method, analysis, edges, rng)
            if bias and bias.size > largest:
                best, largest = bias, bias.size
                if largest >= _PLAIN_BIAS:
                    break
        if best:
            return best
    return None


def _subgraphs(
    method: UsualMethod, analysis: FullDataAnalysis, deadline: Deadline, rng: Random
) -> Iterator[Edges]:
    """Yield least subgraphs in which the proof of validity fails, and then larger ones
    around them.
    """
    dag = analysis.dag
    target = dag.target(analysis.query)

    def unproved(edges: Edges) -> bool:
        deadline.check()
        part = _with_only(dag, edges)
        # A distorted term does no harm unless its head bears on the outcome.
        bearing = connected(part, target.of, target.do | target.given, no_out=target.do)
        terms = [
            term if term.odds else term._replace(of=term.of & bearing) for term in analysis.terms
        ]
        columns = analysis.variables
        return any(t.of and analysis.proof(method, t, part, columns) is None for t in terms)

    everything = [
        (cause, node)
        for node, above in enumerate(dag.parents)
        for cause in members(above & ~dag.forced_by[node])
    ]
    near = _distances(dag, target.of)
    blank = _distances(dag, gates(dag, analysis.named))
    cores: list[Edges] = []
    for order in range(_ORDERS if unproved(everything) else 0):
        ranks = {
            edge: sum([near[n] + blank[n] for n in edge]) + order * 2 * rng.random()
            for edge in everything
        }
        core = sorted(minimal(sorted(everything, key=ranks.__getitem__), unproved))
        if core not in cores:
            cores.append(core)
            if _nodes(analysis, core).bit_count() <= _MOST_NODES:
                yield core
    for core in cores or [[]]:
        nodes = _nodes(analysis, core) | target.of
        while nodes.bit_count() <= _MOST_NODES:
            edges = [edge for edge in everything if nodes >> edge[0] & nodes >> edge[1] & 1]
            yield edges
            around = (gather(dag.parents, nodes) | gather(dag.children, nodes)) & ~nodes
            if not around:
                break
            node = min(members(around), key=lambda n: (not analysis.named >> n & 1, near[n]))
            nodes |= 1 << node | dag.indicator_of[node]


def _bias_in(
    method: UsualMethod, analysis: FullDataAnalysis, edges: Edges, rng: Random
) -> Bias | None:
    dag, query = analysis.dag, analysis.query
    model, named = analysis.model, {(dag.names[a], dag.names[b]) for a, b in edges}
    ties = [tie for tie in model.ties if (tie.tail, tie.head) in named]
    edges = sorted({*edges, *[(dag.index[t.unless.node], dag.index[t.head]) for t in ties]})
    part, nodes = _with_only(dag, edges), _nodes(analysis, edges)
    if nodes.bit_count() > _MOST_NODES or _meets_a_rule(model, dag.named(nodes | analysis.named)):
        return None
    world = {dag.names[node]: _random_table(part, node, nodes, rng) for node in members(nodes)}
    levels = _context_levels(model, query)
    for head in {tie.head for tie in ties}:
        world[head] = _tied(model, head, world[head], levels)
    found = truth_and_limit(method, analysis, _law(world, dag.named(nodes & ~dag.hidden)))
    if found is None or len(world.keys() & query.of) < 1 + query.odds_ratio:
        return None
    axes = tuple(dict.fromkeys(found[0].axes + found[1].axes))
    truth, estimate = (table.spread(axes, dict.fromkeys(axes, 2)) for table in found)
    if query.odds_ratio:
        sides = [axes.index(name) for name in query.of]
        truth, estimate = _odds_ratios(truth, sides), _odds_ratios(estimate, sides)
    # The last of the largest gaps, so that a binary outcome is quoted at 1.
    gaps = np.nan_to_num(np.abs(truth - estimate)).round(10)
    for name in levels.keys() & query.values.keys() & set(axes):  # only that context is asked for
        gaps.swapaxes(0, axes.index(name))[1 - levels[name].index(query.values[name])] = -1
    cell = np.unravel_index(gaps.size - 1 - gaps.ravel()[::-1].argmax(), truth.shape)
    indicators = dag.named(dag.indicators)
    values = {name: value for name, value in query.values.items() if name in indicators}
    for name, level in zip(axes, cell, strict=True):
        values[name] = (TRUTH if name in indicators else levels.get(name, _BINARY))[level]
    of, given, do = ([n for n in side if n in world] for side in (query.of, query.given, query.do))
    if query.mean or query.odds_ratio:
        values = {name: value for name, value in values.items() if name not in of}
    quantity = query_text(of, given, do, values, query.mean, query.odds_ratio)
    return Bias(
        quantity, float(truth[cell]), float(estimate[cell]), _written(part, edges, nodes), world
    )


def _meets_a_rule(model: Model, names: tuple[str, ...]) -> bool:
    """Say whether a forced value would bear on a model of these nodes, which keeps to none."""
    return any(
        when.node in names
        and (
            when.node in model.indicator_of
            or not {then.node, model.indicator_of.get(then.node)}.isdisjoint(names)
        )
        for when, then in model.rules[len(model.implications) :]
    )


def _context_levels(model: Model, query: Query) -> dict[str, tuple[str, ...]]:
    """Return the two levels that a toy model gives to each variable that an `unless` names."""
    named: dict[str, list[str]] = {}
    for name, value in [tie.unless for tie in model.ties if tie.unless.node in model.variables]:
        named.setdefault(name, [query.values[name]] if name in query.values else []).append(value)
    found = {}
    for name, values in named.items():
        own = model.levels.get(name) or (_BINARY if set(values) <= set(_BINARY) else ("other",))
        kept = list(dict.fromkeys([*values, *own]))[:2]
        found[name] = tuple([level for level in dict.fromkeys([*own, *kept]) if level in kept])
    return found


def _tied(model: Model, node: str, table: Conditional, named: Levels) -> Conditional:
    """Return the table with its tied rows equal."""
    levels = {
        **dict.fromkeys(table.parents, _BINARY),
        **dict.fromkeys(model.indicators, TRUTH),
        **named,
    }
    ties = [t for t in model.ties_into[node] if t.unless.value in levels.get(t.unless.node, ())]
    first = first_tied_rows(replace(model, ties=tuple(ties)), (*table.parents, node), levels)
    return table._replace(rows=tuple([table.rows[row] for row in first.ravel()]))


def _odds_ratios(joint: Floats, sides: list[int]) -> Floats:
    """Return the odds ratios between the axes `sides`, each of which keeps a length of one."""
    logs = np.log(joint)
    for axis in sides:
        logs = np.diff(logs, axis=axis)
    return np.exp(logs)


def _random_table(dag: Dag, node: int, nodes: Nodes, rng: Random) -> Conditional:
    is_indicator = dag.indicators >> node & 1
    low, high = _INDICATOR_CHANCES if is_indicator else _VARIABLE_CHANCES
    forcing = _forcing(dag, node, nodes)
    free = dag.parents[node] & nodes & ~forcing
    if free:
        tenths = [rng.choice((low, high)[row % 2]) for row in range(2 ** free.bit_count())]
        rng.shuffle(tenths)
    else:
        tenths = [2 if is_indicator else rng.choice((4, 5, 6))]
    tenths += [10] * len(tenths) * (2 ** forcing.bit_count() - 1)
    rows = tuple([(Fraction(10 - t, 10), Fraction(t, 10)) for t in tenths])
    return Conditional(dag.named(forcing) + dag.named(free), rows)


def _forcing(dag: Dag, node: int, nodes: Nodes) -> Nodes:
    return dag.implying(dag.forced_by[node]) & nodes


def _law(world: World, visible: tuple[str, ...]) -> Potential:
    network = {
        node: Potential((*parents, node), np.array(rows, float).reshape([2] * (len(parents) + 1)))
        for node, (parents, rows) in world.items()
    }
    return margin(network, visible)


def _with_only(dag: Dag, edges: Edges) -> Dag:
    parents = list(dag.forced_by)
    for cause, effect in edges:
        parents[effect] |= 1 << cause
    return dag.with_parents(parents)


def _nodes(analysis: FullDataAnalysis, edges: Edges) -> Nodes:
    """Return the ends of the edges with their indicators, and any of the query's that
    `=>` joins.
    """
    ends = sum({1 << node for edge in edges for node in edge})
    return ends | analysis.dag.indicators_for(ends) | analysis.named & analysis.dag.coupled


def _distances(dag: Dag, start: Nodes) -> list[int]:
    found = [len(dag.names)] * len(dag.names)
    seen, ring, steps = start, start, 0
    while ring:
        for node in members(ring):
            found[node] = steps
        ring = (gather(dag.parents, ring) | gather(dag.children, ring)) & ~seen
        seen, steps = seen | ring, steps + 1
    return found


def _written(part: Dag, edges: Edges, nodes: Nodes) -> tuple[str, ...]:
    found = []
    for cause, effect in edges:
        if not part.confounders >> cause & 1:
            found.append(arrow(part.names[cause], part.names[effect]))
        elif part.children[cause].bit_count() > 1:
            found.append(common_cause(part.named(part.children[cause])))
    for node in members(nodes & part.coupled):
        earlier = _forcing(part, node, nodes)
        nearest = earlier & ~part.implying(gather(part.forced_by, earlier))
        found += [f"{quote(name)} => {quote(part.names[node])}" for name in part.named(nearest)]
    return tuple(dict.fromkeys(found))
