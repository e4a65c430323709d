"""As much of the graph as a search can take in."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import prod
from typing import NamedTuple

from recoverable.data.networks.forced import Levels, first_tied_rows, forcings
from recoverable.data.reading.contexts import as_spelled_in
from recoverable.data.sample import Column, Sample
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.observable import gates
from recoverable.model.contexts import TRUTH, Tie
from recoverable.model.mgraph import Model
from recoverable.model.spelling import named_contexts
from recoverable.statistics.bounds.canonical import NodeRule, mechanisms, rows_of_tables
from recoverable.statistics.bounds.projection import project
from recoverable.statistics.bounds.question import Question
from recoverable.statistics.learners.predictors import is_number

MOST_WORK = 1e8  # in one step of the search, from one start for each goal
_MOST_NODES = 14
_MOST_TRIED = 24
_HIDDEN_LEVELS = (6, 4)


class Reduction(NamedTuple):
    """The mechanisms of the `kept` nodes, which are `whole` if nothing of use is left out.

    If the outcome is a number, it is `split` into its two ends. `work` is that of one start's step.
    Unless it `keeps_contexts`, its models may break a rule or a tie, so its bounds may be wide.
    """

    parts: list[NodeRule]
    kept: Nodes
    is_whole: bool
    is_split: bool
    work: float
    keeps_contexts: bool


def reduced(question: Question) -> Reduction | None:
    """Return as much of the graph as can be searched, or None if even the query's own variables are
    too many.
    """
    dag, query, sample = question.dag, question.query, question.sample
    if any(sample.columns[name].uncut for name in query.do):
        return None
    kept = dag.nodes(question.names)
    kept |= gates(dag, kept) | dag.implying(kept & dag.indicators)
    related = list(_nearest_first(question, kept))
    classes = [n for n in related if _is_class(sample.columns[dag.names[n]])]
    is_whole = len(classes) == len(related)
    everything = kept | sum([1 << node for node in classes])
    if found := _within_reach(question, everything, is_whole):
        return found
    for node in classes[:_MOST_TRIED]:
        more = kept | dag.implying(1 << node) | gates(dag, 1 << node)
        if more != kept and (larger := _within_reach(question, more, False)):
            found, kept = larger, more
    return found or _within_reach(question, kept, False)


def _is_class(column: Column) -> bool:
    return not column.uncut and not column.has_many_values and column.size > 1


def _nearest_first(question: Question, start: Nodes) -> Iterator[int]:
    """The nodes with a column that some path joins to these, their ancestors first."""
    dag, rings = question.dag, []
    found = ring = start
    while ring:
        near = [gather(own, ring) for own in (dag.parents, dag.children, dag.indicator_of)]
        ring = (near[0] | near[1] | near[2] | gather(dag.masked_by, ring)) & ~found
        found |= ring
        rings.append(ring & ~dag.hidden)
    ancestors = dag.ancestors(start)
    for part in (ancestors, ~ancestors):
        for ring in rings:
            yield from members(ring & part)


def _within_reach(question: Question, kept: Nodes, is_whole: bool) -> Reduction | None:
    dag, model, query, sample = question.dag, question.model, question.query, question.sample
    if kept.bit_count() > _MOST_NODES:
        return None
    columns = {node: sample.columns[dag.names[node]] for node in members(kept & ~dag.selection)}
    sizes = dict.fromkeys(members(kept), 2) | {node: own.size for node, own in columns.items()}
    coarse = sum([1 << node for node, column in columns.items() if column.uncut])
    outcome = dag.index[query.of[0]]
    is_split = query.mean and not _lists_all_values(question, columns[outcome])
    if is_split:
        sizes[outcome], coarse = 2, coarse | 1 << outcome
    if min(sizes.values()) < 2:  # then the blanks may well hide a level that nobody shows
        return None

    usable = _usable_contexts(question, kept, coarse)
    named = {node for node, _ in named_contexts(usable)}
    spelled = {name: sample.levels(name) for name in named} | dict.fromkeys(model.indicators, TRUTH)
    graph = project(dag, kept, coarse)
    hiding = dag.indicators_for(kept)
    patterns = prod([sizes[n] for n in members(kept & ~(hiding | dag.selection | dag.partly))])
    for node in members(hiding):
        patterns *= 1 + prod([sizes[hidden] for hidden in members(dag.masked_by[node] & kept)])
    cells = prod([sizes[dag.index[name]] for name in question.names])
    for levels in _HIDDEN_LEVELS:
        parts = mechanisms(dag, graph, sizes, partial(forcings, usable, levels=spelled), levels)
        parts = [_with_ties(part, usable, spelled, sample) for part in parts]
        tables = list(rows_of_tables(parts))
        states = prod([part.size for part, _ in tables])
        angles = sum([rows * (part.size - 1) for part, rows in tables])
        work = 2e5 + 100 * states * len(tables) + 200 * (patterns + cells) * angles
        work += 2 * patterns * angles * min(patterns, angles)
        if angles and work * 2 * len(question.limits) <= MOST_WORK:
            tied = {part.node for part in parts if part.first_rows is not None}
            keeps_all = len(usable.rules) == len(model.rules) and tied >= model.ties_into.keys()
            return Reduction(parts, kept, is_whole and not coarse, is_split, work, keeps_all)
    return None


def _usable_contexts(question: Question, kept: Nodes, coarse: Nodes) -> Model:
    """Return the model with only the rules and ties that still hold among the nodes kept."""
    dag, model = question.dag, question.model
    exact = set(dag.named(kept & ~coarse))

    def holds(tie: Tie) -> bool:
        left_out = dag.parents[dag.index[tie.head]] & (coarse | ~kept)
        detour = left_out & dag.descendants(dag.nodes([tie.tail]))
        return exact >= {tie.tail, tie.unless.node} and not detour

    usable = replace(
        model,
        forced=tuple([rule for rule in model.forced if exact >= set(rule.edge)]),
        skips=tuple([skip for skip in model.skips if exact >= set(skip.rule.edge)]),
        ties=tuple([tie for tie in model.ties if all(map(holds, model.ties_into[tie.head]))]),
    )
    return as_spelled_in(usable, question.sample)


def _with_ties(part: NodeRule, model: Model, spelled: Levels, sample: Sample) -> NodeRule:
    """Return the part with its tied rows, unless a hidden cause stands in for some of its own."""
    parents = [parent for parent in part.parents if isinstance(parent, str)]
    if part.node not in model.ties_into or len(parents) < len(part.parents):
        return part
    levels = {**{name: sample.levels(name) for name in parents}, **spelled}
    return part._replace(first_rows=first_tied_rows(model, (*parents, str(part.node)), levels))


def _lists_all_values(question: Question, column: Column) -> bool:
    if column.uncut or column.numbers is None or is_number(column):
        return False
    return (column.numbers.min(), column.numbers.max()) == question.ends
