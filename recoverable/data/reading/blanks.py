"""The blanks of a table, held against what the model says of them."""

from collections.abc import Sequence
from dataclasses import replace

import networkx as nx
import numpy as np

from recoverable.data.reading.cells import folded
from recoverable.data.reading.columns import CodedTable
from recoverable.data.reading.contexts import check_contexts
from recoverable.data.reading.levels import find_level, with_levels
from recoverable.data.reading.sentinels import likely_codes
from recoverable.data.reading.times import check_times
from recoverable.data.sample import MISSING, Codes, Column, Mask
from recoverable.model.mgraph import Model, Skip
from recoverable.model.names import listed, quote, suggestion
from recoverable.support.errors import DataError
from recoverable.support.wording import abridged, plural

_TRUTH = dict.fromkeys(("1", "true", "t", "yes", "y"), 1) | dict.fromkeys(
    ("0", "false", "f", "no", "n"), 0
)


def conform(model: Model, table: CodedTable, discard_returns: bool) -> None:
    """Check the blanks against the model, and add to `table.columns` each node that the data
    show.
    """
    _require_values(model, table)
    check_times(model, table)
    full = [name for name in model.indicator_of if table.columns[name].codes.min() != MISSING]
    if model.skips:
        order = {node: place for place, node in enumerate(nx.topological_sort(model.graph))}
        for skip in sorted(model.skips, key=lambda skip: order[skip.variable]):
            _fill_skipped(model, table, skip)
    _require_observed(model, table)
    blanks = _indicators(model, table)
    _refuse_complete([name for name in full if name not in table.options.complete], table)
    _settle_returns(model, table, blanks, discard_returns)
    table.columns |= {name: Column.indicator(blank) for name, blank in blanks.items()}
    check_contexts(model, table)
    if model.selection:
        table.columns[model.selection] = _selection(model.selection, table)


def _require_values(model: Model, table: CodedTable) -> None:
    for name in model.variables:
        if not table.columns[name].size:
            raise DataError(
                f"column {quote(name)} has no values\n  help: check the export and --na; "
                f"a variable that nobody measured is declared `latent {quote(name)}`"
            )


def _refuse_complete(full: Sequence[str], table: CodedTable) -> None:
    """Blanks that were coded, or left out with their rows, would pass for complete data."""
    if not full:
        return
    codes = {name: found for name in full if (found := likely_codes(table.columns[name]))}
    options = [f"--na {quote(name)}={','.join(map(quote, codes[name][:5]))}" for name in codes]
    raise DataError(
        f"{abridged(map(quote, full))} {'is' if len(full) == 1 else 'are'} declared missing, but "
        f"{'has' if len(full) == 1 else 'have'} no blank\n"
        f"  help: if a code stands for missing, name it: {' '.join(options[:3]) or '--na CODE'}\n"
        "  help: if there is a row for each visit, add --long ID,TIME\n"
        "  help: if incomplete rows were left out, put them back, or declare a `selection`\n"
        "  help: if nothing is missing in this table, "
        f"add `--complete {','.join(map(quote, full))}`"
    )


def _fill_skipped(model: Model, table: CodedTable, skip: Skip) -> None:
    name, question = skip.variable, table.columns[skip.question]
    said = f"{quote(skip.question)} is {quote(skip.answer)}"
    if (answer := find_level(question, skip.answer)) is None:
        raise DataError(
            f"the model skips {quote(name)} when {said}, which it never is in the data\n"
            f"  help: {suggestion(skip.answer, question.levels[:1000])}"
        )
    column, (value,) = with_levels(table.columns[name], [skip.value])
    if column.numbers is None and table.columns[name].numbers is not None:
        raise DataError(
            f"the model fills {quote(name)} with {quote(skip.value)}, but its values are numbers\n"
            "  help: write the value as the table would"
        )
    skipped, blank = question.codes == answer, column.codes == MISSING
    if (wrong := skipped & ~blank & (column.codes != value)).any():
        raise DataError(
            f"{quote(name)} is {quote(column.level(column.codes[wrong.argmax()]))} though {said}, "
            f"{table.where(wrong)}\n  help: the model has it skipped there, and so "
            f"{quote(skip.value)}; correct it, or name a code for missing with --na"
        )
    table.columns[name] = replace(column, codes=np.where(skipped, value, column.codes))
    filled = plural(int((skipped & blank).sum()), "blank")
    table.notes.append(f"{quote(name)}: read {filled} as {quote(skip.value)}, where {said}")


def _require_observed(model: Model, table: CodedTable) -> None:
    faults = {
        name: f"{quote(name)} is missing {table.where(table.columns[name].codes == MISSING)}"
        for name in model.variables
        if name not in model.indicator_of and table.columns[name].codes.min() == MISSING
    }
    if faults:
        raise DataError(
            f"{'; '.join(faults.values())}, but the model has "
            f"{'it' if len(faults) == 1 else 'them'} as fully observed\n"
            f"  help: add the line `missing {listed(faults)}` to the model, followed by "
            "`at random`, or by `given` and the causes of the blanks. Alone, it says that they "
            "have no cause"
        )


def _indicators(model: Model, table: CodedTable) -> dict[str, Mask]:
    """Each indicator, from the blanks. A column of its name must agree with them."""
    found: dict[str, tuple[str, Mask]] = {}
    for name, indicator in model.indicator_of.items():
        blank = table.columns[name].codes == MISSING
        first, expected = found.setdefault(indicator, (name, blank))
        if first != name and (blank != expected).any():
            raise DataError(
                f"{quote(first)} and {quote(name)} share {quote(indicator)}, but only one is "
                f"missing {table.where(blank != expected)}\n"
                "  help: give each its own `missing` line"
            )
    for indicator, (name, blank) in found.items():
        if indicator in table.flags and (wrong := _truth(table.flags[indicator]) != blank).any():
            raise DataError(
                f"column {quote(indicator)} disagrees with the blanks of {quote(name)} "
                f"{table.where(wrong)}\n  help: it must be true or 1 where {quote(name)} is "
                "missing and false or 0 elsewhere; correct it, name a code with --na, or remove it"
            )
    return {indicator: blank for indicator, (_, blank) in found.items()}


def _settle_returns(
    model: Model, table: CodedTable, blanks: dict[str, Mask], discard: bool
) -> None:
    if not model.implications:
        return
    implied: nx.DiGraph[str] = nx.DiGraph(model.implications)
    forced = dict(blanks)
    for indicator in nx.topological_sort(implied):
        for later in implied[indicator]:
            forced[later] = forced[later] | forced[indicator]
    returned = {name: forced[m] & ~blanks[m] for name, m in model.indicator_of.items()}
    people = np.flatnonzero(np.any(list(returned.values()), axis=0))
    if not len(people):
        return
    who = abridged(map(table.name_row, people.tolist()), most=5)
    if not discard:
        row, variable_of = people[0], {m: name for name, m in model.indicator_of.items()}
        gone, back = next((a, b) for a, b in model.implications if blanks[a][row] > blanks[b][row])
        raise DataError(
            f"{who} {'returns' if len(people) == 1 else 'return'}, which the model rules out: "
            f"{table.name_row(row)} lacks {quote(variable_of[gone])} and has "
            f"{quote(variable_of[back])}\n  help: `--returns discard` blanks such later values; or "
            f"allow them, with `missing` lines and -> in place of `dropout` and =>"
        )
    for name, rows in returned.items():
        column = table.columns[name]
        table.columns[name] = replace(column, codes=np.where(rows, MISSING, column.codes))
    values = plural(sum(map(np.count_nonzero, returned.values())), "value")
    table.notes.append(f"discarded {values} seen after a return, of {who}")
    blanks |= forced


def _selection(name: str, table: CodedTable) -> Column:
    if name in table.flags and (out := _truth(table.flags[name]) == 0).any():
        raise DataError(
            f"column {quote(name)} is false {table.where(out)}, but a selected sample has no such "
            "rows\n  help: delete them; or, since they are known, declare the blanks `missing`"
        )
    return Column.indicator(np.ones(len(next(iter(table.columns.values())).codes), bool))


def _truth(column: Column) -> Codes:
    """1, 0, or -1 for any other value."""
    stated = [_TRUTH.get(folded(level), -1) for level in column.levels]
    return np.array([*stated, -1], np.int8)[column.codes]
