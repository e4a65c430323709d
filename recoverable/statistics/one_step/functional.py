"""What an estimator is made of: functions of a row, and regressions of one on others.

These are descriptions, with no data in them. Equal parts are equal values, so each regression is
fitted once however often it is written. Build them with `*`, `/`, `+`, `-` and the functions here.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

from recoverable.data.sample import Floats, Sample
from recoverable.model.sources import SOURCE
from recoverable.statistics.learners.predictors import Settings

TABLE = "=table"  # a column, 0 in the sample's own rows. No variable's name holds `=`


class Function:
    """A number for each row. It is the same for all rows if it has no `arguments`."""

    @property
    def parts(self) -> tuple[Function, ...]:
        return ()

    @cached_property
    def arguments(self) -> frozenset[str]:
        return frozenset().union(*[part.arguments for part in self.parts])

    @cached_property
    def is_fitted(self) -> bool:
        return isinstance(self, Regression) or any(part.is_fitted for part in self.parts)

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return tuple([getattr(self, field.name) for field in fields(self)])  # type: ignore[arg-type]

    @cached_property
    def _hash(self) -> int:
        return hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or self._hash != other._hash:
            return False
        is_equal = self._key == other._key
        if is_equal:  # parts are shared, and without this would be compared exponentially often
            other.__dict__["_key"] = self._key
        return is_equal

    def __mul__(self, other: Function | float) -> Function:
        return product([(self, 1), (_function(other), 1)])

    def __truediv__(self, other: Function | float) -> Function:
        return product([(self, 1), (_function(other), -1)])

    def __add__(self, other: Function | float) -> Function:
        return total([self, _function(other)])

    def __sub__(self, other: Function | float) -> Function:
        return self + _function(other) * -1


@dataclass(frozen=True, eq=False)
class Constant(Function):
    value: float


@dataclass(frozen=True, eq=False)
class Equals(Function):
    """1 in the rows where the variable or indicator has this class, and 0 elsewhere."""

    name: str
    code: int

    @cached_property
    def arguments(self) -> frozenset[str]:
        return frozenset([self.name])


@dataclass(frozen=True, eq=False)
class Measurement(Function):
    """The variable's number, and 0 where it is blank."""

    name: str

    @cached_property
    def arguments(self) -> frozenset[str]:
        return frozenset([self.name])


@dataclass(frozen=True, eq=False)
class Computed(Function):
    """Any function of the columns in `names`."""

    compute: Callable[[Sample], Floats]
    names: frozenset[str]

    @cached_property
    def arguments(self) -> frozenset[str]:
        return self.names


@dataclass(frozen=True, eq=False)
class Powers(Function):
    """A product. Where a divisor is zero, so is the product."""

    powers: tuple[tuple[Function, int], ...]

    @property
    def parts(self) -> tuple[Function, ...]:
        return tuple([part for part, _ in self.powers])

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return (frozenset(self.powers),)


@dataclass(frozen=True, eq=False)
class Addition(Function):
    addends: tuple[Function, ...]

    @property
    def parts(self) -> tuple[Function, ...]:
        return self.addends


@dataclass(frozen=True, eq=False)
class Regression(Function):
    """The mean of `response` given some variables, in rows weighted by `weight`.

    A `propensity` is a probability that goes into weights. It stands only in a `Prediction`.
    """

    response: Function
    weight: Function
    given: tuple[str, ...]
    propensity: bool

    @property
    def parts(self) -> tuple[Function, ...]:
        return self.response, self.weight


@dataclass(frozen=True, eq=False)
class Prediction(Function):
    """A regression's value in each row, with the names in `at` set."""

    regression: Regression
    at: Settings = ()

    @property
    def parts(self) -> tuple[Function, ...]:
        return (self.regression,)

    @cached_property
    def arguments(self) -> frozenset[str]:
        return frozenset(self.regression.given).difference(dict(self.at))


ZERO, ONE = Constant(0), Constant(1)


def mean(response: Function, weight: Function = ONE, given: Iterable[str] = ()) -> Function:
    """Return E[response | given], among the rows as `weight` weighs them."""
    if isinstance(response, Constant):
        return response
    return Prediction(Regression(response, weight, tuple(sorted(given)), False))


def chance(event: Function, weight: Function = ONE, given: Iterable[str] = ()) -> Function:
    """Return P(event | given), for use in weights."""
    if isinstance(event, Constant):
        return event
    return Prediction(Regression(event, weight, tuple(sorted(given)), True))


def density_ratio(above: Function, below: Function, given: Iterable[str]) -> Function:
    """Return E[above | given] / E[below | given], by classifiers (Bayes' rule). Both are
    weights.
    """
    first, second = factors(above), factors(below)
    shared = {part: power for part, power in first.items() if second.get(part) == power}
    common, given = product(shared.items()), tuple(given)
    sides = [{p: k for p, k in side.items() if p not in shared} for side in (first, second)]
    # Step by step, unless between tables: a row of neither may not show the conditions.
    parts = [part for side in sides for part in side]
    if all(isinstance(part, Equals) and part.name not in (TABLE, SOURCE) for part in parts):
        found = [_chance_of_all(side, common, given) for side in sides]
        return found[0] / found[1]
    one, other = (product(side.items()) for side in sides)
    share = chance(one / (one + other), common * (one + other), given)
    return share / (ONE - share)


def _chance_of_all(events: Iterable[Function], weight: Function, given: Iterable[str]) -> Function:
    found: Function = ONE
    for event in events:
        found, weight = found * chance(event, weight, given), weight * event
    return found


def factors(function: Function) -> dict[Function, int]:
    """Return the factors of a function, each with its power."""
    if isinstance(function, Powers):
        return dict(function.powers)
    return {} if function == ONE else {function: 1}


def product(powers: Iterable[tuple[Function, int]]) -> Function:
    """Return the product of functions raised to powers, with like factors merged."""
    found: Counter[Function] = Counter()
    constant = 1.0
    for function, power in powers:
        for part, exponent in factors(function).items():
            if isinstance(part, Constant):
                constant *= part.value and part.value ** (exponent * power)
            else:
                found[part] = 1 if isinstance(part, Equals) else found[part] + exponent * power
    kept = [(part, power) for part, power in found.items() if power]
    if not constant or not kept:
        return Constant(constant)
    kept += [(Constant(constant), 1)] * (constant != 1)
    return kept[0][0] if len(kept) == 1 == kept[0][1] else Powers(tuple(kept))


def total(addends: Iterable[Function]) -> Function:
    """Return the sum of the functions, without those that are zero."""
    kept = tuple([addend for addend in addends if addend != ZERO])
    return Addition(kept) if len(kept) > 1 else kept[0] if kept else ZERO


def setting(function: Function, values: Mapping[str, float]) -> Function:
    """Return the function as if every row had these classes or numbers."""
    names = function.arguments & values.keys()
    if not names:
        return function
    if isinstance(function, Equals):
        return Constant(float(function.code == values[function.name]))
    if isinstance(function, Prediction):
        at = sorted([*function.at, *[(name, values[name]) for name in names]])
        return Prediction(function.regression, tuple(at))
    if not function.parts:
        raise ValueError(f"{min(names)} cannot be set in {function}")
    return _rebuilt(function, lambda part: setting(part, values))


def substituted(function: Function, others: Mapping[Function, Function]) -> Function:
    """Return the function with some parts replaced wherever they stand, in regressions too."""
    done = dict(others)
    for part in in_order(function):
        if part not in done:
            done[part] = _rebuilt(part, done.__getitem__)
    return done[function]


def in_order(function: Function) -> list[Function]:
    """Return all the parts, each after those that it is made of."""
    order: dict[Function, None] = {}
    stack = [function]
    while stack:
        if waiting := [part for part in stack[-1].parts if part not in order]:
            stack += reversed(waiting)
        else:
            order[stack.pop()] = None
    return list(order)


def _rebuilt(function: Function, change: Callable[[Function], Function]) -> Function:
    if isinstance(function, Powers):
        return product([(change(part), power) for part, power in function.powers])
    if isinstance(function, Addition):
        return total(map(change, function.addends))
    if isinstance(function, Regression):
        return replace(function, response=change(function.response), weight=change(function.weight))
    if isinstance(function, Prediction):
        regression = change(function.regression)
        assert isinstance(regression, Regression)
        return Prediction(regression, function.at)
    return function


def _function(value: Function | float) -> Function:
    return value if isinstance(value, Function) else Constant(float(value))
