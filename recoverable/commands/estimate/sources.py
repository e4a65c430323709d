"""What `estimate` says of several sources."""

from collections.abc import Iterator

import numpy as np

from recoverable.data.sample import Floats, Mask, Sample
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.model.sources import SOURCE
from recoverable.statistics.one_step.estimator import Estimator
from recoverable.statistics.one_step.functional import Prediction
from recoverable.statistics.variance import covariance
from recoverable.support.wording import in_prose

# Standard errors. Many sources and terms are compared, and a false alarm casts doubt on them all.
_DISAGREEMENT = 4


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


def disagreements(estimator: Estimator) -> Iterator[str]:
    """Yield a note if a source strays from a regression that pools it with others.

    The model says that it cannot, so the graph is wrong, or the tables' units or codes differ.
    """
    sample, values, rows = estimator.sample, estimator.values, slice(len(estimator.sample))
    sources = sample.codes(SOURCE)
    for regression in estimator.regressions:
        outcomes = regression.response.arguments.difference(regression.given)
        if regression.propensity or regression.weight.is_fitted or SOURCE in outcomes:
            continue
        weight = values.rows(regression.weight)[rows]
        if len(pooled := np.unique(sources[weight > 0])) < 2 or not outcomes:
            continue
        fitted = values.rows(Prediction(regression))[rows]
        errors = values.rows(regression.response)[rows] - fitted
        if any(_strays(sample, weight * (sources == one), fitted, errors) for one in pooled):
            names = in_prose([quote(sample.levels(SOURCE)[one]) for one in pooled])
            yield (
                f"Caution: {names} are pooled, but disagree on {listed(sorted(outcomes))} beyond "
                "chance, which the model rules out. Check that their units and codes are alike, "
                "or add `differs in` to a source."
            )


def _strays(sample: Sample, weight: Floats, fitted: Floats, errors: Floats) -> bool:
    """Say whether the errors in these rows have a mean, or a slope on the fitted values."""
    shares = sample.counts * weight / (sample.counts @ weight)
    scores = np.stack([errors, errors * (fitted - shares @ fitted)], axis=1) * weight[:, None]
    # Uncentred scores keep a few rows that happen to agree from looking like a finding.
    totals, variances = sample.counts @ scores, sample.variances @ scores**2
    variances = np.maximum(variances, np.diag(covariance(sample, scores)))
    rounding = 1e-9 * (sample.counts * weight) @ np.abs(fitted[:, None]) ** [1, 2]
    return bool((np.abs(totals) > _DISAGREEMENT * np.sqrt(variances) + rounding).any())
