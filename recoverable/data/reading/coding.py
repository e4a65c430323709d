"""From the cells of one column to its levels."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple
from unicodedata import is_normalized

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recoverable.data.reading import cells as spelling
from recoverable.data.reading.ambiguity import DecimalMark, alike_spellings
from recoverable.data.reading.sentinels import are_names
from recoverable.data.reading.table import Cells, Stored, as_text, spread
from recoverable.data.sample import (
    MISSING,
    MOST_NUMERIC_LEVELS,
    Codes,
    Column,
    Floats,
    Mask,
    narrow,
    number_text,
)
from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError

MOST_WORDS = 100_000
_FEW_WORDS = 20
_MOST_COMPARED = 2_000  # a column of text with more spellings is no list of codes
_MOST_SORTED = 2**22  # so many numbers can never be classes, so they need no order
_SAS_ZERO = 5.39e-79, 5.4e-79  # what some programs make of a zero in a SAS transport file
_NOT_A_LEVEL = re.compile(r"[-–—_]+|#[a-z/0]+[!?]|[-+]?inf(inity)?|```")

Meaning = float | str | None  # a number, a level, or missing


@dataclass(frozen=True)
class Rules:
    """What is known of a column beforehand.

    `classes` settles that its values are codes, and `numeric` that they are not.
    """

    declared: Sequence[str] = ()
    missing: Sequence[str] = ()
    order: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    classes: bool = False
    numeric: bool = False
    decimal_comma: bool | None = False
    stored: Stored = Stored.TEXT


class _Run(NamedTuple):
    """Which texts of a run are words, and not numbers; which words those are, and how often."""

    indices: Codes
    is_word: Mask
    words: Codes
    counts: Codes
    texts: pa.Array | None  # if they are few


class Coder:
    """Takes a column a run of rows at a time. Plain numbers never become Python objects."""

    def __init__(self, name: str, rules: Rules) -> None:
        self.name, self.rules = name, rules
        self.blanks: Counter[str] = Counter()
        self.notes: list[str] = []
        self.has_unread_blank = False
        self.blank_keys: set[str | float | None] = set()  # each way to name what was missing
        self._runs: list[_Run] = []
        self._read: list[Mask] = []
        self._numbers = bytearray()  # of every text of every run; it grows without a copy
        self._words: dict[str, int] = {}
        self._mark = DecimalMark(name, rules.decimal_comma, rules.stored is Stored.NUMBERS)
        self._missing_words = set(map(spelling.folded, rules.missing))
        self._missing_numbers = [n for n in map(spelling.as_number, rules.missing) if n is not None]
        self._labelled = [n for n in map(spelling.as_number, rules.labels) if n is not None]
        self._exact = set(rules.declared)
        self._declared: dict[str | float | None, str | None] = {}
        for level in rules.declared:
            for key in (spelling.folded(level), spelling.as_number(level)):
                self._declared[key] = None if key is None or key in self._declared else level

    @property
    def rows(self) -> Mask:
        """Which of the table's rows were read."""
        return np.concatenate(self._read)

    def add(self, cells: Cells, rows: Mask) -> None:
        """Read the cells of a run in these `rows`."""
        self._read.append(rows)
        if not (self.has_unread_blank or rows.all()):
            unread = pc.utf8_trim_whitespace(as_text(cells.keep(~rows).texts))
            is_blank = pc.match_substring_regex(unread, spelling.MISSING_WORDS, ignore_case=True)
            self.has_unread_blank = pc.any(is_blank).as_py()
        if rows.any():
            self._add(cells if rows.all() else cells.keep(rows))

    def _add(self, cells: Cells) -> None:
        numbers = self._plain_numbers(cells.texts)
        is_word = ~np.isfinite(numbers)
        numbers[(numbers > _SAS_ZERO[0]) & (numbers < _SAS_ZERO[1])] = 0
        if special := self._missing_numbers + self._labelled:
            is_word |= np.isin(numbers, special)
        if not self._mark.is_point:
            self._mark.watch(cells.texts.filter(~is_word))
        worded = as_text(cells.texts.filter(is_word)).dictionary_encode()
        known = [self._words.setdefault(w, len(self._words)) for w in worded.dictionary.to_pylist()]
        if len(self._words) > MOST_WORDS and self._are_words():
            raise DataError(f"column {quote(self.name)} has over {MOST_WORDS:,} different words")
        words = np.array(known, np.int32)[worded.indices.to_numpy()]
        counts = np.bincount(cells.indices if known else cells.indices[:0], minlength=len(numbers))
        most = _MOST_COMPARED if self.rules.stored in (Stored.TEXT, Stored.NUMBERS) else MOST_WORDS
        few = cells.texts if len(numbers) <= most else None
        self._runs.append(_Run(cells.indices, is_word, words, counts[is_word], few))
        self._numbers += numbers.data

    def column(self, in_order: bool = False) -> Column:
        """Return the coded column. `in_order` has the numbers sorted, however many they are."""
        if apart := self._levels_kept_apart():
            exact = Coder(self.name, replace(self.rules, declared=apart))
            exact._read = self._read
            for run in self._runs:
                exact._add(Cells(run.indices, run.texts))
            column, self.blanks, self.blank_keys = exact.column(), exact.blanks, exact.blank_keys
            return column
        words = np.concatenate([run.words for run in self._runs])
        counts = np.bincount(words, np.concatenate([run.counts for run in self._runs])).astype(int)
        meanings = self._meanings(counts.tolist())
        for word, meaning, count in zip(self._words, meanings, counts.tolist(), strict=True):
            if meaning is None:
                self.blanks[spelling.tidy(word) or "blank"] += count

        numbers, self._numbers = np.frombuffer(self._numbers), bytearray()
        is_word = np.concatenate([run.is_word for run in self._runs])
        if is_word.all():
            meanings = self._with_dates(meanings)
        word_numbers = np.array([m if isinstance(m, float) else np.nan for m in meanings])
        numbers[is_word] = word_numbers[words]
        named = list(dict.fromkeys(m for m in meanings if isinstance(m, str)))
        in_order |= bool(named or self.rules.classes or self.rules.labels or self.rules.order)
        distinct, codes = _numbered(numbers, in_order or len(numbers) <= _MOST_SORTED)

        levels, values = self._levels(distinct, named)
        if named:
            place = {level: code for code, level in enumerate(levels or ())}
            recode = [place[number_text(number)] for number in distinct.tolist()]
            codes = np.array([*recode, MISSING])[codes]
            by_word = np.array([place[m] if isinstance(m, str) else MISSING for m in meanings])
            codes[is_word] = np.maximum(codes[is_word], by_word[words])
        codes = narrow(codes, len(levels or distinct))
        parts = np.split(codes, np.cumsum([len(run.is_word) for run in self._runs])[:-1])
        rows = [spread(part, run.indices) for part, run in zip(parts, self._runs, strict=True)]
        self._runs = []
        return Column(np.concatenate(rows), levels, values)

    def _plain_numbers(self, texts: pa.Array) -> Floats:
        """NaN for each text that is anything else."""
        numbers = np.full(len(texts), np.nan)
        if self.rules.declared:
            return numbers
        if pa.types.is_floating(texts.type):
            numbers[:] = texts.to_numpy(False) + 0.0
            return numbers
        try:  # mostly, all but the words that were met before are numbers
            met = pa.array(islice(self._words, _FEW_WORDS), pa.string())
            plain = ~pc.is_in(texts, met).to_numpy(False)
            numbers[plain] = texts.filter(plain).cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            texts = pc.utf8_trim_whitespace(texts)
            plain = pc.match_substring_regex(texts, spelling.PLAIN_NUMBER).to_numpy(False)
            numbers[plain] = texts.filter(plain).cast(pa.float64()).to_numpy()
        numbers += 0.0  # -0 is 0
        return numbers

    def _are_words(self) -> bool:
        return spelling.as_number(next(reversed(self._words))) is None

    def _levels_kept_apart(self) -> list[str]:
        """Every spelling as a level, if some that look alike must not be merged."""
        rules, runs = self.rules, [run.texts for run in self._runs]
        if rules.declared or rules.numeric or rules.stored is Stored.NUMBERS:
            return []
        if any(texts is None for texts in runs):
            return []
        texts = list(
            dict.fromkeys(map(spelling.tidy, pc.unique(pa.chunked_array(runs)).to_pylist()))
        )
        alike, doubtful = alike_spellings(texts, rules.classes)
        if not (alike if rules.stored is Stored.STRINGS else doubtful):
            return []
        if rules.stored is Stored.TEXT:
            name = quote(self.name)
            raise DataError(
                f"column {name} has {listed(doubtful)}, which may be one level or several\n"
                "  help: give one level one spelling, and several levels unlike ones\n"
                f"  help: a model keeps apart the levels that it lists (variable {name}: ...)\n"
                f"  help: if it is a measurement, add --range {name}=LOW:HIGH"
            )
        self.notes.append(f"{quote(self.name)}: kept {listed(alike)} apart")
        levels = [rules.labels.get(t, t) for t in texts if self._meaning(t, False) is not None]
        return sorted(dict.fromkeys(levels), key=_natural)

    def _meanings(self, counts: list[int]) -> list[Meaning]:
        comma = bool(
            self.rules.decimal_comma if self.rules.declared else self._mark.is_comma(self._words)
        )
        meanings = [self._meaning(word, comma) for word in self._words]
        if self.rules.declared:
            return meanings
        spellings: dict[str, Counter[str]] = {}
        for meaning, count in zip(meanings, counts, strict=True):
            if isinstance(meaning, str):
                spellings.setdefault(spelling.folded(meaning), Counter())[meaning] += count
        styles = Counter(_style(text) for found in spellings.values() for text in found)
        usual = {
            key: max(found, key=lambda text: (found[text], styles[_style(text)]))
            for key, found in spellings.items()
        }
        usual |= {"true": "true", "false": "false"}  # each program has its own letter case
        for key, found in spellings.items():
            if len(found) > 1 and (others := [text for text in found if text != usual[key]]):
                self.notes.append(
                    f"{quote(self.name)}: read {listed(others)} as {quote(usual[key])}"
                )
        return [usual[spelling.folded(m)] if isinstance(m, str) else m for m in meanings]

    def _with_dates(self, meanings: list[Meaning]) -> list[Meaning]:
        """Many dates are a measurement. As classes they would adjust for next to nothing."""
        words = [word for word in dict.fromkeys(meanings) if isinstance(word, str)]
        rules, name = self.rules, quote(self.name)
        if rules.declared or rules.classes or rules.order or len(words) <= MOST_NUMERIC_LEVELS:
            return meanings
        if len(local := list(filter(spelling.is_local_date, words))) > len(words) / 2:
            raise DataError(
                f"column {name} has dates such as {quote(local[0])}, whose order may be mistaken\n"
                f"  help: write them as 2019-04-25; or, as classes, add `--categorical {name}`"
            )
        days: dict[Meaning, float] = {
            word: day for word in words if (day := spelling.as_days(word)) is not None
        }
        if len(days) <= len(words) / 2:
            return meanings
        self.notes.append(f"{name}: read the dates as days since 1970-01-01")
        return [days.get(meaning, meaning) for meaning in meanings]

    def _meaning(self, word: str, comma: bool) -> Meaning:
        text = spelling.tidy(word)
        number = spelling.as_number(text, comma)
        labels = self.rules.labels
        label = labels.get(text) or labels.get(
            text if number is None else number_text(number), text
        )
        for known in (label, text):
            if known in self._exact:
                return known
        keys = (spelling.folded(label), spelling.folded(text), number)
        if level := next(filter(None, map(self._declared.get, keys)), None):
            return level
        if (
            spelling.means_missing(text)
            or spelling.means_missing(label)
            or number in self._missing_numbers
            or not self._missing_words.isdisjoint(keys[:2])
        ):
            self.blank_keys.update(keys)
            return None
        if self.rules.declared:
            raise self._stray(word, f"is not among its levels, {listed(self.rules.declared[:12])}")
        if number is not None and not np.isfinite(number):
            raise self._stray(word, "is too large")
        return (
            label if number is None or (labels and self.rules.stored is Stored.STRINGS) else number
        )

    def _levels(
        self, numbers: Floats, words: list[str]
    ) -> tuple[tuple[str, ...] | None, Floats | None]:
        """The labels of the levels, unless they are plain measurements, and their numbers."""
        rules = self.rules
        if rules.declared:
            values = [spelling.as_number(level) for level in rules.declared]
            return tuple(rules.declared), None if None in values else np.array(values)
        if not words and not rules.classes and not rules.labels and not rules.order:
            return None, numbers
        texts = list(map(number_text, numbers.tolist()))
        if not words:
            labels = tuple([rules.labels.get(text, text) for text in texts])
            if len(set(labels)) < len(labels):
                labels = tuple([f"{a} ({b})" for a, b in zip(labels, texts, strict=True)])
            least = (
                len(texts) / 2 if len(texts) > MOST_NUMERIC_LEVELS else 0
            )  # more than a top code
            labelled = sum(a != b for a, b in zip(labels, texts, strict=True)) > least
            return labels if labelled or rules.classes or rules.order else None, numbers
        if not rules.classes and not rules.order and not rules.labels:
            self._refuse_strays(words, among_numbers=bool(texts) and not are_names(numbers, words))
        rank = {spelling.folded(level): i for i, level in enumerate(rules.order)}
        ordered = sorted(
            texts + words, key=lambda t: (rank.get(spelling.folded(t), 0), _natural(t))
        )
        return tuple(ordered), None

    def _refuse_strays(self, words: list[str], among_numbers: bool) -> None:
        measured = list(filter(spelling.is_number_with_unit, words))
        if len(measured) > max(MOST_NUMERIC_LEVELS, len(words) / 2) and not among_numbers:
            raise DataError(
                f"column {quote(self.name)} has numbers with a unit, such as {quote(measured[0])}\n"
                "  help: take the unit out of the cells; or, if these are classes, add "
                f"`--categorical {quote(self.name)}`"
            )
        for word in words:
            key = spelling.folded(word)
            if key == spelling.folded(self.name) and len(key) > 1 and self._is_rare(word):
                raise self._stray(word, "repeats the header")
            if among_numbers and not spelling.is_class_of_numbers(word):
                raise self._stray(word, "is not a number, though others in the column are")
            if _NOT_A_LEVEL.fullmatch(key) and "+" not in words:
                raise self._stray(word, "may be a level or a missing value")

    def _rows_with(self, word: str) -> Codes:
        places = [
            place for text, place in self._words.items() if word in (text, spelling.tidy(text))
        ]
        found = [
            np.isin(run.indices, np.flatnonzero(run.is_word)[np.isin(run.words, places)])
            for run in self._runs
        ]
        return np.flatnonzero(self.rows)[np.concatenate(found)]

    def _is_rare(self, word: str) -> bool:
        return len(self._rows_with(word)) == 1

    def _stray(self, word: str, fault: str) -> DataError:
        name, shown = quote(self.name), quote(spelling.tidy(word)[:60])
        as_level = (
            f"list it among the levels in the model (variable {name}: ...)"
            if self.rules.declared
            else f"if it is a class, add `--categorical {name}`"
        )
        return DataError(
            f"column {name}, data row {self._rows_with(word)[0] + 1:,}: {shown} {fault}\n"
            f"  help: correct it; or, if it means missing, add --na {name}={shown}; "
            f"or, {as_level}"
        )


def key_column(runs: Sequence[Cells]) -> Column:
    """Return a column of the names of people, clusters or visits, which are never numbers."""
    texts = pc.utf8_trim_whitespace(pa.concat_arrays([as_text(run.texts) for run in runs]))
    texts = pc.replace_substring_regex(texts, r"^(\d+)\.0+$", r"\1")
    keys = pc.unique(texts)
    keys = keys.filter(
        pc.invert(pc.match_substring_regex(pc.utf8_lower(keys), spelling.MISSING_WORDS))
    ).sort()
    codes = pc.index_in(texts, keys).fill_null(MISSING).to_numpy()
    parts = np.split(codes, np.cumsum([len(run.texts) for run in runs])[:-1])
    rows = [run.spread(part) for run, part in zip(runs, parts, strict=True)]
    return Column(np.concatenate(rows), tuple(keys.to_pylist()))


def _numbered(numbers: Floats, in_order: bool) -> tuple[Floats, Codes]:
    """The numbers other than NaN, and the place of each among them."""
    is_number = ~np.isnan(numbers)
    codes: Codes
    if in_order:
        distinct, codes = np.unique(numbers, return_inverse=True)
        distinct = distinct[~np.isnan(distinct)]
        codes[~is_number] = MISSING
    else:
        distinct, codes = numbers[is_number], is_number.astype(np.int32)
        codes.cumsum(dtype=np.int32, out=codes)
        codes *= is_number
        codes -= 1  # which leaves MISSING
    return distinct, codes


def _style(text: str) -> tuple[bool, ...]:
    """Of spellings that are equally common, the one in the style of the other levels is kept."""
    return text[0].isupper(), text.isupper(), text.endswith("."), is_normalized("NFKC", text)


def _natural(text: str) -> list[tuple[float, str]]:
    """Sorts `<5`, `5-9`, `10+`, and `visit 2`, `visit 10`, as people would."""
    parts = re.findall(r"((?:^-)?\d+(?:\.\d+)?)|(\D+?)", text.casefold().lstrip("<>≤≥= "))
    key = [(float(number), "") if number else (np.inf, letter) for number, letter in parts]
    return [*key, (-np.inf, "" if text[0] in "<≤" else text)]
