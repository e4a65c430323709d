"""The statements about how a study was run: dropout, skips, selection and population."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby, pairwise, product

from recoverable.language.queries import Scope, checked_level
from recoverable.language.statements import Names, Statement
from recoverable.model.mgraph import Edge, Skip
from recoverable.model.names import quote, suggestion
from recoverable.support.errors import ModelError


def selection_nodes(
    statements: Iterable[Statement],
    declared: Collection[str],
    blank: Collection[str],
    several: bool,
) -> Names:
    """Return the selection nodes, of which only a model with sources may have `several`.

    `declared` are the names known to be something else, and `blank` those that go missing.
    """
    found: list[str] = []
    for name in [statement.names[0] for statement in statements]:
        if found and name != found[0] and not several:
            hint = f"let one node stand for passing both, with the causes of {quote(name)} too"
            raise ModelError(f"{quote(found[0])} is already the selection", hint, word=name)
        if name in declared or name in blank:
            hint = "it is no column of the data: give it a name of its own, and edges into it"
            raise ModelError(f"{quote(name)} cannot be the selection too", hint, word=name)
        found.append(name)
    return tuple(dict.fromkeys(found))


def refuse_children(selection: str, edges: Iterable[Edge]) -> None:
    """Raise `ModelError` if an edge leaves the selection node."""
    for tail, head in edges:
        if tail == selection:
            raise ModelError(
                f"the selection node {quote(selection)} cannot cause {quote(head)}",
                "it only says who is in the data; if taking part has effects, make that a variable",
                word=tail,
            )


def dropout_edges(statement: Statement, indicator_of: Mapping[str, str]) -> Iterator[Edge]:
    """Yield the edges into each visit's indicator from what came before.

    Variables that share an indicator are one visit, so none of them causes its blanks.
    """
    seen = dict.fromkeys(statement.others)
    for name in statement.names:
        if name in seen:
            hint = "list each visit once, and after `given` only what comes before them all"
            raise ModelError(f"{quote(name)} stands twice in this dropout", hint, word=name)
        seen[name] = None
    past = list(statement.others)
    for indicator, visit in groupby(statement.names, indicator_of.__getitem__):
        yield from product(past, [indicator])
        past += visit


def dropout_implications(statement: Statement, indicator_of: Mapping[str, str]) -> Iterator[Edge]:
    """Yield the `=>` from each visit's indicator to the next one's."""
    return pairwise(key for key, _ in groupby(statement.names, indicator_of.__getitem__))


def skips(statements: Iterable[Statement], scope: Scope) -> tuple[Skip, ...]:
    """Return the checked `skipped` statements."""
    found: dict[Skip, None] = {}
    for statement in statements:
        (name,), (question,), (value, answer) = statement.names, statement.others, statement.levels
        check_variable(question, scope, "only an answer in the data can skip a question")
        if name == question:
            raise ModelError(
                f"{quote(name)} cannot skip itself", "name the earlier question", word=question
            )
        value, answer = checked_level(name, value, scope), checked_level(question, answer, scope)
        found[Skip(name, value, question, answer)] = None
    return tuple(found)


def population_tables(statements: Iterable[Statement], scope: Scope) -> tuple[Names, ...]:
    """Return the variables of each distinct population table."""
    tables: dict[frozenset[str], Names] = {}
    for statement in statements:
        for name in statement.names:
            check_variable(name, scope, "a population table holds variables of the graph")
        tables.setdefault(frozenset(statement.names), tuple(dict.fromkeys(statement.names)))
    return tuple(tables.values())


def check_variable(name: str, scope: Scope, why: str) -> None:
    """Raise an error, with the hint `why`, unless the name is that of a measured variable."""
    if name in scope.indicators or name in scope.latents or name in scope.selections:
        raise ModelError(f"{quote(name)} is not a measured variable", why, word=name)
    if name not in scope.known:
        hint = suggestion(name, scope.variables)
        raise ModelError(f"unknown variable {quote(name)}", hint, word=name)
