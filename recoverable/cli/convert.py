"""`recoverable convert`."""

from pathlib import Path

import click

from recoverable.cli.common import LoadModel, echo_json, examples, format_option, model_options
from recoverable.support.errors import ModelError

_SUFFIXES = {"mg": ".mg", "dagitty": ".dagitty", "dosearch": ".R"}


@click.command(
    "convert",
    epilog=examples(
        "convert trial.mg --to dagitty",
        "convert trial.mg --to dosearch -o trial.R",
        "convert drawn.txt --indicator R_Y=Y --to mg -o drawn.mg",
    ),
)
@click.argument("model_path", metavar="MODEL")
@click.option(
    "--to",
    type=click.Choice(list(_SUFFIXES), case_sensitive=False),
    default="mg",
    show_default=True,
    help="The model language, dagitty's text, or an R script that calls dosearch.",
)
@click.option("-o", "--output", metavar="FILE", help="Write here, and not to standard output.")
@format_option()
@model_options
def command(
    model_path: str, to: str, output: str | None, output_format: str, load_model: LoadModel
) -> None:
    """Write the same graph for another tool."""
    from recoverable.commands.convert.convert import convert
    from recoverable.support.files import write_atomically

    model = load_model(model_path)
    text = convert(model, to)
    if output not in (None, "-"):
        suffix = Path(output).suffix.lower()
        if suffix not in ("", ".txt", _SUFFIXES[to].lower()):
            hint = f"end the name in {_SUFFIXES[to]} or .txt, or choose the format with --to"
            raise ModelError(f"--to {to} does not write {suffix}", hint, file=output)
        write_atomically(output, text, inputs=[model_path])
    if output_format == "json":
        echo_json({"file": model.file, "to": to, "text": text})
    elif output in (None, "-"):
        click.echo(text, nl=False)
