"""Reference-based imputation: those who leave follow another arm (Carpenter, Roger and Kenward
2013).

A draw moves by the difference of two linear predictions, which are fitted in each arm of its own
table. Those who *copy* the reference arm are predicted by its regression on all that they showed.
Those who *jump* keep only how far that stood from their own arm's mean.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recoverable.data.sample import Codes, Floats, Mask, Sample, group
from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Model
from recoverable.statistics.imputation.imputations import Imputations
from recoverable.statistics.learners.predictors import is_number

ASSUMPTIONS = ("jump", "copy")
_RIDGE = 0.01  # of one row's weight; it settles a class that an arm lacks, and shrinks nothing
_LEAST_CHANCE = 0.005  # a linear model can predict less than none


def trailing(
    model: Model, sample: Sample, names: Iterable[str], telling: Collection[str]
) -> dict[str, Mask]:
    """Return, for each name, its blanks after which none of its effects in `telling` is seen."""
    dag = compile_model(model)
    blank = {name: ~sample.seen([name]) for name in telling}
    return {
        name: np.all(
            [blank[n] for n in dag.named(dag.descendants(dag.nodes([name]))) if n in blank], 0
        )
        for name in names
    }


def recoupled(drawn: Floats, classes: Floats, old: Floats, new: Floats, uniform: Floats) -> Floats:
    """Return draws from the `new` log chances, given those from the `old`, of which as few as
    possible change: a maximal coupling. Both have a row for each of the `classes`.
    """
    before, after = (np.exp(one - np.logaddexp.reduce(one)) for one in (old, new))
    own = np.searchsorted(classes, drawn), np.arange(len(drawn))
    changes = np.maximum(1 - after[own] / np.maximum(before[own], 1e-300), 1e-300)
    ends = np.maximum(after - before, 0).cumsum(0)
    others = (ends[:-1] <= np.minimum(uniform, changes) / changes * ends[-1]).sum(0)
    return np.where((uniform < changes) & (ends[-1] > 0), classes[others], drawn)


class _Arm:
    """Least squares among any columns of a table, in the rows of one arm."""

    def __init__(self, table: Floats, rows: Mask, weights: Floats) -> None:
        self.rows, self.table = rows, table[rows]
        self._gram = self.table.T * weights[rows] @ self.table
        self._ridge = _RIDGE * weights.mean()

    def solve(self, given: Codes, totals: Floats) -> Floats:
        gram = self._gram[np.ix_(given, given)] + self._ridge * np.eye(len(given))
        return np.asarray(np.linalg.solve(gram, totals), float)

    def coefficients(self, given: Codes, responses: Codes) -> Floats:
        return self.solve(given, self._gram[np.ix_(given, responses)])

    def influence(self, given: Codes, response: Floats, at: Floats) -> Floats:
        """Return each row's score for the prediction `at` a point, of a combination of columns."""
        errors, leverage = response.copy(), np.zeros(len(response))
        errors[given] -= self.solve(given, self._gram[given] @ response)
        leverage[given] = self.solve(given, at)
        return np.asarray((self.table @ leverage) * (self.table @ errors))


class _Pattern(NamedTuple):
    """The `rows` of one arm that left at one time, with the columns that they showed and did not.

    `past` has the former, and `placed` is where that stands in the reference arm.
    """

    arm: _Arm
    reference: _Arm
    rows: Codes
    shown: Codes
    left: Codes
    past: Floats
    placed: Floats

    @property
    def predictions(self) -> tuple[Floats, Floats]:
        """Of what was not shown: in their own arm, and in the reference arm."""
        own, other = (one.coefficients(self.shown, self.left) for one in (self.arm, self.reference))
        return self.past @ own, self.placed @ other


class Reference:
    """The arm in which the variable `name` has this `value`.

    The visits are its effects that have blanks. Someone has left once no later visit is seen, so a
    missed visit is not leaving.
    """

    def __init__(self, model: Model, imputations: Imputations, name: str, value: float) -> None:
        self._name, self._value, self._sample = name, value, imputations.sample
        dag, variables = compile_model(model), imputations.licence.variables
        after = dag.named(dag.descendants(dag.nodes([name])))
        visits = [n for n in imputations.fillers if n in after and n != name]
        self._left = trailing(model, self._sample, visits, visits)
        self._classes, self._places, width = dict[str, Floats](), dict[str, Codes](), 1
        for other in variables:
            column = self._sample.columns[other].uncut or self._sample.columns[other]
            if other != name:
                if not is_number(column):
                    self._classes[other] = np.unique(column.floats[self._sample.seen([other])])
                size = len(self._classes.get(other, [0]))
                self._places[other], width = width + np.arange(size), width + size
        before = [places for other, places in self._places.items() if other not in after]
        self._baseline, self._every = np.concatenate([[0], *before]), np.arange(width)
        self._scales = {
            other: (np.nanmean(seen := self._sample.columns[other].floats), np.nanstd(seen) or 1)
            for other in self._places.keys() - self._classes.keys()
        }
        self._kinds = group([(1 * one, 2) for one in self._left.values()], len(self._sample))[0]

    def followed(
        self, values: Mapping[str, Floats], assume: str, rng: Generator
    ) -> dict[str, Floats]:
        """Return the visits' columns, had those who left any other arm followed this one."""
        found = {name: values[name].copy() for name in self._left}
        uniforms = {name: rng.random(len(self._sample)) for name in found if name in self._classes}
        for pattern in self._patterns(values, assume):
            rows, (own, other) = pattern.rows, pattern.predictions
            for name in [name for name, left in self._left.items() if left[rows[0]]]:
                places = np.searchsorted(pattern.left, self._places[name])
                old, move = own[:, places].T, (other - own)[:, places].T
                if name in self._scales:
                    found[name][rows] += move[0] * self._scales[name][1]
                else:
                    old = np.maximum(old, _LEAST_CHANCE)
                    logs = np.log(old), np.log(np.maximum(old + move, 1e-12))
                    classes, uniform = self._classes[name], uniforms[name][rows]
                    found[name][rows] = recoupled(found[name][rows], classes, *logs, uniform)
        return found

    def scores(self, values: Mapping[str, Floats], assume: str, plain: Floats) -> Floats:
        """Return the scores of an analysis under the assumption, from its `plain` ones in a table.

        The moves are estimated from the same people, which pulls the arms together. With that in
        the scores, the variance is the frequentist one, which Rubin's rules alone would overstate
        (Seaman, White and Leacy 2014). The analysis is taken as linear in the visits, within arms.
        """
        found, weights, baseline = plain.copy(), self._sample.counts, self._baseline
        for arm, reference, rows, shown, left, past, placed in self._patterns(values, assume):
            response = np.zeros(len(self._every))
            totals = (weights * plain)[arm.rows] @ arm.table
            response[left] = arm.solve(self._every, totals)[left]
            own, other = (
                one.coefficients(shown, left) @ response[left] for one in (arm, reference)
            )
            moves = placed @ other - past @ own
            found[rows] += moves
            centre = arm.solve(baseline, weights[rows] * moves @ past[:, np.isin(shown, baseline)])
            found[arm.rows] -= arm.table[:, baseline] @ centre
            found += weights[rows] @ moves / weights.sum()
            carried = np.zeros(len(response))
            carried[shown] = other * (assume == "jump")
            for sign, one, points in [(1, reference, placed), (-1, arm, past)]:
                at = weights[rows] @ points
                found[one.rows] += sign * one.influence(shown, response, at)
                found[one.rows] += sign * one.influence(
                    baseline, carried, at[np.isin(shown, baseline)]
                )
        return found

    def _patterns(self, values: Mapping[str, Floats], assume: str) -> Iterator[_Pattern]:
        table, baseline = np.ones((len(self._sample), len(self._every))), self._baseline
        for name, places in self._places.items():
            if name in self._classes:
                table[:, places] = values[name][:, None] == self._classes[name]
            else:
                table[:, places[0]] = (values[name] - self._scales[name][0]) / self._scales[name][1]
        arms, weights = values[self._name], self._sample.counts
        reference = _Arm(table, arms == self._value, weights)
        for value in np.unique(arms[arms != self._value]):
            arm = _Arm(table, arms == value, weights)
            gaps = np.subtract(
                *[one.coefficients(baseline, self._every) for one in (reference, arm)]
            )
            gaps[:, baseline] = 0
            for kind in np.unique(self._kinds[arm.rows]):
                rows = np.flatnonzero(arm.rows & (self._kinds == kind))
                if gone := [self._places[n] for n, left in self._left.items() if left[rows[0]]]:
                    left = np.sort(np.concatenate(gone))
                    shown = np.setdiff1d(self._every, left)
                    past = table[np.ix_(rows, shown)]
                    gap = table[np.ix_(rows, baseline)] @ gaps[:, shown] if assume == "jump" else 0
                    yield _Pattern(arm, reference, rows, shown, left, past, past + gap)
