"""What a formula is made of: its named parts, its terms and its free names.

Chains of definitions may be of any length, so nothing here recurses through a `Named`.
"""

from collections.abc import Iterator, Mapping

from sympy import Expr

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

Names = tuple[str, ...]


def parts_of(expr: Expr) -> tuple[Expr, ...]:
    """Return the expressions directly inside `expr`, without meanings and witnesses."""
    if isinstance(expr, Times | Plus):
        return expr.parts
    if isinstance(expr, SumOver | ProductLimit):
        return (expr.body,)
    if isinstance(expr, Ratio):
        return (expr.above, expr.below)
    if isinstance(expr, Solution):
        return (expr.kernel, expr.equals)
    return ()


def nodes_in(expr: Expr, witnesses: bool = False) -> Iterator[Expr]:
    """Yield `expr` and everything written inside it, in reading order."""
    stack = [expr]
    while stack:
        node = stack.pop()
        yield node
        if type(node) is not Term:
            if witnesses and isinstance(node, Solution):
                stack.append(node.witness)
            stack += reversed(parts_of(node))


def definitions(formula: Expr, witnesses: bool = False) -> dict[str, Expr]:
    """Return the meaning of each name that the formula uses. A meaning uses only earlier names."""
    found: dict[str, Expr] = {}
    stack: list[tuple[Named | None, Iterator[Expr]]] = [(None, nodes_in(formula, witnesses))]
    while stack:
        for node in stack[-1][1]:
            if not isinstance(node, Named):
                continue
            if node.name not in found:
                stack.append((node, nodes_in(node.meaning, witnesses)))
                break
            _define(found, node)
        else:
            if finished := stack.pop()[0]:
                _define(found, finished)
    return found


def _define(found: dict[str, Expr], use: Named) -> None:
    meaning = found.setdefault(use.name, use.meaning)
    if meaning is not use.meaning and meaning != use.meaning:
        raise ValueError(f"the name {use.name} has two meanings in one formula")


def terms(formula: Expr) -> list[Term]:
    """Return the distinct terms that evaluating the formula needs."""
    written = [formula, *definitions(formula).values()]
    return list({node: None for part in written for node in nodes_in(part) if type(node) is Term})


def arguments(meanings: Mapping[str, Expr]) -> dict[str, Names]:
    """Return the free names of each of a formula's `definitions`."""
    found: dict[str, Names] = {}
    for name, meaning in meanings.items():
        found[name] = free_names(meaning, found)
    return found


def free_names(expr: Expr, known: Mapping[str, Names] | None = None) -> Names:
    """Return the names whose values `expr` depends on, in reading order.

    `known` is from `arguments`.
    """
    if known is None:
        known = arguments(definitions(expr))
    if isinstance(expr, Term):
        return tuple([e.name for e in (*expr.head, *expr.do, *expr.given) if e.value is None])
    if isinstance(expr, Named):
        return _without(known[expr.name], expr.at)
    if isinstance(expr, SumOver):
        return _without(free_names(expr.body, known), expr.over)
    if isinstance(expr, Solution):
        return tuple([event.name for event in (*expr.over, *expr.per)])
    if isinstance(expr, Is):
        return (expr.event.name,)
    found: dict[str, None] = {}
    for part in parts_of(expr):
        found.update(dict.fromkeys(free_names(part, known)))
    return tuple(found)


def _without(names: Names, events: tuple[Event, ...]) -> Names:
    gone = {event.name for event in events}
    return tuple([name for name in names if name not in gone])


def powers_of(expr: Expr, power: int = 1) -> Iterator[tuple[Expr, int]]:
    """Yield the factors of a product or a ratio, with 1 for those above the line and -1 below."""
    if isinstance(expr, Times):
        for part in expr.parts:
            yield from powers_of(part, power)
    elif isinstance(expr, Ratio):
        yield from powers_of(expr.above, power)
        yield from powers_of(expr.below, -power)
    else:
        yield expr, power
