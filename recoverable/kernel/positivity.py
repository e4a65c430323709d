"""Check that a formula leans on no stratum that the model's rules leave empty.

The algebra reads each part of a formula as a monomial. Under a rule such as `Ever=no => Smokes=no`
the two are equal only where the part has a value: a term's condition must be able to occur, and a
denominator must be above zero. So each part gets its *gaps*, the clashes at which it may have none.
A product closes a gap if another factor is zero there, and so is the product's monomial. A gap that
is left at the end must be one at which the query asks nothing.

The reader has already dealt with the clashes that `=>` makes between indicators alone.
"""

from collections.abc import Iterable, Mapping
from itertools import combinations

from sympy import Expr

from recoverable.formula.nodes import Event, Is, Named, Ratio, Solution, SumOver, Term, Times
from recoverable.formula.walk import definitions, nodes_in, parts_of, powers_of
from recoverable.kernel.algebra import Piece
from recoverable.kernel.dag import Target
from recoverable.kernel.errors import BreaksContext, Refused
from recoverable.kernel.reading import Reader
from recoverable.kernel.zeros import ZERO
from recoverable.model.contexts import TRUTH
from recoverable.model.exclusions import Exclusions, Values, singles

Clashes = set[Values]
_EVERYWHERE: Values = 0  # the clash of no values, which always holds
_MOST_EXHAUSTIBLE = 6  # each doubles the work


def check_positivity(
    reader: Reader, rules: Exclusions, target: Target, values: Mapping[str, str], formula: Expr
) -> None:
    """Raise `BreaksContext` unless the formula has a value wherever the query asks for one.

    That must be so whether or not an undeclared variable has more levels than the rules name.
    """
    if not _check(reader, rules, target, values, formula):
        raise BreaksContext("the model's rules leave the query without a value")
    exhaustible = rules.exhaustible(values)
    if len(exhaustible) > _MOST_EXHAUSTIBLE:
        raise BreaksContext("too many of the rules' variables have no declared levels")
    for count in range(1, len(exhaustible) + 1):
        for closed in combinations(exhaustible.items(), count):
            _check(reader, rules.closed(dict(closed)), target, values, formula)


def _check(
    reader: Reader, rules: Exclusions, target: Target, values: Mapping[str, str], formula: Expr
) -> bool:
    """Raise if the formula has a gap, and return whether the query asks anything at all."""
    dag, finder = reader.dag, _Gaps(reader, rules)
    for meaning in definitions(formula).values():  # in order, so a long chain needs no stack
        finder.gaps(meaning)
    gaps = finder.gaps(formula)
    if target.odds:  # which divides by the formula
        gaps = gaps | finder.zeros(formula, if_unknown={_EVERYWHERE})
    conditions = dag.named(target.given | target.do | target.odds)
    unasked = rules.clashes(conditions, dag.named(dag.all & ~target.do))
    allowed = rules.holding({**values, **finder.held(target.true, target.false)})
    sides = [rules.all_of([name]) for name in dag.named(target.odds)]
    if rules.are_ruled_out(allowed, unasked):
        return False
    if any(sides and gap & sides[0] and gap & sides[1] for gap in unasked):
        raise BreaksContext("the model's rules leave a cell of the odds ratio empty")
    for gap in gaps - unasked:
        if not rules.are_ruled_out(rules.taking(allowed, gap), unasked):
            raise BreaksContext("the formula needs a stratum that the model rules out")
    return True


class _Gaps:
    def __init__(self, reader: Reader, rules: Exclusions) -> None:
        self.reader, self.dag, self.rules = reader, reader.dag, rules
        self._gaps: dict[int, tuple[Clashes, Expr]] = {}  # by `id`, as in the reader
        self._zeros: dict[Piece, Clashes] = {}

    def gaps(self, expr: Expr) -> Clashes:
        """Return the values of its free names at which `expr` may differ from its monomial."""
        if id(expr) not in self._gaps:
            self._gaps[id(expr)] = self._find(expr), expr
        return self._gaps[id(expr)][0]

    def zeros(self, expr: Expr, if_unknown: Clashes, sign: int = 1) -> Clashes:
        """Return where the numerator of its monomial is zero, or with `sign` -1 the denominator."""
        try:
            value = self.reader.value(expr)
        except Refused:  # it holds a solution, which is read only with its sum
            return if_unknown
        if not isinstance(value, dict):
            return {_EVERYWHERE} if value is ZERO and sign > 0 else if_unknown
        return set().union(*[self._of_piece(p) for p, power in value.items() if power * sign > 0])

    def held(self, true: int, false: int) -> dict[str, str]:
        named = self.dag.named
        return dict.fromkeys(named(false), TRUTH[0]) | dict.fromkeys(named(true), TRUTH[1])

    def _find(self, expr: Expr) -> Clashes:
        if isinstance(expr, Term):
            return self._impossible(expr.given + expr.do, expr.do)
        if isinstance(expr, Times | Ratio):
            return self._of_product(expr)
        if isinstance(expr, SumOver):
            summed = self.rules.all_of([event.name for event in expr.over])
            return {gap & ~summed for gap in self.gaps(expr.body)}
        if isinstance(expr, Named):
            return self._at(self.gaps(expr.meaning), _values(expr.at))
        if isinstance(expr, Solution):  # an equation says nothing where both of its sides are zero
            parts = [expr, *definitions(expr, witnesses=True).values()]
            terms = [t for part in parts for t in nodes_in(part, True) if isinstance(t, Term)]
            has_zeros = any(self._impossible(t.head + t.given + t.do, t.do) for t in terms)
            return {_EVERYWHERE} if has_zeros else set()
        return set().union(*map(self.gaps, parts_of(expr)))

    def _of_product(self, expr: Expr) -> Clashes:
        powers = list(powers_of(expr))
        guards = [part.event for part, power in powers if isinstance(part, Is) and power > 0]
        if guards:
            above = [part for part, power in powers if power > 0 and not isinstance(part, Is)]
            rest = Ratio(Times(*above), Times(*[part for part, power in powers if power < 0]))
            values = _values(guards)
            wanted = sum([self.rules.value(*setting) for setting in values.items()])
            return {gap | wanted for gap in self._at(self.gaps(rest), values)}
        gaps = set().union(*[self.gaps(part) for part, _ in powers])
        for part in [part for part, power in powers if power < 0]:
            gaps |= self.zeros(part, if_unknown={_EVERYWHERE})
        if not gaps:
            return gaps
        zeros, vanishes = self._zeros_of_factors(powers), self.zeros(expr, if_unknown=set())
        left = self.rules.outside(gaps, zeros) | self.rules.outside(gaps, vanishes)
        return left | self.zeros(expr, if_unknown=gaps, sign=-1)

    def _zeros_of_factors(self, powers: list[tuple[Expr, int]]) -> Clashes:
        """Return where some factor is zero. One with a gap counts once others cover that gap."""
        zeros: Clashes = set()
        covered: Clashes = set()
        waiting, count = [part for part, power in powers if power > 0], 0
        while count != (count := len(waiting)):
            for part in sorted(waiting, key=lambda part: len(self.gaps(part))):
                if not self.rules.outside(self.gaps(part) - covered, zeros):
                    covered |= self.gaps(part)
                    zeros |= self.zeros(part, if_unknown=set())
                    waiting.remove(part)
        return zeros

    def _of_piece(self, piece: Piece) -> Clashes:
        if piece not in self._zeros:
            arguments = self.dag.named(piece.free | piece.true | piece.false)
            clashes = self._clashes(arguments, self.dag.named(piece.nodes))
            self._zeros[piece] = self._at(clashes, self.held(piece.true, piece.false))
        return self._zeros[piece]

    def _impossible(self, events: tuple[Event, ...], do: tuple[Event, ...]) -> Clashes:
        heads = self.rules.of.keys() - {event.name for event in do}
        clashes = self._clashes([event.name for event in events], heads)
        return self._at({c for c in clashes if not self._is_implication(c)}, _values(events))

    def _clashes(self, nodes: Iterable[str], heads: Iterable[str]) -> Clashes:
        nodes, heads = set(nodes), set(heads)
        if self.rules.has_larger_clashes(nodes, heads):
            raise BreaksContext("the rules on the formula's strata are too entangled to check")
        return self.rules.clashes(nodes, heads)

    def _is_implication(self, clash: Values) -> bool:
        """Return whether it has an indicator true, and one that it implies false."""
        dag, rules = self.dag, self.rules
        nodes = [rules.node(value) for value in singles(clash)]
        true, false = (
            dag.nodes([n for n in nodes if rules.value(n, v) & clash]) for v in TRUTH[::-1]
        )
        return bool(dag.implied(true & dag.coupled) & false & dag.coupled)

    def _at(self, clashes: Clashes, values: Mapping[str, str]) -> Clashes:
        """Return what is left of the clashes once some of their nodes have values."""
        allowed, held = self.rules.holding(values), self.rules.all_of(values)
        return {clash & ~held for clash in clashes if not clash & ~allowed}


def _values(events: Iterable[Event]) -> dict[str, str]:
    return {event.name: event.level for event in events if event.level is not None}
