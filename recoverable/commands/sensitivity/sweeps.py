"""The points of a curve or a grid, and where each curve tips the result.

The tables are analysed at a few amounts. The curve is smooth, so splines give the others.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from math import ceil, floor, log10

import numpy as np
import scipy

from recoverable.commands.sensitivity.findings import Departures, Point, Sweep, Tipping, Yardstick
from recoverable.commands.sensitivity.reanalysis import Reanalysis
from recoverable.commands.sensitivity.yardstick import yardstick
from recoverable.data.sample import Floats
from recoverable.statistics.imputation.departures import Subgroup

_ODDS = (0.1, 0.2, 0.3, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0)
_ODDS_A_DEVIATION = (0.3, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)
_WIDEST = 3  # standard deviations that a range is stretched to, so as to show a tipping point
_SEARCHED = 10  # standard deviations, or log odds; nothing further is fitted
_GAP = 1.4  # of the same, between fits; a spline then errs by about 1% of a logistic curve
_ALL_FITTED = 3  # points
_STEPS = 5  # at most, on each side
_SCANNED = 12

Curve = Callable[[Sequence[float]], Point]


class Sweeps:
    """`null` is where the result tips, if anywhere."""

    def __init__(self, analysis: Reanalysis, null: float | None) -> None:
        self._analysis, self._null = analysis, null
        self._departure = departure = analysis.imputations.departure
        self._assume = next(iter(departure.assumptions), None)
        is_outcome = departure.names == [analysis.estimand.linear_in]
        self._is_straight = is_outcome and not departure.in_odds
        self._unit = 1.0
        if departure.variables and not departure.in_odds:
            self._unit = min(map(analysis.imputations.spread, departure.names))

    def run(self, by: Sequence[float] | None, further: Sequence[Subgroup] = ()) -> Departures:
        """Return all that is found. `further` groups get a sweep each too."""
        analysis, departure, estimand = self._analysis, self._departure, self._analysis.estimand
        baseline = analysis.point(departure.neutral, analysis.change({}))
        head, level = (estimand.label, estimand.cells, self._null, baseline), analysis.level
        if not departure.variables:
            points = [analysis.point(0.0, analysis.change({}, a), a) for a in departure.assumptions]
            return Departures(*head, tuple(points), (), {}, None, level)
        scale = yardstick(analysis.imputations, departure.variables[-1])
        groups = [*departure.groups, *further]
        by = by or self._usual_points(groups, scale)
        sweeps = [
            Sweep(group, tuple([curve([x]) for x in by]), self._tipping(curve, by))
            for group in groups
            for curve in [self._curve([group], by)]
        ]
        found = sweeps[0].points
        if departure.is_grid:
            found = tuple(map(self._curve(departure.groups, by), product(by, by)))
        return Departures(*head, found, tuple(sweeps), analysis.imputations.like, scale, level)

    def _curve(self, groups: Sequence[Subgroup | None], by: Sequence[float]) -> Curve:
        """Return the point as a function of an amount for each group."""
        analysis, knots = self._analysis, self._knots(by)

        def change(amounts: Sequence[float]) -> Floats:
            return analysis.change(dict(zip(groups, amounts, strict=True)), self._assume)

        for end in (0, -1):
            while np.isnan(change([knots[end]] * len(groups))).any() and len(knots) > 1:
                del knots[end]
        table = np.array(list(map(change, product(knots, repeat=len(groups)))))
        table = table.reshape(*[len(knots)] * len(groups), -1)
        places = list(map(self._place, knots))
        spline = scipy.interpolate.CubicSpline(places, np.eye(len(knots))) if knots[1:] else None

        def curve(amounts: Sequence[float]) -> Point:
            found = table
            for amount in amounts:
                place = self._place(amount)
                weights = np.ones((len(knots), table.shape[-1]))
                weights *= spline(place)[:, None] if spline else 1
                if self._is_straight and len(knots) == 3:
                    weights[:, 0] = [-place / _WIDEST / 2, 1, place / _WIDEST / 2]
                elif not places[0] - 1e-9 <= place <= places[-1] + 1e-9:
                    weights *= np.nan
                found = np.einsum("k...c,kc->...c", found, weights)
            return analysis.point(
                tuple(amounts) if amounts[1:] else amounts[0], found, self._assume
            )

        return curve

    def _knots(self, by: Sequence[float]) -> list[float]:
        """Return the amounts to fit. Three settle a straight line and its quadratic variance."""
        neutral, in_odds = self._departure.neutral, self._departure.in_odds
        if self._is_straight:
            return [-_WIDEST * self._unit, 0.0, _WIDEST * self._unit]
        near = [amount for amount in by if abs(self._place(amount)) <= _SEARCHED]
        is_long = len(near) > _ALL_FITTED
        knots = sorted({neutral, *([min(near), max(near)] if is_long else near)})
        for low, high in pairwise(knots[:]):
            count = ceil((self._place(high) - self._place(low)) / _GAP)
            knots += (np.geomspace if in_odds else np.linspace)(low, high, count + 1)[1:-1].tolist()
        return sorted([*knots, sum(knots) / 2] if is_long and len(knots) == 2 else knots)

    def _place(self, amount: float) -> float:
        return float(np.log(amount)) if self._departure.in_odds else amount / self._unit

    def _tipping(self, curve: Curve, by: Sequence[float]) -> Tipping:
        """A straight line is followed beyond the points, as that costs nothing."""
        neutral, null = self._departure.neutral, self._null
        if null is None or (start := curve([neutral]).estimate) is None:
            return Tipping()
        ends = [neutral, *[amount for amount in by if curve([amount]).interval]]
        if self._is_straight:
            farthest = _STEPS * _step(_SEARCHED * self._unit)
            ends += [-farthest, farthest]
        side, searched = 1 if start > null else -1, (min(ends), max(ends))

        def first_zero(numbers: Callable[[Point], Sequence[float]]) -> float | None:
            def gap(amount: float) -> float:
                return min(side * (number - null) for number in numbers(curve([amount])))

            if gap(neutral) <= 0:
                return neutral
            zeros = []
            for end in searched:
                steps = (np.geomspace if neutral else np.linspace)(neutral, end, _SCANNED).tolist()
                if crossed := [pair for pair in pairwise(steps) if gap(pair[1]) <= 0][:1]:
                    zeros.append(scipy.optimize.brentq(gap, *crossed[0]))
            return min(zeros, key=lambda amount: abs(self._place(amount)), default=None)

        estimate = first_zero(lambda point: [point.estimate or 0.0])
        return Tipping(estimate, first_zero(lambda point: point.interval or [null]), searched)

    def _usual_points(self, groups: Sequence[Subgroup | None], scale: Yardstick) -> list[float]:
        """A shift goes as far as the spread among the like, or on to where the interval tips."""
        departure = self._departure
        if departure.in_odds:
            is_number = any(variable.level is None for variable in departure.variables)
            points = _ODDS_A_DEVIATION if is_number else _ODDS
            return [x for x in points if not departure.is_grid or x not in (0.3, 0.75, 1.5, 3)]
        reach = spread = scale.spread or self._unit
        steps = 3 if departure.is_grid else _STEPS
        if self._is_straight:
            tips = [self._tipping(self._curve([group], ()), ()).interval for group in groups]
            nearest = min([1.1 * abs(tip) for tip in tips if tip], default=0)
            reach = max(nearest, spread) if nearest <= _WIDEST * spread else spread
        step = _step(reach, steps)
        steps = ceil(reach / step - 0.2)
        return [float(f"{k * step:.3g}") for k in range(-steps, steps + 1)]


def _step(reach: float, steps: int = _STEPS) -> float:
    """Return the least round number of which so many steps cover about `reach`."""
    least = 0.96 * reach / steps
    unit = 10.0 ** floor(log10(least))
    return next(k * unit for k in (1, 2, 2.5, 5, 10) if k * unit >= least)
