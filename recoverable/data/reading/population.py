"""Tables of the population that a selected sample was drawn from."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from recoverable.data.reading.coding import key_column
from recoverable.data.reading.columns import CodedTable, Wanted, read_table
from recoverable.data.reading.cuts import classes_at
from recoverable.data.reading.header import find_columns, has_column
from recoverable.data.reading.levels import on_levels_of, refuse_other_spellings, widened
from recoverable.data.reading.options import ReadingOptions, listed_values, settings
from recoverable.data.reading.sources import blamed_on, open_table
from recoverable.data.reading.survey import weights_of
from recoverable.data.reading.table import Cells, Data
from recoverable.data.reading.where import conditions_of, conditions_text
from recoverable.data.sample import MISSING, Column, Floats, Sample, group
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError
from recoverable.support.progress import silent
from recoverable.support.wording import abridged, plural

_SHARES = r"share|prop.*|percent.*|pct|%"
_COUNTS = re.compile(rf"n|counts?|freq.*|total|pop.*|weights?|{_SHARES}", re.I)
_ROUNDING = 0.011  # by which shares that were rounded may miss their sum
_FEWEST_WEIGHTED_PEOPLE = 2000  # fractions with a smaller sum are shares, or millions of people
_ROWS_OF_A_SURVEY = 5  # for each cell; a table of counts has one, or a few
# A table of people may lack a class by chance, but not if the sample's share of it would be so many
# of its people. That allows for a sample that favours the class several times over.
_TOO_MANY_TO_LACK = 20
_WORTH_A_NOTE, _TOO_MUCH_BEYOND = 0.02, 0.25  # of the sample, outside the table's range


def with_populations(
    sample: Sample, model: Model, options: ReadingOptions, points: Mapping[str, Floats]
) -> Sample:
    """Return the sample with a table for each `population` line, and notes on how each was read."""
    files, counts = _files(options), listed_values(options.get("population_counts"))
    if not files:
        if counts:
            raise DataError("--population-counts needs --population")
        return sample
    if not model.population:
        raise DataError("--population: the model has no such table\n  help: add `population A, B`")
    headers = [_header(file, model, options) for file in files]
    for name in counts:
        if not any(has_column(header, name) for header in headers):
            raise DataError(f"--population-counts: no population table has a column {quote(name)}")
    places, tables = _file_of_each_line(model, headers), []
    for at, names in zip(places, model.population, strict=True):
        own = counts[at : at + 1] if len(counts) == len(files) else []
        column = next((name for name in own + counts if has_column(headers[at], name)), None)
        with blamed_on(files[at]):
            table = _read(files[at], names, column, headers[at], model, options)
        tables.append(_cut_like_the_sample(table, points).select(names))
    if spare := set(range(len(files))) - set(places):
        with blamed_on(files[min(spare)]):
            raise DataError(
                f"no `population` line is left for --population number {min(spare) + 1}\n"
                "  help: give one table for each line; join the parts of a table into one"
            )
    sample, notes = _on_shared_levels(sample, tables, points), []
    for at, table in zip(places, sample.populations, strict=True):
        with blamed_on(files[at]):
            # A source may be of other people, so the table need not cover it.
            found = [*table.notes, *([] if model.sources else _uncovered(sample, table))]
        notes += [f"population {listed(table.columns)}: {note}" for note in found]
    return replace(sample, notes=tuple(notes))


def population_titles(model: Model, options: ReadingOptions) -> list[str]:
    """Return the titles of all the population tables' columns."""
    return [title for file in _files(options) for title in _header(file, model, options)]


def _files(options: ReadingOptions) -> list[Data]:
    given = options.get("population")
    return [given] if isinstance(given, str | os.PathLike | pd.DataFrame) else list(given or ())


def _file_of_each_line(model: Model, headers: Sequence[Sequence[str]]) -> list[int]:
    """Return for each line a file that has its columns: one not yet taken, if there is one."""
    places: list[int] = []
    for line, names in enumerate(model.population):
        turns = [(line + step) % len(headers) for step in range(len(headers))]
        fitting = [at for at in turns if all(has_column(headers[at], name) for name in names)]
        places.append(min(fitting or turns, key=lambda at: at in places))
    return places


def _on_shared_levels(
    sample: Sample, tables: Sequence[Sample], points: Mapping[str, Floats]
) -> Sample:
    """The sample with its `populations`. A level that only they have is added to it."""
    columns = dict(sample.columns)
    for table in tables:
        for name, theirs in table.columns.items():
            _refuse_other_spellings(name, columns[name], theirs, name in points)
            columns[name] = widened(columns[name], theirs)
    aligned = [
        table.with_columns(
            {name: on_levels_of(columns[name], theirs) for name, theirs in table.columns.items()}
        )
        for table in tables
    ]
    return replace(sample, columns=columns, populations=tuple(aligned))


def _header(file: Data, model: Model, options: ReadingOptions) -> Sequence[str]:
    names = {name for line in model.population for name in line}
    own = ReadingOptions(encoding=options.get("encoding"))
    with blamed_on(file), open_table(file, names, own, silent) as table:
        return table.header


def _read(
    file: Data,
    names: Sequence[str],
    counts: str | None,
    header: Sequence[str],
    model: Model,
    options: ReadingOptions,
) -> Sample:
    """Return one table, under those of the sample's options that apply to its columns."""
    conditions = conditions_of(options.get("where"))
    others = {name: values for name, values in conditions.items() if not has_column(header, name)}
    own = ReadingOptions(
        weights=counts,
        weights_are="counts",  # so a blank, as for a suppressed cell, is not taken for nobody
        range={
            name: ends for name, ends in settings(options.get("range")) if name and name in names
        },
        categorical=[name for name in listed_values(options.get("categorical")) if name in names],
        encoding=options.get("encoding"),
        where={name: values for name, values in conditions.items() if name not in others},
    )
    cut = {name for name, _ in settings(options.get("cut"))}
    levels = {name: found for name, found in model.levels.items() if name not in cut}
    wanted = Wanted(names, levels, all_can_be_missing=False, keep_text=counts is not None)
    table = read_table(file, wanted, own, silent)
    for name, column in table.columns.items():
        if (blank := column.codes == MISSING).any():
            raise DataError(
                f"{quote(name)} is missing {table.where(blank)}, but this table must be complete"
            )
    sample = Sample.counted(table.columns, np.ones(len(table.columns[names[0]].codes)))
    if counts is None:
        _refuse_counts_as_rows(sample, header)
        how = f"read {plural(len(sample), 'row')} as one person each"
    else:
        sample, how = _counted(sample, table, counts)
    if others:
        table.notes.append(f"taken to describe only those for whom {conditions_text(others)}")
    return replace(sample, notes=(how, *table.notes))


def _counted(rows: Sample, table: CodedTable, name: str) -> tuple[Sample, str]:
    """Return the rows with their counts, shares or sampling weights, and say which they are."""
    weights, title = weights_of("--population-counts", name, table), quote(name)
    total, has_fractions = float(weights.sum()), bool((weights % 1).any())
    is_repeated = len(rows) > (cells := len(rows.select(rows.columns)))
    further, twice = _further_columns(table, name) if is_repeated else ([], None)
    sample, summed = Sample.counted(rows.columns, weights), ""
    if len(rows) > _ROWS_OF_A_SURVEY * cells and (has_fractions or twice is not None):
        sample = Sample(rows.columns, weights, weights**2, rows.counts)
        return sample.where(weights > 0), f"read {len(rows):,} rows as people with sampling weights"
    if twice is not None:
        raise DataError(
            f"{table.name_row(twice)} repeats the cell of an earlier row, so it would count twice\n"
            "  help: delete one of them, or add a column that tells them apart"
        )
    if is_repeated:
        summed = f", summed over {abridged(map(quote, further))}"
    is_share = has_fractions or re.fullmatch(_SHARES, name, re.I)
    if is_share and min(abs(total - 1), abs(total / 100 - 1)) < _ROUNDING:
        sample, how = replace(sample, variances=0 * weights), "exact shares"
    elif is_share and total < _FEWEST_WEIGHTED_PEOPLE:
        raise DataError(
            f"--population-counts: {title} adds up to {total:g}, so it is neither people nor "
            "shares of 1 or 100\n  help: add any row that is lacking; give thousands or millions "
            "as numbers of people"
        )
    else:
        how = f"counts of {total:,.0f} people, with the sampling error of so many"
    return sample.where(weights > 0), f"read {title} as {how}{summed}"


def _further_columns(table: CodedTable, counts: str) -> tuple[list[str], int | None]:
    """Return the other columns that vary, and a row that repeats another but for its count."""
    assert table.text is not None and table.person is not None
    text, titles = table.text.filter(table.person >= 0), table.text.column_names
    place = find_columns(titles, [counts])[counts]
    others = {
        at: key_column([Cells.of(text[at].combine_chunks())])
        for at, title in enumerate(titles)
        if at != place and at not in table.places.values() and title.strip()
    }
    columns = [*table.columns.values(), *others.values()]
    member, _ = group([(column.codes, column.size) for column in columns], len(text))
    repeats = np.setdiff1d(np.arange(len(text)), np.unique(member, return_index=True)[1])
    varying = [titles[at] for at, column in others.items() if column.size > 1]
    return varying, int(repeats[0]) if len(repeats) else None


def _cut_like_the_sample(table: Sample, points: Mapping[str, Floats]) -> Sample:
    return table.with_columns(
        {
            name: replace(classes_at(whole, points[name]), uncut=whole)
            for name, whole in table.columns.items()
            if name in points and whole.numbers is not None
        }
    )


def _uncovered(sample: Sample, table: Sample) -> list[str]:
    """Return notes on people in the sample whom the table lacks; or raise, if they are many.

    The sample was drawn from the population, so the table should have everything that it has.
    """
    notes, total = [], sample.counts.sum()
    hint = "\n  help: add what the table lacks, or leave those people out with --where"
    classes = [name for name, column in table.columns.items() if not column.has_many_values]
    for name in table.columns.keys() - classes:
        ours, theirs = sample.columns[name].values, table.columns[name].values
        share = sample.counts @ ((ours < theirs.min()) | (ours > theirs.max())) / total
        fault = (
            f"{quote(name)} runs only from {theirs.min():g} to {theirs.max():g} here, and "
            f"{share:.0%} of the sample is beyond that"
        )
        if share > _TOO_MUCH_BEYOND and share * table.cases.sum() > _TOO_MANY_TO_LACK:
            raise DataError(fault + hint)
        notes += [fault] * bool(share > _WORTH_A_NOTE)
    rows = np.flatnonzero(sample.seen(classes))
    keys = [(np.append(sample.codes(n)[rows], table.codes(n)), table.size(n)) for n in classes]
    member, _ = group(keys, len(rows) + len(table))
    is_lacking = ~np.isin(member[: len(rows)], member[len(rows) :])
    if not is_lacking.any():
        return notes
    shares = np.bincount(member[: len(rows)], sample.counts[rows] * is_lacking) / total
    row = rows[(member == shares.argmax()).argmax()]
    cell = " and ".join(
        f"{quote(n)} is {quote(sample.columns[n].level(sample.codes(n)[row]))}" for n in classes
    )
    fault = f"it has nobody for whom {cell}, as it is for {shares.max():.1%} of the sample"
    people = table.cases.sum() if table.variances.any() else np.inf
    if shares.max() * people > _TOO_MANY_TO_LACK or shares.sum() > _TOO_MUCH_BEYOND:
        raise DataError(fault + hint)
    return [*notes, f"{fault}; such people count for nothing"]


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
    try:
        refuse_other_spellings(name, ours, theirs, "in the sample", "there", is_cut)
    except DataError as error:
        raise DataError(f"--population: {error}") from None
