"""Options and output that the commands share.

A command's module defines `command`. It raises `ModelError` or `DataError` for bad input, which
the group prints and turns into exit status 2.
"""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, reduce, wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from recoverable.cli import BAD_INPUT as BAD_INPUT
from recoverable.cli import FAILED as FAILED
from recoverable.cli import UNDECIDED as UNDECIDED

if TYPE_CHECKING:
    from recoverable.model.mgraph import Model
    from recoverable.model.query import Query

T = TypeVar("T")
Callback = Callable[..., Any]
LoadModel = Callable[[str], "Model"]


def examples(*commands: str) -> str:
    """Return an `epilog` that lists commands, each without the leading `recoverable`."""
    return "\b\nExamples:\n" + "\n".join(f"  recoverable {command}" for command in commands)


def stacked(*options: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    """Return several options as one decorator, in the order of the help page."""
    return lambda callback: reduce(lambda inner, option: option(inner), options[::-1], callback)


def format_option(*more: str) -> Callable[[Callback], Callback]:
    """Return the option `--format`, passed as `output_format`: text, json, or one of `more`."""
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json", *more], case_sensitive=False),
        default="text",
        help="How to print the result. JSON is one object a line.",
    )


query_option = click.option(
    "-q",
    "--query",
    "query_texts",
    multiple=True,
    metavar="QUERY",
    help='Ask this, such as "P(Y | do(X))", and not the queries in the file. Repeatable.',
)


def _refuse_nan(
    _context: click.Context, _option: click.Parameter, seconds: float | None
) -> float | None:
    if seconds is not None and math.isnan(seconds):
        raise click.BadParameter("nan is not a number of seconds")
    return seconds


def seconds_option(default: float | None, meaning: str) -> Callable[[Callback], Callback]:
    """Return the option `--timeout`, with this default and this help."""
    return click.option(
        "--timeout",
        type=click.FloatRange(min=0),
        default=default,
        callback=_refuse_nan,
        show_default=True,
        metavar="SECONDS",
        help=meaning,
    )


timeout_option = seconds_option(10.0, "Time for one query, after which it is undecided.")


def model_options(callback: Callback) -> Callback:
    """Add the options for other tools' graphs.

    They are passed as `load_model`, which can be pickled.
    """

    @click.option(
        "--indicator",
        "mapped_indicators",
        multiple=True,
        metavar="NODE=VARIABLES",
        callback=_read_indicators,
        help="This node of the graph is an indicator: R_Y=Y, or r=bmi,age. Repeatable.",
    )
    @click.option(
        "--missing-data", metavar="TEXT", help='The same in dosearch\'s syntax: "r_x : x, r_y : y".'
    )
    @click.option(
        "--ordinary",
        multiple=True,
        metavar="NODE",
        help="This node (or all, with 'R_*') only looks like an indicator. Repeatable.",
    )
    @wraps(callback)
    def with_loader(
        mapped_indicators: dict[str, list[str]],
        missing_data: str | None,
        ordinary: tuple[str, ...],
        **options: Any,
    ) -> Any:
        from recoverable.language.parse import load
        from recoverable.model.names import split_names

        names = [name for text in ordinary for name in split_names(text)]
        loader = partial(
            load, indicators=mapped_indicators, ordinary=names, missing_data=missing_data
        )
        return callback(load_model=loader, **options)

    return with_loader


def _read_indicators(
    _context: click.Context, _option: click.Parameter, texts: Sequence[str]
) -> dict[str, list[str]]:
    from recoverable.model.names import split_names

    found: dict[str, list[str]] = {}
    for text in texts:
        nodes, variables = map(split_names, text.partition("=")[::2])
        if len(nodes) != 1 or not variables:
            raise click.BadParameter(f"{text!r} is not NODE=VARIABLES, such as R_Y=Y or r=bmi,age")
        found.setdefault(nodes[0], []).extend(variables)
    return found


def queries_of(model: Model, query_texts: Sequence[str]) -> tuple[Query, ...]:
    """Return the queries given with `-q`, or else the model's own."""
    from recoverable.language.parse import parse_query

    return tuple(parse_query(model, text) for text in query_texts) or model.queries


def echo_json(record: object) -> None:
    """Print a record as one line of JSON."""
    # Naming the stream lets a progress bar route the line above itself.
    click.echo(json.dumps(record, ensure_ascii=False), sys.stdout)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Give a function `report(done, total)`, whose bar shows on standard error if it is
    a terminal.
    """
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # Results are routed above the bar only when both go to the terminal.
    bar = Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    )
    with bar:
        task = bar.add_task(escape(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class StageBars(ExitStack):
    """One progress bar at a time, named after the stage. Pass `report` as a `progress`."""

    _stage: str | None = None

    def report(self, stage: str, done: int, total: int | None) -> None:
        """Show progress, on a new bar if the stage has changed."""
        if stage != self._stage:
            self.close()
            self._stage, self._report = stage, self.enter_context(progress_bar(stage))
        self._report(done, total)

    def close(self) -> None:
        """Remove the bar, so that results can be printed."""
        self._stage = None
        super().close()


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, counted on a progress bar as they are used."""
    with progress_bar(label) as report:
        report(0, total)
        for done, item in enumerate(items, 1):
            yield item
            report(done, total)
