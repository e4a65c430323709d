"""What a query asks about a censored time: which times, of which groups, on which scale."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from decimal import ROUND_FLOOR, Context, Decimal
from math import inf

import numpy as np

from recoverable.commands.estimate.ranges import in_classes
from recoverable.commands.estimate.results import SurvivalCurve
from recoverable.data.reading.times import outcomes
from recoverable.data.sample import Column, Floats, Sample, number_text
from recoverable.model.censoring import as_columns
from recoverable.model.mgraph import Model
from recoverable.model.names import quote
from recoverable.model.query import Query
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.quantiles import crossing
from recoverable.statistics.request import Options, Request, round_numbers
from recoverable.statistics.scores import LinearEstimate, combined
from recoverable.statistics.survival.adjusted import Group
from recoverable.statistics.survival.follow_up import FollowUp
from recoverable.statistics.survival.incidence import last_time
from recoverable.statistics.survival.product_limit import product_limit
from recoverable.support.errors import DataError

FOLLOW_UP_ENDS = "follow-up ends at"
_MOST_GROUPS = 64
_TABLE_TIMES = 8  # as many as a journal's table of the numbers at risk has room for
_MOST_DRAWN = 400  # steps of a curve; print shows no more
_MOST_POINTS = 200  # of a curve that get an interval of their own
_LEAST_POINTS = 10
_MOST_SCORES = 30_000_000  # a score for each row, point and group: 240 MB


def time_text(time: float) -> str:
    """Return a time that can be typed, and is no later: its whole part, or four digits of it."""
    unit = Decimal(1).scaleb(min(Decimal(time).adjusted() - 3, 0))
    return number_text(float(Decimal(repr(time)).quantize(unit, ROUND_FLOOR, Context(400))))


class TimeQuestion:
    """`request` has a cell for each group, and within it for each of `times`.

    The estimators give risks, or the area below them, at `points`.
    """

    def __init__(self, model: Model, query: Query, sample: Sample, options: Options) -> None:
        time, *others = query.of
        if others or time not in model.censored:
            censored = quote(next(n for n in query.of + query.given if n in model.censored))
            raise DataError(
                f"{query.text} has the censored time {censored} beside other outcomes, or as a "
                f"condition\n  help: ask about it alone, as in P({censored} | do(Arm))"
            )
        self.query, self._comparison = query, query.ranges.get(time, (None,))[0]
        self.follow_up = FollowUp(*outcomes(model, sample, time, query.cause))
        self.is_curve = not (self._comparison or query.mean or query.quantile is not None)
        self.is_risk = query.cause is not None or query.quantile is not None
        self.is_risk |= bool(self._comparison and self._comparison.is_upper)
        self.times = self._times()
        self._plain, sample = in_classes(query, sample, query.given)
        self.cut_treatments = cut = [name for name in query.do if sample.columns[name].uncut]
        self.sample = sample.with_columns({n: replace(sample.columns[n], uncut=None) for n in cut})
        self.request = self._request(as_columns(model), options)
        self.labels = [
            {name: level for name, level in label.items() if name != time}
            for label in self.request.labels[:: len(self.times)]
        ]
        if len(self.labels) > _MOST_GROUPS:
            raise DataError(
                f"{query.text} has {len(self.labels):,} groups, and at most {_MOST_GROUPS} get "
                "curves\n  help: ask about fewer variables or levels"
            )
        self.points = self._points()

    @property
    def has_rivals(self) -> bool:
        return bool((self.follow_up.has_event & ~self.follow_up.has_cause).any())

    @property
    def has_classes(self) -> bool:
        """Whether each group is some of the rows, and not a point on a number."""
        return not any(is_number(self.sample.columns[name]) for name in self.request.conditions)

    @property
    def limits(self) -> tuple[float, float]:
        return 0.0, float(self.times[0]) if self.query.mean else 1.0

    def horizon(self, time: float) -> float:
        """Return how long people must be followed for the cell at this time."""
        return inf if self.query.mean and self.query.cap is None else time

    def answer_from(self, risk: LinearEstimate) -> LinearEstimate:
        """Return what was asked, from a risk or from the area below the risks."""
        most = self.limits[1]
        found = combined([1 if self.is_risk else -1], [risk])
        return replace(found, value=min(max(found.value + most * (not self.is_risk), 0), most))

    def groups(self, sample: Sample) -> list[Group]:
        """Return the groups in the request's sample, or in a completed copy of it."""
        found, everyone = [], np.ones(len(sample), bool)
        for cell in self.request.cells[:: len(self.times)]:
            members, treated = (
                np.all([everyone, *[sample.codes(name) == cell[name] for name in names]], axis=0)
                for names in (self.query.given, self.query.do)
            )
            found.append(Group(members, tuple([(n, cell[n]) for n in self.query.do]), treated))
        return found

    def on(self, sample: Sample) -> "TimeQuestion":
        """Return the same question of other rows of its `sample`."""
        other, (time,) = copy(self), self.query.of
        other.follow_up = FollowUp(*outcomes(self.request.model, sample, time, self.query.cause))
        other.sample = sample
        other.request = copy(self.request)
        other.request.sample = other.sample
        return other

    def last_followed(self) -> Floats:
        """Return the end of the follow-up among those who have each group's classes."""
        ends = []
        names = [n for n in self.request.conditions if not is_number(self.sample.columns[n])]
        for cell in self.request.cells[:: len(self.times)]:
            rows = np.ones(len(self.sample), bool)
            for name in names:
                rows &= self.sample.codes(name) == cell[name]
            ends.append(last_time(self.follow_up.take(rows)))
        return np.array(ends)

    def curve(
        self, place: int, group: Group, steps: Sequence[tuple[Floats, Floats]], reach: float
    ) -> SurvivalCurve:
        """Return a group's curve from step functions of its risk: the estimate, if there is one,
        and then the lower and the upper end.
        """
        times = np.unique(np.concatenate([[0.0], *[own for own, _ in steps]]))
        times = times[np.linspace(0, len(times) - 1, min(_MOST_DRAWN, len(times))).astype(int)]
        risks = [np.append(0, one)[np.searchsorted(own, times, "right")] for own, one in steps]
        *values, low, high = (tuple((r if self.is_risk else 1 - r).tolist()) for r in risks)
        seen, marks = group.members & group.treated, np.append(0, self.times)
        at_risk = self.follow_up.at_risk(self.sample.cases * seen, marks).round().astype(int)
        return SurvivalCurve(
            self.labels[place],
            tuple(times.tolist()),
            values[0] if values else None,
            *((low, high) if self.is_risk else (high, low)),
            min(reach, float(self.follow_up.times[seen].max())),
            dict(zip(map(number_text, marks.tolist()), at_risk.tolist(), strict=True)),
        )

    def on_complete_rows(self) -> Floats:
        """Return the unadjusted product-limit estimates of the rows that show the query's names."""
        sample, query = self.request.sample, self.query
        found = np.full((len(self.labels), len(self.times)), np.nan)
        is_complete = sample.seen(query.do + query.given)
        for place, group in enumerate(self.groups(sample) if self.has_classes else ()):
            rows = is_complete & group.members & group.treated
            if not rows.any():
                continue
            own = self.follow_up.take(rows)
            risks = product_limit(own, sample.counts[rows], self.times, query.mean)
            if query.quantile is not None:
                found[place] = crossing(risks.grid.ends, risks.values, query.quantile)
                continue
            values = risks.summaries if self.is_risk else self.limits[1] - risks.summaries
            is_reached = [self.horizon(time) <= own.times.max() for time in self.times]
            found[place] = np.where(is_reached, values, np.nan)
        return found.ravel()

    def _times(self) -> Floats:
        last = float(self.follow_up.times.max())
        if self._comparison:
            sign, bound = self._comparison
            return np.array([np.nextafter(bound, -inf) if sign in ("<", ">=") else bound])
        if self.is_curve:
            are_whole = not (self.follow_up.times % 1).any()
            marks = round_numbers(0, last or 1, are_whole, _TABLE_TIMES)
            return np.array(marks[1:])
        return np.array([last if self.query.cap is None else self.query.cap])

    def _request(self, model: Model, options: Options) -> Request:
        """The time's axis has a level for each of `times`, unless a mean or quantile is asked."""
        query, time = self._plain, self.query.of[0]
        if self.is_curve or self._comparison:
            sign = "<=" if self.is_risk else ">"
            labels = [sign + number_text(one) for one in self.times.tolist()]
            labels = [str(self._comparison)] if self._comparison else labels
            axis = Column(np.zeros(len(self.sample), np.int8), tuple(labels))
            request = Request(
                model, query, self.sample.with_columns({time: axis}), replace(options, terms="auto")
            )
        else:
            request = Request(
                model, replace(query, mean=True), self.sample, replace(options, terms="auto")
            )
        request.sample, request.options = self.sample, options
        return request

    def _points(self) -> Floats:
        if not self.is_curve and self.query.quantile is None:
            return self.times
        room = _MOST_SCORES // (len(self.sample) * len(self.labels))
        count = int(np.clip(room, _LEAST_POINTS, _MOST_POINTS))
        events = np.unique(self.follow_up.times[self.follow_up.has_event])
        if len(events) > count:
            count = min(count, _MOST_POINTS // 2)  # then they are the ends of the grid's steps
            times = self.follow_up.times[self.follow_up.has_event]
            events = np.quantile(times, np.arange(1, count + 1) / count, method="inverted_cdf")
        return np.union1d(events, self.times)
