"""The covariates to adjust for under contexts, each by its true value or as it was recorded."""

from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.context_algebra import ContextAlgebra, Probability


def with_causes(algebra: ContextAlgebra, p: Probability) -> Probability:
    """Return `p` with what decides its treatments, its blanks and its contexts in its head."""
    dag = algebra.dag
    visible = ~(dag.hidden | dag.selection | p.do)
    real, recorded, before = (p.of | p.given) & ~p.recorded, p.recorded, (0, 0)
    while (real, recorded) != before:
        before = real, recorded
        gates = dag.implying(dag.indicators_for(real | p.do))
        switches = gather(dag.parents, gates | p.of) & algebra.switches & ~dag.indicators
        for node in members(p.do | gates & ~p.nodes | switches & visible):
            above, by_proxy = algebra.parents(node, p.values) & visible, algebra.proxy_parents[node]
            recorded |= above & by_proxy
            real |= above & ~(by_proxy | gates | dag.indicators_for(recorded))
    return _with(algebra, p, real, recorded)


def with_the_past(algebra: ContextAlgebra, p: Probability) -> list[Probability]:
    """Return `p` with all its ancestors in its head: as recorded, and as they truly were."""
    dag = algebra.dag
    past = dag.ancestors(p.of | p.given | dag.indicators_for(p.of | p.given), p.do)
    past &= ~(dag.hidden | dag.selection | dag.indicators)
    real = p.of & ~p.recorded
    return [_with(algebra, p, real | past & ~dag.partly, past), _with(algebra, p, real | past, 0)]


def _with(algebra: ContextAlgebra, p: Probability, real: Nodes, recorded: Nodes) -> Probability:
    """Add nodes to the head, but no indicator that must be false for the `real` ones to show."""
    dag = algebra.dag
    gates = dag.implying(dag.indicators_for(real & ~p.recorded)) & ~p.nodes
    columns = recorded & dag.partly & ~(real | p.nodes | gather(dag.masked_by, gates))
    more = (real | recorded | dag.indicators_for(columns)) & ~(p.nodes | gates)
    return algebra.at(p._replace(of=p.of | more, recorded=p.recorded | columns))
