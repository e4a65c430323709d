"""A model as text for this tool or another. `parse` reads each of them back."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

import networkx as nx

from recoverable.language.lookalikes import looks_like_indicator
from recoverable.language.parse import as_model
from recoverable.language.writer import (
    annotations,
    asked_text,
    masked_groups,
    rule_text,
    tie_text,
    to_text,
)
from recoverable.model.edit import confounded_groups, directed_edges
from recoverable.model.mgraph import Edge, Model, confounder_name
from recoverable.model.names import INDICATOR_PREFIX, always_quote, listed, quote
from recoverable.model.query import Query
from recoverable.model.sources import Source
from recoverable.support.errors import ModelError
from recoverable.support.files import PathLike


def convert(model: Model | PathLike, to: str = "mg") -> str:
    """Return the model as `mg`, as `dagitty` text, or as an R script that calls `dosearch`."""
    model = as_model(model)
    if to == "mg":
        return to_text(model, queries=_has_queries(model))
    if to not in ("dagitty", "dosearch"):
        raise ModelError(f"cannot convert to {to!r}", "choose mg, dagitty or dosearch")
    try:
        return "\n".join(_dagitty(model) if to == "dagitty" else _dosearch(model)) + "\n"
    except ModelError as error:
        error.file = model.file
        raise


def _has_queries(model: Model) -> bool:
    return [asked_text(query) for query in model.queries] not in ([], ["joint"])


def _pairwise(model: Model, has_pairs: bool = True) -> tuple[list[str], list[Edge], list[Edge]]:
    """Return the latents, the `->` and the `<->`.

    A larger group gets a latent: `<->` for each pair would say less.
    """
    latents, edges, pairs = list(model.latents), directed_edges(model), []
    for group in confounded_groups(model):
        if len(group) == 2 and has_pairs:
            pairs.append((group[0], group[1]))
        else:
            latents.append(confounder_name(group))
            edges += [(latents[-1], member) for member in group]
    return latents, edges, pairs


def _dagitty(model: Model) -> Iterator[str]:
    latents, edges, pairs = _pairwise(model)
    marks: dict[str, list[str]] = {n: [] for n in (*model.variables, *model.indicators, *latents)}
    marks |= {node: ["selected"] for node in model.selections}
    folded = {name.casefold(): name for name in marks}
    effect = next((q for q in model.queries if q.do and not q.given), None)
    for mark, names in (("exposure", effect and effect.do), ("outcome", effect and effect.of)):
        for name in names or ():
            marks[name].append(mark)
    for name in latents:
        marks[name].append("latent")
    for name, (x, y) in model.positions.items():
        marks.get(name, []).append(f'pos="{x:.3f},{y:.3f}"')
    for name in model.variables:
        if model.indicator_of.get(name, INDICATOR_PREFIX + name) != INDICATOR_PREFIX + name:
            marks[name].append(f"indicator={_dagitty_string(model.indicator_of[name])}")
        if name in model.levels:
            marks[name].append(f"levels={_dagitty_string(listed(model.levels[name]))}")
        if looks_like_indicator(name, folded):
            marks[name].append("ordinary")
    for indicator, group in masked_groups(model).items():
        if group[1:] and indicator[2:] in group:
            marks[indicator[2:]].append(f"indicator={_dagitty_string(indicator)}")
    yield "dag {"
    is_marked = (
        effect
        and model.queries == (effect,)
        and not (effect.values or effect.mean or effect.is_summary)
    )
    if _has_queries(model) and not (is_marked and model.queries[0].expected is None):
        yield from (f"query={_dagitty_string(asked_text(query))}" for query in model.queries)
    yield from (f"statements={_dagitty_string(line)}" for line in annotations(model))
    for name, attributes in marks.items():
        yield _dagitty_name(name) + (f" [{','.join(attributes)}]" if attributes else "")
    implied = set(model.implications)
    for a, b in edges:
        yield f"{_dagitty_name(a)} -> {_dagitty_name(b)}" + " [implies]" * ((a, b) in implied)
    yield from (f"{_dagitty_name(a)} <-> {_dagitty_name(b)}" for a, b in pairs)
    yield "}"


def _dagitty_name(name: str) -> str:
    if name in ("graph", "node"):
        raise ModelError(f"dagitty cannot hold the name {name}", "rename it")
    return (
        name
        if re.fullmatch(r"(?!(edge|subgraph)$)[\w.]+", name, re.ASCII)
        else _dagitty_string(name)
    )


def _dagitty_string(text: str) -> str:
    if text.endswith("\\"):
        raise ModelError(f"dagitty cannot hold the name {quote(text)}", "rename it")
    return '"' + text.replace('"', '\\"') + '"'


def _dosearch(model: Model) -> Iterator[str]:
    latents, edges, pairs = _pairwise(model, has_pairs=not model.ties)
    _refuse_for_dosearch(model, edges)
    domains = _domains(model)
    name = _dosearch_names(model, [*latents, *domains])
    yield "library(dosearch)"
    yield ""
    own = {m for v, m in model.indicator_of.items() if m == INDICATOR_PREFIX + v}
    for real, spelled in name.items():
        if spelled != real and real not in own and real not in domains:
            yield f"# {spelled} stands for {always_quote(real)}"
    yield from (f"# {name[v]} has the levels {listed(found)}" for v, found in model.levels.items())
    if model.indicators:
        yield "# In dosearch an indicator is 1 when the value is seen."
    if model.sources:
        tables = [f"population {number}" for number in range(1, len(model.population) + 1)]
        yield f"# The sources are {listed([*[source.name for source in model.sources], *tables])}"
    everything = Source("", model.variables, tuple(model.indicator_of), selected=model.selections)
    known = [*(model.sources or [everything]), *[Source("", table) for table in model.population]]
    laws = [_dosearch_law(model, one, name, _domain(one) in domains) for one in known]
    yield 'data <- "' + "\n  ".join(laws) + '"'
    yield 'graph <- "'
    treated = dict.fromkeys(n for query in model.queries for n in query.do if model.ties)
    yield from (f"  I_{name[node]} -> {name[node]}" for node in treated)
    for a, b in edges:
        ties = [tie.unless for tie in model.ties_into.get(b, ()) if tie.tail == a]
        label = [f"{name[node]} = {model.levels[node].index(value)}" for node, value in ties]
        label += [f"I_{name[b]} = 1"] * (b in treated)
        yield f"  {name[a]} -> {name[b]}" + f" : {'; '.join(label)}" * bool(label)
    yield from (f"  {name[a]} <-> {name[b]}" for a, b in pairs)
    yield from (f"  {name[a]} -> {name[b]}" for a, changed in domains.items() for b in changed)
    yield '"'
    if mechanisms := ", ".join(f"{name[m]} : {name[v]}" for v, m in model.indicator_of.items()):
        yield f'missing_data <- "{mechanisms}"'
    for query in model.queries:
        if query.mean or any(not _is_seen(query, n, model) for n in query.values):
            yield f"# dosearch takes no values or means, so this asks for more than {query.text}."
        more = ", missing_data = missing_data" * bool(mechanisms)
        for argument, nodes in ("selection_bias", model.selections), ("transportability", domains):
            more += f', {argument} = "{", ".join(name[n] for n in nodes)}"' * bool(nodes)
        yield f'print(dosearch(data, "{_dosearch_query(query, name, model)}", graph{more}))'


def _domain(source: Source) -> str:
    return f"T={source.name}"  # no node's name holds `=`


def _domains(model: Model) -> dict[str, list[str]]:
    """Return a transportability node for each source that needs one, with the nodes it changes.

    dosearch has one table for an indicator or a selection node, so two that use it need one too.
    """

    def gates(nodes: Iterable[str]) -> set[str]:
        above = {n for node in nodes for n in (node, *nx.ancestors(model.graph, node))}
        return above.intersection(model.indicators + model.selections)

    used = [
        gates([*one.columns, *one.selected, *[model.indicator_of[name] for name in one.blank]])
        for one in model.sources
    ]
    asked = gates(name for query in model.queries for name in query.of + query.given + query.do)
    tabled = gates(name for table in model.population for name in table)
    users = Counter(gate for some in (*used, asked | tabled) for gate in some)
    return {
        _domain(source): changed
        for source, own in zip(model.sources, used, strict=True)
        if (changed := [*source.differs, *sorted(gate for gate in own if users[gate] > 1)])
    }


def _dosearch_law(model: Model, source: Source, name: Mapping[str, str], has_domain: bool) -> str:
    head = [name[n] + "*" * (n in source.blank) for n in source.of]
    head += [name[model.indicator_of[n]] for n in source.blank]
    given = [f"do({', '.join(name[n] for n in source.do)})"] * bool(source.do)
    given += [name[n] for n in (*source.given, *source.selected, *[_domain(source)] * has_domain)]
    return f"P({', '.join(head)}{' | ' * bool(given)}{', '.join(given)})"


def _refuse_for_dosearch(model: Model, edges: list[Edge]) -> None:
    if model.censored:
        raise ModelError("dosearch has no censored times", "`check` decides such a model")
    if model.skips:
        raise ModelError(
            "dosearch has no `skipped`", "it assumes that all values can occur together"
        )
    if model.implications:
        raise ModelError("dosearch has no =>", "it assumes that every pattern of blanks can occur")
    if model.at_random:
        raise ModelError("dosearch has no `at random`", "name each blank's causes with `given`")
    for rule in model.forced:
        raise ModelError(f"dosearch has no forced values: {rule_text(rule)}")
    for tie in model.ties:
        said, node = tie_text(tie, model.indicator_of), tie.unless.node
        if model.indicators or model.selection:
            raise ModelError(f"dosearch takes no label beside blanks or selection: {said}")
        if model.sources:
            raise ModelError(f"dosearch takes no label beside several sources: {said}")
        if len(model.levels.get(node, ())) != 2:
            hint = f"if it has just two, declare them: variable {quote(node)}: ..."
            raise ModelError(f"dosearch takes {quote(node)} to have two levels: {said}", hint)
    if any(query.is_summary for query in model.queries):
        raise ModelError("dosearch has no ranges or quantiles", "ask for the distribution")
    if any(query.odds_ratio for query in model.queries):
        raise ModelError("dosearch has no odds ratios", "ask P(Y | X), which is more")
    groups = masked_groups(model)
    for indicator, group in groups.items():
        if group[1:]:
            raise ModelError(f"dosearch cannot share {quote(indicator)} between {listed(group)}")
    for tail, head in edges:
        if tail in groups and head in model.indicator_of:
            edge = f"{quote(tail)} -> {quote(head)}"
            raise ModelError(f"dosearch allows no indicator to cause a partly observed one: {edge}")


def _dosearch_names(model: Model, others: list[str]) -> dict[str, str]:
    """Return each node's name in the script.

    dosearch splits at signs and spaces, and takes `do` for the operator even inside a name.
    """
    nodes = [*model.variables, *others, *model.selections]
    name = {n: n for n in nodes if re.fullmatch(r"(?!.*do|I_)[A-Za-z][\w.]*", n, re.ASCII)}
    taken = set(name)

    def fresh(wish: str) -> str:
        tries = (f"{wish}_{number}" if number > 1 else wish for number in count(1))
        taken.add(chosen := next(spelled for spelled in tries if spelled not in taken))
        return chosen

    for number, node in enumerate(nodes, 1):
        if node not in name:
            plain = re.sub(r"[^A-Za-z0-9]+", "_", node).strip("_").replace("do", "dO")
            plain = re.sub("^I_", "i_", plain)  # which marks an intervention
            name[node] = fresh(plain if plain[:1].isalpha() else f"V{number}")
    return name | {m: fresh(f"R_{name[v]}") for v, m in model.indicator_of.items()}


def _is_seen(query: Query, node: str, model: Model) -> bool:
    return query.values.get(node) == "false" and node in model.indicators


def _dosearch_query(query: Query, name: Mapping[str, str], model: Model) -> str:
    def items(nodes: tuple[str, ...]) -> str:
        return ", ".join(name[n] + " = 1" * _is_seen(query, n, model) for n in nodes)

    action = f"do({items(query.do)})"
    if model.ties:  # a labelled graph has a node for each intervention
        action = ", ".join(f"{name[node]}, I_{name[node]} = 1" for node in query.do)
    conditions = [action] * bool(query.do) + [items(query.given)] * bool(query.given)
    return f"P({items(query.of)}{' | ' * bool(conditions)}{', '.join(conditions)})"
