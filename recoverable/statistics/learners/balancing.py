"""Weights under which a regression's rows have the column totals that an estimate needs.

They are the Riesz representer in the regression's own basis (Chernozhukov, Newey and Singh 2022).
A penalised column is balanced as nearly as the prior on its coefficient asks, and what is left
unbalanced goes into the interval.
"""

from functools import cached_property

import numpy as np

from recoverable.data.sample import Floats
from recoverable.statistics.learners.ridge import NEGLIGIBLE_RIDGE, Penalty, RidgeFit, inverse_root

# Shrunk, these would leave their confounding in, or give one cell the effect of the others.
_EXACT = [Penalty.NONE, Penalty.CLASSES, Penalty.ASKED_CELLS]
# A slope too small to detect still biases an estimate where its column is far out of balance. So
# confounders, a dose's curve and the slopes that carry an effect to another population have at
# least this prior variance, in units of the residuals'.
_LEAST_VARIANCE = 0.05
# Any other prior variance is raised by this many of its standard errors, up to a limit.
_UNDETECTED, _MOST_UNDETECTED = 0.65, 0.16
# A knot of a grid with a few rows is then balanced all but exactly. One in a corner with hardly any
# would give those rows most of the weight.
_LEAST_AT_A_KNOT = 1.0
_CONCENTRATION = 10  # all of a curve's bends may lie in the tenth of its range that is asked about
_ROUGHEST = 30.0  # a prior variance with which every wave is balanced all but exactly


class Balance:
    """`unit` turns the sample's weights into the fit's. `dispersion` is in the response's units."""

    def __init__(
        self,
        ridge: RidgeFit,
        unit: float,
        dispersion: float,
        is_transported: bool,
        asked_found: list[int],
    ) -> None:
        self._asked_found = asked_found
        self._floored = [Penalty.CONFOUNDERS, Penalty.ASKED_CURVES]
        self._floored += [Penalty.ASKED_SLOPES] * is_transported
        self._ridge, self._unit, self._dispersion = ridge, unit, dispersion

    def coefficients(self, totals: Floats, cautious: bool) -> Floats:
        """Return those of the least weights that give the columns these `totals`.

        If `cautious`, the weights also balance bends that the data cannot rule out.
        """
        root = self._cautious_root if cautious else self._ridge.root
        return self._unit * root.T @ (root @ totals)

    def imbalance(self, totals: Floats, coefficients: Floats) -> Floats:
        """Return what the weights with these coefficients leave of `totals`."""
        return totals - self._ridge.gram @ coefficients / self._unit

    def errors(self, imbalance: Floats) -> Floats:
        """Return the error that each column's imbalance may bring, by its coefficient's prior."""
        variances = np.where(self._ridge.kinds == Penalty.NONE, 1, self._prior_variances)
        return np.asarray(imbalance * np.sqrt(self._dispersion * variances))

    @cached_property
    def _prior_variances(self) -> Floats:
        ridge, kinds = self._ridge, self._ridge.kinds
        variances = 1 / ridge.penalties
        for kind in np.unique(kinds[kinds > 0]):
            own = kinds == kind
            taken = ridge.root[:, own].T @ (ridge.root @ ridge.gram[:, own])
            information = np.sum((ridge.penalties[own, None] * taken) ** 2) / 2
            variances[own] += min(_UNDETECTED * (information + 1e-12) ** -0.5, _MOST_UNDETECTED)
        floors = _LEAST_VARIANCE * np.isin(kinds, self._floored)
        floors[kinds == Penalty.ASKED_CURVES] += self._roughness()
        floors[kinds == Penalty.SURFACES] = _LEAST_AT_A_KNOT
        return np.asarray(np.maximum(variances, floors))

    def _roughness(self) -> float:
        """Return the prior variance that the asked curves' splines would need to follow the terms
        that were found there. A curve that bends so much may also bend where nothing was found.
        """
        ridge, found = self._ridge, self._asked_found
        is_curve = ridge.kinds == Penalty.ASKED_CURVES
        if not found or not is_curve.any():
            return 0
        kept = np.setdiff1d(np.arange(len(is_curve)), found)
        penalties = np.where(is_curve, 1 / _ROUGHEST, ridge.penalties)
        root = inverse_root(ridge.gram[kept][:, kept], penalties[kept])
        taken = root.T @ (root @ (ridge.gram[kept][:, found] @ ridge.coefficients[found]))
        variance = float(np.mean(taken[is_curve[kept]] ** 2)) / ridge.dispersion
        return min(_CONCENTRATION * variance, _ROUGHEST)

    @cached_property
    def _cautious_root(self) -> Floats:
        is_exact = np.isin(self._ridge.kinds, _EXACT)
        penalties = np.where(is_exact, NEGLIGIBLE_RIDGE, 1 / self._prior_variances)
        penalties[0] = self._ridge.penalties[0]
        return inverse_root(self._ridge.gram, penalties)
