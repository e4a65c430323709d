"""How the numbers were found, in words."""

from collections.abc import Iterator, Sequence

from recoverable.answer.answer import Answer
from recoverable.data.sample import Sample
from recoverable.formula.walk import terms
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.statistics.learners.predictors import is_number, may_be_codes
from recoverable.statistics.one_step.positivity import describe
from recoverable.statistics.request import Request
from recoverable.statistics.strata import Gaps, Stratum

REGION_BOUNDS = "The bounds let the outcome be anything there."
_SHOWN_STRATA = 3
_SHOWN_MODELS = 5


def model_notes(request: Request, models: Sequence[str], is_saturated: bool) -> Iterator[str]:
    """Yield notes that list the regressions, and say what they assume."""
    options = request.options
    if not models:
        yield "No term has covariates, so each is a plain mean and no regression was fitted."
        return
    if options.learner:
        names = " and ".join(type(one).__name__ for one in options.learner if one is not None)
        title = f"Cross-fitted with {names}"
    elif is_saturated:
        is_imputed = request.sample.person is not None
        title = "No model is assumed" + " beyond those that impute" * is_imputed
    elif options.terms == "auto":
        title = "Fitted with curves, steps and interactions, as far as the data ask"
    else:
        title = "Fitted with main effects only"
    hidden = len(models) - _SHOWN_MODELS
    lines = [*models[:_SHOWN_MODELS], f"and {hidden} more"] if hidden > 1 else models
    yield "\n  ".join([f"{title}:", *lines])
    if options.terms == "regression" and not is_saturated:
        arms = f" within each arm of {listed(request.arms)}" if request.arms else ""
        yield (
            f"This assumes no interaction{arms}, and a straight line in each number (in the log "
            "odds, if logistic). If that is wrong, so is the estimate."
        )
    columns = {name: request.sample.columns[name] for name in request.conditions}
    numbers = [
        n for n, c in columns.items() if is_number(c) and not may_be_codes(c, request.sample)
    ]
    if numbers and options.terms == "auto":
        model = "the learner's fit" if options.learner else "a penalised spline"
        yield (
            f"No row need have {listed(numbers)} at exactly these values. The working model is "
            f"{model}, so the curve is taken to be smooth."
        )


def density_refusal(answer: Answer, sample: Sample) -> str:
    """Return the message for a formula that needs the density of a number."""
    assert answer.formula is not None
    used = dict.fromkeys(e.variable for t in terms(answer.formula) for e in (*t.head, *t.given))
    columns = {name: sample.columns[name].uncut or sample.columns[name] for name in used}
    numbers = [name for name, column in columns.items() if is_number(column)]
    cuts = "".join(f" --cut {quote(n)}=q4" for n in numbers if not sample.columns[n].uncut)
    return (
        f"no honest interval is known for {answer.query.text} on these data: its formula needs "
        f"the whole distribution of {listed(numbers or used)}, which no regression gives\n"
        f"  help: --terms strata{cuts} works on classes, and is right only if they are fine enough"
    )


def gap_note(model: Model, gaps: Gaps) -> str:
    """Return a note that names the empty strata which leave an estimate open."""
    if not gaps.count:
        return "The rows are too few for the formula to have one value."
    lines = [f"  {_stratum(model, stratum)}" for stratum in gaps.largest[:_SHOWN_STRATA]]
    if gaps.count == 1:
        return f"An empty stratum leaves this open. No row has {lines[0].strip()}."
    start = f"{gaps.count:,} empty strata leave this open, {_share(gaps.share)} in all. No row has"
    some = ", for instance" if gaps.count > len(lines) else ""
    return "\n".join([start + some, *lines])


def thin_note(model: Model, gaps: Gaps) -> str:
    """Return a note that names the region in which the regressions extrapolate."""
    return (
        f"The rows thin out, and none has {_stratum(model, gaps.largest[0])}. There the estimate "
        "extends the regressions, and its interval is wider for that."
    )


def _stratum(model: Model, stratum: Stratum) -> str:
    return f"{describe(model, stratum.at)} ({_share(stratum.share)})"


def _share(share: float) -> str:
    return f"{100 * share:.3g}% of the data"
