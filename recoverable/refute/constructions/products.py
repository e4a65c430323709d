"""The product of a counterexample for one variable and a chain of missingness from it."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice, product
from math import prod

from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.worlds import Conditional, Counterexample, World
from recoverable.refute.constructions.chains import Chain, terms_in
from recoverable.refute.constructions.districts import District
from recoverable.refute.constructions.parities import Bit
from recoverable.refute.gating import all_gates, blanked_by
from recoverable.refute.worlds import MOST_BITS_IN_A_TABLE, Conjecture, UnbuildableError, row_at
from recoverable.support.deadline import Deadline

_NOTHING = Conditional((), ((Fraction(1),),))


def chains_from(
    dag: Dag, target: Target, root: int, source: Nodes, deadline: Deadline
) -> Iterator[Chain]:
    """Yield chains to `target` that leave the indicators among `source` alone.

    The first needs only `root` to be missing. The second needs the other partly observed variables
    of `source` too: whether its worlds differ only there is for the checker to say.
    """
    live = dag.ancestors(target.of | target.given, target.do)
    masked = blanked_by(dag, source & all_gates(dag)) & source & ~dag.indicators
    for missing in dict.fromkeys((1 << root, masked)) if masked >> root & 1 else ():
        district = District(dag, target, live, root, missing, source & all_gates(dag))
        yield from islice(terms_in(district, deadline), 1)


def with_chain(source: Counterexample, chain: Chain) -> Iterator[Counterexample]:
    """Yield a candidate that carries the difference of `source`, on the law of the chain's root, to
    the query.

    Both worlds get the same chain, whose term has its sign from the source's value of the root.
    That value does not reach the data while the root is missing, and is seen alike otherwise.
    """
    network, root = chain.network, chain.district.root
    name = network.dag.names[root]
    sign = network.coin(root)
    chain.checks[root].inputs.append(sign)
    with suppress(UnbuildableError):
        added = network.worlds()[0]
        first, second = (_stacked(w, added, name, source.at[name], sign) for w in source.worlds)
        target = chain.district.target
        # A condition among the source's nodes may explain its difference away.
        shielded = network.dag.nodes(source.worlds[0]) & (target.given | target.do | target.odds)
        is_sure = chain.district.premise == 1 << root and not (network.dag.population or shielded)
        kind = Counterexample if is_sure else Conjecture
        yield kind(chain.at, (first, second), reason=source.reason + chain.in_words())


def _stacked(below: World, above: World, root: str, level: int, sign: Bit) -> World:
    """Return the world in which each node has a value from each of two.

    At `root` the sign follows the one below.
    """

    def states(node: str) -> list[tuple[int, ...]]:
        return list(product(*[range(len(w.get(node, _NOTHING).rows[0])) for w in (below, above)]))

    tables = {}
    for node in {**below, **above}:
        layers = [world.get(node, _NOTHING) for world in (below, above)]
        parents = tuple(dict.fromkeys(layers[0].parents + layers[1].parents))
        if prod([len(states(member)) for member in (*parents, node)]) >> MOST_BITS_IN_A_TABLE:
            raise UnbuildableError
        rows = []
        for setting in product(*map(states, parents)):
            at = [{p: s[i] for p, s in zip(parents, setting, strict=True)} for i in (0, 1)]
            low, high = (
                row_at(world, node, levels) if node in world else _NOTHING.rows[0]
                for world, levels in zip((below, above), at, strict=True)
            )
            row = [low[a] * high[b] for a, b in states(node)]
            if node == root:
                agree = [(a == level) == (b >> sign.place & 1) for a, b in states(node)]
                row = [cell * (3 if same else 1) / 2 for cell, same in zip(row, agree, strict=True)]
            rows.append(tuple(row))
        tables[node] = Conditional(parents, tuple(rows))
    return tables
