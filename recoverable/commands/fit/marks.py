"""What the graph says of one table, whatever the method."""

from enum import StrEnum
from typing import NamedTuple

from recoverable.answer.answer import Verdict
from recoverable.commands.advise.criteria import unselected
from recoverable.decide import check
from recoverable.graph.separation import connected
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag, Target, compile_model
from recoverable.language.writer import query_text
from recoverable.model.mgraph import Model
from recoverable.model.names import quote
from recoverable.model.query import Query
from recoverable.support.deadline import Deadline
from recoverable.support.wording import abridged

Family = tuple[str, ...]

_SECONDS_A_VERDICT = 10


class Trust(StrEnum):
    TRUSTWORTHY = "trustworthy"  # with enough rows it is right, in every model of the graph
    BIASED = "biased"  # in some model of the graph it stays wrong
    NOT_RECOVERABLE = "not recoverable"  # so is the result of every other method
    UNDECIDED = "undecided"


class Mark(NamedTuple):
    trust: Trust
    reason: str


ALL_SEEN = Mark(Trust.TRUSTWORTHY, "none of its values can be missing")


def obstacle(model: Model, family: Family, deadline: Deadline) -> Mark | None:
    """Return why no method can be vouched for on this table; None if it is recoverable."""
    dag = compile_model(model)
    if hidden := dag.named(dag.nodes(family) & dag.hidden):
        name = hidden_name(model, hidden[-1])
        reason = f"{name} is never seen, so its levels can be swapped unnoticed"
        return Mark(Trust.NOT_RECOVERABLE, reason)
    if on_seen_rows(dag, family, own_gates(dag, family)).trust == Trust.TRUSTWORTHY:
        return None
    of, given = family[-1:], family[:-1]
    if of == (model.selection,):
        return Mark(Trust.NOT_RECOVERABLE, "nothing shows how many people were left out")
    unforced = dict.fromkeys(dag.named(dag.forced_by[dag.index[of[0]]]), "false")
    query = Query(query_text(of, given, values=unforced), of, given, values=unforced)
    answer = check(model, query, timeout=min(_SECONDS_A_VERDICT, deadline.remaining))
    if answer.verdict == Verdict.RECOVERABLE:
        return None
    if answer.counterexample is None:
        return Mark(Trust.UNDECIDED, "neither a formula nor a counterexample was found")
    blame = answer.counterexample.reason.split(". ")[0].removesuffix(".")
    return Mark(Trust.NOT_RECOVERABLE, blame or "two models with one observed law differ on it")


def own_gates(dag: Dag, family: Family) -> Nodes:
    """Return the indicators that are false, and the selection that is true, in the rows that show
    it.
    """
    return dag.indicators_for(dag.nodes(family)) | dag.selection


def on_seen_rows(dag: Dag, family: Family, indicators: Nodes) -> Mark:
    """Return the mark for counting only the rows that these indicators, or the selection,
    let by.
    """

    def some(nodes: Nodes) -> str:
        return abridged(map(quote, dag.named(nodes)), 6)

    if not indicators:
        return ALL_SEEN
    child, given = dag.nodes(family[-1:]), dag.nodes(family[:-1])
    if inside := indicators & (child | given) & ~dag.forced_by[dag.index[family[-1]]]:
        shut = "false" if inside == dag.selection else "true"
        return Mark(Trust.BIASED, f"no row that is counted has {some(inside)} {shut}")
    condition = f" given {some(given)}" if given else ""
    if unselected(dag, Target(child, given), indicators):
        return Mark(Trust.TRUSTWORTHY, f"{some(child)} ⟂ {some(indicators)}{condition}")
    picking = some(connected(dag, child, given) & indicators)
    reason = f"rows are picked by {picking}, not separated from {some(child)}"
    return Mark(Trust.BIASED, reason + condition)


def hidden_name(model: Model, node: str) -> str:
    """Return a hidden node's name as a sentence writes it."""
    return node if node in model.confounders else quote(node)
