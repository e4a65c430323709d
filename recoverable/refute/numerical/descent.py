"""Two worlds with one observed law, in floating point, by the Levenberg-Marquardt method."""

import numpy as np

from recoverable.refute.numerical.laws import Floats, Law, step_cost
from recoverable.support.budget import Budget

Pair = tuple[Floats, Floats]

_PULL = 0.7
_SOLVED = 1e-22
_LEAST_ENTRY = 2e-3
_MOST_STEPS = 100


def gap_of(law: Law, pair: Pair) -> float:
    """Return the root mean square difference between the logarithms of the two answers."""
    return _rms(law.query(pair[0]) - law.query(pair[1]))


def descend(law: Law, pair: Pair, gap: float, budget: Budget) -> Pair | None:
    """Move both worlds until their laws meet, while their answers stay up to `gap` apart.

    Laws meet cheaply where probabilities vanish, so a barrier that fades with the cost bars that.
    """
    gap = min(gap, gap_of(law, pair))
    if gap < 1e-9:
        return None
    residual = _residual(law, pair, gap)
    costs, damping = [float(residual @ residual)], gap**2 / 10
    for _ in range(_MOST_STEPS):
        if costs[-1] < _SOLVED:
            return pair
        jacobian, pull = _jacobian(law, pair), _PULL * costs[-1] / len(law.level)
        outward = np.concatenate([(world * law.row_size - 1)[law.coordinates] for world in pair])
        gram, slope = jacobian.T @ jacobian, jacobian.T @ residual + pull * outward / 2
        for _ in range(8):
            budget.spend(step_cost(law.observed.terms, *jacobian.shape))
            move = damped_step(gram, slope, damping + pull)
            first, second = move.reshape(2, -1) / max(1.0, np.abs(move).max())
            tried = law.moved(pair[0], first), law.moved(pair[1], second)
            residual = _residual(law, tried, gap)
            if residual @ residual + pull * np.log(np.divide(pair, tried)).sum() < costs[-1]:
                break
            damping *= 4
        else:
            return None
        pair, damping = tried, damping / 5
        costs.append(float(residual @ residual))
        stalled = len(costs) > 10 and costs[-1] > 0.9 * costs[-8]
        if stalled or np.min(pair) < _LEAST_ENTRY:
            return None
    return None


def damped_step(gram: Floats, slope: Floats, damping: float) -> Floats:
    """Return one Levenberg-Marquardt step, from the Gram matrix and the gradient."""
    ridge = damping + 1e-14 * (1 + gram.trace())
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), -slope).astype(np.float64, copy=False)


def _rms(values: Floats) -> float:
    return float(np.sqrt(values @ values / len(values)))


def _residual(law: Law, pair: Pair, gap: float) -> Floats:
    laws = (law.observed.logs(pair[0]) - law.observed.logs(pair[1])) / np.sqrt(law.observed.count)
    return np.append(laws, gap_of(law, pair) - gap)


def _jacobian(law: Law, pair: Pair) -> Floats:
    apart = law.query(pair[0]) - law.query(pair[1])
    along = apart / (_rms(apart) * len(apart) + 1e-300)
    halves = []
    for world in pair:
        laws = law.observed.slopes(world) / np.sqrt(law.observed.count)
        halves.append(law.by_log_odds(np.vstack([laws, along @ law.query_slopes(world)]), world))
    return np.hstack([halves[0], -halves[1]])
