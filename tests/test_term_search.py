"""The search of residuals finds the shapes that are there, and few that are not."""

import numpy as np
import pytest

from recoverable.statistics.learners.search import Residuals, Search, needless
from recoverable.statistics.learners.terms import Categorical, Numeric, Term

SHAPES = {
    "step": lambda v: 2.0 * (v["X"] > 0.37),
    "wave": lambda v: np.cos(2 * np.pi * v["Day"] / 365),
    "corner": lambda v: 2.0 * (v["X"] > 0.3) * (v["Z"] > -0.2),
    "triple": lambda v: v["X"] * v["Z"] * v["W"],
    "curve in one class": lambda v: (v["G"] == 2) * v["X"] ** 2,
    "log": lambda v: np.log(v["Cost"]),
    "bend": lambda v: np.tanh(2 * v["X"]) + np.abs(v["Z"]),
}


def learned(shape, seed, rows=2000, noise=lambda v: 1):
    """The terms that were added, and the mean square error of the fit."""
    rng = np.random.default_rng(seed)
    values = dict(zip("XZW", rng.normal(size=(3, rows)), strict=True))
    values |= {"Day": rng.uniform(0, 2700, rows), "Cost": np.exp(rng.normal(size=rows))}
    predictors = {name: Numeric(name, column) for name, column in values.items()}
    values["G"] = rng.integers(3, size=rows).astype(float)
    predictors["G"] = Categorical("G", values["G"])
    truth = shape(values) + values["X"]
    response, ones = truth + noise(values) * rng.normal(size=rows), np.ones(rows)
    main = [Term(), *[term for one in predictors.values() for term in one.main_effects]]
    search, found = Search(predictors, values), []
    while True:
        design = np.array([term(values) * ones for term in main + found])
        fitted = np.linalg.lstsq(design.T, response)[0] @ design
        residuals = Residuals(response - fitted, ones, ones)
        if not (more := search.missing_terms(list(values), found, design, residuals)):
            return found, np.mean((fitted - truth) ** 2)
        found += more


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_is_found(name):
    found, error = learned(SHAPES[name], seed=2)
    assert error < 0.03
    assert 0 < len(found) <= 10


def test_noise_of_unequal_size_earns_few_terms():
    runs = [learned(lambda v: 0, seed, 500, lambda v: np.exp(v["X"])) for seed in range(20)]
    assert sum(len(found) for found, _ in runs) <= 4


def test_of_two_terms_that_say_the_same_one_is_needless():
    covariance = np.array([[1, 0, 0, 0], [0, 1, -0.99, 0], [0, -0.99, 1, 0], [0, 0, 0, 1]])
    assert needless(np.array([0, 1.5, 1, 3]), covariance, first=1) == [2]
