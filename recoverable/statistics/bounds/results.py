"""Bounds on the cells of a query, and on their differences."""

from dataclasses import dataclass
from typing import Literal

from recoverable.data.sample import Range

Method = Literal["graph", "worst case"]


@dataclass(frozen=True)
class Bound:
    """`interval` is a confidence interval around `bounds`.

    Bounds that rest on a search or on regressions lie within those that are `proved`.
    """

    bounds: Range
    interval: Range
    proved: Range


@dataclass(frozen=True)
class Bounds:
    """They are `sharp` if it is proved that no end can be moved inward."""

    cells: tuple[Bound | None, ...]
    contrasts: tuple[Bound | None, ...]
    method: Method
    sharp: bool
    notes: tuple[str, ...]
