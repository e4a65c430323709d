"""What a `timeline` assumes without saying so."""

from collections.abc import Iterator
from itertools import combinations

from recoverable.model.mgraph import Model


def unjoined(model: Model) -> Iterator[tuple[str, str]]:
    """Yield the pairs in one step of a timeline that have no edge and no hidden cause in common."""
    hidden, graph = {*model.latents, *model.confounders}, model.graph
    for step in dict.fromkeys(step for timeline in model.timelines for step in timeline):
        causes = {name: hidden.intersection(graph.pred[name]) for name in step}
        for one, other in combinations([name for name in step if name not in hidden], 2):
            is_edge = graph.has_edge(one, other) or graph.has_edge(other, one)
            if not is_edge and causes[one].isdisjoint(causes[other]):
                yield one, other
