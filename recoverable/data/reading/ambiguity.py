"""Spellings that can be read in two ways."""

import re
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from recoverable.data.reading import cells as spelling
from recoverable.data.sample import MOST_NUMERIC_LEVELS
from recoverable.model.names import quote
from recoverable.support.errors import DataError

_PLAIN_NUMBER = re.compile(spelling.PLAIN_NUMBER)
_GENOTYPE = re.compile(r"(?:([^\W\d])/?\1)+")  # AA, Aa and aa, once folded
_CODE = re.compile(r"0\d|\d{17}")  # a leading zero, or more digits than a number keeps


class DecimalMark:
    """Finds whether a column's mark is a point or a comma. `comma` is what the file suggests."""

    def __init__(self, name: str, comma: bool | None, is_point: bool) -> None:
        self._name, self._comma, self.is_point = name, comma, is_point
        self._doubtful = ""
        self._looks_grouped = False

    def watch(self, numbers: pa.Array) -> None:
        """Note what these plain numbers show about the decimal mark."""
        has_point = pc.match_substring(numbers, ".")
        if not len(pointed := pc.utf8_trim_whitespace(numbers.filter(has_point))):
            return
        self.is_point = not pc.all(
            pc.match_substring_regex(pointed, spelling.POINT_OR_THOUSANDS)
        ).as_py()
        self._doubtful = self._doubtful or pointed[0].as_py()
        whole = pc.utf8_trim_whitespace(numbers.filter(pc.invert(has_point))).cast(pa.float64())
        largest = pc.max(pc.abs(whole)).as_py() if len(whole) else -1
        # Who writes three decimals even for 1.200 does so for 95 too.
        least = 0 if pc.any(pc.ends_with(pointed, "0")).as_py() else 100
        self._looks_grouped |= least <= largest < 1000

    def is_comma(self, words: Iterable[str]) -> bool:
        """Say whether the decimal mark is a comma. Raise an error if the cells leave it open."""
        found = {word: spelling.readings(word) for word in words if "," in word}
        by_point = self.is_point or any(b is None and a for a, b in found.values())
        by_comma = any(a is None and b is not None for a, b in found.values())
        comma = by_comma or (bool(self._comma) and not by_point)
        doubtful = [word for word, (a, b) in found.items() if a is not None and b is not None]
        if comma == by_point and doubtful:
            example = doubtful[0]
        elif (
            self._doubtful
            and not self.is_point
            and (comma or self._comma is None or self._looks_grouped)
        ):
            example = self._doubtful
        else:
            return comma
        raise DataError(
            f"column {quote(self._name)} has {example}, whose mark may set off decimals or "
            "thousands\n  help: save the numbers with no thousands separator; or, if it is a "
            "decimal point, write one of them with a fourth decimal"
        )


def is_spelling_telling(text: str) -> bool:
    """Say whether another letter case, or another count of zeros, may be another level."""
    return bool(_GENOTYPE.fullmatch(text.casefold()) or _CODE.match(text))


def alike_spellings(texts: Sequence[str], are_classes: bool) -> tuple[list[str], list[str]]:
    """Return some texts that would be read as one level, and some for which that may well be
    wrong.
    """
    levels: dict[str | float, list[str]] = {}
    for text in texts:
        if _PLAIN_NUMBER.match(text):
            levels.setdefault(float(text), []).append(text)
        elif not spelling.means_missing(text):
            levels.setdefault(spelling.folded(text), []).append(text)
    are_classes |= len(levels) <= MOST_NUMERIC_LEVELS

    def is_doubtful(key: str | float, found: list[str]) -> bool:
        if isinstance(key, str):
            return bool(_GENOTYPE.fullmatch(key)) or len(levels) == len(key) == 1
        return any(map(_CODE.match, found)) or (
            are_classes and not key.is_integer() and len({text.lstrip("+0") for text in found}) > 1
        )

    alike = {key: found for key, found in levels.items() if len(found) > 1}
    doubtful = [found for key, found in alike.items() if is_doubtful(key, found)]
    return (doubtful or [*alike.values(), []])[0], (doubtful or [[]])[0]
