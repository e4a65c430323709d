"""Weights, clusters and strata."""

from dataclasses import replace

import numpy as np

from recoverable.data.reading.columns import CodedTable
from recoverable.data.reading.options import ReadingOptions
from recoverable.data.sample import MISSING, Floats, Sample, Survey, group
from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError


def weighted_sample(table: CodedTable, options: ReadingOptions) -> Sample:
    """Every row of the table, even one of no weight."""
    sample = Sample.counted(table.columns, np.ones(len(next(iter(table.columns.values())).codes)))
    if name := options.get("weights"):
        weights, kind = weights_of("--weights", name, table), options.get("weights_are")
        if kind is None and weights.max() > 1 and (weights == np.round(weights)).all():
            raise DataError(
                f"--weights: {quote(name)} has whole numbers, which may be counts or sampling "
                "weights, and the intervals depend on which\n  help: add `--weights-are counts` if "
                "a row stands for that many records, or `--weights-are sampling` if it is one"
            )
        if kind == "counts" or (kind is None and np.isin(weights, (0, 1)).all()):
            table.notes.append(
                f"{quote(name)} is read as counts: each row stands for that many records"
            )
            sample = Sample.counted(table.columns, weights)
        else:
            table.notes.append(f"{quote(name)} is read as sampling weights: each row is one record")
            sample = replace(sample, counts=weights, variances=weights**2)
    return replace(sample, survey=_survey(table, sample.cases, options))


def weights_of(option: str, name: str, table: CodedTable) -> Floats:
    column = table.design["weights"]
    if column.numbers is None:
        raise DataError(
            f"{option}: {quote(name)} is not numeric; it has {listed(column.levels[:5])}"
        )
    weights = column.values
    if (bad := ~(weights >= 0)).any():
        raise DataError(f"{option}: {quote(name)} is missing or negative {table.where(bad)}")
    if not 1e-100 < weights.max() < 1e100:
        raise DataError(f"{option}: the largest {quote(name)} is {weights.max():g}")
    return weights


def _survey(table: CodedTable, cases: Floats, options: ReadingOptions) -> Survey | None:
    given = {key: table.design[key] for key in ("stratum", "cluster") if key in table.design}
    if not given:
        return None
    for key, column in given.items():
        if (blank := column.codes == MISSING).any():
            raise DataError(
                f"--{key}: {quote(str(options.get(key)))} is missing {table.where(blank)}"
            )
    strata, cluster = given.get("stratum"), None
    stratum = strata.codes if strata else np.zeros(len(cases), np.int8)
    if "cluster" in given:
        cluster, examples = group([(c.codes, c.size) for c in given.values()], len(cases))
        units = np.bincount(stratum[examples]).astype(float)
    else:
        units = np.bincount(stratum, cases).astype(float)
    if units.min() < 2:
        unit = "person" if cluster is None else "cluster"
        if strata is None:
            raise DataError("--cluster: there is one cluster, and an interval needs several")
        raise DataError(
            f"--stratum: {quote(strata.level(int(units.argmin())))} has one {unit}, so its "
            "variance cannot be estimated\n  help: merge it with a similar stratum"
        )
    return Survey(stratum, cluster, units)
