"""What the data show that a departure can be held against."""

from math import exp, log

import numpy as np
import scipy

from recoverable.commands.sensitivity.findings import Yardstick
from recoverable.data.sample import Column
from recoverable.kernel.bits import gather
from recoverable.kernel.dag import compile_model
from recoverable.statistics.imputation.departures import DepartedImputations, Departing
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.learners.regression import PenalisedFit

_LEAST_ROWS = 10
_LEAST_SHARE = 0.05


def yardstick(imputations: DepartedImputations, variable: Departing) -> Yardstick:
    """Return the variable's spread, and the seen variable that best predicts its blanks."""
    name = variable.name
    cause, odds, is_per_spread = _strongest_cause(imputations, name) or (None, None, False)
    spread = None if variable.level else imputations.spread(name)
    # With normal errors, odds of exp(γV) are a shift of γσ².
    shift = log(odds) / imputations.spread(name, False) * spread**2 if odds and spread else None
    return Yardstick(name, spread, cause, odds, is_per_spread, shift)


def _strongest_cause(imputations: DepartedImputations, name: str) -> tuple[str, float, bool] | None:
    """Return it from a logistic regression of the blank on what does not go missing with it."""
    dag, table = compile_model(imputations.model), imputations.first_table
    own = dag.indicators_for(dag.nodes([name]))
    tied = dag.named(gather(dag.masked_by, dag.implying(own) | dag.implied(own)))
    names = [other for other in imputations.licence.variables if other not in tied]
    blank = (~imputations.sample.seen([name])).astype(float)
    if not names or min(blank.sum(), (1 - blank).sum()) < _LEAST_ROWS:
        return None
    fit = PenalisedFit(table, names, blank, np.ones(len(blank)), logistic=True, bends=False)
    # A logistic regression on main effects has the same odds ratios at any setting.
    settings = {other: _settings(table.column(other)) for other in names}
    usual, found = {other: each[0] for other, each in settings.items()}, []
    for other, each in settings.items():
        chances = [fit.predict(tuple((usual | {other: at}).items()))[0] for at in each]
        logits = scipy.special.logit(np.clip(chances, 1e-12, 1 - 1e-12))
        found.append((other, exp(np.ptp(logits)), is_number(table.column(other))))
    return max(found, key=lambda one: one[1])


def _settings(column: Column) -> list[float]:
    """Return two numbers a standard deviation apart, or the classes that are not rare."""
    if is_number(column):
        middle = float(np.median(column.values))
        return [middle, middle + float(column.values.std())]
    sizes = np.bincount(column.codes)
    least = min(max(_LEAST_ROWS, _LEAST_SHARE * sizes.sum()), sizes.max())
    return [float(code) for code in np.flatnonzero(sizes >= least)]
