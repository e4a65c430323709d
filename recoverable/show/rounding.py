"""Numbers with as many digits as their interval can bear."""

from collections.abc import Callable
from math import floor, isfinite, log10

from recoverable.show.blocks import Interval


def rounding_for(interval: Interval) -> Callable[[float], str]:
    """Return a function that writes numbers with enough decimals for the interval's width to get
    two or three digits.

    >>> rounding_for((-5.1578, -0.6334))(-2.8956)
    '-2.90'
    """
    width = interval[1] - interval[0]
    digits = min(max(floor(2.7 - log10(width)), 0), 12) if isfinite(width) and width > 0 else 4
    return lambda number: f"{number:z.{digits}f}"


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
