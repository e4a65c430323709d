"""What the sampler needs of a variable's law given its parents, and that law for classes."""

from typing import Protocol

import numpy as np
from numpy.random import Generator

from recoverable.data.sample import Codes, Floats, Mask
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.posterior import Posterior


class Family(Protocol):
    """A variable's regressions. Row i of `targets` and `weights` belongs to regression i."""

    regressions: list[Posterior]

    def refit(
        self, matrix: Floats, values: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        """Write the likelihood of `values` into `targets` and `weights`, and redraw the fits."""

    def draw(self, linear: Floats, matrix: Floats, count: int, rng: Generator) -> Floats:
        """Return `count` values for each row in `matrix`. `linear` has each fit's predictor."""


class Classes:
    """A logistic regression for each class against all later ones, on the `active` rows."""

    def __init__(self, codes: Floats, active: Mask, clusters: Codes | None) -> None:
        self.codes, self._active = np.unique(codes), active
        self.regressions = [Posterior(Link.LOGIT, clusters) for _ in self.codes[1:]]

    def refit(
        self, matrix: Floats, values: Floats, targets: Floats, weights: Floats, rng: Generator
    ) -> None:
        for place, regression in enumerate(self.regressions):
            targets[place] = self._active & (values == self.codes[place])
            weights[place] = self._active & (values >= self.codes[place])
            regression.redraw(matrix, targets[place], weights[place], rng)

    def log_chances(self, linear: Floats) -> Floats:
        """Return a row for each class."""
        found = np.zeros((len(self.codes), linear.shape[1]))
        found[:-1] = -Link.LOGIT.cumulant(linear).cumsum(0)
        found[-1] = found[max(len(linear) - 1, 0)]
        found[:-1] += linear
        return found

    def draw(self, linear: Floats, matrix: Floats, count: int, rng: Generator) -> Floats:
        ends = np.exp(self.log_chances(linear)[:-1]).cumsum(0)
        return np.asarray(self.codes[(ends[:, None] < rng.random((count, linear.shape[1]))).sum(0)])
