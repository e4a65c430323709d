"""The numbers in a query: comparisons, a quantile's share, and the cap of a restricted mean."""

from collections.abc import Container, Mapping
from math import inf, isfinite

from recoverable.language.statements import Names, QueryLine
from recoverable.model.names import listed, quote
from recoverable.model.query import Comparison
from recoverable.support.errors import ModelError


def ranges_of(
    question: QueryLine, indicators: Container[str], levels: Mapping[str, Names]
) -> dict[str, tuple[Comparison, ...]]:
    """Return the comparisons of each name: a lower limit, an upper one, or both."""
    found: dict[str, list[Comparison]] = {}
    for name, sign, bound in question.compared:
        if name in indicators:
            hint = f"write {quote(name)}=true or {quote(name)}=false"
            raise ModelError("an indicator is no number", hint, word=name)
        if question.form == "OR" or (question.form != "P" and (name, None) in question.of):
            hint = f"ask for a probability, such as P({quote(name)} {sign} {bound})"
            raise ModelError("a comparison cannot stand here", hint, word=name)
        own = found.setdefault(str(name), [])
        own.append(Comparison(sign, _number(bound)))
        own.sort(key=lambda one: one.is_upper)
        if own[1:] and not _is_range(*own):
            hint = f"for a range, write {quote(name)} >= 40, {quote(name)} < 60"
            raise ModelError(f"the comparisons of {quote(name)} make no range", hint, word=name)
    for name in [name for name, _, _ in question.compared if name in levels]:
        numbers = numbers_of(name, levels[name], "cannot be compared")
        if len({all(one.holds(number) for one in found[name]) for number in numbers}) == 1:
            message = f"the comparison treats all the levels of {quote(name)} alike"
            raise ModelError(message, f"they are {listed(levels[name])}", word=name)
    return {name: tuple(own) for name, own in found.items()}


def share_of(question: QueryLine) -> float | None:
    """Return the share of a median or a quantile."""
    if question.form != "quantile":
        return None
    if not 0 < (share := _number(question.number or "0.5")) < 1:
        hint = "write 0.9 for the 90th percentile"
        raise ModelError("a quantile's share lies between 0 and 1", hint, word=question.number)
    return share


def cap_of(question: QueryLine, censored: Container[str]) -> float | None:
    """Return the horizon of E[min(T, 5)]."""
    if question.form != "E" or question.number is None:
        return None
    if (name := question.of[0][0]) not in censored:
        hint = f"write E[{quote(name)}], or declare it: censored {quote(name)} when Status=0"
        raise ModelError(
            f"min() is for a censored time, and {quote(name)} is none", hint, word=name
        )
    if not 0 < (cap := _number(question.number)) < inf:
        raise ModelError("a restricted mean needs a time above 0", word=question.number)
    return cap


def numbers_of(name: str, levels: Names, fault: str) -> list[float]:
    """Return a variable's declared levels as numbers, or say what their lack prevents."""
    try:
        return list(map(float, levels))
    except ValueError:
        raise ModelError(
            f"{quote(name)} {fault}: its levels ({listed(levels)}) are not numbers",
            f"ask for a probability, such as P({quote(name)}={quote(levels[-1])})",
            word=name,
        ) from None


def _is_range(lower: Comparison, upper: Comparison, *others: Comparison) -> bool:
    return not others and upper.is_upper > lower.is_upper and lower.bound < upper.bound


def _number(text: str) -> float:
    if not isfinite(number := float(text)):
        raise ModelError("this number is too large", word=text)
    return number
