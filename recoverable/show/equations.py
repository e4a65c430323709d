"""A block's formula in a medium's notation. Apart, because the printer loads sympy."""

from recoverable.formula.notation import Notation
from recoverable.formula.printer import Printer
from recoverable.show.blocks import Equation, Folded, Rewriting
from recoverable.show.terminal import WIDTH

_MOST_LINES = 3  # that a reader takes in at a glance


def is_short(equation: Equation) -> bool:
    """Say whether the equation fits in a few lines of a terminal."""
    return spelled(equation, Notation(WIDTH)).count("\n") < _MOST_LINES


def folded_if_long(equation: Equation, command: str) -> Equation | Folded:
    """Return the equation itself if it is short. Otherwise a page folds it, and a terminal names
    the `command` that prints it.
    """
    if is_short(equation):
        return equation
    return Folded("The formula", [equation], instead=f"The formula is long; `{command}` prints it.")


def spelled(block: Equation | Rewriting, notation: Notation) -> str:
    """Return the block's lines as markup."""
    printer = Printer(notation, block.responses)
    if isinstance(block, Equation):
        return notation.lines(printer.statements(block.formula, block.query))
    lines = [printer.rewriting(block.before, block.after, block.of_odds_ratios)]
    lines += [printer.definition(use, "and" if i else "where") for i, use in enumerate(block.where)]
    return notation.lines(lines)
