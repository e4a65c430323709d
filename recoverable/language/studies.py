"""`source` lines: the studies whose distributions are known."""

from collections.abc import Iterable, Sequence

from recoverable.language.design import check_variable
from recoverable.language.queries import Scope
from recoverable.language.statements import Item, Names, Says, Statement
from recoverable.model.names import check_name, quote, suggestion
from recoverable.model.sources import Source
from recoverable.support.errors import ModelError
from recoverable.support.limits import MAX_SOURCES, too_large


def source_statement(
    name: str,
    of: Names,
    blank: Names,
    conditions: Sequence[Item],
    actions: Sequence[Item],
    differs: Names,
) -> Statement:
    """Return the statement of a `source` line.

    The conditions with a value should be selection nodes. `levels` has their values, and then any
    that the actions were given.
    """
    given = tuple([node for node, value in conditions if value is None])
    selected = tuple([node for node, value in conditions if value is not None])
    values = tuple([value for _, value in (*conditions, *actions) if value is not None])
    fields = of, blank, given, selected, tuple([node for node, _ in actions]), differs
    names = tuple([node for field in fields for node in field])
    return Statement(Says.SOURCE, names, (), (name,), values, tuple(map(len, fields)))


def sources(statements: Sequence[Statement], scope: Scope) -> tuple[Source, ...]:
    """Return the sources that the statements declare, after checking them."""
    if len(statements) > MAX_SOURCES:
        raise too_large(MAX_SOURCES, "sources")
    found: dict[str, Source] = {}
    for statement in statements:
        source = Source(*statement.alias, *statement.timeline)  # type: ignore[arg-type]
        check_name(name := source.name)
        if name in found:
            hint = "give each study a name of its own"
            raise ModelError(f"there is already a source {quote(name)}", hint, word=name)
        _check_values(source, statement.levels, scope)
        _check_columns(source, scope)
        _check_differences(source, scope)
        found[name] = source._replace(differs=tuple(dict.fromkeys(source.differs)))
    return tuple(found.values())


def _check_values(source: Source, values: Names, scope: Scope) -> None:
    for node, value in zip(source.selected, values, strict=False):
        if node in scope.variables:
            hint = f"for a study of some people only, add: selection S given {quote(node)}"
            message = f"a source holds every value of {quote(node)}"
            raise ModelError(message, f"{hint}, and write S=true here", word=value)
        if node not in scope.selections:
            hint = f"add the line: selection {quote(node)} given ..."
            hint = suggestion(node, scope.selections) if scope.selections else hint
            raise ModelError(f"{quote(node)} is not a selection node", hint, word=node)
        if value.lower() != "true":
            hint = f"write {quote(node)}=true"
            raise ModelError("a source holds those who were selected", hint, word=value)
    for value in values[len(source.selected) :]:
        hint = "write do(Drug), which stands for all its arms"
        raise ModelError("a source's do() takes no value", hint, word=value)


def _check_columns(source: Source, scope: Scope) -> None:
    for node in source.columns:
        if node in scope.selections:
            hint = f"write {quote(node)}=true after the bar"
            raise ModelError(f"{quote(node)} is a selection node", hint, word=node)
        why = "a latent is in no source"
        if node in scope.indicators:
            why = "a star on the variable, as in Y*, says that it has blanks here"
        check_variable(node, scope, why)
    _refuse_repeats(source, (*source.of, *source.do, *source.given, *source.selected))
    for node in source.blank:
        if node not in scope.indicator_of:
            message = f"{quote(node)} has blanks in {quote(source.name)}, but nothing says why"
            raise ModelError(message, f"add the line: missing {quote(node)} given ...", word=node)


def _refuse_repeats(source: Source, nodes: Iterable[str]) -> None:
    seen = set()
    for node in nodes:
        if node in seen:
            message = f"{quote(node)} stands twice in {quote(source.name)}"
            raise ModelError(message, "keep one of the two", word=node)
        seen.add(node)


def _check_differences(source: Source, scope: Scope) -> None:
    for node in source.differs:
        if node in scope.indicators or node in scope.selections:
            hint = "drop it: each source has its own tables for indicators and selection nodes"
            raise ModelError(f"{quote(node)} differs in every source", hint, word=node)
        if node not in scope.latents:
            check_variable(node, scope, "")
