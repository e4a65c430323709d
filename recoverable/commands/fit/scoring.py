"""The five ways of scoring a model on rows with blanks. None of them judges its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import count
from math import inf, log

from recoverable.commands.fit.counting import bdeu, blanks_as_values, family_counts, with_indicators
from recoverable.commands.fit.dimension import MOST_PARAMETERS, Dimension, dimension
from recoverable.commands.fit.imputing import covering_families, impute
from recoverable.data.networks.em import SAME_SCORE, Tick, maximise, part
from recoverable.data.networks.families import Families, ancestral, chained_families
from recoverable.data.networks.forced import constraints
from recoverable.data.networks.network import levels_of, never_seen, numbered
from recoverable.data.sample import Floats, Sample
from recoverable.language.writer import tie_text
from recoverable.model.any_order import ordered_groups
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote, suggestion
from recoverable.support.deadline import Deadline
from recoverable.support.errors import DataError, ModelError

_PATIENCE = 2  # further levels that are tried after the best
_ENOUGH_BLANKS = 5  # for each row of a table, as for a cell in a chi-squared test


class FitMethod(StrEnum):
    EM = "em"
    AVAILABLE = "available"
    COMPLETE = "complete"
    AS_VALUE = "as-value"
    IMPUTED = "imputed"


def method_named(name: str, methods: Sequence[FitMethod] = tuple(FitMethod)) -> FitMethod:
    """Return the method of this name, or raise an error that suggests one."""
    if name not in methods:
        raise ModelError(f"there is no method {name}", suggestion(name, methods))
    return FitMethod(name)


@dataclass(frozen=True)
class FitOptions:
    method: FitMethod
    ess: float = 1
    seed: int = 0
    starts: int = 5
    latent_levels: int | None = None
    timeout: float = 300

    def __post_init__(self) -> None:
        for option, value, least, most in (
            ("--ess", self.ess, 1e-9, 1e9),
            ("--timeout", self.timeout, 0, inf),
            ("--seed", self.seed, 0, inf),
            ("--starts", self.starts, 1, 10_000),
            ("--latent-levels", 2 if self.latent_levels is None else self.latent_levels, 2, 1000),
        ):
            if not least <= value <= most:
                raise ModelError(f"{option} must lie between {least:g} and {most:g}, not {value}")


@dataclass
class Scored:
    """`counts` are counted or expected, and `prior` rows are spread over each of their tables.

    `sample` holds the rows that were scored, before any filling in from the model `cover`.
    """

    model: Model
    method: FitMethod
    families: Families
    sample: Sample
    counts: dict[str, Floats]
    score: float
    prior: float = 0
    log_likelihood: float | None = None
    dimension: Dimension | None = None
    cover: Families = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def score(
    models: Sequence[Model],
    sample: Sample,
    options: FitOptions,
    deadline: Deadline,
    progress: Tick = lambda done: None,
) -> list[Scored]:
    """Return each model's counts and score, by the method in `options`."""

    def tick(done: float) -> None:
        deadline.check()
        progress(done)

    def counted(rows: Sample, blanks: Sample) -> list[Scored]:
        return [_counted(model, with_indicators(rows, model, blanks), options) for model in models]

    match options.method:
        case FitMethod.EM:
            ticks = (part(tick, i, len(models)) for i in range(len(models)))
            return [
                _maximum_likelihood(model, sample, options, deadline, next(ticks))
                for model in models
            ]
        case FitMethod.AVAILABLE:
            return _noting_uneven_rows(counted(sample, sample), sample)
        case FitMethod.COMPLETE:
            return counted(whole := complete_rows(sample), whole)
        case FitMethod.AS_VALUE:
            return _noting_rare_blanks(counted(blanks_as_values(sample), sample), sample)
    families = [_seen_families(model, options.method) for model in models]
    cover = covering_families(families, levels_of(sample))
    found = counted(*impute(cover, sample, options.ess, options.starts, options.seed, tick))
    return [replace(s, sample=with_indicators(sample, s.model), cover=cover) for s in found]


def _noting_uneven_rows(found: list[Scored], sample: Sample) -> list[Scored]:
    uneven = [
        name
        for name in sample.columns
        if len({each.sample.seen(each.families[name]).tobytes() for each in found}) > 1
    ]
    for each in found if uneven else ():
        each.notes.append(
            f"the models rest on different rows for {listed(uneven)}, and fewer rows score "
            "higher for no reason; the method em compares them on the same data"
        )
    return found


def _noting_rare_blanks(found: list[Scored], sample: Sample) -> list[Scored]:
    for name in sample.columns:
        blanks = sample.counts[~sample.seen([name])].sum()
        for each in found:
            if 0 < blanks < (needed := _ENOUGH_BLANKS * each.counts[name][..., 0].size):
                each.notes.append(
                    f"blanks in {quote(name)} are too rare to be a level of their own: there are "
                    f"{blanks:g}, and its table needs about {needed:,}"
                )
    return found


def complete_rows(sample: Sample) -> Sample:
    """Return the rows that have no blank, or raise `DataError` if there are none."""
    whole = sample.where(sample.seen(sample.columns))
    if not len(whole):
        raise DataError("every row has a blank, so the method complete has nothing to count")
    return whole


def _maximum_likelihood(
    model: Model, sample: Sample, options: FitOptions, deadline: Deadline, tick: Tick
) -> Scored:
    """Fit and score a model by EM.

    Hidden causes gain levels, one at a time and then together, for as long as that pays.
    """
    families, sample = chained_families(model), with_indicators(sample, model)
    hidden = [node for node in families if node not in sample.columns]
    sizes = {node: options.latent_levels or _fewest_levels(model, node, sample) for node in hidden}
    moves = (
        [] if options.latent_levels else [[node] for node in hidden] + [hidden] * (len(hidden) > 1)
    )
    ticks = (part(tick, i, i + 1 + 2 * bool(moves)) for i in count())
    best = _at_sizes(model, families, sample, sizes, options, deadline, next(ticks))
    for move in moves:
        last, larger, misses = best, sizes, 0
        while misses < _PATIENCE:
            larger = larger | {node: larger[node] + 1 for node in move}
            try:
                found = _at_sizes(model, families, sample, larger, options, deadline, next(ticks))
            except (DataError, ModelError):
                best.notes.append("hidden causes with more levels would be too large to fit")
                break
            misses += 1
            if found.score > best.score + SAME_SCORE:
                best, sizes, misses = found, larger, 0
            elif _rank(found) == _rank(last):
                break  # more levels give no new law
            last = found
    if hidden:
        how = "is assumed" if options.latent_levels else "that scores best"
        counts = ", ".join(f"{size} for {node}" for node, size in sizes.items())
        best.notes.insert(0, f"the number of levels of each hidden cause {how}: {counts}")
    return best


def _rank(scored: Scored) -> int | None:
    return scored.dimension and scored.dimension.rank


def _at_sizes(
    model: Model,
    families: Families,
    sample: Sample,
    sizes: dict[str, int],
    options: FitOptions,
    deadline: Deadline,
    tick: Tick,
) -> Scored:
    sample = sample.with_columns(
        {n: never_seen(numbered(k), len(sample)) for n, k in sizes.items()}
    )
    starts, selection = options.starts, model.selection
    levels = levels_of(sample)
    fixed = {node: constraints(model, family, levels) for node, family in families.items()}
    best = maximise(
        families,
        sample,
        starts=starts,
        seed=options.seed,
        selection=selection,
        constraints=fixed if model.rules or model.ties else None,
        tick=tick,
    )
    size = dimension(model, families, levels, deadline)
    counts = {node: fixed[node].pooled(cells) for node, cells in best.counts.items()}
    bic = best.log_likelihood - size.rank / 2 * log(sample.counts.sum())
    found = Scored(model, FitMethod.EM, families, sample, counts, bic)
    found.log_likelihood, found.dimension, notes = best.log_likelihood, size, found.notes
    if best.reached == 1 < starts:
        notes.append(f"only 1 of {starts} starts reached the best maximum; try more starts")
    if ordered_groups(model):
        notes.append(
            "the score takes each blank of an `at random` to depend only on the names before it; "
            "the variables' tables do not rest on that order"
        )
    if not best.converged:
        notes.append("EM was still climbing when it stopped, so the score may be a little low")
    if not size.exact:
        notes.append(
            f"more than {MOST_PARAMETERS:,} linked parameters may not be recoverable; all are "
            "counted in the dimension, so the score may be too low"
        )
    return found


def _fewest_levels(model: Model, node: str, sample: Sample) -> int:
    """Return the levels that a hidden cause starts with.

    A named latent has two, and a confounder enough to copy its widest child.
    """
    children = model.graph.succ[node] if node in model.confounders else ()
    return max([2, *(sample.size(child) for child in children if child in sample.columns)])


def _counted(model: Model, sample: Sample, options: FitOptions) -> Scored:
    """Fit a model by counting. The score is that of the variables' tables alone."""
    families = _seen_families(model, options.method)
    counts = {node: family_counts(sample, family) for node, family in families.items()}
    for node in families.keys() & model.ties_into:  # the indicators of an `at random`
        counts[node] = constraints(model, families[node], levels_of(sample)).pooled(counts[node])
    total = sum(bdeu(counts[name], options.ess) for name in model.variables)
    return Scored(model, options.method, families, sample, counts, total, options.ess)


def _seen_families(model: Model, method: FitMethod) -> Families:
    """Return a method that hides the blanks has tables only for the indicators that cause
    variables.
    """
    families = chained_families(model)
    hides = method in (FitMethod.COMPLETE, FitMethod.AS_VALUE)
    families = ancestral(families, model.variables + (() if hides else model.indicators))
    if hidden := [node for node in model.latents + model.confounders if node in families]:
        message = f"the method {method} counts seen values, and {hidden[0]} is never seen"
        raise ModelError(message, "use the method em", file=model.file)
    if tied := [tie for tie in model.written_ties if tie.head in families]:
        said = tie_text(tied[0], model.indicator_of)
        message = f"the method {method} counts each row of a table apart, so it cannot use `{said}`"
        raise ModelError(message, "use the method em", file=model.file)
    return families
