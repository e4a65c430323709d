"""`recoverable learn`."""

from pathlib import Path
from typing import Any

import click

from recoverable.cli import common
from recoverable.cli.data_options import reading_options
from recoverable.model.names import split_names
from recoverable.support.errors import ModelError
from recoverable.support.files import (
    STANDARD_INPUT,
    input_files,
    refuse_overwriting,
    write_atomically,
)


@click.command(
    "learn",
    epilog=common.examples(
        "learn survey.csv -o survey.mg --draw survey.svg",
        'learn trial.csv --order "Arm, Age -> Week1 -> Week2" --forbid "Age -> Arm"',
        "learn votes.csv --columns party,budget,crime --method available",
    ),
)
@click.argument("data", metavar="DATA")
@click.option("-o", "--output", default="-", metavar="FILE.mg", help="Where to write the model.")
@click.option(
    "--draw",
    "drawing",
    metavar="FILE",
    help="Also draw it, with how sure each edge is: .svg, .png, .pdf, .dot, .tikz or .tex.",
)
@click.option(
    "--method",
    type=click.Choice(["em", "available", "as-value", "complete"], case_sensitive=False),
    default="em",
    show_default=True,
    help="em corrects for the causes of the blanks. The others score the rows that show each "
    "family, missing as a level, or complete rows.",
)
@click.option("--columns", multiple=True, metavar="A,B", help="Learn about these only. Repeatable.")
@click.option("--require", multiple=True, metavar='"A -> B"', help="Edges to keep. Repeatable.")
@click.option("--forbid", multiple=True, metavar='"A -> B"', help="Edges to rule out. Repeatable.")
@click.option("--order", default="", metavar='"A, B -> C"', help="Nothing causes an earlier step.")
@click.option("--max-parents", default=4, show_default=True, help="Of any one node.")
@click.option("--ess", type=float, help="The imagined rows of the prior: 10 for em, or else 1.")
@click.option("--seed", default=0, show_default=True, help="Fixes the search.")
@common.seconds_option(300, "Time for the search, after which the best model so far is written.")
@reading_options
@common.format_option()
def command(
    data: str,
    output: str,
    drawing: str | None,
    columns: tuple[str, ...],
    output_format: str,
    **options: Any,
) -> None:
    """Search for the most probable m-graph of a table with blanks.

    It writes a model file, with the causes of the blanks and how sure each edge is.
    """
    if Path(data).suffix.lower() == ".mg":
        raise ModelError(f"{data} is a model", "learn takes the data alone; fit compares models")
    for path in filter(None, (output, drawing)):
        refuse_overwriting(path, input_files(None, data, options))
    if output != STANDARD_INPUT:
        if Path(output).suffix.lower() != ".mg":
            raise ModelError("learn writes a model", "end the name in .mg", file=output)
        if not Path(output).parent.is_dir():
            raise ModelError("there is no such folder", file=output)

    from recoverable.commands.learn.learn import learn
    from recoverable.show.terminal import echo

    if drawing is not None:
        from recoverable.commands.draw.draw import file_type

        file_type(drawing)
    names = [name for text in columns for name in split_names(text)]
    with common.StageBars() as bars:
        model = learn(data, columns=names, progress=bars.report, **options)
    for note in model.reading:
        click.echo(f"note: {note}", err=True)
    if output != STANDARD_INPUT:
        write_atomically(output, model.text)
    if output_format == "json":
        common.echo_json(model.to_dict())
    elif output == STANDARD_INPUT:
        click.echo(model.text, nl=False)
    else:
        echo(model.blocks())
    if drawing is not None:
        model.draw(drawing)
