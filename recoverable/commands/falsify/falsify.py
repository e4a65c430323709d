"""`falsify`: list the independences that a graph implies, and test those that the data can show."""

from functools import partial
from typing import Unpack

from recoverable.commands.falsify.findings import Falsification
from recoverable.commands.falsify.implications import implications, untested, within_contexts
from recoverable.commands.falsify.rows import comparable_tables
from recoverable.commands.falsify.testing import run_tests
from recoverable.data.reading import Data, ReadingOptions, Sample, read_data
from recoverable.kernel.dag import compile_model
from recoverable.language.parse import as_model
from recoverable.model.any_order import in_any_order
from recoverable.model.censoring import as_columns
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike
from recoverable.support.progress import Progress, silent
from recoverable.support.signatures import lists_options

SMALLEST_LEVEL = 0.001


@lists_options()
def falsify(
    model: Model | PathLike,
    data: Data,
    *,
    level: float = 0.05,
    seed: int = 0,
    progress: Progress = silent,
    **reading: Unpack[ReadingOptions],
) -> Falsification:
    """Return tests of the independences that `model` implies, on `data`, a path or a DataFrame.

    A true graph is rejected with probability at most `level`. `seed` fixes the random tables.
    """
    model = as_columns(as_model(model))
    refuse_sources(model, "falsify")
    stage = partial(progress, "Reading")
    sample = read_data(data, model, keep_uncut=model.variables, progress=stage, **reading)
    return falsify_on(model, sample, level, seed, progress)


def falsify_on(
    model: Model,
    sample: Sample,
    level: float = 0.05,
    seed: int = 0,
    progress: Progress = silent,
) -> Falsification:
    """As `falsify`, for data that were read with every variable in `keep_uncut`."""
    if not SMALLEST_LEVEL <= level < 1:
        raise DataError(f"the level must be at least {SMALLEST_LEVEL} and below 1, not {level}")
    wider, notes = in_any_order(model), list(sample.notes)
    if wider is not model:
        notes.append("nothing is tested that rests on the order of the names in `at random`")
    dag = compile_model(wider)
    implied = implications(dag, comparable_tables(sample), notes) + list(within_contexts(wider))
    testable = [each for each in implied if each.seen is not None]
    stage = partial(progress, "Testing the graph")
    findings = run_tests(dag, sample, testable, level, seed, notes, stage)
    rows = round(sample.cases.sum())
    return Falsification(level, rows, findings, untested(dag, implied), tuple(notes))
