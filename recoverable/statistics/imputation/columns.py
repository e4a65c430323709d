"""Putting drawn values into a column, as values of the same kind as the seen ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from recoverable.data.sample import MISSING, Codes, Column, Floats, narrow

_MOST_DECIMALS = 6
_CEILINGS = (1, 100)  # of shares and percentages
_MOST_LOOKED_AT = 10_000
_MOST_IN_DOUBLE = (
    50_000  # blanks; the draws of more are stored in single precision, if that is exact
)


class Filler:
    """Fills the blank `rows` of a column."""

    def __init__(self, column: Column) -> None:
        self._column, self._whole = column, column.uncut or column
        self.rows = np.flatnonzero(column.codes == MISSING)
        seen = np.delete(column.floats, self.rows)
        self._least, self._most = float(seen.min()), float(seen.max())
        self._floor, self._ceiling = self._whole.range or (-np.inf, np.inf)
        if self._whole.range is None and self._least >= 0:
            self._floor = 0
            self._ceiling = next((one for one in _CEILINGS if self._most <= one), np.inf)
        some = seen[:: len(seen) // _MOST_LOOKED_AT + 1]
        exact = (n for n in range(_MOST_DECIMALS + 1) if (some.round(n) == some).all())
        self._decimals = next(exact, None)
        self._is_compact = len(self.rows) > _MOST_IN_DOUBLE and (
            max(-self._least, self._most) < 1e3 * seen.std() < 1e30
            if self._decimals is None
            else max(-self._least, self._most) * 10**self._decimals < 2**22
        )

    def kept(self, drawn: Floats) -> Floats:
        """Return normal draws as precise as the seen values, and within their natural limits."""
        drawn = drawn if self._decimals is None else drawn.round(self._decimals) + 0.0
        drawn = np.where(drawn <= self._floor, self._least, drawn)
        drawn = np.where(drawn >= self._ceiling, self._most, drawn)
        return drawn.astype(np.float32 if self._is_compact else float, copy=False)

    def rounded(self, moved: Floats, rng: Generator) -> Floats:
        """Return values as precise as the seen ones, rounded at random so as to keep their mean."""
        if self._decimals is None:
            return moved
        unit = 10.0**self._decimals
        return np.asarray(np.floor((moved * unit).round(6) + rng.random(len(moved))) / unit + 0.0)

    def is_unnatural(self, values: Floats) -> bool:
        """Return whether some of the values lie beyond the column's natural limits."""
        return bool(((values < self._floor) | (values > self._ceiling)).any())

    def column(self, draws: Sequence[Floats]) -> Column:
        """Return a copy of the column for each draw, in a row. Codes keep their meaning."""
        whole, drawn = self._whole, np.concatenate(draws)
        if drawn.dtype == np.float32:
            drawn = drawn.astype(float)
            drawn = drawn if self._decimals is None else drawn.round(self._decimals)
        numbers = whole.numbers
        if whole.labels is None:
            assert numbers is not None
            is_fine = whole.has_many_values and self._decimals is None
            if is_fine or len(numbers) > _MOST_LOOKED_AT:  # never classes, so they may repeat
                numbers, codes = np.append(numbers, drawn), len(numbers) + np.arange(len(drawn))
            else:
                numbers, codes = _with_numbers(numbers, drawn)
        else:
            codes = drawn.astype(np.intp)
        filled = replace(whole, numbers=numbers)
        filled = replace(filled, codes=self._stacked(whole, codes, len(draws), filled.size))
        if self._column is whole:
            return filled
        assert self._column.cuts is not None
        assert numbers is not None
        classes = np.searchsorted(self._column.cuts, numbers[codes], "right")
        stacked = self._stacked(self._column, classes, len(draws), self._column.size)
        return replace(self._column, codes=stacked, uncut=filled)

    def _stacked(self, column: Column, drawn: Codes, copies: int, size: int) -> Codes:
        codes = np.tile(narrow(column.codes, size), (copies, 1))
        codes[:, self.rows] = drawn.reshape(copies, -1)
        return codes.ravel()


def _with_numbers(numbers: Floats, drawn: Floats) -> tuple[Floats, Codes]:
    """Return `numbers` with the new values after them, and each drawn value's place there."""
    numbers = np.concatenate([numbers, np.setdiff1d(drawn, numbers)])
    order = np.argsort(numbers)
    return numbers, order[np.searchsorted(numbers, drawn, sorter=order)]
