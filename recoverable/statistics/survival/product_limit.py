"""Kaplan and Meier's (1958) estimate, or under competing causes Aalen and Johansen's (1978)."""

import numpy as np

from recoverable.data.sample import Floats
from recoverable.statistics.survival.follow_up import FollowUp, Grid, Risks


def product_limit(follow_up: FollowUp, weights: Floats, points: Floats, is_area: bool) -> Risks:
    """Return the cumulative incidence among the rows that have weight.

    The scores are the infinitesimal jackknife's, whose variance is Greenwood's.
    """
    grid = Grid.of(follow_up.take(weights > 0), points)
    passed, has_event = grid.exits(follow_up)
    has_cause = has_event & follow_up.has_cause

    def by_step(values: Floats) -> Floats:
        return np.asarray(np.bincount(passed, values, len(grid.ends) + 1)[1:], float)

    at_risk = _from_here_on(by_step(weights))
    hazard, own_hazard = (by_step(weights * ends) / at_risk for ends in (has_event, has_cause))
    before = np.append(1, np.cumprod(1 - hazard))[:-1]
    risks = np.cumsum(before * own_hazard)

    summaries, scores = np.zeros(len(points)), np.zeros((len(points), len(weights)))
    for place, point in enumerate(points):
        coefficients = grid.summary(point, is_area)
        summaries[place] = coefficients @ risks
        # The summary's derivatives by each step's hazard of the cause, and of any cause.
        later = _from_here_on(coefficients)
        to_come = _from_here_on(coefficients * risks) - later * risks
        own = later * before / at_risk
        any_cause = -to_come / np.maximum(1 - hazard, 1e-9) / at_risk
        expected = np.append(0, own * own_hazard + any_cause * hazard).cumsum()
        jumps = has_cause * np.append(0, own)[passed] + has_event * np.append(0, any_cause)[passed]
        scores[place] = (jumps - expected[passed]) * (weights > 0)
    return Risks(grid, risks, summaries, scores)


def _from_here_on(values: Floats) -> Floats:
    return values[::-1].cumsum()[::-1]
