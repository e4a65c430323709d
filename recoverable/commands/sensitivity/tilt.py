"""A departure as weights on the seen rows (Scharfstein, Rotnitzky and Robins 1999).

Among people alike in L, the missing have the law of the seen times t(V) / E[t(V) | L, seen], where
t is the odds ratio at one level, or exp(γV). With S the chance of being seen, the weight

    r = S + (1 - S) · t / E[t | L, seen]

gives the seen the law of everyone. So "seen" becomes "seen times r" throughout the estimator of the
graph without V's own edge, whatever part V plays in it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import log

from recoverable.commands.sensitivity.curve import DialCurve
from recoverable.commands.sensitivity.departure import Departure, Subgroup, Tilted
from recoverable.commands.sensitivity.estimand import Estimand
from recoverable.commands.sensitivity.residuals import Residuals
from recoverable.data.sample import Floats
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.observable import gates
from recoverable.model.names import listed, quote
from recoverable.statistics.one_step.forms import markov_pillow
from recoverable.statistics.one_step.functional import (
    ONE,
    Computed,
    Equals,
    Function,
    Measurement,
    Prediction,
    Regression,
    density_ratio,
    factors,
    in_order,
    mean,
    substituted,
    total,
)
from recoverable.statistics.one_step.observed import rows_of
from recoverable.statistics.scores import LinearEstimate, combined
from recoverable.support.errors import DataError

_LEAST_CHANCE = 0.02

Dials = Mapping[Subgroup | None, float]


class Tilting:
    """The change in the estimate under any setting of the dials."""

    def __init__(self, estimand: Estimand, departure: Departure) -> None:
        self._estimand, self._departure = estimand, departure
        dag = estimand.dag
        in_turn = sorted(departure.variables, key=lambda v: dag.indicators_for(dag.nodes([v.name])))
        self._tilts = [_Tilt(estimand, departure, variable) for variable in in_turn]
        indicators = {tilt.indicator for tilt in self._tilts}
        if len(indicators) < len(self._tilts):
            raise DataError("variables that go missing together have one dial: name one of them")
        self._function = estimand.function([t.indicator for t in self._tilts if t.tells_of_others])

    def like(self, name: str) -> tuple[str, ...]:
        return next(tilt.like for tilt in self._tilts if tilt.variable.name == name)

    def can_tell(self, group: Subgroup | None) -> bool:
        return group is None or all(group.name in tilt.like for tilt in self._tilts)

    def curve(self, group: Subgroup | None) -> DialCurve:
        neutral = self._departure.neutral
        return DialCurve(lambda by: self.change({group: by}), neutral, self._coordinate)

    def _coordinate(self, by: float) -> float:
        """A scale on which the change is nearly straight."""
        if not self._departure.in_odds:
            return by
        share = self._tilts[-1].share
        return log(by) if share is None else by * share / (1 - share + by * share)

    def reached(self, group: Subgroup | None, points: Sequence[float]) -> list[float]:
        """Those at which enough of the seen stand for the missing: all between the farthest two."""

        def farthest(inward: Iterable[float]) -> float:
            found = (by for by in inward if all(tilt.reaches(group, by) for tilt in self._tilts))
            return next(found, self._departure.neutral)

        low, high = farthest(sorted(points)), farthest(sorted(points, reverse=True))
        return [by for by in points if low <= by <= high]

    def change(self, dials: Dials) -> LinearEstimate:
        dials = {group: by for group, by in dials.items() if by != self._departure.neutral}
        if not dials:
            return combined([0], [self._estimand.baseline])
        weights: dict[str, Function] = {}
        for tilt in self._tilts:
            weights[tilt.indicator] = tilt.weight(dials, weights)
        function = _reweighted(self._function, self._tilts, weights)
        return combined([1, -1], [self._estimand.plainly(function), self._untilted])

    @cached_property
    def _untilted(self) -> LinearEstimate:
        return self._estimand.plainly(self._function)


class _Tilt:
    def __init__(self, estimand: Estimand, departure: Departure, variable: Tilted) -> None:
        self.variable, self._estimand, self._departure = variable, estimand, departure
        self._dag = dag = estimand.dag
        self._node = dag.indicators_for(dag.nodes([variable.name]))
        self.indicator = dag.named(self._node)[0]
        self.seen = Equals(self.indicator, 0)
        # After dropout, the missing include those who left at an earlier visit.
        self._blanks = self._node if departure.first_blank else dag.implying(self._node)
        like = estimand.conditions_of(variable.name) | self._causes(self._blanks)
        self._open = gates(dag, like) & dag.indicators | dag.implying(self._node) & ~self._node
        self._like = like & ~self._open & ~self._node
        self.like = dag.named(self._like)
        self._seen_rows = rows_of(dag, 0, self._open | self._node)
        self._residuals: dict[Subgroup | None, Residuals] = {}
        self._check()

    @property
    def tells_of_others(self) -> bool:
        """Whether the estimator may lean on the blank's independence of further variables."""
        others = self._estimand.variables & ~self._like & ~self._dag.nodes([self.variable.name])
        return bool(others) and self._dag.implied(self._node) == self._node

    @cached_property
    def share(self) -> float | None:
        """Of the level among the seen."""
        if self.variable.level is None:
            return None
        level = Equals(self.variable.name, self.variable.level.code)
        found = float(self._estimand.values[mean(level, self._seen_rows)][0])
        return min(max(found, 0.01), 0.99)

    def reaches(self, group: Subgroup | None, by: float) -> bool:
        return self.variable.level is not None or self._rate(group, by) is not None

    def weight(self, dials: Dials, earlier: Mapping[str, Function]) -> Function:
        """`earlier` has the weights of other indicators, by which their own chances have moved."""
        seen = self._chance_of_being_seen
        for name in self._dag.named(self._blanks & ~self._node):
            seen = seen / earlier.get(name, ONE)
        gains = [
            _rows_in(group) * (self._ratio(group, by, seen) - 1) for group, by in dials.items()
        ]
        return ONE + (ONE - seen) * total(gains)

    @cached_property
    def own_chance(self) -> Function:
        return self._hazard(self._node, self._like)

    @cached_property
    def _chance_of_being_seen(self) -> Function:
        found = self.own_chance
        for node in members(self._blanks & ~self._node):
            found = found * self._hazard(1 << node, self._causes(1 << node))
        return found

    def _hazard(self, node: Nodes, given: Nodes) -> Function:
        dag = self._dag
        open_ = dag.implying(gates(dag, given) & dag.indicators | node) & ~node
        seen = Equals(dag.named(node)[0], 0)
        return mean(seen, rows_of(dag, 0, open_), dag.named(given & ~open_))

    def _ratio(self, group: Subgroup | None, by: float, seen: Function) -> Function:
        """The law of the missing over that of the like seen."""
        if level := self.variable.level:
            event = Equals(level.name, level.code)
            share = mean(event, self._seen_rows, self.like)
            return (ONE - event + event * by) / (ONE - share + share * by)
        residuals, rate = self._residuals_of(group), self._rate(group, by)
        assert rate is not None
        rows, tilt = self._seen_rows * _rows_in(group), self._column(residuals.tilt(rate))
        given = [name for name in self.like if not group or name != group.name]
        ratio = tilt / density_ratio(rows * tilt, rows, given)
        if self._departure.in_odds:
            return ratio
        # One Newton step on the rate makes the shift right, and carries its sampling error.
        missing, errors = rows * _odds_of_blank(seen), self._column(residuals.errors)
        shortfall = mean(errors * (ONE - ratio), missing) + by
        return ratio * (ONE + shortfall * self._column(residuals.response_to_shift(rate)))

    def _rate(self, group: Subgroup | None, by: float) -> float | None:
        residuals = self._residuals_of(group)
        if not self._departure.in_odds:
            return residuals.rate_for(by)
        rate = log(by) / self._estimand.spread(self.variable.name)
        return rate if residuals.bears(rate) else None

    def _residuals_of(self, group: Subgroup | None) -> Residuals:
        if group not in self._residuals:
            values, number = self._estimand.values, Measurement(self.variable.name)
            fitted = values.rows(mean(number, self._seen_rows, self.like))
            rows = values.rows(self._seen_rows * _rows_in(group)) > 0
            if not rows.any():
                raise DataError(f"nobody in {group} shows {quote(self.variable.name)}")
            odds = values.rows(_odds_of_blank(self._chance_of_being_seen))
            self._residuals[group] = Residuals(values.sample, values[number], fitted, rows, odds)
        return self._residuals[group]

    def _column(self, numbers: Floats) -> Function:
        return Computed(lambda _: numbers, frozenset([self.variable.name, *self.like]))

    def _causes(self, indicators: Nodes) -> Nodes:
        found = 0
        for node in members(indicators):
            found |= markov_pillow(self._dag, node)
        return found

    def _check(self) -> None:
        """Weights on the seen rows serve only if no other row is told apart by the blank."""
        dag, name = self._dag, quote(self.variable.name)
        after = dag.descendants(self._node)
        if (self._open | self._like) & after:
            raise DataError(
                f"a departure in {name} compares people alike in {listed(self.like)}, "
                f"but whether those are seen depends on whether {name} is"
            )
        for part in in_order(self._estimand.function()):
            if not isinstance(part, Regression):
                continue
            held = {f.name for f in factors(part.weight) if isinstance(f, Equals) and not f.code}
            used = dag.nodes((part.weight.arguments | set(part.given)) & dag.index.keys())
            if self.indicator in held and not held.issuperset(dag.named(self._open)):
                lacking = listed(dag.named(self._like & dag.partly))
                raise DataError(
                    f"a departure in {name} compares people alike in {lacking}, "
                    "but the formula uses rows that do not show them"
                )
            if self.indicator not in held and used & after:
                raise DataError(
                    f"no departure in {name} is known for this formula, which uses rows "
                    f"without {name} that are chosen by {listed(dag.named(used & after))}"
                )


def _odds_of_blank(seen: Function) -> Function:
    """They only say how strata count in an average shift, so they may be kept from extremes."""
    return (ONE - seen + 1e-6) / (seen + _LEAST_CHANCE)


def _rows_in(group: Subgroup | None) -> Function:
    return ONE if group is None else Equals(group.name, group.code)


def _reweighted(
    function: Function, tilts: Sequence[_Tilt], weights: Mapping[str, Function]
) -> Function:
    """A regression that conditions on all that the weights depend on is the same under them."""
    others: dict[Function, Function] = {}
    for tilt in tilts:
        others[tilt.seen] = tilt.seen * weights[tilt.indicator]
        others[Equals(tilt.indicator, 1)] = ONE - others[tilt.seen]
    moved: dict[Function, frozenset[str]] = {t.seen: weights[t.indicator].arguments for t in tilts}
    own = [tilt.own_chance for tilt in tilts]
    changed: set[Function] = set(others)
    for part in in_order(function):
        if isinstance(part, Regression) and _is_unmoved(part, moved, changed, own):
            others[part] = part
        elif not changed.isdisjoint(part.parts):
            changed.add(part)
    return substituted(function, others)


def _is_unmoved(
    regression: Regression,
    moved: Mapping[Function, frozenset[str]],
    changed: set[Function],
    own_chances: Sequence[Function],
) -> bool:
    if Prediction(replace(regression, propensity=False)) in own_chances:
        return True
    parts = factors(regression.weight)
    known = {*regression.given, *[part.name for part in parts if isinstance(part, Equals)]}
    return regression.response not in changed and all(
        part in moved and moved[part] <= known for part in changed.intersection(parts)
    )
