"""Nodes and separations, as they stand in sentences."""

from collections.abc import Iterable

from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag
from recoverable.model.names import quote
from recoverable.support.wording import abridged


def some_names(dag: Dag, nodes: Nodes, most: int | None = 12) -> str:
    """Return at most `most` of the names, or with None all of them."""
    return abridged(map(quote, dag.named(nodes)), most or len(dag.names))


def independence(
    dag: Dag,
    left: Nodes,
    right: Nodes,
    given: Nodes,
    most: int | None = 12,
    held: Iterable[str] = (),
) -> str:
    """Return the text `A ⟂ B | C`, with any further conditions that are `held`."""
    one, other, names = [some_names(dag, side, most) for side in (left, right, given)]
    conditions = ", ".join(filter(None, [names, *held]))
    return f"{one} ⟂ {other}" + f" | {conditions}" * bool(conditions)
