"""Exact algebra on the tables of a graph, valid in every positive model of it.

Each probability, observed or under intervention, is a *monomial*: a product of powers of pieces
(see `pieces`). Two expressions with the same monomial are equal. That one fact covers the
chain rule, d-separation and the three rules of the do-calculus.

The identities are polynomial, so they also hold with the zeros of `=>`, as long as no piece that
`may_vanish` has a negative power. Nothing here gives it one.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from recoverable.kernel.bits import Nodes, gather, members, reach
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.pieces import pieces_mentioning, split
from recoverable.kernel.zeros import ZERO, NotPositive, forced


class Piece(NamedTuple):
    """Σ over `summed` of the tables of `nodes`, read with some indicators `true` or `false`."""

    nodes: Nodes
    summed: Nodes
    free: Nodes
    true: Nodes
    false: Nodes


Monomial = dict[Piece, int]
Factor = TypeVar("Factor")


def monomial(dag: Dag, nodes: Nodes, summed: Nodes, true: Nodes, false: Nodes) -> Monomial:
    """Return σ over `summed` of the tables of `nodes`.

    A summed node with no kept descendant gives 1.
    """
    return _read(split(dag, nodes, summed), summed, true, false)


def _read(parts: list[tuple[Nodes, Nodes]], summed: Nodes, true: Nodes, false: Nodes) -> Monomial:
    loose = ~(true | false)
    return {
        Piece(part, part & summed, free & loose, free & true, free & false): 1
        for part, free in parts
    }


def probability(dag: Dag, target: Target) -> Monomial:
    """Return the monomial that equals the probability `target`."""
    of, given, do, true, false, _ = target
    kept = of | given
    live = dag.ancestors(kept, do)
    if not gather(dag.parents, of) & ~(kept | do) and not gather(dag.children, of) & live & ~of:
        return monomial(dag, of, 0, true, false)  # the commonest case, and it stays local
    summed = live & ~kept
    # Pieces that do not mention `of` are the same above and below the line.
    parts = [(part, free) for part, free in split(dag, live, summed) if free & of]
    above, near = _read(parts, summed, true, false), sum([part for part, _ in parts])
    if not near & given:
        return above
    return product([(above, 1), (monomial(dag, near, near & ~given, true, false), -1)])


def product(powers: Iterable[tuple[dict[Factor, int], int]]) -> dict[Factor, int]:
    """Return the product of the monomials, each to its power."""
    result: dict[Factor, int] = {}
    for factor, power in powers:
        for piece, exponent in factor.items():
            if total := result.pop(piece, 0) + exponent * power:
                result[piece] = total
    return result


def held(value: Monomial, true: Nodes, false: Nodes) -> Monomial:
    """Return `value` read at the given values of its free indicators."""
    if not true | false:
        return value

    def hold(piece: Piece) -> Piece:
        nodes, summed, free, yes, no = piece
        return Piece(nodes, summed, free & ~(true | false), yes | free & true, no | free & false)

    return product([({hold(piece): exponent}, 1) for piece, exponent in value.items()])


def may_vanish(dag: Dag, piece: Piece) -> bool:
    """Say whether the piece is zero for some values of its free indicators."""
    return bool(forced(dag, piece.true | piece.free, piece.nodes) & (piece.false | piece.free))


def settled(dag: Dag, value: Monomial) -> Monomial | NotPositive:
    """Return the same function, with what the held indicators imply written into each piece.

    The table of an indicator that is forced to be true is 1. A summed indicator that implies a
    false one is false.
    """
    if not dag.coupled:
        return value
    powers = []
    for piece, exponent in value.items():
        nodes, summed, free, true, false = piece
        yes = forced(dag, true, nodes & ~free)
        if yes & false:
            return ZERO
        no = reach(dag.forced_by, false & nodes & dag.coupled, summed) & summed
        same = {piece: 1}
        if yes | no:
            same = monomial(dag, nodes & ~yes, summed & ~(yes | no), true | yes, false | no)
        powers.append((same, exponent))
    return product(powers)


def _is(dag: Dag, value: Monomial | None, other: Monomial) -> bool:
    return value is not None and settled(dag, value) == other


def mentioning(value: Monomial, nodes: Nodes) -> Monomial:
    """Return the factors of `value` that depend on one of `nodes`."""
    return {piece: exponent for piece, exponent in value.items() if piece.free & nodes}


def merged(value: Monomial) -> Piece | None:
    """Return the pieces under one sum sign, if each node plays the same part in all of them."""
    nodes = summed = free = true = false = 0
    for piece, exponent in value.items():
        if exponent != 1 or piece.nodes & nodes:
            return None
        nodes |= piece.nodes
        summed |= piece.summed
        free |= piece.free
        true |= piece.true
        false |= piece.false
    if summed & (free | true | false) or free & (true | false) or true & false:
        return None
    return Piece(nodes, summed, free, true, false)


def summed_over(dag: Dag, value: Monomial, over: Nodes) -> Monomial | None:
    """Return the sum of `value` over `over`, or None if it is not evidently a monomial."""
    if (at_once := _summed_at_once(dag, value, over)) is not None or not over & over - 1:
        return at_once
    # One sum may cancel a denominator that stands in the way of another.
    before = 0
    while over and over != before:
        before = over
        for node in reversed(members(over)):
            if (smaller := _summed_at_once(dag, value, 1 << node)) is not None:
                value, over = smaller, over ^ 1 << node
    return None if over else value


def _summed_at_once(dag: Dag, value: Monomial, over: Nodes) -> Monomial | None:
    inside = mentioning(value, over)
    whole = merged(inside)
    if whole is None or over & ~(whole.nodes & whole.free):
        return None
    result = monomial(dag, whole.nodes, whole.summed | over, whole.true, whole.false)
    return product([(value, 1), (inside, -1), (result, 1)])


def both_cases(dag: Dag, first: Monomial, second: Monomial, over: Nodes) -> Monomial | None:
    """Return `first` + Σ_over `second`, if they differ only in the value of one indicator's own
    piece.
    """
    for piece, exponent in second.items():
        for node in members(piece.nodes & piece.false):
            bit = 1 << node
            if exponent != 1 or mentioning(second, bit):
                continue
            guess = product([(second, 1), ({piece: 1}, -1), (opened({piece: 1}, bit), 1)])
            for either in _at_both_values(dag, second, guess, bit):
                if _is(dag, summed_over(dag, held(either, bit, 0), over), first):
                    total = summed_over(dag, either, bit)
                    return None if total is None else summed_over(dag, total, over)
    return None


def _at_both_values(dag: Dag, value: Monomial, guess: Monomial, bit: Nodes) -> Iterator[Monomial]:
    """Yield monomials that are `value` where the indicator is false. `guess` is the first of them.

    Those that imply it may be false only because it is, and so are summed in the others.
    """
    yield guess
    earlier = 0
    while earlier != (earlier := gather(dag.forced_by, bit | earlier)):
        either = summed_over(dag, opened(guess, earlier), earlier)
        if either is not None and _is(dag, held(either, 0, bit), value):
            yield either


def opened(value: Monomial, false: Nodes, true: Nodes = 0) -> Monomial:
    """Return `value` with indicators free wherever they were held so.

    A guess, which callers check.
    """

    def open_piece(piece: Piece) -> Piece:
        nodes, summed, free, yes, no = piece
        return Piece(nodes, summed, free | yes & true | no & false, yes & ~true, no & ~false)

    return product([({open_piece(piece): exponent}, 1) for piece, exponent in value.items()])


def difference(dag: Dag, whole: Monomial, part: Monomial) -> Monomial | None:
    """Return `whole` - `part`, if `part` is the share of `whole` in which one indicator
    is false.
    """
    own = 0
    for piece in part:
        own |= piece.nodes & piece.false
    for bit in [1 << node for node in reversed(members(own)) if not mentioning(part, 1 << node)]:
        for either in _at_both_values(dag, part, opened(part, bit), bit):
            if _is(dag, summed_over(dag, either, bit), whole):
                return held(either, bit, 0)
    return None


def by_cases(indicator: Nodes, if_false: Monomial, if_true: Monomial) -> Monomial | None:
    """Return the monomial that is `if_false` where `indicator` is false, and `if_true` elsewhere.

    The indicator must stand in no `=>`, so that freeing it lets no denominator vanish.
    """
    either = opened(held(if_false, 0, indicator), indicator)
    return either if held(either, indicator, 0) == held(if_true, indicator, 0) else None


def sum_of_cases(
    dag: Dag, indicator: Nodes, if_false: Monomial, if_true: Monomial
) -> Monomial | None:
    """Return `if_false` + `if_true`, if they are one monomial at the two values of `indicator`."""
    for either in (opened(if_false, indicator), opened(if_true, 0, indicator)):
        if (
            _is(dag, held(either, 0, indicator), if_false)
            and _is(dag, held(either, indicator, 0), if_true)
            and (total := summed_over(dag, either, indicator)) is not None
        ):
            return total
    return None


def is_weighted_like(dag: Dag, value: Monomial, kernel: Monomial, over: Nodes, per: Nodes) -> bool:
    """Say whether Σ_over value · g is fixed by Σ_over kernel · g, for any function g(over, per).

    It is if the same tables mention `over` in both: the rest of `value` then moves in front of
    that sum, even where it stands under sums of its own.
    """
    if any(may_vanish(dag, piece) for piece in kernel if not piece.free & over):
        return False  # where that factor is zero, the equation says nothing
    whole = merged(mentioning(value, over))
    if whole is None or per & (whole.summed | whole.true | whole.false):
        return False
    kernel = held(mentioning(kernel, over), whole.true, whole.false)
    inner = merged(kernel)
    if inner is None or inner.summed & ~whole.summed:
        return False
    near = pieces_mentioning(dag, over, whole.nodes, inner.summed)
    return monomial(dag, near, inner.summed & near, whole.true, whole.false) == kernel
