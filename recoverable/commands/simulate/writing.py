"""Drawn rows as delimited text or JSON lines, a block at a time."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence

import numpy as np

from recoverable.commands.simulate.truth import true_values
from recoverable.data.networks.network import Levels, Network, whole_numbers
from recoverable.data.sample import MISSING, Codes
from recoverable.language.writer import query_text
from recoverable.model.query import Query

_SPREADSHEET_FORMULA = re.compile(r"(?![+-]?[\d.]*$)[=+@-]")


class LineWriter:
    """Writes drawn rows as text.

    Each cell is one of a few byte strings, so whole blocks are laid out by indexing.
    """

    def __init__(self, names: Sequence[str], levels: Levels, separator: str | None) -> None:
        """With no `separator`, a row is a JSON object."""
        self.header = b""
        if separator:
            self.header = f"{separator.join(_field(n, separator) for n in names)}\n".encode()
        self._cells = {}
        for name in names:
            if separator:
                texts = [_field(level, separator) for level in levels[name]]
                mark = next((code for code in ("NA", "NaN", "?") if code not in levels[name]), '""')
                texts += [mark, ""]
                end = "\n" if name == names[-1] else separator
            else:
                key = ("{" if name == names[0] else "") + _json(name)
                values = [*(whole_numbers(levels[name]) or levels[name]), None, None]
                texts = [f"{key}: {_json(value)}" for value in values]
                end = "}\n" if name == names[-1] else ", "
            self._cells[name] = np.array([(text + end).encode() for text in texts])

    def lines(self, columns: Mapping[str, Codes]) -> bytes:
        """Return these rows as lines of text."""
        # A row of empty cells could be taken for padding, so its cells say that they are missing.
        empty = np.logical_and.reduce([columns[name] == MISSING for name in self._cells])
        padded = np.rec.fromarrays(
            [cells[columns[name] - empty] for name, cells in self._cells.items()]
        )
        return padded.tobytes().replace(b"\0", b"")


def population_table(network: Network, names: Sequence[str], separator: str) -> str:
    """Return a row for each setting of these variables, with its share of everyone."""
    header = [*names, "share" + "_" * ("share" in names)]
    shares = true_values(network, Query(query_text(names), tuple(names)))
    rows = [header, *([*at.values(), f"{share:.15f}"] for at, share in shares)]
    return "".join(separator.join(_field(cell, separator) for cell in row) + "\n" for row in rows)


def _field(text: str, separator: str) -> str:
    """Return one cell as CSV.

    A leading space keeps a spreadsheet from running the text, and readers trim it.
    """
    line = io.StringIO()
    safe = f" {text}" if _SPREADSHEET_FORMULA.match(text) else text
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow([safe])
    return line.getvalue()[:-1]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
