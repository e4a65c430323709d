"""Advice tries many changed models. The work is bounded by count, so every run says the same."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from recoverable.answer.answer import Answer
from recoverable.decide import check
from recoverable.kernel.dag import compile_model
from recoverable.kernel.errors import Refused
from recoverable.kernel.summaries import refuted_query
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.recover.product_limit import has_formula_with_times
from recoverable.recover.search.search import has_formula
from recoverable.support.budget import Budget, SpentError
from recoverable.support.deadline import Deadline, OutOfTimeError
from recoverable.support.progress import StageProgress

# Work is counted in steps of the formula search. A step takes time in proportion to the nodes and
# edges, so a stage may take _WORK / (nodes + edges) of them, which is about a second.
_WORK = 600_000
_FEWEST_STEPS_PER_NODE = 10
_EDIT_STEPS, _REFUTE_STEPS, _CHECK_STEPS = 3, 10, 500
_FAILED_REFUTATIONS = 8  # these are slow however small the graph
_TICKS = 100  # of the progress bar, for each stage


class Effort:
    """The work on one query's advice, in `stages` stages. `notes` say what was cut short."""

    def __init__(self, model: Model, stages: int, timeout: float, progress: StageProgress):
        nodes, edges = len(model.graph), len(model.graph.edges)
        self.notes: list[str] = []
        self.deadline, self._timeout = Deadline(timeout), timeout
        self._budget = Budget(_WORK // (nodes + edges) + 1, self.deadline)
        # In a huge graph one search would use that up, so its steps count for less.
        self._step_cost = min(1, self._budget.allowed / (_FEWEST_STEPS_PER_NODE * nodes))
        self._one_search = 200 + 3 * nodes
        self._progress, self._stages = progress, stages
        self._stage = 0

    @contextmanager
    def stage(self, cut_short: Callable[[], str] | str | None = None) -> Iterator[None]:
        """Run one stage of the work.

        End it quietly once its steps are spent, and note `cut_short`.
        """
        try:
            yield
        except (SpentError, OutOfTimeError) as stop:
            what = cut_short() if callable(cut_short) else cut_short
            if isinstance(stop, OutOfTimeError):
                self.notes.append(f"{what or 'Not everything was examined'}: time ran out.")
            elif what:
                self.notes.append(f"{what}.")
        self._stage, self._budget.spent = self._stage + 1, 0
        self._report()

    def spend(self, steps: int = _EDIT_STEPS) -> None:
        """Count steps against this stage's budget, and report progress."""
        self._budget.spend(steps)
        self._report()

    def promising(self, model: Model, query: Query, budget: int = 2) -> bool:
        """Say whether a quick search finds a formula. Only `check` can confirm it."""
        self.spend()
        steps = Budget(self._one_search, self.deadline)

        def is_found(within: Model, asked: Query) -> bool:
            dag = compile_model(within)
            return has_formula(dag, dag.target(asked), budget, steps)

        try:
            return any(has_formula_with_times(model, law, is_found) for law in query.distributions)
        except SpentError:
            return False
        finally:
            self._budget.spent += steps.spent * self._step_cost

    def check(self, model: Model, query: Query) -> Answer:
        """Return the verified answer to a `promising` problem, even with no steps left."""
        self.deadline.check()
        self._budget.spent += _CHECK_STEPS
        return check(model, query, self._timeout)

    def refuted(self, model: Model, query: Query) -> bool:
        """Say whether a quick search gives a counterexample that the verifier accepts."""
        from recoverable.kernel.counterexample import check_counterexample
        from recoverable.refute.search import OtherLevelsError, find_counterexample

        self.spend(_REFUTE_STEPS)
        try:
            if worlds := find_counterexample(model, query.plain(), self.deadline, most_levels=2):
                check_counterexample(model, refuted_query(model, query, worlds), worlds)
                return True
        except (OtherLevelsError, Refused):
            return False
        if not self.promising(model, query):
            self._budget.spent += self._budget.allowed // _FAILED_REFUTATIONS
        return False

    def _report(self) -> None:
        part = min(_TICKS, int(_TICKS * self._budget.spent / self._budget.allowed))
        self._progress(_TICKS * self._stage + part, _TICKS * self._stages)
