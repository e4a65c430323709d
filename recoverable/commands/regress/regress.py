"""`recoverable.regress`: read the formula, let the graph choose a method, and solve."""

import os
from collections.abc import Iterable
from typing import Unpack

import pandas as pd

from recoverable.commands.regress.analysis import Analysis
from recoverable.commands.regress.cox import CoxAnalysis, check_times_of
from recoverable.commands.regress.glm import Family
from recoverable.commands.regress.method import query_of
from recoverable.commands.regress.results import Coefficients
from recoverable.commands.regress.specification import Specification
from recoverable.data.reading import Data, ReadingOptions, read_data
from recoverable.data.sample import Sample
from recoverable.data.weights import check_weights_path
from recoverable.data.weights import save_weights as write_weights
from recoverable.language.parse import as_model
from recoverable.model.censoring import as_columns
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.model.query import Query
from recoverable.statistics.imputation.imputations import checked_seed
from recoverable.statistics.result import DEFAULT_LEVEL, checked_level
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike, input_files
from recoverable.support.progress import Progress, silent
from recoverable.support.signatures import lists_options
from recoverable.support.threads import one_thread


@lists_options()
def regress(
    model: Model | str | os.PathLike[str],
    data: Data,
    formula: str,
    *,
    family: str | None = None,
    level: float = DEFAULT_LEVEL,
    seed: int = 0,
    save_weights: PathLike | None = None,
    timeout: float = 10,
    progress: Progress = silent,
    **reading: Unpack[ReadingOptions],
) -> pd.DataFrame:
    """Return the coefficients that the regression would have with no blanks and no selection.

    The result has a row for each term, and the columns `estimate`, `low`, `high`,
    `standard_error`, `p_value` and `complete_rows`. A term that the graph does not allow has no
    estimate. Its `attrs` hold the `verdict`, the `method`, what was `imputed`, and the other keys
    of the command's JSON. The options are the command's.
    """
    return run_regression(
        as_model(model),
        data,
        formula,
        family=family,
        level=level,
        seed=seed,
        save_weights=save_weights,
        timeout=timeout,
        progress=progress,
        **reading,
    ).to_frame()


def run_regression(
    model: Model,
    data: Data,
    formula: str,
    *,
    family: str | None = None,
    level: float = DEFAULT_LEVEL,
    seed: int = 0,
    save_weights: PathLike | None = None,
    timeout: float = 10,
    progress: Progress = silent,
    **reading: Unpack[ReadingOptions],
) -> Coefficients:
    """Return what `regress` finds, in the form that the command prints."""
    refuse_sources(model, "regress")
    regression = Regression(model, formula, family)
    level, seed = checked_level(level), checked_seed(seed)
    inputs = input_files(model, data, reading)
    if save_weights is not None:
        check_weights_path(save_weights, inputs)
    reading["categorical"] = regression.categorical(reading.get("categorical"))
    sample = read_data(
        data,
        as_columns(model),
        keep_uncut=model.variables,
        keep_rows=save_weights is not None,
        progress=lambda done, total: progress("Reading", done, total),
        **reading,
    )
    with one_thread():
        analysis = regression.analysis(model, sample, timeout)
        weights = None if save_weights is None else analysis.weights()
        found = analysis.coefficients(level, seed, progress)
    if save_weights is not None and weights is not None:
        write_weights(save_weights, sample, weights, inputs)
    return found


class Regression:
    """A formula and a family, checked against the model before any data are read."""

    def __init__(self, model: Model, formula: str, family: str | None) -> None:
        if family is not None and family not in set(Family) - {Family.COX}:
            raise DataError(f"the family is linear, logistic or poisson, not {family!r}")
        self._family = None if family is None else Family(family)
        self.specification = Specification(formula, as_columns(model).variables)
        check_times_of(model, self.specification, self._family)

    @property
    def query(self) -> Query:
        """The law of the outcome's columns, given the predictors."""
        return query_of(self.specification.outcomes, self.specification.predictors)

    def categorical(self, named: str | Iterable[str] | None) -> list[str]:
        """Return the variables to read as classes: those `named`, and the formula's."""
        return [*([named] if isinstance(named, str) else named or ()), *self.specification.classes]

    def analysis(self, model: Model, sample: Sample, timeout: float) -> Analysis:
        """Return its analysis of a sample."""
        if self.specification.survival:
            return CoxAnalysis(model, sample, self.specification, timeout)
        return Analysis(as_columns(model), sample, self.specification, self._family, timeout)
