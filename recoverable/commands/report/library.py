"""`recoverable.report`. Its options' types load pandas, which the command may have no need of."""

from collections.abc import Iterable
from typing import Unpack

from recoverable.commands.estimate.estimate import prepare
from recoverable.commands.report.report import MIN_CELL, Report, make_report
from recoverable.commands.sensitivity.sensitivity import SensitivityOptions
from recoverable.data.reading import Tables
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.support.files import PathLike
from recoverable.support.progress import Progress, silent
from recoverable.support.signatures import lists_options


@lists_options(prepare)
def report(
    model: Model | PathLike,
    data: Tables | None = None,
    path: PathLike | None = None,
    *,
    query: str | Query | Iterable[str | Query] | None = None,
    title: str | None = None,
    min_cell: int = MIN_CELL,
    timeout: float = 10,
    progress: Progress = silent,
    **options: Unpack[SensitivityOptions],
) -> Report:
    """Return a page of verdicts, assumptions and advice; with `data`, of estimates and tests too.

    With `path` the page is saved. `query` is one or several, and by default the model's own.
    A cell that fewer than `min_cell` rows show is left out. `regress` adds a regression, whose
    coefficient `term` leads the page. The other options are those of `estimate` and `sensitivity`.

    >>> from recoverable import parse
    >>> report(parse("X -> Y; missing Y given X"), query="P(Y)").html[:15]
    '<!DOCTYPE html>'
    """
    return make_report(model, data, path, query, title, min_cell, timeout, progress, options)
