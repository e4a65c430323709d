"""Contexts: a value of one node, in which the table of another is forced or tied."""

from typing import NamedTuple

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
    def edge(self) -> tuple[str, str]:
        return self.when.node, self.then.node
