"""Absent edges, as assumptions in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from recoverable.answer.answer import Verdict
from recoverable.commands.facts.words import some_names
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Model
from recoverable.model.names import arrow, common_cause, listed, quote
from recoverable.show.blocks import Block, Item, Items, Prose, Table
from recoverable.support.wording import abridged

IF_DRAWN = {
    Verdict.NOT_RECOVERABLE: "With any one of these edges, the query would not be recoverable:",
    Verdict.RECOVERABLE: "With any one of these edges, it would take another formula:",
    None: "The formula's proof needs these absent too; `check` can say whether another exists:",
}
_IN_BRIEF = (
    "The formula assumes these, and no other was found that does without any of them:",
    "If one of these failed, it would take another formula:",
)
_MOST_LINES, _MOST_SENTENCES = 12, 16
_REST = ", which --format json lists"


@dataclass(frozen=True)
class Assumption:
    """The formula relies on there being no `cause -> effect` or, with `hidden`, no `<->`.

    `verdict` is the one once that edge is drawn. Where it is still `recoverable`, it is by another
    formula. None means that it was not settled.
    """

    cause: str
    effect: str
    hidden: bool
    text: str
    verdict: Verdict | None

    @property
    def edge(self) -> str:
        ends = self.cause, self.effect
        return common_cause(ends) if self.hidden else arrow(*ends)

    def to_dict(self) -> dict[str, Any]:
        """Return the assumption as JSON."""
        return {"edge": self.edge, "text": self.text, "verdict": self.verdict}


def in_words(model: Model, cause: int, effect: int, hidden: bool) -> str:
    """Return the claim that an absent edge makes, or with `hidden` an absent `<->`."""
    one, other = _subject(model, cause), _subject(model, effect)
    if hidden:
        return f"nothing unmeasured affects both {one} and {other}"
    return f"{one} has no direct effect on {other}"


def assumption_blocks(model: Model, assumptions: Sequence[Assumption]) -> Iterator[Block]:
    """Yield the assumptions as blocks.

    A long list has a sentence for each node, and not a line for each edge.
    """
    if not assumptions:
        yield Prose("No single absent edge was found that the formula hangs on.")
    elif len(assumptions) > _MOST_LINES:
        for has_other, caption in enumerate(_IN_BRIEF):
            group = [a for a in assumptions if (a.verdict == Verdict.RECOVERABLE) == has_other]
            if sentences := list(_in_brief(model, group)):
                yield Items([Item(caption, [Items(sentences, most=_MOST_SENTENCES, rest=_REST)])])
    else:
        for verdict, caption in IF_DRAWN.items():
            group = [each for each in assumptions if each.verdict == verdict]
            if rows := [[each.edge, f"assumes that {each.text}"] for each in group]:
                yield Table((), rows, caption=caption)


def timeline_note(pairs: Sequence[tuple[str, str]]) -> Block:
    """Return the warning that a timeline joins none of these pairs."""
    apart = abridged([f"{quote(one)} and {quote(other)}" for one, other in pairs], _MOST_LINES)
    return Prose(
        "A timeline does not join the names of one step. So the graph also assumes no edge and no "
        f"hidden cause between {apart}, as when one was randomised. If that is wrong, "
        f"add an edge such as {common_cause(pairs[0])}."
    )


def _in_brief(model: Model, group: Sequence[Assumption]) -> Iterator[str]:
    """Yield a sentence for each node.

    A hidden cause of two variables goes with the earlier, which is usually the treatment.
    """
    dag = compile_model(model)
    gates, affected = dag.indicators | dag.selection, 0
    others: dict[int, list[Nodes]] = {}  # for each node: its absent `->`, and its absent `<->`
    for each in group:
        cause, effect = dag.index[each.cause], dag.index[each.effect]
        if not gates >> effect & 1 and each.hidden:
            cause, effect = effect, cause
        if gates >> cause & 1 and not gates >> effect & 1:
            affected |= 1 << effect
        else:
            others.setdefault(effect, [0, 0])[each.hidden] |= 1 << cause
    for node, (direct, hidden) in others.items():
        claims = [
            claim.format(some_names(dag, causes))
            for causes, claim in (
                (direct & hidden, "does not depend on {}, directly or by anything unmeasured"),
                (direct & ~hidden, "does not depend directly on {}"),
                (hidden & ~direct, "shares no unmeasured cause with {}"),
            )
            if causes
        ]
        yield f"{_subject(model, node)} {'; and '.join(claims)}"
    if affected:
        yield f"going missing has no effect on {some_names(dag, affected)} beyond what is drawn"


def _subject(model: Model, node: int) -> str:
    dag = compile_model(model)
    if dag.selection >> node & 1:
        return "who is in the sample"
    masked = dag.masked_by[node]
    if not masked:
        return quote(dag.names[node])
    if dag.named(masked)[0] in model.censored:
        return f"the censoring of {listed(dag.named(masked))}"
    return f"whether {listed(dag.named(masked))} {'are' if masked & masked - 1 else 'is'} missing"
