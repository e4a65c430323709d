"""What one more measurement would do for a query that the sources leave open."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from math import inf

from recoverable.answer.remedies import Remedy
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.errors import Refused
from recoverable.kernel.proof import prove_formula
from recoverable.recover.rewrite.derivation import UnlicensedError
from recoverable.recover.sources.formulas import SourceFinder
from recoverable.recover.sources.plans import SourceSearch
from recoverable.support.budget import Budget, SpentError
from recoverable.support.deadline import Deadline

_SEARCH_BUDGET = 1  # the dearer formulas are too fragile to plan a study on
_STEPS = 20_000  # about a second


def remedies(dag: Dag, target: Target) -> tuple[Remedy, ...]:
    """Return each variable that gives the query a proved formula if one source records it in
    everyone. If none does alone, return a smallest set for each source that has one.
    """
    trials, found = _Trials(dag, target, Budget(_STEPS, Deadline(inf))), []
    with suppress(SpentError):
        for find in (trials.singles, trials.sets):
            for place, source in enumerate(dag.sources):
                for nodes in find(place, trials.lacking(place)):
                    if trials.is_proved(place, nodes):
                        blank = dag.named(nodes & source.masked)
                        found.append(Remedy(source.name, dag.named(nodes), blank))
            if found:
                break
    return tuple(found)


class _Trials:
    """Sources are known by their place. To record more never hurts, so sets are tried whole."""

    def __init__(self, dag: Dag, target: Target, deadline: Deadline) -> None:
        self.dag, self.target, self.deadline = dag, target, deadline

    def lacking(self, place: int) -> Nodes:
        dag, source = self.dag, self.dag.sources[place]
        variables = dag.all & ~(dag.indicators | dag.selection | dag.confounders)
        return variables & (source.masked | ~(source.shown | source.do))

    def singles(self, place: int, nodes: Nodes) -> Iterator[Nodes]:
        if not nodes or not self._helps(place, nodes):
            return
        if len(each := members(nodes)) == 1:
            yield nodes
            return
        half = nodes & (1 << each[len(each) // 2]) - 1
        yield from self.singles(place, half)
        yield from self.singles(place, nodes ^ half)

    def sets(self, place: int, nodes: Nodes) -> Iterator[Nodes]:
        if nodes and self._helps(place, nodes):
            # Latents go first, as they are the hardest to measure.
            for node in members(nodes & self.dag.hidden) + members(nodes & ~self.dag.hidden):
                if self._helps(place, nodes ^ 1 << node):
                    nodes ^= 1 << node
            yield nodes

    def is_proved(self, place: int, nodes: Nodes) -> bool:
        dag = self._with(place, nodes)
        with suppress(Refused, UnlicensedError):
            for found in SourceFinder(dag, self.target, self.deadline).formulas(_SEARCH_BUDGET):
                prove_formula(dag, self.target, found.formula)
                return True
        return False

    def _helps(self, place: int, nodes: Nodes) -> bool:
        search = SourceSearch(self._with(place, nodes), self.deadline)
        return search.plan(self.target, _SEARCH_BUDGET) is not None

    def _with(self, place: int, nodes: Nodes) -> Dag:
        dag, sources = copy(self.dag), list(self.dag.sources)
        masked = sources[place].masked & ~nodes
        shown = (sources[place].shown | nodes) & ~dag.indicators | dag.indicators_for(masked)
        sources[place] = sources[place]._replace(shown=shown, masked=masked)
        dag.sources, dag.hidden = tuple(sources), dag.hidden & ~nodes
        return dag
