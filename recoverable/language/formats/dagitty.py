"""What a graph from dagitty or Graphviz means.

What they have no syntax for is in attributes: a node's `kind`, `indicator`, `levels` and
`ordinary`, an edge's `implies`, and the graph's `query` and `statements`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from math import isfinite

from lark import Token, UnexpectedInput

from recoverable.language.formats.diagram import Attributes, Diagram, DrawnEdge, read_diagram
from recoverable.language.formats.dot import read_dot
from recoverable.language.formats.foreign import ForeignGraph, Roles, adopt, written
from recoverable.language.source import place_at, span_of
from recoverable.language.statements import Says, Statement
from recoverable.language.syntax import plain_question
from recoverable.model.mgraph import Kind, Model
from recoverable.model.names import BARE, split_names
from recoverable.support.errors import ModelError

_LATENT = ("latent", "l", "unobserved", "u")
_EXPOSURE, _OUTCOME = ("exposure", "e", "source"), ("outcome", "o", "target")
_DIRECTIONS = {
    **dict.fromkeys(("->", "→"), "forward"),
    **dict.fromkeys(("<-", "←"), "back"),
    **dict.fromkeys(("<->", "↔"), "both"),
}
_DECORATION = ("proxy", "key")  # the kinds of drawn nodes that are no part of the model
_DIGRAPH = re.compile(r"(?i)(?:\s+|#.*|//.*|/\*(?s:.*?)\*/)*+(?:strict\s+)?digraph\b")
_R_CALL = re.compile(
    r"""(?m)^[^#'"\n]*\bdagitty\(\s*(?:x\s*=\s*)?(?:'([^']*)'|"((?:\\.|[^"\\])*)")"""
)
_R_CHANGE = re.compile(
    r"(?m)^[^#\n]*\b((?:latents|exposures|outcomes)\s*\(.*?\)\s*(?:<-|=)|setVariableStatus)"
)


def read_dagitty(text: str, roles: Roles, file: str | None) -> Model:
    """Return the model that a dagitty or DOT text describes."""
    try:
        read = read_dot if _DIGRAPH.match(text) else read_diagram
        diagram = read(_inside_r(text), len(roles.indicators) + len(roles.implied))
    except ModelError as error:
        if error.place is not None:  # which shows the line with its R blanked out
            error.place = error.place._replace(text=text.split("\n")[error.place.line - 1])
        raise
    try:
        if diagram.kind and diagram.kind.lower() in ("mag", "pag"):
            hint = "its edges mean something else; draw one DAG, with <-> for hidden causes"
            raise ModelError(f"a {diagram.kind} is not a DAG", hint, word=diagram.kind)
        return adopt(_foreign(diagram), roles, file)
    except ModelError as error:
        first = next((node for node in diagram.nodes if node == error.word), None)
        token = error.word if isinstance(error.word, Token) else first
        error.place = None if token is None else place_at(text, *span_of(token))
        raise


def is_bare_dagitty(text: str) -> bool:
    """Say whether it is dagitty's edges with no `dag { }`, and not a slip in the model language.

    dagitty needs no sign between statements, so it would read `A -> blood pressure -> B` as two
    edges. Of two names side by side, one must therefore also stand apart from the other.
    """
    try:
        diagram = read_diagram(text, 0)
    except ModelError:
        return False
    if any(link.arrow not in _DIRECTIONS for link in diagram.links):
        return False
    joined = {node for link in diagram.links for node in link.left + link.right}
    lines = [line.strip(" \t;") for line in text.split("\n")]
    if any(node not in joined or lines[(node.line or 1) - 1] != node for node in diagram.alone):
        return False
    words = re.findall(rf"{BARE}|[^ \t]", re.sub(r"#.*", "", text))
    outside = re.findall(rf"{BARE}|[^ \t]", re.sub(r"#.*|\{[^{}]*\}", "#", text))
    uses, pairs = Counter(words), Counter(pairwise(outside))
    return bool(joined) and not any(
        first in joined and second in joined and uses[first] == uses[second] == count
        for (first, second), count in pairs.items()
    )


def _inside_r(text: str) -> str:
    """Return the graph that an R script gives to `dagitty`, with spaces in place of all else."""
    calls = list(_R_CALL.finditer(text))
    if not calls:
        return text
    start, end = calls[0].span(calls[0].lastindex or 0)
    if calls[1:]:
        place = place_at(text, calls[1].start(), calls[1].start() + 1)
        raise ModelError("this script has a second graph", "keep one to a file", place=place)
    if change := _R_CHANGE.search(text, end):
        hint = "say it in the graph's text, as in U [latent], X [exposure] and Y [outcome]"
        place = place_at(text, *change.span(1))
        raise ModelError("this line changes the graph in R", hint, place=place)
    graph = text[start:end].replace('\\"', '"') if calls[0].lastindex == 2 else text[start:end]
    return re.sub(r"\S", " ", text[:start]) + graph


def _foreign(diagram: Diagram) -> ForeignGraph:
    nodes = {n: a for n, a in diagram.nodes.items() if a.get("kind") not in _DECORATION}
    graph = ForeignGraph(dict.fromkeys(map(str, nodes)))
    for link in diagram.links:
        left, right = (tuple([str(n) for n in end if n in nodes]) for end in link[:3:2])
        if left and right:
            graph.statements += _edges(link, left, right)
    for node, attributes in nodes.items():
        _read_node(str(node), attributes, graph, diagram.is_dot)
    for key, value in diagram.options:
        try:
            if key == "query":
                graph.questions.append(plain_question(value))
            elif key == "statements":
                graph.annotate(value)
        except UnexpectedInput:
            hint = 'write it as the model language does: query="P(Y | do(X))"'
            raise ModelError(f"cannot read the {key}", hint, word=key) from None
    of, do = (
        tuple([(str(n), None) for n, attributes in nodes.items() if _is_on(attributes, *words)])
        for words in (_OUTCOME, _EXPOSURE)
    )
    if of and not graph.questions:
        graph.questions.append(written("P", of, do=do))
    return graph


def _edges(link: DrawnEdge, left: tuple[str, ...], right: tuple[str, ...]) -> Iterator[Statement]:
    """Yield the statement that an edge's drawing would show."""
    said = link.attributes
    if "invis" in said.get("style", ""):
        return
    direction = said.get("dir", _DIRECTIONS.get(link.arrow))
    has_head = direction in ("forward", "both") and said.get("arrowhead") != "none"
    has_tail = direction in ("back", "both") and said.get("arrowtail") != "none"
    says = Says.IMPLIES if _is_on(said, "implies") else Says.CAUSES
    if has_head and has_tail:
        yield Statement(Says.CONFOUNDED, left, right)
    elif has_head or has_tail:
        yield Statement(says, left, right) if has_head else Statement(says, right, left)
    else:
        hint = "write -> for a cause, or <-> (in DOT, dir=both) for a hidden common cause"
        raise ModelError("this edge has no direction", hint, word=link.arrow)


def _read_node(name: str, said: Attributes, graph: ForeignGraph, is_dot: bool) -> None:
    kind = said.get("kind")
    is_broken_line = is_dot and re.search("dashed|dotted", said.get("style", ""))
    if "observed" in said:
        is_latent = not _is_on(said, "observed")
    else:
        is_latent = _is_on(said, *_LATENT) or bool(is_broken_line and kind is None)
    if is_latent:
        graph.latents.add(name)
    if _is_on(said, "selected", "s"):
        graph.selected.append(name)
    if _is_on(said, "ordinary"):
        graph.ordinary.add(name)
    graph.read_kind(name, kind, said.get("indicator") or None)
    if "levels" in said:
        graph.levels[name] = split_names(said["levels"])
    if "label" in said and kind != Kind.OBSERVED:
        graph.labels[name] = said["label"]
    if "pos" in said and not is_dot:  # Graphviz's own are in points, with y upward
        try:
            x, y = map(float, said["pos"].split(","))
        except ValueError:
            key = next(key for key in said if key == "pos")
            raise ModelError("cannot read this pos", 'write pos="0.5,-1"', word=key) from None
        if isfinite(x + y):
            graph.positions[name] = x, y


def _is_on(said: Attributes, *keys: str) -> bool:
    return any(said.get(key, "no").lower() not in ("no", "false", "0") for key in keys)
