"""Exact sums of products on plain lists, for checks that cannot wait for numpy to load."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from operator import mul
from typing import NamedTuple

from recoverable.kernel.errors import Refused
from recoverable.tables.order import Axes, plan, require_room

MOST_CELLS = 2**21
_MOST_REMEMBERED = 2**10


class Factor(NamedTuple):
    """Integers over `axes`, the last axis fastest."""

    axes: Axes
    cells: Sequence[int]


def sum_product(factors: Sequence[Factor], sizes: Mapping[str, int], keep: Axes = ()) -> list[int]:
    """Return the product of `factors`, summed over every axis of theirs that is not in `keep`."""
    require_room(prod([sizes[axis] for axis in keep]), keep, MOST_CELLS)
    summed = {axis: None for factor in factors for axis in factor.axes if axis not in keep}
    merges, _ = plan([factor.axes for factor in factors], sizes, summed, MOST_CELLS)
    live = dict(enumerate(factors))
    # The plan is only advice, so an axis that it sums out too soon is noticed when it returns.
    for number, (inputs, gone, kept) in enumerate(merges, len(factors)):
        own = {axis for i in inputs for axis in live[i].axes}
        if sorted(own) != sorted(kept + gone) or not own.difference(keep) <= summed.keys():
            raise Refused("the order of summing is not valid")
        for axis in gone:
            del summed[axis]
        cells = _product([live.pop(i) for i in inputs], kept + gone, sizes)
        runs = [iter(cells)] * prod([sizes[axis] for axis in gone])
        live[number] = Factor(kept, list(map(sum, zip(*runs, strict=True))))
    return _product(list(live.values()), keep, sizes)


def _product(factors: Sequence[Factor], axes: Axes, sizes: Mapping[str, int]) -> list[int]:
    shape = tuple([sizes[axis] for axis in axes])
    count = prod(shape)
    offsets = _remembered_offsets if count <= _MOST_REMEMBERED else _offsets
    product = None
    for own, cells in factors:
        spread = map(cells.__getitem__, offsets(shape, tuple(map(axes.index, own))))
        product = list(spread if product is None else map(mul, product, spread))
    return [1] * count if product is None else product


def _offsets(shape: tuple[int, ...], places: tuple[int, ...]) -> list[int]:
    """Return, for each cell of `shape`, its place in a table that has the axes at `places`."""
    strides, stride = [0] * len(shape), 1
    for place in reversed(places):
        strides[place] = stride
        stride *= shape[place]
    offsets = [0]
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if stride:
            offsets = [jump + at for jump in range(0, size * stride, stride) for at in offsets]
        else:
            offsets = offsets * size
    return offsets


_remembered_offsets = lru_cache(maxsize=4096)(_offsets)
