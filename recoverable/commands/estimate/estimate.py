"""`recoverable.estimate`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack, get_args

import numpy as np
import pandas as pd

from recoverable.commands.estimate.analysis import analyse
from recoverable.commands.estimate.results import Estimate
from recoverable.commands.estimate.summaries import summarise
from recoverable.commands.estimate.text import write_plot
from recoverable.commands.estimate.weights import write_weights
from recoverable.data.reading import ReadingOptions, Sample, Tables, read_data, read_sources
from recoverable.data.weights import check_weights_path
from recoverable.decide import query_for
from recoverable.language.parse import as_model
from recoverable.model.censoring import as_columns
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.model.names import quote
from recoverable.model.query import Query
from recoverable.show.plot_files import check_plot_path
from recoverable.statistics.learners.crossfit import Learners
from recoverable.statistics.request import (
    Options,
    Request,
    Terms,
    contrast_option,
    usual_contrast,
)
from recoverable.statistics.result import DEFAULT_LEVEL, checked_level
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike, input_files
from recoverable.support.progress import Progress, silent
from recoverable.support.signatures import lists_options
from recoverable.tables.order import TooLargeError

Setting = str | Iterable[str] | Mapping[str, Any] | None


class EstimateOptions(ReadingOptions, total=False):
    """The options of every function that estimates a query. `prepare` has their defaults."""

    contrast: Setting
    terms: Terms
    by_arm: bool
    seed: int
    level: float
    learner: Any


def prepare(
    model: Model,
    data: Tables,
    queries: Sequence[Query],
    *,
    contrast: Setting = None,
    terms: Terms = "auto",
    by_arm: bool = False,
    seed: int = 0,
    level: float = DEFAULT_LEVEL,
    timeout: float = 10,
    learner: Any = None,
    keep_uncut: Iterable[str] = (),
    keep_rows: bool = False,
    progress: Progress = silent,
    **reading: Unpack[ReadingOptions],
) -> tuple[Sample, Options]:
    """Check the options of `estimate`, and read the data once for all of `queries`."""
    learners = None if learner is None else Learners.of(learner)
    options = Options(
        contrast_option(contrast, model),
        terms,
        by_arm,
        seed,
        timeout,
        learners,
        checked_level(level),
    )
    _check(options, queries)
    numbers = [query.of[0] for query in queries if query.mean or query.quantile]
    numbers += [name for query in queries for name in query.ranges]
    keep_uncut = model.variables if terms == "auto" else [*keep_uncut, *numbers]
    report = partial(progress, "Reading")
    if model.sources or isinstance(data, Mapping):
        if keep_rows or model.censored:
            refuse_sources(model, "--save-weights" if keep_rows else "a censored time")
        sample = read_sources(data, model, keep_uncut=keep_uncut, progress=report, **reading)
    else:
        sample = read_data(
            data,
            as_columns(model),
            keep_uncut=keep_uncut,
            keep_rows=keep_rows,
            progress=report,
            **reading,
        )
    return sample, options


@lists_options(prepare)
def estimate(
    model: Model | str | os.PathLike[str],
    data: Tables,
    query: str | Query | None = None,
    *,
    save_weights: PathLike | None = None,
    plot: PathLike | None = None,
    timeout: float = 10,
    progress: Progress = silent,
    **options: Unpack[EstimateOptions],
) -> pd.DataFrame:
    """Return the estimates of `query`, or of the model's one query, with intervals or bounds.

    For a model with `source` lines, `data` is a dict that has a table for each by its name.

    The result has a row for each cell of the query, indexed by its levels as text, and the
    columns `estimate`, `low`, `high`, `complete_rows`, `bound_low` and `bound_high`. Its `attrs`
    hold the `verdict`, the `contrast`, the `notes` and the other keys of the command's JSON.

    The options are the command's, and take its text or Python values, as in
    `cut={"age": [40, 50]}` and `contrast={"Drug": ("active", "placebo")}`. One more, `learner`,
    takes a scikit-learn regressor and classifier to use in place of the built-in ones.
    """
    inputs = input_files(model, data, options)
    if save_weights:
        check_weights_path(save_weights, inputs)
    if plot:
        check_plot_path(plot, inputs)
    model = as_model(model)
    query = query_for(model, query)
    sample, settings = prepare(
        model,
        data,
        [query],
        timeout=timeout,
        keep_rows=bool(save_weights),
        progress=progress,
        **options,
    )
    result = estimate_query(model, query, sample, settings, progress)
    if save_weights:
        note = write_weights(save_weights, model, [result], sample, settings, inputs)
        result = replace(result, notes=(*result.notes, note))
    if plot:
        write_plot(plot, result, inputs)
    return result.to_frame()


def estimate_query(
    model: Model, query: Query, sample: Sample, options: Options, progress: Progress = silent
) -> Estimate:
    """Estimate one query on a sample that is already loaded."""
    progress("Estimating", 0, None)
    if query.do and not options.contrast:
        options = replace(options, contrast=usual_contrast(query, sample))
    try:
        if model.censored or query.is_summary:
            return summarise(model, query, sample, options, progress)
        return analyse(Request(model, query, sample, options), progress)
    except TooLargeError as error:
        why = re.sub(r"=\d+", "", str(error))  # the marks that keep summed names apart
    except RecursionError:
        why = "its parts nest too deeply"
    raise DataError(
        f"the formula of {query.text} is too large to evaluate: {why}\n"
        "  help: cut numbers into fewer classes, or ask about fewer variables"
    )


def _check(options: Options, queries: Sequence[Query]) -> None:
    if options.terms not in get_args(Terms):
        raise DataError(f"terms are 'auto', 'strata' or 'regression', not {options.terms!r}")
    if not isinstance(options.seed, int | np.integer) or options.seed < 0:
        raise DataError(f"the seed is a whole number from 0 up, not {options.seed!r}")
    if options.by_arm and options.terms == "strata":
        raise DataError("--by-arm needs `--terms regression`, or auto")
    if options.learner and options.terms != "auto":
        raise DataError(f"learner= replaces the regressions of terms='auto', not {options.terms!r}")
    if options.by_arm and not options.contrast and not any(query.do for query in queries):
        raise DataError("--by-arm needs a treatment: a query with do(...), or --contrast")
    if options.contrast and not any(options.contrast[0] in q.do + q.given for q in queries):
        name = quote(options.contrast[0])
        raise DataError(
            f"--contrast: no query has {name} as a treatment or a condition\n"
            f"  help: ask one, such as P(Y | do({name}))"
        )
