"""Models and queries in the model language."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from recoverable.model.contexts import Context, Edge, Rule, Tie
from recoverable.model.mgraph import Model, timeline_edges
from recoverable.model.names import INDICATOR_PREFIX, listed, quote
from recoverable.model.query import Query


def to_text(model: Model, *, queries: bool = False) -> str:
    """Return the graph and the levels, and with `queries` those too.

    Parsing it gives the model back.
    """
    lines = []
    plain: list[str] = []
    for name in model.variables:
        if name in model.levels:
            lines += [f"variable {listed(plain)}"] * bool(plain)
            lines.append(f"variable {quote(name)}: {listed(model.levels[name])}")
            plain = []
        else:
            plain.append(name)
    lines += [f"variable {listed(plain)}"] * bool(plain)
    if ordinary := spelled_as_indicators(model):
        lines.append(f"ordinary {listed(ordinary)}")
    lines += [f"latent {listed(model.latents)}"] * bool(model.latents)
    for indicator, group in masked_groups(model).items():
        is_own = len(group) == 1 and indicator == INDICATOR_PREFIX + group[0]
        if not (is_own and group[0] in model.censored):
            lines.append(f"missing {listed(group)}" + ("" if is_own else f" as {quote(indicator)}"))
    lines += [f"selection {quote(node)}" for node in model.selections]
    lines += annotations(model, overrides=False)
    lines += [f"{quote(tail)} => {quote(head)}" for tail, head in model.implications]
    said = {edge for timeline in model.timelines for edge in timeline_edges(timeline)}
    said.update(*[skip.edges(model.indicator_of) for skip in model.skips])
    said.update(*[statement.edges for statement in model.at_random])
    said.difference_update(_overrides(model))
    said.update(model.implications, [rule.edge for rule in model.forced])
    said.update(*[tie.edges for tie in model.written_ties])
    # An edge that `at random` only narrowed may be what kept it from making the reverse one.
    narrowed = [tie for tie in model.ties if tie.edges[0] not in said]
    lines += [tie_text(tie, model.indicator_of) for tie in narrowed]
    said.update(*[tie.edges for tie in narrowed])
    confounders = set(model.confounders)
    for node, above in model.graph._pred.items():  # type: ignore[attr-defined]
        if parents := [p for p in above if p not in confounders and (p, node) not in said]:
            lines.append(f"{listed(parents)} -> {quote(node)}")
    for confounder in model.confounders:
        group = list(model.graph.succ[confounder])
        is_pair = len(group) == 2
        lines.append(" <-> ".join(map(quote, group)) if is_pair else f"associated {listed(group)}")
    lines += [f"query {asked_text(query)}" for query in model.queries if queries]
    return "\n".join(lines) + "\n"


def annotations(model: Model, *, queries: bool = False, overrides: bool = True) -> list[str]:
    """Return the statements that say more than nodes and edges, which other formats carry as text.

    With `overrides` they include each plain edge that `at random` would otherwise tie.
    """
    lines = [f"timeline {' -> '.join(map(listed, timeline))}" for timeline in model.timelines]
    lines += ["skipped {}={} when {}={}".format(*map(quote, skip)) for skip in model.skips]
    lines += [
        "censored {} when {}={}".format(*map(quote, (t, *c))) for t, c in model.censored.items()
    ]
    lines += map(rule_text, model.forced)
    lines += [tie_text(tie, model.indicator_of) for tie in model.written_ties]
    lines += [f"missing {listed(each.names)} at random" for each in model.at_random]
    lines += [" -> ".join(map(quote, edge)) for edge in _overrides(model) if overrides]
    lines += [f"population {listed(table)}" for table in model.population]
    lines += map(str, model.sources)
    return lines + [f"query {asked_text(query)}" for query in model.queries if queries]


def context_text(context: Context) -> str:
    """Return the context as `Z=z`."""
    return "=".join(map(quote, context))


def rule_text(rule: Rule) -> str:
    """Return the rule as `G=g => V=v`."""
    return " => ".join(map(context_text, rule))


def tie_text(tie: Tie, indicator_of: Mapping[str, str]) -> str:
    """Return the tie as `X -> Y unless Z=z`, or as `X* -> Y` if it is that."""
    tail, head = quote(tie.tail), quote(tie.head)
    if tie.unless == (indicator_of.get(tie.tail), "true"):
        return f"{tail}* -> {head}"
    return f"{tail} -> {head} unless {context_text(tie.unless)}"


def _overrides(model: Model) -> list[Edge]:
    """Return the plain edges from a name of an `at random` to the indicator of a later one."""
    if not model.at_random:
        return []
    tied = {edge for tie in model.ties for edge in tie.edges}
    edges = [
        (earlier, model.indicator_of[later])
        for statement in model.at_random
        for earlier, later in combinations([*model.censored, *statement.names], 2)
        if later not in model.censored
    ]
    return [
        edge for edge in dict.fromkeys(edges) if edge not in tied and model.graph.has_edge(*edge)
    ]


def spelled_as_indicators(model: Model) -> list[str]:
    """Return the variables such as `M_X`, beside an `X`, which only `ordinary` keeps from hiding
    it.
    """
    marked = [name for name in model.variables if name.startswith(INDICATOR_PREFIX)]
    return [name for name in marked if name.removeprefix(INDICATOR_PREFIX) in model.graph]


def asked_text(query: Query) -> str:
    """Return the query with its `expect`."""
    return query.text + (f" expect {query.expected}" if query.expected else "")


def masked_groups(model: Model) -> dict[str, list[str]]:
    """Return each indicator with the variables that it hides."""
    groups: dict[str, list[str]] = {}
    for variable, indicator in model.indicator_of.items():
        groups.setdefault(indicator, []).append(variable)
    return groups


def query_text(
    of: Sequence[str],
    given: Sequence[str] = (),
    do: Sequence[str] = (),
    values: Mapping[str, str] | None = None,
    mean: bool = False,
    odds_ratio: bool = False,
) -> str:
    """Return a query as `parse_query` reads it."""
    return _text(Query("", (*of,), (*given,), (*do,), values or {}, mean, None, odds_ratio))


def edited_text(model: Model, query: Query) -> str:
    """Return the text of a query whose parts were changed."""
    times = {**model.censored, **model.recorded_times}
    statuses = [times[name].status for name in query.of if name in times and query.cause]
    return _text(query, *[f"{quote(status)}={quote(query.cause or '')}" for status in statuses])


def _text(query: Query, *causes: str) -> str:
    def items(names: Sequence[str]) -> list[str]:
        return [item for name in names for item in _items(query, name)]

    of = [*items(query.of), *causes]
    of = of if query.cap is None else [f"min({of[0]}, {query.cap:.15g})"]
    of += [f"{query.quantile:.15g}"] if query.quantile not in (None, 0.5) else []
    conditions = [f"do({', '.join(items(query.do))})"] * bool(query.do) + items(query.given)
    inside = ", ".join(of) + (f" | {', '.join(conditions)}" if conditions else "")
    if query.quantile is not None:
        return f"{'median' if query.quantile == 0.5 else 'quantile'}[{inside}]"
    return f"E[{inside}]" if query.mean else f"{'OR' if query.odds_ratio else 'P'}({inside})"


def _items(query: Query, name: str) -> list[str]:
    if name in query.values:
        return [f"{quote(name)}={quote(query.values[name])}"]
    ranges = query.ranges.get(name, ())
    return [f"{quote(name)} {sign} {bound:.15g}" for sign, bound in ranges] or [quote(name)]
