"""`recoverable.regress`: read the formula, let the graph choose a method, and solve."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from recoverable.commands.regress import glm
from recoverable.commands.regress.design import Design
from recoverable.commands.regress.distortion import with_distortion
from recoverable.commands.regress.equations import Equations
from recoverable.commands.regress.glm import Family
from recoverable.commands.regress.method import Method, Plan, choose
from recoverable.commands.regress.results import Coefficient, Coefficients
from recoverable.commands.regress.specification import Specification
from recoverable.data.reading import Data, ReadingOptions, Sample, read_data
from recoverable.data.sample import Floats
from recoverable.data.weights import check_weights_path
from recoverable.data.weights import save_weights as write_weights
from recoverable.language.parse import as_model
from recoverable.model.mgraph import Model
from recoverable.statistics.one_step.diagnostics import weight_note
from recoverable.statistics.one_step.values import Fits
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike, input_files
from recoverable.support.threads import one_thread

Stages = Callable[[str, int, int | None], None]  # what is being done, how much is, and of what


def regress(
    model: Model | str | os.PathLike[str], data: Data, formula: str, **options: Any
) -> pd.DataFrame:
    """The coefficients that the regression `formula` would have with no blanks and no selection.

    The result has a row for each term, and the columns `estimate`, `low`, `high`,
    `standard_error`, `p_value` and `complete_rows`. A term that the graph does not allow has no
    estimate. Its `attrs` hold the `verdict`, the `method` and the other keys of the command's JSON.

    The options are the command's: `family`, `save_weights`, `timeout`, and those that read data.
    """
    return run_regression(as_model(model), data, formula, **options).to_frame()


def run_regression(
    model: Model,
    data: Data,
    formula: str,
    *,
    family: str | None = None,
    save_weights: PathLike | None = None,
    timeout: float = 10,
    progress: Stages = lambda stage, done, total: None,
    **reading: Unpack[ReadingOptions],
) -> Coefficients:
    if family is not None and family not in list(Family):
        raise DataError(f"the family is linear, logistic or poisson, not {family!r}")
    specification = Specification(formula, model.variables)
    inputs = input_files(model, data, reading)
    if save_weights is not None:
        check_weights_path(save_weights, inputs)
    coded = reading.get("categorical") or ()
    reading["categorical"] = [
        *([coded] if isinstance(coded, str) else coded),
        *specification.classes,
    ]
    sample = read_data(
        data,
        model,
        keep_uncut=model.variables,
        keep_rows=save_weights is not None,
        progress=lambda done, total: progress("Reading", done, total),
        **reading,
    )
    progress("Weighting", 0, None)
    with one_thread():
        design = Design(specification, sample)
        chosen = Family(family or (Family.LOGISTIC if design.event else Family.LINEAR))
        outcome, *others = specification.outcomes
        is_event = (
            not others and (sample.columns[outcome].uncut or sample.columns[outcome]).size == 2
        )
        has_odds = chosen is Family.LOGISTIC and is_event and specification.is_outcome_apart
        plan = choose(model, sample, specification, has_odds, timeout, Fits())
        progress("Solving", 0, None)
        terms = list(_coefficients(model, sample, design, chosen, plan))
    if save_weights is not None:
        write_weights(save_weights, sample, _weights(plan, sample), inputs)
    return Coefficients(
        specification.text,
        chosen,
        design.event or specification.outcome_text,
        plan,
        terms,
        float(sample.cases.sum()),
        float(sample.cases @ sample.seen(specification.names)),
        _weight_note(plan, sample),
        sample.notes,
    )


def _coefficients(
    model: Model, sample: Sample, design: Design, family: Family, plan: Plan
) -> Iterator[Coefficient]:
    specification, terms = design.specification, design.names
    rows = np.flatnonzero(sample.seen(specification.names))
    data = design.of_rows(sample, rows)
    glm.require_estimable(family, data, terms, specification.outcome_text)
    equations = Equations(family, sample, rows, data, terms)
    naive = equations.unweighted.tolist()
    if plan.method is None:
        yield from (Coefficient(t, complete_rows=n) for t, n in zip(terms, naive, strict=True))
        return
    if plan.method is Method.ODDS_RATIOS:
        data = with_distortion(data, sample, rows, plan.distorted)
        more = ["the distortion"] * (data.design.shape[1] - len(terms))
        equations = Equations(family, sample, rows, data, [*terms, *more])
    if plan.reweighting and not plan.reweighting.is_on_the_sample:
        rows = np.flatnonzero(plan.reweighting.values.rows(plan.reweighting.weight))
        data = design.of_rows(plan.reweighting.values.sample, rows)
        equations = Equations(family, sample, rows, data, terms)
    if plan.reweighting:
        estimates = equations.augmented(model, design, plan.reweighting)
    else:
        estimates = equations.on_complete_rows()
    for term, names, value, found in zip(terms, design.variables, naive, estimates, strict=False):
        is_distorted = plan.method is Method.ODDS_RATIOS and set(names) <= set(plan.distorted)
        coefficient = Coefficient(term) if is_distorted else Coefficient.of(term, sample, found)
        yield replace(coefficient, complete_rows=value)


def _weight_note(plan: Plan, sample: Sample) -> str | None:
    if plan.reweighting and not plan.reweighting.is_on_the_sample:
        return "The coefficients rest on the rows of the population table."
    return weight_note(sample, plan.reweighting.weights) if plan.reweighting else None


def _weights(plan: Plan, sample: Sample) -> Floats:
    if plan.no_weights:
        raise DataError(f"--save-weights: {plan.no_weights}")
    return plan.reweighting.weights if plan.reweighting else np.ones(len(sample))
