"""Formulas in MathML, which browsers set with no script or font: our LaTeX, through math-core."""

from collections.abc import Sequence
from html import escape
from string import punctuation

from math_core import LatexToMathML

from recoverable.formula.boxes import Box
from recoverable.formula.latex import Latex
from recoverable.support.wording import visible

# math-core cannot spell every sign in a name, so signs pass through it as private-use characters.
_HIDDEN = {ord(sign): 0xE000 + ord(sign) for sign in punctuation + " "}
_SHOWN = {hidden: escape(chr(sign)) for sign, hidden in _HIDDEN.items()}
_CONVERTER = LatexToMathML()


class MathML(Latex):
    """LaTeX's notation, converted for a browser."""

    stack = r"\begin{subarray}{c}", r"\end{subarray}"

    def measure(self, markup: str) -> float:
        return super().measure(markup.replace(self.stack[0], "").replace(self.stack[1], ""))

    def text(self, text: str, upright: bool = False) -> str:
        if len(text) == 1 and text.isascii() and text.isalnum() and not upright:
            return text
        return rf"\text{'' if upright else 'it'}{{{visible(text).translate(_HIDDEN)}}}"

    def lines(self, statements: Sequence[Box]) -> str:
        return "".join(f"<div>{math(line)}</div>" for line in self.broken(statements))


def math(markup: str) -> str:
    """Return markup of the notation, as an element."""
    return _CONVERTER.convert_with_local_state(markup, displaystyle=True).translate(_SHOWN)
