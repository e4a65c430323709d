"""How the parts of a formula are spelled in LaTeX. Only amsmath is needed."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from recoverable.formula.boxes import Box, Word, break_lines
from recoverable.formula.notation import Notation

# Widths are in half ems. A line of LaTeX's `article` class at 10 points holds 69.
PAGE_WIDTH = 68.0
_INDENT = 2
_MOST_STACKED_LINES = 6

# The Greek letters that math mode has a command for, by their names in Unicode.
_GREEK = {
    letter: name if letter.islower() else name.title()
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
}
_SYMBOLS = {
    **{c: f"{{{c}}}" for c in "+*/<=>|,;:!?@()[]"},
    **{c: f"\\{c}" for c in "#$%&_{} "},
    **{c: rf"\text{{{c}}}" for c in "-'`"},
    **{c: f"{{\\{name}}}" for c, name in _GREEK.items()},
    "\\": r"{\backslash}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
    '"': r'\texttt{"}',
    "≤": r"{\leq}",
    "⟂": r"{\perp}",
    "≥": r"{\geq}",
}
_SIGNS = {"->": r"\to", "<-": r"\gets", "<->": r"\leftrightarrow", "=>": r"\Rightarrow"}
_RELATIONS = {"|": r"\mid ", "<=": r"\leq ", ">=": r"\geq "}
_PLAIN_WORD = re.compile(r"(?:[a-zA-Z0-9.,:;()/*=+]|(?<=[a-z])['-](?=[a-z]))+")
_COMMAND = re.compile(r"\\[a-zA-Z]+")
_SUBSCRIPT = re.compile(r"_\{([^{}]*|\{[^{}]*\})\}")
_COMMAND_WIDTHS = {r"\mid": "M", r"\quad": "xx", r"\prime": ".", r"\sum": "MM"}
_WIDTHS = {
    **dict.fromkeys("{}^_\\ ", 0.0),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZ=%&mw", 1.6),
    **dict.fromkeys("MW", 2.0),
    **dict.fromkeys("()[],I*", 0.9),
    **dict.fromkeys("fijlt.'", 0.65),
}


@lru_cache(maxsize=1 << 16)
def escaped(text: str, upright: bool = False) -> str:
    """Return math-mode markup that prints `text` as itself, whatever it holds."""
    if len(text) == 1 and text.isascii() and text.isalnum() and not upright:
        return text
    in_math, in_text = (r"\mathrm", r"\text") if upright else (r"\mathit", r"\textit")

    def needs_text_mode(character: str) -> bool:
        return not character.isascii() and character not in _SYMBOLS

    markup = ""
    # A letter next to an accented one is set with it, so that the word keeps one font.
    whole_words = any(map(needs_text_mode, text))
    for is_text, run in groupby(text, lambda c: whole_words and c not in _SYMBOLS):
        inside = "".join([_SYMBOLS.get(character, character) for character in run])
        markup += f"{in_text if is_text else in_math}{{{inside}}}"
    return markup


def running_text(text: str) -> str:
    """Return text-mode markup for a sentence, in which names and arrows print as themselves."""

    def spelled(found: re.Match[str]) -> str:
        word = found[0]
        if found["command"]:
            return rf"\texttt{{{found['command']}}}"
        if _PLAIN_WORD.fullmatch(word):
            return word
        return f"${_SIGNS.get(word) or escaped(word, True)}$"

    return re.sub(r"`(?P<command>[a-z][a-z ]*)`|\S+", spelled, text)


class Latex(Notation):
    """The notation of LaTeX's math mode."""

    bar, equals, space = r" \mid ", "{=}", r"\ "
    do, mean, odds_ratio, roughly = r"\mathrm{do}", r"\mathrm{E}", r"\mathrm{OR}", r"{\approx}"
    product_gap, product_lead = r"\, ", r"{}\times "
    brackets, slash = (Word(r"\Bigl[ ", 1), Word(r" \Bigr]", 1)), r"\Big/ "
    stack = r"\substack{", "}"

    def __init__(self, width: float, displayed: bool = False) -> None:
        """Lines are for math mode or, if `displayed`, a display that can break across pages."""
        self.width, self.displayed = width, displayed

    def measure(self, markup: str) -> float:
        seen = _COMMAND.sub(lambda command: _COMMAND_WIDTHS.get(command[0], ""), markup)
        return _width(seen) - 0.25 * _width("".join(_SUBSCRIPT.findall(seen)))

    def text(self, text: str, upright: bool = False) -> str:
        """Return a user's text, as itself."""
        return escaped(text, upright)

    def prose(self, words: str) -> str:
        return rf"\text{{{words}}}"

    def signs(self, text: str) -> str:
        return re.sub(
            r"[<>]=|\||[^ ()\[\],<>=|]+",
            lambda found: _RELATIONS.get(found[0]) or self.text(found[0], upright=True),
            text,
        )

    def name(self, name: str, primes: int = 0, proxy: bool = False) -> str:
        is_indicator = name[:2] in ("M_", "R_") and len(name) > 2
        base = f"{name[0]}_{{{self.text(name[2:])}}}" if is_indicator else self.text(name)
        if proxy:
            return base + "^{" + r"\prime " * primes + "*}"
        return base + "'" * primes

    def subscript(self, source: str) -> str:
        return f"_{{{self.text(source, upright=True)}}}"

    def function(self, name: str) -> str:
        numbered = re.fullmatch(r"([a-zA-Z])_?([0-9]+)", name)
        return f"{numbered[1]}_{{{numbered[2]}}}" if numbered else self.text(name)

    def level(self, level: str) -> str:
        return level if re.fullmatch(r"-?[0-9.]+", level) else self.text(level, upright=True)

    def number(self, above: int, below: int) -> str:
        return (
            str(above) if below == 1 else "-" * (above < 0) + rf"\tfrac{{{abs(above)}}}{{{below}}}"
        )

    def truth(self, claim: str) -> str:
        return rf"\mathbf{{1}}\{{{claim}\}}"

    def summed(self, names: Sequence[str], body: Box) -> Box:
        listed = self.listing("", names, "")
        room = min(max(self.width / 2, listed.width / 4), self.width)
        lines = [line.markup for line in break_lines(listed, room, 0)]
        under = lines[0] if len(lines) == 1 else r" \\ ".join(lines).join(self.stack)
        width = 2 + 0.75 * max(map(self.measure, lines))
        return self.after(Box(rf"\sum_{{{under}}}", width), body)

    def bracketed(self, box: Box) -> Box:
        whole = super().bracketed(box)
        is_tall = r"\frac" in box.flat
        return whole._replace(flat=rf"\left[ {box.flat} \right]") if is_tall else whole

    def ratio(self, above: Box, below: Box, enclose: tuple[bool, bool]) -> Box:
        """Return a fraction, with its sides on several lines if need be. Failing that, a slash."""
        flat, width = rf"\frac{{{above.flat}}}{{{below.flat}}}", max(above.width, below.width)
        # The narrower stack leaves room for a Σ in front.
        for room in (0.75 * self.width, self.width - 4 * _INDENT):
            if width <= room or above.width + below.width > _MOST_STACKED_LINES * room:
                continue
            sides = [break_lines(side, room, 0) for side in (above, below)]
            lines = sides[0] + sides[1]
            if r"\begin" not in flat and all(line.depth <= 1 for line in lines):
                top, bottom = (_environment("gathered", [x.markup for x in s]) for s in sides)
                flat, width = rf"\frac{{{top}}}{{{bottom}}}", max(line.width for line in lines)
        return super().ratio(above, below, enclose)._replace(flat=flat, width=width + 1)

    def as_factor(self, ratio: Box) -> Box:
        return super().bracketed(ratio)._replace(flat=ratio.flat, width=ratio.width)

    def broken(self, statements: Sequence[Box]) -> list[str]:
        """Return the statements as lines that fit the width."""
        return [
            r"\quad " * line.depth + line.markup
            for statement in statements
            for line in break_lines(statement, self.width, _INDENT)
        ]

    def lines(self, statements: Sequence[Box]) -> str:
        lines = self.broken(statements)
        if not self.displayed:
            return _environment("aligned", lines, "& ")
        if len(lines) == 1:
            return rf"\[ {lines[0]} \]"
        # No page may end just before an equals sign.
        display = re.sub(r"\\\\(?=\S*\n& \\quad = )", r"\\\\*", _environment("align*", lines, "& "))
        return f"\\begingroup\\allowdisplaybreaks\n{display}\\endgroup"


def _environment(name: str, lines: list[str], start: str = "") -> str:
    if len(lines) == 1:
        return lines[0]
    rows = [start + lines[0]]
    for upper, lower in pairwise(lines):
        gap = "[1.5ex]" if r"\frac" in upper or r"\frac" in lower else ""
        rows.append(f" \\\\{gap}\n{start}{lower}")
    return f"\\begin{{{name}}}\n{''.join(rows)}\n\\end{{{name}}}"


def _width(seen: str) -> float:
    return sum(
        [
            _WIDTHS.get(c) or (c not in _WIDTHS) * (1 + (unicodedata.east_asian_width(c) == "W"))
            for c in seen
        ]
    )
