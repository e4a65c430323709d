"""A table of incomplete data, coded as integers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError

if TYPE_CHECKING:
    from recoverable.data.input_rows import InputRows

Codes = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Range = tuple[float, float]

MISSING = -1
INDICATOR_LEVELS = ("false", "true")
MOST_NUMERIC_LEVELS = 20
_LARGEST_KEY = 2**62


@dataclass(frozen=True, eq=False)
class Column:
    """Each row's level, or `MISSING`.

    `numbers` holds the value of each level, if the levels are numbers. `labels` is None where
    nothing says that those numbers are codes for classes. `uncut` is the column before a cut,
    and `cuts` are its points. `range` is what the user says that the numbers can be. `doubt` says
    why the numbers of these classes may not be averaged. A number `is_compared` if a query's
    comparisons made its classes, so that nobody has said that they may stand for it.
    A measurement with millions of values has them in no order, and may have one twice.
    """

    codes: Codes
    labels: tuple[str, ...] | None = None
    numbers: Floats | None = None
    uncut: Column | None = None
    range: Range | None = None
    doubt: str | None = None
    cuts: Floats | None = None
    is_compared: bool = False

    @classmethod
    def indicator(cls, is_true: Mask) -> Column:
        """Return the column of a missingness indicator."""
        return cls(is_true.view(np.int8), INDICATOR_LEVELS)

    @property
    def size(self) -> int:
        return len(self.numbers if self.numbers is not None else self.levels)

    @property
    def is_measurement(self) -> bool:
        return self.labels is None

    @property
    def has_many_values(self) -> bool:
        return self.is_measurement and self.size > MOST_NUMERIC_LEVELS

    @cached_property
    def levels(self) -> tuple[str, ...]:
        if self.labels is not None:
            return self.labels
        assert self.numbers is not None
        return tuple(map(number_text, self.numbers.tolist()))

    @property
    def values(self) -> Floats:
        """Each row's number, or NaN where it is missing."""
        assert self.numbers is not None
        if len(self.numbers) > len(self.codes):
            return np.where(self.codes == MISSING, np.nan, self.numbers[self.codes])
        return np.append(self.numbers, np.nan)[self.codes]

    @property
    def floats(self) -> Floats:
        """A new array of the values before any cut, or of the codes of classes; NaN in blanks."""
        column = self.uncut or self
        if column.is_measurement:
            return column.values
        return np.where(column.codes == MISSING, np.nan, column.codes)

    def level(self, code: int) -> str:
        """Return the text of the level that has this code."""
        return self.levels[code] if self.numbers is None or self.labels else self._number(code)

    def take(self, rows: Codes | Mask) -> Column:
        """Return the column at these rows."""
        return replace(self, codes=self.codes[rows], uncut=self.uncut and self.uncut.take(rows))

    def _number(self, code: int) -> str:
        assert self.numbers is not None
        return number_text(float(self.numbers[code]))


@dataclass(frozen=True, eq=False)
class Survey:
    """Each row's stratum, and its cluster, numbered across the strata.

    Without clusters each person is a unit. `units` counts those sampled in each stratum, before
    any row was left out. `is_stratified` if the design had several strata.
    """

    stratum: Codes
    cluster: Codes | None
    units: Floats
    is_stratified: bool = False

    def take(self, rows: Codes | Mask) -> Survey:
        """Return the design at these rows. Each stratum keeps its count of sampled units."""
        cluster = None if self.cluster is None else self.cluster[rows]
        return replace(self, stratum=self.stratum[rows], cluster=cluster)

    def extended(self, length: int) -> Survey:
        """Return the design of so many rows, of which the new ones share a stratum of their own."""

        def padded(codes: Codes, code: int) -> Codes:
            return np.append(codes, np.full(length - len(codes), code))

        cluster = None if self.cluster is None else padded(self.cluster, self.cluster.max() + 1)
        stratum = padded(self.stratum, len(self.units))
        return replace(self, stratum=stratum, cluster=cluster, units=np.append(self.units, 1))


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows with their counts. `columns` has each variable of a model, and each indicator.

    `counts` is the total weight of a row, `variances` the sampling variance of that weight, and
    `cases` the number of people behind it. The three differ only under sampling weights.
    `notes` tell the user how the table was read. `populations` has a table for each `population`
    line, on the same levels. `input_rows` is lost when rows are chosen or merged.
    In m stacked imputations, `person` says whose copy each row is. A copy has 1/m of the person's
    counts, variances and cases. That is lost when rows are merged.
    """

    columns: Mapping[str, Column]
    counts: Floats
    variances: Floats
    cases: Floats
    notes: tuple[str, ...] = ()
    survey: Survey | None = None
    populations: tuple[Sample, ...] = ()
    input_rows: InputRows | None = None
    person: Codes | None = None

    @classmethod
    def counted(cls, columns: Mapping[str, Column], counts: Floats) -> Sample:
        """Return rows that each stand for `counts` independent records."""
        return cls(columns, counts, counts, counts)

    @property
    def has_sampling_weights(self) -> bool:
        return self.cases is not self.counts and bool((self.cases != self.counts).any())

    @cached_property
    def copies(self) -> int:
        """How many completed tables are stacked, one below another."""
        return 1 if self.person is None else int(np.count_nonzero(self.person == self.person[0]))

    @property
    def dependent_rows(self) -> Codes | None:
        """A code that is shared by the rows of one cluster, or else by the copies of one person."""
        cluster = self.survey.cluster if self.survey else None
        return self.person if cluster is None else cluster

    @property
    def cut(self) -> list[str]:
        """The numbers that are cut into classes."""
        return [name for name, column in self.columns.items() if column.cuts is not None]

    def __len__(self) -> int:
        return len(self.counts)

    def codes(self, name: str) -> Codes:
        """Return each row's code for the variable, which is `MISSING` at a blank."""
        return self.columns[name].codes

    def levels(self, name: str) -> tuple[str, ...]:
        """Return the variable's levels, in the order of their codes."""
        return self.columns[name].levels

    def size(self, name: str) -> int:
        """Return how many levels the variable has."""
        return self.columns[name].size

    def seen(self, names: Iterable[str]) -> Mask:
        """Return the rows in which none of these variables is missing."""
        found = np.ones(len(self), bool)
        for name in names:
            found &= self.codes(name) != MISSING
        return found

    def with_columns(self, columns: Mapping[str, Column]) -> Sample:
        """Return the same rows, with these columns added or put in place of their namesakes."""
        return replace(self, columns={**self.columns, **columns})

    def where(self, rows: Codes | Mask) -> Sample:
        """Return the sample of these rows alone."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        found = self._on(rows, columns, (self.counts[rows], self.variances[rows], self.cases[rows]))
        return found if self.person is None else replace(found, person=self.person[rows])

    def groups(self, names: Iterable[str]) -> tuple[Codes, Codes]:
        """Return each row's group among those that agree on `names`, and one row of each group."""
        return group([(self.codes(name), self.size(name)) for name in names], len(self))

    def select(self, names: Iterable[str]) -> Sample:
        """Return the distinct rows of these columns alone, in order of their levels."""
        return self.merged(names)[0]

    def merged(self, names: Iterable[str]) -> tuple[Sample, Codes]:
        """Return what `select` does, with each row's place there. Clusters and strata stay
        apart.
        """
        columns = {name: self.columns[name] for name in names}
        keys = [((c.uncut or c).codes, (c.uncut or c).size) for c in columns.values()]
        if self.survey:
            unit = self.survey.stratum if self.survey.cluster is None else self.survey.cluster
            keys.append((unit, int(unit.max(initial=0)) + 1))
        member, examples = group(keys, len(self))
        columns = {name: column.take(examples) for name, column in columns.items()}
        return self._on(examples, columns, self.totals(member)), member

    def _on(
        self,
        rows: Codes | Mask,
        columns: Mapping[str, Column],
        totals: tuple[Floats, Floats, Floats],
    ) -> Sample:
        survey = self.survey and self.survey.take(rows)
        return Sample(columns, *totals, self.notes, survey, self.populations)

    def population(self, names: Iterable[str]) -> Sample:
        """Return the population table that has all of these variables, or raise an error."""
        wanted = list(names)
        for table in self.populations:
            if table.columns.keys() >= set(wanted):
                return table
        raise DataError(
            f"the formula needs the population's {listed(wanted)}\n"
            "  help: give its rows with --population FILE, and --population-counts COLUMN "
            "if they are counts"
        )

    def totals(self, member: Codes) -> tuple[Floats, Floats, Floats]:
        """Return the counts, variances and cases of each group."""
        counts = np.bincount(member, self.counts).astype(float, copy=False)
        variances, cases = (
            counts if other is self.counts else np.bincount(member, other).astype(float)
            for other in (self.variances, self.cases)
        )
        return counts, variances, cases

    def require_numbers(self, name: str) -> Column:
        """Return the column before any cut, or raise an error if it cannot be averaged."""
        column = self.columns[name].uncut or self.columns[name]
        if column.doubt:
            raise DataError(column.doubt)
        if column.numbers is None:
            raise DataError(
                f"{quote(name)} has no mean: its values ({listed(column.levels[:5])}) are not all "
                f"numbers\n  help: ask for a probability, such as "
                f"P({quote(name)}={quote(column.levels[-1])})"
            )
        return column

    def require_classes(self, names: Iterable[str]) -> None:
        """Refuse to make a class of each value of a measurement that has many."""
        many = [name for name in names if self.columns[name].has_many_values]
        if many:
            numbers = self.columns[many[0]].numbers
            assert numbers is not None
            points = ",".join(f"{point:.3g}" for point in np.quantile(numbers, [1 / 3, 2 / 3]))
            raise DataError(
                "; ".join(f"{quote(name)} has {self.size(name):,} values" for name in many)
                + f": more than {MOST_NUMERIC_LEVELS} are too many to be classes\n"
                f"  help: cut at quantiles ({' '.join(f'--cut {quote(n)}=q4' for n in many)}) "
                f"or at points (--cut {quote(many[0])}={points})"
            )


def group(columns: Sequence[tuple[Codes, int]], length: int) -> tuple[Codes, Codes]:
    """Number the distinct rows of `columns`, each given with its number of levels, in order.

    Returns each row's number, and the position of one row with each number.
    """
    is_short = prod([size + 1 for _, size in columns]) < 2**31
    keys: Codes = np.zeros(length, np.int32 if is_short else np.int64)
    span = 1
    for codes, size in columns:
        lowest = int(codes.min(initial=0))
        if span * (size - lowest) > _LARGEST_KEY:
            keys, span = _ranks(keys, span)
        keys *= size - lowest
        keys += codes
        if lowest:
            keys -= lowest
        span *= size - lowest
    member, count = _ranks(keys, span)
    examples = np.full(count, -1)
    for end in (min(length, 2**16), length):  # few groups mostly all show early
        if examples.min(initial=0) < 0:
            examples[member[:end]] = np.arange(end)
    return member, examples


def _ranks(keys: Codes, span: int) -> tuple[Codes, int]:
    if span > 2 * len(keys) + 2**10:
        distinct, ranks = np.unique(keys, return_inverse=True)
        return ranks, len(distinct)
    present = np.zeros(span, bool)
    present[keys] = True
    if present.all():
        return keys.astype(np.int64), span
    distinct = np.flatnonzero(present)
    rank = np.empty(span, np.int64)
    rank[distinct] = np.arange(len(distinct))
    return rank[keys], len(distinct)


def narrow(codes: Codes, size: int) -> Codes:
    """Return the same codes in the smallest type that holds `size` levels and `MISSING`."""
    return codes.astype(np.min_scalar_type(-size - 1), copy=False)


def number_text(number: float) -> str:
    """Return one spelling for each number, so that 1 and 1.0 are one level."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)
