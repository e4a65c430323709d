"""Reading a table: code its columns, hold them against the model, weight them, and cut them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from recoverable.data.input_rows import InputRows
from recoverable.data.reading.blanks import conform
from recoverable.data.reading.columns import CodedTable, Wanted, read_table
from recoverable.data.reading.cuts import classes_at, cut_points
from recoverable.data.reading.options import ReadingOptions, check_options
from recoverable.data.reading.population import population_titles, with_populations
from recoverable.data.reading.sources import blamed_on
from recoverable.data.reading.survey import weighted_sample
from recoverable.data.reading.table import Data
from recoverable.data.reading.where import check_conditions
from recoverable.data.sample import Column, Floats, Sample
from recoverable.model.mgraph import Model
from recoverable.support.errors import DataError
from recoverable.support.progress import StageProgress, silent
from recoverable.support.wording import visible

_WORTH_LEAVING_UNMERGED = 100_000
_WEIGHT = "\0weight"  # no variable can have this name


def read_data(
    data: Data,
    model: Model,
    *,
    keep_uncut: Collection[str] = (),
    keep_rows: bool = False,
    progress: StageProgress = silent,
    **options: Unpack[ReadingOptions],
) -> Sample:
    """Return the model's variables, indicators and selection node in `data`, a path or a DataFrame.

    Equal rows are merged, unless a measurement has so many values that few would be. Each number
    is a level: `Sample.require_classes` refuses those with too many. The columns in `keep_uncut`
    keep their numbers beside their classes, and `keep_rows` sets `Sample.input_rows`.
    """
    check_options(options)
    notes = check_conditions(model, options)
    wanted = Wanted(
        model.variables,
        model.levels,
        [*model.indicators, *([model.selection] if model.selection else [])],
        all(name in model.indicator_of for name in model.variables),
        keep_rows,
        model.recorded_times,
        population_titles(model, options) if options.get("where") else (),
    )
    with blamed_on(data):
        table = read_table(data, wanted, options, progress)
        table.notes += notes
        conform(model, table, options.get("returns") == "discard")
        sample, points = _cut(weighted_sample(table, options), table, keep_uncut)
    sample = with_populations(sample, model, options, points)
    return _merged(sample, table)


def read_columns(
    data: Data,
    columns: Sequence[str] | None = None,
    *,
    progress: StageProgress = silent,
    **options: Unpack[ReadingOptions],
) -> Sample:
    """Return these columns, or all but those of free text, with no model and so no indicators."""
    check_options(options)
    if options.get("long") and not columns:
        raise DataError("--long needs the variables by name, such as Y_1 and Y_2")
    with blamed_on(data):
        table = read_table(data, Wanted(columns), options, progress)
        return _merged(_cut(weighted_sample(table, options), table, ())[0], table)


def _cut(
    sample: Sample, table: CodedTable, keep_uncut: Collection[str]
) -> tuple[Sample, dict[str, Floats]]:
    """`sample` shares the table's columns, so each one's numbers are freed as it is cut."""
    points = {}
    for name, rule in table.options.cuts.items():
        whole = table.columns[name]
        points[name] = cut_points(name, whole, rule, sample.counts)
        classes = classes_at(whole, points[name])
        table.columns[name] = replace(classes, uncut=whole if name in keep_uncut else None)
    return replace(sample, columns=table.columns), points


def _merged(whole: Sample, table: CodedTable) -> Sample:
    has_weight = whole.counts > 0
    sample = whole if has_weight.all() else whole.where(has_weight)
    member = None
    if max((c.uncut or c).size for c in sample.columns.values()) <= _WORTH_LEAVING_UNMERGED:
        names = list(sample.columns)
        if sample.has_sampling_weights:  # imputation needs each person's own
            weights, codes = np.unique(sample.counts, return_inverse=True)
            sample = sample.with_columns({_WEIGHT: Column(codes, None, weights)})
        sample, member = sample.merged(sample.columns)
        sample = replace(sample, columns={name: sample.columns[name] for name in names})
    input_rows = None
    if table.text is not None:
        row = np.full(len(whole), -1)
        row[has_weight] = np.arange(len(sample)) if member is None else member
        input_rows = InputRows(
            table.text,
            np.append(row, -1)[table.person],
            np.append(whole.counts, 0)[table.person],
            table.places,
            table.person if table.is_long else None,
            {name: np.flatnonzero(rows) for name, rows in table.visit_rows.items()},
        )
    return replace(
        sample, notes=tuple(map(visible, [*table.notes, *sample.notes])), input_rows=input_rows
    )
