"""Read the model language, and say where its mistakes are."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from unicodedata import normalize

from lark import Token, UnexpectedInput

from recoverable.language.assemble import assemble
from recoverable.language.diagnose import QUERY_FORMS, SEPARATION_FORMS, syntax_error
from recoverable.language.queries import Scope, check_names, resolve
from recoverable.language.screen import STRING, screen
from recoverable.language.source import place_at, span_of
from recoverable.language.statements import Names, QueryLine, Statement, Statements
from recoverable.language.syntax import read_line, read_question, read_separation, read_tokens
from recoverable.model.mgraph import Model
from recoverable.model.names import always_quote, unquote
from recoverable.model.query import Query
from recoverable.model.spelling import named_contexts
from recoverable.support.errors import ModelError, Place
from recoverable.support.limits import MAX_VARIABLES

# Comments, levels, queries and values.
_ASIDES = rf"#.*|(?::|\b(?i:query)[ \t]+(?=\w))(?:{STRING}|[^;\n])*+|=(?!>)\s*[\w.-]+"
_SOURCE_NAME = re.compile(rf"#.*|{STRING}|(?:^|;)\s*(?i:source)\s+({STRING}|[^\s:]+)\s*:")


def read_model(
    text: str, file: str | None, rewrite: Callable[[Statements], Statements] = iter
) -> Model:
    """Return the model in a text of the model language. An error is given its place in the text."""
    # Mapped indicators would be counted as variables.
    screen(text, _ASIDES, spare=0 if rewrite is iter else MAX_VARIABLES)
    lines = text.split("\n")
    try:
        model = assemble(rewrite(_read_statements(lines)), file)
    except ModelError as error:
        if error.word is not None:
            error.place = _locate(error.word, lines, rewrite)
        raise
    return replace(model, source_places=dict(_source_places(lines))) if model.sources else model


def _source_places(lines: list[str]) -> Iterator[tuple[str, Place]]:
    for number, line in enumerate(lines, 1):
        for found in _SOURCE_NAME.finditer(line):
            if found[1]:
                yield unquote(found[1]), place_at(line, *found.span(1), number)


def _read_statements(lines: list[str]) -> Iterator[Statement | QueryLine]:
    for number, line in enumerate(lines, 1):
        try:
            yield from read_line(line)
        except UnexpectedInput as error:
            raise syntax_error(error, line, number) from None
        except ModelError as error:
            if isinstance(error.word, Token):
                error.place, error.word = place_at(line, *span_of(error.word), number), None
            raise


def _locate(
    word: str, lines: list[str], rewrite: Callable[[Statements], Statements]
) -> Place | None:
    """Make the same mistake again, this time with tokens for names wherever the word may be."""
    escaped = always_quote(word)[1:-1]
    read = [
        read_tokens(line) if word in line or escaped in line else read_line(line) for line in lines
    ]
    try:
        assemble(rewrite(part for parts in read for part in parts))
    except ModelError as error:
        for number, parts in enumerate(read):
            if isinstance(error.word, Token) and _holds(parts, error.word):
                return place_at(lines[number], *span_of(error.word), number + 1)
    return None


def _holds(parts: object, token: Token) -> bool:
    return parts is token or (isinstance(parts, tuple) and any(_holds(p, token) for p in parts))


def parse_query(model: Model, text: str) -> Query:
    """Return the query that `text` asks of the model, such as `P(Y | do(X))` or `joint`."""
    return _read_query(model, text, heeds_contexts=True)


def parse_saved_query(model: Model, text: str) -> Query:
    """Return the query even if the model's rules leave it no value: a saved answer must open."""
    return _read_query(model, text, heeds_contexts=False)


def _read_query(model: Model, text: str, heeds_contexts: bool) -> Query:
    text = _one_line(text)
    scope = Scope(
        model.variables, model.indicator_of, model.latents, model.levels, model.selections
    )
    scope.censored = model.censored
    if heeds_contexts and (model.rules or model.ties):
        scope.exclusions = model.exclusions
        for context in named_contexts(model):
            scope.note_spelling(context)
    try:
        return resolve(read_question(text), scope)
    except (UnexpectedInput, ModelError) as error:
        raise _placed(error, text, model, QUERY_FORMS) from None


def parse_separation(model: Model, text: str) -> list[Names]:
    """Return the left, right and given names of a separation such as `Y _||_ M_Y | X`."""
    text = _one_line(text)
    scope = Scope(model.variables + model.latents + model.selections, model.indicator_of, (), {})
    try:
        sides = read_separation(text)
        check_names(sides, scope)
    except (UnexpectedInput, ModelError) as error:
        raise _placed(error, text, model, SEPARATION_FORMS) from None
    return [tuple(map(str, side)) for side in sides]


def _one_line(text: str) -> str:
    return normalize("NFC", " ".join(text.splitlines()))


def _placed(error: UnexpectedInput | ModelError, text: str, model: Model, forms: str) -> ModelError:
    mistake = error if isinstance(error, ModelError) else syntax_error(error, text, 1, forms)
    if isinstance(mistake.word, Token):
        mistake.place = place_at(text, *span_of(mistake.word))
    mistake.file = f"<query on {model.file}>" if model.file else "<query>"
    return mistake
