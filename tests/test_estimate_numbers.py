"""`estimate` with no options, on numbers and classes together, in worlds whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy.special import expit
from scipy.stats import t as student

import recoverable
from benchmarks.estimate_coverage import clustered, dose, errors, kang_and_schafer, rare_events
from recoverable import DataError, parse
from recoverable.cli import main
from recoverable.commands.estimate import analysis
from recoverable.statistics.one_step import influence

CONFOUNDED = "Z -> X, Y; X -> Y; missing Y given Z, X"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def formula_alone(monkeypatch):
    """As where the graph allows no imputation."""
    monkeypatch.setattr(analysis, "completion_for", lambda *arguments: None)


def estimate(text, data, query=None, **options):
    return recoverable.estimate(parse(text), pd.DataFrame(data), query, **options)


def hidden(values, chance_seen, rng):
    return np.where(rng.random(len(values)) < chance_seen, values, np.nan)


def assert_near(found, truth, widest):
    """Within one and a half half-widths, which is three standard errors."""
    contrast = found.attrs["contrast"]
    low, high = contrast["interval"] if contrast else found[["low", "high"]].iloc[0]
    assert abs((low + high) / 2 - truth) < 0.75 * (high - low) < 0.75 * widest


def notes(found):
    return " ".join(found.attrs["notes"])


def curved(rows, rng, effect=1):
    z = rng.normal(size=rows)
    x = (rng.random(rows) < expit(z + z**2 / 2 - 0.5)) * 1
    y = effect * x + z + z**2 + rng.normal(size=rows)
    return {"Z": z, "X": x, "Y": hidden(y, expit(1.5 - z / 2 - x / 2), rng)}


def test_a_bent_confounder_needs_no_option(rng):
    data = curved(2000, rng)
    found = estimate(CONFOUNDED, data, "E[Y | do(X)]", contrast="X=1,0")
    assert_near(found, 1, 0.35)
    assert found.attrs["models"][0].startswith("Regression of Y on X, Z, in 1,")
    assert 200 < found.attrs["effective_size"] < 900 and found.attrs["largest_weights"][0] < 0.05
    straight = estimate(CONFOUNDED, data, "E[Y | do(X)]", contrast="X=1,0", terms="regression")
    assert straight.attrs["contrast"]["interval"][0] > 1.2
    assert "equals that of the complete rows by construction" in notes(straight)


def test_a_cut_only_makes_the_classes_that_are_printed(rng):
    data = curved(3000, rng, effect=0)
    whole, cut = (
        estimate(CONFOUNDED, data, "E[Y | do(X)]", contrast="X=1,0", cut=c) for c in (None, "Z=q4")
    )
    assert_near(cut, 0, 0.3)
    assert cut.estimate.tolist() == approx(whole.estimate.tolist())
    by_class = estimate(CONFOUNDED, data, "E[Y | Z]", cut="Z=0")
    assert by_class.estimate.tolist() == approx([1 - 0.798, 1 + 0.798], abs=0.12)
    assert estimate(CONFOUNDED, data, "P(Y | Z)", cut=["Z=0", "Y=0,1"]).estimate.sum() == approx(2)


def test_coded_arms_are_classes_and_a_zero_one_mean_is_a_probability(rng):
    z, x = rng.normal(size=900), rng.integers(3, size=900)
    y = hidden(rng.random(900) < np.where(x == 1, 0.6, 0.005), expit(1 + z), rng)
    found = estimate(CONFOUNDED, {"Z": z, "X": x, "Y": y}, "E[Y | do(X)]")
    assert found.estimate.tolist() == approx([np.nanmean(y[x == k]) for k in range(3)], abs=0.04)
    assert (found.low >= 0).all() and found.attrs["models"][0].startswith("Logistic")


def test_a_question_asked_only_of_the_old(rng):
    age = rng.integers(20, 80, 600)
    data = {"Age": age, "Y": np.where(age >= 50, age / 10 + rng.normal(size=600), np.nan)}
    model = "Age -> Y; missing Y given Age"
    (row,) = (found := estimate(model, data, "E[Y]", range="Y=0:15")).itertuples()
    assert np.isnan(row.estimate) and "No row has Age<50 with Y seen" in notes(found)
    seen, share = np.nansum(data["Y"]) / 600, np.mean(age < 50)
    assert (row.bound_low, row.bound_high) == approx((seen, seen + 15 * share), abs=0.05)
    assert row.low < row.bound_low and row.bound_high < row.high
    curve = estimate(model, data, "E[Y | Age]")
    assert curve.estimate.isna().tolist() == [float(level) < 50 for level in curve.index]


@pytest.mark.parametrize("rate", [0.05, 0.01])
def test_a_stratum_with_no_events_is_not_certain(rate, rng):
    _, low, high = np.transpose([errors(rare_events(rate, rng)) for _ in range(30)])
    assert np.mean((low <= 0) & (high >= 0)) >= 0.9 and np.median(high) < 0.15


def test_a_small_empty_stratum_costs_little(rng):
    data = pd.DataFrame(rng.random((500, 3)) < [0.5, 0.2, 0.1], columns=["A", "B", "C"]) * 1
    data["Y"] = hidden(rng.random(500) < 0.3 + 0.2 * data.A, 0.8, rng)
    is_rare = (data.A * data.B * data.C == 1).to_numpy()
    model = "associated A, B, C; A, B, C -> Y; missing Y given A, B, C"
    filled = estimate(model, data.assign(Y=np.where(is_rare, data.index % 2, data.Y)), "P(Y=1)")
    empty = estimate(model, data.assign(Y=data.Y.mask(is_rare)), "P(Y=1)")
    assert is_rare.any() and empty.estimate.item() == approx(filled.estimate.item(), abs=0.01)
    assert (empty.high - empty.low).item() == approx((filled.high - filled.low).item(), rel=0.1)


def test_a_numeric_treatment(rng):
    model, data, truth, options = dose(rng)
    found = estimate(model, data, **options)
    assert_near(found, truth, 0.8)
    assert "The working model is a penalised spline" in notes(found)
    curve = estimate(model, data)
    assert curve.attrs["curve"] == "X" and len(curve) > 5
    points = curve.index.astype(float)
    assert curve.estimate.tolist() == approx(np.tanh(2 * points) + 0.5, abs=0.45)
    with pytest.raises(DataError, match="X=9 is outside the data"):
        estimate(model, data, contrast="X=9,0")


def trial(rows, rng):
    arm, scores = rng.integers(2, size=rows), [rng.normal(size=rows)]
    data, stays = {"Arm": arm, "Y_0": scores[0]}, np.ones(rows, bool)
    for visit in (1, 2, 3):
        stays = stays & (rng.random(rows) < expit(2 - scores[-1] * (arm - 0.3) * 2))
        scores.append(0.8 * scores[-1] + 0.5 * arm + rng.normal(size=rows) / 2)
        data[f"Y_{visit}"] = np.where(stays, scores[-1], np.nan)
    return pd.DataFrame(data)


TRIAL = "timeline Arm, Y_0 -> Y_1 -> Y_2 -> Y_3; dropout Y_1, Y_2, Y_3 given Arm, Y_0"


def test_a_trial_from_its_long_file(rng):
    wide = trial(600, rng)
    long = pd.wide_to_long(wide.reset_index(), "Y", "index", "visit", "_").dropna().reset_index()
    options = {"query": "E[Y_3 | do(Arm)]", "contrast": "Arm=1,0"}
    found = estimate(TRIAL, long, long="index,visit", **options)
    assert_near(found, 0.5 * (1 + 0.8 + 0.64), 0.5)
    assert found.estimate.tolist() == approx(estimate(TRIAL, wide, **options).estimate.tolist())
    gone = wide.index[wide.Y_2.isna()][0]
    long.loc[len(long)] = {"index": gone, "visit": 3, "Arm": wide.Arm[gone], "Y": 0.0}
    with pytest.raises(DataError, match=f"{gone} returns"):
        estimate(TRIAL, long, long="index,visit", **options)
    discarded = estimate(TRIAL, long, long="index,visit", returns="discard", **options)
    assert discarded.estimate.tolist() == approx(found.estimate.tolist())


@pytest.mark.parametrize(("terms", "arrow"), [("auto", "=>"), ("auto", "->"), ("strata", "->")])
def test_a_formula_in_which_nobody_returns(terms, arrow):
    text = "X -> Y1 -> Y2 -> Y3; missing Y1 given X; missing Y2 given X, Y1; missing Y3; "
    world = parse(text + "M_Y1 => M_Y2 => M_Y3")
    data, truth = (
        recoverable.simulate(world, 20_000, 1),
        recoverable.true_answer(world, "P(Y3=1)", 1),
    )
    found = estimate(f"{text}M_Y1 {arrow} M_Y2 {arrow} M_Y3", data, "P(Y3=1)", terms=terms)
    assert_near(found, truth.item(), 0.1)


@pytest.mark.parametrize("terms", ["auto", "strata"])
def test_a_survey_agrees_with_its_linearised_variance(terms, rng):
    psu = rng.integers(24, size=1500)
    ever, w = rng.random(1500) < rng.uniform(0.2, 0.7, 24)[psu], rng.uniform(0.5, 4, 1500)
    now = ever & (rng.random(1500) < 0.5)
    data = {"Ever": ever * 1, "Now": np.where(ever, now, np.nan), "w": w, "psu": psu % 2}
    data["Now"][np.flatnonzero(ever)[0]] = np.nan
    found = estimate(
        "missing Now; skipped Now=0 when Ever=0",
        data | {"layer": psu // 2},
        "P(Now=1)",
        **{"weights": "w", "cluster": "psu", "stratum": "layer", "terms": terms},
    )
    mean = w @ now / w.sum()
    totals = np.bincount(psu, w * (now - mean) / w.sum()).reshape(12, 2)
    margin = student.ppf(0.975, 12) * np.linalg.norm(np.diff(totals))
    assert found.estimate.item() == approx(mean, abs=0.002)
    assert (found.high - found.low).item() == approx(2 * margin, rel=0.06)


def test_clusters_widen_the_interval(rng):
    study = clustered(40, 1, rng)
    apart = errors(study._replace(options={"contrast": "A=1,0"}))
    together = errors(study)
    assert together[0] == approx(apart[0], abs=0.02) and np.ptp(together) > 1.1 * np.ptp(apart)


@pytest.mark.parametrize("is_numeric", [True, False])
def test_a_population_table_brings_its_own_error(is_numeric, rng):
    x = rng.normal(size=6000) if is_numeric else rng.choice([-1, 0, 1], 6000)
    sample = pd.DataFrame({"X": x, "Y": 2 * x + rng.normal(size=6000)})
    sample = sample[rng.random(6000) < expit(x)]
    model = "X -> Y, S; selection S; population X; query E[Y]"
    large, small = (
        estimate(model, sample, population=pd.DataFrame({"X": x[:n]})) for n in (6000, 300)
    )
    assert_near(large, 0, 0.17)
    assert large.complete_rows.item() == approx(sample.Y.mean(), abs=0.01)
    assert (small.high - small.low).item() == approx(3.92 * 2 * x.std() / 300**0.5, rel=0.15)


def test_an_outcome_that_hides_a_confounder(rng, formula_alone):
    z, u = rng.normal(size=(2, 2000))
    x = (rng.random(2000) < expit(z + u)) * 1
    y = x + z + u + rng.normal(size=2000)
    data = {"Z": z, "U": hidden(u, 0.3 + 0.7 * expit(1 - y), rng), "X": x, "Y": y}
    model = "Z, U -> X, Y; X -> Y; missing U given Y"
    found = estimate(model, data, "E[Y | do(X)]", contrast="X=1,0")
    assert_near(found, 1, 0.35)
    assert found.attrs["models"][0].startswith("Logistic regression of U being seen on")


@pytest.mark.parametrize("least_rows", [100, 10**6])
def test_a_front_door_through_a_number(least_rows, rng, monkeypatch):
    monkeypatch.setattr(influence, "_LEAST_FOR_INVERSE_WEIGHTS", least_rows)
    u = rng.normal(size=3000)
    x = (rng.random(3000) < expit(2 * u)) * 1
    z = x + rng.normal(size=3000)
    data = {"X": x, "Z": z, "Y": hidden(z**2 + 2 * u + rng.normal(size=3000), expit(2 - z), rng)}
    model = "X -> Z -> Y; X <-> Y; missing Y given Z"
    assert_near(estimate(model, data, "E[Y | do(X)]", contrast="X=1,0"), 1, 0.6)


def test_a_regime_over_twenty_visits(rng):
    data, level, treated, total = {}, np.zeros(800), np.zeros(800), 0
    for visit in range(20):
        level = level / 2 - treated / 4 + rng.normal(size=800)
        treated = (rng.random(800) < expit(5 * treated - 1 + level)) * 1
        data |= {f"L{visit}": level, f"A{visit}": treated}
        total = total + (level + treated) / 10
    data["Y"] = hidden(total + rng.normal(size=800) / 4, expit(2 - level), rng)
    always = ", ".join(f"A{visit}=1" for visit in range(20))
    model = f"timeline {' -> '.join(data)}; missing Y given L19"
    found = estimate(model, data, f"E[Y | do({always})]", terms="regression")
    assert_near(found, 2 - sum(1 - 0.5**visit for visit in range(20)) / 20, 0.3)


def test_an_odds_ratio(rng):
    z, x = rng.normal(size=3000), rng.integers(2, size=3000)
    y = rng.random(3000) < expit(x + z - 0.5)
    data = pd.DataFrame({"Z": z, "X": x, "Y": hidden(y, 0.4 + 0.5 * y, rng)})
    (a, b), (c, d) = pd.crosstab(data.X, data.Y).to_numpy()
    assert estimate("X -> Y -> M_Y", data, "OR(Y, X)").estimate.item() == approx(a * d / (b * c))
    assert_near(estimate("X, Z -> Y -> M_Y", data, "OR(Y, X | Z=0)"), np.e, 2)


def test_kang_and_schafer(rng):
    error = [errors(kang_and_schafer(500, True, rng))[0] for _ in range(5)]
    assert np.sqrt(np.mean(np.square(error))) < 3.5


def test_the_weights_rescue_a_learner_that_is_wrong(rng):
    from sklearn.dummy import DummyRegressor
    from sklearn.linear_model import LogisticRegression

    z = rng.normal(size=2000)
    data = {"Z": z, "Y": hidden(z + rng.normal(size=2000), expit(z), rng)}
    learner = (DummyRegressor(), LogisticRegression())
    found = estimate("Z -> Y; missing Y given Z", data, "E[Y]", learner=learner)
    assert_near(found, 0, 0.45)
    assert "Cross-fitted with DummyRegressor and LogisticRegression" in notes(found)
    with pytest.raises(DataError, match="scikit-learn regressor"):
        estimate("Z -> Y; missing Y given Z", data, "E[Y]", learner="forest")


def test_a_formula_that_needs_a_density_is_refused(rng, formula_alone):
    data = pd.DataFrame(rng.normal(size=(300, 3)), columns=["A", "B", "C"])
    model = "A -> B, C, M_B; B -> C, M_C; C -> M_A; M_A -> M_B; M_B -> M_C"
    with pytest.raises(DataError, match=r"(?s)no honest interval.*terms.*strata.*cut="):
        estimate(model, data.mask(rng.random((300, 3)) < 0.2), "E[C]")


def test_saved_weights(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = pd.DataFrame(curved(1500, rng))
    data.to_csv("d.csv", index=False)
    (tmp_path / "m.mg").write_text(f"{CONFOUNDED}; query E[Y]")
    command = ["estimate", "m.mg", "d.csv", "--save-weights"]
    assert (
        "make the complete rows stand for" in CliRunner().invoke(main, [*command, "w.csv"]).stderr
    )
    weight = pd.read_csv("w.csv").weight
    assert ((weight > 0) == data.Y.notna()).all()
    assert np.average(data.Z, weights=weight) == approx(data.Z.mean(), abs=0.04)
    assert CliRunner().invoke(main, [*command, "d.csv"]).exit_code == 2


def test_a_confounder_with_many_small_classes(rng):
    def by_site(sites, label="site {}".format):
        site = rng.integers(sites, size=600)
        level = rng.normal(size=sites)[site]
        x = (rng.random(600) < expit(level)) * 1
        y = hidden(x + 2 * level + rng.normal(size=600) / 2, 0.9, rng)
        data = {"Z": list(map(label, site)), "X": x, "Y": y}
        return estimate(CONFOUNDED, data, "E[Y | do(X)]", contrast="X=1,0")

    assert_near(by_site(150), 1, 0.6)
    numbered = by_site(40, int)
    assert_near(numbered, 1, 0.3)
    assert "values of Z are taken as classes" in numbered.attrs["models"][0]
    scattered = by_site(3000)
    assert scattered.estimate.isna().all() and "too small to adjust for" in notes(scattered)


def test_an_interval_wider_than_the_outcome_gives_no_estimate(formula_alone):
    rng = np.random.default_rng(2)
    x = rng.normal(size=20)
    y = x + rng.normal(size=20)
    shows_x, shows_y = (rng.logistic(size=20) < 1 - 2 * other for other in (y, x))
    data = {"X": np.where(shows_x, x, np.nan), "Y": np.where(shows_y, y, np.nan)}
    model = "X -> Y; missing Y given X; missing X given Y"
    found = estimate(model, data, "E[Y]")
    assert np.isnan(found.estimate.item())
    assert any("too unstable" in note for note in found.attrs["notes"])
