"""The regression's estimating equations: their solution, and each row's share in its error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from recoverable.commands.regress import glm
from recoverable.commands.regress.design import Matrices
from recoverable.commands.regress.glm import Family
from recoverable.data.sample import Codes, Floats, Sample
from recoverable.statistics.learners.posterior import chunks
from recoverable.statistics.one_step.functional import Computed, mean
from recoverable.statistics.one_step.influence import influence
from recoverable.statistics.one_step.reweighting import Reweighting
from recoverable.statistics.scores import LinearEstimate

_MOST_LEVERAGE = 0.9  # a row that decides a coefficient alone would have an infinite correction
_MOST_CLUSTERS = 500  # more have too little leverage to matter


@dataclass(frozen=True)
class Equations:
    """The equations on some `rows` of a sample, whose matrices are `data`.

    `terms` names the columns of the design.
    """

    family: Family
    sample: Sample
    rows: Codes
    data: Matrices
    terms: Sequence[str]

    def solution(self, start: Floats | None = None) -> Floats:
        """Return the coefficients under the sample's own weights."""
        return self._solve(self.sample.counts[self.rows], start)

    def estimates(self, coefficients: Floats) -> list[LinearEstimate]:
        """Return the `solution` with its scores, from which the sandwich variance comes."""
        scores = self._scores(coefficients, self.sample.counts[self.rows])
        return list(map(LinearEstimate, coefficients.tolist(), scores))

    def weighted(
        self, weighting: Reweighting, names: Sequence[str], own: Sample
    ) -> list[LinearEstimate]:
        """Return the coefficients under inverse probability weights, corrected for their fit.

        The `sample` is that of the weighting: the user's `own`, then any tables of the population.
        """
        values = weighting.values
        weights = (self.sample.counts * values.rows(weighting.weight))[self.rows]
        coefficients, found = self._solve(weights), []
        for value, scores in zip(coefficients, self._scores(coefficients, weights), strict=True):
            centred = scores * weights.sum() - weights @ scores[self.rows]  # leverage moved the sum
            score = Computed(partial(_constant, centred), frozenset(names))
            step = influence(mean(score, weighting.weight), values).of(own)
            found.append(LinearEstimate(value + step.value, step.scores, step.other_errors))
        return found

    def _solve(self, weights: Floats, start: Floats | None = None) -> Floats:
        return glm.solve(self.family, self.data, weights, self.terms, start)

    def _scores(self, coefficients: Floats, weights: Floats) -> Floats:
        """Return each row's influence on each coefficient, with a row for each coefficient.

        A fit leans toward each of its units, and so shrinks their scores. This undoes that, as Bell
        and McCaffrey (2002) do.
        """
        design, sample, survey = self.data.design, self.sample, self.sample.survey
        residuals, slopes = glm.residuals(self.family, self.data, coefficients)
        curvature = weights * slopes
        root = np.linalg.cholesky(glm.inverse(glm.information(design, curvature)))
        shares = (sample.variances / sample.counts**2)[self.rows] * curvature
        has_clusters = survey is not None and survey.cluster is not None
        scores = np.zeros((len(root), len(sample)))
        for part in chunks(len(design)):
            whitened, own = design[part] @ root, residuals[part]
            if not has_clusters:
                leverage = np.einsum("ij,ij->i", whitened, whitened) * shares[part]
                own = own / np.sqrt(1 - np.minimum(leverage, _MOST_LEVERAGE))
            scores[:, self.rows[part]] = root @ whitened.T * own
        if (
            survey
            and survey.cluster is not None
            and (count := survey.units.sum()) <= _MOST_CLUSTERS
        ):
            back, clusters = np.linalg.inv(root), survey.cluster[self.rows]
            for cluster in np.unique(clusters):
                inside = np.flatnonzero(clusters == cluster)
                information = glm.information(design[inside] @ root, curvature[inside])
                sizes, axes = np.linalg.eigh(information)
                gains = np.sqrt((1 - 1 / count) / (1 - sizes.clip(0, _MOST_LEVERAGE)))
                members = self.rows[inside]
                scores[:, members] = root @ (axes * gains) @ axes.T @ back @ scores[:, members]
        return scores


def _constant(column: Floats, _sample: Sample) -> Floats:
    return column
