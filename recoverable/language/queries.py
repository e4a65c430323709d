"""From a query as written to a `Query` about a model."""

from collections.abc import Collection, Iterable, Mapping

import networkx as nx

from recoverable.language.statements import Item, Names, QueryLine
from recoverable.model.mgraph import Edge
from recoverable.model.names import INDICATOR_PREFIX, check_text, listed, quote, suggestion
from recoverable.model.query import Query
from recoverable.support.errors import ModelError


class Scope:
    """What a query can speak of."""

    def __init__(
        self,
        variables: Names,
        indicator_of: Mapping[str, str],
        latents: Collection[str],
        levels: Mapping[str, Names],
        selection: str | None = None,
        implications: tuple[Edge, ...] = (),
    ) -> None:
        self.variables, self.indicator_of = variables, indicator_of
        self.latents, self.levels, self.selection = latents, levels, selection
        self.implications = implications
        self.indicators = dict.fromkeys(indicator_of.values())
        self.nodes = (*variables, *self.indicators)
        self.known = set(self.nodes)


def resolve(question: QueryLine, scope: Scope) -> Query:
    """Return the query that a line asks, checked against the model's names and levels."""
    text, form, of, given, do, expected = question
    if form in ("joint", "full"):
        return Query(form, scope.nodes if form == "full" else scope.variables, expected=expected)
    check_names([[name for name, _ in items] for items in (of, do, given)], scope)
    values = {
        str(name): _truth(name, value)
        if name in scope.indicators
        else checked_level(name, value, scope)
        for name, value in of + do + given
        if value is not None
    }
    if form == "E":
        _check_mean(of, scope)
    if form == "OR":
        _check_odds_ratio(question, scope)
    if scope.implications and values:
        _check_possible(question, values, scope)
    sides = _names(of), _names(given), _names(do)
    return Query(text, *sides, values, form == "E", expected, form == "OR")


def check_names(sides: Iterable[Iterable[str]], scope: Scope) -> None:
    """Raise `ModelError` unless each name is known, and stands once."""
    side_of: dict[str, int] = {}
    for side, names in enumerate(sides):
        for name in names:
            if name not in scope.known:
                raise _unknown(name, scope)
            if name in side_of:
                where = "is on both sides of" if side_of[name] == 0 != side else "stands twice in"
                message = f"{quote(name)} {where} the query"
                raise ModelError(message, "keep one of the two", word=name)
            side_of[name] = side


def _names(items: tuple[Item, ...]) -> Names:
    return tuple([str(name) for name, _ in items])


def _unknown(name: str, scope: Scope) -> ModelError:
    stem = name.removeprefix(INDICATOR_PREFIX)
    if name in scope.latents:
        message = f"{quote(name)} is latent, so it cannot be queried"
        hint = "no data can speak of it; ask about variables that are measured"
    elif name == scope.selection:
        message = f"{quote(name)} is the selection node, so it cannot be queried"
        hint = "a query is about everyone; to ask about the sample alone, drop the selection"
    elif stem in scope.indicator_of:
        message = f"unknown indicator {quote(name)}"
        hint = f"did you mean {quote(scope.indicator_of[stem])}?"
    elif stem in scope.variables:
        message = f"{quote(stem)} is fully observed, so there is no {quote(name)}"
        hint = f"if it can be blank, add the line: missing {quote(stem)}"
    else:
        message = f"unknown variable {quote(name)}"
        hint = suggestion(name, scope.nodes)
    return ModelError(message, hint, word=name)


def _truth(indicator: str, value: str) -> str:
    if value.lower() in ("true", "false"):
        return value.lower()
    raise ModelError(
        f"an indicator is true or false, not {quote(value)}",
        f"write {quote(indicator)}=true for missing, or {quote(indicator)}=false for seen",
        word=value,
    )


def checked_level(name: str, value: str, scope: Scope) -> str:
    """Return `value`, or raise `ModelError` if the variable has no such level."""
    levels = scope.levels.get(name)
    if levels is None:
        check_text(value, "value")
    elif value not in levels:
        message = f"{quote(value)} is not a level of {quote(name)}"
        raise ModelError(message, suggestion(value, levels), word=value)
    return str(value)


def _check_mean(of: tuple[Item, ...], scope: Scope) -> None:
    name, value = of[0]
    if len(of) > 1:
        raise ModelError("a mean is of one variable", "write a query for each", word=of[1][0])
    if value is not None:
        hint = f"write E[{quote(name)}] or P({quote(name)}={quote(value)})"
        raise ModelError("a mean takes no value", hint, word=value)
    levels = scope.levels.get(name, ())
    try:
        list(map(float, levels))
    except ValueError:
        raise ModelError(
            f"{quote(name)} has no mean: its levels ({listed(levels)}) are not numbers",
            f"ask for a probability, such as P({quote(name)}={quote(levels[-1])})",
            word=name,
        ) from None


def _check_odds_ratio(question: QueryLine, scope: Scope) -> None:
    of, form = question.of, "write OR(Y, X), or OR(Y, X | Z) to adjust for Z"
    if len(of) != 2:
        raise ModelError("an odds ratio is between two variables", form, word=of[:3][-1][0])
    for name, _ in question.do:
        hint = "for a causal contrast, ask P(Y | do(X))"
        raise ModelError("an odds ratio takes no do()", hint, word=name)
    for _, value in of:
        if value is not None:
            hint = "it compares each level with the first; a `variable` line sets their order"
            raise ModelError("the two sides of an odds ratio take no value", hint, word=value)
    for name, _ in of + question.given:
        if name in scope.indicators:
            raise ModelError("an odds ratio is about variables, not indicators", form, word=name)


def _check_possible(question: QueryLine, values: Mapping[str, str], scope: Scope) -> None:
    """Refuse a condition that `=>` rules out, as it has no probability to divide by."""
    actions = set(_names(question.do))
    forcing = nx.DiGraph([edge for edge in scope.implications if edge[1] not in actions])
    held = [name for name, _ in question.do + question.given if name in forcing]
    for name in [name for name in held if values.get(name) == "true"]:
        forced = nx.descendants(forcing, name)
        for other in [other for other in held if other in forced and values.get(other) == "false"]:
            message = f"{quote(other)} is never false where {quote(name)} is true"
            raise ModelError(message, "drop one of the two conditions", word=other)
