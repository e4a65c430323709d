"""Weights that are a function of a number, as in sampling with probability proportional to size."""

import numpy as np

from recoverable.data.sample import Floats

_KNOTS = np.array([0, 0.01, 0.03, *np.linspace(0.1, 0.9, 9), 0.97, 0.99, 1])  # shares of the values
_LEAST_ROWS = 60  # so that no curve fits by chance
_LEFT_OF_WEIGHT = 0.02  # of the log weights' variance; so little cannot bias a result


def size_told(logs: Floats, strata: Floats, sizes: Floats) -> Floats | None:
    """Return the `sizes` as the log weights tell them, if they have blanks and all but settle
    those within each stratum.
    """
    if (seen := ~np.isnan(sizes)).all() or seen.sum() < _LEAST_ROWS:
        return None
    codes = strata.astype(np.intp)
    own, table = codes[seen], np.array([logs[seen], *_broken_line(sizes[seen], sizes[seen])])
    counts = np.bincount(own, None, codes.max() + 1).clip(1)
    means = np.array([np.bincount(own, one, len(counts)) for one in table]) / counts
    response, *lines = table - means[:, own]
    slopes = np.linalg.lstsq(np.transpose(lines), response)[0]
    if np.var(response - slopes @ lines) >= _LEFT_OF_WEIGHT * np.var(response):
        return None
    logs = logs - (means[0] - slopes @ means[1:])[codes]
    # Units that were sure to be taken share the least weight, whatever their size.
    design = np.array([np.ones(len(logs)), logs == logs.min(), *_broken_line(logs, logs[seen])]).T
    return np.asarray(design @ np.linalg.lstsq(design[seen], sizes[seen])[0], float)


def _broken_line(values: Floats, seen: Floats) -> Floats:
    """Return a row for each piece of a linear spline, with knots among the `seen` values."""
    knots = np.unique(np.quantile(seen, _KNOTS))[1:-1, None]
    return np.vstack([values, np.minimum(values, knots)])
