"""The mean of a response, where those who clear an ignorable hurdle stand for those who do not.

It is the sequentially doubly robust estimator. Where nobody like a row has cleared the hurdle,
nothing is extrapolated: that row keeps its own response, which is its worst case.
"""

from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Codes, Floats, Mask, Sample
from recoverable.kernel.dag import Dag
from recoverable.statistics.bounds.hurdles import Course, Hurdle
from recoverable.statistics.bounds.question import Codebook
from recoverable.statistics.learners.predictors import Predictors, is_number
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.one_step.observed import TABLE, stacked
from recoverable.statistics.scores import LinearEstimate

_CASES_A_STRATUM = 10
_LEAST_CHANCE = 0.02  # of the mean chance


class _Leg(NamedTuple):
    """Of the rows that are `judged`, those that `clear` have this `weight`.

    `strata` number the classes of `given`, unless a smooth regression takes their place.
    """

    given: tuple[str, ...]
    clear: Mask
    judged: Mask
    weight: Floats
    strata: Codes | None


class StandingIn:
    """A response has a number for each of `rows`: the sample's, and then any population's."""

    def __init__(self, dag: Dag, course: Course, sample: Sample, by_frequencies: bool) -> None:
        self._dag, self._course, self._by_frequencies = dag, course, by_frequencies
        self.sample = self.rows = sample
        self._own = self._everyone = np.ones(len(sample), bool)
        if course.table is not None:
            self.rows = stacked(dag, sample)
            self._own, self._everyone = (self.rows.codes(TABLE) == t for t in (0, course.table + 1))
        self._predictors = Predictors(self.rows)
        self._legs: dict[tuple[int, ...], list[_Leg]] = {}
        self.is_modelled = self.has_gaps = False

    def mean(self, response: Floats, cell: Codebook, span: float) -> LinearEstimate:
        """Return the response's mean in a cell, with its scores.

        `span` is how far one person's response might be from another's.
        """
        counts, legs = self.rows.counts, self._legs_of(cell)
        found, spread, weights = response, response, np.ones(len(response))
        for place, leg in reversed(list(enumerate(legs))):
            found, spread = (np.where(leg.clear, one, response) for one in (found, spread))
            if leg.judged.any():
                fitted, held_out = self._regression(leg, found)
                stood_for = leg.judged & (self._everyone if place == 0 else True)
                found, spread = (
                    np.where(leg.judged, stood_for * fitted + leg.weight * (one - fit), response)
                    for one, fit in ((found, fitted), (spread, held_out))
                )
                weights = np.where(leg.clear & leg.judged, weights * leg.weight, 1)
        counted = self._everyone | (legs[0].clear & legs[0].judged if legs else False)
        total = float(counts @ self._everyone)
        value = float(counts @ (found * counted)) / total
        scores = (spread * counted - value * self._everyone) / total
        own = len(self.sample)
        others = scores[own:] * np.sqrt(self.rows.variances[own:])
        heavy = (weights * counted * self.rows.variances / counts / total)[:own]
        typical = float(counts[:own] @ heavy**2) / max(float(counts[:own] @ heavy), 1e-300)
        unseen = np.full(2, (span * typical) ** 2 / 4)
        return LinearEstimate(value, scores[:own], {TABLE: others} if len(others) else {}, unseen)

    def _legs_of(self, cell: Codebook) -> list[_Leg]:
        setting = tuple([cell[name] for name in self._dag.named(self._course.target.do)])
        if setting not in self._legs:
            legs, running = [], self._everyone
            for hurdle in self._course.hurdles:
                legs.append(self._leg(hurdle, running, cell))
                running = legs[-1].clear
            self._legs[setting] = legs
        return self._legs[setting]

    def _leg(self, hurdle: Hurdle, running: Mask, cell: Codebook) -> _Leg:
        dag, counts = self._dag, self.rows.counts
        is_selection = bool(hurdle.nodes & dag.selection)
        clear = self._own if is_selection else running
        for name in dag.named(hurdle.nodes & ~dag.selection):
            clear = clear & (self.rows.codes(name) == cell.get(name, 0))
        nobody = np.zeros(len(clear), bool)
        if hurdle.given is None or not clear.any():
            self.has_gaps |= hurdle.given is not None
            return _Leg((), nobody if is_selection else clear, nobody, np.zeros(len(clear)), None)
        given, either = dag.named(hurdle.given), running | clear
        strata = self._strata(given, clear, running)
        if strata is not None:
            above, below = (
                np.bincount(strata, counts * rows).astype(float)[strata]
                for rows in (running, clear)
            )
            judged = either & (below > 0)
        else:
            self.is_modelled = True
            smooth = PenalisedFit(
                self._predictors, given, clear.astype(float), either, logistic=True
            )
            below = smooth.fitted
            above = 1 - below if is_selection else np.ones(1)
            judged = either & (below > _LEAST_CHANCE * smooth.mean)
        self.has_gaps |= bool((running & ~judged).any())
        weight = np.divide(above, below, np.zeros(len(clear)), where=clear & judged)
        return _Leg(given, clear, judged, weight, strata)

    def _strata(self, given: tuple[str, ...], clear: Mask, running: Mask) -> Codes | None:
        if not self._by_frequencies and any(is_number(self._predictors.column(n)) for n in given):
            return None
        strata = self.rows.groups(given)[0]
        needed, filled = (np.bincount(strata, rows) > 0 for rows in (running, clear))
        is_ample = float(self.rows.cases @ clear) >= _CASES_A_STRATUM * needed.sum()
        is_enough = self._by_frequencies or is_ample or len(given) < 2 or filled[needed].all()
        return strata if is_enough else None

    def _regression(self, leg: _Leg, response: Floats) -> tuple[Floats, Floats]:
        """Each row's prediction, and the one that gives its residual the right size."""
        if leg.strata is None:
            smooth = PenalisedFit(self._predictors, leg.given, response, leg.clear)
            return smooth.fitted, smooth.held_out
        weights = self.rows.counts * leg.clear
        totals = np.maximum(np.bincount(leg.strata, weights), 1e-300)
        fitted = (np.bincount(leg.strata, weights * response) / totals)[leg.strata]
        cases = np.maximum(np.bincount(leg.strata, self.rows.cases * leg.clear), 2)[leg.strata]
        return fitted, response - (response - fitted) * np.sqrt(cases / (cases - 1))
