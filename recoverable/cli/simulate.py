"""`recoverable simulate`."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from recoverable.cli import common
from recoverable.cli.data_options import tables_of
from recoverable.model.names import listed, quote
from recoverable.support.errors import ModelError
from recoverable.support.files import STANDARD_INPUT, replacing
from recoverable.support.wording import plural, visible

if TYPE_CHECKING:
    from recoverable.data.networks.network import Network
    from recoverable.model.mgraph import Model
    from recoverable.model.query import Query

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".json": None, ".jsonl": None}
_PLAIN_TEXT = ("", ".txt")


@click.command(
    "simulate",
    epilog=common.examples(
        "simulate trial.mg -n 5000 --seed 1 -o trial.csv --truth -",
        'simulate mar.mg --set "P(X=1) = 0.5" --set "P(M_Y=true | X=1) = 0.8" \\\n'
        '      --set "P(M_Y=true | X=0) = 0.1"',
        "simulate trial.mg --tables fitted.bif -o again.csv --complete whole.csv",
        "simulate transport.mg -o trial=trial.csv -o registry=registry.csv",
        'simulate dropout.mg -q "P(Y)" --world 2',
    ),
)
@click.argument("path", metavar="MODEL")
@click.option("-n", "--rows", type=click.IntRange(0), default=1000, show_default=True)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Fixes the rows, and the tables that are not given.",
)
@click.option(
    "--set",
    "statements",
    multiple=True,
    metavar="LINE",
    help='One probability, such as "P(Y=1 | X=0) = 0.2". Repeatable.',
)
@click.option("--tables", metavar="FILE", help="A file of such lines, or a .bif file.")
@click.option(
    "--world", type=click.IntRange(1, 2), help="Draw from this world of the counterexample."
)
@click.option(
    "--missing",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.25,
    show_default=True,
    help="About how often a random indicator is true.",
)
@click.option(
    "-o",
    "--output",
    multiple=True,
    metavar="FILE",
    help="A .csv, .tsv or .jsonl file. For `source` lines, NAME=FILE for each.",
)
@click.option(
    "--complete", multiple=True, metavar="FILE", help="Also write the rows with nothing hidden."
)
@click.option("--truth", metavar="FILE", help="Also write each query's exact answer; - prints it.")
@click.option("--bif", metavar="FILE", help="Also write the tables that were drawn from.")
@click.option(
    "--population",
    "populations",
    multiple=True,
    metavar="FILE",
    help="Also write the exact table of a `population` line, in a column `share`. One for each.",
)
@common.query_option
@common.timeout_option
@common.format_option()
@common.model_options
def command(
    path: str,
    rows: int,
    seed: int,
    statements: tuple[str, ...],
    tables: str | None,
    world: int | None,
    missing: float,
    output: tuple[str, ...],
    complete: tuple[str, ...],
    truth: str | None,
    bif: str | None,
    populations: tuple[str, ...],
    query_texts: tuple[str, ...],
    timeout: float,
    output_format: str,
    load_model: common.LoadModel,
) -> None:
    """Draw incomplete data with a known truth.

    Tables that are not given are random, with every edge in use.
    """
    from recoverable.commands.simulate.build import choose_network
    from recoverable.commands.simulate.sources import source_networks, source_seed
    from recoverable.commands.simulate.times import uncensored
    from recoverable.commands.simulate.writing import LineWriter, population_table
    from recoverable.data.networks.bif import to_bif

    model = load_model(path)
    outputs = _by_source(model, output or (STANDARD_INPUT,), "-o")
    completes = _by_source(model, complete, "--complete") if complete else {}
    targets = [*outputs.values(), *completes.values(), *filter(None, [truth, bif]), *populations]
    _check_targets(targets, bif)
    if bif and model.censored:
        raise ModelError("a BIF file cannot hold a censored time", "leave out --bif", file=path)
    if populations and len(populations) != len(model.population):
        lines = plural(len(model.population), "`population` line")
        raise ModelError(f"the model has {lines}", "give --population once for each", file=path)
    queries = common.queries_of(model, query_texts)
    chosen = choose_network(
        model,
        queries,
        seed=seed,
        tables=tables,
        statements=statements,
        world=world,
        missing=missing,
        timeout=timeout,
    )
    network, random, _ = chosen
    if (
        random
        and (tables or statements or not model.censored)
        and len(random) < len(network.tables)
    ):
        click.echo(visible(f"note: no table is given for {listed(random)}, so random"), err=True)
    draws = {"": (network, network.model.variables, network.blocks(rows, seed))}
    if model.sources:
        own = source_networks(chosen, seed, missing)
        draws = {
            one.name: (own[one.name], one.columns, own[one.name].blocks(rows, source_seed(seed, i)))
            for i, one in enumerate(model.sources)
        }
    texts = {bif: to_bif(network)} if bif else {}
    for target, names in zip(populations, model.population, strict=False):
        texts[target] = population_table(network, names, _separator(target, "text") or ",")
    if truth:
        as_json = _separator(truth, output_format) is None
        texts[truth] = "".join(_truth(network, query, as_json) for query in queries)
    with ExitStack() as stack:

        def opened(target: str) -> BinaryIO:
            if target == STANDARD_INPUT:
                return sys.stdout.buffer
            scratch = stack.enter_context(replacing(target, [path, tables]))
            return stack.enter_context(scratch.open("wb"))

        streams = {target: opened(target) for target in targets}
        for name, (drawn, columns, blocks) in draws.items():
            forms = {outputs[name]: drawn.as_recorded}
            forms |= {completes[name]: partial(uncensored, drawn.model)} if completes else {}
            writers = {
                t: LineWriter(columns, drawn.levels, _separator(t, output_format)) for t in forms
            }
            for target, writer in writers.items():
                streams[target].write(writer.header)
            with common.progress_bar(f"simulating {name}".strip()) as report:
                for done, block in blocks:
                    for target, writer in writers.items():
                        streams[target].write(writer.lines(forms[target](block)))
                    report(done, rows)
        for target, text in texts.items():
            streams[target].write(text.encode())


def _by_source(model: Model, texts: Sequence[str], option: str) -> dict[str, str]:
    """Return each source's file by its name, or else the one file under no name."""
    names = [source.name for source in model.sources]
    files = tables_of(model, texts) if names else texts[-1]
    if isinstance(files, str):
        files = {names[0] if len(names) == 1 else "": files}
    if names and files.keys() != set(names):
        hint = "write " + " ".join(f"{option} {quote(name)}=FILE" for name in names)
        raise ModelError("each source needs a file of its own", hint, file=model.file)
    return files


def _check_targets(targets: list[str], bif: str | None) -> None:
    places = [target if target == STANDARD_INPUT else Path(target).resolve() for target in targets]
    for target, place in zip(targets, places, strict=True):
        if places.count(place) > 1:
            name = "standard output" if target == STANDARD_INPUT else target
            raise ModelError(f"two results would go to {name}", "give each its own file, with -o")
        suffixes = [".bif"] if target == bif else list(_SEPARATORS)
        if Path(target).suffix.lower() not in (*suffixes, *_PLAIN_TEXT):
            raise ModelError("simulate writes text", f"use {', '.join(suffixes)}", file=target)
        if target != STANDARD_INPUT and Path(target).is_dir():
            raise ModelError("this is a folder", "name a file", file=target)


def _separator(target: str, output_format: str) -> str | None:
    return _SEPARATORS.get(Path(target).suffix.lower(), None if output_format == "json" else ",")


def _truth(network: Network, query: Query, as_json: bool) -> str:
    from recoverable.commands.simulate.truth import true_values
    from recoverable.language.writer import edited_text

    values = true_values(network, query)
    if as_json:
        rows = [{"at": at, "truth": truth if isfinite(truth) else None} for at, truth in values]
        return json.dumps({"query": query.text, "rows": rows}, ensure_ascii=False) + "\n"
    return "".join(
        f"{edited_text(network.model, replace(query, values=at))} = {truth:.10g}\n"
        for at, truth in values
    )
