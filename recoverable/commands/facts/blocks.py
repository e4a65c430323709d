"""Facts as blocks. The separations are made one at a time, so that they can be streamed."""

from collections.abc import Iterable, Iterator

from recoverable.commands.facts.facts import Facts
from recoverable.commands.facts.proxies import NodeFact
from recoverable.commands.facts.separations import Separation
from recoverable.commands.facts.sources import SourceFact
from recoverable.model.names import always_quote, listed, quote
from recoverable.show.blocks import Block, Prose, Section, Table, Verbatim

_MOST_NAMES = 20
_FEW_VARIABLES = 6  # of more, only those that are not MAR get their reasons


def mechanism_blocks(facts: Facts) -> Iterator[Block]:
    """Yield the mechanism of missingness, for the model and for each variable, with the reasons."""
    if facts.sources:
        yield from map(_source_block, facts.sources.values())
        return
    if selection := facts.selection:
        heading = f"The sample holds only the rows where {quote(selection.node)} is true"
        yield _headed(heading, selection.reasons)
    for time, fact in facts.censoring.items():
        heading = f"The censoring of {quote(time)} is {fact.label}"
        yield _headed(heading, [f"{quote(fact.loss)} is the time of loss", fact.reason])
    if len(facts.model.indicator_of) == len(facts.censoring):
        has_others = selection or facts.censoring
        yield Prose(
            "No value in a row is missing." if has_others else "Every variable is fully observed."
        )
        return
    each = [one for name, one in facts.variables.items() if name not in facts.censoring]
    folded = [m for m in each if m.mar] if len(each) > _FEW_VARIABLES else []
    for mechanism in (facts.mechanism, *[m for m in each if not (folded and m.mar)]):
        subject = "The model" if mechanism.variable is None else quote(mechanism.variable)
        caveat = ", but not MAR" if mechanism.mcar and not mechanism.mar else ""
        yield _headed(f"{subject} is {mechanism.label}{caveat}", mechanism.reasons)
    for label in ("MAR", "MCAR"):
        if names := [m.variable for m in folded if m.variable and m.label == label]:
            yield Prose(f"{listed(names)} {'are' if names[1:] else 'is'} {label}")
    yield Prose("These labels do not say whether rows may be dropped: ask `check` or `advise`.")


def _source_block(fact: SourceFact) -> Block:
    lines = [fact.design]
    if fact.source.differs:
        lines.append(f"differs from the target population in {fact.differences}")
    if mechanism := fact.mechanism:
        lines.append(f"its blanks are {mechanism.label}: {mechanism.reason}")
    return _headed(f"Source {quote(fact.source.name)}: {fact.source.law}", lines)


def _headed(heading: str, reasons: Iterable[str]) -> Block:
    return Verbatim([heading, *[f"  {reason}" for reason in reasons]])


def separation_block(facts: Facts, minimal: bool) -> Block:
    """Return the section that lists a basis of the separations, or all the `minimal` ones."""

    def lines() -> Iterator[str]:
        found = None
        for found in facts.separations(minimal=minimal):
            yield found.text(_MOST_NAMES) + _mark(found, _MOST_NAMES)
        if found is None:
            yield "none"

    title = "All minimal separations" if minimal else "Separations (a basis)"
    blocks: list[Block] = [Verbatim(lines())]
    if facts.model.written_ties or facts.model.forced or facts.model.skips:
        blocks.append(Prose("These hold in every context. Within one of the model's, more may."))
    if facts.sources:
        blocks.append(Prose("These hold in the target population."))
    return Section(title, blocks)


def answer_line(separation: Separation) -> str:
    """Return the line that says whether a separation holds, with an open path if it does not."""
    if not separation.holds:
        return f"{separation.text()} does not hold: {separation.path} is open"
    return f"{separation.text()} holds{_mark(separation)}"


def _mark(separation: Separation, most: int | None = None) -> str:
    mark = separation.mark(most)
    return mark and f"   [{mark}]"


def graph_blocks(facts: Facts) -> Iterator[Block]:
    """Yield every node with its parents, and then each proxy's table."""
    nodes = list(facts.nodes())
    names = {node.name: _label(node) for node in nodes}
    yield Table(
        ["node", "kind", "parents"],
        [[names[n.name], n.kind, ", ".join(names[p] for p in n.parents)] for n in nodes],
    )
    for node in nodes:
        if node.table is None or node.levels is None:
            continue
        caption = f"P({names[node.name]} | {listed(node.parents)})"
        if node.parents[0] not in facts.model.levels:
            caption += ", with 0 and 1 standing for any levels"
        levels = [always_quote(v) if v == "missing" else quote(v) for v in node.levels]
        settings = [[level, truth] for level in levels for truth in ("false", "true")]
        rows = [[*at, "|", *map(str, row)] for at, row in zip(settings, node.table, strict=True)]
        yield Table([*map(quote, node.parents), "|", *levels, "missing"], rows, caption=caption)


def _label(node: NodeFact) -> str:
    if node.kind == "proxy":
        return quote(node.parents[0]) + "*"
    return node.name if node.kind == "confounder" else quote(node.name)
