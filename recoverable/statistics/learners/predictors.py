"""A sample's variables in the form that the learners take."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from recoverable.data.sample import MISSING, Codes, Column, Floats, Mask, Sample

MOST_CODES = 5  # numbers with no more values than this are codes for classes
MOST_STRATA = 128  # each is a column, and the time of a fit grows as the square of those
_WELL_FILLED = 30  # rows in a stratum, whose mean then gains little from the others
_MOST_ASKED_CODES = 40  # sites or arms; more whole numbers are mostly ages or scores
AS_CLASSES = "=classes"
AS_CUT = "=cut"
MINUS = "=minus="
_BINS = 256  # finer than any wave, and small enough for a look-up to stay in the cache
_WAVES = np.arange(1, 33)  # sixteen bins to the shortest cycle
_SHARES = np.linspace(0.001, 0.999, 41)
_BEYOND_KNOTS = 5  # rows at each end, at most
_MOST_LOOKED_AT = 100_000  # values, which settle the knots well enough

Settings = tuple[tuple[str, float], ...]  # for each name its class's code, or its number


def is_number(column: Column) -> bool:
    """Say whether a regression takes the column as a number, and not as classes."""
    return column.is_measurement and column.size > MOST_CODES


def may_be_codes(column: Column, sample: Sample) -> bool:
    """Say whether a number has a few whole values, each in so many rows that it can stand alone."""
    if not is_number(column) or column.size > _MOST_ASKED_CODES:
        return False
    rows = float(sample.cases @ (column.codes >= 0))
    return rows >= 2 * _WELL_FILLED * column.size and not (np.asarray(column.numbers) % 1).any()


class Coded(NamedTuple):
    """Each row's class or bin and, for a number, its standard score. A blank counts as zero."""

    codes: Codes
    line: NDArray[np.float32] | None = None

    def take(self, rows: Codes | slice) -> "Coded":
        """Return the values at these rows. One value that all rows share stays as it is."""
        if len(self.codes) == 1:
            return self
        return Coded(
            self.codes[rows].astype(np.intp), None if self.line is None else self.line[rows]
        )


class Classes:
    """`effects` has a centred column for each class, or one for both of two."""

    def __init__(self, column: Column) -> None:
        self.size = max(column.size, 1)
        counts = np.bincount(column.codes + 1, minlength=self.size + 1)[1:] + 1.0
        self.shares: Floats = counts / counts.sum()

    @property
    def effects(self) -> Floats:
        centred: Floats = np.eye(self.size) - self.shares
        return 2 * centred[:, 1:] if self.size <= 2 else centred

    def encode(self, column: Column) -> Coded:
        """Return each row's class. A blank gets the first."""
        return Coded(np.maximum(column.codes, 0))

    def at(self, code: float) -> Coded:
        """Return one class, for all rows alike."""
        return Coded(np.array([int(code)]))


class Spline:
    """A number in bins that are even halfway between its values and its ranks, so that skewed
    numbers bend as easily as symmetric ones.

    `waves` has cosines over the bins, scaled as in a smoothing spline's prior, and a parabola,
    since cosines are flat at the ends. `ramp` is the number itself with its outliers pulled in.
    """

    size = _BINS

    def __init__(self, column: Column) -> None:
        values = column.values
        values = values[~np.isnan(values)]
        values = values[:: len(values) // _MOST_LOOKED_AT + 1] if len(values) else np.zeros(1)
        self.centre, self._spread = float(values.mean()), float(values.std()) or 1.0
        self.origin = float(np.float32(-self.centre / self._spread))  # the standard score of zero
        tail = min(_SHARES[0], _BEYOND_KNOTS / len(values))
        shares = np.array([tail, *_SHARES, 1 - tail])
        self._knots, knot_of = np.unique(np.quantile(values, shares), return_inverse=True)
        ranks = np.bincount(knot_of, shares) / np.bincount(knot_of)
        places = _unit(ranks) + _unit(self._knots)
        self._places = places * (_BINS - 1) / 2
        steps = np.arange(_BINS)
        scores = (self.number(steps) - self.centre) / self._spread
        self.ramp = np.clip(scores, -3, 3)
        cosines = np.cos(np.pi * np.outer(steps / (_BINS - 1), _WAVES)) * (2 / _WAVES) ** 1.5
        self.waves = np.insert(cosines, 3, np.minimum(scores**2, 16) / 5, axis=1)
        self.waves -= self.waves[self._coded(values).codes].mean(0)
        self.waves[:, 0] /= 3  # the straight line has nearly all of the first

    def number(self, bins: Codes | Floats) -> Floats:
        """Return the numbers that lie at these bins."""
        found: Floats = np.interp(bins, self._places, self._knots)
        return found

    def encode(self, column: Column) -> Coded:
        """Return each row's bin and its linear term. A blank gets the centre."""
        return self._coded(np.nan_to_num(column.values, nan=self.centre))

    def at(self, number: float) -> Coded:
        """Return one number, encoded for all rows alike."""
        return self._coded(np.array([number]))

    def _coded(self, values: Floats) -> Coded:
        bins = (np.interp(values, self._knots, self._places) + 0.5).astype(np.int16)
        return Coded(bins, ((values - self.centre) / self._spread).astype(np.float32))


class Codebook(Classes):
    """Whole numbers as the classes that they may be codes for. Any other goes with the nearest."""

    def __init__(self, column: Column) -> None:
        self._numbers = np.unique(np.asarray(column.numbers))
        self._borders = (self._numbers[1:] + self._numbers[:-1]) / 2
        super().__init__(Column(self.encode(column).codes, None, self._numbers))

    def encode(self, column: Column) -> Coded:
        codes = np.searchsorted(self._borders, np.asarray(column.numbers))
        return Coded(np.append(codes, 0)[column.codes])

    def at(self, code: float) -> Coded:
        return Coded(np.searchsorted(self._borders, [code]))


class Predictors:
    """Encodes each variable once, when it is first asked for. A cut number is taken uncut.

    A number's name with `AS_CLASSES` after it gives its `Codebook`, and with `AS_CUT` its cut.
    Two names joined by `MINUS` give their difference.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = self._original = sample
        self._encodings: dict[str, Classes | Spline] = {}
        self._coded: dict[str, Coded] = {}

    def column(self, name: str) -> Column:
        """Return the column that a predictor is read from."""
        return _column(self.sample, name)

    def encoding(self, name: str) -> Classes | Spline:
        """Return how the predictor is encoded: as classes, or as a spline."""
        if name not in self._encodings:
            column = _column(self._original, name)
            kind = (
                Codebook if name.endswith(AS_CLASSES) else Spline if is_number(column) else Classes
            )
            self._encodings[name] = kind(column)
        return self._encodings[name]

    def coded(self, names: Iterable[str], at: Settings = ()) -> dict[str, Coded]:
        """Return each of `names` as the rows have it, or else as `at` sets it for them all."""
        settings, found = dict(at), {}
        for name in names:
            if MINUS in name and not settings.keys().isdisjoint(parts := name.split(MINUS)):
                first, second = (settings.get(n, self.column(n).values) for n in parts)
                found[name] = self.encoding(name).encode(_measured(np.subtract(first, second)))
                continue
            setting = settings.get(name.removesuffix(AS_CLASSES))
            if setting is None and name not in self._coded:
                self._coded[name] = self.encoding(name).encode(self.column(name))
            found[name] = self._coded[name] if setting is None else self.encoding(name).at(setting)
        return found

    def arrays(self, values: Mapping[str, Coded]) -> dict[str, Floats]:
        """Return what terms are evaluated on: codes, and numbers in units of their spread."""
        return {
            name: np.subtract(coded.line, encoding.origin, dtype=float)
            if coded.line is not None and isinstance(encoding := self.encoding(name), Spline)
            else coded.codes.astype(float)
            for name, coded in values.items()
        }

    def on(self, sample: Sample) -> Self:
        """Return other rows with the same variables and levels, encoded as these were."""
        other = type(self)(self._original)
        other.sample, other._encodings = sample, self._encodings
        return other

    def with_columns(self, columns: Mapping[str, Column]) -> Self:
        """Return the predictors with other values of some variables, encoded as these were."""
        other = self.on(self.sample.with_columns(columns))
        other._coded = {
            name: coded
            for name, coded in self._coded.items()
            if columns.keys().isdisjoint(_variable(name).split(MINUS))
        }
        return other


def is_saturated(predictors: Predictors, names: Sequence[str], rows: Mask | None = None) -> bool:
    """Say whether a regression on these is a plain mean in each stratum.

    That is so for one variable of classes, and for several whose strata the `rows` fill well.
    """
    if any(is_number(predictors.column(name)) for name in names):
        return False
    shape = [predictors.encoding(name).size for name in names]
    if len(names) < 2 or rows is None or prod(shape) > MOST_STRATA:
        return len(names) < 2
    strata = np.ravel_multi_index([c.codes[rows] for c in predictors.coded(names).values()], shape)
    cases = np.bincount(strata, predictors.sample.cases[rows], prod(shape))
    return bool(cases.min() >= _WELL_FILLED)


def _measured(values: Floats) -> Column:
    values = np.atleast_1d(values)
    return Column(np.where(np.isnan(values), MISSING, np.arange(len(values))), None, values)


def _column(sample: Sample, name: str) -> Column:
    if MINUS in name:
        return _measured(np.subtract(*[_column(sample, one).values for one in name.split(MINUS)]))
    column = sample.columns[_variable(name)]
    return column if name.endswith(AS_CUT) else column.uncut or column


def _variable(name: str) -> str:
    return name.removesuffix(AS_CLASSES).removesuffix(AS_CUT)


def _unit(values: Floats) -> Floats:
    scaled: Floats = (values - values[0]) / (values[-1] - values[0] or 1)
    return scaled
