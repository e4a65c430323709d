"""The absent edges that a formula hangs on."""

from collections.abc import Iterator
from typing import NamedTuple

from sympy import Expr

from recoverable.answer.answer import Answer, Verdict
from recoverable.commands.advise.absent import IF_DRAWN, Assumption, in_words
from recoverable.commands.advise.effort import Effort
from recoverable.commands.facts.timelines import unjoined
from recoverable.formula.walk import terms
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.claims import Claim, check_claim
from recoverable.kernel.dag import Dag, compile_model
from recoverable.kernel.errors import Refused
from recoverable.language.writer import context_text
from recoverable.model.edit import with_edges
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.support.wording import plural


class _Absent(NamedTuple):
    """`cause -> effect`, or with `hidden` `cause <-> effect`."""

    cause: int
    effect: int
    hidden: bool


def assumptions(answer: Answer, effort: Effort) -> tuple[Assumption, ...]:
    """Draw each absent edge in turn, and see what becomes of the formula and of the verdict."""
    assert answer.formula is not None
    query, dag = answer.query, compile_model(answer.model)
    verdicts: dict[_Absent, Verdict | None] = {}
    examined = 0

    def drawn(edge: _Absent) -> Model:
        names = dag.names[edge.cause], dag.names[edge.effect]
        return with_edges(answer.model, [names] * (not edge.hidden), [names] * edge.hidden)

    def shortfall() -> str:
        return f"Only the {plural(examined, 'absent edge')} likeliest to matter were examined"

    with effort.stage(shortfall):
        for edge in _candidates(answer.model, query, answer.formula):
            effort.spend()
            if not _is_proved(drawn(edge), query, answer.formula):
                verdicts[edge] = None
            examined += 1
    with effort.stage():
        for edge in verdicts:
            if not effort.promising(model := drawn(edge), query, 0) and effort.refuted(
                model, query
            ):
                verdicts[edge] = Verdict.NOT_RECOVERABLE
    with effort.stage():
        for edge in [edge for edge, verdict in verdicts.items() if verdict is None]:
            model = drawn(edge)
            if effort.promising(model, query) and effort.check(model, query).formula is not None:
                verdicts[edge] = Verdict.RECOVERABLE
    return tuple(
        Assumption(
            dag.names[edge.cause],
            dag.names[edge.effect],
            edge.hidden,
            in_words(answer.model, *edge) + _where(answer.model, edge),
            verdicts[edge],
        )
        for edge in sorted(verdicts, key=lambda edge: list(IF_DRAWN).index(verdicts[edge]))
    )


def _is_proved(model: Model, query: Query, formula: Expr) -> bool:
    try:
        check_claim(Claim(model, query, Verdict.RECOVERABLE, formula))
    except Refused:
        return False
    return True


def _where(model: Model, edge: _Absent) -> str:
    """Return the contexts in which alone the edge is absent, as the end of a sentence."""
    names = compile_model(model).names
    ties = [t for t in model.ties_into.get(names[edge.effect], ()) if t.tail == names[edge.cause]]
    if ties and names[edge.cause] in model.censored and not edge.hidden:
        return " beyond what was recorded"
    said = [
        "it is missing" if model.is_through_proxy(tie) else context_text(tie.unless) for tie in ties
    ]
    return f" where {' or '.join(said)}" if said and not edge.hidden else ""


def _candidates(model: Model, query: Query, formula: Expr) -> Iterator[_Absent]:
    """Yield the absent edges that could matter, the likeliest first."""
    dag = compile_model(model)
    target = dag.target(query)
    asked, visible = target.of | target.given | target.do, dag.all & ~dag.hidden
    used = asked | dag.nodes(
        e.name.removesuffix("*") for term in terms(formula) for e in (*term.head, *term.given)
    )
    used |= dag.indicators_for(used & dag.nodes(model.censored))
    indicators = used & (dag.indicators | dag.selection)
    # An edge into any other node leaves the law of those used as it is.
    live = dag.ancestors(used) & visible
    own = [
        (1 << variable, dag.indicator_of[variable] & indicators)
        for group in (target.of, asked, used)
        for variable in reversed(members(group & dag.partly))
    ]
    tied = [_Absent(dag.index[tie.tail], dag.index[tie.head], False) for tie in model.ties]
    yield from dict.fromkeys(tied)
    seen = set(tied)
    for causes, effects in (
        (target.do, target.of),
        *[(step, step) for step in map(dag.nodes, unjoined(model)) if step & asked],
        *own,
        (target.of, indicators),
        (asked, indicators),
        (used, indicators),
        (used, used),
        (live, used),
        (visible, live),
    ):
        for effect in reversed(members(effects)):
            for cause in reversed(members(causes & ~(1 << effect))):
                for edge in _absent(dag, cause, effect, live):
                    if edge not in seen:
                        seen.add(edge)
                        yield edge


def _absent(dag: Dag, cause: int, effect: int, live: Nodes) -> Iterator[_Absent]:
    if not ((dag.parents[effect] | dag.selection) >> cause | dag.lineage[cause] >> effect) & 1:
        yield _Absent(cause, effect, False)
    if live >> cause & 1 and not dag.parents[cause] & dag.parents[effect] & dag.hidden:
        first, last = sorted(
            (cause, effect), key=lambda node: ((dag.indicators | dag.selection) >> node & 1, node)
        )
        yield _Absent(first, last, True)
