"""The rows that an analysis uses: those that `--where` keeps, and that have a weight."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from recoverable.data.reading.ambiguity import is_spelling_telling
from recoverable.data.reading.cells import MISSING_WORDS, as_number, folded, means_missing, tidy
from recoverable.data.reading.coding import key_column
from recoverable.data.reading.header import has_column, visit_splits
from recoverable.data.reading.options import ReadingOptions, listed_values, settings
from recoverable.data.reading.table import Cells, RawTable, as_text
from recoverable.data.sample import MISSING, Column, Mask
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote, suggestion
from recoverable.support.errors import DataError

Conditions = Mapping[str, list[str]]  # the values that each column may have; "" is a blank

# Zero, or 5.4e-79, which is what some programs make of a zero in a SAS transport file.
_ZERO = r"^[-+]?0*[.,]?0+(e.*)?$|^0+[.,]$|^[\d.,]+e-0*([7-9]\d|\d\d\d)$"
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


def check_conditions(model: Model, options: ReadingOptions) -> list[str]:
    """Refuse a `--where` that the graph shows to be a biased selection. Return notes on others."""
    complete, notes = listed_values(options.get("complete")), []
    partly_seen = [*model.indicator_of, *model.indicators, *model.recorded_times]
    partly_seen += [censoring.status for censoring in model.recorded_times.values()]
    for name, values in conditions_of(options.get("where")).items():
        nodes = [node for node in model.graph if has_column([name], node)]
        if options.get("long") and not nodes:
            nodes = [v for v in model.graph for c, _ in visit_splits(v) if has_column([name], c)]
        nodes = [node for node in nodes if node not in model.selections]  # the graph expects that
        causes = [cause for node in nodes for cause in model.graph.predecessors(node)]
        if any(node in partly_seen for node in nodes) and name not in complete:
            fault = "is not always seen, so the rows that show a value need not stand for all"
        elif causes and len(values) == 1:
            fault = "has causes in the model, so its graph need not hold in the rows of one value"
        else:
            notes += [
                f"--where: {quote(name)} has causes, yet the graph is taken to hold in these rows"
            ] * bool(causes)
            continue
        raise DataError(
            f"--where: {quote(name)} {fault}\n"
            f"  help: make {quote(name)} a condition of the query, or a term of the formula\n"
            "  help: if the model describes only these rows, take that variable out of it"
        )
    return notes


def has_weight(cells: Cells, are_counts: bool) -> Mask:
    """Return which rows' weights are not zero or blank. A blank count is unknown, so it stays."""
    texts = pc.utf8_trim_whitespace(as_text(cells.texts))
    pattern = _ZERO if are_counts else f"{_ZERO}|{MISSING_WORDS}"
    is_none = pc.match_substring_regex(texts, pattern, ignore_case=True).to_numpy(False)
    return ~cells.spread(is_none)


class Where:
    """Keeps the rows that have, in each of the named columns, one of its named values."""

    def __init__(self, conditions: Conditions, raw: RawTable, places: Mapping[str, int]) -> None:
        self._conditions, self._raw, self._places = conditions, raw, places
        self._met: set[tuple[str, str]] = set()
        self._others: dict[str, list[str]] = {name: [] for name in conditions}
        self._alike: dict[tuple[str, str], set[str]] = {}  # spellings that were not taken for it

    def rows(self, cells: Mapping[int, Cells]) -> Mask:
        """Return which rows of a run are kept."""
        kept = np.ones(len(next(iter(cells.values())).indices), bool)
        for name in self._conditions:
            kept &= self._matches(name, cells[self._places[name]])
        return kept

    def rows_of_people(self, runs: Sequence[Mapping[int, Cells]], person: Column) -> Mask:
        """Return which rows of a long table are kept.

        A trait that only one of each person's rows shows, as in REDCap, holds in all of them. A
        flag, which has one value, marks just its own row.
        """
        kept = np.ones(len(person.codes), bool)
        for name, values in self._conditions.items():
            parts = [cells[self._places[name]] for cells in runs]
            matches = np.concatenate([self._matches(name, part) for part in parts])
            column = key_column(parts)
            shown = person.codes[(column.codes != MISSING) & (person.codes != MISSING)]
            if column.size > 1 and "" not in values and np.bincount(shown).max(initial=0) == 1:
                matches = np.isin(person.codes, person.codes[matches])
            kept &= matches
        return kept

    def notes(self, kept: int, rows: int) -> list[str]:
        """Return how many rows were kept; or raise, if a value looks like a slip."""
        for name, values in self._conditions.items():
            if unmet := [value for value in values if value and (name, value) not in self._met]:
                labels = self._raw.labels.get(self._places[name], {})
                known = [labels.get(text, text) for text in self._others[name] if text]
                hint, parts = suggestion(unmet[0], known), unmet[0].split(",")
                if set(parts) <= set(known):
                    hint = "to keep several, write " + " ".join(
                        f"--where {name}={p}" for p in parts
                    )
                raise DataError(
                    f"--where: {quote(name)} is never {quote(unmet[0])}\n  help: {hint}"
                )
        if not self._conditions:
            return []
        if not kept:
            raise DataError(f"--where: there is no row where {conditions_text(self._conditions)}")
        return [f"kept {kept:,} of {rows:,} rows, where {conditions_text(self._conditions)}"] + [
            f"--where: {quote(name)} is not taken for {quote(value)} where it is {listed(others)}"
            for (name, value), alike in self._alike.items()
            if (others := sorted(alike.difference(self._conditions[name])))
        ]

    def _matches(self, name: str, column: Cells) -> Mask:
        texts = list(map(tidy, as_text(column.texts).to_pylist()))
        self._others[name] = self._others[name] or texts[:_MOST_SUGGESTED]
        labels = self._raw.labels.get(self._places[name], {})
        wanted: dict[str | float, list[str]] = {}
        for value in self._conditions[name]:
            wanted.setdefault(self._keys(name, value, False).pop(), []).append(value)
        is_kept = np.zeros(len(texts), bool)
        for place, text in enumerate(texts):
            for value in (v for key in self._keys(name, text) for v in wanted.get(key, ())):
                is_telling = value and any(map(is_spelling_telling, (text, value)))
                if is_telling and value not in (text, labels.get(text)):
                    self._alike.setdefault((name, value), set()).add(text)
                else:
                    self._met.add((name, value))
                    is_kept[place] = True
        return column.spread(is_kept)

    def _keys(self, name: str, text: str, is_cell: bool = True) -> set[str | float]:
        """Return each way to name a value: its spelling, its number and, for a cell, its label."""
        number = as_number(text, is_cell and bool(self._raw.decimal_comma))
        keys: set[str | float] = {folded(text)} if number is None else {number}
        if is_cell:
            label = self._raw.labels.get(self._places[name], {}).get(text, text)
            keys |= {folded(label), *[""] * (means_missing(text) or means_missing(label))}
        return keys
