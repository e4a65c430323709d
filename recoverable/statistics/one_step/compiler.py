"""From a recovery formula to regressions and weights, with no density ever estimated.

Each term is one measure over another, where a measure is the law of some variables in weighted
rows. Three rules then resolve a sum:

- a function times a measure of its arguments is that measure under other weights;
- a sum over variables that one measure alone has leaves them out of it;
- two measures of the same numbers have a ratio that a regression or a classifier gives.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product as combinations
from math import prod
from typing import NamedTuple, cast

from sympy import Expr, Rational

from recoverable.data.sample import Sample
from recoverable.formula.nodes import Event, Is, Named, Plus, Ratio, SumOver, Term, Times
from recoverable.formula.walk import arguments, definitions, free_names
from recoverable.kernel.dag import Dag
from recoverable.statistics.contexts import column_names, held_code
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.one_step.functional import (
    ONE,
    Constant,
    Equals,
    Function,
    density_ratio,
    factors,
    mean,
    product,
    setting,
    total,
)
from recoverable.statistics.one_step.observed import rows_of, table_of
from recoverable.statistics.one_step.sources import SourceTerms

MOST_LEVELS = 24  # that are written out one by one
_MOST_STEPS = 3000  # pairings tried for one sum, whose number can grow exponentially
_MOST_STEPS_IN_ALL = 30_000  # a few seconds; the cases of nested sums would multiply without end

Fixed = Mapping[str, float]
Responses = Mapping[str, Function]


class NeedsDensityError(Exception):
    """No regression can stand for some part of the formula."""


class _Measure(NamedTuple):
    """The law of `names` in the rows under `weight`, times the mean of `response` given them."""

    names: frozenset[str]
    weight: Function
    response: Function = ONE


class _Monomial(NamedTuple):
    """`response` carries the outcome and may have either sign. `weight` is the other functions."""

    measures: Mapping[_Measure, int] = {}
    weight: Function = ONE
    response: Function = ONE


class Compiler:
    def __init__(self, dag: Dag, sample: Sample, formula: Expr, arms: Collection[str] = ()) -> None:
        """Each class of the `arms` gets regressions of its own."""
        self._dag, self._sample, self._formula, self._arms = dag, sample, formula, frozenset(arms)
        self._arguments = arguments(definitions(formula))
        self._named: dict[object, _Monomial] = {}
        self._steps = self._steps_in_all = 0
        self._sources = SourceTerms(dag, sample) if dag.sources else None
        self._pools = bool(dag.sources)

    def expectation(self, responses: Responses, fixed: Fixed) -> Function:
        """Return the sum, over the variables of `responses`, of their product times the formula."""
        self._steps_in_all = 0
        try:
            whole = self._as_function(self._compile(self._formula, fixed, responses), fixed)
        except NeedsDensityError:
            if not self._pools:
                raise
            self._pools, self._named = False, {}  # terms on the same rows may cancel
            return self.expectation(responses, fixed)
        return setting(whole.response * whole.weight, fixed)

    def weights(self, names: Iterable[str]) -> Function:
        """Return weights under which the rows' joint law of `names` is the formula, up to a
        constant.
        """
        value, self._steps = self._compile(self._formula, {}, {}), 0
        for weight in self._weights(value, frozenset(names)):
            return weight
        raise NeedsDensityError

    def _weights(self, value: _Monomial, names: frozenset[str]) -> Iterator[Function]:
        left = [(m, power) for m, power in value.measures.items() if m.names]
        if len(left) == 1 == left[0][1] and left[0][0].names == names:
            varying = product([(f, k) for f, k in factors(value.weight).items() if f.arguments])
            if varying.arguments <= names:
                yield left[0][0].weight * varying
        for simpler in self._pairings(value, names, {}):
            yield from self._weights(simpler, names)

    def _compile(self, expr: Expr, fixed: Fixed, responses: Responses) -> _Monomial:
        """The sum over `responses` moves in as far as it can, so the outcome is regressed first."""
        if isinstance(expr, Named):
            return self._use(expr, fixed, responses)
        if isinstance(expr, SumOver):
            return self._sum(expr, fixed, responses)
        if isinstance(expr, Plus):
            return self._added([self._compile(p, fixed, responses) for p in expr.parts], fixed)
        if isinstance(expr, Times | Ratio):
            signs = [1] * len(expr.args) if isinstance(expr, Times) else [1, -1]
            parts = expr.parts if isinstance(expr, Times) else (expr.above, expr.below)
            free = [free_names(part, self._arguments) if responses else () for part in parts]
            shares = [{n: f for n, f in responses.items() if n in names} for names in free]
            holders = Counter(
                n for s, sign in zip(shares, signs, strict=True) for n in [*s] * (2 - sign)
            )
            inner = [{n: f for n, f in share.items() if holders[n] == 1} for share in shares]
            value = _product(
                (self._compile(part, fixed, share), sign)
                for part, share, sign in zip(parts, inner, signs, strict=True)
            )
            responses = {n: f for n, f in responses.items() if holders[n] != 1}
        elif isinstance(expr, Term):
            value = self._term(expr, fixed)
        elif isinstance(expr, Is):
            value = _Monomial(weight=self._guard(expr.event))
        elif isinstance(expr, Rational):
            value = _Monomial(weight=Constant(float(expr)))
        else:
            raise NeedsDensityError
        response = product([(function, 1) for function in responses.values()])
        return self._summed(
            _product([(value, 1), (_Monomial(response=response), 1)]), frozenset(responses), fixed
        )

    def _guard(self, event: Event) -> Function:
        if self._levels(event.name, {}) is None:  # a number is set by its value, not its code
            raise NeedsDensityError
        return Equals(event.name, held_code(event, self._sample))

    def _term(self, term: Term, fixed: Fixed) -> _Monomial:
        table, rows = table_of(self._dag, term), cast(Function, ONE)
        if self._sources and term.source:
            term, rows = self._sources.rows_behind(term, self._pools)
        sides = (term.head + term.given, term.given)
        above, below = (self._measure(table, rows, events) for events in sides)
        if above.names == below.names:
            return self._ratio(above, below, fixed)
        return _Monomial({above: 1, below: -1})

    def _measure(self, table: int, rows: Function, events: Collection[Event]) -> _Measure:
        dag = self._dag
        weight = rows * rows_of(dag, table, dag.nodes(e.name for e in events if e.value is False))
        blank = dag.named(dag.nodes(e.name for e in events if e.value is True) & dag.indicators)
        held = {e.name: held_code(e, self._sample) for e in events if isinstance(e.value, str)}
        names = frozenset(column_names(events, self._sample))
        return _Measure(names, weight * _rows_with(dict.fromkeys(blank, 1) | held))

    def _use(self, use: Named, fixed: Fixed, responses: Responses) -> _Monomial:
        held = {event.name: held_code(event, self._sample) for event in use.at}
        inner = {n: v for n, v in {**fixed, **held}.items() if n in self._arguments[use.name]}
        key = (use.name, tuple(inner.items()), tuple(responses.items()))
        if key not in self._named:
            self._named[key] = self._compile(use.meaning, inner, responses)
        return _at(self._named[key], held)

    def _sum(self, expr: SumOver, fixed: Fixed, responses: Responses) -> _Monomial:
        over = column_names(expr.over, self._sample)
        inner = {name: value for name, value in fixed.items() if name not in over}
        try:
            return self._summed(self._compile(expr.body, inner, responses), frozenset(over), inner)
        except NeedsDensityError:
            few = [e.name for e in expr.over if self._levels(e.name, {}) is not None]
            if not few or prod([self._sample.size(name) for name in few]) > MOST_LEVELS:
                raise
        rest = SumOver(expr.body, [event for event in expr.over if event.name != few[0]])
        cases = [{few[0]: level} for level in range(self._sample.size(few[0]))]
        parts = [self._regressed(self._sum(rest, inner | c, responses), inner | c) for c in cases]
        return self._added(list(map(_at, parts, cases)), inner)

    def _regressed(self, value: _Monomial, fixed: Fixed) -> _Monomial:
        """With a conditional mean as one regression, so that the cases to come will share it."""
        for above, power in value.measures.items():
            below = above._replace(response=ONE)
            if power == 1 and value.measures.get(below) == -1:
                mean_given = _Monomial({above: -1, below: 1}, ONE, self._regression(above, fixed))
                return _product([(value, 1), (mean_given, 1)])
        return value

    def _summed(self, value: _Monomial, over: frozenset[str], fixed: Fixed) -> _Monomial:
        self._steps = 0
        for found in self._ways_to_sum(value, over, fixed):
            return found
        raise NeedsDensityError

    def _ways_to_sum(
        self, value: _Monomial, over: frozenset[str], fixed: Fixed
    ) -> Iterator[_Monomial]:
        if not over:
            yield value
            return
        holders = Counter(n for m, power in value.measures.items() for n in [*m.names] * abs(power))
        for base, power in value.measures.items():
            alone = frozenset([n for n in base.names & over if holders[n] == 1 == power])
            for summed in dict.fromkeys([alone, *[frozenset([name]) for name in sorted(alone)]]):
                if summed and (smaller := _absorbed(value, base, summed, fixed)):
                    yield from self._ways_to_sum(smaller, over - summed, fixed)
                    return
        for simpler in self._pairings(value, over, fixed):
            yield from self._ways_to_sum(simpler, over, fixed)

    def _pairings(
        self, value: _Monomial, names: frozenset[str] | None, fixed: Fixed
    ) -> Iterator[_Monomial]:
        """With a function in place of two measures that have some of `names`, the nearest first."""
        near = {m: k for m, k in value.measures.items() if names is None or m.names & names}
        sides = [[m for m, power in value.measures.items() if power * sign > 0] for sign in (1, -1)]
        pairs = [
            (above, below)
            for above, below in combinations(*sides)
            if (above in near or below in near) and self._cases(above.names ^ below.names, fixed)
        ]
        for above, below in sorted(pairs, key=_distance):
            self._steps += 1
            self._steps_in_all += 1
            if self._steps > _MOST_STEPS or self._steps_in_all > _MOST_STEPS_IN_ALL:
                raise NeedsDensityError
            used = _Monomial({above: 1, below: -1})
            yield _product([(value, 1), (used, -1), (self._ratio(above, below, fixed), 1)])

    def _ratio(self, above: _Measure, below: _Measure, fixed: Fixed) -> _Monomial:
        shared, ratios = above.names & below.names, []
        for case in self._cases(above.names ^ below.names, fixed):
            one, other = (_restricted(m._replace(response=ONE), case) for m in (above, below))
            ratios.append(_rows_with(case) * density_ratio(one.weight, other.weight, shared))
        return _Monomial({}, total(ratios), self._regression(above, fixed))

    def _regression(self, measure: _Measure, fixed: Fixed) -> Function:
        if measure.response == ONE:
            return ONE
        arms = [
            (_rows_with(c), _restricted(measure, c))
            for c in self._cases(measure.names & self._arms, fixed) or [{}]
        ]
        return total([rows * mean(arm.response, arm.weight, arm.names) for rows, arm in arms])

    def _cases(self, names: frozenset[str], fixed: Fixed) -> list[dict[str, int]]:
        """Every setting of these classes; none if there are too many, or if one is a number."""
        levels = [self._levels(name, fixed) or () for name in sorted(names)]
        if prod(map(len, levels)) > MOST_LEVELS:
            return []
        return [dict(zip(sorted(names), case, strict=True)) for case in combinations(*levels)]

    def _levels(self, name: str, fixed: Fixed) -> Sequence[int] | None:
        column = self._sample.columns[name]
        if is_number(column.uncut or column):
            return None
        return [int(fixed[name])] if name in fixed and column.size > 2 else range(column.size)

    def _as_function(self, value: _Monomial, fixed: Fixed) -> _Monomial:
        while value.measures:
            self._steps = 0
            if (simpler := next(self._pairings(value, None, fixed), None)) is None:
                raise NeedsDensityError
            value = simpler
        return value

    def _added(self, values: list[_Monomial], fixed: Fixed) -> _Monomial:
        """Each is a function times the measures of the first."""
        try:
            parts, common = [self._as_function(value, fixed) for value in values], _Monomial()
        except NeedsDensityError:
            common = _product(
                [
                    (_Monomial({m._replace(response=ONE): k}), 1)
                    for m, k in values[0].measures.items()
                ]
            )
            parts = [self._as_function(_product([(v, 1), (common, -1)]), fixed) for v in values]
        weight = total([part.weight for part in parts])
        if all(part.response == ONE for part in parts):
            return common._replace(weight=weight)
        response = total([part.response * part.weight for part in parts]) / weight
        return common._replace(weight=weight, response=response)


def _product(powers: Iterable[tuple[_Monomial, int]]) -> _Monomial:
    measures: Counter[_Measure] = Counter()
    weights, responses = [], []
    for value, power in powers:
        measures.update({measure: k * power for measure, k in value.measures.items()})
        weights.append((value.weight, power))
        responses.append((value.response, power))
    return _Monomial({m: k for m, k in measures.items() if k}, product(weights), product(responses))


def _absorbed(
    value: _Monomial, base: _Measure, over: frozenset[str], fixed: Fixed
) -> _Monomial | None:
    """The sum over variables that only `base` has, if it has all that their functions need."""
    outside = {name: level for name, level in fixed.items() if name not in base.names}
    inner = [
        product([(f, power) for f, power in factors(function).items() if f.arguments & over])
        for function in (value.weight, value.response)
    ]
    weight, response = (setting(function, outside) for function in inner)
    if not weight.arguments | response.arguments <= base.names:
        return None
    smaller = _Measure(base.names - over, base.weight * weight, base.response * response)
    rest = [
        product([(f, power) for f, power in factors(function).items() if not f.arguments & over])
        for function in (value.weight, value.response)
    ]
    swapped = _Monomial({base: -1, smaller: 1})
    return _product([(_Monomial(value.measures, *rest), 1), (swapped, 1)])


def _restricted(measure: _Measure, case: Mapping[str, int]) -> _Measure:
    here = {name: level for name, level in case.items() if name in measure.names}
    return _Measure(
        measure.names.difference(here), measure.weight * _rows_with(here), measure.response
    )


def _rows_with(case: Mapping[str, int]) -> Function:
    return product([(Equals(name, level), 1) for name, level in case.items()])


def _at(value: _Monomial, case: Mapping[str, int]) -> _Monomial:
    functions = _Monomial({}, setting(value.weight, case), setting(value.response, case))
    measures = [(_Monomial({_restricted(m, case): k}), 1) for m, k in value.measures.items()]
    return _product([(functions, 1), *measures])


def _distance(pair: tuple[_Measure, _Measure]) -> tuple[int, ...]:
    above, below = pair
    differences = factors(above.weight).items() ^ factors(below.weight).items()
    fitted = sum(part.is_fitted for part, _ in differences)
    return len(above.names ^ below.names), fitted, len(differences), above.response == ONE
