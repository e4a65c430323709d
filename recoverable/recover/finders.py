"""The formula search that suits a graph: for its one table, or for its several sources."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.proof import breaks_a_chain
from recoverable.model.query import Query
from recoverable.recover import formulas
from recoverable.recover.contexts.formulas import ContextFinder
from recoverable.recover.formulas import Finder
from recoverable.recover.rewrite.naming import Found, Naming
from recoverable.recover.search.search import Search
from recoverable.recover.sources.formulas import SourceFinder
from recoverable.recover.sources.plans import SourceSearch
from recoverable.support.deadline import Deadline

_WIDE = 16  # variables with blanks: below this the plain search takes under a tenth of a second


def formulas_for(
    dag: Dag, target: Target, query: Query, deadline: Deadline
) -> Callable[[int], Iterator[Naming | Found]]:
    """Return what yields the query's formulas at a budget: those of the plain edges first."""
    outcome = dag.nodes(query.of[:1])
    plain = (SourceFinder if dag.sources else Finder)(dag, target, deadline, outcome)
    if not (dag.contexts or dag.coupled):
        return plain.formulas
    in_contexts = cache(partial(ContextFinder, dag, target, query.values, deadline))

    def at_budget(budget: int) -> Iterator[Naming | Found]:
        if not budget and _is_wide_and_out_of_order(dag, target):
            yield from in_contexts().weighted()
        if not breaks_a_chain(dag, target):
            yield from plain.formulas(budget)
        if dag.contexts or target.do & dag.coupled or (dag.coupled and budget):
            yield from in_contexts().formulas(budget)

    return at_budget


def _is_wide_and_out_of_order(dag: Dag, target: Target) -> bool:
    """Say whether many blanks count, and some depend on the records of later variables.

    That is `at random` with its names in any order. The plain search then nests a weight in a
    weight for each name.
    """
    if (
        not dag.contexts
        or (dag.ancestors(target.of | target.given) & dag.partly).bit_count() < _WIDE
    ):
        return False
    return any(dag.masked_by[tie.head] & (1 << tie.tail) - 1 for tie in dag.contexts.ties)


def has_formula(dag: Dag, target: Target, budget: int, deadline: Deadline) -> bool:
    """Say whether the search finds a formula. False is no proof that there is none."""
    is_plain = not (dag.contexts and dag.contexts.rules) and not breaks_a_chain(dag, target)
    if is_plain and (SourceSearch if dag.sources else Search)(dag, deadline).plan(target, budget):
        return True
    if not (dag.contexts or target.do & dag.coupled):
        return False
    return any(ContextFinder(dag, target, {}, deadline).plans(budget))


def obstacle(dag: Dag, target: Target, budget: int, deadline: Deadline) -> Target | None:
    """Return a factor of `target` that has no formula at this budget, if there is one."""
    if dag.sources:
        return SourceSearch(dag, deadline).obstacle(target, budget)
    found = formulas.obstacle(dag, target, budget, deadline)
    return found or (target if dag.contexts and dag.contexts.rules else None)
