"""Counterexamples: two exact models that no data can tell apart."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from recoverable.model.mgraph import Edge
from recoverable.support.frozen import FrozenDict

_NUMBER = re.compile(r"[-+]?([0-9]{1,99}\.?[0-9]{0,99}|\.[0-9]{1,99})([eE][-+]?[0-9]{1,3})?")


class Conditional(NamedTuple):
    """A node's table: a row for each setting of `parents`, the last parent fastest."""

    parents: tuple[str, ...]
    rows: tuple[tuple[Fraction, ...], ...]


World = Mapping[str, Conditional]


@dataclass(frozen=True)
class Counterexample:
    """Two worlds with one observed law, whose answers to the query differ at `at`.

    A node in neither world is uniform and independent of the rest. `blame` holds the edges that
    the worlds use, `reason` says in words what is wrong with them, and `levels` names the levels
    of those variables whose levels the model or the query names.

    `own` has each world's tables in each named source, for the nodes that may differ there.
    """

    at: Mapping[str, int]
    worlds: tuple[World, World]
    blame: tuple[Edge, ...] = ()
    reason: str = ""
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    own: tuple[Mapping[str, World], Mapping[str, World]] = (FrozenDict(), FrozenDict())


def level_numbers(levels: Sequence[str], size: int) -> tuple[Fraction, ...]:
    """Return what a mean counts each level as: its name if all names are numbers, and else 0, 1,
    ...
    """
    if levels and all(map(_NUMBER.fullmatch, levels)):
        return tuple(map(Fraction, levels))
    return tuple(map(Fraction, range(size)))
