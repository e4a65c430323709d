"""How names are spelled, quoted and checked."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from recoverable.support.errors import ModelError
from recoverable.support.limits import MAX_NAME_LENGTH
from recoverable.support.wording import abridged

# The two halves of NAME in grammar/model.lark.
BARE = r"[\w.\u0300-\u1dff\u3099\u309a]+"
QUOTED = r'"(?:[^"\\]|\\.)*"|“[^”]*”'
INDICATOR_PREFIX = "M_"

_is_bare = re.compile(BARE).fullmatch


@lru_cache(maxsize=1 << 16)
def quote(name: str) -> str:
    """Return a name or a level as the model language writes it: in quotes only if it needs them."""
    return name if _is_bare(name) else always_quote(name)


def always_quote(name: str) -> str:
    """Return the name in quotes, whether or not it needs them."""
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquote(written: str) -> str:
    """Return the name that a bare or quoted word stands for."""
    if written[0] == '"':
        return re.sub(r'\\(["\\])', r"\1", written[1:-1])
    return written[1:-1] if written[0] == "“" else written


def split_names(text: str) -> tuple[str, ...]:
    """Return the names or levels in a list with commas, where quotes are needed only around a
    comma.
    """
    items = re.findall(rf"\s*((?:{QUOTED})(?=\s*(?:,|$))|[^,]*[^,\s])", text)
    return tuple(unquote(item) if re.fullmatch(QUOTED, item) else item for item in items)


def listed(names: Iterable[str]) -> str:
    """Return the names with commas between, each in quotes if it needs them."""
    return ", ".join(map(quote, names))


def at_levels(levels: Mapping[str, str], between: str = ", ") -> str:
    """Return the names at their levels, which may be classes of numbers.

    >>> at_levels({"Arm": "a", "Age": ">=50", "Dose": "[2,4)"})
    'Arm=a, Age>=50, Dose in [2,4)'
    """
    signs = {"<": "", ">": "", "[": " in ", "(": " in "}
    return between.join(quote(n) + signs.get(level[:1], "=") + level for n, level in levels.items())


def arrow(cause: str, effect: str) -> str:
    """Return an edge as the model language writes it."""
    return f"{quote(cause)} -> {quote(effect)}"


def common_cause(group: Iterable[str]) -> str:
    """Return the statement that gives these names a hidden common cause."""
    names = list(group)
    return " <-> ".join(map(quote, names)) if len(names) == 2 else f"associated {listed(names)}"


def check_text(text: str, what: str) -> None:
    """Refuse a name or a level that could not be told from another in print."""
    if not text.isprintable():
        raise ModelError(
            f"the {what} {quote(text)} holds a control or invisible character",
            "remove it",
            word=text,
        )
    if not text or text != text.strip():
        fault = "starts or ends with a space" if text else "is empty"
        raise ModelError(f"the {what} {quote(text)} {fault}", "spell it without", word=text)
    if len(text) > MAX_NAME_LENGTH:
        raise ModelError(
            f"a {what} may have at most {MAX_NAME_LENGTH} characters", "shorten it", word=text
        )


def check_name(name: str) -> None:
    """Refuse a name that an answer would confuse with a proxy, a value or a confounder."""
    check_text(name, "name")
    if name.endswith("*"):
        raise proxy_error(name[:-1], name)
    for sign, meaning in (("=", "gives a value"), ("<->", "names a confounder")):
        if sign in name:
            raise ModelError(
                f"the name {quote(name)} holds {sign}, which {meaning} in an answer",
                f"rename it, for instance to {quote(name.replace(sign, '_'))}",
                word=name,
            )


def proxy_error(variable: str, word: str | None = None) -> ModelError:
    """Return the error for a proxy that stands where it may not."""
    return ModelError(
        f"{quote(variable)}* is a proxy, and a proxy has no causes of its own",
        f"it is a function of {quote(variable)} and {quote(INDICATOR_PREFIX + variable)}: "
        f"write one of those. As a cause it takes no quotes: {quote(variable)}* -> Y",
        word=word,
    )


def suggestion(name: str, known: Iterable[str], spelling: Mapping[str, str] | None = None) -> str:
    """Return help for a name that is not among those known, each shown by its `spelling`
    if given.
    """
    from difflib import get_close_matches

    folded = {other.casefold(): spelling[other] if spelling else other for other in known}
    if close := get_close_matches(name.casefold(), folded, n=1):
        return f"did you mean {quote(folded[close[0]])}?"
    return f"known: {abridged(map(quote, folded.values()), 12) or 'none'}"
