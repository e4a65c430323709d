"""Bounds from the graph where the variables are few classes, and else the worst case."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from recoverable.data.sample import Sample
from recoverable.model.any_order import in_any_order
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.statistics.bounds import notes
from recoverable.statistics.bounds.from_graph import FromGraph
from recoverable.statistics.bounds.patterns import MisfitError
from recoverable.statistics.bounds.question import Question, ends_of
from recoverable.statistics.bounds.reduction import Reduction, reduced
from recoverable.statistics.bounds.results import Bound, Bounds, Method
from recoverable.statistics.bounds.shadows import shadow_of
from recoverable.statistics.bounds.worst_case import WorstCase
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.result import DEFAULT_LEVEL

_MOST_WORK = 2**28
_ROWS_A_CELL = 5000  # a cell's fixed cost is about that of so many rows


def bound(
    model: Model,
    query: Query,
    sample: Sample,
    cells: Sequence[Mapping[str, float]],
    pairs: Sequence[tuple[int, int]] = (),
    *,
    seed: int = 0,
    level: float = DEFAULT_LEVEL,
) -> Bounds:
    """Return bounds on each cell, and for each of the `pairs` on its first cell less its second.

    A cell has the code of each name's class, or for a numeric condition its number.
    """

    def none(why: str) -> Bounds:
        return Bounds((None,) * len(cells), (None,) * len(pairs), "worst case", False, (why,))

    if (ends := ends_of(model, query, sample)) is None:
        return none(notes.needs_range(query.of[0], sample))
    if len(cells) * (len(sample) + _ROWS_A_CELL) > _MOST_WORK:
        return none(notes.TOO_MANY_CELLS)
    coded = [{name: int(value) for name, value in cell.items()} for cell in cells]
    for name in query.do + query.given:
        if is_number(column := sample.columns[name]):
            for cell, codes in zip(cells, coded, strict=True):
                (at,) = np.nonzero(np.asarray(column.numbers) == cell[name])
                if column.has_many_values or not len(at):
                    return none(notes.needs_classes(name))
                codes[name] = int(at[0])
    question = Question(in_any_order(model), query, sample, coded, pairs, ends, level)
    worst, reduction = WorstCase(question), reduced(question)
    said = list(notes.on_worst_case(question, worst))
    try:
        if reduction and (found := _from_graph(question, reduction, worst, seed)):
            return found
    except MisfitError:
        return _result(question, worst.bounds, "worst case", False, [notes.MISFIT, said[0]])
    return _result(question, worst.bounds, "worst case", worst.is_sharp, said)


def _from_graph(
    question: Question, reduction: Reduction, worst: WorstCase, seed: int
) -> Bounds | None:
    """None if a part of the graph does no better than the worst case."""
    if not reduction.is_whole and (worst.is_sharp or worst.coarsening.covariates & ~reduction.kept):
        return None
    found = FromGraph(question, reduction, seed)
    if not reduction.is_whole and not found.improves_on(worst):
        return None
    bounds, sharp = found.within(worst)
    if not reduction.is_whole and _uncertainty(bounds) > _uncertainty(worst.bounds):
        return None
    shadow = None if sharp else shadow_of(question, found, seed)
    said = notes.on_graph(question, found, bounds, sharp, shadow)
    return _result(question, bounds, "graph", sharp, said)


def _uncertainty(bounds: list[Bound]) -> float:
    return sum(one.interval[1] - one.interval[0] for one in bounds)


def _result(
    question: Question, found: list[Bound], method: Method, sharp: bool, said: Iterable[str]
) -> Bounds:
    count = len(question.cells)
    return Bounds(tuple(found[:count]), tuple(found[count:]), method, sharp, tuple(said))
