"""The canonical links of the normal, binomial and Poisson families."""

from enum import Enum

import numpy as np
import scipy  # its parts load when first used, so a table of classes does not wait for them

from recoverable.data.sample import Floats

_LARGEST_LOG = 12.0  # of a mean over the mean of all, so that no step overflows
_LARGEST_LOG_ODDS = 40.0  # from here a chance rounds to one


class Link(Enum):
    """How a regression's mean follows from its linear predictor."""

    IDENTITY = "Regression"
    LOGIT = "Logistic regression"
    LOG = "Log-linear regression"

    def mean(self, linear: Floats) -> Floats:
        """Return the mean that a linear predictor gives: the inverse link."""
        if self is Link.LOGIT:
            return np.asarray(1 / (1 + np.exp(np.minimum(-linear, _LARGEST_LOG_ODDS))))
        return np.exp(np.minimum(linear, _LARGEST_LOG)) if self is Link.LOG else linear

    def linear(self, mean: float) -> float:
        """Return the linear predictor that gives this mean."""
        if self is Link.IDENTITY:
            return mean
        return float(np.log(mean) if self is Link.LOG else scipy.special.logit(mean))

    def slope(self, mean: Floats) -> Floats | float:
        """Return how fast the mean moves with the linear predictor."""
        return 1.0 if self is Link.IDENTITY else mean if self is Link.LOG else mean * (1 - mean)

    def cumulant(self, linear: Floats) -> Floats:
        """Return the function whose slope is the mean, and which normalises the likelihood."""
        if self is Link.IDENTITY:
            return np.asarray(linear * linear / 2)
        grown = np.exp(np.minimum(linear, _LARGEST_LOG_ODDS))
        if self is Link.LOG:
            return np.asarray(grown)
        return np.asarray(np.maximum(np.log(grown + 1), linear))
