"""The formula for a mean, as it is printed."""

from collections.abc import Mapping

from sympy import Expr

from recoverable.formula.nodes import Event, Ratio, SumOver, Term, Times
from recoverable.formula.walk import Names, arguments, definitions, free_names, parts_of


class Mean(Term):
    """E[head | do(do), given], for a head of one variable."""

    __slots__ = ()


def mean_of(name: str, formula: Expr) -> Expr:
    """Return σ over `name` of its value times `formula`, as an expectation inside if that is
    possible.
    """
    inside = _moved_inside(name, formula, arguments(definitions(formula)))
    return SumOver(Times(Event(name), formula), [Event(name)]) if inside is None else inside


def _moved_inside(name: str, expr: Expr, known: Mapping[str, Names]) -> Expr | None:
    if isinstance(expr, Term):
        is_alone = [event.name for event in expr.head] == [name]
        return Mean(expr.head, expr.given, expr.do, expr.source) if is_alone else None
    parts = list(parts_of(expr))
    places = [i for i, part in enumerate(parts) if name in free_names(part, known)]
    is_linear = isinstance(expr, Times | SumOver) or (isinstance(expr, Ratio) and places == [0])
    if len(places) != 1 or not is_linear:
        return None
    inside = _moved_inside(name, parts[places[0]], known)
    if inside is None:
        return None
    parts[places[0]] = inside
    return SumOver(inside, expr.over) if isinstance(expr, SumOver) else type(expr)(*parts)
