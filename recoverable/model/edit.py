"""Models that differ a little from a given one. The given one is never changed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import product

import networkx as nx

from recoverable.model.at_random import expand_at_random
from recoverable.model.cycles import refuse_cycles
from recoverable.model.mgraph import Edge, Kind, Model, build_graph, timeline_edges
from recoverable.model.sources import Source


def directed_edges(model: Model) -> list[Edge]:
    """Return the edges written with `->` or `=>`."""
    return [
        (tail, head)
        for head, above in model.graph.pred.items()
        for tail in above
        if model.kind(tail) is not Kind.CONFOUNDER
    ]


def confounded_groups(model: Model) -> list[list[str]]:
    """Return the members of each `<->` and each `associated` group."""
    return [list(model.graph.succ[confounder]) for confounder in model.confounders]


def without_edges(model: Model, edges: Iterable[Edge]) -> Model:
    """Return the model without these edges.

    One out of a confounder takes that member from its group, which renames or ends it.
    An `at random` that loses an edge is replaced by the edges and ties that it has left.
    """
    gone = set(edges)
    whole = [
        each
        for each in model.at_random
        if gone.isdisjoint(each.edges) and all(gone.isdisjoint(tie.edges) for tie in each.ties)
    ]
    model = replace(model, at_random=tuple(whole))
    groups = [[n for n in model.graph.succ[c] if (c, n) not in gone] for c in model.confounders]
    kept = [edge for edge in directed_edges(model) if edge not in gone]
    return _rebuilt(model, model.indicator_of, kept, groups)


def in_reverse_order(model: Model) -> Model:
    """Return the model with the names of each `at random` from last to first."""
    at_random = tuple([each._replace(names=each.names[::-1]) for each in model.at_random])
    edges, groups = directed_edges(model), confounded_groups(model)
    return _rebuilt(replace(model, at_random=at_random), model.indicator_of, edges, groups)


def with_edges(
    model: Model, edges: Iterable[Edge] = (), confounded: Iterable[Collection[str]] = ()
) -> Model:
    """Add `->` edges and `<->` groups between existing nodes. A cycle is a `ModelError`.

    An edge that was tied then acts everywhere.
    """
    added = dict.fromkeys(edges)
    directed = [*directed_edges(model), *added]
    refuse_cycles(directed)
    at_random = [
        each._replace(edges=tuple([edge for edge in each.edges if edge not in added]))
        for each in model.at_random
    ]
    ties = tuple([tie for tie in model.ties if (tie.tail, tie.head) not in added])
    model = replace(model, ties=ties, at_random=tuple(at_random))
    return _rebuilt(model, model.indicator_of, directed, [*confounded_groups(model), *confounded])


def fully_observed(model: Model, variables: Iterable[str]) -> Model:
    """Return the model with these measured in everyone.

    An indicator left with nothing to hide is constant, and goes. Its edges go with it, as do the
    queries that name it. A chain of `=>` closes over the gap, and the names that are left in an
    `at random` are missing given these too.
    """
    measured = set(variables)
    indicator_of = {v: m for v, m in model.indicator_of.items() if v not in measured}
    gone = set(model.indicators) - set(indicator_of.values())
    implications = model.implications
    for indicator in sorted(gone):
        before = [tail for tail, head in implications if head == indicator]
        after = [head for tail, head in implications if tail == indicator]
        implications = tuple(dict.fromkeys([*implications, *product(before, after)]))
    edges = [edge for edge in [*directed_edges(model), *implications] if gone.isdisjoint(edge)]
    groups = [[n for n in group if n not in gone] for group in confounded_groups(model)]
    queries = tuple(
        replace(q, of=tuple(n for n in q.of if n not in gone))
        for q in model.queries
        if q.text == "full" or gone.isdisjoint(q.of + q.given + q.do)
    )
    model = replace(model, queries=queries, implications=implications)
    return _rebuilt(model, indicator_of, edges, groups)


def with_latents(model: Model, variables: Collection[str]) -> Model:
    """Return the model in which these fully observed variables are not measured at all."""
    graph = model.graph.copy()
    graph.add_nodes_from(variables, kind=Kind.LATENT)

    def is_shown(edges: Iterable[Edge]) -> bool:
        return not any(name in variables for edge in edges for name in edge)

    forced = tuple([rule for rule in model.forced if is_shown([rule.edge])])
    ties = tuple([tie for tie in model.ties if is_shown(tie.edges)])
    return replace(model, graph=graph, forced=forced, ties=ties, timelines=())


def with_population(model: Model, variables: Iterable[str]) -> Model:
    """Let the joint of these variables be known for everyone."""
    return replace(model, population=(*model.population, tuple(variables)))


def within_source(model: Model, source: Source) -> Model:
    """Return the model of this source's table alone, in which all that it lacks is latent."""
    indicator_of = {name: model.indicator_of[name] for name in source.blank}
    shown = {*source.columns, *indicator_of.values()}
    graph = model.graph.copy()
    graph.remove_edges_from(model.graph.in_edges(source.do))
    graph.remove_nodes_from(set(model.selections) - set(source.selected))
    graph.add_nodes_from(set(model.variables + model.indicators) - shown, kind=Kind.LATENT)
    graph.add_nodes_from(set(source.columns) - set(source.blank), kind=Kind.OBSERVED)
    implied = nx.transitive_closure(nx.DiGraph(model.implications)).subgraph(shown)
    implications = tuple(sorted(nx.transitive_reduction(implied).edges))
    graph.add_edges_from(implications)

    def is_shown(edges: Iterable[Edge]) -> bool:
        return all(graph.has_edge(*edge) and shown.issuperset(edge) for edge in edges)

    return Model(
        graph,
        indicator_of,
        model.levels,
        implications=implications,
        selection=next(iter(source.selected), None),
        skips=tuple([s for s in model.skips if s.variable in indicator_of and s.question in shown]),
        forced=tuple([rule for rule in model.forced if is_shown([rule.edge])]),
        ties=tuple([tie for tie in model.ties if is_shown(tie.edges)]),
    )


def _rebuilt(
    model: Model,
    indicator_of: Mapping[str, str],
    edges: Iterable[Edge],
    groups: Iterable[Collection[str]],
) -> Model:
    """Return the model with other edges.

    A statement that has lost one of its edges no longer holds, and goes.
    """
    groups = [group for group in groups if len(group) > 1]
    censored = {time: one for time, one in model.censored.items() if time in indicator_of}
    made = {edge for each in model.at_random for edge in each.edges}
    kept = dict.fromkeys([edge for edge in edges if edge not in made])
    ties = tuple([tie for tie in model.written_ties if all(edge in kept for edge in tie.edges)])
    at_random = expand_at_random(
        filter(None, [[n for n in each.names if n in indicator_of] for each in model.at_random]),
        [name for name in model.variables if name not in indicator_of],
        indicator_of,
        kept,
        kept.keys() - {(tie.tail, tie.head) for tie in model.ties},
        ties,
        censored,
    )
    kept |= dict.fromkeys([edge for each in at_random for edge in each.edges])
    graph = build_graph(
        model.variables, model.latents, indicator_of, kept, groups, model.selections
    )

    def has_all(wanted: Iterable[Edge]) -> bool:
        return all(graph.has_edge(*edge) for edge in wanted)

    skips = [
        s for s in model.skips if s.variable in indicator_of and has_all(s.edges(indicator_of))
    ]
    # A question that is no longer skipped still has its forced value.
    forced = [*model.forced, *[skip.rule for skip in model.skips if skip not in skips]]
    return replace(
        model,
        graph=graph,
        indicator_of=indicator_of,
        implications=tuple([edge for edge in model.implications if graph.has_edge(*edge)]),
        skips=tuple(skips),
        timelines=tuple([line for line in model.timelines if has_all(timeline_edges(line))]),
        forced=tuple({rule: None for rule in forced if graph.has_edge(*rule.edge)}),
        ties=ties + tuple([tie for each in at_random for tie in each.ties]),
        at_random=at_random,
        censored=censored,
    )
