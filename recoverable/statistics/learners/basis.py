"""The columns of a regression: main effects, splines, products, and the terms that were found.

Only a fit writes them out. A prediction, and a sum over the rows, go by look-ups and one quadratic
form, so they cost about as much as the variables and not as the columns.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recoverable.data.sample import Codes, Floats
from recoverable.model.names import quote
from recoverable.statistics.learners.predictors import (
    MOST_STRATA,
    Classes,
    Coded,
    Predictors,
    Spline,
)
from recoverable.statistics.learners.ridge import Penalty
from recoverable.statistics.learners.surfaces import Surface
from recoverable.statistics.learners.terms import Factor, Shape, Term, Threshold
from recoverable.support.errors import DataError

MOST_COLUMNS = 2500  # a fit with so many takes about a minute
MOST_FIXED_CLASSES = 12  # more are random effects
# These three bound the time of a fit, which grows as the square of its columns.
_MOST_PRODUCTS = 300
_MOST_FINE_PRODUCTS = 110
_MOST_BY_CLASS = 600
_ROWS_A_CELL = 10  # with fewer, comparing within each class costs more variance than bias
_FEW_WAVES = 9  # of a covariate, whose finer shapes are left to the search
_ROWS_A_WAVE = 40  # of a number that is asked about, where the estimate must be local
_MOST_WAVES_BY_CELL = 48  # for speed
_CHUNK = 2**13  # rows, so that their columns stay in the cache

Values = Mapping[str, Coded]
Cells = Sequence[Mapping[str, float]]


class Basis:
    """Main effects of `names` and the terms `found`, which come last.

    If it `bends`, it has as many penalised columns as suit so many `rows`; where the products are
    too many, those of the first names are kept. `confounders` are terms that predict who is among
    the rows, or in which of the asked `cells`. Each of those has its own intercept and slopes.
    One that `is_saturated` has a free column for each stratum. Each of the `surfaces` has a grid.
    """

    def __init__(
        self,
        predictors: Predictors,
        names: Sequence[str],
        rows: float,
        bends: bool,
        found: Sequence[Term] = (),
        confounders: Sequence[Term] = (),
        cells: Cells = (),
        is_saturated: bool = False,
        surfaces: Sequence[Surface] = (),
    ) -> None:
        encodings = {name: predictors.encoding(name) for name in names}
        classes = {n: e for n, e in encodings.items() if isinstance(e, Classes)}
        splines = {n: e for n, e in encodings.items() if isinstance(e, Spline)}
        if sum(e.size for e in classes.values()) + len(splines) > MOST_COLUMNS:
            widest = max(names, key=lambda name: classes[name].size if name in classes else 0)
            raise DataError(
                f"a regression needs over {MOST_COLUMNS:,} coefficients\n"
                f"  help: leave out variables, or give {quote(widest)} fewer classes"
            )
        asked = [*cells[0]] if cells and bends else []
        others = [name for term in confounders for name in term.names] * bends
        self.names, self.found = tuple(dict.fromkeys([*names, *asked, *others])), tuple(found)
        self._predictors, self._asked_names = predictors, asked
        few = {n: e for n, e in classes.items() if e.size <= MOST_FIXED_CLASSES or not bends}
        lines = [Term((Factor(name, Shape.LINE, -e.origin),)) for name, e in splines.items()]
        blocks: list[_Block] = [_Terms([Term(), *lines], Penalty.NONE)]
        for name, e in classes.items():
            kind = Penalty.NONE if name in few else Penalty.CLASSES
            blocks.append(_Lookup({name: e.size}, e.effects, kind))
        sizes = {name: e.size for name, e in encodings.items()}
        strata = prod(sizes.values())
        if is_saturated and len(names) > 1:
            blocks[1:] = [_Lookup(sizes, np.eye(strata), Penalty.NONE)]
        elif bends and not splines and len(names) > 1 and strata <= min(MOST_STRATA, rows / 10):
            blocks.append(_Lookup(sizes, np.eye(strata), Penalty.PRODUCTS))
        elif bends:
            waves = max(min(_MOST_PRODUCTS // 2 // max(len(splines), 1), _FEW_WAVES), 4)
            for name, spline in splines.items():
                kind = Penalty.ASKED_CURVES if name in asked else Penalty.CURVES
                count = max(int(rows / _ROWS_A_WAVE), _FEW_WAVES) if name in asked else waves
                blocks.append(_Lookup({name: spline.size}, spline.waves[:, :count], kind))
            margins = sorted(_margins(few, splines), key=lambda one: self.names.index(one.name))
            blocks.append(_Products(margins, rows))
        if bends:
            blocks.append(_Terms(confounders, Penalty.CONFOUNDERS))
            for surface in surfaces:
                first, *second = surface.tables(predictors)
                lookup = {surface.names[0]: len(first)}, first, Penalty.SURFACES
                blocks.append(_Grid(surface, predictors) if second else _Lookup(*lookup))
        if asked:
            effects = [
                Term((Factor(name, Shape.CLASS, code, mean=share),))
                for name, e in few.items()
                for code, share in [*enumerate(e.shares.tolist())][e.size <= 2 :]
            ]
            many = {name: e.size for name, e in classes.items() if name not in few}
            blocks += self._asked(
                cells, lines, [*lines, *effects, *found, *confounders], many, rows
            )
        self._blocks = [one for one in [*blocks, _Terms(found, Penalty.NONE)] if len(one.kinds)]
        self.penalties: Codes = np.concatenate([block.kinds for block in self._blocks])
        ends = np.cumsum([len(block.kinds) for block in self._blocks]).tolist()
        self._spans = list(map(slice, [0, *ends], ends))

    def _asked(
        self,
        cells: Cells,
        lines: list[Term],
        modifiers: list[Term],
        many: Mapping[str, int],
        rows: float,
    ) -> Iterator["_Terms | _Lookup"]:
        """Yield the columns that keep what is asked from borrowing from other cells or doses."""
        doses = [line.factors[0] for line in lines if line.names[0] in cells[0]]
        for dose in doses:
            slopes = [term.times(dose) for term in modifiers if dose.name not in term.names]
            yield _Terms(slopes[:_MOST_PRODUCTS], Penalty.ASKED_SLOPES)
        sizes = {name: self._predictors.encoding(name).size for name in cells[0]}
        sizes = {name: size for name, size in sizes.items() if all(name != d.name for d in doses)}
        if not sizes:
            return
        keys = np.unique([_joint(sizes, cell) for cell in cells])
        # Of two cells that make up everyone, the main effects are the first one's own.
        keys = keys[1:] if len(keys) == 2 == prod(sizes.values()) else keys
        slopes = [term for term in modifiers if sizes.keys().isdisjoint(term.names)]
        yield _Terms([Term()], Penalty.ASKED_CELLS, sizes, keys)
        yield _Terms(slopes[: _MOST_PRODUCTS // len(keys)], Penalty.ASKED_SLOPES, sizes, keys)
        if prod(sizes.values()) <= MOST_STRATA:
            inside = np.eye(prod(sizes.values()))[:, keys]
            count = min(max(int(rows / 2 / _ROWS_A_WAVE), 4), _MOST_WAVES_BY_CELL // len(keys))
            for dose in doses:
                spline = self._predictors.encoding(dose.name)
                assert isinstance(spline, Spline)
                table = np.asarray(np.kron(inside, spline.waves[:, :count]), float)
                yield _Lookup(sizes | {dose.name: spline.size}, table, Penalty.ASKED_CURVES)
        for name in sorted(many.keys() - sizes.keys()):
            if (count := many[name] * prod(sizes.values())) <= _MOST_BY_CLASS:
                kind = (
                    Penalty.ASKED_CELLS if rows >= _ROWS_A_CELL * count else Penalty.ASKED_BY_CLASS
                )
                yield _Lookup(sizes | {name: many[name]}, np.eye(count), kind)

    @property
    def asked_found(self) -> list[int]:
        """The columns of the terms that were found in the asked variables alone."""
        places = enumerate(self.found, len(self) - len(self.found))
        return [place for place, term in places if {*term.names} <= {*self._asked_names}]

    def __len__(self) -> int:
        return len(self.penalties)

    def columns(self, values: Values, length: int) -> NDArray[Any]:
        """Return the design matrix, transposed. A large one is in single precision."""
        matrix = np.empty((len(self), length), np.float32 if length > _CHUNK else float)
        for rows, chunk in self._chunks(values, length):
            for block, span in zip(self._blocks, self._spans, strict=True):
                matrix[span, rows] = block.columns(chunk)
        return matrix

    def predict(self, values: Values, coefficients: Floats) -> Floats:
        """Return the linear predictor in each row. It has one row if every variable is set."""
        found = np.zeros(max([len(one.codes) for one in values.values()], default=1))
        for rows, chunk in self._chunks(values, len(found)):
            for block, span in zip(self._blocks, self._spans, strict=True):
                found[rows] += block.predict(chunk, coefficients[span])
        return found

    def totals(self, values: Values, weights: Floats) -> Floats:
        """Return each column's sum over the rows, under `weights`."""
        found = np.zeros(len(self))
        for rows, chunk in self._chunks(values, len(weights)):
            for block, span in zip(self._blocks, self._spans, strict=True):
                found[span] += block.totals(chunk, weights[rows])
        return found

    def _chunks(self, values: Values, length: int) -> Iterator[tuple[slice, "_Chunk"]]:
        for start in range(0, length, _CHUNK):
            rows = slice(start, start + _CHUNK)
            part = {name: coded.take(rows) for name, coded in values.items()}
            yield rows, _Chunk(part, self._predictors, min(_CHUNK, length - start))


class _Chunk:
    """Some rows, which compute each factor once."""

    def __init__(self, values: Values, predictors: Predictors, length: int) -> None:
        self.codes = {name: coded.codes for name, coded in values.items()}
        self.length, self._arrays = length, predictors.arrays(values)
        self._factors: dict[Factor | Threshold, Floats] = {}

    def matrix(self, terms: Sequence[Term]) -> Floats:
        matrix = np.ones((len(terms), self.length))
        for row, term in zip(matrix, terms, strict=True):
            for factor in term.factors:
                if factor not in self._factors:
                    self._factors[factor] = factor(self._arrays[factor.name])
                row *= self._factors[factor]
            if term.threshold:
                if term.threshold not in self._factors:
                    self._factors[term.threshold] = term.threshold(self._arrays)
                row *= self._factors[term.threshold]
        return matrix

    def joint(self, sizes: Mapping[str, int]) -> Codes:
        return np.broadcast_to(_joint(sizes, self.codes), self.length)


class _Terms:
    """A column for each term; with `keys`, one in each of those joint classes of the `sizes`."""

    def __init__(
        self,
        terms: Sequence[Term],
        kind: Penalty,
        sizes: Mapping[str, int] | None = None,
        keys: Codes | None = None,
    ) -> None:
        self._terms, self._sizes, self._keys = terms, sizes or {}, keys
        self.kinds = np.full(len(terms) * (1 if keys is None else len(keys)), kind)

    def columns(self, chunk: _Chunk) -> Floats:
        matrix = chunk.matrix(self._terms)
        if self._keys is None:
            return matrix
        inside = self._keys[:, None] == chunk.joint(self._sizes)
        return np.asarray(inside[:, None] * matrix).reshape(-1, chunk.length)

    def predict(self, chunk: _Chunk, coefficients: Floats) -> Floats:
        if self._keys is None:
            return coefficients @ chunk.matrix(self._terms)
        table = np.append(coefficients, np.zeros(len(self._terms))).reshape(-1, len(self._terms))
        own = table.T[:, self._places(chunk, self._keys)]
        return np.asarray(np.einsum("ij,ij->j", own, chunk.matrix(self._terms)))

    def totals(self, chunk: _Chunk, weights: Floats) -> Floats:
        matrix = chunk.matrix(self._terms)
        if self._keys is None:
            return matrix @ weights
        places, count = self._places(chunk, self._keys), len(self._keys)
        totals = [np.bincount(places, row, count)[:count] for row in matrix * weights]
        return np.asarray(totals, float).T.ravel()

    def _places(self, chunk: _Chunk, keys: Codes) -> Codes:
        """Return each row's place among the keys, or one past them."""
        joint = chunk.joint(self._sizes)
        places = np.searchsorted(keys, joint)
        return np.where(keys.take(places, mode="clip") == joint, places, len(keys))


class _Lookup:
    """`table` has a row for each joint class or bin of the names in `sizes`."""

    def __init__(self, sizes: Mapping[str, int], table: Floats, kind: Penalty) -> None:
        self._sizes, self._table, self.kinds = sizes, table, np.full(table.shape[1], kind)

    def columns(self, chunk: _Chunk) -> Floats:
        return self._table.T[:, chunk.joint(self._sizes)]

    def predict(self, chunk: _Chunk, coefficients: Floats) -> Floats:
        return (self._table @ coefficients).take(_joint(self._sizes, chunk.codes), mode="clip")

    def totals(self, chunk: _Chunk, weights: Floats) -> Floats:
        counts = np.bincount(chunk.joint(self._sizes), weights, len(self._table))
        return np.asarray(counts @ self._table, float)


class _Grid:
    """A column for each knot of a surface over two variables."""

    def __init__(self, surface: Surface, predictors: Predictors) -> None:
        self._surface, self._tables = surface, [*surface.tables(predictors)]
        self.kinds = np.full(prod(surface.knots), Penalty.SURFACES)

    def columns(self, chunk: _Chunk) -> Floats:
        first, second = self._sides(chunk)
        return np.asarray(first.T[:, None] * second.T).reshape(-1, chunk.length)

    def predict(self, chunk: _Chunk, coefficients: Floats) -> Floats:
        first, second = self._sides(chunk)
        return np.asarray((first @ coefficients.reshape(self._surface.knots) * second).sum(1))

    def totals(self, chunk: _Chunk, weights: Floats) -> Floats:
        first, second = self._sides(chunk)
        return np.asarray(first.T * weights @ second).ravel()

    def _sides(self, chunk: _Chunk) -> Iterator[Floats]:
        for name, table in zip(self._surface.names, self._tables, strict=True):
            yield table[np.broadcast_to(chunk.codes[name], chunk.length)]


class _Margin(NamedTuple):
    """One side of a product. Those of lower `degree` are the first to be multiplied."""

    name: str
    table: NDArray[Any]
    degree: int


class _Products:
    """Products of pairs of margins, as finely curved as so many `rows` can bear."""

    def __init__(self, margins: list[_Margin], rows: float) -> None:
        by_degree: dict[int, list[tuple[int, int]]] = {}
        for (i, one), (j, other) in combinations(enumerate(margins[: 3 * _MOST_PRODUCTS]), 2):
            if one.name != other.name:
                by_degree.setdefault(one.degree + other.degree, []).append((i, j))
        pairs = sorted(by_degree.get(2, []), key=max)[:_MOST_PRODUCTS]
        plain = len(pairs)
        for degree in (3, 4):
            if len(pairs) + len(by_degree.get(degree, [])) > min(_MOST_FINE_PRODUCTS, rows / 8):
                break
            pairs += by_degree.get(degree, [])
        used, places = np.unique(np.array(pairs, int), return_inverse=True)
        # Single precision is twice as fast, and ample for penalised columns.
        self._margins = [(margins[i].name, margins[i].table.astype(np.float32)) for i in used]
        self._pairs = tuple(places.reshape(-1, 2).T)
        is_plain = np.arange(len(pairs)) < plain
        self.kinds = np.where(is_plain, Penalty.PRODUCTS, Penalty.CURVED_PRODUCTS)

    def columns(self, chunk: _Chunk) -> NDArray[np.float32]:
        sides = self._sides(chunk)
        return np.asarray(sides[self._pairs[0]] * sides[self._pairs[1]])

    def predict(self, chunk: _Chunk, coefficients: Floats) -> Floats:
        form, sides = np.zeros((len(self._margins),) * 2, np.float32), self._sides(chunk)
        form[self._pairs] = coefficients
        return np.asarray(np.einsum("ij,ij->j", sides, form @ sides))

    def totals(self, chunk: _Chunk, weights: Floats) -> Floats:
        sides = self._sides(chunk)
        return np.asarray((sides * weights.astype(np.float32) @ sides.T)[self._pairs], float)

    def _sides(self, chunk: _Chunk) -> NDArray[np.float32]:
        sides = np.empty((len(self._margins), chunk.length), np.float32)
        for side, (name, table) in zip(sides, self._margins, strict=True):
            side[:] = table.take(chunk.codes[name], mode="clip")
        return sides


_Block = _Terms | _Lookup | _Grid | _Products


def _margins(classes: Mapping[str, Classes], splines: Mapping[str, Spline]) -> list[_Margin]:
    found = [_Margin(name, effect, 1) for name, e in classes.items() for effect in e.effects.T]
    for name, spline in splines.items():
        tables = [spline.ramp, spline.waves[:, 1], spline.waves[:, 2]]
        found += [_Margin(name, table, degree) for degree, table in enumerate(tables, 1)]
    return found


def _joint(sizes: Mapping[str, int], codes: Mapping[str, Any]) -> Codes:
    """Return one code for the classes or bins of several names."""
    first, *others = sizes
    joint = np.asarray(codes[first], np.int64)
    for name in others:
        joint = joint * sizes[name] + np.asarray(codes[name], np.int64)
    return joint
