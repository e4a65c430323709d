"""Asymptotically linear estimates: a value, and a score of the influence function for each row."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import inf, isfinite

import numpy as np

from recoverable.data.sample import Floats, Range, Sample
from recoverable.model.sources import SOURCE
from recoverable.statistics.result import DEFAULT_LEVEL, Result
from recoverable.statistics.variance import (
    covariance,
    degrees_of_freedom,
    freedom_across_sources,
    freedom_after_imputation,
    skewness_and_freedom,
)

_IMPUTATIONS = "imputations"  # among the other errors, with one for each completed table


@dataclass(frozen=True)
class LinearEstimate:
    """The error of `value` is about Σ counts · scores, plus each of the `other_errors` times a
    standard normal of its own. Those come from population tables, extrapolation and imputation.

    `unseen_events` is the variance, downward and upward, that one more event or non-event among
    the heaviest rows would bring. `domain_freedom` is the degrees of freedom of a survey's domain.
    """

    value: float
    scores: Floats
    other_errors: Mapping[Hashable, Floats] = field(default_factory=dict)
    unseen_events: Floats = field(default_factory=lambda: np.zeros(2))
    domain_freedom: float = inf


def combined(coefficients: Iterable[float], estimates: Sequence[LinearEstimate]) -> LinearEstimate:
    """Return Σ coefficient · estimate. With derivatives as coefficients, it is the delta method."""
    value, scores, unseen = 0.0, np.zeros(len(estimates[0].scores)), np.zeros(2)
    others: dict[Hashable, Floats] = {}
    for coefficient, one in zip(coefficients, estimates, strict=True):
        value += coefficient * one.value
        scores += coefficient * one.scores
        unseen += coefficient**2 * one.unseen_events[:: 1 if coefficient > 0 else -1]
        for key, errors in one.other_errors.items():
            others[key] = others.get(key, 0) + coefficient * errors
    freedom = float(np.min([one.domain_freedom for one in estimates]))
    return LinearEstimate(float(value), scores, others, unseen, freedom)


def with_imputations(estimate: LinearEstimate, values: Floats) -> LinearEstimate:
    """Return the mean of the `values` that it has in several completed tables, by Rubin's rules."""
    count = len(values)
    errors = (values - values.mean()) * np.sqrt((1 + 1 / count) / (count - 1))
    others = {**estimate.other_errors, _IMPUTATIONS: errors}
    return replace(estimate, value=float(values.mean()), other_errors=others)


def by_copy(sample: Sample, scores: Floats) -> Floats:
    """Return the total of the scores in each of the completed tables that `sample` stacks."""
    return np.asarray((sample.counts * scores).reshape(sample.copies, -1).sum(1) * sample.copies)


def result_of(sample: Sample, *estimates: LinearEstimate, is_bounded: bool = False) -> Result:
    """Return the estimates with their covariance under the sample's design.

    Wilson's interval allows for a few heavy scores by itself, so what `is_bounded` keeps the
    design's degrees of freedom. On stacked imputations, the differences between the tables count.
    """
    if sample.copies > 1:
        estimates = tuple(
            one
            if _IMPUTATIONS in one.other_errors
            else with_imputations(one, one.value + by_copy(sample, one.scores))
            for one in estimates
        )
    spread = covariance(sample, np.stack([one.scores for one in estimates], axis=1))
    for (i, one), (j, other) in product(enumerate(estimates), repeat=2):
        shared = [key for key in one.other_errors if key in other.other_errors]
        spread[i, j] += sum(one.other_errors[key] @ other.other_errors[key] for key in shared)
    skewness, freedom = np.transpose(
        [(0, inf) if is_bounded else skewness_and_freedom(sample, one.scores) for one in estimates]
    )
    most = np.minimum(degrees_of_freedom(sample), [one.domain_freedom for one in estimates])
    freedom = np.minimum(freedom, most)
    for place, one in enumerate(estimates):
        if SOURCE in sample.columns:
            shared_out = freedom_across_sources(sample, one.scores, spread[place, place])
            freedom[place] = np.minimum(freedom[place], shared_out)
        if (errors := one.other_errors.get(_IMPUTATIONS)) is not None:
            share = float(errors @ errors / (spread[place, place] or 1))
            freedom[place] = freedom_after_imputation(freedom[place], share, len(errors))
            skewness[place] *= max(1 - share, 0) ** 1.5
    values, unseen = [one.value for one in estimates], [one.unseen_events for one in estimates]
    return Result(np.array(values), spread, freedom, skewness, np.array(unseen))


def interval(
    sample: Sample,
    estimate: LinearEstimate,
    level: float = DEFAULT_LEVEL,
    within: Range | None = None,
) -> Range:
    """Return one estimate's confidence interval. A probability lies `within` (0, 1)."""
    is_bounded = within is not None and isfinite(within[1] - within[0])
    low, high = result_of(sample, estimate, is_bounded=is_bounded).intervals(level, within)[0]
    return float(low), float(high)


def ratio_interval(
    sample: Sample,
    above: LinearEstimate,
    below: LinearEstimate,
    level: float = DEFAULT_LEVEL,
    within: Range | None = None,
) -> Range | None:
    """Return the interval of a ratio of two estimates, or None if the divisor may be zero."""
    is_bounded = within is not None and isfinite(within[1] - within[0])
    return result_of(sample, above, below, is_bounded=is_bounded).ratio_interval(level, within)
