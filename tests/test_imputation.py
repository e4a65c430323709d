"""The imputation engine: what it may fill, and that its draws give the result with no blanks."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, ndtr

from recoverable import DataError, estimate, impute, parse, regress, sensitivity
from recoverable.statistics.imputation import chain
from recoverable.statistics.imputation.normality import Law, best_law, has_heaps
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.posterior import Posterior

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
        (Law.TRANSFORMED, lambda x, e: np.exp((x + 2 * e) / 2)),
        (Law.TRANSFORMED, lambda x, e: np.maximum(x + e, 0)),
        (Law.TRANSFORMED, lambda x, e: np.exp(x + e).round().clip(max=5)),
        (Law.LOG_LINEAR, lambda x, e: stats.gamma.ppf(ndtr(e), 1.5) * np.exp(x / 2)),
        (Law.LOG_LINEAR, lambda x, e: stats.nbinom.ppf(ndtr(e), 2, expit(-x - 3))),
        (Law.LOG_LINEAR, lambda x, e: stats.poisson.ppf(ndtr(e), np.exp(x / 2))),
        (Law.INFLATED, lambda x, e: stats.poisson.ppf(ndtr(e), np.exp(x + 1)) * (e[::-1] > 0)),
        (Law.INFLATED, lambda x, e: np.exp(x + e / 2) * (e[::-1] > 0)),
    ],
)
def test_the_law_that_made_a_number_is_the_one_chosen(law, make):
    x, errors = np.random.default_rng(0).normal(size=(2, 1000))
    design = np.array([np.ones(1000), x])
    values = make(x, errors)
    assert best_law(values, design, design[:1], Law.NORMAL, has_heaps(values)) is law


@pytest.mark.parametrize("query", ["P(Y=1 | do(X))", "OR(Y, X)", "P(Y=1 | X)"])
def test_a_cut_number_is_imputed_as_it_is_analysed(query):
    rng = np.random.default_rng(0)
    x = (z := rng.normal(size=1000)) + rng.normal(size=1000)
    whole = pd.DataFrame({"Z": z, "X": x, "Y": (y := rng.binomial(1, expit(x + z)))})
    graph, options = "Z -> X, Y; X -> Y", {"cut": {"X": [1]}}
    seen = whole.assign(X=blank(x, y - 1.5, rng))
    found = estimate(parse(f"{graph}; missing X given Y"), seen, query, **options)
    best = estimate(parse(graph), whole, query, **options).estimate
    assert found.attrs["imputed"] and best.between(found.low, found.high).all()


def test_a_blank_may_decide_a_skip():
    rng = np.random.default_rng(0)
    count = rng.poisson(2 * np.exp(z := rng.normal(size=1000))) * (z + rng.normal(size=1000) > 0)
    ever = 1 * (count > 0)
    for gate in (ever, count):
        x, w = ever * rng.normal(10 + z, 2), ever * rng.normal(20, 1, 1000)
        whole = pd.DataFrame({"Z": z, "G": gate, "X": x, "W": w, "Y": rng.normal(z + x / 3)})
        seen = whole.assign(**{name: blank(whole[name], z * 0 - 1.5, rng) for name in "GXW"})
        model = parse("timeline Z -> G -> X, W -> Y; G=0 => X=0, W=0; missing G, X, W")
        for table in impute(model, seen, m=2):
            assert ((table.G == 0) == (table.X == 0)).all()
            assert table.X.mean() == pytest.approx(x.mean(), abs=0.15)


@pytest.mark.parametrize("derive", [lambda h, w: h + w, lambda h, w: 1e4 * w / h**2])
def test_a_variable_that_is_computed_from_others(derive):
    rng = np.random.default_rng(0)
    weight = rng.normal((height := rng.normal(170, 9, 600)) - 95, 10)
    y = rng.normal((derived := derive(height, weight)) / derived.std())
    seen = pd.DataFrame({"H": height, "W": blank(weight, y - y.mean() - 1, rng), "Y": y})
    seen["D"] = derive(seen.H, seen.W)
    found = regress(parse("H -> W; H, W -> D -> Y; missing W, D as M given Y"), seen, "Y ~ D")
    assert abs(found.estimate["D"] - np.polyfit(derived, y, 1)[0]) < 2 * found.standard_error["D"]


@pytest.mark.parametrize("blanks", ["Y given X; missing Z", "Z, Y at random"])
def test_a_poisson_regression_is_not_extrapolated_by_another_model(blanks):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, ROWS))
    counts = blank(rng.poisson(np.exp(0.8 * x)), 1.5 * x, rng)
    seen = pd.DataFrame({"X": x, "Y": counts, "Z": blank(z, 0 * z - 3, rng)})
    model = parse(f"X, Z -> Y; missing {blanks}")
    found = regress(model, seen, "Y ~ X + Z", family="poisson")
    assert found.low["X"] < 0.8 < found.high["X"] and found.attrs["imputed"]["variables"] == ("Z",)


def test_blanks_may_lie_beyond_the_seen_values_but_not_beyond_a_ceiling():
    rng = np.random.default_rng(0)
    y = np.exp(rng.normal(x := rng.normal(size=ROWS), 0.3))
    for ceiling in (np.inf, 2):
        seen = pd.DataFrame({"X": x, "Y": blank(np.minimum(y, ceiling), 2.5 * x, rng)})
        drawn = pd.concat(impute(parse("X -> Y; missing Y given X"), seen, m=5)).Y
        assert (drawn.max() > seen.Y.max()) == (ceiling == np.inf)


def test_the_noise_of_a_fit_makes_a_rare_class_no_commoner():
    rng = np.random.default_rng(0)
    matrix, events = np.r_[np.ones((1, 400)), rng.normal(size=(12, 400))], np.arange(400) < 8
    fit, expected = Posterior(Link.LOGIT), []
    fit.add(13, 0.1)
    fit.columns = np.arange(13)
    for _ in range(200):
        fit.redraw(matrix, 1.0 * events, np.ones(400), rng)
        expected.append(expit(fit.linear(matrix)).sum())
    assert np.mean(expected) == pytest.approx(8, abs=1.5)


def test_what_no_row_shows_is_not_taken_from_a_prior():
    rng = np.random.default_rng(0)
    x, y, z = rng.normal(size=(3, 400))
    half = np.arange(400) % 2
    seen = pd.DataFrame({"X": np.where(half, x, np.nan), "Y": np.where(half, np.nan, y), "G": half})
    with pytest.raises(DataError, match="no row shows both of X"):
        impute(parse("X -> Y; missing X, Y; M_X -> M_Y"), seen)
    # X is asked of one group only, and the regression does without it.
    seen = seen.assign(Y=y, Z=blank(z, y - 1, rng))
    found = regress(parse("G -> X; G, X, Z -> Y; missing X given G; missing Z"), seen, "Y ~ G + Z")
    assert found.attrs["imputed"]["variables"] == ("Z",)


def test_a_small_trial_with_yes_or_no_visits_uses_every_seen_outcome():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(200, 6)), columns=["A", *"VWXYZ"])
    for name in "WXY":
        table[name] = blank(table[name], -3, rng)
    model = parse("timeline A -> V -> W -> X -> Y -> Z; missing W, X, Y given V; missing Z given Y")
    table["Z"] = blank(table.Z, -2, rng)
    assert estimate(model, table, "P(Z=1 | do(A))").attrs["imputed"]


def test_outliers_do_not_pass_for_a_curve_in_a_blank_parent():
    rng = np.random.default_rng(38)
    z = rng.normal(size=ROWS)
    x = z / 2 + rng.normal(size=ROWS)
    a = rng.binomial(1, expit(x / 2))
    table = pd.DataFrame({"Z": z, "X": x, "A": a, "Y": x + rng.lognormal(size=ROWS)})
    table["X"] = blank(x, 3 * table.Y.rank(pct=True) - 2, rng)
    found = regress(parse(SCATTERED), table, "Y ~ A + X + Z")
    assert found.estimate["X"] == pytest.approx(1, abs=0.15)


def clustered(rng, size, count):
    """Return each row's cluster, and some standard normal effects of it."""
    cluster = np.arange(ROWS) // size
    return cluster, rng.normal(size=(count, cluster[-1] + 1))[:, cluster]


def test_a_slope_between_clusters_is_not_the_one_within():
    rng = np.random.default_rng(0)
    cluster, (u, v) = clustered(rng, 4, 2)
    x = u + rng.normal(size=ROWS)
    y = x - 2.5 * u + v / 2 + rng.normal(size=ROWS)
    seen = pd.DataFrame({"X": x, "Y": blank(y, x, rng), "C": cluster})
    found = regress(parse("X -> Y; missing Y given X"), seen, "Y ~ X", cluster="C").loc["X"]
    assert abs(found.estimate - np.polyfit(x, y, 1)[0]) < found.standard_error


def test_slopes_that_differ_between_clusters_widen_the_interval():
    rng = np.random.default_rng(0)
    cluster, (u,) = clustered(rng, 100, 1)
    x = rng.normal(size=ROWS)
    whole = pd.DataFrame({"X": x, "Y": u * x + rng.normal(size=ROWS), "C": cluster})
    seen = whole.assign(Y=blank(whole.Y, 0, rng), X=blank(x, -2, rng))
    found, best = (
        regress(parse(model), table, "Y ~ X", cluster="C").standard_error["X"]
        for model, table in [("X -> Y; missing X, Y", seen), ("X -> Y", whole)]
    )
    assert 0.9 * best < found < 1.2 * best


def test_a_weight_that_is_a_function_of_a_blank_tells_its_value():
    rng = np.random.default_rng(0)
    y = rng.normal(x := rng.normal(size=ROWS))
    seen = pd.DataFrame({"X": blank(x, y - 1, rng), "Y": y, "W": 1 / (0.1 + expit(x))})
    tables = impute(parse("X -> Y; missing X given Y"), seen, m=2, weights="W")
    assert (tables[0].X - x).std() < 0.05


def test_a_log_linear_fit_settles_beside_an_outlier():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=8000) ** 1.5
    matrix = np.array([np.ones(8000), (x - x.mean()) / x.std()])
    counts = rng.poisson(0.1 * np.minimum(x, 10)).astype(float)
    regression = Posterior(Link.LOG)
    regression.add(2, 0.16)
    regression.columns = np.arange(2)
    regression.redraw(matrix, counts, np.exp(-x / 20) * counts.mean(), rng)
    fitted = np.exp(-x / 20) * counts.mean() * np.exp(regression.mode @ matrix)
    assert fitted.sum() == pytest.approx(counts.sum(), rel=0.1)


def test_the_rounding_of_seen_values_does_not_pass_for_a_wave():
    rng = np.random.default_rng(2)
    z = rng.normal(size=ROWS)
    x = rng.normal(120 + 6 * z, 12).round()
    whole = pd.DataFrame({"Z": z, "X": x, "Y": rng.normal(x / 12 + z / 2)})
    seen = whole.assign(X=blank(x, 2 * (whole.Y - 11), rng))
    assert_as_with_no_blanks("Z -> X, Y; X -> Y; missing X given Y", seen, whole, "Y ~ X + Z")


def test_a_formula_that_is_undefined_at_some_draws_is_left_to_weights():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 500))
    y = z + np.exp(rng.normal(x) / 2)
    seen = pd.DataFrame({"X": x, "Z": z, "Y": blank(y, z - 0.8, rng)})
    found = regress(parse("X, Z -> Y; missing Y given Z"), seen, "log(Y - Z) ~ X")
    assert found.attrs["method"] == "augmented weighting" and found.low["X"] < 0.5 < found.high["X"]
    assert "undefined in some imputed rows" in str(found.attrs["notes"])


def test_a_share_that_is_never_seen_at_one_is_not_rounded_to_it():
    rng = np.random.default_rng(0)
    y = rng.normal(0.7 + (x := rng.normal(size=1000)) / 20, 0.1).round(1).clip(max=0.9)
    y = (y + rng.uniform(-0.05, 0.05, 1000)).round(2)
    seen = pd.DataFrame({"X": x, "Y": blank(y, x, rng)})
    assert pd.concat(impute(parse("X -> Y; missing Y given X"), seen)).Y.max() < 1


def test_blanks_in_a_variable_of_clusters_do_not_keep_the_others_from_being_imputed():
    rng = np.random.default_rng(0)
    cluster, (size,) = clustered(rng, 30, 1)
    y = rng.normal(size + (x := rng.normal(size=ROWS)))
    seen = pd.DataFrame({"S": np.where(cluster < 3, np.nan, size), "Y": y, "C": cluster})
    seen["X"] = blank(x, y, rng)
    graph = "S, X -> Y; missing X given Y; missing S"
    found = regress(parse(graph), seen, "Y ~ S + X", cluster="C")
    assert found.attrs["imputed"]["variables"] == ("X",)
    assert found.estimate[["S", "X"]].tolist() == pytest.approx([1, 1], abs=0.06)
    found = regress(parse(f"{graph} given Y"), seen, "Y ~ S + X", cluster="C")
    assert "S describes whole clusters" in str(found.attrs["notes"])
    with pytest.raises(DataError, match="S describes whole clusters"):
        sensitivity(parse(graph), seen, regress="Y ~ S + X", term="X", cluster="C")


@pytest.mark.parametrize("blanks", [3, 250])
def test_a_class_that_never_shows_a_number_gets_draws_within_reason(blanks):
    rng = np.random.default_rng(0)
    group = np.where(np.arange(400) < blanks, "c", rng.choice(["a", "b"], 400))
    seen = pd.DataFrame({"G": group, "Y": np.where(group == "c", np.nan, rng.normal(size=400))})
    tables = impute(parse("G -> Y; missing Y"), seen)
    assert 1 < np.std([table.Y[:blanks] for table in tables]) < 2


def test_curves_too_faint_to_find_are_kept_beside_those_that_show():
    rng = np.random.default_rng(0)
    names = [f"X{place}" for place in range(8)]
    whole = pd.DataFrame(rng.normal(size=(1000, 10)), columns=[*names, "V", "W"])
    whole["Y"] = whole.V**2 + whole.W**2 + 0.2 * whole[names].abs().sum(axis=1)
    whole["Y"] += rng.normal(size=1000)
    seen = whole.assign(**{name: blank(whole[name], np.full(1000, -0.4), rng) for name in names})
    model = parse(f"{', '.join(names)}, V, W -> Y; missing {', '.join(names)}")

    def bend(table):
        return np.polyfit(table[names].abs().sum(axis=1), table.Y - table.V**2 - table.W**2, 1)[0]

    assert np.mean([*map(bend, impute(model, seen))]) > 0.8 * bend(whole)
