"""Models that differ a little from a given one. The given one is never changed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import product

from recoverable.model.cycles import refuse_cycles
from recoverable.model.mgraph import Edge, Kind, Model, build_graph, timeline_edges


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
    """
    gone = set(edges)
    groups = [[n for n in model.graph.succ[c] if (c, n) not in gone] for c in model.confounders]
    kept = [edge for edge in directed_edges(model) if edge not in gone]
    return _rebuilt(model, model.indicator_of, kept, groups)


def with_edges(
    model: Model, edges: Iterable[Edge] = (), confounded: Iterable[Collection[str]] = ()
) -> Model:
    """Add `->` edges and `<->` groups between existing nodes. A cycle is a `ModelError`."""
    directed = [*directed_edges(model), *edges]
    refuse_cycles(directed)
    return _rebuilt(model, model.indicator_of, directed, [*confounded_groups(model), *confounded])


def fully_observed(model: Model, variables: Iterable[str]) -> Model:
    """Return the model with these measured in everyone.

    An indicator left with nothing to hide is constant, and goes. Its edges go with it, as do the
    queries that name it. A chain of `=>` closes over the gap.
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


def with_population(model: Model, variables: Iterable[str]) -> Model:
    """Let the joint of these variables be known for everyone."""
    return replace(model, population=(*model.population, tuple(variables)))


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
    graph = build_graph(
        model.variables, model.latents, indicator_of, edges, groups, model.selection
    )

    def has_all(wanted: Iterable[Edge]) -> bool:
        return all(graph.has_edge(*edge) for edge in wanted)

    skips = [skip for skip in model.skips if skip.variable in indicator_of]
    return replace(
        model,
        graph=graph,
        indicator_of=indicator_of,
        implications=tuple([edge for edge in model.implications if graph.has_edge(*edge)]),
        skips=tuple([skip for skip in skips if has_all(skip.edges(indicator_of))]),
        timelines=tuple([line for line in model.timelines if has_all(timeline_edges(line))]),
    )
