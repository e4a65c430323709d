"""What an estimator finds, as flat lists of cells, and the rows of a result that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf, isfinite, isnan
from typing import Any

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.results import Contrast, Pair, Row
from recoverable.data.sample import Floats, Mask, Range
from recoverable.model.names import at_levels
from recoverable.statistics import quantiles
from recoverable.statistics.bounds.results import Bound
from recoverable.statistics.imputation.pooling import Imputed
from recoverable.statistics.one_step.diagnostics import Weighting
from recoverable.statistics.quantiles import Quantile
from recoverable.statistics.request import Request
from recoverable.statistics.scores import (
    LinearEstimate,
    combined,
    interval,
    ratio_interval,
    result_of,
)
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
    imputed: Imputed | None = None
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
        """Return findings in which every estimate and interval is still NaN."""
        cells, pairs = request.count, len(request.pairs)
        shapes = [cells, (cells, 2), (pairs, 2), (pairs, 2), pairs]
        values, intervals, differences, ratios, p_values = (
            np.full(shape, np.nan) for shape in shapes
        )
        return cls(
            values, intervals, differences, ratios, p_values, rows_used=request.sample.cases.sum()
        )

    @classmethod
    def interleaved(cls, parts: Sequence["Findings"]) -> "Findings":
        """Return the findings of a table with one more axis, the last, that runs over `parts`."""

        def joined(name: str) -> Any:
            found = [getattr(part, name) for part in parts]
            if isinstance(found[0], dict):
                return {i * len(parts) + k: v for k, f in enumerate(found) for i, v in f.items()}
            return np.stack(found, axis=1).reshape(-1, *found[0].shape[1:])

        by_place = ["estimates", "intervals", "difference_intervals", "ratio_intervals", "p_values"]
        names = [*by_place, "bounds", "difference_bounds"]
        return replace(parts[0], **{name: joined(name) for name in names})

    def set_estimates(
        self, request: Request, cells: Sequence[LinearEstimate | None], limits: Range
    ) -> None:
        """Fill in the cells, which lie within `limits`, and their contrasts."""
        for place, cell in enumerate(cells):
            if cell:
                self.estimates[place] = cell.value
                self.intervals[place] = interval(
                    request.sample, cell, request.options.level, limits
                )
        self.set_contrasts(request, cells, limits[1] - limits[0])

    def set_contrasts(
        self, request: Request, cells: Sequence[LinearEstimate | None], widest: float
    ) -> None:
        """Fill in the intervals of differences, which are at most `widest`, and of ratios."""
        sample, level = request.sample, request.options.level
        limits = (
            (0, 1) if widest == 1 else (0, np.inf) if request.query.odds_ratio else request.limits
        )
        for place, (first, second) in enumerate(request.pairs):
            if (one := cells[first]) and (other := cells[second]):
                difference = result_of(sample, combined([1, -1], [one, other]))
                (self.p_values[place],) = difference.p_values()
                self.difference_intervals[place] = difference.intervals(level).clip(-widest, widest)
                self.ratio_intervals[place] = (
                    ratio_interval(sample, one, other, level, limits) or np.nan
                )

    def set_quantiles(
        self, request: Request, cells: Sequence[Quantile | None], correlations: Sequence[float]
    ) -> None:
        """Fill in the quantiles that were reached. Each contrast has a correlation of its two."""
        cells = [cell if cell and isfinite(cell.value) else None for cell in cells]
        for place, cell in enumerate(cells):
            if cell:
                self.estimates[place], self.intervals[place] = cell.value, cell[1:]
        for place, (first, second) in enumerate(request.pairs):
            if (one := cells[first]) and (other := cells[second]):
                ends = quantiles.difference_interval(one, other, correlations[place])
                difference, level = one.value - other.value, request.options.level
                self.difference_intervals[place] = ends
                self.p_values[place] = quantiles.p_value(difference, ends, level)
                self.ratio_intervals[place] = quantiles.ratio_interval(
                    one, other, correlations[place]
                )

    def set_quantile_bounds(
        self, request: Request, lows: Sequence[Quantile | None], highs: Sequence[Quantile | None]
    ) -> None:
        """Bound the cells that have no estimate, from the least and the most that each can be."""
        sides = {
            place: np.array([low.low, low.value, high.value, high.high])
            for place, (low, high) in enumerate(zip(lows, highs, strict=True))
            if low and high and low.value < inf
        }

        def bound(ends: Floats) -> Bound:
            outer_low, low, high, outer_high = ends.tolist()
            return Bound((low, high), (outer_low, outer_high), (low, high))

        self.bounds = {i: bound(ends) for i, ends in sides.items() if np.isnan(self.estimates[i])}
        for place, (first, second) in enumerate(request.pairs.tolist()):
            if first in sides and second in sides and self.bounds.keys() & {first, second}:
                self.difference_bounds[place] = bound(sides[first] - sides[second][::-1])

    def withhold(self, request: Request, cells: Mask) -> None:
        """Take back the estimates of these cells, and their contrasts."""
        pairs = cells[request.pairs].any(axis=1)
        self.estimates[cells] = self.intervals[cells] = np.nan
        self.difference_intervals[pairs] = self.ratio_intervals[pairs] = np.nan
        self.p_values[pairs] = np.nan

    def weigh(self, request: Request, weightings: Mapping[int, Weighting]) -> None:
        """Keep the weighting of the cell where the fewest rows count, and say so."""
        if weightings:
            place = min(weightings, key=weightings.__getitem__)
            self.weighting = weightings[place]
            varying = [name for name in request.conditions if name not in request.query.values]
            at = at_levels({name: request.labels[place][name] for name in varying})
            where = " in a completed table" * (request.sample.person is not None)
            where += f" at {at}, where it is least" * bool(at)
            self.notes.append(self.weighting.text(where))


def rows_of(request: Request, found: Findings, complete: Floats) -> tuple[Row, ...]:
    """Return a row of the result for each cell. `complete` has the complete rows' figures."""
    columns = zip(_floats(found.estimates), _pairs(found.intervals), _floats(complete), strict=True)
    rows = []
    for place, (estimate, ends, naive) in enumerate(columns):
        bounds, around, proved = _ends(found.bounds.get(place))
        rows.append(Row(request.labels[place], estimate, around or ends, naive, bounds, proved))
    return tuple(rows)


def contrasts_of(request: Request, found: Findings, complete: Floats) -> tuple[Contrast, ...]:
    """Return the difference and the ratio of each pair of cells that is compared."""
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
    return [None if isnan(a) or isnan(b) else (a, b) for a, b in ends.tolist()]
