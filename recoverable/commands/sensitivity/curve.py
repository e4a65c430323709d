"""The estimate along one dial, and where it tips.

Each setting of a tilt refits regressions. The curve is smooth, so a few settings are fitted and the
others interpolated, scores and all, until a further fit bears the interpolation out.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise
from math import prod

import numpy as np

from recoverable.statistics.scores import LinearEstimate, combined

_ALL_FITTED = 5  # points
TOLERANCE = 0.1  # standard errors, before the fit that checks it is itself put to use
_STENCIL = 4
_SCANNED = 12


class DialCurve:
    """`change(by)` is exact, and zero at `neutral`. It is nearly straight in `coordinate(by)`."""

    def __init__(
        self,
        change: Callable[[float], LinearEstimate],
        neutral: float,
        coordinate: Callable[[float], float] = float,
    ) -> None:
        self._change, self.neutral, self._coordinate = change, neutral, coordinate
        self._known = {neutral: change(neutral)}
        self._is_borne_out = False

    @classmethod
    def straight(cls, slope: LinearEstimate) -> "DialCurve":
        curve = cls(lambda by: combined([by], [slope]), 0.0)
        curve._known[1.0], curve._is_borne_out = slope, True
        return curve

    def __call__(self, by: float) -> LinearEstimate:
        if by in self._known:
            return self._known[by]
        settings = sorted(self._known)
        start = int(np.searchsorted(settings, by)) - _STENCIL // 2
        near = settings[max(min(start, len(settings) - _STENCIL), 0) :][:_STENCIL]
        x, nodes = self._coordinate(by), {self._coordinate(one): one for one in near}
        lagrange = [prod([(x - b) / (a - b) for b in nodes if b != a]) for a in nodes]
        return combined(lagrange, [self._known[one] for one in nodes.values()])

    def cover(
        self, points: Iterable[float], error: Callable[[LinearEstimate, LinearEstimate], float]
    ) -> None:
        """Fit enough of the points. `error` compares two changes, in standard errors."""
        waiting = {by for by in points if by not in self._known}
        is_long = len(waiting) > _ALL_FITTED
        for end in {min(waiting), max(waiting)} if is_long else list(waiting):
            if not self._is_borne_out and (not is_long or self._is_outside(end)):
                self._known[end] = self._change(end)
                waiting.remove(end)
        while waiting and not self._is_borne_out:
            by = max(sorted(waiting), key=self._remoteness)
            waiting.remove(by)
            guess, self._known[by] = self(by), self._change(by)
            self._is_borne_out = error(guess, self._known[by]) < TOLERANCE

    def first_zero(
        self, gap: Callable[[LinearEstimate], float], low: float, high: float
    ) -> float | None:
        """The setting nearest to neutral at which `gap`, above zero there, falls to zero."""
        found = self._first_zero(gap, low, high)
        if found is not None and not self._is_borne_out and found not in self._known:
            self._known[found] = self._change(found)
            return self._first_zero(gap, low, high)
        return found

    def distance(self, by: float) -> float:
        return abs(float(np.log(by))) if self.neutral else abs(by)

    def _first_zero(
        self, gap: Callable[[LinearEstimate], float], low: float, high: float
    ) -> float | None:
        from scipy.optimize import brentq  # slow to load

        if gap(self(self.neutral)) <= 0:
            return self.neutral
        zeros = []
        for end in {low, high} - {self.neutral}:
            steps = (np.geomspace if self.neutral else np.linspace)(self.neutral, end, _SCANNED)
            for near, far in pairwise(steps.tolist()):
                if gap(self(far)) <= 0:
                    precision = 1e-6 * abs(far - near)
                    zeros.append(brentq(lambda by: gap(self(by)), near, far, xtol=precision))
                    break
        return min(zeros, key=self.distance, default=None)

    def _is_outside(self, by: float) -> bool:
        return not min(self._known) <= by <= max(self._known)

    def _remoteness(self, by: float) -> float:
        return prod([abs(self._coordinate(by) - self._coordinate(one)) for one in self._known])
