"""An m-graph with a probability table for each node."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, prod

import numpy as np

from recoverable.data.networks.forced import Levels as Levels
from recoverable.data.networks.forced import level_of
from recoverable.data.sample import MISSING, Codes, Column, Floats, Sample
from recoverable.model.mgraph import Model
from recoverable.support.errors import ModelError
from recoverable.tables.network import margin
from recoverable.tables.potential import Potential

MOST_TABLE_CELLS = 2**22
MOST_VALUES = 2 * 10**9


@dataclass(frozen=True, eq=False)
class Network:
    """A table's axes are the node's parents, then the node. Parents come first in `tables`."""

    model: Model
    levels: Levels
    tables: Mapping[str, Potential]

    def draw(self, rows: int, rng: np.random.Generator) -> dict[str, Codes]:
        """Return the level of every node in each of `rows` independent draws, with
        nothing hidden.
        """
        drawn: dict[str, Codes] = {}
        for node, table in self.tables.items():
            *shape, size = table.cells.shape
            setting = cell_numbers([drawn[parent] for parent in table.axes[:-1]], shape)
            edges = table.cells.reshape(-1, size).cumsum(axis=1)
            chance = rng.random(rows)
            drawn[node] = np.zeros(rows, np.min_scalar_type(-size))
            for edge in edges.T[:-1]:
                drawn[node] += chance >= edge[setting]
        return drawn

    def blocks(self, rows: int, seed: int) -> Iterator[tuple[int, dict[str, Codes]]]:
        """Draw so many selected rows, in one or more blocks, each with the number drawn so far."""
        share, selection = 1.0, self.model.selection
        if selection:
            share = float(margin(self.tables, [selection]).cells[1])
        most = int(share * MOST_VALUES / len(self.tables))
        if not 0 <= rows <= most:
            raise ModelError(f"the number of rows must lie between 0 and {most:,} for this model")
        rng = np.random.default_rng([seed, 1])
        step = min(2**16, 2**25 // len(self.tables))

        def drawn() -> Iterator[tuple[int, dict[str, Codes]]]:
            done = 0
            while True:
                block = self.draw(min(step, ceil((rows - done) / (share or 1))), rng)
                if selection:
                    kept = np.flatnonzero(block[selection])[: rows - done]
                    block = {node: codes[kept] for node, codes in block.items()}
                yield (done := done + len(next(iter(block.values())))), block
                if done == rows:
                    return

        return drawn()

    def as_recorded(self, drawn: Mapping[str, Codes]) -> dict[str, Codes]:
        """Return the rows as a file has them: blank where a value is hidden, or a
        question skipped.
        """
        shown = observed(self.model, drawn)
        known = dict(shown)
        for variable, _, question, answer in self.model.skips:
            skipped = known[question] == level_of(question, answer, self.levels)
            shown[variable] = np.where(skipped, MISSING, shown[variable])
        return shown


def observed(model: Model, drawn: Mapping[str, Codes]) -> dict[str, Codes]:
    """Return the same rows with `MISSING` where an indicator hides a value."""
    return {
        name: np.where(drawn[model.indicator_of[name]], MISSING, column)
        if name in model.indicator_of
        else column
        for name, column in drawn.items()
    }


def coded(levels: Levels, codes: Mapping[str, Codes], counts: Floats) -> Sample:
    """Return a sample of these rows.

    A node that has levels but no codes is missing in every row.
    """
    columns = {
        node: Column(codes[node], own) if node in codes else never_seen(own, len(counts))
        for node, own in levels.items()
    }
    return Sample.counted(columns, counts)


def never_seen(levels: tuple[str, ...], rows: int) -> Column:
    """Return a column that is missing in every row."""
    return Column(np.broadcast_to(np.int8(MISSING), rows), levels)


def levels_of(sample: Sample, names: Iterable[str] | None = None) -> Levels:
    """Return the levels of these columns, or of all."""
    return {name: sample.levels(name) for name in (sample.columns if names is None else names)}


def cell_numbers(columns: Sequence[Codes], shape: Sequence[int]) -> Codes:
    """Return where each row falls in a flat table of this shape, the last column fastest."""
    number: Codes = np.zeros((), np.intp)
    for column, size in zip(columns, shape, strict=True):
        number = number * size + column
    return number


def shape_of(family: Sequence[str], levels: Levels) -> tuple[int, ...]:
    """Return the shape of the table of the last node in `family`, given the others."""
    shape = tuple([len(levels[node]) for node in family])
    if prod(shape) > MOST_TABLE_CELLS:
        raise ModelError(
            f"the table of {family[-1]} given its {len(family) - 1} parents would have more than "
            f"{MOST_TABLE_CELLS:,} cells; use fewer parents or fewer levels"
        )
    return shape


def numbered(count: int) -> tuple[str, ...]:
    """Return the levels "0", "1" and so on."""
    return tuple(map(str, range(count)))


def whole_numbers(levels: Sequence[str]) -> list[int] | None:
    """Return the levels as integers, if that is just how they are written."""
    try:
        numbers = [int(level) for level in levels]
    except ValueError:
        return None
    plain = all(
        str(n) == level and abs(n) < 2**53 for n, level in zip(numbers, levels, strict=True)
    )
    return numbers if plain else None


def normalised(weights: Floats) -> Floats:
    """Return each row along the last axis scaled to sum to 1. A row of zeros becomes uniform."""
    totals = weights.sum(axis=-1, keepdims=True)
    rows = np.full(weights.shape, 1 / weights.shape[-1])
    np.divide(weights, totals, out=rows, where=totals > 0)
    return rows
