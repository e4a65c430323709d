"""Refuse a text that is surely past the limits, in far less time than parsing it would take."""

import re

from recoverable.language.statements import STATEMENT_WORDS
from recoverable.model.names import BARE, INDICATOR_PREFIX
from recoverable.support import limits

_SHORT = 100_000  # characters
# A quote that is never closed matches too, or each one would be scanned to the end of its line.
STRING = r'"(?:[^"\\\n]|\\.)*+"?|“[^”\n]*+”?'
_KEYWORD = "|".join(
    [*STATEMENT_WORDS, "variables|latents|given|as|when|unless|at|random|strict|p?dag|(di)?graph"]
)


def screen(text: str, asides: str, spare: int = 0) -> None:
    """Refuse a text that is surely too large.

    `asides` matches the parts that name no node. `spare` nodes may turn out to be indicators.
    """
    if len(text) < _SHORT:
        return
    text = re.sub(f"({STRING})|{asides}", lambda found: found[1] or " ", text)
    signs = re.sub(STRING, "", text)
    if sum(map(signs.count, ("->", "<-", "=>", *"→←↔⇒"))) - signs.count("<->") > limits.MAX_EDGES:
        raise limits.too_large(limits.MAX_EDGES, "edges")
    words = re.findall(f"{BARE}|{STRING}", text)
    if len(words) > limits.MAX_WORDS:
        raise limits.too_large(limits.MAX_WORDS, "words")
    names = {word.strip('"“”') for word in set(words)}
    if len(names) <= limits.MAX_VARIABLES:
        return
    is_other = re.compile(rf"{INDICATOR_PREFIX}.*|.*<->.*|(?i:{_KEYWORD})").fullmatch
    spare += sum(word.lower() in ("as", "selection") for word in words)
    if sum(not is_other(name) for name in names) > limits.MAX_VARIABLES + spare:
        raise limits.too_large(limits.MAX_VARIABLES, "variables")
