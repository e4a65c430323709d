"""Graphs from other tools, which know nothing of indicators, as models."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from unicodedata import normalize

from recoverable.language.assemble import assemble
from recoverable.language.lookalikes import refuse_lookalikes
from recoverable.language.statements import Item, Names, QueryLine, Says, Statement
from recoverable.language.syntax import plain_statements
from recoverable.language.writer import query_text
from recoverable.model.mgraph import Edge, Kind, Model, timeline_edges
from recoverable.model.names import INDICATOR_PREFIX, quote, suggestion
from recoverable.support import limits
from recoverable.support.errors import ModelError

Indicators = Mapping[str, str | Iterable[str]]


@dataclass
class Roles:
    """What the user says of a graph's nodes: which are indicators, of what, and which are not.

    The indicators in `implied` come from dosearch's string, and need not have an edge.
    """

    indicators: dict[str, Names] = field(default_factory=dict)
    ordinary: Names = ()
    implied: dict[str, Names] = field(default_factory=dict)

    def cleared(self, nodes: Iterable[str]) -> list[str]:
        """Return the nodes said to be ordinary.

        No name ends in `*`, so `R_*` is all that start so.
        """
        starts = tuple(name[:-1] for name in self.ordinary if name.endswith("*"))
        named = set(self.ordinary)
        return [node for node in nodes if node in named or node.startswith(starts)]


def read_roles(
    indicators: Indicators | None, ordinary: Iterable[str], missing_data: str | None
) -> Roles:
    """Return the roles that the options of `parse` give to nodes."""
    mapped = {normalize("NFC", k): as_names(v) for k, v in (indicators or {}).items()}
    return Roles(mapped, as_names(ordinary), read_missing_data(missing_data or ""))


def as_names(names: str | Iterable[object]) -> Names:
    """Return one name or several as a tuple of normalised strings."""
    return tuple(normalize("NFC", str(n)) for n in ([names] if isinstance(names, str) else names))


def read_missing_data(text: str) -> dict[str, Names]:
    """Return each indicator's variables, from dosearch's `r_x : x, r_y : y`."""
    found: dict[str, Names] = {}
    for pair in filter(str.strip, text.split(",")):
        indicator, _, variable = (part.strip() for part in pair.partition(":"))
        if not indicator or not variable or ":" in variable:
            hint = 'write each indicator before its variable: "r_x : x, r_y : y"'
            raise ModelError(f"cannot read {pair.strip()!r} in missing_data", hint)
        found[indicator] = (*found.get(indicator, ()), variable)
    return found


@dataclass
class ForeignGraph:
    """A latent whose name holds `<->` stands for an unnamed confounder.

    `spelling` gives the real name of each node that the other tool could not hold, and `labels`
    the text that a drawing shows for it.
    """

    nodes: dict[str, None] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
    questions: list[QueryLine] = field(default_factory=list)
    plain: list[Statement] = field(default_factory=list)  # edges that no statement may tie
    latents: set[str] = field(default_factory=set)
    levels: dict[str, Names] = field(default_factory=dict)
    indicator_of: dict[str, str] = field(default_factory=dict)
    ordinary: set[str] = field(default_factory=set)
    positions: dict[str, tuple[float, float]] = field(default_factory=dict)
    spelling: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    selected: list[str] = field(default_factory=list)

    def read_kind(self, name: str, kind: object, indicator: str | None) -> None:
        """Take in the attributes `kind` and `indicator`, as this tool writes them."""
        if kind in (Kind.LATENT, Kind.CONFOUNDER):
            self.latents.add(name)
        elif kind in (Kind.OBSERVED, Kind.PARTLY_OBSERVED):
            self.ordinary.add(name)
        elif kind == Kind.SELECTION:
            self.selected.append(name)
        if kind == Kind.PARTLY_OBSERVED or indicator is not None:
            self.indicator_of[name] = indicator or INDICATOR_PREFIX + name

    def annotate(self, line: str) -> None:
        """Take in a line of `writer.annotations`, once the edges are in."""
        drawn = [s for s in self.statements if s.says in (Says.CAUSES, Says.IMPLIES)]
        for part in plain_statements(line):
            if isinstance(part, QueryLine):
                self.questions.append(part)
            elif part.says is Says.CAUSES:
                self.plain.append(part)
            # A timeline must not bring back an edge that was since taken out.
            elif part.says is not Says.TIMELINE or _are_drawn(timeline_edges(part.timeline), drawn):
                self.statements.append(part)


def _are_drawn(edges: Iterable[Edge], statements: list[Statement]) -> bool:
    if sum([len(s.names) * len(s.others) for s in statements]) > limits.MAX_EDGES:
        raise limits.too_large(limits.MAX_EDGES, "edges")
    drawn = {edge for s in statements for edge in product(s.names, s.others)}
    return all(edge in drawn for edge in edges)


def adopt(graph: ForeignGraph, roles: Roles, file: str | None) -> Model:
    """Return another tool's graph as a model."""
    groups = indicator_groups(graph, roles)
    cleared = roles.cleared(graph.nodes)
    selected = [name for name in graph.selected if name not in groups and name not in cleared]
    settled = {*groups, *graph.ordinary, *cleared, *graph.latents, *graph.spelling, *selected}
    refuse_lookalikes(graph.nodes, graph.statements, settled, graph.labels)
    spelling = new_names(graph, groups)
    statements: list[Statement | QueryLine] = [
        *_declarations(graph, {*groups, *selected}, {*graph.ordinary, *roles.ordinary}),
        *[Statement(Says.SELECTION, (name,)) for name in selected],
        *[s._replace(says=Says.DRAWN) if s.says is Says.CAUSES else s for s in _edges(graph)],
        *graph.plain,
        *graph.questions,
    ]
    positions = {spelling.get(name, name): at for name, at in graph.positions.items()}
    return assemble(respelled(statements, groups, spelling), file, positions)


def with_roles(
    statements: Iterable[Statement | QueryLine], roles: Roles
) -> Iterator[Statement | QueryLine]:
    """Return the statements of a `.mg` text, with its indicators mapped."""
    statements = list(statements)
    stated = [s for s in statements if isinstance(s, Statement)]
    nodes = {name: None for statement in stated for name in statement.names + statement.others}
    graph = ForeignGraph(nodes)
    indicator_groups(graph, roles)  # which refuses unknown names
    mapped = roles.implied | roles.indicators
    statements += [Statement(Says.VARIABLE, (name,)) for name in roles.cleared(nodes)]
    statements += [Statement(Says.ORDINARY, (name,)) for name in roles.ordinary if name in nodes]
    return respelled(statements, mapped, new_names(graph, mapped))


def indicator_groups(graph: ForeignGraph, roles: Roles) -> dict[str, Names]:
    """Return each indicator, under the name that it has in the graph, with its variables."""
    groups: dict[str, Names] = {}
    for variable, indicator in graph.indicator_of.items():
        groups[indicator] = (*groups.get(indicator, ()), variable)
    groups |= roles.implied | roles.indicators
    mapped = [name for group in groups.values() for name in group]
    for name in (*roles.indicators, *roles.ordinary, *mapped):
        if name not in graph.nodes and not (name in roles.ordinary and name.endswith("*")):
            raise ModelError(f"the graph has no node {quote(name)}", suggestion(name, graph.nodes))
    for indicator, group in groups.items():
        if not group:
            raise ModelError(f"the indicator {quote(indicator)} is mapped to no variable")
    for name in graph.nodes:
        stem = name.removeprefix(INDICATOR_PREFIX)
        is_ordinary = name in graph.ordinary or name in roles.ordinary
        if stem != name and stem in graph.nodes and not is_ordinary:
            groups.setdefault(name, (stem,))
    return groups


def new_names(graph: ForeignGraph, groups: Mapping[str, Names]) -> dict[str, str]:
    """Return each node's new name.

    Indicators become `M_...`, since here they are true when the value is missing.
    """
    spelling = dict(graph.spelling)
    for indicator, group in groups.items():
        if indicator in spelling or graph.indicator_of.get(group[0]) == indicator:
            continue
        stem = re.sub(r"^[RrMm]_", "", indicator) if group[1:] else spelling.get(group[0], group[0])
        spelling[indicator] = name = INDICATOR_PREFIX + stem
        if name != indicator and name in graph.nodes:
            message = f"{quote(indicator)} would become {quote(name)}, which the graph already has"
            raise ModelError(message, "rename one of them", word=indicator)
    return spelling


def respelled(
    statements: Iterable[Statement | QueryLine],
    groups: Mapping[str, Names],
    spelling: Mapping[str, str],
) -> Iterator[Statement | QueryLine]:
    """Yield the statements and then a `missing` line for each indicator, all under the
    new names.
    """

    def names(old: Iterable[str]) -> Names:
        return tuple([spelling.get(name, name) for name in old])

    def items(old: Iterable[Item]) -> tuple[Item, ...]:
        return tuple((spelling.get(name, name), value) for name, value in old)

    for statement in statements:
        if isinstance(statement, QueryLine):
            sides = items(statement.of), items(statement.given), items(statement.do)
            is_same = sides == (statement.of, statement.given, statement.do)
            yield statement if is_same else written(statement.form, *sides, statement.expected)
        else:
            first, others, alias = map(names, statement[1:4])
            yield statement._replace(names=first, others=others, alias=alias)
    for indicator, group in groups.items():
        yield Statement(Says.MISSING, names(group), (), names([indicator]))


def written(
    form: str,
    of: tuple[Item, ...],
    given: tuple[Item, ...] = (),
    do: tuple[Item, ...] = (),
    expected: str | None = None,
) -> QueryLine:
    """Return a question with the text that would ask it."""
    values = {name: value for name, value in of + given + do if value is not None}
    a, b, c = ([name for name, _ in side] for side in (of, given, do))
    text = query_text(a, b, c, values, form == "E", form == "OR")
    return QueryLine(text, form, of, given, do, expected)


def _confounders(graph: ForeignGraph) -> dict[str, list[str]]:
    return {n: [] for n in graph.nodes if n in graph.latents and "<->" in graph.spelling.get(n, n)}


def _declarations(
    graph: ForeignGraph, apart: Collection[str], ordinary: Collection[str]
) -> Iterator[Statement]:
    confounders = _confounders(graph)
    for name in graph.nodes:
        if name in apart or name in confounders:
            continue
        if name in graph.latents:
            yield Statement(Says.LATENT, (name,))
        else:
            yield Statement(Says.VARIABLE, (name,), levels=graph.levels.get(name, ()))
            if name in ordinary:
                yield Statement(Says.ORDINARY, (name,))


def _edges(graph: ForeignGraph) -> Iterator[Statement]:
    confounders = _confounders(graph)
    for statement in graph.statements:
        if statement.says is Says.CAUSES and not confounders.keys().isdisjoint(statement.names):
            for name in statement.names:
                if name in confounders:
                    confounders[name] += statement.others
            rest = tuple(name for name in statement.names if name not in confounders)
            if rest:
                yield statement._replace(names=rest)
        else:
            yield statement
    for members in confounders.values():
        yield Statement(Says.ASSOCIATED, tuple(members))
