"""One sample that every model compared can describe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from recoverable.commands.fit.counting import with_indicators
from recoverable.data.networks.likelihood import effective_size
from recoverable.data.networks.network import coded, levels_of
from recoverable.data.reading import Data, ReadingOptions, read_data
from recoverable.data.reading.contexts import as_spelled_in, broken_rule
from recoverable.data.sample import Sample
from recoverable.model.mgraph import Model, refuse_sources
from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError, ModelError
from recoverable.support.progress import StageProgress, silent


def read_for_all(
    models: Sequence[Model],
    data: Data,
    progress: StageProgress = silent,
    **reading: Unpack[ReadingOptions],
) -> tuple[list[Model], Sample]:
    """Read the data once for all the models.

    Return the models, with only the population tables that are given, and the sample.
    """
    for model in models:
        refuse_sources(model, "fit")
    common = _common_model(models)
    sample = read_data(data, common, progress=progress, **reading)
    sample.require_classes(common.variables)
    notes = ["the marks assume that the graph holds for the classes of what is cut"]
    notes *= bool(reading.get("cut"))
    if not sample.populations and any(model.population for model in models):
        notes.append("no --population is given, so the `population` lines are not used")
    known = common.population if sample.populations else ()
    for position, model in enumerate(models[1:], 1):
        _check_blanks(model, position, sample)
        if set(model.skips) != set(common.skips) or (known and model.population != known):
            raise ModelError(
                "the models must have the same `skipped` and `population` lines, or else they "
                "describe different data",
                file=_label(model, position),
            )
    models = [as_spelled_in(model, sample) for model in models]
    for position, model in enumerate(models[1:], 1):
        if broken := broken_rule(model, with_indicators(sample, model).columns):
            raise DataError(f"{_label(model, position)}: some rows have {broken.text}")
    sample = as_counts(replace(sample, notes=(*sample.notes, *notes)), common.variables)
    return [replace(model, population=known) for model in models], sample


def as_counts(sample: Sample, names: Sequence[str]) -> Sample:
    """Return these columns, with weights that a likelihood can take for counts."""
    counts, notes = sample.counts, sample.notes
    if sample.has_sampling_weights:
        counts = counts * (effective_size(sample) / counts.sum())
        notes += (f"the weights are scaled to Kish's effective size, {counts.sum():,.1f} rows",)
    if sample.survey and sample.survey.cluster is not None:
        notes += ("the scores take the rows for independent, so clusters overstate the evidence",)
    codes = {name: sample.codes(name) for name in names}
    plain = coded(levels_of(sample, names), codes, counts)
    return replace(plain, notes=notes, populations=sample.populations)


def _label(model: Model, position: int) -> str:
    return model.file or f"model {position + 1}"


def _common_model(models: Sequence[Model]) -> Model:
    """Return the first model, with the levels that any of them declares."""
    if not models:
        raise ModelError("there is no model to fit")
    first, levels = models[0], dict[str, tuple[str, ...]]()
    for position, model in enumerate(models):
        if different := set(model.variables) ^ set(first.variables):
            raise ModelError(
                f"{_label(first, 0)} and {_label(model, position)} are on different variables "
                f"(only one has {listed(sorted(different))}), so their scores cannot be compared",
                f"a line such as `variable {quote(min(different))}` adds one with no edges",
            )
        for name, own in model.levels.items():
            if name in model.variables and set(levels.setdefault(name, own)) != set(own):
                raise ModelError(
                    f"{quote(name)} has the levels {listed(own)}, but {listed(levels[name])} in "
                    "an earlier model",
                    "declare the same levels in each",
                    file=_label(model, position),
                )
    return replace(first, levels=levels)


def _check_blanks(model: Model, position: int, sample: Sample) -> None:
    """Raise `DataError` unless the model can produce the blanks that the data have."""
    first_hidden_by: dict[str, str] = {}
    for name in model.variables:
        blank = ~sample.seen([name])
        if name not in model.indicator_of:
            if blank.any():
                raise DataError(
                    f"{_label(model, position)}: {quote(name)} is missing in some rows, but this "
                    f"model has it as fully observed\n  help: add the line `missing {quote(name)}`"
                )
            continue
        other = first_hidden_by.setdefault(model.indicator_of[name], name)
        if (blank == sample.seen([other])).any():
            raise DataError(
                f"{_label(model, position)}: {quote(other)} and {quote(name)} share an indicator, "
                "but some rows lack only one\n  help: give each its own `missing` line"
            )
    for tail, head in model.implications:
        gone, back = first_hidden_by[tail], first_hidden_by[head]
        if (sample.seen([back]) > sample.seen([gone])).any():
            raise DataError(
                f"{_label(model, position)}: some rows lack {quote(gone)} and have {quote(back)}, "
                "which this model rules out\n  help: name it first, and add `--returns discard`"
            )
