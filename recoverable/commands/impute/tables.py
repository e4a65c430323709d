"""The completed tables: as DataFrames, as one file, and pooled over an analysis."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf
from typing import Any, overload

import numpy as np
import pandas as pd
import pyarrow as pa

from recoverable.commands.impute.layout import Layout
from recoverable.data.sample import Column, Floats
from recoverable.data.writing import write_table
from recoverable.model.names import quote
from recoverable.show import blocks as b
from recoverable.statistics.imputation.columns import Filler
from recoverable.statistics.imputation.comparison import Comparison, compare
from recoverable.statistics.imputation.imputations import Draw
from recoverable.statistics.imputation.pooling import Pooled
from recoverable.statistics.result import DEFAULT_LEVEL, checked_level
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike
from recoverable.support.progress import Progress, silent
from recoverable.support.wording import abridged, plural


class ImputedTables(Sequence[pd.DataFrame]):
    """Completed DataFrames, each made when it is asked for. `notes` say how the table was read."""

    def __init__(
        self,
        layout: Layout,
        fillers: Mapping[str, Filler],
        draws: Sequence[Draw],
        notes: Sequence[str],
        inputs: Sequence[object],
    ) -> None:
        self._layout, self._fillers, self._draws, self._inputs = layout, fillers, draws, inputs
        self.notes = tuple(notes)

    def __len__(self) -> int:
        return len(self._draws)

    @overload
    def __getitem__(self, index: int) -> pd.DataFrame: ...
    @overload
    def __getitem__(self, index: slice) -> list[pd.DataFrame]: ...
    def __getitem__(self, index: int | slice) -> pd.DataFrame | list[pd.DataFrame]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        return self._layout.frame(self._columns(self._draws[index]))

    def __repr__(self) -> str:
        return f"<ImputedTables: {self._summary}>"

    @property
    def comparisons(self) -> list[Comparison]:
        """Each variable's imputed values beside its seen ones."""
        return compare(self._layout.people, self._draws)

    def pool(
        self, analysis: Callable[[pd.DataFrame], Any], *, level: float = DEFAULT_LEVEL
    ) -> pd.DataFrame:
        """Return Rubin's pooling of `analysis` over the tables, with a row for each estimate.

        `analysis` takes a table, and returns a fit of statsmodels or lifelines, or else a pair: an
        estimate and its variance, or several and their variances or covariance. The columns are
        `estimate`, `low`, `high`, `standard_error`, `p_value` and `missing_information`.
        """
        level = checked_level(level)
        names, estimates, variances, freedom = zip(
            *[_numbers(analysis(t)) for t in self], strict=True
        )
        if not all(names[0].equals(other) for other in names):
            raise DataError("the analysis has other terms in one table than in another")
        pooled = Pooled(np.array(estimates), np.diag(np.mean(variances, axis=0)), min(freedom))
        result = pooled.result
        low, high = result.intervals(level).T
        columns = {"estimate": result.estimates, "low": low, "high": high}
        columns |= {"standard_error": result.standard_errors, "p_value": result.p_values()}
        return pd.DataFrame(columns | {"missing_information": pooled.missing_information}, names[0])

    def save(self, path: PathLike, *, progress: Progress = silent) -> None:
        """Write the input and then each table, numbered by `.imp` and `.id` as mice reads them."""

        def pieces() -> Iterator[pa.Table]:
            for number, draw in enumerate([{}, *self._draws]):
                progress("Writing", number, len(self) + 1)
                table = self._layout.table(self._columns(draw))
                if taken := {".imp", ".id"} & {*table.column_names}:
                    raise DataError(f"the table has a column {min(taken)} already; rename it")
                rows = np.arange(1, table.num_rows + 1)
                yield table.add_column(0, ".id", [rows]).add_column(0, ".imp", [0 * rows + number])

        write_table(path, pieces(), self._inputs)

    def section(self) -> b.Section:
        """Return what the command prints."""
        rows = [one.cells() for one in self.comparisons]
        table = b.Table(Comparison.TITLES, rows, right=range(1, len(Comparison.TITLES)))
        return b.Section(self._summary, [table])

    @property
    def _summary(self) -> str:
        blanks = sum(len(filler.rows) for filler in self._fillers.values())
        names = abridged(list(map(quote, self._fillers)))
        return f"{len(self)} tables, each with {plural(blanks, 'blank')} filled in {names}"

    def _columns(self, draw: Draw) -> dict[str, Column]:
        filled = {name: self._fillers[name].column([values]) for name, values in draw.items()}
        return {**self._layout.people.columns, **filled}


def _numbers(fit: Any) -> tuple["pd.Index[Any]", Floats, Floats, float]:
    """Return the names, estimates, variances and degrees of freedom of one table's analysis."""
    freedom = inf
    if hasattr(fit, "cov_params"):
        estimates, spread = fit.params, fit.cov_params()
        freedom = float(fit.df_resid) if getattr(fit, "use_t", False) else inf
    elif hasattr(fit, "variance_matrix_"):
        estimates, spread = fit.params_, fit.variance_matrix_
    elif isinstance(fit, tuple | list) and len(fit) == 2:
        estimates, spread = fit
    else:
        raise DataError(
            "the analysis must return a fit of statsmodels or lifelines, or an estimate and its "
            f"variance, not a {type(fit).__name__}"
        )
    if isinstance(estimates, pd.DataFrame):  # a multinomial model has a column for each class
        estimates = estimates.T.stack()
    series = estimates if isinstance(estimates, pd.Series) else pd.Series(np.ravel(estimates))
    variances = np.atleast_1d(np.asarray(spread, float))
    variances = variances.diagonal() if variances.ndim == 2 else variances
    if variances.shape != series.shape:
        raise DataError(
            f"the analysis gave {len(series)} estimates, and {variances.size} variances"
        )
    return series.index, np.asarray(series, float), variances, freedom
