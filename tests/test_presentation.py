"""What a reader meets first: the numbers before the formula, and every option in `help()`."""

import inspect
import json
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import recoverable
from recoverable.cli import main
from recoverable.support.progress import Progress

FUNCTIONS = [n for n in recoverable.__all__ if inspect.isfunction(getattr(recoverable, n))]


def test_estimate_prints_a_long_formula_only_when_asked_and_after_the_numbers(tmp_path):
    model = "timeline Arm -> Y1 -> Y2 -> Y3 -> Y4 -> Y5; dropout Y1, Y2, Y3, Y4, Y5 given Arm"
    data = tmp_path / "trial.csv"
    data.write_text(CliRunner().invoke(main, ["simulate", "-", "-n", "3000"], input=model).stdout)
    command = ["estimate", "-", str(data), "-q", "P(Y5=1 | do(Arm))"]
    brief, full = (
        CliRunner().invoke(main, command + more, input=model).stdout for more in ([], ["--explain"])
    )
    assert "Σ" not in brief and "`--explain` prints it" in brief
    assert full.index("95% interval") < full.index("Σ")


def incomes():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 200))
    table = pd.DataFrame({"X": x, "Z": z, "Y": 30_000 + 9000 * rng.normal(size=200)})
    return table.mask(rng.random((200, 3)) < [0.1, 0.3, 0.2])


def test_a_mean_has_the_decimals_that_its_interval_bears(tmp_path):
    (incomes() / 100).to_csv(table := tmp_path / "y.csv", index=False)
    model = "missing X, Y; query E[Y]"
    shown = CliRunner().invoke(main, ["estimate", "-", str(table)], input=model).stdout
    assert re.search(r" \d{3}\.\d +\d{3}\.\d to \d{3}\.\d ", shown)


def test_a_tipping_point_says_where_an_interval_comes_to_leave_out_the_null():
    model = recoverable.parse("missing Y; query E[Y]")
    found = recoverable.sensitivity(model, incomes(), shift="Y", by=[0, 25_000], null=30_000)
    assert "from the start, but not at a shift of 25000" in " ".join(repr(found).split())


def test_a_predictor_departs_before_a_variable_that_the_regression_leaves_out():
    model = recoverable.parse("X, Z -> Y; missing X, Z given Y")
    table = incomes().dropna(subset="Y")
    found = recoverable.sensitivity(model, table, regress="Y ~ X", term="X")
    assert list(found.to_dict()["departure"]["variables"]) == ["X"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("X -> Y; missing X, Y", incomes()), r"pass `parse\(text\)`"),
        ((incomes(), "model.mg"), "pass the model first"),
        ((recoverable.parse("missing Y"), "E[Y]", incomes()), "a DataFrame is not a query"),
    ],
)
def test_a_slip_in_the_arguments_is_named(arguments, message):
    with pytest.raises(recoverable.ModelError, match=message):
        recoverable.estimate(*arguments)


def test_a_derivation_says_what_a_proxy_by_itself_is():
    model = "missing A; A* -> B; query P(B | do(A))"
    shown = CliRunner().invoke(main, ["check", "-", "--explain"], input=model).stdout
    assert "blank where the indicator is true" in " ".join(shown.split())


def test_a_derivation_under_a_rule_claims_nothing_of_empty_strata():
    model = "X -> Y, Z; M_X -> M_Y; M_Z => M_X, M_Y; query full"
    shown = CliRunner().invoke(main, ["check", "-", "--explain"], input=model).stdout
    assert "wherever its terms have a value" in " ".join(shown.split())


def test_latex_sets_a_command_as_code():
    shown = CliRunner().invoke(main, ["check", "-", "--format", "latex"], input="A -> Y -> M_Y")
    assert r"\texttt{estimate}" in shown.stdout and "`" not in shown.stdout


def test_impute_prints_json_like_every_other_command(tmp_path):
    incomes().to_csv(table := tmp_path / "y.csv", index=False)
    command = ["impute", "-", str(table), "-m", "2", "-o", str(tmp_path / "filled.csv")]
    shown = CliRunner().invoke(main, [*command, "--format", "json"], input="missing X, Y; X -> Y")
    record = json.loads(shown.stdout)
    assert record["imputations"] == 2
    assert [one["variable"] for one in record["comparisons"]] == ["X", "Y"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_shows_each_option_with_its_type(name):
    options = inspect.signature(getattr(recoverable, name)).parameters
    assert not [o for o in options.values() if o.kind is o.VAR_KEYWORD or o.annotation is o.empty]
    assert "progress" not in options or options["progress"].annotation in (Progress, "Progress")
