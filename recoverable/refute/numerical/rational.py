"""From a pair of worlds in floating point to one in exact fractions."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from math import lcm
from random import Random

import numpy as np

from recoverable.refute.numerical.contrasts import Contrasts
from recoverable.refute.numerical.descent import Pair
from recoverable.refute.numerical.laws import Law, step_cost
from recoverable.refute.numerical.rounding import COMMON_GRID, Rounded, centred, rounded, shared
from recoverable.support.budget import Budget

Exact = tuple[list[Fraction], list[Fraction]]

_BITS = (96, 256, 640)
_WORK_FOR_A_PAIR = 200
_FEW_ENTRIES = 64


def exact_pair(law: Law, pair: Pair, orders: int, rng: Random, budget: Budget) -> Exact | None:
    """Return an exact pair near `pair` that has one observed law and differs on the query."""
    contrasts, cells = Contrasts(law, by_cell=False), Contrasts(law, by_cell=True)
    loose = contrasts.worlds(centred(contrasts, contrasts.point(pair), budget))
    tight = contrasts.worlds(shared(contrasts, contrasts.point(loose), budget))
    enough = budget.left - _WORK_FOR_A_PAIR
    for by_cell, is_tight, order in islice(_orders(law, rng), orders):
        pairs = cells if by_cell else contrasts
        near = rounded(pairs, pairs.point(tight if is_tight else loose), order, budget)
        if near and (found := _reconstructed(pairs, near, budget)):
            return found
        if budget.left < enough:  # another pair is a better bet than another order
            break
    return None


def _orders(law: Law, rng: Random) -> Iterator[tuple[bool, bool, list[int]]]:
    """Yield ways to round: by cells or contrasts, with tables shared or not, and the order of the
    tables, as in `Contrasts.table`.

    Contrasts and shared tables give smaller fractions. But what is left to the last node's two
    tables is linear, so cells with the largest table last succeed more often.
    """
    count, lengths = len(law.sizes), np.diff(law.starts)
    nodes = list(range(count))
    largest = max(nodes, key=lambda node: (lengths[node], law.sizes[node]))

    def paired(order: list[int]) -> list[int]:
        return [table for node in order for table in (node, node + count)]

    largest_last = paired(sorted(nodes, key=largest.__eq__))
    neat, safe = (False, True, paired(nodes)), (True, True, largest_last)
    yield from (neat, safe) if len(law.level) <= _FEW_ENTRIES else (safe, neat)
    yield False, False, list(range(2 * count))
    yield True, False, largest_last
    while True:
        yield True, False, paired(rng.sample(nodes, count))
        first, *rest = rng.sample(nodes, count)
        second_world = [node + count for node in rng.sample(rest, count - 1)]
        yield True, rng.random() < 0.5, paired([first]) + rest + second_world


def _reconstructed(pairs: Contrasts, near: Rounded, budget: Budget) -> Exact | None:
    """Refine the point in integers, until its coordinates can be read as fractions."""
    (point, solved), observed = near, pairs.law.observed
    inverse = np.linalg.pinv(pairs.jacobian(pairs.worlds(point), solved))
    whole = COMMON_GRID << 50
    numbers = np.array([round(x * COMMON_GRID) << 50 for x in point.tolist()], object)
    numbers[solved] = [round(x * whole) for x in point[solved].tolist()]
    good = 10  # the error is below 2**-good
    for bits in _BITS:
        room = bits + 64 - whole.bit_length()
        numbers, whole = numbers << room, whole << room
        while good < bits:
            budget.spend(step_cost(8 * observed.terms, 0, 0))
            first, second = map(observed.exact, pairs.exact_worlds(numbers, whole))
            step = inverse @ ((first - second) * (1 << good) / first).astype(np.float64)
            size = float(np.abs(step).max(initial=0))
            if size > 1:
                return None
            unit = whole >> good
            numbers[solved] -= np.array(
                [unit * int(s * 2**99) >> 99 for s in step.tolist()], object
            )
            good = min(bits, good + 12 - int(np.log2(size + 2**-60)))
        if found := _read(pairs, numbers.tolist(), whole, bits):
            return found
    return None


def _read(pairs: Contrasts, numbers: list[int], whole: int, bits: int) -> Exact | None:
    fractions = []
    for number in numbers:
        near = Fraction(number, whole)
        fraction = near.limit_denominator(1 << bits // 2 - 16)
        if abs(fraction - near) * (1 << bits - 12) > 1:
            return None
        fractions.append(fraction)
    law, scale = pairs.law, lcm(*[fraction.denominator for fraction in fractions])
    worlds = pairs.exact_worlds(np.array([int(f * scale) for f in fractions], object), scale)
    if (law.observed.exact(worlds[0]) != law.observed.exact(worlds[1])).any():
        return None
    first, second = (
        [Fraction(cell, scale * size) for cell, size in zip(w, law.row_size.tolist(), strict=True)]
        for w in worlds
    )
    return first, second
