"""How far a model's shares are from the data's: residuals, and their slopes in the model's shares.

The sum of the squared residuals, times the sample's size, is a chi-squared statistic.
"""

from collections.abc import Callable

import numpy as np

from recoverable.data.sample import Floats

Residuals = Callable[[Floats, Floats], tuple[Floats, Floats]]


def deviance(shares: Floats, seen: Floats) -> tuple[Floats, Floats]:
    """Return deviance residuals and their slopes. Least squares of them maximise the likelihood."""
    shares = np.maximum(shares, 1e-100)
    gap = 1 - seen / shares
    is_near = np.abs(gap) < 1e-4
    logs = seen * np.log(np.maximum(seen, 1e-300) / shares)
    far = np.sign(gap) * np.sqrt(np.maximum(2 * (logs + shares - seen), 1e-300))
    residuals = np.where(is_near, np.sqrt(shares) * gap * (1 + gap / 6), far)
    return residuals, np.where(is_near, 1 / np.sqrt(shares), gap / np.where(is_near, 1, far))


def pearson(floor: float) -> Residuals:
    """Return a function that gives Pearson's residuals and their slopes.

    They give Wilson's interval for a proportion, which leaves room for events not yet seen.
    """

    def residuals(shares: Floats, seen: Floats) -> tuple[Floats, Floats]:
        variances = shares + floor
        errors = np.sqrt(variances)
        return (shares - seen) / errors, (1 - (shares - seen) / (2 * variances)) / errors

    return residuals
