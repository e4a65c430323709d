"""What a text says before its names are resolved. Every input format is read into these."""

from collections.abc import Iterable
from enum import Enum, auto
from itertools import accumulate, pairwise
from typing import NamedTuple

Names = tuple[str, ...]
Item = tuple[str, str | None]  # a name in a query, and its value if it has one

STATEMENT_WORDS = (
    *("variable", "latent", "ordinary", "associated", "missing", "dropout", "skipped"),
    *("censored", "selection", "population", "source", "timeline", "query"),
)


class Says(Enum):
    """The kinds of statement."""

    VARIABLE = auto()  # `names` have these `levels`, if there are any
    LATENT = auto()
    ORDINARY = auto()  # `names` are variables, however they are spelled
    ASSOCIATED = auto()
    MISSING = auto()  # `names` are missing given `others`, with the one indicator in `alias`
    CENSORED = auto()  # the one of `names`, where the one of `alias` is at `levels`
    DROPOUT = auto()  # `names` are lost in this order, given `others`
    SKIPPED = auto()  # the one of `names` is skipped by the one of `others`, at their `levels`
    SELECTION = auto()  # the one of `names`, which `others` cause
    POPULATION = auto()
    SOURCE = auto()  # `alias` names it, and `steps` cuts `names` into the fields of a `Source`
    TIMELINE = auto()  # `names` fall into `steps` of these sizes
    CAUSES = auto()  # each of `names` -> each of `others`
    DRAWN = auto()  # the same in another tool's drawing, which cannot show that an edge is tied
    IMPLIES = auto()  # each of `names` => each of `others`; `levels` has the values of both, or ""
    UNLESS = auto()  # each of `names` -> each of `others`, unless the one of `alias` is at `levels`
    RECORDED = auto()  # the proxy of each of `names` -> each of `others`
    MISSING_GIVEN_RECORDED = auto()  # the same, into the indicators of `others`
    AT_RANDOM = auto()
    CONFOUNDED = auto()  # each of `names` <-> each of `others`


class Statement(NamedTuple):
    """One statement of a model, with the names on each of its sides."""

    says: Says
    names: Names
    others: Names = ()
    alias: Names = ()
    levels: Names = ()
    steps: tuple[int, ...] = ()

    @property
    def timeline(self) -> tuple[Names, ...]:
        return tuple([self.names[a:b] for a, b in pairwise(accumulate(self.steps, initial=0))])


class QueryLine(NamedTuple):
    """A query as written. `form` is "P", "E", "OR", "quantile", "joint" or "full".

    `compared` has each comparison's name, sign and constant, and its name is among the items too.
    `number` is a quantile's share, or the cap of a mean.
    """

    text: str
    form: str
    of: tuple[Item, ...] = ()
    given: tuple[Item, ...] = ()
    do: tuple[Item, ...] = ()
    expected: str | None = None
    compared: tuple[tuple[str, str, str], ...] = ()
    number: str | None = None


Statements = Iterable[Statement | QueryLine]
