"""`recoverable impute`."""

from dataclasses import asdict
from typing import Any

import click

from recoverable.cli import common
from recoverable.cli.data_options import reading_options
from recoverable.cli.estimate import seed_option
from recoverable.cli.sensitivity import one_departure_options


@click.command(
    "impute",
    epilog=common.examples(
        "impute cohort.mg cohort.csv -o imputed.csv",
        "impute trial.mg visits.csv --long patient,visit -m 50 -o imputed.parquet",
        "impute trial.mg trial.csv --shift Score --only Arm=drug --by 2 -o shifted.csv",
    ),
)
@click.argument("path", metavar="MODEL")
@click.argument("data", metavar="DATA")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    help="The input and then each table, numbered by .imp and .id; - is standard output.",
)
@click.option("-m", type=int, default=20, show_default=True, help="How many tables.")
@one_departure_options
@seed_option
@reading_options
@common.timeout_option
@common.format_option()
@common.model_options
def command(
    path: str,
    data: str,
    output: str,
    output_format: str,
    load_model: common.LoadModel,
    **options: Any,
) -> None:
    """Write completed tables by multiple imputation, for any other analysis.

    The blanks are drawn from the graph itself. Where it does not allow that, nothing is written.
    """
    from recoverable.commands.impute.impute import impute
    from recoverable.data.writing import check_table_path
    from recoverable.show.terminal import echo
    from recoverable.support.files import STANDARD_INPUT, input_files

    if output == STANDARD_INPUT and output_format == "json":
        raise click.UsageError("the tables and the JSON cannot both go to standard output")
    model = load_model(path)
    check_table_path(output, input_files(model, data, options))
    with common.StageBars() as bars:
        tables = impute(model, data, progress=bars.report, **options)
        tables.save(output, progress=bars.report)
    for note in tables.notes:
        click.echo(f"note: {note}", err=True)
    if output_format == "json":
        record = {"file": output, "imputations": len(tables), "notes": tables.notes}
        common.echo_json(record | {"comparisons": list(map(asdict, tables.comparisons))})
    elif output != STANDARD_INPUT:
        echo([tables.section()])
