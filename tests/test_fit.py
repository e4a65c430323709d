"""Scores, rankings and tables under each method."""

import json
from math import lgamma, log

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from recoverable import DataError, ModelError, fit, parse, simulate, true_answer
from recoverable.cli import main
from recoverable.commands.fit.imputing import covering_families
from recoverable.data.networks.em import maximise
from recoverable.data.networks.families import drawn_families
from recoverable.data.networks.random import random_network
from tests.test_likelihood import exact_sample

METHODS = ["em", "available", "complete", "as-value", "imputed"]
ARCS = {"none": "variable A; missing B", "BA": "B -> A; missing B", "AB": "A -> B; missing B"}
# A and B are independent, and B is seen in half the rows.
HALF_SEEN = pd.DataFrame(
    [(a, b) for a in (0, 1) for b in (0, 1, None, None) for _ in range(10)], columns=["A", "B"]
)
# Fifty rows have X=0, ten with Y=1. Of the fifty with X=1 ten are seen, eight with Y=1.
SKEWED = pd.DataFrame(
    [(0, 1, 10), (0, 0, 40), (1, 1, 8), (1, 0, 2), (1, None, 40)], columns=["X", "Y", "n"]
)


def ranked(texts, data, method="em", **options):
    models = {name: parse(text) for name, text in texts.items()}
    return fit(models, data, method, **options).set_index("file")


def test_available_cases_favour_an_arc_out_of_the_missing_variable():
    found = ranked(ARCS, HALF_SEEN, "available")
    assert found.score.round(3).to_dict() == {"BA": -62.001, "none": -87.674, "AB": -90.070}
    assert list(found.index) == ["BA", "none", "AB"]
    assert any("different rows for A" in note for note in found.notes["BA"])
    same_rows = ranked({name: ARCS[name] for name in ("none", "AB")}, HALF_SEEN, "available")
    assert not any("different rows" in note for note in same_rows.notes["AB"])


def test_the_default_ranks_the_arc_free_model_first():
    found = ranked(ARCS, HALF_SEEN)
    assert list(found.index) == ["none", "BA", "AB"]
    assert found["rank"].tolist() == [1, 2, 2]
    assert found.tied.tolist() == [False, True, True]
    assert found.score["none"] == pytest.approx(200 * log(0.5) - 3 / 2 * log(80))
    assert found.probability["BA"] == found.probability["AB"]
    assert found.probability.sum() == pytest.approx(1)
    assert found.probability["none"] / found.probability["AB"] == pytest.approx(80**0.5)


def test_mechanisms_that_no_data_tell_apart_tie():
    texts = {
        "mar": "X -> Y; missing Y given X",
        "self": "X -> Y; missing Y given X, Y",
        "hidden": "X -> Y; missing Y given X; Y <-> M_Y",
        "mcar": "X -> Y; missing Y",
    }
    found = ranked(texts, simulate(parse(texts["mar"]), 5000, 1))
    assert found["rank"].to_dict() == {"mar": 1, "self": 1, "hidden": 1, "mcar": 4}
    assert found.dimension.tolist() == [5, 5, 5, 4]
    assert found.parameters.tolist() == [5, 7, 7, 4]


@pytest.mark.parametrize(
    ("method", "share"), [("em", 0.5), ("available", 18.5 / 61), ("complete", 18.5 / 61)]
)
def test_only_em_undoes_the_selection(method, share):
    tables = fit(
        parse("Y -> X; missing Y given X"), SKEWED, method, weights="n", weights_are="counts"
    ).tables[0]
    assert tables["Y"]["1"].item() == pytest.approx(share, abs=1e-5)
    assert tables.trust.trust["Y"] == ("trustworthy" if method == "em" else "biased")


@pytest.mark.parametrize("method", METHODS[1:])
def test_bdeu_on_complete_data_is_the_sequential_prediction(method):
    model = parse("variable C: a, b, c, unused; A, B -> C; missing C")
    data = simulate(model, 60, complete=True).replace({"C": {"unused": "a"}})
    expected = 0.0
    for family, cells, rows in ((["A"], 2, 1), (["B"], 2, 1), (["A", "B", "C"], 16, 4)):
        past = []
        for row in data[family].itertuples(index=False):
            alike = sum(other[:-1] == row[:-1] for other in past)
            expected += log((past.count(row) + 3 / cells) / (alike + 3 / rows))
            past.append(row)
    assert fit(model, data, method, ess=3, complete="C").score[0] == pytest.approx(expected)


@pytest.mark.parametrize("method", ["em", "available", "complete", "imputed"])
def test_an_empty_stratum_is_named(method):
    data = SKEWED.assign(Y=SKEWED.Y.where(SKEWED.X == 0))
    notes = fit(
        parse("X -> Y; missing Y given X"), data, method, weights="n", weights_are="counts"
    ).notes[0]
    assert any(note.startswith("no row shows Y at X=1") for note in notes)


def test_missing_as_a_value_never_clashes():
    data = pd.DataFrame({"Y": ["missing"] * 6 + ["Missing_"] * 3 + [None]})
    found = fit(parse("variable Y: missing, Missing_; missing Y"), data, "as-value")
    assert list(found.tables[0]["Y"]) == ["missing", "Missing_", "missing__"]
    cells = sum(lgamma(n + 1 / 3) - lgamma(1 / 3) for n in (6, 3, 1))
    assert found.score[0] == pytest.approx(cells - lgamma(11))
    assert any("too rare" in note for note in found.notes[0])


def test_complete_rows_are_those_of_the_models_columns():
    found = fit(parse(ARCS["AB"]), HALF_SEEN.assign(other=None), "complete")
    assert found.rows[0] == 40
    with pytest.raises(DataError, match="every row has a blank"):
        fit(parse("missing A, B"), pd.DataFrame({"A": [0, None], "B": [None, 1]}), "complete")


def test_imputation_favours_no_model():
    for truth, best in (("AB", {"AB", "BA"}), ("none", {"none"})):
        data = simulate(parse(ARCS[truth]), 4000, 2, missing=0.4)
        found = ranked(ARCS, data, "imputed")
        assert set(found.index[found["rank"] == 1]) == best
        backwards = ranked(dict(reversed(ARCS.items())), data, "imputed")
        assert backwards.score.to_dict() == pytest.approx(found.score.to_dict())
        assert ranked(ARCS, data, "imputed", seed=1).score["AB"] != found.score["AB"]


@pytest.mark.parametrize("seed", range(5))
def test_the_imputation_model_has_the_laws_of_all_those_compared(seed):
    texts = ["A -> B -> C -> D -> E", "C, E -> B; B -> A; variable D", "A, E -> D; D -> C; B -> A"]
    models = [parse(text) for text in texts]
    network = random_network(models[seed % 3], seed)
    cover = covering_families(map(drawn_families, models), network.levels)
    law = exact_sample(network, rows=1)
    best = maximise(cover, law, starts=1, seed=0)
    assert best.log_likelihood == pytest.approx(law.counts @ np.log(law.counts))


def test_imputation_keeps_the_dependence():
    many = SKEWED.assign(n=SKEWED.n * 500)
    tables = fit(
        parse("Y -> X; missing Y given X"), many, "imputed", weights="n", weights_are="counts"
    ).tables[0]
    assert tables["Y"]["1"].item() == pytest.approx(0.5, abs=0.02)
    assert tables.support["Y"] == pytest.approx(50_000)


def test_counts_equal_repeated_rows_and_weights_have_no_unit():
    model = parse("X -> Y; missing Y given X")
    repeated = SKEWED.loc[SKEWED.index.repeat(SKEWED.n)]
    score = fit(model, repeated).score[0]
    assert fit(model, SKEWED, weights="n", weights_are="counts").score[0] == pytest.approx(score)
    assert fit(model, repeated.assign(w=1234.5), weights="w").score[0] == pytest.approx(score)


def test_an_associated_group_takes_any_dependence():
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 1000))
    data = pd.DataFrame({"A": a, "B": b, "C": a ^ b})
    for method in ("em", "available"):
        found = ranked({"group": "associated A, B, C", "arcs": "A -> B; A, B -> C"}, data, method)
        assert found.tied.all()


def test_a_fitted_front_door_model_gives_the_effect():
    model = parse("X -> W -> Y; X <-> Y; missing W given X")
    tables = fit(model, simulate(model, 200_000, 5)).tables[0]
    fitted, truth = (
        true_answer(model, "E[Y | do(X)]", tables=tables),
        true_answer(model, "E[Y | do(X)]", 5),
    )
    assert fitted.tolist() == pytest.approx(truth.tolist(), abs=0.01)


def test_latent_classes_are_found_but_not_trusted():
    texts = {"classes": "latent U; U -> A, B, C, D", "none": "variable A, B, C, D"}
    data = simulate(parse(texts["classes"]), 4000)
    found = ranked(texts, data)
    assert found.dimension.to_dict() == {"classes": 9, "none": 4}
    assert found.probability["classes"] > 0.999
    assert set(found.tables["classes"].trust.trust) == {"not recoverable"}
    # Three classes on four binary items famously lose one dimension.
    three = fit(parse(texts["classes"]), data, latent_levels=3, starts=1)
    assert (three.dimension[0], three.parameters[0]) == (13, 14)
    with pytest.raises(ModelError, match="U is never seen; use the method em"):
        ranked(texts, data, "available")


@pytest.mark.parametrize(
    ("other", "error", "message"),
    [
        ("A -> B -> C; missing B", ModelError, r"different variables \(only one has C\)"),
        ("A -> B", DataError, "other: B is missing in some rows"),
        ("missing A, B as M_both", DataError, "share an indicator"),
        ("variable A: 0, 1, 2; missing B", ModelError, "the same levels"),
    ],
)
def test_models_must_describe_the_same_data(other, error, message):
    with pytest.raises(error, match=message):
        ranked({"first": "variable A: 0, 1; missing B", "other": other}, HALF_SEEN)


@pytest.mark.parametrize(
    "options", [{"method": "EM2"}, {"ess": 0}, {"ess": float("nan")}, {"starts": 0}, {"seed": -1}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ModelError):
        fit(parse(ARCS["AB"]), HALF_SEEN, **options)


def test_a_measurement_must_be_cut():
    data = pd.DataFrame({"age": range(100)})
    with pytest.raises(DataError, match='cut="age'):
        fit(parse("variable age"), data)
    table = fit(parse("variable age"), data, cut={"age": [25]}).tables[0]["age"]
    assert table.iloc[0].tolist() == pytest.approx([0.25, 0.75])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    HALF_SEEN.to_csv("data.csv", index=False)
    for name, text in ARCS.items():
        (tmp_path / f"{name}.mg").write_text(text)
    return lambda line: CliRunner().invoke(main, ["fit", *line.split()], catch_exceptions=False)


@pytest.mark.parametrize("method", METHODS)
def test_the_command_prints_json_and_writes_bif(run, method):
    pyagrum = pytest.importorskip("pyagrum")
    result = run(f"AB.mg none.mg data.csv --method {method} --format json -o best.bif")
    best, other = map(json.loads, result.stdout.splitlines())
    assert {best["file"], other["file"]} == {"AB.mg", "none.mg"}
    assert best["method"] == method
    assert best["score"] > other["score"]
    assert best["probability"] + other["probability"] == pytest.approx(1)
    net = pyagrum.loadBN("best.bif")  # its tables die with it
    stored = net.cpt("B").toarray()
    assert stored.ravel() == pytest.approx(np.ravel(best["tables"]["B"]["rows"]), abs=1e-6)


def test_the_text_shows_ties_and_marks(run):
    result = run("AB.mg BA.mg data.csv")
    assert result.stdout.count("1 (tie)") == 2
    assert "P(B | A) is trustworthy" in result.stdout


@pytest.mark.parametrize(
    "line", ["AB.mg BA.mg", "AB.mg data.csv -o data.csv", "AB.mg data.csv -o x.txt", "AB.mg no.csv"]
)
def test_the_command_refuses_bad_input(run, line):
    assert run(line).exit_code == 2
    assert len(pd.read_csv("data.csv")) == 80


def test_the_levels_of_a_latent_do_not_decide_the_ranking():
    rng = np.random.default_rng(0)
    a = rng.integers(4, size=3000)
    data = pd.DataFrame(
        {"A": a, "B": np.where(rng.random(3000) < 0.7, a, rng.integers(4, size=3000))}
    )
    texts = {"hidden": "latent U; U -> A, B", "direct": "A -> B"}
    found = ranked(texts, data)
    assert found.tied.all()
    assert "that scores best: 4 for U" in found.notes["hidden"][0]
    assert ranked(texts, data, latent_levels=2).probability["direct"] > 0.999


def test_a_fit_that_runs_out_of_time_is_refused():
    with pytest.raises(DataError, match="did not finish in 0 s"):
        fit(parse(ARCS["AB"]), HALF_SEEN, timeout=0)


@pytest.mark.parametrize("method", ["em", "available", "imputed"])
def test_forced_rows_are_exact_and_cost_nothing(method):
    model = parse("Y1 -> Y2; dropout Y1, Y2")
    found = fit(model, simulate(model, 2000), method).iloc[0]
    assert method == "imputed" or set(found.tables.trust.trust) == {"trustworthy"}
    assert found.tables["M_Y2"]["true"].xs("true", level="M_Y1").tolist() == [1, 1]
    assert not any("no row shows" in note for note in found.notes)
    assert found.dimension == found.parameters == (6 if method == "em" else None)


def test_each_model_must_allow_the_returns():
    texts = {"any": "missing A, B", "never": "dropout A, B"}
    with pytest.raises(DataError, match="never: some rows lack A and have B"):
        ranked(texts, simulate(parse(texts["any"])))


def test_a_skipped_answer_is_known():
    model = parse("missing Ever; skipped Smokes=no when Ever=no")
    found = fit(model, simulate(model, 20_000)).iloc[0]
    assert found.tables["Smokes"].loc["no", "no"] == 1
    fitted = true_answer(model, "P(Smokes=yes)", tables=found.tables).item()
    assert fitted == pytest.approx(true_answer(model, "P(Smokes=yes)").item(), abs=0.01)


def test_a_population_table_undoes_the_selection():
    model = parse("X -> Y, S; selection S; population X")
    tables = ["P(X=1) = 0.3", "P(S=true | X=0) = 0.1", "P(S=true | X=1) = 0.7"]
    data, census = (
        simulate(model, 3000, tables=tables),
        pd.DataFrame({"X": [0, 1], "p": [0.7, 0.3]}),
    )
    alone = fit(model, data).iloc[0]
    assert alone.tables.trust.trust.to_dict() == {
        "X": "not recoverable",
        "Y": "trustworthy",
        "S": "not recoverable",
    }
    assert alone.score == pytest.approx(fit(parse("X -> Y"), data).score[0], abs=1e-3)
    helped = fit(model, data, population=census, population_counts="p").iloc[0]
    assert (helped.tables.trust.trust["X"], helped.dimension) == ("trustworthy", 4)
    assert helped.tables["X"]["1"].item() == pytest.approx(0.3, abs=1e-3)
    counted = fit(model, data, "available", population=census, population_counts="p").tables[0]
    assert counted.trust.trust.to_dict() == {"X": "biased", "Y": "trustworthy"}


def test_selection_explains_a_dependence():
    texts = {"collider": "selection S given A, B", "none": "variable A, B", "edge": "A -> B"}
    tables = ["P(S=true | A=0, B=0) = 0.1", "P(S=true | A=1) = 0.9", "P(S=true | A=0, B=1) = 0.9"]
    found = ranked(texts, simulate(parse(texts["collider"]), 2000, tables=tables))
    assert found["rank"].to_dict() == {"collider": 1, "edge": 1, "none": 3}
