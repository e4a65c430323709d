"""The cumulative incidence under a treatment, doubly robust for treatment and loss.

The hazards of the events give each person a curve. Their mean is then corrected by its influence
function, which weighs each residual by the inverse chance of having that treatment and of still
being followed (Westling et al. 2023; Rytgaard et al. 2022).
"""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Codes, Floats, Mask, Sample
from recoverable.statistics.learners.predictors import Predictors, Settings
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.survival.follow_up import FollowUp, Grid, Risks
from recoverable.statistics.survival.hazards import Chances, Hazard

_MOST_STEPS = 100  # a step then holds a hundredth of the events, and its error is far below noise
_CHUNK = 256  # rows, so that their curves stay in the cache
_NEVER = 0.005  # a chance of being seen, relative to the mean, below which nobody stands for a row


class Roles(NamedTuple):
    """What the events, the loss and the treatment are each regressed on.

    `adjusted` are the covariates beyond the query's own names.
    """

    events: tuple[str, ...]
    loss: tuple[str, ...]
    treatment: tuple[str, ...]
    adjusted: tuple[str, ...] = ()


class Group(NamedTuple):
    """The `members` asked about, as if they all had the treatment `at`, which the `treated` had."""

    members: Mask
    at: Settings
    treated: Mask


class Adjustment:
    """The regressions are fitted once, and serve every group and every completed table."""

    def __init__(
        self, sample: Sample, follow_up: FollowUp, roles: Roles, points: Floats, bends: bool
    ) -> None:
        self.grid = Grid.of(follow_up, points, _MOST_STEPS)
        self._roles, self._predictors, self._bends = roles, Predictors(sample), bends
        hazard = partial(Hazard, sample, steps=len(self.grid.ends), bends=bends)
        self._passed, self._has_event = passed, has_event = self.grid.exits(follow_up)
        self._has_cause, steps = has_event & follow_up.has_cause, len(self.grid.ends)
        self._hazard = hazard(roles.events, passed, self._has_cause)
        others = has_event & ~self._has_cause
        self._rivals = hazard(roles.events, passed, others) if others.any() else None
        # The loss at a step is that which comes before the step's events.
        is_lost = ~has_event & (passed < steps)
        self._loss = hazard(roles.loss, passed + is_lost, is_lost)
        self._propensities: dict[Settings, PenalisedFit] = {}

    def risks(
        self, sample: Sample, group: Group, points: Floats, is_area: bool, is_scored: bool
    ) -> tuple[Risks, Floats]:
        """Return the group's risks, and at each step the share for whom nobody is left to stand.

        `sample` has the rows that were fitted, perhaps with other values in their blanks. Unless
        it `is_scored`, there are no scores and those shares are zero.
        """
        steps, seen = len(self.grid.ends), group.members & group.treated
        summaries = np.stack([self.grid.summary(point, is_area) for point in points])
        hazard, loss = (one.chances(sample, group.at, seen) for one in (self._hazard, self._loss))
        rivals = self._rivals.chances(sample, group.at, seen) if self._rivals else None
        shares = sample.counts * group.members / (sample.counts @ group.members)
        propensities = self._propensity(sample, group)
        typical, size = float(shares @ seen), float(sample.cases @ seen)
        least = typical * min(5 / (np.sqrt(size) * np.log(size + 1)), 0.2)  # Gruber et al. (2022)
        values, unseen = np.zeros(steps), np.zeros(steps)
        scores = np.zeros((len(points), len(sample) * is_scored))
        for rows in chain(_chunks(seen), _chunks(group.members & ~seen)):
            curves, is_seen = _Curves(hazard, rivals, rows), seen[rows[0]]
            risks = curves.risks
            if is_seen or is_scored:
                followed = loss.of_none(rows) * propensities[rows, None]
            if is_seen:
                risks = risks + self._correction(curves, rows, np.maximum(followed, least))
            values += shares[rows] @ risks
            if is_scored:
                unseen += shares[rows] @ (curves.survival * (followed < _NEVER * typical))
                scores[:, rows] = summaries @ risks.T
        totals = summaries @ values
        if is_scored:
            scores -= totals[:, None]
            scores *= shares / sample.counts
        return Risks(self.grid, values, totals, scores), unseen

    def _correction(self, curves: "_Curves", rows: Codes, followed: Floats) -> Floats:
        """Return the sums of the rows' martingale residuals up to each step, weighted by the
        inverse of the chance that they are still `followed`.
        """
        passed = self._passed[rows]
        at_risk = np.arange(followed.shape[1]) < passed[:, None]

        def residuals(hazard: Floats, happens: Mask) -> Floats:
            found, some = -hazard * at_risk, np.flatnonzero(happens[rows])
            found[some, passed[some] - 1] += 1
            return np.asarray(found / followed)

        every = residuals(curves.hazard, self._has_event) / np.maximum(curves.survival, 1e-7)
        if self._rivals is None:  # the sum below then comes to this
            return curves.survival * np.cumsum(every, axis=1)
        own = residuals(curves.own_hazard, self._has_cause)
        found: Floats = np.cumsum(own + curves.risks * every, axis=1)
        found -= curves.risks * np.cumsum(every, axis=1)
        return found

    def _propensity(self, sample: Sample, group: Group) -> Floats:
        """Return each row's chance of the treatment, scaled so that the weights average one."""
        counts, chances = sample.counts * group.members, np.ones(len(sample))
        if self._roles.treatment and not group.treated.all():
            if group.at not in self._propensities:
                self._propensities[group.at] = PenalisedFit(
                    self._predictors,
                    self._roles.treatment,
                    group.treated.astype(float),
                    chances,
                    logistic=True,
                    bends=self._bends,
                )
            predictors = self._predictors.with_columns(sample.columns)
            chances = self._propensities[group.at].predict((), predictors).clip(1e-9)
        typical = counts @ group.treated / counts.sum()
        weights = group.treated / np.maximum(chances, typical / 20)
        return chances * float(counts @ weights / counts.sum())


class _Curves:
    """A row for each person and a column for each step. `hazard` is of any cause."""

    def __init__(self, own: Chances, rivals: Chances | None, rows: Codes) -> None:
        self._own, self._rivals, self._rows = own, rivals, rows
        if rivals is None:
            self.survival = own.of_none(rows)
            self.risks = 1 - self.survival
        else:
            self.survival = np.cumprod(1 - self.hazard, axis=1, dtype=np.float64)
            rises = self.own_hazard.copy()
            rises[:, 1:] *= self.survival[:, :-1]
            self.risks = np.cumsum(rises, axis=1)

    @cached_property
    def own_hazard(self) -> Floats:
        return self._own.at_each_step(self._rows)

    @cached_property
    def hazard(self) -> Floats:
        if self._rivals is None:
            return self.own_hazard
        return np.minimum(self.own_hazard + self._rivals.at_each_step(self._rows), 1)


def _chunks(members: Mask) -> Iterator[Codes]:
    rows = np.flatnonzero(members)
    return (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK))
