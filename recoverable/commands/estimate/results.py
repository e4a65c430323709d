"""What `estimate` finds for one query."""

from dataclasses import dataclass, field, fields, is_dataclass
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from recoverable.answer.answer import Answer
from recoverable.statistics.imputation.pooling import Imputed
from recoverable.statistics.strata import Gaps

Pair = tuple[float, float]
_FORMULA_WIDTH = 98
_NOT_IN_JSON = ("answer", "used", "has_ratios")


@dataclass(frozen=True)
class Row:
    """One cell of the query. Its interval is around its estimate, or else around its bounds."""

    at: dict[str, str]
    estimate: float | None
    interval: Pair | None
    complete_rows: float | None
    bounds: Pair | None
    proved_bounds: Pair | None = None


@dataclass(frozen=True)
class Contrast:
    """`variable` at its first value against its second. `bounds` and `p_value` are about the
    difference.
    """

    variable: str
    values: tuple[str, str]
    at: dict[str, str]
    difference: float | None
    interval: Pair | None
    ratio: float | None
    ratio_interval: Pair | None
    complete_rows: float | None
    complete_rows_ratio: float | None
    bounds: Pair | None
    proved_bounds: Pair | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class SurvivalCurve:
    """A group's step function, from each of `times` on and until `end`, within its intervals.

    It is the chance of no event yet, or the cumulative incidence if one cause was asked for. With
    no `values`, `low` and `high` are bounds. `at_risk` counts the people at round times.
    """

    at: dict[str, str]
    times: tuple[float, ...]
    values: tuple[float, ...] | None
    low: tuple[float, ...]
    high: tuple[float, ...]
    end: float
    at_risk: dict[str, int]


@dataclass(frozen=True)
class Estimate:
    """`contrast` is the one contrast, or of a two-level outcome that for its second level.

    Ratios are not printed for an outcome that has both signs, where they mean little.
    `answer` has the verdict, and `used` the formula that gave the numbers. `curve` names a number
    that the rows run along. `notes` say how the numbers were found, and `reading`
    how the table was read.
    """

    answer: Answer
    used: Answer
    rows: tuple[Row, ...]
    contrast: Contrast | None
    contrasts: tuple[Contrast, ...]
    has_ratios: bool
    curve: str | None
    sharp: bool | None
    bounds_method: str | None
    empty_strata: Gaps | None
    thin_regions: Gaps | None
    level: float
    terms: str
    method: str | None
    models: tuple[str, ...]
    effective_size: float | None
    largest_weights: tuple[float, ...] | None
    rows_read: float
    rows_used: float
    rows_complete: float
    replicates: int
    notes: tuple[str, ...]
    reading: tuple[str, ...] = field(default=())
    survival: tuple[SurvivalCurve, ...] = ()
    imputed: Imputed | None = None

    @property
    def query(self) -> str:
        return self.answer.query.text

    @property
    def verdict(self) -> str:
        return str(self.answer.verdict)

    def to_dict(self) -> dict[str, Any]:
        """Return the estimate as the command's JSON."""
        parts = {f.name: getattr(self, f.name) for f in fields(self)}
        plain = {key: _listed(part) for key, part in parts.items() if key not in _NOT_IN_JSON}
        formula = self.used.to_text(width=_FORMULA_WIDTH)
        return {"query": self.query, "verdict": self.verdict, "formula": formula, **plain}

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each cell, indexed by its levels, with the JSON's other keys in
        `attrs`.
        """
        nowhere = (None, None)
        numbers = [
            (row.estimate, *(row.interval or nowhere), row.complete_rows, *(row.bounds or nowhere))
            for row in self.rows
        ]
        columns = ["estimate", "low", "high", "complete_rows", "bound_low", "bound_high"]
        frame = pd.DataFrame(np.array(numbers, float), columns=columns)
        if names := list(self.rows[0].at):
            frame.index = pd.DataFrame([row.at for row in self.rows]).set_index(names).index
        frame.attrs = {key: value for key, value in self.to_dict().items() if key != "rows"}
        return frame


def _listed(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = vars(value)
    if isinstance(value, float) and not isfinite(value):  # the bound of an odds ratio
        return None
    if isinstance(value, dict):
        return {key: _listed(part) for key, part in value.items()}
    return [_listed(part) for part in value] if isinstance(value, tuple) else value
