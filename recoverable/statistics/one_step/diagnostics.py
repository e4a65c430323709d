"""What a number rests on, in words."""

from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Floats, Sample
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.model.sources import SOURCE
from recoverable.statistics.contexts import IS_BLANK
from recoverable.statistics.learners.predictors import AS_CLASSES
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.one_step.functional import Regression
from recoverable.statistics.one_step.observed import TABLE
from recoverable.statistics.one_step.values import Values
from recoverable.support.wording import abridged, plural

_LARGEST = 5  # weights, enough to show whether one stands alone
_FEW = 30  # effective rows; with fewer, the central limit is no guide
_HEAVY = 0.1  # of the whole, which lets one row move the estimate by a standard error


class Weighting(NamedTuple):
    """Kish's effective sample size, and the shares of the whole that the heaviest records have."""

    effective_size: float
    largest: tuple[float, ...]

    @classmethod
    def of(cls, sample: Sample, weights: Floats) -> "Weighting":
        """Return the effective sample size and the largest weights.

        `weights` multiplies the sample's own.
        """
        weights = weights / (sample.counts @ weights or 1)
        each = np.abs(weights) * sample.counts / sample.cases
        heaviest = np.argpartition(-each, min(_LARGEST, len(each) - 1))[:_LARGEST]
        records = np.repeat(
            each[heaviest], np.clip(sample.cases[heaviest], 1, _LARGEST).astype(int)
        )
        size = 1 / float(sample.variances @ weights**2 or np.inf)
        return cls(size, tuple(sorted(records.tolist(), reverse=True)[:_LARGEST]))

    def text(self, where: str = "") -> str:
        """Return the figures as a sentence, with a warning if few rows decide the answer."""
        shares = ", ".join(f"{float(f'{100 * share:.2g}'):g}%" for share in self.largest[:3])
        is_shaky = self.effective_size < _FEW or self.largest[0] > _HEAVY
        warning = " So few rows decide the answer that the interval may be too narrow."
        return (
            f"The effective sample size is {self.effective_size:,.0f}{where}; the largest weights "
            f"are {shares} of the whole.{warning * is_shaky}"
        )


def model_text(model: Model, regression: Regression, values: Values) -> str:
    """Return a line such as "Regression of Gain on Age, Quit, in 1,953 rows". A plain mean has
    none.
    """
    response, fit = regression.response, values.fit(regression)
    if not regression.given or not isinstance(fit, PenalisedFit):
        return ""
    if response.is_fitted:
        what = "those weights" if regression.propensity else "those predictions"
    else:
        hidden = {indicator: name for name, indicator in model.indicator_of.items()}
        names = [
            "being in the sample"
            if n == TABLE
            else "each row's source"
            if n == SOURCE
            else f"{quote(hidden[n])} being seen"
            if n in hidden
            else quote(n)
            for n in sorted(response.arguments)
        ]
        what = abridged(names)
    kind = fit.link.value
    if regression in values.fits.crossfits:
        kind = "Regression"
    elif fit.is_saturated:
        kind = "Saturated regression"
    is_fitted = values.rows(regression.weight) > 0
    rows = plural(float(values.sample.cases @ is_fitted), "row")
    if model.sources:
        codes = values.sample.codes(SOURCE)[is_fitted]
        sources = [one.name for code, one in enumerate(model.sources) if code in codes]
        rows += f" of {listed(sources)}" * bool(sources)
    remarks = ", weighted" if regression.weight.is_fitted else ""
    coded = [n.removesuffix(AS_CLASSES) for n in fit.basis.names if n.endswith(AS_CLASSES)]
    remarks += f"; values of {listed(coded)} are taken as classes" if coded else ""
    given = abridged([_column_text(n) for n in regression.given if not n.endswith(IS_BLANK)])
    return f"{kind} of {what} on {given}, in {rows}{remarks}"


def _column_text(name: str) -> str:
    return f"{quote(name[:-1])} as recorded" if name.endswith("*") else quote(name)


def weight_note(sample: Sample, weights: Floats) -> str:
    """Return a sentence on the effective sample size and the largest of these weights."""
    return Weighting.of(sample, weights).text()
