"""From a table's cells to coded columns. Nothing here knows the graph."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recoverable.data.reading.cells import as_number, folded
from recoverable.data.reading.coding import Coder, Rules
from recoverable.data.reading.header import DECLARE_LATENT, find_columns, has_column, visit_splits
from recoverable.data.reading.long import visits_of
from recoverable.data.reading.odd_rows import refuse_sum
from recoverable.data.reading.options import (
    ColumnOptions,
    OptionScope,
    ReadingOptions,
    listed_values,
)
from recoverable.data.reading.rows import Rows
from recoverable.data.reading.sentinels import in_usable_units, screened, within
from recoverable.data.reading.sources import open_table
from recoverable.data.reading.table import Data, RawTable, Stored
from recoverable.data.reading.where import conditions_of
from recoverable.data.sample import MISSING, Codes, Column, Mask
from recoverable.model.names import quote
from recoverable.support.errors import DataError
from recoverable.support.progress import StageProgress
from recoverable.support.wording import abridged, plural

_MOST_CLASSES = 50  # of words, in a column that nobody named


@dataclass(frozen=True)
class Wanted:
    """The `variables`, or None for all, with their declared `levels`.

    `flags` are read if the table has them. `keep_text` keeps every cell as it stands.
    `times` are lengths of follow-up. `--where` may name a column that is only `elsewhere`.
    `if_absent` is the hint for a variable that has no column.
    """

    variables: Sequence[str] | None
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    flags: Sequence[str] = ()
    all_can_be_missing: bool = True
    keep_text: bool = False
    times: Collection[str] = ()
    elsewhere: Sequence[str] = ()
    if_absent: str = DECLARE_LATENT


@dataclass
class CodedTable:
    """A row for each person in the analysis.

    `design` has the weights, clusters and strata, by their option's name, and `outside` has the
    same for the people who were left out. If the `text` was kept, `person` gives the row here of
    each of its rows, or -1.
    """

    columns: dict[str, Column]
    options: ColumnOptions
    notes: list[str]
    name_row: Callable[[int], str]
    flags: dict[str, Column] = field(default_factory=dict)
    design: dict[str, Column] = field(default_factory=dict)
    outside: dict[str, Column] = field(default_factory=dict)
    is_long: bool = False
    text: pa.Table | None = None
    person: Codes | None = None
    places: Mapping[str, int] = field(default_factory=dict)
    visit_rows: Mapping[str, Mask] = field(default_factory=dict)

    def where(self, rows: Mask) -> str:
        """Return words for a message that count these rows and name the first."""
        count, first = int(rows.sum()), self.name_row(int(rows.argmax()))
        if self.is_long:
            return f"for {count:,} people (first {first})" if count > 1 else f"for {first}"
        return f"in {plural(count, 'row')} ({'first in ' if count > 1 else ''}{first})"


def read_table(
    data: Data, wanted: Wanted, options: ReadingOptions, progress: StageProgress
) -> CodedTable:
    """Return the wanted columns, coded, in the rows that the options keep."""
    long = listed_values(options.get("long") or None)
    weights, conditions = options.get("weights"), conditions_of(options.get("where"))
    design = {key: str(name) for key in ("cluster", "stratum") if (name := options.get(key))}
    if weights and weights in [*(wanted.variables or ()), *wanted.flags]:
        raise DataError(f"--weights: {quote(weights)} is a variable of the model")
    extras = [*([weights] if weights else []), *design.values(), *long, *conditions]
    names = [*wanted.variables, *extras] if wanted.variables else []
    names += [column for name in names if long for column, _ in visit_splits(name)]
    with open_table(data, names, options, progress) as raw:
        for name in list(conditions):
            if has_column(wanted.elsewhere, name) and not has_column(raw.header, name):
                extras.remove(name)
                conditions = {n: values for n, values in conditions.items() if n != name}
        options = options | {"where": conditions}
        variables = wanted.variables or _all_but(raw, extras)
        visits = visits_of(variables, raw.header) if long else {}
        column_of = {name: visits[name][0] if name in visits else name for name in variables}
        # An option may spell a variable's column otherwise than the model does.
        places = find_columns(
            raw.header, dict.fromkeys(column_of.values()), wanted.flags, if_absent=wanted.if_absent
        )
        places |= find_columns(raw.header, dict.fromkeys(extras), if_absent="")
        chosen = ColumnOptions.of(options, OptionScope(column_of, raw.header))
        coders: dict[str, Coder] = {}
        for name, column in column_of.items():
            rules = _rules(raw, places[column], name, wanted.levels.get(name, ()), chosen)
            same = (c for c in coders.values() if c.name == column and c.rules == rules)
            coders[name] = (long and next(same, None)) or Coder(column, rules)
        for name in [*wanted.flags, weights]:
            if name is not None and name in places:
                coders[name] = Coder(name, _plain_rules(raw, places[name], name != weights))
        if weights and list(design) == ["stratum"] and options.get("weights_are") == "counts":
            design["counts"] = weights  # the people who are left out are sampling units too
        rows = Rows(raw, places, coders, options, wanted.all_can_be_missing and not extras)
        rows.feed({name: time for name, (_, time) in visits.items()}, design, wanted.keep_text)

    panel = rows.panel
    built = {coder: coder.column(in_order=bool(long)) for coder in dict.fromkeys(coders.values())}
    for coder, coded in built.items() if not raw.typed else ():
        refuse_sum(coder.name, coded)
    columns = {name: built[coder] for name, coder in coders.items()}
    if panel:
        built = {coder: _on_every_row(coded, coder.rows) for coder, coded in built.items()}
        for name, coder in coders.items():
            columns[name] = (
                panel.at_visit(name, built[coder], visits[name][1], name in wanted.levels)
                if name in visits
                else panel.constant(name, built[coder])
            )
            if name not in visits:  # one of a person's rows shows it, so the others lack nothing
                del coder.blanks["blank"]
    else:  # a column with a blank in any row is not one whose blanks are coded
        with_blanks = {name for name, coder in coders.items() if coder.has_unread_blank}
        chosen = chosen._replace(complete={*chosen.complete, *with_blanks})
    notes = [*raw.notes, *_notes({name: coders[name] for name in variables}, chosen)]
    table = CodedTable({}, chosen, notes + (panel.notes() if panel else []), rows.name)
    table.is_long, table.design, table.outside = bool(long), rows.design, rows.outside
    if wanted.keep_text:
        table.text, table.person, table.visit_rows = rows.text, rows.person, rows.at_visit
        table.places = {name: places[column] for name, column in column_of.items()}
    if weights:
        table.design["weights"] = columns.pop(weights)
    table.flags = {name: columns.pop(name) for name in wanted.flags if name in columns}
    for name, coded in columns.items():
        rules = coders[name].rules
        if name in chosen.ranges:
            coded = within(name, coded, chosen.ranges[name])
        elif not (rules.declared or rules.classes or rules.order):
            coded = screened(name, coded, rules.labels, name in wanted.times)
        table.columns[name] = coded if rules.classes else in_usable_units(name, coded)
    return table


def _on_every_row(column: Column, rows: Mask) -> Column:
    """Return a column that was read in some `rows`, with blanks in the others."""
    codes = np.full(len(rows), MISSING, column.codes.dtype)
    codes[rows] = column.codes
    return replace(column, codes=codes)


def _plain_rules(raw: RawTable, place: int, classes: bool) -> Rules:
    """Return the rules for a column that is no variable: an indicator's, or the weights."""
    stored = raw.stored.get(place, Stored.TEXT)
    return Rules(classes=classes, numeric=True, decimal_comma=raw.decimal_comma, stored=stored)


def _all_but(raw: RawTable, extras: Collection[str]) -> list[str]:
    """The columns that can be variables: all but names, dates and free text."""
    taken = find_columns(raw.header, dict.fromkeys(extras), if_absent="").values()
    places = [
        place for place, title in enumerate(raw.header) if title.strip() and place not in taken
    ]
    names: list[str] = []
    texts: list[str] = []
    for place, cells in next(raw.blocks(places), {}).items():
        if place in places:
            words = pc.unique(cells.cast(pa.string())).to_pylist()
            count = sum(as_number(word or "") is None for word in words[: 20 * _MOST_CLASSES])
            is_text = count > _MOST_CLASSES or count > max(10, len(cells) / 2)
            (texts if is_text else names).append(raw.header[place].strip())
    if texts:
        raw.notes.append(f"left out {abridged(map(quote, texts))}, as names, dates or free text")
    if not names:
        raise DataError("the table has no column of numbers or classes")
    return names


def _rules(
    raw: RawTable, place: int, name: str, declared: Sequence[str], chosen: ColumnOptions
) -> Rules:
    codes = chosen.missing.get(name, ())
    if clash := set(declared) & set(codes):
        raise DataError(f"--na: {quote(min(clash))} is a declared level of {quote(name)}")
    return Rules(
        declared,
        [*chosen.missing.get(None, ()), *codes],
        raw.order.get(place, ()),
        raw.labels.get(place, {}),
        name in chosen.categorical,
        name in chosen.ranges or name in chosen.cuts,
        raw.decimal_comma,
        raw.stored.get(place, Stored.TEXT),
    )


def _notes(coders: Mapping[str, Coder], chosen: ColumnOptions) -> list[str]:
    distinct = dict.fromkeys(coders.values())
    notes = [note for coder in distinct for note in coder.notes]
    notes += [_blanks_note(coder.name, coder.blanks) for coder in distinct if coder.blanks]
    for name, codes in chosen.missing.items():
        met = {key for c in ([coders[name]] if name else distinct) for key in c.blank_keys}
        of = f" of {quote(coders[name].name)}" if name else ""
        unmet = [code for code in codes if not met & {folded(code), as_number(code)} - {None}]
        notes += [f"--na: no value{of} is {quote(code)}" for code in unmet]
    return list(dict.fromkeys(notes))


def _blanks_note(name: str, found: Counter[str]) -> str:
    return f"{quote(name)} is missing in {plural(found.total(), 'row')}: " + ", ".join(
        f"{count:,} {code if as_number(code) is None else f'coded {code}'}"
        for code, count in found.most_common()
    )
