"""Variances from one score for each row, under the sample's design."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf, nan

import numpy as np

from recoverable.data.sample import Codes, Floats, Sample, Survey
from recoverable.model.sources import SOURCE


def covariance(sample: Sample, scores: Floats) -> Floats:
    """Return the covariance of the totals Σ counts · scores, for centred scores (rows, k).

    Clusters are taken as drawn with replacement within their strata. One that is alone in its
    stratum is compared with zero, as by the "adjust" rule of R's survey package (Lumley 2004).
    Of stacked imputations it is the mean covariance within a table.
    """
    survey, copies = sample.survey, sample.copies
    if survey is not None and copies > 1:
        first = replace(sample, columns={}, person=None).where(np.arange(len(sample) // copies))
        first = replace(first, counts=first.counts * copies, variances=first.variances * copies)
        return np.asarray(np.mean([covariance(first, own) for own in np.split(scores, copies)], 0))
    if survey is None:
        found: Floats = scores.T * sample.variances @ scores
        return found
    gain, centring = _stratum_factors(survey)
    weighted = scores * sample.counts[:, None]
    strata = _totals(survey.stratum, weighted, len(gain))
    if survey.cluster is None:
        squares = scores.T * (sample.variances * gain[survey.stratum]) @ scores
    else:
        clusters = _totals(survey.cluster, weighted, 0)
        gains = np.zeros(len(clusters))
        gains[survey.cluster] = gain[survey.stratum]
        squares = clusters.T * gains @ clusters
    return np.asarray(squares - strata.T * (gain * centring) @ strata)


def count_errors(sample: Sample, draws: int, rng: np.random.Generator) -> Floats:
    """Return random errors of the rows' counts, which give any totals their `covariance`.

    They serve an estimate that has no scores. Each unit gets a sign, less its stratum's mean.
    """
    survey = sample.survey
    units = np.arange(len(sample)) if survey is None or survey.cluster is None else survey.cluster
    signs = 2 * rng.integers(2, size=(draws, int(units.max()) + 1), dtype=np.int8) - 1
    if survey is None:
        return np.asarray(signs * np.sqrt(sample.variances))
    if survey.cluster is None:
        sizes, shares = np.sqrt(sample.variances), np.sqrt(sample.cases)
    else:
        sizes, shares = sample.counts, 1 / np.bincount(units)[units]
    (gain, centring), signs = _stratum_factors(survey), signs[:, units]
    means = _totals(survey.stratum, np.asarray(signs * shares, float).T, len(gain)).T * centring
    errors = signs * sizes - means[:, survey.stratum] * sample.counts
    return np.asarray(errors * np.sqrt(gain)[survey.stratum])


def degrees_of_freedom(sample: Sample, domain: Mapping[str, float] | None = None) -> float:
    """Return the sampling units with a row in the domain, less their strata (Korn and Graubard).

    `domain` has a class for each of some variables. The result is at least 1; but it is NaN for a
    single unit, which shows nothing of its own error.
    """
    if sample.survey is None:
        return inf
    rows = np.ones(len(sample), bool)
    for name, code in (domain or {}).items():
        rows &= sample.codes(name) == code
    survey = sample.survey.take(rows)
    units = sample.cases @ rows if survey.cluster is None else _distinct(survey.cluster)
    return max(float(units) - _distinct(survey.stratum), 1) if units > 1 else nan


def freedom_across_sources(sample: Sample, scores: Floats, variance: float) -> float:
    """Return Welch and Satterthwaite's degrees of freedom for a `variance` that several sources
    add to. A small one that brings most of it gives few, however large the others are.
    """
    inverse = 0.0
    for place in range(sample.size(SOURCE)):
        rows = sample.codes(SOURCE) == place
        if variance and (own := float(covariance(sample, (scores * rows)[:, None])[0, 0])):
            freedom = min(degrees_of_freedom(sample, {SOURCE: place}), sample.cases @ rows - 1)
            inverse += (own / variance) ** 2 / max(freedom, 1)
    return 1 / inverse if inverse else inf


def freedom_after_imputation(complete: Floats | float, share: Floats | float, count: int) -> Floats:
    """Return the degrees of freedom of Barnard and Rubin (1999), from those with no blanks.

    `share` is that of the variance which lies between the `count` imputations.
    """
    complete = np.minimum(complete, 1e12)
    observed = (complete + 1) / (complete + 3) * complete * (1 - share)
    return np.asarray(1 / (share**2 / (count - 1) + 1 / np.maximum(observed, 1)))


def skewness_and_freedom(sample: Sample, scores: Floats) -> tuple[float, float]:
    """Return the skewness of the total Σ counts · scores, and Satterthwaite's degrees of freedom
    for its variance. Those are few where a few rows or clusters rule.

    A stratum's few clusters show nothing of either, so stratified clusters get 0 and infinity.
    """
    survey, scores = sample.survey, scores / (np.abs(scores).max() or 1)
    if survey is None or survey.cluster is None:
        each, units = scores * np.sqrt(sample.variances / sample.cases), sample.cases
    elif survey.is_stratified:
        return 0, inf
    else:
        totals = np.bincount(np.unique(survey.cluster, False, True)[1], scores * sample.counts)
        each, units = totals - totals.sum() / survey.units[0], np.ones(len(totals))
    squares = units * each**2
    second, third, fourth = (
        float(one.sum()) for one in (squares, squares * each, squares * each**2)
    )
    if not fourth:
        return 0, inf
    # For normal units of one size this is their number. The part of the kurtosis that skewness
    # brings is taken out, or an interval would allow for it twice.
    excess = fourth - third**2 / second - second**2 / units.sum()
    freedom = 2 * second**2 / max(excess, 1e-12 * fourth)
    return third / second**1.5, freedom


def _stratum_factors(survey: Survey) -> tuple[Floats, Floats]:
    """Return each stratum's n / (n - 1), and the 1 / n that centres its units if it has several."""
    return survey.units / np.maximum(survey.units - 1, 1), (survey.units > 1) / survey.units


def _distinct(codes: Codes) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def _totals(groups: Codes, values: Floats, count: int) -> Floats:
    return np.stack([np.bincount(groups, column, count) for column in values.T], axis=1)
