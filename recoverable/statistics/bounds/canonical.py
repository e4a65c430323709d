"""Tables that can give every law of a graph with hidden causes, and the states that they weigh.

Where it can, a hidden cause lists how all its effects but one respond to their other causes
(Balke and Pearl 1997). That loses nothing. Elsewhere it has at least twice the levels that any
joint law of its effects needs.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from math import prod
from operator import and_
from typing import NamedTuple

import numpy as np

from recoverable.data.networks.forced import Forcing
from recoverable.data.networks.network import cell_numbers
from recoverable.data.sample import MISSING, Codes
from recoverable.kernel.bits import members
from recoverable.kernel.dag import Dag
from recoverable.statistics.bounds.projection import Projected

_MOST_RESPONSES = 32

Name = str | int  # a hidden cause is a number


class NodeRule(NamedTuple):
    """A table for the node, given its parents. With a `stride` it has none: its level is a digit
    of its last parent's, and the other parents say which, counting from that place.
    """

    node: Name
    size: int
    parents: tuple[Name, ...]
    stride: int | None = None
    forcings: Sequence[Forcing] = ()
    first_rows: Codes | None = None  # for each row, the first that it is tied to


class States(NamedTuple):
    """Each node's level in each state, and the cell of each table there; `MISSING` if forced."""

    levels: Mapping[Name, Codes]
    cells: Mapping[Name, Codes]
    total: int


def mechanisms(
    dag: Dag,
    graph: Projected,
    sizes: Mapping[int, int],
    forcings: Callable[[str], Iterable[Forcing]],
    hidden_levels: int,
) -> list[NodeRule]:
    """Return the rule that sets each node and each hidden cause. Parents come first."""
    causes: dict[int, list[NodeRule]] = {node: [] for node in graph.parents}
    responses: dict[int, tuple[tuple[str, ...], int]] = {}
    for number, group in enumerate(graph.groups):
        # What causes every member may as well cause the hidden node, which then needs fewer levels.
        shared = reduce(and_, [graph.parents[node] for node in members(group)])
        inputs = {n: graph.parents[n] & ~(shared | dag.forced_by[n]) for n in members(group)}
        counts = {
            node: sizes[node] ** min(prod([sizes[p] for p in members(inputs[node])]), 64)
            if sum(other >> node & 1 for other in graph.groups) == 1
            else 2**64
            for node in inputs
        }
        listed = sorted(counts, key=counts.__getitem__)[:-1]
        size = prod([counts[node] for node in listed])
        enough = max(hidden_levels, 2 * prod(sorted([sizes[node] for node in inputs])[:-1]))
        if size > max(_MOST_RESPONSES, 2 * enough):
            size, listed = enough, []
        for place, node in enumerate(listed):
            responses[node] = dag.named(inputs[node]), prod([counts[n] for n in listed[:place]])
        for node in inputs:
            causes[node].append(NodeRule(number, size, dag.named(shared)))
    found: dict[Name, NodeRule] = {}
    for node, above in graph.parents.items():
        found |= {cause.node: cause for cause in causes[node]}
        name, parents = dag.names[node], dag.named(above)
        forced = [one for one in forcings(name) if one.where.keys() <= set(parents)]
        parents, stride = responses.get(node, (parents, None))
        hidden = [cause.node for cause in causes[node]]
        found[name] = NodeRule(name, sizes[node], (*parents, *hidden), stride, forced)
    return list(found.values())


def rows_of_tables(parts: Sequence[NodeRule]) -> Iterator[tuple[NodeRule, int]]:
    """Yield each rule that has a table of chances, with its number of rows."""
    sizes = {part.node: part.size for part in parts}
    for part in parts:
        if part.stride is None:
            yield part, prod([sizes[parent] for parent in part.parents])


def ancestral(parts: Sequence[NodeRule], nodes: Iterable[str], do: Iterable[str]) -> list[NodeRule]:
    """Return the rules that decide `nodes` when the treatments are set."""
    needed, cut, found = set[Name](nodes), set(do), []
    for part in reversed(parts):
        if part.node in cut:
            found.append(NodeRule(part.node, part.size, ()))
        elif part.node in needed:
            needed.update(part.parents, *[forcing.where for forcing in part.forcings])
            found.append(part)
    return found[::-1]


def all_states(parts: Sequence[NodeRule], do: Sequence[str] = ()) -> States:
    """Return every state that can occur. A treatment takes each of its levels, with no table."""
    sizes, count = {part.node: part.size for part in parts}, 1
    levels: dict[Name, Codes] = {}
    cells: dict[Name, Codes] = {}
    for node, size, parents, stride, forcings, first_rows in parts:
        forced = np.full(count, MISSING)
        for where, level in forcings:
            forced[np.all([levels[name] == code for name, code in where.items()], axis=0)] = level
        inputs = parents if stride is None else parents[:-1]
        row = cell_numbers([levels[p] for p in inputs], [sizes[p] for p in inputs])
        row = np.broadcast_to(row if first_rows is None else first_rows.ravel()[row], count)
        if stride is not None:
            response = levels[parents[-1]] // (stride * size**row) % size
            levels[node] = np.where(forced == MISSING, response, forced)
            continue
        old, new = np.nonzero((forced[:, None] == MISSING) | (forced[:, None] == np.arange(size)))
        levels, cells = ({name: one[old] for name, one in own.items()} for own in (levels, cells))
        levels[node], count = new, len(new)
        if node not in do:
            cells[node] = np.where(forced[old] == MISSING, row[old] * size + new, MISSING)
    return States(levels, cells, count)
