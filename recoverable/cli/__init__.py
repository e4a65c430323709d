"""The command line."""

import atexit
import gc
import io
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from recoverable.support.errors import DataError, ModelError
from recoverable.support.spelling import using_flags
from recoverable.support.wording import visible

FAILED, BAD_INPUT, UNDECIDED = 1, 2, 3
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as shells report SIGINT and SIGPIPE
_OBJECTS_BETWEEN_COLLECTIONS = 200_000

# Each is the `command` of the module with its name, which is imported only when it is run.
COMMANDS = {
    "check": "Give a recovery formula, or a proof that none exists.",
    "verify": "Re-check saved answers, with none of the search code.",
    "facts": "List the graph's independences; say MCAR, MAR or MNAR.",
    "estimate": "Turn the formula and your data into numbers with intervals.",
    "regress": "Give a regression's coefficients as if nothing were missing.",
    "impute": "Write completed tables, for any other analysis.",
    "fit": "Learn probability tables, and rank models on the same data.",
    "learn": "Find the most probable m-graph for an incomplete table.",
    "simulate": "Draw incomplete data with a known truth.",
    "sensitivity": "Show how the estimate moves if the missing differ from the seen.",
    "advise": "Say which usual methods are valid, and what would repair a query.",
    "falsify": "Try the graph's testable implications on the data.",
    "draw": "Draw the m-graph as SVG, PNG, PDF, DOT or TikZ.",
    "report": "Put it all on one self-contained HTML page.",
    "convert": "Write the same graph for another tool.",
}

_EPILOG = """\b
Examples:
  echo "X -> Y; missing Y given X" | recoverable check - -q "P(Y)"
  recoverable check trial.mg -q "P(Outcome | do(Drug))" --explain
  recoverable estimate trial.mg trial.csv
  recoverable facts --help

\b
Exit status: 0 done, 1 an `expect` or a verification failed, 2 bad input,
3 something is undecided."""


@contextmanager
def _ending_in_good_order() -> Iterator[None]:
    """Turn a request to end into an exception, so that scratch files are removed on the way out."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _drop_unwritten_output() -> None:
    """Discard what cannot be written, or Python would flush it again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            from recoverable.model.names import suggestion

            is_model = "." in cmd_name
            hint = (
                f"try: recoverable check {cmd_name}" if is_model else suggestion(cmd_name, COMMANDS)
            )
            ctx.fail(f"no command {cmd_name!r}; {hint}")
        # A run is short and mostly imports, which make no garbage to look for, now or at exit.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        command: click.Command = import_module(f"recoverable.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def main(self, *args: Any, **options: Any) -> Any:
        if sys.stdout is None:  # so that a result is not dropped in silence
            sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
        if sys.stderr is None:
            sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
        with _ending_in_good_order(), using_flags():
            return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except click.UsageError as error:
            if "extra argument" in error.message and re.search(r"[( ]\w+=\S+\.", error.message):
                ctx.fail("only estimate and report take a table for each source, as NAME=FILE")
            raise
        except (ModelError, DataError) as error:
            click.echo(str(error), err=True)
            ctx.exit(BAD_INPUT)
        except BrokenPipeError:
            _drop_unwritten_output()
            ctx.exit(_PIPE_CLOSED)
        except OSError as error:
            _drop_unwritten_output()
            where = error.filename or "cannot read or write"
            click.echo(visible(f"{where}: {error.strerror or error}"), err=True)
            ctx.exit(BAD_INPUT)
        except MemoryError:
            click.echo("there is not enough memory for this input", err=True)
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(_INTERRUPTED)


@click.group(
    "recoverable",
    cls=_LazyGroup,
    epilog=_EPILOG,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="recoverable", message="%(package)s %(version)s")
def main() -> None:
    """Decide what can be learned from incomplete data.

    A MODEL is a .mg file, or a graph from dagitty, DOT, dosearch or BIF; - reads standard input.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # formulas hold Σ and ⟂, whatever the locale
