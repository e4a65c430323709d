"""Cox's proportional hazards model, with Efron's (1977) ties and weights as R's `coxph` has them.

statsmodels and lifelines take 0.1 to 0.3 s for a fit that this does in milliseconds, and an
analysis of imputed tables needs one for each table.
"""

from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Codes, Floats, Mask

_MOST_STEPS = 40
_TOLERANCE = 1e-5  # on the last step, in standard deviations; it leaves about its square
_MOST_HALVINGS = 20


class DivergesError(ArithmeticError):
    """The partial likelihood has no maximum along `column`."""

    def __init__(self, column: int) -> None:
        self.column = column


class RiskSets:
    """Who is at risk at each event. It is made once, and fits any number of design matrices.

    A row may stand for several equal `cases`, which share its weight. Efron's method gives each
    tied event a *turn*, in which the earlier turns have taken a share of the tied rows away.
    """

    def __init__(
        self, times: Floats, is_event: Mask, cases: Floats, strata: Codes | None = None
    ) -> None:
        self._is_event = is_event
        ranks = np.unique(times, return_inverse=True)[1]
        starts = 0 if strata is None else strata.astype(np.int64) * len(times)
        keys = starts + ranks  # the strata's times, one stratum after another
        event_keys = np.unique(keys[is_event])
        self._count, of_events = len(event_keys), event_keys // len(times)
        # The last event time that each row is at risk for, counted from 1. An event's is its own.
        passed = np.searchsorted(event_keys, keys, "right")
        self._earlier = np.searchsorted(event_keys, starts)  # the times of earlier strata
        self._passed = np.where(passed > self._earlier, passed, 0)
        self._stratum_end = np.searchsorted(of_events, of_events, "right")
        self._tied = tied = np.maximum(np.rint(self._by_time(cases * is_event)), 1)
        self._time_of_turn = np.repeat(np.arange(self._count), tied.astype(int))
        first_turn = (np.cumsum(tied) - tied)[self._time_of_turn]
        self._taken = (np.arange(len(first_turn)) - first_turn) / tied[self._time_of_turn]

    def fit(
        self, design: Floats, weights: Floats, offset: Floats, start: Floats | None = None
    ) -> Floats:
        """Maximise the partial likelihood by Newton's method. `design` has no intercept."""
        columns, spreads = _standardised(design)
        slopes = np.zeros(len(columns)) if start is None else start * spreads
        state = self._state(columns, weights, slopes @ columns + offset)
        for _ in range(_MOST_STEPS):
            values, vectors = np.linalg.eigh(state.information)
            if values[0] <= 1e-10 * max(values[-1], weights.mean()):
                raise DivergesError(int(np.abs(vectors[:, 0]).argmax()))
            step = vectors / values @ vectors.T @ state.gradient
            if np.abs(step).max() < _TOLERANCE:
                return np.asarray((slopes + step) / spreads)
            for _ in range(_MOST_HALVINGS):
                moved = self._state(columns, weights, (slopes + step) @ columns + offset)
                if moved.log_likelihood >= state.log_likelihood - 1e-9 * abs(state.log_likelihood):
                    break
                step /= 2
            slopes, state = slopes + step, moved
        raise DivergesError(int(np.abs(slopes).argmax()))

    def scores(
        self, design: Floats, weights: Floats, offset: Floats, coefficients: Floats
    ) -> Floats:
        """Return each row's influence on the fitted coefficients, for a unit of its weight.

        These are the score residuals over the information, as in the robust variance of Lin and
        Wei (1989).
        """
        columns, spreads = _standardised(design)
        state = self._state(columns, weights, coefficients * spreads @ columns + offset)
        residuals = columns * (self._is_event - state.risks * self._accumulated(state.hazards))
        for residual, means in zip(residuals, state.means, strict=True):
            at_event = np.append(0, np.bincount(self._time_of_turn, means) / self._tied)
            residual += state.risks * self._accumulated(state.hazards * means)
            residual -= self._is_event * at_event[self._passed]
        return np.asarray(residuals.T @ np.linalg.inv(state.information) / spreads)

    def _state(self, columns: Floats, weights: Floats, linear: Floats) -> "_State":
        linear = np.maximum(linear - linear.max(), -300)
        risks, events = np.exp(linear), weights * self._is_event
        weighted, of_turns = (
            weights * risks,
            (self._by_time(events) / self._tied)[self._time_of_turn],
        )
        totals = np.maximum(self._at_turns(weighted), 1e-140)
        means = np.array([self._at_turns(weighted * one) for one in columns]) / totals
        expected = weighted * self._accumulated(of_turns / totals)
        return _State(
            float(events @ linear - of_turns @ np.log(totals)),
            columns @ (events - expected),
            columns * expected @ columns.T - means * of_turns @ means.T,
            risks,
            of_turns / totals,
            means,
        )

    def _by_time(self, values: Floats) -> Floats:
        """Return the total of the rows that leave at each event time or before the next."""
        return np.asarray(np.bincount(self._passed, values, self._count + 1)[1:], float)

    def _at_turns(self, values: Floats) -> Floats:
        """Return the total over the risk set of each turn."""
        later, turn = np.append(self._by_time(values)[::-1].cumsum()[::-1], 0), self._time_of_turn
        at_risk = (later[:-1] - later[self._stratum_end])[turn]
        if len(turn) > self._count:
            at_risk -= self._taken * self._by_time(values * self._is_event)[turn]
        return np.asarray(at_risk)

    def _accumulated(self, by_turn: Floats) -> Floats:
        """Return each row's total over the turns, by its share in each one's risk set."""
        whole = np.append(0, np.bincount(self._time_of_turn, by_turn)).cumsum()
        missed = np.append(0, np.bincount(self._time_of_turn, by_turn * self._taken))
        own = np.where(self._passed, whole[self._passed] - whole[self._earlier], 0)
        return np.asarray(own - self._is_event * missed[self._passed])


def _standardised(design: Floats) -> tuple[Floats, Floats]:
    """Return the design with a row for each column, centred and of unit spread, and the spreads."""
    columns = np.ascontiguousarray(design.T)
    spreads = columns.std(1)
    spreads[spreads == 0] = 1
    return (columns - columns.mean(1, keepdims=True)) / spreads[:, None], spreads


class _State(NamedTuple):
    """The partial likelihood at one point. `hazards` and `means` are those of each turn."""

    log_likelihood: float
    gradient: Floats
    information: Floats
    risks: Floats
    hazards: Floats
    means: Floats
