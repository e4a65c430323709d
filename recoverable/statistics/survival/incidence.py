"""The cumulative incidence of each group, with its errors and the last time that it can reach."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
import scipy

from recoverable.data.sample import Floats, Mask, Sample
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.quantiles import Quantile, crossing, is_beyond_all
from recoverable.statistics.scores import LinearEstimate, interval, with_imputations
from recoverable.statistics.survival.adjusted import Adjustment, Group, Roles
from recoverable.statistics.survival.follow_up import FollowUp, Grid, Risks
from recoverable.statistics.survival.product_limit import product_limit

# The share of a group whose fate may rest on the regressions alone: this, or about two standard
# errors of a risk, whichever is more.
_LEAST_TOLERANCE = 0.02


@dataclass(frozen=True)
class Incidence:
    """`risks` has the whole curve on `grid`, and `summaries` the estimates at `points`.

    `by_table` has a row of those for each completed table. Nothing is known after `reach`.
    It rests on `size` people, who have their `events` at these times, in order.
    """

    grid: Grid
    risks: Floats
    points: Floats
    summaries: Sequence[LinearEstimate]
    by_table: Floats
    reach: float
    size: float
    events: Floats

    def band(self, sample: Sample, level: float) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the times up to `reach`, with the risks and the two ends of their intervals.

        The intervals' margins run straight between `points`.
        """
        ends = np.array([interval(sample, one, level, (0, 1)) for one in self.summaries])
        margins = ends.T - np.clip([one.value for one in self.summaries], 0, 1)
        steps = self.grid.ends[self.grid.ends <= self.reach]
        # The correction can make a curve dip; the nearest monotone one is no worse.
        risks = scipy.optimize.isotonic_regression(self.risks[: len(steps)]).x.clip(0, 1)
        times, risks = _at_each_event(steps, risks, self.events)
        low, high = ((risks + np.interp(times, self.points, m)).clip(0, 1) for m in margins)
        return times, risks, low, high

    def quantile(self, sample: Sample, share: float, level: float) -> Quantile:
        """Return the time by which `share` have had the event (Brookmeyer and Crowley 1982)."""
        times, risks, low, high = self.band(sample, level)
        found = Quantile(*[crossing(times, line, share) for line in (risks, high, low)])
        return found._replace(low=0.0) if is_beyond_all(1 - share, self.size, level) else found

    def nearest(self, time: float) -> LinearEstimate:
        """Return the estimate at the point that is nearest to `time`."""
        return self.summaries[self.place_of(time)]

    def place_of(self, time: float) -> int:
        """Return the index of the point that is nearest to this time."""
        return int(np.abs(self.points - time).argmin())


def unadjusted(
    sample: Sample, follow_up: FollowUp, rows: Mask, points: Floats, is_area: bool
) -> Incidence:
    """Return the product-limit estimate among these rows."""
    risks = product_limit(follow_up, sample.counts * rows, points, is_area)
    pool = _Pool(sample, follow_up, rows, points, is_area)
    pool.add(risks, last_time(follow_up.take(rows)))
    return pool.incidence()


def adjusted(
    tables: Iterable[tuple[Sample, Sequence[Group]]],
    follow_up: FollowUp,
    roles: Roles,
    points: Floats,
    is_area: bool,
    bends: bool = True,
) -> list[Incidence]:
    """Return each group's estimate, pooled over one table or several completed ones.

    The regressions are fitted to the first table: the correction makes their errors second order.
    """
    adjustment, pools = None, list[_Pool]()
    for sample, groups in tables:
        if adjustment is None:
            adjustment = Adjustment(sample, follow_up, roles, points, bends)
            pools = [
                _Pool(sample, follow_up, group.members & group.treated, points, is_area)
                for group in groups
            ]
        for group, pool in zip(groups, pools, strict=True):
            is_first = not pool.count
            risks, unseen = adjustment.risks(sample, group, points, is_area, is_scored=is_first)
            pool.add(
                risks, _reach(sample, follow_up, group, roles, risks, unseen) if is_first else inf
            )
    return [pool.incidence() for pool in pools]


def last_time(follow_up: FollowUp) -> float:
    """Return the end of the follow-up. If nobody was lost it has none."""
    return inf if follow_up.has_event.all() else float(follow_up.times.max())


def _at_each_event(ends: Floats, risks: Floats, events: Floats) -> tuple[Floats, Floats]:
    """Return the times and risks of a curve in which each step's rise is shared by its events."""
    times = np.union1d(ends, events[events <= ends.max(initial=-inf)])
    step, by_end = np.searchsorted(ends, times), np.searchsorted(events, ends, "right")
    to_come = by_end[step] - np.searchsorted(events, times, "right")
    each = np.diff(risks, prepend=0) / np.maximum(np.diff(by_end, prepend=0), 1)
    return times, risks[step] - to_come * each[step]


def _reach(
    sample: Sample, follow_up: FollowUp, group: Group, roles: Roles, risks: Risks, unseen: Floats
) -> float:
    """Return the last time at which someone who is still followed stands for nearly everyone."""
    seen = group.members & group.treated
    tolerance = max(_LEAST_TOLERANCE, float(sample.cases @ seen) ** -0.5)
    found = [last_time(follow_up.take(seen))]
    if (unseen > tolerance).any():
        found.append(np.append(-inf, risks.grid.ends)[(unseen > tolerance).argmax()])
    # A regression smooths over a class whose follow-up ends early, or that never had the treatment.
    for name in {*roles.loss, *roles.treatment}.difference(dict(group.at)):
        column = sample.columns[name]
        if not is_number(column.uncut or column):
            weights = sample.counts * group.members / (sample.counts @ group.members)
            ends = [
                (*_last_and_left(follow_up, sample.counts * seen * inside), weights @ inside)
                for inside in (column.codes == code for code in range(column.size))
            ]
            times, left, shares = np.array(sorted(ends)).T
            found += times[np.cumsum(left * shares) > tolerance][:1].tolist()
    return float(min(found))


def _last_and_left(follow_up: FollowUp, weights: Floats) -> tuple[float, float]:
    """Return the last time of the rows that have weight, and the share with no event by then."""
    if not weights.any():
        return -inf, 1.0
    own = follow_up.take(weights > 0)
    end = np.array([own.times.max()])
    risks = product_limit(own._replace(has_cause=own.has_event), weights[weights > 0], end, False)
    return float(end[0]), 1 - float(risks.summaries[0])


class _Pool:
    """Rubin's rules: the mean over the tables, with their spread as one more error."""

    def __init__(
        self, sample: Sample, follow_up: FollowUp, seen: Mask, points: Floats, is_area: bool
    ) -> None:
        self._points, self._reach, self._size = points, inf, float(sample.cases @ seen)
        self._events = np.sort(follow_up.times[seen & follow_up.has_cause])
        self._curves: list[Floats] = []
        self._summaries: list[Floats] = []
        self._unseen_events = _unseen_events(sample, follow_up, seen, points)
        self._unseen_events *= points[:, None] ** 2 if is_area else 1

    @property
    def count(self) -> int:
        return len(self._curves)

    def add(self, risks: Risks, reach: float) -> None:
        """Take a table's risks. The first table's scores serve for all."""
        if not self.count:
            self._first = risks
        self._reach = min(reach, self._reach)
        self._curves.append(risks.values)
        self._summaries.append(risks.summaries)

    def incidence(self) -> Incidence:
        by_table, summaries = np.array(self._summaries), []
        for values, scores, unseen in zip(
            by_table.T, self._first.scores, self._unseen_events, strict=True
        ):
            one = LinearEstimate(float(values[0]), scores, unseen_events=unseen)
            summaries.append(with_imputations(one, values) if self.count > 1 else one)
        curve = np.mean(self._curves, axis=0)
        return Incidence(
            self._first.grid,
            curve,
            self._points,
            summaries,
            by_table,
            self._reach,
            self._size,
            self._events,
        )


def _unseen_events(sample: Sample, follow_up: FollowUp, seen: Mask, points: Floats) -> Floats:
    """Return the variance of one event fewer and of one more, where there are few of either.

    Without it a group with no event yet would have an interval of no width.
    """
    cases = sample.cases * seen
    events, own = (
        cases @ ends - follow_up.at_risk(cases * ends, np.nextafter(points, np.inf))
        for ends in (follow_up.has_event, follow_up.has_cause)
    )
    known = np.maximum(follow_up.at_risk(cases, np.nextafter(points, np.inf)) + events, 1)
    found = np.exp(-np.stack([known - own, own], axis=1) / 2) / known[:, None] ** 2
    return np.asarray(found * (points[:, None] >= 0))
