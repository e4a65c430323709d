"""The one number that is followed: a cell of a query, two cells' difference, or a coefficient."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from math import inf

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.analysis import findings_of
from recoverable.commands.estimate.ranges import in_classes
from recoverable.commands.estimate.regressions import Regressions
from recoverable.commands.regress.analysis import Analysis
from recoverable.commands.regress.glm import Family
from recoverable.commands.regress.imputed import formula_features
from recoverable.data.sample import Range, Sample
from recoverable.decide import check
from recoverable.formula.walk import terms
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.statistics.imputation.departure_options import uncut
from recoverable.statistics.imputation.departures import Departure, Subgroup
from recoverable.statistics.imputation.licence import Licence
from recoverable.statistics.imputation.models import Feature
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.one_step.functional import total
from recoverable.statistics.one_step.influence import influence
from recoverable.statistics.request import Options, Request, usual_contrast
from recoverable.statistics.scores import LinearEstimate
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress


class Estimand:
    """`value` and `interval` are what `estimate` or `regress` gives, by the formula of `answer`.

    That analysis `reads` some variables, or with None all that it may, and has `imputed` some. The
    number comes from the query's `cells`, compares two `arms` if any, and lies within `limits`. It
    is linear in the values of the variable `linear_in`.
    """

    answer: Answer
    label: str
    value: float
    interval: Range
    null: float | None = 0.0
    reads: Collection[str] | None = None
    imputed: Collection[str] = ()
    cells: tuple[dict[str, str], ...] = ()
    arms: tuple[Subgroup, ...] = ()
    limits: Range = (-inf, inf)
    linear_in: str | None = None

    def on(self, model: Model, tables: Sample) -> LinearEstimate | None:
        """Return the number in stacked tables, whose model this is; None if they lack the rows."""
        raise NotImplementedError

    def features(self, licence: Licence, people: Sample) -> Mapping[str, Sequence[Feature]]:
        """Return the terms that the imputations need in order to agree with the analysis."""
        return {}


class QueryEstimand(Estimand):
    def __init__(
        self,
        answer: Answer,
        sample: Sample,
        options: Options,
        departure: Departure,
        progress: Progress,
    ) -> None:
        if options.terms == "strata":
            raise DataError("a departure is fitted by regressions, so leave out --terms strata")
        self._query = answer.query
        query, sample = self._in_classes(sample)
        for name in {*query.of[query.mean :], *query.given, *query.do}:
            as_classes = name in query.of or not is_number(sample.columns[name])
            if name in departure.numbers and as_classes and not sample.columns[name].uncut:
                raise DataError(
                    f"{self._query.text} takes {quote(name)} as classes, which do not shift\n"
                    "  help: ask for its mean or a range, or give the --odds of one class"
                )
        if (query := query.with_classes(sample.cut)) != answer.query:
            answer = check(answer.model, query, options.timeout)
        contrast = options.contrast or _contrast_for(departure, query, sample)
        request = Request(answer.model, query, sample, replace(options, contrast=contrast))
        self._request, self._signs = request, chosen_cells(request, departure)
        places, found = [*self._signs], findings_of(answer, request, progress)[1]
        self.value = float(found.estimates[places] @ [*self._signs.values()])
        if np.isnan(self.value):
            raise DataError(
                f"{query.text} has no estimate to depart from, as it needs rows that nobody has\n"
                "  help: `recoverable estimate` names them, and gives bounds"
            )
        self.answer = used = found.used or answer
        self.cells = tuple([request.labels[place] for place in places])
        if request.contrast:
            name, *codes = request.contrast
            low, high = found.difference_intervals[request.pairs.tolist().index(places)].tolist()
            self.limits = (-1, 1) if request.is_probability else self.limits
            self.arms = arms_of(name, codes, sample)
        else:
            low, high = found.intervals[places[0]].tolist()
            self.null, self.limits = None, (0, 1) if request.is_probability else self.limits
        self.interval, self.label = (low, high), self._label()
        self.linear_in = query.of[0] if query.mean else None
        if found.imputed:
            self.imputed = found.imputed.variables
        elif used.formula is not None:
            self.reads = {e.name for term in terms(used.formula) for e in (*term.head, *term.given)}

    def on(self, model: Model, tables: Sample) -> LinearEstimate | None:
        request = copy(self._request)
        request.model, request.sample = model, self._in_classes(tables)[1]
        answer = check(model, request.query, request.options.timeout)
        if answer.formula is None:
            return None
        estimator = Regressions(answer, request).estimator
        if any(estimator.regions[place] for place in self._signs):
            return None
        # The further corrections of `estimate` rest on tests, and would make a curve jump.
        parts = [estimator.functions[place] * sign for place, sign in self._signs.items()]
        return influence(total(parts), estimator.values, starts=False).of(tables)

    def _in_classes(self, sample: Sample) -> tuple[Query, Sample]:
        query = self._query
        return in_classes(query, sample, query.ranges) if query.ranges else (query, sample)

    def _label(self) -> str:
        request, query = self._request, self._query
        first, *second = self.cells
        outcome = ", ".join(
            f"{quote(name)}{' ' if name in query.ranges else '='}{first[name]}"
            for name in query.of
            if name in first
        )
        if request.contrast:
            name = request.contrast[0]
            whole = f"P({outcome})" if outcome else f"E[{listed(query.of)}]"
            return f"{whole}, {quote(name)}={first[name]} minus {second[0][name]}"
        if request.query.values.keys() >= first.keys():
            return query.text
        return f"{query.text} at {outcome}" if request.conditions else f"P({outcome})"


class CoefficientEstimand(Estimand):
    def __init__(
        self,
        answer: Answer,
        sample: Sample,
        options: Options,
        analysis: Analysis,
        term: str,
        progress: Progress,
    ) -> None:
        self._analysis, formula = analysis, analysis.design.specification
        names, variables = analysis.design.names, analysis.design.variables
        self._place = place = analysis.design.place_of(term)
        found = analysis.coefficients(options.level, options.seed, progress)
        coefficient = found.terms[place]
        if coefficient.estimate is None or coefficient.interval is None:
            raise DataError(f"{names[place]} has no estimate to depart from; `regress` says why")
        self.answer, self.value, self.interval = answer, coefficient.estimate, coefficient.interval
        self.label = f"Coefficient of {names[place]} in {formula.text}"
        self.imputed = found.imputed.variables if found.imputed else ()
        if len(of := variables[place]) == 1 and sample.size(of[0]) == 2:
            self.arms = arms_of(of[0], [1, 0], sample)
        if found.family is Family.LINEAR and formula.outcome_text in formula.outcomes:
            self.linear_in = formula.outcome_text

    def on(self, model: Model, tables: Sample) -> LinearEstimate | None:
        found = self._analysis.on_completed(model, tables)
        return found[self._place] if found else None

    def features(self, licence: Licence, people: Sample) -> Mapping[str, Sequence[Feature]]:
        return formula_features(self._analysis.design, licence, people)


def arms_of(name: str, codes: Sequence[int], sample: Sample) -> tuple[Subgroup, ...]:
    """Return the classes that are compared, or none if they are points on a number."""
    if is_number(column := uncut(sample, name)):
        return ()
    return tuple([Subgroup(name, code, column.level(code)) for code in codes])


def _contrast_for(
    departure: Departure, query: Query, sample: Sample
) -> tuple[str, str, str] | None:
    """Return the second of two arms less the first, unless the departure singles one out."""
    if not (usual := usual_contrast(query, sample)):
        return None
    name, first, second = usual
    only = None if departure.is_grid else departure.groups[0]
    if departure.reference == (name, 1, first) or only == (name, 0, second):
        return name, second, first
    return usual


def chosen_cells(request: Request, departure: Departure) -> dict[int, int]:
    """Return their signs. Of an outcome's levels, the one that departs counts, or else the last."""
    query, labels = request.query, request.labels
    levels = {name: labels[-1][name] for name in query.of if name in labels[-1]}
    for variable in departure.variables:
        if variable.level and variable.name in levels.keys() - query.values.keys():
            levels[variable.name] = variable.level.level
    choices = request.pairs.tolist() or [[place] for place in range(request.count)]
    chosen = [one for one in choices if levels.items() <= labels[one[0]].items()]
    if len(chosen) > 1:
        first, last = labels[chosen[0][0]], labels[chosen[-1][0]]
        name = next(name for name in first if first[name] != last[name])
        other = (
            ""
            if request.contrast
            else f", or give --contrast {quote(name)}={last[name]},{first[name]}"
        )
        raise DataError(
            f"a sensitivity analysis follows one number, and {query.text} has {len(chosen)}\n"
            f"  help: write {quote(name)}={last[name]} in the query{other}"
        )
    return dict(zip(chosen[0], (1, -1), strict=False))
