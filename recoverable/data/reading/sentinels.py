"""Values that may be codes for missing, such as -999 or a number labelled Refused."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from recoverable.data.sample import MOST_NUMERIC_LEVELS, Column, Floats, Range, number_text
from recoverable.model.names import quote
from recoverable.support.errors import DataError

_CODE = re.compile(r"-[1-9]|-?([789]|9+[5-9]|9+\.9+|77|88|([1-8])\2\2+)|-(\d)\3")
_NO_ANSWER = re.compile(
    r"refus|declin|missing|unknown|\b(don.?t|do not|does not) know|prefer not|"
    r"\bno (answer|response|data)|\bnot (applic|a[sv]|answer|stated|known|recorded|reported)|"
    r"inapplic|^(unk|nask|asku|nav|ni|dk|nr|nd|nk|skip(ped)?)$",
    re.IGNORECASE,
)
_LONGEST_RUN = 5  # codes at one end, such as 997, 998 and 999
_LARGEST = 1e30  # variances of products of such numbers, and their squares, stay finite
_MOST_SITES = 100
_STUDY_END = 2  # times the next longest follow-up; with rare events, that may be far short of it
_FEWEST_ROWS = 5  # of other values, to judge by
_TAIL_ROWS = 20
_TAIL_STEPS = 4  # the largest value passes so many mean steps in one such tail of fifty


def within(name: str, column: Column, ends: Range) -> Column:
    """Return the column with the range that the user stated. A value outside it is an error."""
    if column.numbers is not None and column.size:
        low, high = float(column.numbers.min()), float(column.numbers.max())
        if low < ends[0] or high > ends[1]:
            raise DataError(
                f"--range: {quote(name)} runs from {number_text(low)} to {number_text(high)}, "
                f"beyond {':'.join(map(number_text, ends))}\n"
                "  help: widen the range, or name a code for missing with --na"
            )
    return replace(column, range=ends)


def in_usable_units(name: str, column: Column) -> Column:
    """Refuse numbers so large, or all so small, that their moments could not be computed."""
    if column.numbers is not None and column.size:
        size = max(column.numbers.max(), -column.numbers.min())
        if size > _LARGEST:
            raise DataError(
                f"{quote(name)} has a value of size {size:g}, too large to compute with\n"
                "  help: correct it, name it as missing with --na, or change the unit"
            )
        if 0 < size < 1 / _LARGEST:
            raise DataError(
                f"{quote(name)} has no value larger than {size:g}, too small to compute with\n"
                "  help: change the unit, or take logarithms"
            )
    return column


def screened(name: str, column: Column, labels: Mapping[str, str], is_time: bool = False) -> Column:
    """Refuse a code among measurements. Among labelled classes it only rules out a mean.

    A time is often heaped at the study's end, so that is a code only if far beyond the others.
    """
    numbers = column.numbers
    if numbers is None or not column.size:
        return column
    present = set(map(number_text, numbers.tolist())) & labels.keys() if labels else set()
    refusals = [code for code in present if _NO_ANSWER.search(labels[code])]
    top_codes = {code for code in present if re.search(r"\d", labels[code])}
    detached = [code for code in _detached(column, present) if code not in top_codes]
    if is_time:
        last = float(numbers[~np.isin(numbers, list(map(float, detached)))].max())
        detached = [code for code in detached if not last < float(code) < _STUDY_END * last]
    codes = sorted({*refusals, *detached}, key=float)
    if not codes:
        return column
    shown = ", ".join(f"{code} ({labels[code]})" if code in labels else code for code in codes)
    ends = ":".join(number_text(float(end)) for end in (numbers.min(), numbers.max()))
    doubt = (
        f"{quote(name)} has {shown}, which may {'be a code' if len(codes) == 1 else 'be codes'} "
        f"for missing\n  help: if so, add --na {quote(name)}={','.join(codes)}; if not, say what "
        f"it can be, as with --range {quote(name)}={ends}"
        + (f", or `--categorical {quote(name)}`" if column.size <= _MOST_SITES else "")
    )
    if 2 * len(present - set(codes)) > column.size - len(codes):
        return replace(column, doubt=doubt)
    raise DataError(doubt)


def likely_codes(column: Column) -> list[str]:
    """Return the values that may be codes for missing, in a column that should have had blanks."""
    if column.labels is not None:
        shouted = [label for label in column.labels if label.isupper()]
        odd = shouted if 2 * len(shouted) <= column.size else []
        return [label for label in column.labels if _NO_ANSWER.search(label) or label in odd]
    assert column.numbers is not None
    ends = (number_text(float(end)) for end in (column.numbers.min(), column.numbers.max()))
    return [end for end in dict.fromkeys(ends) if _CODE.fullmatch(end)]


def are_names(numbers: Floats, words: Sequence[str]) -> bool:
    """Say whether the numbers among these words are only more names, as in 4, f and r.

    Beside a few words, 0, 1 and 2 are more likely the same classes in another coding, and 9 or 99
    a code for missing.
    """
    if len(words) <= len(numbers):
        return False
    is_doubtful = any(map(_NO_ANSWER.search, words)) or any(
        number in (0, 1, 2) or _CODE.fullmatch(number_text(number)) for number in numbers.tolist()
    )
    return len(words) > MOST_NUMERIC_LEVELS or not is_doubtful


def _is_tail_of_a_count(codes: list[float], others: Floats, values: Floats) -> bool:
    """Say whether a lone 8 is as rare as the counts below it. As a code it mostly comes with 9."""
    if codes != [8] or len(others) < 4 or others.min() != 0:
        return False
    highest = int(np.isin(values, np.sort(others)[-2:]).sum())
    return bool(np.count_nonzero(values == 8) <= highest < len(values) / 10)


def _is_in_a_long_tail(code: float, values: Floats) -> bool:
    """Say whether the one row at `code` is as far out as the largest of such values often is.

    The next largest give the index of a Pareto tail (Hill 1975).
    """
    top = np.sort(values[values > 0])[-_TAIL_ROWS:]
    if len(top) < _TAIL_ROWS or top[-1] != code or top[-2] == code:
        return False
    return bool(np.log(code / top[-2]) < _TAIL_STEPS * np.log(top[1:-1] / top[0]).mean())


def _is_spike(column: Column, numbers: Floats, end: float) -> bool:
    """Whether several rows have the very same number, far beyond all the other `numbers`."""
    if not end or len(numbers) <= MOST_NUMERIC_LEVELS:
        return False
    others = numbers != end
    low, high = (
        numbers.min(initial=np.inf, where=others),
        numbers.max(initial=-np.inf, where=others),
    )
    is_far = max(end - high, low - end) > 2 * (high - low)
    return bool(is_far and np.count_nonzero(column.values == end) > 2)


def _detached(column: Column, labelled: set[str]) -> list[str]:
    """The values at each end that look like codes and stand apart from the others.

    An outlier may be as far out, but is seldom a run of nines, and seldom repeats.
    """
    assert column.numbers is not None
    rest = column.numbers
    runs: dict[int, list[float]] = {1: [], -1: []}
    for sign, run in runs.items():
        while len(run) < _LONGEST_RUN and len(rest) > 2:
            end = float(rest.max() if sign > 0 else rest.min())
            is_like_a_code = sign * end > 0 and _CODE.fullmatch(number_text(end))
            if not (is_like_a_code or number_text(end) in labelled or _is_spike(column, rest, end)):
                break
            run.append(end)
            rest = rest[rest != end]
    if not any(runs.values()):
        return []
    found: list[float] = []
    values, low, high = column.values, float(rest.min()), float(rest.max())
    for sign, run in runs.items():
        for length in range(len(run), 0, -1):
            codes, edge = run[:length], [*run, high if sign > 0 else low][length]
            gap, span = abs(codes[-1] - edge), abs(edge - (low if sign > 0 else high))
            rows = int(np.isin(values, codes).sum())
            step = span / max(len(rest) + len(run) - length - 1, 1)
            if abs(codes[0]) < 100:  # such a number is often real, so its gap must be the widest
                step = float(np.diff(np.sort(np.append(rest, run[length:]))).max(initial=0))
            is_far = gap * rows > span and gap > 2 * step
            is_far &= not _is_tail_of_a_count(codes, rest, values)
            is_far &= not _is_in_a_long_tail(codes[-1], values)
            is_only_negative = (
                codes[-1] < 0 <= edge and rows > 1 and (codes[-1] <= -7 or span > 100)
            )
            is_telling = rows > length or abs(codes[0]) > 9
            is_judged = np.count_nonzero(column.codes >= 0) - rows >= _FEWEST_ROWS
            if (is_far or is_only_negative) and is_telling and is_judged:
                found += codes
                break
    return list(map(number_text, found))
