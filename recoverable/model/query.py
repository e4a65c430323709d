"""What is asked of a model."""

import operator
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from recoverable.support.frozen import FrozenDict

_HOLDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Comparison(NamedTuple):
    """A number is `<`, `<=`, `>` or `>=` a constant."""

    sign: str
    bound: float

    def holds(self, numbers: Any) -> Any:
        """Return whether it holds of a number, or of each in an array."""
        return _HOLDS[self.sign](numbers, self.bound)

    @property
    def is_upper(self) -> bool:
        return self.sign[0] == "<"

    def __str__(self) -> str:
        return f"{self.sign}{self.bound:.15g}"


@dataclass(frozen=True)
class Query:
    """P(of | do(do), given), or with `mean` the expectation of the one variable in `of`.

    `values` holds the names written with a value; an indicator's is "true" or "false".
    `joint` and `full` are spelled out in `of`, and keep their word in `text`.
    With `odds_ratio`, only the odds ratios between the two variables in `of` are asked for.

    A *summary* is read from a distribution: it has `ranges` for the names that are compared with
    constants, asks for a `quantile`, `cap`s a mean as in E[min(T, 5)], or names the `cause` of an
    event. The searches only ever see its distribution.

    The values of the names in `classes` are each a class of a number, and so many levels at once.
    """

    text: str
    of: tuple[str, ...]
    given: tuple[str, ...] = ()
    do: tuple[str, ...] = ()
    values: Mapping[str, str] = field(default_factory=dict, hash=False)
    mean: bool = False
    expected: str | None = None
    odds_ratio: bool = False
    ranges: Mapping[str, tuple[Comparison, ...]] = field(default_factory=dict, hash=False)
    quantile: float | None = None
    cap: float | None = None
    cause: str | None = None
    classes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("values", "ranges"):
            object.__setattr__(self, name, FrozenDict(getattr(self, name)))

    @property
    def is_summary(self) -> bool:
        return bool(self.ranges) or (self.quantile, self.cap, self.cause) != (None, None, None)

    def with_classes(self, names: Collection[str]) -> "Query":
        """Return the query in which any value of these names is a class."""
        own = [n for n in self.of + self.given + self.do if n in names or n in self.classes]
        return replace(self, classes=tuple(own))

    @property
    def subgroups(self) -> tuple[str, ...]:
        """The conditions that are ranges."""
        return tuple([name for name in self.given if name in self.ranges])

    @property
    def distributions(self) -> tuple["Query", ...]:
        """The distributions from which it can be read, the simplest first."""
        return tuple(dict.fromkeys([self.distribution(()), self.distribution(self.subgroups)]))

    def plain(self, without: Collection[str] = ()) -> "Query":
        """Return the distribution at single values of the conditions, less those `without`."""
        given = tuple([name for name in self.given if name not in without])
        mean = self.mean and self.cap is None
        return replace(self, given=given, mean=mean, ranges={}, quantile=None, cap=None, cause=None)

    def distribution(self, free: Collection[str]) -> "Query":
        """Return what a formula with these `free` names must equal to answer the query.

        A subgroup weighs the values in its range by their chances. So it needs the joint
        distribution with its variable, unless that variable makes no difference.
        """
        if not self.is_summary:
            return self
        joined = tuple([name for name in self.subgroups if name in free])
        values = {n: v for n, v in self.values.items() if not (joined and n in self.of)}
        return replace(self.plain(joined), of=self.of + joined, values=values, mean=False)
