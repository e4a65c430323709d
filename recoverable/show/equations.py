"""A block's formula in a medium's notation. Apart, because the printer loads sympy."""

from recoverable.formula.notation import Notation
from recoverable.formula.printer import Printer
from recoverable.show.blocks import Equation, Rewriting


def spelled(block: Equation | Rewriting, notation: Notation) -> str:
    """Return the block's lines as markup."""
    printer = Printer(notation, block.responses)
    if isinstance(block, Equation):
        return notation.lines(printer.statements(block.formula, block.query))
    lines = [printer.rewriting(block.before, block.after, block.of_odds_ratios)]
    lines += [printer.definition(use, "and" if i else "where") for i, use in enumerate(block.where)]
    return notation.lines(lines)
