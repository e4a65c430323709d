"""The likelihood of a sample, given that its rows were selected, with its population tables."""

from collections.abc import Callable, Iterable
from math import exp, log

import numpy as np
from scipy.special import xlogy

from recoverable.data.networks.circuit import ArithmeticCircuit
from recoverable.data.networks.compiler import compile_rows
from recoverable.data.networks.families import Families, ancestral
from recoverable.data.networks.network import coded, levels_of
from recoverable.data.sample import Codes, Floats, Sample

_AS_IF_KNOWN = 100  # a population table counts for at most so many times the sample


def outside_rows(
    families: Families, selection: str | None, tables: Iterable[Iterable[str]]
) -> Families:
    """Return the part of the graph that bears on people who are not in the sample."""
    return ancestral(
        families, [*filter(None, [selection]), *(n for names in tables for n in names)]
    )


def effective_size(sample: Sample) -> float:
    """Return Kish's effective size: the number of equally weighted rows that would say as much."""
    return float(sample.counts.sum() ** 2 / max(sample.variances.sum(), 1e-100))


def population_weight(table: Sample, sample: Sample) -> float:
    """Return how many times as much a population table says as the sample does."""
    return min(effective_size(table) / effective_size(sample), _AS_IF_KNOWN)


class Likelihood:
    """The log-likelihood that EM climbs.

    It is of one group of linked tables. A population table that is met exactly adds nothing.
    """

    def __init__(
        self, group: Families, sample: Sample, selection: str | None, pause: Callable[[], None]
    ) -> None:
        self.circuit = compile_rows(group, sample, pause=pause)
        self._group, self._levels, self._rows = group, levels_of(sample), sample.counts.sum()
        self._left_out = None
        if selection in group:
            self._left_out = self._on_ancestors({selection: np.zeros(1, np.int8)}, np.ones(1))
        self._populations, self._ceiling = [], 0.0
        for table in sample.populations:
            if names := [name for name in table.columns if name in group]:
                own = table.select(names)
                shares = own.counts / own.counts.sum()
                counts = shares * self._rows * population_weight(table, sample)
                self._populations.append(
                    self._on_ancestors({n: own.codes(n) for n in names}, counts)
                )
                self._ceiling += float(xlogy(counts, shares).sum())

    @property
    def is_complete(self) -> bool:
        """Whether nothing is unseen, so that the counts are the same at any tables."""
        return not (self.circuit.layers or self._left_out or self._populations)

    def expected_counts(self, cells: Floats) -> tuple[float, Floats]:
        """Return the log-likelihood and the expected counts.

        The counts include the people left out (Dempster, Laird and Rubin 1977, section 4.2).
        """
        height, counts = self.circuit.expected_counts(cells)
        for circuit, places in self._populations:
            more, expected = circuit.expected_counts(cells[places])
            height += more
            counts[places] += expected
        if self._left_out:
            circuit, places = self._left_out
            log_share, expected = circuit.expected_counts(cells[places])
            selected = max(1 - exp(log_share), 1e-12)
            height -= self._rows * log(selected)
            counts[places] += self._rows * exp(log_share) / selected * expected
        return height - self._ceiling, counts

    def _on_ancestors(
        self, codes: dict[str, Codes], counts: Floats
    ) -> tuple[ArithmeticCircuit, Codes]:
        """Return a circuit for rows that show these nodes alone, and the places of its cells."""
        part, layout = ancestral(self._group, codes), self.circuit.layout
        places = dict(zip(self._group, layout.split(np.arange(layout.size)), strict=True))
        circuit = compile_rows(part, coded(self._levels, codes, counts))
        return circuit, np.concatenate([places[node].ravel() for node in part])
