"""Keeps a long formula from standing between a reader and the result."""

from recoverable.formula.notation import Notation
from recoverable.show.blocks import Equation, Folded
from recoverable.show.equations import spelled
from recoverable.show.terminal import WIDTH

_MOST_LINES = 3  # that a reader takes in at a glance


def is_short(equation: Equation) -> bool:
    """Say whether the equation fits in a few lines of a terminal."""
    return spelled(equation, Notation(WIDTH)).count("\n") < _MOST_LINES


def folded_if_long(equation: Equation, command: str = "recoverable check") -> Equation | Folded:
    """Return the equation itself if it is short. Otherwise a page folds it, and a terminal names
    the `command` that prints it.
    """
    if is_short(equation):
        return equation
    return Folded("The formula", [equation], instead=f"The formula is long; `{command}` prints it.")
