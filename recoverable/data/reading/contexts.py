"""The values of a table, held against the contexts and forced values of the model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from recoverable.data.reading.columns import CodedTable
from recoverable.data.reading.levels import find_level, with_levels
from recoverable.data.sample import MISSING, Column, Mask, Sample, group
from recoverable.language.writer import context_text, rule_text
from recoverable.model.contexts import Context
from recoverable.model.mgraph import Model
from recoverable.model.names import quote, suggestion
from recoverable.model.spelling import named_contexts, respelled
from recoverable.support.errors import DataError

_UNNAMED = ""  # stands for any value that no rule names


class Breach(NamedTuple):
    """Some rows, and the values in them that the model rules out."""

    rows: Mask
    text: str


def check_contexts(model: Model, table: CodedTable) -> None:
    """Refuse a context that the table lacks, and a row that breaks a rule."""
    conditions = {rule.when for rule in model.forced} | {tie.unless for tie in model.ties}
    for name, value in named_contexts(model):
        column = table.columns[name]
        if find_level(column, value) is not None:
            continue
        if (name, value) in conditions:
            raise DataError(
                f"the model says what happens where {quote(name)} is {quote(value)}, which it "
                f"never is in the data\n  help: {suggestion(value, column.levels[:1000])}\n"
                f"  help: a level that no row has must be declared (variable {quote(name)}: ...)"
            )
        table.columns[name] = with_levels(column, [value])[0]
    if broken := broken_rule(model, table.columns):
        raise DataError(
            f"the table has {broken.text}, {table.where(broken.rows)}\n"
            "  help: correct the table, name a code for missing with --na, or write -> for =>"
        )


def broken_rule(model: Model, columns: Mapping[str, Column]) -> Breach | None:
    """Return the first rule that the rows break, alone or with others by way of a blank."""
    for rule in model.forced:
        cause, effect = (columns[side.node] for side in rule)
        is_other = (effect.codes != MISSING) & (effect.codes != find_level(effect, rule.then.value))
        if (wrong := is_other & (cause.codes == find_level(cause, rule.when.value))).any():
            seen = Context(rule.then.node, effect.level(effect.codes[wrong.argmax()]))
            values = f"{context_text(rule.when)} with {context_text(seen)}"
            return Breach(wrong, f"{values}, which `{rule_text(rule)}` rules out")
    return _broken_chain(model, columns) if len(model.rules) > len(model.implications) + 1 else None


def _broken_chain(model: Model, columns: Mapping[str, Column]) -> Breach | None:
    named: dict[str, list[str]] = {}
    for name, value in dict.fromkeys(side for rule in model.rules for side in rule):
        named.setdefault(name, []).append(value)
    codes = {}
    for name, values in named.items():
        column = columns[name]
        codes[name] = np.where(column.codes == MISSING, MISSING, len(values))
        for code, value in enumerate(values):
            codes[name][column.codes == find_level(column, value)] = code
        values.append(_UNNAMED)
    length = len(next(iter(codes.values())))
    pattern, examples = group([(codes[name], len(named[name])) for name in named], length)
    for row in examples:
        shown = {name: named[name][own[row]] for name, own in codes.items() if own[row] != MISSING}
        if not model.exclusions.can_occur(shown):
            for name in list(shown):  # keep only the values that clash
                if not model.exclusions.can_occur(
                    rest := {n: shown[n] for n in shown if n != name}
                ):
                    shown = rest
            seen = [Context(n, columns[n].level(columns[n].codes[row])) for n in shown]
            values_seen = " with ".join(map(context_text, seen))
            return Breach(pattern == pattern[row], f"{values_seen}, which the rules exclude")
    return None


def context_code(sample: Sample, context: Context) -> int:
    """Return the code that the sample gives to a context's value."""
    column = sample.columns[context.node]
    is_cut = column.cuts is not None or column.uncut
    if is_cut or (code := find_level(column, context.value)) is None:
        why = "is cut into ranges here" if is_cut else "never has that value in the data"
        raise DataError(
            f"the model speaks of {context_text(context)}, but {quote(context.node)} {why}"
        )
    return code


def as_spelled_in(model: Model, sample: Sample) -> Model:
    """Return the model with each context's value spelled as the sample's level is."""
    return respelled(model, lambda one: sample.columns[one.node].level(context_code(sample, one)))
