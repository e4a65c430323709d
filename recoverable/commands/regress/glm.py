"""Generalised linear models with their canonical links, by Newton's method."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np
from scipy.special import expit

from recoverable.commands.regress.design import Matrices
from recoverable.data.sample import Floats
from recoverable.support.errors import DataError
from recoverable.support.wording import abridged

_MOST_STEPS = 30
_SETTLED = 1e-6  # the largest change of a linear predictor
_LARGEST_STEP = 3
_CHUNK = 2**13


class Family(StrEnum):
    LINEAR = "linear"
    LOGISTIC = "logistic"
    POISSON = "poisson"
    COX = "cox"  # which a Surv( ) outcome chooses


def residuals(family: Family, data: Matrices, coefficients: Floats) -> tuple[Floats, Floats]:
    """Return each row's outcome less its mean, and the slope of that mean in the linear
    predictor.
    """
    predictor = data.design @ coefficients + data.offset
    match family:
        case Family.LINEAR:
            return data.outcome - predictor, np.ones(len(predictor))
        case Family.LOGISTIC:
            return data.outcome - (mean := expit(predictor)), mean * (1 - mean)
        case _:
            return data.outcome - (mean := np.exp(np.minimum(predictor, 300))), mean


def information(design: Floats, weights: Floats) -> Floats:
    """Return the information matrix XᵀWX."""
    found = np.zeros((design.shape[1],) * 2)
    for start in range(0, len(design), _CHUNK):
        part = design[start : start + _CHUNK]
        found += part.T * weights[start : start + _CHUNK] @ part
    return found


def inverse(matrix: Floats) -> Floats:
    """Return the inverse of a matrix, scaled first since terms may differ greatly in size."""
    scale = np.sqrt(np.abs(np.diag(matrix))) + 1e-150
    found: Floats = np.linalg.inv(matrix / scale / scale[:, None]) / scale / scale[:, None]
    return found


def solve(
    family: Family,
    data: Matrices,
    weights: Floats,
    terms: Sequence[str],
    start: Floats | None = None,
) -> Floats:
    """Return the coefficients at which the weighted scores sum to zero."""
    design, coefficients, step = data.design, np.zeros(len(terms)), np.ones(len(terms))
    if start is not None:
        coefficients += start
    elif family is Family.POISSON:
        logs = np.log(data.outcome + data.outcome.mean() / 2) - data.offset
        coefficients = inverse(information(design, weights)) @ (weights * logs @ design)
    for count in range(_MOST_STEPS):
        residual, slope = residuals(family, data, coefficients)
        try:
            step = inverse(information(design, weights * slope)) @ (weights * residual @ design)
        except np.linalg.LinAlgError:
            break
        moves = design @ step
        if family is not Family.LINEAR:
            step /= max(1, np.sqrt(np.average(moves**2, weights=weights * slope)) / _LARGEST_STEP)
        coefficients += step
        if np.abs(moves).max() < _SETTLED or (
            family is Family.LINEAR and (count or start is not None)
        ):
            return coefficients
    moves = np.abs(step) * np.abs(design).max(axis=0)
    drifting = [t for t, move in zip(terms, moves, strict=True) if not move < moves.max() / 100]
    raise DataError(
        f"{abridged(drifting)} {'has' if len(drifting) == 1 else 'have'} no finite coefficient: "
        "in some group of the rows the outcome never occurs, or always does\n"
        "  help: merge rare classes, or leave out a term"
    )


def is_new(design: Floats) -> list[bool]:
    """Say for each column whether it is more than a combination of those before it."""
    parts = [np.linalg.qr(design[at : at + _CHUNK], "r") for at in range(0, len(design), _CHUNK)]
    columns, found = np.transpose(np.linalg.qr(np.concatenate(parts), "r")), []
    basis = np.empty((0, columns.shape[1]))
    for column in columns:
        own = column - basis @ column @ basis
        own -= basis @ own @ basis
        found.append(bool(np.linalg.norm(own) > 1e-6 * np.linalg.norm(column)))
        if found[-1]:
            basis = np.vstack([basis, own / np.linalg.norm(own)])
    return found


def require_estimable(family: Family, data: Matrices, terms: Sequence[str], outcome: str) -> None:
    """Raise an error that names the term or the outcome, if the regression cannot be fitted."""
    if len(data.design) < len(terms):
        raise DataError(f"the rows are too few for {len(terms):,} terms")
    sizes = [np.maximum(part.max(axis=0), -part.min(axis=0)) for part in data]
    for name, size in zip([outcome, *terms, "the offset"], np.hstack(sizes), strict=True):
        if not size < 1e100:
            raise DataError(f"{name} is infinite or undefined in some rows, as log(0) would be")
    low, high = data.outcome.min(), data.outcome.max()
    if low == high:
        raise DataError(f"{outcome} is the same in every row\n  help: check its spelling")
    if (family is not Family.LINEAR and low < 0) or (family is Family.LOGISTIC and high > 1):
        raise DataError(
            f"{outcome} runs from {low:g} to {high:g}, which a {family} regression cannot fit\n"
            f"  help: an event is written I({outcome} == {high:g}) ~ ..."
        )
    for term, size, new in zip(terms, sizes[1], is_new(data.design), strict=True):
        if not size:
            raise DataError(
                f"{term} is zero in every row\n  help: check its spelling, or merge rare classes"
            )
        if not new:
            raise DataError(
                f"in these rows, {term} is a combination of the terms before it\n"
                "  help: leave it out; or centre it, as in I(Year - 2000) or "
                "cr(X, df=4, constraints='center')"
            )
