"""`estimate` evaluates the formulas that contexts bring, by counting and by regressions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from recoverable import DataError, estimate, parse, simulate
from recoverable.commands.simulate.truth import true_values
from recoverable.data.networks.random import random_network
from recoverable.language.parse import parse_query
from tests.test_estimate_exact import observed_law

CHART = "X, Lab -> Y; Lab -> M_Lab; Lab* -> A -> Y; X -> A"
SUBSAMPLE = "X -> Y, M_Y; Y -> M_Y unless Called=1"
HAD_NOBODY_LEFT = "timeline Arm, Y0 -> Y1 -> Y2; dropout Y1, Y2 given Arm, Y0; M_Y1 -> Y2"


@pytest.mark.parametrize("terms", ["strata", "auto"])
@pytest.mark.parametrize(
    ("text", "query"),
    [
        (f"variable Lab, Y: 0, 1, 2; {CHART}", "E[Y | do(A)]"),
        (f"variable Y, Called: 0, 1, 2; {SUBSAMPLE}", "E[Y]"),
        ("X1 -> X2 -> M_X1; X1* -> M_X2", "P(X2)"),
        ("variable A, C: 0, 1; A=1 => C=1; A -> M_A unless C=1", "E[A]"),
        ("latent U; variable Z: 0, 1; U -> Y; U -> X unless Z=1; X -> Y", "P(Y | do(X))"),
        (HAD_NOBODY_LEFT, "E[Y2 | do(Arm, M_Y1=false)]"),
    ],
)
def test_the_exact_law_gives_the_truth(text, query, terms):
    model = parse(text)
    network = random_network(model, 1)
    counts = {"weights": "n", "weights_are": "counts"}
    found = estimate(model, observed_law(network), query, terms=terms, **counts)
    truth = [value.truth for value in true_values(network, parse_query(model, query))]
    assert found.estimate.tolist() == pytest.approx(truth, abs=1e-6 if terms == "strata" else 1e-3)


def chart(size):
    """Treatment follows a number where that was recorded, and raises the outcome by one."""
    rng = np.random.default_rng(0)
    x, lab, noise = rng.normal(size=(3, size))
    is_blank = rng.random(size) < expit(lab - 0.8)
    a = rng.random(size) < expit(np.where(is_blank, -1.5, 1.5 * lab) + x / 2)
    columns = {"X": x, "Lab": np.where(is_blank, np.nan, lab), "A": a * 1}
    return pd.DataFrame(columns | {"Y": a + 2 * lab + x + noise})


def test_a_number_is_adjusted_for_as_it_was_recorded():
    found = estimate(parse(CHART), chart(4000), "E[Y | do(A)]", contrast={"A": (1, 0)})
    assert found.attrs["contrast"]["difference"] == pytest.approx(1, abs=0.15)
    assert "Lab as recorded" in "".join(found.attrs["notes"])
    with pytest.raises(DataError, match=r"Lab has .* values"):
        estimate(parse(CHART), chart(200), "E[Y | do(A)]", terms="strata", cut={"X": [0]})


def test_a_condition_that_cannot_occur_gets_no_number():
    model = parse("variable A, C: 0, 1; A=1 => C=0; B -> M_B unless C=0")
    found = estimate(model, simulate(model, 2000), "P(B=1 | do(A), C)")
    assert found.isna().all(axis=1).tolist() == [False, False, False, True]
    assert "rules out A=1 with C=1" in found.attrs["notes"][-1]


def test_a_forced_value_is_exact():
    rng = np.random.default_rng(0)
    ever = rng.random(500) < 0.5
    cigarettes = np.where(ever & (rng.random(500) < 0.8), rng.gamma(5, size=500), np.nan)
    table = pd.DataFrame({"Ever": np.where(ever, "Yes", "No"), "Cigs": cigarettes})
    model = parse("skipped Cigs=0 when Ever=no; Cigs -> M_Cigs")
    for query in ("E[Cigs | Ever=no]", "E[Cigs | Ever]"):
        found = estimate(model, table, query)
        assert found.loc["No", ["estimate", "low", "high"]].tolist() == [0, 0, 0]
    assert np.isnan(found.estimate["Yes"])
    for query, share in (("P(Cigs > 5 | Ever=no)", 0), ("P(Cigs <= 5 | Ever=no)", 1)):
        assert estimate(model, table, query).estimate.item() == share


def test_no_estimate_rests_on_the_order_of_at_random(tmp_path):
    rng = np.random.default_rng(0)
    a, noise = rng.normal(size=(2, 2000))
    lacks_a = rng.random(2000) < 0.3
    lacks_b = rng.random(2000) < np.where(lacks_a, 0.3, expit(2 * a - 1))
    table = pd.DataFrame({"A": a, "B": a + noise}).mask(np.column_stack([lacks_a, lacks_b]))
    model = parse("A -> B; missing B, A at random; query E[B]")
    found = estimate(model, table, terms="regression").estimate.item()
    assert found == pytest.approx(0, abs=0.12) and table.B.mean() < -0.2
    for options in ({"terms": "strata"}, {"save_weights": tmp_path / "weights.csv"}):
        with pytest.raises(DataError, match="at random"):
            estimate(model, table, **options)


def test_at_random_may_name_a_later_blank_first():
    rng = np.random.default_rng(0)
    a, noise = rng.normal(size=(2, 1000))
    lacks_a = rng.random(1000) < 0.2
    lacks_b = lacks_a | (rng.random(1000) < expit(2 * a - 1))
    table = pd.DataFrame({"A": a, "B": a + noise}).mask(np.column_stack([lacks_a, lacks_b]))
    model = parse("A -> B; M_A => M_B; missing B, A at random; query E[B]")
    assert estimate(model, table).estimate.item() == pytest.approx(table.A.mean(), abs=0.2)
    assert table.B.mean() < table.A.mean() - 0.3


@pytest.mark.parametrize("names", ["A, B", "B, A"])
def test_an_estimate_that_the_order_decides_is_left_out(names):
    rng = np.random.default_rng(0)
    a, noise = rng.normal(size=(2, 3000))
    lacks_a = rng.random(3000) < 0.3
    lacks_b = rng.random(3000) < np.where(lacks_a, 0.3, expit(a - 0.5))
    table = pd.DataFrame({"A": a, "B": a + noise}).mask(np.column_stack([lacks_a, lacks_b]))
    found = estimate(parse(f"A -> B; missing {names} at random"), table, "E[B | M_B]")
    assert found.estimate["false"] == pytest.approx(table.B.mean())
    assert np.isnan(found.estimate["true"]) and "left out" in "".join(found.attrs["notes"])


def test_a_class_holds_the_level_that_a_rule_names():
    rng = np.random.default_rng(0)
    ever = rng.integers(2, size=1500)
    cigs = ever * np.exp(rng.normal(2, 0.6, 1500)).round()
    table = pd.DataFrame({"Ever": ever, "Cigs": np.where(rng.random(1500) < 0.3, np.nan, cigs)})
    model = parse("variable Ever: 0, 1; Ever=0 => Cigs=0; Cigs -> M_Cigs unless Ever=1")
    for query, cut in (("P(Cigs < 5)", None), ('P(Cigs="<5")', {"Cigs": [5]})):
        found = estimate(model, table, query, cut=cut).estimate.item()
        assert found == pytest.approx((cigs < 5).mean(), abs=0.02)


def test_a_range_of_declared_levels_gets_bounds():
    table = pd.DataFrame({"A": [0, 1, 2, None] * 50})
    found = estimate(parse("variable A: 0, 1, 2; A -> M_A"), table, "P(A > 0)")
    assert found[["bound_low", "bound_high"]].iloc[0].tolist() == pytest.approx(
        [0.5, 0.75], abs=0.01
    )
