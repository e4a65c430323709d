"""Classes from numbers."""

from itertools import pairwise
from math import floor, log10

import numpy as np

from recoverable.data.reading.options import Cut
from recoverable.data.sample import MISSING, Column, Floats, narrow, number_text
from recoverable.model.names import quote
from recoverable.support.errors import DataError

_FEW_DIGITS = 4
_MANY_VALUES = 10_000
_WORTH_SELECTING = 2**20  # with so many values ties do not matter, and sorting is slow


def cut_column(name: str, column: Column, rule: Cut, counts: Floats) -> Column:
    """Return the column's numbers as the classes that a `--cut` rule gives."""
    return classes_at(column, cut_points(name, column, rule, counts))


def cut_points(name: str, column: Column, rule: Cut, counts: Floats) -> Floats:
    """Return the cut points of a rule. A point below or above all the data is left out."""
    numbers = column.numbers
    if column.doubt:
        raise DataError(column.doubt)
    if numbers is None:
        raise DataError(
            f"--cut: {quote(name)} is not numeric; it has {', '.join(column.levels[:5])}"
        )
    points: Floats = np.array(rule) if isinstance(rule, tuple) else _quantiles(column, rule, counts)
    points = np.extract((points > numbers.min()) & (points <= numbers.max()), points)
    if not len(points):
        raise DataError(
            f"--cut leaves {quote(name)} one class: its values run from "
            f"{number_text(float(numbers.min()))} to {number_text(float(numbers.max()))}"
        )
    if isinstance(rule, tuple):
        return points
    return np.array(sorted({_shortest(point, numbers) for point in points.tolist()}))


def classes_at(column: Column, points: Floats) -> Column:
    """Return the column cut at `points`, in classes that are closed on the left."""
    assert column.numbers is not None
    marks = list(map(number_text, points.tolist()))
    labels = (f"<{marks[0]}", *[f"[{a},{b})" for a, b in pairwise(marks)], f">={marks[-1]}")
    classes = np.append(np.searchsorted(points, column.numbers, "right"), MISSING)
    return Column(narrow(classes, len(labels))[column.codes], labels, cuts=points)


def _shortest(point: float, numbers: Floats) -> float:
    """A point of few digits that cuts the numbers alike; of very many, all but a thousandth."""
    if len(number_text(point).strip("-0").replace(".", "").strip("0")) <= _FEW_DIGITS:
        return point
    below = np.count_nonzero(numbers < point)
    slack = len(numbers) // 1000 if len(numbers) > _MANY_VALUES else 0
    for digits in range(_FEW_DIGITS - 1, 16):
        unit = 10.0 ** (floor(log10(abs(point))) + 1 - digits)
        for near in (floor(point / unit), floor(point / unit) + 1):
            rounded = float(f"{near * unit:.{digits}g}")
            if abs(np.count_nonzero(numbers < rounded) - below) <= slack:
                return rounded
    return point


def _quantiles(column: Column, classes: int, counts: Floats) -> Floats:
    """For each share k/classes, the value that leaves most nearly that share below it."""
    assert column.numbers is not None
    seen = column.codes != MISSING
    if column.size > _WORTH_SELECTING and counts.min() == counts.max():
        values, shares = column.numbers[column.codes[seen]], np.arange(1, classes) / classes
        return np.unique(np.quantile(values, shares, method="higher", overwrite_input=True))
    order = np.argsort(column.numbers)
    mass = np.bincount(column.codes[seen], counts[seen], column.size)[order]
    below = (np.cumsum(mass) - mass)[1:] / mass.sum()
    nearest = np.searchsorted((below[1:] + below[:-1]) / 2, np.arange(1, classes) / classes)
    return np.unique(column.numbers[order][1:][nearest[nearest < len(below)]])
