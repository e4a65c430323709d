"""Completed tables: the graph licenses a model, the sampler fits it, and a chain draws from it."""

import gc
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from itertools import count as counter
from typing import Protocol, TypeVar

import numpy as np

from recoverable.data.sample import MISSING, Floats, Sample
from recoverable.statistics.imputation.cells import Cells
from recoverable.statistics.imputation.chain import Chain
from recoverable.statistics.imputation.columns import Filler
from recoverable.statistics.imputation.comparison import compare
from recoverable.statistics.imputation.licence import Licence
from recoverable.statistics.imputation.models import Feature
from recoverable.statistics.imputation.pooling import Imputed, Pooled
from recoverable.statistics.imputation.sampler import Sampler
from recoverable.statistics.learners.posterior import NotConvergedError
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress, silent

USUAL_COUNT = 20
MOST_CELLS = 5 * 10**7  # people times variables; past it the tables would not fit in memory
_MOST_COUNT = 400
_LEAST_COUNT = 5
_ENOUGH = 0.75  # of those that are wanted: a further analysis would gain little
_MOST_KEPT = 8 * 10**7  # drawn values, which take 320 MB in single precision
_LARGE = 2 * 10**6  # cells, from which each sweep gives an imputation
_HUGE = 10**7  # cells, at which the sampler takes half a gigabyte
_MOST_IF_HUGE = 24  # enough where half of the information is missing
_USUAL_BURN_IN = 10
_LEAST_SWEEPS = 16  # fewer say nothing of an autocorrelation
_FIRST_REACH = 0.6
_MOST_GROWTH = 4  # a short run can overstate by ten times how many draws are needed


Draw = Mapping[str, Floats]  # for each variable, the values in its blanks


class Analysis(Protocol):
    @property
    def imputations_needed(self) -> int: ...


Found = TypeVar("Found", bound=Analysis)


class Imputations:
    """Draws of the blanks in `sample`, which has a row for each person.

    `features` are further columns for the regressions of some variables, so that the draws agree
    with an analysis. Draws start `spacing` sweeps apart. An analysis may ask for `most` of them.
    """

    def __init__(
        self,
        licence: Licence,
        sample: Sample,
        seed: int = 0,
        features: Mapping[str, Sequence[Feature]] | None = None,
        progress: Progress = silent,
        spacing: int = 2,
    ) -> None:
        self.licence, self.sample, self.progress = licence, sample, progress
        self.fillers = {
            name: Filler(sample.columns[name])
            for name in sample.columns
            if name in licence.fillable and (sample.codes(name) == MISSING).any()
        }
        blanks = sum(len(filler.rows) for filler in self.fillers.values())
        self.most = int(np.clip(_MOST_KEPT // max(blanks, 1), _LEAST_COUNT, _MOST_COUNT))
        # The seed moves the draws, and leaves the choice of terms and laws to the data alone.
        rng, sweeps = np.random.default_rng(0), counter(1)
        spacing = spacing if len(sample) * len(licence.variables) < _LARGE else 1
        self._least_sweeps = _LEAST_SWEEPS * spacing

        def report() -> None:
            done, left = (
                next(sweeps),
                (self._chain.planned or self._least_sweeps) - len(self._chain),
            )
            progress("Imputing", done, max(done, _USUAL_BURN_IN) + max(left, 1))

        self.sampler = Sampler(Cells(licence.nodes, sample, rng), features or {}, rng, report)
        self._chain = Chain(self.sampler, self._recorded, spacing, self.most)
        with _converging():
            self.sampler.burn_in(np.random.default_rng([seed, 1]))

    def recut(self, sample: Sample) -> "Imputations":
        """Return the same draws for the same rows, whose numbers are cut into other classes."""
        other = copy(self)
        other.sample = sample
        other.fillers = {name: Filler(sample.columns[name]) for name in self.fillers}
        return other

    def _recorded(self) -> Draw:
        values = self.sampler.cells.values
        return {name: one.kept(values[name][one.rows]) for name, one in self.fillers.items()}

    def finish_if_huge(self) -> None:
        """Draw at once all that an analysis may use, and free the sampler's memory for it."""
        if len(self.sample) * len(self.licence.variables) > _HUGE:
            self.most = min(self.most, _MOST_IF_HUGE)
            self.draws(self.most)
            self._chain.stop()
            del self.sampler
            gc.collect()

    @property
    def usual_count(self) -> int:
        return max(min(USUAL_COUNT, self.most // 2), _LEAST_COUNT)

    def draws(self, count: int, sweeps: float = 0) -> list[Draw]:
        """Return `count` draws, spread over at least so many `sweeps`."""
        with _converging():
            return self._chain.draws(count, max(sweeps, self._least_sweeps))

    def analysed(self, analyse: Callable[[list[Draw]], Found], most: int = _MOST_COUNT) -> Found:
        """Return the analysis of as many draws as it turns out to need, up to `most`.

        The first few are far apart, so more are mostly taken from between them.
        """
        most, reach = max(min(most, self.most), _LEAST_COUNT), _FIRST_REACH
        found = analyse(self.draws(count := min(self.usual_count, most)))
        while count < min(_ENOUGH * found.imputations_needed, most):
            wanted = min(found.imputations_needed, most, _MOST_GROWTH * count)
            sweeps = len(self._chain) * reach * wanted / count
            count, reach = wanted, 1.0
            found = analyse(self.draws(count, sweeps))
        return found

    def summary(self, pooled: Pooled, names: Collection[str] | None = None) -> Imputed:
        """Describe an analysis that used the draws of `names`, or of every variable."""
        filled = {n: len(f.rows) for n, f in self.fillers.items() if names is None or n in names}
        share = float(pooled.missing_information.max(initial=0))
        draws = [{name: one[name] for name in filled} for one in self.draws(_LEAST_COUNT)]
        count, comparisons = len(pooled.estimates), tuple(compare(self.sample, draws))
        return Imputed(tuple(filled), sum(filled.values()), count, share, comparisons)

    def table(self, draw: Draw, names: Collection[str] | None = None) -> Sample:
        """Return a completed table. With `names`, the other variables keep their blanks."""
        filled = [name for name in self.fillers if names is None or name in names]
        return self.sample.with_columns({n: self.fillers[n].column([draw[n]]) for n in filled})

    def stacked(self, draws: Sequence[Draw], names: Collection[str]) -> Sample:
        """Return the completed tables one below another. A person's copies share the weight."""
        if len(draws) == 1:
            return self.table(draws[0], names)
        count, person = len(draws), np.tile(np.arange(len(self.sample)), len(draws))
        stack = self.sample.where(person).with_columns(
            {
                n: f.column([draw[n] for draw in draws])
                for n, f in self.fillers.items()
                if n in names
            }
        )
        counts, variances, cases = (
            one / count for one in (stack.counts, stack.variances, stack.cases)
        )
        return replace(stack, counts=counts, variances=variances, cases=cases, person=person)


def people(sample: Sample, variables: int) -> Sample | None:
    """Return the sample with a row for each person, or None if they are too many or not whole."""
    if (sample.cases % 1).any() or sample.cases.sum() * variables > MOST_CELLS:
        return None
    if (sample.cases == 1).all():
        return sample
    rows = np.repeat(np.arange(len(sample)), sample.cases.astype(np.intp))
    found, cases = sample.where(rows), sample.cases[rows]
    return replace(
        found, counts=found.counts / cases, variances=found.variances / cases, cases=cases / cases
    )


def checked_seed(seed: object) -> int:
    """Return the seed that a user gave, if it is one."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise DataError(f"the seed is a whole number from 0 up, not {seed!r}")
    return int(seed)


@contextmanager
def _converging() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # a candidate that is undefined is simply rejected
            yield
    except (NotConvergedError, np.linalg.LinAlgError):
        raise DataError(
            "the imputations did not converge, so there is no result: some blanks are too many for "
            "the rows that show them, or a variable is all but a function of others\n"
            "  help: leave such a variable out of the model, or merge its rare classes"
        ) from None
