"""The nodes, edges and attributes of a text in DOT, as Graphviz parses it."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from lark import Token

from recoverable.language.formats.diagram import Attributes, Diagram, DrawnEdge, screen_diagram
from recoverable.language.source import place_at, span_of
from recoverable.support import limits
from recoverable.support.errors import ModelError
from recoverable.support.graphviz import graphviz_messages

# Graphviz keeps no positions, so the text is also split into words, to point at in errors.
_WORDS = re.compile(
    r"#.*|//.*|/\*[\s\S]*?(?:\*/|\Z)|(?<==)\s*<(?:[^<>]|<[^<>]*>)*+>"
    r'|("(?:\\[\s\S]|[^"\\])*+"?|<[-@]>?|->|[\w.]+|[{}=,→←↔])'
)
_MESSAGE = re.compile(r"(?:Error|Warning): (.*?) in line (\d+)(?: of input)?(.*)")
_PERCENT = "\1"  # in the place of %, with which Graphviz would take a name for no name
_LONGEST_STRING = 2000  # characters, of up to 8 bytes with an escape
_SLACK = 5  # for the words of a group that name no node
_HINT = "a digraph is read by Graphviz's rules; for dagitty's, write dag in place of digraph"


def read_dot(text: str, spare: int) -> Diagram:
    """Return the nodes, edges and attributes of a `digraph`. `spare` nodes may be no variables."""
    import pygraphviz  # type: ignore[import-untyped]

    screen_diagram(text, spare)
    words = [
        Token("WORD", found[1], found.start(), end_pos=found.end())
        for found in _WORDS.finditer(text)
        if found[1]
    ]
    _refuse_what_graphviz_would_drop(words, text)
    if _edges_between_groups(words) > _SLACK * limits.MAX_EDGES:
        raise limits.too_large(limits.MAX_EDGES, "edges")
    with graphviz_messages() as messages:
        graph = pygraphviz.AGraph()
        try:
            graph.from_string(_WORDS.sub(_in_pieces, text).replace("%", _PERCENT))
        except pygraphviz.DotError:
            graph = None
        messages.seek(0)
        if (found := _MESSAGE.search(messages.read().decode(errors="replace"))) or graph is None:
            raise _syntax_error(found, text)
        try:
            return _diagram(graph, words)
        finally:
            graph.close()


def _diagram(graph: Any, words: list[Token]) -> Diagram:
    from pygraphviz.graphviz import agget  # type: ignore[import-untyped]

    if graph.number_of_edges() > limits.MAX_EDGES:
        raise limits.too_large(limits.MAX_EDGES, "edges")
    names = [_plain(word[1:-1].replace('\\"', '"')) if word[0] == '"' else word for word in words]
    first = dict(zip(reversed(names), reversed(words), strict=True))
    arrows = {(names[i - 1], names[i + 1]): word for i, word in enumerate(words) if word == "->"}

    def placed(name: str) -> Token:
        return first.get(name := _plain(name), words[0]).update(value=name)

    def attributes(item: Any, keys: Iterable[str]) -> Attributes:
        said = {key: _plain(agget(item.handle, key.encode()).decode()) for key in keys}
        return {key: value for key, value in said.items() if value not in ("", "\\N")}

    diagram, nodes = Diagram(words[0].update(value="digraph")), {n: placed(n) for n in graph}
    node_keys, edge_keys = list(graph.node_attr), list(graph.edge_attr)
    diagram.nodes = {name: attributes(node, node_keys) for node, name in nodes.items()}
    for edge in graph.edges_iter():
        tail, head = nodes[edge[0]], nodes[edge[1]]
        arrow = arrows.get((tail, head), tail).update(value="->")
        diagram.links.append(DrawnEdge([tail], arrow, [head], attributes(edge, edge_keys)))
    diagram.options = [(placed(k), v) for k, v in attributes(graph, list(graph.graph_attr)).items()]
    return diagram


def _in_pieces(word: re.Match[str]) -> str:
    """Return a long string as a sum of short ones, since Graphviz reads at most 16 kB at once."""
    if len(word[0]) < _LONGEST_STRING or word[0][0] != '"':
        return word[0]
    pieces = re.findall(rf"(?s)(?:\\.|.){{1,{_LONGEST_STRING}}}", word[0][1:-1])
    return '"' + '"+"'.join(pieces) + word[0][-1]


def _plain(text: str) -> str:
    return text.replace("\\\\", "\\").replace(_PERCENT, "%")


def _edges_between_groups(words: list[Token]) -> int:
    """Return about how many edges the arrows make, before Graphviz spends memory on them."""

    def sizes(run: Iterable[Token], opening: str, closing: str) -> Iterator[int]:
        """Yield the size of the group or list that comes before each arrow."""
        starts, size, last = [0], 0, ""
        for at, word in enumerate(run):
            if word == "->":
                yield size
            elif word == opening:
                starts.append(at)
            elif word == closing and len(starts) > 1:
                size = at - starts.pop()
            elif word != ",":
                size = size + 1 if last == "," else 1
            last = word

    after = reversed(list(sizes(reversed(words), "}", "{")))
    return sum(left * right for left, right in zip(sizes(words, "{", "}"), after, strict=True))


def _refuse_what_graphviz_would_drop(words: list[Token], text: str) -> None:
    """Graphviz takes `<->` for a node, stops at the graph's end, and keeps one value of a key."""
    depths = list(accumulate((word == "{") - (word == "}") for word in words))
    said: set[str] = set()
    for at, word in enumerate(words):
        if word[0] in "<→←↔":
            mistake = ModelError(f"DOT has no {word}", f"write ->, with a `dir`; {_HINT}")
        elif at and words[at - 1] == "}" and not depths[at - 1]:
            mistake = ModelError("this is after the graph's end", "keep one graph to a file")
        elif word in ("query", "statements") and words[at + 1 : at + 2] == ["="]:
            if depths[at] == 1 and word not in said:
                said.add(word)
                continue
            hint = 'put it in no subgraph; statements="query P(A); query P(B)" holds several'
            mistake = ModelError(f"a digraph has only one `{word}`", hint)
        else:
            continue
        mistake.place = place_at(text, *span_of(word))
        raise mistake


def _syntax_error(message: re.Match[str] | None, text: str) -> ModelError:
    """Return Graphviz's own message, at its line."""
    if message is None:
        return ModelError("Graphviz cannot read this graph", _HINT)
    lines, said = text.split("\n"), _plain(message[1] + message[3])
    start = sum(len(line) + 1 for line in lines[: min(int(message[2]), len(lines)) - 1])
    near = (re.findall("'(.+)'", said) or [""])[0]
    start += max(text[start:].partition("\n")[0].find(near), 0)
    return ModelError(said, _HINT, place=place_at(text, start, start + len(near)))
