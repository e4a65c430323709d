"""Worlds that differ by one term, which holds a variable and is zero unless that is missing.

A path of colliders from the variable to its indicator makes such a term (Nabi, Bhattacharya and
Shpitser 2020). Any other gate of the variable will do as well.
"""

from collections.abc import Iterator
from itertools import pairwise

from recoverable.graph.paths import collider_path
from recoverable.kernel.bits import gather, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.worlds import Counterexample
from recoverable.refute import reasons
from recoverable.refute.constructions.open_paths import bring_to_query
from recoverable.refute.constructions.parities import Guard, ParityNetwork
from recoverable.refute.gating import blanked_by, closable
from recoverable.refute.worlds import UnbuildableError
from recoverable.support.deadline import Deadline


def colluding_paths(dag: Dag, target: Target, deadline: Deadline) -> Iterator[Counterexample]:
    """Yield a counterexample for each colluding path from a variable of the query."""
    for path in _paths(dag, target, deadline):
        network = ParityNetwork(dag, deadline)
        try:
            at = _build(network, target, path)
            worlds = network.worlds()
        except UnbuildableError:
            continue
        yield Counterexample(at, worlds, reason=reasons.colluding_path(dag, path))


def _paths(dag: Dag, target: Target, deadline: Deadline) -> Iterator[list[int]]:
    """Yield paths from a variable of the query to one of its gates, with the latents on them."""
    asked = target.of | target.given
    live = dag.ancestors(asked, target.do)
    starts = gather(dag.parents, live) | gather(
        dag.children, gather(dag.parents, live) & dag.hidden
    )
    for gate in members(closable(dag, target) & starts):
        variables = blanked_by(dag, 1 << gate) & (asked | target.do) & ~dag.coupled
        colliders = live & ~dag.implied(1 << gate | target.true)
        while variables and (path := collider_path(dag, variables, gate, colliders)):
            deadline.check()
            yield path
            variables ^= 1 << path[0]


def _build(network: ParityNetwork, target: Target, path: list[int]) -> dict[str, int]:
    """Add the path's checks, and return the levels at which the answers differ.

    Latent coins bind the colliders' checks into one term, whose sign differs between the worlds.
    """
    dag = network.dag
    variable, *inner, indicator = path
    if inner and dag.hidden >> inner[-1] & 1:
        guard = Guard((network.coin(inner.pop()),), 1)
        network.check(indicator, *guard.bits)
    else:
        guard = Guard((network.coin(indicator),), 0)
    starts_as_parent = inner and not dag.hidden >> inner[0] & 1
    bits = [network.coin(variable) if starts_as_parent else network.check(variable)]
    bits += [network.coin(n) if dag.hidden >> n & 1 else network.check(n) for n in inner]
    for left, right in pairwise(bits):
        reader, read = (left, right) if dag.hidden >> right.node & 1 else (right, left)
        reader.inputs.append(read)
    bits[-1].guards.append(guard)
    bits[-1].signs = (1, -1)
    checks = {bit.node: bit for bit in bits if any(bit.signs)}
    at = bring_to_query(network, target, checks, held=bits[:1], guards=1 << indicator)
    return at | {dag.names[indicator]: 1}
