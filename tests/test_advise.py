import json
import os
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import recoverable
from benchmarks.advise import faults, missed_repairs, models_with_statements, small_models
from benchmarks.brute_force import World
from recoverable.cli import main
from recoverable.commands.advise import effort
from recoverable.commands.advise.subsets import cures, minimal

CASES = Path(__file__).parent.parent / "cases"
METHODS = ["complete cases", "available cases", "multiple imputation", "weighting"]
MAR = "X -> Y; missing Y given X"
SELF_CENSORING = "X -> Y; missing Y given Y"


def advise(text, query, **options):
    return recoverable.advise(recoverable.parse(text), query, **options)


def repairs(advice, kind):
    return [repair.items for repair in advice.repairs if repair.kind == kind]


def assessment(advice, method):
    return next(each for each in advice.assessments if each.method == method)


@pytest.mark.parametrize(
    ("text", "query", "valid"),
    [
        ("X -> Y; missing Y", "P(Y)", "yyyy"),
        (MAR, "P(Y)", "nnyy"),
        (MAR, "P(Y | X)", "yyyy"),
        (MAR, "P(Y | M_Y=true)", "nnyn"),
        (SELF_CENSORING, "P(Y)", "nnnn"),
        ("X -> Y; missing X given X", "P(Y | X)", "yynn"),
        ("X -> Y; missing X given Y", "P(Y | X)", "nnyy"),
        ("X -> Y; missing Y given Y", "P(X)", "nyyy"),
        ("Z -> X, Y; X -> Y; missing Y given Z", "E[Y | do(X)]", "nyyy"),
        ("Z -> X, Y; X -> Y; missing Z given Y", "P(Y | do(X))", "nnyy"),
        ("variable X; missing X; missing Y given X", "joint", "nnyn"),
        ("X -> A -> Y; X <-> Y; X <-> M_Y", "P(Y | do(A))", "ynnn"),
        ("X -> Y; X <-> Y", "P(Y | do(X))", "nnnn"),
        ("Y1 -> Y2; dropout Y1, Y2", "P(Y2)", "nnyy"),
        ("Y1 -> Y2; dropout Y1, Y2", "full", "nnyn"),
        ("Y1 -> Y2 -> M_Y1; M_Y1 => M_Y2", "P(Y2)", "nnnn"),
        ("X -> Y, S; selection S", "P(Y | X)", "yyyy"),
        ("X -> Y, S; selection S; population X", "P(Y)", "nnny"),
        (SELF_CENSORING, "OR(Y, X)", "yyyy"),
        ("X -> Y -> S; selection S; missing X given X", "OR(Y, X)", "yyyy"),
        ("X -> Y; missing Y given X, Y", "OR(Y, X)", "nnnn"),
    ],
)
def test_textbook_methods(text, query, valid):
    expected = ["valid" if letter == "y" else "not valid" for letter in valid]
    assert advise(text, query).methods == dict(zip(METHODS, expected, strict=True))


@pytest.mark.parametrize("family", [small_models, models_with_statements])
def test_claims_agree_with_brute_force(family):
    rng = np.random.default_rng(7)
    said = set()
    for problem in family(7, 25):
        advice = advise(problem.text, problem.query)
        assert list(faults(advice, rng)) == [], problem.text
        said.update(advice.methods.items())
    assert len({claim for claim in said if claim[1] != "not known"}) == 8


def test_brute_force_catches_a_false_claim():
    advice = advise(MAR, "P(Y)")
    for each in advice.assessments:
        vars(each)["validity"] = "valid" if each.validity == "not valid" else "not valid"
    assert len(list(faults(advice, np.random.default_rng(0)))) == 4


def test_evidence_is_a_path_or_a_biased_model():
    assert assessment(advise(MAR, "P(Y)"), "complete cases").path == "Y <- X -> M_Y"
    bias = assessment(advise("X -> Y; missing X given X", "P(Y | X)"), "weighting").bias
    assert set(bias.edges) == {"X -> Y", "X -> M_X"}
    assert abs(bias.truth - bias.estimate) > 0.01


def test_names_the_variables_to_include():
    advice = advise("A, B -> Y; C -> A; missing Y given A", "P(Y)")
    assert assessment(advice, "multiple imputation").include == ("A",)
    assert assessment(advice, "weighting").include == ("A",)


def test_a_collider_among_the_predictors_does_harm():
    advice = advise("Y <-> Z; Z <-> M_Y", "P(Y)")
    for method in METHODS[2:]:
        assert advice.methods[method] == "not valid"
        assert assessment(advice, method).include == ()


def test_repairs_of_self_censoring():
    advice = advise(SELF_CENSORING, "P(Y | X)")
    assert repairs(advice, "assume away") == [("Y -> M_Y",)]
    assert repairs(advice, "measure") == [("Y",)]
    assert repairs(advice, "ask instead") == [
        ("P(X | Y)",),
        ("OR(Y, X)",),
        ("P(Y | X, M_Y=false)",),
    ]
    assert all(recoverable.verify(repair.answer.to_dict()).ok for repair in advice.repairs)


def test_ordinary_dropout_is_missing_at_random():
    model = recoverable.parse("Y1 -> Y2; dropout Y1, Y2")
    advice = recoverable.advise(model, "full")
    assert (advice.verdict, advice.methods["multiple imputation"]) == ("recoverable", "valid")
    assert recoverable.facts(model).mechanism.label == "MAR"
    assert "mixed model" in assessment(advice, "multiple imputation").reason


def test_says_what_complete_rows_are_still_good_for():
    def reason(text, query):
        return assessment(advise(text, query), "complete cases").reason

    assert "right odds ratios between Y and X" in reason(SELF_CENSORING, "P(Y | X)")
    assert "odds" not in reason("X -> Y; missing Y given X, Y", "P(Y | X)")
    assert reason("A, Z -> Y; missing Y given Z", "E[Y | do(A)]").endswith("given also Z.")
    assert "also" not in reason("A -> Z -> Y; missing Y given Z", "E[Y | do(A)]")


def test_a_mean_is_quoted_as_a_mean():
    reason = assessment(advise("X -> Y; missing X given X", "E[Y | X]"), "weighting").reason
    assert "where E[Y | X=" in reason
    assert "P(" not in reason
    assert "get right how Y depends" in assessment(advise(MAR, "E[Y]"), METHODS[2]).reason


def test_a_population_table_is_a_repair():
    advice = advise("Z -> X -> Y, S; selection S", "P(Y)")
    assert repairs(advice, "population table") == [("X",)]
    assert all(recoverable.verify(repair.answer.to_dict()).ok for repair in advice.repairs)


def test_points_to_bounds_and_to_sensitivity_where_blanks_are_to_blame():
    blanks = repr(advise("X -> Y; missing Y given X, Y", "E[Y | do(X)]"))
    confounded = repr(advise("X -> Y; X <-> Y", "E[Y | do(X)]"))
    assert all("`estimate` gives bounds" in text for text in (blanks, confounded))
    assert ("`sensitivity`" in blanks, "`sensitivity`" in confounded) == (True, False)
    assert "no causal effect" in " ".join(blanks.split())


def test_the_names_of_a_timelines_step_are_assumed_apart():
    text = "timeline Arm, Y0 -> Y1 -> Y2 -> Y3; dropout Y1, Y2, Y3 given Arm, Y0"
    advice = advise(text, "E[Y3 | do(Arm)]")
    assert advice.to_dict()["unjoined"] == [["Arm", "Y0"]]
    assert "Arm -> Y0" in [each.edge for each in advice.assumptions]
    shown = " ".join(repr(advice).split())
    assert "no hidden cause between Arm and Y0" in shown
    assert "whether Y2 is missing does not depend on Y2, Y3, directly or by" in shown
    assert advise(f"{text}; Arm <-> Y0", "P(Y0)").to_dict()["unjoined"] == []


def test_an_obstacle_at_every_visit_is_repaired():
    visits = [f"Y{visit}" for visit in range(10)]
    edges = [f"{name} -> M_{name}" for name in visits]
    text = f"timeline {' -> '.join(visits)}; dropout {', '.join(visits)}; {'; '.join(edges)}"
    assert set(repairs(advise(text, "E[Y9]"), "assume away")[0]) == set(edges)


def test_two_obstacles_need_two_changes():
    advice = advise("X -> Y; missing X given X; missing Y; Y <-> M_Y", "joint")
    assert [set(items) for items in repairs(advice, "measure")] == [{"X", "Y"}]
    assert [set(items) for items in repairs(advice, "assume away")] == [{"X -> M_X", "Y <-> M_Y"}]


def test_assuming_no_effect_is_marked_and_comes_last():
    advice = advise("latent U; U -> X, Y; X -> Y", "P(Y | do(X))")
    *others, last = [repair for repair in advice.repairs if repair.kind == "assume away"]
    assert {repair.items for repair in others} == {("U -> X",), ("U -> Y",)}
    assert "no effect" in last.text
    assert repairs(advice, "measure") == []
    assert repairs(advice, "ask instead") == [("P(Y | X)",)]


def test_no_single_change_is_missed():
    advices = (advise(problem.text, problem.query) for problem in small_models(3, 25))
    broken = [advice for advice in advices if advice.verdict == "not recoverable"]
    assert len(broken) > 3
    assert [missed for advice in broken for missed in missed_repairs(advice)] == []


def test_assumptions_of_the_mar_formula():
    found = {each.edge: each.verdict for each in advise(MAR, "P(Y)").assumptions}
    assert found == dict.fromkeys(["Y -> M_Y", "Y <-> M_Y", "M_Y -> Y"], "not recoverable")


def test_assumptions_are_exactly_the_edges_that_break_the_formula():
    text, rng = "Z -> X; X -> Y; W -> Y; missing Y given X", np.random.default_rng(0)
    advice = advise(text, "P(Y | do(X))")
    relied_on = {frozenset(each.edge.split()) for each in advice.assumptions if "<" in each.edge}
    for one, other in combinations(["Z", "X", "W", "Y", "M_Y"], 2):
        world = World(recoverable.parse(f"{text}; {one} <-> {other}"), rng)
        value = world.value(advice.answer.formula, lambda names, law=world.law: law)
        is_wrong = np.abs(value - world.truth(advice.answer.query)).max() > 1e-9
        assert is_wrong == ({one, "<->", other} in relied_on)


def test_work_is_bounded_and_said_to_be(monkeypatch):
    monkeypatch.setattr(effort, "_WORK", 20_000)
    reports = []
    model = recoverable.load(CASES / "hiv_cohort.mg")
    advice = recoverable.advise(model, timeout=600, progress=lambda *report: reports.append(report))
    assert "likeliest to matter were examined" in advice.notes[0]
    assert advice.assumptions[0].verdict == "not recoverable"
    assert reports == sorted(reports)
    assert reports[-1][1] == reports[-1][2]


def test_no_time_gives_no_false_claim():
    advice = advise(SELF_CENSORING, "P(Y)", timeout=0)
    assert advice.verdict == "undecided"
    assert "valid" not in advice.methods.values()
    assert "time ran out" in advice.notes[0]


def test_subsets():
    assert minimal(range(100), lambda some: {3, 70} <= set(some) or 99 in some) == [3, 70]
    obstacles = [{0, 1}, {1, 2}, {3}]
    found = cures(range(5), lambda some: all(o & set(some) for o in obstacles), (), lambda: 3)
    assert list(found) == [[1, 3], [0, 2, 3]]


def test_command_prints_a_json_line_for_each_query():
    arguments = ["advise", "-", "-q", "P(Y)", "-q", "P(X | Y)", "--format", "json"]
    result = CliRunner().invoke(main, arguments, input=SELF_CENSORING)
    first, second = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 0
    assert (first["query"], first["verdict"]) == ("P(Y)", "not recoverable")
    assert first["methods"] == dict.fromkeys(METHODS, "not valid")
    assert first["repairs"][0]["items"] == ["Y -> M_Y"]
    assert (second["repairs"], second["methods"]["complete cases"]) == (None, "valid")


def test_output_does_not_depend_on_the_hash_seed():
    command = [sys.executable, "-m", "recoverable", "advise", str(CASES / "drug_trial.mg")]
    outputs = {
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    assert len(outputs) == 1
