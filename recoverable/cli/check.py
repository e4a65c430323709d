"""`recoverable check`."""

import json
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click

from recoverable.answer.answer import Answer, Convention, Verdict
from recoverable.cli import common
from recoverable.decide import check
from recoverable.show.blocks import Section
from recoverable.show.latex import to_latex
from recoverable.show.terminal import Terminal
from recoverable.support.errors import ModelError
from recoverable.support.files import STANDARD_INPUT, display_name
from recoverable.support.spelling import use_flags
from recoverable.support.wording import plural, visible

# Fewer files than this, with fewer bytes than this, are done before a pool has paid for itself.
_FEW_FILES, _FEW_BYTES = 12, 20_000


class Outcome(NamedTuple):
    """What became of one query or, with no verdict, of a file that cannot be used."""

    verdict: Verdict | None
    output: str = ""
    complaint: str = ""


@dataclass(frozen=True)
class Job:
    """What `check` does to each file. It can be sent to another process."""

    load_model: common.LoadModel
    query_texts: tuple[str, ...]
    timeout: float
    output_format: str
    terminal: Terminal
    explain: bool
    convention: Convention
    names_files: bool

    def outcomes(self, path: str) -> Iterator[Outcome]:
        """Check each query of one file, and yield what became of it."""
        file = display_name(path)
        try:
            model = self.load_model(path)
            queries = common.queries_of(model, self.query_texts)
        except ModelError as error:
            is_named = error.file == file or not self.names_files
            yield Outcome(None, complaint=f"{error}" if is_named else f"{visible(file)}: {error}")
            return
        earlier: list[Answer] = []
        for query in queries:
            answer = check(model, query, self.timeout)
            output, complaint = self._shown(answer, earlier, file), ""
            earlier.append(answer)
            if query.expected not in (None, answer.verdict) and answer.verdict != Verdict.UNDECIDED:
                complaint = (
                    f"{file}: {query.text} is {answer.verdict}, but expected {query.expected}"
                )
            yield Outcome(answer.verdict, output, visible(complaint))

    def __call__(self, path: str) -> list[Outcome]:
        return list(self.outcomes(path))

    def _shown(self, answer: Answer, earlier: Sequence[Answer], file: str) -> str:
        if self.output_format == "json":
            about: dict[str, object] = {"file": visible(file), "expected": answer.query.expected}
            if answer.model.sources and answer.counterexample:
                about["remedies"] = [remedy._asdict() for remedy in answer.remedies]
            return json.dumps(answer.to_dict(self.explain) | about, ensure_ascii=False)
        section = answer.section(self.explain, self.convention, earlier)
        titles = [file] * (self.names_files and not earlier)
        if self.output_format == "latex":
            return "\n".join([*[f"% {visible(title)}" for title in titles], to_latex([section])])
        lines = self.terminal.lines
        return "\n".join([*lines(map(Section, titles)), *lines([section])])


@click.command(
    "check",
    epilog=common.examples(
        'check trial.mg -q "P(Outcome | do(Drug))" --explain',
        "check trial.mg --format latex --convention R",
        "check models/ --format json > answers.jsonl",
    ),
)
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
@common.query_option
@common.format_option("latex")
@click.option(
    "--explain", is_flag=True, help="Show each step to a formula, and a counterexample in full."
)
@click.option(
    "--convention",
    type=click.Choice(["M", "R"], case_sensitive=False),
    default="M",
    metavar="[M|R]",
    help="Write an observed value in formulas as M_V=false (the default) or as R_V=1.",
)
@common.timeout_option
@common.model_options
def command(
    paths: tuple[str, ...],
    query_texts: tuple[str, ...],
    output_format: str,
    explain: bool,
    convention: Convention,
    timeout: float,
    load_model: common.LoadModel,
) -> None:
    """Give a recovery formula for each query, or a proof that none exists.

    A folder means every .mg file under it, checked on all cores. Exit status: 0 done, 1 an
    `expect` failed, 2 bad input, 3 something is undecided.
    """
    files = [file for path in paths for file in _files(path)]
    terminal = Terminal.of_stdout()
    names_files = len(files) > 1 or files != list(paths)
    job = Job(
        load_model, query_texts, timeout, output_format, terminal, explain, convention, names_files
    )
    verdicts: Counter[Verdict | None] = Counter()
    unmet, gap = 0, ""
    with _outcomes(job, files) as by_file:
        for outcomes in by_file:
            for verdict, output, complaint in outcomes:
                verdicts[verdict] += 1
                # Naming the stream lets a progress bar, which replaces it, keep out of the way.
                if output:
                    click.echo(gap + output, sys.stdout, color=terminal.in_colour)
                    gap = "" if output_format == "json" else "\n"
                if complaint:
                    click.echo(complaint, sys.stderr)
                    unmet += verdict is not None
    if names_files:
        click.echo(gap + _summary(len(files), verdicts, unmet), err=True)
    if verdicts[None] or unmet:
        raise click.exceptions.Exit(common.BAD_INPUT if verdicts[None] else common.FAILED)
    if verdicts[Verdict.UNDECIDED]:
        raise click.exceptions.Exit(common.UNDECIDED)


def _files(path: str) -> list[str]:
    folder = Path(path)
    if path in (STANDARD_INPUT, "") or not folder.is_dir():
        return [path]
    found = [
        str(file)
        for file in sorted(folder.rglob("*.[mM][gG]"))
        if not file.is_dir() and not any(p.startswith(".") for p in file.relative_to(folder).parts)
    ]
    if not found:
        raise ModelError("this folder has no .mg file", file=path)
    return found


@contextmanager
def _outcomes(job: Job, files: Sequence[str]) -> Iterator[Iterable[Iterable[Outcome]]]:
    """Give each file's outcomes, in the order of the files, from several processes if that pays."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores or 1, len(files))
    found: Iterable[Iterable[Outcome]] = map(job.outcomes, files)
    with ExitStack() as stack:
        if not _is_small(files):
            if workers > 1 and STANDARD_INPUT not in files:
                from concurrent.futures import ProcessPoolExecutor

                pool = ProcessPoolExecutor(workers, initializer=_start_worker)
                stack.callback(pool.shutdown, cancel_futures=True)
                found = pool.map(job, files, chunksize=min(16, 1 + len(files) // (16 * workers)))
            found = common.progress(found, "Checking", len(files))
        yield found


def _is_small(files: Sequence[str]) -> bool:
    sizes = (Path(file).stat().st_size for file in files if Path(file).is_file())
    return len(files) == 1 or (len(files) < _FEW_FILES and sum(sizes) < _FEW_BYTES)


def _start_worker() -> None:
    use_flags()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # each core already has a worker


def _summary(files: int, verdicts: Counter[Verdict | None], unmet: int) -> str:
    counts = [(verdicts[verdict], verdict.value) for verdict in Verdict]
    counts += [(unmet, "not as expected"), (verdicts[None], "unreadable")]
    tally = ", ".join([f"{count:,} {what}" for count, what in counts if count])
    return f"{plural(files, 'model')}: {tally}"
