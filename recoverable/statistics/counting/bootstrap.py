"""The Bayesian bootstrap (Rubin 1981), which never empties a stratum."""

from dataclasses import replace

import numpy as np

from recoverable.data.sample import Codes, Floats, group
from recoverable.statistics.counting.evaluation import Evaluation
from recoverable.statistics.counting.tallies import Tally
from recoverable.statistics.counting.terms import Slot
from recoverable.statistics.one_step.functional import TABLE
from recoverable.statistics.request import Request
from recoverable.statistics.result import Resampled
from recoverable.statistics.variance import count_errors, degrees_of_freedom
from recoverable.support.progress import StageProgress

MOST_REPLICATES = 2000  # which leaves fifty in each tail of a 95% interval
LEAST_REPLICATES = 30  # Student's distribution then widens an interval by 4%
ENOUGH_FOR_PERCENTILES = 500  # with fewer, a tail rests on under a dozen draws
_BUDGET = 2**25  # cells, over all replicates
_BATCH = 2**17  # cells, which stay in the cache
_NUDGE = 0.01  # of a standard error, over which a formula is all but straight


class Replicates:
    """The `cells` that are shown, under random weights with the rows' means and variances."""

    def __init__(self, evaluation: Evaluation, seed: int, progress: StageProgress) -> None:
        request, survey = evaluation.request, evaluation.rows.sample.survey
        total = min(max(_BUDGET // evaluation.cost, LEAST_REPLICATES), MOST_REPLICATES)
        batch, rng = max(_BATCH // evaluation.cost, 1), np.random.default_rng(seed)
        self._by_percentiles = total >= ENOUGH_FOR_PERCENTILES and not survey
        self._freedom = np.minimum(total, _freedom_of_cells(request))
        draw = _gamma_draws if self._by_percentiles else _linearised_draws
        found = []
        for done in range(0, total, batch):
            progress(done, total)
            found.append(request.narrowed(draw(evaluation, min(batch, total - done), rng)))
        self.estimates: Floats = request.narrowed(evaluation.estimates)
        self.cells = np.concatenate(found)
        if not request.query.odds_ratio:
            self.cells = _off_the_edge(evaluation, self.cells, rng)

    def result(
        self, estimates: Floats, replicates: Floats, pairs: Codes | None = None
    ) -> Resampled:
        """Return the result for the cells, or for the contrasts of these `pairs` of them.

        A survey, or the few replicates of a large table, give standard errors alone.
        """
        freedom = self._freedom if pairs is None else self._freedom[pairs].min(axis=1)
        return Resampled(estimates, replicates, None if self._by_percentiles else freedom)


def _freedom_of_cells(request: Request) -> Floats:
    """Return the degrees of freedom of each cell's domain in a survey."""
    sample, given = request.sample, request.query.given
    if sample.survey is None:
        return np.full(request.count, np.inf)
    # A cell names a number by its value, and `levels` by its code.
    places = np.indices(list(map(len, request.levels))).reshape(len(request.names), -1)
    codes = {n: at[i] for n, at, i in zip(request.names, request.levels, places, strict=True)}
    member, examples = group([(codes[n], request.sizes[n]) for n in given], request.count)
    domains = ({name: codes[name][cell] for name in given} for cell in examples)
    return np.array([degrees_of_freedom(sample, domain) for domain in domains])[member]


def _gamma_draws(evaluation: Evaluation, count: int, rng: np.random.Generator) -> Floats:
    sample = evaluation.rows.sample
    scales = sample.variances / sample.counts
    draws = rng.standard_gamma(sample.counts / scales, (count, len(sample)))
    return evaluation.replicates(np.maximum(draws, 1e-12, out=draws) * scales)


def _linearised_draws(evaluation: Evaluation, count: int, rng: np.random.Generator) -> Floats:
    """A standard error needs only a nudge of each weight up or down, which is far cheaper."""
    sample = evaluation.rows.sample
    nudge = _NUDGE * min(float((sample.counts / np.sqrt(sample.variances)).min()), 1)
    weights = count_errors(sample, count, rng)
    if sample.survey and TABLE in sample.columns:  # a population table is outside the design
        rows = np.flatnonzero(sample.codes(TABLE))
        weights[:, rows] = count_errors(replace(sample.where(rows), survey=None), count, rng)
    weights *= nudge
    weights += sample.counts
    nudged = evaluation.replicates(weights)
    return evaluation.estimates + (nudged - evaluation.estimates) / nudge


def _off_the_edge(evaluation: Evaluation, replicates: Floats, rng: np.random.Generator) -> Floats:
    """No weighting moves a probability of 0 or 1. Give it the exact binomial interval."""
    request, rows = evaluation.request, evaluation.rows
    estimates = request.narrowed(evaluation.estimates)
    at_edge = np.isclose(estimates, 0, 0, 1e-12) | np.isclose(estimates, 1, 0, 1e-12)
    if not at_edge.any():
        return replicates
    seen = rows.sample.cases * rows.sample.seen(request.query.of)
    slots = tuple([Slot(name, name) for name in request.conditions])
    cases = np.broadcast_to(Tally(rows, slots, request.names)(seen[None])[0], request.shape)
    trials = np.maximum(request.narrowed(cases)[at_edge], 1)
    steps = np.tile(np.arange(len(replicates)) + 0.5, (len(trials), 1))
    steps = rng.permuted(steps, axis=1).T / len(replicates)
    replicates[:, at_edge] = np.abs(np.round(estimates[at_edge]) - (1 - steps ** (1 / trials)))
    return replicates
