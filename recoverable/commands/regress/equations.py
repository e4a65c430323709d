"""The regression's estimating equations: their solution, and each row's share in its error."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from recoverable.commands.regress import glm
from recoverable.commands.regress.controls import Control, controls
from recoverable.commands.regress.design import MOST_CELLS, Design, Matrices
from recoverable.commands.regress.glm import Family
from recoverable.commands.regress.guesses import Guesser
from recoverable.commands.regress.propensities import Addend, Matrix, corrected
from recoverable.data.sample import Codes, Floats, Sample
from recoverable.model.mgraph import Model
from recoverable.statistics.one_step.influence import Influence
from recoverable.statistics.one_step.reweighting import Reweighting
from recoverable.statistics.scores import LinearEstimate

_MOST_WORK = 1.5e8  # about rows times terms times guessed variables, over all the controls
_MOST_DRAWS = 24
_USUAL_WORK = 2e6
_MOST_KEPT = 2e7
_MOST_STEPS = 8
_SETTLED = 0.1  # standard errors, of a step's second-order error
_MOST_LEVERAGE = 0.9
_MOST_CLUSTERS = 500  # more have too little leverage to matter


class Equations:
    """On the complete `rows` of a sample, whose matrices are `data`."""

    def __init__(
        self, family: Family, sample: Sample, rows: Codes, data: Matrices, terms: Sequence[str]
    ) -> None:
        self._family, self._sample, self._rows, self._data = family, sample, rows, data
        self._terms = terms

    @cached_property
    def unweighted(self) -> Floats:
        return glm.solve(self._family, self._data, self._sample.counts[self._rows], self._terms)

    def on_complete_rows(self) -> Iterator[LinearEstimate]:
        sample, weights = self._sample, self._sample.counts[self._rows]
        scores, information = self._scores(self.unweighted, weights, len(sample))
        return self._estimates(self.unweighted, sample, scores, information, weights)

    def augmented(
        self, model: Model, design: Design, weighted: Reweighting
    ) -> Iterator[LinearEstimate]:
        """Newton's method, from the solution under the weights alone."""
        values, family = weighted.values, self._family
        counts = values.sample.counts
        weights = (counts * values.rows(weighted.weight))[self._rows]
        coefficients = glm.solve(family, self._data, weights, self._terms)
        guessed = _guessed(model, design, weighted)
        for _ in range(_MOST_STEPS):
            scores, plain = self._scores(coefficients, weights, len(counts))
            addends, information = [Addend(weighted.weight, scores)], plain
            for one in guessed:
                scores, more = one.scores(family, coefficients)
                addends.append(Addend(one.share, scores))
                information = information + more
            # Shares below zero can leave a sum that is no information.
            if np.linalg.eigvals(glm.inverse(plain) @ information).real.min() < 0.2:
                information = plain
            scores = corrected(addends, values)
            del addends
            step = glm.inverse(information) @ (counts @ scores)
            coefficients = coefficients + step
            errors = np.einsum("ij,ij,i->j", scores, scores, values.sample.variances)
            distance = float(np.max((counts @ scores) ** 2 / (errors + 1e-300)))
            if distance < _SETTLED * np.sqrt(values.sample.cases.sum()):
                break
        return self._estimates(coefficients, values.sample, scores, information, weights)

    def _scores(self, coefficients: Floats, weights: Floats, length: int) -> tuple[Matrix, Floats]:
        residual, slope = glm.residuals(self._family, self._data, coefficients)
        scores = _zeros(length, len(coefficients))
        for start in range(0, len(residual), step := MOST_CELLS // len(coefficients)):
            part = slice(start, start + step)
            scores[self._rows[part]] = self._data.design[part] * residual[part, None]
        return scores, glm.information(self._data.design, weights * slope)

    def _estimates(
        self,
        coefficients: Floats,
        rows: Sample,
        scores: Matrix,
        information: Floats,
        weights: Floats,
    ) -> Iterator[LinearEstimate]:
        """`rows` are the sample's, and then any of population tables."""
        slope = glm.residuals(self._family, self._data, coefficients)[1]
        self._restore(rows, scores, weights * slope)
        for value, direction in zip(coefficients, glm.inverse(information), strict=True):
            own = scores @ direction
            yield Influence(rows, float(value), own).of(self._sample)

    def _restore(self, rows: Sample, scores: Matrix, curvature: Floats) -> None:
        """A fit leans toward each of its units, and so shrinks their scores. This undoes that, as
        Bell and McCaffrey (2002) do.
        """
        design, survey = self._data.design, self._sample.survey
        root = np.linalg.cholesky(glm.inverse(glm.information(design, curvature)))
        if survey is None or survey.cluster is None or self._rows[-1] >= len(self._sample):
            share = (rows.variances / rows.counts**2)[self._rows] * curvature
            for start in range(0, len(design), step := MOST_CELLS // len(root)):
                part = slice(start, start + step)
                leverage = ((design[part] @ root) ** 2).sum(axis=1) * share[part]
                scores[self._rows[part]] /= np.sqrt(1 - leverage.clip(0, _MOST_LEVERAGE))[:, None]
        elif (count := survey.units.sum()) <= _MOST_CLUSTERS:
            back, clusters = np.linalg.inv(root), survey.cluster[self._rows]
            for cluster in np.unique(clusters):
                inside = clusters == cluster
                sizes, axes = np.linalg.eigh(
                    glm.information(design[inside] @ root, curvature[inside])
                )
                gains = np.sqrt((1 - 1 / count) / (1 - sizes.clip(0, _MOST_LEVERAGE)))
                members = np.flatnonzero(survey.cluster == cluster)
                scores[members] = scores[members] @ (root @ (axes * gains) @ axes.T @ back)


class _Guessed:
    """A control's rows, with guesses in their blanks."""

    def __init__(self, control: Control, design: Design, guesser: Guesser, shares: Floats) -> None:
        self.share, self._guesses = control
        self._design, self._guesser, self._shares = design, guesser, shares
        self._kept: list[tuple[Codes, Matrices]] | None = None

    def keep(self) -> None:
        self._kept = list(self._batches())

    def scores(self, family: Family, coefficients: Floats) -> tuple[Matrix, Floats]:
        """Each row's mean score over its guesses, and the information that they add."""
        width, draws = len(coefficients), self._guesser.draws
        scores, information = _zeros(len(self._shares), width), np.zeros((width, width))
        for rows, data in self._kept or self._batches():
            residual, slope = glm.residuals(family, data, coefficients)
            by_draw = data.design.reshape(draws, len(rows), width)
            scores[rows] = np.einsum("dij,di->ij", by_draw, residual.reshape(draws, -1)) / draws
            weights = slope * np.tile(self._shares[rows], draws) / draws
            information += glm.information(data.design, weights)
        return scores, information

    def _batches(self) -> Iterator[tuple[Codes, Matrices]]:
        design, every = self._design, np.flatnonzero(self._shares)
        step = max(MOST_CELLS // len(design.names) // self._guesser.draws, 1)
        for start in range(0, len(every), step):
            rows = every[start : start + step]
            data = design.matrices(
                design.arrays(self._guesser.filled(self._guesses, rows, design.specification.names))
            )
            is_undefined = ~np.isfinite(data.design.sum(axis=1) + data.outcome + data.offset)
            if is_undefined.any():
                data = Matrices(*[np.where(is_undefined, 0, part.T).T for part in data])
            yield rows, data


def _guessed(model: Model, design: Design, weighted: Reweighting) -> list[_Guessed]:
    """In a large table there are fewer guesses, and then fewer controls."""
    values, specification = weighted.values, design.specification
    cells = len(values.sample) * len(design.names)
    found, work = [], 0.0
    for control in controls(model, weighted):
        if (work := work + cells * (3 + len(control.guesses))) > _MOST_WORK:
            break
        found.append(control)
    draws = int(
        np.clip(
            _USUAL_WORK / cells / max(len(found), 1), 2 if cells > _USUAL_WORK else 6, _MOST_DRAWS
        )
    )
    computed = set(specification.names) - set(specification.factors)
    guesser = Guesser(values, model.indicator_of, draws, computed)
    guessed = [
        _Guessed(one, design, guesser, values.sample.counts * values.rows(one.share))
        for one in found
    ]
    for one in guessed if cells * draws * len(found) <= _MOST_KEPT else ():
        one.keep()
    return guessed


def _zeros(length: int, width: int) -> Matrix:
    return np.zeros((length, width), np.float32 if length * width > MOST_CELLS else float)
