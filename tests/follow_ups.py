"""Studies of a time to an event, for the tests."""

import numpy as np
import pandas as pd
from scipy.special import expit

LOST = "censored T when Status=0"
COHORT = f"X -> A, T; A -> T; {LOST} given X, A"


def clinic():
    """Return 150 rows with tied times and two causes. They need no random numbers, so the
    figures that R's survival package gave for them stay true.
    """
    i = np.arange(150)
    x, arm = (i * 37 % 23) / 10, i % 2
    time = 1 + (i * i * 7 + i * 13) % 31 * (3 - x + arm) // 2
    status = np.array([0, 1, 2, 2, 0, 2, 2])[i * 5 % 7]
    site = np.array(list("abc"))[i // 2 % 3]
    return pd.DataFrame(
        {"T": time, "Status": status, "A": arm, "X": x, "Site": site, "w": 1 + i % 4, "c": i // 5}
    )


def lifetimes(rng, x, arm):
    """The arms' hazards cross."""
    return 5 * (rng.exponential(size=len(x)) / np.exp(0.8 * x - 0.5 * arm)) ** (1 / (1 + arm / 2))


def cohort(rows, seed=0):
    """Return a study in which the sick are treated more often, and lost sooner."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    arm = (rng.random(rows) < expit(x)).astype(int)
    time, lost = lifetimes(rng, x, arm), rng.exponential(10 / np.exp(0.7 * x)).clip(max=9)
    return pd.DataFrame(
        {"X": x, "A": arm, "T": np.minimum(time, lost), "Status": 1 * (time < lost)}
    )


def true_times(arm):
    rng = np.random.default_rng(1)
    return lifetimes(rng, rng.normal(size=200_000), arm)
