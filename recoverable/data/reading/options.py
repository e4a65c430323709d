"""The options that say how to read a table, as typed or as Python values."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import isfinite
from typing import Any, Literal, NamedTuple, TypedDict

from recoverable.data.reading.cells import as_number, tidy
from recoverable.data.reading.header import has_column
from recoverable.data.reading.table import Data
from recoverable.data.sample import Range
from recoverable.model.names import quote, suggestion, unquote
from recoverable.support.errors import DataError

# "-99", "hbp=2", a list of those, or {"hbp": 2} or {"hbp": [2, 9]}.
Codebook = str | float | Iterable[str | float] | Mapping[str, Any] | None
# "age=40,50", "age=q4", a list of those, or {"age": [40, 50]} or {"age": "q4"}.
Cuts = str | Iterable[str] | Mapping[str, Any] | None

Cut = int | tuple[float, ...]  # a number of quantile classes, or points
MOST_CLASSES = 1000
WeightKind = Literal["counts", "sampling"]


class ReadingOptions(TypedDict, total=False):
    """Every command that reads data passes these on unchanged. `docs/data.md` explains each."""

    na: Codebook
    cut: Cuts
    range: Cuts
    categorical: str | Iterable[str] | None
    weights: str | None
    weights_are: WeightKind | None
    cluster: str | None
    stratum: str | None
    population: Data | Sequence[Data] | None
    population_counts: str | Iterable[str] | None
    long: str | Sequence[str] | None
    returns: Literal["refuse", "discard"] | None
    complete: str | Iterable[str] | None
    sheet: str | None
    encoding: str | None
    separator: str | None
    row_names: bool
    where: Cuts


def listed_values(values: Any) -> list[str]:
    """Return the values of an option as texts, from one value, a list or a text with commas."""
    if isinstance(values, str):
        return [tidy(value) for value in re.findall(r'\s*"[^"]*"|[^,]+', values)]
    if isinstance(values, Iterable):
        return [tidy(str(value)) for value in values]
    return [] if values is None else [str(values)]


def settings(option: Any) -> list[tuple[str | None, Any]]:
    """Return the `NAME=VALUE` pairs of an option. The name is None for a bare value."""
    if isinstance(option, Mapping):
        return [(str(name), value) for name, value in option.items()]
    if option is None:
        return []
    pairs: list[tuple[str | None, Any]] = []
    for item in [option] if isinstance(option, str) or not isinstance(option, Iterable) else option:
        name, _, value = (part.strip() for part in str(item).partition("="))
        pairs.append((unquote(name), value) if name and "=" in str(item) else (None, item))
    return pairs


def known_name(option: str, name: str, names: Collection[str]) -> str:
    """Return the name, or raise an error that suggests a variable of the model."""
    if name not in names:
        raise DataError(
            f"{option}: {quote(name)} is not a variable of the model\n"
            f"  help: {suggestion(name, names)}"
        )
    return name


class OptionScope(NamedTuple):
    """What an option may name: a variable, or a column, which in long data holds several."""

    column_of: Mapping[str, str]
    header: Sequence[str]

    def variables(self, option: str, name: str) -> list[str]:
        """Return the variables that a name in an option stands for. A column that the model leaves
        out has none, so that one command serves many models.
        """
        if found := [v for v, column in self.column_of.items() if name in (v, column)]:
            return found
        if has_column(self.header, name) and not has_column(list(self.column_of.values()), name):
            return []
        return [known_name(option, name, self.column_of)]

    def settings(self, option: str, given: Any) -> Iterator[tuple[str | None, Any]]:
        """Yield the option's `NAME=VALUE` pairs, with a pair for each variable that a name
        covers.
        """
        for name, value in settings(given):
            names: Sequence[str | None] = [None] if name is None else self.variables(option, name)
            yield from ((each, value) for each in names)

    def listed(self, option: str, texts: str | Iterable[str] | None) -> set[str]:
        """Return the variables that an option's list of names stands for."""
        return {
            variable
            for text in ([texts] if isinstance(texts, str) else texts or ())
            for name in ([text] if text in self.column_of else listed_values(text))
            for variable in self.variables(option, name)
        }


class ColumnOptions(NamedTuple):
    """The options that name variables. The codes under None in `missing` are for all."""

    missing: Mapping[str | None, Sequence[str]]
    cuts: Mapping[str, Cut]
    ranges: Mapping[str, Range]
    categorical: Collection[str]
    complete: Collection[str]

    @classmethod
    def of(cls, options: ReadingOptions, scope: OptionScope) -> "ColumnOptions":
        """Return the options that apply to single columns, by variable."""
        missing: dict[str | None, list[str]] = {}
        for name, values in scope.settings("--na", options.get("na")):
            missing.setdefault(name, []).extend(listed_values(values))
        return cls(
            missing,
            _cuts(scope.settings("--cut", options.get("cut"))),
            _ranges(scope.settings("--range", options.get("range"))),
            scope.listed("--categorical", options.get("categorical")),
            scope.listed("--complete", options.get("complete")),
        )


def check_options(options: ReadingOptions) -> None:
    """Raise an error for an unknown option, or one that is malformed."""
    if unknown := options.keys() - ReadingOptions.__optional_keys__:
        raise TypeError(f"there is no option {min(unknown)!r}")
    if (kind := options.get("weights_are")) not in (None, "counts", "sampling"):
        raise DataError(f"weights are 'counts' or 'sampling', not {kind!r}")
    if kind and not options.get("weights"):
        raise DataError("--weights-are needs --weights")
    if isinstance(options.get("population"), Iterator):
        raise TypeError("population is a path, a DataFrame or a list of those")
    if (returns := options.get("returns")) not in (None, "refuse", "discard"):
        raise DataError(f"returns are to 'refuse' or 'discard', not {returns!r}")
    if options.get("long") and len(set(listed_values(options["long"]))) != 2:
        raise DataError("--long takes the columns of the person and of the visit: --long id,week")


def _cuts(given: Iterable[tuple[str | None, Any]]) -> dict[str, Cut]:
    rules: dict[str, Cut] = {}
    for name, value in given:
        if name is None:
            raise DataError(f"--cut {value}: write the name too, as in age=40,50 or age=q4")
        if name in rules:
            raise DataError(f"--cut: {quote(name)} is cut twice; list all its points in one")
        texts = listed_values(value)
        points = [point for text in texts if (point := as_number(text)) is not None]
        quantiles = re.fullmatch(r"[qQ](\d{1,9})", ",".join(texts))
        classes = int(quantiles[1]) if quantiles else len(points) + 1
        if not 2 <= classes <= MOST_CLASSES or not (quantiles or len(points) == len(texts)):
            raise DataError(
                f"--cut {quote(name)}={','.join(texts)[:40]}: give points, as in 40,50, "
                f"or a number of classes from q2 to q{MOST_CLASSES}"
            )
        rules[name] = classes if quantiles else tuple(sorted(set(points)))
    return rules


def _ranges(given: Iterable[tuple[str | None, Any]]) -> dict[str, Range]:
    found = {}
    for name, value in given:
        texts = value.split(":") if isinstance(value, str) else listed_values(value)
        ends = [n for n in map(as_number, texts) if n is not None and isfinite(n)]
        if name is None or len(texts) != 2 or len(ends) != 2 or ends[0] >= ends[1]:
            raise DataError("--range takes a name, its lowest value and its highest: wt=-45:50")
        found[name] = (ends[0], ends[1])
    return found
