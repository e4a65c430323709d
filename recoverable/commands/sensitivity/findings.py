"""The numbers of a sensitivity analysis."""

from dataclasses import dataclass

from recoverable.data.sample import Range
from recoverable.statistics.imputation.departures import Subgroup


@dataclass(frozen=True)
class Point:
    """`by` has a number for each group if the groups depart apart. There is no estimate where too
    few of the seen could stand for the missing.
    """

    by: float | tuple[float, ...]
    estimate: float | None
    interval: Range | None
    assume: str | None = None


@dataclass(frozen=True)
class Tipping:
    """The least departures at which the estimate, and its interval, reach no effect."""

    estimate: float | None = None
    interval: float | None = None
    searched: Range | None = None


@dataclass(frozen=True)
class Sweep:
    """A curve, for one group or for everyone, with the others at rest."""

    group: Subgroup | None
    points: tuple[Point, ...]
    tipping: Tipping


@dataclass(frozen=True)
class Yardstick:
    """`spread` is a number's standard deviation among the like seen. Of the seen variables, `cause`
    moves the `odds` of a blank most. At `shift`, the number itself would be as strong a cause.
    """

    variable: str
    spread: float | None
    cause: str | None
    odds: float | None
    per_standard_deviation: bool
    shift: float | None


@dataclass(frozen=True)
class Departures:
    """`label` names the number that is followed, which comes from the query's `cells`. `like` has
    what the compared people share.

    `points` are what was asked for: the first of the `sweeps`, a grid, or each assumption.
    """

    label: str
    cells: tuple[dict[str, str], ...]
    null: float | None
    baseline: Point
    points: tuple[Point, ...]
    sweeps: tuple[Sweep, ...]
    like: dict[str, tuple[str, ...]]
    yardstick: Yardstick | None
    level: float
