"""Cox's proportional hazards model, with Efron's (1977) ties and weights as R's `coxph` has them.

statsmodels and lifelines take 0.1 to 0.3 s for a fit that this does in milliseconds, and an
analysis of imputed tables needs one for each table.
"""

from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Floats, Mask

_MOST_STEPS = 40
_TOLERANCE = 1e-7  # on a step, in standard deviations of each column
_MOST_HALVINGS = 20


class DivergesError(ArithmeticError):
    """The partial likelihood has no maximum along `column`."""

    def __init__(self, column: int) -> None:
        self.column = column


class CoxFit(NamedTuple):
    """The error of `coefficients` is about Σ weights · scores, which gives the robust variance."""

    coefficients: Floats
    scores: Floats
    inverse_information: Floats


class RiskSets:
    """Who is at risk at each event. It is made once, and fits any number of design matrices.

    A row may stand for several equal `cases`, which share its weight. Efron's method gives each
    tied event a *turn*, in which the earlier turns have taken a share of the tied rows away.
    """

    def __init__(
        self, times: Floats, is_event: Mask, weights: Floats, cases: Floats | None = None
    ) -> None:
        self._weights, self._is_event = weights, is_event
        event_times = np.unique(times[is_event])
        self._count = len(event_times)
        # How many event times each row is at risk for. An event's own is the last of them.
        self._passed = np.searchsorted(event_times, times, "right")
        people = np.where(is_event, 1.0 if cases is None else cases, 0.0)
        tied = np.maximum(np.rint(self._by_time(people)), 1)
        self._time_of_turn = np.repeat(np.arange(self._count), tied.astype(int))
        first_turn = (np.cumsum(tied) - tied)[self._time_of_turn]
        self._taken = (np.arange(len(first_turn)) - first_turn) / tied[self._time_of_turn]
        self._weight_of_turn = (self._by_time(weights * is_event) / tied)[self._time_of_turn]
        self._tied = tied

    def fit(self, design: Floats, offset: Floats | float = 0.0) -> CoxFit:
        """Maximise the partial likelihood by Newton's method. `design` has no intercept."""
        spreads = design.std(0)
        columns = (design - design.mean(0)) / np.where(spreads > 0, spreads, 1)
        slopes = np.zeros(columns.shape[1])
        state = self._state(columns, columns @ slopes + offset)
        for _ in range(_MOST_STEPS):
            values, vectors = np.linalg.eigh(state.information)
            if values[0] <= 1e-10 * max(values[-1], 1):
                raise DivergesError(int(np.abs(vectors[:, 0]).argmax()))
            inverse = vectors / values @ vectors.T
            step = inverse @ state.gradient
            if np.abs(step).max() < _TOLERANCE:
                scores = self._residuals(columns, state) @ inverse / spreads
                return CoxFit(
                    (slopes + step) / spreads, scores, inverse / np.outer(spreads, spreads)
                )
            for _ in range(_MOST_HALVINGS):
                moved = self._state(columns, columns @ (slopes + step) + offset)
                if moved.log_likelihood >= state.log_likelihood - 1e-9 * abs(state.log_likelihood):
                    break
                step /= 2
            slopes, state = slopes + step, moved
        raise DivergesError(int(np.abs(slopes).argmax()))

    def _state(self, columns: Floats, linear: Floats) -> "_State":
        linear = np.maximum(linear - linear.max(), -300)
        risks = np.exp(linear)
        weighted = self._weights * risks
        sums = np.stack([self._at_turns(weighted * one) for one in (1.0, *columns.T)], axis=1)
        totals, means = sums[:, 0], sums[:, 1:] / sums[:, :1]
        exposure = self._accumulated(self._weight_of_turn / totals)
        events = self._weights * self._is_event
        return _State(
            float(events @ linear - self._weight_of_turn @ np.log(totals)),
            (events - weighted * exposure) @ columns,
            columns.T * (weighted * exposure) @ columns - means.T * self._weight_of_turn @ means,
            risks,
            totals,
            means,
        )

    def _residuals(self, columns: Floats, state: "_State") -> Floats:
        """Return the score residuals (Lin and Wei 1989)."""
        hazards = self._weight_of_turn / state.totals
        residuals = columns * (self._is_event - state.risks * self._accumulated(hazards))[:, None]
        for residual, means in zip(residuals.T, state.means.T, strict=True):
            at_event = np.append(0, np.bincount(self._time_of_turn, means) / self._tied)
            residual += state.risks * self._accumulated(hazards * means)
            residual -= self._is_event * at_event[self._passed]
        return residuals

    def _by_time(self, values: Floats) -> Floats:
        """Return the total of the rows that leave at each event time or before the next."""
        return np.asarray(np.bincount(self._passed, values, self._count + 1)[1:], float)

    def _at_turns(self, values: Floats) -> Floats:
        """Return the total over the risk set of each turn."""
        at_risk, tied = self._by_time(values)[::-1].cumsum()[::-1], values * self._is_event
        turn = self._time_of_turn
        return np.asarray(at_risk[turn] - self._taken * self._by_time(tied)[turn])

    def _accumulated(self, by_turn: Floats) -> Floats:
        """Return each row's total over the turns, by its share in each one's risk set."""
        whole = np.append(0, np.bincount(self._time_of_turn, by_turn)).cumsum()
        missed = np.append(0, np.bincount(self._time_of_turn, by_turn * self._taken))
        return np.asarray(whole[self._passed] - self._is_event * missed[self._passed])


class _State(NamedTuple):
    """The partial likelihood at one point. `totals` and `means` are over each turn's risk set."""

    log_likelihood: float
    gradient: Floats
    information: Floats
    risks: Floats
    totals: Floats
    means: Floats
