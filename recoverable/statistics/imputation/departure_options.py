"""How the missing are taken to differ from the seen, from the options as typed."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from typing import Any, Literal, TypedDict, cast

import numpy as np

from recoverable.data.reading.cells import as_number
from recoverable.data.reading.options import known_name, listed_values, settings
from recoverable.data.sample import Column, Sample
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote, split_names
from recoverable.statistics.imputation.departures import Departing, Departure, Subgroup
from recoverable.statistics.imputation.reference import ASSUMPTIONS
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.request import level_code
from recoverable.support.errors import DataError

MOST_POINTS = 201
MOST_ON_A_SIDE = 21  # of a grid
_LARGEST = 1e100
_USUAL_POINTS = 11

# "Arm=drug", a list of those, or {"Arm": "drug"}.
Levels = str | Iterable[str] | Mapping[str, str | float] | None


class OneDeparture(TypedDict, total=False):
    """How the missing are taken to differ from the seen."""

    shift: str | Iterable[str] | None
    odds: Levels
    by: str | float | Iterable[float] | None
    only: Levels
    reference: Levels
    assume: Literal["jump", "copy"] | None
    first_blank: bool


class DepartureOptions(OneDeparture, total=False):
    """Those of a whole curve or grid."""

    each: str | None
    null: float | None


def split_options(options: Mapping[str, Any]) -> tuple[DepartureOptions, dict[str, Any]]:
    """Return the departure's options, checked as far as is possible without data, and the rest."""
    keys = DepartureOptions.__optional_keys__
    own = cast(DepartureOptions, {key: value for key, value in options.items() if key in keys})
    _check(own)
    return own, {key: value for key, value in options.items() if key not in keys}


def _check(options: DepartureOptions) -> None:
    for one, other in [("shift", "odds"), ("only", "each"), ("reference", "odds")]:
        if options.get(one) and options.get(other):
            raise DataError(f"give --{one} or --{other}, and not both")
    if options.get("assume") not in (None, *ASSUMPTIONS):
        raise DataError(f"--assume is 'jump' or 'copy', not {options['assume']!r}")
    if options.get("assume") and not options.get("reference"):
        raise DataError("--assume needs the arm to follow, as in --reference Arm=placebo")
    if options.get("reference") and options.get("first_blank"):
        raise DataError("--reference holds at every visit after dropout, so not --first-blank")
    has_amount = options.get("by") is not None or options.get("only") or options.get("each")
    if options.get("reference") and has_amount and not options.get("shift"):
        raise DataError("--reference has no amount to vary. To add one, give --shift too")
    if options.get("reference") and options.get("shift") and not options.get("assume"):
        raise DataError("--shift on top of --reference needs --assume jump or --assume copy")
    if (null := options.get("null")) is not None and not isfinite(null):
        raise DataError(f"--null is a number, not {null}")


def named_departure(
    model: Model,
    sample: Sample,
    options: DepartureOptions,
    default: Sequence[str] = (),
    averaged: Sequence[str] = (),
) -> Departure:
    """Return the departure that the options name, or else one in the `default` variables.

    Of those, a score with few values shifts if it is `averaged`.
    """

    def partly(option: str, name: str) -> str:
        if name in model.recorded_times:
            raise DataError(
                f"{option}: the loss of the censored time {quote(name)} has no departure\n"
                f"  help: with an edge from {quote(name)} into its loss, `estimate` gives bounds"
            )
        if known_name(option, name, model.variables) not in model.indicator_of:
            raise DataError(
                f"{option}: {quote(name)} is never missing in the model\n"
                f"  help: these are: {listed(model.indicator_of) or 'none'}"
            )
        return name

    variables = [
        _shifted(partly("--shift", n), sample) for n in _names(options.get("shift"), model)
    ]
    for name, level in settings(options.get("odds") or None):
        variables += [
            _tilted(partly("--odds", each), sample, level if name else None)
            for each in ([name] if name else _names(level, model))
        ]
    in_odds = bool(options.get("odds"))
    if not variables and not options.get("reference"):
        scores = [name for name in averaged if uncut(sample, name).size > 2]
        variables = [Departing(n) if n in scores else _tilted(n, sample) for n in default]
        in_odds = any(variable.level for variable in variables)
    variables = [one._replace(exempt=_exempt(one.name, model, sample)) for one in variables]
    if len({variable.name for variable in variables}) < len(variables):
        raise DataError("a variable can depart in only one way; name each once")
    reference = _group("--reference", options.get("reference"), model, sample)
    assume = options.get("assume")
    groups = _each(options.get("each"), model, sample)
    groups = groups or (_group("--only", options.get("only"), model, sample),)
    if (first := groups[0]) and any(first.name == variable.name for variable in variables):
        raise DataError(f"{quote(first.name)} is not known of those who are missing")
    return Departure(
        tuple(sorted(variables, key=lambda variable: model.variables.index(variable.name))),
        in_odds,
        groups,
        bool(options.get("each")),
        reference,
        () if reference is None else (assume,) if assume else ASSUMPTIONS,
        bool(options.get("first_blank")),
    )


def listed_amounts(by: Any, departure: Departure) -> list[float]:
    """Return those of a list, or of LOW:HIGH with perhaps :POINTS. Odds get even ratios."""
    is_range = isinstance(by, str) and ":" in by
    numbers = [_number(text) for text in (by.split(":") if is_range else listed_values(by))]
    most = MOST_ON_A_SIDE if departure.is_grid else MOST_POINTS
    count = [*numbers, _USUAL_POINTS][2] if is_range else len(numbers)
    if not 1 + is_range <= count <= most or count % 1 or (is_range and len(numbers) > 3):
        raise DataError(f"--by takes up to {most} points: 0,2,4 or 0:5, or 0:5:20 for twenty")
    if departure.in_odds and min(numbers) <= 0:
        raise DataError("--by: a ratio of odds is above 0, and 1 is no departure")
    if is_range:
        spaced = np.geomspace if departure.in_odds else np.linspace
        numbers = [float(f"{x:.12g}") for x in spaced(numbers[0], numbers[1], int(count))]
    return list(dict.fromkeys(numbers))


def uncut(sample: Sample, name: str) -> Column:
    """Return a variable's column as it was before any cut."""
    return sample.columns[name].uncut or sample.columns[name]


def _number(text: str) -> float:
    number = as_number(text.strip())
    if number is None or not abs(number) < _LARGEST:
        raise DataError(f"--by takes numbers, as in 0,2,4 or 0:5, and not {text[:40]!r}")
    return number


def _names(given: Any, model: Model) -> list[str]:
    texts = [given] if isinstance(given, str) else list(given or ())
    return [n for text in texts for n in ([text] if text in model.variables else split_names(text))]


def _shifted(name: str, sample: Sample) -> Departing:
    column = uncut(sample, name)
    if column.numbers is None or column.size <= 2:
        raise DataError(
            f"--shift: {quote(name)} has classes, which do not shift\n"
            f"  help: --odds {quote(name)}={column.level(column.size - 1)}"
        )
    sample.require_numbers(name)
    return Departing(name)


def _tilted(name: str, sample: Sample, level: Any = None) -> Departing:
    column = uncut(sample, name)
    if level is None and is_number(column):
        return Departing(name)
    if sample.columns[name].uncut:
        raise DataError(
            f"--odds: {quote(name)} is a number that was cut; use --shift {quote(name)}"
        )
    if column.has_many_values:
        raise DataError(
            f"--odds: {quote(name)} has too many values to single one out\n"
            f"  help: --odds {quote(name)}, or --shift {quote(name)}"
        )
    code = column.size - 1 if level is None else level_code(name, column, _one(level))
    return Departing(name, Subgroup(name, code, column.level(code)))


def _exempt(name: str, model: Model, sample: Sample) -> tuple[Subgroup, ...]:
    """Return the contexts that switch off a variable's own edge, or that force its blank."""
    indicator = model.indicator_of[name]
    contexts = [context for tail, _, context in model.ties_into.get(indicator, ()) if tail == name]
    contexts += [rule.when for rule in model.forced if rule.then.node == indicator]
    return tuple(
        Subgroup(node, uncut(sample, node).levels.index(level), level)
        for node, level in contexts
        if node in model.variables and level in uncut(sample, node).levels
    )


def _group(option: str, given: Levels, model: Model, sample: Sample) -> Subgroup | None:
    if not (pairs := settings(given or None)):
        return None
    name, level = pairs[0]
    if name is None or len(pairs) > 1:
        raise DataError(f"{option} takes one variable and its class, as in Arm=placebo")
    column = _classes(option, name, model, sample)
    code = level_code(name, column, _one(level))
    return Subgroup(name, code, column.level(code))


def _each(name: str | None, model: Model, sample: Sample) -> tuple[Subgroup | None, ...]:
    if not name:
        return ()
    column = _classes("--each", name, model, sample)
    return tuple([Subgroup(name, code, column.level(code)) for code in range(column.size)])


def _classes(option: str, name: str, model: Model, sample: Sample) -> Column:
    if is_number(column := uncut(sample, known_name(option, name, model.variables))):
        raise DataError(f"{option}: {quote(name)} is a number, and a group needs classes")
    return column


def _one(level: Any) -> str:
    return ",".join(listed_values(level))
