"""Estimates from a table for each source: exact on exact laws, and clear about bad input."""

import json
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import recoverable
from benchmarks import sources
from benchmarks.generators import several_sources, sources_with_every_statement
from benchmarks.studies import analyse
from recoverable import DataError, ModelError, estimate, parse, simulate
from recoverable.cli import main
from recoverable.commands.simulate.build import choose_network
from recoverable.commands.simulate.sources import source_networks
from recoverable.commands.simulate.truth import true_values
from recoverable.statistics.counting import bootstrap
from recoverable.statistics.one_step import influence
from recoverable.statistics.one_step.lack_of_fit import missed_bias
from recoverable.tables.network import margin

CASES = Path(__file__).parent.parent / "cases"
TRANSPORT = """Age, Drug -> Y; missing Y given Age
source trial: P(Age, Y* | do(Drug)) differs in Age
source registry: P(Age)
query E[Y | do(Drug)]
"""


@pytest.fixture(scope="module")
def tables():
    return simulate(parse(TRANSPORT), 600, seed=1)


def exact_table(network, columns):
    """Return every row that the network can show, with counts in proportion to its chance."""
    model = network.model
    names = [
        *columns,
        *dict.fromkeys(model.indicator_of.values()),
        *filter(None, [model.selection]),
    ]
    cells = margin(network.tables, names).cells
    frame = pd.DataFrame(np.indices(cells.shape).reshape(len(names), -1).T, columns=names)
    frame["n"] = np.round(cells.ravel() * 1e12)
    for name, indicator in model.indicator_of.items():
        frame[name] = frame[name].where(frame[indicator] == 0)
    return frame[frame.pop(model.selection) == 1] if model.selection else frame


def exact_problems(family):
    """Yield each recoverable problem's model, its exact tables, further options and the truth."""
    for number, problem in enumerate(family(0, 100)):
        model = parse(f"{problem.text}query {problem.query}")
        model = replace(model, levels=dict.fromkeys(model.variables, ("0", "1")))
        if recoverable.check(model, timeout=0.1).formula is not None:
            chosen = choose_network(model, model.queries, seed=number)
            networks = source_networks(chosen, number, 0.25)
            tables = {s.name: exact_table(networks[s.name], s.columns) for s in model.sources}
            everyone = replace(
                chosen.network, model=replace(model, indicator_of={}, selection=None)
            )
            population = [exact_table(everyone, line) for line in model.population]
            more = {"population": population, "population_counts": "n"} if population else {}
            truth = [one.truth for one in true_values(chosen.network, model.queries[0])]
            yield model, tables, more, truth


@pytest.mark.parametrize("family", [several_sources, sources_with_every_statement])
def test_exact_laws_give_the_truth(family, monkeypatch):
    monkeypatch.setattr(bootstrap, "MOST_REPLICATES", 2)
    problems = list(islice(exact_problems(family), 12))
    assert len(problems) == 12
    for model, tables, more, truth in problems:
        for terms, tolerance in ("strata", 1e-8), ("auto", 1e-4):
            found = estimate(model, tables, terms=terms, weights="n", weights_are="counts", **more)
            assert np.abs(found.estimate - truth).max(skipna=False) < tolerance, found.attrs


@pytest.mark.parametrize("recipe", sources.RECIPES)
def test_numbers_from_several_studies(recipe):
    study = recipe(np.random.default_rng(0), 2000)
    found, low, high = analyse(study)
    assert abs(found - np.mean(study.truth)) < high - low < abs(found)


def test_the_interval_allows_for_each_table():
    """With the outcome fixed by age, all the error is the registry's: that of its mean."""
    rng = np.random.default_rng(0)
    ages, registry = rng.integers(2, size=400), pd.DataFrame({"Age": rng.integers(2, size=100)})
    trial = pd.DataFrame({"Age": ages, "Drug": rng.integers(2, size=400), "Y": 10.0 * ages + 1})
    model = parse(TRANSPORT.replace("Y*", "Y"))
    for terms in ("auto", "strata"):
        row = estimate(model, {"trial": trial, "registry": registry}, terms=terms).iloc[0]
        assert row.estimate == pytest.approx(10 * registry.Age.mean() + 1, abs=0.01)
        assert row.high - row.low == pytest.approx(39.2 * registry.Age.sem(), rel=0.1)


def test_two_trials_of_one_design_are_pooled():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"A": rng.integers(2, size=300), "Y": rng.normal(size=300)})
    model = parse("A -> Y; source a: P(Y | do(A)); source b: P(Y | do(A)); source c: P(A)")
    found = estimate(model, {"a": rows[:100], "b": rows[100:], "c": rows}, "E[Y | do(A)]")
    assert np.allclose(found.estimate, rows.groupby("A").Y.mean())
    assert "all 100 in a; all 200 in b; none of 300 in c" in "".join(found.attrs["notes"])


def test_a_gap_names_its_source():
    rng = np.random.default_rng(0)
    trial = pd.DataFrame({"Age": rng.uniform(20, 50, 900), "Drug": rng.integers(2, size=900)})
    tables = {
        "trial": trial.assign(Y=rng.normal(size=900)),
        "registry": pd.DataFrame({"Age": rng.uniform(20, 80, 900)}),
    }
    found = estimate(parse(TRANSPORT.replace("Y*", "Y")), tables)
    assert found.estimate.isna().all()
    assert " in trial" in found.attrs["notes"][0]


def test_a_no_gives_no_number_and_says_what_to_measure(tables):
    model = parse(TRANSPORT.replace("registry: P(Age)", "registry: P(Drug)"))
    found = estimate(model, tables | {"registry": tables["trial"].copy()})
    assert found[["estimate", "bound_low"]].isna().all(axis=None)
    assert "recoverable if you measured Age in registry" in found.attrs["notes"][0]


def test_an_option_applies_to_the_tables_that_have_its_column(tables):
    plain = estimate(parse(TRANSPORT), tables)
    coded = {
        "trial": tables["trial"].fillna({"Y": -9}),
        "registry": tables["registry"].value_counts().reset_index(),
    }
    found = estimate(parse(TRANSPORT), coded, na="Y=-9", weights="count", weights_are="counts")
    assert np.allclose(found[["estimate", "low"]], plain[["estimate", "low"]])


def test_rows_of_different_sources_are_never_imputed_together():
    rng = np.random.default_rng(0)
    model = parse("""Sex, Age -> Y; missing Age, Y at random
        source a: P(Sex, Age*, Y*) differs in Sex; source b: P(Sex); query E[Age]""")
    a = pd.DataFrame({"Sex": rng.integers(2, size=400), "Age": rng.normal(size=400)})
    a = a.assign(Age=a.Age.mask(a.index % 3 == 0), Y=a.Age.mask(a.index % 5 == 0) + a.Sex)
    found = estimate(model, {"a": a, "b": a[["Sex"]]})
    assert found.estimate.item() == pytest.approx(a.Age.mean(), abs=0.02)
    assert "Multiple imputation" not in "".join(found.attrs["notes"])
    assert "only on the names before it" in "".join(found.attrs["notes"])


def test_a_source_of_few_clusters_has_few_degrees_of_freedom():
    rng = np.random.default_rng(0)
    site = np.repeat(range(3), 100)
    a = pd.DataFrame({"Y": site + rng.normal(size=300), "site": site})
    b = pd.DataFrame({"X": rng.normal(size=500)})
    alone = estimate(parse("variable Y"), a, "E[Y]", cluster="site")
    model = parse("X -> Y; source a: P(Y); source b: P(X)")
    beside = estimate(model, {"a": a, "b": b}, "E[Y]", cluster="site")
    assert (beside.high - beside.low).item() >= 0.99 * (alone.high - alone.low).item()


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (2.2, 0), (1, 0.5)])
def test_pooled_sources_that_disagree_are_named(scale, shift):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    rows = pd.DataFrame({"X": (x > 0) * 1, "Y": np.sign(x) + noise})
    tables = {"a": rows[:500], "b": rows[500:].assign(Y=rows.Y * scale + shift)}
    found = estimate(parse("X -> Y; source a: P(X, Y); source b: P(X, Y)"), tables, "E[Y | X]")
    is_named = "a and b are pooled, but disagree on Y" in "".join(found.attrs["notes"])
    assert is_named == ((scale, shift) != (1, 0))


def test_where_needs_its_column_in_each_table_that_depends_on_it(tables):
    both = tables | {"trial": tables["trial"].assign(Sex=np.arange(600) % 2)}
    with pytest.raises(DataError, match=r"source registry: .* depend on Sex"):
        estimate(parse(f"{TRANSPORT}Sex -> Age"), both, where="Sex=1")
    assert estimate(parse(f"{TRANSPORT}Sex -> Y"), both, where="Sex=1").estimate.notna().all()


def test_weights_by_outcome_are_not_taken_for_a_lack_of_fit(monkeypatch):
    found = []

    def recorded(*arguments):
        found.append(missed_bias(*arguments))
        return found[-1]

    monkeypatch.setattr(influence, "missed_bias", recorded)
    for seed in range(5):
        analyse(sources.cases_and_prevalence(np.random.default_rng(seed), 1000))
    assert sum(bias != 0 for bias, _ in found) <= 2 < len(found)


def test_a_source_may_be_piped_in(tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.mg").write_text(TRANSPORT)
    tables["trial"].to_csv("a.csv", index=False)
    command, text = "estimate m.mg trial=a.csv registry=-", tables["registry"].to_csv(index=False)
    assert "all 600 in registry" in CliRunner().invoke(main, command, text).output
    assert "save the table" in CliRunner().invoke(main, f"{command} --na Y=-9", text).output


def test_tables_and_sources_must_pair_off(tables):
    model = parse(TRANSPORT)
    with pytest.raises(ModelError, match=r"(?s):3:8: the source registry has no table.*help"):
        estimate(model, {"trial": tables["trial"]})
    with pytest.raises(DataError, match=r"(?s)no source regisrty.*did you mean registry"):
        estimate(model, {"trial": tables["trial"], "regisrty": tables["registry"]})
    with pytest.raises(ModelError, match="trial=FILE registry=FILE"):
        estimate(model, tables["trial"])
    with pytest.raises(ModelError, match="trial and registry have the same table"):
        estimate(model, dict.fromkeys(tables, tables["trial"]))
    with pytest.raises(DataError, match="did not measure Age, take it out of the `source` line"):
        estimate(model, tables | {"registry": tables["trial"][["Drug"]]})
    with pytest.raises(ModelError, match="with sources cannot have a censored time"):
        parse(f"{TRANSPORT}censored T when D=0")
    with pytest.raises(DataError, match="has no source trial"):
        estimate(parse("Age -> Y"), tables)
    with pytest.raises(ModelError, match=r"(?s):3:20: .*Aeg.*did you mean Age"):
        parse(TRANSPORT.replace("P(Age)", "P(Aeg)"))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda ages: ages + 1, {}, "Age has 2 in registry, but 0 in trial"),
        (lambda ages: ages.map({0: "no", 1: "yes"}), {}, "numbers in trial, but words in registry"),
        (lambda ages: ages.mask(ages.index == 3), {}, r"source registry: .*\n.*write Age\*"),
        (lambda ages: ages, {"cluster": "site"}, "no source's table has a column site"),
        (lambda ages: ages, {"where": "id=3"}, "source registry: .*one record"),
    ],
)
def test_tables_that_do_not_fit_are_refused(tables, change, options, message):
    registry = pd.DataFrame({"Age": change(tables["registry"].Age), "id": range(600)})
    with pytest.raises(DataError, match=message):
        estimate(parse(TRANSPORT), tables | {"registry": registry}, **options)


def test_the_two_worlds_of_a_no_give_each_source_the_same_law():
    model = parse("X -> Y, S; selection S; source a: P(X, Y | S=true); source b: P(X | do(Y)) "
                  "differs in X; query P(Y)")  # fmt: skip
    worlds = [choose_network(model, model.queries, world=world) for world in (1, 2)]
    for source in model.sources:
        first, second = (
            exact_table(source_networks(world, 0, 0.25)[source.name], source.columns).n
            for world in worlds
        )
        assert np.allclose(first / first.sum(), second / second.sum())


@pytest.mark.parametrize("command", ["falsify", "fit", "sensitivity"])
def test_other_commands_refuse_sources(command, tables):
    with pytest.raises(ModelError, match=f"{command} takes one table"):
        getattr(recoverable, command)(parse(TRANSPORT), tables)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_from_simulated_files_to_a_report(tmp_path, monkeypatch):
    """No row of these two has both the treatment and the outcome."""
    monkeypatch.chdir(tmp_path)
    model, files = CASES / "short_trial_long_cohort.mg", ["trial=a.csv", "cohort=b.csv"]
    query = ["-q", "P(Stroke=1 | do(Drug))"]
    assert "-o trial=FILE -o cohort=FILE" in run("simulate", model).output
    assert run("simulate", model, "-o", files[0], "-o", files[1]).exit_code == 0
    assert pd.read_csv("a.csv").equals(simulate(model)["trial"])
    found = json.loads(run("estimate", model, *files, *query, "--format", "json").stdout)
    assert run("report", model, *files, *query, "-o", "page.html").exit_code == 0
    page = Path("page.html").read_text("utf-8")
    assert f"{found['rows'][1]['estimate']:.4f}" in page
    assert "Drug assigned at random" in page
    assert "cohort: P(Age, Pressure, Stroke*)" in page
    for arguments, message in [
        (["estimate", model, files[0]], "the source cohort has no table"),
        (["estimate", model, "a.csv", "b.csv"], "write trial=FILE cohort=FILE"),
        (["estimate", model, *files, "--save-weights", "w.csv"], "takes one table"),
        (["falsify", model, *files], "only estimate and report take"),
        (["fit", model, *files], "fit takes one table"),
        (["advise", model], "advise takes one table"),
        (["impute", model, "a.csv", "-o", "c.csv"], "impute takes one table"),
        (["regress", model, "a.csv", "Pressure ~ Drug"], "regress takes one table"),
    ]:
        refused = run(*arguments)
        assert (refused.exit_code, message in refused.stderr) == (2, True), refused.output


def test_blanks_are_at_random_only_where_their_causes_are_measured():
    model = parse("X -> Y; missing Y given X; source a: P(X, Y*); source b: P(Y*); source c: P(Y)")
    found = [record.get("mechanism") for record in recoverable.facts(model).records()]
    assert found[:3] == ["MAR", "MNAR", None]


def test_a_drawing_has_a_node_for_a_source_that_differs():
    drawing = recoverable.draw(parse(TRANSPORT))
    assert ">trial<" in drawing.svg
    assert "source/.style" in drawing.tikz
    assert parse(drawing.dot).sources == drawing.model.sources


def test_dosearch_scripts_keep_the_sources():
    for problem in several_sources(0, 25):
        model = parse(f"{problem.text}query {problem.query}")
        again = parse(recoverable.convert(model, "dosearch"))
        assert (again.sources, again.caveat) == (model.sources, "")


def test_a_no_says_where_dosearch_assumes_more():
    script = r"""dosearch("p(y*, r_y)\np(x, y*, r_y | do(z))", "p(y)", "y -> r_y\nz -> x",
                 missing_data = "r_y : y")"""
    assert "share the table of r_y" in recoverable.check(parse(script)).note
