"""Models to and from networkx."""

from collections.abc import Iterable
from typing import Any

import networkx as nx
from lark import UnexpectedInput

from recoverable.language.formats.foreign import (
    ForeignGraph,
    Indicators,
    adopt,
    as_names,
    read_roles,
)
from recoverable.language.statements import Says, Statement
from recoverable.language.writer import annotations, asked_text
from recoverable.model.mgraph import Model
from recoverable.model.names import INDICATOR_PREFIX, quote, suggestion
from recoverable.support.errors import ModelError


def to_networkx(model: Model) -> "nx.DiGraph[str]":
    """Return a copy of the graph, from which `from_networkx` makes the model again.

    Each node has a `kind`, and where they apply an `indicator`, `levels` and a `pos`. The graph
    has `queries` and, if there are any, further `statements`. An edge of `=>` has `implies`.
    """
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(model.graph.nodes(data=True))
    graph.add_edges_from(model.graph.in_edges)  # `copy` would reorder each node's parents
    graph.graph["queries"] = [asked_text(query) for query in model.queries]
    if statements := annotations(model):
        graph.graph["statements"] = statements
    nx.set_edge_attributes(graph, dict.fromkeys(model.implications, True), "implies")
    for name, values in (
        ("indicator", model.indicator_of),
        ("levels", model.levels),
        ("pos", model.positions),
    ):
        nx.set_node_attributes(graph, dict(values), name)
    return graph


def from_networkx(
    graph: "nx.DiGraph[Any]",
    *,
    missing: Iterable[str] = (),
    latent: Iterable[str] = (),
    confounded: Iterable[Iterable[str]] = (),
    indicators: Indicators | None = None,
    ordinary: Iterable[str] = (),
) -> Model:
    """Return the model of a directed graph, whose nodes are named by `str`.

    A node `M_X` makes `X` partly observed, as does listing it in `missing`. Each pair or group in
    `confounded` has a hidden common cause. The attributes that `to_networkx` writes are read too,
    and `indicators` and `ordinary` are those of `parse`.

    >>> from_networkx(nx.DiGraph([("X", "Y"), ("X", "M_Y")])).indicator_of
    {'Y': 'M_Y'}
    """
    if not isinstance(graph, nx.DiGraph):
        raise ModelError(f"a model needs a networkx DiGraph, not {type(graph).__name__}")
    name_of = dict(zip(graph, as_names(graph), strict=True))
    foreign = ForeignGraph(dict.fromkeys(name_of.values()), latents=set(as_names(latent)))
    if len(foreign.nodes) < len(name_of):
        raise ModelError("two nodes have the same name as text", "rename one of them")
    groups = [as_names(group) for group in confounded]
    missing = as_names(missing)
    for name in (*missing, *sorted(foreign.latents), *(n for group in groups for n in group)):
        if name not in foreign.nodes:
            raise ModelError(
                f"the graph has no node {quote(name)}", suggestion(name, foreign.nodes)
            )
    foreign.indicator_of = {name: INDICATOR_PREFIX + name for name in missing}
    for node, attributes in graph.nodes(data=True):
        _read_node(name_of[node], attributes, foreign)
        for parent, edge in graph.pred[node].items():
            says = Says.IMPLIES if edge.get("implies") else Says.CAUSES
            foreign.statements.append(Statement(says, (name_of[parent],), (name_of[node],)))
    foreign.statements += [Statement(Says.ASSOCIATED, group) for group in groups]
    queries = [f"query {text}" for text in as_names(graph.graph.get("queries", ()))]
    for line in (*as_names(graph.graph.get("statements", ())), *queries):
        try:
            foreign.annotate(line)
        except UnexpectedInput:
            raise ModelError(f"cannot read the line {line}") from None
    return adopt(foreign, read_roles(indicators, ordinary, None), None)


def _read_node(name: str, attributes: dict[str, Any], foreign: ForeignGraph) -> None:
    indicator = str(attributes["indicator"]) if "indicator" in attributes else None
    foreign.read_kind(name, attributes.get("kind"), indicator)
    if attributes.get("latent"):
        foreign.latents.add(name)
    if "levels" in attributes:
        foreign.levels[name] = as_names(attributes["levels"])
    if "pos" in attributes and not isinstance(attributes["pos"], str):
        foreign.positions[name] = float(attributes["pos"][0]), float(attributes["pos"][1])
