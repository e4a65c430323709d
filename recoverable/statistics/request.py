"""What is asked of the data: the options, and the cells of a query's table."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import floor, log10, prod
from typing import Any, Literal, NamedTuple

import numpy as np

from recoverable.data.reading.cells import as_number, folded
from recoverable.data.reading.options import known_name, listed_values, settings
from recoverable.data.sample import Codes, Column, Floats, Range, Sample, number_text
from recoverable.model.mgraph import Model
from recoverable.model.names import quote, suggestion
from recoverable.model.query import Query
from recoverable.statistics.learners.crossfit import Learners
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.one_step.estimator import Cell
from recoverable.statistics.result import DEFAULT_LEVEL
from recoverable.support.errors import DataError

Terms = Literal["auto", "strata", "regression"]
MOST_CELLS = 2**17
_CURVE_POINTS = 14


@dataclass(frozen=True)
class Options:
    contrast: tuple[str, str, str] | None = None  # a name, and its first and second value
    terms: Terms = "auto"
    by_arm: bool = False
    seed: int = 0
    timeout: float = 10
    learner: Learners | None = None
    level: float = DEFAULT_LEVEL


def contrast_option(contrast: Any, model: Model) -> tuple[str, str, str] | None:
    """Return the variable and the two values that `--contrast` names, or None."""
    pairs = settings(contrast)
    if not pairs:
        return None
    name, values = pairs[0][0], listed_values(pairs[0][1])
    if len(pairs) > 1 or name is None or len(values) != 2:
        raise DataError("--contrast takes a name and two of its values, as in Drug=active,placebo")
    return known_name("--contrast", name, model.variables + model.indicators), values[0], values[1]


def usual_contrast(query: Query, sample: Sample) -> tuple[str, str, str] | None:
    """Return the second of two arms against the first, if the query has no other free condition."""
    free = [name for name in query.do + query.given if name not in (*query.values, *query.ranges)]
    if len(free) != 1 or sample.size(free[0]) != 2:
        return None
    first, second = sample.levels(free[0])
    return free[0], second, first


class Scale(NamedTuple):
    """The variable whose mean is asked. `is_range` says that it cannot lie beyond the two ends."""

    name: str
    low: float
    high: float
    is_range: bool

    def shares(self, numbers: Floats) -> Floats:
        """Return the numbers on a scale from 0 at `low` to 1 at `high`."""
        return (numbers - self.low) / (self.high - self.low)

    def numbers(self, shares: Floats) -> Floats:
        """Return the numbers that these shares of the scale stand for."""
        return self.low + shares * (self.high - self.low)


class Request:
    """A query's table has an axis for each condition, and then for each variable asked about.

    `axes` has the levels of each, and `levels` the codes of those that are shown. The variable of a
    mean has the two ends of its `scale`. A condition in `curves` has chosen points of a number.
    Flat lists of cells run through the shown levels with the last axis fastest.
    """

    def __init__(self, model: Model, query: Query, sample: Sample, options: Options) -> None:
        self.model, self.query, self.options = model, query.with_classes(sample.cut), options
        self.conditions = query.do + query.given
        self.names = self.conditions + query.of
        self.outcome_axes = tuple(range(-len(query.of), 0))
        self.scale = _scale(query.of[0], sample, model) if query.mean else None
        self.sample = sample if options.terms == "auto" else self._in_classes(sample)
        compared = options.contrast if options.contrast else ("",)
        self.arms = (query.do or compared[:1]) if options.by_arm else ()
        written = {name: [value] for name, value in query.values.items()}
        if compared[0] in self.conditions:
            written[compared[0]] = [*compared[1:], *written.get(compared[0], ())]

        self.axes = {name: sample.columns[name] for name in self.names}
        self.curves = [
            name
            for name in self.conditions
            if options.terms != "strata" and _needs_points(self.axes[name], written.get(name, []))
        ]
        for name in self.curves:
            self.axes[name] = _points(name, sample, written.get(name, []))
        codes = {n: [level_code(n, self.axes[n], v) for v in texts] for n, texts in written.items()}
        self.values = {name: codes[name][-1] for name in query.values}
        self.sizes = {name: axis.size for name, axis in self.axes.items()}
        self.shown = {
            name: sorted(set(codes[name]))
            for name in codes
            if name in query.values or sample.columns[name].has_many_values
        }
        self.contrast: tuple[str, int, int] | None = None
        if compared[0] in self.conditions:
            first, second, *_ = codes[compared[0]]
            if first == second:
                raise DataError(f"--contrast: give two different values of {quote(compared[0])}")
            self.contrast = (compared[0], first, second)
        if self.scale:
            self.sizes[self.scale.name], self.shown[self.scale.name] = 2, [1]
        if query.text == "joint" and any(sample.columns[n].has_many_values for n in self.names):
            raise DataError(
                "the query is `joint`, as in a model with no `query` line, but numbers with many "
                "values have no table\n"
                '  help: ask for a mean or an effect, as in -q "E[Y | do(A)]"; or --cut the numbers'
            )
        sample.require_classes(n for n in self.names if n not in [*self.shown, *self.curves])
        for name in query.of if query.odds_ratio else ():
            if self.sizes[name] < 2:
                raise DataError(f"{query.text} needs two levels of {quote(name)}; the data have 1")
            self.shown[name] = list(range(1, self.sizes[name]))
        self.levels = [np.array(self.shown.get(n) or range(self.sizes[n])) for n in self.names]
        self.require_few(self.count)

    def require_few(self, cells: int) -> None:
        """Raise an error if the query has too many cells."""
        if cells > MOST_CELLS:
            raise DataError(
                f"{self.query.text} has over {MOST_CELLS:,} cells\n"
                '  help: ask about fewer variables, as with --query "P(Y | do(X))"'
            )

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.sizes.values())

    @property
    def count(self) -> int:
        """Of the cells that are shown."""
        return prod(map(len, self.levels))

    @property
    def is_probability(self) -> bool:
        """So is the mean of a variable that is 0 or 1."""
        if self.scale:
            size = self.sample.require_numbers(self.scale.name).size
            return size <= 2 and self.scale[1:3] == (0, 1)
        return not self.query.odds_ratio

    @property
    def limits(self) -> Range | None:
        """What a cell can be, if it is a probability or a mean that cannot be negative."""
        if self.is_probability:
            return 0, 1
        return (0, np.inf) if self.scale and self.scale.low >= 0 else None

    def narrowed(self, table: Any) -> Any:
        """Return the flat list of the cells that are shown, of a table whose last axes are the
        query's.
        """
        shown = table[(..., *np.ix_(*self.levels))]
        return shown.reshape(*shown.shape[: -len(self.levels)], -1)

    @cached_property
    def cells(self) -> list[Cell]:
        """As the estimators take them: with a number, and not its code, for a numeric condition."""
        points = {}
        for name, codes in self._shown_levels().items():
            numbers = self.axes[name].numbers
            is_numeric = name in self.conditions and is_number(self.sample.columns[name])
            points[name] = numbers[codes] if is_numeric and numbers is not None else codes
        return _grid({name: values.tolist() for name, values in points.items()})

    @cached_property
    def labels(self) -> list[dict[str, str]]:
        """For each cell, its levels as text."""
        return _grid(
            {
                name: [self.axes[name].level(code) for code in codes.tolist()]
                for name, codes in self._shown_levels().items()
            }
        )

    @cached_property
    def pairs(self) -> Codes:
        """A row for each contrast, with the places of its first cell and its second."""
        if not self.contrast:
            return np.zeros((0, 2), int)
        axis = self.names.index(self.contrast[0])
        after = prod(map(len, self.levels[axis + 1 :]))
        places = np.arange(self.count).reshape(-1, len(self.levels[axis]), after)
        steps = [self.levels[axis].tolist().index(code) for code in self.contrast[1:]]
        return np.stack([places[:, step].ravel() for step in steps], axis=1)

    def _shown_levels(self) -> dict[str, Codes]:
        names = self.conditions if self.scale else self.names
        return dict(zip(names, self.levels, strict=False))

    def _in_classes(self, sample: Sample) -> Sample:
        """Only the variables of a mean and of a comparison keep their numbers."""
        kept = self.scale and self.scale.name
        cut = {n: c for n, c in sample.columns.items() if c.uncut and not c.is_compared}
        return sample.with_columns({n: replace(c, uncut=None) for n, c in cut.items() if n != kept})


def level_code(name: str, column: Column, value: str) -> int:
    """Return the code of the level that `value` spells, or whose number it is."""
    if column.labels:
        for spell in (str, folded):
            if spell(value) in (levels := [spell(level) for level in column.labels]):
                return levels.index(spell(value))
    if column.numbers is not None and len(at := np.flatnonzero(column.numbers == as_number(value))):
        return int(at[0])
    raise DataError(
        f"{quote(name)} is never {quote(value)} in the data\n"
        f"  help: {suggestion(value, column.levels[:1000])}\n"
        f"  help: a level that no row has must be declared (variable {quote(name)}: ...)"
    )


def _grid(axes: dict[str, list[Any]]) -> list[Any]:
    return [dict(zip(axes, setting, strict=True)) for setting in product(*axes.values())]


def _needs_points(column: Column, written: list[str]) -> bool:
    """Whether a number has too many values to show each, or is asked for between them."""
    if not is_number(column):
        return False
    assert column.numbers is not None
    return column.has_many_values or any(as_number(v) not in column.numbers for v in written)


def _points(name: str, sample: Sample, written: list[str]) -> Column:
    """The numbers that were written, or else round ones across the middle 90% of the data."""
    values = sample.columns[name].values
    seen = ~np.isnan(values)
    points = [as_number(text) for text in written]
    for text, point in zip(written, points, strict=True):
        if point is None or not values[seen].min() <= point <= values[seen].max():
            low, high = (number_text(float(f(values[seen]))) for f in (np.min, np.max))
            raise DataError(
                f"{quote(name)}={quote(text)} is outside the data, which run from {low} to {high}"
            )
    if not written:
        low_end, high_end = np.quantile(
            values[seen], [0.05, 0.95], weights=sample.counts[seen], method="inverted_cdf"
        )
        if low_end == high_end:
            low_end, high_end = values[seen].min(), values[seen].max()
        points = round_numbers(low_end, high_end, not (values[seen] % 1).any(), _CURVE_POINTS)
    return Column(np.zeros(0, int), None, np.unique(np.array(points, float)))


def round_numbers(low: float, high: float, are_whole: bool, steps: int) -> list[Any]:
    """Return the multiples of a round step from `low` to `high`, in at most so many `steps`."""
    least = max((high - low) / steps, float(are_whole))
    unit = 10.0 ** floor(log10(least))
    step = next(unit * k for k in (1, 2, 5, 10) if unit * k >= least)
    multiples = np.arange(np.ceil(low / step), np.floor(high / step) + 1)
    return [float(f"{step * k:.12g}") + 0.0 for k in multiples]


def _scale(name: str, sample: Sample, model: Model) -> Scale:
    column = sample.require_numbers(name)
    assert column.numbers is not None
    low, high = float(column.numbers.min()), float(column.numbers.max())
    if column.range:
        return Scale(name, *column.range, True)
    return Scale(name, low, high if high > low else low + abs(low) + 1, name in model.levels)
