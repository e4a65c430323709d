"""Which directions every graph with the same independences shares."""

from itertools import combinations

import networkx as nx

from recoverable.commands.learn.constraints import Constraints, Graph

Arc = tuple[int, int]


def arcs_of(graph: Graph) -> list[Arc]:
    """Return the graph's edges, each as a parent and a child."""
    return [(a, b) for b, parents in enumerate(graph) for a in parents]


def digraph(graph: Graph) -> "nx.DiGraph[int]":
    """Return the graph for networkx."""
    drawn: nx.DiGraph[int] = nx.DiGraph(arcs_of(graph))
    drawn.add_nodes_from(range(len(graph)))
    return drawn


def without(graph: Graph, arcs: set[Arc]) -> Graph:
    """Return the graph without these edges."""
    return [tuple([a for a in parents if (a, b) not in arcs]) for b, parents in enumerate(graph)]


def pattern(graph: Graph) -> tuple[frozenset[frozenset[int]], frozenset[Arc]]:
    """Return the skeleton, and the arcs in v-structures. Equivalent graphs have the same."""
    skeleton = set(map(frozenset, arcs_of(graph)))
    colliding = {
        (a, b)
        for b, parents in enumerate(graph)
        for pair in combinations(parents, 2)
        if frozenset(pair) not in skeleton
        for a in pair
    }
    return frozenset(skeleton), frozenset(colliding)


def reversible(graph: Graph, constraints: Constraints) -> set[Arc]:
    """Return the arcs that some equivalent graph within the constraints has the other way (Meek
    1995).
    """
    skeleton, colliding = pattern(graph)
    free = {
        (a, b)
        for a, b in arcs_of(graph)
        if constraints.allowed[b, a] and a not in constraints.required[b]
    } - colliding

    def joined(a: int, b: int) -> bool:
        return frozenset((a, b)) in skeleton

    def into(b: int) -> list[int]:
        return [a for a in graph[b] if (a, b) not in free]

    def is_compelled(a: int, b: int) -> bool:
        beside = [c for c in into(b) if joined(a, c)]
        return (
            any(not joined(c, b) for c in into(a))
            or any(a in into(c) for c in beside)
            or any(not joined(c, d) for c, d in combinations(set(beside) - set(into(a)), 2))
            or any(joined(a, d) and not joined(d, b) for c in beside for d in into(c))
        )

    while compelled := {arc for arc in free if is_compelled(*arc)}:
        free -= compelled
    return free
