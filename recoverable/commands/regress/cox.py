"""Cox's regression of a censored time, where the graph makes its censoring independent."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recoverable.commands.facts.censoring import censoring_fact
from recoverable.commands.regress import glm
from recoverable.commands.regress.analysis import Analysis
from recoverable.commands.regress.equations import Equations
from recoverable.commands.regress.glm import Family
from recoverable.commands.regress.method import Plan
from recoverable.commands.regress.results import Coefficients
from recoverable.commands.regress.specification import Specification
from recoverable.data.reading.times import outcomes
from recoverable.data.sample import Codes, Floats, Mask, Sample
from recoverable.decide import check
from recoverable.graph.paths import minimal_separator, open_path, path_text
from recoverable.kernel.dag import compile_model
from recoverable.language.writer import query_text
from recoverable.model.censoring import as_columns
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote
from recoverable.model.query import Query
from recoverable.statistics.survival.cox import DivergesError, RiskSets
from recoverable.support.errors import DataError, ModelError
from recoverable.support.progress import Progress


def check_times_of(model: Model, specification: Specification, family: Family | None) -> None:
    """Refuse a formula that uses a censored time in any other way than the model declares."""
    survival = specification.survival
    for time, (status, _) in model.censored.items():
        misused = (
            specification.predictors if survival and survival.time == time else specification.names
        )
        if not {time, status}.isdisjoint(misused):
            raise ModelError(
                f"{quote(time)} is a censored time, and no ordinary number",
                f"it can only be the outcome, as in Surv({time}, {status}) ~ ...",
            )
    if survival is None:
        return
    time, status, cause, censoring = survival
    if time not in model.censored or model.censored[time].status != status:
        raise ModelError(
            f"the model does not say that {quote(status)} censors {quote(time)}",
            f"it needs a line such as: censored {quote(time)} when {quote(status)}=0",
        )
    if cause == model.censored[time].value:
        raise ModelError(f"{quote(status)} == {cause} marks the censoring", "name an event's cause")
    if censoring not in (None, value := model.censored[time].value):
        hint = f"write Surv({time}, {status}) for any event, or {status} == 2 for one cause"
        raise ModelError(f"the censored rows have {quote(status)}={value}, not {censoring}", hint)
    if family:
        raise ModelError(f"Surv( ) asks for Cox's model, and not a {family} one", "drop --family")
    if not specification.terms:
        raise ModelError(
            "Cox's model needs a term", f"`estimate` gives the curve, P({quote(time)})"
        )


@dataclass(frozen=True)
class HazardEquations(Equations):
    """The score of the partial likelihood. The outcome in `data` is the time."""

    is_event: Mask
    strata: Codes | None

    @cached_property
    def _risk_sets(self) -> RiskSets:
        return RiskSets(self.data.outcome, self.is_event, self.sample.cases[self.rows], self.strata)

    def _solve(self, weights: Floats, start: Floats | None = None) -> Floats:
        try:
            return self._risk_sets.fit(self.data.design, weights, self.data.offset, start)
        except DivergesError as error:
            raise DataError(
                f"{self.terms[error.column]} has no finite coefficient: in some group of the rows "
                "nobody has the event, or everyone has it first, or the term is constant among "
                "those at risk\n  help: merge rare classes, or leave out a term"
            ) from None

    def _scores(self, coefficients: Floats, weights: Floats) -> Floats:
        scores = np.zeros((len(coefficients), len(self.sample)))
        own = self._risk_sets.scores(self.data.design, weights, self.data.offset, coefficients)
        scores[:, self.rows] = own.T
        return scores


class CoxAnalysis(Analysis):
    """The recorded time and status are the outcome, and their blanks and selection are handled as
    any regression's. The hazard that they give is the true one if the predictors separate the time
    from its loss.
    """

    def __init__(
        self, model: Model, sample: Sample, specification: Specification, timeout: float
    ) -> None:
        super().__init__(as_columns(model), sample, specification, Family.COX, timeout)
        assert specification.survival
        self._censored, (self._time, _, self._cause, _) = model, specification.survival

    def coefficients(self, level: float, seed: int, progress: Progress) -> Coefficients:
        """Return the log hazard ratios; or none, with the reason, if the loss would bias them."""
        model, specification, sample = self._censored, self._specification, self._sample
        events = sample.cases @ outcomes(model, sample, self._time, self._cause)[2]
        if (fault := self._dependent_loss()) is None:
            found = super().coefficients(level, seed, progress)
            note = f"There are {events:,.0f} events. Ties are Efron's, and the variance is robust."
            return replace(found, notes=[*found.notes, *[note] * bool(found.plan.method)])
        of, given = (self._time,), tuple(specification.predictors)
        plan = Plan(None, check(model, Query(query_text(of, given), of, given), self._timeout))
        return Coefficients(
            specification.text,
            Family.COX,
            specification.outcome_text,
            plan,
            self._terms(plan, None, level),
            float(sample.cases.sum()),
            float(sample.cases @ sample.seen(specification.names)),
            level,
            None,
            [fault],
            sample.notes,
        )

    def _dependent_loss(self) -> str | None:
        """Return how the loss depends on the time, given the predictors, and what would help."""
        model, dag = self._censored, compile_model(self._censored)
        time, loss = dag.nodes([self._time]), dag.nodes([model.indicator_of[self._time]])
        given = dag.nodes(self._specification.predictors)
        if not (path := open_path(dag, time, loss, given)):
            return None
        others = dag.nodes(model.variables) & ~dag.nodes(model.censored) & ~dag.descendants(time)
        enough = minimal_separator(dag, time, loss, others, given)
        remedy = "`estimate` gives bounds on a risk"
        if enough is not None or censoring_fact(model, self._time).given is not None:
            remedy = "`estimate` gives risks and curves that allow for it"
        if enough is not None:
            remedy = f"Add {listed(dag.named(enough & ~given))} to the formula; or {remedy}"
        return (
            "No coefficient is given: the censoring depends on the time, as "
            f"{path_text(dag, path)} is open. {remedy}."
        )

    def _equations(self, sample: Sample, weights: Floats | None = None) -> HazardEquations:
        plain = super()._equations(sample, weights)
        is_event = outcomes(self._censored, sample, self._time, self._cause)[2][plain.rows]
        names = self._specification.strata
        strata = sample.groups(names)[0][plain.rows] if names else None
        return HazardEquations(**vars(plain), is_event=is_event, strata=strata)

    def _require_estimable(self, equations: Equations) -> None:
        assert isinstance(equations, HazardEquations)
        if not equations.is_event.any():
            raise DataError("nobody has the event, among the rows that show every variable")
        data, ones = equations.data, np.ones(len(equations.rows))
        # The baseline hazard stands where an intercept would, and any outcome serves the check.
        wider = data._replace(outcome=ones.cumsum(), design=np.column_stack([ones, data.design]))
        glm.require_estimable(Family.LINEAR, wider, ["the baseline", *equations.terms], self._time)
