"""What a fit gives back."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import exp
from typing import Any, Self

import numpy as np
import pandas as pd

from recoverable.commands.fit.counting import family_counts
from recoverable.commands.fit.marks import Mark, Trust
from recoverable.commands.fit.scoring import Scored
from recoverable.data.networks.bif import to_bif
from recoverable.data.networks.em import SAME_SCORE
from recoverable.data.networks.forced import constraints, level_of, with_forced_rows
from recoverable.data.networks.network import Network, levels_of, normalised
from recoverable.data.sample import Floats, Mask
from recoverable.model.names import quote
from recoverable.support.files import PathLike, require_suffix, write_atomically
from recoverable.support.wording import abridged
from recoverable.tables.potential import Potential


@dataclass(frozen=True, eq=False, repr=False)
class FittedTables:
    """A model's learned tables: `tables["Y"]` is P(Y | its parents) as a DataFrame.

    `support` holds the number of rows, counted or expected, behind each row of each table.
    """

    network: Network
    support: Mapping[str, Floats]
    marks: Mapping[str, Mark]

    def __getitem__(self, node: str) -> pd.DataFrame:
        levels, table = self.network.levels, self.network.tables[node]
        parents = table.axes[:-1]
        index: pd.Index[Any] | None = None
        if len(parents) > 1:
            index = pd.MultiIndex.from_product([levels[p] for p in parents], names=parents)
        elif parents:
            index = pd.Index(levels[parents[0]], name=parents[0])
        cells = table.cells.reshape(-1, len(levels[node]))
        return pd.DataFrame(cells, index=index, columns=pd.Index(levels[node], name=node))

    def __iter__(self) -> Iterator[str]:
        return iter(self.marks)

    def keys(self) -> list[str]:
        """Return the names of the nodes that have tables."""
        return list(self.marks)

    @property
    def trust(self) -> pd.DataFrame:
        """Each table's mark, and the reason for it."""
        rows = [(str(trust), reason) for trust, reason in self.marks.values()]
        return pd.DataFrame(rows, index=self.keys(), columns=["trust", "reason"])

    def to_bif(self, path: PathLike | None = None) -> str:
        """Return the tables as BIF text, which is also written to `path` if one is given."""
        text = to_bif(self.network)
        if path is not None:
            require_suffix(path, ".bif", "BIF")
            write_atomically(path, text, [self.network.model.file])
        return text

    def to_dict(self) -> dict[str, Any]:
        """Return each table, with its counts and its mark of trust, as JSON."""
        return {
            node: {
                "parents": list(table.axes[:-1]),
                "levels": list(self.network.levels[node]),
                "rows": table.cells.reshape(-1, table.cells.shape[-1]).tolist(),
                "counts": self.support[node].ravel().tolist(),
                "trust": str(self.marks[node].trust),
                "reason": self.marks[node].reason,
            }
            for node, table in self.network.tables.items()
        }

    def __repr__(self) -> str:
        tally = Counter(mark.trust for mark in self.marks.values())
        return ", ".join(f"{tally[trust]} {trust}" for trust in Trust if tally[trust])


@dataclass
class Fit:
    """One model's line in the ranking. What does not apply to the method is None."""

    file: str | None
    method: str
    score: float
    rows: float
    tables: FittedTables
    position: int = 0  # among the models as they were given
    rank: int = 1  # models that tie share one
    tied: bool = False
    probability: float = 1.0
    log_likelihood: float | None = None
    dimension: int | None = None
    parameters: int | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, scored: Scored, marks: Mapping[str, Mark]) -> Self:
        """Return the fit of a scored model, with its tables made from the counts."""
        counts, sample = scored.counts, scored.sample
        tables = {
            node: Potential(family, normalised(counts[node] + scored.prior / counts[node].size))
            for node, family in scored.families.items()
        }
        levels = levels_of(sample)
        tables = {n: with_forced_rows(scored.model, table, levels) for n, table in tables.items()}
        support = {node: np.asarray(cells.sum(axis=-1)) for node, cells in counts.items()}
        fitted = FittedTables(Network(scored.model, levels, tables), support, marks)
        rows = float(sample.counts.sum())
        fit = cls(scored.model.file, str(scored.method), scored.score, rows, fitted)
        fit.log_likelihood, fit.notes = scored.log_likelihood, scored.notes + _empty_rows(scored)
        if scored.dimension:
            fit.dimension, fit.parameters, _ = scored.dimension
        return fit

    def to_record(self) -> dict[str, Any]:
        """Return the fit as a row for a DataFrame."""
        first = ("file", "method", "score", "probability", "rank", "tied", "tables")
        return {key: getattr(self, key) for key in (*first, *vars(self))}

    def to_dict(self) -> dict[str, Any]:
        """Return the fit as JSON."""
        return self.to_record() | {"tables": self.tables.to_dict()}


def ranked(fits: list[Fit]) -> list[Fit]:
    """Return the fits, best first.

    Those that tie share a rank and a probability, and keep their given order.
    """
    for position, fit in enumerate(fits):
        fit.position = position
    fits.sort(key=lambda fit: -fit.score)
    leader = fits[0]
    for rank, fit in enumerate(fits, 1):
        if leader.score - fit.score > SAME_SCORE:
            leader, fit.rank = fit, rank
        elif fit is not leader:
            fit.rank, fit.tied, leader.tied = leader.rank, True, True
        fit.probability = exp(leader.score - fits[0].score)
    total = sum(fit.probability for fit in fits)
    for fit in fits:
        fit.probability /= total
    return sorted(fits, key=lambda fit: (fit.rank, fit.position))


def _could_be_shown(scored: Scored, family: tuple[str, ...]) -> Mask:
    """Return a table's rows, less those for the blank of a proxy and those that a rule forbids."""
    model, parents, levels = scored.model, family[:-1], levels_of(scored.sample, family)
    found = np.ones([len(levels[parent]) for parent in parents], bool)

    def at(settings: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(settings.get(parent, slice(None)) for parent in parents)

    for tie in filter(model.is_through_proxy, model.ties_into.get(family[-1], ())):
        found[at({tie.unless.node: 1})] = False
    for when, then in model.rules:
        if when.node in parents and then.node in parents:
            others = np.arange(len(levels[then.node])) != level_of(*then, levels)
            found[at({when.node: level_of(*when, levels), then.node: others})] = False
    return found


def _empty_rows(scored: Scored) -> list[str]:
    """Return a note on the rows of tables that these data leave empty.

    A mark speaks only of unlimited data.
    """
    sample, found = scored.sample, []
    hidden = {*scored.model.latents, *scored.model.confounders}
    for node, family in scored.families.items():
        if hidden.isdisjoint(family):
            fixed = constraints(scored.model, family, levels_of(sample, family))
            empty = fixed.can_occur.all(axis=-1) & _could_be_shown(scored, family)
            empty &= fixed.pooled(family_counts(sample, family)).sum(axis=-1) == 0
            for first in np.argwhere(empty)[:1]:
                setting = zip(family, first, strict=False)
                at = ", ".join(f"{quote(n)}={quote(sample.levels(n)[i])}" for n, i in setting)
                more = f" and {empty.sum() - 1:,} other settings" if empty.sum() > 1 else ""
                found.append(f"{quote(node)}{at and ' at '}{at}{more}")
    return [f"no row shows {abridged(found, 3)}: the numbers there may be arbitrary"] * bool(found)
