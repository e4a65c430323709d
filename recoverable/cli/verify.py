"""`recoverable verify`."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator

import click

from recoverable.cli import common
from recoverable.commands.verify.verify import verify
from recoverable.kernel.claims import Verdict
from recoverable.support.errors import ModelError
from recoverable.support.files import display_name
from recoverable.support.wording import visible

MOST_BYTES = 500_000_000
_CONTENT = re.compile(r"\S")
# Each outcome with its exit status, gravest first.
_STATUS = {
    "malformed": common.BAD_INPUT,
    "refused": common.FAILED,
    "undecided": common.UNDECIDED,
    "verified": 0,
}


@click.command(
    "verify",
    epilog=common.examples("check trial.mg --format json > answers.jsonl", "verify answers.jsonl"),
)
@click.argument("paths", metavar="ANSWERS...", nargs=-1, required=True)
@common.format_option()
def command(paths: tuple[str, ...], output_format: str) -> None:
    """Re-check answers saved by `check --format json`, with none of the search code.

    Exit status: 0 all verified, 1 one is refused, 2 bad input, 3 one is undecided.
    """
    outcomes: Counter[str] = Counter()
    for path in paths:
        file = display_name(path)
        answers = _saved_answers(path)
        # On a terminal the results themselves show the progress.
        for line, saved in (
            answers if sys.stdout.isatty() else common.progress(answers, "Verifying")
        ):
            place = visible(f"{file}:{line}")
            try:
                result = verify(saved)  # type: ignore[arg-type]
            except ModelError as error:
                click.echo(f"{place}: {error}", sys.stderr)
                outcomes["malformed"] += 1
                continue
            is_open = result.verdict is Verdict.UNDECIDED
            outcomes["verified" if result.ok else "undecided" if is_open else "refused"] += 1
            if output_format == "json":
                common.echo_json({"file": visible(file), "line": line, **result.to_dict()})
            else:
                click.echo(f"{place}: {result}")
    met = [outcome for outcome in _STATUS if outcomes[outcome]]
    if outcomes.total() > 1:
        click.echo(", ".join([f"{outcomes[each]:,} {each}" for each in reversed(met)]), err=True)
    raise click.exceptions.Exit(_STATUS[met[0]])


def _saved_answers(path: str) -> Iterator[tuple[int, object]]:
    """Yield each answer with the line it starts on. They may be indented, or stand in a list."""
    file, text = display_name(path), _text(path)
    decoder, line, start, end, is_empty = json.JSONDecoder(), 1, 0, 0, True
    while found := _CONTENT.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            saved, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            hint = "save answers with `recoverable check --format json`"
            where = f"{file}:{error.lineno}:{error.colno}"
            raise ModelError(f"not JSON ({error.msg})", hint, file=where) from None
        except (RecursionError, ValueError):
            message = "the JSON is nested too deeply, or holds too long a number"
            raise ModelError(message, file=f"{file}:{line}") from None
        for answer in saved if isinstance(saved, list) else [saved]:
            is_empty = False
            yield line, answer
    if is_empty:
        raise ModelError("it holds no answers", file=file)


def _text(path: str) -> str:
    with click.open_file(path, "rb") as stream:
        content: bytes = stream.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise ModelError(f"over {MOST_BYTES:,} bytes", "split it", file=display_name(path))
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise ModelError("not a text file of JSON", file=display_name(path)) from None
