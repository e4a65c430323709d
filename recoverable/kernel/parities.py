"""Exact sums of products of tables that are each a few parities, however densely they connect.

A table whose axes have 2, 4, 8, ... levels is a sum of terms c · (-1)^(a set of bits): its Walsh
transform. Terms multiply by the symmetric difference of their sets, and a sum over an axis keeps
just the terms that hold none of its bits.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction

from networkx.utils import UnionFind

from recoverable.kernel.integers import Factor
from recoverable.tables.order import Axes, TooLargeError

Spectrum = dict[int, Fraction]  # the coefficient of each set of bits

_MOST_TERMS = 1 << 12


def spectrum(factors: Sequence[Factor], sizes: Mapping[str, int], keep: Axes) -> Spectrum:
    """Return the sum of the product over all axes but `keep`, whose bits come first,
    lowest first.
    """
    offsets, width = {}, 0
    for axis in (*keep, *[axis for factor in factors for axis in factor.axes]):
        if sizes[axis].bit_count() != 1:
            raise TooLargeError("an axis is not a whole number of bits")
        if axis not in offsets:
            offsets[axis], width = width, width + sizes[axis].bit_length() - 1
    pool = {i: _transformed(factor, sizes, offsets) for i, factor in enumerate(factors)}
    holders: dict[str, list[int]] = defaultdict(list)
    for i, factor in enumerate(factors):
        for axis in factor.axes:
            holders[axis].append(i)
    merged = UnionFind(pool)
    # Causes without parents go first: each ties its children's terms together, and halves them.
    roots = [factor.axes[0] for factor in factors if len(factor.axes) == 1]
    kept = set(keep)
    for axis in dict.fromkeys([*roots, *holders]):
        if axis not in kept:
            using = sorted({merged[i] for i in holders[axis]})
            joint = _product([pool.pop(i) for i in using])
            merged.union(*using)
            bits = sizes[axis] - 1 << offsets[axis]
            pool[merged[using[0]]] = {t: c * sizes[axis] for t, c in joint.items() if not t & bits}
    return _product(list(pool.values()))


def value_at(function: Spectrum, cell: int) -> Fraction:
    """Return the value of a Walsh transform's function at one cell."""
    return sum(
        (-c if (term & cell).bit_count() % 2 else c for term, c in function.items()), Fraction()
    )


def _transformed(factor: Factor, sizes: Mapping[str, int], offsets: Mapping[str, int]) -> Spectrum:
    cells, terms = list(factor.cells), [0]
    for axis in factor.axes:
        terms = [term | level << offsets[axis] for term in terms for level in range(sizes[axis])]
    for _ in range(len(cells).bit_length() - 1):
        pairs = list(zip(cells[::2], cells[1::2], strict=True))
        cells = [a + b for a, b in pairs] + [a - b for a, b in pairs]
    return {term: Fraction(c, len(cells)) for term, c in zip(terms, cells, strict=True) if c}


def _product(parts: Sequence[Spectrum]) -> Spectrum:
    result = {0: Fraction(1)}
    for part in parts:
        if len(result) * len(part) > _MOST_TERMS:
            raise TooLargeError("the tables are more than a few parities")
        terms: Spectrum = defaultdict(Fraction)
        for left, a in result.items():
            for right, b in part.items():
                terms[left ^ right] += a * b
        result = {term: c for term, c in terms.items() if c}
    return result
