"""Sums over many covariates, as sums over the distinct rows that show them.

A sum needs only the cells in which one of its factors is not zero. A chain such as
P(L) P(C* | L, M_C=false) is first made one joint term, P(L, C*, M_C=false), with the divisor
P(M_C=false | L). With frequencies the two are equal.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from recoverable.statistics.counting.terms import Slots, TermOnAxes, held, varying


class JointTerm(NamedTuple):
    """`joint` over the product of `divisors` replaces the factors numbered in `replaces`."""

    joint: TermOnAxes
    divisors: tuple[TermOnAxes, ...]
    replaces: frozenset[int]


def find_joint(factors: Sequence[TermOnAxes | None], summed: Collection[str]) -> JointTerm | None:
    """Return the chain of `factors` that covers most of the axes `summed`."""
    found = []
    for start, first in enumerate(factors):
        if first and covered(first.head, summed) and not covered(first.given, summed):
            chain = JointTerm(first, (), frozenset([start]))
            while longer := _lengthened(chain, factors, summed):
                chain = longer
            found.append(chain)
    return max(found, key=lambda one: len(covered(one.joint.head, summed)), default=None)


def covered(slots: Slots, summed: Collection[str]) -> Slots:
    """Return the slots whose axes are among those `summed`."""
    return tuple([slot for slot in slots if slot.axis in summed])


def _lengthened(
    chain: JointTerm,
    factors: Sequence[TermOnAxes | None],
    summed: Collection[str],
) -> JointTerm | None:
    joint = chain.joint
    known = {slot.name for slot in joint.slots}
    for number, factor in enumerate(factors):
        if factor is None or number in chain.replaces:
            continue
        new = tuple([slot for slot in factor.given if slot not in joint.slots])
        if varying(new) or any(slot.name in known for slot in factor.head + new):
            continue
        if covered(factor.head, summed) != varying(factor.head):
            continue
        if any(slot not in factor.given for slot in joint.slots):
            continue
        return JointTerm(
            joint._replace(head=joint.head + factor.head + new),
            chain.divisors + ((TermOnAxes(held(new), joint.slots),) if new else ()),
            chain.replaces | {number},
        )
    return None
