"""The columns of a censored time: the time as recorded, and the status that says how it ended."""

import numpy as np

from recoverable.data.reading.columns import CodedTable
from recoverable.data.reading.levels import find_level
from recoverable.data.sample import MISSING, Column, Floats, Mask, Sample
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError

_MOST_NAMED = 8
_SAME = {"0": "false", "1": "true", "false": "0", "true": "1"}


def check_times(model: Model, table: CodedTable) -> None:
    """Refuse columns that cannot be a follow-up, and a command that would take one for a number."""
    for time in model.censored:
        raise DataError(
            f"this command cannot use the censored time {quote(time)}\n"
            "  help: `estimate`, `regress`, `impute`, `sensitivity` and `falsify` can"
        )
    for time, (status, censoring) in model.recorded_times.items():
        times, statuses = table.columns[time], table.columns[status]
        if time in table.options.cuts or status in table.options.cuts:
            raise DataError(
                f"--cut: the censored time {quote(time)} and its status need no classes\n"
                f"  help: ask for a risk, as in P({quote(time)} <= 5)"
            )
        for name, column in ((time, times), (status, statuses)):
            if (blank := column.codes == MISSING).any():
                raise DataError(
                    f"{quote(name)} is missing {table.where(blank)}, but everyone needs a time and "
                    f"a status\n  help: give those who were lost the time when they were last "
                    f"seen, and {quote(status)}={quote(censoring)}"
                )
        if times.numbers is None:
            raise DataError(
                f"{quote(time)} is a time, but its values ({listed(times.levels[:5])}) are not all "
                "numbers\n  help: give the length of each follow-up, such as days since entry"
            )
        if (negative := times.values < 0).any():
            raise DataError(
                f"{quote(time)} is negative {table.where(negative)}\n"
                "  help: a time counts from the start of the follow-up; correct these rows"
            )
        is_lost = _has(statuses, censoring)
        if not is_lost.any():
            raise DataError(
                f"{quote(status)} is never {quote(censoring)}, the value that marks a censored "
                f"time; it has {listed(statuses.levels[:5])}\n"
                f"  help: name the right value after `when`; or, if nobody was lost, drop the "
                "`censored` line"
            )
        if is_lost.all():
            raise DataError(
                f"nobody has an event: {quote(status)} is always {quote(censoring)}, which marks "
                "a censored time\n  help: check the value after `when`"
            )
        if len(causes := _levels(statuses, ~is_lost)) > 1:  # one of them may mean a loss too
            table.notes.append(
                f"Only {quote(status)}={quote(censoring)} marks a censored time, so "
                f"{listed(causes)} are all events."
            )


def outcomes(
    model: Model, sample: Sample, time: str, cause: str | None = None
) -> tuple[Floats, Mask, Mask]:
    """Return the recorded times, who had an event, and who had one of this cause, or of any."""
    status, censoring = {**model.censored, **model.recorded_times}[time]
    column = sample.columns[status]
    has_event = ~_has(column, censoring)
    has_cause = has_event if cause is None else _has(column, cause) & has_event
    if not has_cause.any():
        causes = _levels(column, has_event)
        raise DataError(
            f"nobody has an event with {quote(status)}={quote(cause or '')}\n"
            f"  help: the events have {listed(causes) or 'no rows here'}"
        )
    return sample.columns[time].values, has_event, has_cause


def _levels(column: Column, rows: Mask) -> list[str]:
    """Return the first few values that these rows have."""
    return [column.level(code) for code in np.unique(column.codes[rows])[:_MOST_NAMED].tolist()]


def _has(column: Column, level: str) -> Mask:
    code = find_level(column, level)
    if code is None and level.lower() in _SAME:  # a column of events is often logical
        code = find_level(column, _SAME[level.lower()])
    return np.zeros(len(column.codes), bool) if code is None else column.codes == code
