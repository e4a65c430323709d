"""`recoverable falsify`."""

from __future__ import annotations

from typing import Any

import click

from recoverable.cli import common
from recoverable.cli.data_options import reading_options


@click.command(
    "falsify",
    epilog=common.examples(
        "falsify trial.mg trial.csv",
        "falsify cohort.mg cohort.dta --na -99 --weights w --cluster psu --level 0.01 --all",
    ),
)
@click.argument("path", metavar="MODEL")
@click.argument("data", metavar="DATA")
@click.option(
    "--level",
    type=float,
    default=0.05,
    show_default=True,
    help="The chance of rejecting a true graph, over all the tests together.",
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Fixes the p-values."
)
@click.option("--all", "everything", is_flag=True, help="List every implication, however many.")
@reading_options
@common.format_option()
@common.model_options
def command(
    path: str,
    data: str,
    level: float,
    seed: int,
    everything: bool,
    output_format: str,
    load_model: common.LoadModel,
    **reading: Any,
) -> None:
    """Test the independences that the graph implies, and say which no data can test.

    Classes get exact tests. Numbers, sampling weights and clusters get tests on the residuals of
    flexible regressions.
    """
    from recoverable.commands.falsify.falsify import falsify
    from recoverable.show.terminal import echo

    model = load_model(path)
    with common.StageBars() as bars:
        found = falsify(model, data, level=level, seed=seed, progress=bars.report, **reading)
    if output_format == "json":
        common.echo_json(found.to_dict())
    else:
        echo(found.blocks(everything))
