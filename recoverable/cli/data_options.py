"""The options of every command that reads data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from recoverable.cli import common

if TYPE_CHECKING:
    from recoverable.model.mgraph import Model

tables_argument = click.argument("tables", metavar="DATA...", nargs=-1, required=True)


def tables_of(model: Model, texts: Sequence[str]) -> str | dict[str, str]:
    """Return the one file that was given, or each file by the NAME of its NAME=FILE."""
    from recoverable.model.names import quote, unquote

    names = [source.name for source in model.sources]
    if len(texts) == 1 and ("=" not in texts[0] or Path(texts[0]).exists()):
        return texts[0]
    if not names and len(texts) > 1:
        hint = "a query goes after --query" if "(" in texts[-1] else "it has no `source` lines"
        raise click.UsageError(f"{texts[-1]!r} is one too many: this model takes one table; {hint}")
    found: dict[str, str] = {}
    for text in texts:
        name, _, file = text.partition("=")
        if not (name and file):
            usage = " ".join(f"{quote(name)}=FILE" for name in names)
            hint = f"write {usage}" if names else "a model without `source` lines takes one table"
            raise click.UsageError(f"{text!r} is for no source: {hint}")
        if unquote(name) in found:
            raise click.UsageError(f"{name} is given twice, and a source has one table")
        found[unquote(name)] = file
    return found


def _once(name: str, **settings: Any) -> Callable[[common.Callback], common.Callback]:
    """Return an option that may not be repeated. Click would silently take the last value."""

    def only(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> Any:
        if len(set(values)) > 1:
            raise click.BadParameter(f"it is given {len(values)} times, and takes one value")
        return values[0] if values else None

    return click.option(name, multiple=True, callback=only, **settings)


# Passes the keys of `recoverable.data.reading.ReadingOptions`.
reading_options = common.stacked(
    click.option(
        "--na",
        multiple=True,
        metavar="[NAME=]CODE",
        help="A further code for missing: -99 everywhere, or hbp=2 in one column. Repeatable.",
    ),
    click.option(
        "--cut",
        multiple=True,
        metavar="NAME=POINTS",
        help="Classes closed on the left (age=40,50), or quantiles (age=q4). Repeatable.",
    ),
    click.option(
        "--where",
        multiple=True,
        metavar="COLUMN=VALUE",
        help="Keep these rows; COLUMN= keeps the blanks. In a survey, a domain. Repeatable.",
    ),
    _once("--weights", metavar="COLUMN", help="A column of counts or sampling weights."),
    _once(
        "--weights-are",
        type=click.Choice(["counts", "sampling"], case_sensitive=False),
        help="Whether a row stands for that many records, or is one record.",
    ),
    click.option(
        "--categorical", multiple=True, metavar="A,B", help="Variables whose numbers are codes."
    ),
    click.option(
        "--range",
        multiple=True,
        metavar="NAME=LOW:HIGH",
        help="What a numeric variable can be; it also bounds its mean. Repeatable.",
    ),
    click.option(
        "--complete", multiple=True, metavar="A,B", help="Declared missing, but with no blank here."
    ),
    _once(
        "--long", metavar="ID,TIME", help="A row for each visit: Y_3 is column Y where TIME is 3."
    ),
    _once(
        "--returns",
        type=click.Choice(["refuse", "discard"], case_sensitive=False),
        help="What to do with values that `dropout` or => rules out. By default, refuse.",
    ),
    _once("--cluster", metavar="COLUMN", help="The survey's primary sampling units."),
    _once("--stratum", metavar="COLUMN", help="The survey's strata, which hold clusters."),
    click.option(
        "--population",
        multiple=True,
        metavar="FILE",
        help="Rows for the model's `population` variables. Repeatable.",
    ),
    click.option(
        "--population-counts",
        multiple=True,
        metavar="COLUMN",
        help="The column of counts or shares in a --population file. Repeatable.",
    ),
    _once("--sheet", metavar="NAME", help="The sheet of a workbook."),
    _once("--separator", metavar="SIGN", help="Of delimited text, such as ; or tab."),
    click.option(
        "--row-names", is_flag=True, help="Each row starts with a name that has no title."
    ),
    _once("--encoding", metavar="NAME", help="Of text that is not Unicode, such as cp1252."),
)
