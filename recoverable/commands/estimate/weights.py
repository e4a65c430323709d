"""`--save-weights`."""

from collections.abc import Iterable, Sequence

from recoverable.commands.estimate.results import Estimate
from recoverable.data.sample import Sample
from recoverable.data.weights import save_weights
from recoverable.formula.walk import terms
from recoverable.model.any_order import in_any_order
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.statistics.one_step.diagnostics import weight_note
from recoverable.statistics.one_step.reweighting import NoWeightsError, Reweighting
from recoverable.statistics.one_step.values import Fits
from recoverable.statistics.request import Options
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike


def write_weights(
    path: PathLike,
    model: Model,
    results: Sequence[Estimate],
    sample: Sample,
    options: Options,
    inputs: Iterable[object],
) -> str:
    """Write weights for as many variables as have them: all, or those used, or those asked about.
    Return a note that says which.

    Returns a note that says which.
    """
    for time in model.censored:
        raise DataError(
            f"--save-weights: the weights for the censored time {quote(time)} change over time\n"
            "  help: no one column holds them; `impute` completes the covariates"
        )
    queries = [result.answer.query for result in results]
    formulas = [result.used.formula for result in results if result.used.formula is not None]
    asked = {name for query in queries for name in query.of + query.given + query.do}
    used = asked | {e.variable for one in formulas for t in terms(one) for e in (*t.head, *t.given)}
    choices = [
        tuple([n for n in model.variables if n in s]) for s in (model.variables, used, asked)
    ]
    refusals = []
    for names in dict.fromkeys(filter(None, choices)):
        fits = Fits(options.terms != "regression", options.learner)
        try:
            weights = Reweighting(in_any_order(model), sample, names, options.timeout, fits).weights
        except NoWeightsError as error:
            refusals.append(error)
            continue
        save_weights(path, sample, weights, inputs)
        rows = (
            "the complete rows"
            if names == model.variables
            else f"the rows that show {listed(names)}"
        )
        spread = weight_note(sample, weights)
        only = "" if names == model.variables else ", in those variables alone"
        return f"The saved weights make {rows} stand for everyone{only}. {spread}"
    if in_any_order(model) is not model:
        raise DataError(
            "--save-weights: `at random` does not settle each row's chance of being complete\n"
            "  help: `impute` serves instead; or name each blank's causes with `given`"
        )
    raise DataError(f"--save-weights: {refusals[-1]}")
