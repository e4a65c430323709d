"""The nodes to learn about: a table's columns, and the indicators of their blanks."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recoverable.commands.fit.comparable import as_counts
from recoverable.data.reading.cuts import cut_column
from recoverable.data.sample import MISSING, Column, Floats, Sample
from recoverable.model.names import INDICATOR_PREFIX, check_name, listed, quote
from recoverable.support.errors import DataError, ModelError
from recoverable.support.wording import abridged, visible

MOST_COLUMNS = 300
MOST_LEVELS = 60
_MOST_CELLS = 2**25  # distinct rows, times the levels of all columns
_MOST_WITH_NUMBERS = 20_000  # rows, each of which is in thousands of regressions
_MOST_UNCUT = 7  # values of a number, as on a rating scale
_ROWS_FOR_QUARTILES = 2000
_TIES_EXPECTED = 7  # so a measurement has none in one table of a thousand


class Nodes(NamedTuple):
    """The variables and indicators that a graph is learned over.

    `sample` holds the variables and then the indicators. A number is held as the classes that
    `cuts` gives as a value of `--cut`, with its own values as their `uncut`.
    """

    sample: Sample
    indicator_of: dict[str, str]
    cuts: dict[str, str]
    left_out: dict[str, str]  # with the reason

    @property
    def names(self) -> list[str]:
        return list(self.sample.columns)

    @property
    def variables(self) -> list[str]:
        return self.names[: len(self.names) - len(self.indicators)]

    @property
    def indicators(self) -> list[str]:
        return list(dict.fromkeys(self.indicator_of.values()))


def spelled(title: str) -> str:
    """Return a column's title as a name that a model can hold, and by which the column is still
    found.
    """
    return " ".join(title.split()).rstrip("* ").replace("=", "\N{FULLWIDTH EQUALS SIGN}")


def nodes_of(sample: Sample, seed: int) -> Nodes:
    """Return the nodes to learn about: the usable columns, with their indicators."""
    sample = _respelled(sample)
    blanks = {name: ~sample.seen([name]) for name in sample.columns}
    marked = {blank.tobytes(): name for name, blank in blanks.items() if blank.any()}
    left_out = {n: why for n in sample.columns if (why := _why_not(n, sample, marked))}
    kept = [name for name in sample.columns if name not in left_out]
    if not kept:
        reasons = abridged((f"{quote(name)}: {why}" for name, why in left_out.items()), 4)
        raise DataError(f"no column can be learned from ({reasons})")
    if len(kept) > MOST_COLUMNS:
        raise DataError(
            f"there are {len(kept):,} columns, and the limit is {MOST_COLUMNS}\n"
            "  help: choose some with --columns"
        )
    as_read = sample.columns
    classes, cuts = 4 if sample.cases.sum() >= _ROWS_FOR_QUARTILES else 3, {}
    for name in kept:
        if (column := sample.columns[name]).is_measurement and column.size > _MOST_UNCUT:
            sample = sample.with_columns({name: cut_column(name, column, classes, sample.counts)})
            cuts[name] = f"q{classes}"
    together: dict[bytes, list[str]] = {}
    for name in kept:
        if blanks[name].any():
            together.setdefault(blanks[name].tobytes(), []).append(name)
    indicator_of: dict[str, str] = {}
    for first, *others in together.values():
        indicator = _indicator_name(first, bool(others), sample)
        indicator_of |= dict.fromkeys([first, *others], indicator)
        sample = sample.with_columns({indicator: Column.indicator(blanks[first])})
    names = [*kept, *dict.fromkeys(indicator_of.values())]
    plain = as_counts(sample, names)
    numbers = {name: replace(plain.columns[name], uncut=as_read[name]) for name in cuts}
    sample = _at_most(plain.with_columns(numbers).select(names), seed)
    return Nodes(sample, indicator_of, cuts, left_out)


def _indicator_name(variable: str, is_shared: bool, sample: Sample) -> str:
    """Return an unused name for an indicator.

    Other commands take a column with an indicator's name, in any case, for that indicator.
    """
    blank, name = ~sample.seen([variable]), INDICATOR_PREFIX + variable + "_etc" * is_shared
    while any(
        INDICATOR_PREFIX + other == name != INDICATOR_PREFIX + variable
        or (other.casefold() == name.casefold() and not np.array_equal(column.codes, blank))
        for other, column in sample.columns.items()
    ):
        name += "_"
    return name


def _respelled(sample: Sample) -> Sample:
    wishes = Counter(map(spelled, sample.columns))
    names = {t: spelled(t) if spelled(t) and wishes[spelled(t)] == 1 else t for t in sample.columns}
    notes = [f"the column {quote(t)} is called {quote(n)}" for t, n in names.items() if t != n]
    columns = {names[title]: column for title, column in sample.columns.items()}
    return replace(sample, columns=columns, notes=(*sample.notes, *map(visible, notes)))


def _at_most(sample: Sample, seed: int) -> Sample:
    """Return a random part of a table that is too large to count again and again."""
    most = _MOST_CELLS // sum(column.size for column in sample.columns.values())
    if any(column.uncut for column in sample.columns.values()):
        most = min(most, _MOST_WITH_NUMBERS)
    if len(sample) <= most:
        return sample
    records = np.ceil(sample.counts)
    kept = np.random.default_rng(seed).binomial(records.astype(int), most / records.sum())
    counts = kept * (sample.counts / records)
    note = f"the table is large, so {kept.sum():,} of its rows are drawn at random"
    part = Sample.counted(sample.columns, counts).where(counts > 0)
    return replace(part, notes=(*sample.notes, note))


def _why_not(name: str, sample: Sample, marked: dict[bytes, str]) -> str | None:
    """Return why a column cannot be learned from, or None.

    `marked` leads from a pattern of blanks to a column that has it.
    """
    column = sample.columns[name]
    try:
        check_name(f"{INDICATOR_PREFIX}{name}_etc")
        check_name(name)
    except ModelError:
        return "a model cannot hold its name, so rename it"
    stem = name
    while stem.startswith(INDICATOR_PREFIX):
        if (stem := stem.removeprefix(INDICATOR_PREFIX)) in sample.columns:
            return f"it is named like the indicator of {quote(stem)}"
    seen = column.codes != MISSING
    uses = np.bincount(column.codes[seen], sample.cases[seen], column.size).astype(float)
    used, cases = np.count_nonzero(uses), uses.sum()
    if used < 2:
        return (
            f"its only value is {listed([column.level(int(uses.argmax()))])}"
            if used
            else "it is empty"
        )
    for level in np.flatnonzero(uses) if used == 2 and seen.all() else ():
        if other := marked.get((column.codes == level).tobytes()):
            return f"it only marks the blanks of {quote(other)}"
    if not column.is_measurement:
        is_text = used > MOST_LEVELS or used > max(cases / 2, 2 * _MOST_UNCUT)
        return f"its {used:,} different values look like names or free text" if is_text else None
    return "it looks like serial numbers" if _is_serial(column, uses[uses > 0]) else None


def _is_serial(column: Column, uses: Floats) -> bool:
    """Say whether these are whole numbers that repeat far more evenly than measurements would."""
    assert column.numbers is not None
    if (column.numbers % 1).any():
        return False
    if uses.max() > 1:  # as a person's number does, with a row for each visit
        return len(uses) > MOST_LEVELS and bool(uses.var() < (uses.mean() - 1) / 2)
    return bool(column.size > 2 * np.median(np.diff(np.sort(column.numbers))) * _TIES_EXPECTED)
