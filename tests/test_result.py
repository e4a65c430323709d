"""Intervals and p-values, from plain numbers and through `estimate`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recoverable
from recoverable.data.sample import Sample, Survey
from recoverable.statistics.result import Result
from recoverable.statistics.variance import count_errors, covariance
from recoverable.support.errors import DataError


def test_plain_numbers_give_students_interval():
    result = Result.of([1, 2], [[4, 1], [1, 9]], [5, np.inf])
    expected = [stats.t.interval(0.9, 5, 1, 2), stats.norm.interval(0.9, 2, 3)]
    assert result.intervals(0.9) == pytest.approx(np.array(expected))
    assert result.p_values() == pytest.approx([2 * stats.t.sf(0.5, 5), 2 * stats.norm.sf(2 / 3)])


def test_a_proportion_gets_wilsons_interval():
    (ends,) = Result.of(0.1, 0.1 * 0.9 / 50).intervals(within=(0, 1))
    assert ends == pytest.approx(stats.binomtest(5, 50).proportion_ci(method="wilson"))


@pytest.mark.parametrize("skewness", [-0.4, 0, 0.4])
def test_the_p_value_is_where_the_interval_reaches_zero(skewness):
    result = Result(np.array([1.5]), np.eye(1), 12, skewness, np.array([[0.1, 0.3]]))
    assert result.intervals(1 - result.p_values()[0])[0, 0] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("terms", ["strata", "regression"])
def test_the_level_sets_the_width_of_an_estimates_interval(terms):
    rng = np.random.default_rng(0)
    z, x = rng.integers(2, size=(2, 2000))
    table = pd.DataFrame({"Z": z, "X": x, "Y": z + x / 20 + rng.normal(size=2000)})
    model = recoverable.parse("Z -> X, Y; X -> Y; query E[Y | do(X)]")
    wide, narrow = (
        recoverable.estimate(model, table, contrast="X=1,0", terms=terms, level=level).attrs
        for level in (0.95, 0.5)
    )
    widths = [np.ptp(one["contrast"]["interval"]) for one in (wide, narrow)]
    assert widths[0] / widths[1] == pytest.approx(1.96 / 0.6745, rel=0.06)
    z_score = wide["contrast"]["difference"] / (widths[0] / 3.92)
    assert wide["contrast"]["p_value"] == pytest.approx(2 * stats.norm.sf(abs(z_score)), abs=0.04)
    with pytest.raises(DataError, match="between 0 and 1"):
        recoverable.estimate(model, table, level=95)


@pytest.mark.parametrize("is_clustered", [True, False])
def test_random_errors_of_the_counts_have_the_design_covariance(is_clustered):
    rng = np.random.default_rng(0)
    cluster, weights = np.arange(60) // 3, rng.uniform(1, 3, 60)
    stratum = cluster // 6 if is_clustered else np.arange(60) // 20
    units = np.bincount(stratum) / (3 if is_clustered else 1)
    survey = Survey(stratum, cluster if is_clustered else None, units)
    sample = Sample({}, weights, weights**2, np.ones(60), survey=survey)
    scores = rng.normal(size=(60, 1)) + stratum[:, None]
    totals = count_errors(sample, 5000, rng) @ scores
    assert totals.var() == pytest.approx(covariance(sample, scores).item(), rel=0.07)
