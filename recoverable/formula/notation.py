"""How the parts of a formula are spelled in plain text."""

from collections.abc import Sequence

from recoverable.formula.boxes import Box, Word, break_lines, prefixed, row
from recoverable.model.names import quote
from recoverable.support.wording import display_width

_INDENT = 2


class Notation:
    """Plain text, broken into lines of at most `width` columns where that is possible."""

    bar, equals, space = " | ", "=", " "
    do, mean, odds_ratio, roughly = "do", "E", "OR", "≈"
    product_gap, product_lead = " ", "× "
    brackets, slash = (Word("[", 1), Word("]", 1)), "/ "

    def __init__(self, width: float) -> None:
        self.width = width

    def measure(self, markup: str) -> float:
        """Return the width of the markup once it is set."""
        return display_width(markup)

    def word(self, markup: str) -> Box:
        """Return the markup as a box that never breaks."""
        return Box(markup, self.measure(markup))

    def prose(self, words: str) -> str:
        """Spell words that stand among the mathematics."""
        return words

    def signs(self, text: str) -> str:
        """Spell the brackets, signs and keywords that stand between a query's names."""
        return text

    def name(self, name: str, primes: int = 0, proxy: bool = False) -> str:
        """Spell a node's name, with its primes, and with a star if it is a proxy."""
        return quote(name) + "'" * primes + "*" * proxy

    def subscript(self, source: str) -> str:
        """Spell the subscript that names a term's source."""
        return f"_{quote(source)}"

    def function(self, name: str) -> str:
        """Spell the name of a defined part, such as w1."""
        return quote(name)

    def level(self, level: str) -> str:
        """Spell one level of a variable."""
        return quote(level)

    def number(self, above: int, below: int) -> str:
        """Spell the fraction `above` / `below`."""
        return str(above) if below == 1 else f"{above}/{below}"

    def truth(self, claim: str) -> str:
        """Spell the function that is 1 where `claim` holds, and 0 elsewhere."""
        return f"1{{{claim}}}"

    def summed(self, names: Sequence[str], body: Box) -> Box:
        """Return the sum of `body` over `names`."""
        if len(names) == 1 and names[0].rstrip("'").isalnum():
            return prefixed(f"Σ_{names[0]} ", self.measure(names[0]) + 3, body)
        return self.after(self.listing("Σ_{", names, "}"), body)

    def after(self, sign: Box, body: Box) -> Box:
        """Return `body` after a summation sign.

        A short sign stays on the line where its body starts.
        """
        if sign.width > self.width / 3:
            return row([sign, body])
        return prefixed(f"{sign.flat} ", sign.width + 1, body)

    def listing(
        self, opening: str, items: Sequence[str], closing: str, given: Sequence[str] = ()
    ) -> Box:
        """Return a list such as `P(items | given)`, which breaks at its commas if it must."""
        inside = ", ".join(items) + (self.bar + ", ".join(given) if given else "")
        whole = self.word(opening + inside + closing)
        if whole.width < self.width / 2 or not items:
            return whole
        words = [f"{item}," for item in (*items, *given)]
        words[-1] = words[-1][:-1]
        if given:
            words[len(items) - 1] = items[-1] + self.bar.rstrip()
        left, right = (Word(end, self.measure(end)) for end in (opening, closing))
        return Box(whole.flat, whole.width, list(map(self.word, words)), left, right, indents=2)

    def bracketed(self, box: Box) -> Box:
        """Return the box in square brackets."""
        left, right = self.brackets
        flat = left.markup + box.flat + right.markup
        return Box(flat, box.width + 2, [box], left, right, indents=1)

    def ratio(self, above: Box, below: Box, enclose: tuple[bool, bool]) -> Box:
        """Return `above` / `below`.

        `enclose` says which of the two needs brackets beside a slash.
        """
        above = self.bracketed(above) if enclose[0] else above
        below = self.bracketed(below) if enclose[1] else below
        return row([above, prefixed(self.slash, 2, below)])

    def as_factor(self, ratio: Box) -> Box:
        """Return a ratio as it stands among other factors."""
        return self.bracketed(ratio)

    def lines(self, statements: Sequence[Box]) -> str:
        """Return the markup of the statements, broken into lines that fit the width."""
        return "\n".join(
            " " * _INDENT * line.depth + line.markup
            for statement in statements
            for line in break_lines(statement, self.width, _INDENT)
        )
