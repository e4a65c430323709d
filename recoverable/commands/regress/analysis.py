"""One regression on one sample: on imputed tables if the graph allows, and else on what it does."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from recoverable.commands.regress import glm
from recoverable.commands.regress.design import Design
from recoverable.commands.regress.distortion import with_distortion
from recoverable.commands.regress.equations import Equations
from recoverable.commands.regress.glm import Family
from recoverable.commands.regress.imputed import formula_features, pooled_coefficients
from recoverable.commands.regress.method import (
    Method,
    Plan,
    choose,
    given_the_others,
    licence_to_impute,
)
from recoverable.commands.regress.results import Coefficient, Coefficients
from recoverable.commands.regress.specification import Specification
from recoverable.data.sample import Floats, Sample
from recoverable.model.mgraph import Model
from recoverable.statistics.imputation.imputations import Imputations, people
from recoverable.statistics.imputation.licence import Licence, completed_model
from recoverable.statistics.imputation.pooling import Imputed
from recoverable.statistics.one_step.diagnostics import weight_note
from recoverable.statistics.one_step.reweighting import NoWeightsError, Reweighting
from recoverable.statistics.result import Result
from recoverable.statistics.scores import LinearEstimate, result_of
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress


class _UndefinedError(DataError):
    """The formula has no value at some draw, as log(Y - X) may not. The imputation model then
    disagrees with it, and to keep only the other draws would bias the coefficients.
    """


class Analysis:
    """With no `family`, an outcome with two classes gets a logistic regression."""

    def __init__(
        self,
        model: Model,
        sample: Sample,
        specification: Specification,
        family: Family | None,
        timeout: float,
    ) -> None:
        self._model, self._sample, self._timeout = model, sample, timeout
        self._specification, self.design = specification, Design(specification, sample)
        self._family = family or (Family.LOGISTIC if self.design.event else Family.LINEAR)

    def coefficients(self, level: float, seed: int, progress: Progress) -> Coefficients:
        """Return the coefficients by the first method that the graph and the data allow."""
        model, sample, specification = self._model, self._sample, self._specification
        progress("Solving", 0, None)
        licence, why, plan, result, imputed = None, None, None, None, None
        if rows := people(sample, len(specification.names)):
            licence, why = licence_to_impute(model, rows, specification, self._timeout)
        if rows and licence and not self._needs_only_weights(licence, rows):
            try:
                plan, result, imputed = self._by_imputation(licence, rows, seed, progress)
            except _UndefinedError:
                why = "Nothing is imputed, since the formula is undefined in some imputed rows."
        if plan is None:
            plan = self._plan(model, sample)
            self._require_estimable(self._equations(sample))
            if plan.method:
                result = result_of(sample, *self._solved(plan, sample)[1]())
        return Coefficients(
            specification.text,
            self._family,
            self.design.event or specification.outcome_text,
            plan,
            self._terms(plan, result, level),
            float(sample.cases.sum()),
            float(sample.cases @ sample.seen(specification.names)),
            level,
            imputed,
            list(filter(None, [why, _weight_note(plan, rows if imputed and rows else sample)])),
            sample.notes,
        )

    def on_completed(self, model: Model, tables: Sample) -> Sequence[LinearEstimate]:
        """Return the coefficients in imputed tables, whose model this is; none if it forbids."""
        plan = self._plan(model, tables)
        try:
            return self._solved(plan, tables)[1]() if plan.method else ()
        except _UndefinedError:  # as where a shift takes a logarithm's argument below zero
            return ()

    def weights(self) -> Floats:
        """Return the weights under which the complete rows stand for everyone."""
        model, sample, names = self._model, self._sample, self._specification.names
        if model.selection is None and sample.seen(names).all():
            return np.ones(len(sample))
        try:
            return Reweighting(model, sample, names, self._timeout).weights
        except NoWeightsError as error:
            raise DataError(f"--save-weights: {error}") from None

    def _left_to_weights(self, licence: Licence, rows: Sample) -> str | None:
        """Return a Poisson regression's outcome, if it has blanks.

        The coefficients lean on the largest means. Where few rows show those, draws rest on the
        model's curves, and the intervals would be too narrow.
        """
        outcome, *others = self._specification.outcomes
        is_left = self._family is Family.POISSON and not licence.shown and not others
        return outcome if is_left and not rows.seen([outcome]).all() else None

    def _needs_only_weights(self, licence: Licence, rows: Sample) -> bool:
        left = self._left_to_weights(licence, rows)
        if not left or not rows.seen({*licence.fillable} - {left}).all():
            return False
        return self._plan(self._model, self._sample).method is Method.WEIGHTING

    def _by_imputation(
        self, licence: Licence, rows: Sample, seed: int, progress: Progress
    ) -> tuple[Plan, Result | None, Imputed | None]:
        """Under selection, or with blanks left, each completed table needs a method of its own."""
        rows = rows.where(rows.seen(licence.shown)) if licence.shown else rows
        features = formula_features(self.design, licence, rows)
        imputations = Imputations(licence, rows, seed, features, progress)
        imputations.finish_if_huge()
        first = imputations.table(draw := imputations.draws(imputations.usual_count)[0])
        self._require_estimable(_defined(self._equations(first)))
        model = completed_model(self._model, licence, filled := {*licence.fillable})
        plan = Plan(
            Method.CONDITIONAL_IMPUTATION if licence.shown else Method.IMPUTATION, licence.answer
        )
        if model.selection and not licence.shown and not (plan := self._plan(model, first)).method:
            return plan, None, None
        left = self._left_to_weights(licence, rows)
        if left and len(imputations.fillers) > 1 and (own := given_the_others(self._model, left)):
            partial = completed_model(own, licence, others := filled - {left})
            weighted = self._plan(partial, imputations.table(draw, others))
            if weighted.method is Method.WEIGHTING:
                plan, model, filled = weighted, partial, others

        def solve(
            table: Sample, start: Floats | None
        ) -> tuple[Floats, Callable[[], Sequence[LinearEstimate]]]:
            own = plan
            if weighting := plan.reweighting:
                again = Reweighting(model, table, weighting.names, formulas=[weighting.formula])
                own = plan._replace(reweighting=again)
            return self._solved(own, table, start)

        pooled = pooled_coefficients(imputations, solve, filled)
        return plan, pooled.result, imputations.summary(pooled, filled)

    def _plan(self, model: Model, sample: Sample) -> Plan:
        outcome, *others = self._specification.outcomes
        column = sample.columns[outcome].uncut or sample.columns[outcome]
        is_event = not others and column.size == 2 and self._specification.is_outcome_apart
        has_odds = self._family is Family.LOGISTIC and is_event
        return choose(model, sample, self._specification, has_odds, self._timeout)

    def _equations(self, sample: Sample, weights: Floats | None = None) -> Equations:
        """Return those of the complete rows, or of the rows that have `weights`."""
        rows = np.flatnonzero(
            sample.seen(self._specification.names) if weights is None else weights
        )
        return Equations(
            self._family, sample, rows, self.design.of_rows(sample, rows), self.design.names
        )

    def _require_estimable(self, equations: Equations) -> None:
        outcome = self._specification.outcome_text
        glm.require_estimable(self._family, equations.data, self.design.names, outcome)

    def _solved(
        self, plan: Plan, sample: Sample, start: Floats | None = None
    ) -> tuple[Floats, Callable[[], Sequence[LinearEstimate]]]:
        """Return the coefficients, and a function that gives their scores."""
        if weighting := plan.reweighting:
            equations = self._equations(
                weighting.values.sample, weighting.values.rows(weighting.weight)
            )
            found = _defined(equations).weighted(weighting, self._specification.names, sample)
            return np.array([one.value for one in found]), lambda: found
        equations, count = _defined(self._equations(sample)), len(self.design.names)
        if plan.method is Method.ODDS_RATIOS:
            data, start = (
                with_distortion(equations.data, sample, equations.rows, plan.distorted),
                None,
            )
            more = ["the distortion"] * (data.design.shape[1] - count)
            equations = replace(equations, data=data, terms=[*equations.terms, *more])
        solution = equations.solution(start)
        return solution[:count], lambda: equations.estimates(solution)[:count]

    def _terms(self, plan: Plan, result: Result | None, level: float) -> list[Coefficient]:
        names = self.design.names
        found = (
            Coefficient.all_of(names, result, level) if result else list(map(Coefficient, names))
        )
        if plan.method is Method.ODDS_RATIOS:
            for place, variables in enumerate(self.design.variables):
                if set(variables) <= set(plan.distorted):
                    found[place] = Coefficient(names[place])
        with suppress(DataError):  # the complete rows may be too few for a fit of their own
            self._require_estimable(equations := self._equations(self._sample))
            plain = equations.solution().tolist()
            found = [replace(one, complete_rows=x) for one, x in zip(found, plain, strict=True)]
        return found


def _defined(equations: Equations) -> Equations:
    if not all(np.isfinite(part).all() for part in equations.data):
        raise _UndefinedError("the formula is infinite or undefined in some rows")
    return equations


def _weight_note(plan: Plan, sample: Sample) -> str | None:
    if plan.reweighting and not plan.reweighting.is_on_the_sample:
        return "The coefficients rest on the rows of the population table."
    return weight_note(sample, plan.reweighting.weights) if plan.reweighting else None
