"""Every model in cases/ gets the verdicts it expects, and the well-known ones their formulas."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import recoverable
from recoverable.formula.to_json import atoms
from recoverable.formula.walk import terms

CASES = Path(__file__).parent.parent / "cases"
PATHS = sorted(CASES.glob("*.mg"))

TEXTBOOK = [
    ("mcar", "P(Y) = P(Y* | M_Y=false)"),
    ("mar", "P(Y, X) = P(Y* | X, M_Y=false) P(X)"),
    ("mar", "P(Y) = Σ_X P(Y* | X, M_Y=false) P(X)"),
    ("mar", "P(Y | X) = P(Y* | X, M_Y=false)"),
    ("obesity_mar", "P(Obesity) = Σ_Age P(Obesity* | Age, M_Obesity=false) P(Age)"),
    ("missing_cause", "P(X, Y) = P(Y* | X*, M_X=false, M_Y=false) P(X* | M_X=false)"),
    ("colluder", "P(X, Y) = P(Y* | X*, M_X=false, M_Y=false) P(X* | M_X=false)"),
    ("shadow_variable", "P(Z | Y) = P(Z | Y*, M_Y=false)"),
    ("tian_margins", "P(X, Z) = P(X*, Z* | M_X=false, M_Z=false)"),
    (
        "block_parallel",
        "P(X, Y) = P(X*, Y*, M_X=false, M_Y=false)"
        " / [P(M_Y=false | X*, M_X=false) P(M_X=false | Y*, M_Y=false)]",
    ),
    (
        "block_sequential",
        "P(X1, X2, X3) = P(X3* | X1*, X2*, M_X1=false, M_X2=false, M_X3=false)"
        " P(X2* | X1*, M_X1=false, M_X2=false) P(X1* | M_X1=false)",
    ),
    ("canonical_e", "P(Y | X, Z1, Z2) = P(Y* | Z1, Z2*, X*, M_Z2=false, M_X=false, M_Y=false)"),
    ("effect_without_joint", "P(Y | do(A)) = Σ_X P(Y* | A, X, M_Y=false) P(X | M_Y=false)"),
    ("back_door", "P(Y | do(X)) = Σ_Z P(Y | X, Z) P(Z)"),
    ("back_door_missing_outcome", "P(Y | do(X)) = Σ_Z P(Y* | X, Z, M_Y=false) P(Z)"),
    ("front_door", "P(Y | do(X)) = Σ_Z P(Z | X) Σ_X' P(Y | X', Z) P(X')"),
    (
        "front_door_missing_mediator",
        "P(Y | do(X)) = Σ_Z P(Z* | X, M_Z=false) Σ_X' P(Y | X', Z*, M_Z=false) P(X')",
    ),
    (
        "napkin",
        "P(Y | do(X)) = [Σ_W P(X, Y | W, Z) P(W)] / [Σ_W P(X | W, Z) P(W)]\nfor any value of Z",
    ),
    ("dropout_trial", "P(Y1 | do(Arm)) = Σ_Y0 P(Y1* | Arm, Y0, M_Y1=false) P(Y0)"),
    (
        "treatment_on_the_chart",
        "P(Outcome | do(Drug)) = Σ_{Lab*} P(Outcome | Lab*, Drug) P(Lab*)",
    ),
    (
        "followed_up_subsample",
        "P(Income) = Σ_Age P(Income* | Age, Called=yes, M_Income=false) P(Age)",
    ),
    ("selection_on_exposure", "P(Y | X) = P(Y | X, S=true)"),
    ("selection_back_door", "P(Y | do(X)) = Σ_Z P(Y | X, Z, S=true) P(Z)"),
    ("two_treatments", "P(Y | do(A1, A2)) = Σ_L P(Y* | A1, A2, L, M_Y=false) P(L | A1)"),
]


def check(case, query):
    return recoverable.check(recoverable.load(CASES / f"{case}.mg"), query, timeout=60)


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_case(path):
    assert "\n# Source: " in path.read_text(encoding="utf-8")
    model = recoverable.load(path)
    for query in model.queries:
        answer = recoverable.check(model, query, timeout=60)
        assert answer.verdict == query.expected, query.text
        assert recoverable.verify(json.loads(json.dumps(answer.to_dict()))).ok, query.text


@pytest.mark.parametrize(("case", "equation"), TEXTBOOK, ids=[case for case, _ in TEXTBOOK])
def test_formula_is_the_textbook_one(case, equation):
    query, _, _ = equation.partition(" = ")
    assert check(case, query).to_text() == equation


@pytest.mark.parametrize(
    ("case", "query", "edges"),
    [
        ("drug_trial", "joint", {("Sick_after", "M_Sick_after")}),
        ("colluder", "full", {("X", "M_Y"), ("M_X", "M_Y")}),
        ("criss_cross", "joint", {("X", "Y"), ("X", "M_Y"), ("Y", "M_X"), ("M_X", "M_Y")}),
        ("hidden_confounder", "P(Y | do(X))", {("U", "X"), ("U", "Y"), ("X", "Y")}),
    ],
)
def test_the_known_obstacle_is_blamed(case, query, edges):
    assert set(check(case, query).counterexample.blame) == edges


FUTURE = "Y1 -> Y2 -> M_Y1; M_Y1 {} M_Y2"
THREE_VISITS = "X -> Y1 -> Y2 -> Y3; missing Y1 given X; missing Y2 given X, Y1; {}"
NO_RETURN = "M_Y1 => M_Y2 => M_Y3"


@pytest.mark.parametrize(
    ("model", "query", "verdict"),
    [
        ("Y1 -> Y2; dropout Y1, Y2", "full", "recoverable"),
        (FUTURE.format("=>"), "P(Y2)", "not recoverable"),
        (FUTURE.format("->"), "P(Y2)", "recoverable"),
        (THREE_VISITS.format(NO_RETURN), "P(Y3)", "recoverable"),
        ("X -> Y, S; selection S", "P(Y | X)", "recoverable"),
        ("X -> Y, S; selection S", "P(Y)", "not recoverable"),
        ("dag { S [selected]; X -> Y; X -> S }", "P(Y | X)", "recoverable"),
        ("dag { S [selected]; X -> Y; X -> S }", "P(Y)", "not recoverable"),
        ("X -> Y -> M_Y", "OR(Y, X)", "recoverable"),
        ("X -> Y -> M_Y; X -> M_Y", "OR(Y, X)", "not recoverable"),
    ],
)
def test_dropout_selection_and_odds_ratios(model, query, verdict):
    answer = recoverable.check(recoverable.parse(model), query)
    assert answer.verdict == verdict
    assert recoverable.verify(answer.to_dict()).ok


def test_nobody_returns_in_a_formula_for_dropout():
    formula = recoverable.check(recoverable.parse(THREE_VISITS.format(NO_RETURN)), "P(Y3)").formula
    events = [event for term in terms(formula) for event in term.head + term.given]
    assert {event.value for event in events if event.name.startswith("M_")} == {False}


def test_a_population_table_standardises_the_sample():
    answer = recoverable.check(recoverable.parse("X -> Y, S; selection S; population X"), "P(Y)")
    assert answer.to_text() == "P(Y) = Σ_X P(Y | X, S=true) P(X)"


def test_an_odds_ratio_is_that_of_the_complete_rows():
    (term,) = terms(recoverable.check(recoverable.parse("X -> Y -> M_Y"), "OR(Y, X)").formula)
    assert sorted(atoms(term.head + term.given)) == ["M_Y=false", "X", "Y*"]


def test_a_latent_is_never_adjusted_for():
    model = recoverable.load(CASES / "hidden_confounder.mg")
    assert recoverable.check(model, "P(Y | do(X))").formula is None
    assert "U" not in recoverable.check(model, "P(Y)").to_text()


def test_the_commands_check_the_folder_and_verify_it_without_a_search():
    def run(*arguments, stdin=None):
        command = [sys.executable, "-X", "importtime", "-m", "recoverable", *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr[-2000:]
        return done

    checked = run("check", CASES, "--format", "json", "--timeout", "60")
    verified = run("verify", "-", stdin=checked.stdout)
    queries = sum(len(recoverable.load(path).queries) for path in PATHS)
    assert len(checked.stdout.splitlines()) == queries
    loaded = {line.split()[-1] for line in verified.stderr.splitlines()}
    assert "recoverable.kernel.proof" in loaded
    searches = ("recoverable.recover", "recoverable.refute", "recoverable.decide")
    assert [module for module in loaded if module.startswith(searches)] == []
