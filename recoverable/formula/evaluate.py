"""The value of a formula, given the tables of its terms, in any arithmetic of `Potential`."""

from collections.abc import Callable, Generator, Mapping, Sequence
from fractions import Fraction
from types import MappingProxyType
from typing import Any

import numpy as np
from sympy import Expr, Rational

from recoverable.formula.nodes import (
    Event,
    Is,
    Named,
    Plus,
    Ratio,
    Solution,
    SumOver,
    Term,
    Times,
)
from recoverable.formula.walk import arguments, definitions, free_names
from recoverable.tables.contract import add, divide, eliminate, multiply
from recoverable.tables.network import Network, conditional, margin
from recoverable.tables.potential import FLOAT, Potential
from recoverable.tables.solve import solve

Levels = Mapping[str, int]
LevelNames = Mapping[str, Sequence[str]]

_NO_NAMES: LevelNames = MappingProxyType({})

# The factors of a term, over its events that have no value. The names in the second argument are
# wanted at that level only, which a source may use to keep its tables small, or may ignore.
TermTables = Callable[[Term, Levels], Potential | Sequence[Potential]]

# A computation that yields each part that it needs and is sent its factors. Run from a stack,
# these follow a chain of definitions of any length.
_Work = Generator[tuple[Expr, Levels], list[Potential], list[Potential]]


def evaluate(
    formula: Expr,
    term_tables: TermTables,
    sizes: Levels,
    at: Levels | None = None,
    dtype: np.dtype[Any] = FLOAT,
    levels: LevelNames = _NO_NAMES,
    undefined: int | None = None,
) -> Potential:
    """Return the formula's table over those of its free names that `at` does not hold.

    `sizes` has the number of levels of each name that is summed; an indicator's level 1 is true.
    An axis that is no name, such as REPLICATE, passes through. A name on which the value turns
    out not to depend may have no axis: `Potential.spread` adds it.

    `levels` names the levels of each variable to which the formula gives a value. A column as
    recorded is the axis `X*`, whose last level is the blank. A denominator of zero counts as
    `undefined`, if that is given.
    """
    factors = evaluate_factors(formula, term_tables, sizes, at, dtype, levels, undefined)
    return multiply(factors or [Potential.number(1, dtype)])


def evaluate_factors(
    formula: Expr,
    term_tables: TermTables,
    sizes: Levels,
    at: Levels | None = None,
    dtype: np.dtype[Any] = FLOAT,
    levels: LevelNames = _NO_NAMES,
    undefined: int | None = None,
) -> list[Potential]:
    """Return what `evaluate` does, as factors that are not multiplied out."""
    evaluator = _Evaluator(formula, term_tables, sizes, dtype, levels, undefined)
    stack = [evaluator.work(formula, at or {})]
    factors: Any = None
    while stack:
        try:
            stack.append(evaluator.work(*stack[-1].send(factors)))
            factors = None
        except StopIteration as finished:
            stack.pop()
            factors = finished.value
    return list(factors)


def with_recorded(network: Network, indicator_of: Mapping[str, str]) -> Network:
    """Return the network with a node `X*` for each of these variables as it is recorded."""
    tables = dict(network)
    for name, indicator in indicator_of.items():
        own = network[name]
        size = own.cells.shape[own.axes.index(name)]
        rows = [np.eye(size, size + 1, dtype=int).tolist(), [[0] * size + [1]] * size]
        tables[f"{name}*"] = Potential(
            (indicator, name, f"{name}*"), np.array(rows, own.cells.dtype)
        )
    return tables


def network_terms(
    network: Network, undefined: int | None = None, levels: LevelNames = _NO_NAMES
) -> TermTables:
    """Return the terms' true tables in a known network, whose nodes include the indicators.

    Where a condition cannot occur, a term is `undefined`. Without that, it may have any value, be
    NaN in floats, or raise ZeroDivisionError in exact numbers.
    """
    with_zeros = {node for node, table in network.items() if not table.cells.all()}

    def tables(term: Term, at: Levels) -> list[Potential]:
        head, given, do = ([e.name for e in part] for part in (term.head, term.given, term.do))
        held = {**at, **_held((*term.head, *term.given, *term.do), levels)}
        if undefined is None or with_zeros.isdisjoint(given):
            return conditional(network, head, given, do, held)
        above, below = (margin(network, keep, do, held) for keep in (head + given, given))
        gaps = _zeros_of(below)
        filled = multiply([gaps, Potential.number(undefined, gaps.cells.dtype)])
        return divide([add([above, filled])], [add([below, gaps])])

    return tables


class _Evaluator:
    def __init__(
        self,
        formula: Expr,
        term_tables: TermTables,
        sizes: Levels,
        dtype: np.dtype[Any],
        levels: LevelNames,
        undefined: int | None,
    ) -> None:
        self.levels, self.undefined = levels, undefined
        self.term_tables, self.sizes, self.dtype = term_tables, sizes, dtype
        self.arguments = arguments(definitions(formula))
        self.known: dict[tuple[Term | str, tuple[tuple[str, int], ...]], list[Potential]] = {}

    def work(self, expr: Expr, at: Levels) -> _Work:
        if isinstance(expr, Term):
            return self._term(expr, at)
        if isinstance(expr, Times):
            factors = []
            for part in expr.parts:
                factors += yield part, at
            return factors
        if isinstance(expr, Ratio):
            return divide((yield expr.above, at), self._filled((yield expr.below, at)))
        if isinstance(expr, Plus):
            addends = [Potential.number(0, self.dtype)]
            for part in expr.parts:
                addends.append(self._whole((yield part, at)))
            return [add(addends)]
        if isinstance(expr, SumOver):
            return (yield from self._sum(expr, at))
        if isinstance(expr, Named):
            held = {**at, **_held(expr.at, self.levels)} if expr.at else at
            return (yield from self._named(expr, held))
        if isinstance(expr, Is):
            ((name, level),) = _held([expr.event], self.levels).items()
            size = self.sizes[name] if isinstance(expr.event.value, str) else 2
            cells = np.array([int(one == level) for one in range(size)], self.dtype)
            return [Potential((name,), cells).at(at)]
        if isinstance(expr, Rational):
            return [Potential.number(Fraction(expr.p, expr.q), self.dtype)]
        raise TypeError(f"{type(expr).__name__} cannot be evaluated here")

    def _term(self, term: Term, at: Levels) -> list[Potential]:
        held = {name: at[name] for name in free_names(term, {}) if name in at}
        key = (term, tuple(held.items()))
        if key not in self.known:
            found = self.term_tables(term, held)
            self.known[key] = [
                t.at(held) for t in ([found] if isinstance(found, Potential) else found)
            ]
        return self.known[key]

    def _sum(self, total: SumOver, at: Levels) -> _Work:
        summed = dict.fromkeys([event.name for event in total.over])
        if not summed.keys().isdisjoint(at):
            at = {name: level for name, level in at.items() if name not in summed}
        factors = yield total.body, at
        present = {axis for table in factors for axis in table.axes}
        counts = [Potential.number(self.sizes[n], self.dtype) for n in summed if n not in present]
        return eliminate(factors, summed) + counts

    def _named(self, use: Named, at: Levels) -> _Work:
        meaning = use.meaning
        if isinstance(meaning, Solution):
            # Every use must see the same solution, so it is found once, for all levels.
            if (use.name, ()) not in self.known:
                kernel = self._whole((yield meaning.kernel, {}))
                equals = self._whole((yield meaning.equals, {}))
                over, per = (tuple([e.name for e in part]) for part in (meaning.over, meaning.per))
                self.known[use.name, ()] = [solve(kernel, equals, over, per, self.sizes)]
            return [self.known[use.name, ()][0].at(at)]
        held = {name: at[name] for name in self.arguments[use.name] if name in at}
        key = (use.name, tuple(held.items()))
        if key not in self.known:
            self.known[key] = _compact((yield meaning, held))
        return self.known[key]

    def _whole(self, factors: list[Potential]) -> Potential:
        return multiply(factors or [Potential.number(1, self.dtype)])

    def _filled(self, factors: list[Potential]) -> list[Potential]:
        if self.undefined is None:
            return factors
        number = Potential.number(self.undefined, self.dtype)
        return [add([table, multiply([_zeros_of(table), number])]) for table in factors]


def _zeros_of(table: Potential) -> Potential:
    return Potential(table.axes, np.array(table.cells == 0, int).astype(table.cells.dtype))


def _held(events: Sequence[Event], levels: LevelNames) -> dict[str, int]:
    return {
        e.name: levels[e.name].index(e.value) if isinstance(e.value, str) else int(e.value)
        for e in events
        if e.value is not None
    }


def _compact(factors: list[Potential]) -> list[Potential]:
    """Return one factor for each set of axes, so that names built on names do not pile them up."""
    alike: dict[frozenset[str], list[Potential]] = {}
    for table in factors:
        alike.setdefault(frozenset(table.axes), []).append(table)
    return [multiply(tables) for tables in alike.values()]
