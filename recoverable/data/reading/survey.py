"""Weights, clusters and strata."""

from dataclasses import replace

import numpy as np

from recoverable.data.reading.cells import as_number
from recoverable.data.reading.columns import CodedTable
from recoverable.data.reading.options import ReadingOptions
from recoverable.data.sample import MISSING, Codes, Floats, Sample, Survey, group
from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError
from recoverable.support.wording import abridged

_LARGEST = 1e30  # fourth powers of weighted scores stay finite
_OUTWEIGHED = 1e-4  # of one sampling weight; if all others add up to less, the sample is one row
_NEGLIGIBLE = 1e-15  # of the largest weight, which is lost in any sum


def weighted_sample(table: CodedTable, options: ReadingOptions) -> Sample:
    """Return the table's rows with their weights and their design."""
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
            if 0 < weights.sum() - weights.max() < _OUTWEIGHED * weights.max():
                raise DataError(
                    f"--weights: {quote(name)} is {weights.max():g} "
                    f"{table.where(weights == weights.max())}, so the others count for nothing\n"
                    "  help: correct that weight, or trim it"
                )
            table.notes.append(f"{quote(name)} is read as sampling weights: each row is one record")
            sample = replace(sample, counts=weights, variances=weights**2)
    return replace(sample, survey=_survey(table, sample, options))


def weights_of(option: str, name: str, table: CodedTable) -> Floats:
    """Return each row's weight, or raise an error if one is negative or no number."""
    column = table.design["weights"]
    if column.numbers is None:
        raise DataError(
            f"{option}: {quote(name)} is not numeric; it has {listed(column.levels[:5])}"
        )
    weights = column.values
    if (bad := ~(weights >= 0)).any():
        raise DataError(f"{option}: {quote(name)} is missing or negative {table.where(bad)}")
    if not 1 / _LARGEST < weights.max() < _LARGEST:
        raise DataError(f"{option}: the largest {quote(name)} is {weights.max():g}")
    return np.where(weights > _NEGLIGIBLE * weights.max(), weights, 0)


def _survey(table: CodedTable, sample: Sample, options: ReadingOptions) -> Survey | None:
    """Return the design. People who were left out count in it, where their units are given."""
    keys = [key for key in ("stratum", "cluster") if key in table.design]
    if not keys:
        return None
    for key in keys:
        if (blank := table.design[key].codes == MISSING).any():
            raise DataError(
                f"--{key}: {quote(str(options.get(key)))} is missing {table.where(blank)}"
            )
    is_placed = np.all([table.outside[key].codes != MISSING for key in keys], axis=0)
    everyone = {
        key: (np.append(table.design[key].codes, table.outside[key].codes[is_placed]), column.size)
        for key, column in table.design.items()
        if key in keys
    }
    inside, total = len(sample), len(sample) + int(is_placed.sum())
    stratum = everyone["stratum"][0] if "stratum" in keys else np.zeros(total, np.int8)
    cluster = None
    if "cluster" in keys:
        cluster, examples = group(list(everyone.values()), total)
        units = np.bincount(stratum[examples]).astype(float)
        cluster, examples = group([(cluster[:inside], len(examples))], inside)
        used_units = float(len(examples))
        if used_units < 2:
            raise DataError("--cluster: there is one cluster, and an interval needs several")
    else:
        units = np.bincount(stratum, np.append(sample.cases, _cases_outside(table)[is_placed]))
        used_units = float(sample.cases.sum())
    own, examples = group([(stratum[:inside], len(units))], inside)
    strata = stratum[examples]
    table.notes += _lonely_units(table, strata[units[strata] <= 1], units.max() <= 1)
    return Survey(own, cluster, units[strata], bool(np.count_nonzero(units) > 1))


def _cases_outside(table: CodedTable) -> Floats:
    if (counts := table.outside.get("counts")) is None:
        return np.ones(len(table.outside["stratum"].codes))
    return np.array([*[max(as_number(text) or 0, 0) for text in counts.levels], 0])[counts.codes]


def _lonely_units(table: CodedTable, lonely: Codes, are_all: bool) -> list[str]:
    """Return a note on the strata that have one sampling unit; or raise, if all have."""
    if not len(lonely):
        return []
    unit = "cluster" if "cluster" in table.design else "person"
    if are_all:
        raise DataError(
            f"--stratum: every stratum has one {unit}, so no variance can be estimated\n"
            "  help: strata hold the clusters; check that the two options are not exchanged"
        )
    names = abridged(quote(table.design["stratum"].level(code)) for code in lonely.tolist())
    return [
        f"{'stratum' if len(lonely) == 1 else 'strata'} {names} "
        f"{'has' if len(lonely) == 1 else 'have'} one {unit}, which is compared with the mean of "
        "the whole sample; that errs toward a wider interval"
    ]
