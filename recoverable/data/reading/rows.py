"""One pass over a table, which gives each coder the cells that the analysis uses."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recoverable.data.reading.cells import MISSING_WORDS, as_number, folded, tidy
from recoverable.data.reading.coding import Coder, key_column
from recoverable.data.reading.long import Panel
from recoverable.data.reading.options import ReadingOptions, listed_values
from recoverable.data.reading.records import RecordFilter
from recoverable.data.reading.standards import Markers
from recoverable.data.reading.table import Cells, RawTable
from recoverable.data.reading.where import Where, conditions_of, has_weight
from recoverable.data.sample import MISSING, Codes, Column, Mask
from recoverable.model.names import quote
from recoverable.support.errors import DataError
from recoverable.support.wording import plural

_WITH_DECIMAL_COMMA = r"^[-+]?(\d+|(\d*|\d{1,3}(\.\d{3})+),\d+)(e[-+]?\d+)?$"

Run = tuple[dict[int, Cells], Mask]  # cells by their column's place, and the rows that are kept


class Rows:
    """After `feed`, this knows which records are whose.

    `design` has the clusters and strata of the people in the analysis, and `outside` those of the
    others. A long table has a `panel`, and `at_visit` has the rows of each visit's variable.
    """

    def __init__(
        self,
        raw: RawTable,
        places: Mapping[str, int],
        coders: Mapping[str, Coder],
        options: ReadingOptions,
        all_can_be_missing: bool,
    ) -> None:
        self._raw, self._places, self._coders = raw, places, coders
        self._long = listed_values(options.get("long") or None)
        self._weights = options.get("weights")
        self._has_weight = partial(has_weight, are_counts=options.get("weights_are") == "counts")
        self._declared: dict[int, Collection[str]] = dict.fromkeys(places.values(), ())
        self._declared |= {places[coder.name]: coder.rules.declared for coder in coders.values()}
        self._sieve = RecordFilter(raw.header, self._declared, all_can_be_missing)
        self._where = Where(conditions_of(options.get("where")), raw, places)
        expects_repeats = bool(self._long or options.get("cluster"))
        self._markers = Markers(raw.header, self._declared, expects_repeats)
        self._texts: list[pa.Table] = []
        self._kept: Mask = np.zeros(0, bool)
        self.panel: Panel | None = None
        self.at_visit: dict[str, Mask] = {}
        self.design: dict[str, Column] = {}
        self.outside: dict[str, Column] = {}

    @property
    def text(self) -> pa.Table:
        """Every cell, with points for decimal commas and blanks for the variables' codes."""
        table, codes = pa.concat_tables(self._texts), dict[int, set[str]]()
        for coder in self._coders.values():  # a column's visits may each have their own
            place, own = self._places[coder.name], set(coder.rules.missing)
            codes[place] = codes.get(place, own) & own - set(coder.rules.declared)
        for place, cells in enumerate(table.columns):
            if self._raw.decimal_comma:
                cells = _with_decimal_points(cells)
            if codes.get(place):
                cells = _without_codes(cells, codes[place])
            table = table.set_column(place, table.column_names[place], cells)
        return table

    @property
    def person(self) -> Codes:
        """Each record's place among the people in the analysis, or -1."""
        return self.panel.person if self.panel else np.where(self._kept, self._kept.cumsum(), 0) - 1

    def name(self, person: int) -> str:
        """Return the person's identifier or row number, for a message."""
        if self.panel:
            return self.panel.name(person)
        return f"data row {np.flatnonzero(self._kept)[person] + 1:,}"

    def feed(self, times: Mapping[str, str], design: Mapping[str, str], keep_text: bool) -> None:
        """Read the table, given the time of each visit's variable and the design's columns."""
        runs = self._runs(keep_text)
        if self._long:
            self._feed_long(list(runs), times, design)
        else:
            self._feed_wide(runs, design)
        pa.default_memory_pool().release_unused()
        self._raw.notes += self._markers.notes()

    def _feed_wide(self, runs: Iterator[Run], design: Mapping[str, str]) -> None:
        keys: dict[str, list[Cells]] = {key: [] for key in design}
        masks, asked = [], 0
        for cells, kept in runs:
            asked += int(kept.sum())
            if self._weights:
                kept = kept & self._has_weight(cells[self._places[self._weights]])
            for coder in dict.fromkeys(self._coders.values()):
                coder.add(cells[self._places[coder.name]], kept)
            for key, name in design.items():
                keys[key].append(cells[self._places[name]])
            self._markers.watch(cells, kept)
            masks.append(kept)
        self._keep(np.concatenate(masks), asked)
        for key, column in zip(keys, map(key_column, keys.values()), strict=True):
            self.design[key], self.outside[key] = column.take(self._kept), column.take(~self._kept)

    def _feed_long(
        self, runs: list[Run], times: Mapping[str, str], design: Mapping[str, str]
    ) -> None:
        """A row's use depends on the person's other rows, so all are held first."""

        def whole(name: str) -> list[Cells]:
            return [cells[self._places[name]] for cells, _ in runs]

        person, time = (key_column(whole(name)) for name in self._long)
        kept = asked = self._where.rows_of_people([cells for cells, _ in runs], person)
        if self._weights:
            is_weighted = np.concatenate(list(map(self._has_weight, whole(self._weights))))
            kept = asked & np.isin(person.codes, person.codes[asked & is_weighted])
        self._keep(kept, int(asked.sum()))
        self.panel = panel = Panel(self._long, person, time, kept)
        self.at_visit = {name: panel.rows_at(name, time) for name, time in times.items()}
        ends = np.cumsum([len(kept) for _, kept in runs])[:-1]
        for coder in dict.fromkeys(self._coders.values()):
            uses = [self.at_visit.get(n, kept) for n, one in self._coders.items() if one is coder]
            parts = np.split(np.logical_or.reduce(uses), ends)
            for cells, rows in zip(whole(coder.name), parts, strict=True):
                coder.add(cells, rows)
        used = np.logical_or.reduce(list(self.at_visit.values()) or [kept])
        for (run, _), rows in zip(runs, np.split(used, ends), strict=True):
            if times:  # a row that only shows a constant may be of any kind
                self._markers.watch(run, rows)
        units = {key: key_column(whole(name)) for key, name in design.items()}
        is_placed = np.logical_and.reduce([c.codes != MISSING for c in (person, *units.values())])
        others = np.flatnonzero(is_placed & ~np.isin(person.codes, person.codes[kept]))
        others = others[np.unique(person.codes[others], return_index=True)[1]]
        for key, column in units.items():
            self.design[key] = panel.constant(design[key], column)
            self.outside[key] = column.take(others)

    def _keep(self, kept: Mask, asked: int) -> None:
        """`asked` counts the rows that `--where` keeps, with or without a weight."""
        self._raw.notes += self._where.notes(asked, len(kept))
        self._kept, name = kept, quote(self._weights or "")
        if not kept.any():
            raise DataError(f"--weights: {name} is zero or blank in every row")
        if weightless := asked - int(kept.sum()):
            rows = plural(weightless, "row")
            self._raw.notes.append(f"left out {rows} where {name} is zero or blank")

    def _runs(self, keep_text: bool) -> Iterator[Run]:
        """Yield the records, a run at a time, and which of them `--where` keeps."""
        raw, read, markers = self._raw, list(self._declared), self._markers.places.values()
        every, total = range(len(raw.header)), 0
        # A typed source gives only what it is asked for; text gives the rest as bytes.
        for block in raw.blocks(every if keep_text else [*read, *(markers if raw.typed else ())]):
            cells = {place: Cells.of(block[place]) for place in read}
            kept, records = self._where.rows(cells), None
            if not raw.typed:
                weights = self._weights and not self._long and cells[self._places[self._weights]]
                judged = kept & self._has_weight(weights) if weights else kept
                records = self._sieve.records(block, cells, judged)
            cells |= {place: Cells.of(block[place]) for place in markers}
            if records is not None and not records.all():
                cells = {place: column.keep(records) for place, column in cells.items()}
                kept = kept[records]
            if keep_text:
                text = pa.table([block[p].cast(pa.string()) for p in every], list(raw.header))
                self._texts.append(text if records is None else text.filter(records))
            total += len(kept)
            yield cells, kept
        raw.notes += self._sieve.finish()
        if not total:
            raise DataError("the table has a header and no rows")


def _with_decimal_points(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column of numbers with points as its decimal marks, and any other as it is."""
    texts, pattern = pc.utf8_trim_whitespace(cells), f"{_WITH_DECIMAL_COMMA}|{MISSING_WORDS}"
    if not pc.all(pc.match_substring_regex(texts, pattern, ignore_case=True)).as_py():
        return cells
    return pc.replace_substring(pc.replace_substring_regex(texts, r"\.(\d)", r"\1"), ",", ".")


def _without_codes(cells: pa.ChunkedArray, codes: Collection[str]) -> pa.ChunkedArray:
    keys = {*map(folded, codes), *map(as_number, codes)} - {None}
    texts = pc.unique(cells).drop_null().to_pylist()
    coded = [text for text in texts if keys & {folded(tidy(text)), as_number(text)}]
    return pc.if_else(pc.is_in(cells, pa.array(coded, pa.string())), None, cells)
