"""What every kind of file is turned into: a header, and blocks of cells as text."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from recoverable.data.sample import Codes, Mask, narrow, number_text

Data = str | os.PathLike[str] | pd.DataFrame

_EACH_ROW = np.arange(2**20, dtype=np.int32)
_SAMPLED = 100


class Stored(Enum):
    """What a source says of a column's type."""

    TEXT = auto()  # nothing
    NUMBERS = auto()
    STRINGS = auto()  # so each spelling is a level
    OBJECTS = auto()  # a DataFrame's strings, which mostly came from text


class Cells(NamedTuple):
    """A run of one column: its `texts`, and which of them each row has.

    A typed source may give a measurement's numbers in place of texts.
    """

    indices: Codes
    texts: pa.Array

    @classmethod
    def of(cls, array: pa.Array) -> "Cells":
        """Return an array's cells as its distinct texts, with each row's index among them."""
        if not pa.types.is_dictionary(array.type):
            array = array.fill_null("")
            if len(array) <= len(_EACH_ROW) and seldom_repeat(array[:_SAMPLED].to_pylist()):
                return cls(_EACH_ROW[: len(array)], array)
            array = array.dictionary_encode()
        return cls(narrow(array.indices.to_numpy(), len(array.dictionary)), array.dictionary)

    def spread(self, by_text: NDArray[Any]) -> NDArray[Any]:
        """Return a value for each row, given one for each distinct text."""
        return spread(by_text, self.indices)

    def keep(self, rows: Mask) -> "Cells":
        """Return the cells of these rows, without the texts that they do not use."""
        indices, is_used = self.indices[rows], np.zeros(len(self.texts), bool)
        is_used[indices] = True
        places = narrow(is_used.cumsum() - 1, int(is_used.sum()))
        return Cells(places[indices], self.texts.filter(is_used))


@dataclass
class RawTable:
    """`blocks(places)` yields the columns at those places, a run of rows at a time.

    `typed` is true where a row of blanks can only be a record, never padding. `order` has the
    levels of ordered columns, and `labels` the value labels of coded ones, each by place.
    `decimal_comma` is None where the separator suggests that mark, and no number shows it.
    """

    header: Sequence[str]
    blocks: Callable[[Sequence[int]], Iterator[Mapping[int, pa.Array]]]
    typed: bool = False
    decimal_comma: bool | None = False
    stored: Mapping[int, Stored] = field(default_factory=dict)
    order: Mapping[int, Sequence[str]] = field(default_factory=dict)
    labels: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def spread(by_text: NDArray[Any], indices: Codes) -> NDArray[Any]:
    """Return a value for each row, given one for each distinct text."""
    return by_text if indices.base is _EACH_ROW else by_text.take(indices)


def as_text(values: pa.Array) -> pa.Array:
    """Return the values as text, with "" for a null."""
    return values.cast(pa.string()).fill_null("")


def cell_text(value: object) -> str:
    """Return a cell's value as text."""
    return number_text(float(value)) if isinstance(value, float) else str(value)


def seldom_repeat(texts: Sequence[str]) -> bool:
    """Say whether the texts are nearly all distinct, as those of a finely measured number are."""
    long = [text for text in texts if len(text) > 6]
    return len(set(long)) == len(long) > len(texts) / 4 > 10
