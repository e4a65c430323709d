"""Turn the dials: the points of a curve or a grid, and where each dial tips the result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from math import floor, log10

import numpy as np

from recoverable.commands.sensitivity.curve import TOLERANCE, DialCurve
from recoverable.commands.sensitivity.departure import Departure, Subgroup
from recoverable.commands.sensitivity.estimand import Estimand
from recoverable.commands.sensitivity.findings import Departures, Point, Sweep, Tipping, Yardstick
from recoverable.commands.sensitivity.leavers import Leavers
from recoverable.commands.sensitivity.tilt import Tilting
from recoverable.commands.sensitivity.yardstick import yardstick
from recoverable.statistics.scores import LinearEstimate, combined
from recoverable.support.errors import DataError

_ODDS = (0.1, 0.2, 0.3, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0)
_ODDS_A_DEVIATION = (0.3, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)
_WIDEST = 3  # standard deviations that a range is stretched to, so as to show a tipping point
_SEARCHED = 10  # standard deviations
_STEPS = 5  # at most, on each side


class Sweeps:
    def __init__(self, estimand: Estimand, departure: Departure, null: float | None) -> None:
        self._estimand, self._departure, self._null = estimand, departure, null
        query = estimand.query
        shifts_outcome = query.mean and not departure.in_odds and departure.names == [*query.of]
        leavers = None
        if shifts_outcome or departure.reference:
            leavers = Leavers.of(estimand, departure.first_blank)
        self._starts: dict[str | None, LinearEstimate] = {None: estimand.baseline}
        if reference := departure.reference:
            if leavers is None or (departure.variables and not shifts_outcome):
                raise DataError(
                    "--reference needs one outcome that is seen until people leave, "
                    "and --shift may then name only that\n"
                    "  help: say so with `dropout Y1, Y2, Y3 given Arm, Y0`"
                )
            self._starts = {
                name: combined([1, 1], [estimand.baseline, leavers.following(reference, name)])
                for name in departure.assumptions
            }
        self._dial: Leavers | Tilting
        if leavers and (reference or all(map(leavers.can_tell, departure.groups))):
            self._dial = leavers
        else:
            self._dial = Tilting(estimand, departure)
        self._curves: dict[Subgroup | None, DialCurve] = {}

    def can_tell(self, group: Subgroup | None) -> bool:
        """Whether the people who are compared are alike in the group's variable."""
        return self._dial.can_tell(group)

    def run(self, by: Sequence[float] | None, further: Sequence[Subgroup] = ()) -> Departures:
        """`further` groups get a sweep each too, where that is possible."""
        estimand, departure = self._estimand, self._departure
        baseline = self._point(departure.neutral, estimand.baseline)
        head = estimand.label, estimand.cells, self._null
        if not departure.variables:
            points = tuple([self._point(0.0, one, name) for name, one in self._starts.items()])
            return Departures(*head, baseline, points, (), {}, None, estimand.level)
        like = {name: self._dial.like(name) for name in departure.names}
        scale = yardstick(estimand, departure.variables[-1], like[departure.names[-1]])
        groups = [*departure.groups, *filter(self.can_tell, further)]
        by = by or self._usual_points(groups, scale)
        sweeps = tuple([self._sweep(group, by, scale) for group in groups])
        points = self._grid(by) if departure.is_grid else sweeps[0].points
        return Departures(*head, baseline, points, sweeps, like, scale, estimand.level)

    def _sweep(self, group: Subgroup | None, by: Sequence[float], scale: Yardstick) -> Sweep:
        curve, reached = self._curve(group), self._dial.reached(group, by)
        curve.cover(reached, self._error)
        points = [self._moved(x, curve(x) if x in reached else None) for x in by]
        tipping = self._tipping(group, reached, scale)
        return Sweep(group, tuple(points), tipping)

    def _grid(self, by: Sequence[float]) -> tuple[Point, ...]:
        """Two arms' changes add up if each moves only its own mean. The corners show if they do."""
        dial, groups = self._dial, self._departure.groups
        sides = [dial.reached(group, by) for group in groups]

        def added(pair: Sequence[float]) -> LinearEstimate:
            return combined([1, 1], [self._curve(g)(x) for g, x in zip(groups, pair, strict=True)])

        def fitted(pair: Sequence[float]) -> LinearEstimate:
            assert isinstance(dial, Tilting)
            return dial.change(dict(zip(groups, pair, strict=True)))

        corners = product(*[{min(side), max(side)} if side else () for side in sides])
        adds_up = isinstance(dial, Leavers) or all(
            self._error(added(corner), fitted(corner)) < TOLERANCE / 2 for corner in corners
        )
        change, reached = added if adds_up else fitted, set(product(*sides))
        return tuple(
            [
                self._moved(pair, change(pair) if pair in reached else None)
                for pair in product(by, by)
            ]
        )

    def _tipping(self, group: Subgroup | None, by: Sequence[float], scale: Yardstick) -> Tipping:
        """A straight line is followed beyond the points, as that costs nothing."""
        if (null := self._null) is None:
            return Tipping()
        curve, ends = self._curve(group), [*by, self._departure.neutral]
        if isinstance(self._dial, Leavers) and scale.spread:
            farthest = _STEPS * _step(_SEARCHED * scale.spread)
            ends += [-farthest, farthest]
        side = 1 if self._start.value > null else -1

        def of_estimate(change: LinearEstimate) -> float:
            return side * (self._start.value + change.value - null)

        def of_interval(change: LinearEstimate) -> float:
            return min(side * (end - null) for end in self._interval(change))

        gaps: list[Callable[[LinearEstimate], float]] = [of_estimate, of_interval]
        estimate, interval = (curve.first_zero(gap, min(ends), max(ends)) for gap in gaps)
        return Tipping(estimate, interval, (min(ends), max(ends)))

    def _usual_points(self, groups: Sequence[Subgroup | None], scale: Yardstick) -> list[float]:
        """A shift goes as far as the spread among the like, or on to where the interval tips."""
        departure = self._departure
        if departure.in_odds:
            is_number = any(variable.level is None for variable in departure.variables)
            points = _ODDS_A_DEVIATION if is_number else _ODDS
            return [x for x in points if not departure.is_grid or x not in (0.3, 0.75, 1.5, 3)]
        reach = spread = scale.spread or self._estimand.spread(scale.variable)
        steps = 3 if departure.is_grid else _STEPS
        if isinstance(self._dial, Leavers):
            tips = [self._tipping(group, (), scale).interval for group in groups]
            nearest = min([1.1 * abs(tip) for tip in tips if tip], default=0)
            reach = max(nearest, spread) if nearest <= _WIDEST * spread else spread
        step = _step(reach, steps)
        steps = int(np.ceil(reach / step - 0.2))
        return [float(f"{k * step:.3g}") for k in range(-steps, steps + 1)]

    def _curve(self, group: Subgroup | None) -> DialCurve:
        if group not in self._curves:
            self._curves[group] = self._dial.curve(group)
        return self._curves[group]

    @property
    def _start(self) -> LinearEstimate:
        return next(iter(self._starts.values()))

    def _interval(self, change: LinearEstimate) -> tuple[float, float]:
        return self._estimand.interval(combined([1, 1], [self._start, change]))

    def _error(self, guess: LinearEstimate, change: LinearEstimate) -> float:
        """How far apart their intervals are, in standard errors."""
        one, (low, high) = self._interval(guess), self._interval(change)
        return max(abs(one[0] - low), abs(one[1] - high)) / ((high - low) / 4 or 1e-300)

    def _moved(self, by: float | tuple[float, ...], change: LinearEstimate | None) -> Point:
        assume = next(iter(self._starts))
        if change is None:
            return Point(by, None, None, assume)
        return self._point(by, combined([1, 1], [self._start, change]), assume)

    def _point(
        self, by: float | tuple[float, ...], estimate: LinearEstimate, assume: str | None = None
    ) -> Point:
        value = self._estimand.within_limits(estimate.value)
        return Point(by, value, self._estimand.interval(replace(estimate, value=value)), assume)


def _step(reach: float, steps: int = _STEPS) -> float:
    """The least round number of which so many steps cover about `reach`."""
    least = 0.96 * reach / steps
    unit = 10.0 ** floor(log10(least))
    return next(k * unit for k in (1, 2, 2.5, 5, 10) if k * unit >= least)
