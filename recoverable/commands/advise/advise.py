"""`advise`: judge the usual methods, then list a formula's assumptions or the query's repairs."""

from functools import partial

from recoverable.answer.answer import Answer, Verdict
from recoverable.commands.advise.analysis import UsualMethod, usual_analysis
from recoverable.commands.advise.assumptions import assumptions
from recoverable.commands.advise.effort import Effort
from recoverable.commands.advise.methods import assess
from recoverable.commands.advise.nearby import ask_less, ask_nearly
from recoverable.commands.advise.repairs import add_population, assume_away, measure
from recoverable.commands.advise.results import Advice, Repair
from recoverable.decide import check
from recoverable.language.parse import as_model
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.support.files import PathLike
from recoverable.support.progress import Progress, silent

_ASSUMPTION_STAGES = 3
_REPAIRS = (
    (assume_away, "Other edges to assume away, perhaps fewer, were not examined"),
    (measure, "Other variables to measure, perhaps fewer, were not examined"),
    (add_population, "Other population tables, perhaps smaller, were not examined"),
    (ask_nearly, "Other nearby queries were not examined"),
    (ask_less, "Other nearby queries were not examined"),
)


def advise(
    model: Model | PathLike,
    query: str | Query | None = None,
    timeout: float = 10,
    progress: Progress = silent,
) -> Advice:
    """Say which usual methods are valid for `query`, and what would repair it or what it assumes.

    `timeout` is the time for the verdict, and again for the advice.
    """
    model = as_model(model)
    return advise_on(check(model, query, timeout), timeout, progress)


def advise_on(answer: Answer, timeout: float = 10, progress: Progress = silent) -> Advice:
    """Return what `advise` does, for a query that has been checked."""
    recoverable = answer.verdict == Verdict.RECOVERABLE
    stages = _ASSUMPTION_STAGES if recoverable else len(_REPAIRS)
    stage = partial(progress, f"Advising on {answer.query.text[:40]}")
    effort = Effort(answer.model, stages, timeout, stage)
    analysis = usual_analysis(answer.model, answer.query, timeout)
    assessments = tuple(
        [assess(method, answer, analysis, effort.deadline) for method in UsualMethod]
    )
    repairs = () if recoverable else _repairs(answer, effort)
    relied_on = assumptions(answer, effort) if recoverable else ()
    notes = tuple(dict.fromkeys(effort.notes))
    formula = analysis.formula if analysis and answer.query.do else None
    return Advice(answer, assessments, repairs, relied_on, notes, formula)


def _repairs(answer: Answer, effort: Effort) -> tuple[Repair, ...]:
    repairs: list[Repair] = []
    for search, cut_short in _REPAIRS:
        found: list[Repair] = []
        with effort.stage(cut_short):
            found.extend(search(answer, effort))
        repairs += sorted(found, key=lambda repair: len(repair.items))
    return tuple({(repair.kind, repair.items): repair for repair in repairs}.values())
