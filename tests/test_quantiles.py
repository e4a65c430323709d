"""Quantiles and ranges where the numbers are awkward: far apart, few, heaped or declared."""

from math import inf

import numpy as np
import pandas as pd
import pytest

import recoverable
from recoverable import parse
from recoverable.commands.estimate import quantiles
from recoverable.statistics.imputation.sampler import Sampler
from recoverable.statistics.quantiles import p_value
from tests.follow_ups import COHORT, LOST, cohort


def estimate(model, table, query, **options):
    return recoverable.estimate(parse(model), table, query, **options)


@pytest.fixture
def far_apart():
    group = np.arange(1400) % 14
    noise = np.random.default_rng(0).normal(size=len(group))
    return pd.DataFrame({"G": [f"g{one:02}" for one in group], "Y": 10 * group + noise})


def test_each_of_many_groups_has_an_interval_of_its_own(far_apart):
    found = estimate("G -> Y", far_apart, "median[Y | G]")
    assert (found.high - found.low).between(0.25, 0.8).all()  # in theory, 0.49


def test_a_group_that_no_threshold_is_left_for_has_no_number(far_apart, monkeypatch):
    monkeypatch.setattr(quantiles, "_MOST_THRESHOLDS", 10)
    found = estimate("G -> Y", far_apart, "median[Y | G]")
    assert 0 < found.estimate.count() < 5
    assert (found.high - found.low).min() > 0.25
    assert any("got no quantile" in note for note in found.attrs["notes"])


@pytest.mark.parametrize(
    ("model", "query", "side", "end"),
    [
        ("variable X", "quantile[X, 0.99]", "high", inf),
        ("variable X", "quantile[X, 0.01]", "low", -inf),
        ("variable A: 0, 1", "quantile[A, 0.99]", "high", 1),
        (LOST, "quantile[T, 0.01]", "low", 0),
    ],
)
def test_a_quantile_may_lie_beyond_all_of_a_few_values(model, query, side, end):
    assert estimate(model, cohort(50), query)[side].item() == end


def test_an_adjusted_median_at_a_heap_of_times_is_that_time():
    table = cohort(1500)
    table["T"] = table["T"].mask(table["T"].between(2.5, 7), 7)
    assert estimate(COHORT, table, "median[T | do(A=1)]").iloc[0, :3].tolist() == [7, 7, 7]


@pytest.mark.parametrize("levels", ["10, 20, 30, 40", "40, 30, 20, 10"])
def test_an_imputed_level_falls_in_the_range_of_its_number(levels):
    rng = np.random.default_rng(0)
    dose = rng.choice([10, 20, 30, 40], 1500)
    y = dose / 10 + rng.normal(size=1500)
    table = pd.DataFrame({"D": np.where(rng.random(1500) < 0.1 + 0.6 * (y > 3.5), np.nan, dose)})
    model = f"variable D: {levels}; D -> Y; missing D given Y"
    found = estimate(model, table.assign(Y=y), "E[Y | D >= 30]")
    assert found.estimate.item() == pytest.approx(y[dose >= 30].mean(), abs=0.1)


def test_the_thresholds_of_a_quantile_share_their_imputations(monkeypatch):
    burn_in, chains = Sampler.burn_in, []
    monkeypatch.setattr(Sampler, "burn_in", lambda *given: chains.append(burn_in(*given)))
    table = cohort(300).assign(X=lambda rows: rows.X.mask(rows.index < 90))
    found = estimate("X -> A, T; A -> T; missing X given T", table, "median[T | do(A=1)]")
    assert found.low.item() < found.estimate.item() < found.high.item()
    assert len(chains) == 1


@pytest.fixture(scope="module")
def confounded():
    """A has no effect on Y, and is confounded within any range of X."""
    rng = np.random.default_rng(0)
    x = rng.integers(1, 5, 5000)
    return pd.DataFrame({"X": x} | {name: 1 * (rng.random(5000) < x / 5) for name in "AY"})


def test_a_subgroup_is_no_cut_whatever_the_terms(confounded):
    model, query = parse("X -> A, Y; A -> Y"), "P(Y=1 | do(A), X >= 2)"
    found = recoverable.estimate(model, confounded, query, terms="regression")
    assert abs(found.attrs["contrast"]["difference"]) < 0.04
    with pytest.raises(recoverable.DataError, match="would not adjust for X within its range"):
        recoverable.estimate(model, confounded, query, terms="strata")
    share = recoverable.estimate(model, confounded, "P(X >= 2)", terms="strata").estimate.item()
    assert share == pytest.approx((confounded.X >= 2).mean())


def test_a_range_that_nobody_is_in_has_room_for_an_event():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    table = pd.DataFrame({"X": x, "A": 1 * (x + rng.logistic(size=1000) / 2 > 0), "Y": x**2})
    found = recoverable.estimate(parse("X -> A, Y; A -> Y"), table, "P(Y > 100 | do(A))")
    assert (found.high > 3 / 500).all()


def test_an_interval_that_ties_end_at_zero_has_no_p_value():
    assert np.isnan(p_value(1.0, (0.0, 1.0), 0.95))
