"""Rows to count, with the imagined rows that a Bayesian score adds to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from math import log

import numpy as np

from recoverable.commands.fit.counting import bde_rows, family_counts
from recoverable.data.sample import Floats, Sample


@dataclass(frozen=True, eq=False)
class Scoring:
    """A sample with the prior by which graphs are scored on it.

    In the `ess` imagined rows the nodes are independent, and their levels have these `shares`. So
    graphs that have the same independences score the same (Heckerman, Geiger and Chickering 1995).
    """

    sample: Sample
    ess: float
    shares: Mapping[str, Floats]

    @classmethod
    def even(cls, sample: Sample, ess: float) -> "Scoring":
        """Return the scoring with even shares, which is BDeu."""
        sizes = {name: column.size for name, column in sample.columns.items()}
        return cls(sample, ess, {name: np.full(size, 1 / size) for name, size in sizes.items()})

    @classmethod
    def centred(cls, sample: Sample, ess: float) -> "Scoring":
        """Return the scoring with the shares seen.

        Even shares would join any two rare events, such as rare blanks.
        """
        counts = {name: family_counts(sample, [name]) + 1 for name in sample.columns}
        return cls(sample, ess, {name: own / own.sum() for name, own in counts.items()})

    def prior(self, family: Sequence[str]) -> Floats:
        """Return the imagined rows in each cell of a family's table."""
        return self.ess * reduce(np.multiply.outer, [self.shares[node] for node in family])


def bde(counts: Floats, prior: Floats) -> float:
    """Return one table's log marginal likelihood, with `prior` imagined rows in each cell."""
    return float(bde_rows(counts, prior).sum())


def edge_penalty(nodes: int) -> float:
    """Return the log prior odds against an edge: the logarithm of the number of nodes."""
    return log(nodes)
