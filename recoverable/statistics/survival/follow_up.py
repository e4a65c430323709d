"""Recorded times, and the grid on which their hazards are estimated."""

from typing import NamedTuple, Self

import numpy as np

from recoverable.data.sample import Codes, Floats, Mask

_BY_ROUNDING = 5  # so many times may be equal without being a heap
_STEPS_A_HALVING = 4  # of those at risk, so that no event's own hazard is misjudged by over 10%


class FollowUp(NamedTuple):
    """Each row's recorded time. It ends in an event, perhaps of the cause asked for, or in loss."""

    times: Floats
    has_event: Mask
    has_cause: Mask

    def take(self, rows: Codes | Mask) -> "FollowUp":
        """Return the follow-up of these rows."""
        return FollowUp(*[part[rows] for part in self])  # type: ignore[arg-type]

    def only_of(self, rows: Mask) -> "FollowUp":
        """Return the follow-up had all other rows been lost just before it began."""
        times = np.where(rows, self.times, np.nextafter(0, -1))
        return FollowUp(times, self.has_event & rows, self.has_cause & rows)

    def at_best(self) -> "FollowUp":
        """Return the follow-up had those who were lost never had an event."""
        return self._replace(times=np.where(self.has_event, self.times, np.inf))

    def at_worst(self) -> "FollowUp":
        """Return the follow-up had those who were lost had the event a moment later."""
        times = np.where(self.has_event, self.times, np.nextafter(self.times, np.inf))
        return FollowUp(times, np.ones(len(times), bool), self.has_cause | ~self.has_event)

    def at_risk(self, counts: Floats, times: Floats) -> Floats:
        """Return how many are still followed at each of `times`, which are in order."""
        reached = np.bincount(np.searchsorted(times, self.times, "right"), counts, len(times) + 1)
        return np.asarray(reached[::-1].cumsum()[::-1][1:], float)


class Grid(NamedTuple):
    """Steps of time, each with its end and the mean time of its events.

    Events come before losses at the same time. Someone who is lost within a step is at risk in
    it if they reach its centre, so the errors of a coarse grid cancel to first order.
    """

    ends: Floats
    centres: Floats

    @classmethod
    def of(cls, follow_up: FollowUp, points: Floats, most: int | None = None) -> Self:
        """Return a step for each event time up to the last of `points`.

        If there are over `most`, steps have about equal numbers of events, and end at `points`. A
        time with so many events keeps a step to itself, and no step sees many people leave.
        """
        times = follow_up.times[follow_up.has_event & (follow_up.times <= points.max())]
        ends, tied = np.unique(times, return_counts=True)
        if most is None or len(ends) <= most:
            return cls(ends, ends)
        shares = np.arange(1, most + 1) / most
        before_heaps = ends[:-1][tied[1:] > max(len(times) / most, _BY_ROUNDING)]
        halvings = np.log2(follow_up.at_risk(np.ones(len(follow_up.times)), ends))
        before_falls = ends[:-1][np.diff(np.floor(_STEPS_A_HALVING * halvings)) < 0]
        evenly = np.quantile(times, shares, method="inverted_cdf")
        ends = np.unique(np.concatenate([evenly, points, before_heaps, before_falls]))
        steps = np.searchsorted(ends, times)
        counts, totals = np.bincount(steps), np.bincount(steps, times)
        used = np.flatnonzero(counts)
        return cls(ends[used], np.minimum(totals[used] / counts[used], ends[used]))

    def exits(self, follow_up: FollowUp) -> tuple[Codes, Mask]:
        """Return how many steps each row is at risk in, and whether the last has its event."""
        steps = np.searchsorted(self.ends, follow_up.times)
        has_event = follow_up.has_event & (steps < len(self.ends))
        reached = np.searchsorted(self.centres, follow_up.times, "right")
        return np.where(has_event, steps + 1, reached), has_event

    def summary(self, point: float, is_area: bool) -> Floats:
        """Return each step's coefficient in the risk by `point`, or in the area below the risks."""
        rises = (self.ends <= point) * (point - self.centres if is_area else 1.0)
        return np.asarray(rises - np.append(rises[1:], 0))


class Risks(NamedTuple):
    """A cumulative incidence on a grid, with its `summaries` and a row of scores for each."""

    grid: Grid
    values: Floats
    summaries: Floats
    scores: Floats
