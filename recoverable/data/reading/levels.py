"""Finding a value among a column's levels, and adding those that it lacks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recoverable.data.reading.cells import as_number, folded
from recoverable.data.sample import MISSING, Codes, Column, Floats, narrow
from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError


def find_level(column: Column, value: str) -> int | None:
    """Return the code of the level that `value` spells, or whose number it is, or None."""
    for spell in (str, folded) if column.labels else ():
        if spell(value) in (levels := [spell(level) for level in column.levels]):
            return levels.index(spell(value))
    if column.numbers is not None and len(at := np.flatnonzero(column.numbers == as_number(value))):
        return int(at[0])
    return None


def with_levels(column: Column, values: Sequence[str]) -> tuple[Column, Codes]:
    """Return the column with a level for each of `values`, and their codes."""
    numbers = [as_number(value) for value in values]
    if column.is_measurement and None not in numbers:
        return with_numbers(column, np.array(numbers))
    codes = [find_level(column, value) for value in values]
    if new := [at for at, code in enumerate(codes) if code is None]:
        for code, at in enumerate(new, column.size):
            codes[at] = code
        added = [numbers[at] for at in new]
        labels = (*column.levels, *[values[at] for at in new])
        column = replace(
            column,
            codes=narrow(column.codes, len(labels)),
            labels=labels,
            numbers=None
            if column.numbers is None or None in added
            else np.append(column.numbers, np.array(added)),
        )
    return column, narrow(np.array(codes), column.size)


def with_numbers(column: Column, numbers: Floats) -> tuple[Column, Codes]:
    """Return the column with a level for each of `numbers`, and their codes."""
    assert column.numbers is not None
    distinct, codes = np.unique(np.append(column.numbers, numbers), return_inverse=True)
    codes = narrow(codes, len(distinct))
    return recoded(column, codes[: column.size], replace(column, numbers=distinct)), codes[
        column.size :
    ]


def recoded(column: Column, codes: Codes, like: Column) -> Column:
    """Return the rows of `column` on the levels of `like`, given the new code of each old level."""
    return replace(like, codes=narrow(np.append(codes, MISSING), like.size)[column.codes])


def widened(ours: Column, theirs: Column) -> Column:
    """Return `ours` with every level that `theirs` has."""
    if ours.uncut and theirs.uncut:
        ours = replace(ours, uncut=widened(ours.uncut, theirs.uncut))
    if ours.is_measurement and theirs.numbers is not None:
        return with_numbers(ours, theirs.numbers)[0]
    return with_levels(ours, theirs.levels)[0]


def on_levels_of(ours: Column, theirs: Column) -> Column:
    """Return the rows of `theirs` on the levels of `ours`, which has them all."""
    uncut = on_levels_of(ours.uncut, theirs.uncut) if ours.uncut and theirs.uncut else None
    if ours.is_measurement and theirs.numbers is not None:
        codes = with_numbers(ours, theirs.numbers)[1]
    else:
        codes = with_levels(ours, theirs.levels)[1]
    return replace(recoded(theirs, codes, ours), uncut=uncut)


def refuse_other_spellings(
    name: str, ours: Column, theirs: Column, here: str, there: str, is_cut: bool = False
) -> None:
    """Raise if two tables seem to code a variable differently, as 0 and 1 against no and yes."""
    if ours.has_many_values or theirs.has_many_values:
        if ours.is_measurement and theirs.is_measurement:
            return
        raise DataError(
            f"{quote(name)} is a number in one table, and has classes in the other\n"
            f"  help: cut it with --cut {quote(name)}=..., and label the classes as the cut does"
        )
    found = {level: find_level(ours, level) for level in theirs.levels}
    new = [level for level, code in found.items() if code is None]
    lacking = [level for code, level in enumerate(ours.levels) if code not in found.values()]
    if new and (lacking or is_cut):
        raise DataError(
            f"{quote(name)} has {listed(new[:8])} {there}, but "
            f"{listed((lacking or ours.levels)[:8])} {here}\n"
            "  help: write the levels alike in both tables, or list them all in the model"
        )
