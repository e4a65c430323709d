"""From a query as written to a `Query` about a model."""

from collections.abc import Collection, Iterable, Mapping

from recoverable.language import summaries, times
from recoverable.language.statements import Item, Names, QueryLine
from recoverable.language.writer import context_text, rule_text
from recoverable.model.contexts import Context
from recoverable.model.exclusions import Exclusions
from recoverable.model.mgraph import Censoring
from recoverable.model.names import INDICATOR_PREFIX, check_text, quote, suggestion
from recoverable.model.query import Query
from recoverable.model.spelling import usual_spelling
from recoverable.support.errors import ModelError


class Scope:
    """What a query can speak of."""

    def __init__(
        self,
        variables: Names,
        indicator_of: Mapping[str, str],
        latents: Collection[str],
        levels: Mapping[str, Names],
        selections: Names = (),
    ) -> None:
        self.variables, self.indicator_of = variables, indicator_of
        self.latents, self.levels, self.selections = latents, levels, selections
        self.exclusions: Exclusions | None = None
        self.censored: Mapping[str, Censoring] = {}
        self._spellings: dict[tuple[str, str | float], str] = {}
        self.indicators = dict.fromkeys(indicator_of.values())
        self.nodes = (*variables, *self.indicators)
        self.known = set(self.nodes)

    def note_spelling(self, context: Context) -> None:
        """Remember how a context writes its value, unless an earlier one wrote it otherwise."""
        self._spellings.setdefault((context.node, usual_spelling(context.value)), context.value)

    def refuse_other_spelling(self, name: str, value: str) -> None:
        """Refuse `No` beside a context's `no`: a proof would see two levels, and a table one."""
        first = self._spellings.get((name, usual_spelling(value)), value)
        if first != value and name not in self.levels:
            raise ModelError(
                f"{quote(value)} looks like {quote(first)}, a level of {quote(name)}",
                f"write them alike, or declare both levels (variable {quote(name)}: ...)",
                word=value,
            )


def resolve(question: QueryLine, scope: Scope) -> Query:
    """Return the query that a line asks, checked against the model's names and levels."""
    question, cause = times.without_cause(question, scope.censored)
    text, form, of, given, do, expected, *_ = question
    if form == "full" and scope.censored:
        hint = "ask for `joint`, or for the indicators that matter by name"
        raise ModelError("`full` holds a time of loss, which cannot be queried", hint)
    if form in ("joint", "full"):
        return Query(form, scope.nodes if form == "full" else scope.variables, expected=expected)
    check_names([[name for name, _ in items] for items in (of, do, given)], scope)
    times.check_question(question, scope.censored, scope.indicator_of)
    ranges = summaries.ranges_of(question, scope.indicators, scope.levels)
    values = {
        str(name): checked_value(name, value, scope)
        for name, value in of + do + given
        if value is not None
    }
    if form in ("E", "quantile"):
        _check_number(of, scope, "mean" if form == "E" else form)
    if form == "OR":
        _check_odds_ratio(question, scope)
    if scope.exclusions and scope.exclusions.rules:
        _check_possible(question, values, scope.exclusions)
    sides = _names(of), _names(given), _names(do)
    share, cap = summaries.share_of(question), summaries.cap_of(question, scope.censored)
    return Query(
        text, *sides, values, form == "E", expected, form == "OR", ranges, share, cap, cause
    )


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
    elif name in scope.selections:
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


def checked_value(name: str, value: str, scope: Scope) -> str:
    """Return the value of a variable or an indicator, as a model holds it."""
    return _truth(name, value) if name in scope.indicators else checked_level(name, value, scope)


def checked_level(name: str, value: str, scope: Scope) -> str:
    """Return `value`, or raise `ModelError` if the variable has no such level."""
    levels = scope.levels.get(name)
    if levels is None:
        check_text(value, "value")
        scope.refuse_other_spelling(name, value)
    elif value not in levels:
        message = f"{quote(value)} is not a level of {quote(name)}"
        raise ModelError(message, suggestion(value, levels), word=value)
    return str(value)


def _check_number(of: tuple[Item, ...], scope: Scope, what: str) -> None:
    name, value = of[0]
    if len(of) > 1:
        raise ModelError(f"a {what} is of one variable", "write a query for each", word=of[1][0])
    if value is not None:
        hint = f"write E[{quote(name)}] or P({quote(name)}={quote(value)})"
        raise ModelError(f"a {what} takes no value", hint, word=value)
    if what != "mean" and name in scope.indicators:
        raise ModelError(f"an indicator has no {what}", f"write P({quote(name)})", word=name)
    summaries.numbers_of(name, scope.levels.get(name, ()), f"has no {what}")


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


def _check_possible(question: QueryLine, values: Mapping[str, str], rules: Exclusions) -> None:
    """Refuse a query that divides by the probability of something that the rules exclude."""
    do = _names(question.do)
    held: dict[str, str] = {}
    for name, _ in question.do + question.given:
        if name in values:
            before, held[name] = dict(held), values[name]
            if not rules.can_occur(held, do):
                raise _impossible(Context(name, values[name]), before, rules, do)
    if do and (conflict := rules.conflict(do, {n: values[n] for n in do if n in values})):
        first, second = map(rule_text, conflict)
        message = f"under this do(), `{first}` and `{second}` force different values"
        raise ModelError(
            message, "give do() a value at which only one holds", word=question.do[0][0]
        )
    if question.form == "OR" and (empty := rules.empty_cell(_names(question.of), held)):
        cell = " and ".join(
            [context_text(Context(n, v)) if v else f"another value of {quote(n)}" for n, v in empty]
        )
        raise ModelError(
            f"this odds ratio does not exist, as nobody has {cell}",
            f"ask for P({' | '.join(map(quote, _names(question.of)))})",
            word=question.of[0][0],
        )


def _impossible(
    last: Context, before: Mapping[str, str], rules: Exclusions, do: Names
) -> ModelError:
    """Name those of the conditions before `last` that exclude it."""
    needed = dict(before)
    for name in before:
        others = {other: value for other, value in needed.items() if other != name}
        if not rules.can_occur(others | {last.node: last.value}, do):
            needed = others
    where = " and ".join([f"{quote(name)} is {quote(value)}" for name, value in needed.items()])
    return ModelError(
        f"{quote(last.node)} is never {quote(last.value)}" + f" where {where}" * bool(where),
        "drop one of the two conditions" if where else "the model's `=>` leave it no such value",
        word=last.node,
    )
