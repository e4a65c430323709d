"""The one number that a sensitivity analysis follows: a cell, or two cells' difference."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.frequencies import Frequencies
from recoverable.commands.estimate.regressions import Regressions
from recoverable.commands.sensitivity.departure import Departure, Subgroup, uncut
from recoverable.data.sample import Range, Sample
from recoverable.kernel.bits import Nodes
from recoverable.kernel.dag import compile_model
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.one_step.functional import Function, Regression, in_order, total
from recoverable.statistics.one_step.influence import influence
from recoverable.statistics.request import Options, Request, silent
from recoverable.statistics.scores import LinearEstimate, combined, interval
from recoverable.support.errors import DataError


class Estimand:
    """`baseline` is what `estimate` gives for it, by the formula of `answer`."""

    def __init__(self, answer: Answer, sample: Sample, options: Options, departure: Departure):
        if options.terms == "strata":
            raise DataError("a departure is fitted by regressions, so leave out --terms strata")
        query = self.query = answer.query
        self.level = options.level
        contrast = options.contrast or usual_contrast(query, sample, departure)
        request = Request(answer.model, query, sample, replace(options, contrast=contrast))
        self._request, self._signs = request, _chosen_cells(request, departure)
        fitted, counted = _methods(answer, request)
        self._estimator = estimator = fitted.estimator
        self.answer, self.sample, self.values = estimator.answer, estimator.sample, estimator.values
        self.dag = compile_model(answer.model)
        self.signed_cells = [(request.cells[place], sign) for place, sign in self._signs.items()]
        self.has_cut_condition = self.answer.query != query
        if any(estimator.regions[place] for place in self._signs):
            raise DataError(
                f"{query.text} has no estimate to depart from, as it needs rows that nobody has\n"
                "  help: `recoverable estimate` names them, and gives bounds"
            )
        signs, values = list(self._signs.values()), (counted or fitted).estimates[[*self._signs]]
        if counted:
            errors = self.plainly(self.function())
        else:
            errors = combined(signs, [one for i in self._signs if (one := estimator.estimates[i])])
        self.baseline = replace(errors, value=float(values @ signs))

    @property
    def cells(self) -> tuple[dict[str, str], ...]:
        return tuple([self._request.labels[place] for place in self._signs])

    @property
    def label(self) -> str:
        request, query = self._request, self.query
        first, *second = self.cells
        outcome = ", ".join(f"{quote(name)}={first[name]}" for name in query.of if name in first)
        if request.contrast:
            name, whole = (
                request.contrast[0],
                f"P({outcome})" if outcome else f"E[{listed(query.of)}]",
            )
            return f"{whole}, {quote(name)}={first[name]} minus {second[0][name]}"
        if query.values.keys() >= first.keys():
            return query.text
        return f"{query.text} at {outcome}" if request.conditions else f"P({outcome})"

    @property
    def is_difference(self) -> bool:
        return len(self._signs) > 1

    @property
    def arms(self) -> tuple[Subgroup, ...]:
        """The two classes that are compared, if they are classes."""
        if not (contrast := self._request.contrast) or is_number(uncut(self.sample, contrast[0])):
            return ()
        name, *codes = contrast
        return tuple(
            [Subgroup(name, code, self.sample.columns[name].level(code)) for code in codes]
        )

    def function(self, indicators: Collection[str] = ()) -> Function:
        functions = self._estimator.functions
        return total([functions[place] * sign for place, sign in self._signs.items()])

    def plainly(self, function: Function) -> LinearEstimate:
        """With no control variates, and no allowance for unseen events: `baseline` has those."""
        found = influence(function, self.values, starts=False).of(self.sample)
        return replace(found, unseen_events=np.zeros(2))

    def interval(self, estimate: LinearEstimate) -> Range:
        is_probability = self._request.is_probability and not self.is_difference
        low, high = interval(self.sample, estimate, self.level, (0, 1) if is_probability else None)
        return self.within_limits(low), self.within_limits(high)

    def within_limits(self, value: float) -> float:
        least = -1.0 if self.is_difference else 0.0
        return min(max(value, least), 1.0) if self._request.is_probability else value

    def spread(self, name: str) -> float:
        """The standard deviation of what is seen of a number."""
        seen = self.sample.seen([name])
        numbers, counts = uncut(self.sample, name).values[seen], self.sample.counts[seen]
        return float(np.sqrt(np.cov(numbers, aweights=counts, ddof=0))) or 1.0

    @cached_property
    def variables(self) -> Nodes:
        """Those that the estimator reads."""
        names = {name for one in self._regressions for name in _read_by(one)}
        names.update(*[one.response.arguments for one in self._regressions])
        return self._variables(names)

    def is_condition(self, name: str) -> bool:
        return any(name in _read_by(one) for one in self._regressions)

    def conditions_of(self, name: str) -> Nodes:
        """What an outcome is regressed on in unweighted rows; nothing for any other variable."""
        own = [one for one in self._regressions if name in one.response.arguments]
        if self.is_condition(name) or any(one.weight.is_fitted for one in own):
            return 0
        return self._variables({condition for one in own for condition in _read_by(one)})

    @cached_property
    def _regressions(self) -> list[Regression]:
        return [part for part in in_order(self.function()) if isinstance(part, Regression)]

    def _variables(self, names: set[str]) -> Nodes:
        return self.dag.nodes(names & self.dag.index.keys()) & ~self.dag.indicators


def _methods(answer: Answer, request: Request) -> tuple[Regressions, Frequencies | None]:
    """If `estimate` counts, its counts too, and regressions on the very same formula: under a
    departure, two formulas no longer estimate the same number.
    """
    usual, options = Regressions(answer, request), request.options
    is_default = options.terms == "auto" and not options.learner
    if is_default and (counted := Frequencies.if_well_filled(answer, request, silent)):
        if usual.estimator.answer.formula == counted.answer.formula:
            return usual, counted
        plain = Regressions(answer, request, sharpen=False)
        if plain.estimator.answer.formula == counted.answer.formula:
            return plain, counted
    return usual, None


def _read_by(regression: Regression) -> set[str]:
    return {*regression.given, *regression.weight.arguments}


def usual_contrast(
    query: Query, sample: Sample, departure: Departure | None = None
) -> tuple[str, str, str] | None:
    """Of two arms: the second less the first, unless the options single one out."""
    free = [name for name in query.do + query.given if name not in query.values]
    if len(free) != 1 or sample.size(free[0]) != 2:
        return None
    name, (second, first) = free[0], sample.levels(free[0])
    if departure:
        only = None if departure.is_grid else departure.groups[0]
        if departure.reference == (name, 1, first) or only == (name, 0, second):
            return name, second, first
    return name, first, second


def _chosen_cells(request: Request, departure: Departure) -> dict[int, int]:
    """Their signs. Of an outcome's levels, the one that departs counts, or else the last."""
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
