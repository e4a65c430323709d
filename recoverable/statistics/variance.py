"""Variances from one score for each row, under the sample's design."""

from math import inf

import numpy as np

from recoverable.data.sample import Codes, Floats, Sample


def covariance(sample: Sample, scores: Floats) -> Floats:
    """Of the totals Σ counts · scores, for scores of shape (rows, k) whose totals are near zero.

    Clusters are taken as drawn with replacement within their strata.
    """
    survey = sample.survey
    if survey is None:
        found: Floats = scores.T * sample.variances @ scores
        return found
    gain = survey.units / np.maximum(survey.units - 1, 1)
    weighted = scores * sample.counts[:, None]
    strata = _totals(survey.stratum, weighted, len(gain))
    if survey.cluster is None:
        squares = scores.T * (sample.variances * gain[survey.stratum]) @ scores
    else:
        clusters = _totals(survey.cluster, weighted, 0)
        gains = np.zeros(len(clusters))
        gains[survey.cluster] = gain[survey.stratum]
        squares = clusters.T * gains @ clusters
    return np.asarray(squares - strata.T * (gain / survey.units) @ strata)


def degrees_of_freedom(sample: Sample, scores: Floats | None = None) -> float:
    """The design's. Without clusters, Satterthwaite's, which are few where a few scores rule."""
    survey = sample.survey
    most = inf if survey is None else float(survey.degrees_of_freedom)
    if scores is None or (survey is not None and survey.cluster is not None):
        return most
    squares = sample.variances * (scores / (np.abs(scores).max() or 1)) ** 2
    fourths = float((squares**2 / sample.cases).sum())
    return min(most, max(2 * float(squares.sum()) ** 2 / fourths, 3)) if fourths else most


def _totals(groups: Codes, values: Floats, count: int) -> Floats:
    return np.stack([np.bincount(groups, column, count) for column in values.T], axis=1)
