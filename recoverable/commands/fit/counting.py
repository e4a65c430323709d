"""Counts of seen families, and the BDeu score that rests on them."""

from collections.abc import Sequence
from math import prod

import numpy as np
from scipy.special import gammaln

from recoverable.data.networks.network import cell_numbers, levels_of, shape_of
from recoverable.data.sample import MISSING, Column, Floats, Sample
from recoverable.model.mgraph import Model


def family_counts(sample: Sample, family: Sequence[str]) -> Floats:
    """Return the count of each cell of a table, from the rows that show the whole family."""
    shape, seen = shape_of(family, levels_of(sample, family)), sample.seen(family)
    cells = cell_numbers([sample.codes(node)[seen] for node in family], shape)
    return np.bincount(cells, sample.counts[seen], prod(shape)).astype(float).reshape(shape)


def bdeu(counts: Floats, ess: float) -> float:
    """Return one table's BDeu score.

    That is its log marginal likelihood, with `ess` imagined rows spread evenly over it.
    """
    return float(bde_rows(counts, np.full(counts.shape[-1], ess / counts.size)).sum())


def bde_rows(counts: Floats, prior: Floats) -> Floats:
    """Return the log marginal likelihood of each row of a table, with `prior` rows in each cell."""
    row = prior.sum(axis=-1)
    cells: Floats = (gammaln(prior + counts) - gammaln(prior)).sum(axis=-1)
    cells += gammaln(row) - gammaln(row + counts.sum(axis=-1))
    return cells


def with_indicators(sample: Sample, model: Model, blanks: Sample | None = None) -> Sample:
    """Return adds the selection, and the indicators as the sample's blanks or else `blanks` show
    them.
    """
    added = {
        indicator: Column.indicator(~(blanks or sample).seen([name]))
        for name, indicator in model.indicator_of.items()
    }
    if model.selection:
        added[model.selection] = Column.indicator(np.ones(len(sample), bool))
    return sample.with_columns(added)


def blanks_as_values(sample: Sample) -> Sample:
    """Return the sample with "missing" as one more level of each variable that has blanks."""
    columns = {}
    for node, column in sample.columns.items():
        if column.codes.min() == MISSING:
            name, taken = "missing", {level.casefold() for level in column.levels}
            while name in taken:
                name += "_"
            codes = np.where(column.codes == MISSING, np.int32(column.size), column.codes)
            columns[node] = Column(codes, (*column.levels, name))
    return sample.with_columns(columns)
