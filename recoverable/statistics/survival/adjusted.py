"""The cumulative incidence under a treatment, doubly robust for treatment and loss.

The hazards of the events give each person a curve. Their mean is then corrected by its influence
function, which weighs each residual by the inverse chance of having that treatment and of still
being followed (Westling et al. 2023; Rytgaard et al. 2022).
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Codes, Floats, Mask, Sample
from recoverable.statistics.learners.predictors import Predictors, Settings
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.survival.follow_up import FollowUp, Grid, Risks
from recoverable.statistics.survival.hazards import Chances, Hazard

_MOST_STEPS = 100  # a step then holds a hundredth of the events, and its error is far below noise
_CHUNK = 1024  # rows, so that their curves stay in the cache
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
        self, sample: Sample, group: Group, points: Floats, is_area: bool
    ) -> tuple[Risks, Floats]:
        """Return the group's risks, and at each step the share for whom nobody is left to stand.

        `sample` has the rows that were fitted, perhaps with other values in their blanks.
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
        scores = np.zeros((len(points), len(sample)))
        for rows in _chunks(group.members):
            curves = _Curves.of(hazard, rivals, rows)
            followed = np.cumprod(1 - loss(rows), axis=1) * propensities[rows, None]
            unseen += shares[rows] @ np.where(followed < _NEVER * typical, curves.survival, 0)
            own, risks = seen[rows], curves.risks.copy()
            weights = 1 / np.maximum(followed[own], least)
            risks[own] += self._correction(curves.take(own), rows[own], weights)
            values += shares[rows] @ risks
            scores[:, rows] = summaries @ risks.T
        totals = summaries @ values
        scores -= totals[:, None]
        scores *= shares / sample.counts
        return Risks(self.grid, values, totals, scores), unseen

    def _correction(self, curves: "_Curves", rows: Codes, weights: Floats) -> Floats:
        """Return the weighted sums of the rows' martingale residuals, up to each step."""
        steps, passed = np.arange(1, weights.shape[1] + 1), self._passed[rows, None]
        at_risk, is_last = steps <= passed, steps == passed
        own = is_last & self._has_cause[rows, None]
        own = (own - at_risk * curves.own_hazard) * weights
        every = is_last & self._has_event[rows, None]
        every = (every - at_risk * curves.hazard) * weights / np.maximum(curves.survival, 1e-7)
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


class _Curves(NamedTuple):
    """A row for each person and a column for each step. `hazard` is of any cause."""

    own_hazard: Floats
    hazard: Floats
    survival: Floats
    risks: Floats

    @classmethod
    def of(cls, own: Chances, rivals: Chances | None, rows: Codes) -> "_Curves":
        own_hazard = own(rows)
        if rivals is None:
            survival = np.cumprod(1 - own_hazard, axis=1, dtype=np.float64)
            return cls(own_hazard, own_hazard, survival, 1 - survival)
        hazard = np.minimum(own_hazard + rivals(rows), 1)
        survival, rises = np.cumprod(1 - hazard, axis=1), own_hazard.copy()
        rises[:, 1:] *= survival[:, :-1]
        return cls(own_hazard, hazard, survival, np.cumsum(rises, axis=1))

    def take(self, rows: Mask) -> "_Curves":
        return _Curves(*[part[rows] for part in self])


def _chunks(members: Mask) -> Iterator[Codes]:
    rows = np.flatnonzero(members)
    return (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK))
