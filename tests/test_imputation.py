"""The imputation engine: what it may fill, and that its draws give the result with no blanks."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from recoverable import DataError, estimate, impute, parse, regress
from recoverable.statistics.imputation import chain
from recoverable.statistics.imputation.normality import Law, best_law

ROWS = 3000
SCATTERED = "associated Z, X; Z, X -> A, Y; A -> Y; missing X given Z, Y"


def blank(values, log_odds, rng):
    return pd.Series(values).mask(rng.random(len(values)) < expit(log_odds))


def assert_as_with_no_blanks(model, seen, whole, formula, **options):
    """What the blanks add to the error is at most a standard error, so allow two."""
    found = regress(parse(model), seen, formula, **options)
    best = regress(parse(f"variable {', '.join(whole)}"), whole, formula, **options)
    assert found.attrs["method"] == "multiple imputation"
    assert ((found.estimate - best.estimate).abs() < 2 * found.standard_error).all()
    assert ((found.complete_rows - best.estimate).abs() > 3 * found.standard_error).any()


OUTCOMES = {
    "a square": lambda rng, x, a: x + x**2 / 2 + rng.normal(size=ROWS),
    "an interaction": lambda rng, x, a: x * (0.5 + a) + rng.normal(size=ROWS),
    "skewed errors": lambda rng, x, a: x + rng.lognormal(size=ROWS),
    "unequal variances": lambda rng, x, a: x + 2 * expit(x + a) * rng.normal(size=ROWS),
    "a count": lambda rng, x, a: rng.poisson(np.exp(x / 2 + a / 2)),
    "a ceiling": lambda rng, x, a: np.minimum(x + rng.normal(size=ROWS), 1),
}


@pytest.mark.parametrize("shape", OUTCOMES)
def test_a_confounder_whose_blanks_follow_the_outcome(shape):
    rng = np.random.default_rng(0)
    z = rng.normal(size=ROWS)
    x = z / 2 + rng.normal(size=ROWS)
    a = rng.binomial(1, expit(x / 2))
    whole = pd.DataFrame({"Z": z, "X": x, "A": a, "Y": OUTCOMES[shape](rng, x, a)})
    seen = whole.assign(X=blank(x, 3 * whole.Y.rank(pct=True) - 2, rng))
    assert_as_with_no_blanks(SCATTERED, seen, whole, "Y ~ A + X + Z")


def test_blanks_that_are_not_at_random():
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    whole = pd.DataFrame({"X": x, "Y": x + rng.normal(size=ROWS)})
    seen = pd.DataFrame({"X": blank(x, whole.Y - 1, rng), "Y": blank(whole.Y, 1.5 * x - 1, rng)})
    assert_as_with_no_blanks("X -> Y, M_Y; Y -> M_X", seen, whole, "Y ~ X")


def test_a_hidden_cause_brings_its_district_into_the_regression():
    rng = np.random.default_rng(0)
    z, u = rng.normal(size=(2, ROWS))
    x, y = z + u + rng.normal(size=ROWS), u + rng.normal(size=ROWS)
    seen = pd.DataFrame({"Z": z, "X": x, "Y": blank(y, 1.5 * z, rng)})
    tables = impute(parse("Z -> X; X <-> Y; missing Y given Z"), seen, m=5)
    assert np.mean([table.Y.mean() for table in tables]) == pytest.approx(y.mean(), abs=0.08)


def test_draws_keep_to_each_variable_s_kind_and_to_skips():
    rng = np.random.default_rng(0)
    ever, z = rng.random(600) < 0.5, rng.normal(size=600)
    table = pd.DataFrame({"Z": z, "Ever": np.where(ever, "yes", "no")})
    table["Packs"] = blank(1 + rng.poisson(np.exp(1 + z / 2)), z - 1, rng).where(ever)
    table["Share"] = blank(expit(2 * z + rng.normal(size=600)), z - 1, rng)
    table["Job"] = blank(rng.choice(list("abcdefghijklmnopqrst"), 600), z - 1, rng)
    model = "Z -> Packs, Share, Job; skipped Packs=0 when Ever=no"
    filled = impute(parse(f"{model}; missing Packs, Share, Job given Z"), table, m=2)[1]
    assert (filled.Packs[~ever] == 0).all() and filled.Packs[ever].isin(table.Packs).all()
    assert filled.Share.between(0, 1).all() and filled.Job.isin(table.Job.dropna()).all()


@pytest.fixture(scope="module")
def few_complete():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8, 600)) + rng.normal(size=600)
    a = rng.binomial(1, expit(x.mean(0)))
    y = a + x.sum(0) / 3 + rng.normal(size=600)
    table = pd.DataFrame({f"X{i}": blank(x[i], y / 4 - 1.2, rng) for i in range(8)})
    names = ", ".join(table)
    model = f"associated {names}; {names} -> A, Y; A -> Y; missing {names} given Y"
    return parse(model), table.assign(A=a, Y=y)


def test_estimate_uses_every_row_and_hardly_depends_on_the_seed(few_complete):
    found = [estimate(*few_complete, "E[Y | do(A)]", contrast="A=1,0", seed=s) for s in (0, 1, 0)]
    first, other, again = (one.attrs["contrast"] for one in found)
    low, high = first["interval"]
    assert low < 1 < high < low + 0.55 and first == again
    assert 0 < abs(first["difference"] - other["difference"]) < 0.15 * (high - low)
    assert found[0].attrs["rows_complete"] < 120 and found[0].attrs["rows_used"] == 600
    assert found[0].attrs["imputed"]["values"] == few_complete[1].isna().sum().sum()
    assert "fraction of missing information" in found[0].attrs["notes"][0]


def test_the_order_of_names_that_are_missing_at_random_does_not_matter():
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    a = blank(whole := x + rng.normal(size=ROWS), x - 1.5, rng)
    b = blank(whole + rng.normal(size=ROWS), 1.5 * a.fillna(0) - 0.5, rng)
    table = pd.DataFrame({"X": x, "A": a, "B": b})
    for names in ("A, B", "B, A"):
        found = estimate(parse(f"X -> A -> B; missing {names} at random"), table, "E[B]").iloc[0]
        assert found.estimate == pytest.approx(whole.mean(), abs=0.1)


def test_a_sampler_that_does_not_converge_gives_no_number(few_complete, monkeypatch):
    monkeypatch.setattr(chain, "_MOST_SWEEPS", 60)
    monkeypatch.setattr(chain, "_MOST_CORRELATED", -1)
    with pytest.raises(DataError, match="did not converge"):
        regress(*few_complete, "Y ~ A + X0")


def test_a_drift_is_not_convergence():
    noise = np.random.default_rng(0).normal(size=(100, 3))
    assert chain.has_converged(noise, 5)
    assert not chain.has_converged(noise + np.outer(np.arange(100) / 15, [0, 0, 1]), 5)


@pytest.mark.parametrize(
    ("law", "make"),
    [
        (Law.NORMAL, lambda x, e: (20 * (x + e)).round()),
        (Law.MIXTURE, lambda x, e: x + np.exp(e)),
        (Law.TRANSFORMED, lambda x, e: np.exp((x + e) / 2)),
    ],
)
def test_the_law_that_made_a_number_is_the_one_chosen(law, make):
    x, errors = np.random.default_rng(0).normal(size=(2, 1000))
    design = np.array([np.ones(1000), x])
    assert best_law(make(x, errors), design, design[:1], Law.NORMAL) is law
