"""A hazard that depends on covariates, with no proportionality assumed.

The learner regresses what happens in a few periods on the period and the covariates. That gives
each person a relative hazard in each period, and each group of people then has a baseline of its
own on the fine grid, as in Breslow's estimate.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recoverable.data.sample import Codes, Column, Floats, Mask, Sample
from recoverable.statistics.learners.predictors import Predictors, Settings
from recoverable.statistics.learners.regression import PenalisedFit

_PERIOD = "=period"  # no variable's name holds `=`
_MOST_PERIODS = 5  # each costs a row a person, and the correction mends what they miss
_EVENTS_A_PERIOD = 50
_MOST_FITTED = 50_000  # people with the event, and as many without


class Chances:
    """`relative` has a row for each person, `baseline` one for each period, a column a step."""

    def __init__(self, relative: Floats, baseline: Floats) -> None:
        self._relative, self._logs, self._totals = relative, -baseline, -baseline.cumsum(axis=1)

    def at_each_step(self, rows: Codes) -> Floats:
        """Return the chance of the event at each step, for someone who reaches it."""
        return np.asarray(1 - np.exp(self._relative[rows] @ self._logs))

    def of_none(self, rows: Codes) -> Floats:
        """Return the chance of no such event up to the end of each step."""
        return np.asarray(np.exp(self._relative[rows] @ self._totals))


class Hazard:
    """The chance that something `happens` at each of `steps` steps, given `names`.

    A row is at risk in the first `exposed` steps, and it happens in the last of them if at all.
    """

    def __init__(
        self,
        sample: Sample,
        names: Sequence[str],
        exposed: Codes,
        happens: Mask,
        steps: int,
        bends: bool,
    ) -> None:
        self._counts, self._exposed, self._happens = sample.counts, exposed, happens
        self._steps, self._bends = steps, bends
        events = self._by_step(sample.cases * happens)
        wanted = int(np.clip(events.sum() // _EVENTS_A_PERIOD, 1, _MOST_PERIODS))
        middles = (events.cumsum() - events / 2) / max(events.sum(), 1)
        # A step in which nothing happens goes with the one before it.
        periods = np.maximum.accumulate(np.where(events > 0, middles * wanted, 0).astype(int))
        periods = np.maximum(periods, periods[events > 0].min(initial=wanted))
        self._period = np.unique(periods, return_inverse=True)[1]
        self._periods = int(self._period.max(initial=0)) + 1
        self._fit = self._fitted(sample, names, events) if names and events.any() else None

    def relative(self, sample: Sample, at: Settings) -> Floats:
        """Return each row's cumulative hazard in each period, with the names in `at` set."""
        if self._fit is None:
            return np.ones((len(sample), self._periods))
        smooth, fitted_on = self._fit
        predictors = fitted_on.with_columns(sample.columns)
        chances = [
            np.broadcast_to(smooth.predict((*at, (_PERIOD, period)), predictors), len(sample))
            for period in range(self._periods)
        ]
        return np.asarray(-np.log1p(-np.stack(chances, axis=1).clip(1e-9, 0.999)))

    def chances(self, sample: Sample, at: Settings, group: Mask) -> Chances:
        """Return the hazards at the setting `at`, with the baseline of the rows in `group`."""
        relative, counts = self.relative(sample, at), self._counts * group
        at_risk = np.maximum(self._at_risk(counts), 1e-300)
        mean, square = (
            np.stack([self._at_risk(counts * one**power) for one in relative.T])[
                self._period, np.arange(self._steps)
            ]
            / at_risk
            for power in (1, 2)
        )
        mean = np.maximum(mean, 1e-100)
        # The baseline makes the mean chance equal the share seen, exactly so if the relative
        # hazards have a gamma law. Plain division would fall short where many times are tied.
        spread = np.clip(square / mean**2 - 1, 1e-6, 20)
        share = np.minimum(self._by_step(counts * self._happens) / at_risk, 1 - 1e-9)
        baseline = np.expm1(-spread * np.log1p(-share)) / (spread * mean)
        return Chances(relative, baseline * (self._period == np.arange(self._periods)[:, None]))

    def _fitted(
        self, sample: Sample, names: Sequence[str], events: Floats
    ) -> tuple[PenalisedFit, Predictors]:
        people, weights = self._subsample()
        last_step = self._exposed[people] - 1
        last, happens = self._period[last_step], self._happens[people]
        person = np.repeat(np.arange(len(people)), last + 1)
        period = np.arange(len(person)) - np.repeat(np.cumsum(last + 1) - last - 1, last + 1)
        is_last = period == last[person]
        # Someone who leaves for another reason counts for the part of the period that they saw.
        totals = np.bincount(self._period, events)
        part = (events.cumsum() - (totals.cumsum() - totals)[self._period]) / totals[self._period]
        weight = weights[person] * np.where(is_last & ~happens[person], part[last_step][person], 1)
        rows = replace(sample, columns={name: sample.columns[name] for name in names})
        rows = rows.where(people[person]).with_columns(
            {_PERIOD: Column(period, tuple(map(str, range(self._periods))))}
        )
        predictors, given = Predictors(rows), [*[_PERIOD] * (self._periods > 1), *names]
        response = (is_last & happens[person]).astype(float)
        return PenalisedFit(
            predictors, given, response, weight, logistic=True, bends=self._bends
        ), predictors

    def _subsample(self) -> tuple[Codes, Floats]:
        """Return the rows to fit, and how many each stands for."""
        kinds = self._happens.astype(int)
        chances = np.minimum(_MOST_FITTED / np.bincount(kinds).clip(1), 1)[kinds]
        is_drawn = np.random.default_rng(0).random(len(kinds)) < chances
        people = np.flatnonzero(is_drawn & (self._exposed > 0))
        return people, 1 / chances[people]

    def _by_step(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._exposed, values, self._steps + 1)[1:], float)

    def _at_risk(self, values: Floats) -> Floats:
        return self._by_step(values)[::-1].cumsum()[::-1]
