"""Rubin's (1987) rules, which make one result of those from several imputations."""

from dataclasses import dataclass
from math import ceil, inf, sqrt

import numpy as np

from recoverable.data.sample import Floats
from recoverable.model.names import quote
from recoverable.statistics.imputation.comparison import Comparison
from recoverable.statistics.result import Result
from recoverable.statistics.variance import freedom_after_imputation
from recoverable.support.wording import abridged, plural

# Of an estimate's standard error. Users are promised 0.15, and a short run understates its own.
_MONTE_CARLO_ERROR = 0.115


@dataclass(frozen=True)
class Pooled:
    """`estimates` has a row for each imputation, and `within` is their mean covariance.

    `complete_freedom` is what the degrees of freedom would be with no blanks.
    """

    estimates: Floats
    within: Floats
    complete_freedom: Floats | float = inf

    @property
    def between(self) -> Floats:
        """The covariance that the blanks add, with that of having only so many imputations."""
        count, errors = len(self.estimates), self.estimates - self.estimates.mean(0)
        return np.asarray((1 + 1 / count) * errors.T @ errors / (count - 1))

    @property
    def missing_information(self) -> Floats:
        """The share of each estimate's variance that is due to the blanks."""
        between = self.between.diagonal()
        return np.asarray(between / (between + self.within.diagonal() + 1e-300))

    @property
    def result(self) -> Result:
        share, count = self.missing_information, len(self.estimates)
        freedom = freedom_after_imputation(self.complete_freedom, share, count)
        return Result(self.estimates.mean(0), self.within + self.between, freedom)

    @property
    def imputations_needed(self) -> int:
        """How many would keep each estimate all but the same from one seed to the next."""
        errors, shares = self.estimates - self.estimates.mean(0), self.missing_information
        lagged = (errors[1:] * errors[:-1]).sum(0) / ((errors**2).sum(0) + 1e-300)
        lagged += (1 + 3 * lagged) / len(errors)  # its bias in a short run (Kendall 1954)
        correlation = float(np.clip(lagged @ shares / (shares.sum() + 1e-300), 0, 0.8))
        # The autocorrelations are a mixture of decays, so later ones fall about half as fast.
        inflation = 1 + 2 * correlation / (1 - sqrt(correlation))
        return ceil(float(shares.max(initial=0)) * inflation / _MONTE_CARLO_ERROR**2)


@dataclass(frozen=True)
class Imputed:
    """What an analysis imputed, and the largest fraction of missing information in its result."""

    variables: tuple[str, ...]
    values: int
    imputations: int
    missing_information: float
    comparisons: tuple[Comparison, ...] = ()

    def __str__(self) -> str:
        return (
            f"Multiple imputation filled {plural(self.values, 'blank')} in "
            f"{abridged(list(map(quote, self.variables)))}, {self.imputations} times; the fraction "
            f"of missing information is at most {self.missing_information:.2f}."
        )
