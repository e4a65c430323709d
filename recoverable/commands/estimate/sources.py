"""What `estimate` says of several sources."""

import numpy as np

from recoverable.data.sample import Mask, Sample
from recoverable.model.names import quote
from recoverable.model.sources import SOURCE


def source_note(sample: Sample, is_used: Mask) -> str:
    """Return how many of each source's rows the estimate rests on."""
    used, read = (np.bincount(sample.codes(SOURCE), sample.cases * k) for k in (is_used, 1))
    parts = []
    for name, some, every in zip(sample.levels(SOURCE), used, read, strict=True):
        share = "all" if some == every else f"{some:,.0f} of" if some else "none of"
        parts.append(f"{share} {every:,.0f} in {quote(name)}")
    return f"Rows used: {'; '.join(parts)}. The intervals allow for the chance in each table."
