"""Asymptotically linear estimates: a value, and a score of the influence function for each row."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import inf, isfinite

import numpy as np

from recoverable.data.sample import Floats, Range, Sample
from recoverable.statistics.result import DEFAULT_LEVEL, Result
from recoverable.statistics.variance import covariance, degrees_of_freedom, skewness_and_freedom


@dataclass(frozen=True)
class LinearEstimate:
    """The error of `value` is about Σ counts · scores, plus each of the `other_errors` times a
    standard normal of its own. Those come from population tables, and from extrapolation.

    `unseen_events` is the variance, downward and upward, that one more event or non-event among
    the heaviest rows would bring. `domain_freedom` is the degrees of freedom of a survey's domain.
    """

    value: float
    scores: Floats
    other_errors: Mapping[Hashable, Floats] = field(default_factory=dict)
    unseen_events: Floats = field(default_factory=lambda: np.zeros(2))
    domain_freedom: float = inf


def combined(coefficients: Iterable[float], estimates: Sequence[LinearEstimate]) -> LinearEstimate:
    """Σ coefficient · estimate. With derivatives as the coefficients, it is the delta method."""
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


def result_of(sample: Sample, *estimates: LinearEstimate, is_bounded: bool = False) -> Result:
    """Return the estimates with their covariance under the sample's design.

    Wilson's interval allows for a few heavy scores by itself, so what `is_bounded` keeps the
    design's degrees of freedom.
    """
    spread = covariance(sample, np.stack([one.scores for one in estimates], axis=1))
    for (i, one), (j, other) in product(enumerate(estimates), repeat=2):
        shared = [key for key in one.other_errors if key in other.other_errors]
        spread[i, j] += sum(one.other_errors[key] @ other.other_errors[key] for key in shared)
    skewness, freedom = np.transpose(
        [(0, inf) if is_bounded else skewness_and_freedom(sample, one.scores) for one in estimates]
    )
    most = np.minimum(degrees_of_freedom(sample), [one.domain_freedom for one in estimates])
    freedom = np.minimum(freedom, most)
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
