"""Whether bounds rest on a shadow variable."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Range
from recoverable.graph.shadows import shadow_variables
from recoverable.kernel.bits import Nodes
from recoverable.model.edit import with_edges
from recoverable.statistics.bounds.from_graph import FromGraph
from recoverable.statistics.bounds.patterns import MisfitError
from recoverable.statistics.bounds.question import Question
from recoverable.statistics.bounds.reduction import reduced

_WIDER = 0.005


class Shadow(NamedTuple):
    """`without` bounds the cell or difference at `place`, if `variables` could move the `gates`."""

    variables: Nodes
    hidden: Nodes
    gates: Nodes
    place: int
    without: Range


def shadow_of(question: Question, found: FromGraph, seed: int) -> Shadow | None:
    """Search again with the edges whose absence makes a shadow, and see if the bounds widen."""
    dag, edges = question.dag, list[tuple[str, str]]()
    variables = hidden = gates = 0
    for gate, own, shadows in shadow_variables(dag, found.reduction.kept):
        edges += [(name, dag.names[gate]) for name in dag.named(shadows)]
        variables, hidden, gates = variables | shadows, hidden | own, gates | 1 << gate
    if not edges:
        return None
    place = len(question.limits) - 1
    widths = np.ptp(found.found, axis=1)
    if place < len(question.cells):
        place = int(np.flatnonzero(widths <= widths.min() + _WIDER)[-1])
    asked = [place] if place < len(question.cells) else question.pairs[-1]
    other = replace(
        question,
        model=with_edges(question.model, edges),
        cells=[question.cells[cell] for cell in asked],
        pairs=[(0, 1)] * (len(asked) - 1),
    )
    if (reduction := reduced(other)) is None:
        return None
    try:
        wider = FromGraph(other, reduction, seed)
    except MisfitError:
        return None
    if np.ptp(wider.found[-1]) < widths[place] + _WIDER:
        return None
    low, high = wider.on_own_scale(wider.found)[-1].tolist()
    return Shadow(variables, hidden, gates, place, (low, high))
