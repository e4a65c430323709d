"""What `estimate` says of several sources."""

import numpy as np

from recoverable.data.sample import Mask, Sample
from recoverable.model.mgraph import Model
from recoverable.model.names import quote
from recoverable.model.sources import SOURCE
from recoverable.statistics.one_step.estimator import Estimator


def complete_rows(model: Model, sample: Sample) -> Mask:
    """Return the rows that show all that their own source measures."""
    is_complete = [sample.seen(source.blank) for source in model.sources]
    return np.array(is_complete)[sample.codes(SOURCE), np.arange(len(sample))]


def source_note(estimator: Estimator) -> str:
    """Return how many of each source's rows the estimate rests on."""
    sample, is_used = estimator.sample, np.zeros(len(estimator.sample), bool)
    for regression in estimator.regressions:
        is_used |= estimator.values.rows(regression.weight)[: len(sample)] > 0
    used, read = (np.bincount(sample.codes(SOURCE), sample.cases * k) for k in (is_used, 1))
    parts = []
    for name, some, every in zip(sample.levels(SOURCE), used, read, strict=True):
        share = "all" if some == every else f"{some:,.0f} of" if some else "none of"
        parts.append(f"{share} {every:,.0f} in {quote(name)}")
    return f"Rows used: {'; '.join(parts)}. The intervals allow for the chance in each table."
