"""The regression that assumes nothing: a plain mean in each stratum."""

from collections.abc import Sequence

import numpy as np

from recoverable.data.sample import Floats, group
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.predictors import Predictors, Settings


class StratumMeans:
    """It serves as `PenalisedFit` does, but no name can be set. An empty stratum's mean is zero."""

    link, is_saturated, design_effect = Link.IDENTITY, True, 1.0

    def __init__(
        self, predictors: Predictors, names: Sequence[str], response: Floats, weight: Floats
    ) -> None:
        sample = predictors.sample
        self._strata = sample.groups(names)[0] if names else np.zeros(len(sample), np.intp)
        weights, self._is_constant = weight * sample.counts, not names
        self._totals = np.maximum(np.bincount(self._strata, weights), 1e-300)
        self._means = np.bincount(self._strata, weights * response) / self._totals
        self.fitted: Floats = self._means[self._strata]
        self.mean = float(self._means @ self._totals / self._totals.sum())
        self.size = float(weights.sum() ** 2 / (weight**2 @ sample.variances + 1e-300))
        # One record, or its cluster, pulls the mean towards itself.
        own = weight * sample.variances / sample.counts
        pulls = own * (response - self.fitted)
        if (units := sample.dependent_rows) is not None:
            keys = [(codes, int(codes.max()) + 1) for codes in (self._strata, units)]
            parts = group(keys, len(sample))[0]
            own = np.bincount(parts, weights).astype(float)[parts]
            pulls = np.bincount(parts, weights * (response - self.fitted)).astype(float)[parts]
        totals = self._totals[self._strata]
        self.held_out: Floats = self.fitted - pulls / np.maximum(totals - own, totals / 5)

    def predict(self, at: Settings = (), predictors: Predictors | None = None) -> Floats:
        """Return the mean of each row's stratum."""
        return self._means if self._is_constant else self.fitted

    def representer(self, derivative: Floats) -> Floats:
        """Return the weights under which each stratum's rows stand for its total derivative."""
        wanted = derivative.sum() if self._is_constant else np.bincount(self._strata, derivative)
        alpha = np.where(self._totals > 1e-300, wanted / np.maximum(self._totals, 1e-150), 0)
        return alpha if self._is_constant else alpha[self._strata]
