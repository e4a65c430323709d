"""DataFrames, workbooks and the files of statistics programs."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from recoverable.data.reading.delimited import read_delimited
from recoverable.data.reading.header import wrong_encoding
from recoverable.data.reading.options import ReadingOptions
from recoverable.data.reading.table import (
    Data,
    RawTable,
    Stored,
    cell_text,
    seldom_repeat,
)
from recoverable.data.reading.workbooks import read_workbook
from recoverable.support.errors import DataError
from recoverable.support.files import standard_input
from recoverable.support.progress import StageProgress

_BLANK = pa.array([""], pa.string())
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_STATISTICS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_COMPRESSED: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


@contextmanager
def blamed_on(data: Data) -> Iterator[None]:
    """Put the file's name before any `DataError` that the block raises."""
    try:
        yield
    except DataError as error:
        where = f"{os.fspath(data)}: " if isinstance(data, str | os.PathLike) else ""
        raise DataError(f"{where}{error}") from None


@contextmanager
def open_table(
    data: Data, names: Collection[str], options: ReadingOptions, progress: StageProgress
) -> Iterator[RawTable]:
    """Yield the table in `data` that has the columns `names`. A path's extension gives its
    format.
    """
    if isinstance(data, pd.DataFrame):
        yield _from_frame(data)
        return
    if not isinstance(data, str | os.PathLike):
        raise DataError(f"data must be a path or a pandas DataFrame, not {type(data).__name__}")
    path, sheet, encoding = Path(data), options.get("sheet"), options.get("encoding")
    suffix = path.suffix.lower()
    if sheet is not None and suffix not in WORKBOOKS:
        raise DataError("--sheet: this is not a workbook")
    is_text = suffix not in {*WORKBOOKS, *_STATISTICS, ".parquet", ".pq"}
    if not is_text and (options.get("separator") or options.get("row_names")):
        raise DataError("--separator and --row-names are for delimited text, which this is not")
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise DataError(
            f"--encoding: {encoding!r} is unknown\n  help: try cp1252 or cp1251"
        ) from None
    try:
        with ExitStack() as stack:
            if str(data) == "-":
                file: BinaryIO = standard_input()
            else:
                file = stack.enter_context(_COMPRESSED.get(suffix, _open_plain)(path))
            if str(data) == "-" or not file.seekable():
                file = io.BytesIO(file.read())
            if suffix in WORKBOOKS:
                yield read_workbook(_reader("python_calamine"), file, names, sheet)
            elif suffix in _STATISTICS:
                yield _from_statistics(path, encoding)
            elif suffix in (".parquet", ".pq"):
                yield _from_parquet(stack.enter_context(pa.OSFile(str(path))), progress)
            else:
                yield read_delimited(file, names, options, progress)
    except (
        OSError,
        EOFError,
        UnicodeError,
        lzma.LZMAError,
        zlib.error,
        pa.ArrowException,
    ) as error:
        raise DataError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _open_plain(path: Path) -> BinaryIO:
    return path.open("rb")


def _from_frame(frame: pd.DataFrame) -> RawTable:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    types = dict(enumerate(frame.dtypes))
    return RawTable(
        [str(title) for title in frame.columns],
        lambda places: iter([{p: _series_cells(frame.iloc[:, p]) for p in places}]),
        typed=True,
        stored={p: Stored.NUMBERS if t.kind in "iuf" else Stored.OBJECTS for p, t in types.items()},
        order={
            place: [cell_text(level) for level in dtype.categories]
            for place, dtype in types.items()
            if isinstance(dtype, pd.CategoricalDtype)
        },
    )


def _series_cells(series: "pd.Series[Any]") -> pa.Array:
    if series.dtype == np.float64 and seldom_repeat(list(map(str, series.iloc[:100]))):
        numbers = pa.array(series.to_numpy(), from_pandas=True)  # too many to be spelled out
        return pa.DictionaryArray.from_arrays(np.arange(len(series), dtype=np.int32), numbers)
    try:
        indices, values = pd.factorize(series)
    except TypeError:
        raise DataError(f"column {series.name} holds lists or other containers") from None
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf":
        texts = pa.array(values.to_numpy()).cast(pa.string())
    else:
        texts = pa.array([cell_text(value) for value in values], pa.string())
    if (blank := indices < 0).any():
        indices, texts = np.where(blank, len(texts), indices), pa.concat_arrays([texts, _BLANK])
    return pa.DictionaryArray.from_arrays(indices, texts)


def _from_parquet(file: pa.NativeFile, progress: StageProgress) -> RawTable:
    import pyarrow.parquet

    parquet = pyarrow.parquet.ParquetFile(file)
    header = parquet.schema_arrow.names

    def blocks(places: Sequence[int]) -> Iterator[Mapping[int, pa.Array]]:
        done = 0
        for batch in parquet.iter_batches(2**18, columns=[header[place] for place in places]):
            yield {place: batch[header[place]].cast(pa.string()) for place in places}
            progress(done := done + len(batch), parquet.metadata.num_rows)

    stored = {
        place: Stored.STRINGS if "string" in str(kind) else Stored.NUMBERS
        for place, kind in enumerate(parquet.schema_arrow.types)
    }
    return RawTable(header, blocks, typed=True, stored=stored)


def _reader(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise DataError(
            f"this format needs a further library\n  help: pip install {module.replace('_', '-')}"
        ) from None


def _from_statistics(path: Path, encoding: str | None) -> RawTable:
    """User-defined missing values, such as Stata's `.a`, arrive as blanks."""
    pyreadstat = _reader("pyreadstat")

    def read(**options: Any) -> Any:
        if encoding and path.suffix.lower() != ".por":
            options["encoding"] = codecs.lookup(encoding).name
        try:
            return getattr(pyreadstat, _STATISTICS[path.suffix.lower()])(str(path), **options)
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            OverflowError,
            ValueError,
        ) as error:
            if isinstance(error, UnicodeError) or "encoding" in str(error):
                raise wrong_encoding("the file") from None
            raise DataError(f"cannot be read as a {path.suffix} file: {error}") from None

    about = read(metadataonly=True)[1]
    header, types = about.column_names, about.readstat_variable_types

    def blocks(places: Sequence[int]) -> Iterator[Mapping[int, pa.Array]]:
        frame = read(usecols=[header[place] for place in places])[0]
        # Single precision has its own shortest digits: 5.7, not 5.699999809265137.
        singles = [
            name for name in frame if types[name] == "float" and frame[name].dtype.kind == "f"
        ]
        frame = frame.astype(dict.fromkeys(singles, np.float32))
        yield {place: _series_cells(frame[header[place]]) for place in places}

    labels = about.variable_value_labels
    return RawTable(
        header,
        blocks,
        typed=True,
        stored={
            p: Stored.STRINGS if types[n] == "string" else Stored.NUMBERS
            for p, n in enumerate(header)
        },
        labels={
            place: {cell_text(code): label for code, label in labels[name].items() if label.strip()}
            for place, name in enumerate(header)
            if name in labels
        },
    )
