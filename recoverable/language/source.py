"""From a grammar to its parser, and from a position in a text to a place in an error."""

from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken

from recoverable.support.errors import Place


def build_parser(name: str, start: list[str], transformer: Transformer[Token, Any]) -> Lark:
    """Return the parser for a file of `grammar/`."""
    # grammar/ is inside the package once installed, and beside it in a checkout.
    inside, beside = (folder / "grammar" / f"{name}.lark" for folder in Path(__file__).parents[1:3])
    text = (inside if inside.exists() else beside).read_text(encoding="utf-8")
    return Lark(text, parser="lalr", start=start, transformer=transformer)


def place_at(text: str, start: int, end: int, first_line: int = 1) -> Place:
    """Return the place of `text[start:end]`."""
    margin = text.rfind("\n", 0, start) + 1
    line = text[margin:].partition("\n")[0]
    return Place(first_line + text.count("\n", 0, start), start - margin + 1, end - start, line)


def span_of(token: Token) -> tuple[int, int]:
    """Return where a token starts and ends."""
    return token.start_pos or 0, token.end_pos or 0


def unexpected_span(error: UnexpectedInput, text: str) -> tuple[int, int]:
    """Return what the parser stopped at; an empty span if the text ended too soon."""
    if not isinstance(error, UnexpectedToken):
        start = error.pos_in_stream or 0
        return start, start + 1
    start, end = span_of(error.token)
    return (end, end) if error.token.type == "$END" else (start, end)
