"""`recoverable.impute`: ask the graph what may be filled, and draw completed tables."""

import os
from typing import Unpack

from recoverable.commands.impute.layout import Layout
from recoverable.commands.impute.tables import ImputedTables
from recoverable.commands.sensitivity.obstacles import blamed_edges, edge_texts
from recoverable.data.reading import Data, ReadingOptions, read_data
from recoverable.data.sample import Sample
from recoverable.decide import check
from recoverable.language.parse import as_model
from recoverable.model.censoring import as_columns
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.model.names import listed
from recoverable.model.query import Query
from recoverable.statistics.imputation.imputations import (
    MOST_CELLS,
    USUAL_COUNT,
    Imputations,
    checked_seed,
)
from recoverable.statistics.imputation.licence import (
    MOST_VARIABLES,
    Licence,
    blank_by_cluster,
    licence_for,
)
from recoverable.statistics.imputation.positivity import unseen_region
from recoverable.support.errors import DataError
from recoverable.support.files import input_files
from recoverable.support.progress import Progress, silent
from recoverable.support.signatures import lists_options
from recoverable.support.threads import one_thread

MOST_TABLES = 1000
_MOST_DRAWN = 10**8  # values, which are all held in memory
_SPACING = 3  # sweeps; the user's analysis cannot tell us if its tables are too much alike


@lists_options()
def impute(
    model: Model | str | os.PathLike[str],
    data: Data,
    *,
    m: int = USUAL_COUNT,
    seed: int = 0,
    timeout: float = 10,
    progress: Progress = silent,
    **reading: Unpack[ReadingOptions],
) -> ImputedTables:
    """Return `m` completed tables, with the blanks of the model's variables drawn from the graph.

    The result iterates over DataFrames that have all the input's columns. Its `pool` combines an
    analysis of each by Rubin's rules, and its `save` writes the command's file. Raises `DataError`,
    with the edges to blame, unless the joint of the variables is recoverable.
    """
    if not isinstance(m, int) or not 2 <= m <= MOST_TABLES:
        raise DataError(f"the number of tables is from 2 to {MOST_TABLES:,}, not {m!r}")
    seed, model = checked_seed(seed), as_columns(as_model(model))
    refuse_sources(model, "impute")
    read = read_data(
        data,
        model,
        keep_uncut=model.variables,
        keep_rows=True,
        progress=lambda done, total: progress("Reading", done, total),
        **reading,
    )
    layout = Layout(read, data)
    _require_small(model, layout.people, m)
    with one_thread():
        licence = _licence(model, layout.people, timeout)
        imputations = Imputations(licence, layout.people, seed, None, progress, _SPACING)
        draws = imputations.draws(m, USUAL_COUNT * _SPACING)
    notes = [*read.notes, *layout.notes]
    if model.selection:
        notes.append(
            "The tables complete the selected sample, and do not stand for the population."
        )
    return ImputedTables(
        layout, imputations.fillers, draws, notes, input_files(model, data, reading)
    )


def _require_small(model: Model, people: Sample, count: int) -> None:
    blanks = sum(len(people) - int(people.seen([name]).sum()) for name in model.indicator_of)
    if not blanks:
        raise DataError("there is nothing to impute: no variable of the model has a blank")
    if len(model.variables) > MOST_VARIABLES or len(people) * len(model.variables) > MOST_CELLS:
        raise DataError(
            f"imputation takes at most {MOST_VARIABLES} variables and {MOST_CELLS:,} cells"
        )
    if blanks * count > _MOST_DRAWN:
        raise DataError(f"so many blanks allow at most {_MOST_DRAWN // blanks:,} tables")


def _licence(model: Model, people: Sample, timeout: float) -> Licence:
    """Return the licence to fill every blank, or raise an error that says what forbids it."""
    if shared := blank_by_cluster(model, people):
        raise DataError(
            f"nothing is imputed, since {listed(shared)} has one value for a whole cluster\n"
            "  help: impute it first, in a table with a row for each cluster"
        )
    names = tuple(
        name
        for name in model.variables
        if name not in model.indicator_of or not people.seen([name]).all()
    )
    licence = licence_for(model, people, names, timeout=timeout)
    if licence is None or model.selection:
        answer = check(model, Query(f"P({listed(names)})", names), timeout)
        if answer.counterexample:
            raise DataError(
                "nothing is imputed, since the joint of the variables is not recoverable. "
                f"To blame: {'; '.join(edge_texts(model, blamed_edges(answer)))}\n"
                "  help: `recoverable advise` lists repairs. If a variable decides its own blanks, "
                "say how the missing differ, with --shift or --odds"
            )
        if licence is None or answer.formula is None:
            raise DataError(
                "nothing is imputed, since no chain of regressions was found that recovers the "
                "joint of the variables\n"
                "  help: `recoverable estimate` can still use a query's own formula"
            )
    if region := unseen_region(model, people, names):
        raise DataError(
            f"nothing is imputed, since no row has {region}, and values there would be invented\n"
            "  help: leave out those rows with --where, or that variable from the model"
        )
    return licence
