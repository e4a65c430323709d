"""`recoverable sensitivity`."""

from typing import Any

import click

from recoverable.cli import common
from recoverable.cli.data_options import reading_options
from recoverable.cli.estimate import estimate_options, level_option

_ways_to_depart = common.stacked(
    click.option(
        "--shift",
        multiple=True,
        metavar="NAME",
        help="A missing value is on average --by above a like one that is seen. Repeatable.",
    ),
    click.option(
        "--odds",
        multiple=True,
        metavar="NAME=LEVEL",
        help="The odds of this level among the missing are --by times those among the like seen.",
    ),
    click.option("--only", metavar="NAME=LEVEL", help="Depart in this group alone."),
    click.option(
        "--first-blank", is_flag=True, help="Depart only at the visit at which a person leaves."
    ),
    click.option(
        "--reference", metavar="NAME=LEVEL", help="After dropout, people follow this arm."
    ),
)


def _assume_option(default: str) -> Any:
    return click.option(
        "--assume",
        type=click.Choice(["jump", "copy"], case_sensitive=False),
        help=f"Jump to the reference arm, or copy it. By default, {default}.",
    )


# These pass the keys of `OneDeparture` and of `DepartureOptions`.
one_departure_options = common.stacked(
    _ways_to_depart,
    _assume_option("jump"),
    click.option("--by", metavar="NUMBER", help="The amount of the shift, or the odds ratio."),
)
departure_options = common.stacked(
    _ways_to_depart,
    _assume_option("both"),
    click.option("--by", metavar="POINTS", help="A list (0,2,4) or a range (0:5, or 0:5:20)."),
    click.option("--each", metavar="NAME", help="Depart in each of two arms, on a grid."),
    click.option(
        "--null", type=float, metavar="NUMBER", help="Where the result tips; 0 for a difference."
    ),
)
regression_options = common.stacked(
    click.option("--regress", metavar="FORMULA", help="Analyse this regression."),
    click.option("--term", metavar="NAME", help="Follow this coefficient of it."),
    click.option(
        "--family",
        type=click.Choice(["linear", "logistic", "poisson"], case_sensitive=False),
        help="Of that regression, as in `regress`.",
    ),
)


@click.command(
    "sensitivity",
    epilog=common.examples(
        "sensitivity trial.mg trial.csv --plot tipping.pdf",
        "sensitivity trial.mg trial.csv --shift Score --only Arm=drug --by 0:5",
        "sensitivity trial.mg trial.csv --odds Sick=yes --each Arm",
        "sensitivity trial.mg trial.csv --reference Arm=placebo --assume jump",
        'sensitivity cohort.mg cohort.csv --regress "Gain ~ Quit + Age" --term Quit',
    ),
)
@click.argument("path", metavar="MODEL")
@click.argument("data", metavar="DATA")
@common.query_option
@regression_options
@departure_options
@click.option("--plot", metavar="FILE", help="Draw the curve or the grid, as .svg, .png or .pdf.")
@reading_options
@estimate_options
@level_option
@common.timeout_option
@common.format_option()
@common.model_options
def command(
    path: str,
    data: str,
    query_texts: tuple[str, ...],
    output_format: str,
    load_model: common.LoadModel,
    **options: Any,
) -> None:
    """Show how the estimate moves if the missing differ from the seen, and where it tips.

    With no option, the variables that decide their own blanks depart, or else the outcome.
    """
    from recoverable.commands.sensitivity.sensitivity import sensitivity
    from recoverable.show.terminal import echo

    model = load_model(path)
    query = None
    if query_texts or not (options["regress"] or options["term"]):
        query, *others = common.queries_of(model, query_texts)
        if others:
            raise click.UsageError(f'follow one query at a time, as with -q "{query.text}"')
    with common.StageBars() as bars:
        result = sensitivity(model, data, query, progress=bars.report, **options)
    for note in result.reading:
        click.echo(f"note: {note}", err=True)
    if options["plot"] and not result.departures:
        click.echo("note: there is nothing to plot", err=True)
    if output_format == "json":
        common.echo_json(result.to_dict())
    else:
        echo([result.section()])
    if result.answer.verdict == "undecided":
        raise click.exceptions.Exit(common.UNDECIDED)
