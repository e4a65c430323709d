"""Regions that an estimate needs, and in which nobody is seen.

A smooth model would reach into them without a word. So a greedy search looks for a box, in up to
three variables, that is empty beyond what chance would explain. It blocks an estimate if the rows
stop short at its edge, as by a rule of the study. If they only thin out towards it, the regressions
carry on, and the interval allows for that.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Codes, Floats, Mask, Sample, number_text
from recoverable.model.mgraph import Model
from recoverable.model.names import at_levels, listed, quote
from recoverable.model.sources import SOURCE
from recoverable.statistics.learners.basis import MOST_FIXED_CLASSES
from recoverable.statistics.learners.predictors import Predictors, Settings, Spline, is_number
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.one_step.functional import (
    ONE,
    Computed,
    Equals,
    Function,
    Powers,
    Prediction,
    Regression,
    factors,
    in_order,
)
from recoverable.statistics.one_step.observed import TABLE
from recoverable.statistics.one_step.values import Values

_LEAST_SHARE = 0.01  # a smaller region moves a probability by under one point
_LARGE_SHARE = 0.2  # so large a region matters even in a small table
_LEAST_EXPECTED = (25, 40, 55)  # seen rows that a box would have at the usual rate, by its depth
_LEAST_EXPECTED_IF_LARGE = 7  # which leaves it empty by chance once in a thousand
_LEAST_EXPECTED_BETWEEN = 14  # the same between two seen rows, since any row may start such a gap
_NEAREST = 15  # seen rows, which give the rate at an edge
_LEAST_EXPECTED_AT_EDGE = 15  # at that rate, if it falls twice more as it has so far
_WIDEST_GAP = 0.25  # of the range that is seen
_NOTED_IN_CLASSES = 0.1  # small classes are empty by chance, and fewer are not worth a note
_MOST_EXTRAPOLATED = 0.4  # of a cell; with more, the model decides as much as the data do
_ROWS_IN_A_TAIL = 3  # so many are expected beyond the last one seen in one sample of twenty
_ROWS_IN_AN_ARMS_TAIL = 6  # the same under moderate confounding, which the weights allow for
_EFFECTS_APART = 2  # standard deviations of the fitted effects, which are shrunk to their mean
_WIDEST = 6  # standard deviations; the range of a skewed response is that of its outliers
# Times the root of the seen rows: so many of them are near a number that is set. Fewer would leave
# a hole to chance, and more would fill it with rows from far away.
_NEAR = 4
_MOST_REGIONS = 6  # for speed; the first one already withholds the estimate
_MOST_SEARCHED = 40_000  # rows, of which a region of the least share still has hundreds


class Limit(NamedTuple):
    """A number strictly between `low` and `high`, or the class `code`, or any of `codes`."""

    name: str
    low: float = -inf
    high: float = inf
    code: int | None = None
    codes: tuple[int, ...] = ()

    def holds(self, sample: Sample, rows: Codes | None = None) -> Mask:
        column = sample.columns[self.name].uncut or sample.columns[self.name]
        column = column if rows is None else column.take(rows)
        if self.codes:
            return np.isin(column.codes, self.codes)
        if self.code is not None:
            return np.asarray(column.codes == self.code)
        values = column.values
        return (self.low < values) & (values < self.high)

    def level(self, sample: Sample) -> str:
        """Return the class or the range, as text."""
        if self.codes:
            return f"({len(self.codes):,} of its classes)"
        if self.code is not None:
            return (sample.columns[self.name].uncut or sample.columns[self.name]).level(self.code)
        low, high = (number_text(float(f"{end:.4g}")) for end in (self.low, self.high))
        return (
            f"<{high}" if self.low == -inf else f">{low}" if self.high == inf else f"({low},{high})"
        )


@dataclass(frozen=True)
class Region:
    """No row within `limits` has the classes in `lacks`, which `prediction` needs there."""

    prediction: Prediction
    limits: tuple[Limit, ...]
    lacks: tuple[Limit, ...]
    share: float
    is_blocking: bool = True

    @classmethod
    def without_rows(cls, regression: Regression) -> "Region":
        """Return the region of a regression that has no rows at all."""
        return cls(Prediction(regression), (), _held(regression.weight), 1.0)

    @cached_property
    def indicator(self) -> Function:
        names = frozenset([limit.name for limit in self.limits])
        inside = Computed(lambda sample: _inside(sample, self.limits).astype(float), names)
        return inside if names else ONE

    def levels(self, sample: Sample) -> dict[str, str]:
        """Return the class or the range of each variable that bounds the region."""
        return {
            one.name: one.level(sample) for one in self.limits + self.lacks if one.name != TABLE
        }


def empty_regions(
    function: Function,
    demands: Sequence[tuple[Prediction, Mask]],
    values: Values,
    cell: Mapping[str, float],
) -> Iterator[Region]:
    """Those that block an estimate."""
    return (one for one in regions_without_rows(function, demands, values, cell) if one.is_blocking)


def regions_without_rows(
    function: Function,
    demands: Sequence[tuple[Prediction, Mask]],
    values: Values,
    cell: Mapping[str, float],
    outcomes: Collection[str] = (),
    conditions: Collection[str] = (),
) -> Iterator[Region]:
    """`demands` has the rows in which the function needs each prediction. `outcomes` and
    `conditions` are those of the query, among the names in `cell`.
    """
    sample, predictors, divisors = values.sample, values.predictors, _divisors(function)
    # A class of a number does not set the number, which the formula sums over.
    cell = {n: v for n, v in cell.items() if not (n in outcomes and sample.columns[n].uncut)}
    for prediction, needed in demands:
        regression, at = prediction.regression, dict(prediction.at)
        seen, events, settings = values.rows(regression.weight) > 0, regression.weight, cell
        if regression.propensity:
            response, events = values.rows(regression.response), regression.response
            if ONE - prediction in divisors:  # as in a ratio of densities
                needed, seen = seen, seen & (response < 1)
            elif prediction in divisors:
                needed, seen = seen, seen & (response > 0)
            else:
                continue
            # Weights that fail anywhere leave the total unknown, and so every level's share.
            settings = {name: value for name, value in cell.items() if name not in outcomes}
        settings = {n: v for n, v in {**settings, **at}.items() if n in regression.given}
        fixed = _classes(predictors, settings)
        own = tuple([limit for limit in fixed if limit.name not in at])
        seen, needed = seen & _inside(sample, fixed), needed & _inside(sample, own)
        lacks = (*[limit for limit in fixed if limit not in own], *_held(events))
        names = [name for name in regression.given if name not in settings]
        if needed.any() and not seen.any():
            share = float(sample.counts @ _inside(sample, fixed) / sample.counts.sum())
            yield Region(prediction, own, lacks, share or 1.0)
        elif needed.any() and (gap := _gap_at(predictors, settings, seen)):
            share = float(sample.counts @ gap.holds(sample) / sample.counts.sum())
            yield Region(prediction, own, (gap, *lacks), share)
        elif names and needed.any():
            for limit, share in _empty_classes(predictors, names, needed, seen):
                yield Region(prediction, (*own, limit), lacks, share, share > _MOST_EXTRAPOLATED)
                needed = needed & ~limit.holds(sample) if share > _MOST_EXTRAPOLATED else needed
            has_clusters = sample.survey and sample.survey.cluster is not None  # else spare a fit
            cases = sample.cases / (values.fit(regression).design_effect if has_clusters else 1)
            local = {n: v for n, v in settings.items() if n in at or n in conditions}
            whole = Region(prediction, own, lacks, 1.0)
            yield from _holes(whole, predictors, names, local, needed, seen, cases)


def _holes(
    whole: Region,
    predictors: Predictors,
    names: list[str],
    settings: Mapping[str, float],
    needed: Mask,
    seen: Mask,
    cases: Floats,
) -> Iterator[Region]:
    """Yield the empty boxes within the `whole`.

    Where an age or a dose is set, a hole counts as far as it lies there, and may be there alone.
    """
    sample, near = predictors.sample, _near(predictors, settings, seen)
    doses = tuple([limit for limit in near if limit.name in dict(whole.prediction.at)])
    around = tuple([limit for limit in near if limit not in doses])
    left = needed & _inside(sample, around)
    total, searches = float(sample.counts @ left) or 1, [(whole, needed, seen)]
    if near:
        nearby = replace(whole, limits=whole.limits + around, lacks=doses + whole.lacks)
        searches.append((nearby, left, seen & _inside(sample, near)))
    for region, wanted, shown in searches:
        for box, is_abrupt in _empty_boxes(predictors, names, wanted, shown, cases):
            inside = left & _inside(sample, box)
            share = float(sample.counts @ inside) / total
            if share >= _LEAST_SHARE and sample.cases @ inside > _ROWS_IN_A_TAIL * bool(around):
                left = left & ~inside
                blocks = is_abrupt or share > _MOST_EXTRAPOLATED
                yield Region(region.prediction, region.limits + box, region.lacks, share, blocks)


def unseen_tail(regression: Regression, values: Values, at: Settings, derivative: Floats) -> float:
    """Return the standard error that an estimate owes to predictions beyond the seen rows.

    `derivative` is the estimate's by each row's prediction `at` a setting. Beyond all rows no data
    speak for the mean, so it is taken to be uniform over the response's range. Where only other
    arms have rows, it may be off by about as much as the effect is seen to vary. The few rows near
    a dose show little of that, so there it may be off by the response's standard deviation.
    """
    fit, predictors, sample = values.fit(regression), values.predictors, values.sample
    names = [n for n in regression.given if n not in dict(at) and is_number(predictors.column(n))]
    if not names or len(derivative) == 1 or not isinstance(fit, PenalisedFit):
        return 0

    def beyond(rows: Mask, expected: float) -> float:
        most = 0.0
        for coded in predictors.coded(names).values():
            totals, seen = np.bincount(coded.codes, derivative), coded.codes[rows]
            most = max(most, abs(totals[: seen.min()].sum()), abs(totals[seen.max() + 1 :].sum()))
        by_chance = (expected + np.log(len(names))) / (sample.cases @ rows)
        return max(most - by_chance * float(np.abs(derivative).sum()), 0)

    seen = values.rows(regression.weight) > 0
    response = values.rows(regression.response)[fit.rows]
    width = min(np.ptp(response), _WIDEST * response.std())
    error = beyond(seen, _ROWS_IN_A_TAIL) * width / np.sqrt(12)
    alike = seen & _inside(sample, _classes(predictors, dict(at)))
    if not at or not alike.any():
        return float(error)
    near, spread = _near(predictors, dict(at), alike), response.std()
    mass = beyond(alike & _inside(sample, near), _ROWS_IN_AN_ARMS_TAIL)
    if mass and not near:
        other = tuple([(n, _commonest_but(predictors.column(n).codes[seen], v)) for n, v in at])
        effects = (fit.predict(at) - fit.predict(other))[derivative != 0]
        spread = min(spread, _EFFECTS_APART * effects.std())
    return float(max(error, mass * spread))


def _commonest_but(codes: Codes, code: float) -> float:
    return float(np.bincount(codes, codes != code).argmax())


def describe(model: Model, levels: Mapping[str, str]) -> str:
    """Such as "Age<50 with Income seen"."""
    seen = [n for n, m in model.indicator_of.items() if levels.get(m) == "false"]
    implied = {SOURCE, *model.selections, *[model.indicator_of[name] for name in seen]}
    events = at_levels({name: level for name, level in levels.items() if name not in implied})
    seen = [name for name in seen if name not in levels]
    parts = [events, f"{listed(seen)} seen" if seen else ""]
    where = f" in {quote(levels[SOURCE])}" if SOURCE in levels else ""
    return " with ".join(filter(None, parts)) + where


def _held(rows: Function) -> tuple[Limit, ...]:
    return tuple([Limit(f.name, code=f.code) for f in factors(rows) if isinstance(f, Equals)])


def _divisors(function: Function) -> set[Function]:
    found = {p for f in in_order(function) if isinstance(f, Powers) for p, k in f.powers if k < 0}
    return found | {inner for part in found for addend in part.parts for inner in factors(addend)}


def _gap_at(predictors: Predictors, settings: Mapping[str, float], seen: Mask) -> Limit | None:
    """Around a number that is set beyond those seen, or in a wide gap between them."""
    for name, value in settings.items():
        if is_number(column := predictors.column(name)):
            numbers = column.take(seen).values
            gap = _widened(predictors.sample, Limit(name, value, value), seen)
            is_wide = gap.high - gap.low > _WIDEST_GAP * np.ptp(numbers)
            if is_wide and gap.high != value:
                return gap
    return None


def _classes(predictors: Predictors, settings: Mapping[str, float]) -> list[Limit]:
    """Return the classes that are set."""
    return [
        Limit(n, code=int(v)) for n, v in settings.items() if not is_number(predictors.column(n))
    ]


def _near(predictors: Predictors, settings: Mapping[str, float], seen: Mask) -> tuple[Limit, ...]:
    """Return a range around each number that is set, which holds the nearest seen rows."""
    sample, found = predictors.sample, []
    for name, value in settings.items():
        if is_number(column := predictors.column(name)):
            numbers = column.values
            distances = np.abs(numbers[seen] - value)
            reach = np.quantile(distances, min(_NEAR / float(sample.cases @ seen) ** 0.5, 1.0))
            nearest = numbers[seen][distances <= reach]
            low = numbers.max(initial=-inf, where=numbers < min(nearest.min(), value))
            high = numbers.min(initial=inf, where=numbers > max(nearest.max(), value))
            found.append(Limit(name, float(low), float(high)))
            seen = seen & found[-1].holds(sample)
    return tuple(found)


def _empty_classes(
    predictors: Predictors, names: list[str], needed: Mask, seen: Mask
) -> Iterator[tuple[Limit, float]]:
    """Of a variable with many classes, each too small to notice, those that have nobody."""
    counts = predictors.sample.counts * needed
    for name in names:
        column = predictors.column(name)
        if not is_number(column) and column.size > MOST_FIXED_CLASSES:
            codes = predictors.coded([name])[name].codes
            missed = np.bincount(codes, counts) * (np.bincount(codes, seen) == 0)
            (empty,) = np.nonzero(missed)
            if len(empty) > 1 and (share := float(missed.sum() / counts.sum())) > _NOTED_IN_CLASSES:
                yield Limit(name, codes=tuple(empty.tolist())), share


def _empty_boxes(
    predictors: Predictors, names: list[str], needed: Mask, seen: Mask, cases: Floats
) -> Iterator[tuple[tuple[Limit, ...], bool]]:
    """Yield each box, and whether the rows stop short at its edges."""
    if not (needed & ~seen).any():
        return
    sample, coded = predictors.sample, predictors.coded(names)
    shares = sample.counts * needed / (sample.counts @ needed)
    found = cases * seen
    expected = shares * min(found.sum(), cases @ needed)
    for _ in range(_MOST_REGIONS):
        limits: tuple[Limit, ...] = ()
        rows = np.flatnonzero((shares > 0) | seen)
        rows = rows[:: len(rows) // _MOST_SEARCHED + 1]
        least_mass = max(_LEAST_SHARE / 2 * expected[rows].sum(), 2)
        for least in _LEAST_EXPECTED[: len(names)]:
            weights = expected[rows], found[rows]
            tallies = {
                name: [
                    np.bincount(codes, w, predictors.encoding(name).size).astype(float)
                    for w in weights
                ]
                for name, codes in ((name, coded[name].codes[rows]) for name in names)
                if all(name != limit.name for limit in limits)
            }
            mass, last = max(_emptiest(predictors, name, *tally) for name, tally in tallies.items())
            if mass >= least_mass:
                box = (*limits, _widened(sample, last, seen & _inside(sample, limits)))
                inside = _inside(sample, box)
                share = float(shares @ inside)
                if not limits and share >= _LARGE_SHARE:
                    least = _least_expected_if_large(box[0])
                if share >= _LEAST_SHARE and expected @ inside >= least and not seen[inside].any():
                    break
            _, narrower = min(
                _thinnest(predictors, name, *tally) for name, tally in tallies.items()
            )
            limits += (narrower,)
            rows = rows[narrower.holds(sample, rows)]
        else:
            return
        yield box, _is_abrupt(sample, box, expected, found)
        shares, expected = shares * ~inside, expected * ~inside


def _least_expected_if_large(limit: Limit) -> int:
    """Return how many seen rows a large class, gap or tail must lack to count as empty."""
    if limit.code is not None:
        return 2
    is_between = -inf < limit.low and limit.high < inf
    return _LEAST_EXPECTED_BETWEEN if is_between else _LEAST_EXPECTED_IF_LARGE


def _is_abrupt(sample: Sample, box: Sequence[Limit], expected: Floats, found: Floats) -> bool:
    """Whether rows are still common just beside each of the box's edges in a number."""
    mass = float(expected @ _inside(sample, box))
    for limit in box:
        beside = _inside(sample, [other for other in box if other is not limit])
        if limit.code is not None or not found @ beside:
            continue
        values = (sample.columns[limit.name].uncut or sample.columns[limit.name]).values
        distances = np.maximum(limit.low - values, values - limit.high)
        beside &= distances >= 0
        rows = np.flatnonzero(beside & (found > 0))
        rows = rows[np.argsort(distances[rows])]
        enough = min(int(np.searchsorted(np.cumsum(found[rows]), _NEAREST)), len(rows) - 1)
        near = beside & (distances <= distances[rows[enough]])
        at_edge, usual = (float(found @ at / (expected @ at + 1e-9)) for at in (near, beside))
        if at_edge * mass * min(at_edge / usual, 1) ** 2 < _LEAST_EXPECTED_AT_EDGE:
            return False
    return True


def _emptiest(
    predictors: Predictors, name: str, expected: Floats, found: Floats
) -> tuple[float, Limit]:
    """The class or the run of bins that has nobody and should have most, with a point in it."""
    encoding, missed = predictors.encoding(name), expected * (found == 0)
    if not isinstance(encoding, Spline):
        return float(missed.max()), Limit(name, code=int(missed.argmax()))
    runs = np.cumsum(found > 0)
    totals = np.bincount(runs, missed)
    point = float(encoding.number(np.argmax(missed * (runs == totals.argmax()), keepdims=True))[0])
    return float(totals.max()), Limit(name, point, point)


def _widened(sample: Sample, limit: Limit, seen: Mask) -> Limit:
    """From a point out to the nearest numbers that are seen."""
    if limit.code is not None:
        return limit
    values = (sample.columns[limit.name].uncut or sample.columns[limit.name]).values[seen]
    low, high = (
        values.max(initial=-inf, where=values < limit.low),
        values.min(initial=inf, where=values >= limit.low),
    )
    return Limit(limit.name, float(low), float(high))


def _thinnest(
    predictors: Predictors, name: str, expected: Floats, found: Floats
) -> tuple[float, Limit]:
    """The class or the tail whose seen rows fall furthest short, in standard deviations."""
    encoding = predictors.encoding(name)
    expected = expected * (found.sum() / (expected.sum() or 1))
    if isinstance(encoding, Spline):
        expected, found = (
            np.concatenate([c := np.cumsum(t), c[-1] - c]) for t in (expected, found)
        )
    scores = (found - expected) / np.sqrt(np.abs(expected) + 1)
    place = int(scores.argmin())
    if not isinstance(encoding, Spline):
        return float(scores[place]), Limit(name, code=place)
    edge = float(encoding.number(np.array([place % encoding.size + 0.5]))[0])
    tail = Limit(name, high=edge) if place < encoding.size else Limit(name, low=edge)
    return float(scores[place]), tail


def _inside(sample: Sample, limits: Sequence[Limit]) -> Mask:
    found = np.ones(len(sample), bool)
    for limit in limits:
        found &= limit.holds(sample)
    return found
