"""The input's rows with the weights of an analysis, for models that are fitted elsewhere."""

from collections.abc import Iterable

import numpy as np

from recoverable.data.sample import Floats, Sample
from recoverable.data.writing import check_table_path, write_table
from recoverable.support.errors import ModelError
from recoverable.support.files import STANDARD_INPUT, PathLike


def check_weights_path(path: PathLike, inputs: Iterable[object]) -> None:
    """Refuse, before any work is done, a path that `save_weights` would refuse."""
    if path == STANDARD_INPUT:
        raise ModelError("--save-weights needs a file, since the result goes to standard output")
    check_table_path(path, inputs)


def save_weights(
    path: PathLike, sample: Sample, factor: Floats, inputs: Iterable[object] = ()
) -> None:
    """Write the cells as they were read, and a last column of each row's weight times `factor`.

    `sample` was read with `keep_rows`, and `factor` has a number for each of its rows.
    """
    check_weights_path(path, inputs)
    rows = sample.input_rows
    assert rows is not None
    name, taken = "weight", {title.strip().casefold() for title in rows.table.column_names}
    while name in taken:
        name = f"ip_{name}"
    weights = np.append(factor, 0)[rows.row] * rows.weight
    write_table(path, [rows.table.append_column(name, [weights])])
