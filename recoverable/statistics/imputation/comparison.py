"""Imputed values beside seen ones: the usual check that the draws make sense."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from recoverable.data.sample import Floats, Sample
from recoverable.model.names import quote

_MOST_CLASSES = 6  # the commonest, which say enough
_MOST_VALUES = 200_000


@dataclass(frozen=True)
class Comparison:
    """A number's mean and standard deviation, or the share of one `level`, with no deviation."""

    TITLES: ClassVar = ("variable", "blanks", "seen", "imputed")

    variable: str
    level: str | None
    blanks: int
    seen: tuple[float, float | None]
    imputed: tuple[float, float | None]

    def cells(self) -> list[str]:
        """Return its row of a table that has the `TITLES`."""
        name = quote(self.variable) + ("" if self.level is None else f"={quote(self.level)}")
        digits = int(np.clip(2 - np.floor(np.log10(self.seen[1] or 1)), 0, 12))
        texts = [
            f"{mean:.1%}" if spread is None else f"{mean:z.{digits}f} (SD {spread:.{digits}f})"
            for mean, spread in (self.seen, self.imputed)
        ]
        return [name, f"{self.blanks:,}", *texts]


def compare(sample: Sample, draws: Sequence[Mapping[str, Floats]]) -> list[Comparison]:
    """Return a comparison for each number that was imputed, and for each common class."""
    found = []
    for name, first in draws[0].items():
        column = sample.columns[name].uncut or sample.columns[name]
        seen = column.floats[sample.seen([name])]
        drawn = np.concatenate([draw[name] for draw in draws[: _MOST_VALUES // len(first) + 1]])
        if column.is_measurement and column.size > 2:
            found.append(Comparison(name, None, len(first), _moments(seen), _moments(drawn)))
            continue
        codes = column.codes[sample.seen([name])]
        common = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_MOST_CLASSES]).tolist()
        for code in common[-1:] if column.size <= 2 else common:
            value = code if column.numbers is None or column.labels else column.numbers[code]
            shares = [(float(np.mean(one == value)), None) for one in (seen, drawn)]
            found.append(Comparison(name, column.level(code), len(first), *shares))
    return found


def _moments(values: Floats) -> tuple[float, float]:
    return float(values.mean()), float(values.std())
