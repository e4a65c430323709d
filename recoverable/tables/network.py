"""Probabilities in a Bayesian network."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from types import MappingProxyType

from recoverable.tables.contract import contract, divide, eliminate
from recoverable.tables.potential import REPLICATE, Potential

# Each node's table given its parents. An axis that is not a node, such as REPLICATE, is kept.
Network = Mapping[str, Potential]

_NOWHERE: Mapping[str, int] = MappingProxyType({})


def margin(
    network: Network,
    keep: Sequence[str],
    do: Sequence[str] = (),
    at: Mapping[str, int] = _NOWHERE,
) -> Potential:
    """Return P(keep | do(do)), with those of them that `at` names held at that level.

    The axes are `keep`, then the members of `do` that reach them, then any REPLICATE.
    """
    nodes = _ancestors(network, keep, set(do))
    held = {name: at[name] for name in (*keep, *do) if name in at}
    return contract([network[node].at(held) for node in nodes], (*keep, *do, REPLICATE))


def conditional(
    network: Network,
    of: Sequence[str],
    given: Sequence[str] = (),
    do: Sequence[str] = (),
    at: Mapping[str, int] = _NOWHERE,
) -> list[Potential]:
    """Return the factors of P(of | do(do), given), with those of them that `at` names held."""
    nodes = _ancestors(network, (*of, *given), set(do))
    if given:
        nodes = _joined_to(network, of, nodes, {*given, *do})

    def factors(kept: set[str]) -> list[Potential]:
        held = {name: at[name] for name in (*kept, *do) if name in at}
        summed = [node for node in nodes if node not in kept]
        return eliminate([network[node].at(held) for node in nodes], summed)

    above = factors({*of, *given})
    return divide(above, factors(set(given))) if given else above


def _closure(start: Iterable[str], step: Callable[[str], Iterable[str]]) -> list[str]:
    found = list(dict.fromkeys(start))
    seen = set(found)
    for node in found:
        for other in step(node):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def _ancestors(network: Network, start: Iterable[str], cut: Collection[str]) -> list[str]:
    return _closure(start, lambda n: [a for a in network[n].axes if a in network and a not in cut])


def _joined_to(
    network: Network, of: Sequence[str], nodes: list[str], fixed: Collection[str]
) -> list[str]:
    """Return the nodes whose tables a chain of free axes joins to `of`. The others cancel."""
    tables_with: dict[str, list[str]] = {node: [] for node in nodes if node not in fixed}
    for node in nodes:
        for axis in network[node].axes:
            if axis in tables_with:
                tables_with[axis].append(node)
    start = [node for axis in of for node in tables_with.pop(axis, ())]
    return _closure(start, lambda n: [m for a in network[n].axes for m in tables_with.pop(a, ())])
