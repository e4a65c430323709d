"""Text, in any format that is read, to a `Model`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING
from unicodedata import normalize

from lark import UnexpectedInput

from recoverable.language.native import parse_query as parse_query
from recoverable.language.native import read_model
from recoverable.model.mgraph import Model
from recoverable.support.errors import ModelError
from recoverable.support.files import PathLike, display_name, file_identity, read_model_text
from recoverable.support.limits import MAX_CHARACTERS, MAX_LINES, too_large

if TYPE_CHECKING:
    from recoverable.language.formats.foreign import Indicators, Roles

_DATA_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".parquet", ".dta", ".sav", ".sas7bdat")
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff]")
# None of these can stand in the model language.
_COMMENTS = r"(?:\s+|#.*|//.*|/\*(?s:.*?)\*/)*+"
_BIF = _COMMENTS + r"network\b[^{}\n]*\s*\{"
_DAGITTY = (
    rf"(?i){_COMMENTS}(?:strict\s+)?(?:dag|digraph|pdag|graph|mag|pag)\b"
    r"\s*(?:[\w.]+|\"[^\"]*\")?\s*\{"
)
_DAGITTY_BODY = (
    r"(?m)^[ \t]*(?:bb=\"|(?:[\w.]+|\"[^\"\n]*\")[ \t]*"
    r"\[(?:exposure|outcome|latent|adjusted|selected|pos)[,=\]])"
)
_R_CALL = r"(?m)^[^#\"\n]*\b{}\("


def parse(
    text: str,
    *,
    indicators: Indicators | None = None,
    ordinary: Iterable[str] = (),
    missing_data: str | None = None,
    file: str | None = None,
) -> Model:
    """Return the model in a text: the model language, dagitty, DOT, a dosearch call or graph, or
    BIF.

    `indicators` maps nodes such as `R_Y` to the variables that they hide, and `missing_data` does
    the same in dosearch's syntax. `ordinary` names the nodes that only look like indicators.
    `file` is the name that errors show.

    >>> parse("dag { X -> Y X -> R_Y }", indicators={"R_Y": "Y"}).indicator_of
    {'Y': 'M_Y'}
    """
    try:
        text = _clean(text)
        reader = _foreign_reader(text)
        if reader is None and not (indicators or ordinary or missing_data):
            return _read_native(text, None, file)
        from recoverable.language.formats.foreign import read_roles

        return (reader or _read_native)(text, read_roles(indicators, ordinary, missing_data), file)
    except ModelError as error:
        error.file = file
        raise


def load(
    path: PathLike,
    *,
    indicators: Indicators | None = None,
    ordinary: Iterable[str] = (),
    missing_data: str | None = None,
) -> Model:
    """Return the model in a file, or on standard input if the path is `-`. See `parse`."""
    file = display_name(path)
    if file.lower().endswith(_DATA_SUFFIXES):
        raise ModelError("this is a table of data, not a model", "name the model first", file=file)
    text = read_model_text(path)
    return parse(
        text, indicators=indicators, ordinary=ordinary, missing_data=missing_data, file=file
    )


def as_model(model: Model | PathLike) -> Model:
    """Return the model itself, or the one in that file."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise ModelError(f"a {type(model).__name__} is not a model", "pass the model first")
    is_text = isinstance(model, str) and re.search(r"->|\n|^missing ", model)
    if is_text and not file_identity(model):
        raise ModelError("a string is the path of a model", "for its text, pass `parse(text)`")
    return load(model)


def _foreign_reader(text: str) -> Callable[[str, Roles, str | None], Model] | None:
    """Return the reader of another tool's format, if the text is in one.

    The tests for substrings spare most texts the regular expressions.
    """
    if "dosearch(" in text and re.search(_R_CALL.format("dosearch"), text):
        from recoverable.language.formats.dosearch import read_script

        return read_script
    if "{" in text and re.match(_BIF, text):
        from recoverable.language.formats.bif import read_bif

        return read_bif
    has_attributes = ("[" in text or "bb=" in text) and re.search(_DAGITTY_BODY, text)
    is_script = "dagitty(" in text and re.search(_R_CALL.format("dagitty"), text)
    if has_attributes or is_script or ("{" in text and re.match(_DAGITTY, text)):
        from recoverable.language.formats.dagitty import read_dagitty

        return read_dagitty
    return None


def _read_native(text: str, roles: Roles | None, file: str | None) -> Model:
    """Read the model language, or else the bare edges of dosearch or dagitty, which are much like
    it.
    """
    try:
        return read_model(text, file) if roles is None else _read_mapped(text, roles, file)
    except ModelError as error:
        if not isinstance(error.__context__, UnexpectedInput):
            raise
        from recoverable.language.formats.dagitty import is_bare_dagitty, read_dagitty
        from recoverable.language.formats.foreign import Roles

        if not is_bare_dagitty(text):
            raise
    return read_dagitty(text, roles or Roles(), file)


def _read_mapped(text: str, roles: Roles, file: str | None) -> Model:
    from recoverable.language.formats.dosearch import is_graph, read_graph
    from recoverable.language.formats.foreign import adopt, with_roles

    if roles.implied and is_graph(text):
        return adopt(read_graph(text), roles, file)
    return read_model(text, file, lambda statements: with_roles(statements, roles))


def _clean(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise too_large(MAX_CHARACTERS, "characters")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\u00a0", " ")
    if text.count("\n") > MAX_LINES:
        raise too_large(MAX_LINES, "lines")
    if found := _BINARY.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ModelError(f"not plain text: line {line} holds the control character {found[0]!a}")
    return normalize("NFC", text)
