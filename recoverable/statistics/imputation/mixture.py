"""Errors of any shape, as a mixture of a few normal laws (Diebolt and Robert 1994)."""

import numpy as np
from numpy.random import Generator

from recoverable.data.sample import Codes, Floats, Mask

# The components start on these shares of the errors, so that each tail can have its own.
_FIRST_SHARES = (0.15, 0.55, 0.9)
_FIRST_SWEEPS = 10
_PRIOR_ROWS = 2.0  # that each component's share and variance are worth
_PRIOR_VARIANCE = 0.25  # of a component, where all the errors have 1
_PRIOR_SPREAD = 3.0  # of the components' means


class NormalMixture:
    """Its mean is zero. Each of the `active` rows is in one component, as last drawn."""

    def __init__(self, active: Mask) -> None:
        self._rows, self._labels = np.flatnonzero(active), np.zeros(len(active), np.int8)
        self._logs = self._means = self._precisions = np.zeros(0)

    @property
    def is_started(self) -> bool:
        return bool(len(self._logs))

    def components(self, rows: Codes | slice) -> tuple[Floats, Floats]:
        """Return the mean and the precision of each row's."""
        labels = self._labels[rows]
        return self._means.take(labels), self._precisions.take(labels)

    def redraw(self, errors: Floats, rng: Generator) -> float:
        """Draw each row's component given its error, and then the components themselves.

        Return the mean that is taken out of them, which the regression's intercept takes up.
        """
        errors, sweeps = errors[self._rows], 1 if self.is_started else _FIRST_SWEEPS
        if not self.is_started:
            self._fit(errors, np.searchsorted(np.quantile(errors, _FIRST_SHARES), errors), rng)
        for _ in range(sweeps):
            heights = (self._logs + np.log(self._precisions) / 2)[:, None]
            logs = heights - (errors - self._means[:, None]) ** 2 * (self._precisions / 2)[:, None]
            self._fit(errors, labels := chosen(relative(logs), rng)[0], rng)
        self._labels[self._rows] = labels
        self._means -= (mean := float(np.exp(self._logs) @ self._means))
        return mean

    def choose(
        self,
        means: Floats,
        precisions: Floats | float,
        target: Floats | float,
        weight: Floats | float,
        count: int,
        rng: Generator,
    ) -> tuple[Floats, Floats]:
        """Return the means and precisions of `count` components for each row.

        The mixture is moved to `means`, scaled to `precisions`, and multiplied by
        exp(target · s - weight · s² / 2).
        """
        centres = means + self._means[:, None] / np.sqrt(precisions)
        own = np.broadcast_to(self._precisions[:, None] * precisions, centres.shape)
        pulls, total = target - weight * centres, own + weight
        logs = np.log(own / total) + pulls**2 / total + (target + pulls) * centres
        ends = relative(self._logs[:, None] + logs / 2).cumsum(0)
        labels = (ends[:-1, None] < rng.random((count, len(means))) * ends[-1]).sum(0)
        return np.take_along_axis(centres, labels, 0), np.take_along_axis(own, labels, 0)

    def _fit(self, errors: Floats, labels: Codes, rng: Generator) -> None:
        size = len(_FIRST_SHARES) + 1
        counts = np.bincount(labels, None, size)
        sums, squares = (np.bincount(labels, x, size).astype(float) for x in (errors, errors**2))
        shares = rng.gamma(counts + _PRIOR_ROWS)
        squares = squares - sums**2 / np.maximum(counts, 1) + _PRIOR_ROWS * _PRIOR_VARIANCE
        self._logs = np.log(shares / shares.sum())
        self._precisions = rng.chisquare(np.maximum(counts - 1, 0) + _PRIOR_ROWS) / squares
        certainty = counts * self._precisions + _PRIOR_SPREAD**-2
        self._means = rng.normal(sums * self._precisions / certainty, certainty**-0.5)


def relative(logs: Floats) -> Floats:
    """Return chances from their logarithms, with the largest of each column at one."""
    return np.asarray(np.exp(logs - np.maximum(logs.max(0), -1e300)))


def chosen(chances: Floats, rng: Generator) -> tuple[Codes, Floats]:
    """Return a place in each column, drawn in proportion to its chance, and the columns' totals."""
    ends = chances.cumsum(0)
    return (ends[:-1] < rng.random(chances.shape[1]) * ends[-1]).sum(0), ends[-1]
