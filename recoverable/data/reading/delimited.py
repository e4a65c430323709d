"""CSV, TSV and their kin. The header settles the separator, and Arrow reads the rows."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from json import detect_encoding
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recoverable.data.reading import cells as spelling
from recoverable.data.reading.header import MOST_ROWS_ABOVE, find_header, wrong_encoding
from recoverable.data.reading.options import ReadingOptions
from recoverable.data.reading.table import Progress, RawTable, seldom_repeat
from recoverable.support.errors import DataError
from recoverable.support.wording import plural

_SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "bar": "|", "space": " "}
_HEAD_BYTES = 2**20
_BLOCK_BYTES = 2**23
_LONGEST_CELL = 2**23
_REPEATING = pa.dictionary(pa.int32(), pa.string())
_KEEP_BYTES = "surrogateescape"  # those that are not text do no harm in a column that is not read
_SAMPLED_CELLS = 20_000


class _Layout(NamedTuple):
    """The start of a file under one separator. `matches` counts the variables in the header."""

    matches: int
    separator: str
    quote: str
    lines_above: int
    lines_through: int
    header: list[str]
    rows: list[list[str]]


def read_delimited(
    file: BinaryIO, names: Collection[str], options: ReadingOptions, progress: Progress
) -> RawTable:
    """Return the table in a text file, whose encoding and separator are detected."""
    head = file.read(_HEAD_BYTES)
    size = file.seek(0, io.SEEK_END)
    encoding = options.get("encoding") or detect_encoding(head)  # code pages all look alike
    file.seek(0)
    stream = io.TextIOWrapper(file, encoding, _KEEP_BYTES)
    text = (stream.read(_HEAD_BYTES) + stream.readline(_LONGEST_CELL)).removeprefix("\ufeff")
    if not text.strip():
        raise DataError("the file is empty")
    if re.search("[\0-\6]", text[:1000]):
        raise DataError(
            "this is not a table in text: it has control bytes\n  help: save it as CSV in UTF-8, "
            "or give it its usual extension (.xlsx, .parquet, .dta, .sav, .sas7bdat)"
        )
    layout = _find_layout(text, names, options.get("separator"))
    header = _padded(layout, text, bool(options.get("row_names")))
    notes = [f"skipped {plural(n, 'line')} above the header" for n in [layout.lines_above] if n]
    # Decoding would only cost time where the bytes and their line ends already suit Arrow.
    is_ready = encoding in ("utf-8", "utf-8-sig") and not re.search(rb"\r[^\n]", head)
    source = file if is_ready else stream

    def as_bytes(part: Any) -> bytes:
        return bytes(part if is_ready else part.encode(errors=_KEEP_BYTES))

    def blocks(places: Sequence[int]) -> Iterator[Mapping[int, pa.Array]]:
        stream.seek(0)  # and so the file, which the stream closes when it is let go
        for _ in range(layout.lines_through):
            source.readline()
        lines = iter(lambda: as_bytes(source.readline(_LONGEST_CELL)), b"")
        parser = _Parser(layout, header, places, f"{layout.separator} {layout.quote}" in text)
        while run := as_bytes(source.read(_BLOCK_BYTES)) + next(lines, b""):
            if len(table := parser.parse(run, lines)):
                yield dict(enumerate(column.chunk(0) for column in table.columns))
            progress(file.tell(), size)
        notes.extend(parser.finish())

    cells = list(islice((cell for row in layout.rows for cell in row), _SAMPLED_CELLS))
    comma: bool | None = layout.separator != "," and any(map(spelling.has_decimal_comma, cells))
    if layout.separator == ";" and not comma and not any(map(spelling.has_decimal_point, cells)):
        comma = None
    return RawTable(header, blocks, decimal_comma=comma, notes=notes)


def _find_layout(text: str, names: Collection[str], given: str | None) -> _Layout:
    """Return the layout whose header names most variables, if no other fits as well."""
    chosen = _SEPARATORS.get(given.replace("\\t", "tab").lower(), given) if given else None
    if chosen and (len(chosen) != 1 or not chosen.isascii() or chosen in "\"'\r\n\0"):
        raise DataError(f"--separator is one character, or one of {', '.join(_SEPARATORS)}")
    signs = [chosen] if chosen else [s for s in _SEPARATORS.values() if s == "," or s in text]
    layouts = [_layout(text, names, separator) for separator in signs]

    def fit(one: _Layout) -> tuple[int, bool, bool]:
        is_even = all(len(row) == len(one.header) for row in one.rows)
        return one.matches, one.separator != " ", is_even and len(one.header) > 1

    best, *others = sorted(layouts, key=lambda one: (fit(one), len(one.header)), reverse=True)
    if others and fit(others[0]) == fit(best) == (len(names), True, True):
        one, other = (
            next(n for n, s in _SEPARATORS.items() if s == a.separator) for a in (best, others[0])
        )
        raise DataError(
            f"a {one} and a {other} both fit as the separator\n"
            f"  help: name it, as with `--separator {one}`"
        )
    return best


def _layout(text: str, names: Collection[str], separator: str) -> _Layout:
    sign = re.escape(separator)
    quote = "'" if re.match(f"'[^'\n]*'({sign}'[^'\n]*')*$", text, re.MULTILINE) else '"'
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, quotechar=quote, skipinitialspace=separator != " "
    )
    rows, ends = [], [0]
    with suppress(csv.Error):  # a cell beyond the limit, which may only be an open quote
        for row in islice(reader, 2 * MOST_ROWS_ABOVE):
            rows.append(row)
            ends.append(reader.line_num)
    if not rows:
        return _Layout(0, separator, quote, 0, 1, [], [])
    at, matches = find_header(rows, names)
    below = [row for row in rows[at + 1 :] if row]
    return _Layout(matches, separator, quote, ends[at], ends[at + 1], rows[at], below)


def _padded(layout: _Layout, text: str, has_row_names: bool) -> list[str]:
    """Return the header, with a place for row names or for a separator that ends each row."""
    header, rows = layout.header, layout.rows
    if not header:
        raise DataError("the first line is too long to be a header")
    if has_row_names and header[0].strip():
        return ["", *header]
    if not rows or any(len(row) != len(header) + 1 for row in rows):
        return header
    names = {row[0] for row in rows}
    # R quotes its titles and its row numbers, and no other program quotes a number.
    is_from_r = (
        text.split("\n", layout.lines_above)[-1].startswith('"')
        and '\\"' not in text
        and len(names) == len(rows)
        and all(name.isdigit() and f'\n"{name}"' in text for name in names)
    )
    if is_from_r != (not any(row[-1].strip() for row in rows)):
        return ["", *header] if is_from_r else [*header, ""]
    raise DataError(
        f"every row has one field more than the header's {len(header)}, so the columns could "
        "shift\n  help: if each row starts with its name, as R writes them, add --row-names\n"
        f"  help: if not, give each column a title, and {_how_to_quote(layout)}"
    )


def _how_to_quote(layout: _Layout) -> str:
    return f'quote a value that holds {layout.separator!r}; a quote inside it is "", not \\"'


class _Parser:
    """Turns runs of whole lines into tables. `is_spaced` if a space may come before a quote."""

    def __init__(
        self, layout: _Layout, header: Sequence[str], places: Sequence[int], is_spaced: bool
    ) -> None:
        self._layout, self._width, self._line = layout, len(header), layout.lines_through
        self._separator, self._quote = layout.separator.encode(), layout.quote.encode()
        self._is_spaced = is_spaced and layout.separator != " "
        self._has_spare_column = list(header) == [*layout.header, ""]
        self._comments, self._places, self._end = 0, places, b""
        self._types = {str(place): pa.binary() for place in range(self._width)}
        for place in places:
            is_fine = seldom_repeat([row[place] for row in layout.rows if len(row) > place])
            self._types[str(place)] = pa.string() if is_fine else _REPEATING

    def parse(self, run: bytes, following: Iterator[bytes]) -> pa.Table:
        """Return the run's rows. If it ends inside a quoted cell, take the cell's other lines."""
        self._end = b"\n" + run[-64:]
        table = self._table(run := self._tidied(run))
        if table is None:
            table = self._table(run := self._without_comments(run))
        if table is None and (rest := self._to_closing_quote(following)):
            table = self._table(run := run + self._tidied(rest))
        if table is None:
            raise self._diagnosis(run)
        if len(table) < (lines := run.count(b"\n")) and self._quote in run:
            self._refuse_swallowed_records(table, run)
        if self._has_spare_column and any(
            c.strip() for c in table[-1].unique().cast(pa.binary()).to_pylist()
        ):
            raise DataError("some rows have a value beyond the last title\n  help: add the title")
        self._line += lines
        return table

    def finish(self) -> list[str]:
        if self._width == 1 and re.search(rb"\n[ \t\r]*\n\Z", self._end):
            raise DataError(
                "the one column ends with an empty line, which may or may not be a missing value\n"
                "  help: write NA there if it is, or else delete the line"
            )
        return [f"skipped {plural(self._comments, 'comment line')}"] if self._comments else []

    def _read(self, run: bytes, types: Mapping[str, Any], on_bad_row: Any = None) -> pa.Table:
        # Arrow gets its own copy of the bytes: a thread of its that let go of a Python object
        # while the interpreter shut down would abort the process.
        content = pa.array([run]).buffers()[-1]
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=list(types)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._layout.separator,
                quote_char=self._layout.quote,
                ignore_empty_lines=self._width > 1,
                invalid_row_handler=on_bad_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=types),
        )

    def _table(self, run: bytes) -> pa.Table | None:
        """Return None if a row is malformed, or if the last cell's quote is still open."""
        try:
            table = self._read(run, self._types)
        except pa.ArrowInvalid:
            return None
        last = table.columns[-1][-1:].cast(pa.binary()).to_pylist()
        is_open = last and run.endswith(self._quote + last[0].replace(self._quote, self._quote * 2))
        return None if is_open else table

    def _tidied(self, run: bytes) -> bytes:
        if self._is_spaced:
            spaces = re.escape(self._separator) + b" +" + self._quote
            run = re.sub(spaces, lambda _: self._separator + self._quote, run)
        return run if run.endswith(b"\n") else run + b"\n"

    def _without_comments(self, run: bytes) -> bytes:
        """Return the run with no text in the lines that hold no record, and are no whole row."""

        def emptied(match: re.Match[bytes]) -> bytes:
            line = match[0]
            is_cell = b"#" in line and self._separator in line.partition(b" ")[0]  # as #N/A,1
            if is_cell or line.count(self._separator) == self._width - 1 or line.count(b'"') % 2:
                return line
            self._comments += b"#" in line
            return b"\n" * (self._width > 1)

        gap = b"[ \t\r" + re.escape(self._separator) + b"]*"
        return re.sub(rb"(?m)^" + gap + rb"(#.*|```|\x1a)?" + gap + b"\n", emptied, run) or b"\n"

    def _to_closing_quote(self, following: Iterator[bytes]) -> bytes:
        """Return the next lines, up to one that closes a cell and opens no other."""
        rest, quotes = bytearray(), 0
        for line in following:
            rest += line
            if (quotes := quotes + line.count(self._quote)) % 2 or len(rest) > _LONGEST_CELL:
                return bytes(rest) if quotes % 2 else b""
        return b""

    def _diagnosis(self, run: bytes) -> DataError:
        """Return the error for a run that could not be read."""
        bad: list[Any] = []
        text = run.decode(errors="replace")

        def stop_at(row: Any) -> str:
            bad.append(row)
            return "error"

        with suppress(pa.ArrowInvalid):
            types = dict.fromkeys(self._types, pa.binary())
            last = self._read(text.encode(), types, stop_at)[-1][-1]
            if not last.as_py().endswith(b"\n"):
                return wrong_encoding("the table")
            return self._open_quote(text.count("\n") - last.as_py().count(b"\n"))
        row = bad[0]
        found = re.search(f"(?m)^{re.escape(row.text)}\r?$", text)
        above = text.count("\n", 0, found.start()) if found else text.count("\n") - 1
        if "\n" in row.text or row.text.count(self._layout.quote) % 2:
            return self._open_quote(above)
        return DataError(
            f"line {self._line + above + 1:,} has {plural(row.actual_columns, 'field')} and the "
            f"header has {self._width}: {row.text.strip()[:80]!r}\n"
            f"  help: give every row all its fields, and {_how_to_quote(self._layout)}"
        )

    def _refuse_swallowed_records(self, table: pa.Table, run: bytes) -> None:
        """Two stray quotes make one cell of the records between them, which a note is not."""
        separator = self._layout.separator
        for cells in (column.chunk(0).cast(pa.binary()) for column in table.columns):
            rows = pc.indices_nonzero(pc.match_substring(cells, "\n"))
            rows = rows.filter(
                pc.count_substring(cells.take(rows), separator).to_numpy() >= self._width - 1
            )
            if not len(rows):
                continue
            values = {p: set(table[p].cast(pa.string()).unique().to_pylist()) for p in self._places}
            for row in table.take(rows).to_pylist():
                texts = [
                    c if isinstance(c, str) else c.decode(errors="replace") for c in row.values()
                ]
                lines = [line.split(separator) for line in separator.join(texts).splitlines()]
                if sum(len(line) == self._width and _fits(line, values) for line in lines) > 1:
                    first = next(cell for cell in texts if "\n" in cell).partition("\n")[0]
                    at = max(run.find(self._quote + f"{first}\n".encode()), 0)
                    raise self._open_quote(run.count(b"\n", 0, at))

    def _open_quote(self, lines_above: int) -> DataError:
        return DataError(
            f"line {self._line + lines_above + 1:,}: a quote is left open\n"
            "  help: close it or delete it, or else the rows below would be lost"
        )


def _fits(cells: Sequence[str], values: Mapping[int, Collection[str]]) -> bool:
    """Whether each cell is missing, one of its column's values, or a number among numbers."""
    return all(
        cells[place] in known
        or spelling.means_missing(cell := spelling.tidy(cells[place]))
        or (
            spelling.as_number(cell) is not None
            and any(spelling.as_number(other) is not None for other in islice(known, 5))
        )
        for place, known in values.items()
    )
