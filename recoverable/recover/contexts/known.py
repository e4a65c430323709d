"""What follows from the data by holding a value, by summing and by dividing.

A *kernel* is a known product of pieces. The first is the observed law. Dividing by a piece that is
known fixes its nodes (Richardson, Evans, Robins and Shpitser 2023), and a sum or a value then
makes the rest fall apart in new ways. Every product of powers of kernels is known too, and Gaussian
elimination on their exponents finds those that are one piece. A kernel that sums over a context's
variable, less all its cases but one, is that case.
"""

from collections import deque
from collections.abc import Iterator

from recoverable.kernel.algebra import product as multiplied
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.context_algebra import ContextPiece, Powers, Probability
from recoverable.kernel.context_proof import is_shown
from recoverable.recover.contexts.plans import (
    Product,
    complement,
    margin_of,
    values_in,
)
from recoverable.recover.contexts.terms import TermFinder, joined, part

Kernel = tuple[Powers, Product]


class Known:
    """The monomials that are known to be functions of the data, among the nodes `within`."""

    def __init__(self, terms: TermFinder, within: Nodes) -> None:
        self.terms, self.algebra, self.dag = terms, terms.algebra, terms.dag
        self.steps = 0
        # A piece is the product of a monomial in pieces that have no row, and of what is known.
        self._rows: dict[ContextPiece, Kernel] = {}
        self._users: dict[ContextPiece, dict[ContextPiece, None]] = {}
        self._holders: dict[ContextPiece, list[Kernel]] = {}
        self._waiting: deque[Kernel] = deque()
        self._met: set[frozenset[ContextPiece]] = set()
        self._mixtures: list[tuple[Probability, Product, int]] = []  # each with a summed switch
        self._within = within

    def product(self, value: Powers) -> Product | None:
        """Return how to get a monomial that is above zero, if it is known."""
        rest, found = self._reduced(value)
        return None if rest else found

    def add(self, value: Powers, product: Product) -> None:
        """Note that a monomial is this product, unless it may be zero."""
        algebra = self.algebra
        if not isinstance(algebra.positive(value), dict):
            return
        rest, found = self._reduced(value)
        product = multiplied([(product, 1), (found, -1)])
        # What holds only at a node's unnamed levels may be used only for a piece that has them.
        unnamed = self.dag.all & values_in(product)
        for piece in rest:
            unnamed |= self.dag.all & piece.values
        choices = [p for p, power in rest.items() if abs(power) == 1 and not unnamed & ~p.values]
        if not choices:
            return
        pivot = max(choices, key=lambda piece: (piece.nodes.bit_count(), -piece.summed))
        sign = rest.pop(pivot)
        row = multiplied([(rest, -sign)]), multiplied([(product, sign)])
        self._set(pivot, row)
        for user in self._users.pop(pivot, ()):
            others, known = self._rows[user]
            if power := others.get(pivot):
                others = multiplied([(others, 1), ({pivot: 1}, -power), (row[0], power)])
                self._set(user, (others, multiplied([(known, 1), (row[1], power)])))

    def _set(self, piece: ContextPiece, row: Kernel) -> None:
        self._rows[piece] = row
        for other in row[0]:
            self._users.setdefault(other, {})[piece] = None
        if not row[0]:
            self._waiting.extendleft(self._holders.pop(piece, ()))

    def _reduced(self, value: Powers) -> Kernel:
        rows = [(self._rows.get(piece) or ({piece: 1}, {}), n) for piece, n in value.items()]
        return multiplied([(r[0], n) for r, n in rows]), multiplied([(r[1], n) for r, n in rows])

    def grow(self, steps: int) -> None:
        """Follow up kernels until none is left, or `steps` are done in all."""
        if not self._met:
            self._start()
        self._follow(steps)
        while self._subtract():
            self._follow(steps)

    def _subtract(self) -> bool:
        """Find the cases that are left over from mixtures, and say whether there were any."""
        count = len(self._met)
        self._mixtures = [mixture for mixture in self._mixtures if not self._left_over(*mixture)]
        return len(self._met) > count

    def _left_over(self, whole: Probability, product: Product, node: int) -> bool:
        """Note the one case of a kernel that is unknown. Say whether that settles the kernel."""
        self.terms.deadline.check()
        algebra, parts, unknown = self.algebra, [(whole, product)], []
        for case in algebra.cases(node):
            law = algebra.at(whole._replace(of=whole.of | 1 << node), case)
            if isinstance(value := algebra.joint(law), dict):
                for piece in value:
                    self._piece(piece)
                if (way := self.product(value)) is None:
                    unknown.append((law, value))
                else:
                    parts.append((law, way))
        if len(unknown) == 1:
            ((law, value),) = unknown
            if self._meet(value, rest := complement(law, parts)):
                self._waiting.appendleft((value, rest))
        return len(unknown) < 2

    def _follow(self, steps: int) -> None:
        while self._waiting and self.steps < steps:
            self.terms.deadline.check()
            value, product = self._waiting.popleft()
            known = {p: way for p in value if (way := self._piece(p)) is not None}
            if known and len(value) > 1:
                pieces = [({piece: 1}, way) for piece, way in known.items()]
                self._waiting += [kernel for kernel in pieces if self._meet(*kernel)]
                rest = {piece: 1 for piece in value if piece not in known}
                quotient = multiplied([(product, 1), *[(way, -1) for way in known.values()]])
                if self._meet(rest, quotient):
                    self._waiting.appendleft((rest, quotient))
                continue
            self.steps += 1
            for piece in value if not known else ():
                self._holders.setdefault(piece, []).append((value, product))
            self._waiting += [new for new in self._next(value, product) if self._meet(*new)]

    def _start(self) -> None:
        algebra, dag = self.algebra, self.dag
        for source in self.terms.sources:
            of = source.shown & self._within & ~(source.given | dag.descendants(source.own))
            of &= ~gather(dag.masked_by, dag.indicators & ~of) | ~source.masked
            law = Probability(of, 0, source.do, of & source.masked)
            if of and is_shown(algebra, source, law):
                value, product = algebra.joint(law), self.terms.read(law, source)
                if isinstance(value, dict) and self._meet(value, product):
                    self._waiting.append((value, product))

    def _piece(self, piece: ContextPiece) -> Product | None:
        """Return how to get a piece, if it is known and can be divided by."""
        value = {piece: 1}
        if not isinstance(self.algebra.positive(value), dict):
            return None
        if (term := self.terms.one_term(value)) is not None:
            self.add(value, term)
            return term
        return self.product(value)

    def _meet(self, value: Powers, product: Product) -> bool:
        """Note a kernel, and say whether it is new."""
        if not value or (key := frozenset(value)) in self._met:
            return False
        if values_in(product) & self.dag.all & ~joined(value).values:
            return False
        self._met.add(key)
        self.add(value, product)
        return True

    def _next(self, value: Powers, product: Product) -> Iterator[Kernel]:
        algebra, dag, law = self.algebra, self.dag, joined(value)
        if algebra.joint(law) != value:
            return
        unvalued, gates = ~algebra.valued(law.values), dag.indicators_for(law.recorded)
        for node in reversed(members(law.of & unvalued)):
            if law.recorded >> node & 1 and not dag.indicator_of[node] & law.of:
                continue  # that is the kernel where the variable is blank
            gone = 1 << node | dag.masked_by[node] & law.recorded
            margin = part(algebra, law, law.of & ~gone, 0)
            if isinstance(smaller := algebra.joint(margin), dict):
                yield smaller, self.terms.one_term(smaller) or margin_of(margin, law, product)
        real = summed = 0
        for piece in value:
            real, summed = real | piece.real, summed | piece.summed
        switches = summed & algebra.switches & algebra.closed & ~dag.indicators
        self._mixtures += [(law, product, node) for node in members(switches)]
        for node in members((real & algebra.switches & ~law.recorded | gates) & unvalued):
            for case in algebra.cases(node):
                if isinstance(there := algebra.joint(algebra.at(law, case)), dict):
                    yield there, self.terms.held(product, case)
