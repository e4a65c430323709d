"""Reading a belief network in BIF."""

import json
import re
from functools import cache
from itertools import product
from math import prod
from typing import Any, NamedTuple, cast

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from recoverable.language.formats.foreign import ForeignGraph, Roles, adopt
from recoverable.language.source import build_parser, place_at, span_of, unexpected_span
from recoverable.language.statements import Names, Says, Statement
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.support import limits
from recoverable.support.errors import ModelError

# BIF cannot quote. A first line with this start records the names that had to be respelled.
NAMES_LINE = "// names: "


class BeliefNetwork(NamedTuple):
    """Each table is a node's parents and its cells: the first parent slowest, the node fastest."""

    levels: dict[str, Names]
    tables: dict[str, tuple[Names, list[float]]]


class _Declaration(NamedTuple):
    name: Token
    size: Token
    levels: Names


class _Entry(NamedTuple):
    """The row for one `setting` of the parents; with none, the whole table or the default row."""

    numbers: Token
    setting: Names | None = None
    is_default: bool = False


class _Probability(NamedTuple):
    family: Names
    entries: tuple[_Entry, ...]


@v_args(inline=True)
class _NetworkReader(Transformer[Token, Any]):
    def start(self, *parts: Any) -> Any:
        return parts

    words = start

    def word(self, token: Token) -> Token:
        return token.update(value=token[1:-1]) if token.type == "STRING" else token

    def variable(self, name: Token, count: Token, levels: Names) -> _Declaration:
        return _Declaration(name, count, tuple(map(str, levels)))

    def probability(self, family: Names, *entries: _Entry) -> _Probability:
        return _Probability(family, entries)

    def row(self, setting: Names, numbers: Token) -> _Entry:
        return _Entry(numbers, tuple(map(str, setting)))

    def table(self, numbers: Token) -> _Entry:
        return _Entry(numbers)

    def default(self, numbers: Token) -> _Entry:
        return _Entry(numbers, is_default=True)


@cache
def _parser() -> Lark:
    return build_parser("bif", ["start"], _NetworkReader())


def read_bif(text: str, roles: Roles, file: str | None) -> Model:
    """Return the model that a BIF text describes."""
    levels, tables = read_network(text)
    graph = ForeignGraph(dict.fromkeys(levels), levels=levels)
    graph.statements = [Statement(Says.CAUSES, tables[n][0], (n,)) for n in levels if tables[n][0]]
    graph.latents = {name for name in graph.nodes if "<->" in name}
    return adopt(graph, roles, file)


def read_network(text: str) -> BeliefNetwork:
    """Return the levels and tables in a BIF text."""
    try:
        network = _network(cast(tuple[Any, ...], _parser().parse(text)))
    except UnexpectedInput as error:
        start, end = unexpected_span(error, text)
        fault = f"unexpected {text[start:end][:40]}" if end > start else "it ends too soon"
        raise ModelError(f"not valid BIF: {fault}", place=place_at(text, start, end)) from None
    except ModelError as error:
        if isinstance(error.word, Token):
            error.message = f"not valid BIF: {error.message}"
            error.place = place_at(text, *span_of(error.word))
        raise
    found = re.match(NAMES_LINE + "(.*)", text)
    return _with_real_names(network, found[1]) if found else network


def _network(parts: tuple[Any, ...]) -> BeliefNetwork:
    network = BeliefNetwork({}, {})
    declarations = [part for part in parts if isinstance(part, _Declaration)]
    for name, count, levels in declarations:
        if name in network.levels:
            raise ModelError(f"{quote(name)} is declared twice", word=name)
        if count != str(len(levels)) or len(set(levels)) < len(levels):
            raise ModelError(f"{quote(name)} does not list {count} distinct levels", word=count)
        network.levels[str(name)] = levels
    cells = 0
    for family, entries in [part for part in parts if isinstance(part, _Probability)]:
        for member in family:
            if member not in network.levels:
                raise ModelError(f"{quote(member)} is not declared", word=member)
        node, *parents = family
        if node in network.tables or len(set(family)) < len(family):
            raise ModelError(f"the table of {quote(node)} repeats a table or a name", word=node)
        if (cells := cells + prod([len(network.levels[n]) for n in family])) > limits.MAX_CELLS:
            raise limits.too_large(limits.MAX_CELLS, "probabilities")
        table = _cells(node, [network.levels[name] for name in family], entries)
        network.tables[str(node)] = tuple(map(str, parents)), table
    for name, _, _ in declarations:
        if name not in network.tables:  # the file was cut short, and some edges with it
            raise ModelError(f"{quote(name)} has no table", word=name)
    return network


def _cells(node: str, levels: list[Names], entries: tuple[_Entry, ...]) -> list[float]:
    size, default = len(levels[0]), None
    rows: dict[Names, list[float] | None] = dict.fromkeys(product(*levels[1:]))
    for numbers, setting, is_default in entries:
        if is_default:
            default = _numbers(numbers, size)
        elif setting is None:  # in a whole table the node is slowest
            table = _numbers(numbers, size * len(rows))
            rows = {key: table[i :: len(rows)] for i, key in enumerate(rows)}
        elif setting in rows:
            rows[setting] = _numbers(numbers, size)
        else:
            raise ModelError(f"{quote(node)} has no row for {listed(setting)}", word=numbers)
    cells = []
    for key, row in rows.items():
        if (row := row or default) is None:
            raise ModelError(f"the table of {quote(node)} lacks the row ({listed(key)})", word=node)
        cells += row
    return cells


def _numbers(written: Token, count: int) -> list[float]:
    try:
        if len(numbers := list(map(float, written.replace(",", " ").split()))) == count:
            return numbers
    except ValueError:
        pass
    raise ModelError(f"these are not {count:,} numbers", word=written)


def _with_real_names(network: BeliefNetwork, names_line: str) -> BeliefNetwork:
    try:
        real, name, levels = json.loads(names_line), {}, {}
        for own, spelled in network.levels.items():
            new, changed = real.get(own, (own, {}))
            name[own] = str(new)
            levels[name[own]] = tuple([str(changed.get(level, level)) for level in spelled])
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise ModelError("the first line, with the real names, is damaged", "delete it") from None
    tables = {
        name[node]: (tuple([name[parent] for parent in parents]), cells)
        for node, (parents, cells) in network.tables.items()
    }
    return BeliefNetwork(levels, tables)
