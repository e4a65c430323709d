"""What an estimating equation owes to the fits of its propensities, for all its columns at once.

Each fit adds α · (event - propensity), where α makes the sum insensitive to that fit's errors.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recoverable.data.sample import Floats
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.one_step.functional import (
    Addition,
    Function,
    Prediction,
    Regression,
    in_order,
)
from recoverable.statistics.one_step.influence import chain_rule
from recoverable.statistics.one_step.values import Values

_MOST_GROWTH = 2
_CHUNK = 2**11

Matrix = NDArray[np.floating]


class Addend(NamedTuple):
    """Each row of `scores` counts for that row's `share`."""

    share: Function
    scores: Matrix


def corrected(addends: Sequence[Addend], values: Values) -> Floats:
    """The sum in each row. The first share has every regression that the others have."""
    total = np.zeros(addends[0].scores.shape)
    demands: dict[Regression, list[tuple[Prediction, Floats, Matrix]]] = defaultdict(list)

    def add(shares: Floats, scores: Matrix, parts: dict[Function, Floats]) -> None:
        for rows in _chunks(len(total)):
            total[rows] += shares[rows, None] * scores[rows]
        for prediction, derivative in _derivatives(parts, values):
            demands[prediction.regression].append((prediction, derivative, scores))

    for share, scores in addends:
        add(values.rows(share), scores, {share: np.ones(len(total))})
    counts = values.sample.counts
    squares = np.einsum("ij,ij,i->j", total, total, counts)
    for regression in reversed(in_order(addends[0].share)):
        if isinstance(regression, Regression) and regression in demands:
            alpha = _representer(regression, demands.pop(regression), values)
            weight = values.rows(regression.weight)
            error = values.rows(regression.response) - values.rows(Prediction(regression))
            # The correction is a projection of the sum. Only one wild row can make it the larger.
            size = np.einsum("ij,ij,i->j", alpha, alpha, counts * (weight * error) ** 2)
            alpha *= np.sqrt(np.minimum(_MOST_GROWTH * squares / (size + 1e-300), 1))
            add(weight * error, alpha, {regression.weight: error, regression.response: weight})
    return total


def _derivatives(
    derivatives: dict[Function, Floats], values: Values
) -> Iterator[tuple[Prediction, Floats]]:
    """In each row, from the derivatives by some functions to those by their predictions."""
    for part in reversed(in_order(Addition(tuple(derivatives)))):
        if part in derivatives and isinstance(part, Prediction):
            yield part, derivatives.pop(part)
        elif part in derivatives:
            for inner, derivative in chain_rule(part, derivatives.pop(part), values):
                if inner.is_fitted:
                    derivatives[inner] = derivatives.get(inner, 0) + derivative


def _representer(
    regression: Regression, demands: list[tuple[Prediction, Floats, Matrix]], values: Values
) -> Matrix:
    smooth, counts, like = values.fit(regression), values.sample.counts, demands[0][2]
    assert isinstance(smooth, PenalisedFit)

    def columns(prediction: Prediction) -> Iterator[tuple[slice, Floats]]:
        coded = values.predictors.coded(smooth.basis.names, prediction.at)
        for rows in _chunks(len(counts)):
            part = {name: one.take(rows) for name, one in coded.items()}
            yield rows, smooth.basis.columns(part, len(counts[rows]))

    totals = np.zeros((len(smooth.basis), like.shape[1]))
    for prediction in dict.fromkeys(demand[0] for demand in demands):
        untruncated = smooth.predict(prediction.at) if prediction.at else smooth.fitted
        # A chance that is held up at its floor does not move with the fit.
        scale = counts * smooth.slope(values[prediction]) * (values[prediction] <= untruncated)
        own = [(scale * d, scores) for p, d, scores in demands if p == prediction]
        for rows, basis in columns(prediction):
            totals += basis @ sum(d[rows, None] * scores[rows] for d, scores in own)
    coefficients, alpha = smooth.balance.coefficients(totals, False), np.empty_like(like)
    for rows, basis in columns(Prediction(regression)):
        alpha[rows] = basis.T @ coefficients
    return alpha


def _chunks(length: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, length, _CHUNK))
