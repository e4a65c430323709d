"""The parts of a formula that contexts bring, on a sample: held levels, and columns as recorded."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from sympy import Expr

from recoverable.data.reading.contexts import context_code
from recoverable.data.sample import MISSING, Column, Sample, narrow
from recoverable.formula.nodes import Event
from recoverable.formula.walk import terms
from recoverable.model.contexts import Context
from recoverable.statistics.learners.predictors import is_number

IS_BLANK = "=blank"  # ends the name of a recorded number's second column; no variable's holds `=`


def held_code(event: Event, sample: Sample) -> int:
    """Return the code of the value at which an event holds its variable or indicator."""
    if isinstance(event.value, str):
        return context_code(sample, Context(event.name, event.value))
    return int(bool(event.value))


def recorded_events(formula: Expr) -> list[Event]:
    """Return each column that the formula reads as recorded, with a blank as one more value."""
    events = [event for term in terms(formula) for event in (*term.head, *term.given)]
    return list(dict.fromkeys([event for event in events if event.is_recorded]))


def with_recorded_classes(sample: Sample, formula: Expr) -> Sample:
    """Return the sample with the formula's recorded columns, whose blanks are one more class."""
    events = recorded_events(formula)
    sample.require_classes(event.variable for event in events)
    return sample.with_columns(
        {e.name: _blank_as_class(sample.columns[e.variable]) for e in events}
    )


def with_recorded_predictors(sample: Sample, formula: Expr) -> Sample:
    """Return the sample with the formula's recorded columns, as regressions take them.

    A number gets its median in each blank, and a second column that says where the blanks are.
    """
    columns = {}
    for event in recorded_events(formula):
        column = sample.columns[event.variable].uncut or sample.columns[event.variable]
        if not is_number(column):
            columns[event.name] = _blank_as_class(column)
            continue
        is_blank = column.codes == MISSING
        middle = column.codes[np.nanargmin(np.abs(column.values - np.nanmedian(column.values)))]
        columns[event.name] = replace(column, codes=np.where(is_blank, middle, column.codes))
        columns[event.name + IS_BLANK] = Column.indicator(is_blank)
    return sample.with_columns(columns) if columns else sample


def column_names(events: Iterable[Event], sample: Sample) -> list[str]:
    """Return the columns over which these events vary. A recorded number has two."""
    names = [event.name for event in events if event.value is None]
    return names + [name + IS_BLANK for name in names if name + IS_BLANK in sample.columns]


def _blank_as_class(column: Column) -> Column:
    codes = narrow(column.codes, column.size + 1)
    return Column(np.where(codes == MISSING, column.size, codes), (*column.levels, "missing"))
