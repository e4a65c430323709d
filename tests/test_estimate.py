"""`estimate` on small tables whose answers can be worked by hand, or with numpy."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

import recoverable
from recoverable import DataError, parse
from recoverable.cli import main
from recoverable.statistics.counting import bootstrap, outcome

MAR = "X -> Y; missing Y given X"
CENSORED = "X -> Y; missing Y given X, Y"

# X=0: fifty rows, all seen, ten with Y=1. X=1: fifty rows, ten seen, eight with Y=1.
COUNTS = pd.DataFrame({"X": [0, 0, 1, 1, 1], "Y": [0, 1, 0, 1, None], "n": [40, 10, 2, 8, 40]})
COUNTED = {"weights": "n", "weights_are": "counts"}
D = COUNTS.loc[COUNTS.index.repeat(COUNTS.n), ["X", "Y"]]


def estimate(text, data, query, **options):
    return recoverable.estimate(parse(text), data, query, **{"terms": "strata", **options})


def bounds(found):
    return found[["bound_low", "bound_high"]].to_numpy().ravel().tolist()


def test_missing_at_random():
    (row,) = estimate(MAR, D, "P(Y=1)").itertuples()
    assert (row.Index, row.estimate, row.complete_rows) == ("1", approx(0.5), approx(0.3))
    assert (row.low, row.high) == approx((0.35, 0.63), abs=0.02)


def test_self_censoring_gives_sharp_bounds():
    found = estimate(CENSORED, D, "P(Y=1)")
    assert found.attrs["verdict"] == "not recoverable" and found.attrs["sharp"]
    assert found.estimate.isna().all() and bounds(found) == approx([0.18, 0.58])


def test_an_empty_stratum_is_named_and_bounded():
    found = estimate(MAR, D.assign(Y=D.Y.where(D.X == 0)), "P(Y=1)")
    assert found.estimate.isna().all() and bounds(found) == approx([0.1, 0.6])
    assert found.complete_rows.tolist() == approx([0.2])
    assert "No row has X=1 with Y seen (50% of the data)" in found.attrs["notes"][0]


def test_an_empty_stratum_spoils_only_what_needs_it():
    found = estimate(MAR, D.assign(Y=D.Y.where(D.X == 0)), "P(Y=1 | X)", contrast="X=1,0")
    assert found.estimate.tolist() == approx([0.2, np.nan], nan_ok=True)
    assert found.attrs["contrast"]["bounds"] == approx([-0.2, 0.8])


def test_regression_does_not_invent_an_effect_that_no_row_shows():
    found = estimate(MAR, D.assign(Y=D.Y.where(D.X == 0)), "P(Y=1)", terms="regression")
    assert found.estimate.isna().all() and bounds(found) == approx([0.1, 0.6], abs=1e-4)


def test_bounds_under_do():
    confounded = estimate("X -> Y; X <-> Y", D.dropna(), "P(Y=1 | do(X=0))")
    assert bounds(confounded) == approx([10 / 60, 20 / 60])


def test_bounds_adjust_for_a_measured_confounder():
    data = pd.concat([COUNTS.assign(L=0), COUNTS.assign(L=1, n=[5, 5, 30, 40, 20])])
    found = estimate(
        "L -> X, Y; X -> Y; missing Y given L, X, Y", data, "P(Y=1 | do(X=1))", **COUNTED
    )
    assert bounds(found) == approx([(0.16 + 4 / 9) / 2, (0.96 + 6 / 9) / 2])
    assert found.attrs["sharp"]


def test_bounds_on_a_mean_need_a_range():
    data = D.assign(Y=D.Y * 10 + 1)
    without = estimate(CENSORED, data, "E[Y]")
    assert np.isnan(bounds(without)).all() and "--range Y=LOW:HIGH" in without.attrs["notes"][0]
    assert bounds(estimate(CENSORED, data, "E[Y]", range="Y=-5:20")) == approx([0.4, 10.4])


def test_counts_stand_for_rows_and_sampling_weights_do_not():
    counted = estimate(MAR, COUNTS, "P(Y)", **COUNTED)
    pd.testing.assert_frame_equal(counted, estimate(MAR, D, "P(Y)"))
    weighted = estimate(MAR, D.assign(w=1000), "P(Y)", weights="w", weights_are="sampling")
    assert weighted.low.tolist() == approx(counted.low.tolist())


def test_the_seed_fixes_the_intervals():
    first, again, other = (estimate(MAR, D, "P(Y)", seed=seed).low.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_cell_with_no_events_gets_the_exact_binomial_interval():
    data = pd.DataFrame({"X": [0] * 10 + [1] * 2, "Y": [0] * 11 + [1]})
    (row,) = estimate("X -> Y", data, "P(Y=1 | X=0)").itertuples()
    assert (row.estimate, row.low, row.high) == approx((0, 0, 1 - 0.025**0.1), abs=0.002)


def cohort(rows, covariates, seed=0):
    """X raises Y by 2. Y is often missing where the first covariate is high."""
    rng = np.random.default_rng(seed)
    names = [f"L{i}" for i in range(covariates)]
    data = pd.DataFrame(rng.normal(size=(rows, covariates)).round(2), columns=names)
    data["X"] = (rng.logistic(size=rows) < data.L0).astype(int)
    data["Y"] = 2 * data.X + data[names].sum(axis=1) + rng.normal(size=rows)
    data["Y"] = data.Y.where(rng.logistic(size=rows) > data.L0 - 1)
    listed = ", ".join(names)
    return f"associated {listed}; {listed} -> X, Y; X -> Y; missing Y given X, L0", data, names


def least_squares_mean(fitted, predicted, names):
    seen = fitted.dropna()
    coefficients = np.linalg.lstsq(seen[names].assign(one=1), seen.Y)[0]
    return (predicted[names].assign(one=1) @ coefficients).mean()


def test_means_within_classes():
    text, data, _ = cohort(400, 2)
    found = estimate(text, data, "E[Y | do(X)]", cut={"L0": [0], "L1": 0}, contrast={"X": (1, 0)})
    strata = [data.L0 >= 0, data.L1 >= 0]
    means = data.groupby([*strata, "X"]).Y.mean().unstack()
    expected = data.groupby(strata).size() @ means / len(data)
    assert found.estimate.tolist() == approx(expected.tolist())
    assert found.attrs["contrast"]["ratio"] == approx(expected[1] / expected[0])


def test_a_large_table_keeps_its_means_and_their_spread(monkeypatch):
    text, data, _ = cohort(3000, 2)
    options = {"cut": ["L0=0", "L1=q3"]}
    whole = estimate(text, data, "E[Y | do(X)]", **options)
    monkeypatch.setattr(outcome, "_WORTH_SQUEEZING", 0)
    monkeypatch.setattr(bootstrap, "MOST_REPLICATES", 400)
    squeezed = estimate(text, data, "E[Y | do(X)]", **options)
    assert squeezed.estimate.tolist() == approx(whole.estimate.tolist())
    assert (squeezed.high - squeezed.low).tolist() == approx(
        (whole.high - whole.low).tolist(), 0.15
    )


def test_linear_regression_on_thirty_covariates():
    text, data, names = cohort(300, 30)
    found = estimate(text, data, "E[Y | do(X)]", terms="regression", contrast="X=1,0")
    expected = [least_squares_mean(data, data.assign(X=x), [*names, "X"]) for x in (0, 1)]
    assert found.estimate.tolist() == approx(expected)
    low, high = found.attrs["contrast"]["interval"]
    assert high - low == approx(2 * 1.96 * (4.8 / (data.Y.count() - 32)) ** 0.5, rel=0.25)
    by_arm = estimate(text, data, "E[Y | do(X)]", terms="regression", by_arm=True)
    expected = [least_squares_mean(data[x == data.X], data, names) for x in (0, 1)]
    assert by_arm.estimate.tolist() == approx(expected)


def test_thirty_covariates_in_strata_give_bounds():
    text, data, names = cohort(300, 30)
    found = estimate(text, data, "P(Y | do(X=1))", cut=dict.fromkeys([*names, "Y"], 0))
    treated = data.Y[data.X == 1]
    assert found.estimate.isna().all() and (found.bound_low < found.bound_high).all()
    assert found.attrs["empty_strata"]["count"] == 300 - treated.count()


def test_regression_weighs_partly_observed_covariates():
    text, data, _ = cohort(6000, 3)
    data["L1"] += data.L0
    data["Y"] += data.L0
    data["L1"] = data.L1.where(np.random.default_rng(1).logistic(size=6000) > data.L0 + data.X - 2)
    found = estimate(f"{text}; missing L1 given L0, X", data, "E[Y | do(X)]", terms="regression")
    assert found.estimate.tolist() == approx([0, 2], abs=0.12)
    assert (found.complete_rows < found.estimate - 0.5).all()
    assert "Logistic regression of L1 being seen on L0" in found.attrs["notes"][0]


@pytest.mark.parametrize("query", ["P(Y | do(X))", "P(Y)"])
def test_logistic_regression_that_is_saturated_matches_strata(query):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(3, size=(900, 2)), columns=["X", "Y"])
    data["Y"] = data.Y.where(rng.random(900) > data.X / 4)
    strata = estimate(MAR, data, query)
    logistic = estimate(MAR, data, query, terms="regression", categorical="X")
    assert logistic.estimate.tolist() == approx(strata.estimate.tolist(), abs=1e-5)
    assert logistic.high.tolist() == approx(strata.high.tolist(), abs=0.01)


def test_weights_that_were_estimated_apart_still_give_a_distribution():
    model = parse("A -> B; missing A given B; missing B given A")
    found = recoverable.estimate(model, recoverable.simulate(model, 200, seed=1), "joint")
    assert found.estimate.sum() == approx(1) and (found.estimate > 0).all()


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("E[Y | do(X)]", {}, r'cut=\["L0=q4", "L1=q4"]'),
        ("P(Y)", {}, 'cut="Y=q4"'),
        ("P(X=2)", {}, "X is never 2"),
        ("P(X)", {"contrast": "X=1,0"}, "no query has X"),
        ("E[Y | X]", {"contrast": "X=1"}, "two of its values"),
        ("E[Y | X]", {"contrast": "X=1,1.0"}, "two different values"),
        ("E[Y]", {"range": "Y=0:1"}, "beyond 0:1"),
        ("E[Y]", {"range": "Y=5"}, "lowest value and its highest"),
        ("E[Y]", {"by_arm": True}, 'needs terms="regression"'),
        ("E[Y | do(L0)]", {"by_arm": True, "terms": "auto"}, "at most 24 arms"),
        ("E[Y]", {"categorical": "l0"}, "did you mean L0"),
    ],
)
def test_errors_say_what_to_do(query, options, message):
    text, data, _ = cohort(100, 2)
    with pytest.raises(DataError, match=message):
        estimate(text, data, query, **options)


def test_the_command(tmp_path):
    (tmp_path / "m.mg").write_text(MAR)
    command = ["estimate", str(tmp_path / "m.mg"), "-", "-q", "P(Y | do(X))", "--contrast", "X=1,0"]
    command += ["--terms", "strata"]
    done = CliRunner().invoke(main, [*command, "--format", "json"], input=D.to_csv(index=False))
    assert done.stderr == "note: Y is missing in 40 rows: 40 blank\n"
    record = json.loads(done.stdout)
    assert (record["query"], record["verdict"]) == ("P(Y | do(X))", "recoverable")
    assert record["rows"][-1] == {
        "at": {"X": "1", "Y": "1"},
        "estimate": approx(0.8),
        "interval": approx([0.52, 0.97], abs=0.02),
        "complete_rows": approx(0.8),
        "bounds": None,
        "proved_bounds": None,
    }
    assert record["contrast"]["difference"] == approx(0.6)
    text = CliRunner().invoke(main, command, input=D.to_csv(index=False)).stdout
    assert "1 minus 0   1     0.6000" in text and "From 60 of 100 rows; 60 are complete." in text
    assert CliRunner().invoke(main, command, input="X,Y\n,1\n").exit_code == 2
    assert CliRunner().invoke(main, [*command, "--timeout", "0"], input=D.to_csv()).exit_code == 3


def test_two_arms_are_compared_unless_a_contrast_is_given():
    usual = estimate(MAR, D, "P(Y=1 | do(X))").attrs["contrast"]
    turned = estimate(MAR, D, "P(Y=1 | do(X))", contrast="X=0,1").attrs["contrast"]
    assert (usual["difference"], turned["difference"]) == approx((0.6, -0.6))
    assert estimate(MAR, D, "P(Y=1 | X)").attrs["contrast"] is None


def test_numbers_with_no_query_ask_for_one():
    table = pd.DataFrame({"X": np.arange(40) / 7, "Y": [0, 1, 1, None] * 10})
    with pytest.raises(DataError, match="no `query` line"):
        recoverable.estimate(parse(MAR), table)


def test_an_imputed_estimate_does_not_claim_to_have_no_model():
    model = parse("A -> Y1 -> Y2; A -> Y2; missing Y1, Y2 at random")
    found = recoverable.estimate(model, recoverable.simulate(model, 600), "P(Y2=1 | do(A))")
    assert "No model is assumed beyond those that impute" in " ".join(found.attrs["notes"])
