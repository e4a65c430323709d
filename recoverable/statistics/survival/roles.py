"""Which covariates a survival curve is adjusted for, and what each regression needs of them."""

from collections.abc import Iterator

from recoverable.data.sample import Sample
from recoverable.graph.separation import separated
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.recover.product_limit import separators
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.survival.adjusted import Roles

_EVENTS_A_COEFFICIENT = 10  # the usual rule for a hazard's covariates


class Adjustments:
    """The sets that make a query about a censored time an adjustment for baseline covariates."""

    def __init__(self, model: Model, query: Query, ignores_loss: bool = False) -> None:
        self._model, self._query, self._ignores_loss = model, query, ignores_loss
        self._dag = dag = compile_model(model)
        self._time = dag.nodes(query.of)
        self._loss = dag.nodes([model.indicator_of[query.of[0]]])
        self._do, self._given = dag.nodes(query.do), dag.nodes(query.given)

    def best(self, sample: Sample, events: float) -> Roles | None:
        """Return the first valid set, with what else predicts the event, for precision."""
        for covariates in self._candidates():
            if self._is_valid(covariates):
                return self.roles(self._sharpened(covariates, sample, events))
        return None

    def roles(self, covariates: Nodes) -> Roles:
        """Return which of the covariates each regression needs."""
        named, known = self._dag.named, covariates | self._given
        return Roles(
            named(self._do) + named(known),
            named(self._needed(self._loss, known | self._do)) * (not self._ignores_loss),
            named(self._needed(self._do, known)),
            named(covariates),
        )

    def is_random_part(self, roles: Roles, is_complete: bool = False) -> bool:
        """Say whether the selected rows that show these covariates are as good as all the rows.

        In a table that `is_complete`, every row shows them.
        """
        dag, used = self._dag, self._dag.nodes(roles.events)
        gates = dag.selection | (0 if is_complete else dag.implying(dag.indicators_for(used)))
        fixed = self._given & ~dag.nodes(self._query.subgroups + self._query.classes)
        fixed |= self._do * (not roles.treatment)
        return separated(dag, gates, (used | self._time | self._loss) & ~fixed, fixed & ~gates)

    def allows_bounds(self) -> bool:
        """Say whether every row is there, with conditions that the treatment does not affect."""
        dag = self._dag
        return bool(self._do) and not (
            dag.selection or self._given & (dag.partly | dag.descendants(self._do))
        )

    def for_loss_alone(self) -> Roles | None:
        """Return fully observed covariates given which the loss is by chance, under any do()."""
        dag = self._dag
        causes = dag.parents_outside(self._loss)
        if causes & (dag.hidden | dag.partly) or not separated(
            dag, self._loss, self._time | dag.selection, causes | self._do & ~dag.partly
        ):
            return None
        predictors = dag.parents_outside(self._time) & ~(dag.hidden | dag.partly)
        return Roles(dag.named(causes | predictors), dag.named(causes), ())

    def _candidates(self) -> Iterator[Nodes]:
        for names in separators(self._model, self._query, self._query.of[0]):
            yield self._dag.nodes(names)

    def _is_valid(self, covariates: Nodes) -> bool:
        dag, time, do = self._dag, self._time, self._do
        known = covariates | self._given
        return (
            not known & dag.descendants(do)
            and separated(dag, time, do, known, no_out=do)
            and (self._ignores_loss or separated(dag, time, self._loss, known | do))
        )

    def _sharpened(self, covariates: Nodes, sample: Sample, events: float) -> Nodes:
        """Only the contrast of treatments gains enough to give up a plain Kaplan-Meier curve."""
        dag, room = self._dag, events / _EVENTS_A_COEFFICIENT - covariates.bit_count()
        free = dag.parents_outside(self._time) & ~(covariates | self._do | self._given)
        free &= ~(dag.hidden | dag.partly | dag.indicators)
        for node in members(free) if self._do and not dag.selection else ():
            column = sample.columns[dag.names[node]]
            cost = 1 if is_number(column.uncut or column) else column.size - 1
            if cost <= room and self._is_valid(covariates | 1 << node):
                covariates, room = covariates | 1 << node, room - cost
        return covariates

    def _needed(self, target: Nodes, among: Nodes) -> Nodes:
        """Return those of `among` that tell something of `target` beyond the others."""
        for node in members(among):
            if separated(self._dag, target, 1 << node, among ^ 1 << node):
                among ^= 1 << node
        return among
