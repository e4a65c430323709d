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


def degrees_of_freedom(sample: Sample) -> float:
    """Return the design's: its sampling units less its strata."""
    return inf if sample.survey is None else float(sample.survey.degrees_of_freedom)


def skewness_and_freedom(sample: Sample, scores: Floats) -> tuple[float, float]:
    """Return the skewness of the total Σ counts · scores, and Satterthwaite's degrees of freedom
    for its variance. Those are few where a few rows or clusters rule.
    """
    survey, scores = sample.survey, scores / (np.abs(scores).max() or 1)
    if survey is None or survey.cluster is None:
        each, units = scores * np.sqrt(sample.variances / sample.cases), sample.cases
    else:
        clusters, first, cluster = np.unique(survey.cluster, True, True)
        totals, strata = np.bincount(cluster, scores * sample.counts), survey.stratum[first]
        each = totals - np.bincount(strata, totals)[strata] / survey.units[strata]
        units = np.ones(len(clusters))
    squares = units * each**2
    second, third, fourth = (
        float(one.sum()) for one in (squares, squares * each, squares * each**2)
    )
    if not fourth:
        return 0, degrees_of_freedom(sample)
    # For normal units of one size this is their number. The part of the kurtosis that skewness
    # brings is taken out, or an interval would allow for it twice.
    excess = fourth - third**2 / second - second**2 / units.sum()
    freedom = 2 * second**2 / max(excess, 1e-12 * fourth)
    return third / second**1.5, min(degrees_of_freedom(sample), freedom)


def _totals(groups: Codes, values: Floats, count: int) -> Floats:
    return np.stack([np.bincount(groups, column, count) for column in values.T], axis=1)
