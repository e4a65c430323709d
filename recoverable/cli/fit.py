"""`recoverable fit`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from recoverable.cli import common
from recoverable.cli.data_options import reading_options
from recoverable.support.errors import ModelError
from recoverable.support.files import input_files, refuse_overwriting, write_atomically
from recoverable.support.wording import visible


@click.command(
    "fit",
    epilog=common.examples(
        "fit trial.mg trial.csv -o trial.bif",
        "fit mcar.mg mar.mg mnar.mg survey.csv --show none",
        "fit a.mg b.mg votes.csv --method available --ess 10",
    ),
)
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
@click.argument("data", metavar="DATA")
@click.option(
    "--method",
    type=click.Choice(["em", "available", "complete", "as-value", "imputed"], case_sensitive=False),
    default="em",
    show_default=True,
    help="em uses every row. The others score by BDeu: on the rows that show each family, on "
    "complete rows, with missing as a level, or after filling in.",
)
@click.option("--ess", default=1.0, show_default=True, help="BDeu's equivalent sample size.")
@click.option("--starts", default=5, show_default=True, help="How many times EM starts afresh.")
@click.option("--seed", default=0, show_default=True, help="Fixes the starts and the imputation.")
@click.option("--latent-levels", type=int, help="How many levels each hidden cause has.")
@click.option(
    "--show",
    type=click.Choice(["best", "all", "none"], case_sensitive=False),
    default="best",
    show_default=True,
    help="Whose tables to print as text. JSON has them all.",
)
@click.option("-o", "--output", metavar="FILE.bif", help="Write the best model's tables as BIF.")
@reading_options
@common.seconds_option(
    300, "Time for the whole fit. Past it, the fit is refused or marks are undecided."
)
@common.format_option()
@common.model_options
def command(
    paths: tuple[str, ...],
    data: str,
    method: str,
    ess: float,
    starts: int,
    seed: int,
    latent_levels: int | None,
    show: str,
    output: str | None,
    timeout: float,
    output_format: str,
    load_model: common.LoadModel,
    **reading: Any,
) -> None:
    """Learn each model's probability tables, and rank the models.

    Each table is marked, from the graph, as trustworthy, biased, not recoverable or undecided.
    """
    if Path(data).suffix.lower() == ".mg":
        raise ModelError(f"{data} is a model", "name the data last: fit MODEL... DATA")
    if output is not None:
        refuse_overwriting(output, input_files(paths, data, reading))
        if Path(output).suffix.lower() != ".bif":
            raise ModelError("fit writes BIF", "end the name in .bif", file=output)
    from recoverable.model.mgraph import refuse_sources

    models = []
    for path in paths:
        models.append(load_model(path))
        refuse_sources(models[-1], "fit")  # before a NAME=FILE is taken for a model

    from recoverable.commands.fit.comparable import read_for_all
    from recoverable.commands.fit.fit import rank_models
    from recoverable.commands.fit.scoring import FitMethod, FitOptions
    from recoverable.commands.fit.text import ranking_blocks
    from recoverable.show.terminal import echo

    options = FitOptions(FitMethod(method), ess, seed, starts, latent_levels, timeout)
    with common.StageBars() as bars:
        models, sample = read_for_all(models, data, partial(bars.report, "Reading"), **reading)
        fits = rank_models(models, sample, options, bars.report)
    notes = list(sample.notes)
    for note in dict.fromkeys(note for fit in fits for note in fit.notes):
        about = [str(fit.file) for fit in fits if note in fit.notes]
        notes.append(note if len(about) == len(fits) else f"{', '.join(about)}: {note}")
    if output is not None and fits[0].tied:
        notes.append(f"{output} holds {fits[0].file}, the first of the models that tie")
    for note in notes:
        click.echo(visible(f"note: {note}"), err=True)
    if output_format == "json":
        for fit in fits:
            common.echo_json(fit.to_dict())
    else:
        echo(ranking_blocks(fits, {"best": fits[:1], "all": fits, "none": []}[show]))
    if output is not None:
        write_atomically(output, fits[0].tables.to_bif())
