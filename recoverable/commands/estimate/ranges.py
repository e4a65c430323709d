"""Comparisons with constants, as classes of their numbers."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from recoverable.data.sample import MISSING, Column, Sample
from recoverable.model.names import listed, quote
from recoverable.model.query import Comparison, Query
from recoverable.support.errors import DataError

_OUTSIDE = "otherwise"


def in_classes(query: Query, sample: Sample, names: Collection[str]) -> tuple[Query, Sample]:
    """Return the query with a class for the range of each of `names`, and the sample cut so.

    The numbers stay beside their classes, so a regression still adjusts for them in full.
    """
    ranges = {name: query.ranges[name] for name in names if name in query.ranges}
    columns = {name: classes_of(name, sample, ranges[name]) for name in ranges}
    for name in [name for name in ranges if name in query.given]:
        if not (columns[name].codes == 1).any():
            numbers = numbers_of(name, sample).values
            raise DataError(
                f"no row has {quote(name)} {columns[name].levels[1]}: "
                f"its values run from {np.nanmin(numbers):g} to {np.nanmax(numbers):g}"
            )
    values = {**query.values, **{name: column.levels[1] for name, column in columns.items()}}
    return replace(query.plain(), values=values), sample.with_columns(columns)


def classes_of(name: str, sample: Sample, comparisons: Sequence[Comparison]) -> Column:
    """Return a column whose second class is where all the comparisons hold."""
    whole = numbers_of(name, sample)
    holds = np.all([comparison.holds(whole.numbers) for comparison in comparisons], axis=0)
    codes = np.append(holds, MISSING).astype(np.int8)[whole.codes]
    return Column(codes, (_OUTSIDE, " and ".join(map(str, comparisons))), uncut=whole)


def numbers_of(name: str, sample: Sample) -> Column:
    """Return the column's numbers before any cut, or raise an error if its values have no order."""
    column = sample.columns[name].uncut or sample.columns[name]
    if column.numbers is None:
        raise DataError(
            f"{quote(name)} has no order: its values ({listed(column.levels[:5])}) are not all "
            f"numbers\n  help: name a class, as in {quote(name)}={quote(column.levels[-1])}"
        )
    return sample.require_numbers(name)
