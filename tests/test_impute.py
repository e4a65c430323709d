"""`impute` writes completed tables that other software can analyse, or says what forbids it."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit

from recoverable import DataError, impute, parse
from recoverable.cli import main

COHORT = "Age -> X, Smokes, Y; X, Smokes -> Y; missing X, Smokes given Y"


def cohort(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(30, 80, rows)
    x, smokes = (age / 20 + rng.normal(size=rows)).round(2), rng.random(rows) < 0.4
    y = x * (1 + smokes) + rng.normal(size=rows)
    table = pd.DataFrame({"id": [f"p{i:03}" for i in range(rows)], "Age": age, "X": x, "Y": y})
    table["Smokes"] = np.where(smokes, "yes", "no")
    lost = {name: rng.random(rows) < expit(0.5 * y - 3) for name in ("X", "Smokes")}
    return table.assign(**{name: table[name].mask(gone) for name, gone in lost.items()})


@pytest.fixture(scope="module")
def tables():
    return impute(parse(COHORT), cohort(1500))


def run(folder, model, table, *options):
    (folder / "a.mg").write_text(model)
    table.to_csv(folder / "a.csv", index=False)
    files = [str(folder / "a.mg"), str(folder / "a.csv"), "-o", str(folder / "out.csv")]
    return CliRunner().invoke(main, ["impute", *files, *options])


def test_only_the_blanks_change(tables):
    given = cohort(1500)
    assert len(tables) == 20
    for table in tables[:2]:
        assert table.notna().all().all() and set(table.Smokes) == {"yes", "no"}
        pd.testing.assert_frame_equal(table.mask(given.isna()), given)
        assert (table.X.round(2) == table.X).all()
    assert not tables[0].equals(tables[1])


def test_the_tables_keep_an_interaction_that_nobody_named(tables):
    import statsmodels.formula.api as smf

    pooled = tables.pool(lambda table: smf.ols("Y ~ X * Smokes", table).fit())
    term = pooled.loc["X:Smokes[T.yes]"]
    assert abs(term.estimate - 1) < 2.5 * term.standard_error < 0.2
    assert 0.1 < term.missing_information < 0.8


def test_pooling_follows_rubin_s_rules(tables):
    means = np.array([table.X.mean() for table in tables])
    found = tables.pool(lambda table: (table.X.mean(), 0.01)).iloc[0]
    assert found.estimate == pytest.approx(means.mean())
    assert found.standard_error**2 == pytest.approx(0.01 + 1.05 * means.var(ddof=1))
    with pytest.raises(DataError, match="not a float"):
        tables.pool(lambda table: 1.0)


def test_a_fit_in_the_form_of_lifelines_is_pooled(tables):
    def fit(table):
        means = table[["X", "Y"]].mean()
        return SimpleNamespace(params_=means, variance_matrix_=table[["X", "Y"]].cov() / len(table))

    assert tables.pool(fit).missing_information.round(3).astype(bool).to_dict() == {
        "X": True,
        "Y": False,
    }


def test_the_seed_decides_the_tables():
    first, again, other = (impute(parse(COHORT), cohort(), m=2, seed=s)[1] for s in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_the_file_is_laid_out_as_mice_reads_it(tmp_path):
    result = run(tmp_path, COHORT, given := cohort(), "-m", "3")
    assert result.exit_code == 0 and "3 tables" in result.stdout
    saved = pd.read_csv(tmp_path / "out.csv")
    assert list(saved) == [".imp", ".id", *given]
    assert saved[".imp"].tolist() == np.repeat(range(4), 400).tolist()
    assert saved[".id"].tolist() == list(range(1, 401)) * 4
    pd.testing.assert_frame_equal(saved[:400][list(given)], given)
    assert saved[400:].notna().all().all()


def test_the_manual_s_call_in_r_reads_a_blank_class_as_missing(tmp_path):
    run(tmp_path, COHORT, given := cohort(100), "-m", "2")
    manual = (Path(__file__).parents[1] / "docs" / "impute.md").read_text()
    blanks = re.findall(r'"(.*?)"', re.search(r"na\.strings = (.*)", manual)[1])
    saved = pd.read_csv(tmp_path / "out.csv", na_values=blanks, keep_default_na=False)
    assert saved.Smokes.isna().sum() == given.Smokes.isna().sum() > 0


def test_nothing_is_written_that_the_graph_cannot_recover(tmp_path):
    result = run(tmp_path, f"{COHORT}; X -> M_X", cohort())
    assert result.exit_code == 2 and "X -> M_X" in result.stderr
    assert not (tmp_path / "out.csv").exists()


def test_nothing_is_invented_where_nobody_is_seen():
    table = cohort(1000)
    table["X"] = table.X.mask(table.Age > 55)
    with pytest.raises(DataError, match="no row has"):
        impute(parse(f"{COHORT}; Age -> M_X"), table)


def test_a_long_table_gains_its_missed_visits():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(100, 1)) + rng.normal(size=(100, 3))
    long = pd.DataFrame({"id": np.repeat(range(100), 3), "week": [0, 1, 2] * 100})
    long = long.assign(A=long.id % 2, Y=scores.ravel())[(long.week == 0) | (rng.random(300) < 0.8)]
    model = parse("timeline A, Y0 -> Y1 -> Y2; missing Y1, Y2 at random")
    table = impute(model, long, long="id,week", m=2)[0]
    assert len(table) == 300 and table.notna().all().all()
    assert len(table.merge(long)) == len(long)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (cohort().dropna(), {"complete": ["X", "Smokes"]}, "nothing to impute"),
        (cohort().assign(X=np.nan), {}, "no values"),
        (pd.concat([cohort(100)] * 3), {"cluster": "id"}, "whole cluster"),
        (cohort(), {"m": 1}, "from 2 to"),
        (cohort(), {"seed": -1}, "whole number"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(DataError, match=message):
        impute(parse(COHORT), table, **options)


def test_dates_and_codes_are_written_as_they_were_read(tmp_path):
    given = cohort(100).assign(day=pd.date_range("2020-01-01", periods=100), code="008")
    given = given.assign(area=["01", "02"] * 50, old=given.Age > 50)
    given.loc[:9, ["day", "area"]] = None
    given.loc[::2, "code"] = "020"
    model = "area, code, old, day -> Y; missing day; missing area"
    assert run(tmp_path, model, given, "-m2", "--categorical", "area").exit_code == 0
    saved, read = (pd.read_csv(tmp_path / name, dtype=str) for name in ("out.csv", "a.csv"))
    names = ["day", "area", "code", "old"]
    assert saved[110:200][names].to_numpy().tolist() == read[10:][names].to_numpy().tolist()
    assert pd.to_datetime(saved.day[100:], format="%Y-%m-%d").notna().all()
    days = impute(parse(model), given, m=2)[0].day
    assert days.notna().all() and (days[10:] == given.day[10:]).all()


def visits():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.repeat(range(60), 3), "week": [0, 1, 2] * 60})
    table["Y"], table["kg"] = rng.normal(size=(2, 180)).round(2)
    return table.assign(arm=pd.Categorical(table.id % 2)).drop(range(1, 180, 15))


def test_codes_and_decimal_commas_do_not_reach_the_analysis(tmp_path):
    given = visits()
    given.loc[2, "Y"] = -99  # at a visit that the model leaves out
    given.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    model = parse("Y0 -> Y1; missing Y1 given Y0")
    impute(model, tmp_path / "a.csv", long="id,week", na=-99, m=2).save(tmp_path / "out.csv")
    saved = pd.read_csv(tmp_path / "out.csv").query("`.imp` == 1")[: len(given)]
    np.testing.assert_allclose(saved[["Y", "kg"]], given[["Y", "kg"]].replace(-99, np.nan))


def test_a_frame_keeps_its_index_and_its_types():
    given = visits().set_index(["id", "week"])
    table = impute(parse("Y0 -> Y1; missing Y1 given Y0"), given, long="id,week", m=2)[0]
    assert len(table) == 180 and table[["Y", "arm"]].notna().all().all()
    pd.testing.assert_frame_equal(table[: len(given)], given)
