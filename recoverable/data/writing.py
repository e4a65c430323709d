"""Writing a table, a piece at a time, in the format that the file's name says."""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recoverable.data.reading.cells import MISSING_WORDS, PLAIN_NUMBER
from recoverable.support.errors import ModelError
from recoverable.support.files import STANDARD_INPUT, PathLike, refuse_overwriting, replacing

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": ",", "": ","}
_PARQUET = (".parquet", ".pq")
_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 4, file, 0),  # with no name or time inside
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
}
_ROWS_AT_ONCE = 2**16
_IDENTIFIER = r"^[-+]?0[0-9]|^[0-9]{16}"  # a number would lose its zeros or its last digits


def check_table_path(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse a name that is one of the `inputs`, or that says a format that is not written."""
    refuse_overwriting(path, inputs)
    kind, compression = _suffixes(path)
    if kind not in _SEPARATORS and (kind not in _PARQUET or compression):
        raise ModelError(
            "a table is not written in this format",
            "end the name in .csv, .tsv, .csv.gz or .parquet",
            file=str(path),
        )


def write_table(
    path: PathLike, pieces: Iterable[pa.Table | pd.DataFrame], inputs: Iterable[object] = ()
) -> None:
    """Write one or more pieces below one another: all of them, or nothing. `-` is standard output.

    They have the same columns. In text a null is `NA`. In Parquet, a column of text that holds
    only numbers and blanks in the first piece is stored as numbers.
    """
    check_table_path(path, inputs)
    kind, compression = _suffixes(path)
    tables = map(_as_table, pieces)
    if path == STANDARD_INPUT:
        sys.stdout.buffer.writelines(_as_text(tables, ","))
        return
    with replacing(path) as scratch, scratch.open("wb") as file:
        if kind in _PARQUET:
            _write_parquet(file, tables, path)
        else:
            with _COMPRESSORS[compression](file) if compression else file as stream:
                stream.writelines(_as_text(tables, _SEPARATORS[kind]))


def with_numbers(table: pa.Table) -> pa.Table:
    """Return the table with numbers in place of each column of text that holds only those."""
    columns = [_stored(column, _stored_type(column)) for column in table.columns]
    return pa.table(columns, table.column_names)


def _suffixes(path: PathLike) -> tuple[str, str]:
    """Return the suffixes of the format and of the compression."""
    name = Path(Path(path).name.lower())
    if name.suffix in _COMPRESSORS:
        return Path(name.stem).suffix, name.suffix
    return name.suffix, ""


def _as_table(piece: pa.Table | pd.DataFrame) -> pa.Table:
    if not isinstance(piece, pd.DataFrame):
        return piece
    columns = [pa.array(column, from_pandas=True) for _, column in piece.items()]
    return pa.table(columns, list(map(str, piece.columns)))


def _as_text(tables: Iterable[pa.Table], separator: str) -> Iterator[bytes]:
    for number, table in enumerate(tables):
        if not number:
            titles = _fields(pa.array(table.column_names, pa.string()), separator)
            yield (separator.join(titles.to_pylist()) + "\n").encode()
        for batch in table.to_batches(_ROWS_AT_ONCE):
            fields = [_fields(column, separator) for column in batch.columns]
            lines = pc.binary_join_element_wise(*fields, separator).to_pylist()
            yield "\n".join([*lines, ""]).encode()


def _fields(column: pa.Array, separator: str) -> pa.Array:
    """Return the cells as text, quoted where they need it.

    A spreadsheet would run a cell that starts like a formula, but not after a space.
    """
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.string()).fill_null("NA")
    cells = column.cast(pa.string()).fill_null("NA").dictionary_encode()
    texts = cells.dictionary
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, "^[=+@-]"),
        pc.match_substring_regex(texts, r"^[+-][\d.,]*([eE][+-]?\d+)?$"),
    )
    texts = pc.if_else(is_formula, pc.binary_join_element_wise(" ", texts, ""), texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    needs_quotes = pc.match_substring_regex(texts, f'["\r\n{separator}]')
    return pc.if_else(needs_quotes, quoted, texts).take(cells.indices)


def _write_parquet(file: BinaryIO, tables: Iterator[pa.Table], path: PathLike) -> None:
    import pyarrow.parquet

    first = next(tables)
    if len(set(first.column_names)) < first.num_columns:
        raise ModelError("Parquet cannot hold two columns of one name", "use .csv", file=str(path))
    schema = pa.schema(zip(first.column_names, map(_stored_type, first.columns), strict=True))
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for table in chain([first], tables):
            writer.write_table(
                pa.table(list(map(_stored, table.columns, schema.types)), schema=schema)
            )


def _stored_type(column: pa.ChunkedArray) -> pa.DataType:
    if not _is_text(column):
        return column.type
    texts = pc.unique(_with_nulls(column)).drop_null()
    are_numbers = pc.and_not(
        pc.match_substring_regex(texts, PLAIN_NUMBER), pc.match_substring_regex(texts, _IDENTIFIER)
    )
    return pa.float64() if pc.all(are_numbers).as_py() else pa.string()


def _stored(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    return (_with_nulls(column) if _is_text(column) and kind != pa.string() else column).cast(kind)


def _is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _with_nulls(column: pa.ChunkedArray) -> pa.ChunkedArray:
    texts = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.match_substring_regex(texts, MISSING_WORDS, ignore_case=True), None, texts)
