"""Effects that are rough all over, as of the weeks of a calendar, a place on a map or site by year.

They lie in many small parts, of which a search for single terms finds few. So such a number or
pair gets a column for each knot of a grid.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import isqrt, prod
from typing import NamedTuple

import numpy as np
import scipy

from recoverable.data.sample import Codes, Floats
from recoverable.statistics.learners.predictors import Coded, Predictors, Spline
from recoverable.statistics.learners.search import Residuals
from recoverable.statistics.learners.terms import Term

_LEVEL = 0.002  # of all tests together; a needless grid costs a twentieth of the precision
_EARNED = 15.0  # the chi-square that a found term took from the residuals, at least
_FEW_BENDS = 8  # so many terms in one number may be all that its curve has
_ROWS_A_CELL = 8  # with fewer, comparing within each cell costs more variance than bias
_MOST_KNOTS = 13  # along a number of a pair, which then follows a bump of a tenth of its range
_LEAST_CELLS = 26  # plain products follow a smaller grid, such as one of sex by a number
# These three bound the time.
_MOST_CELLS = 400
_MOST_NAMES = 12
_MOST_SURFACES = 2


class Surface(NamedTuple):
    """A grid over a number or two variables, with so many `knots` along each. A class is a knot."""

    names: tuple[str, ...]
    knots: tuple[int, ...]

    def tables(self, predictors: Predictors) -> Iterator[Floats]:
        """Yield each variable's linear B-splines, with a row for each of its bins or classes."""
        for name, knots in zip(self.names, self.knots, strict=True):
            places = np.linspace(0, knots - 1, predictors.encoding(name).size)
            yield np.maximum(1 - np.abs(places[:, None] - np.arange(knots)), 0)


def rough_surfaces(
    predictors: Predictors,
    values: Mapping[str, Coded],
    residuals: Residuals,
    found: Sequence[Term],
    units: float,
) -> list[Surface]:
    """Return the grids in whose cells the `residuals` do not cancel, the roughest first.

    `values` has the variables in the same rows, which amount to so many independent `units`.
    """
    names, most, chances = [*values][:_MOST_NAMES], min(int(units) // _ROWS_A_CELL, _MOST_CELLS), {}
    for some in [*combinations(names, 1), *combinations(names, 2)]:
        if surface := _grid(predictors, some, most):
            terms = sum({*term.names} == {*some} for term in found)
            earned = _EARNED * max(terms - _FEW_BENDS * (len(some) == 1), 0)
            chances[surface] = min(
                _chance(_cells(predictors, values, surface, step), residuals, earned)
                for step in ((1, 2) if some[1:] else (1, 2, 4))
            )
    rough = [one for one, chance in chances.items() if chance < _LEVEL / len(chances)]
    # A number that is rough alone makes each of its pairs look so.
    alone = {one.names[0] for one in rough if not one.names[1:]}
    rough = [one for one in rough if not one.names[1:] or alone.isdisjoint(one.names)]
    return sorted(rough, key=chances.__getitem__)[:_MOST_SURFACES]


def _grid(predictors: Predictors, names: tuple[str, ...], most: int) -> Surface | None:
    """Return the finest with at `most` so many knots, unless the usual columns are as fine."""
    encodings = [predictors.encoding(name) for name in names]
    classes = [one.size for one in encodings if not isinstance(one, Spline)]
    fine = min(most // classes[0] if classes else isqrt(most), _MOST_KNOTS)
    if len(names) == 1:
        fine = 0 if classes else min(most, Spline.size, predictors.column(names[0]).size)
    knots = tuple(
        [fine if isinstance(one, Spline) or not names[1:] else one.size for one in encodings]
    )
    return Surface(names, knots) if min(knots) > 1 and _LEAST_CELLS < prod(knots) <= most else None


def _cells(
    predictors: Predictors, values: Mapping[str, Coded], surface: Surface, step: int
) -> Codes:
    """Return each row's cell, which spans `step` knots of a number."""
    cells: Codes = np.zeros(1, np.intp)
    for name, knots in zip(*surface, strict=True):
        encoding = predictors.encoding(name)
        count = max(knots // step, 2) if isinstance(encoding, Spline) else knots
        cells = cells * count + values[name].codes * count // encoding.size
    return cells


def _chance(cells: Codes, residuals: Residuals, earned: float) -> float:
    """Return the p-value of the cells' totals. Each has the greater of its variances by the model
    and by its own rows, so that neither rare events nor wild rows pass for a shape.
    """
    scores, _, variances, copies = residuals
    own = copies * scores**2
    modelled = np.bincount(cells, variances) * (own.sum() / variances.sum())
    totals, spreads = np.bincount(cells, scores), np.maximum(modelled, np.bincount(cells, own))
    statistic = float(totals @ (totals / (spreads + 1e-300)))
    # A cell of normal rows gives about this share of a chi-square, for the greater variance.
    return float(scipy.special.chdtrc(0.85 * int(np.count_nonzero(spreads)), statistic + earned))
