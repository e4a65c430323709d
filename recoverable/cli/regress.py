"""`recoverable regress`."""

from typing import Any

import click

from recoverable.cli import common
from recoverable.cli.data_options import reading_options
from recoverable.cli.estimate import level_option, seed_option


@click.command(
    "regress",
    epilog=common.examples(
        'regress cohort.mg cohort.csv "Gain ~ Quit + Age + I(Age**2) + C(Site)"',
        'regress survey.mg survey.dta "Diabetes ~ I(BMI >= 30) + Age" --weights w --cluster psu',
        'regress trial.mg trial.csv "Falls ~ Arm + offset(log(Days))" --family poisson',
    ),
)
@click.argument("path", metavar="MODEL")
@click.argument("data", metavar="DATA")
@click.argument("formula", metavar="FORMULA")
@click.option(
    "--family",
    type=click.Choice(["linear", "logistic", "poisson"], case_sensitive=False),
    help="By default, linear for a number, and logistic for two classes such as yes and no.",
)
@click.option(
    "--save-weights",
    metavar="FILE.csv",
    help="Write the rows with the weight that makes the complete ones stand for everyone.",
)
@level_option
@seed_option
@reading_options
@common.timeout_option
@common.format_option()
@common.model_options
def command(
    path: str,
    data: str,
    formula: str,
    output_format: str,
    load_model: common.LoadModel,
    **options: Any,
) -> None:
    """Give the coefficients that a regression would have with no blanks and no selection.

    The graph chooses the method: multiple imputation, weighting, the complete rows, or none.
    """
    from recoverable.commands.regress.regress import run_regression
    from recoverable.show.terminal import echo

    model = load_model(path)
    with common.StageBars() as bars:
        result = run_regression(model, data, formula, progress=bars.report, **options)
    for note in result.reading:
        click.echo(f"note: {note}", err=True)
    if output_format == "json":
        common.echo_json(result.to_dict())
    else:
        echo([result.section()])
    if result.verdict == "undecided":
        raise click.exceptions.Exit(common.UNDECIDED)
