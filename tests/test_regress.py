"""`regress` gives the coefficients of the table with no blanks, or says why it cannot."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit

from benchmarks.regress_coverage import with_no_blanks
from benchmarks.regressions import STUDIES, incomplete
from recoverable import DataError, parse, regress
from recoverable.cli import main

WHOLE = parse('X, Z, Site, G, "a b" -> Y, N, D')
LOST = parse("Z -> X, A, Y; X -> A, Y; A -> Y; missing X given Y, A")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=300), rng.uniform(1, 5, 300)
    return pd.DataFrame(
        {
            "X": x,
            "Z": z,
            "Site": rng.choice([1, 2, 999], 300),
            "G": rng.choice(["a", "b", 'c")'], 300),
            "a b": rng.normal(size=300),
            "Y": x + z + rng.normal(size=300),
            "N": rng.poisson(z * np.exp(0.3 * x)),
            "D": np.where(rng.random(300) < expit(x), "yes", "no"),
        }
    )


def drawn(name, rows, curve=0, seed=0):
    return incomplete(STUDIES[name]._replace(rows=rows), np.random.default_rng(seed), curve)


def test_families_solve_their_score_equations(table):
    design = np.column_stack([np.ones(300), table.X])
    found = regress(WHOLE, table, "D ~ X", range="Site=0:999")
    assert (found.attrs["family"], found.attrs["outcome"]) == ("logistic", "D=yes")
    errors = (table.D == "yes") - expit(design @ found["estimate"])
    assert errors @ design == pytest.approx(0, abs=1e-6)
    found = regress(WHOLE, table, "N ~ X + offset(log(Z))", family="poisson", range="Site=0:999")
    errors = table.N - table.Z * np.exp(design @ found["estimate"])
    assert errors @ design == pytest.approx(0, abs=1e-6)


def test_two_groups_get_welch_s_standard_error(table):
    found = regress(parse("D -> Y"), table, "Y ~ D")
    groups = table.groupby("D").Y
    assert found["standard_error"].iloc[1] == pytest.approx(np.hypot(*groups.sem()))


def test_a_class_in_the_formula_is_no_code_for_missing(table):
    assert list(regress(parse("Site -> Y"), table, "Y ~ C(Site)").index)[-1] == "C(Site)[T.999]"


def test_a_quoted_text_stays_text(table):
    found = regress(parse("G -> Y"), table, """Y ~ scale(G == 'c")')""")
    assert list(found.index) == ["Intercept", """scale(G == 'c")')"""]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Y ~ X + I(2 * X)", {}, "combination of the terms"),
        ("Y ~ log(X)", {}, "infinite or undefined"),
        ("G ~ X", {}, "3 classes"),
        ("Y ~ X", {"family": "logistic"}, "cannot fit"),
        ("I(Y > 3) ~ I(X + 0 * Z) + I(G == 'd')", {}, "has no class d"),
        ("Y ~ X", {"family": "cox"}, "linear, logistic or poisson"),
    ],
)
def test_a_regression_that_cannot_be_fitted(table, formula, options, message):
    with pytest.raises(DataError, match=message):
        regress(WHOLE, table, formula, categorical="Site", **options)


def test_separation_is_named(table):
    table = table.assign(D=table.D.where(table.G != "b", "no"))
    with pytest.raises(DataError, match=r"G\[T.b\] has no finite coefficient"):
        regress(parse("X, G -> D"), table, "D ~ X + G")


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *[(name, "multiple imputation") for name in list(STUDIES)[:7] if name != "small cohort"],
        ("volunteers", "augmented weighting"),
        ("self-censored", "complete rows"),
        ("half censored", "multiple imputation, given the predictors"),
        ("case-control", "odds ratios of complete rows"),
    ],
)
def test_the_coefficients_are_those_with_no_blanks(name, method):
    study, model = STUDIES[name], parse(STUDIES[name].model)
    seen, whole = drawn(name, 6000, curve=study.can_curve)
    population = [whole[list(line)] for line in model.population]
    found = regress(model, seen, study.formula, population=population, **study.options)
    assert found.attrs["method"] == method
    errors = ((found["estimate"] - with_no_blanks(study, whole)) / found["standard_error"]).abs()
    assert errors.max() < 2.5
    assert list(errors.index[errors.isna()]) == ["Intercept", "Z"] * (name == "case-control")


def test_a_population_table_that_has_every_variable():
    seen, whole = drawn("volunteers", 500)
    model = parse("Z -> A; Z, A -> S; selection S; population Z, A")
    found = regress(model, seen, "Z ~ A", population=whole[["Z", "A"]])
    plain = regress(parse("Z -> A"), whole, "Z ~ A")
    for column in ("estimate", "standard_error"):
        assert found[column].values == pytest.approx(plain[column].values, rel=0.002)


def test_incomplete_rows_narrow_the_interval():
    seen, whole = drawn("confounder", 2000)
    plain = parse("A, X, Z -> Y")
    imputed, complete, best = (
        regress(model, table, "Y ~ A + X + Z")["standard_error"]["Z"]
        for model, table in [(LOST, seen), (plain, seen.dropna()), (plain, whole)]
    )
    assert best < imputed < complete


def test_one_heavy_row_that_is_seen_against_the_odds():
    study, (seen, _) = STUDIES["survey"], drawn("survey", 2000, curve=1)
    seen.loc[0, ["Z", "X", "A", "Y", "w"]] = 4, 9, 1, 11, 10
    found = regress(LOST, seen, study.formula, **study.options)
    assert (found["estimate"] - found["complete_rows"]).abs().max() < 2


def test_a_small_trial_s_intervals_cover():
    study, rng = STUDIES["small trial"], np.random.default_rng(1)
    model, effect = parse(study.model), 0.3 * (1 + 0.8 + 0.8**2)
    found = [
        regress(model, incomplete(study, rng, 0)[0], study.formula).loc["A"] for _ in range(20)
    ]
    assert sum(one.low < effect < one.high for one in found) >= 17
    assert np.median([one.high - one.low for one in found]) < 1.15


def test_long_and_counted_tables_give_the_plain_one_s_result():
    seen, _ = drawn("trial", 200)
    model = parse(STUDIES["trial"].model)
    long = pd.wide_to_long(seen.reset_index(), "Y", "index", "week").dropna().reset_index()
    plain = regress(model, seen, "Y3 ~ A + Y0")
    pd.testing.assert_frame_equal(regress(model, long, "Y3 ~ A + Y0", long="index,week"), plain)
    counted = regress(model, seen.assign(n=2), "Y3 ~ A + Y0", weights="n", weights_are="counts")
    pd.testing.assert_frame_equal(regress(model, pd.concat([seen, seen]), "Y3 ~ A + Y0"), counted)


def test_imputations_keep_the_clusters_apart():
    study, (seen, whole) = STUDIES["clusters"], drawn("clusters", 1200)
    found = regress(LOST, seen, study.formula, cluster="site")["standard_error"]["A"]
    best = regress(parse("A, X, Z -> Y"), whole, study.formula, cluster="site")["standard_error"]
    assert 0.95 < found / best["A"] < 1.15


def test_a_cut_makes_classes_of_a_term_and_of_nothing_else():
    seen, _ = drawn("confounder", 1000)
    cut = regress(LOST, seen, "Y ~ A + X", cut="X=0")
    assert cut["estimate"].values == pytest.approx(
        regress(LOST, seen, "Y ~ A + I(X >= 0)")["estimate"].values
    )


def test_saved_weights_make_the_complete_rows_stand_for_all(tmp_path):
    seen, whole = drawn("confounder", 4000)
    regress(LOST, seen, "Y ~ X", save_weights=tmp_path / "w.csv")
    saved = pd.read_csv(tmp_path / "w.csv")
    assert ((saved.weight == 0) == seen.X.isna()).all()
    assert saved.weight.sum() == pytest.approx(4000)
    assert np.average(saved.Y, weights=saved.weight) == pytest.approx(whole.Y.mean(), abs=0.05)
    assert abs(seen.dropna().Y.mean() - whole.Y.mean()) > 0.2
    with pytest.raises(DataError, match="no weights give the joint"):
        regress(parse("X -> Y, M_X"), seen, "Y ~ X", save_weights=tmp_path / "v.csv")


def test_the_command_refuses_with_the_reason(tmp_path):
    drawn("confounder", 200)[0].to_csv(data := tmp_path / "a.csv")
    (model := tmp_path / "a.mg").write_text("Z -> X -> M_X")
    arguments = ["regress", str(model), str(data), "X ~ Z"]
    text = CliRunner().invoke(main, arguments).stdout
    assert "not recoverable" in text and "P(X | Z)" in text and "Intercept" not in text
    found = json.loads(CliRunner().invoke(main, [*arguments, "--format", "json"]).stdout)
    assert found["method"] is None and [term["estimate"] for term in found["terms"]] == [None] * 2
