"""What `=>` settles in a probability, before any search."""

from typing import NamedTuple

from recoverable.kernel import zeros
from recoverable.kernel.bits import Nodes, gather, reach
from recoverable.kernel.dag import Dag, Target


def forcing(dag: Dag, nodes: Nodes, do: Nodes = 0) -> Nodes:
    """Return the other indicators that are false wherever one of `nodes` is.

    Nothing forces `do`.
    """
    if do & dag.coupled:
        return gather(dag.forced_by, reach(dag.forced_by, nodes & ~do, ~do))
    return dag.implying(gather(dag.forced_by, nodes & dag.coupled))


def forced(dag: Dag, nodes: Nodes) -> Nodes:
    """Return the other indicators that are true wherever one of `nodes` is."""
    return dag.implied(gather(dag.forces, nodes & dag.coupled))


def may_be_impossible(dag: Dag, p: Target) -> bool:
    """Say whether some values of its indicators cannot occur together."""
    nodes = (p.of | p.given | p.do) & dag.coupled
    return bool(forcing(dag, nodes & ~p.true) & nodes & ~p.false)


def first_to_force(dag: Dag, p: Target) -> Nodes:
    """Return the first indicator that implies another of `p`, and is not a condition held
    at false.
    """
    nodes = (p.of | p.given | p.do) & dag.coupled
    found = forcing(dag, nodes, p.do) & nodes & (p.of | ~p.false)
    return found & -found


class Settled(NamedTuple):
    """Zero unless the indicators in `true` and `false` have those values, and then `rest`."""

    true: Nodes
    false: Nodes
    rest: Target


def settled(dag: Dag, p: Target) -> Settled | None:
    """Return `p` with all that its held indicators imply, or None if they cannot occur together."""
    seen, nodes = p.of | p.given, p.of | p.given | p.do
    true = zeros.forced(dag, p.true & nodes, ~p.do) & nodes
    certain, false = (forcing(dag, p.false & held, p.do) for held in (p.given, seen))
    if true & p.false or false & p.true & nodes:
        return None
    of = (p.of | false & ~nodes) & ~(true | certain)
    # A forced condition says nothing, unless what forces it is in the head.
    given = p.given & ~zeros.forced(dag, p.true & nodes & ~p.of, ~p.do) | certain & ~p.do
    kept = of | given | p.do
    rest = Target(of, given, p.do, (p.true | true) & kept, (p.false | false) & kept)
    return Settled(true & seen & ~p.true, false & nodes & ~p.false, rest)
