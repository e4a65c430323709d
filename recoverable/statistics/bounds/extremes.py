"""The least of each goal over the models that fit the data best, and over those that fit well.

The first are the bounds. The second are their interval (Chen, Christensen and Tamer 2018).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recoverable.data.sample import Codes, Floats
from recoverable.statistics.bounds.descent import Reached, descend
from recoverable.statistics.bounds.distances import deviance, pearson
from recoverable.statistics.bounds.program import Matching, Program
from recoverable.statistics.result import critical_value

_FITS = 8
_MOST_ROUNDS = 4
_ENOUGH_HITS = 4
# The first penalty of each start in a round. A loose one may cross to another part of the models
# that fit, or lose them; a tight one sets out from a fit, and stays near.
_PENALTIES = np.array([1e-4, 0.1, 1e-3, 0.01])
_TIGHT = 1e-3
_TIGHTER = 0.003  # in each round, while even tight starts are lost
_EXACT = 1e-6  # the length of the residuals of a model that matches
_NEARLY = 1e-5
_SAME = 1e-3
_HEAVIEST = 30.0


@dataclass
class _Record:
    """For each goal: the `least` within its `radius` of the data, and the `angles` there.

    `arrivals` counts the searches that ended that near, and `hits` those that ended at the least.
    """

    matching: Matching
    radius: Floats
    least: Floats
    angles: Floats

    def __post_init__(self) -> None:
        self.least, self.angles = self.least.copy(), self.angles.copy()
        self.arrivals, self.hits = np.zeros((2, len(self.least)))


class Extremes:
    """`law` is the fitted one, and `misfit` the deviance of the data from it.

    A goal whose search failed has minus infinity.
    """

    def __init__(self, program: Program, seed: int, most_starts: int, level: float) -> None:
        self._critical_value = critical_value(level, program.tables[0].degrees_of_freedom)
        self._program, self._most_starts = program, most_starts
        self._rng, size = np.random.default_rng(seed), program.tables[0].size
        self._weight = np.concatenate(
            [np.full(len(t), min(np.sqrt(t.size / size), _HEAVIEST)) for t in program.tables]
        )
        fits = self._fit(program.shares)
        best = int(fits.distance.argmin())
        self._best, self._fits = fits.angles[best], fits.angles[:0]
        self.misfit = size * float(fits.distance[best]) ** 2
        self.law = program.law(program.polynomials.sums(self._best[None]))[0]
        if fits.distance[best] < _EXACT:
            self.law = program.shares
        self._keep(fits, float(fits.distance[best]))
        # Goals that differ by a constant, as the two levels of a class do, share one search.
        values = program.all_goals(self._random(4))
        shapes = np.round(values[1:] - values[0], 9) + 0.0
        _, self._goals, self._twin = np.unique(shapes, True, True, axis=1)
        self._offsets = values[0] - values[0, self._goals][self._twin]

    @property
    def bounds(self) -> Floats:
        return self._of_each(self._closest)

    @property
    def intervals(self) -> Floats:
        closest, sample = self._closest, self._program.tables[0]
        near = Matching(self._program, self.law, pearson(1e-3 / sample.size), self._weight)
        everyone = np.arange(len(self._goals))
        radius = np.full(len(everyone), self._critical_value / np.sqrt(sample.size))
        record = _Record(near, radius, closest.least, closest.angles)
        self._improve(record, everyone, self._shaken(closest.angles), radius / 2)
        effects, starts = self._design_effects(record.angles), record.angles
        if (np.abs(effects - 1) > 0.01).any():
            record = _Record(near, radius * np.sqrt(effects), closest.least, closest.angles)
            self._improve(record, everyone, self._shaken(starts), record.radius / 2)
        return self._of_each(self._search(record))

    @cached_property
    def _closest(self) -> _Record:
        exact = Matching(self._program, self.law, pearson(1e-4), np.ones(len(self.law)))
        least = self._program.all_goals(self._best[None])[0, self._goals]
        angles = np.tile(self._best, (len(least), 1))
        return self._search(_Record(exact, np.full(len(least), _EXACT), least, angles))

    def _fit(self, shares: Floats) -> Reached:
        fitting = Matching(self._program, shares, deviance, self._weight, has_goals=False)
        return descend(fitting, np.zeros(_FITS, int), self._random(_FITS), np.ones(_FITS), None)

    def _keep(self, fits: Reached, least: float) -> None:
        self._fits = np.concatenate([fits.angles[fits.distance < least + 1e-3], self._fits])

    def _search(self, record: _Record) -> _Record:
        """Rounds of new starts, until each goal's least has been reached from several."""
        left = self._most_starts
        for done in range(_MOST_ROUNDS):
            (wanting,) = np.nonzero(record.hits < _ENOUGH_HITS)
            each = min(len(_PENALTIES), max(left // max(len(wanting), 1), 0 if done else 2))
            if not len(wanting) or not each:
                break
            if done and len(self._fits) < 2 * (done + 1):
                self._keep(self._fit(self.law), 0)
            goals, penalty = np.tile(wanting, each), _PENALTIES[:each].repeat(len(wanting))
            left -= len(goals)
            turn = 2 * done + np.arange(len(goals)) // len(wanting) // 2
            fitted = self._shaken(self._fits[turn % len(self._fits)])
            is_tight = penalty <= _TIGHT
            starts = np.where(is_tight[:, None], fitted, self._random(len(goals)))
            penalty = np.maximum(penalty, record.radius[goals] / 3)
            penalty[is_tight & (record.arrivals[goals] < 2 * done)] *= _TIGHTER**done
            self._improve(record, goals, starts, penalty)
        return record

    def _improve(self, record: _Record, goals: Codes, starts: Floats, penalty: Floats) -> None:
        """A model that the search for one goal finds may serve any other."""
        reached = descend(
            record.matching, self._goals[goals], starts, penalty, record.radius[goals]
        )
        values = self._program.all_goals(reached.angles)[:, self._goals]
        values[~(reached.distance[:, None] <= np.maximum(1.02 * record.radius, _NEARLY))] = np.inf
        least, own = values.min(0), values[np.arange(len(goals)), goals]
        better = least < record.least
        record.hits[least < record.least - _SAME] = 0
        record.angles[better] = reached.angles[values.argmin(0)[better]]
        record.least[better] = least[better]
        record.hits += np.bincount(goals, own < record.least[goals] + _SAME, len(least))
        record.arrivals += np.bincount(goals, np.isfinite(own), len(least))

    def _design_effects(self, angles: Floats) -> Floats:
        """How much the design widens each end (Rao and Scott 1984). The way that the shares have
        moved to reach it is that end's influence function.
        """
        program = self._program
        moved = program.law(program.polynomials.sums(angles))
        scores = self._weight**2 * (moved - self.law) / (moved + 1e-3 / program.tables[0].size)
        simple, actual = np.full((2, len(angles)), 1e-300)
        for table, span in zip(program.tables, program.spans, strict=True):
            by_design, by_chance = table.variances(scores[:, span])
            unseen = (scores**2 * moved)[:, span] @ (table.shares == 0) / table.size
            simple, actual = simple + by_chance + unseen, actual + by_design + unseen
        found: Floats = np.maximum(actual / simple, 1e-4)
        return found

    def _of_each(self, record: _Record) -> Floats:
        found: Floats = np.where(record.arrivals, record.least, -np.inf)[self._twin]
        found += self._offsets
        return found

    def _random(self, count: int) -> Floats:
        return self._rng.uniform(0.15, np.pi / 2 - 0.15, (count, self._program.polynomials.size))

    def _shaken(self, angles: Floats) -> Floats:
        """Off the edges, where a search can stick."""
        return np.clip(angles, 0.02, np.pi / 2 - 0.02)
