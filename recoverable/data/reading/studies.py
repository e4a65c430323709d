"""A table for each `source` line, read into one sample."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, Unpack, cast

import networkx as nx
import numpy as np

from recoverable.data.reading.blanks import conform
from recoverable.data.reading.columns import CodedTable, Wanted, read_table
from recoverable.data.reading.contexts import broken_rule
from recoverable.data.reading.cuts import classes_at, cut_points
from recoverable.data.reading.header import has_column, visit_splits
from recoverable.data.reading.levels import on_levels_of, refuse_other_spellings, widened
from recoverable.data.reading.options import (
    Cut,
    ReadingOptions,
    check_options,
    listed_values,
    settings,
)
from recoverable.data.reading.population import with_populations
from recoverable.data.reading.sources import WORKBOOKS, blamed_on, open_table
from recoverable.data.reading.survey import weighted_sample
from recoverable.data.reading.table import Data
from recoverable.data.reading.where import check_conditions, conditions_of, conditions_text
from recoverable.data.sample import MISSING, Codes, Column, Sample, Survey, narrow
from recoverable.model.edit import within_source
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote, suggestion
from recoverable.model.sources import SOURCE, Source
from recoverable.support.errors import DataError, ModelError
from recoverable.support.files import STANDARD_INPUT, file_identity
from recoverable.support.progress import StageProgress, silent
from recoverable.support.wording import visible

Tables = Data | Mapping[str, Data]  # one table, or one for each source by its name

_NAMING_COLUMNS = ("weights", "cluster", "stratum", "long")
_NAMING_VARIABLES = ("na", "cut", "range")
_LISTING_VARIABLES = ("categorical", "complete")
_MOST_CODES = 5  # with more, numbers that one table lacks are no sign of another coding
_MOST_CLUSTERS = 10**7  # of one person each, which take about a gigabyte


class _Study(NamedTuple):
    source: Source
    sample: Sample
    table: CodedTable


def tables_by_source(model: Model, data: Tables) -> dict[str, Data]:
    """Return each source's table, or raise if the names and the `source` lines do not pair off."""
    names = [source.name for source in model.sources]
    usage = " ".join(f"{quote(name)}=FILE" for name in names) + ", or in Python a dict by name"
    if not isinstance(data, Mapping):
        if len(names) > 1:
            raise _at_line(model, names[0], "the model has several sources", f"give {usage}")
        return {names[0]: data}
    lacking = [name for name in names if name not in data]
    for name, table in data.items():
        if name not in names:
            hint = suggestion(str(name), lacking or names) if names else "give the one table alone"
            with blamed_on(table):
                raise DataError(
                    f"{model.file or 'the model'} has no source {quote(str(name))}\n  help: {hint}"
                    f"\n  help: or add the line: source {quote(str(name))}: P(...)"
                )
    if lacking:
        message = f"the source {quote(lacking[0])} has no table"
        raise _at_line(model, lacking[0], message, f"give {usage}; or delete the line")
    for first, second in combinations(names, 2):
        file = file_identity(data[first])
        if data[first] is data[second] or (file and file == file_identity(data[second])):
            message = f"{quote(first)} and {quote(second)} have the same table"
            hint = "each source is of people of its own: write one line with all its columns"
            raise _at_line(model, second, message, hint)
    return {name: data[name] for name in names}


def _at_line(model: Model, source: str, message: str, hint: str) -> ModelError:
    return ModelError(message, hint, file=model.file, place=model.source_places.get(source))


def read_sources(
    data: Tables,
    model: Model,
    *,
    keep_uncut: Collection[str] = (),
    progress: StageProgress = silent,
    **options: Unpack[ReadingOptions],
) -> Sample:
    """Return the sources' rows one below another, on shared levels. `SOURCE` tells them apart.

    A variable is missing in the sources that lack it. An indicator is false, and a selection node
    true, in those that do not name it. An option applies to the tables that have what it names.
    """
    check_options(options)
    notes = check_conditions(model, options)
    files = tables_by_source(model, data)
    headers = [_header(files[source.name], source, options) for source in model.sources]
    _refuse_unknown_names(model, headers, options)
    studies = [
        _read(files[source.name], model, source, header, options, progress)
        for source, header in zip(model.sources, headers, strict=True)
    ]
    sample = _stacked(model, studies)
    cuts: dict[str, Cut] = {n: c for one in studies for n, c in one.table.options.cuts.items()}
    points = {n: cut_points(n, sample.columns[n], rule, sample.counts) for n, rule in cuts.items()}
    for name, at in points.items():
        whole = sample.columns[name]
        classes = replace(classes_at(whole, at), uncut=whole if name in keep_uncut else None)
        sample = sample.with_columns({name: classes})
    sample = with_populations(sample, model, options, points)
    notes += [f"{quote(one.source.name)}: {note}" for one in studies for note in one.table.notes]
    return replace(sample, notes=tuple(map(visible, [*notes, *sample.notes])))


def _header(file: Data, source: Source, options: ReadingOptions) -> Sequence[str]:
    """Return the table's titles, if an option needs them to know whether it applies."""
    if not any(_named(options)):
        return ()
    if isinstance(file, str | os.PathLike) and (file == STANDARD_INPUT or Path(file).is_fifo()):
        raise DataError(
            f"source {quote(source.name)}: an option names a column, so each table is read twice, "
            "which a pipe cannot be\n  help: save the table to a file"
        )
    names = [*source.columns, *[c for name in source.columns for c, _ in visit_splits(name)]]
    own = cast(ReadingOptions, {k: options.get(k) for k in ("encoding", "separator", "row_names")})
    with blamed_on(file), open_table(file, names, own | _sheet(file, options), silent) as raw:
        return raw.header


def _sheet(file: Data, options: ReadingOptions) -> ReadingOptions:
    is_book = isinstance(file, str | os.PathLike) and Path(file).suffix.lower() in WORKBOOKS
    return ReadingOptions(sheet=options.get("sheet") if is_book else None)


def _named(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each option with each column or variable that it names."""
    for key in ("weights", "cluster", "stratum"):
        yield from [(key, options[key])] if options.get(key) else []
    for key in ("long", *_LISTING_VARIABLES):
        yield from ((key, name) for name in _names_in(options.get(key)))
    for key in ("where", *_NAMING_VARIABLES):
        yield from ((key, name) for name, _ in settings(options.get(key)) if name)


def _names_in(option: Any) -> list[str]:
    texts = [option] if isinstance(option, str) else option or ()
    return [name for text in texts for name in listed_values(text)]


def _refuse_unknown_names(
    model: Model, headers: Sequence[Sequence[str]], options: ReadingOptions
) -> None:
    titles = [title for header in headers for title in header]
    for key, name in _named(options):
        is_variable = name in model.variables and key in (*_NAMING_VARIABLES, *_LISTING_VARIABLES)
        if not is_variable and not any(has_column(header, name) for header in headers):
            raise DataError(
                f"--{key}: no source's table has a column {quote(name)}\n"
                f"  help: {suggestion(name, dict.fromkeys(titles))}"
            )


def _own_options(source: Source, header: Sequence[str], options: Mapping[str, Any]) -> Any:
    """Return the options without what they say of columns that this table lacks."""

    def has(name: str | None) -> bool:
        return name is None or name in source.columns or has_column(header, name)

    own = dict(options)
    for key in _NAMING_COLUMNS:
        if not all(has(name) for option, name in _named(options) if option == key):
            own[key] = None
    own["weights_are"] = options.get("weights_are") if own.get("weights") else None
    for key in _LISTING_VARIABLES:
        own[key] = [name for name in _names_in(options.get(key)) if has(name)]
    for key in ("cut", "range"):
        own[key] = {name: value for name, value in settings(options.get(key)) if name and has(name)}
    own["na"] = [
        code if name is None else f"{quote(name)}={code}"
        for name, codes in settings(options.get("na"))
        for code in map(quote, listed_values(codes))
        if has(name)
    ]
    own["where"] = {n: v for n, v in conditions_of(options.get("where")).items() if has(n)}
    return own


def _read(
    file: Data,
    model: Model,
    source: Source,
    header: Sequence[str],
    options: ReadingOptions,
    progress: StageProgress,
) -> _Study:
    own = _own_options(source, header, options) | _sheet(file, options)
    alone = within_source(model, source)
    flags = [*alone.indicators, *source.selected]
    wanted = Wanted(
        source.columns,
        model.levels,
        flags,
        all_can_be_missing=len(source.blank) == len(source.columns),
        if_absent="if this study did not measure {}, take it out of the `source` line",
    )
    conditions = conditions_of(options.get("where"))
    others = {name: values for name, values in conditions.items() if name not in own["where"]}
    try:
        with blamed_on(file):
            table = read_table(file, wanted, own, progress)
            _refuse_blanks(source, table)
            conform(replace(alone, forced=(), ties=()), table, options.get("returns") == "discard")
            if broken := broken_rule(alone, table.columns):
                raise DataError(f"the table has {broken.text}, {table.where(broken.rows)}")
            sample = weighted_sample(table, own)
            _refuse_one_record(sample)
            _refuse_unfiltered(alone, source, others)
    except DataError as error:
        raise DataError(f"source {quote(source.name)}: {error}") from None
    if others:
        table.notes.append(f"taken to describe only those for whom {conditions_text(others)}")
    return _Study(source, sample.where(sample.counts > 0).select(sample.columns), table)


def _refuse_one_record(sample: Sample) -> None:
    """The other tables would hide that it adds nothing to the interval."""
    if sample.cases.sum() <= 1:
        raise DataError(
            "the table has one record, which shows nothing of its error\n"
            "  help: if a row stands for many, name the column of their number with --weights"
        )


def _refuse_unfiltered(alone: Model, source: Source, conditions: Collection[str]) -> None:
    """Raise if `--where` names a variable that this table lacks, and that its law depends on."""
    shown = {*source.columns, *source.selected, *alone.indicators}
    for name in conditions:
        for node in [node for node in alone.graph if has_column([name], node)]:
            if not nx.is_d_separator(alone.graph, {node}, shown - {node}, set()):
                raise DataError(
                    f"--where: the table has no column {quote(name)}, and in the graph its "
                    f"variables depend on {quote(node)}\n"
                    f"  help: make {quote(node)} a condition of the query\n"
                    "  help: if the table holds only those people, add that column to it"
                )


def _refuse_blanks(source: Source, table: CodedTable) -> None:
    for name in source.columns:
        if name not in source.blank and (blank := table.columns[name].codes == MISSING).any():
            hint = f"write {quote(name)}* there, and say why with: missing {quote(name)} given ..."
            if name not in source.of:
                hint = "a source's treatments and conditions are known in all its rows"
            raise DataError(
                f"{quote(name)} is missing {table.where(blank)}, but `{source}` has no blanks in "
                f"it\n  help: {hint}"
            )


def _stacked(model: Model, studies: Sequence[_Study]) -> Sample:
    samples = [one.sample for one in studies]
    if any(one.survey and one.survey.cluster is not None for one in samples):
        samples = [_with_clusters(one) for one in samples]
    columns = {name: _joined(model, name, samples) for name in model.variables}
    for node in model.indicators + model.selections:
        parts = [
            one.codes(node) if node in one.columns else np.full(len(one), node in model.selections)
            for one in samples
        ]
        columns[node] = Column.indicator(np.concatenate(parts).astype(bool))
    places = np.repeat(np.arange(len(samples)), [len(one) for one in samples])
    columns[SOURCE] = Column(narrow(places, len(samples)), tuple(s.name for s in model.sources))
    # Each term lies within a table, so the scale of a table's weights is free.
    scales = [one.cases.sum() / one.counts.sum() for one in samples]
    return Sample(
        columns,
        np.concatenate([one.counts * k for one, k in zip(samples, scales, strict=True)]),
        np.concatenate([one.variances * k**2 for one, k in zip(samples, scales, strict=True)]),
        np.concatenate([one.cases for one in samples]),
        survey=_joined_design(samples) if any(one.survey for one in samples) else None,
    )


def _joined(model: Model, name: str, samples: Sequence[Sample]) -> Column:
    """Return a variable's column in all the rows, on every level that some source has."""
    own = [
        (s.name, one.columns[name])
        for s, one in zip(model.sources, samples, strict=True)
        if name in one.columns
    ]
    if not own:
        blanks = np.full(sum(map(len, samples)), MISSING, np.int8)
        if name not in model.levels and any(name in line for line in model.population):
            return Column(blanks, None, np.zeros(0))  # that table will give the levels
        return Column(blanks, model.levels.get(name, ("any",)))  # as a query may still name it
    whole = own[0][1]
    for place, (source, column) in enumerate(own[1:], 1):
        earlier = listed([source for source, _ in own[:place]])
        if whole.is_measurement != column.is_measurement and (
            whole.numbers is None or column.numbers is None
        ):
            numeric, other = (earlier, quote(source))[:: 1 if whole.is_measurement else -1]
            raise DataError(
                f"{quote(name)} has numbers in {numeric}, but words in {other}\n"
                "  help: write its values alike in all the tables"
            )
        if min(whole.size, column.size) <= _MOST_CODES or not whole.is_measurement:
            refuse_other_spellings(name, whole, column, f"in {earlier}", f"in {quote(source)}")
        whole = widened(whole, column)
    codes = [
        on_levels_of(whole, one.columns[name]).codes
        if name in one.columns
        else np.full(len(one), MISSING, np.int8)
        for one in samples
    ]
    doubt = next((column.doubt for _, column in own if column.doubt), None)
    return replace(whole, codes=np.concatenate(codes), doubt=doubt)


def _design(sample: Sample) -> Survey:
    return sample.survey or Survey(
        np.zeros(len(sample), int), None, sample.cases.sum(keepdims=True)
    )


def _with_clusters(sample: Sample) -> Sample:
    """Return the sample with a cluster for each person, unless it has clusters."""
    sample = replace(sample, survey=(design := _design(sample)))
    if design.cluster is not None:
        return sample
    if sample.cases.sum() > _MOST_CLUSTERS:
        raise DataError(
            f"--cluster: a table without that column has over {_MOST_CLUSTERS:,} people"
        )
    copies = np.maximum(sample.cases.round(), 1).astype(int)
    people, parts = sample.where(np.repeat(np.arange(len(sample)), copies)), copies.repeat(copies)
    survey = replace(_design(people), cluster=np.arange(len(people)))
    totals = (people.counts / parts, people.variances / parts, people.cases / parts)
    return Sample(people.columns, *totals, survey=survey)


def _joined_design(samples: Sequence[Sample]) -> Survey:
    """Return one design in which no stratum and no cluster spans two sources."""
    designs = [_design(one) for one in samples]

    def apart(parts: Sequence[Codes], sizes: Sequence[int]) -> Codes:
        starts = np.cumsum([0, *sizes])
        return np.concatenate([start + part for part, start in zip(parts, starts, strict=False)])

    strata = apart([one.stratum for one in designs], [len(one.units) for one in designs])
    own = [one.cluster for one in designs if one.cluster is not None]
    clusters = apart(own, [int(part.max()) + 1 for part in own]) if own else None
    return Survey(strata, clusters, np.concatenate([one.units for one in designs]))
