"""Splines and polynomials, equal to those of R. Each is fixed on the seen values of a number.

Each function returns one that maps an array of shape (...) to the columns, of shape (..., width).
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy

from recoverable.data.sample import Floats

Basis = Callable[[Floats], Floats]


class BasisError(ValueError):
    """The options or the values allow no such basis."""


def polynomial(seen: Floats, degree: int, is_raw: bool) -> Basis:
    """Return R's `poly`: powers, or polynomials that are orthonormal on the seen values."""
    if is_raw:
        return lambda x: x[..., None] ** np.arange(1, degree + 1)
    if degree >= len(np.unique(seen)):
        raise BasisError("the degree must be less than the number of distinct values")
    # The three-term recurrence: next = ((x - centre) * this - norm * last) / next norm.
    centres, norms = [], [0.0]
    first = len(seen) ** -0.5
    last, this = np.zeros(len(seen)), np.full(len(seen), first)
    for _ in range(degree):
        centres.append(seen @ this**2)
        following = (seen - centres[-1]) * this - norms[-1] * last
        norms.append(float(np.linalg.norm(following)))
        last, this = this, following / norms[-1]

    def columns(x: Floats) -> Floats:
        found = [np.zeros(x.shape), np.full(x.shape, first)]
        for centre, norm, next_norm in zip(centres, norms, norms[1:], strict=False):
            found.append(((x - centre) * found[-1] - norm * found[-2]) / next_norm)
        return np.stack(found[2:], axis=-1)

    return columns


def b_spline(knots: Floats, degree: int) -> Basis:
    """Return R's `bs`. `knots` has the two ends too."""
    padded = np.pad(knots, degree, "edge")
    coefficients = np.eye(len(padded) - degree - 1)[:, 1:]
    spline: Basis = scipy.interpolate.BSpline(padded, coefficients, degree)
    return spline


def natural_spline(knots: Floats) -> Basis:
    """Return R's `ns`: the cubic splines with no curvature at the two ends."""
    padded = np.pad(knots, 3, "edge")
    every = np.eye(len(padded) - 4)[:, 1:]
    curvature = scipy.interpolate.BSpline(padded, every, 3)(knots[[0, -1]], 2)
    straight = np.linalg.qr(curvature.T, "complete").Q[:, 2:]
    return _straight_beyond(scipy.interpolate.BSpline(padded, every @ straight, 3), knots)


def cardinal_spline(knots: Floats, centred_on: Floats | None) -> Basis:
    """Return patsy's `cr`: natural cubic splines that are 1 at one knot and 0 at the others."""

    def through(heights: Floats) -> Basis:
        spline = scipy.interpolate.make_interp_spline(knots, heights, bc_type="natural")
        return _straight_beyond(spline, knots)

    plain = through(np.eye(len(knots)))
    if centred_on is None:
        return plain
    return through(np.linalg.qr(plain(centred_on).mean(axis=0)[:, None], "complete").Q[:, 1:])


def place_knots(
    seen: Floats, count: int, inner: Sequence[float] | None, ends: Sequence[float] | None
) -> Floats:
    """Return the ends and the knots between them: those given, or `count` at quantiles."""
    if ends is not None and len(ends) != 2:
        raise BasisError("Boundary.knots has two numbers")
    low, high = (seen.min(), seen.max()) if ends is None else sorted(ends)
    within = seen[(seen >= low) & (seen <= high)]
    if count < 0 and inner is None:
        raise BasisError("df is too small")
    if low == high or not len(within):
        raise BasisError("the values do not vary between the ends")
    found = np.quantile(within, np.arange(1, count + 1) / (count + 1)) if inner is None else inner
    knots = np.array([low, *sorted(found), high])
    if not (np.diff(knots) > 0).all():
        raise BasisError(
            f"the knots must differ and lie between {low:g} and {high:g}, but they are "
            f"{', '.join(f'{knot:g}' for knot in found)}\n  help: give fewer, or knots=c(...)"
        )
    return knots


def _straight_beyond(spline: Callable[..., Floats], knots: Floats) -> Basis:
    def columns(x: Floats) -> Floats:
        within = np.minimum(np.maximum(x, knots[0]), knots[-1])
        beyond = (x - within)[..., None]
        found: Floats = spline(within) + beyond * np.where(beyond < 0, slopes[0], slopes[1])
        return found

    slopes = spline(knots[[0, -1]], 1)
    return columns
