"""The formula search that suits a graph: for its one table, or for its several sources."""

from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag, Target
from recoverable.recover import formulas
from recoverable.recover.formulas import Finder
from recoverable.recover.search.search import Search
from recoverable.recover.sources.formulas import SourceFinder
from recoverable.recover.sources.plans import SourceSearch
from recoverable.support.deadline import Deadline


def finder_for(
    dag: Dag, target: Target, deadline: Deadline, outcome: Nodes = 0
) -> Finder | SourceFinder:
    return (SourceFinder if dag.sources else Finder)(dag, target, deadline, outcome)


def has_formula(dag: Dag, target: Target, budget: int, deadline: Deadline) -> bool:
    """Whether the search finds a formula. False is no proof that there is none."""
    return (SourceSearch if dag.sources else Search)(dag, deadline).plan(target, budget) is not None


def obstacle(dag: Dag, target: Target, budget: int, deadline: Deadline) -> Target | None:
    """Return a factor of `target` that has no formula at this budget, if there is one."""
    if dag.sources:
        return SourceSearch(dag, deadline).obstacle(target, budget)
    return formulas.obstacle(dag, target, budget, deadline)
