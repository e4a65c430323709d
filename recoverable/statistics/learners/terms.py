"""The terms of a regression. Each is one column: a product of functions of single variables.

They are evaluated on plain arrays, which hold a number's values or a class's codes.
"""

from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Floats

Arrays = Mapping[str, Floats]  # of any shapes that broadcast

_MOST_LOOKED_AT = 100_000  # values, which settle a centre and quantiles well enough
# Bins end at these shares of the values. They are finer in the tails, where curves often turn.
_BIN_SHARES = np.array([0.005, 0.012, *np.linspace(0.025, 0.975, 39), 0.988, 0.995])
_FARTHEST = 4.0  # standard deviations, in a product, where outliers would multiply
_SKEWED = 1.0  # a number with more skewness is offered on the log scale too


class Shape(StrEnum):
    LINE = "line"
    SQUARE = "square"
    LOG = "log"
    HINGE = "hinge"
    SIGMOID = "sigmoid"
    STEP = "step"
    PEAK = "peak"
    WAVE = "wave"
    CLASS = "class"


_FUNCTIONS: dict[Shape, Callable[[Floats], Floats]] = {
    Shape.LINE: lambda u: u,
    Shape.SQUARE: np.square,
    Shape.LOG: np.log,
    Shape.HINGE: np.abs,  # beside the line it spans max(u, 0), and is alike on both sides
    Shape.SIGMOID: np.tanh,
    Shape.STEP: lambda u: np.asarray(u > 0, float),
    Shape.PEAK: lambda u: np.exp(-u * u / 2),
    Shape.WAVE: np.cos,
}


class Factor(NamedTuple):
    """shape((x - at) / width) - mean, where x is first held within `limits`, if there are any.

    A class's factor is 1 - mean where the code is `at`, and -mean elsewhere.
    """

    name: str
    shape: Shape
    at: float
    width: float = 1.0
    limits: tuple[float, float] | None = None
    mean: float = 0.0

    def __call__(self, x: Floats) -> Floats:
        if self.shape is Shape.CLASS:
            return np.asarray(np.subtract(x == self.at, self.mean, dtype=float))
        if self.limits:
            x = np.minimum(np.maximum(x, self.limits[0]), self.limits[1])
        found = _FUNCTIONS[self.shape]((x - self.at) / self.width)
        return found - self.mean if self.mean else found


class Threshold(NamedTuple):
    """tanh(offset + Σ weight · term) - mean: a smooth step in a score of several variables."""

    terms: tuple["Term", ...]
    weights: tuple[float, ...]
    offset: float
    mean: float

    def __call__(self, values: Arrays) -> Floats:
        parts = (
            weight * term(values) for weight, term in zip(self.weights, self.terms, strict=True)
        )
        return np.asarray(np.tanh(sum(parts, np.array(self.offset))) - self.mean)


class Term(NamedTuple):
    """A product of factors, and of a threshold if it has one. With neither it is the intercept."""

    factors: tuple[Factor, ...] = ()
    threshold: Threshold | None = None

    @property
    def names(self) -> tuple[str, ...]:
        names = [factor.name for factor in self.factors]
        if self.threshold:
            names += dict.fromkeys(name for term in self.threshold.terms for name in term.names)
        return tuple(names)

    def __call__(self, values: Arrays) -> Floats:
        parts = [factor(values[factor.name]) for factor in self.factors]
        parts += [self.threshold(values)] if self.threshold else []
        return reduce(np.multiply, parts) if parts else np.ones(1)

    def times(self, factor: Factor) -> "Term":
        return Term(
            tuple(sorted([*self.factors, factor], key=lambda one: one.name)), self.threshold
        )


class Categorical:
    """A predictor with classes, described by its seen `codes`.

    `main_effects` has a centred term for each class but the commonest. With `every_class`, as
    shrunken effects need, that one has a term too.
    """

    def __init__(self, name: str, codes: Floats, every_class: bool = False) -> None:
        classes, counts = np.unique(codes, return_counts=True)
        self.name = name
        self.margins = [
            Factor(name, Shape.CLASS, code, mean=count / len(codes))
            for code, count in zip(classes.tolist(), counts.tolist(), strict=True)
        ]
        kept = [one for i, one in enumerate(self.margins) if every_class or i != counts.argmax()]
        self.main_effects = [Term((factor,)) for factor in kept]
        if len(self.margins) <= 2:
            self.margins = kept[:1]


class Numeric:
    """A predictor that is a number, described by its `seen` values.

    `main_effects` holds its standard score. Every other factor is flat beyond the seen values, so
    that no curve or product runs away there. `margins` are the factors that products start from.
    """

    def __init__(self, name: str, seen: Floats) -> None:
        self.name, self.limits = name, (float(seen.min()), float(seen.max()))
        self._sorted = np.sort(seen[:: len(seen) // _MOST_LOOKED_AT + 1])
        self.centre, self.spread = float(self._sorted.mean()), float(self._sorted.std()) or 1.0
        self.line = Factor(name, Shape.LINE, self.centre, self.spread)
        self.main_effects = [Term((self.line,))]
        reach = self.centre + _FARTHEST * self.spread * np.array([-1, 1])
        low, high = reach.clip(*self.limits).tolist()
        self.margins = [self.line._replace(limits=(low, high))]

    @cached_property
    def edges(self) -> Floats:
        """The upper ends of all bins but the last. Equal values share a bin."""
        ends: Floats = np.unique(self._sorted[(_BIN_SHARES * len(self._sorted)).astype(int)])
        return np.asarray(ends[ends < self._sorted[-1]])

    @cached_property
    def middles(self) -> Floats:
        """The mean of the values in each bin."""
        bins = np.searchsorted(self.edges, self._sorted)
        return np.asarray(np.bincount(bins, self._sorted) / np.bincount(bins), float)

    @cached_property
    def curves(self) -> tuple[list[tuple[Shape, float, float]], Floats]:
        """Return the shape, place and width of each curve on offer, and its values in the bins."""
        edges, spread = self.edges, self.spread
        half = float(edges[len(edges) * 3 // 4] - edges[len(edges) // 4]) / 2 if len(edges) else 0
        offers = [
            (Shape.SQUARE, np.array([self.centre]), spread),
            (Shape.HINGE, edges[1:-1:2], spread),
            (Shape.SIGMOID, edges[3:-3:3], half or spread),
            (Shape.SIGMOID, edges[3:-3:3], (half or spread) / 3),
            (Shape.STEP, edges, spread),
            (Shape.PEAK, edges[2:-2:2], (half or spread) / 4),
            (Shape.PEAK, edges[2:-2], (half or spread) / 12),
        ]
        if self.limits[0] >= 0 and np.mean(self.line(self._sorted) ** 3) > _SKEWED:
            least = self._sorted[np.searchsorted(self._sorted, 0, "right")]
            offers.append((Shape.LOG, np.array([0 if self.limits[0] else -least]), self.centre))
        table = [_FUNCTIONS[s]((self.middles - at[:, None]) / width) for s, at, width in offers]
        listed = [(s, at, width) for s, places, width in offers for at in places.tolist()]
        return listed, np.concatenate(table)

    def factor(self, shape: Shape, at: float, width: float) -> Factor:
        """Return that function of this number, centred."""
        plain = Factor(self.name, shape, at, width, self.limits)
        return plain._replace(mean=float(plain(self._sorted).mean()))


Predictor = Numeric | Categorical
