"""The nodes, edges and attributes of a drawn graph, and how dagitty's syntax writes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple, cast

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from recoverable.language.diagnose import odd_name
from recoverable.language.screen import STRING, screen
from recoverable.language.source import build_parser, place_at, unexpected_span
from recoverable.support import limits
from recoverable.support.errors import ModelError

Attributes = dict[str, str]  # the keys are tokens; one with no value has ""

_ASIDES = rf'\[(?:{STRING}|[^\]"])*+|#.*|//.*|=\s*(?:{STRING})|\b\w+(?==)'


class DrawnEdge(NamedTuple):
    """An arrow between two groups of nodes, with its attributes."""

    left: list[Token]
    arrow: Token
    right: list[Token]
    attributes: Attributes


@dataclass
class Diagram:
    """The nodes, edges and attributes of a graph, as another tool wrote them.

    `kind` is the word before the braces, and `alone` the nodes that stand bare in no group.
    """

    kind: Token | None
    nodes: dict[Token, Attributes] = field(default_factory=dict)
    links: list[DrawnEdge] = field(default_factory=list)
    options: list[tuple[Token, str]] = field(default_factory=list)
    alone: list[Token] = field(default_factory=list)

    @property
    def is_dot(self) -> bool:
        return (self.kind or "").lower() in ("digraph", "graph")


class _Mention(NamedTuple):
    name: Token
    attributes: Attributes | None


class _Path(NamedTuple):
    parts: tuple[Any, ...]  # nodes and groups, with an arrow between each two
    attributes: Attributes | None


@v_args(inline=True)
class _DiagramReader(Transformer[Token, Any]):
    """A group becomes a list, since what a default applies to is known only from the outside."""

    def graph(self, kind: Token, *parts: Any) -> tuple[Token | None, list[Any]]:
        return kind, [part for part in parts if not isinstance(part, Token)]

    def body(self, *parts: Any) -> tuple[Token | None, list[Any]]:
        return None, list(parts)

    def group(self, *parts: Any) -> list[Any]:
        return list(parts)

    def option(self, key: Token, value: Token) -> _Mention:
        return _Mention(key.update(value="graph"), {key: str(value)})

    def node(self, name: Token, attributes: Attributes | None) -> _Mention:
        return _Mention(name, attributes)

    def chain(self, *parts: Any) -> _Path:
        return _Path(parts[:-1], parts[-1])

    def attributes(self, *pairs: tuple[Token, str]) -> Attributes:
        return dict(pairs)

    def attribute(self, key: Token, value: Token | None) -> tuple[Token, str]:
        return key, str(value or "")

    def id(self, token: Token) -> Token:
        if token[0] != '"':
            return token
        text = token[1:-1].replace('\\"', '"').replace("\\\n", "")
        return token.update(value=text)


@cache
def _parser() -> Lark:
    return build_parser("dagitty", ["start"], _DiagramReader())


def screen_diagram(text: str, spare: int) -> None:
    """Refuse a text that is surely too large. `spare` nodes may turn out to be no variables."""
    screen(text, _ASIDES, spare + text.count("indicator") + text.count("select"))
    braces = re.findall("[{}]", re.sub(f"{STRING}|#.*|//.*", "", text))
    if max(accumulate(1 if b == "{" else -1 for b in braces), default=0) > limits.MAX_NESTING:
        raise limits.too_large(limits.MAX_NESTING, "levels of braces")


def read_diagram(text: str, spare: int) -> Diagram:
    """Return the nodes, edges and attributes of a text in dagitty's syntax."""
    screen_diagram(text, spare)
    try:
        kind, parts = cast(tuple[Token | None, list[Any]], _parser().parse(text))
    except UnexpectedInput as error:
        raise _syntax_error(error, text) from None
    diagram = Diagram(kind)
    diagram.alone = [p.name for p in parts if isinstance(p, _Mention) and p.attributes is None]
    _read_group(parts, {"node": {}, "edge": {}}, diagram)
    return diagram


def _read_group(
    parts: Iterable[Any], defaults: dict[str, Attributes], diagram: Diagram
) -> list[Token]:
    """Read a group into `diagram`, and return the nodes that it names.

    A default holds from where it stands to the end of its group.
    """
    defaults = dict(defaults)
    named: dict[Token, None] = {}

    def nodes_of(end: Token | list[Any]) -> list[Token]:
        if isinstance(end, list):
            nodes = _read_group(end, defaults, diagram)
        else:
            nodes = [end]
            diagram.nodes.setdefault(end, dict(defaults["node"]))
        named.update(dict.fromkeys(nodes))
        return nodes

    for part in parts:
        if isinstance(part, list):
            nodes_of(part)
        elif isinstance(part, _Path):
            ends, attributes = list(map(nodes_of, part.parts[::2])), part.attributes or {}
            diagram.links += [
                DrawnEdge(ends[i], arrow, ends[i + 1], defaults["edge"] | attributes)
                for i, arrow in enumerate(part.parts[1::2])
            ]
        elif part.attributes is None or not _is_keyword(part.name):
            nodes_of(part.name)
            diagram.nodes[part.name] |= part.attributes or {}
        elif (owner := part.name.lower()) == "graph":
            diagram.options += part.attributes.items()
        else:
            defaults[owner] = defaults[owner] | part.attributes
    return list(named)


def _is_keyword(name: Token) -> bool:
    return name.type == "WORD" and name in ("graph", "node", "edge")


def _syntax_error(error: UnexpectedInput, text: str) -> ModelError:
    start, end = unexpected_span(error, text)
    word = next((w for w in re.finditer(r"\w[\w.*-]*[\w*]", text) if w.end() > start), None)
    if start == end:
        mistake = ModelError("the graph ends too soon", "close each { and [")
    elif word and word.start() < start:
        mistake, (start, end) = odd_name(word[0], is_query=False), word.span()
    else:
        hint = 'a graph looks like dag { A [exposure] A -> { B C } "odd name" <-> B }'
        mistake = ModelError(f"unexpected {text[start:end]}", hint)
    mistake.place = place_at(text, start, end)
    return mistake
