"""Strata that an estimate needs and that no row shows: where positivity fails."""

from dataclasses import dataclass

MOST_NAMED = 20


@dataclass(frozen=True)
class Stratum:
    """A setting that no row shows, and the share of the data that it stands for."""

    at: dict[str, str]
    share: float


@dataclass(frozen=True)
class Gaps:
    """How many strata are empty, the share of the data that they touch, and the largest."""

    count: int
    share: float
    largest: tuple[Stratum, ...]
