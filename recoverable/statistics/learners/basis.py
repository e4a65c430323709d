"""The columns of a regression: main effects, splines, and products of pairs.

Only a fit writes them out. A prediction, and a sum over the rows, go by look-ups and one quadratic
form, so they cost about as much as the variables and not as the columns.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recoverable.data.sample import Codes, Floats
from recoverable.model.names import quote
from recoverable.statistics.learners.predictors import Classes, Coded, Predictors, Spline
from recoverable.support.errors import DataError

MOST_COLUMNS = 2500
MOST_FIXED_CLASSES = 12  # more are random effects
_MOST_CELLS = 128
_MOST_PRODUCTS = 300
_MOST_FINE_PRODUCTS = 110
_CHUNK = 2**13  # rows, so that their columns stay in the cache

Values = Mapping[str, Coded]


class Penalty(IntEnum):
    """Columns of one kind share a penalty."""

    NONE = 0
    CLASSES = 1
    CURVES = 2
    PRODUCTS = 3
    CURVED_PRODUCTS = 4


class _Lookup(NamedTuple):
    """`table` has a row for each joint class or bin of `names`."""

    names: tuple[str, ...]
    table: Floats
    penalty: Penalty


class _Margin(NamedTuple):
    """One side of a product. Those of lower `degree` are the first to be multiplied."""

    name: str
    table: NDArray[Any]
    degree: int


class Basis:
    """Main effects of `names` and, if it `bends`, as much more as suits so many `rows`.

    Where the products are too many, those of the first names are kept.
    """

    def __init__(self, predictors: Predictors, names: Sequence[str], rows: float, bends: bool):
        self.names = tuple(names)
        encodings = {name: predictors.encoding(name) for name in names}
        classes = {n: e for n, e in encodings.items() if isinstance(e, Classes)}
        splines = {n: e for n, e in encodings.items() if isinstance(e, Spline)}
        self._sizes, self._lines = {n: e.size for n, e in encodings.items()}, list(splines)
        if sum(e.size for e in classes.values()) + len(splines) > MOST_COLUMNS:
            widest = max(names, key=lambda name: classes[name].size if name in classes else 0)
            raise DataError(
                f"a regression needs over {MOST_COLUMNS:,} coefficients\n"
                f"  help: leave out variables, or give {quote(widest)} fewer classes"
            )
        few = {n: e for n, e in classes.items() if e.size <= MOST_FIXED_CLASSES or not bends}
        self._lookups = [_Lookup((n,), e.effects, Penalty.NONE) for n, e in few.items()]
        self.main_effects = 1 + len(splines) + sum(one.table.shape[1] for one in self._lookups)
        self._lookups += [
            _Lookup((n,), e.effects, Penalty.CLASSES) for n, e in classes.items() if n not in few
        ]
        cells, margins = prod(self._sizes.values()), []
        if bends and not splines and len(names) > 1 and cells <= min(_MOST_CELLS, rows / 10):
            self._lookups.append(_Lookup(self.names, np.eye(cells), Penalty.PRODUCTS))
        elif bends:
            waves = max(min(_MOST_PRODUCTS // 2 // max(len(splines), 1), 9), 4)
            self._lookups += [
                _Lookup((n,), e.waves[:, :waves], Penalty.CURVES) for n, e in splines.items()
            ]
            margins = sorted(_margins(few, splines), key=lambda one: self.names.index(one.name))
        self._margins, self._pairs = _products(margins, rows)
        degrees = np.array([margin.degree for margin in self._margins], int)
        self.penalties = np.concatenate(
            [
                np.zeros(1 + len(splines), int),
                *[np.full(one.table.shape[1], one.penalty) for one in self._lookups],
                np.where(
                    degrees[self._pairs].sum(0) > 2, Penalty.CURVED_PRODUCTS, Penalty.PRODUCTS
                ),
            ]
        )

    def __len__(self) -> int:
        return len(self.penalties)

    def columns(self, values: Values, length: int) -> Floats:
        """The design matrix, transposed."""
        matrix, start = np.ones((len(self), length)), 1 + len(self._lines)
        for place, name in enumerate(self._lines, 1):
            matrix[place] = values[name].line
        for lookup in self._lookups:
            end = start + lookup.table.shape[1]
            matrix[start:end], start = lookup.table.T[:, self._codes(lookup, values)], end
        sides = self._sides(values, length)
        np.multiply(sides[self._pairs[0]], sides[self._pairs[1]], out=matrix[start:])
        return matrix

    def predict(self, values: Values, coefficients: Floats) -> Floats:
        """The linear predictor in each row. It has one row if every variable is set."""
        start, tables = 1 + len(self._lines), []
        for lookup in self._lookups:
            end = start + lookup.table.shape[1]
            tables.append(lookup.table @ coefficients[start:end])
            start = end
        form = np.zeros((len(self._margins),) * 2, np.float32)
        form[tuple(self._pairs)] = coefficients[start:]
        found = np.full(
            max([len(one.codes) for one in values.values()], default=1), coefficients[0]
        )
        for rows, part in _chunks(values, len(found)):
            total = found[rows]
            for slope, name in zip(coefficients[1:], self._lines, strict=False):
                total += slope * part[name].line
            for lookup, table in zip(self._lookups, tables, strict=True):
                total += table.take(self._codes(lookup, part), mode="clip")
            if len(form):
                sides = self._sides(part, len(total))
                total += np.einsum("ij,ij->j", sides, form @ sides)
        return found

    def totals(self, values: Values, weights: Floats) -> Floats:
        """Each column's sum over the rows, under `weights`."""
        lines, form = np.zeros(len(self._lines)), np.zeros((len(self._margins),) * 2)
        counts = [np.zeros(len(lookup.table)) for lookup in self._lookups]
        for rows, part in _chunks(values, len(weights)):
            here = weights[rows]
            lines += [_total(here, part[name]) for name in self._lines]
            for lookup, count in zip(self._lookups, counts, strict=True):
                codes = np.broadcast_to(self._codes(lookup, part), here.shape)
                count += np.bincount(codes, here, len(count))
            sides = self._sides(part, len(here))
            form += sides * here.astype(np.float32) @ sides.T
        looked_up = [count @ one.table for one, count in zip(self._lookups, counts, strict=True)]
        return np.concatenate([[weights.sum()], lines, *looked_up, form[tuple(self._pairs)]])

    def _codes(self, lookup: _Lookup, values: Values) -> Codes:
        first, *others = lookup.names
        codes = values[first].codes
        for name in others:
            codes = codes * np.int64(self._sizes[name]) + values[name].codes
        return codes

    def _sides(self, values: Values, length: int) -> NDArray[np.float32]:
        """In single precision, which is twice as fast and ample for penalised columns."""
        sides = np.empty((len(self._margins), length), np.float32)
        for side, margin in zip(sides, self._margins, strict=True):
            side[:] = margin.table.take(values[margin.name].codes, mode="clip")
        return sides


def _margins(classes: Mapping[str, Classes], splines: Mapping[str, Spline]) -> list[_Margin]:
    found = [_Margin(name, effect, 1) for name, e in classes.items() for effect in e.effects.T]
    for name, spline in splines.items():
        tables = [spline.ramp, spline.waves[:, 1], spline.waves[:, 2]]
        found += [_Margin(name, table, degree) for degree, table in enumerate(tables, 1)]
    return found


def _products(margins: list[_Margin], rows: float) -> tuple[list[_Margin], Codes]:
    """The margins that are multiplied, and the two places of each pair among them."""
    by_degree: dict[int, list[tuple[int, int]]] = {}
    for (i, one), (j, other) in combinations(enumerate(margins[: 3 * _MOST_PRODUCTS]), 2):
        if one.name != other.name:
            by_degree.setdefault(one.degree + other.degree, []).append((i, j))
    pairs = sorted(by_degree.get(2, []), key=max)[:_MOST_PRODUCTS]
    for degree in (3, 4):
        if len(pairs) + len(by_degree.get(degree, [])) > min(_MOST_FINE_PRODUCTS, rows / 8):
            break
        pairs += by_degree.get(degree, [])
    used, places = np.unique(np.array(pairs, int), return_inverse=True)
    return [
        margins[i]._replace(table=margins[i].table.astype(np.float32)) for i in used
    ], places.reshape(-1, 2).T


def _total(weights: Floats, number: Coded) -> float:
    assert number.line is not None
    return float(weights @ np.broadcast_to(number.line, weights.shape))


def _chunks(values: Values, length: int) -> Iterator[tuple[slice, Values]]:
    for start in range(0, length, _CHUNK):
        rows = slice(start, start + _CHUNK)
        yield rows, {name: coded.take(rows) for name, coded in values.items()}
