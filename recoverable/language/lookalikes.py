"""Nodes that look like indicators. Taken for variables, they make everything seem observed."""

import re
from collections.abc import Collection, Iterable, Mapping

from recoverable.language.statements import Says, Statement
from recoverable.model.names import INDICATOR_PREFIX, quote
from recoverable.support.errors import ModelError

_MARK = r"(?:missingness|missing|miss|mis|observed|obs|na|r|m)"
_MARKED = re.compile(rf"{_MARK}[_. ](.+)|(.+?)[_. ]{_MARK}", re.IGNORECASE)
_JOINED = re.compile(r"[RrM]([A-Z].*|[a-z]\d?)")
_PREFIXED = re.compile(r"[RrM]_.*|(?i:missingness)")
_BARE_WORD = re.compile(r"[Rr]\d*|(?i:missing)")


def refuse_lookalikes(
    nodes: Iterable[str],
    statements: Iterable[Statement],
    settled: Collection[str],
    labels: Mapping[str, str] | None = None,
    is_native: bool = False,
) -> None:
    """Refuse a node that looks like an indicator, unless its role is `settled`.

    `labels` are what a drawing shows in place of the names.
    """
    shown = {name: (labels or {}).get(name, name) for name in nodes}
    folded = {text.casefold(): name for name in nodes for text in (shown[name], name)}
    # A bare R is as often rain or region, and those cause something.
    causes = {
        name
        for s in statements
        if (s.says is Says.CAUSES and not all(map(_BARE_WORD.fullmatch, s.others))) or s.steps
        for name in s.names
    }
    for name in nodes:
        for text in () if name in settled else dict.fromkeys([name, shown[name]]):
            if looks_like_indicator(text, folded) and not (
                name in causes and _BARE_WORD.fullmatch(text)
            ):
                raise _unmapped(name, _stem(text, folded), is_native)


def _unmapped(name: str, stem: str | None, is_native: bool) -> ModelError:
    mapping = f"--indicator {quote(name)}={quote(stem or 'VARIABLE')}"
    hint = f"pass {mapping} if it is one, or `--ordinary {quote(name)}` if it is not"
    if is_native:
        own = quote(INDICATOR_PREFIX + (stem or "VARIABLE"))
        hint = (
            f"if it is one, call it {own} or pass {mapping}; "
            f"if it is not, add the line: variable {quote(name)}"
        )
    message = f"{quote(name)} looks like an indicator of missingness, and is not mapped"
    return ModelError(message, hint, word=name)


def looks_like_indicator(name: str, folded: Mapping[str, str]) -> bool:
    """Say whether the name looks like an indicator's.

    `folded` maps the graph's names, without case, to themselves.
    """
    return bool(_stem(name, folded) or _PREFIXED.fullmatch(name) or _BARE_WORD.fullmatch(name))


def _stem(name: str, folded: Mapping[str, str]) -> str | None:
    found = _MARKED.fullmatch(name) or _JOINED.fullmatch(name)
    return found and folded.get(found[found.lastindex or 0].casefold())
