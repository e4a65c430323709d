"""The exact value of a range, a capped mean or a quantile, from an exact distribution."""

from collections.abc import Iterable, Iterator, Mapping
from math import inf, nan

import numpy as np

from recoverable.model.query import Query
from recoverable.statistics.quantiles import crossing
from recoverable.support.errors import ModelError

Cell = tuple[dict[str, str], float]


def summarised(query: Query, joint: Iterable[Cell], cause: str) -> Iterator[Cell]:
    """`joint` is the distribution of the outcomes and the subgroups' variables, with the cause of
    an event under the name `cause`.
    """
    is_number = query.mean or query.quantile is not None
    conditions = [name for name in query.do + query.given if name not in query.ranges]
    outcomes = [name for name in query.of if name not in query.ranges and not is_number]
    groups: dict[tuple[str, ...], list[Cell]] = {}
    for at, chance in joint:
        inside = _within(query, at, query.subgroups)
        groups.setdefault(tuple([at[name] for name in conditions]), []).append(
            (at, chance * inside)
        )
    for setting, cells in groups.items():
        where, total = dict(zip(conditions, setting, strict=True)), sum(c for _, c in cells)
        shares = np.array([chance for _, chance in cells]) / (total or nan)
        if is_number:
            numbers = np.array([_number(query.of[0], at) for at, _ in cells])
            order = np.argsort(numbers)
            if query.quantile is None:
                yield where, float(shares @ np.minimum(numbers, query.cap or inf))
            else:
                yield where, crossing(numbers[order], shares[order].cumsum(), query.quantile)
            continue
        found: dict[tuple[str, ...], float] = {}
        for (at, _), share in zip(cells, shares.tolist(), strict=True):
            if all(at[name] == query.values.get(name, at[name]) for name in outcomes):
                key = tuple([at[name] for name in outcomes])
                counts = _within(query, at, query.of) and query.cause in (None, at.get(cause))
                found[key] = found.get(key, 0) + share * counts
        for key, share in found.items():
            yield where | dict(zip(outcomes, key, strict=True)), share


def _within(query: Query, at: Mapping[str, str], names: Iterable[str]) -> bool:
    return all(one.holds(_number(n, at)) for n in names for one in query.ranges.get(n, ()))


def _number(name: str, at: Mapping[str, str]) -> float:
    try:
        return float(at[name])
    except ValueError:
        raise ModelError(f"{name} must be a number, but has the level {at[name]}") from None
