"""One query on one sample: frequencies, regressions or bounds, as verdict and data allow."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.answer.remedies import remedy_text
from recoverable.commands.estimate.findings import Findings, contrasts_of, rows_of
from recoverable.commands.estimate.forced import ForcedCells
from recoverable.commands.estimate.frequencies import Frequencies, is_countable
from recoverable.commands.estimate.imputed import ImputedRegressions
from recoverable.commands.estimate.regressions import MOST_CELLS, Regressions, UnsuitedError
from recoverable.commands.estimate.results import Estimate
from recoverable.commands.estimate.sources import complete_rows
from recoverable.data.sample import Floats
from recoverable.decide import check
from recoverable.formula.walk import terms
from recoverable.kernel.dag import compile_model
from recoverable.kernel.errors import Refused
from recoverable.kernel.proof import prove_formula
from recoverable.model.any_order import in_any_order
from recoverable.model.edit import fully_observed, in_reverse_order, with_latents, without_edges
from recoverable.model.mgraph import Model
from recoverable.recover.finders import has_formula
from recoverable.statistics.imputation.completion import completion_for
from recoverable.statistics.request import Request
from recoverable.support.deadline import Deadline, OutOfTimeError
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress, silent
from recoverable.support.threads import one_thread
from recoverable.tables.order import TooLargeError

Method = Frequencies | Regressions | ImputedRegressions

_SEARCH_BUDGET = 2  # small, since the complete rows' figure is only for comparison
_ROUNDING = 1e-9  # by which two exact estimates may differ
_IN_ORDER = "each blank of `at random` to depend only on the names before it"
_MOST_TO_FIT = 256  # cells times terms; so many regressions take a second or two


def analyse(request: Request, progress: Progress) -> Estimate:
    """Check the query, and return its estimates or bounds beside those of the complete rows."""
    answer = check(request.model, request.query, request.options.timeout)
    method, found = findings_of(answer, request, progress)
    if request.model.sources:  # no one table has complete rows to compare with
        return as_estimate(answer, request, found)
    complete = _on_complete_rows(request, method, found, progress)
    complete = np.where(ForcedCells(request).is_void, np.nan, complete)
    found.notes += _on_agreement(request, method, found, complete)
    return as_estimate(answer, request, found, complete)


def findings_of(
    answer: Answer, request: Request, progress: Progress, earlier: Method | None = None
) -> tuple[Method | None, Findings]:
    """Return the method that suits the formula, and its estimates, or else bounds.

    `earlier` was that of the same question and rows, with a number cut elsewhere.
    """
    forced = ForcedCells(request)
    is_needed = answer.formula is not None and forced.are_open.any()
    method = _method(answer, request, progress, earlier) if is_needed else None
    found = method.findings() if method else Findings.unknown(request)
    found.notes += [answer.note] if method is None and answer.note else []
    if request.sample.survey and np.isnan(found.intervals[~np.isnan(found.estimates)]).any():
        found.notes.append(
            "An estimate has no interval if all of its rows are in one sampling unit."
        )
    if request.model.sources:
        found.notes += filter(None, [remedy_text(answer.remedies)] if answer.counterexample else [])
    elif (np.isnan(found.estimates) & forced.are_open).any() and not found.bounds:
        _add_bounds(request, found)
    if found.used and not found.imputed and _rests_on_order(found.used):
        _withhold_what_the_order_decides(answer, request, found)
    forced.put_into(found)
    return method, found


def as_estimate(
    answer: Answer, request: Request, found: Findings, complete: Floats | None = None
) -> Estimate:
    """`complete` has each cell's figure from the complete rows."""
    model, sample = request.model, request.sample
    is_complete = complete_rows(model, sample) if model.sources else sample.seen(model.indicator_of)
    complete = np.full(request.count, np.nan) if complete is None else complete
    contrasts = contrasts_of(request, found, complete)
    is_binary = len(contrasts) == 2 == len(request.levels[-1])
    return Estimate(
        answer=answer,
        used=found.used or answer,
        rows=rows_of(request, found, complete),
        contrast=contrasts[-1] if len(contrasts) == 1 or is_binary else None,
        contrasts=contrasts,
        has_ratios=not (request.scale and request.scale.low < 0 < request.scale.high),
        curve=next((n for n in request.curves if request.sizes[n] > 2), None),
        sharp=found.sharp,
        bounds_method=found.bounds_method,
        empty_strata=found.gaps,
        thin_regions=found.thin_regions,
        level=request.options.level,
        terms=request.options.terms,
        method=found.method,
        models=found.models,
        effective_size=found.weighting and found.weighting.effective_size,
        largest_weights=found.weighting and found.weighting.largest,
        rows_read=_whole(sample.cases.sum()),
        rows_used=_whole(found.rows_used),
        rows_complete=_whole(sample.cases[is_complete].sum()),
        replicates=found.replicates,
        notes=tuple(found.notes),
        reading=sample.notes,
        imputed=found.imputed,
    )


def _method(
    answer: Answer, request: Request, progress: Progress, earlier: Method | None = None
) -> Method:
    """Return regressions, on imputed tables if the formula would leave out rows that inform it.

    Counting serves a large table of classes, and a formula that regressions cannot.
    """
    options = request.options
    if options.terms == "strata":
        if _rests_on_order(answer):
            raise DataError(
                f"`--terms strata` would take {_IN_ORDER}\n  help: leave it out; or, if that is "
                "so, say it with lines such as `missing B given A*`"
            )
        return Frequencies.with_fewest_gaps(answer, request, progress)
    is_default = options.terms == "auto" and not request.model.sources
    can_count = is_default and not options.learner and is_countable(answer, request)
    # An imputation takes all rows to be of one population, and sources are not.
    can_impute = not request.model.sources and request.count <= MOST_CELLS
    if can_impute and (is_default or _rests_on_order(answer)):
        with suppress(UnsuitedError):
            if completion := completion_for(answer, request.sample, options.timeout, can_count):
                lender = earlier if isinstance(earlier, ImputedRegressions) else None
                return ImputedRegressions(answer, request, completion, progress, lender)
    if can_count and _is_large(answer, request):
        with suppress(TooLargeError):
            return Frequencies.with_fewest_gaps(answer, request, progress)
    try:
        return Regressions(answer, request, progress)
    except UnsuitedError:
        if not is_countable(answer, request):
            raise
    return Frequencies.with_fewest_gaps(answer, request, progress)


def _rests_on_order(answer: Answer) -> bool:
    """Return whether the formula needs the names of an `at random` to be in their written order."""
    if answer.formula is None or (wider := in_any_order(answer.model)) is answer.model:
        return False
    dag = compile_model(wider)
    try:
        prove_formula(dag, dag.target(answer.query), answer.formula, answer.query.values)
    except Refused:
        return True
    return False


def _withhold_what_the_order_decides(answer: Answer, request: Request, found: Findings) -> None:
    """Take back each estimate that moves beyond noise once `at random` has the reverse order."""
    other, moved = copy(request), np.zeros(request.count, bool)
    other.model = in_reverse_order(answer.model)
    # Under `=>` one order may leave a blank fewer records to read, and so assume more.
    if len(other.model.ties) >= len(answer.model.ties):
        reverse = check(other.model, answer.query, request.options.timeout)
        with suppress(DataError, TooLargeError):
            if reverse.formula is not None:
                theirs = _method(reverse, other, silent).findings()
                reach = np.fmax(*[np.diff(one.intervals).ravel() / 2 for one in (found, theirs)])
                moved = np.abs(found.estimates - theirs.estimates) > reach + _ROUNDING
    found.withhold(request, moved)
    if moved.any():
        found.notes.append(
            "An estimate is left out where it changes with the order of the names in `at random`, "
            "as imputation cannot serve here. Say which blank follows which record, with lines "
            "such as `missing B given A*`."
        )
    if not np.isnan(found.estimates).all():
        found.notes.append(f"Imputation cannot serve here, so the estimate takes {_IN_ORDER}.")


def _is_large(answer: Answer, request: Request) -> bool:
    assert answer.formula is not None
    return request.count * len(set(terms(answer.formula))) > _MOST_TO_FIT


def _add_bounds(request: Request, found: Findings) -> None:
    """For the cells that have no estimate, and their contrasts."""
    # A query that has estimates does not wait for this to load.
    from recoverable.statistics.bounds.bounds import bound

    is_open = np.isnan(found.estimates)
    pairs = [(first, second) for first, second in request.pairs.tolist()]
    model, query, sample = request.model, request.query, request.sample
    with one_thread():
        bounds = bound(
            model,
            query,
            sample,
            request.cells,
            pairs,
            seed=request.options.seed,
            level=request.options.level,
        )
    found.bounds = {i: one for i, one in enumerate(bounds.cells) if one and is_open[i]}
    found.difference_bounds = {
        i: one for i, one in enumerate(bounds.contrasts) if one and is_open[request.pairs[i]].any()
    }
    found.notes += bounds.notes
    if found.bounds:
        found.sharp, found.bounds_method = bounds.sharp, bounds.method


def _on_complete_rows(
    request: Request, method: Method | None, found: Findings, progress: Progress
) -> Floats:
    """Return the usual analysis: of the rows that show its variables, as if they were everyone."""
    model, sample, nothing = request.model, request.sample, np.full(request.count, np.nan)
    if not set(request.names).isdisjoint(model.indicators):
        return nothing
    if method and sample.seen(model.indicator_of).all() and not model.selection:
        return found.estimates

    def report(stage: str, done: int, total: int | None) -> None:
        progress("Comparing with the complete rows", done, total)

    naive, timeout = copy(request), request.options.timeout
    with suppress(DataError, TooLargeError, OutOfTimeError):
        naive.model = _without_blanks(model)
        dag = compile_model(naive.model)
        if not has_formula(dag, dag.target(request.query), _SEARCH_BUDGET, Deadline(timeout)):
            return nothing
        if (answer := check(naive.model, request.query, timeout)).formula is None:
            return nothing
        used = {e.name for term in terms(answer.formula) for e in (*term.head, *term.given)}
        rows = sample.seen(used & {*model.variables} | {*request.names})
        naive.sample = replace(sample.where(rows), populations=())
        if unused := [name for name in model.indicator_of if not naive.sample.seen([name]).all()]:
            naive.model = with_latents(naive.model, unused)
            answer = check(naive.model, request.query, timeout)
        if rows.any() and answer.formula is not None:
            return _method(answer, naive, report).estimates
    return nothing


def _without_blanks(model: Model) -> Model:
    """Nothing is missing, and selection is by chance."""
    into_selection = model.graph.in_edges(model.selection) if model.selection else ()
    model = without_edges(replace(model, population=()), into_selection)
    return fully_observed(model, model.variables)


def _on_agreement(
    request: Request, method: Method | None, found: Findings, complete: Floats
) -> Iterator[str]:
    """A contrast that had to agree with the complete rows' must not look like a finding."""
    if not len(request.pairs) or request.sample.seen(request.model.indicator_of).all():
        return
    ours, theirs = (np.diff(values[request.pairs]) for values in (found.estimates, complete))
    caution = "Their agreement is no evidence that the blanks are harmless."
    if np.allclose(ours, theirs, 1e-6, 0):
        yield f"The contrast equals that of the complete rows by construction. {caution}"
    elif isinstance(method, Regressions) and method.compares_complete_rows():
        yield (
            "The outcome's regression has the complete rows alone, so by construction the contrast "
            f"differs from theirs only as the effect varies between people. {caution}"
        )


def _whole(count: float) -> float:
    return round(count) if abs(count - round(count)) < 1e-6 else float(count)
