"""Which values can occur together under a model's rules.

A rule `G=g => V=v` excludes each pair of g and another value of V, and nothing else is excluded.
The values of a node that no rule names act alike, so they count as one. Whether some values can
occur together is then settled by arc consistency (Mackworth 1977), with no enumeration.
"""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import combinations, product

from recoverable.model.contexts import Rule

# A set of values of nodes, as the bits of an int. A clash is a set that cannot occur together.
Values = int
Against = Mapping[Values, Values]  # for single values, those that cannot stand beside them


class Exclusions:
    """The pairs of values that a model's rules forbid.

    `levels` has the nodes whose levels are closed. Others may have a value that no rule names.
    """

    def __init__(self, rules: Sequence[Rule], levels: Mapping[str, Sequence[str]]) -> None:
        self.rules, self._levels = rules, levels
        self._bit: dict[str, dict[str | None, Values]] = {}
        for node, value in [context for rule in rules for context in rule]:
            self._bit.setdefault(node, {})[value] = 0
        self._node: dict[Values, str] = {}
        for node, values in self._bit.items():
            if len(values) != len(levels.get(node, ())):
                values[None] = 0
            for key in values:
                values[key] = 1 << len(self._node)
                self._node[values[key]] = node
        self.of = {node: sum(values.values()) for node, values in self._bit.items()}
        self.every = (1 << len(self._node)) - 1
        self._consequences: dict[frozenset[str], tuple[Against, dict[Values, Values]]] = {}

    def exhaustible(self, values: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
        """Return the open nodes that may have no levels but those at which they force something.

        Each has these levels with it. Some stratum may then be filled only at a further level,
        which need not exist, unless a query's `values` name it.
        """
        causes, found = {rule.when for rule in self.rules}, {}
        for node in [node for node in self._bit if node not in self._levels]:
            named = tuple([value for value in self._bit[node] if value is not None])
            known = {*named, values.get(node, named[0])}
            if len(named) > 1 and all((node, value) in causes for value in known):
                found[node] = named
        return found

    def closed(self, levels: Mapping[str, Sequence[str]]) -> "Exclusions":
        """Return the same rules, where these nodes have only these levels."""
        return Exclusions(self.rules, {**self._levels, **levels})

    def value(self, node: str, value: str) -> Values:
        """Return the bit of a value, or 0 if no rule mentions its node."""
        values = self._bit.get(node, {})
        return values.get(value) or values.get(None, 0)

    def node(self, value: Values) -> str:
        """Return the node to which one value belongs."""
        return self._node[value]

    def all_of(self, nodes: Iterable[str]) -> Values:
        """Return all the values of these nodes."""
        return sum({self.of.get(node, 0) for node in nodes})

    def holding(self, values: Mapping[str, str]) -> Values:
        """Return every value but those that the named nodes do not have."""
        held = sum([self.value(node, value) for node, value in values.items()])
        return self.every & ~self.all_of(values) | held

    def can_occur(self, values: Mapping[str, str], do: Container[str] = ()) -> bool:
        """Return whether the values occur together in someone, once the nodes in `do` are set."""
        heads = [node for node in self.of if node not in do]
        return not self.rules or bool(self.narrowed(self.holding(values), self._under(heads)[0]))

    def conflict(
        self, do: Container[str] = (), values: Mapping[str, str] | None = None
    ) -> tuple[Rule, Rule] | None:
        """Return two rules that can force different values at once, if there are any."""
        on: dict[str, dict[str, list[Rule]]] = {}
        for rule in self.rules:
            if rule.then.node not in do:
                on.setdefault(rule.then.node, {}).setdefault(rule.then.value, []).append(rule)
        disputed = [node for node, by_value in on.items() if len(by_value) > 1]
        for node in disputed:
            # Rules further on may not excuse it, and a dispute there would exclude its conditions.
            against = self._under(self._causes(node, on))[0]
            for some, others in combinations(on[node].values(), 2):
                for pair in product(some, others):
                    allowed = self.holding(values or {})
                    for rule in pair:
                        allowed = self.taking(allowed, self.value(*rule.when))
                    if self.narrowed(allowed, against):
                        return pair
        return None

    @staticmethod
    def _causes(node: str, on: Mapping[str, Mapping[str, list[Rule]]]) -> set[str]:
        """Return the forced nodes from which rules lead to this one."""
        found: set[str] = set()
        waiting = [node]
        while waiting:
            causes = {rule.when.node for rules in on[waiting.pop()].values() for rule in rules}
            waiting += (fresh := (causes & on.keys()) - found)
            found |= fresh
        return found

    def empty_cell(
        self, pair: Sequence[str], values: Mapping[str, str]
    ) -> list[tuple[str, str | None]] | None:
        """Return values of two nodes that cannot occur beside `values`. None is any unnamed one."""
        against = self._under(self.of)[0]
        for cell in product(*[self._bit[node].items() for node in pair if node in self.of]):
            bits = [bit for _, bit in cell]
            if not self.narrowed(self.taking(self.holding(values), sum(bits)), against):
                return [(self.node(bit), value) for value, bit in cell]
        return None

    def clashes(self, nodes: Iterable[str], heads: Iterable[str]) -> set[Values]:
        """Return the values of `nodes`, and pairs of them, that the rules on `heads` exclude."""
        against, left = self._under(heads)
        ruled = {self._node[value] for value, others in against.items() if others}
        among, found = self.all_of(ruled.intersection(nodes)), set()
        for value in singles(among):
            if value not in left:
                left[value] = self.narrowed(self.taking(self.every, value), against)
        never = sum([value for value in singles(among) if not left[value]])
        for value in singles(among & ~never):
            others = among & ~(never | left[value] | self.of[self._node[value]])
            found.update([value | other for other in singles(others)])
        return found.union(singles(never))

    def has_larger_clashes(self, nodes: Collection[str], heads: Container[str]) -> bool:
        """Return whether three values of `nodes` might clash though no two of them do.

        That takes another node, of three levels or more, each of which forces something.
        """
        return len(self.of.keys() & nodes) > 1 and any(
            hub not in nodes and len([head for head in forced if head in heads]) > 1
            for hub, forced in self._hubs.items()
        )

    @cached_property
    def _hubs(self) -> dict[str, set[str]]:
        values: dict[str, set[str]] = {}
        forced: dict[str, set[str]] = {}
        for when, then in self.rules:
            values.setdefault(when.node, set()).add(when.value)
            forced.setdefault(when.node, set()).add(then.node)
        return {
            node: forced[node] for node in values if 2 < len(values[node]) == len(self._bit[node])
        }

    def taking(self, allowed: Values, values: Values) -> Values:
        """Return `allowed`, less the other values of the nodes of `values`."""
        return allowed & (values | ~self.all_of(map(self.node, singles(values))))

    def narrowed(self, allowed: Values, against: Against) -> Values:
        """Return the allowed values that fit some allowed value of each other node, or else 0."""
        waiting = set(self.of)
        while waiting:
            left, excluded = allowed & self.of[waiting.pop()], allowed
            if not left:
                return 0
            for value in singles(left):
                excluded &= against.get(value, 0)
            allowed &= ~excluded
            waiting.update(map(self.node, singles(excluded)))
        return allowed

    def are_ruled_out(self, allowed: Values, clashes: Collection[Values]) -> bool:
        """Return whether every choice among the allowed values holds one of the clashes."""
        possible, against = _as_constraints(clashes)
        return not self.narrowed(allowed & possible, against)

    def outside(self, wanted: Iterable[Values], clashes: Collection[Values]) -> set[Values]:
        """Return those sets of values that can stand together without one of the clashes."""
        if not (wanted := {values for values in wanted if values not in clashes}):
            return wanted
        possible, against = _as_constraints(clashes)

        @cache
        def beside(values: Values) -> Values:
            return self.narrowed(self.taking(self.every & possible, values), against)

        # Along a chain of rules, what the last value leaves settles all the pairs that it is in.
        return {v for v in wanted if not v & ~beside(1 << v.bit_length() >> 1) and beside(v)}

    def _under(self, heads: Iterable[str]) -> tuple[Against, dict[Values, Values]]:
        """Return the pairs that the rules on `heads` exclude, and a memo of what a value leaves."""
        key = frozenset(self.of.keys() & heads)
        if key not in self._consequences:
            against = dict.fromkeys(self._node, 0)
            for when, then in self.rules:
                if then.node in key:
                    cause, others = self.value(*when), self.of[then.node] ^ self.value(*then)
                    against[cause] |= others
                    for other in singles(others):
                        against[other] |= cause
            self._consequences[key] = against, {}
        return self._consequences[key]


def _as_constraints(clashes: Iterable[Values]) -> tuple[Values, Against]:
    """Return the values that are no clash alone, and the pairs. Larger clashes are ignored."""
    possible, against = -1, dict[Values, Values]()
    for clash in clashes:
        if clash.bit_count() < 2:
            possible &= ~clash if clash else 0
        elif clash.bit_count() == 2:
            for value in singles(clash):
                against[value] = against.get(value, 0) | clash ^ value
    return possible, against


def singles(values: Values) -> Iterator[Values]:
    """Yield each value of a set alone."""
    while values:
        yield (lowest := values & -values)
        values ^= lowest
