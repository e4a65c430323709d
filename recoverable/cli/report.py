"""`recoverable report`."""

import sys
from typing import Any

import click
from click.core import ParameterSource

from recoverable.cli import common
from recoverable.cli.data_options import reading_options, tables_of
from recoverable.cli.estimate import estimate_options, level_option
from recoverable.cli.sensitivity import departure_options, regression_options
from recoverable.commands.report.report import MIN_CELL, make_report
from recoverable.support.wording import visible


@click.command(
    "report",
    epilog=common.examples(
        "report trial.mg -o trial.html",
        'report trial.mg trial.csv -q "P(Sick=yes | do(Drug))" -o trial.html',
        "report cohort.mg cohort.dta --shift gain --contrast quit=1,0 -o cohort.html",
        'report cohort.mg cohort.csv --regress "gain ~ quit + age" --term quit -o cohort.html',
    ),
)
@click.argument("model_path", metavar="MODEL")
@click.argument("tables", metavar="[DATA...]", nargs=-1)
@click.option(
    "-o", "--output", required=True, metavar="FILE.html", help="The page; - is standard output."
)
@common.query_option
@regression_options
@click.option("--title", help="The page's title. By default it has the model file's name.")
@click.option(
    "--min-cell",
    type=click.IntRange(0),
    default=MIN_CELL,
    show_default=True,
    metavar="ROWS",
    help="Leave out cells that fewer rows show, as they would give records away. 0 shows all.",
)
@reading_options
@estimate_options
@level_option
@departure_options
@common.timeout_option
@common.format_option()
@common.model_options
def command(
    model_path: str,
    tables: tuple[str, ...],
    output: str,
    query_texts: tuple[str, ...],
    output_format: str,
    load_model: common.LoadModel,
    title: str | None,
    min_cell: int,
    timeout: float,
    **options: Any,
) -> None:
    """Write one HTML page, which needs no network, to send to a co-author.

    It has the drawing, the assumptions in words, each verdict with its evidence, and advice. With
    DATA it also has the patterns of blanks, tests of the graph, the estimates, and how they move
    if the missing differ from the seen.
    """
    if output == "-" and output_format == "json":
        raise click.UsageError("the page and the JSON cannot both go to standard output")
    source = click.get_current_context().get_parameter_source
    given = {name: v for name, v in options.items() if source(name) is not ParameterSource.DEFAULT}
    model = load_model(model_path)
    data = tables_of(model, tables) if tables else None
    queries = common.queries_of(model, query_texts) if query_texts else None
    with common.StageBars() as bars:
        path = None if output == "-" else output
        made = make_report(model, data, path, queries, title, min_cell, timeout, bars.report, given)
    for note in made.notes:
        click.echo(f"note: {note}", err=True)
    verdicts = {answer.query.text: answer.verdict for answer in made.answers}
    if output == "-":
        click.echo(made.html, nl=False)
    elif output_format == "json":
        common.echo_json({"file": output, "verdicts": verdicts, "notes": made.notes})
    else:
        click.echo(f"wrote {visible(output)}", err=True)
    sys.exit(common.UNDECIDED if "undecided" in verdicts.values() else 0)
