"""Covariates that make a probability readable from complete cases."""

from collections.abc import Iterator

from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import gates
from recoverable.kernel.pieces import piece_around, scope
from recoverable.recover.search.search import Search
from recoverable.support.deadline import Deadline


def adjustment_sets(search: Search, target: Target, barred: Nodes) -> Iterator[Nodes]:
    """Yield minimal sets Z outside `barred` such that `target`, given Z too, is one observable
    term.

    Fully observed covariates come before partly observed ones, and those that precede the
    treatment before those that follow it.
    """
    dag = search.dag

    def works(chosen: Nodes) -> bool:
        search.deadline.check()
        return search.one_term(target._replace(given=target.given | chosen)) is not None

    usable = dag.all & ~(
        barred | dag.hidden | dag.indicators | dag.selection | target.of | target.given | target.do
    )
    earlier = usable & ~dag.descendants(target.do)
    seen = {0}
    pools = [earlier & ~dag.partly, earlier, usable & ~dag.partly, usable]
    for pool in dict.fromkeys([*[usable & table for table in dag.population], *pools]):
        minimal = []
        for chosen in _separators(dag, target, pool, search.deadline):
            if chosen and works(chosen):
                for node in members(chosen & dag.partly) + members(chosen & ~dag.partly):
                    if works(chosen ^ 1 << node):
                        chosen ^= 1 << node
                minimal.append(chosen)
        for chosen in sorted(minimal, key=lambda z: ((z & dag.partly).bit_count(), z.bit_count())):
            if chosen not in seen:
                seen.add(chosen)
                yield chosen


def _separators(dag: Dag, target: Target, pool: Nodes, deadline: Deadline) -> list[Nodes]:
    """Return the members of `pool` nearest to the outcome, and those nearest to what biases it."""
    fixed = target.of | target.given | target.do
    sources = gates(dag, fixed) & ~target.of
    while True:
        deadline.check()
        live = dag.ancestors(fixed | sources)
        shown = pool & live | target.given | target.do
        region = piece_around(dag, target.of, live, live & ~shown)
        near = scope(dag, region, 0) & pool & live
        more = gates(dag, near)
        if spoilt := [n for n in members(near & dag.partly) if dag.indicator_of[n] & region]:
            pool &= ~sum(1 << node for node in spoilt)
        elif more & ~sources:
            sources |= more
        else:
            break
    own = gates(dag, fixed) & ~(target.of | target.given)
    far = scope(dag, piece_around(dag, own | target.do, live, live & ~shown), 0) & pool & live
    return list(dict.fromkeys([near, far]))
