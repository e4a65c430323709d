"""Probabilities under contexts as sympy terms."""

from recoverable.formula.nodes import Event, Term
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.context_algebra import ContextAlgebra, Probability, Values


def event_of(algebra: ContextAlgebra, node: int, values: Values, proxy: bool = False) -> Event:
    """Return a node as an event, with its level if `values` name one."""
    dag = algebra.dag
    for level, name in enumerate(algebra.levels[node]):
        if values & algebra.value(node, level):
            is_gate = (dag.indicators | dag.selection) >> node & 1
            return Event(dag.names[node], proxy, bool(level) if is_gate else name)
    return Event(dag.names[node], proxy)


def term_of(algebra: ContextAlgebra, p: Probability, masked: Nodes = 0, source: str = "") -> Term:
    """Return the term of `p`, with proxies for the `masked` variables, and indicators last."""
    dag = algebra.dag
    gates = dag.indicators | dag.selection

    def side(nodes: Nodes, masked: Nodes) -> list[Event]:
        nodes &= ~dag.indicators_for(nodes & p.recorded)  # a column as recorded shows its blanks
        return [
            Event(f"{dag.names[node]}*")
            if p.recorded >> node & 1
            else event_of(algebra, node, p.values, bool(masked >> node & 1))
            for node in members(nodes & ~gates) + members(nodes & gates)
        ]

    return Term(side(p.of, masked), side(p.given, masked), side(p.do, 0), source)
