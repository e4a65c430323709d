"""Counts, lists and users' text, as they stand in sentences and on a terminal."""

from collections.abc import Iterable
from unicodedata import combining, east_asian_width


def plural(count: float, noun: str) -> str:
    """Return a count with its noun, such as "1 row" or "2,000 rows"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def abridged(items: Iterable[str], most: int = 8) -> str:
    """Return a list with commas, which names at most `most` items and counts the rest.

    >>> abridged("ABCDE", most=2)
    'A, B and 3 more'
    """
    whole = list(items)
    rest = len(whole) - most
    # "and 1 more" would be no shorter than the item.
    return f"{', '.join(whole[:most])} and {rest:,} more" if rest > 1 else ", ".join(whole)


def in_prose(items: Iterable[str], most: int = 8) -> str:
    """Return the list as `abridged` does, but with "and" before its last item.

    >>> in_prose("ABC")
    'A, B and C'
    """
    whole = list(items)
    if not 1 < len(whole) <= most + 1:
        return abridged(whole, most)
    return f"{', '.join(whole[:-1])} and {whole[-1]}"


def visible(text: str) -> str:
    """Return the text with control characters spelled out, so that a terminal shows them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c == "\t" else ascii(c)[1:-1] for c in text)


def display_width(text: str) -> int:
    """Return the columns that the text takes in a terminal."""
    if text.isascii() and text.isprintable():
        return len(text)
    return sum(0 if combining(c) else 1 + (east_asian_width(c) in "WF") for c in visible(text))
