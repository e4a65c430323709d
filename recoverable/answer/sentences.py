"""Sentences about a model, with its names set in the notation of the formulas beside them."""

import re
from collections.abc import Mapping
from functools import partial

from recoverable.formula.notation import Notation
from recoverable.model.mgraph import Model
from recoverable.model.names import QUOTED, unquote
from recoverable.show import blocks as b

_WORD = r"[\w\u0300-\u1dff\u3099\u309a]+"
_NAME = rf"(?:{QUOTED}|{_WORD}(?:\.{_WORD})*)"
_TOKEN = re.compile(rf"(?P<name>{_NAME})(?P<proxy>\*)?(?:=(?P<value>-?{_NAME}))?")
# "A" is a variable's name far more often than the article, which only opens a reason's label.
_ARTICLE = re.compile(r"A (?:[\w-]+ ?){1,2}:|A (?:hidden cause|chain of)")


def in_notation(sentence: str, model: Model, responses: Mapping[str, str]) -> tuple[b.Inline, ...]:
    """Return the sentence with each node's name, and any value that it is given, as mathematics.

    `responses` renames indicators, as `printer.response_names` does.
    """
    parts: list[b.Inline] = []
    done = 0
    for found in _TOKEN.finditer(sentence):
        name, value = unquote(found["name"]), found["value"] and unquote(found["value"])
        before, after = sentence[done : found.start()], sentence[found.end() : found.end() + 4]
        if found[0] == "P" and after.startswith("("):
            parts += [before, b.Math(lambda _: "P")]
        elif name in model.graph and not _ARTICLE.match(sentence, found.start()):
            if name in responses and not value and (before == " => " or after == " => "):
                value = "true"  # `=>` speaks of blanks, at which a response indicator is 0
            spell = partial(node_text, name, bool(found["proxy"]), value, responses)
            parts += [before, b.Math(spell)]
        else:
            continue
        done = found.end()
    return (*parts, sentence[done:])


def as_mathematics(query: str, model: Model, responses: Mapping[str, str]) -> b.Math:
    """Return the text of a query as one piece of mathematics."""

    def spell(notation: Notation) -> str:
        parts = in_notation(query, model, responses)
        return "".join(
            part.spell(notation) if isinstance(part, b.Math) else notation.signs(str(part))
            for part in parts
        )

    return b.Math(spell)


def node_text(
    name: str, is_proxy: bool, value: str | None, responses: Mapping[str, str], notation: Notation
) -> str:
    """Return `name`, or `name=value`, in the notation and the convention."""
    written = notation.name(responses.get(name, name), proxy=is_proxy)
    if value is None:
        return written
    return written + notation.equals + level_text(name, value, responses, notation)


def level_text(name: str, level: str, responses: Mapping[str, str], notation: Notation) -> str:
    """Return a level of the node `name`. A response indicator is 1 where `M_V` is false."""
    return "01"[level == "false"] if name in responses else notation.level(level)
