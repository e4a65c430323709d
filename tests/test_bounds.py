"""Bounds hold the truth, are as narrow as the graph allows, and say what they rest on."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from scipy.stats import binomtest

import recoverable
from benchmarks.bounds import EXACT, holds, studies
from benchmarks.generators import every_statement, selected_samples, trials
from recoverable.commands.simulate.truth import true_values
from recoverable.data.networks.network import coded, observed
from recoverable.data.networks.random import random_network
from recoverable.language.parse import parse_query
from recoverable.statistics.bounds import extremes, reduction
from recoverable.statistics.bounds.bounds import bound
from recoverable.tables.network import margin

CENSORED = "missing Y given Y"
SHADOW = "A -> Y; missing Y given Y"
TWO_BY_TWO = {"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1], "n": [80, 20, 30, 70]}


def estimate(text, data, query, **options):
    if "n" in data:
        options |= {"weights": "n", "weights_are": "counts"}
    model = recoverable.parse(text.replace("; ", "\n"))
    return recoverable.estimate(model, pd.DataFrame(data), query, **options)


def bounds(found):
    return found[["bound_low", "bound_high"]].to_numpy().ravel().tolist()


def intervals(found):
    return found[["low", "high"]].to_numpy().ravel().tolist()


def notes(found):
    return " ".join(found.attrs["notes"])


def two_arms(*counts):
    return {"A": [0, 0, 0, 1, 1, 1], "Y": [0, 1, None] * 2, "n": counts}


@pytest.fixture
def worst_case_only(monkeypatch):
    monkeypatch.setattr(reduction, "MOST_WORK", 0)


@pytest.mark.parametrize("counts", [(42, 18, 40), (50, 0, 3)])
def test_a_proportion_has_sharp_bounds_within_wilsons_intervals(counts):
    data = {"Y": [0, 1, None], "n": counts}
    found, total = estimate(f"variable Y: 0, 1; {CENSORED}", data, "P(Y=1)"), sum(counts)
    ends = counts[1], counts[1] + counts[2]
    assert found.attrs["sharp"] and bounds(found) == approx([end / total for end in ends])
    wilson = [binomtest(end, total).proportion_ci(method="wilson") for end in ends]
    assert intervals(found) == approx([wilson[0].low, wilson[1].high], abs=1e-3)


def test_a_confounder_that_decides_its_own_blanks():
    data = {
        "X": [0] * 4 + [1] * 4 + [None] * 4,
        "A": [0, 0, 1, 1] * 3,
        "Y": [0, 1] * 6,
        "n": [320, 80, 100, 70, 80, 55, 85, 130, 25, 15, 15, 25],
    }
    model = "X -> A, Y; A -> Y; missing X given X, A, Y"
    found = estimate(model, data, "P(Y=1 | do(A))", contrast="A=1,0")
    effect = found.attrs["contrast"]
    assert effect["bounds"] == approx([0.1859, 0.2439], abs=1e-4)
    assert effect["proved_bounds"] == approx([-0.35, 0.65])
    assert not found.attrs["sharp"] and "a search found" in notes(found)
    assert "shadow" not in notes(found)


def test_a_shadow_variable_closes_the_bounds_and_is_named():
    found = estimate(SHADOW, two_arms(630, 180, 190, 360, 360, 280), "P(Y=1 | A)", contrast="A=1,0")
    effect = found.attrs["contrast"]
    assert effect["bounds"] == approx([0.3, 0.3], abs=1e-4)
    assert effect["interval"] == approx([0.25, 0.35], abs=0.01)
    assert "shadow variable" in notes(found) and "-0.01 to 0.46" in notes(found)


def test_a_shadow_that_is_unrelated_reveals_nothing():
    found = estimate(SHADOW, two_arms(*[500, 200, 300] * 2), "P(Y=1)")
    assert bounds(found) == approx([0.2, 0.5]) and "shadow" not in notes(found)


def test_a_weak_shadow_leaves_a_wide_interval():
    found = estimate(SHADOW, two_arms(504, 196, 300, 495, 203, 302), "P(Y=1)")
    assert np.ptp(bounds(found)) < 0.001 and np.ptp(intervals(found)) > 0.3


def test_a_difference_fills_each_blank_once():
    data = {"A": [0, 0, 1, 1, None], "Y": [0, 1, 0, 1, None], "n": [20, 15, 15, 20, 30]}
    model = "A -> Y; missing A, Y as M_v given A, Y"
    found = estimate(model, data, "P(Y=1 | A)", contrast="A=1,0")
    assert found.attrs["contrast"]["bounds"] == approx([-0.2, 0.4], abs=1e-4)
    assert not found.attrs["sharp"]


def test_a_confounded_treatment_has_the_natural_bounds():
    found = estimate("X -> Y; X <-> Y", TWO_BY_TWO, "P(Y=1 | do(X))", contrast="X=1,0")
    assert found.attrs["sharp"] and bounds(found) == approx([0.1, 0.6, 0.35, 0.85])
    assert found.attrs["contrast"]["bounds"] == approx([-0.25, 0.75])


def test_an_instrument_gives_the_published_bounds():
    """Vitamin A in Sumatra (Sommer and Zeger 1991), as Balke and Pearl (1997) bound it."""
    data = {"Z": [0, 0, 1, 1, 1, 1], "X": [0, 0, 0, 0, 1, 1], "Y": [0, 1] * 3}
    data["n"] = [74, 11514, 34, 2385, 12, 9663]
    found = estimate("Z -> X -> Y; X <-> Y", data, "P(Y=1 | do(X))", contrast="X=1,0")
    assert found.attrs["contrast"]["bounds"] == approx([-0.1946, 0.0054], abs=1e-4)


def test_volunteers_may_be_any_mixture_of_their_strata():
    found = estimate("X -> Y, S; selection S", TWO_BY_TWO, "P(Y=1)")
    assert bounds(found) == approx([0.2, 0.7], abs=1e-3)
    assert bounds(estimate("Y -> S; X -> Y; X -> S; selection S", TWO_BY_TWO, "P(Y=1)")) == [0, 1]


def test_a_population_table_narrows_the_bounds():
    data = {"X": [0, 0, 0, 1, 1, 1], "Y": [0, 1, None] * 2, "n": [70, 20, 10, 20, 60, 20]}
    model = "X -> Y, S; selection S; population X; missing Y given X, Y"
    table = pd.DataFrame({"X": [0, 1], "share": [0.75, 0.25]})
    found = estimate(model, data, "P(Y=1)", population=table, population_counts="share")
    assert found.attrs["sharp"] and bounds(found) == approx([0.3, 0.425])


def test_an_odds_ratio():
    model, data = "A -> Y; missing Y given A, Y", two_arms(60, 20, 20, 30, 60, 10)
    found = estimate(model, data, "OR(Y, A)")
    assert bounds(found) == approx([(60 / 40) / (40 / 60), (70 / 30) / (20 / 80)])
    found = estimate("X -> Y; X, Y -> S; selection S", TWO_BY_TWO, "OR(Y, X)")
    assert found.bound_low.tolist() == [0] and not np.isfinite(found.bound_high).any()


def test_data_that_contradict_the_graph_are_said_to():
    found = estimate(SHADOW, two_arms(400, 400, 0, 100, 200, 500), "P(Y=1 | A)")
    assert "contradict the graph" in notes(found)
    assert bounds(found) == approx([0.5, 0.5, 0.25, 0.875]) and not found.attrs["sharp"]


def test_a_failed_search_leaves_the_worst_case(monkeypatch):
    descend = extremes.descend

    def astray(landscape, goals, starts, penalty, radius):
        reached = descend(landscape, goals, starts, penalty, radius)
        return reached if radius is None else reached._replace(residuals=reached.residuals + 1)

    monkeypatch.setattr(extremes, "descend", astray)
    found = estimate(SHADOW, two_arms(630, 180, 190, 360, 360, 280), "P(Y=1 | A)")
    assert bounds(found) == approx([0.18, 0.37, 0.36, 0.64]) and not found.attrs["sharp"]


def test_blanks_may_hide_a_level_that_nobody_shows():
    found = estimate(CENSORED, {"Y": ["yes", None], "n": [60, 40]}, "P(Y)")
    assert bounds(found) == approx([0.6, 1])


@pytest.mark.parametrize("method", ["graph", "worst case"])
def test_clusters_of_copies_count_once(method, request):
    if method == "worst case":
        request.getfixturevalue("worst_case_only")
    table = pd.DataFrame(two_arms(63, 18, 19, 36, 36, 28))
    people = table.loc[table.index.repeat(table.pop("n"))].assign(home=range(200))
    once = estimate(SHADOW, people, "P(Y=1 | A)")
    copied = estimate(SHADOW, pd.concat([people] * 9), "P(Y=1 | A)", cluster="home")
    assert once.attrs["bounds_method"] == method
    assert intervals(copied) == approx(intervals(once), abs=0.01)


def test_a_skipped_question_is_known():
    data = {"Ever": ["no", "yes", "yes", "yes"], "Now": [None, "no", "yes", None]}
    model = "missing Now given Now; skipped Now=no when Ever=no"
    found = estimate(model, data | {"n": [50, 20, 20, 10]}, "P(Now=yes)")
    assert found.attrs["sharp"] and bounds(found) == approx([0.2, 0.3])


def test_the_classes_of_a_cut_are_not_taken_for_the_number():
    """Within a class the number may still decide its blanks, so the arm is no shadow of it."""
    rng = np.random.default_rng(0)
    arm = rng.integers(2, size=5000)
    score = rng.normal(arm * 1.5)
    data = {"A": arm, "Y": np.where(np.abs(score - 2) < 0.3, np.nan, score)}
    found = estimate(SHADOW, data, "P(Y | A=1)", cut="Y=0.5")
    truth = (score[arm == 1] < 0.5).mean()
    assert found.bound_low.iloc[0] - 1e-9 <= truth <= found.bound_high.iloc[0] - 0.1


def test_a_numeric_outcome_is_bounded_through_the_classes_around_it():
    data = {"X": np.repeat([0, 1], 50), "Y": np.r_[np.linspace(1, 3, 50), np.linspace(4, 8, 50)]}
    found = estimate("X -> Y, S; selection S", data, "E[Y]", range="Y=0:10")
    assert bounds(found) == approx([2, 6], abs=0.01)


def test_a_mean_needs_a_range():
    data = {"Y": [*np.linspace(0, 10, 60), *[None] * 40]}
    without = estimate(CENSORED, data, "E[Y]")
    assert np.isnan(bounds(without)).all() and "--range Y=LOW:HIGH" in notes(without)
    found = estimate(CENSORED, data, "E[Y]", range="Y=-5:20")
    assert found.attrs["sharp"] and bounds(found) == approx([1, 11])


def test_a_blank_condition_is_filled_in_where_it_moves_the_mean():
    data = {"X": [0, 1, 1, None, None, None], "Y": [5.5, 4, 6, 1, 4.5, 9]}
    data = pd.concat([pd.DataFrame(data)] * 5)
    found = estimate("X -> Y; missing X given X, Y", data, "E[Y | X=1]", range="Y=0:100")
    assert bounds(found) == approx([11 / 3, 19 / 3])


def test_a_few_blank_confounders_cost_only_their_share():
    rng = np.random.default_rng(0)
    age, income = rng.normal(size=(2, 3000))
    treated = rng.random(3000) < expit(age + income / 2)
    gain = np.clip(3 * treated + 2 * age + income + rng.normal(size=3000), -20, 20)
    data = {"Age": age, "A": treated * 1, "Income": np.where(income > 1.75, np.nan, income)}
    data["Y"] = np.where(rng.random(3000) < expit(age - 2), np.nan, gain)
    model = "Age, Income -> A, Y; A -> Y; missing Income given Income; missing Y given Age"
    found = estimate(model, data, "E[Y | do(A)]", contrast="A=1,0", range="Y=-20:20")
    low, high = found.attrs["contrast"]["bounds"]
    assert low < 3 < high < low + 0.06 * 40
    assert "worst and the best case for the blanks of Income." in notes(found)


def test_only_the_visit_that_decides_its_own_blanks_is_filled_in():
    rng = np.random.default_rng(0)
    first = rng.uniform(0, 10, 4000)
    last = first / 2 + rng.uniform(0, 5, 4000)
    early, late = rng.random(4000) < expit((first - 6) / 2), last > 8.4
    data = {"Y0": first, "Y1": np.where(early, np.nan, first + rng.normal(size=4000))}
    data["Y2"] = np.where(early | late, np.nan, last)
    model = "timeline Y0 -> Y1 -> Y2; dropout Y1, Y2 given Y0; Y2 -> M_Y2"
    found = estimate(model, data, "E[Y2]", range="Y2=0:10")
    assert bounds(found) == approx([np.where(late, end, last).mean() for end in (0, 10)], abs=0.15)


def exact_sample(network):
    def table(names, **held):
        cells = margin(network.tables, [*names, *held], at=held).cells
        codes = dict(zip(names, np.indices(cells.shape).reshape(len(names), -1), strict=True))
        codes = observed(model, codes) if names is everything else codes
        found = coded({name: network.levels[name] for name in names}, codes, cells.ravel() * 1e9)
        return found.where(found.counts > 0)

    model = network.model
    everything = model.variables + model.indicators
    selected = {model.selection: 1} if model.selection else {}
    return replace(table(everything, **selected), populations=tuple(map(table, model.population)))


def exact_problems(family, seed, count):
    """Any verdict will do: where there is a formula, the bounds must hold its value."""
    rng = np.random.default_rng(seed)
    for problem in islice((p for p in family(seed, 10**5) if len(p.variables) <= 5), count):
        model = recoverable.parse(problem.text)
        query = parse_query(model, problem.query)
        levels = {name: "012"[: rng.integers(2, 4)] for name in model.variables}
        model = replace(model, levels={name: tuple(own) for name, own in levels.items()})
        network = random_network(model, int(rng.integers(2**30)))
        values = true_values(network, query)
        values = [values[place] for place in rng.integers(len(values), size=2)]
        cells = [{n: network.levels[n].index(at) for n, at in one.at.items()} for one in values]
        pairs = [] if query.odds_ratio else [(0, 1)]
        truths = [one.truth for one in values] + [values[0].truth - values[1].truth] * len(pairs)
        yield problem, bound(model, query, exact_sample(network), cells, pairs), truths


def assert_hold_the_truth(problem, found, truths):
    for one, truth in zip(found.cells + found.contrasts, truths, strict=True):
        if not np.isnan(truth):
            assert one.bounds[0] - 1e-9 <= truth <= one.bounds[1] + 1e-9, problem
            assert one.interval[0] <= one.bounds[0] and one.bounds[1] <= one.interval[1], problem


@pytest.mark.parametrize("family", [every_statement, selected_samples, trials])
def test_the_worst_case_holds_the_truth(family, worst_case_only):
    for solved in exact_problems(family, 0, 60):
        assert_hold_the_truth(*solved)


def test_a_part_of_a_graph_gives_bounds_that_hold_the_truth(monkeypatch):
    monkeypatch.setattr(reduction, "MOST_WORK", 5e6)
    solved = list(exact_problems(every_statement, 1, 14))
    assert sum("alone" in " ".join(found.notes) for _, found, _ in solved) > 0
    for one in solved:
        assert_hold_the_truth(*one)


def test_the_search_agrees_with_another_optimiser():
    rng = np.random.default_rng(0)
    for study in islice((s for s in studies(0) if len(s.problem.confounded) < 2), 4):
        ends = study.ends(study.bounds(EXACT, rng)[0])
        assert holds(ends, study.truths[:, None]).all()
        assert ends[-1] == approx(study.reference(ends[-1], rng), abs=0.005), study.problem
