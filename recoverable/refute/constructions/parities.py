"""Pairs of worlds in which every node is a few noisy parity bits.

Write χ(b) = ±1 for a bit that is 0 or 1. A bit with inputs I is 0 with probability
(1 + strength · Π χ(i) over I) / 2. Multiplied out, the law has a term for each set of such
*checks*, and summing over a bit kills every term that holds its χ an odd number of times.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache, reduce
from operator import xor
from typing import NamedTuple

from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import Dag
from recoverable.kernel.worlds import Conditional, World
from recoverable.refute.gating import all_gates
from recoverable.refute.worlds import MOST_BITS_IN_A_TABLE, UnbuildableError
from recoverable.support.deadline import Deadline

Rows = tuple[tuple[Fraction, ...], ...]


class Guard(NamedTuple):
    """A factor: 1 where the parity of `bits` is odd, and (1 - 2^n) / (1 + 2^n) elsewhere.

    It averages to zero if `n` noisy copies lie between that parity and its being even. So with
    n = 0 it is an indicator's being true, and with n = 1 it vanishes when an indicator that copies
    the bit is false.
    """

    bits: tuple[Bit, ...]
    n: int


@dataclass(eq=False, slots=True)
class Bit:
    """In world w its strength is signs[w] / 2**halvings[w]. A sign of 0 makes it a fair coin."""

    node: int
    place: int
    signs: tuple[int, int]
    halvings: tuple[int, int] = (1, 1)
    inputs: list[Bit] = field(default_factory=list)
    inputs_in_first_world: list[Bit] = field(default_factory=list)
    guards: list[Guard] = field(default_factory=list)


class _Check(NamedTuple):
    """A bit's rule, with the bits of its node and of the node's parents packed in one int."""

    sign: int
    halvings: int
    parity: int
    guards: tuple[tuple[int, int], ...]


class ParityNetwork:
    """Two worlds under construction, in which each node holds some bits."""

    def __init__(self, dag: Dag, deadline: Deadline, taken: Nodes = 0) -> None:
        self.dag, self._deadline = dag, deadline
        self.bits: dict[int, list[Bit]] = {}
        self.nodes = taken  # with those that have a bit, the indicators that can take no more

    def coin(self, node: int) -> Bit:
        """Give `node` one more bit, a fair coin, and return it."""
        return self._add(node, (0, 0))

    def check(self, node: int, *inputs: Bit) -> Bit:
        """Give `node` one more bit, the noisy parity of `inputs`, and return it."""
        bit = self._add(node, (1, 1))
        bit.inputs += inputs
        return bit

    def worlds(self) -> tuple[World, World]:
        """Return the tables of both worlds.

        Raise `UnbuildableError` if a population table would tell them apart.
        """
        if any(map(self.shows_in, self.dag.population)):
            raise UnbuildableError
        return self._world(0), self._world(1)

    def shows_in(self, margin: Nodes, cut: Nodes = 0) -> bool:
        """Say whether a term whose sign differs between the worlds can outlast the sum to `margin`.

        It does if other checks and guards cancel its summed bits: a linear system modulo 2. The
        nodes in `cut` are fair coins.
        """
        bits = [bit for own in self.bits.values() for bit in own]
        summed = {bit: 1 << i for i, bit in enumerate(bits) if not margin >> bit.node & 1}
        bits = [bit for bit in bits if not cut >> bit.node & 1]
        basis: dict[int, int] = {}

        def reduced(parity: Iterable[Bit]) -> int:
            rest = reduce(xor, [summed.get(bit, 0) for bit in parity])
            while rest.bit_length() in basis:
                rest ^= basis[rest.bit_length()]
            return rest

        parities = [[bit, *bit.inputs] for bit in bits if bit.signs == (1, 1)]
        for parity in parities + [list(guard.bits) for bit in bits for guard in bit.guards]:
            if rest := reduced(parity):
                basis[rest.bit_length()] = rest
        return any(not reduced([bit, *bit.inputs]) for bit in bits if bit.signs == (1, -1))

    def _add(self, node: int, signs: tuple[int, int]) -> Bit:
        self._deadline.check()
        own = self.bits.setdefault(node, [])
        if (self.nodes & all_gates(self.dag)) >> node & 1:
            raise UnbuildableError
        own.append(Bit(node, len(own), signs))
        self.nodes |= 1 << node
        return own[-1]

    def _world(self, world: int) -> World:
        names, tables = self.dag.names, {}
        for node in sorted(self.bits):
            self._deadline.check()
            parents, width, checks = self._checks(node, world)
            above = tuple([names[parent] for parent in parents])
            tables[names[node]] = Conditional(above, _rows(width, checks))
        return tables

    def _checks(self, node: int, world: int) -> tuple[list[int], int, tuple[_Check, ...]]:
        own = self.bits[node]
        inputs = [b.inputs if world else b.inputs + b.inputs_in_first_world for b in own]
        read = {i.node for bit, more in zip(own, inputs, strict=True) for i in more}
        read |= {i.node for bit in own for guard in bit.guards for i in guard.bits}
        parents = sorted(read - {node})
        shift, width = {node: 0}, len(own)
        for parent in reversed(parents):
            shift[parent] = width
            width += len(self.bits[parent])
        if width > MOST_BITS_IN_A_TABLE:
            raise UnbuildableError

        def mask(bits: Iterable[Bit]) -> int:
            return reduce(xor, [1 << shift[bit.node] + bit.place for bit in bits])

        checks = [
            _Check(
                bit.signs[world],
                bit.halvings[world],
                mask([bit, *more]),
                tuple([(mask(guard.bits), guard.n) for guard in bit.guards]),
            )
            for bit, more in zip(own, inputs, strict=True)
        ]
        return parents, width, tuple(checks)


@lru_cache(maxsize=1024)
def _rows(width: int, checks: tuple[_Check, ...]) -> Rows:
    cells = []
    for state in range(1 << width):
        above = below = 1
        for sign, halvings, parity, guards in checks:
            term, whole = sign * (-1) ** (parity & state).bit_count(), 1 << halvings
            for bits, n in guards:
                if (bits & state).bit_count() % 2 == 0:
                    term, whole = term * (1 - 2**n), whole * (1 + 2**n)
            above *= whole + term
            below *= 2 * whole
        cells.append(Fraction(above, below))
    size = 1 << len(checks)
    return tuple([tuple(cells[start : start + size]) for start in range(0, len(cells), size)])
