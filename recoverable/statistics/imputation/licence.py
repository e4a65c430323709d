"""What the graph allows to be imputed.

If a joint is recoverable, every model of the graph that fits the observed data gives it, whether
or not the blanks are at random. Any other joint would be filled in by the working models alone.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.data.sample import Column, Mask, Sample
from recoverable.decide import check
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import compile_model
from recoverable.model.censoring import without_statuses
from recoverable.model.contexts import TRUTH
from recoverable.model.edit import confounded_groups, directed_edges
from recoverable.model.mgraph import Model, build_graph
from recoverable.model.names import listed
from recoverable.model.query import Query
from recoverable.statistics.imputation.cells import (
    MOST_FIXED_CLASSES,
    clusters_of,
    is_cluster_level,
)
from recoverable.statistics.imputation.factorisation import (
    Node,
    factorise,
    graph_of,
    parents_first,
)
from recoverable.statistics.imputation.positivity import never_together, unseen_region
from recoverable.statistics.learners.predictors import is_number

MOST_VARIABLES = 300  # a sweep costs up to their cube
_MOST_AUXILIARY = 50  # variables that an analysis does not need; more would slow it for little gain
_ROWS_A_COEFFICIENT = 10  # with fewer, a regression has only the parents that the graph gives it
_FEW_PEOPLE = 5  # whose blanks cannot move a result
_PATIENCE = 2.0  # seconds for each verdict, since a refusal only leads to the next choice


@dataclass(frozen=True)
class Licence:
    """The graph that is fitted, whose joint is recoverable by `answer`.

    It is that of the rows that show the variables in `shown`, where there are any.
    """

    nodes: Sequence[Node]
    answer: Answer
    shown: tuple[str, ...] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.answer.model.variables, *[node.status for node in self.nodes if node.status])

    @property
    def fillable(self) -> tuple[str, ...]:
        return tuple(self.answer.model.indicator_of)


def licence_for(
    model: Model,
    sample: Sample,
    names: Collection[str],
    outcomes: Collection[str] = (),
    shown: Collection[str] = (),
    timeout: float = 10,
    among: Collection[str] | None = None,
) -> Licence | None:
    """Return a licence to impute `names` from as many other variables as is safe, or None.

    `outcomes` are regressed on the others where the graph allows. Only the rows that show the
    variables in `shown` are imputed. With `among`, no other variable takes part.
    """
    time_of = {one.status: time for time, one in model.recorded_times.items()}
    model, names = without_statuses(model), [time_of.get(name, name) for name in names]
    outcomes = [*outcomes, *time_of.values()]
    dag = compile_model(model)
    held = dag.implying(dag.indicators_for(dag.nodes(shown))) | dag.selection
    if any(dag.nodes([when.node]) & held and when.value == "false" for when, _ in model.rules):
        return None
    columns = {name: sample.columns[name].uncut or sample.columns[name] for name in model.variables}
    seen = {name: float(sample.cases @ sample.seen([name])) for name in model.variables}
    widths = {name: 1 if is_number(c) else c.size - 1 for name, c in columns.items()}

    def rank(node: int) -> tuple[float, ...]:
        """A variable with no blank before it needs no model, and numbers are cheap as children."""
        if (name := dag.names[node]) not in columns:
            return 2, node
        has_blanks = name in model.indicator_of
        return name in outcomes, has_blanks, is_number(columns[name]), -seen[name], node

    def widen(node: int, parents: Nodes, earlier: Nodes) -> Nodes:
        """Take every earlier variable, so that the draws do not rest on an edge being absent. A
        class or a variable that is never seen with it would leave them unknown, and is left out.
        """
        name, wanted = dag.names[node], dag.named(parents | earlier)
        if name in model.derived:  # a regression's misfit would pass for news of the blanks
            return 0
        if _ROWS_A_COEFFICIENT * sum([widths.get(one, 1) for one in wanted]) > seen[name]:
            return 0
        rows, others = sample.seen([name]), dag.named(earlier & ~parents)
        others = tuple(n for n in others if not (are_apart(name, n) or n in model.derived))
        return dag.nodes(n for n in others if is_number(columns[n]) or _shows_all(columns[n], rows))

    tried, unfit, are_apart = [], blank_by_cluster(model, sample), never_together(sample)
    usable = dag.nodes(name for name, count in seen.items() if count and name not in unfit)
    usable &= -1 if among is None else dag.nodes(name for name in among if name in seen)
    needed = dag.nodes([*names, *shown])
    others = dag.named(usable & ~_with_contexts(model, needed))[:MOST_VARIABLES]
    usable &= ~dag.nodes(name for name in others if unseen_region(model, sample, [name]))
    for variables, is_optional in _choices(model, needed, usable):
        order = parents_first(dag, variables | dag.indicators_for(variables) & ~held, rank)
        for widening in (widen, lambda node, parents, earlier: 0):
            nodes = factorise(model, order, held, widening)
            if nodes in tried or (is_optional and not _is_ignorable(model, nodes)):
                continue
            tried.append(nodes)
            if any(are_apart(node.name, parent) for node in nodes for parent in node.parents):
                continue
            fitted, of = graph_of(model, nodes), dag.named(variables)
            answer = check(fitted, Query(f"P({listed(of)})", of), min(timeout, _PATIENCE))
            if answer.formula is not None:
                return Licence(nodes, answer, tuple(shown))
    return None


def blank_by_cluster(model: Model, sample: Sample) -> list[str]:
    """Return the variables with blanks that describe whole clusters. Draws are a person's own."""
    if (clusters := clusters_of(sample)) is None:
        return []
    blank = [name for name in model.indicator_of if not sample.seen([name]).all()]
    return [name for name in blank if is_cluster_level(sample.columns[name].floats, clusters)]


def completed_model(model: Model, licence: Licence, filled: Collection[str]) -> Model:
    """Return the model of a table in which `filled` have no blanks.

    A variable that took no part in the imputation is hidden, as the draws know nothing of it. An
    indicator with nothing left to hide is an ordinary variable, or goes if it causes nothing.
    """
    dag = compile_model(model)
    indicator_of = {
        name: indicator
        for name, indicator in model.indicator_of.items()
        if name in licence.variables and name not in filled
    }
    visible = {*licence.variables, *indicator_of.values(), *model.selections}
    present = set(dag.named(dag.ancestors(dag.nodes(visible))))
    ordinary = [n.name for n in licence.nodes if n.name in present - visible]
    visible.update(ordinary)
    latents = [n for n in model.graph if n in present - visible and n not in model.confounders]
    groups = [[name for name in group if name in present] for group in confounded_groups(model)]
    graph = build_graph(
        [*[name for name in model.variables if name in visible], *ordinary],
        latents,
        indicator_of,
        [edge for edge in directed_edges(model) if edge[1] in present],
        [group for group in groups if len(group) > 1],
        model.selections,
    )
    implications = [edge for edge in model.implications if {*edge} <= {*indicator_of.values()}]
    levels = {name: own for name, own in model.levels.items() if name in visible}
    return replace(
        Model(graph, indicator_of, levels | dict.fromkeys(ordinary, TRUTH)),
        implications=tuple(implications),
        forced=tuple(r for r in model.rules if {*r.edge} <= visible and r.edge not in implications),
        selection=model.selection,
        population=tuple(table for table in model.population if {*table} <= visible),
    )


def _choices(model: Model, needed: Nodes, every: Nodes) -> Iterator[tuple[Nodes, bool]]:
    """Yield sets of variables, the widest first, and whether each is wanted only for precision."""
    dag = compile_model(model)
    needed = _with_contexts(model, needed)
    causes = _closure(
        needed, lambda nodes: dag.ancestors(nodes | dag.indicators_for(nodes)) & every
    )
    of_blanks = _closure(
        needed, lambda nodes: gather(dag.parents, dag.indicators_for(nodes)) & every
    )
    observed = every & ~dag.partly
    for variables, least in [
        (every | needed, causes),
        (causes | observed, causes),
        (causes, causes),
        (of_blanks | observed, of_blanks),
        (of_blanks, of_blanks),
        (needed | observed, needed),
        (needed, needed),
    ]:
        variables = _with_contexts(model, variables)
        is_small = (variables & ~least).bit_count() <= _MOST_AUXILIARY
        if is_small and variables.bit_count() <= MOST_VARIABLES and not variables & ~every:
            yield variables, bool(variables & dag.partly & ~causes)


def _with_contexts(model: Model, variables: Nodes) -> Nodes:
    """Add what forces these or their indicators, or the fitted graph would lose a zero."""
    dag = compile_model(model)

    def forcing(nodes: Nodes) -> Nodes:
        heads = set(dag.named(nodes | dag.indicators_for(nodes)))
        tails = dag.nodes(rule.when.node for rule in model.rules if rule.then.node in heads)
        return tails & ~dag.indicators | gather(dag.masked_by, tails)

    return _closure(variables, forcing)


def _shows_all(column: Column, rows: Mask) -> bool:
    """Return whether the rows have every class that has more than a few people."""
    every, some = (
        np.bincount(codes + 1, None, column.size + 1)
        for codes in (column.codes, column.codes[rows])
    )
    return column.size > MOST_FIXED_CLASSES or bool(((some > 0) | (every < _FEW_PEOPLE))[1:].all())


def _closure(nodes: Nodes, step: Callable[[Nodes], Nodes]) -> Nodes:
    while more := step(nodes) & ~nodes:
        nodes |= more
    return nodes


def _is_ignorable(model: Model, nodes: Sequence[Node]) -> bool:
    """Return whether each blank depends only on what was seen, so that it needs no model."""
    dag = compile_model(model)
    for node in nodes:
        parents = dag.nodes(node.parents)
        if not node.is_indicator and parents & dag.indicators:
            return False
        for parent in members(parents & dag.partly * node.is_indicator):
            name, indicator = dag.names[parent], dag.indicator_of[parent]
            is_recorded = (model.indicator_of[name], "true") in node.ties.get(name, ())
            if not is_recorded and not indicator & dag.implying(
                dag.forced_by[dag.index[node.name]]
            ):
                return False
    return True
