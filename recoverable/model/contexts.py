"""Contexts: a value of one node, in which the table of another is forced or tied."""

from typing import NamedTuple

Edge = tuple[str, str]

TRUTH = ("false", "true")  # the levels of an indicator


class Context(NamedTuple):
    """A variable at one of its levels, or an indicator at "true" or "false"."""

    node: str
    value: str


class Rule(NamedTuple):
    """`G=g => V=v`: the table of V has it at v wherever G is g. Its other rows are positive."""

    when: Context
    then: Context

    @property
    def edge(self) -> Edge:
        return self.when.node, self.then.node


class Tie(NamedTuple):
    """`tail -> head unless Z=z`: the rows of the head's table at Z=z do not vary with the tail.

    `X* -> Y` is the tie whose context is X's indicator at "true".
    """

    tail: str
    head: str
    unless: Context

    @property
    def edges(self) -> tuple[Edge, Edge]:
        return (self.tail, self.head), (self.unless.node, self.head)


class AtRandom(NamedTuple):
    """`missing A, B at random`, with the edges and the ties that only this statement made."""

    names: tuple[str, ...]
    edges: tuple[Edge, ...]
    ties: tuple[Tie, ...]
