"""Worlds that no source tells apart.

One node's table may hold a term that the query sees and no source does, because each replaces that
table, or lacks one of the variables in which the term shows.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, combinations, islice

from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import sources_of
from recoverable.kernel.worlds import Conditional, Counterexample, World
from recoverable.recover.sources.within import normal_form
from recoverable.refute import reasons
from recoverable.refute.constructions.open_paths import bring_to_query
from recoverable.refute.constructions.parities import ParityNetwork
from recoverable.refute.worlds import Conjecture, UnbuildableError
from recoverable.support.deadline import Deadline

# Past these, shrinking the graph is quicker than more guesses.
_MOST_TERMS = 2000
_MOST_BORROWED = 12
_MOST_PARENTS = 3  # in one term


def across_sources(
    dag: Dag, target: Target, for_one_table: Iterable[Counterexample], deadline: Deadline
) -> Iterator[Counterexample]:
    """Yield candidates for a counterexample under several sources.

    Worlds that one table of everything would not tell apart may pass for the sources too.
    """
    borrowed = (Conjecture(**vars(found)) for found in islice(for_one_table, _MOST_BORROWED))
    for found in chain(_unseen_terms(dag, target, deadline), borrowed):
        if not isinstance(found, Conjecture):
            yield _with_coins(dag, target, found)
            continue
        yield found
        if any((coins := _with_coins(dag, target, found)).own):
            yield coins


def _unseen_terms(dag: Dag, target: Target, deadline: Deadline) -> Iterator[Counterexample]:
    sources = sources_of(dag)
    for node, parents in islice(_terms(dag, target), _MOST_TERMS):
        if any(
            not (1 << node | parents) & ~(s.shown | s.do)
            and not (s.own | s.do | s.given) >> node & 1
            for s in sources
        ):
            continue
        with suppress(UnbuildableError):
            network = ParityNetwork(dag, deadline)
            at = _build(network, target, node, parents)
            if not any(network.shows_in(s.shown | s.do, s.own | s.do) for s in sources):
                wanted = normal_form(dag, Target(*[nodes & network.nodes for nodes in target]))
                reason = reasons.across_sources(
                    dag, wanted._replace(nodes=network.nodes & wanted.nodes)
                )
                yield Counterexample(at, network.worlds(), reason=reason)


def _terms(dag: Dag, target: Target) -> Iterator[tuple[int, Nodes]]:
    """Yield a node that bears on the query, with some of its parents: the fewest first."""
    nodes = members(normal_form(dag, target).nodes & ~dag.coupled)[::-1]
    for size in range(_MOST_PARENTS + 1):
        for node in nodes:
            parents = [1 << parent for parent in members(dag.parents[node] & ~dag.coupled)]
            yield from ((node, sum(some)) for some in combinations(parents, size))


def _build(network: ParityNetwork, target: Target, node: int, parents: Nodes) -> dict[str, int]:
    """Make a parent that the query names a fair coin. Bias any other, so the term outlasts it."""
    asked = target.of | target.given | target.do
    held = [network.coin(parent) for parent in members(parents & asked)]
    biased = [network.check(parent) for parent in members(parents & ~asked)]
    check = network.check(node, *held, *biased)
    check.signs = (1, -1)
    return bring_to_query(network, target, {node: check}, biased, held)


def _with_coins(dag: Dag, target: Target, found: Counterexample) -> Counterexample:
    """Where a source has a table of its own, let that be uniform, which shows the least."""
    first, second = (
        {
            source.name: tables
            for source in dag.sources
            if (tables := _uniform(world, dag.named(source.own & dag.nodes(world) & ~dag.coupled)))
        }
        for world in found.worlds
    )
    return replace(found, own=(first, second))


def _uniform(world: World, nodes: Iterable[str]) -> World:
    tables = {}
    for node in nodes:
        parents, rows = world[node]
        tables[node] = Conditional(
            parents, ((Fraction(1, len(rows[0])),) * len(rows[0]),) * len(rows)
        )
    return tables
