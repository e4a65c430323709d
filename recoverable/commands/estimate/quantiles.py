"""A quantile, by estimating the distribution function at a few well-chosen thresholds.

Any estimator of a probability serves. Between two thresholds the function is taken to have the
shape of the crude distribution of the values seen, so with nothing to adjust for the result is the
sample's own quantile.
"""

from collections.abc import Callable, Sequence
from math import inf, isnan
from typing import NamedTuple

import numpy as np

from recoverable.commands.estimate.findings import Findings
from recoverable.data.sample import Floats, Range
from recoverable.statistics.quantiles import Quantile, crossing, is_beyond_all
from recoverable.statistics.request import Request
from recoverable.support.wording import plural

_ROUNDS = 4
# Each threshold is an analysis of every cell. Some 25 groups that do not overlap would use them up.
_MOST_THRESHOLDS = 200
# A threshold this near its target, in halves of the interval, leaves an error far below the noise.
_NEAR = 0.4


class Crude(NamedTuple):
    """A cell's distinct values in order, with the unadjusted share at or below each.

    They are those of `size` people.
    """

    values: Floats
    shares: Floats
    size: float

    def at(self, thresholds: Floats) -> Floats:
        """Return the unadjusted share at or below each threshold."""
        return np.append(0, self.shares)[np.searchsorted(self.values, thresholds, "right")]


class Inversion:
    """`below(threshold)` gives the findings for P(Y <= threshold), in the cells of `request`.

    `limits` are the least and the most that Y can be, unless the request's scale has them.
    """

    def __init__(
        self,
        request: Request,
        share: float,
        crude: Sequence[Crude],
        below: Callable[[float], Findings],
        limits: Range = (-inf, inf),
    ) -> None:
        self._request, self._share, self._crude, self._below = request, share, crude, below
        self._runs: dict[float, Findings] = {}
        self._unserved: set[int] = set()  # cells that the thresholds ran out before
        scale = request.scale
        self._limits = (scale.low, scale.high) if scale and scale.is_range else limits

    def findings(self) -> Findings:
        """Return each cell's quantile with its interval, or else its bounds."""
        self._search()
        middle = self._runs[next(iter(self._runs))]
        found = Findings.unknown(self._request)
        for name in ("used", "method", "rows_used", "weighting", "models", "gaps", "thin_regions"):
            setattr(found, name, getattr(middle, name))
        found.imputed = middle.imputed
        found.notes = [*middle.notes, "The quantile inverts that distribution and its intervals."]
        cells = range(len(self._crude))
        high, upper, lower, low = ([self._root(c, line) for c in cells] for line in range(4))
        level = self._request.options.level
        for cell, crude in enumerate(self._crude):
            if is_beyond_all(1 - self._share, crude.size, level):
                low[cell] = self._limits[0]
            if is_beyond_all(self._share, crude.size, level):
                high[cell] = self._limits[1]
        if self._unserved:
            found.notes.append(
                f"{plural(len(self._unserved), 'group')} got no quantile, as there are too many "
                "that lie far apart. Ask about fewer at a time."
            )
        quantiles = [
            None if c in middle.bounds or isnan(lower[c]) else Quantile(lower[c], low[c], high[c])
            for c in cells
        ]
        correlations = [
            self._correlation(place, quantiles) for place in range(len(middle.p_values))
        ]
        found.set_quantiles(self._request, quantiles, correlations)
        if middle.bounds:
            earliest, latest = (
                [None if isnan(ends[c]) else Quantile(ends[c], low[c], high[c]) for c in cells]
                for ends in (lower, upper)
            )
            found.set_quantile_bounds(self._request, earliest, latest)
            found.sharp, found.bounds_method = False, middle.bounds_method
        return found

    def _search(self) -> None:
        """Run the estimator where each line is thought to cross the share, until one is near."""
        first = self._crude[0]
        self._run(0, min(crossing(first.values, first.shares, self._share), first.values[-1]))
        for done in range(_ROUNDS):
            for cell, crude in enumerate(self._crude):
                for line in (1, 2, 0, 3):
                    lines = self._lines(cell)
                    halves = np.minimum(lines[1] - lines[0] + lines[3] - lines[2], 1) / 2
                    if not (np.abs(lines[line] - self._share) <= _NEAR * halves).any():
                        if not done and len(self._runs) >= _MOST_THRESHOLDS:
                            self._unserved.add(cell)
                        root = self._root(cell, line)
                        self._run(cell, float(np.clip(root, crude.values[0], crude.values[-1])))

    def _run(self, cell: int, threshold: float) -> None:
        if isnan(threshold) or len(self._runs) >= _MOST_THRESHOLDS:
            return
        values, shares, _ = self._crude[cell]
        # The greatest value has everyone at or below it, which needs no estimate.
        last = max(len(values) - 1 - (shares[-1] > 1 - 1e-9), 0)
        place = min(int(np.searchsorted(values, threshold, "right")) - 1, last)
        # At a value with a mass of its own, the function may jump across the share.
        for value in values[max(place - 1, 0) : place + 1][::-1].tolist():
            if value not in self._runs:
                self._runs[value] = self._below(value)
                return

    def _lines(self, cell: int) -> Floats:
        """Return, at each threshold in order: the lower end of the interval, the lower and the
        upper bound (both are the estimate, if there is one), and the upper end.
        """
        lines = []
        for _, found in sorted(self._runs.items()):
            if bound := found.bounds.get(cell):
                lines.append([bound.interval[0], *bound.bounds, bound.interval[1]])
            else:
                low, high = found.intervals[cell]
                lines.append([low, *[found.estimates[cell]] * 2, high])
        return np.array(lines).T

    def _root(self, cell: int, line: int) -> float:
        crude, thresholds = self._crude[cell], np.array(sorted(self._runs))
        shares = self._lines(cell)[line]
        if cell in self._unserved or np.isnan(shares).all():
            return np.nan
        thresholds, shares = thresholds[~np.isnan(shares)], shares[~np.isnan(shares)]
        if any(cell in found.bounds for found in self._runs.values()):
            # Unseen values may lie beyond those seen.
            if thresholds[0] <= crude.values[0] and shares[0] >= self._share:
                return -inf
            if thresholds[-1] >= crude.values[-2:][0] and shares[-1] < self._share:
                return inf
        knots = np.concatenate([[0], crude.at(thresholds), [1 + 1e-12]])
        adjusted = np.interp(crude.shares, knots, np.concatenate([[0], np.sort(shares), [1]]))
        return crossing(crude.values, adjusted, self._share)

    def _correlation(self, place: int, quantiles: Sequence[Quantile | None]) -> float:
        """Return that of a contrast's two quantiles, from the probabilities at one threshold.

        It fades as the two move apart, as that of two points of one distribution function does.
        """
        pair = self._request.pairs[place]
        if (first := quantiles[pair[0]]) is None:
            return 0
        found = self._runs[min(self._runs, key=lambda one: abs(one - first.value))]
        one, other = np.diff(found.intervals[pair]).ravel()
        (both,) = np.diff(found.difference_intervals[place])
        shares = np.sort(found.estimates[pair]).clip(1e-6, 1 - 1e-6)
        odds = shares / (1 - shares)
        together = (one**2 + other**2 - both**2) / (2 * one * other or 1)
        return float(np.clip(np.nan_to_num(together * np.sqrt(odds[0] / odds[1])), -1, 1))
