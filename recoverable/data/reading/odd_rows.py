"""Headers, notes and totals, told from records by what is usual in each column."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from math import isclose
from typing import NamedTuple

from recoverable.data.reading.cells import (
    as_number,
    folded,
    is_class_of_numbers,
    means_missing,
    tidy,
)
from recoverable.data.sample import Column
from recoverable.model.names import quote
from recoverable.support.errors import DataError

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|(?P<of>\S+ total)|"
    r"(?P<mean>mean|average|median|sd|min|max|count|all|overall)) ?:?"
)
_REMARK = re.compile(r"^[*†#(]\s*\w|:\s|[:?]$|\w ?= ?\w")
_FEWEST_ROWS = 10
_SHORT = 10  # letters, which a rare level may well have


class JudgedRow(NamedTuple):
    cells: Sequence[str]
    follows_a_gap: bool


def refuse_odd_rows(rows: Sequence[JudgedRow], declared: Sequence[Collection[str] | None]) -> None:
    """Raise an error if a row looks like a header, a note or a summary.

    `rows` are those at the two ends of the table, and any between them that stand out.

    `declared` has the levels of each column that is read, and None for the others.
    """
    if len(rows) < 3:
        return
    cells = [row.cells for row in rows]
    profiles = [_Profile(*pair) for pair in zip(zip(*cells, strict=True), declared, strict=True)]
    if totals := _totals(cells, profiles):
        raise _odd_row(totals, "seems to hold totals")
    has_key = declared[0] is None and _is_key([row[0] for row in cells])
    is_unfit, last = False, len(rows) - 1
    for place, (row, follows_a_gap) in enumerate(rows):
        odd = [profile.oddness(cell) for profile, cell in zip(profiles, row, strict=True)]
        misfits, follows_one = odd.count(1) + odd.count(2), is_unfit
        is_unfit = misfits > 2 * odd.count(0)
        if place == 0:
            is_odd = is_unfit and (2 in odd or misfits > 1)
        elif place == last:
            is_odd = is_unfit and (2 in odd or follows_one or follows_a_gap)
        else:
            is_odd = is_unfit and (follows_a_gap or (2 in odd and misfits > 1))
        if (len(row) == 1 or len(rows) < _FEWEST_ROWS) and not any(map(_REMARK.search, row)):
            is_odd = False  # a rare answer looks just the same
        is_labelled = (
            odd[0] == 2 and profiles[0].is_numeric and not re.search(r"^\S*\d\S*$", row[0])
        )
        lacks_key = has_key and (is_labelled or not row[0].strip())
        if is_odd or (lacks_key and (misfits or place == last)):
            fault = "a second header" if place == 0 else "a note or a summary"
            raise _odd_row(row, f"seems to be {fault}")
        if is_labelled and not profiles[0].blanks and place in (0, last):
            raise _odd_row(row, "seems to be a header or a summary")


def refuse_sum(name: str, column: Column) -> None:
    """Raise an error if the last number is the sum of those above, as a total is."""
    if column.labels or column.numbers is None or not column.size or column.codes[-1] < 0:
        return
    last = column.numbers[column.codes[-1]]
    is_extreme = last in (column.numbers.max(), column.numbers.min())
    if is_extreme and column.codes[-1] not in column.codes[:-1]:
        above = column.values[:-1]
        above = above[abs(above) > 0]
        if (
            len(above) >= 5
            and abs(last) > abs(above).max()
            and isclose(above.sum(), last, rel_tol=1e-4)
        ):
            raise DataError(
                f"the last row seems to hold totals: its {quote(name)} is the sum of those above\n"
                "  help: delete it; or, if it is a record, move it up"
            )


class _Profile:
    """What is usual in a column, among the rows at the two ends of the table."""

    def __init__(self, cells: Sequence[str], declared: Collection[str] | None) -> None:
        self.counts: Counter[str] = Counter()
        self.numbers = self.blanks = 0
        for cell, count in Counter(cells).items():
            if as_number(cell) is not None or is_class_of_numbers(cell):
                self.numbers += count
            elif means_missing(tidy(cell)):
                self.blanks += count
            else:
                self.counts[folded(tidy(cell))] += count
        self.is_numeric = self.numbers >= max(3, 4 * self.counts.total())
        self.declared = set(map(folded, declared or ()))
        words, total = self.counts, self.counts.total()
        self._is_patterned = len(words) > 1 and (len(words) < total or len(words) > 6)
        self._remarks = list(filter(_REMARK.search, words))
        self._lengths, self._shapes = sorted(map(len, words)), Counter(map(_shape, words))
        # Good and Turing's chance of a new level
        self._has_few_new = list(words.values()).count(1) <= total / 10

    def oddness(self, cell: str) -> int | None:
        """0 if it fits, 1 if it is new, 2 if it is of another kind; None if it tells nothing."""
        word = folded(tidy(cell))
        if word not in self.counts:
            return None if means_missing(word) else 0
        if self.counts[word] > 1 or word in self.declared:
            return 0
        if self.is_numeric:
            return 2
        if self._is_patterned and self._is_unlike_the_others(word):
            return 2
        if self._has_few_new:
            return 1
        return 0 if self._shapes[_shape(word)] > 1 else None

    def _is_unlike_the_others(self, word: str) -> bool:
        is_remark = self._remarks == [word]
        is_long = len(word) > 2 * self._lengths[-2] and (len(word) > _SHORT or word.count(" ") > 1)
        return is_remark or is_long


def _is_key(cells: Sequence[str]) -> bool:
    """Whether they name the records: nearly all rows have one, and numbers go up."""
    filled = [cell for cell in cells if cell.strip()]
    numbers = [number for number in map(as_number, filled) if number is not None]
    is_distinct = len(set(filled)) >= max(_FEWEST_ROWS, 0.8 * len(cells))
    return is_distinct and numbers == sorted(numbers) and not any(n % 1 for n in numbers)


def _totals(rows: Sequence[Sequence[str]], profiles: Sequence[_Profile]) -> Sequence[str] | None:
    """Such a word is also a level, as in a total gastrectomy, so its row must be odd as well."""
    for place, profile in enumerate(profiles):
        for word in profile.counts.keys() - profile.declared:
            if not (match := _TOTAL.fullmatch(word)):
                continue
            found = [row for row in rows if folded(tidy(row[place])) == word]
            is_last = len(found) == 1 and found[0] is rows[-1] and not match["of"]
            if is_last and match["mean"]:
                is_last = not any(
                    p.counts[folded(tidy(c))] > 1 for p, c in zip(profiles, found[0], strict=True)
                )
            lack_a_key = any(
                not profiles[other].numbers or other == 0
                for other in range(len(profiles))
                if 0 < profiles[other].blanks <= len(found) + 1
                and not any(row[other].strip() for row in found)
            )
            if is_last or profile.is_numeric or (lack_a_key and not match["mean"]):
                return found[0]
    return None


def _odd_row(row: Sequence[str], fault: str) -> DataError:
    return DataError(
        f"the row {', '.join(filter(None, row))[:80]!r} {fault}\n  help: delete each such row; or, "
        "if it is a record, move it among the others or declare its levels (variable NAME: ...)"
    )


def _shape(word: str) -> str:
    return re.sub(r"[^\W_]+", "a", word)
