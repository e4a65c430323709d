import json
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from scipy.special import expit

from benchmarks.departures import DESIGNS
from recoverable import DataError, ModelError, estimate, impute, parse, regress, report, sensitivity
from recoverable.cli import main

SELF_CENSORING = "X -> Y; missing Y given X, Y; query P(Y)"
TRIAL = "timeline A, Y0 -> Y1 -> Y2 -> Y; dropout Y1, Y2, Y given A, Y0; query E[Y | do(A)]"
VISITS = "timeline A, Y0 -> Y1 -> Y2 -> Y3; missing Y1, Y2, Y3 at random; query E[Y3 | do(A)]"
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
    table = rows[list(model.variables)].assign(n=np.round(others * chances["A"] * 1e4))
    for name, indicator in model.indicator_of.items():
        table[name] = table[name].mask(rows[indicator] == 1)
    return table[table.n > 0], float(others @ (rows.Y * (2 * rows.A - 1)))


@pytest.fixture(scope="module")
def trial():
    return DESIGNS["dropout, last visit"].table(1, False, 600)


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    arm, own = rng.integers(2, size=500), rng.normal(size=500)
    scores = {f"Y{visit}": own + 0.3 * visit * arm + rng.normal(size=500) for visit in range(4)}
    table = pd.DataFrame({"A": arm, **scores})
    table.iloc[:, 2:] = table.iloc[:, 2:].mask(rng.random((500, 3)) < 0.35)
    return table


def test_odds_on_a_table_that_can_be_worked_by_hand():
    found = sensitivity(parse(SELF_CENSORING), blanks_in_one_stratum(), odds="Y=yes", by="0.25,1,2")
    # Of 100, 18 are seen to say yes, and 40 are blank where the odds of yes are 4.
    expected = [0.18 + 0.4 * 4 * by / (1 + 4 * by) for by in (0.25, 1, 2)]
    assert [point.estimate for point in found.points] == pytest.approx(expected, abs=0.015)
    assert found.replaced == ("Y -> M_Y",) and found.tipping.interval is None


@pytest.mark.parametrize(
    ("blanks", "odds"),
    [
        ("missing Y given Y, A, C", {"Y": 3}),
        ("missing C given C, A, Y", {"C": 4}),
        ("missing Y given Y, A; missing A; M_Y -> M_A", {"Y": 3}),
    ],
)
def test_the_true_odds_give_the_true_effect(blanks, odds):
    model = parse(f"D -> C, A; C -> A, Y; A -> Y; {blanks}; query P(Y=1 | do(A))")
    table, truth = exact_study(model, odds, len(blanks))
    found = sensitivity(model, table, by=max(odds.values()), **COUNTS)
    assert set(found.departure.names) == odds.keys()
    error, ignored = (one.estimate - truth for one in (*found.points, found.departures.baseline))
    assert abs(error) < abs(ignored) / 2


@pytest.mark.parametrize("name", DESIGNS)
def test_the_true_departure_finds_the_truth_and_none_gives_the_estimate(name):
    design = DESIGNS[name]
    table = design.table(8, False, 1500)
    found = sensitivity(parse(design.model), table, contrast="A=1,0", **design.options)
    (point,) = found.points
    assert abs(point.estimate - design.truth(8, False)) < 0.75 * np.ptp(point.interval)
    if name in ("outcome, shift", "confounder, odds"):
        plain = estimate(found.answer.model, table, contrast="A=1,0").attrs["contrast"]
        assert found.departures.baseline.estimate == pytest.approx(plain["difference"])
        assert found.departures.baseline.interval == pytest.approx(plain["interval"])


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
    for point in in_the_reference.points:
        assert point.estimate == pytest.approx(
            in_the_reference.departures.baseline.estimate, abs=0.005
        )


def test_a_long_curve_agrees_with_its_points_fitted_one_by_one():
    design = DESIGNS["outcome, odds in one arm"]
    model, table = parse(design.model), design.table(2, False, 300)
    points = sensitivity(model, table, **design.options | {"by": "0.1:10:20"}).points[2::13]
    alone = sensitivity(model, table, **design.options | {"by": [p.by for p in points]}).points
    for one, other in zip(points, alone, strict=True):
        assert one.interval == pytest.approx(other.interval, abs=np.ptp(other.interval) / 20)


def test_a_grid_has_each_arm_alone_on_its_axes_and_everyone_on_its_diagonal(trial):
    def at(**where):
        found = sensitivity(parse(TRIAL), trial, shift="Y", by=[0, 2], **where)
        return {point.by: point.estimate for point in found.points}

    grid = at(each="A")
    assert grid[2, 0] == pytest.approx(at(only="A=1")[2])
    assert grid[2, 2] == pytest.approx(at()[2], abs=0.01)


def test_a_shift_reaches_every_blank_where_people_come_back(visits):
    found = sensitivity(parse(VISITS), visits, shift="Y3", only="A=1", by=[0, 5])
    slope = (found.points[1].estimate - found.points[0].estimate) / 5
    assert slope == pytest.approx(visits.Y3[visits.A == 1].isna().mean(), abs=0.02)


def test_a_missed_visit_is_not_leaving(visits):
    plain, jump = (
        impute(parse(VISITS), visits, m=2, **more)[0] for more in ({}, {"reference": "A=0"})
    )
    has_left = visits.Y3.isna() & (visits.A == 1)
    assert (jump.Y3 != plain.Y3).equals(has_left)
    assert (jump.Y2 != plain.Y2).equals(has_left & visits.Y2.isna())


def test_jumping_leaves_the_effect_to_those_who_stay_and_narrows_its_interval(visits):
    options = {"regress": "Y3 ~ A + Y0", "term": "A", "reference": "A=0", "assume": "jump"}
    found = sensitivity(parse(VISITS), visits, **options)
    baseline, (jump,) = found.departures.baseline, found.points
    staying = visits.Y3[visits.A == 1].notna().mean()
    assert jump.estimate == pytest.approx(staying * baseline.estimate, rel=0.05)
    assert np.ptp(jump.interval) == pytest.approx(staying * np.ptp(baseline.interval), rel=0.2)


def test_a_coefficient_starts_at_regress_and_moves_as_in_the_imputed_tables(trial):
    model, formula, departure = parse(TRIAL), "Y ~ A + Y0", {"shift": "Y", "only": "A=1"}
    start, moved = sensitivity(
        model, trial, regress=formula, term="A", by=[0, 2], **departure
    ).points
    plain = regress(model, trial, formula).loc["A"]
    assert (start.estimate, *start.interval) == pytest.approx([*plain[["estimate", "low", "high"]]])
    tables = impute(model, trial, by=2, **departure)
    pooled = tables.pool(lambda table: smf.ols(formula, table).fit()).loc["A"]
    assert moved.estimate == pytest.approx(pooled.estimate, abs=pooled.standard_error / 2)
    assert np.ptp(moved.interval) == pytest.approx(pooled.high - pooled.low, rel=0.2)


def test_a_departure_lets_a_variable_that_decides_its_blanks_be_imputed():
    model, table = parse(SELF_CENSORING), blanks_in_one_stratum()
    with pytest.raises(DataError, match="Y -> M_Y"):
        impute(model, table)
    tables = impute(model, table, m=100, odds="Y=yes", by=0.25)
    assert np.mean([(one.Y == "yes").mean() for one in tables]) == pytest.approx(0.38, abs=0.03)
    assert "The departure stands for Y -> M_Y." in tables.notes
    with pytest.raises(DataError, match="one amount"):
        impute(model, table, odds="Y=yes", by=[1, 2])


def test_departed_tables_keep_forced_values_and_whole_numbers():
    rng = np.random.default_rng(0)
    ever = rng.random(400) < 0.5
    table = pd.DataFrame({"Ever": 1.0 * ever, "Packs": ever * (3.0 + rng.poisson(9, 400))})
    table[rng.random(400) < 0.3] = np.nan
    model = parse("Ever=0 => Packs=0; missing Ever; missing Packs")
    for options in ({"odds": "Ever=1", "by": 0.2}, {"shift": "Packs", "by": 1.5}):
        filled = impute(model, table, m=2, **options)[1]
        assert (filled.Packs == 0).equals(filled.Ever == 0) and not (filled.Packs % 1).any()


def test_nobody_departs_where_the_graph_switches_the_edge_off():
    rng = np.random.default_rng(0)
    x, called = rng.normal(size=1500), rng.random(1500) < 0.5
    blank = rng.random(1500) < np.where(called, 0.2, 0.6)
    y = x + rng.normal(size=1500) + 2 * ~called * (blank - 0.6)
    table = pd.DataFrame({"X": x, "Called": 1 * called, "Y": np.where(blank, np.nan, y)})
    model = parse("X -> Y, Called, M_Y; Y -> M_Y unless Called=1")
    found = sensitivity(model, table, "E[Y]", shift="Y", by=2)
    assert found.points[0].estimate == pytest.approx(y.mean(), abs=0.07)
    assert "the data themselves settle" in found.notes[0]


def test_the_report_sets_imputed_beside_seen_values(visits):
    html = report(parse(VISITS), visits[:200], by=1).html
    assert "Imputed beside seen values" in html and f"{visits.Y2[:200].mean():.2f} (SD" in html


def test_later_visits_carry_the_shift_of_a_score_with_few_values(trial):
    scores = trial.assign(Y2=(trial.Y2 + 2).round().clip(0, 4))
    plain, moved = (impute(parse(TRIAL), scores, m=2, shift="Y2", by=by)[0] for by in (0, 0.5))
    assert (moved.Y - plain.Y)[scores.Y2.isna()].mean() == pytest.approx(0.25, abs=0.12)


def test_a_table_with_no_blanks_has_nothing_to_depart(trial):
    with pytest.raises(DataError, match="nothing departs"):
        sensitivity(parse(TRIAL), trial.dropna(), complete="Y1,Y2,Y")


def test_a_range_follows_the_shifted_values(trial):
    found = sensitivity(parse(TRIAL), trial, "P(Y > 0)", shift="Y", by=[-2, 2])
    low, high = (point.estimate for point in found.points)
    assert low < found.departures.baseline.estimate < high < low + trial.Y.isna().mean()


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
    table = DESIGNS["confounder, shift"].table(4, False, 800)
    blank = table.index[table.C.isna()]
    table = table.drop(blank[20:])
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


def test_a_hidden_cause_of_the_blank_is_a_departure_too():
    found = sensitivity(parse("X -> Y, M_Y; Y <-> M_Y"), blanks_in_one_stratum(), "P(Y)", by=0.25)
    assert found.points[0].estimate == pytest.approx(0.38, abs=0.015)


def test_the_yardstick_finds_the_strongest_seen_cause():
    rng = np.random.default_rng(0)
    weak, strong = rng.normal(size=(2, 5000))
    y = np.where(rng.random(5000) < expit(0.2 * weak + np.log(2) * strong), np.nan, weak + strong)
    table = pd.DataFrame({"W": weak, "S": 10 * strong, "Y": y + 3 * rng.normal(size=5000)})
    scale = sensitivity(parse("W, S -> Y, M_Y"), table, "E[Y]").departures.yardstick
    assert (scale.cause, scale.odds, scale.spread) == (
        "S",
        pytest.approx(2, abs=0.15),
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
        ({"reference": "A=0", "by": 1}, "no amount"),
        ({"regress": "Y ~ A"}, "needs both"),
        ({"regress": "Y ~ A", "term": "B"}, "it has Intercept, A"),
        ({"query": "median[Y]"}, "no quantile"),
        ({"query": "joint"}, "one mean or probability"),
        ({"query": "E[Y | Y0]"}, "follows one number"),
        ({"query": "E[Y0]"}, "a departure moves only those"),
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


@pytest.mark.parametrize(("design", "count"), [("stratum", 4), ("cluster", 50)])
def test_the_true_odds_give_the_truth_where_the_design_predicts_the_class(design, count):
    rng, group = np.random.default_rng(0), np.arange(2000) % count
    y = rng.random(2000) < expit(np.linspace(-3, 3, count)[group])
    is_blank = rng.random(2000) < expit(np.log(4) * y - 1.2)
    table = pd.DataFrame({"G": group, "Y": np.where(is_blank, np.nan, y)})
    options = {"odds": "Y=1", "by": [4], design: "G"}
    (point,) = sensitivity(parse("missing Y given Y"), table, "P(Y=1)", **options).points
    assert point.estimate == pytest.approx(y.mean(), abs=0.02)
