"""Where each person's values stand in the table that was read, and how to write them back."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recoverable.data.reading import Data
from recoverable.data.reading.cells import PLAIN_NUMBER, as_days, as_number, folded, tidy
from recoverable.data.sample import MISSING, Codes, Column, Floats, Sample
from recoverable.data.writing import with_numbers
from recoverable.support.errors import DataError
from recoverable.support.wording import plural

Cells = np.ndarray[Any, Any]  # numbers with NaN in the blanks, or text with None


class Layout:
    """`people` is the sample with a row for each person, in the order of the input.

    A long table gains a row for each visit that a person has none for.
    """

    def __init__(self, read: Sample, data: Data) -> None:
        assert read.input_rows is not None
        rows = read.input_rows.with_absent_visits()
        self._kept = np.flatnonzero(rows.row >= 0)
        ids = self._kept if rows.person is None else rows.person[self._kept]
        _, firsts, self._person = np.unique(ids, return_index=True, return_inverse=True)
        if len(firsts) != round(read.cases.sum()):
            raise DataError("a row that counts several people cannot be imputed: give each a row")
        ones, weights = np.ones(len(firsts)), rows.weight[self._kept[firsts]]
        people = read.where(rows.row[self._kept[firsts]].astype(np.intp))
        self.people = replace(people, counts=weights, variances=weights**2, cases=ones)
        is_whole = len(self._kept) == len(rows.row)
        self._text = rows.table if is_whole else rows.table.take(self._kept)
        self._places: dict[int, dict[str, Codes | slice]] = {}
        for name, place in rows.places.items():
            own = rows.visit_rows.get(name)
            self._places.setdefault(place, {})[name] = (
                slice(None) if own is None else np.flatnonzero(np.isin(self._kept, own))
            )
        # A column that needs no change keeps its own spelling, such as the zeros of 008.
        self._places = {p: own for p, own in self._places.items() if not self._is_ready(p)}
        self._input, self._index = None, 0
        if isinstance(data, pd.DataFrame):
            self._index = rows.table.num_columns - data.shape[1]  # its levels that were read
            self._input = _with_added_rows(data, rows.table).iloc[self._kept]
        self.notes = []
        if added := len(rows.row) - len(read.input_rows.row):
            self.notes.append(f"Each table has {plural(added, 'more row')}, for the missed visits.")
        if left := len(rows.row) - len(self._kept):
            self.notes.append(f"The tables leave out {plural(left, 'row')} that took no part.")

    def table(self, columns: Mapping[str, Column]) -> pa.Table:
        """Return the input as text, with the model's variables as `columns` has them."""
        table = self._text
        for place in self._places:
            cells = self._cells(place, columns)
            array = pa.array(
                cells, pa.string() if cells.dtype == object else None, from_pandas=True
            )
            table = table.set_column(place, table.column_names[place], array)
        return table

    def frame(self, columns: Mapping[str, Column]) -> pd.DataFrame:
        """Return the same as a DataFrame. One that was given keeps its index and its types."""
        if self._input is None:
            found: pd.DataFrame = with_numbers(self.table(columns)).to_pandas()
            return found
        found = self._input.copy()
        for place in self._places:
            given = found.iloc[:, place]
            if given.isna().any() or not self.people.seen(self._places[place]).all():
                found.isetitem(place, _like(given, self._cells(place, columns)))
        return found.set_index(list(found.columns[: self._index])) if self._index else found

    def _is_ready(self, place: int) -> bool:
        """Say whether a column is all plain numbers, with no blank and no label."""
        own = [self.people.columns[name] for name in self._places[place]]
        is_plain = pc.match_substring_regex(self._text.column(place), PLAIN_NUMBER)
        return bool(pc.all(is_plain, skip_nulls=False).as_py()) and all(
            (column.uncut or column).is_measurement and column.codes.min() != MISSING
            for column in own
        )

    def _cells(self, place: int, columns: Mapping[str, Column]) -> Cells:
        """Return a column as numbers; or else as text, in the input's own spellings."""
        given, parts = self._text.column(place), []
        for name, rows in self._places[place].items():
            read, column = (
                (one[name].uncut or one[name]).take(self._person[rows])
                for one in (self.people.columns, columns)
            )
            own = given if isinstance(rows, slice) else given.take(rows)
            parts.append((rows, _spelled(column, read.codes, own)))
        covered = sum(len(part) for _, part in parts)
        is_numeric = covered == len(given) and all(part.dtype != object for _, part in parts)
        cells = np.empty(covered) if is_numeric else given.to_numpy().copy()
        for rows, part in parts:
            as_text = pa.array(part, from_pandas=True)
            cells[rows] = part if is_numeric else as_text.cast(pa.string()).to_numpy(False)
        return cells


def _spelled(column: Column, read: Codes, given: pa.ChunkedArray) -> Cells:
    """Return a column's cells. `given` are the input's, which were `read` as those codes."""
    filled = pc.match_substring_regex(given, r"\w").fill_null(False).to_numpy()
    seen = np.flatnonzero(filled & (read != MISSING))
    if column.is_measurement:
        is_date = len(seen) and as_days(tidy(given[seen[0]].as_py())) is not None
        return _dates(column.values, column.values[seen]) if is_date else column.values
    texts = np.array([*column.levels, None], object)
    for row in seen[np.unique(read[seen], return_index=True)[1]]:
        text, level = tidy(given[row].as_py()), texts[column.codes[row]]
        is_padded = text.isdecimal() and as_number(text) == as_number(level)
        if is_padded or folded(text) == level in ("true", "false"):
            texts[column.codes[row]] = text
    return texts[column.codes]


def _dates(days: Floats, seen: Floats) -> Cells:
    """Return days since 1970 as dates, with a time of day only if the `seen` ones have any."""
    unit, per_day = ("s", 86_400) if (seen % 1).any() else ("D", 1)
    texts = np.datetime_as_string((days * per_day).round().astype(f"datetime64[{unit}]"))
    return np.where(texts == "NaT", np.array(None), texts)


def _with_added_rows(data: pd.DataFrame, text: pa.Table) -> pd.DataFrame:
    """Return the DataFrame with the columns and the rows of its `text`, each of its own type."""
    if text.num_columns > data.shape[1]:
        data = data.reset_index(allow_duplicates=True)
    if len(text) == len(data):
        return data
    columns = {}
    for place, cells in enumerate(text.columns):
        like = pc.index_in(cells[len(data) :], cells[: len(data)].combine_chunks()).fill_null(-1)
        rows = np.append(np.arange(len(data)), like)
        columns[place] = data.iloc[:, place].array.take(rows, allow_fill=True)
    return pd.DataFrame(columns).set_axis(data.columns, axis=1)


def _like(given: "pd.Series[Any]", cells: Cells) -> Any:
    """Return the cells as the values that the given column spells them by, and of its type."""
    found = pd.Series(cells, given.index)
    if given.dtype.kind == "M":
        return pd.to_datetime(found, utc=True, format="ISO8601").dt.tz_convert(given.dt.tz).array
    if cells.dtype == object:
        spelt = {str(value).strip().casefold(): value for value in given.dropna().unique()}
        found = found.map(
            {text: spelt.get(text.casefold(), text) for text in found.dropna().unique()}
        )
        if pd.api.types.is_numeric_dtype(given):
            found = pd.to_numeric(found)
    if (
        isinstance(given.dtype, pd.CategoricalDtype)
        and found.dropna().isin(given.cat.categories).all()
    ):
        return found.astype(given.dtype).array
    return found.array
