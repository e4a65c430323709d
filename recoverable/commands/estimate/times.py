"""A query about a censored time: a risk, a restricted mean, a quantile or the whole curve."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from math import inf
from typing import NamedTuple

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.findings import Findings
from recoverable.commands.estimate.results import SurvivalCurve
from recoverable.commands.estimate.time_question import FOLLOW_UP_ENDS, TimeQuestion, time_text
from recoverable.data.sample import Sample
from recoverable.model.names import at_levels, listed, quote
from recoverable.statistics.bounds.intervals import around
from recoverable.statistics.imputation.imputations import Draw, Imputations
from recoverable.statistics.imputation.pooling import Imputed, Pooled
from recoverable.statistics.quantiles import Quantile, crossing
from recoverable.statistics.scores import LinearEstimate, combined, result_of
from recoverable.statistics.survival.adjusted import Roles
from recoverable.statistics.survival.follow_up import FollowUp
from recoverable.statistics.survival.incidence import Incidence, adjusted, unadjusted
from recoverable.statistics.variance import covariance

_ROWS_IN_ALL = 5 * 10**6  # of the completed tables that are analysed

_Assumption = Callable[[FollowUp], FollowUp]  # what became of those who were lost
_ByGroup = list[Incidence | None]  # None for a group that no row shows


class _Imputed(NamedTuple):
    sides: list[_ByGroup]
    pooled: Pooled

    @property
    def imputations_needed(self) -> int:
        return self.pooled.imputations_needed


class Survival:
    """The groups' curves, by the product limit alone or adjusted for the covariates in `roles`.

    Without a formula they are found twice: had the lost never had the event, and had they had it
    at once (Peterson 1976). With no `roles` either, those who had another treatment count as lost
    from the start (Manski 1990).
    """

    def __init__(
        self,
        answer: Answer,
        question: TimeQuestion,
        roles: Roles | None,
        imputations: Imputations | None = None,
    ) -> None:
        """`imputations` fill the blanks of the covariates, if they have any."""
        self._answer, self._question, self._imputations = answer, question, imputations
        self._imputed: Imputed | None = None
        self._roles, self._is_confounded = roles or Roles((), (), ()), roles is None
        self._request, self._sample = question.request, question.request.sample
        self._level = self._request.options.level
        self._groups = question.groups(self._sample)
        self._is_seen = [(group.members & group.treated).any() for group in self._groups]

    def findings(self) -> Findings:
        """Return the estimates with their intervals, or bounds if there is no formula."""
        found = Findings.unknown(self._request)
        found.used, found.method = self._answer, "hazards" if self._is_adjusted else "product limit"
        if self._answer.formula is None:
            self._add_bounds(found)
        elif self._question.query.quantile is None:
            found.set_estimates(self._request, self.cells(), self._question.limits)
        else:
            self._add_quantiles(found)
        found.models, found.imputed = tuple(self._models()), self._imputed
        found.notes += self._notes(found)
        return found

    def cells(self) -> list[LinearEstimate | None]:
        """Return each cell's risk or restricted mean, or None past the follow-up."""
        return self._cells(self._incidences)

    def curves(self) -> Iterator[SurvivalCurve]:
        """Yield each group's whole curve, with its band."""
        question, sample = self._question, self._sample
        sides = self._bounding if self._answer.formula is None else [self._incidences]
        for place, group in enumerate(self._groups):
            if incidences := [one for side in sides if (one := side[place]) and one.reach >= 0]:
                bands = [one.band(sample, self._level) for one in incidences]
                steps = [(bands[0][0], risks) for risks in bands[0][1:]]
                if bands[1:]:
                    steps = [(band[0], band[1]) for band in bands]
                yield question.curve(place, group, steps, incidences[0].reach)

    @property
    def _is_adjusted(self) -> bool:
        """Whether the treatment or the loss varies within a group, or other covariates help."""
        roles, columns = self._roles, self._sample.columns
        varying = any(columns[name].uncut for name in roles.loss + roles.treatment)
        return bool(roles.adjusted or varying or self._imputations)

    @cached_property
    def _incidences(self) -> _ByGroup:
        return self._estimated(lambda follow_up: follow_up)[0]

    @cached_property
    def _bounding(self) -> list[_ByGroup]:
        ends = self._estimated(FollowUp.at_best, FollowUp.at_worst)
        # Bounds hold at any time, but a mean has none if someone who is lost may live for ever.
        last = float(np.finfo(float).max)
        return [[one and replace(one, reach=min(one.reach, last)) for one in side] for side in ends]

    def _estimated(self, *assumptions: _Assumption) -> list[_ByGroup]:
        """Return the groups' curves under each assumption. All rest on the same imputations."""
        if not (imputations := self._imputations):
            return [self._on([self._sample], assume) for assume in assumptions]
        names = self._roles.events

        def analyse(draws: Sequence[Draw]) -> _Imputed:
            sides = [
                self._on((imputations.table(draw, names) for draw in draws), assume)
                for assume in assumptions
            ]
            pooled = [self._pooled(side, len(draws)) for side in sides]
            return _Imputed(sides, max(pooled, key=lambda one: one.imputations_needed))

        sides, pooled = imputations.analysed(analyse, _ROWS_IN_ALL // len(self._sample))
        self._imputed = imputations.summary(pooled, names)
        return sides

    def _on(self, tables: Iterable[Sample], assume: _Assumption) -> _ByGroup:
        """Return the groups' curves from the sample, or pooled over its completed copies."""
        question, sample = self._question, self._sample
        points, is_area, follow_up = question.points, question.query.mean, question.follow_up
        groups = list(compress(self._groups, self._is_seen))
        if self._is_confounded:
            found = [
                unadjusted(sample, assume(follow_up.only_of(g.treated)), g.members, points, is_area)
                for g in groups
            ]
        elif self._is_adjusted:
            grouped = ((one, [*compress(question.groups(one), self._is_seen)]) for one in tables)
            bends = self._request.options.terms == "auto"
            found = adjusted(grouped, assume(follow_up), self._roles, points, is_area, bends)
        else:
            found = [
                unadjusted(sample, assume(follow_up), g.members & g.treated, points, is_area)
                for g in groups
            ]
        in_order = iter(found)
        return [next(in_order) if is_seen else None for is_seen in self._is_seen]

    def _pooled(self, incidences: _ByGroup, tables: int) -> Pooled:
        """Return Rubin's pooling of the risks that decide each cell, and of their contrasts."""
        times, share, cells = self._question.times, self._question.query.quantile, {}
        for group, one in enumerate(incidences):
            if one is None:
                continue
            wanted = times if share is None else [crossing(one.grid.ends, one.risks, share)]
            for cell, time in enumerate(wanted, group * len(times)):
                place = one.place_of(min(time, one.points[-1]))
                if time <= one.reach:
                    cells[cell] = np.append(one.by_table[:, place], one.summaries[place].scores)
        pairs = [(cells.get(i), cells.get(j)) for i, j in self._request.pairs.tolist()]
        followed = [*cells.values(), *[a - b for a, b in pairs if a is not None and b is not None]]
        if not followed:
            return Pooled(np.zeros((tables, 0)), np.zeros((0, 0)))
        values, scores = np.split(np.transpose(followed), [-len(self._sample)])
        return Pooled(values, covariance(self._sample, scores))

    def _cells(self, incidences: _ByGroup) -> list[LinearEstimate | None]:
        question = self._question
        return [
            question.answer_from(one.nearest(time))
            if one and question.horizon(time) <= one.reach
            else None
            for one in incidences
            for time in question.times
        ]

    def _quantiles(self, incidences: _ByGroup) -> list[Quantile | None]:
        share = self._question.query.quantile
        assert share is not None
        return [
            one.quantile(self._sample, share, self._level) if one else None for one in incidences
        ]

    def _add_quantiles(self, found: Findings) -> None:
        quantiles, correlations = self._quantiles(self._incidences), []
        for pair in self._request.pairs:
            near = [
                incidence.nearest(quantile.value)
                for incidence, quantile in [(self._incidences[i], quantiles[i]) for i in pair]
                if incidence and quantile
            ]
            spread = result_of(self._sample, *near).covariance if near[1:] else np.eye(2)
            correlations.append(spread[0, 1] / (np.sqrt(spread[0, 0] * spread[1, 1]) or 1))
        found.set_quantiles(self._request, quantiles, correlations)

    def _add_bounds(self, found: Findings) -> None:
        question, sample, level = self._question, self._sample, self._level
        found.sharp, found.bounds_method = False, "worst case"
        if question.query.quantile is not None:
            latest, earliest = map(self._quantiles, self._bounding)
            found.set_quantile_bounds(self._request, earliest, latest)
            return
        sides = list(
            zip(*map(self._cells, self._bounding[:: 1 if question.is_risk else -1]), strict=True)
        )
        least, most = question.limits
        for place, (low, high) in enumerate(sides):
            if low and high:
                found.bounds[place] = around(sample, low, high, (least, most), level)
        for place, (first, second) in enumerate(self._request.pairs):
            if first in found.bounds and second in found.bounds:
                low, high = (
                    combined([1, -1], [sides[first][i], sides[second][1 - i]]) for i in (0, 1)
                )
                found.difference_bounds[place] = around(
                    sample, low, high, (least - most, most - least), level
                )

    def _models(self) -> Iterator[str]:
        roles, query = self._roles, self._question.query
        if self._is_adjusted:
            for what, given in (
                (f"the hazard of {quote(query.of[0])}", roles.events),
                ("the hazard of loss", roles.loss),
                (f"the propensity score of {listed(query.do)}", roles.treatment),
            ):
                if given:
                    yield f"{what}, given {listed(given)}"

    def _notes(self, found: Findings) -> Iterator[str]:
        question = self._question
        if np.isnan(found.estimates).all() and not found.bounds:
            pass  # no method gave anything
        elif found.models:
            title = "Doubly robust, and with no assumption of proportional hazards. Fitted:"
            yield "\n  ".join([title, *found.models])
        elif self._answer.formula is not None:
            authors = "Aalen and Johansen" if question.has_rivals else "Kaplan and Meier"
            yield f"This is {authors}'s estimate, and no model is assumed."
            if not question.query.mean:
                yield "The intervals are Wilson's, close to survfit's with conf.type = \"logit\"."
        if self._imputed:
            yield str(self._imputed)
        if self._answer.formula is None:
            if found.bounds:
                others = ", or had another treatment," * self._is_confounded
                yield f"The bounds let those who were lost{others} have the event at once or never."
            else:
                yield "There are no bounds, since those who were lost may live any time longer."
            return
        for label, one in zip(question.labels, self._incidences, strict=True):
            where = at_levels(label)
            if one is None:
                yield f"No row has {where}."
            elif note := self._reach_note(one):
                yield f"At {where}, {note}" if where else note[0].upper() + note[1:]

    def _reach_note(self, incidence: Incidence) -> str:
        question, query = self._question, self._question.query
        if incidence.reach < 0:
            return "positivity fails: some people have next to no chance of this treatment."
        time, last = quote(query.of[0]), time_text(min(incidence.reach, 1e300))
        if query.quantile is not None:
            if incidence.quantile(self._sample, query.quantile, self._level).high < inf:
                return ""
            return f"the {FOLLOW_UP_ENDS} {time}={last}, before this quantile or its upper limit."
        if question.horizon(question.times[-1]) <= incidence.reach:
            return ""
        ask = f" Ask for E[min({time}, {last})]." * query.mean
        return f"the {FOLLOW_UP_ENDS} {time}={last}, the last time that can be asked.{ask}"
