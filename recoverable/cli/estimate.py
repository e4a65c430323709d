"""`recoverable estimate`."""

from typing import Any

import click

from recoverable.cli import common
from recoverable.cli.data_options import reading_options, tables_argument, tables_of

level_option = click.option(
    "--level",
    type=float,
    default=0.95,
    show_default=True,
    help="Confidence level of the intervals.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Fixes the random draws."
)
_OPTIONS = [
    click.option(
        "--contrast",
        multiple=True,
        metavar="NAME=A,B",
        help="Difference and ratio of the first value of a treatment against the second. "
        "By default, of two arms the later level against the earlier.",
    ),
    click.option(
        "--terms",
        type=click.Choice(["auto", "strata", "regression"], case_sensitive=False),
        default="auto",
        show_default=True,
        help="Models that bend as the data ask; counting within strata; or main effects only.",
    ),
    click.option("--by-arm", is_flag=True, help="Fit each regression apart in each treatment arm."),
    seed_option,
]


# Passes the options that `recoverable.commands.estimate.estimate.prepare` takes.
estimate_options = common.stacked(*_OPTIONS)


@click.command(
    "estimate",
    epilog=common.examples(
        'estimate trial.mg trial.csv -q "P(Sick=yes | do(Drug))" --contrast Drug=active,placebo',
        'estimate cohort.mg cohort.xlsx -q "E[gain | do(quit)]" --contrast quit=1,0 --na hbp=2',
        "estimate trial.mg visits.csv --long patient,visit --contrast arm=drug,placebo",
        "estimate survey.mg survey.dta --weights w --weights-are sampling --cluster psu",
        "estimate transport.mg trial=trial.csv registry=registry.csv --contrast Drug=1,0",
        'estimate dropout.mg cohort.csv -q "E[gain]" --range gain=-45:50',
    ),
)
@click.argument("path", metavar="MODEL")
@tables_argument
@common.query_option
@reading_options
@estimate_options
@level_option
@click.option(
    "--save-weights",
    metavar="FILE",
    help="Write the rows with the weights that make the complete ones stand for everyone.",
)
@click.option("--plot", metavar="FILE", help="Draw the curves or the cells, as .svg, .png or .pdf.")
@click.option("--explain", is_flag=True, help="Print the formula that was used, however long.")
@common.timeout_option
@common.format_option()
@common.model_options
def command(
    path: str,
    tables: tuple[str, ...],
    query_texts: tuple[str, ...],
    output_format: str,
    save_weights: str | None,
    plot: str | None,
    explain: bool,
    load_model: common.LoadModel,
    **options: Any,
) -> None:
    """Turn the recovery formula and your data into numbers with confidence intervals.

    Beside each stands what the complete rows alone would give. Where there is no formula,
    or a region in which nobody is seen, you get bounds. DATA is CSV or TSV, Excel, Parquet,
    Stata, SPSS or SAS. For a model with `source` lines, give NAME=FILE for each.
    """
    from recoverable.commands.estimate.estimate import estimate_query, prepare
    from recoverable.commands.estimate.text import section, write_plot
    from recoverable.commands.estimate.weights import write_weights
    from recoverable.data.weights import check_weights_path
    from recoverable.show.plot_files import check_plot_path
    from recoverable.show.terminal import echo
    from recoverable.support.files import input_files

    model = load_model(path)
    data = tables_of(model, tables)
    inputs = input_files(path, data, options)
    if save_weights:
        check_weights_path(save_weights, inputs)
    queries = common.queries_of(model, query_texts)
    if plot:
        check_plot_path(plot, inputs)
        if queries[1:]:
            raise click.UsageError("--plot draws one query: choose it with -q")
    results = []
    with common.StageBars() as bars:
        sample, settings = prepare(
            model, data, queries, progress=bars.report, keep_rows=bool(save_weights), **options
        )
        bars.close()
        for note in sample.notes:
            click.echo(f"note: {note}", err=True)
        for number, query in enumerate(queries):
            result = estimate_query(model, query, sample, settings, bars.report)
            bars.close()
            if output_format == "json":
                common.echo_json(result.to_dict())
            else:
                click.echo("\n" * bool(number), nl=False)
                echo([section(result, explain)])
            results.append(result)
    if save_weights:
        note = write_weights(save_weights, model, results, sample, settings, inputs)
        click.echo(f"note: {note}\nwrote {save_weights}", err=True)
    if plot:
        write_plot(plot, results[0], inputs)
        click.echo(f"wrote {plot}", err=True)
    if any(result.verdict == "undecided" for result in results):
        raise click.exceptions.Exit(common.UNDECIDED)
