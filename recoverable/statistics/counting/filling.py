"""How well the rows fill a formula's strata, and what each row then counts for."""

import numpy as np

from recoverable.data.sample import Floats
from recoverable.statistics.counting.evaluation import Evaluation
from recoverable.statistics.counting.tallies import Tally
from recoverable.statistics.counting.terms import TermOnAxes
from recoverable.statistics.one_step.diagnostics import Weighting

_MOST_WORK = 2**21  # cells; the weights only serve a note, which is not worth a wait
_NUDGE = 1e-4  # of a row's count, for a numerical derivative


def stratum_sizes(evaluation: Evaluation) -> Floats:
    """Return the number of rows in each stratum that has any, for the term with the smallest."""
    sizes = [
        cases[cases > 0]
        for factor in evaluation.factors
        if (cases := _cases(evaluation, factor._replace(head=()))).any()
    ]
    return min(sizes, key=lambda cases: (cases.min(), -len(cases)), default=np.zeros(0))


def weightings(evaluation: Evaluation) -> dict[int, Weighting]:
    """Return the weight of each seen outcome, by cell, or nothing if that would take long.

    In each stratum, a little weight moves from its lowest outcome to its highest.
    """
    request, rows, sample = evaluation.request, evaluation.rows, evaluation.rows.sample
    name, *others = request.query.of
    seen = np.flatnonzero(sample.seen([name]))
    if others or name not in request.model.variables or (request.scale and not rows.scale):
        return {}
    strata, examples = sample.where(seen).groups(n for n in sample.columns if n != name)
    if len(examples) * evaluation.cost > _MOST_WORK or not len(seen):
        return {}
    outcome = rows.shares(seen) if rows.scale else sample.codes(name)[seen] == sample.size(name) - 1
    order = np.lexsort((outcome, strata))
    ends = np.flatnonzero(np.diff(strata[order], append=-1))
    lowest, highest = order[np.append(0, ends[:-1] + 1)], order[ends]
    moved = _NUDGE * sample.counts[seen[lowest]]
    counts, steps = np.tile(sample.counts, (len(ends), 1)), np.arange(len(ends))
    counts[steps, seen[lowest]] -= moved
    counts[steps, seen[highest]] += moved
    changes = (evaluation.replicates(counts) - evaluation.estimates)[..., -1:]
    changes = request.narrowed(np.broadcast_to(changes, (len(ends), *request.shape)))
    gaps = moved * (1.0 * outcome[highest] - outcome[lowest])
    if not gaps.all() or request.count * len(sample) > _MOST_WORK:
        return {}
    weights = np.zeros((request.count, len(sample)))
    weights[:, seen] = np.nan_to_num(changes.T / gaps)[:, strata]
    return {place: Weighting.of(sample, one) for place, one in enumerate(weights) if one.any()}


def _cases(evaluation: Evaluation, factor: TermOnAxes) -> Floats:
    """The rows in each cell of the term, at the conditions that are shown."""
    request, rows = evaluation.request, evaluation.rows
    cases = rows.sample.cases.copy()
    for slot in factor.slots:
        if slot.asked and slot.name in request.conditions and slot.name in request.shown:
            cases *= np.isin(rows.sample.codes(slot.name), request.shown[slot.name])
    cells: Floats = Tally(rows, factor.slots, factor.axes)(cases[None])[0]
    return np.atleast_1d(cells)
