"""What a reader of a "no" should know: the data may still settle it through a shadow variable."""

from collections.abc import Collection, Iterator

from recoverable.graph.shadows import shadow_variables
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Edge, Model
from recoverable.model.names import quote
from recoverable.model.query import Query
from recoverable.support.wording import abridged


def shadow_notes(model: Model, query: Query, blame: Collection[Edge]) -> Iterator[str]:
    """Yield a note for each value that is blamed for its own blanks and has a shadow variable."""
    if not model.censored.keys().isdisjoint(query.of + query.given):
        return  # the bounds on a censored time use none
    dag = compile_model(model)

    def names(nodes: Nodes) -> str:
        return abridged(map(quote, dag.named(nodes)), 5)

    blamed = dag.nodes(head for tail, head in blame if model.indicator_of.get(tail) == head)
    for gate, hidden, shadows in shadow_variables(dag, dag.all & ~dag.indicators | blamed):
        is_one = shadows.bit_count() == 1
        yield (
            f"{names(shadows)} {'is a shadow variable' if is_one else 'are shadow variables'}: "
            f"{'it' if is_one else 'each'} may vary with {names(hidden)}, and has no other say in "
            f"{names(1 << gate)}. If the data show that dependence, `estimate` uses it to narrow "
            "its bounds, perhaps to a point."
        )
