"""Use the rows that a formula leaves out, by control variates.

Where the graph makes an indicator independent of the other variables given its causes, the
difference between being seen and the chance of it has mean zero against any function of them. The
best function is the score that the row would have had (Robins, Rotnitzky and Zhao 1994). A guess
at the blank gives nearly that, and a bad guess costs precision but brings no bias.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from recoverable.data.sample import MISSING, Codes, Column, Floats
from recoverable.graph.separation import separated
from recoverable.kernel import observable
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Model
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.one_step.forms import markov_pillow
from recoverable.statistics.one_step.functional import (
    Computed,
    Equals,
    Function,
    Regression,
    chance,
    in_order,
    mean,
)
from recoverable.statistics.one_step.influence import Influence, influence, scores_elsewhere
from recoverable.statistics.one_step.observed import rows_of
from recoverable.statistics.one_step.values import Values
from recoverable.statistics.variance import covariance

_MOST_WORK = 6e6  # rows times variables, over all the indicators
_MOST_CLASSES = 4
_LEAST_BLANKS = 10


class ControlVariate(NamedTuple):
    """A function whose mean is zero if the graph has all the causes of the `indicator`."""

    indicator: str
    amount: float
    function: Function
    influence: Influence


class Augmentation:
    """For estimates that use the same variables as `function`."""

    def __init__(
        self, model: Model, values: Values, function: Function, is_on: bool = True
    ) -> None:
        dag, sample = compile_model(model), values.sample
        used = {
            name
            for part in in_order(function)
            for name in (part.given if isinstance(part, Regression) else part.arguments)
        }
        nodes = dag.nodes(used & dag.index.keys())
        blanks = {
            m: sample.cases @ (sample.codes(dag.names[m]) == 1)
            for m in members(nodes & dag.indicators)
        }
        found = [
            _control(model, values, m, nodes)
            for m in sorted(blanks, key=lambda m: -blanks[m])
            if is_on and not dag.sources and blanks[m] >= _LEAST_BLANKS
        ]
        self._controls = [one for one in found if one][
            : int(_MOST_WORK / len(sample) / max(len(used), 1))
        ]
        self._values = values

    def __call__(self, plain: Influence) -> Influence:
        value, scores = plain.value, plain.scores
        for control in self.controls(plain):
            value -= control.amount * control.influence.value
            scores = scores - control.amount * control.influence.scores
        return replace(plain, value=value, scores=scores)

    def controls(self, plain: Influence) -> list[ControlVariate]:
        """Each in the amount that leaves the least variance, within reason."""
        if not self._controls or not plain.scores.any():
            return []
        functions = [control.function(plain) for control in self._controls]
        found = [influence(function, self._values) for function in functions]
        scores = np.stack([one.scores for one in [*found, plain]], axis=1)
        spread = covariance(self._values.sample, scores)
        amounts = np.clip(np.linalg.lstsq(spread[:-1, :-1], spread[:-1, -1], 1e-8)[0], 0, 1.2)
        indicators = [control.indicator for control in self._controls]
        return list(map(ControlVariate, indicators, amounts.tolist(), functions, found))


class _Surprise:
    """An indicator less its chance, which `function` multiplies by the score at stake."""

    def __init__(
        self,
        values: Values,
        indicator: str,
        hidden: str,
        rows: Function,
        causes: tuple[str, ...],
        others: tuple[str, ...],
    ) -> None:
        self._values, self.indicator, self._hidden = values, indicator, hidden
        self._rows, self._causes, self._others = rows, causes, others

    def function(self, plain: Influence) -> Function:
        gain = np.zeros(len(plain.scores))
        for share, values in self._guesses:
            gain += share * scores_elsewhere(plain.representers, values)
        seen = Equals(self.indicator, 0)
        surprise = seen - chance(seen, self._rows, self._causes)
        response = Computed(lambda _: gain, frozenset(self._others)) * surprise
        scale = float(self._values.sample.counts @ self._values.rows(self._rows))
        return mean(response, self._rows) * scale

    @cached_property
    def _guesses(self) -> list[tuple[Floats | float, Values]]:
        """The rows as if the variable were seen in all, at likely values, and as if in none."""
        values, length = self._values, len(self._values.sample)
        column = values.sample.columns[self._hidden]
        weight = values.rows(self._rows) * (column.codes != MISSING)

        def guess(response: Floats, logistic: bool) -> Floats:
            return values.fits.auxiliary(
                values.predictors, self._others, response, weight, logistic
            ).held_out

        def filled(codes: Codes, is_blank: bool = False, **more: Any) -> Values:
            blank = Column.indicator(np.full(length, is_blank))
            return values.with_columns(
                {self._hidden: replace(column, codes=codes, **more), self.indicator: blank}
            )

        found: list[tuple[Floats | float, Values]] = [
            (-1.0, filled(np.full(length, MISSING), True))
        ]
        if is_number(column):
            return [
                *found,
                (
                    1.0,
                    filled(np.arange(length), numbers=guess(np.nan_to_num(column.values), False)),
                ),
            ]
        common = np.argsort(
            -np.bincount(column.codes + 1, minlength=column.size + 1)[1:], kind="stable"
        )[:_MOST_CLASSES]
        shares = [guess((column.codes == code) * 1.0, True) for code in common[1:]]
        shares.insert(0, 1 - sum(shares, np.zeros(length)))
        return found + [
            (share, filled(np.full(length, code)))
            for share, code in zip(shares, common, strict=True)
        ]


def _control(model: Model, values: Values, node: int, used: Nodes) -> _Surprise | None:
    dag, bit = compile_model(model), 1 << node
    hidden, causes = dag.masked_by[node] & used, markov_pillow(dag, node)
    if hidden.bit_count() != 1 or values.sample.columns[dag.named(hidden)[0]].uncut:
        return None
    gates = dag.implying(observable.gates(dag, causes) | causes & dag.indicators & used)
    others = (used | observable.gates(dag, used & ~hidden)) & ~(hidden | bit)
    if (gates | others) & dag.descendants(bit) or not separated(
        dag, bit, others & ~(causes | gates), causes | gates
    ):
        return None
    rows = rows_of(dag, 0, gates)
    if not (values.rows(rows) * (values.sample.codes(dag.names[node]) == 0)).any():
        return None
    return _Surprise(
        values,
        dag.names[node],
        dag.named(hidden)[0],
        rows,
        dag.named(causes & ~gates),
        dag.named(others & ~gates),
    )
