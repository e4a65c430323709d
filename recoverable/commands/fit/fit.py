"""Read the data once, score each model, mark its tables, and rank."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import pandas as pd

from recoverable.commands.fit.comparable import read_for_all
from recoverable.commands.fit.results import Fit, ranked
from recoverable.commands.fit.scoring import FitOptions, method_named, score
from recoverable.commands.fit.trust import mark_tables
from recoverable.data.networks.em import part
from recoverable.data.reading import Data, ReadingOptions
from recoverable.data.sample import Sample
from recoverable.language.parse import as_model
from recoverable.model.mgraph import Model
from recoverable.support.deadline import Deadline, OutOfTimeError
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike
from recoverable.support.progress import Progress, silent
from recoverable.support.signatures import lists_options

Source = Model | PathLike


@lists_options()
def fit(
    models: Source | Iterable[Source] | Mapping[str, Source],
    data: Data,
    method: str = "em",
    *,
    ess: float = 1,
    seed: int = 0,
    starts: int = 5,
    latent_levels: int | None = None,
    timeout: float = 300,
    progress: Progress = silent,
    **reading: Unpack[ReadingOptions],
) -> pd.DataFrame:
    """Return a row for each model, best first, with its score and the tables fitted to `data`.

    `method` is em, available, complete, as-value or imputed. The column `tables` holds each
    model's `FittedTables`, with the marks that say which to trust; read `notes` too. The keys of
    a mapping of models stand in the column `file`.
    """
    options = FitOptions(method_named(method), ess, seed, starts, latent_levels, timeout)
    if isinstance(models, Mapping):
        given = [replace(as_model(model), file=str(name)) for name, model in models.items()]
    elif isinstance(models, Model | str | os.PathLike):
        given = [as_model(models)]
    else:
        given = list(map(as_model, models))
    given, sample = read_for_all(given, data, partial(progress, "Reading"), **reading)
    fits = rank_models(given, sample, options, progress)
    return pd.DataFrame([f.to_record() | {"notes": [*sample.notes, *f.notes]} for f in fits])


def rank_models(
    models: Sequence[Model], sample: Sample, options: FitOptions, progress: Progress
) -> list[Fit]:
    """Fit and score each model on the sample, and return the fits, best first."""

    def tick(done: float) -> None:
        progress("Fitting", round(1000 * done), 1000)

    deadline = Deadline(options.timeout)
    try:
        scored = score(models, sample, options, deadline, part(tick, 0, 1.25))
    except OutOfTimeError:
        raise DataError(
            f"the fit did not finish in {options.timeout:g} s, so there is no score to rank\n"
            "  help: raise --timeout, lower --starts, set --latent-levels, or use fewer edges"
        ) from None
    return ranked([Fit.of(each, mark_tables(each, deadline)) for each in scored])
