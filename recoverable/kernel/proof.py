"""Prove from the graph alone that a formula uses only the data and equals its query."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sympy import Expr

from recoverable.formula.nodes import Is, Solution, SumOver, Term
from recoverable.formula.walk import definitions, nodes_in, powers_of
from recoverable.kernel.algebra import Monomial, held, may_vanish, probability, product, settled
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.context_proof import prove_in_contexts
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.errors import BreaksContext, Refused
from recoverable.kernel.positivity import check_positivity
from recoverable.kernel.reading import Depends, Reader, Value
from recoverable.kernel.zeros import ZERO, Case, closed, is_impossible

Powers = list[tuple[Expr, int]]


def prove_formula(
    dag: Dag, target: Target, formula: Expr, values: Mapping[str, str] | None = None
) -> None:
    """Raise `Refused` unless the formula is, provably, `target` in every model of the graph.

    It must be so wherever the query's condition can occur, and for every value of its other names.
    `values` has those that the query gives to variables: it need hold only there.
    """
    if not (dag.contexts or dag.coupled):
        return _prove_from_edges(dag, target, formula, {})
    condition = Case(target.true, target.false).on(target.given)
    if target.odds & dag.coupled or (not target.do & dag.coupled and is_impossible(dag, condition)):
        raise Refused("the implications between indicators leave the query without a meaning")
    if dag.contexts and relies_on_contexts(formula):
        return prove_in_contexts(dag, target, formula, values or {})
    try:
        return _prove_from_edges(dag, target, formula, values or {})
    except Refused as refusal:
        try:
            return prove_in_contexts(dag, target, formula, values or {})
        except Refused as other:
            raise (other if relies_on_contexts(formula) else refusal) from None


def relies_on_contexts(formula: Expr) -> bool:
    """Say whether it has a sum with a witness, a variable's level or a column as recorded."""
    for part in [formula, *definitions(formula).values()]:
        for node in nodes_in(part):
            events = node.head + node.given if isinstance(node, Term) else ()
            events += (node.event,) if isinstance(node, Is) else ()
            if isinstance(node, SumOver) and node.witness is not None:
                return True
            if any(event.is_recorded or isinstance(event.value, str) for event in events):
                return True
    return False


def _prove_from_edges(dag: Dag, target: Target, formula: Expr, values: Mapping[str, str]) -> None:
    """Prove it for any tables that keep to `=>` between indicators, and then check that the other
    rules leave it a value."""
    pinned = Case(target.true, target.false)
    if breaks_a_chain(dag, target):
        raise BreaksContext("the query asks about indicators on both sides of a do()")
    if dag.sources:
        dag, target = dag.with_switches(), dag.switched(target)
    reader = Reader(dag)
    for meaning in definitions(formula).values():  # in order, so a long chain needs no stack
        if not isinstance(meaning, Solution):
            reader.value(meaning)
    proof = _Proof(reader, target)
    value, truth = reader.value(formula, pinned), probability(dag, target)
    is_equal = proof.essential(value, pinned) == proof.essential(truth, pinned)
    if not (is_equal or (dag.coupled and proof.by_cases(formula, truth, pinned))):
        raise Refused("the graph does not make the formula equal to the query")
    if dag.exclusions:
        check_positivity(reader, dag.exclusions, target, values, formula)


def breaks_a_chain(dag: Dag, target: Target) -> bool:
    """Say whether do() may cut a chain of `=>` that joins the query's other indicators."""
    return bool(target.do & dag.coupled and (target.of | target.given) & dag.coupled)


@dataclass
class _Group:
    """Factors that share open indicators: pieces, and parts that cannot be read yet."""

    indicators: Nodes
    pieces: Monomial = field(default_factory=dict)
    parts: Powers = field(default_factory=list)


class _Proof:
    def __init__(self, reader: Reader, target: Target) -> None:
        self.reader, self.dag, self.target = reader, reader.dag, target
        self.asked = (target.of | target.given) & reader.dag.coupled

    def essential(self, value: Value, case: Case) -> Value:
        """Return `value` in this case, less the positive factors that cancel in an odds ratio."""
        dag, odds = self.dag, self.target.odds
        if isinstance(value, dict):
            value = settled(dag, held(value, *case))
        if odds and isinstance(value, dict):
            return {p: n for p, n in value.items() if p.free & odds == odds or may_vanish(dag, p)}
        return value

    def by_cases(self, formula: Expr, truth: Monomial, pinned: Case) -> bool:
        """Say whether the formula is zero on the patterns that cannot occur, and the query on the
        rest.
        """
        if not all(self._is_zero(formula, case) for case in self._impossible_cases(pinned)):
            return False
        if is_impossible(self.dag, pinned):
            return True
        case = closed(self.dag, pinned, self.asked)
        return self._constant(product([(truth, -1)]), list(powers_of(formula)), case) == {}

    def _impossible_cases(self, pinned: Case) -> Iterator[Case]:
        """Yield cases that cover each impossible pattern of the query's indicators."""
        dag = self.dag
        for node in members(self.asked & ~pinned.false):
            later = dag.implied(dag.forces[node]) & self.asked
            for successor in members(later & ~dag.implied(gather(dag.forces, later))):
                yield pinned.joined(Case(1 << node, 1 << successor))

    def _is_zero(self, formula: Expr, case: Case) -> bool:
        """Say whether it is zero throughout the case, where the query's condition can occur."""
        case = closed(self.dag, case, self.target.given)
        if case.true & case.false:
            return True
        value = self.reader.value(formula, case)
        if isinstance(value, Depends):
            return all(self._is_zero(formula, c) for c in self.reader.split(case, value.on))
        return value is ZERO

    def _constant(self, pieces: Monomial, parts: Powers, case: Case) -> Monomial | None:
        """Return the product, if it is one positive monomial on all possible patterns within
        `case`.

        Each group of factors is split on its own, so that a chain of visits has few cases.
        """
        groups, known = [], [(self.essential(pieces, case), 1)]
        for part, power in parts:
            value = self.reader.value(part, case)
            if isinstance(value, Depends):
                groups.append(
                    _Group(self.reader.coupled_in(part) & ~case.nodes, {}, [(part, power)])
                )
            else:
                known.append((self.essential(value, case), power))
        monomials = [(value, power) for value, power in known if isinstance(value, dict)]
        if len(monomials) < len(known):
            return None
        constants: list[Monomial] = []
        for piece, exponent in product(monomials).items():
            if indicators := piece.free & self.dag.coupled:
                groups.append(_Group(indicators, {piece: exponent}))
            else:
                constants.append({piece: exponent})
        for group in _joined(groups):
            if_false, if_true = (
                self._constant(group.pieces, group.parts, closed(self.dag, narrower, self.asked))
                for narrower in self.reader.split(case, group.indicators)
            )
            if if_false is None or if_false != if_true:
                return None
            constants.append(if_false)
        return product([(constant, 1) for constant in constants])


def _joined(groups: list[_Group]) -> list[_Group]:
    """Return the groups, merged until no two share an indicator."""
    apart: list[_Group] = []
    for group in groups:
        for other in [other for other in apart if other.indicators & group.indicators]:
            apart.remove(other)
            other.indicators |= group.indicators
            other.pieces |= group.pieces
            other.parts += group.parts
            group = other
        apart.append(group)
    return apart
