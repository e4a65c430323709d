"""What a reader meets first: the numbers before the formula, and every option in `help()`."""

import inspect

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


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_shows_each_option_with_its_type(name):
    options = inspect.signature(getattr(recoverable, name)).parameters
    assert not [o for o in options.values() if o.kind is o.VAR_KEYWORD or o.annotation is o.empty]
    assert "progress" not in options or options["progress"].annotation in (Progress, "Progress")
