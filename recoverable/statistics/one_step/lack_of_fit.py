"""A test for bias that both a regression and its weights have missed.

That bias is the sum, over the rows, of the regression's error times the weights' imbalance. The
residuals of a row's nearest neighbours estimate the error, which makes the sum a second-order
correction (Liu, Mukherjee and Robins 2020). Neighbours are sought among the covariates, and by the
prediction and the propensity scores, which still works where the covariates are many.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from recoverable.data.sample import Codes, Floats, Mask
from recoverable.statistics.learners.predictors import Settings, Spline
from recoverable.statistics.learners.regression import PenalisedFit

_NEIGHBOURS = 8  # fewer make the test noisy, and more blur the shapes that it is for
_NEIGHBOURS_BY_SCORE = 32  # along one score so many are still near, and the test gains power
_NEIGHBOURS_IN_A_GRID = 3  # what a number's grid has missed lies between its knots
_FURTHER = 16  # neighbours beyond those, enough to show the usual weight there
_SIGNIFICANT = 2.5  # standard errors
# Where found terms span more variables than one product can, or a number needed a grid, some of
# the shape is likely left.
_MOST_IN_A_TERM, _SUGGESTIVE = 3, 1.5
_MOST_NAMES = 6  # with more, nobody is near
_MOST_ROWS = 12_000  # for speed
_APART = 3.0  # the distance between classes, where a number's whole range is one


def missed_bias(
    fit: PenalisedFit,
    demands: Sequence[tuple[Settings, Floats]],
    alpha: Floats,
    weights: Floats,
    residuals: Floats,
) -> tuple[float, float]:
    """Return the bias and the part of it that chance cannot explain, or zeros if there is none.

    Each of the `demands` has the derivative by the fit's predictions at a setting. The fit's own
    rows have `weights`, and stand for those derivatives when multiplied by `alpha`.
    """
    sample, own = fit.predictors.sample, _thinned(fit, weights > 0, _MOST_ROWS)
    names = [name for name in fit.names if isinstance(fit.predictors.encoding(name), Spline)]
    # A demand at one point has too few neighbours for a test.
    if not names or len(own) < 10 * _NEIGHBOURS or any(len(d) == 1 for _, d in demands):
        return 0, 0
    masses = [*demands, ((), -weights * alpha)]
    places = [*[_thinned(fit, mass != 0, 3 * len(own)) for _, mass in masses[:-1]], own]
    if not all(map(len, places)):
        return 0, 0
    # A part of the rows stands for them all.
    imbalance = np.concatenate(
        [
            mass[rows] * (np.abs(mass).sum() / (np.abs(mass[rows]).sum() or 1))
            for (_, mass), rows in zip(masses, places, strict=True)
        ]
    )
    is_rough = len(_in_terms(fit)) > _MOST_IN_A_TERM or _rough_numbers(fit)
    found, level = [], _SUGGESTIVE if is_rough else _SIGNIFICANT
    # A false alarm from a part of the rows is far larger than the error that all of them leave.
    level += np.log(max(np.count_nonzero(weights) / sample.copies / _MOST_ROWS, 1)) / 2
    each = weights[own] / sample.cases[own]
    is_weighted = not np.allclose(each, each[0], atol=0)
    for points, most in _spaces(fit, [at for at, _ in masses], places):
        count = min(most, len(own) // 10)
        tree = scipy.spatial.KDTree(points[-len(own) :])
        nearest = np.asarray(tree.query(points, count + _FURTHER * is_weighted, eps=0.3)[1])
        shares = weights[own][nearest]
        if is_weighted:
            # Weights may depend on the response, as among cases and controls. The sum then has no
            # mean only if each row's weight enters once: not at its own point, nor in the divisor.
            shares[own[nearest] == np.concatenate(places)[:, None]] = 0
            totals = shares[:, count:].mean(1) * np.count_nonzero(shares[:, :count], axis=1)
        else:
            totals = shares.sum(1)
        nearest, shares = nearest[:, :count], shares[:, :count] * (imbalance / totals)[:, None]
        terms = np.bincount(nearest.ravel(), shares.ravel(), len(own)) * residuals[own]
        units = sample.dependent_rows
        spread = np.linalg.norm(terms if units is None else np.bincount(units[own], terms))
        if abs(bias := float(terms.sum())) > (least := level * float(spread)):
            found.append((bias, bias - least**2 / bias))  # Breiman's garrote
    return max(found, key=lambda one: abs(one[0]), default=(0, 0))


def _spaces(
    fit: PenalisedFit, settings: Sequence[Settings], places: Sequence[Codes]
) -> Iterator[tuple[Floats, int]]:
    """Yield coordinates of the rows in `places`, each under its setting, and how many are near."""
    predictors, asked = fit.predictors, {name for at in settings for name, _ in at}
    in_terms = _in_terms(fit)
    names = sorted(fit.names, key=lambda name: (name not in asked, name not in in_terms))
    axes = []
    for name in names[: _MOST_NAMES + len(asked)]:
        codes = [
            np.broadcast_to(predictors.coded([name], at)[name].codes, len(predictors.sample))[rows]
            for at, rows in zip(settings, places, strict=True)
        ]
        is_number = isinstance(predictors.encoding(name), Spline)
        axes.append(np.concatenate(codes) * (1 / Spline.size if is_number else _APART))
    yield np.transpose(axes), _NEIGHBOURS
    rows = np.concatenate(places)

    def along(values: Floats) -> Floats:
        ranks = np.searchsorted(np.sort(values[rows]), values[rows]) / len(rows)
        return np.transpose([*axes[: len(asked)], ranks])

    for name in _rough_numbers(fit):
        yield along(predictors.column(name).values), _NEIGHBOURS_IN_A_GRID
    if len(names) - len(asked) > 1:
        predicted = np.broadcast_to(fit.predict(settings[0]), len(predictors.sample))
        for score in (predicted, *fit.purpose.propensities):
            yield along(score), _NEIGHBOURS_BY_SCORE


def _rough_numbers(fit: PenalisedFit) -> list[str]:
    return [one.names[0] for one in fit.surfaces if len(one.names) == 1]


def _in_terms(fit: PenalisedFit) -> set[str]:
    return {name for term in [*fit.basis.found, *fit.purpose.confounders] for name in term.names}


def _thinned(fit: PenalisedFit, is_wanted: Mask, most: int) -> Codes:
    """Return evenly spaced rows, with one copy of each person."""
    rows, person = np.flatnonzero(is_wanted), fit.predictors.sample.person
    rows = rows if person is None else rows[np.unique(person[rows], return_index=True)[1]]
    return rows[:: len(rows) // most + 1]
