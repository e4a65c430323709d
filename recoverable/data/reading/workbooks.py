"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, BinaryIO
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import pyarrow as pa

from recoverable.data.reading.header import MOST_ROWS_ABOVE, find_header
from recoverable.data.reading.table import RawTable, Stored, cell_text
from recoverable.model.names import suggestion
from recoverable.support.errors import DataError
from recoverable.support.wording import plural

# A program that cannot calculate stores no value, or 0. An empty string is a value.
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*>\s*<f\b[^<]*(?:</f>)?\s*'
    rb"(?:<v ?/>|<v></v>|<v>([^<]+)</v>)?\s*</c>"
)


def read_workbook(
    calamine: Any, file: BinaryIO, names: Collection[str], wanted: str | None
) -> RawTable:
    """Return the table on the `wanted` sheet, or else on the one that has the columns `names`."""
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        titles = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        if wanted is not None:
            titles = [title for title in titles if title.casefold() == str(wanted).casefold()]
            if not titles:
                hint = suggestion(str(wanted), book.sheet_names)
                raise DataError(f"--sheet: no sheet is named {wanted!r}\n  help: {hint}")
        sheets = {title: _sheet(calamine, book, title) for title in titles}
        values = {title: sheet.to_python() for title, (sheet, _) in sheets.items()}
    except calamine.CalamineError as error:
        raise DataError(f"cannot be read as a workbook: {error}") from None
    title, at = _choose(values, names)
    (sheet, merged), rows = sheets[title], values[title]
    header, columns = list(map(cell_text, rows[at])), list(zip(*rows[at + 1 :], strict=True))
    notes = [f"read the sheet {title!r}"] if sum(map(bool, values.values())) > 1 else []
    notes += [f"skipped {plural(at, 'row')} above the header"] if at else []

    def blocks(places: Sequence[int]) -> Iterator[Mapping[int, pa.Array]]:
        top, left = sheet.start
        used = {left + place: header[place] for place in places}
        for (first, start), (last, end) in merged:
            hit = [used[column] for column in range(start, end + 1) if column in used]
            if (
                hit
                and last > top + at
                and first >= top
                and start >= left
                and first - top < len(rows)
                and rows[first - top][start - left] != ""
            ):
                raise DataError(
                    f"row {first + 1:,} has merged cells under {hit[0]!r}, and all but one would "
                    "be read as blank\n  help: unmerge them, and fill in each"
                )
        _refuse_uncalculated(file, title, used, top + at + 1)
        if columns:
            yield {
                p: pa.array(map(cell_text, cells), pa.string()) for p, cells in enumerate(columns)
            }

    numeric = [
        p for p, cells in enumerate(columns) if not any(isinstance(c, str) and c for c in cells)
    ]
    return RawTable(header, blocks, stored=dict.fromkeys(numeric, Stored.NUMBERS), notes=notes)


def _sheet(calamine: Any, book: Any, title: str) -> tuple[Any, Any]:
    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(title, load_merged_cells=False), []


def _choose(sheets: Mapping[str, list[list[Any]]], names: Collection[str]) -> tuple[str, int]:
    """The sheet that has most of `names`, and the row of its header."""
    found = {
        title: find_header([list(map(cell_text, row)) for row in rows[:MOST_ROWS_ABOVE]], names)
        for title, rows in sheets.items()
        if rows
    }
    if not found:
        raise DataError("the workbook is empty")
    most = max(matches for _, matches in found.values())
    best = [title for title, (_, matches) in found.items() if matches == most]
    if len(best) > 1 and (most or not names):
        raise DataError(
            f"the sheets {best[0]!r} and {best[1]!r} fit equally well\n"
            f"  help: name the one you mean, as with --sheet {best[0]!r}"
        )
    return best[0], found[best[0]][0]


def _refuse_uncalculated(file: BinaryIO, title: str, used: Mapping[int, str], first: int) -> None:
    if not is_zipfile(file) or "xl/workbook.xml" not in (archive := ZipFile(file)).namelist():
        return
    book, links = (archive.read(f"xl/{n}") for n in ("workbook.xml", "_rels/workbook.xml.rels"))
    sheet = next(
        e for e in ElementTree.fromstring(book).iterfind(".//{*}sheet") if e.get("name") == title
    )
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = next(e.attrib["Target"] for e in ElementTree.fromstring(links) if e.get("Id") == link)
    content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    formulas = [
        (f"{letters.decode()}{int(row)}", used[column], value)
        for letters, row, value in (_FORMULA.findall(content) if b"<f" in content else ())
        if (column := reduce(lambda n, letter: 26 * n + letter - 64, letters, 0) - 1) in used
        and int(row) > first
    ]
    is_stale = b'fullCalcOnLoad="1"' in book and all(value in (b"", b"0") for *_, value in formulas)
    for cell, name, value in formulas:
        if is_stale or not value:
            raise DataError(
                f"cell {cell}, under {name!r}, is a formula with no stored value\n"
                "  help: open the workbook in a spreadsheet program, and save it"
            )
