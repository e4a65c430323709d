"""`recoverable.impute`: ask the graph what may be filled, and draw completed tables."""

import os
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Unpack

import numpy as np

from recoverable.commands.impute.layout import Layout
from recoverable.commands.impute.tables import ImputedTables
from recoverable.data.reading import Data, ReadingOptions, read_data
from recoverable.data.sample import Sample
from recoverable.decide import check
from recoverable.language.parse import as_model
from recoverable.model.censoring import as_columns
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.statistics.imputation.departure_options import (
    DepartureOptions,
    OneDeparture,
    listed_amounts,
    named_departure,
    split_options,
)
from recoverable.statistics.imputation.departures import (
    DepartedImputations,
    Departure,
    as_departing,
)
from recoverable.statistics.imputation.imputations import (
    MOST_CELLS,
    USUAL_COUNT,
    Draw,
    Imputations,
    checked_seed,
)
from recoverable.statistics.imputation.licence import (
    MOST_VARIABLES,
    Licence,
    blank_by_cluster,
    licence_for,
)
from recoverable.statistics.imputation.obstacles import blamed_edges, edge_texts, without_departure
from recoverable.statistics.imputation.positivity import never_together, unseen_region
from recoverable.support.errors import DataError
from recoverable.support.files import input_files
from recoverable.support.progress import Progress, silent
from recoverable.support.signatures import lists_options
from recoverable.support.threads import one_thread
from recoverable.support.wording import abridged

MOST_TABLES = 1000
_MOST_DRAWN = 10**8  # values, which are all held in memory
_SPACING = 3  # sweeps; the user's analysis cannot tell us if its tables are too much alike


class ImputeOptions(OneDeparture, ReadingOptions, total=False):
    """How to read the table, and any way in which the missing differ from the seen."""


@lists_options()
def impute(
    model: Model | str | os.PathLike[str],
    data: Data,
    *,
    m: int = USUAL_COUNT,
    seed: int = 0,
    timeout: float = 10,
    progress: Progress = silent,
    **options: Unpack[ImputeOptions],
) -> ImputedTables:
    """Return `m` completed tables, with the blanks of the model's variables drawn from the graph.

    The result iterates over DataFrames that have all the input's columns. Its `pool` combines an
    analysis of each by Rubin's rules, and its `save` writes the command's file. Raises `DataError`,
    with the edges to blame, unless the joint of the variables is recoverable.

    `shift` or `odds` with one amount `by`, and `reference`, make the missing differ from the seen,
    as in `sensitivity`. That stands for the edge by which a variable decides its own blanks.
    """
    if not isinstance(m, int) or not 2 <= m <= MOST_TABLES:
        raise DataError(f"the number of tables is from 2 to {MOST_TABLES:,}, not {m!r}")
    seed, model = checked_seed(seed), as_columns(as_model(model))
    refuse_sources(model, "impute")
    named, reading = split_options(
        {**options, "assume": "jump"}
        if options.get("reference") and not options.get("assume")
        else options
    )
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
    departure = named_departure(model, layout.people, named)
    amount, notes = _amount(departure, named), [*read.notes, *layout.notes]
    rest, replaced = without_departure(model, departure)
    layout.people = people = as_departing(layout.people, departure)
    with one_thread():
        licence = _licence(rest, people, timeout)
        if not departure.variables and not departure.reference:
            imputations = Imputations(licence, people, seed, None, progress, _SPACING)
            draws = imputations.draws(m, USUAL_COUNT * _SPACING)
        else:
            imputations = DepartedImputations(
                rest, licence, people, departure, (), seed, None, progress, _SPACING
            )
            draws = _departed(imputations, m, amount, seed)
            notes += _on_departure(imputations, draws, amount, replaced)
    if model.selection:
        notes.append(
            "The tables complete the selected sample, and do not stand for the population."
        )
    return ImputedTables(
        layout, imputations.fillers, draws, notes, input_files(model, data, reading)
    )


def _amount(departure: Departure, options: DepartureOptions) -> float:
    if not departure.variables:
        if options.get("by") is not None or options.get("only") or options.get("first_blank"):
            raise DataError("name the variable that departs, with --shift or --odds")
        return departure.neutral
    if options.get("by") is None or len(amounts := listed_amounts(options["by"], departure)) > 1:
        raise DataError("tables are imputed under one departure: give one amount, as in --by 2")
    return amounts[0]


def _departed(imputations: DepartedImputations, count: int, amount: float, seed: int) -> list[Draw]:
    departure, rng, found = imputations.departure, np.random.default_rng(seed), []
    for draw in imputations.draws(count, USUAL_COUNT * _SPACING):
        moved = imputations.departed(draw, {departure.groups[0]: amount}, *departure.assumptions)
        found.append(
            {n: filler.rounded(moved[n], rng) for n, filler in imputations.fillers.items()}
        )
    return [*found]


def _on_departure(
    imputations: DepartedImputations, draws: Sequence[Draw], amount: float, replaced: Sequence[str]
) -> Iterator[str]:
    departure = imputations.departure
    if departure.reference:
        verb = "jump to" if departure.assumptions == ("jump",) else "copy"
        yield f"After dropout, people {verb} {departure.reference}."
    if departure.variables:
        names = abridged([str(one.level or quote(one.name)) for one in departure.variables])
        how = f"have {amount:g} times the odds of" if departure.in_odds else f"lie {amount:+g} in"
        where = f" in {departure.groups[0]}" if departure.groups[0] else ""
        yield f"Beside like people who are seen, the missing{where} {how} {names}."
    if replaced:
        yield f"The departure stands for {abridged(replaced)}."
    for name, filler in imputations.fillers.items():
        if any(filler.is_unnatural(draw[name]) for draw in draws):
            yield f"The departure takes some values of {quote(name)} beyond their natural limits."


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
        are_apart = never_together(people)
        for pair in combinations(names if licence is None else (), 2):
            if are_apart(*pair):
                raise DataError(f"nothing is imputed, since no row shows both of {listed(pair)}")
        if licence is None or answer.formula is None:
            raise DataError(
                "nothing is imputed, since no chain of regressions was found that recovers the "
                "joint of the variables\n"
                "  help: `recoverable estimate` can still use a query's own formula"
            )
    if region := unseen_region(model, people, names):
        raise DataError(
            f"nothing is imputed, since no row has {region}, and values there would be invented\n"
            "  help: take those rows out of the table, or that variable out of the model"
        )
    return licence
