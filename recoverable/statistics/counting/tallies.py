"""Terms as frequencies in the rows.

Weights have a row for each bootstrap replicate, and tables have that axis first.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import MISSING, Codes, Floats, Mask, Sample, group
from recoverable.statistics.counting.terms import (
    Axes,
    Slot,
    Slots,
    TermOnAxes,
    held,
    varying,
)
from recoverable.statistics.request import Scale


class Rows(NamedTuple):
    """A sample on a grid. The variable of `scale` has the two levels low and high."""

    sample: Sample
    grid: Axes
    scale: Scale | None

    def matching(self, slots: Sequence[Slot]) -> Mask:
        """Return the rows that show each varying slot and agree with each held one."""
        found = self.sample.seen(slot.name for slot in varying(slots))
        for slot in held(slots):
            found &= self.sample.codes(slot.name) == slot.held
        return found

    def is_outcome(self, slot: Slot) -> bool:
        """Say whether the slot is the number whose mean is asked for."""
        return self.scale is not None and slot.name == self.scale.name

    def shares(self, rows: Codes) -> Floats:
        """Return the outcome in these rows, on a scale from 0 at its low end to 1 at its high
        end.
        """
        assert self.scale is not None
        column = self.sample.columns[self.scale.name]
        assert column.numbers is not None
        return self.scale.shares(column.numbers[column.codes[rows]])

    def locate(self, points: dict[str, Codes], rows: Codes) -> tuple[Codes, Codes, int]:
        """Return a number for each of the distinct `points`, each row's number or `MISSING`, and
        how many numbers there are.
        """
        length = len(next(iter(points.values()))) if points else 1
        together = [
            (np.concatenate([codes, self.sample.codes(name)[rows]]), self.sample.size(name))
            for name, codes in points.items()
        ]
        member, examples = group(together, length + len(rows))
        is_point = np.zeros(len(examples), bool)
        is_point[member[:length]] = True
        number = np.where(is_point, np.cumsum(is_point) - 1, MISSING)[member]
        return number[:length], number[length:], int(is_point.sum())


class Tally:
    """The total weight of the rows that fit `slots`, in each cell of `axes`."""

    def __init__(self, rows: Rows, slots: Slots, axes: Sequence[str]) -> None:
        self._rows = np.flatnonzero(rows.matching(slots))
        self._cells = np.zeros(len(self._rows), np.int64)
        self._shape: list[int] = []
        self._gathers: list[tuple[int, Codes]] = []
        split = None
        for place, axis in enumerate(axes, 1):
            here = [slot for slot in slots if slot.axis == axis]
            size = rows.grid.sizes[axis] if here else 1
            steps: Codes | int = 0
            if here and rows.is_outcome(here[0]):
                split = place
            elif here and axis in rows.grid.points:
                points = {slot.name: rows.grid.codes(slot) for slot in here}
                of_point, steps, size = rows.locate(points, self._rows)
                self._gathers.append((place, of_point))
                inside = steps != MISSING
                self._rows, self._cells, steps = (
                    self._rows[inside],
                    self._cells[inside],
                    steps[inside],
                )
            elif here:
                steps = rows.sample.codes(here[0].name)[self._rows]
            self._cells = self._cells * size + steps
            self._shape.append(size)
        self._split = (prod(self._shape[split:]), rows.shares(self._rows)) if split else None

    def __call__(self, weights: Floats) -> Floats:
        size, weights = prod(self._shape), weights.take(self._rows, axis=1)
        if self._split:
            stride, shares = self._split
            table = totals(self._cells, weights * (1 - shares), size)
            table += totals(self._cells + stride, weights * shares, size)
        else:
            table = totals(self._cells, weights, size)
        table = table.reshape(len(weights), *self._shape)
        for place, of_point in self._gathers:
            table = table.take(of_point, axis=place)
        return table


class Frequency:
    """A term as a ratio of counts. It is NaN in an empty stratum."""

    def __init__(self, rows: Rows, factor: TermOnAxes) -> None:
        self._above = Tally(rows, factor.slots, factor.axes)
        self._below = Tally(rows, factor.given, factor.axes)

    def __call__(self, weights: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return self._above(weights) / self._below(weights)


def never_reached(rows: Rows, factor: TermOnAxes) -> Codes:
    """Return the rows in those strata of `factor.given` where its head, which is held, never
    occurs.
    """
    member, examples = rows.sample.groups(slot.name for slot in varying(factor.given))
    occurs = np.zeros(len(examples), bool)
    occurs[member[rows.matching(factor.slots)]] = True
    return np.flatnonzero(rows.matching(factor.given) & ~occurs[member])


def totals(cells: Codes, weights: Floats, size: int) -> Floats:
    """Return, for each row of `weights`, its sums in the `size` cells."""
    count = len(weights)
    places = cells if count == 1 else (cells + size * np.arange(count)[:, None]).ravel()
    sums = np.bincount(places, weights.ravel(), count * size)
    return sums.astype(float, copy=False).reshape(count, size)
