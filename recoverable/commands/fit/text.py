"""Rankings and learned tables, as blocks."""

from collections.abc import Iterator, Sequence
from itertools import product

from recoverable.commands.fit.marks import Trust
from recoverable.commands.fit.results import Fit, FittedTables
from recoverable.language.writer import query_text
from recoverable.model.names import quote
from recoverable.show.blocks import Badge, Block, Prose, Section, Table, Tone

_MOST_ROWS = 32
_SHORT_NAME = 16
_TONES = {Trust.TRUSTWORTHY: Tone.GOOD, Trust.UNDECIDED: Tone.UNSURE}


def ranking_blocks(fits: Sequence[Fit], in_full: Sequence[Fit]) -> Iterator[Block]:
    """Yield the ranking, and then the tables of the models `in_full`."""
    by_em = fits[0].dimension is not None
    score = "log-likelihood - (dimension / 2) ln rows" if by_em else "BDeu, as a natural logarithm"
    yield Prose(f"Method {fits[0].method}, on {_count(fits[0].rows)} rows. The score is {score}.")
    rows = []
    for fit in fits:
        numbers = [f"{fit.score:.4f}", f"{fit.probability:.4f}", *[str(fit.dimension)] * by_em]
        rows.append([f"{fit.rank}{' (tie)' * fit.tied}", str(fit.file), *numbers, str(fit.tables)])
    header = ["rank", "model", "score", "probability", *["dimension"] * by_em, "tables"]
    yield Table(header, rows, right=range(2, 4 + by_em))
    for fit in in_full:
        yield Section(f"Tables of {fit.file}", [_table(fit.tables, node) for node in fit.tables])


def _table(tables: FittedTables, node: str) -> Table:
    levels, table = tables.network.levels, tables.network.tables[node]
    parents, (trust, reason) = table.axes[:-1], tables.marks[node]
    prefix = f"{quote(node)}=" if len(node) <= _SHORT_NAME else ""
    header = [*map(quote, parents), *(prefix + quote(level) for level in levels[node]), "rows"]
    settings, support = product(*(levels[p] for p in parents)), tables.support[node].ravel()
    rows = (
        [*map(quote, setting), *(f"{p:.4f}" for p in row), _count(n)]
        for setting, row, n in zip(
            settings, table.cells.reshape(len(support), -1), support, strict=True
        )
    )
    mark = Badge(trust, _TONES.get(trust, Tone.BAD))
    caption = (f"{query_text([node], parents)} is ", mark, f": {reason}")
    right = range(len(parents), len(header))
    return Table(header, rows, right, caption, _MOST_ROWS, " rows, in --format json and -o")


def _count(rows: float) -> str:
    return f"{rows:,.1f}".removesuffix(".0")
