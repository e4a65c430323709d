"""Numbers with as many digits as their interval can bear."""

from collections.abc import Callable
from math import floor, isfinite, log10

from recoverable.show.blocks import Interval


def decimals_for(interval: Interval) -> int:
    """Return the number of decimals that gives the interval's width two or three digits."""
    width = interval[1] - interval[0]
    return min(max(floor(2.7 - log10(width)), 0), 12) if isfinite(width) and width > 0 else 4


def rounding_for(interval: Interval) -> Callable[[float], str]:
    """Return a function that writes numbers with the decimals that the interval bears.

    >>> rounding_for((-5.1578, -0.6334))(-2.8956)
    '-2.90'
    """
    return lambda number: f"{number:z.{decimals_for(interval)}f}"


def significant(number: float, digits: int = 3) -> str:
    """Return a number to so many digits, with no exponent at any usual size.

    >>> significant(1234.5), significant(0.012345, 2)
    ('1230', '0.012')
    """
    return f"{float(f'{number:.{digits}g}'):.12g}"


def interval_title(level: float) -> str:
    """Return such as "95% interval"."""
    return f"{100 * level:.10g}% interval"


def p_value_text(p_value: float) -> str:
    """Return a p-value as papers print it: to three decimals, or as "<0.001"."""
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def p_value_phrase(p_value: float) -> str:
    """Return such as "p = 0.012" or "p < 0.001"."""
    text = p_value_text(p_value)
    return f"p < {text[1:]}" if text[0] == "<" else f"p = {text}"
