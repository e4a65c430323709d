"""A sensitivity analysis as a plot: curves, a grid, or the reference assumptions side by side."""

from recoverable.commands.sensitivity.findings import Departures, Point, Sweep
from recoverable.model.names import quote
from recoverable.show import blocks as b
from recoverable.show.rounding import significant
from recoverable.statistics.imputation.departures import Departure
from recoverable.support.wording import abridged


def chart(departure: Departure, found: Departures) -> b.Chart:
    """Return a plot of the assumptions, the grid or the curves."""
    if not departure.variables:
        rows = [
            b.ForestRow(assumption(departure, point), point.estimate, point.interval)
            for point in (found.baseline, *found.points)
        ]
        return b.Forest(rows, found.label, found.null, found.level)
    if departure.is_grid and len(found.points) > 1:
        return _surface(departure, found)
    first, *others = found.sweeps
    curves = [
        b.Curve(whose(sweep) if others else "", [_placed(p) for p in sweep.points])
        for sweep in found.sweeps
    ]
    axis = amount_text(departure) + (f", in {first.group}" if first.group and not others else "")
    marks = {} if others else _marks(first, departure.neutral)
    return b.Curves(axis, found.label, curves, found.null, departure.in_odds, marks, found.level)


def amount_text(departure: Departure) -> str:
    """Return what the amount of the departure measures."""
    names = abridged([str(v.level or quote(v.name)) for v in departure.variables], 2)
    if not departure.in_odds:
        return f"shift in missing {names}"
    if all(variable.level for variable in departure.variables):
        return f"odds of {names}, missing over seen"
    return f"odds ratio of a blank, by {names}"


def assumption(departure: Departure, point: Point) -> str:
    """Return the name of a point's reference-based assumption."""
    words = {"jump": f"jump to {departure.reference}", "copy": f"copy {departure.reference}"}
    return words.get(point.assume or "", "no departure")


def _surface(departure: Departure, found: Departures) -> b.Surface:
    rows: dict[float, list[b.CurvePoint]] = {}
    for point in found.points:
        assert isinstance(point.by, tuple)
        rows.setdefault(point.by[1], []).append(_placed(point))
    x_axis, y_axis = (f"{group}: {amount_text(departure)}" for group in departure.groups)
    ys = sorted(rows)
    grid = [rows[y] for y in ys]
    return b.Surface(
        x_axis, y_axis, found.label, ys, grid, found.null, departure.in_odds, found.level
    )


def _placed(point: Point) -> b.CurvePoint:
    x = point.by[0] if isinstance(point.by, tuple) else point.by
    return b.CurvePoint(x, point.estimate, point.interval)


def whose(sweep: Sweep) -> str:
    """Return the words for the group that departs."""
    return f"in {sweep.group} alone" if sweep.group else "in everyone"


def _marks(sweep: Sweep, neutral: float) -> dict[str, float]:
    xs = [_placed(point).x for point in sweep.points]
    tips = {
        "the interval tips": sweep.tipping.interval,
        "the estimate tips": sweep.tipping.estimate,
    }
    return {
        f"{what} at {significant(at)}": at
        for what, at in tips.items()
        if at is not None and at != neutral and min(xs) <= at <= max(xs)
    }
