"""What an estimator finds, as flat lists of cells, and the rows of a result that they make."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.results import Contrast, Pair, Row
from recoverable.data.sample import Floats
from recoverable.model.names import quote
from recoverable.statistics.bounds.results import Bound
from recoverable.statistics.one_step.diagnostics import Weighting
from recoverable.statistics.request import Request
from recoverable.statistics.strata import Gaps


@dataclass
class Findings:
    """NaN stands for what is not known. An interval is a row of two ends.

    `bounds` are by the place of a cell, and `difference_bounds` by that of a contrast.
    `used` has the formula that gave the numbers.
    """

    estimates: Floats
    intervals: Floats
    difference_intervals: Floats
    ratio_intervals: Floats
    p_values: Floats
    used: Answer | None = None
    method: str | None = None
    rows_used: float = 0
    replicates: int = 0
    weighting: Weighting | None = None
    models: tuple[str, ...] = ()
    gaps: Gaps | None = None
    thin_regions: Gaps | None = None
    bounds: dict[int, Bound] = field(default_factory=dict)
    difference_bounds: dict[int, Bound] = field(default_factory=dict)
    bounds_method: str | None = None
    sharp: bool | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def unknown(cls, request: Request) -> "Findings":
        cells, pairs = request.count, len(request.pairs)
        shapes = [cells, (cells, 2), (pairs, 2), (pairs, 2), pairs]
        values, intervals, differences, ratios, p_values = (
            np.full(shape, np.nan) for shape in shapes
        )
        return cls(
            values, intervals, differences, ratios, p_values, rows_used=request.sample.cases.sum()
        )

    def weigh(self, request: Request, weightings: Mapping[int, Weighting]) -> None:
        """Keep the weighting of the cell where the fewest rows count, and say so."""
        if weightings:
            place = min(weightings, key=weightings.__getitem__)
            self.weighting = weightings[place]
            varying = [name for name in request.conditions if name not in request.query.values]
            at = ", ".join(f"{quote(name)}={request.labels[place][name]}" for name in varying)
            self.notes.append(self.weighting.text(f" at {at}, where it is least" * bool(at)))


def rows_of(request: Request, found: Findings, complete: Floats) -> tuple[Row, ...]:
    columns = zip(_floats(found.estimates), _pairs(found.intervals), _floats(complete), strict=True)
    rows = []
    for place, (estimate, interval, naive) in enumerate(columns):
        bounds, around, proved = _ends(found.bounds.get(place))
        rows.append(Row(request.labels[place], estimate, around or interval, naive, bounds, proved))
    return tuple(rows)


def contrasts_of(request: Request, found: Findings, complete: Floats) -> tuple[Contrast, ...]:
    if not request.contrast:
        return ()
    name, contrasts = request.contrast[0], []
    intervals, ratio_intervals = _pairs(found.difference_intervals), _pairs(found.ratio_intervals)
    p_values = _floats(found.p_values)
    for place, pair in enumerate(request.pairs):
        first, second = (request.labels[cell] for cell in pair)
        difference, ratio = _compared(*found.estimates[pair])
        bounds, around, proved = _ends(found.difference_bounds.get(place))
        contrasts.append(
            Contrast(
                name,
                (first[name], second[name]),
                {other: level for other, level in first.items() if other != name},
                difference,
                around or intervals[place],
                ratio,
                ratio_intervals[place],
                *_compared(*complete[pair]),
                bounds,
                proved,
                p_values[place],
            )
        )
    return tuple(contrasts)


def _compared(first: np.float64, second: np.float64) -> tuple[float | None, float | None]:
    with np.errstate(all="ignore"):
        difference, ratio = _floats(np.array([first - second, first / second]))
    return difference, ratio


def _ends(bound: Bound | None) -> tuple[Pair | None, Pair | None, Pair | None]:
    return (None, None, None) if bound is None else (bound.bounds, bound.interval, bound.proved)


def _floats(numbers: Floats) -> list[float | None]:
    return [number if isfinite(number) else None for number in numbers.tolist()]


def _pairs(ends: Floats) -> list[Pair | None]:
    return [(a, b) if isfinite(a) and isfinite(b) else None for a, b in ends.tolist()]
