"""Search, verify, answer."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING

from sympy import Expr

from recoverable.answer.answer import Answer, Verdict
from recoverable.kernel.claims import check_claim
from recoverable.kernel.counterexample import check_counterexample
from recoverable.kernel.dag import compile_model
from recoverable.kernel.errors import BreaksContext, Refused
from recoverable.kernel.proof import prove_formula
from recoverable.kernel.worlds import Counterexample
from recoverable.language.parse import as_model, parse_query
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.recover.finders import formulas_for
from recoverable.recover.product_limit import Derived, with_times
from recoverable.recover.rewrite.derivation import UnlicensedError
from recoverable.recover.sources.remedies import remedies
from recoverable.support.deadline import Deadline, OutOfTimeError
from recoverable.support.errors import ModelError
from recoverable.support.wording import plural

if TYPE_CHECKING:
    from recoverable.refute.search import Refuter

# After each effort of the counterexample search, the formula search gets the budgets up to the
# first of these, and up to the second unless a core shows that they will fail.
_ROUNDS = ((1, 1), (1, 3), (2, 4), (6, 6))


class RefusedEvidenceWarning(RuntimeWarning):
    """The kernel refused what a search found. The search goes on without it."""


def check(
    model: Model | str | PathLike[str], query: str | Query | None = None, timeout: float = 10
) -> Answer:
    """Return the verdict on whether `model`'s incomplete data give `query`, with its evidence.

    With no query, the model's one query is asked, or `joint` if it has none. The answer is
    verified before it is returned, and is undecided if `timeout` seconds were not enough.
    """
    if not timeout >= 0:
        raise ValueError(f"the timeout must be a number of seconds, not {timeout}")
    model = as_model(model)
    query, deadline = query_for(model, query), Deadline(timeout)
    if query.classes:  # a class may hold a context's level, so the proof must serve every level
        values = {name: value for name, value in query.values.items() if name not in query.classes}
        return replace(
            check(model, replace(query, values=values, classes=()), timeout), query=query
        )
    if model.censored or query.is_summary:
        return _by_distributions(model, query, deadline, timeout)
    return _decided(model, query, deadline, timeout)


def _decided(model: Model, query: Query, deadline: Deadline, timeout: float) -> Answer:
    attempt = _Attempt(model, query, deadline)
    try:
        attempt.deadline.check()
        if answer := next(filter(None, attempt.rounds()), None):
            return answer
        stopped = "every search was exhausted"
    except OutOfTimeError:
        stopped = f"the time limit of {timeout:g} s was reached"
    except RecursionError:
        stopped = "the search was nested too deeply"
    return attempt.undecided(stopped)


def _by_distributions(model: Model, query: Query, deadline: Deadline, timeout: float) -> Answer:
    """Decide a summary, or a query beside a censored time, through plain queries."""
    note = "No formula and no counterexample was found. This is not a no."
    try:
        for answer in _candidates(model, query, deadline, timeout):
            with suppress(Refused):
                check_claim(answer)
                return answer
        deadline.check()
    except OutOfTimeError:
        note = f"The time limit of {timeout:g} s was reached. This is not a no."
    tied = {(tie.tail, tie.head) for tie in model.ties} | {*model.indicator_of.items()}
    for time, head in model.graph.out_edges(model.censored):
        if head in model.indicators and (time, head) not in tied:
            note += f" If {quote(head)} depends only on what was recorded, write {quote(time)}*."
    return Answer(model, query, Verdict.UNDECIDED, note=note)


def _candidates(model: Model, query: Query, deadline: Deadline, timeout: float) -> Iterator[Answer]:
    """Yield answers that the kernel has yet to check: quick formulas, then worlds, then others."""

    def formulas(budgets: range) -> Iterator[Answer]:
        def recover(within: Model, asked: Query) -> Derived | None:
            attempt = _Attempt(within, asked, deadline)
            found = next(filter(None, map(attempt.recover, budgets)), None)
            if found is None or found.formula is None:
                return None
            return Derived(found.formula, found.derive)

        for law in query.distributions:
            found = with_times(model, law, recover)
            if found:
                yield Answer(model, query, Verdict.RECOVERABLE, found.formula, derive=found.steps)

    yield from formulas(range(1))
    for without in dict.fromkeys([(), query.subgroups, *[(name,) for name in query.subgroups]]):
        if worlds := _decided(model, query.plain(without), deadline, timeout).counterexample:
            at = dict.fromkeys(query.subgroups, 0) | dict(worlds.at)
            worlds = replace(worlds, at={n: level for n, level in at.items() if n not in without})
            yield Answer(model, query, Verdict.NOT_RECOVERABLE, None, worlds, model.caveat)
    yield from formulas(range(1, _ROUNDS[-2][1]))


def query_for(model: Model, query: str | Query | None) -> Query:
    """Return the query to ask: the one given, or else the model's only one."""
    if query is None and len(model.queries) > 1:
        raise ModelError(
            f"the model has {len(model.queries)} queries", "pass one of `model.queries` to check"
        )
    if query is None:
        return model.queries[0] if model.queries else parse_query(model, "joint")
    if not isinstance(query, str | Query):
        raise ModelError(f"a {type(query).__name__} is not a query", 'pass one such as "P(Y | X)"')
    return parse_query(model, query) if isinstance(query, str) else query


def _on_levels(model: Model, worlds: Counterexample) -> str:
    """Return a note on the undeclared variables to which the worlds give no further level."""
    return " ".join(
        f"This takes {quote(name)} to have only the levels {listed(levels)}. If it has more, "
        f"declare them all: variable {quote(name)}: {listed(levels)}, ..."
        for name, levels in model.exclusions.exhaustible({}).items()
        if worlds.levels.get(name) == levels
    )


class _Attempt:
    def __init__(self, model: Model, query: Query, deadline: Deadline) -> None:
        self.model, self.query, self.deadline = model, query, deadline
        self.dag = compile_model(model)
        self.target = self.dag.target(query)
        self.formulas = formulas_for(self.dag, self.target, query, deadline)
        self.other_levels = ""
        self.budget = self.effort = -1  # the most that was tried to the end

    def rounds(self) -> Iterator[Answer | None]:
        """Run the two searches in turn, and yield an answer or None after each round."""
        yield self.recover(0)
        # A query that has a simple formula does not wait for this to load.
        from recoverable.refute.search import Refuter

        refuter = Refuter(self.model, self.query, self.deadline)
        closed = [Refuter(one, self.query, self.deadline) for one in self._with_fewest_levels()]
        yield self._refuted(refuter, refuter.constructed())
        for effort, (surely, perhaps) in enumerate(_ROUNDS):
            yield self._refuted(refuter, refuter.solved(effort))
            for one in closed:
                yield self._refuted(
                    one, chain(() if effort else one.constructed(), one.solved(effort))
                )
            self.effort = effort
            yield from map(self.recover, range(self.budget + 1, surely + 1))
            while self.budget < perhaps and not refuter.cores.needs_more(self.budget + 1):
                yield self.recover(self.budget + 1)

    def _with_fewest_levels(self) -> Iterator[Model]:
        """Yield the model whose undeclared variables have only the levels of their rules, if that
        leaves more strata empty and the query still has a value."""
        model, query = self.model, self.query
        if self.dag.exclusions and (levels := model.exclusions.exhaustible(query.values)):
            closed = replace(model, levels={**model.levels, **levels})
            if closed.exclusions.can_occur(query.values, query.do):
                yield closed

    def recover(self, budget: int) -> Answer | None:
        try:
            for found in () if self.other_levels else self.formulas(budget):
                if self._proves(found.formula):
                    verdict = Verdict.RECOVERABLE
                    return Answer(
                        self.model, self.query, verdict, found.formula, derive=found.steps
                    )
        except UnlicensedError as error:
            self._report(error)
        self.budget = budget
        return None

    def _proves(self, formula: Expr) -> bool:
        try:
            prove_formula(self.dag, self.target, formula, self.query.values)
        except BreaksContext:
            return False
        except Refused as error:
            self._report(error)
            return False
        return True

    def _report(self, error: Exception) -> None:
        """Warn of bad evidence.

        It is a bug, though no wrong answer comes of it, and tests fail on the warning.
        """
        message = f"{self.query.text}: a search gave evidence that was refused ({error})"
        warnings.warn(message, RefusedEvidenceWarning, stacklevel=2)

    def _refuted(self, refuter: "Refuter", found: Iterator[Counterexample]) -> Answer | None:
        for worlds in found:
            try:
                check_counterexample(self.model, self.query, worlds)
            except Refused as refusal:
                refuter.report(worlds, refusal)
            else:
                answer = Answer(self.model, self.query, Verdict.NOT_RECOVERABLE, None, worlds)
                if refuter.model is not self.model:
                    return replace(answer, note=_on_levels(self.model, worlds))
                if not self.dag.sources:
                    return answer
                find = partial(remedies, self.dag, self.target)
                return replace(answer, note=self.model.caveat, find_remedies=find)
        self.other_levels = refuter.other_levels
        return None

    def undecided(self, stopped: str) -> Answer:
        tried = [
            f"no {kind} was found in {plural(rounds, 'round')} of search"
            for kind, rounds in (("formula", self.budget + 1), ("counterexample", self.effort + 1))
            if rounds
        ]
        note = self.other_levels or f"{'; '.join([*tried, stopped])}. This is not a no."
        return Answer(self.model, self.query, Verdict.UNDECIDED, note=note[0].upper() + note[1:])
