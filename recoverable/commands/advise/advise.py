"""`advise`: judge the usual methods, then list a formula's assumptions or the query's repairs."""

from dataclasses import replace
from functools import partial

from sympy import Expr

from recoverable.answer.answer import Answer, Verdict
from recoverable.commands.advise.analysis import UsualMethod, usual_analysis
from recoverable.commands.advise.assumptions import assumptions
from recoverable.commands.advise.effort import Effort
from recoverable.commands.advise.methods import assess
from recoverable.commands.advise.nearby import ask_less, ask_nearly
from recoverable.commands.advise.repairs import add_population, assume_away, measure
from recoverable.commands.advise.results import Advice, Assessment, Repair
from recoverable.commands.advise.times import UsualSurvival
from recoverable.decide import check
from recoverable.formula.walk import free_names
from recoverable.language.parse import as_model
from recoverable.model.censoring import as_recorded
from recoverable.model.mgraph import Model, refuse_sources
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
    """Return the usual methods' validity for `query`, with its assumptions or its repairs.

    `timeout` is the time for the verdict, and again for the advice.
    """
    model = as_model(model)
    refuse_sources(model, "advise")
    return advise_on(check(model, query, timeout), timeout, progress)


def advise_on(answer: Answer, timeout: float = 10, progress: Progress = silent) -> Advice:
    """Return what `advise` does, for a query that has been checked."""
    recoverable = answer.verdict == Verdict.RECOVERABLE
    stages = _ASSUMPTION_STAGES if recoverable else len(_REPAIRS)
    stage = partial(progress, f"Advising on {answer.query.text[:40]}")
    effort = Effort(answer.model, stages, timeout, stage)
    assessments, formula = _methods(answer, effort, timeout)
    repairs = () if recoverable else _repairs(answer, effort)
    relied_on = assumptions(answer, effort) if recoverable else ()
    notes = tuple(dict.fromkeys(effort.notes))
    return Advice(answer, assessments, repairs, relied_on, notes, formula)


def _methods(
    answer: Answer, effort: Effort, timeout: float
) -> tuple[tuple[Assessment, ...], Expr | None]:
    """Return each usual method's assessment, and the formula to which they would be applied."""
    model, query = answer.model, answer.query
    if times := [name for name in query.of if name in model.censored]:
        usual = UsualSurvival(model, query, times[0])
        return (usual.kaplan_meier(), usual.cox()), None
    law = query.distribution(
        query.subgroups if answer.formula is None else free_names(answer.formula)
    )
    plain = replace(answer, model=as_recorded(model), query=law)
    analysis = usual_analysis(plain.model, law, timeout)
    found = tuple([assess(method, plain, analysis, effort.deadline) for method in UsualMethod])
    return found, analysis.formula if analysis and query.do else None


def _repairs(answer: Answer, effort: Effort) -> tuple[Repair, ...]:
    repairs: list[Repair] = []
    for search, cut_short in _REPAIRS:
        found: list[Repair] = []
        with effort.stage(cut_short):
            found.extend(search(answer, effort))
        repairs += sorted(found, key=lambda repair: len(repair.items))
    return tuple({(repair.kind, repair.items): repair for repair in repairs}.values())
