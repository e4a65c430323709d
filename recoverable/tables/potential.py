"""A numpy array with named axes.

The dtype chooses the arithmetic: `float64` is floating point, `object` is exact (ints and
Fractions), and `uint64` is modulo `PRIME`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recoverable.tables.order import Axes

Cells = NDArray[Any]

PRIME = 2**32 - 5  # the product of two residues fits in 64 bits
FLOAT: np.dtype[Any] = np.dtype(np.float64)
RESIDUE: np.dtype[Any] = np.dtype(np.uint64)
EXACT: np.dtype[Any] = np.dtype(object)

# The axis of bootstrap replicates, or of any other batch. No variable can have this name.
REPLICATE = "\nreplicate"


@dataclass(frozen=True, eq=False, slots=True)
class Potential:
    """A table of numbers, with a name for each axis."""

    axes: Axes
    cells: Cells

    @classmethod
    def number(cls, value: Fraction | int, dtype: np.dtype[Any]) -> Potential:
        """Return a table with no axes that holds `value`, in the arithmetic of `dtype`."""
        if dtype == RESIDUE:
            if value.denominator % PRIME == 0:
                raise ZeroDivisionError
            value = value.numerator * pow(value.denominator, -1, PRIME) % PRIME
        return cls((), np.array(value, dtype))

    @property
    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.cells.shape, strict=True))

    def at(self, values: Mapping[str, int]) -> Potential:
        """Return the slice where axes have these values. Other names in `values` are ignored."""
        left = tuple([axis for axis in self.axes if axis not in values])
        if len(left) == len(self.axes):
            return self
        index: tuple[Any, ...] = (*[values.get(axis, slice(None)) for axis in self.axes], ...)
        return Potential(left, self.cells[index])

    def along(self, axes: Sequence[str]) -> Cells:
        """Return the cells in the order of `axes`, with length 1 where the table lacks one
        of them.
        """
        if axes == self.axes:
            return self.cells
        place = {axis: i for i, axis in enumerate(self.axes)}
        ordered = self.cells.transpose([place[axis] for axis in axes if axis in place])
        return ordered[(*[slice(None) if axis in place else None for axis in axes], ...)]

    def spread(self, axes: Sequence[str], sizes: Mapping[str, int]) -> Cells:
        """Return the cells in the order of `axes`, repeated to full length on those that the table
        lacks.
        """
        return np.broadcast_to(self.along(axes), [sizes[axis] for axis in axes])

    def renamed(self, names: Mapping[str, str]) -> Potential:
        """Return the same cells, with the axes in `names` renamed."""
        return Potential(tuple([names.get(axis, axis) for axis in self.axes]), self.cells)

    def sum_out(self, axes: Iterable[str]) -> Potential:
        """Return the table summed over `axes`."""
        gone = set(axes)
        total = self.cells.sum(tuple([i for i, axis in enumerate(self.axes) if axis in gone]))
        left = tuple([axis for axis in self.axes if axis not in gone])
        return Potential(left, settled(total, self.cells.dtype))

    def inverse(self) -> Potential:
        """Return one over each cell.

        A zero gives NaN in floats, and ZeroDivisionError otherwise.
        """
        cells = self.cells
        if cells.dtype == EXACT:
            return Potential(self.axes, np.asarray(Fraction(1) / cells, EXACT))
        if cells.dtype != RESIDUE:
            return Potential(self.axes, np.asarray(1 / np.where(cells == 0, np.nan, cells)))
        if not cells.all():
            raise ZeroDivisionError
        return Potential(self.axes, _inverse_residues(cells.ravel()).reshape(cells.shape))


def settled(cells: Any, dtype: np.dtype[Any]) -> Cells:
    """Return the result of one addition or multiplication, as an array in that arithmetic."""
    return np.asarray(cells % PRIME if dtype == RESIDUE else cells, dtype)


def _inverse_residues(flat: Cells) -> Cells:
    """Invert many residues at once, by Montgomery's trick: invert products of pairs, then separate
    them.
    """
    if len(flat) <= 8:
        return np.array([pow(cell, -1, PRIME) for cell in flat.tolist()], RESIDUE)
    half = (len(flat) + 1) // 2
    first, second = flat[:half], flat[-half:]  # they share the middle cell of an odd length
    both = _inverse_residues(first * second % PRIME)
    result = np.empty_like(flat)
    result[:half], result[-half:] = both * second % PRIME, both * first % PRIME
    return result
