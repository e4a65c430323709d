"""The mean of a response, where those who pass an ignorable step stand for those who do not.

It is a chain of regressions, which the one-step estimator corrects. Where nobody like a row has
passed the step, nothing is extrapolated: that row keeps its own response, which is its worst case.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Floats, Mask, Sample
from recoverable.kernel.dag import Dag
from recoverable.statistics.bounds.coarsening import Coarsening, Step
from recoverable.statistics.bounds.question import Codebook
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.one_step.functional import Computed, Function, mean
from recoverable.statistics.one_step.influence import influence
from recoverable.statistics.one_step.observed import TABLE, stacked
from recoverable.statistics.one_step.values import Values
from recoverable.statistics.scores import LinearEstimate

_CASES_A_STRATUM = 10  # with fewer, empty strata would widen the bounds by chance
_LEAST_CHANCE = 0.02  # of the mean chance of passing; below it a regression would extrapolate


class _Stage(NamedTuple):
    """The rows that `passed` a step, and those for whom they stand `given` some variables."""

    given: tuple[str, ...]
    passed: Mask
    represented: Mask


class SequentialMeans:
    """A response has a number for each of `rows`: the sample's, and then any population's."""

    def __init__(
        self, dag: Dag, coarsening: Coarsening, sample: Sample, by_frequencies: bool
    ) -> None:
        self._dag, self._coarsening, self._by_frequencies = dag, coarsening, by_frequencies
        self.sample = self.rows = sample
        self._own = self._everyone = np.ones(len(sample), bool)
        if (table := coarsening.table) is not None:
            self.rows = stacked(dag, sample)
            self._own, self._everyone = (self.rows.codes(TABLE) == t for t in (0, table + 1))
        self._values = Values(self.rows)
        self._stages: dict[tuple[int, ...], list[_Stage]] = {}
        self.is_modelled = self.has_gaps = False

    def mean(self, response: Floats, cell: Codebook, span: float) -> LinearEstimate:
        """Return the response's mean in a cell, with its scores.

        `span` is how far one person's response might be from another's.
        """
        function = self._column(response)
        for given, passed, represented in reversed(self._stages_of(cell)):
            function = self._where(passed, function, response)
            if represented.any():
                predicted = mean(function, self._column(passed & represented), given)
                function = self._where(represented, predicted, response)
        found = influence(mean(function, self._column(self._everyone)), self._values)
        self._values.forget()
        # A bound may show no spread at all, so allow for one more person of a typical weight.
        shares = np.abs(sum(found.weights.values(), np.zeros(len(self.rows))))
        typical = float(self.rows.variances @ shares**2 / (self.rows.counts @ shares + 1e-300))
        return replace(found.of(self.sample), unseen_events=np.full(2, (span * typical) ** 2 / 4))

    def _column(self, values: Floats | Mask) -> Function:
        return Computed(lambda _: np.asarray(values, float), frozenset(self.rows.columns))

    def _where(self, rows: Mask, function: Function, otherwise: Floats) -> Function:
        return function * self._column(rows) + self._column(otherwise * ~rows)

    def _stages_of(self, cell: Codebook) -> list[_Stage]:
        setting = tuple([cell[name] for name in self._dag.named(self._coarsening.target.do)])
        if setting not in self._stages:
            stages, running = [], self._everyone
            for step in self._coarsening.steps:
                stages.append(self._stage(step, running, cell))
                running = stages[-1].passed
            self._stages[setting] = stages
        return self._stages[setting]

    def _stage(self, step: Step, running: Mask, cell: Codebook) -> _Stage:
        dag, values = self._dag, self._values
        is_selection = bool(step.nodes & dag.selection)
        passed, nobody = self._own if is_selection else running, np.zeros(len(running), bool)
        for name in dag.named(step.nodes & ~dag.selection):
            passed = passed & (self.rows.codes(name) == cell.get(name, 0))
        if step.given is None or not passed.any():
            self.has_gaps |= step.given is not None
            return _Stage((), nobody if is_selection else passed, nobody)
        given, either = tuple(sorted(dag.named(step.given))), running | passed
        if given in values.fits.counted or self._can_count(given, passed, running):
            values.fits.counted.add(given)
            strata = self.rows.groups(given)[0]
            represented = either & (np.bincount(strata, passed)[strata] > 0)
        else:
            self.is_modelled = True
            event, weight = passed.astype(float), either.astype(float)
            fit = values.fits.auxiliary(values.predictors, given, event, weight, True)
            represented = either & (fit.fitted > _LEAST_CHANCE * fit.mean)
        self.has_gaps |= bool((running & ~represented).any())
        return _Stage(given, passed, represented)

    def _can_count(self, given: tuple[str, ...], passed: Mask, running: Mask) -> bool:
        if self._by_frequencies:
            return True
        if any(is_number(self._values.predictors.column(name)) for name in given):
            return False
        strata = self.rows.groups(given)[0]
        needed, filled = (np.bincount(strata, rows) > 0 for rows in (running, passed))
        is_ample = float(self.rows.cases @ passed) >= _CASES_A_STRATUM * needed.sum()
        return bool(is_ample or len(given) < 2 or filled[needed].all())
