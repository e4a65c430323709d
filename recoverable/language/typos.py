"""Names that are probably slips of the hand, found in time linear in their number."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from recoverable.model.names import INDICATOR_PREFIX, listed, quote
from recoverable.support.errors import ModelError

_has_letters_enough = re.compile(r"(?:[\W\d_]*[^\W\d_]){3}").match
_MOST_ALIKE = 64  # names one letter apart beyond this many are a series, not a slip


def refuse_typos(uses: Mapping[str, int], declared: Collection[str]) -> None:
    """Refuse a name that is probably a slip for another.

    `uses` counts how often each name stands in the model, in order of first use.
    """
    suspects = [name for name in uses if name not in declared]
    if not suspects:
        return
    # The likelier slip is the rarer name, and then the later one.
    suspects.reverse()
    suspects.sort(key=uses.__getitem__)
    if len(set(map(str.casefold, uses))) < len(uses):
        alike = defaultdict(list)
        for name in uses:
            alike[name.casefold()].append(name)
        for name in suspects:
            for other in alike[name.casefold()][:2]:
                if other != name:
                    raise _slip(name, "differs only in case from", other, declared)
    lonely = [name for name in suspects if uses[name] == 1 and _has_letters_enough(name)]
    for name, other in _near_misses(lonely, uses):
        raise _slip(name, "stands only once, and is very like", other, declared)


def _slip(name: str, likeness: str, other: str, declared: Collection[str]) -> ModelError:
    both = listed(n for n in (name, other) if n not in declared)
    return ModelError(
        f"{quote(name)} {likeness} {quote(other)}",
        f"did you mean {quote(other)}? If they are two variables, add the line: variable {both}",
        word=name,
    )


def _near_misses(lonely: list[str], names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the pairs of names that are one edit apart.

    They are equal once at most one character is dropped from each.
    """
    shortened = {name: _shortenings(name) for name in lonely}
    wanted = set().union(*shortened.values())
    holders = defaultdict(list)
    for name in names if lonely else ():
        if _has_letters_enough(name) or len(name) == 2:
            for short in wanted & (shortened.get(name) or _shortenings(name)):
                holders[short].append(name)
    for name in lonely:
        others = {other for short in shortened[name] for other in holders[short][:_MOST_ALIKE]}
        for other in sorted(others):
            if other != name and is_near_miss(name, other):
                yield name, other


def _shortenings(name: str) -> set[str]:
    """Return the name, and each spelling with one character less.

    A digit is dropped only between letters: elsewhere it numbers a series.
    """
    name = name.lower()
    return {name} | {
        name[:i] + name[i + 1 :]
        for i, c in enumerate(name)
        if not c.isdigit() or (name[i - 1 : i].isalpha() and name[i + 1 : i + 2].isalpha())
    }


def is_near_miss(one: str, other: str) -> bool:
    """Say whether one letter is added, changed or swapped, and that is not how such names differ.

    `X1` and `X2`, `DrugA` and `DrugB`, `Age` and `Wage`, `Weight` and `Height` are not slips.
    """
    if one.startswith(INDICATOR_PREFIX) != other.startswith(INDICATOR_PREFIX):
        return False
    short, long = sorted((one, other), key=len)
    a, b = short.lower(), long.lower()
    if a == b or len(b) != len(long) or len(a) != len(short):
        return False
    at = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(a))
    if len(a) == len(b) and a[at : at + 2] == b[at : at + 2][::-1] and a[at + 2 :] == b[at + 2 :]:
        return b[at : at + 2].isalpha() and _is_spelled(b[at]) and not long.isupper()
    if len(long) < (7 if at == 0 else 4):
        return False
    if len(a) == len(b):
        changed = _is_inside_word(short, at) or _is_inside_word(long, at)
        return changed and a[at + 1 :] == b[at + 1 :]
    return a[at:] == b[at + 1 :] and (long[at] in "_.- " or _is_inside_word(long, at))


def _is_spelled(character: str) -> bool:
    """Say whether it is a letter of an alphabet. One ideograph for another is another word."""
    return character.lower() != character.upper()


def _is_inside_word(name: str, at: int) -> bool:
    """Say whether `name[at]` is a letter of a word, and not a tag such as the `a` of `Drug_a`."""
    before, letter, after = name[at - 1 : at], name[at], name[at + 1 : at + 2]
    if letter.isupper():
        return after.islower() or (before.isupper() and len(name) > 4)
    return _is_spelled(letter) and (before.isalpha() or after.islower())
