"""The algebra of `algebra`, on the graph that is left once some nodes have values.

A value switches off the edges that are tied to it, and settles the tables that it forces (Tikka,
Hyttinen and Karvanen 2019). A probability is again a monomial, and equal monomials are equal.

A column as recorded, X*, is read as a function of X and its indicator: X is kept where it is seen,
and summed where it is blank. A child of the proxy reads X only where it is seen, so that sum does
not tie the child to X.

Two rules may dispute a row that only do() reaches, and no query may ask about it. Here the first
rule has it.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recoverable.kernel.algebra import product as multiplied
from recoverable.kernel.bits import Nodes, gather, members, reach
from recoverable.kernel.contexts import Contexts, Forcing, Tying
from recoverable.kernel.dag import Dag
from recoverable.kernel.reading import Depends
from recoverable.kernel.zeros import UNDEFINED, ZERO, NotPositive
from recoverable.model.contexts import TRUTH

# Values of nodes, as one set of nodes for each level, side by side in an int. The lowest set holds
# the nodes that are known only to be at none of their named levels.
Values = int
UNNAMED = -1  # that level's number


class Probability(NamedTuple):
    """P(of | do(do), given) at these `values`. The variables in `recorded` stand as recorded, and
    their indicators stand too."""

    of: Nodes
    given: Nodes = 0
    do: Nodes = 0
    recorded: Nodes = 0
    values: Values = 0

    @property
    def nodes(self) -> Nodes:
        return self.of | self.given | self.do


class ContextPiece(NamedTuple):
    """Σ over `summed`, and over the blanks of `recorded`, of the tables of `nodes` at `values`.

    It has the `arguments`, and needs the true values of those in `real`.
    """

    nodes: Nodes
    summed: Nodes
    recorded: Nodes
    values: Values
    arguments: Nodes
    real: Nodes


Powers = dict[ContextPiece, int]
Value = Powers | NotPositive | Depends


class ContextAlgebra:
    """The monomials of one graph's probabilities, each worked out once."""

    def __init__(self, dag: Dag) -> None:
        self.dag, self._count = dag, len(dag.names)
        gates = dag.indicators | dag.selection
        plain = tuple([TRUTH if gates >> node & 1 else () for node in range(self._count)])
        self.levels, self.closed, rules, ties, _ = dag.contexts or Contexts(plain, gates)
        implied = [(a, b) for b in members(dag.coupled) for a in members(dag.forced_by[b])]
        self.rules = (*[Forcing(a, 1, b, 1) for a, b in implied], *rules)
        self.divisible = sum([1 << node for node, named in enumerate(self.levels) if named])
        self._shifts = [self._count * level for level in range(max(map(len, self.levels)) + 1)]
        self._every = sum([1 << shift for shift in self._shifts])
        self.ties: dict[int, list[Tying]] = {}
        self._rules: dict[int, list[Forcing]] = {}
        self.proxy_parents = [0] * self._count
        self.switches = self.ruled = 0
        for tie in _without_circles(ties, self._count):
            self.ties.setdefault(tie.head, []).append(tie)
            self.switches |= 1 << tie.switch
            if tie.when and dag.indicator_of[tie.tail] == 1 << tie.switch:
                self.proxy_parents[tie.head] |= 1 << tie.tail
        for rule in self.rules:
            self._rules.setdefault(rule.head, []).append(rule)
            self.switches |= 1 << rule.cause | 1 << rule.head
            self.ruled |= 1 << rule.head
        self._parents: dict[tuple[int, Values], Nodes] = {}
        self._joints: dict[Probability, Powers | NotPositive] = {}
        self._doubts: dict[ContextPiece, Nodes | None] = {}

    def value(self, node: int, level: int) -> Values:
        """Return the node at one of its named levels, or at `UNNAMED`."""
        return 1 << node + self._count * (level + 1)

    def at_level(self, values: Values, level: int) -> Nodes:
        """Return the nodes that have this level."""
        return values >> self._count * (level + 1) & self.dag.all

    def gates_at(self, true: Nodes = 0, false: Nodes = 0) -> Values:
        """Return the values of indicators and selection nodes."""
        return (true << self._count | false) << self._count

    def cases(self, node: int) -> list[Values]:
        """Return values of the node of which exactly one holds."""
        levels = [*range(len(self.levels[node])), *[UNNAMED] * (~self.closed >> node & 1)]
        return [self.value(node, level) for level in levels]

    def on(self, values: Values, nodes: Nodes) -> Values:
        """Return the values of `nodes` alone."""
        return values & (nodes & self.dag.all) * self._every

    def valued(self, values: Values) -> Nodes:
        """Return the nodes that have a value, named or not."""
        nodes = 0
        while values:
            nodes |= values
            values >>= self._count
        return nodes & self.dag.all

    def fixed(self, values: Values) -> Nodes:
        """Return the nodes that are at a named level."""
        return self.valued(values >> self._count)

    def at(self, p: Probability, values: Values = 0) -> Probability:
        """Return `p` with these values for the nodes that have none yet.

        Where an indicator has a value, its recorded variable is a true one or is left out.
        """
        of, given, do, recorded, own = p
        values = own | self.on(values, ~self.valued(own))
        if recorded:
            seen, blank = (
                recorded & gather(self.dag.masked_by, self.at_level(values, level))
                for level in (0, 1)
            )
            of, given, recorded = of & ~blank, given & ~blank, recorded & ~(seen | blank)
        return Probability(of, given, do, recorded, self.on(values, (of | given | do) & ~recorded))

    def probability(self, p: Probability, with_gaps: bool = False) -> Value:
        """Return the monomial of `p`, if its condition can occur whatever its open nodes are.

        No proof asks `with_gaps`, which gives the monomial that holds where the condition occurs.
        """
        p = self.at(p)
        above = self.joint(p._replace(of=p.of | p.given, given=0))
        if not p.given:
            return above
        below = self.condition(p) if with_gaps else self.positive(self.condition(p))
        if not isinstance(below, dict):
            return below
        return multiplied([(above, 1), (below, -1)]) if isinstance(above, dict) else above

    def is_zero(self, p: Probability) -> bool:
        """Say whether `p` is zero, or asks nothing as its condition cannot occur."""
        return self.joint(p._replace(of=p.of | p.given, given=0)) is ZERO

    def condition(self, p: Probability) -> Powers | NotPositive:
        """Return the monomial of the condition of `p`."""
        return self.joint(Probability(p.given, 0, p.do, p.recorded & p.given, p.values))

    def positive(self, value: Value) -> Value:
        """Return `value` if it is above zero, the nodes on which that turns, or else no value."""
        if not isinstance(value, dict):
            return value if isinstance(value, Depends) else UNDEFINED
        doubts = [self._doubt(piece) for piece in value if piece.nodes & self.ruled]
        if first := next(filter(None, doubts), 0):
            return Depends(first)
        return UNDEFINED if None in doubts else value

    def joint(self, p: Probability) -> Powers | NotPositive:
        """Return the monomial of a probability that has no condition."""
        if (found := self._joints.get(p)) is None:
            found = self._joints[p] = self._joint(self.at(p))
        return found

    def parents(self, node: int, values: Values) -> Nodes:
        """Return the parents with which a node's table may vary, or that keep it from varying."""
        above = self.dag.parents[node]
        if not values or (node not in self.ties and node not in self._rules):
            return above
        if (key := (node, self.on(values, above))) not in self._parents:
            self._parents[key] = self._acting(*key)
        return self._parents[key]

    def _acting(self, node: int, values: Values) -> Nodes:
        if rule := self._forcing(node, values):
            rivals = self._rivals(rule)
            return sum({1 << one.cause for one in (rule, *rivals)})
        above, before = self.dag.parents[node], 0
        while above != before:
            before = above
            for tail, _, switch, when in self.ties.get(node, ()):
                # A switch that is itself off might as well be at the level that it names.
                if not above >> switch & 1 or values & self.value(switch, when):
                    above &= ~(1 << tail)
        return above

    def _rivals(self, rule: Forcing) -> list[Forcing]:
        """Return the earlier rules that could force another value at the same time."""
        rules = self._rules[rule.head]
        earlier = rules[: rules.index(rule)]
        return [one for one in earlier if one.then != rule.then and one.cause != rule.cause]

    def _is_idle(self, rule: Forcing, values: Values) -> bool:
        return bool(self.on(values, 1 << rule.cause) & ~self.value(rule.cause, rule.when))

    def _is_undisputed(self, rule: Forcing, values: Values) -> bool:
        return all(self._is_idle(rival, values) for rival in self._rivals(rule))

    def _forcing(self, node: int, values: Values) -> Forcing | None:
        for rule in self._rules.get(node, ()):
            if values & self.value(rule.cause, rule.when) and self._is_undisputed(rule, values):
                return rule
        return None

    def _joint(self, p: Probability) -> Powers | NotPositive:
        kept, _, do, recorded, values = p
        while True:
            parents: dict[int, Nodes] = {}
            live, waiting = 0, kept
            while waiting:
                node = waiting.bit_length() - 1
                parents[node] = self.parents(node, values)
                live |= 1 << node
                waiting = (waiting | parents[node]) & ~(live | do)
            before = kept, do
            for node in members(live & self.ruled):
                bit = 1 << node
                own = self.on(values, bit)
                if rule := self._forcing(node, values):
                    if own & ~(forced := self.value(node, rule.then)):
                        return ZERO
                    if own or not kept & bit:  # its table is 1 at the one level that it can have
                        kept, do, values = kept & ~bit, do | bit, values | forced
                elif own:
                    for cause, left in self._left_of_causes(node, values, live & ~(kept | do)):
                        if not left:
                            return ZERO
                        if len(left) == 1:
                            kept, values = kept | 1 << cause, values | left[0]
            if (kept, do) == before:
                return self._split(parents, live & ~kept, recorded, values)

    def _left_of_causes(
        self, node: int, values: Values, summed: Nodes
    ) -> list[tuple[int, list[Values]]]:
        """Return each summed cause, with its levels that would not force the node to be another."""
        excluded: dict[int, Values] = {}
        for rule in self._rules[node]:
            cause, when, _, then = rule
            is_against = (summed & self.closed) >> cause & 1 and not values & self.value(node, then)
            if is_against and self._is_undisputed(rule, values):
                excluded[cause] = excluded.get(cause, 0) | self.value(cause, when)
        return [(n, [v for v in self.cases(n) if not v & gone]) for n, gone in excluded.items()]

    def _split(
        self, parents: dict[int, Nodes], summed: Nodes, recorded: Nodes, values: Values
    ) -> Powers:
        dag = self.dag
        groups: list[tuple[Nodes, Nodes, Nodes, Nodes]] = []  # nodes, links, arguments, real
        is_open = dag.partly & ~gather(
            dag.masked_by, (summed | self.valued(values)) & dag.indicators
        )
        for node, above in parents.items():
            bit, by_proxy = 1 << node, self.proxy_parents[node]
            nodes, arguments = bit, above | bit
            links = arguments & (summed | recorded & ~by_proxy)
            real = arguments & ~(by_proxy & is_open)
            if links:
                for group in [group for group in groups if group[1] & links]:
                    groups.remove(group)
                    nodes, links = nodes | group[0], links | group[1]
                    arguments, real = arguments | group[2], real | group[3]
            groups.append((nodes, links, arguments, real))
        found = {}
        for nodes, _, arguments, real in groups:
            blanks = nodes & recorded
            arguments = arguments & ~summed | dag.indicators_for(blanks)
            own = self.on(values, arguments)
            real &= arguments & ~blanks
            found[ContextPiece(nodes, nodes & summed, blanks, own, arguments, real)] = 1
        return found

    def _doubt(self, piece: ContextPiece) -> Nodes | None:
        """Return the open nodes on which it turns whether the piece is above zero.

        That is none if it always is, and None if no values of theirs would tell.
        """
        if piece not in self._doubts:
            rules = self._binding(piece)
            nodes = sum({1 << node for rule in rules for node in (rule.cause, rule.head)})
            blanks = nodes & piece.recorded
            nodes = nodes & piece.arguments & ~blanks | self.dag.indicators_for(blanks)
            self._doubts[piece] = nodes & ~self.valued(piece.values) or (None if rules else 0)
        return self._doubts[piece]

    def _binding(self, piece: ContextPiece) -> list[Forcing]:
        """Return the rules on the piece that some choice of its summed nodes might not satisfy."""
        values, summed = piece.values, piece.summed
        rules = [
            rule
            for node in members(piece.nodes & self.ruled)
            for rule in self._rules[node]
            if not (self._is_idle(rule, values) or values & self.value(node, rule.then))
        ]
        count = 0
        while count != (count := len(rules)):
            heads = {rule.head for rule in rules}
            named: dict[int, set[int]] = {}
            for rule in rules:
                named.setdefault(rule.cause, set()).add(rule.when)
            avoidable = {
                cause
                for cause, levels in named.items()
                if summed >> cause & 1
                and cause not in heads
                and len(levels) < max(len(self.levels[cause]), 2 * (~self.closed >> cause & 1))
            }
            rules = [
                rule
                for rule in rules
                if rule.cause not in avoidable
                and (rule.head in named or not summed >> rule.head & 1)
            ]
        return rules


def _without_circles(ties: Iterable[Tying], count: int) -> Iterator[Tying]:
    """Leave out each tie whose tail can switch off its own switch, as a switch must stay.

    To ignore a tie only makes the algebra prove less.
    """
    tails: dict[int, list[Nodes]] = {}  # for each table, what each node switches off
    for tie in ties:
        if tie.head not in tails:
            tails[tie.head] = [0] * count
        if not reach(tails[tie.head], 1 << tie.tail) >> tie.switch & 1:
            tails[tie.head][tie.switch] |= 1 << tie.tail
            yield tie
