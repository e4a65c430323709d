"""Comparisons with constants, as classes of their numbers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from recoverable.data.sample import MISSING, Column, Sample
from recoverable.model.names import listed, quote
from recoverable.model.query import Comparison, Query
from recoverable.support.errors import DataError

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def in_classes(query: Query, sample: Sample, names: Collection[str]) -> tuple[Query, Sample]:
    """Return the query with a class for the range of each of `names`, and the sample cut so.

    The numbers stay beside their classes, so a regression still adjusts for them in full.
    """
    ranges = {name: query.ranges[name] for name in names if name in query.ranges}
    columns = {name: classes_of(name, sample, ranges[name]) for name in ranges}
    labels = {name: label_of(ranges[name]) for name in ranges}
    for name in [name for name in ranges if name in query.given]:
        if not (columns[name].codes == columns[name].levels.index(labels[name])).any():
            numbers = numbers_of(name, sample).values
            raise DataError(
                f"no row has {quote(name)} {labels[name]}: "
                f"its values run from {np.nanmin(numbers):g} to {np.nanmax(numbers):g}"
            )
    sample = sample.with_columns(columns)
    # A quantile's outcome is cut later, at each point that is tried.
    cut = [*sample.cut, *query.of * (query.quantile is not None)]
    return replace(query.plain(), values={**query.values, **labels}).with_classes(cut), sample


def classes_of(name: str, sample: Sample, comparisons: Sequence[Comparison]) -> Column:
    """Return the number cut at the comparisons' constants, the lower first."""
    whole = numbers_of(name, sample)
    assert whole.numbers is not None
    # A cut point belongs to the class above it.
    cuts = np.array([np.nextafter(b, np.inf) if s in ("<=", ">") else b for s, b in comparisons])
    codes = np.append(np.searchsorted(cuts, whole.numbers, "right"), MISSING).astype(np.int8)
    below, above = (
        [
            str(Comparison(_OPPOSITE[one.sign], one.bound))
            for one in comparisons
            if one.is_upper == up
        ]
        for up in (False, True)
    )
    labels = (*below, label_of(comparisons), *above)
    return Column(codes[whole.codes], labels, uncut=whole, cuts=cuts, is_compared=True)


def classes_note(names: Iterable[str]) -> str:
    """Return the caution for numbers of which an estimate reads only the classes."""
    return (
        f"The classes of {listed(names)} stand for the numbers, which assumes that the place "
        "within a class makes no difference."
    )


def label_of(comparisons: Sequence[Comparison]) -> str:
    """Return the name of the class in which all the comparisons hold."""
    return " and ".join(map(str, comparisons))


def numbers_of(name: str, sample: Sample) -> Column:
    """Return the column's numbers before any cut, or raise an error if its values have no order."""
    column = sample.columns[name].uncut or sample.columns[name]
    if column.numbers is None:
        raise DataError(
            f"{quote(name)} has no order: its values ({listed(column.levels[:5])}) are not all "
            f"numbers\n  help: name a class, as in {quote(name)}={quote(column.levels[-1])}"
        )
    return sample.require_numbers(name)
