"""A confidence interval around two estimated bounds."""

import numpy as np

from recoverable.data.sample import Range, Sample
from recoverable.statistics.bounds.results import Bound
from recoverable.statistics.scores import LinearEstimate, interval


def around(
    sample: Sample, low: LinearEstimate, high: LinearEstimate, ends: Range, level: float
) -> Bound:
    """Return the bounds, with an interval that holds the whole range between them (Horowitz and
    Manski 2000). A bound is often near one of the `ends`, where it is skewed as a proportion is.
    """
    least, most = sorted(float(np.clip(one.value, *ends)) for one in (low, high))
    outer = interval(sample, low, level, ends)[0], interval(sample, high, level, ends)[1]
    return Bound((least, most), (min(outer[0], least), max(outer[1], most)), (least, most))
