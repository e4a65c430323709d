"""Tables of the population that a selected sample was drawn from."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from recoverable.data.reading.columns import Wanted, read_table
from recoverable.data.reading.cuts import classes_at
from recoverable.data.reading.header import has_column
from recoverable.data.reading.levels import find_level, recoded, with_levels, with_numbers
from recoverable.data.reading.options import ReadingOptions, listed_values, settings
from recoverable.data.reading.sources import blamed_on, open_table
from recoverable.data.reading.survey import weights_of
from recoverable.data.reading.table import Data, no_progress
from recoverable.data.sample import MISSING, Column, Floats, Sample
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError

_COUNTS = re.compile(r"n|counts?|freq.*|total|pop.*|share|prop.*|percent.*|pct|%|weights?", re.I)


def read_populations(
    model: Model, options: ReadingOptions, points: Mapping[str, Floats]
) -> list[Sample]:
    """A table for each `population` line, from the first file, from its own on, that can serve."""
    given = options.get("population")
    files = [given] if isinstance(given, str | os.PathLike | pd.DataFrame) else list(given or ())
    counts = listed_values(options.get("population_counts"))
    if not files:
        if counts:
            raise DataError("--population-counts needs --population")
        return []
    if not model.population:
        raise DataError("--population: the model has no such table\n  help: add `population A, B`")
    headers = [_header(file, model, options) for file in files]
    for name in counts:
        if not any(has_column(header, name) for header in headers):
            raise DataError(f"--population-counts: no population table has a column {quote(name)}")
    tables = []
    for line, names in enumerate(model.population):
        turns = [(line + step) % len(files) for step in range(len(files))]
        at = next((t for t in turns if all(has_column(headers[t], n) for n in names)), turns[0])
        own = counts[at : at + 1] if len(counts) == len(files) else []
        column = next((name for name in own + counts if has_column(headers[at], name)), None)
        with blamed_on(files[at]):
            tables.append(_read(files[at], names, column, headers[at], model, options, points))
    return tables


def on_shared_levels(
    sample: Sample, tables: Sequence[Sample], points: Mapping[str, Floats]
) -> Sample:
    """The sample with its `populations`. A level that only they have is added to it."""
    columns = dict(sample.columns)
    for table in tables:
        for name, theirs in table.columns.items():
            _refuse_other_spellings(name, columns[name], theirs, name in points)
            columns[name] = _widened(columns[name], theirs)
    aligned = [
        table.with_columns(
            {name: _like(columns[name], theirs) for name, theirs in table.columns.items()}
        )
        for table in tables
    ]
    return replace(sample, columns=columns, populations=tuple(aligned))


def _header(file: Data, model: Model, options: ReadingOptions) -> Sequence[str]:
    names = {name for line in model.population for name in line}
    with (
        blamed_on(file),
        open_table(file, names, None, options.get("encoding"), no_progress) as table,
    ):
        return table.header


def _read(
    file: Data,
    names: Sequence[str],
    counts: str | None,
    header: Sequence[str],
    model: Model,
    options: ReadingOptions,
    points: Mapping[str, Floats],
) -> Sample:
    ranges = {name: ends for name, ends in settings(options.get("range")) if name and name in names}
    coded = [name for name in listed_values(options.get("categorical")) if name in names]
    own = ReadingOptions(
        weights=counts, range=ranges, categorical=coded, encoding=options.get("encoding")
    )
    levels = {name: found for name, found in model.levels.items() if name not in points}
    table = read_table(file, Wanted(names, levels, all_can_be_missing=False), own, no_progress)
    for name, column in table.columns.items():
        if (blank := column.codes == MISSING).any():
            raise DataError(
                f"{quote(name)} is missing {table.where(blank)}, but this table must be complete"
            )
    sample = Sample.counted(table.columns, np.ones(len(table.columns[names[0]].codes)))
    if counts is None:
        _refuse_counts_as_rows(sample, header)
    else:
        weights = weights_of("--population-counts", counts, table)
        sample = Sample.counted(table.columns, weights)
        if (
            min(abs(weights.sum() - 1), abs(weights.sum() / 100 - 1)) < 0.011
            and (weights % 1).any()
        ):
            sample = replace(sample, variances=np.zeros(len(sample)))  # shares are taken as exact
        elif (weights % 1).any() and len(sample) > 5 * len(sample.select(names)):
            sample = Sample(table.columns, weights, weights**2, np.ones(len(sample)))  # a survey
        sample = sample.where(weights > 0)
    for name in names:
        if name in points and (whole := sample.columns[name]).numbers is not None:
            sample = sample.with_columns(
                {name: replace(classes_at(whole, points[name]), uncut=whole)}
            )
    return sample.select(names)


def _refuse_counts_as_rows(sample: Sample, header: Sequence[str]) -> None:
    others = [
        title for title in header if title.strip() and not has_column(list(sample.columns), title)
    ]
    named = [title for title in others if _COUNTS.fullmatch(title.strip())]
    sizes = sample.select(sample.columns).counts
    are_classes = not any(column.has_many_values for column in sample.columns.values())
    if (named and sizes.min() == sizes.max()) or (others and are_classes and sizes.max() == 1):
        raise DataError(
            "this looks like a table of counts, but each row would be read as one person\n"
            f"  help: add `--population-counts {quote((named or others)[-1].strip())}`; or, if "
            "the rows are people, delete that column"
        )


def _refuse_other_spellings(name: str, ours: Column, theirs: Column, is_cut: bool) -> None:
    if (
        ours.is_measurement
        and theirs.is_measurement
        and (ours.has_many_values or theirs.has_many_values)
    ):
        return
    if ours.has_many_values or theirs.has_many_values:
        raise DataError(
            f"--population: {quote(name)} is a number in one table, and has classes in the other\n"
            f"  help: cut it with --cut {quote(name)}=..., and label the classes as the cut does"
        )
    found = {level: find_level(ours, level) for level in theirs.levels}
    new = [level for level, code in found.items() if code is None]
    lacking = [level for code, level in enumerate(ours.levels) if code not in found.values()]
    if new and (lacking or is_cut):
        raise DataError(
            f"--population: {quote(name)} has {listed(new[:8])} there, but "
            f"{listed((lacking or ours.levels)[:8])} in the sample\n"
            "  help: write the levels alike in both tables, or list them all in the model"
        )


def _widened(ours: Column, theirs: Column) -> Column:
    if ours.uncut and theirs.uncut:
        ours = replace(ours, uncut=_widened(ours.uncut, theirs.uncut))
    if ours.is_measurement and theirs.numbers is not None:
        return with_numbers(ours, theirs.numbers)[0]
    return with_levels(ours, theirs.levels)[0]


def _like(ours: Column, theirs: Column) -> Column:
    uncut = _like(ours.uncut, theirs.uncut) if ours.uncut and theirs.uncut else None
    if ours.is_measurement and theirs.numbers is not None:
        codes = with_numbers(ours, theirs.numbers)[1]
    else:
        codes = with_levels(ours, theirs.levels)[1]
    return replace(recoded(theirs, codes, ours), uncut=uncut)
