"""Draw one core after another, each by deleting in another order."""

from functools import partial
from random import Random

from recoverable.kernel.dag import Dag, Target
from recoverable.refute.shrinking.deletion import LARGE, Part, lacks_formula, neighbourhood, shrink
from recoverable.refute.shrinking.subgraphs import Problem, canonical_order
from recoverable.support.deadline import Deadline

SURE_BUDGET = 2


class Cores:
    """Subgraphs that have no formula at `SURE_BUDGET`, and gain one on losing a node or an edge.

    A search that fails is dear on a dense graph. So the free moves alone guide the deletions, which
    are then undone, last first, until the dearer moves fail too.
    """

    def __init__(self, dag: Dag, target: Target, deadline: Deadline) -> None:
        self.dag, self.target, self.deadline = dag, target, deadline
        self.found: dict[Problem, Part] = {}
        self.draws = 0
        self._starts: dict[int, Part | None] = {}

    def draw(self, most_nodes: int, guide: int = 0) -> Part | None:
        """Return a new core in canonical form, unless that takes a dear search on over
        `most_nodes`.

        `guide` is the budget of the search that guides the first deletions.
        """
        rng = Random(self.draws) if self.draws else None
        self.draws += 1
        # In a large graph, the free moves may fail in one place and the others elsewhere.
        for budget in (0, SURE_BUDGET) if len(self.dag.names) > LARGE else (0,):
            if budget not in self._starts:
                self._starts[budget] = neighbourhood(self.dag, self.target, budget, self.deadline)
            if (start := self._starts[budget]) is None:
                return None
            if core := self._within(start, max(guide, budget), most_nodes, rng):
                core = core.on(canonical_order(core.problem))
                return core if self.found.setdefault(core.problem, core) is core else None
        return None

    def padded(self, core: Part) -> list[Part]:
        """Return `core` with one more edge of the graph, since it may have a formula that
        we lack.
        """
        whole = Part(Problem.of(self.dag, self.target), range(len(self.dag.names)))
        order = sorted(core.origin)
        full, core = whole.on(order), core.on([core.origin.index(node) for node in order])
        more = sorted({*full.problem.edges()} - {*core.problem.edges()})
        return [core._replace(problem=core.problem.toggled(*edge)) for edge in more]

    def _within(self, part: Part, least: int, most_nodes: int, rng: Random | None) -> Part | None:
        def fails(problem: Problem, budget: int = SURE_BUDGET) -> bool:
            return lacks_formula(problem, budget, self.deadline)

        for budget in range(least, SURE_BUDGET + 1):
            *larger, part = shrink(part, partial(fails, budget=budget), self.deadline, rng)
            if fails(part.problem):
                return part
            undone = (part for part in reversed(larger) if len(part.origin) <= most_nodes)
            if (failing := next((part for part in undone if fails(part.problem)), None)) is None:
                break
            part = failing
        return None
