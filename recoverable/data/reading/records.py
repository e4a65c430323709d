"""Rows of a sheet or a text file that are not records: padding, headers, notes and totals."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recoverable.data.reading.cells import folded, tidy
from recoverable.data.reading.odd_rows import JudgedRow, refuse_odd_rows
from recoverable.data.reading.table import Cells
from recoverable.data.sample import Codes, Mask
from recoverable.support.errors import DataError
from recoverable.support.wording import plural

_UNLIKELY = 0.01  # the chance of so many blank records in a row, given how rare they are above
_ROWS_AT_EACH_END = 100
_MOST_JUDGED = 400
_OTHER_COLUMNS = 40
_MOST_LEVELS = 1000

Block = Mapping[int, pa.Array]


class RecordFilter:
    """Skips empty rows, and refuses other rows that cannot be records.

    A blank row is a record only where every variable can be missing and the file has no column
    that would have filled it, such as a serial number. `used` has the declared levels of the
    columns that are read.
    """

    def __init__(
        self, header: Sequence[str], used: Mapping[int, Collection[str]], all_can_be_missing: bool
    ) -> None:
        self._header, self._used, self._blank_is_record = header, used, all_can_be_missing
        self._others = [place for place in range(len(header)) if place not in used]
        self._judged = sorted([*used, *self._others[:_OTHER_COLUMNS]])
        self._rows = self._blank = self._trailing = 0
        self._first: dict[int, JudgedRow] = {}  # and those that stand out, by their place
        self._last: list[Callable[[], dict[int, JudgedRow]]] = []  # of the last two blocks

    def records(self, block: Block, cells: Mapping[int, Cells], kept: Mask) -> Mask:
        """Return which rows are records. Of those that are not `kept`, none is found odd."""
        self._refuse_headers(block, cells)
        blank = np.ones(len(block[0]), bool)
        for column in sorted(cells.values(), key=lambda column: len(column.texts)):
            if blank.any():
                is_blank = _is_blank(column.texts)
                blank &= column.spread(is_blank) if is_blank.any() else False
        for place in self._others:
            if blank.any():
                blank[blank] = _is_blank(block[place].filter(blank))
        if self._blank_is_record and blank.any() and not blank.all():
            others = (block[place].filter(~blank) for place in self._others)
            self._blank_is_record = all(_is_blank(other).any() for other in others)
        self._keep_for_judging(block, cells, blank, kept & ~blank)
        self._rows += len(blank)
        self._blank += int(blank.sum())
        self._trailing = self._trailing + len(blank) if blank.all() else int(blank[::-1].argmin())
        return np.ones_like(blank) if self._blank_is_record else ~blank

    def finish(self) -> list[str]:
        """Return notes on the odd rows that were seen, or raise an error if one is ambiguous."""
        judged = self._first | {at: row for rows in self._last for at, row in rows().items()}
        rows = [judged[place] for place in sorted(judged)]
        refuse_odd_rows(rows, [self._used.get(place) for place in self._judged])
        if not self._blank:
            return []
        if not self._blank_is_record:
            return [f"skipped {plural(self._blank, 'empty row')}"]
        share_inside = (self._blank - self._trailing) / max(self._rows - self._trailing, 1)
        if share_inside**self._trailing < _UNLIKELY and len(self._header) > 1:
            raise DataError(
                f"the table ends with {plural(self._trailing, 'empty row')}, which may be padding "
                "or may be records with every value missing\n"
                "  help: delete padding, and write NA in a record"
            )
        return [f"counted {plural(self._blank, 'empty row')} as having every value missing"]

    def _keep_for_judging(
        self, block: Block, cells: Mapping[int, Cells], blank: Mask, judged: Mask
    ) -> None:
        """A row stands out if it has a rare word, follows a gap, or lacks its serial number."""
        follows_a_gap = np.append(self._trailing > 0, blank[:-1])
        stands_out = follows_a_gap.copy()
        for column in cells.values():
            if len(column.texts) <= _MOST_LEVELS and (is_rare := _is_rare_word(column)).any():
                stands_out |= column.spread(is_rare)
        if 0 in self._others:
            serial = block[0].cast(pa.string())
            is_number = pc.ascii_is_decimal(serial).to_numpy(False)
            if 0.8 * len(blank) < np.count_nonzero(is_number) < len(blank):
                stands_out |= ~is_number
        filled = np.flatnonzero(judged)
        odd = np.flatnonzero(stands_out & judged)[: max(_MOST_JUDGED - len(self._first), 0)]
        first = np.union1d(filled[: 0 if self._rows > self._blank else _ROWS_AT_EACH_END], odd)
        start, last = self._rows, filled[-_ROWS_AT_EACH_END:]

        def rows(places: Codes) -> dict[int, JudgedRow]:
            found = map(JudgedRow, self._texts(block, places), follows_a_gap[places])
            return dict(zip((start + places).tolist(), found, strict=True))

        self._first |= rows(first) if len(first) else {}
        if len(last):
            self._last = [*self._last[-1:], partial(rows, last)]

    def _texts(self, block: Block, rows: Collection[int]) -> list[tuple[str, ...]]:
        columns = (block[place].take(rows).to_pylist() for place in self._judged)
        return list(zip(*columns, strict=True))

    def _refuse_headers(self, block: Block, cells: Mapping[int, Cells]) -> None:
        """A level may be named as a column is, but not only in rows that are made of such names."""
        titles = {folded(tidy(self._header[place])) for place in self._judged} - {""}
        for column in cells.values():
            if len(column.texts) > _MOST_LEVELS:
                continue  # among numbers, any word is refused
            lowered = pc.utf8_lower(pc.utf8_trim_whitespace(column.texts))
            is_title = pc.is_in(lowered, pa.array(titles, pa.string())).to_numpy(False)
            if is_title.any():
                rows = np.flatnonzero(column.spread(is_title))[:_ROWS_AT_EACH_END]
                found = [{folded(tidy(cell)) for cell in row} for row in self._texts(block, rows)]
                if all(len(row & titles) >= max(2, len(titles) - 1) for row in found):
                    raise DataError(
                        f"data row {self._rows + rows[0] + 1:,} repeats the header\n"
                        "  help: delete it, and check that the columns below are in the same order"
                    )


def _is_rare_word(column: Cells) -> Mask:
    is_word = ~pc.match_substring_regex(column.texts, r"^[-+\d.,\s]*$").to_numpy(False)
    is_rare: Mask = is_word
    for indices in (column.indices[:_ROWS_AT_EACH_END], column.indices):  # mostly, a few settle it
        if is_rare.any():
            is_rare = is_word & (np.bincount(indices, minlength=len(is_word)) <= 2)
    return is_rare


def _is_blank(texts: pa.Array) -> Mask:
    texts = texts.cast(pa.string())
    found: Mask = pc.match_substring_regex(texts, r'^\s*(""\s*)?$').to_numpy(False)
    return found
