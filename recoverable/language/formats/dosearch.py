"""Reading dosearch's graph strings, and R scripts that call it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, cast

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from recoverable.language.formats.dosearch_data import read_distributions
from recoverable.language.formats.dosearch_labels import read_labels, with_interventions
from recoverable.language.formats.foreign import (
    ForeignGraph,
    Roles,
    adopt,
    read_missing_data,
    written,
)
from recoverable.language.source import build_parser, place_at, span_of, unexpected_span
from recoverable.language.statements import Item, Names, QueryLine, Says, Statement
from recoverable.language.syntax import plain_question
from recoverable.model.mgraph import Model
from recoverable.model.names import QUOTED, split_names, unquote
from recoverable.support import limits
from recoverable.support.errors import ModelError
from recoverable.support.frozen import FrozenDict

_ARGUMENTS = ("data", "query", "graph", "transportability", "selection_bias", "missing_data")
_EDGE = re.compile(r'\s*([^\s",;#]+)\s+(->|<->|--)\s+([^\s",;#:]+)\s*(?::(.*))?')
# The comments in which `convert` keeps what dosearch cannot hold.
_REAL_NAME = re.compile(rf"^# (\S+) stands for ({QUOTED})$", re.MULTILINE)
_SOURCES = re.compile(r"^# The sources are (.+)$", re.MULTILINE)
_LEVELS = re.compile(r"^# (\S+) has the levels (.+)$", re.MULTILINE)


class _Call(NamedTuple):
    function: Token
    arguments: list[tuple[Token | None, Any]]


@v_args(inline=True)
class _ScriptReader(Transformer[Token, Any]):
    def start(self, *statements: Any) -> list[tuple[Token | None, Any]]:
        return [s if type(s) is tuple else (None, s) for s in statements]

    def assignment(self, name: Token | None, value: Any) -> tuple[Token | None, Any]:
        return name, value

    argument = assignment

    def call(self, function: Token, *arguments: tuple[Token | None, Any]) -> _Call:
        return _Call(function, list(arguments))

    def part(self, whole: Any, _: Token) -> Any:
        return whole


@cache
def _parser() -> Lark:
    return build_parser("dosearch", ["start"], _ScriptReader())


def is_graph(text: str) -> bool:
    """Say whether the text is a graph in dosearch's syntax."""
    return all(_EDGE.fullmatch(line) for line in text.split("\n") if line.strip())


def read_graph(text: str, levels: Mapping[str, Names] = FrozenDict()) -> ForeignGraph:
    """Read dosearch's graph, with one edge a line.

    For dosearch, `--` is another way to write `<->`.
    """
    graph, labels = ForeignGraph(levels=dict(levels)), dict[tuple[str, str], str]()
    for line in filter(str.strip, text.split("\n")):
        edge = _EDGE.fullmatch(line)
        if edge is None or (edge[4] and edge[2] != "->"):
            hint = "write one edge a line, such as x -> y, x <-> y or x -> y : z = 1"
            raise ModelError(f"cannot read the edge {line.strip()}", hint, word=line.strip())
        tail, arrow, head, label = edge.groups()
        labels |= {(tail, head): label} if label else {}
        graph.nodes[tail] = graph.nodes[head] = None
        says = Says.CAUSES if arrow == "->" else Says.CONFOUNDED
        graph.statements.append(Statement(says, (tail,), (head,)))
        if len(graph.statements) > limits.MAX_EDGES:
            raise limits.too_large(limits.MAX_EDGES, "edges")
    if labels:
        read_labels(graph, labels)
    return graph


def read_script(text: str, roles: Roles, file: str | None) -> Model:
    """Return the model that an R script gives to dosearch."""
    try:
        calls = _calls(cast(list[tuple[Token | None, Any]], _parser().parse(text)))
        return _model(calls, text, roles, file)
    except UnexpectedInput as error:
        hint = "keep only the strings and the calls to dosearch"
        place = place_at(text, *unexpected_span(error, text))
        raise ModelError("cannot read this R", hint, place=place) from None
    except ModelError as error:
        if isinstance(error.word, Token):
            error.place = place_at(text, *span_of(error.word))
        elif error.word and (found := re.search(rf"(?<!\w){re.escape(error.word)}(?!\w)", text)):
            error.place = place_at(text, *found.span())
        raise


def _calls(statements: list[tuple[Token | None, Any]]) -> list[dict[str, Token]]:
    """Return the string arguments of each call to dosearch."""
    known: dict[str, Any] = {}
    calls = []
    for name, value in statements:
        waiting = [value]
        for call in waiting:
            if isinstance(call, _Call) and call.function.rpartition(":")[2] == "dosearch":
                calls.append(_arguments(call, known))
            elif isinstance(call, _Call):
                waiting += [argument for _, argument in call.arguments]
        if name is not None:
            known[str(name)] = known.get(str(value), value) if isinstance(value, Token) else value
    if not calls:
        raise ModelError("there is no call to dosearch")
    return calls


def _arguments(call: _Call, known: dict[str, Any]) -> dict[str, Token]:
    named = {str(name): value for name, value in call.arguments if name is not None}
    unnamed = [value for name, value in call.arguments if name is None]
    named |= zip([name for name in _ARGUMENTS if name not in named], unnamed, strict=False)
    strings = {}
    for name, value in named.items():
        if name == "control" or value == "NULL":
            continue
        if name not in _ARGUMENTS:
            hint = f"it takes {', '.join(_ARGUMENTS)}"
            raise ModelError(f"dosearch's {name} is not supported", hint, word=call.function)
        string = known.get(str(value), value) if isinstance(value, Token) else None
        if not isinstance(string, Token) or string.type != "STRING":
            hint = "give it in quotes, or as a name that was assigned one"
            raise ModelError(f"dosearch's {name} is not a string", hint, word=call.function)
        strings[name] = string.update(value=string[1:-1].replace("\\n", "\n"))
    for name in _ARGUMENTS[:3]:
        if name not in strings:
            raise ModelError(f"this call has no {name}", "add it", word=call.function)
    return strings


def _model(calls: list[dict[str, Token]], text: str, roles: Roles, file: str | None) -> Model:
    first = calls[0]
    for call in calls:
        if {**call, "query": ""} != {**first, "query": ""}:
            hint = "keep each graph, with its data, in a file of its own"
            raise ModelError("the calls describe different models", hint, word=call["query"])
    roles = replace(roles, implied=read_missing_data(first.get("missing_data", "")) | roles.implied)
    levels = {name: split_names(levels) for name, levels in _LEVELS.findall(text)}
    graph = read_graph(str(first["graph"]), levels)
    graph.selected = list(split_names(first.get("selection_bias", "")))
    questions = [_question(call["query"], roles) for call in calls]
    graph.questions = [with_interventions(each, tuple(graph.nodes)) for each in questions]
    asked = [name for each in graph.questions for name, _ in each.of + each.given + each.do]
    caveat = read_distributions(
        first["data"],
        graph,
        roles.implied | roles.indicators,
        split_names(first.get("transportability", "")),
        asked,
        split_names("".join(_SOURCES.findall(text)[:1])),
    )
    graph.ordinary = set(graph.nodes)  # the data string has settled what each node is
    graph.spelling = {name: unquote(real) for name, real in _REAL_NAME.findall(text)}
    return replace(adopt(graph, roles, file), caveat=caveat)


def _question(query: Token, roles: Roles) -> QueryLine:
    def items(side: tuple[Item, ...]) -> tuple[Item, ...]:
        # dosearch's indicators are 1 when the value is seen.
        return tuple((n, "false" if n in roles.implied and v == "1" else v) for n, v in side)

    try:
        asked = plain_question(str(query))
    except UnexpectedInput:
        raise ModelError("cannot read this query", "write p(y | do(x), z)", word=query) from None
    if asked.form != "P":
        return asked
    return written("P", items(asked.of), items(asked.given), items(asked.do))
