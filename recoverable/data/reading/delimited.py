"""CSV, TSV and their kin. The header settles the separator, and Arrow reads the rows."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice
from json import detect_encoding
from operator import or_
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recoverable.data.reading import cells as spelling
from recoverable.data.reading.header import MOST_ROWS_ABOVE, UNDECODED, find_header, wrong_encoding
from recoverable.data.reading.options import ReadingOptions
from recoverable.data.reading.table import RawTable, seldom_repeat
from recoverable.data.sample import Mask
from recoverable.support.errors import DataError
from recoverable.support.progress import StageProgress
from recoverable.support.wording import plural

_SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "bar": "|", "space": " "}
_HEAD_BYTES = 2**20
_BLOCK_BYTES = 2**23
_LONGEST_CELL = 2**23
_REPEATING = pa.dictionary(pa.int32(), pa.string())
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
    file: BinaryIO, names: Collection[str], options: ReadingOptions, progress: StageProgress
) -> RawTable:
    """Return the table in a text file, whose encoding and separator are detected."""
    encoding = options.get("encoding") or detect_encoding(file.read(4))  # code pages look alike
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    stream = io.TextIOWrapper(file, encoding, "surrogateescape")
    text = _marked(stream.read(_HEAD_BYTES) + stream.readline(_LONGEST_CELL)).removeprefix("\ufeff")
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

    def blocks(places: Sequence[int]) -> Iterator[Mapping[int, pa.Array]]:
        if any(UNDECODED in header[place] for place in places):
            raise wrong_encoding("the header")
        stream.seek(0)
        for _ in range(layout.lines_through):
            stream.readline()
        parser = _Parser(layout, header, places, f"{layout.separator} {layout.quote}" in text)
        while run := _marked(stream.read(_BLOCK_BYTES) + stream.readline(_LONGEST_CELL)):
            if len(table := parser.parse(run)):
                yield dict(enumerate(column.chunk(0) for column in table.columns))
            progress(file.tell(), size)
        notes.extend(parser.finish())

    cells = list(islice((cell for row in layout.rows for cell in row), _SAMPLED_CELLS))
    comma: bool | None = layout.separator != "," and any(map(spelling.has_decimal_comma, cells))
    if layout.separator == ";" and not comma and not any(map(spelling.has_decimal_point, cells)):
        comma = None
    return RawTable(header, blocks, decimal_comma=comma, notes=notes)


def _marked(text: str) -> str:
    """Mark the bytes that were not text. They do no harm in a column that is not read."""
    with suppress(UnicodeEncodeError):
        text.encode()  # much faster than a search
        return text
    return re.sub("[\udc80-\udcff]+", UNDECODED, text)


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
        self._layout, self._header, self._places = layout, header, places
        self._is_spaced = is_spaced and layout.separator != " "
        self._line, self._comments, self._end = layout.lines_through, 0, ""
        self._unfinished = ""  # a row whose quoted cell goes on in the next run
        self._types = {str(place): pa.string() for place in range(len(header))}
        for place in places:
            if not seldom_repeat([row[place] for row in layout.rows if len(row) > place]):
                self._types[str(place)] = _REPEATING

    def parse(self, run: str) -> pa.Table:
        """Return the rows that end in this run."""
        layout, self._end = self._layout, "\n" + run[-64:]
        run = self._unfinished + run + "\n" * (not run.endswith("\n"))
        if self._is_spaced:
            sign, quote = re.escape(layout.separator), layout.quote
            run = re.sub(f"(?m)(^|{sign}) *((?:{quote}[^{quote}]*{quote}?)+)", r"\1\2", run)
        # This closes any open quote and makes its row too long, so Arrow hands that row back.
        ending = "…" + layout.quote + layout.separator * len(self._header)
        table, (*misfits, last) = self._read(run + ending)
        for row in misfits:
            self._pass_over(row, run)
        if UNDECODED in run and any(_has(table[place], UNDECODED).any() for place in self._places):
            raise wrong_encoding("the table")
        self._unfinished, lines = last.text.removesuffix(ending), run.count("\n")
        if len(table) < lines and layout.quote in run:
            self._refuse_swallowed_records(table, run)
        if self._header == [*layout.header, ""] and any(
            cell.strip() for cell in table[-1].unique().to_pylist()
        ):
            raise DataError("some rows have a value beyond the last title\n  help: add the title")
        self._line += lines - self._unfinished.count("\n")
        if len(self._unfinished) > _LONGEST_CELL:
            raise self._open_quote(0)
        return table

    def finish(self) -> list[str]:
        """Return a note on the comments; or raise, if the file's end is in doubt."""
        if self._unfinished:
            raise self._open_quote(0)
        if len(self._header) == 1 and re.search(r"\n[ \t]*\n\Z", self._end):
            raise DataError(
                "the one column ends with an empty line, which may or may not be a missing value\n"
                "  help: write NA there if it is, or else delete the line"
            )
        return [f"skipped {plural(self._comments, 'comment line')}"] if self._comments else []

    def _read(self, run: str) -> tuple[pa.Table, list[Any]]:
        """Return the rows that have a field for each title, and the others."""
        misfits: list[Any] = []

        def set_aside(row: Any) -> str:
            misfits.append(row)
            return "skip"

        # Arrow gets its own copy of the bytes: a thread of its that let go of a Python object
        # while the interpreter shut down would abort the process.
        content = pa.array([run]).buffers()[-1]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=list(self._types)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._layout.separator,
                quote_char=self._layout.quote,
                ignore_empty_lines=len(self._header) > 1,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=self._types, check_utf8=False),
        )
        return table, misfits

    def _pass_over(self, row: Any, run: str) -> None:
        """Raise an error unless a row of the wrong length is empty or a comment."""
        text, separator = row.text, self._layout.separator
        content = text.strip(f" \t{separator}")
        is_cell = separator in text.partition(" ")[0]  # as in #N/A,1
        if content.startswith("#") and not is_cell and "\n" not in text:
            self._comments += 1
        elif content not in ("", "```", "\x1a"):
            above = run.count("\n", 0, f"\n{run}".find(f"\n{text}\n"))
            if "\n" in text or text.count(self._layout.quote) % 2:
                raise self._open_quote(above)
            raise DataError(
                f"line {self._line + above + 1:,} has {plural(row.actual_columns, 'field')} and "
                f"the header has {len(self._header)}: {text.strip()[:80]!r}\n"
                f"  help: give every row all its fields, and {_how_to_quote(self._layout)}"
            )

    def _refuse_swallowed_records(self, table: pa.Table, run: str) -> None:
        """Two stray quotes make one cell of the lines between them, which are mostly whole rows."""
        separator, width = self._layout.separator, len(self._header)
        rows = table.filter(reduce(or_, (_has(column, "\n") for column in table.columns)))
        texts = pc.binary_join_element_wise(*(c.cast(pa.string()) for c in rows.columns), separator)
        for text in texts.to_pylist():
            signs = text if self._is_spaced else text.replace(f"{separator} ", " ")  # as in prose
            whole = [line.count(separator) == width - 1 for line in signs.split("\n") if line]
            if sum(whole) > max(1, 2 * len(whole) / 3):
                bare = run.replace(self._layout.quote, "")
                at = bare.find(text.replace(self._layout.quote, ""))
                raise self._open_quote(bare.count("\n", 0, max(at, 0)))

    def _open_quote(self, lines_above: int) -> DataError:
        return DataError(
            f"line {self._line + lines_above + 1:,}: a quote is left open\n"
            "  help: close it or delete it, or else the rows below would be lost"
        )


def _has(cells: pa.ChunkedArray, text: str) -> Mask:
    found: Mask = pc.match_substring(cells.cast(pa.string()), text).to_numpy()
    return found
