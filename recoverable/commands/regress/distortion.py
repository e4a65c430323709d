"""Further columns for a logistic regression whose odds the blanks distort.

The complete rows add an unknown function of some predictors to the log odds. The other
coefficients are right only if the regression can take that function up (Bartlett, Harel and
Carpenter 2015), so it gets curves and products of those predictors, as many as the events allow.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from recoverable.commands.regress.design import Matrices
from recoverable.commands.regress.glm import is_new
from recoverable.data.sample import Codes, Sample
from recoverable.statistics.learners.predictors import Predictors, Spline

_EVENTS_A_COLUMN = 20
_MOST_COLUMNS = 40
_MOST_MULTIPLIED = 8


def with_distortion(data: Matrices, sample: Sample, rows: Codes, names: Sequence[str]) -> Matrices:
    """Return the matrices with further columns that absorb any function of `names`."""
    predictors, lines, curves = Predictors(sample), [], []
    for name, coded in predictors.coded(names).items():
        encoding, codes = predictors.encoding(name), coded.codes[rows]
        if isinstance(encoding, Spline):
            lines.append(encoding.ramp[codes])
            curves += [encoding.waves[codes, 1], encoding.waves[codes, 2], encoding.waves[codes, 0]]
        else:
            lines += [1.0 * (codes == code) for code in range(1, min(encoding.size, _MOST_COLUMNS))]
    cases = sample.cases[rows]
    events = [cases * data.outcome, cases * (1 - data.outcome)]
    room = int(min(*[one.sum() / _EVENTS_A_COLUMN for one in events], _MOST_COLUMNS))
    products = [one * other for one, other in combinations(lines[:_MOST_MULTIPLIED], 2)]
    # A class with too few events or too few others would have no finite coefficient.
    counted = [
        column
        for column in [*curves, *products, *lines]
        if all(min(one @ (column != 0), one @ (column == 0) or np.inf) >= 5 for one in events)
    ]
    wide = np.column_stack([data.design, np.ones(len(rows)), *counted[:room]])
    return data._replace(design=wide[:, is_new(wide)])
