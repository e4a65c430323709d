"""From a row for each visit to a row for each person."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from recoverable.data.reading.cells import as_number, folded
from recoverable.data.reading.header import has_column, split_visit
from recoverable.data.sample import MISSING, Codes, Column, Mask, narrow
from recoverable.model.names import quote
from recoverable.support.errors import DataError
from recoverable.support.wording import abridged, plural


def visits_of(names: Iterable[str], header: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return the column and the time of each name that has no column of its own."""
    splits = {name: split_visit(name, header) for name in names if not has_column(header, name)}
    return {name: split for name, split in splits.items() if split}


class Panel:
    """The person and the time of each row that is `kept`. `titles` are those of the two columns.

    `person` is -1 in the other rows. The columns that the methods take have every row.
    """

    def __init__(self, titles: Sequence[str], person: Column, time: Column, kept: Mask) -> None:
        self._titles, self._kept = titles, kept
        if (blank := kept & (person.codes == MISSING)).any():
            raise DataError(
                f"--long: {quote(titles[0])} is missing in {plural(int(blank.sum()), 'row')} "
                f"(first in data row {blank.argmax() + 1:,})"
            )
        self._people, time = (
            _without_unused_levels(replace(column, codes=np.where(kept, column.codes, MISSING)))
            for column in (person, time)
        )
        self.person = self._people.codes
        keys = [_time_key(level) for level in time.levels]
        self._times = dict(zip(keys, time.levels, strict=True))
        self._place = {key: place for place, key in enumerate(self._times)}
        self._time = np.array([*[self._place[key] for key in keys], MISSING])[time.codes]
        self._unused = dict(self._times)

    def name(self, person: int) -> str:
        """Return a person's identifier, for a message."""
        return f"{quote(self._titles[0])} {self._people.levels[person]}"

    def notes(self) -> list[str]:
        """Return notes on how many people were read, and on the visits that are not used."""
        people = f"{self._people.size:,} {'person' if self._people.size == 1 else 'people'}"
        notes = [f"read {plural(int(self._kept.sum()), 'row')} as {people}"]
        if len(self._unused) == len(self._times):  # the model has no visits
            return notes
        keys = sorted(self._unused, key=lambda key: (isinstance(key, str), key))
        unused = [self._unused[key] for key in keys]
        unused += ["blank"] * bool((self._time[self._kept] < 0).any())
        if unused:
            time = quote(self._titles[1])
            notes.append(f"the model has no variable where {time} is {abridged(unused)}")
        return notes

    def rows_at(self, name: str, time: str) -> Mask:
        """Return the rows of the visit that the variable `name` stands for."""
        if (key := _time_key(time)) not in self._place:
            raise DataError(
                f"--long: {quote(self._titles[1])} is never {quote(time)}, so no row has "
                f"{quote(name)}\n  help: it is {abridged(self._times.values()) or 'always blank'}"
            )
        self._unused.pop(key, None)
        rows: Mask = self._time == self._place[key]
        return rows

    def at_visit(self, name: str, column: Column, time: str, keep_levels: bool) -> Column:
        """Return each person's value at one visit. An absent row is a blank."""
        rows = self.rows_at(name, time) & (column.codes != MISSING)
        if (counts := np.bincount(self.person[rows])).max(initial=0) > 1:
            raise DataError(
                f"--long: {self.name(int(counts.argmax()))} has several rows where "
                f"{quote(self._titles[1])} is {time}, each with a value for {quote(name)}\n"
                "  help: keep one for each person and visit, as with --where COLUMN=VALUE"
            )
        column = self._spread(column, rows)
        return column if keep_levels else _without_unused_levels(column)

    def constant(self, name: str, column: Column) -> Column:
        """Return each person's one value. One of their rows is enough to show it."""
        seen = self._kept & (column.codes != MISSING)
        found = self._spread(column, seen)
        if (differs := seen & (found.codes[self.person] != column.codes)).any():
            row = int(differs.argmax())
            time = list(self._times.values())[self._time[row]] if self._times else 1
            raise DataError(
                f"--long: {quote(name)} differs between the rows of "
                f"{self.name(self.person[row])}\n  help: correct it; or, if it changes "
                f"with time, name each visit's in the model, such as {quote(f'{name}_{time}')}"
            )
        return found

    def _spread(self, column: Column, rows: Mask) -> Column:
        codes: Codes = np.full(self._people.size, MISSING, column.codes.dtype)
        codes[self.person[rows]] = column.codes[rows]
        return replace(column, codes=codes)


def _time_key(text: str) -> str | float:
    number = as_number(text)
    return folded(text).replace("_", "").replace(" ", "") if number is None else number


def _without_unused_levels(column: Column) -> Column:
    used = np.flatnonzero(np.bincount(column.codes[column.codes != MISSING]))
    codes = np.full(column.size + 1, MISSING)
    codes[used] = np.arange(len(used))
    return Column(
        narrow(codes, len(used))[column.codes],
        column.labels and tuple([column.labels[code] for code in used.tolist()]),
        None if column.numbers is None else column.numbers[used],
    )
