"""dosearch's `data`: the known distributions, as one table or as sources."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import networkx as nx
from lark import UnexpectedInput

from recoverable.language.formats.foreign import ForeignGraph
from recoverable.language.statements import Names, Says, Statement
from recoverable.language.studies import source_statement
from recoverable.language.syntax import plain_question
from recoverable.model.names import listed, quote
from recoverable.support.errors import ModelError

_ARROWS = (Says.CAUSES, Says.UNLESS)


class Distribution(NamedTuple):
    """A line of `data`. `domains` are the transportability nodes among its conditions."""

    of: Names
    blank: Names
    given: Names
    selected: Names
    do: Names
    domains: Names


def read_distributions(
    data: str,
    graph: ForeignGraph,
    groups: Mapping[str, Names],
    domains: Names,
    asked: Sequence[str],
    names: Sequence[str],
) -> str:
    """Add to `graph` what the distributions say, and return a caveat on a "no", if there is one.

    `groups` has each indicator's variables, `asked` the queries' nodes, and `names` the sources'.
    """
    lines = [line.strip() for line in data.split("\n") if line.strip()]
    known = [_distribution(line, groups, graph.selected, domains) for line in lines]
    if not known:
        raise ModelError("there are no data", "write a distribution, such as p(x, y)", word=data)
    for node in [node for node in domains if node in asked]:
        hint = "ask about the target population, which is the one with no such condition"
        raise ModelError(f"the query names {quote(node)}, a transportability node", hint, word=node)
    changed = _take_out_domains(graph, domains)
    seen = dict.fromkeys([name for one in known for name in (*one.of, *one.given, *one.do)])
    switches = [each.alias[0] for each in graph.statements if each.says is Says.UNLESS]
    seen |= dict.fromkeys(switches)  # a latent cannot have a context, so it is only unmeasured
    partly = {name for group in groups.values() for name in group}
    sample = max(known, key=lambda one: (len(one.blank), len(one.selected), len(one.of)))
    others = [one for one in known if one != sample]
    is_one_table = (
        not names
        and not (sample.given or sample.do or sample.domains or graph.selected[1:])
        and (set(sample.blank), set(sample.of)) == (partly, set(seen))
        and list(sample.selected) == graph.selected
        and not any(any(one[1:]) for one in others)
    )
    if not is_one_table:
        seen |= dict.fromkeys([*sorted(partly), *[name for name in asked if name in graph.nodes]])
    graph.latents = graph.nodes.keys() - seen.keys() - groups.keys() - set(graph.selected)
    graph.nodes = dict.fromkeys([*seen, *groups, *graph.nodes, *graph.selected])
    if is_one_table:
        graph.statements += [Statement(Says.POPULATION, one.of) for one in others]
        return ""
    if len(names) != len(known):
        names = [f"s{number}" for number in range(1, len(known) + 1)]
    gates = {*groups, *graph.selected}
    caveat = _caveat(dict(zip(names, known, strict=True)), graph, groups, changed, asked)
    for name, one in zip(names, known, strict=True):
        differs = {node: None for t in one.domains for node in changed[t] if node not in gates}
        conditions = [*[(n, None) for n in one.given], *[(n, "true") for n in one.selected]]
        actions = [(node, None) for node in one.do]
        graph.statements.append(
            source_statement(name, one.of, one.blank, conditions, actions, tuple(differs))
        )
    return caveat


def _distribution(
    line: str, groups: Mapping[str, Names], selections: Sequence[str], domains: Names
) -> Distribution:
    def error(hint: str) -> ModelError:
        return ModelError(f"cannot use the distribution {line}", hint, word=line)

    try:
        law = plain_question(re.sub(r"([^\s,(|]+\*)", r'"\1"', line))
    except UnexpectedInput:
        raise error("write p(y, z | do(x), w)") from None
    head, conditions, do = ([name for name, _ in side] for side in (law.of, law.given, law.do))
    for name, value in (*law.of, *law.given, *law.do):
        if value is not None and not (value == "1" and name in (*selections, *domains)):
            raise error("a source holds every value of its variables and indicators")
    blank = [name[:-1] for name in head if name.endswith("*")]
    of = [name.removesuffix("*") for name in head if name not in groups]
    hidden = [name for indicator in head for name in groups.get(indicator, ())]
    if (
        law.form != "P"
        or set(blank) != set(hidden)
        or any(n.endswith("*") for n in conditions + do)
    ):
        raise error("write each proxy x* together with its indicator, before the bar")
    if groups.keys() & {*conditions, *do} or {*selections, *domains} & {*head, *do}:
        raise error("indicators stand before the bar; selection and transportability nodes after")
    selected, inside = ([n for n in conditions if n in nodes] for nodes in (selections, domains))
    given = [name for name in conditions if name not in selected + inside]
    return Distribution(*map(tuple, (of, blank, given, selected, do, inside)))


def _take_out_domains(graph: ForeignGraph, domains: Names) -> dict[str, list[str]]:
    """Return the children of each transportability node, which leaves the graph."""
    changed: dict[str, list[str]] = {node: [] for node in domains}
    kept = []
    for statement in graph.statements:
        if changed.keys().isdisjoint(statement.names + statement.others):
            kept.append(statement)
        elif statement.says is Says.CAUSES and statement.others[0] not in changed:
            changed[statement.names[0]] += statement.others
        else:
            node = next(name for name in statement.others + statement.names if name in changed)
            message = f"the transportability node {quote(node)} has a cause"
            raise ModelError(message, "keep only the edges out of it", word=node)
    graph.statements = kept
    graph.nodes = {node: None for node in graph.nodes if node not in changed}
    return changed


def _caveat(
    known: Mapping[str, Distribution],
    graph: ForeignGraph,
    groups: Mapping[str, Names],
    changed: Mapping[str, list[str]],
    asked: Sequence[str],
) -> str:
    """dosearch has one table for a node unless a transportability node says otherwise, and our
    sources each have their own. Ours assume less, so only a "no" can differ.
    """
    causes = nx.DiGraph([(s.names[0], s.others[0]) for s in graph.statements if s.says in _ARROWS])
    causes.add_nodes_from([*graph.nodes, *asked])
    gates = {*groups, *graph.selected}

    def tables(nodes: Sequence[str], domains: Names) -> Iterator[tuple[str, frozenset[str]]]:
        for node in set(nodes).union(*[nx.ancestors(causes, node) for node in nodes]):
            reasons = frozenset([domain for domain in domains if node in changed[domain]])
            if reasons or node in gates:
                yield node, reasons

    used = {"the query": set(tables(asked, ()))}
    for name, one in known.items():
        indicators = [m for m, group in groups.items() if set(group) & set(one.blank)]
        nodes = [*one.of, *one.given, *one.selected, *indicators]
        used[quote(name)] = set(tables(nodes, one.domains))
    for first, second in combinations(used, 2):
        if shared := sorted({node for node, _ in used[first] & used[second]}):
            return (
                f"In dosearch, {first} and {second} share the table of {listed(shared)}. Here each "
                "source has its own, so dosearch may find a formula where this says no."
            )
    return ""
