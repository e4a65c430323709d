"""Checks on the shape of JSON that was read back."""

import re
from fractions import Fraction
from reprlib import repr as brief
from typing import Any, TypeVar

from recoverable.support.errors import ModelError

Json = dict[str, Any]
T = TypeVar("T")

MOST_DIGITS = 4000
_DIGITS = rf"[0-9]{{1,{MOST_DIGITS}}}"
_FRACTION = re.compile(rf"-?{_DIGITS}(/(?=0*[1-9]){_DIGITS}|\.{_DIGITS})?")
_KINDS = {dict: "an object", list: "a list", str: "text", int: "a whole number"}


def shaped(value: object, kind: type[T], what: str) -> T:
    """Return `value` if it is of this `kind`, or raise an error that calls it `what`."""
    if not isinstance(value, kind) or isinstance(value, bool):
        if value is None:
            raise ModelError(f"{what} is missing")
        raise ModelError(f"{what} must be {_KINDS[kind]}, not {brief(value)}")
    return value


def texts(value: object, what: str) -> tuple[str, ...]:
    """Return `value`, which must be a list of strings."""
    return tuple([shaped(item, str, f"each of {what}") for item in shaped(value, list, what)])


def pair(value: object, what: str) -> tuple[Any, Any]:
    """Return `value`, which must be a list of two items."""
    items = shaped(value, list, what)
    if len(items) != 2:
        raise ModelError(f"{what} must have two parts, not {len(items)}")
    return items[0], items[1]


def fraction(value: object, what: str) -> Fraction:
    """Return the fraction that a string such as "1/3" holds."""
    if not isinstance(value, str) or not _FRACTION.fullmatch(value):
        raise ModelError(
            f'{what} must be an exact fraction such as "1/3", of at most {MOST_DIGITS:,} digits, '
            f"not {brief(value)}"
        )
    return Fraction(value)
