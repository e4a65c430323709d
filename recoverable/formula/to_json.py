"""Formulas as JSON."""

from typing import Any

from sympy import Expr, Rational

from recoverable.formula.nodes import (
    Event,
    Is,
    Named,
    Plus,
    ProductLimit,
    Ratio,
    Solution,
    SumOver,
    Term,
    Times,
)
from recoverable.formula.shapes import Json
from recoverable.formula.walk import definitions


def formula_to_json(formula: Expr) -> Json:
    """Return the formula's body and definitions as JSON."""
    named: list[Named] = []
    body = _written(formula, named)
    meanings = definitions(Times(*named), witnesses=True) if named else {}
    return {"definitions": {n: _written(e, named) for n, e in meanings.items()}, "body": body}


def _written(expr: Expr, named: list[Named]) -> Json:
    if isinstance(expr, Term):
        term = {"p": atoms(expr.head), "given": atoms(expr.given)}
        if source := expr.source:
            return term | {"do": atoms(expr.do), "source": source}
        return term | {"do": atoms(expr.do)} if expr.do else term
    if isinstance(expr, Times | Plus):
        parts: list[Any] = []
        for part in expr.parts:
            parts.append(_written(part, named))
        return {"product" if isinstance(expr, Times) else "add": parts}
    if isinstance(expr, SumOver):
        total = {"sum": _written(expr.body, named), "over": atoms(expr.over)}
        return total if expr.witness is None else total | {"witness": _written(expr.witness, named)}
    if isinstance(expr, ProductLimit):
        return {"limit": _written(expr.body, named), "of": expr.time}
    if isinstance(expr, Ratio):
        return {"ratio": [_written(expr.above, named), _written(expr.below, named)]}
    if isinstance(expr, Named):
        named.append(expr)
        at = {event.name: event.level for event in expr.at}
        return {"ref": expr.name, "at": at} if at else {"ref": expr.name}
    if isinstance(expr, Is):
        return {"is": atoms((expr.event,))[0]}
    if isinstance(expr, Rational):
        return {"number": f"{expr.p}/{expr.q}".removesuffix("/1")}
    if isinstance(expr, Solution):
        return {
            "solve": _written(expr.kernel, named),
            "over": atoms(expr.over),
            "per": atoms(expr.per),
            "equals": _written(expr.equals, named),
            "witness": _written(expr.witness, named),
        }
    raise TypeError(f"{type(expr).__name__} is not a part of a formula")


def atoms(events: tuple[Event, ...]) -> list[str]:
    """Return each event as JSON writes it: `X`, `X*`, `G*=no` or `M_X=false`."""
    return [e.name + "*" * e.proxy + ("" if e.value is None else f"={e.level}") for e in events]
