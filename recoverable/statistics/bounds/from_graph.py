"""The range of a query over the models of the graph that give the data's law."""

from dataclasses import replace
from math import inf

import numpy as np
from scipy.special import chdtrc

from recoverable.data.sample import Floats, Range
from recoverable.statistics.bounds.extremes import Extremes
from recoverable.statistics.bounds.patterns import MisfitError
from recoverable.statistics.bounds.program import Program
from recoverable.statistics.bounds.question import Question
from recoverable.statistics.bounds.reduction import MOST_WORK, Reduction
from recoverable.statistics.bounds.results import Bound
from recoverable.statistics.bounds.worst_case import WorstCase

_MEETS = 2e-4  # on the goals' scale
_WORTH = 0.95  # a search must narrow proved bounds to this share, to take their place
_UNLIKELY = 0.001
_UNBOUNDED = 1e-4


class FromGraph:
    """`found` has the ends of each cell and then of each difference, on the goals' scale."""

    def __init__(self, question: Question, reduction: Reduction, seed: int) -> None:
        self._question, self.reduction = question, reduction
        self._program = Program(question, reduction.parts, reduction.is_split)
        self._extremes = Extremes(
            self._program, seed, int(2 * MOST_WORK / reduction.work), question.level
        )
        # Every pattern counts as a degree of freedom, so only a plain misfit is refused.
        misfit = self._extremes.misfit / max(self._program.tables[0].design_effect, 1)
        if chdtrc(len(self._program.shares), misfit) < _UNLIKELY:
            raise MisfitError
        self.found = _paired(self._extremes.bounds)

    def improves_on(self, worst: WorstCase) -> bool:
        """Say whether these bounds are clearly narrower than the worst case."""
        proved = self._to_goals(np.array([bound.bounds for bound in worst.bounds], float))
        return bool(np.ptp(self.found, axis=1).sum() < _WORTH * np.ptp(proved, axis=1).sum())

    def within(self, worst: WorstCase) -> tuple[list[Bound], bool]:
        """Return the bounds, and whether they are sharp: a model reaches each end that is
        proved.
        """
        fallback = np.array([bound.interval for bound in worst.bounds], float)
        if self.reduction.is_whole:
            worst = WorstCase(self._on_fitted_law(), by_frequencies=True)
        proved = np.array([bound.bounds for bound in worst.bounds], float)
        meets = np.abs(self.found - self._to_goals(proved)) < _MEETS
        ends = np.where(meets | np.isinf(self.found), proved, self.on_own_scale(self.found))
        can_widen = (ends != np.array(self._question.limits)).any()
        outer = _paired(self._extremes.intervals) if can_widen else self.found
        outer = np.where(np.isinf(outer), fallback, self.on_own_scale(outer))
        bounds = [
            Bound(_hull(one), _hull(one, interval), _hull(one, sure))
            for one, interval, sure in zip(ends, outer, proved, strict=True)
        ]
        is_exact = self.reduction.is_whole and self.reduction.keeps_contexts
        return bounds, is_exact and bool(meets.all())

    def on_own_scale(self, goals: Floats) -> Floats:
        """Return the search's goals in the units of the query."""
        question, limits = self._question, np.array(self._question.limits, float)
        if question.query.odds_ratio:
            goals = np.clip(goals, 0, 1)
            odds = goals / np.maximum(1 - goals, _UNBOUNDED)
            return np.select([goals < _UNBOUNDED, goals > 1 - _UNBOUNDED], [0, inf], odds)
        found: Floats = np.clip(self._origins + goals * self._span, *limits.T[..., None])
        return found

    def _to_goals(self, values: Floats) -> Floats:
        if self._question.query.odds_ratio:
            return 1 - 1 / (1 + values)
        found: Floats = (values - self._origins) / self._span
        return found

    @property
    def _span(self) -> float:
        return (self._question.ends[1] - self._question.ends[0]) or 1

    @property
    def _origins(self) -> Floats:
        question = self._question
        return np.array([[question.ends[0]]] * len(question.cells) + [[0.0]] * len(question.pairs))

    def _on_fitted_law(self) -> Question:
        program, question = self._program, self._question
        sample, *populations = (
            table.with_shares(self._extremes.law[span])
            for table, span in zip(program.tables, program.spans, strict=True)
        )
        return replace(question, sample=replace(sample, populations=tuple(populations)))


def _paired(least: Floats) -> Floats:
    found: Floats = least.reshape(-1, 2) * [1, -1]
    return found


def _hull(*ranges: Floats) -> Range:
    return float(np.min(ranges)), float(np.max(ranges))
