"""`report`: everything about a model, and its data, on one page that needs no network."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import htpy

from recoverable.answer.answer import Answer
from recoverable.commands.advise.advise import advise_on
from recoverable.commands.draw.draw import Drawing, check_all
from recoverable.commands.report.page import page
from recoverable.language.parse import as_model
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.model.query import Query
from recoverable.support.errors import DataError, ModelError
from recoverable.support.files import PathLike, input_files, refuse_overwriting, write_atomically
from recoverable.support.progress import Progress

if TYPE_CHECKING:
    from recoverable.commands.regress.regress import Regression
    from recoverable.data.reading import Tables

MIN_CELL = 5


@dataclass(frozen=True, repr=False)
class Report:
    """One HTML page, with the `answers` that it shows.

    `notes` are for the sender, and are not on the page: how the table was read, and why a part is
    left out.
    """

    html: str
    answers: tuple[Answer, ...]
    notes: tuple[str, ...]
    inputs: tuple[PathLike, ...] = ()

    def save(self, path: PathLike) -> None:
        """Write the page to an .html file."""
        check_path(path, self.inputs)
        write_atomically(path, self.html)

    def _repr_html_(self) -> str:
        size = "width: 100%; height: 80vh; border: 0"
        return str(htpy.iframe(srcdoc=self.html, sandbox="", style=size))

    def __repr__(self) -> str:
        return f"<Report on {', '.join(answer.query.text for answer in self.answers)}>"


def make_report(
    model: Model | PathLike,
    data: Tables | None,
    path: PathLike | None,
    query: str | Query | Iterable[str | Query] | None,
    title: str | None,
    min_cell: int,
    timeout: float,
    progress: Progress,
    options: Mapping[str, Any],
) -> Report:
    """Check each query, work out its numbers and advice, and return the page, saved at `path`."""
    model = as_model(model)
    inputs = input_files(model, data, options)
    if path is not None:
        check_path(path, inputs)
    if data is None and options:
        raise DataError(f"there are no data for the option {', '.join(options)}")
    regression, numbers = _regression(model, options), None
    if regression:
        query = _with_regression(model, regression, query)
    answers = check_all(model, query, timeout)
    if data is not None:
        from recoverable.commands.report.numbers import numbers_from

        options = {**options, "timeout": timeout}
        numbers = numbers_from(model, data, answers, regression, min_cell, progress, options)
    # The usual methods are for one table.
    advice = [] if model.sources else [advise_on(one, timeout, progress) for one in answers]
    html, notes = page(title or _title(model), Drawing(model, answers), advice, numbers)
    notes = [*numbers.notes, *notes] if numbers else notes
    made = Report(html, answers, tuple(notes), inputs)
    if path is not None:
        made.save(path)
    return made


def _regression(model: Model, options: Mapping[str, Any]) -> Regression | None:
    if options.get("regress") is None:
        if options.get("term") or options.get("family"):
            raise DataError('--term and --family need a formula, as in --regress "Y ~ A + X"')
        return None
    from recoverable.commands.regress.regress import Regression

    refuse_sources(model, "--regress")
    return Regression(model, options["regress"], options.get("family"))


def _with_regression(
    model: Model, regression: Regression, query: str | Query | Iterable[str | Query] | None
) -> list[str | Query]:
    """Return the query that a regression rests on, and then the others.

    `joint` is what a model asks that has no query of its own, so it is kept only on request.
    """
    from recoverable.commands.regress.method import query_of

    survival, law = regression.specification.survival, regression.query
    own = [one for one in model.queries if one.text != "joint"]
    others = [query] if isinstance(query, str | Query) else query or own
    return [query_of([survival.time], law.given) if survival else law, *others]


def check_path(path: PathLike, inputs: Iterable[object]) -> None:
    """Refuse a path that is an input, or not HTML: a slip must not replace a table."""
    refuse_overwriting(path, inputs)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ModelError("a report is HTML", "end the name in .html", file=str(path))


def _title(model: Model) -> str:
    """Return a title with the file's own name, without the folders that it is in."""
    if model.file is None or model.file.startswith("<"):
        return "Missing data report"
    return f"Missing data report: {Path(model.file).stem}"
