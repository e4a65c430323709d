"""`recoverable advise`."""

from __future__ import annotations

import sys

import click

from recoverable.cli import common


@click.command(
    "advise",
    epilog=common.examples(
        "advise trial.mg",
        'advise trial.mg -q "P(Outcome | do(Drug))" --format json',
    ),
)
@click.argument("path", metavar="MODEL")
@common.query_option
@common.timeout_option
@common.format_option()
@common.model_options
def command(
    path: str,
    query_texts: tuple[str, ...],
    timeout: float,
    output_format: str,
    load_model: common.LoadModel,
) -> None:
    """Say whether complete cases, available cases, multiple imputation and weighting are valid.

    For a recoverable query, list the absent edges that its formula hangs on. For any other, list
    the smallest repairs: edges to assume away, variables to measure, population tables to get,
    queries to ask instead.
    """
    from recoverable.answer.answer import Verdict
    from recoverable.commands.advise.advise import advise
    from recoverable.show.terminal import echo

    model = load_model(path)
    undecided = False
    for number, query in enumerate(common.queries_of(model, query_texts)):
        with common.StageBars() as bars:
            advice = advise(model, query, timeout, bars.report)
        undecided |= advice.verdict == Verdict.UNDECIDED
        if output_format == "json":
            common.echo_json(advice.to_dict())
        else:
            click.echo(nl=bool(number))
            echo(advice.blocks_with_verdict())
    sys.exit(common.UNDECIDED if undecided else 0)
