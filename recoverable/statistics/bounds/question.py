"""What is to be bounded: some cells of a query, and some differences between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from recoverable.data.sample import Range, Sample
from recoverable.kernel.dag import Dag, Target, compile_model
from recoverable.model.mgraph import Model
from recoverable.model.query import Query

Codebook = Mapping[str, int]


@dataclass(frozen=True)
class Question:
    """A cell has the code of each name but a mean's. `ends` is what any cell can be."""

    model: Model
    query: Query
    sample: Sample
    cells: Sequence[Codebook]
    pairs: Sequence[tuple[int, int]]
    ends: Range
    level: float

    @property
    def dag(self) -> Dag:
        return compile_model(self.model)

    @property
    def target(self) -> Target:
        return self.dag.target(self.query)

    @property
    def names(self) -> tuple[str, ...]:
        return self.query.do + self.query.given + self.query.of

    @property
    def limits(self) -> list[Range]:
        """What each cell can be, and then each difference."""
        span = self.ends[1] - self.ends[0]
        return [self.ends] * len(self.cells) + [(-span, span)] * len(self.pairs)

    def corners(self, cell: Codebook) -> list[Codebook]:
        """Return the two cells that multiply in an odds ratio, and then the two that divide."""
        first, second = self.query.of
        zeros = [(), (first, second), (first,), (second,)]
        return [{**cell, **dict.fromkeys(names, 0)} for names in zeros]


def ends_of(model: Model, query: Query, sample: Sample) -> Range | None:
    """Return the least and the most that the query can be, or None for the mean of a number whose
    range nobody has stated.
    """
    if not query.mean:
        return 0, inf if query.odds_ratio else 1
    column = sample.require_numbers(query.of[0])
    assert column.numbers is not None
    if column.range:
        return column.range
    if query.of[0] in model.levels or (column.size > 1 and not column.is_measurement):
        return float(column.numbers.min()), float(column.numbers.max())
    return (0, 1) if np.isin(column.numbers, (0, 1)).all() else None
