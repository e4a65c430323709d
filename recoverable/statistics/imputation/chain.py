"""Draws from the sampler that are far enough apart, with the check that it has converged."""

from collections.abc import Callable
from math import ceil, log, sqrt
from typing import Generic, TypeVar

import numpy as np

from recoverable.data.sample import Floats
from recoverable.statistics.imputation.sampler import Sampler
from recoverable.statistics.learners.posterior import NotConvergedError

Draw = TypeVar("Draw")

_MOST_CORRELATED = 0.3  # then the variance between 20 imputations is too small by 4% at most
_STRETCHES = 20  # a run must be as long as this many stretches that forget each other
_MOST_SWEEPS = 3000
_GROWTH = 1.6  # of a run that is too short
_GIVEN_UP = 0.15  # of such a run, as further burn-in


class Chain(Generic[Draw]):
    """A run of the sampler, with a draw kept every so many sweeps, and at `most` that many."""

    def __init__(
        self, sampler: Sampler, record: Callable[[], Draw], spacing: int, most: int
    ) -> None:
        self._sampler: Sampler | None = sampler
        self._record, self._spacing, self._most = record, spacing, most
        self._draws: list[Draw] = []
        self._trace: list[Floats] = []
        self.planned = 0

    def __len__(self) -> int:
        return len(self._trace)

    def draws(self, count: int, sweeps: float = 0) -> list[Draw]:
        """Return `count` draws from all over a run that has converged, of at least `sweeps`.

        Raises `NotConvergedError` if no run of a bearable length has.
        """
        self.planned, self._most = min(ceil(sweeps), _MOST_SWEEPS), max(self._most, count)
        while self._sampler and (len(self) < self.planned or len(self._draws) < count):
            self._run(self._sampler, count)
            if not has_converged(np.array(self._trace), ceil(len(self) / _STRETCHES)):
                if len(self) >= _MOST_SWEEPS:
                    raise NotConvergedError
                early, self.planned = int(_GIVEN_UP * len(self._draws)), ceil(_GROWTH * len(self))
                del self._draws[:early], self._trace[: early * self._spacing]
        return [
            self._draws[i] for i in np.linspace(0, len(self._draws) - 1, count).round().astype(int)
        ]

    def stop(self) -> None:
        """Let go of the sampler. No more draws can then be asked for than there are."""
        self._sampler = None

    def _run(self, sampler: Sampler, count: int) -> None:
        while len(self) < self.planned or len(self._draws) < count:
            if len(self._draws) >= max(self._most, 1.3 * count):
                self._draws, self._spacing = self._draws[::-2][::-1], 2 * self._spacing
            self.planned = max(self.planned, len(self) + (count - len(self._draws)) * self._spacing)
            for _ in range(self._spacing):
                sampler.sweep()
                self._trace.append(sampler.summaries())
            self._draws.append(self._record())


def has_converged(trace: Floats, lag: int) -> bool:
    """Return whether no column of `trace` is much correlated with itself `lag` rows later.

    A drift shows as a correlation too. The largest of many noisy ones is allowed some of its noise.
    """
    centred = trace - trace.mean(0)
    squares = (centred**2).sum(0)
    varies = squares > 1e-20 * (trace**2).sum(0)
    correlations = (centred[lag:] * centred[:-lag]).sum(0)[varies] / squares[varies]
    noise = sqrt(2 * log(len(correlations) + 1) / len(trace))
    return bool(
        np.isfinite(squares).all() and (correlations < _MOST_CORRELATED + 0.6 * noise).all()
    )
