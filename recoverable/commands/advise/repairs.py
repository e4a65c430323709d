"""The smallest changes to the graph or to the study that make a query recoverable."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from recoverable.answer.answer import Answer, Verdict
from recoverable.commands.advise.effort import Effort
from recoverable.commands.advise.results import Repair, RepairKind
from recoverable.commands.advise.subsets import cures, minimal
from recoverable.commands.facts.mechanisms import variables_of
from recoverable.kernel.dag import compile_model
from recoverable.kernel.observable import gates
from recoverable.language.parse import parse_query
from recoverable.model.edit import fully_observed, with_population, without_edges
from recoverable.model.mgraph import Edge, Kind, Model
from recoverable.model.names import arrow, common_cause, listed, quote
from recoverable.model.query import Query
from recoverable.support.budget import SpentError

T = TypeVar("T")
Problem = tuple[Model, Query]

_MOST_OF_A_KIND = 8
_MOST_UNTRIMMED = 50
_GATES = (Kind.INDICATOR, Kind.SELECTION)


def assume_away(answer: Answer, effort: Effort) -> Iterator[Repair]:
    """Yield the smallest sets of edges without which the query is recoverable."""
    model, query = answer.model, answer.query
    edges = _removable(model)
    blamed = {_canonical(model, edge) for edge in blame(answer)}

    def changed(gone: list[Edge]) -> Problem:
        return without_edges(model, gone), query

    def begs_question(gone: list[Edge]) -> bool:
        return _has_effect(model, query) and not _has_effect(*changed(gone))

    # With no edge at an indicator and no hidden cause, anything is recoverable.
    enough = [edge for edge in edges if _rank(model, edge) < _SUBSTANTIVE]
    enough.sort(key=lambda edge: edge not in blamed)
    suspects = [edge for edge in edges if edge in blamed]
    # A long study may have an obstacle at every visit, and they are quickest found all at once.
    likely = [edge for edge in enough if edge in blamed or _censors(model, edge)]
    enough = likely if likely and effort.promising(*changed(likely)) else enough
    for gone, fixed in _smallest(edges, enough, suspects, changed, effort, begs_question):
        items = tuple([_edge_text(model, edge) for edge in gone])
        text = f"Assume away {' and '.join(items) if len(items) < 3 else '; '.join(items)}"
        text += ", which assumes that the treatment has no effect." if begs_question(gone) else "."
        yield Repair(RepairKind.ASSUME, items, text, fixed)


def measure(answer: Answer, effort: Effort) -> Iterator[Repair]:
    """Yield the smallest sets of variables which, measured in everyone, make the
    query recoverable.
    """
    model, query = answer.model, answer.query
    is_full = query.text == "full"
    asked = () if is_full else {*query.of, *query.given, *query.do}
    partly = [name for name, indicator in model.indicator_of.items() if indicator not in asked]

    def changed(measured: list[str]) -> Problem:
        new = fully_observed(model, measured)
        return new, parse_query(new, query.text) if is_full else query

    blamed = {node for edge in blame(answer) for node in edge}
    partly.sort(key=lambda name: blamed.isdisjoint((name, model.indicator_of[name])))
    if partly and effort.promising(*changed(partly)):
        for measured, fixed in _smallest(partly, partly, (), changed, effort):
            text = f"Measure {listed(measured)} in everyone."
            text += " That is, lose nobody." * any(name in model.censored for name in measured)
            yield Repair(RepairKind.MEASURE, tuple(measured), text, fixed)


def add_population(answer: Answer, effort: Effort) -> Iterator[Repair]:
    """Yield the smallest population tables that make the query recoverable.

    One that holds the answer itself is no repair.
    """
    model, query = answer.model, answer.query
    if model.selection is None:
        return
    dag, asked = compile_model(model), {*query.of, *query.given, *query.do}
    near = dag.ancestors(dag.selection | dag.nodes(asked)) & variables_of(dag)
    causes = model.graph.pred[model.selection]
    names = sorted(dag.named(near), key=lambda name: (name not in causes, name in query.of))

    def changed(table: list[str]) -> Problem:
        return with_population(model, table), query

    def is_answer(table: list[str]) -> bool:
        return asked <= set(table)

    if names and effort.promising(*changed(names)):
        for table, fixed in _smallest(names, names, (), changed, effort, is_answer):
            if not is_answer(table):
                joint = "joint " * (len(table) > 1)
                text = f"Get the {joint}distribution of {listed(table)} in the whole population."
                yield Repair(RepairKind.POPULATION, tuple(table), text, fixed)


def blame(answer: Answer) -> tuple[Edge, ...]:
    """Return the edges that the answer's counterexample blames, if it has one."""
    return answer.counterexample.blame if answer.counterexample else ()


def _smallest(
    items: Sequence[T],
    enough: Sequence[T],
    suspects: Sequence[T],
    changed: Callable[[list[T]], Problem],
    effort: Effort,
    is_poor: Callable[[list[T]], bool] = lambda chosen: False,
) -> Iterator[tuple[list[T], Answer]]:
    """Yield confirmed repairs: one found quickly within `enough`, then all that are no larger.

    The quick one stands when the effort runs out first. A poor cure does not end the search.
    """
    tried: dict[frozenset[T], bool] = {}

    def works(chosen: list[T]) -> bool:
        if (key := frozenset(chosen)) not in tried:
            tried[key] = bool(chosen) and effort.promising(*changed(chosen))
        return tried[key]

    def candidates() -> Iterator[list[T]]:
        try:
            first = minimal(enough, works)
        except SpentError:
            best = min([frozenset(enough), *filter(tried.get, tried)], key=len)
            if len(best) <= _MOST_UNTRIMMED:
                yield [item for item in enough if item in best]
            raise
        if works(first):
            yield first
        sizes = [len(first)]
        for chosen in cures(items, works, suspects, lambda: min(sizes)):
            if set(chosen) != set(first):
                yield chosen
            if not is_poor(chosen):
                sizes.append(len(chosen))

    for number, chosen in enumerate(candidates()):
        if number == _MOST_OF_A_KIND:
            effort.notes.append(f"Only {_MOST_OF_A_KIND} repairs of one kind are shown.")
            return
        answer = effort.check(*changed(chosen))
        if answer.verdict == Verdict.RECOVERABLE:
            yield chosen, answer


_SUBSTANTIVE = 3


def _rank(model: Model, edge: Edge) -> int:
    """Return an edge's place in the order of doubt.

    Users doubt the causes of missingness first, and the edges between variables last.
    """
    cause, effect = map(model.kind, edge)
    if effect in _GATES:
        return 0
    if cause in (Kind.CONFOUNDER, Kind.LATENT):
        return 1
    return 2 if cause is Kind.INDICATOR else _SUBSTANTIVE


def _censors(model: Model, edge: Edge) -> bool:
    """Say whether the edge leads to an indicator from something that it would leave unseen."""
    dag = compile_model(model)
    cause, effect = (1 << dag.index[name] for name in edge)
    return bool(effect & dag.indicators and (cause & dag.hidden or effect & gates(dag, cause)))


def _removable(model: Model) -> list[Edge]:
    """Return the edges that are assumptions. A `=>` and a skip are facts of the study's design."""
    fixed = {rule.edge for rule in model.rules}.union(
        *[skip.edges(model.indicator_of) for skip in model.skips],
        [(tie.unless.node, tie.head) for tie in model.ties],  # without it the tie would go too
    )
    edges = dict.fromkeys([_canonical(model, e) for e in model.graph.edges if e not in fixed])
    return sorted(edges, key=lambda edge: _rank(model, edge))


def _canonical(model: Model, edge: Edge) -> Edge:
    """Return the one edge that stands for both halves of a `<->`, or else the edge itself."""
    cause = edge[0]
    if model.kind(cause) is Kind.CONFOUNDER and len(group := list(model.graph[cause])) == 2:
        return cause, max(group, key=lambda node: model.kind(node) in _GATES)
    return edge


def _edge_text(model: Model, edge: Edge) -> str:
    cause, effect = edge
    if model.kind(cause) is not Kind.CONFOUNDER:
        return arrow(cause, effect)
    group = sorted(model.graph[cause], key=lambda node: model.kind(node) in _GATES)
    written = common_cause(group)
    return written if len(group) == 2 else f"the part of {quote(effect)} in ({written})"


def _has_effect(model: Model, query: Query) -> bool:
    dag = compile_model(model)
    return bool(dag.ancestors(dag.nodes(query.of)) & dag.nodes(query.do))
