"""What a reader meets first: the numbers before the formula, and every option in `help()`."""

import inspect
import re
from pathlib import Path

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


def test_a_mean_has_the_decimals_that_its_interval_bears():
    table = (incomes() / 100).to_csv(index=False)
    with (runner := CliRunner()).isolated_filesystem():
        Path("y.mg").write_text("missing X, Y; query E[Y]")
        shown = runner.invoke(main, ["estimate", "y.mg", "-"], input=table).stdout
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


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_shows_each_option_with_its_type(name):
    options = inspect.signature(getattr(recoverable, name)).parameters
    assert not [o for o in options.values() if o.kind is o.VAR_KEYWORD or o.annotation is o.empty]
    assert "progress" not in options or options["progress"].annotation in (Progress, "Progress")
