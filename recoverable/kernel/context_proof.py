"""Prove a formula that relies on forced values, on ties or on columns as recorded.

Each sum carries a *witness*: the probability that its body equals. So the proof only ever compares
a product with a probability. Where their monomials differ, it goes by the cases of a node.

A term whose condition cannot occur has no value, and nor has one over zero. Zero times either
is zero.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_

from sympy import Expr, S

from recoverable.formula.nodes import Event, Is, Named, Plus, Ratio, SumOver, Term, Times
from recoverable.formula.to_json import atoms
from recoverable.formula.walk import definitions, parts_of
from recoverable.kernel.algebra import product as multiplied
from recoverable.kernel.bits import Nodes, gather, lowest, members
from recoverable.kernel.context_algebra import (
    UNNAMED,
    ContextAlgebra,
    ContextPiece,
    Probability,
    Value,
    Values,
)
from recoverable.kernel.dag import Dag, SourceNodes, Target
from recoverable.kernel.errors import BreaksContext, Refused, TooLargeToCheck
from recoverable.kernel.observable import shows, sources_of
from recoverable.kernel.reading import MOST_CASES, Depends
from recoverable.kernel.zeros import UNDEFINED, ZERO


def prove_in_contexts(dag: Dag, target: Target, formula: Expr, values: Mapping[str, str]) -> None:
    """Raise `Refused` unless the formula is `target` at `values`, where its condition can occur.

    For an odds ratio, it must be the law of either variable given the other.
    """
    algebra = ContextAlgebra(dag)
    proof = _Proof(algebra)
    for meaning in definitions(formula).values():  # in order, so a long chain needs no stack
        proof.names(meaning)
    if recorded := proof.names(formula)[1]:
        raise Refused(f"{dag.named(recorded)[0]}* stands as recorded outside a sum over it")
    choices = probabilities_for(algebra, target, values)
    if target.odds and not _has_no_empty_cell(algebra, choices[0], target.given):
        raise BreaksContext("the model's rules leave a cell of the odds ratio empty")
    for asked in choices:
        if proof.is_equal(formula, asked._replace(values=0), asked.values):
            return
    raise Refused("the graph does not make the formula equal to the query")


def _has_no_empty_cell(algebra: ContextAlgebra, p: Probability, strata: Nodes) -> bool:
    """Say whether all values of the other nodes of `p` occur in each of the strata that occurs."""
    if algebra.joint(Probability(strata, values=p.values)) is ZERO:
        return True
    cells = algebra.positive(algebra.joint(Probability(p.nodes, values=p.values)))
    if not isinstance(cells, Depends):
        return isinstance(cells, dict)
    cases = algebra.cases(lowest(cells.on))
    return all(_has_no_empty_cell(algebra, algebra.at(p, case), strata) for case in cases)


def probabilities_for(
    algebra: ContextAlgebra, target: Target, values: Mapping[str, str]
) -> list[Probability]:
    """Return the probabilities, at the query's values, of which any one answers it."""
    of, given, do, true, false, odds = target
    held = algebra.gates_at(true, false)
    for name, value in values.items():
        node = algebra.dag.index[name]
        if levels := algebra.levels[node]:
            held |= algebra.value(node, levels.index(value) if value in levels else UNNAMED)
    for node, level in algebra.dag.contexts.asked if algebra.dag.contexts else ():
        held |= algebra.value(node, level)
    heads = [1 << node for node in reversed(members(odds))] or [of]
    asked = [Probability(head, given | of ^ head, do, 0, held) for head in heads]
    return asked + [other for p in asked for other in without_actions(algebra, p)]


def without_actions(algebra: ContextAlgebra, p: Probability) -> dict[Probability, int]:
    """Return `p` with its actions dropped, or as conditions, if that is equal jointly with each
    value of a context's variable, which is given with it. No source need measure that variable.
    """
    if not (p.do and algebra.dag.sources) or algebra.rules:
        return {}
    found = {}
    for other in (algebra.at(p._replace(do=0)), p._replace(given=p.given | p.do, do=0)):
        for node in members(algebra.switches & algebra.dag.ancestors(p.nodes) & ~p.nodes):
            ours, theirs = (
                [
                    algebra.probability(one._replace(of=one.of | 1 << node, values=one.values | at))
                    for at in algebra.cases(node)
                ]
                for one in (p, other)
            )
            if ours == theirs and all(isinstance(value, dict) for value in ours):
                found[other] = node
    return found


def is_shown(algebra: ContextAlgebra, source: SourceNodes, p: Probability) -> bool:
    """Say whether a source gives `p`, from tables that it shares with the graph's population."""
    dag, gates = algebra.dag, algebra.dag.indicators | algebra.dag.selection
    false, true = (algebra.at_level(p.values, level) & gates for level in (0, 1))
    plain = Target(p.of & ~p.recorded, p.given & ~p.recorded, p.do, true, false)
    return (
        not p.recorded & ~source.masked
        and not dag.indicators_for(p.recorded & p.given) & ~p.given
        and shows(dag, source, plain)
        and not source.own & dag.ancestors(p.of | p.given, p.do)
    )


def read_as_seen(algebra: ContextAlgebra, p: Probability) -> Nodes:
    """Return the variables whose proxies in this term would not be the columns as recorded."""
    dag = algebra.dag
    false, true = (algebra.at_level(p.values, level) & dag.indicators for level in (0, 1))
    seen_given, seen = (
        gather(dag.masked_by, dag.implying(false & side) | true) for side in (p.given, p.nodes)
    )
    return p.given & seen_given | p.of & seen


class _Proof:
    def __init__(self, algebra: ContextAlgebra) -> None:
        self.algebra, self.dag = algebra, algebra.dag
        self._splits = 0
        # By `id`. Each entry holds its expression, so that the `id` is not given to another.
        self._names: dict[int, tuple[tuple[Nodes, Nodes, Nodes], Expr]] = {}
        self._values: dict[tuple[int, Values], Value] = {}
        self._terms: dict[Term, Probability] = {}

    def is_equal(self, expr: Expr, p: Probability, case: Values) -> bool:
        """Say whether `expr` is `p` throughout the case, wherever the condition of `p` occurs."""
        algebra = self.algebra
        here = algebra.at(p, case)
        if algebra.condition(here) is ZERO:
            return True
        value, truth = self._value(expr, case), algebra.probability(here)
        if algebra.is_zero(here):
            truth = ZERO
        if value == truth and (isinstance(truth, dict) or truth is ZERO):
            return True
        if isinstance(expr, Plus) and self._adds_up(expr, here, case):
            return True
        choices = [side.on for side in (truth, value) if isinstance(side, Depends)]
        sides = [(side, n) for side, n in ((value, 1), (truth, -1)) if isinstance(side, dict)]
        differing = reduce(or_, [piece.arguments for piece in multiplied(sides)], 0)
        every = self.names(expr)[2] | p.nodes & ~algebra.valued(p.values)
        choices += [differing & algebra.switches, differing]
        choices += [every] * (len(sides) < 2)
        for nodes in choices:
            if nodes := nodes & every & algebra.divisible & ~algebra.valued(case):
                self._splits += 1
                if self._splits > MOST_CASES:
                    raise TooLargeToCheck(f"the proof needs more than {MOST_CASES:,} cases")
                cases = algebra.cases(lowest(nodes))
                return all(self.is_equal(expr, p, case | one) for one in cases)
        return False

    def names(self, expr: Expr) -> tuple[Nodes, Nodes, Nodes]:
        """Check each part of `expr`, and return its free nodes: the plain ones, those that stand
        as recorded, and all on which it or a witness in it depends."""
        if id(expr) not in self._names:
            self._names[id(expr)] = self._checked(expr), expr
        return self._names[id(expr)][0]

    def _checked(self, expr: Expr) -> tuple[Nodes, Nodes, Nodes]:
        if isinstance(expr, Term):
            p = self._observed(expr)
            events = expr.head + expr.given + expr.do
            plain = self.dag.nodes(e.name for e in events if e.value is None and not e.is_recorded)
            return plain, p.recorded, p.nodes & ~self.algebra.valued(p.values)
        if isinstance(expr, Is):
            node, _, value = self._events([expr.event])
            if not value or node & (self.dag.selection | self.dag.hidden):
                raise Refused("1{...} must test a variable or an indicator for a value")
            return node, 0, node
        if isinstance(expr, Named) and not expr.at:
            return self.names(expr.meaning)
        is_number = expr in (S.One, S.Zero, S.NegativeOne)
        if not (is_number or isinstance(expr, Times | Plus | Ratio | SumOver)):
            raise Refused(f"no rule proves a part of the kind {type(expr).__name__}")
        plain = recorded = every = 0
        for some, others, more in map(self.names, parts_of(expr)):
            plain, recorded, every = plain | some, recorded | others, every | more
        if not isinstance(expr, SumOver):
            return plain, recorded, every
        p, over, columns = self._summed(expr)
        bound = over | columns | self.dag.indicators_for(columns)
        if plain & bound & ~over or self._with_indicators(recorded & ~columns) & bound:
            raise Refused("a sum mixes a column as recorded with its variable or its indicator")
        every |= p.nodes & ~self.algebra.valued(p.values)
        return plain & ~over, recorded & ~columns, every & ~bound

    def _with_indicators(self, variables: Nodes) -> Nodes:
        return variables | self.dag.indicators_for(variables)

    def _summed(self, total: SumOver) -> tuple[Probability, Nodes, Nodes]:
        """Return a sum's witness, its plain nodes, and the variables that it sums as recorded."""
        if total.witness is None:
            raise Refused("a sum does not say which probability it adds up")
        dag, p = self.dag, self._probability(total.witness)
        nodes, columns, values = self._events(total.over)
        over, indicators = nodes & ~columns, dag.indicators_for(columns)
        if (
            values
            or total.witness.source
            or (nodes | indicators) & (~p.of | self.algebra.valued(p.values) | dag.selection)
            or columns & ~p.recorded
            or self._with_indicators(p.recorded & ~columns) & (over | indicators)
            or over & indicators
            or indicators.bit_count() != columns.bit_count()
        ):
            raise Refused("a sum does not range over the head of its witness")
        return p, over, columns

    def _events(self, events: Iterable[Event]) -> tuple[Nodes, Nodes, Values]:
        """Return all the nodes, those that stand as recorded, and the values."""
        dag, algebra = self.dag, self.algebra
        nodes = recorded = values = 0
        for event in events:
            if (node := dag.index.get(event.variable)) is None or dag.hidden >> node & 1:
                raise Refused(f"the formula mentions {event.name}, which the data lack")
            if nodes >> node & 1:
                raise Refused(f"{event.variable} stands twice in one place")
            nodes |= 1 << node
            if event.is_recorded:
                if event.value is not None or not dag.indicator_of[node]:
                    raise Refused(f"{event.name} is not a column with blanks")
                recorded |= 1 << node
            elif event.level is not None:
                if event.level not in algebra.levels[node]:
                    raise Refused(f"no context names {event.name}={event.level}")
                values |= algebra.value(node, algebra.levels[node].index(event.level))
        return nodes, recorded, values

    def _probability(self, term: Term) -> Probability:
        if term not in self._terms:
            dag = self.dag
            nodes, recorded, values = self._events(term.head + term.given + term.do)
            given, do = self._events(term.given)[0], self._events(term.do)[0]
            given |= dag.indicators_for(recorded & given) & ~nodes
            of = (nodes | dag.indicators_for(recorded)) & ~(given | do)
            if recorded & do or dag.indicators_for(recorded & given) & of:
                raise Refused("a column as recorded stands where its indicator cannot")
            self._terms[term] = Probability(of, given, do, recorded, values)
        return self._terms[term]

    def _observed(self, term: Term) -> Probability:
        p = self._probability(term)
        proxies = self.dag.nodes(e.name for e in term.head + term.given + term.do if e.proxy)
        if p.recorded & read_as_seen(self.algebra, p) or not any(
            source.name == term.source
            and proxies == (p.of | p.given) & source.masked & ~p.recorded
            and is_shown(self.algebra, source, p)
            for source in sources_of(self.dag)
        ):
            sides = [", ".join(atoms(side)) for side in (term.head, term.given + term.do) if side]
            raise Refused(f"the data do not show P({' | '.join(sides)})")
        return p

    def _value(self, expr: Expr, case: Values) -> Value:
        case = self.algebra.on(case, self.names(expr)[2])
        if (key := (id(expr), case)) not in self._values:
            self._values[key] = self._read(expr, case)
        return self._values[key]

    def _read(self, expr: Expr, case: Values) -> Value:
        algebra = self.algebra
        if isinstance(expr, Term):
            return algebra.probability(algebra.at(self._probability(expr), case))
        if isinstance(expr, Is):
            node, _, wanted = self._events([expr.event])
            return Depends(node) if not case else {} if case == wanted else ZERO
        if isinstance(expr, Named):
            return self._value(expr.meaning, case)
        if isinstance(expr, SumOver):
            return self._sum(expr, case)
        if isinstance(expr, Plus):
            return self._addition(expr, case)
        if isinstance(expr, Ratio):
            if (above := self._value(expr.above, case)) is ZERO:
                return ZERO
            return self._product(
                [(above, 1), (algebra.positive(self._value(expr.below, case)), -1)]
            )
        if isinstance(expr, Times):
            powers = []
            for part in expr.parts:
                powers.append((value := self._value(part, case), 1))
                # What follows a 1{...} may hold only there, and is dear to read elsewhere.
                if value is ZERO or (isinstance(part, Is | Plus) and isinstance(value, Depends)):
                    return value
            return self._product(powers)
        return {} if expr is S.One else ZERO if expr is S.Zero else UNDEFINED

    def _product(self, powers: list[tuple[Value, int]]) -> Value:
        if waiting := [value for value, _ in powers if isinstance(value, Depends)]:
            return waiting[0]
        monomials = [(value, power) for value, power in powers if isinstance(value, dict)]
        return multiplied(monomials) if len(monomials) == len(powers) else UNDEFINED

    def _sum(self, total: SumOver, case: Values) -> Value:
        algebra, (p, over, columns) = self.algebra, self._summed(total)
        margin = p._replace(
            of=p.of & ~(over | self._with_indicators(columns)), recorded=p.recorded & ~columns
        )
        value = algebra.probability(algebra.at(margin, case))
        if isinstance(value, Depends) or value is UNDEFINED or self.is_equal(total.body, p, case):
            return value
        nodes = self.names(total)[2] & algebra.divisible & ~algebra.valued(case)
        return Depends(nodes) if nodes else UNDEFINED

    def _signed(self, addition: Plus, case: Values) -> list[tuple[Value, int]]:
        """Return the value and the sign of each part that is not zero."""
        signed: list[tuple[Value, int]] = []
        for part in addition.parts:
            if isinstance(part, Times) and len(part.parts) == 2 and part.parts[0] is S.NegativeOne:
                signed.append((self._value(part.parts[1], case), -1))
            else:
                signed.append((self._value(part, case), 1))
        return [(value, sign) for value, sign in signed if value is not ZERO]

    def _addition(self, addition: Plus, case: Values) -> Value:
        signed = self._signed(addition, case)
        if not isinstance(unread := self._product([(value, 0) for value, _ in signed]), dict):
            return unread
        left = _collected(signed)
        if not left:
            return ZERO
        return dict(next(iter(left))) if list(left.values()) == [1] else UNDEFINED

    def _adds_up(self, addition: Plus, p: Probability, case: Values) -> bool:
        """Say whether the parts are the cases of a node, or the whole less the other cases."""
        algebra, signed = self.algebra, self._signed(addition, case)

        def matches(wanted: list[tuple[Probability, int]]) -> bool:
            values = [(algebra.probability(one), -sign) for one, sign in wanted]
            both = signed + [(value, sign) for value, sign in values if value is not ZERO]
            return all(isinstance(value, dict) for value, _ in both) and not _collected(both)

        for node in members(algebra.closed & (~p.nodes | p.of & algebra.valued(p.values))):
            bit = 1 << node
            rest = p._replace(of=p.of & ~bit, values=algebra.on(p.values, ~bit))
            cases = [
                rest._replace(of=p.of | bit, values=rest.values | one)
                for one in algebra.cases(node)
                if not one & p.values
            ]
            whole, sign = ([(rest, 1)], -1) if p.of & bit else ([], 1)
            if matches(whole + [(one, sign) for one in cases]):
                return True
        return False


def _collected(signed: list[tuple[Value, int]]) -> dict[frozenset[tuple[ContextPiece, int]], int]:
    """Return each monomial with its coefficient, unless that is zero."""
    counts: Counter[frozenset[tuple[ContextPiece, int]]] = Counter()
    for value, sign in signed:
        if isinstance(value, dict):
            counts[frozenset(value.items())] += sign
    return {monomial: count for monomial, count in counts.items() if count}
