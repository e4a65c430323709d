"""What the data show that a departure can be held against."""

from math import exp, log

import numpy as np
from scipy.special import logit

from recoverable.commands.sensitivity.departure import Tilted
from recoverable.commands.sensitivity.estimand import Estimand
from recoverable.commands.sensitivity.findings import Yardstick
from recoverable.data.sample import Floats
from recoverable.kernel.bits import members
from recoverable.kernel.observable import gates
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.one_step.functional import Equals, Measurement, mean
from recoverable.statistics.one_step.observed import rows_of

_LEAST_ROWS = 10
_LEAST_SHARE = 0.05


def yardstick(estimand: Estimand, variable: Tilted, like: tuple[str, ...]) -> Yardstick:
    name = variable.name
    cause, odds, is_per_spread = _strongest_cause(estimand, name) or (None, None, False)
    spread = None if variable.level else _spread_among_like(estimand, name, like)
    # With normal errors, odds of exp(γV) are a shift of γσ².
    shift = log(odds) / estimand.spread(name) * spread**2 if odds and spread else None
    return Yardstick(name, spread, cause, odds, is_per_spread, shift)


def _spread_among_like(estimand: Estimand, name: str, like: tuple[str, ...]) -> float:
    dag, values = estimand.dag, estimand.values
    rows, number = rows_of(dag, 0, gates(dag, dag.nodes([name, *like]))), Measurement(name)
    errors = values[number] - values.rows(mean(number, rows, like))
    return float(np.sqrt(np.average(errors**2, weights=values.rows(rows) * values.sample.counts)))


def _strongest_cause(estimand: Estimand, name: str) -> tuple[str, float, bool] | None:
    """In a logistic regression of the blank on the variables that do not go missing with it."""
    dag, values = estimand.dag, estimand.values
    own = dag.indicators_for(dag.nodes([name]))
    others = (estimand.variables | dag.parents_outside(own)) & ~dag.indicators & ~dag.hidden
    tied = dag.implying(own) | dag.implied(own)
    names = [dag.names[node] for node in members(others) if not gates(dag, 1 << node) & tied]
    rows = values.rows(rows_of(dag, 0, gates(dag, dag.nodes(names))))
    blank = values.rows(Equals(dag.named(own)[0], 1))
    cases = rows * values.sample.cases
    if not names or min(cases @ blank, cases @ (1 - blank)) < _LEAST_ROWS:
        return None
    fit = PenalisedFit(values.predictors, names, blank, rows, logistic=True, bends=False)
    # A logistic regression on main effects has the same odds ratios at any setting.
    settings = {other: _settings(estimand, other, cases) for other in names}
    usual = {other: each[0] for other, each in settings.items()}
    found = []
    for other, each in settings.items():
        chances = [fit.predict(tuple((usual | {other: at}).items()))[0] for at in each]
        is_per_spread = is_number(values.predictors.column(other))
        found.append((other, exp(np.ptp(logit(np.clip(chances, 1e-12, 1 - 1e-12)))), is_per_spread))
    return max(found, key=lambda one: one[1])


def _settings(estimand: Estimand, name: str, cases: Floats) -> list[float]:
    """Two numbers a standard deviation apart, or the classes that are not rare."""
    column = estimand.values.predictors.column(name)
    if is_number(column):
        middle = float(np.nanmedian(column.values))
        return [middle, middle + estimand.spread(name)]
    sizes = np.bincount(column.codes + 1, cases)[1:]
    least = min(max(_LEAST_ROWS, _LEAST_SHARE * sizes.sum()), sizes.max())
    return [float(code) for code in np.flatnonzero(sizes >= least)]
