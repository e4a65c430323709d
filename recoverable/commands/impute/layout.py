"""Where each person's values stand in the table that was read, and how to write them back."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recoverable.data.reading import Data
from recoverable.data.sample import Codes, Column, Sample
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
        is_same = isinstance(data, pd.DataFrame) and data.shape == rows.table.shape
        self._input = data.iloc[self._kept] if isinstance(data, pd.DataFrame) and is_same else None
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
        for place in self._rewritten:
            found.isetitem(place, _like(self._input.iloc[:, place], self._cells(place, columns)))
        return found

    @cached_property
    def _rewritten(self) -> list[int]:
        """The columns of a DataFrame that have blanks, or codes for them."""
        assert self._input is not None
        return [
            place
            for place, names in self._places.items()
            if not self.people.seen(names).all() or self._input.iloc[:, place].isna().any()
        ]

    def _cells(self, place: int, columns: Mapping[str, Column]) -> Cells:
        own = {name: columns[name].uncut or columns[name] for name in self._places[place]}
        covered = sum(len(self._person[rows]) for rows in self._places[place].values())
        is_numeric = covered == len(self._person) and all(c.is_measurement for c in own.values())
        cells = np.empty(covered) if is_numeric else self._text.column(place).to_numpy().copy()
        for name, rows in self._places[place].items():
            column = own[name].take(self._person[rows])
            texts = () if is_numeric else [*column.levels, None]
            cells[rows] = column.values if is_numeric else np.array(texts, object)[column.codes]
        return cells


def _like(given: "pd.Series[Any]", cells: Cells) -> Any:
    """Return the cells as the values that the given column spells them by, and of its type."""
    found = pd.Series(cells, given.index)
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
