import json
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit

from benchmarks.departures import DESIGNS
from recoverable import DataError, ModelError, estimate, parse, report, sensitivity
from recoverable.cli import main

SELF_CENSORING = "X -> Y; missing Y given X, Y; query P(Y)"
TRIAL = "timeline A, Y0 -> Y1 -> Y2 -> Y; dropout Y1, Y2, Y given A, Y0; query E[Y | do(A)]"
COUNTS = {"weights": "n", "weights_are": "counts"}


def blanks_in_one_stratum():
    rows = [(0, "yes")] * 10 + [(0, "no")] * 40 + [(1, "yes")] * 8 + [(1, "no")] * 2
    return pd.DataFrame(rows + [(1, None)] * 40, columns=["X", "Y"])


def exact_study(model, odds, seed):
    """The law of a random binary model as counts, and the effect of A on Y. Each variable in
    `odds` multiplies the odds of its own blank by that much.
    """
    rng, graph = np.random.default_rng(seed), model.graph
    nodes = list(nx.topological_sort(graph))
    rows = pd.DataFrame(product((0, 1), repeat=len(nodes)), columns=nodes)
    own = {model.indicator_of[name]: name for name in odds}
    chances = {}
    for node in nodes:
        causes = [cause for cause in graph.pred[node] if cause != own.get(node)]
        strata = rows[causes].to_numpy() @ 2 ** np.arange(len(causes))
        log_odds = rng.uniform(-1.3, 1.3, 2 ** len(causes))[strata.astype(int)]
        if node in own:
            log_odds = log_odds - 0.7 + np.log(odds[own[node]]) * rows[own[node]]
        forced = rows[[tail for tail, head in model.implications if head == node]].any(axis=1)
        chance = np.where(forced, 1, expit(log_odds))
        chances[node] = np.where(rows[node], chance, 1 - chance)
    others = np.prod([chances[node] for node in nodes if node != "A"], axis=0)
    table = rows[list(model.variables)].assign(n=np.round(others * chances["A"] * 1e9))
    for name, indicator in model.indicator_of.items():
        table[name] = table[name].mask(rows[indicator] == 1)
    return table[table.n > 0], float(others @ (rows.Y * (2 * rows.A - 1)))


@pytest.fixture(scope="module")
def trial():
    return DESIGNS["dropout, last visit"].table(1, False, 600)


def test_odds_on_a_table_that_can_be_worked_by_hand():
    found = sensitivity(parse(SELF_CENSORING), blanks_in_one_stratum(), odds="Y=yes", by="0.25,1,2")
    # Of 100, 18 are seen to say yes, and 40 are blank where the odds of yes are 4.
    expected = [0.18 + 0.4 * 4 * by / (1 + 4 * by) for by in (0.25, 1, 2)]
    assert [point.estimate for point in found.points] == pytest.approx(expected, abs=1e-5)
    assert found.replaced == ("Y -> M_Y",) and found.tipping.interval is None


@pytest.mark.parametrize(
    ("blanks", "odds"),
    [
        ("missing Y given Y, A, C", {"Y": 3}),
        ("missing Y given Y, D", {"Y": 0.2}),
        ("missing C given C, A, Y", {"C": 4}),
        ("missing C given C; missing Y given A, D", {"C": 4}),
        ("missing A given A, Y", {"A": 0.3}),
        ("missing A given A, D; missing C given Y", {"A": 3}),
        ("missing Y given Y, A; missing C given Y", {"Y": 3}),
        ("missing C given C, D; missing Y given Y, C", {"C": 3, "Y": 3}),
        ("A -> L -> Y; dropout L, Y given A, C; L -> M_L; Y -> M_Y", {"L": 3, "Y": 3}),
    ],
)
def test_the_true_odds_give_the_true_effect(blanks, odds):
    model = parse(f"D -> C, A; C -> A, Y; A -> Y; {blanks}; query P(Y=1 | do(A))")
    table, truth = exact_study(model, odds, len(blanks))
    found = sensitivity(model, table, by=max(odds.values()), first_blank=True, **COUNTS)
    assert set(found.departure.names) == odds.keys()
    assert found.points[0].estimate == pytest.approx(truth, abs=3e-4)
    assert found.departures.baseline.estimate != pytest.approx(truth, abs=3e-4)


@pytest.mark.parametrize("name", DESIGNS)
def test_the_true_departure_finds_the_truth_and_none_gives_the_estimate(name):
    design = DESIGNS[name]
    table = design.table(7, True, 4000)
    found = sensitivity(parse(design.model), table, contrast="A=1,0", **design.options)
    (point,) = found.points
    assert abs(point.estimate - design.truth(7, True)) < 0.75 * np.ptp(point.interval)
    plain = estimate(found.answer.model, table, contrast="A=1,0").attrs["contrast"]
    assert found.departures.baseline.estimate == pytest.approx(plain["difference"], abs=0.2)


def test_a_shift_in_one_arm_moves_the_effect_by_the_share_missing_until_it_tips(trial):
    model, options = parse(TRIAL), {"shift": "Y", "only": "A=1"}
    found = sensitivity(model, trial, by=[0, 1], **options)
    slope = found.points[1].estimate - found.points[0].estimate
    assert slope == pytest.approx(trial.Y[trial.A == 1].isna().mean(), abs=0.03)
    tips = found.tipping.interval, found.tipping.estimate
    at_interval, at_estimate = sensitivity(model, trial, by=tips, **options).points
    assert (at_interval.interval[0], at_estimate.estimate) == pytest.approx((0, 0), abs=1e-4)
    assert f"reaches 0 at a shift of {tips[0]:.3g}" in " ".join(str(found).split())


def test_jumping_to_the_reference_costs_more_than_copying_it(trial):
    found = sensitivity(parse(TRIAL), trial, reference="A=0")
    jump, copy = found.points
    assert 0 < jump.estimate < copy.estimate < found.departures.baseline.estimate
    on_top = sensitivity(parse(TRIAL), trial, reference="A=0", assume="jump", shift="Y", by=[0, 1])
    assert on_top.points[0].estimate == pytest.approx(jump.estimate)
    in_the_reference = sensitivity(parse(TRIAL), trial, "E[Y | do(A=0)]", reference="A=0")
    assert {p.estimate for p in in_the_reference.points} == {
        in_the_reference.departures.baseline.estimate
    }


@pytest.mark.parametrize("name", ["confounder, odds", "confounder, shift"])
def test_a_long_curve_agrees_with_its_points_fitted_one_by_one(name):
    design = DESIGNS[name]
    model, table = parse(design.model), design.table(2, True, 1000)
    span = "0.1:10:20" if "odds" in design.options else "-1:1:20"
    points = sensitivity(model, table, **design.options | {"by": span}).points[2::5]
    alone = sensitivity(model, table, **design.options | {"by": [p.by for p in points]}).points
    for one, other in zip(points, alone, strict=True):
        assert one.interval == pytest.approx(other.interval, abs=np.ptp(other.interval) / 40)


@pytest.mark.parametrize("name", ["outcome, odds in one arm", "confounder, odds"])
def test_a_grid_has_each_arm_alone_on_its_axes_and_everyone_on_its_diagonal(name):
    design = DESIGNS[name]
    model, table = parse(design.model), design.table(3, False, 1000)

    def at(**where):
        found = sensitivity(model, table, odds=design.options["odds"], by=[1, 3], **where)
        return {point.by: point.estimate for point in found.points}

    grid = at(each="A")
    assert grid[3, 1] == pytest.approx(at(only="A=1")[3], abs=1e-3)
    assert grid[3, 3] == pytest.approx(at()[3], abs=5e-3)


def test_with_no_option_the_outcome_departs_in_everyone_and_in_each_arm(trial):
    found = sensitivity(parse(TRIAL), trial).to_dict()
    assert found["departure"]["variables"] == {"Y": None}
    assert [sweep["group"] for sweep in found["by_group"]] == ["A=1", "A=0"]
    reach = max(point["by"] for point in found["points"])
    assert reach >= 0.8 * found["yardstick"]["spread"] == pytest.approx(0.8, abs=0.15)


def test_a_score_with_few_values_shifts_if_its_mean_is_asked(trial):
    scores = trial.assign(Y=trial.Y.round().clip(0, 3))
    assert not sensitivity(parse(TRIAL), scores, by=1).departure.in_odds
    assert sensitivity(parse(TRIAL), scores, "P(Y=3 | do(A))", by=2).departure.in_odds


def test_a_confounder_with_few_blanks_moves_the_effect_little():
    table = DESIGNS["confounder, shift"].table(4, False)
    blank = table.index[table.C.isna()]
    table = table.drop(blank[50:])
    found = sensitivity(parse(DESIGNS["confounder, shift"].model), table)
    estimates = [point.estimate for point in found.points]
    assert found.replaced == ("C -> M_C",) and found.tipping.estimate is None
    assert 0 < np.ptp(estimates) < np.ptp(found.departures.baseline.interval) / 2


def test_a_shift_past_the_seen_values_has_no_estimate():
    design = DESIGNS["confounder, shift"]
    found = sensitivity(parse(design.model), design.table(4, False, 500), by=[0.5, 50])
    assert [point.estimate is None for point in found.points] == [False, True]


def test_the_edges_that_remain_are_named():
    model = parse("C -> A, Y; A -> Y; missing C given C; missing Y given Y; query P(Y | do(A))")
    table, _ = exact_study(model, {}, 0)
    found = sensitivity(model, table, odds="Y=1", **COUNTS)
    assert found.remain == ("C -> M_C",) and not found.points
    assert "remain: C -> M_C" in str(found)


@pytest.mark.parametrize(
    "blanks",
    [
        "missing Y given Y, A; missing A; M_Y -> M_A",
        "missing Y given Y, C; missing C given Y",
    ],
)
def test_no_number_is_given_where_the_weights_cannot_be_learned(blanks):
    model = parse(f"C -> A; A -> Y; {blanks}; query P(Y=1 | do(A))")
    with pytest.raises(DataError, match="compares people alike"):
        sensitivity(model, exact_study(model, {"Y": 3}, 0)[0], odds="Y=1", **COUNTS)


def test_a_hidden_cause_of_the_blank_is_a_departure_too():
    found = sensitivity(parse("X -> Y, M_Y; Y <-> M_Y"), blanks_in_one_stratum(), "P(Y)", by=0.25)
    assert found.points[0].estimate == pytest.approx(0.38, abs=1e-5)


def test_the_yardstick_finds_the_strongest_seen_cause():
    rng = np.random.default_rng(0)
    weak, strong = rng.normal(size=(2, 20_000))
    y = np.where(rng.random(20_000) < expit(0.2 * weak + np.log(2) * strong), np.nan, weak + strong)
    table = pd.DataFrame({"W": weak, "S": 10 * strong, "Y": y + 3 * rng.normal(size=20_000)})
    scale = sensitivity(parse("W, S -> Y, M_Y"), table, "E[Y]").departures.yardstick
    assert (scale.cause, scale.odds, scale.spread) == (
        "S",
        pytest.approx(2, abs=0.1),
        pytest.approx(3, abs=0.1),
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shift": "Y0"}, "never missing"),
        ({"shift": "Z"}, "not a variable"),
        ({"shift": "Y", "odds": "Y1"}, "not both"),
        ({"odds": "Y", "by": "0,2"}, "above 0"),
        ({"by": "1:x"}, "takes numbers"),
        ({"by": "0:1:9999"}, "up to 201"),
        ({"by": [float("nan")]}, "takes numbers"),
        ({"only": "Y0=1"}, "needs classes"),
        ({"only": "A=7"}, "never 7"),
        ({"assume": "jump"}, "reference="),
        ({"reference": "A=0", "by": 1}, "no dial"),
        ({"query": "joint"}, "one mean or probability"),
        ({"query": "E[Y | Y0]"}, "follows one number"),
        ({"query": "E[Y0]"}, "is ever missing"),
    ],
)
def test_bad_options_are_explained(trial, options, message):
    with pytest.raises(DataError, match=message):
        sensitivity(parse(TRIAL), trial, **options)


def test_the_command_prints_json_and_plots(tmp_path, trial):
    (tmp_path / "m.mg").write_text(TRIAL)
    trial.to_csv(tmp_path / "t.csv", index=False)
    files = ["sensitivity", str(tmp_path / "m.mg"), str(tmp_path / "t.csv")]
    plot = tmp_path / "grid.svg"
    more = ["--each", "A", "--by", "-3:3:3", "--format", "json", "--plot", str(plot)]
    found = json.loads(CliRunner().invoke(main, files + more).stdout)
    assert [point["by"] for point in found["points"]][:2] == [[-3, -3], [-3, 0]]
    assert "the 95% interval holds 0" in plot.read_text()
    with pytest.raises(ModelError, match="not a type of plot"):
        sensitivity(*files[1:], plot=tmp_path / "t.txt")


def test_the_report_has_the_curve_and_takes_the_options(trial):
    html = report(parse(TRIAL), trial).html
    assert "If the missing differ from the seen" in html and "shift in missing Y</text>" in html
    assert "jump to A=0" in report(parse(TRIAL), trial, reference="A=0").html


def test_the_level_sets_the_intervals_and_their_name(trial, tmp_path):
    model, options = parse(TRIAL), {"contrast": "A=1,0", "level": 0.8}
    found = sensitivity(model, trial, shift="Y", by=[0], **options)
    wanted = estimate(model, trial, **options).attrs["contrast"]["interval"]
    assert found.points[0].interval == pytest.approx(wanted, abs=0.02)
    assert "80% interval" in str(found) and "95%" not in str(found)
    trial.to_csv(tmp_path / "trial.csv", index=False)
    arguments = ["-", str(tmp_path / "trial.csv"), "--level", "0.8", "--format", "json"]
    printed = CliRunner().invoke(main, ["sensitivity", *arguments], input=TRIAL).stdout
    assert json.loads(printed)["level"] == 0.8
