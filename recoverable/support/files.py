"""Reading and writing whole files."""

import gzip
import os
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISREG
from typing import Any, BinaryIO, TextIO
from weakref import WeakSet

from recoverable.support.errors import ModelError
from recoverable.support.limits import MAX_CHARACTERS, too_large

PathLike = str | os.PathLike[str]
STANDARD_INPUT = "-"

_taken: WeakSet[TextIO] = WeakSet()


def standard_input() -> BinaryIO:
    """Return standard input as bytes, once.

    A second reader would find it empty, and blame the file.
    """
    if sys.stdin is None or sys.stdin.closed:
        raise ModelError("standard input is closed", "name a file in place of -")
    if sys.stdin in _taken:
        raise ModelError("standard input can be read only once", "name a file for all but one -")
    _taken.add(sys.stdin)
    return sys.stdin.buffer


def display_name(path: PathLike) -> str:
    """Return the name by which messages call a file."""
    return "<stdin>" if path == STANDARD_INPUT else os.fspath(path)


def read_model_text(path: PathLike) -> str:
    """Return the text of a model file, or of standard input for `-`."""
    try:
        if path == STANDARD_INPUT:
            content = standard_input().read(MAX_CHARACTERS + 1)
        else:
            opener = gzip.open if os.fspath(path).lower().endswith(".gz") else open
            with opener(path, "rb") as stream:
                content = stream.read(MAX_CHARACTERS + 1)
        if len(content) <= MAX_CHARACTERS:
            return content.decode("utf-8")
        error = too_large(MAX_CHARACTERS, "bytes")
    except OSError as failure:
        error = ModelError(f"cannot read it: {failure.strerror or failure}")
    except (EOFError, zlib.error):
        error = ModelError("cannot read it: the gzip file is damaged")
    except UnicodeDecodeError:
        error = ModelError("not UTF-8 text", "a model is a plain text file, saved as UTF-8")
    error.file = display_name(path)
    raise error


def input_files(model: object, data: object, options: Mapping[str, Any]) -> tuple[PathLike, ...]:
    """Return every file that a command reads, given its model or models, its data and its options.

    Each of them may be a path, an object that is no file, or a list or a dict of those.
    """

    def paths(source: object) -> Iterator[PathLike]:
        if isinstance(source, str | os.PathLike):
            yield source
        elif isinstance(source, list | tuple | Mapping):
            for part in source.values() if isinstance(source, Mapping) else source:
                yield from paths(part)
        elif isinstance(file := getattr(source, "file", None), str):
            yield file

    found = paths([model, data, options.get("population")])
    return tuple(found)


def refuse_overwriting(path: PathLike, inputs: Iterable[object]) -> None:
    """Raise if `path` is one of the `inputs`; those that are not paths are passed over."""
    if (
        path != STANDARD_INPUT
        and (target := file_identity(path))
        and target in map(file_identity, inputs)
    ):
        raise ModelError("this is an input", "write to another file", file=os.fspath(path))


def file_identity(source: object) -> tuple[int, int] | None:
    """Return what tells a regular file from all others, under any of its names."""
    if not isinstance(source, str | os.PathLike):
        return None
    try:
        is_piped = source in (STANDARD_INPUT, display_name(STANDARD_INPUT))
        status = os.fstat(0) if is_piped else Path(source).stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if S_ISREG(status.st_mode) else None


def require_suffix(path: PathLike, suffix: str, what: str) -> None:
    """Refuse a name that says another format, as the name of a table of data would."""
    if Path(path).suffix.lower() != suffix:
        raise ModelError(f"this is written as {what}", f"end the name in {suffix}", file=str(path))


@contextmanager
def replacing(path: PathLike, inputs: Iterable[object] = ()) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that replaces `path` if the block ends well."""
    refuse_overwriting(path, inputs)
    if Path(path).exists() and not Path(path).is_file() and not Path(path).is_dir():
        yield Path(path)  # a pipe or a device is written to, never replaced
        return
    target = Path(path).resolve()
    scratch = target.parent / f".{os.urandom(6).hex()}.{target.name}"
    try:
        yield scratch
        if target.is_file():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        message = f"cannot write it: {error.strerror or error}"
        raise ModelError(message, file=os.fspath(path)) from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_atomically(path: PathLike, content: str | bytes, inputs: Iterable[object] = ()) -> None:
    """Write the whole file or leave it as it was. None of the paths in `inputs` is overwritten."""
    with replacing(path, inputs) as scratch:
        scratch.write_bytes(content.encode("utf-8") if isinstance(content, str) else content)
