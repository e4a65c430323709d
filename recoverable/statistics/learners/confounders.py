"""Terms that predict who is treated, or who is seen.

An outcome's regression takes them in, however little they seem to predict the outcome: a term too
faint to be found there still biases the estimate if it is strong here. This is the double selection
of Belloni, Chernozhukov and Hansen (2014).
"""

from collections.abc import Iterator, Sequence

import numpy as np

from recoverable.data.sample import Floats, Mask
from recoverable.statistics.learners.basis import Cells
from recoverable.statistics.learners.predictors import (
    AS_CLASSES,
    AS_CUT,
    Predictors,
    is_number,
    may_be_codes,
)
from recoverable.statistics.learners.regression import PenalisedFit, Purpose
from recoverable.statistics.learners.terms import Term

_MOST_LEVELS = 3  # of one treatment, each of which costs a fit


def purpose_of(
    predictors: Predictors,
    names: Sequence[str],
    is_fitted: Mask,
    cells: Cells,
    is_transported: bool,
) -> Purpose:
    """Return that of a regression on `names` in the rows `is_fitted`, asked about `cells`."""
    found: list[Term] = []
    scores = []
    for others, response, rows, logistic in _assignments(predictors, names, is_fitted, cells):
        if others and np.ptp(response[rows]):
            fit = PenalisedFit(predictors, others, response, rows, logistic=logistic, smooths=False)
            found += fit.basis.found
            scores.append(fit.fitted)
    return Purpose(_as_codes(predictors, cells), list(dict.fromkeys(found)), scores, is_transported)


def _as_codes(predictors: Predictors, cells: Cells) -> Cells:
    """Return the cells with a class for each number that may be the code of a site or an arm.

    No test could show that the one value which is asked about lies on its neighbours' curve.
    """
    for name in cells[0] if cells else ():
        column = predictors.column(name)
        if may_be_codes(column, predictors.sample):
            codes = {
                number: code
                for code, number in enumerate(np.unique(np.asarray(column.numbers)).tolist())
            }
            if all(cell[name] in codes for cell in cells):
                cells = [
                    {n: v for n, v in cell.items() if n != name}
                    | {name + AS_CLASSES: codes[cell[name]]}
                    for cell in cells
                ]
    return cells


def _assignments(
    predictors: Predictors, names: Sequence[str], is_fitted: Mask, cells: Cells
) -> Iterator[tuple[list[str], Floats, Mask, bool]]:
    """Yield the predictors, response and rows of each regression, and whether it is logistic."""
    asked = [name for name in (cells[0] if cells else ()) if not name.endswith(AS_CUT)]
    shown = [name for name in names if name not in asked or predictors.sample.seen([name]).all()]
    yield shown, is_fitted.astype(float), predictors.sample.seen(shown) | is_fitted, True
    for name in asked:
        column, others = predictors.column(name), [other for other in names if other != name]
        if is_number(column):
            yield others, np.nan_to_num(column.values), is_fitted, False
            continue
        levels = sorted({cell[name] for cell in cells})
        for level in levels[: 1 if column.size == 2 else _MOST_LEVELS]:
            yield others, (column.codes == level).astype(float), is_fitted, True
