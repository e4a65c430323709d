"""Risks, restricted means, quantiles and curves: against R's survival, and against the truth."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import recoverable
from recoverable import DataError, parse
from tests.follow_ups import COHORT, LOST, clinic, cohort, lifetimes, true_times

ARMS = {"contrast": "A=1,0"}
DESIGN = {"weights": "w", "weights_are": "sampling", "cluster": "c"}


def estimate(model, table, query, **options):
    return recoverable.estimate(parse(model), table, query, **options)


def assert_near(row, truth):
    """Within three standard errors, and known well enough for that to mean something."""
    error = (row["high"] - row["low"]) / 3.92
    assert abs(row["estimate"] - truth) < 3 * error < abs(truth) / 4


@pytest.mark.parametrize(
    ("query", "value", "ends"),
    [
        ("P(T <= 20)", 0.4602013841, (0.3770, 0.5457)),
        ("P(T > 20)", 1 - 0.4602013841, (1 - 0.5457, 1 - 0.3770)),
        ("P(T <= 20, Status=2)", 0.364437718, None),
        ("E[min(T, 20)]", 15.320918884, (15.321 - 1.96 * 0.5418, 15.321 + 1.96 * 0.5418)),
        ("median[T]", 23, (18, 26)),
        ("quantile[T, 0.25]", 11, (7, 14)),
    ],
)
def test_with_no_covariates_it_is_survfit(query, value, ends):
    (row,) = estimate(LOST, clinic(), query).itertuples()
    assert row.estimate == pytest.approx(value, abs=1e-8)
    assert ends is None or (row.low, row.high) == pytest.approx(ends, rel=0.01)


def test_weights_and_clusters_are_those_of_survfit():
    found = estimate(f"A -> T; {LOST}", clinic(), "P(T > 20 | do(A))", **DESIGN)
    assert found.estimate.tolist() == pytest.approx([0.414950841, 0.675977844])
    errors = (found.high - found.low) / (2 * 2.045)  # Student's, with 30 clusters
    assert errors.tolist() == pytest.approx([0.07416, 0.05030], rel=0.06)


@pytest.mark.parametrize("query", ["E[T | A]", "P(T <= 45 | A)"])
def test_past_the_follow_up_there_is_no_number(query):
    table = clinic()
    found = estimate(f"A -> T; {LOST}", table, query)
    last = table["T"][table.A == 0].max()
    assert np.isnan(found.estimate.iloc[0])
    assert any(f"A=0, the follow-up ends at T={last:g}," in note for note in found.attrs["notes"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"T": lambda t: t["T"] - 2}, "T is negative in"),
        ({"Status": lambda t: t.Status.where(t.X > 0)}, "Status is missing in"),
        ({"Status": lambda t: t.Status + 1}, "Status is never 0"),
        ({"Status": 0}, "nobody has an event"),
        ({"T": "2020-01-31"}, "not all numbers"),
    ],
)
def test_a_table_that_is_no_follow_up(change, message):
    with pytest.raises(DataError, match=message):
        estimate(LOST, clinic().assign(**change), "P(T <= 20)")


def test_a_logical_status_is_zero_or_one():
    found = estimate(LOST, clinic().assign(Status=lambda t: t.Status > 0), "P(T <= 20)")
    assert found.estimate.item() == pytest.approx(0.4602013841)


def test_no_command_takes_the_time_for_a_number():
    with pytest.raises(DataError, match="cannot use the censored time T"):
        recoverable.fit(parse(f"A -> T; {LOST}"), clinic())


@pytest.mark.parametrize(
    ("query", "summary"),
    [
        ("P(T <= 4 | do(A))", lambda times: np.mean(times <= 4)),
        ("E[min(T, 5) | do(A)]", lambda times: times.clip(max=5).mean()),
        ("median[T | do(A)]", np.median),
    ],
)
def test_confounding_and_dependent_loss_are_adjusted_for(query, summary):
    found = estimate(COHORT, cohort(4000), query)
    for arm in (0, 1):
        assert_near(found.iloc[arm], summary(true_times(arm)))
    assert not found.low.iloc[0] < found.complete_rows.iloc[0] < found.high.iloc[0]


@pytest.mark.parametrize(
    ("query", "summary"),
    [("P(T > 4 | do(A))", lambda t: np.mean(t > 4)), ("median[T | do(A)]", np.median)],
)
def test_loss_that_follows_a_side_effect(query, summary):
    rng = np.random.default_rng(0)
    arm = rng.integers(2, size=4000)
    side = rng.normal(size=4000) + arm
    time, lost = lifetimes(rng, side - arm, arm), rng.exponential(12 / np.exp(side))
    table = pd.DataFrame({"A": arm, "L": side, "T": np.minimum(time, lost), "Status": time < lost})
    found = estimate(f"A -> L, T; L -> T; {LOST} given L", table, query)
    assert_near(found.iloc[1], summary(true_times(1)))


@pytest.mark.parametrize("doubt", ["T -> M_T", "A <-> T"])
def test_bounds_hold_the_truth(doubt):
    found = estimate(f"{COHORT}; {doubt}", cohort(1000), "P(T <= 4 | do(A))", **ARMS)
    assert found.estimate.isna().all()
    for arm, row in enumerate(found.itertuples()):
        assert 0 < row.bound_low < np.mean(true_times(arm) <= 4) < row.bound_high < 1
    assert found.attrs["contrast"]["bounds"]


def test_curves_fall_within_their_bands_and_count_those_at_risk(tmp_path):
    table = cohort(1500)
    found = estimate(COHORT, table, "P(T | do(A))", plot=tmp_path / "curves.svg")
    assert "Number at risk" in (tmp_path / "curves.svg").read_text()
    for arm, curve in enumerate(found.attrs["survival"]):
        values, truth = np.array(curve["values"]), np.sort(true_times(arm))
        assert (np.diff(values) <= 0).all()
        assert ((curve["low"] <= values) & (values <= curve["high"])).all()
        assert np.abs(1 - truth.searchsorted(curve["times"]) / len(truth) - values).max() < 0.07
        assert curve["at_risk"]["2"] == ((arm == table.A) & (table["T"] >= 2)).sum()


def test_the_report_shows_curves_only_while_enough_are_at_risk():
    page = recoverable.report(parse(f"A -> T; {LOST}; query P(T | A); query P(T <= 9)"), clinic())
    assert "Each curve ends while 5 are still at risk." in page.html
    assert "Left out" not in page.html


def test_with_nothing_to_adjust_for_a_quantile_is_the_samples():
    table = cohort(301)
    found = estimate("A -> X", table, "quantile[X, 0.3 | A]")
    own = [np.quantile(x, 0.3, method="averaged_inverted_cdf") for _, x in table.groupby("A").X]
    assert found.estimate.tolist() == pytest.approx(own)


@pytest.mark.parametrize(
    ("query", "truth"),
    [("median[Y | do(A=1), Age >= 60]", 2), ("P(Y > 1 | do(A=1), Age >= 30, Age < 60)", 0.5)],
)
def test_a_subgroup_of_a_number_that_causes_the_outcome(query, truth):
    rng = np.random.default_rng(0)
    age, x = rng.uniform(20, 80, 3000), rng.normal(size=3000)
    arm = 1 * (rng.random(3000) < expit(x))
    y = np.exp(0.6 * x + 0.5 * rng.normal(size=3000)) * np.where(age >= 60, 2**arm, 1)
    y[rng.random(3000) < expit(x - 1)] = np.nan
    table = pd.DataFrame({"Age": age, "X": x, "A": arm, "Y": y})
    found = estimate("Age, X, A -> Y; X -> A; missing Y given X", table, query)
    assert_near(found.iloc[0], truth)


@pytest.mark.parametrize("query", ["P(T <= 20 | do(A))", "median[Y | A]"])
def test_the_complete_rows_ignore_blanks_that_the_query_does_not_need(query):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(2, size=300) for name in ("A", "Status", "Z")})
    table["T"], table["Y"] = rng.exponential(30, (2, 300)) * (1 + table.Z.to_numpy())
    model = "Z -> A, T; A -> T, Y; censored T when Status=0; missing Other"
    found = [
        estimate(model, table.assign(Other=table.A.mask(blank)), query).complete_rows.tolist()
        for blank in (table["T"] > 40, table.Y > 40)
    ]
    assert found[0] == pytest.approx(found[1])


def test_both_bounds_rest_on_the_same_imputations():
    model = "X -> A; X -> T; censored T when Status=0 given X, A, T; missing A given X"
    table = cohort(400).assign(A=lambda t: t.A.mask(t.index % 5 < 3))
    contrast = estimate(model, table, "P(T <= 6 | do(A))").attrs["contrast"]
    ends = [contrast["interval"][0], *contrast["bounds"], contrast["interval"][1]]
    assert ends == sorted(ends)


def test_an_adjusted_quantile_follows_the_events_within_a_step():
    table = cohort(3000).assign(X=lambda t: t.index % 2)  # so adjusting changes next to nothing
    found = estimate(COHORT, table, "quantile[T, 0.002 | do(A)]")
    assert found.estimate.tolist() == pytest.approx(found.complete_rows.tolist(), rel=0.3)


def test_the_classes_of_a_cut_treatment_are_said_to_stand_for_its_numbers():
    found = estimate(f"X -> T; {LOST} given X", cohort(300), "P(T <= 3 | do(X))", cut={"X": [0]})
    assert any("classes of X stand for the numbers" in note for note in found.attrs["notes"])


def test_a_class_does_not_hold_fixed_the_number_that_decides_its_blanks():
    table = cohort(300).assign(X=lambda t: t.X.mask(t.X.abs() < 0.5))
    found = estimate(f"X -> T; {LOST}; missing X given X", table, "P(T <= 3 | X)", cut={"X": [0]})
    assert any("classes of X stand for the numbers" in note for note in found.attrs["notes"])


def test_an_empty_subgroup_is_named_by_its_range():
    found = estimate(COHORT, cohort(1500), "P(T <= 1 | do(A), X > 2.5)")
    assert "No row has A=0, X>2.5." in found.attrs["notes"]


def test_a_bound_with_no_end_is_drawn_to_the_edge(tmp_path):
    found = estimate(f"{LOST} given T", cohort(300), "quantile[T, 0.8]", plot=tmp_path / "a.svg")
    assert found.bound_high.item() == np.inf
    bars = re.findall(
        r'<path d="([^"]*)"[^>]*clip-path[^>]*#a9cbe8', (tmp_path / "a.svg").read_text()
    )
    assert [bar.count("L") for bar in bars] == [1]


def test_a_dose_with_a_blank_confounder_has_the_median_of_the_whole_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    dose = 0.7 * x + rng.normal(size=2000)
    time, lost = rng.exponential([5 / np.exp(0.6 * x - 0.4 * dose), 12 / np.exp(0.3 * dose)])
    whole = pd.DataFrame({"X": x, "D": dose, "T": np.minimum(time, lost), "Status": time < lost})
    table = whole.assign(X=whole.X.mask(rng.random(2000) < np.where(whole.Status, 0.45, 0.15)))
    model, query = f"X -> D, T; D -> T; {LOST} given D", "median[T | do(D=1)]"
    truth = estimate(model, whole, query).estimate.item()
    found = estimate(f"{model}; missing X given T*", table, query)
    assert found.estimate.item() == pytest.approx(truth, rel=0.1)
    assert found.attrs["imputed"]["variables"] == ["X"]


def test_a_late_event_among_few_counts_in_full():
    rng = np.random.default_rng(0)
    z = rng.normal(size=2000)
    time = np.where(rng.random(2000) < 0.5, rng.exponential(size=2000), np.inf)
    loss = rng.uniform(5, 20, 2000)
    table = pd.DataFrame({"Z": z, "T": np.minimum(time, loss), "Status": 1 * (time < loss)})
    table.loc[table["T"].nlargest(20).index[-1], "Status"] = 1
    model = "Z -> T; censored T when Status=0 given Z"
    before, after = (estimate(model, table, f"P(T > {t})").estimate.item() for t in (15, 19.9))
    assert after / before == pytest.approx(19 / 20, abs=0.015)
