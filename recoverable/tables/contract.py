"""Sums of products of tables, by variable elimination.

In floats NaN is a value that is undefined, such as a probability in an empty stratum. Zero times
such a value is zero, since that stratum has no weight; anything divided by zero is undefined.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from math import prod

import numpy as np

from recoverable.tables.order import Axes, plan, require_room
from recoverable.tables.potential import EXACT, FLOAT, Potential, settled

MOST_CELLS = 2**26
MOST_EXACT_CELLS = 2**22
_WORTH_BLAS = 2**12
_MOST_EINSUM_AXES = 52
_room = ContextVar("room", default=MOST_CELLS)


@contextmanager
def room_for(cells: int) -> Iterator[None]:
    """Limit tables to `cells` cells within the block. A larger one raises `TooLargeError`."""
    before = _room.set(cells)
    try:
        yield
    finally:
        _room.reset(before)


def multiply(tables: Sequence[Potential]) -> Potential:
    """Return the product, over all the axes of its factors. With none it is the integer 1."""
    if len(tables) <= 1:
        return tables[0] if tables else Potential((), np.ones((), np.uint8))
    axes, dtype = _common_axes(tables), np.result_type(*{table.cells.dtype for table in tables})
    first, *rest = sorted(tables, key=lambda table: table.cells.size)
    cells = first.along(axes)
    for table in rest:
        cells = settled(cells * table.along(axes), dtype)
    if dtype == FLOAT and np.isnan(cells.sum()):
        for table in tables:
            np.copyto(cells, 0, where=table.along(axes) == 0)
    return Potential(axes, cells)


def divide(above: Sequence[Potential], below: Sequence[Potential]) -> list[Potential]:
    """Return the factors of a ratio of two products."""
    inverses = [table.inverse() for table in below]
    gaps = [t for t in inverses if t.cells.dtype == FLOAT and np.isnan(t.cells.sum())]
    if not gaps:
        return [*above, *inverses]
    # Left as factors, a zero above would hide that the ratio is undefined.
    whole = multiply([*above, *inverses])
    cells = whole.cells
    for gap in gaps:
        cells = np.where(np.isnan(gap.along(whole.axes)), np.nan, cells)
    return [Potential(whole.axes, cells)]


def add(tables: Sequence[Potential]) -> Potential:
    """Return the sum of the tables, over all of their axes."""
    axes, dtype = _common_axes(tables), np.result_type(*{table.cells.dtype for table in tables})
    return Potential(axes, settled(sum([table.along(axes) for table in tables]), dtype))


def eliminate(tables: Sequence[Potential], summed: Iterable[str]) -> list[Potential]:
    """Return the factors that are left once `summed` is summed out.

    An axis of no table is ignored.
    """
    merges, left = plan([t.axes for t in tables], sizes_of(tables), summed, _most_cells(tables))
    live = dict(enumerate(tables))
    for number, merge in enumerate(merges, len(tables)):
        live[number] = _merged([live.pop(i) for i in merge.inputs], merge.summed)
    return [live[number] for number in left]


def contract(tables: Sequence[Potential], keep: Iterable[str] = ()) -> Potential:
    """Return the product summed over every axis but `keep`, whose order the result's
    axes follow.
    """
    kept, sizes = dict.fromkeys(keep), sizes_of(tables)
    product = multiply(eliminate(tables, [axis for axis in sizes if axis not in kept]))
    axes = tuple([axis for axis in kept if axis in sizes])
    return Potential(axes, product.along(axes))


def sizes_of(tables: Iterable[Potential]) -> dict[str, int]:
    """Return the length of each axis of the tables."""
    return {a: n for table in tables for a, n in zip(table.axes, table.cells.shape, strict=True)}


def _most_cells(tables: Sequence[Potential]) -> int:
    is_exact = bool(tables) and tables[0].cells.dtype == EXACT
    return min(_room.get(), MOST_EXACT_CELLS) if is_exact else _room.get()


def _common_axes(tables: Sequence[Potential]) -> Axes:
    sizes = sizes_of(tables)
    require_room(prod(sizes.values()), list(sizes), _most_cells(tables))
    return tuple(sizes)


def _merged(tables: list[Potential], summed: Axes) -> Potential:
    *smaller, largest = sorted(tables, key=lambda table: table.cells.size)
    if not smaller:
        return largest.sum_out(summed)
    rest = multiply(smaller)
    sizes = sizes_of([rest, largest])
    if largest.cells.dtype != FLOAT or len(sizes) > _MOST_EINSUM_AXES:
        return multiply([rest, largest]).sum_out(summed)
    label = {axis: i for i, axis in enumerate(sizes)}
    kept = tuple([axis for axis in sizes if axis not in summed])
    # A matrix product pays only when each side brings axes of its own.
    by_blas = prod(sizes.values()) >= max(_WORTH_BLAS, 4 * largest.cells.size)
    cells = np.einsum(
        rest.cells,
        [label[axis] for axis in rest.axes],
        largest.cells,
        [label[axis] for axis in largest.axes],
        [label[axis] for axis in kept],
        optimize=by_blas,
    )
    if np.isnan(cells.sum()):
        return multiply([rest, largest]).sum_out(summed)
    return Potential(kept, np.asarray(cells))
