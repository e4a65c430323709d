"""The law of a recorded time and its status: a hazard for each way in which the follow-up ends.

The loss is one of those ways, so the law holds whether or not the censoring is independent. Each
hazard is Cox's, with Breslow's baseline (Bartlett and Taylor 2016). Where events are many it has
other slopes in each of a few periods, and so need not be proportional.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recoverable.data.sample import Codes, Floats, Mask
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.posterior import Posterior

_EVENTS_A_SLOPE = 30  # in each period; with fewer, noise would cost more than a change of slope
_MOST_PERIODS = 4


class _Period(NamedTuple):
    """One cause over a stretch of time. It has `counts` events at each of its distinct times.

    A row is at risk at the first `passed` of those. Tied events come in some order, so each has
    `missed` a part of its own time's hazard, as in Efron's method.
    """

    is_event: Mask
    counts: Floats
    passed: Codes
    missed: Floats

    @classmethod
    def of(cls, times: Floats, is_event: Mask) -> "_Period":
        distinct, counts = np.unique(times[is_event], return_counts=True)
        passed = np.searchsorted(distinct, times, "right")
        missed = is_event * np.append(0, (1 - 1 / counts) / 2)[passed]
        return cls(is_event, counts.astype(float), passed, missed)

    def exposures(self, risks: Floats, rng: Generator) -> Floats:
        """Draw the baseline given the rows' relative `risks`, and return each row's total of it."""
        leaving, tied = (np.bincount(self.passed, risks * part)[1:] for part in (1, self.missed))
        baseline = np.append(0, rng.gamma(self.counts) / (leaving[::-1].cumsum()[::-1] - tied))
        return np.asarray(baseline.cumsum()[self.passed] - self.missed * baseline[self.passed])


class Hazards:
    """A family for a time that has no blanks. Each regression has about so many `slopes`.

    `causes` has the places of each status's regressions, which share their terms.
    """

    def __init__(
        self, times: Floats, statuses: Floats, slopes: int, clusters: Codes | None
    ) -> None:
        # That everyone who is left is lost when the study ends says nothing of them.
        is_last = times == times.max()
        is_telling = ~is_last if np.ptp(statuses[is_last]) == 0 else np.ones(len(times), bool)
        self._periods: list[_Period] = []
        self.causes = []
        for status in np.unique(statuses[is_telling]):
            ends = is_telling & (statuses == status)
            count = int(np.clip(ends.sum() // (_EVENTS_A_SLOPE * (slopes + 1)), 1, _MOST_PERIODS))
            period = np.searchsorted(np.quantile(times[ends], np.arange(1, count) / count), times)
            own = [_Period.of(times, ends & (period == one)) for one in np.unique(period[ends])]
            self.causes.append(slice(len(self._periods), len(self._periods) + len(own)))
            self._periods += own
        self.regressions = [Posterior(Link.LOG, clusters) for _ in self._periods]

    def refit(
        self, matrix: Floats, values: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        for place, (period, regression) in enumerate(
            zip(self._periods, self.regressions, strict=True)
        ):
            # The baseline takes over the intercept, or the two would drift apart for ever.
            regression.mode[0] = regression.coefficients[0] = 0
            targets[place] = period.is_event
            weights[place] = period.exposures(Link.LOG.mean(regression.linear(matrix)), rng)
            regression.redraw(matrix, targets[place], weights[place], rng)

    def draw(self, linear: Floats, matrix: Floats, count: int, rng: Generator) -> Floats:
        raise AssertionError("a recorded time has no blanks")
