"""Departures that change what is predicted for those who leave, and so need no weights.

A shift adds to their outcome. Under a reference arm (Carpenter, Roger and Kenward 2013), those who
*copy* it are predicted by its regressions, from all that they showed. Those who *jump* keep only
how far they stood from their own arm's mean, and carry that on around the reference arm's.
"""

from collections.abc import Callable, Sequence
from typing import Self

from recoverable.commands.sensitivity.curve import DialCurve
from recoverable.commands.sensitivity.departure import Subgroup
from recoverable.commands.sensitivity.estimand import Estimand
from recoverable.kernel.bits import Nodes
from recoverable.kernel.errors import Refused
from recoverable.kernel.proof import prove_formula
from recoverable.statistics.one_step.estimator import Cell
from recoverable.statistics.one_step.forms import Forms, Stage
from recoverable.statistics.one_step.functional import (
    ONE,
    ZERO,
    Equals,
    Function,
    Measurement,
    mean,
    setting,
    total,
)
from recoverable.statistics.one_step.observed import rows_of
from recoverable.statistics.scores import LinearEstimate
from recoverable.support.errors import DataError


class Leavers:
    """The query as a chain of regressions on the whole past, in the order of time."""

    def __init__(self, estimand: Estimand, stages: Sequence[Stage], first_blank: bool) -> None:
        self._estimand, self._stages, self._dag = estimand, stages, estimand.dag
        own = self._dag.indicators_for(stages[-1].head)
        leaving = own if first_blank else self._dag.implying(own)
        before = [Stage(0, 0, 0, 0), *stages]
        self._exits = [s.gates & leaving & ~b.gates for s, b in zip(stages, before, strict=False)]
        self._terms = [(s.treated, s.gates & ~leaving, self._table(s)) for s in stages]

    @classmethod
    def of(cls, estimand: Estimand, first_blank: bool = False) -> Self | None:
        """None unless the outcome comes last in such a chain."""
        dag, query = estimand.dag, estimand.query
        target = dag.target(query)
        if len(query.of) > 1 or estimand.is_condition(query.of[0]) or estimand.has_cut_condition:
            return None
        forms, stages = Forms(dag, target), list[Stage]()
        past = Stage(0, target.given, 0, 0)
        for head, _, treated, gates in reversed(forms.chain(estimand.variables) or ()):
            past = Stage(head, past.given | past.head, past.treated | treated, past.gates | gates)
            stages.append(past)
        try:
            if stages:
                prove_formula(dag, target, forms.formula(stages[::-1]))
        except Refused:
            return None
        found = cls(estimand, stages, first_blank) if stages else None
        return found if found and found._leaves_alone() else None

    def like(self, name: str) -> tuple[str, ...]:
        return self._given(len(self._stages) - 1)

    def can_tell(self, group: Subgroup | None) -> bool:
        """Whether those who leave have shown their group."""
        if group is None or group.name in self._estimand.query.do:
            return True
        first = next((k for k, exits in enumerate(self._exits) if exits), -1)
        return group.name in self._given(first % len(self._stages))

    def reached(self, group: Subgroup | None, points: Sequence[float]) -> list[float]:
        return list(points)

    def curve(self, group: Subgroup | None) -> DialCurve:
        """Each unit of shift adds the share that is missing and in the group."""

        def share(cell: Cell) -> Function:
            gain = ONE if group is None else self._at(Equals(group.name, group.code), cell)
            return ZERO if gain == ZERO else self._average(lambda _: gain, cell)

        return DialCurve.straight(self._change(share))

    def following(self, reference: Subgroup, assumption: str) -> LinearEstimate:
        """The change if those who leave any other arm follow this one."""
        arm = self._dag.nodes([reference.name])
        visits = [k for k, s in enumerate(self._stages) if s.head & self._dag.descendants(arm)]
        exits = [k for k, exits in enumerate(self._exits) if exits]
        if not visits or any(not self._told(k) & arm for k in exits):
            raise DataError(
                f"--reference: people must be in an arm of {reference.name} to leave it"
            )

        def gain(cell: Cell) -> Function:
            if cell[reference.name] == reference.code:
                return ZERO
            own, other = {reference.name: cell[reference.name]}, {reference.name: reference.code}
            predictions = self._carried(self._outcome(cell), len(self._stages), cell, arm)

            def after_leaving(k: int) -> Function:
                copied = setting(predictions[k], other)
                difference = copied - setting(predictions[k], own)
                if assumption == "copy" or k <= visits[0]:
                    return difference
                arms_mean = self._carried(copied, k, cell, arm)[visits[0]]
                return difference - setting(arms_mean, own) + setting(arms_mean, other)

            return self._average(
                after_leaving, cell, Equals(reference.name, int(own[reference.name]))
            )

        return self._change(gain)

    def _change(self, in_cell: Callable[[Cell], Function]) -> LinearEstimate:
        parts = [in_cell(cell) * sign for cell, sign in self._estimand.signed_cells]
        return self._estimand.plainly(total(parts))

    def _average(
        self, gain: Callable[[int], Function], cell: Cell, arm: Function = ONE
    ) -> Function:
        """The cell's mean of `gain(k)` in those who leave at stage k, and of 0 in all others.

        Who leaves is seen in everyone, so stages that differ only by leaving need no regression.
        """
        found: Function = ZERO
        for k in reversed(range(len(self._stages))):
            if exits := self._exits[k]:
                stays = rows_of(self._dag, 0, exits)
                found = stays * found + (ONE - stays) * gain(k)
            if k == 0 or self._terms[k] != self._terms[k - 1]:
                rows, given = self._rows(k, exits), self._given(k)
                if arm.arguments <= set(given):
                    rows, given = rows * arm, tuple(set(given) - arm.arguments)
                found = self._at(mean(found, rows, given), cell)
        return found

    def _carried(self, response: Function, end: int, cell: Cell, free: Nodes) -> list[Function]:
        """What each stage before `end` predicts of `response`, with the `free` names left unset."""
        predictions: list[Function] = []
        cell = {name: value for name, value in cell.items() if not self._dag.nodes([name]) & free}
        for k in reversed(range(end)):
            response = self._at(mean(response, self._rows(k), self._given(k)), cell)
            predictions.insert(0, response)
        return predictions

    def _outcome(self, cell: Cell) -> Function:
        name = self._estimand.query.of[0]
        return Measurement(name) if self._estimand.query.mean else Equals(name, int(cell[name]))

    def _at(self, function: Function, cell: Cell) -> Function:
        query = self._estimand.query
        return setting(function, {n: v for n, v in cell.items() if n in query.do + query.given})

    def _told(self, k: int) -> Nodes:
        return self._stages[k].given | self._stages[k].treated

    def _given(self, k: int) -> tuple[str, ...]:
        return self._dag.named(self._told(k))

    def _rows(self, k: int, exits: Nodes = 0) -> Function:
        return rows_of(self._dag, self._terms[k][2], self._stages[k].gates & ~exits)

    def _table(self, stage: Stage) -> int:
        nodes = stage.head | stage.given | stage.treated
        tables = enumerate(() if stage.gates else self._dag.population, 1)
        return next((place for place, table in tables if not nodes & ~table), 0)

    def _leaves_alone(self) -> bool:
        """No stage may hide its own conditions, or more than leaving does, from those who leave."""
        dag = self._dag
        return not any(
            dag.implied(exits) & (stage.gates & ~exits | dag.indicators_for(self._told(k)))
            for k, (stage, exits) in enumerate(zip(self._stages, self._exits, strict=True))
        )
