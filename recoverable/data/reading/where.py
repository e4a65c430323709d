"""The rows that an analysis uses: those that `--where` keeps, and that have a weight."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from recoverable.data.reading.cells import MISSING_WORDS, as_number, folded, means_missing, tidy
from recoverable.data.reading.options import settings
from recoverable.data.reading.table import Cells, RawTable, as_text
from recoverable.data.sample import Mask
from recoverable.model.names import quote, suggestion
from recoverable.support.errors import DataError

Conditions = Mapping[str, list[str]]  # the values that each column may have; "" is a blank

# Zero, or 5.4e-79, which is what some programs make of a zero in a SAS transport file.
_NO_WEIGHT = rf"^[-+]?0*[.,]?0+(e.*)?$|^0+[.,]$|^[\d.,]+e-0*([7-9]\d|\d\d\d)$|{MISSING_WORDS}"
_MOST_SUGGESTED = 1000


def conditions_of(option: Any) -> Conditions:
    """Return the conditions of `--where`, from its text or from a dict."""
    found: dict[str, list[str]] = {}
    for name, value in settings(option):
        if name is None or name[-1] in "!<>" or str(value).startswith("="):
            raise DataError(
                "--where takes a column and one of its values, as in --where Sex=f\n"
                "  help: repeat it to keep several values; for any other condition, add a column"
            )
        values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        found.setdefault(name, []).extend("" if one is None else tidy(str(one)) for one in values)
    return found


def conditions_text(conditions: Conditions) -> str:
    """Return the conditions of `--where` in words."""
    return " and ".join(
        f"{quote(name)} is {' or '.join(quote(value) if value else 'blank' for value in values)}"
        for name, values in conditions.items()
    )


def has_weight(cells: Cells) -> Mask:
    """Return which rows have a weight that is neither zero nor blank."""
    texts = pc.utf8_trim_whitespace(as_text(cells.texts))
    is_none = pc.match_substring_regex(texts, _NO_WEIGHT, ignore_case=True).to_numpy(False)
    return ~cells.spread(is_none)


class Where:
    """Keeps the rows that have, in each of the named columns, one of its named values."""

    def __init__(self, conditions: Conditions, raw: RawTable, places: Mapping[str, int]) -> None:
        self._conditions, self._raw, self._places = conditions, raw, places
        self._met: set[tuple[str, str]] = set()
        self._others: dict[str, list[str]] = {name: [] for name in conditions}

    def rows(self, cells: Mapping[int, Cells]) -> Mask:
        """Return which rows of a run are kept."""
        kept = np.ones(len(next(iter(cells.values())).indices), bool)
        for name, values in self._conditions.items():
            column = cells[self._places[name]]
            texts = list(map(tidy, as_text(column.texts).to_pylist()))
            self._others[name] = self._others[name] or texts[:_MOST_SUGGESTED]
            wanted: dict[str | float, str] = {
                key: value for value in values for key in self._keys(name, value, False)
            }
            found = [{wanted.get(key) for key in self._keys(name, t)} - {None} for t in texts]
            self._met |= {(name, value) for some in found for value in some if value}
            kept &= column.spread(np.array(list(map(bool, found)), bool))
        return kept

    def notes(self, kept: int, rows: int) -> list[str]:
        """Return how many rows were kept; or raise, if a value looks like a slip."""
        for name, values in self._conditions.items():
            if unmet := [value for value in values if value and (name, value) not in self._met]:
                labels = self._raw.labels.get(self._places[name], {})
                known = [labels.get(text, text) for text in self._others[name] if text]
                raise DataError(
                    f"--where: {quote(name)} is never {quote(unmet[0])}\n"
                    f"  help: {suggestion(unmet[0], known)}"
                )
        if not self._conditions:
            return []
        if not kept:
            raise DataError(f"--where: there is no row where {conditions_text(self._conditions)}")
        return [f"kept {kept:,} of {rows:,} rows, where {conditions_text(self._conditions)}"]

    def _keys(self, name: str, text: str, is_cell: bool = True) -> set[str | float]:
        """Return each way to name a value: its spelling, its number and, for a cell, its label."""
        number = as_number(text, is_cell and bool(self._raw.decimal_comma))
        keys: set[str | float] = {folded(text)} if number is None else {number}
        if is_cell:
            label = self._raw.labels.get(self._places[name], {}).get(text, text)
            keys |= {folded(label), *[""] * (means_missing(text) or means_missing(label))}
        return keys
