"""Weights under which the rows that show some variables stand for everyone."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from sympy import Expr

from recoverable.data.sample import Floats, Sample
from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Model
from recoverable.model.names import listed
from recoverable.statistics.one_step.compiler import Compiler, NeedsDensityError
from recoverable.statistics.one_step.formulas import joint_formulas
from recoverable.statistics.one_step.functional import Computed, Prediction, in_order, mean
from recoverable.statistics.one_step.observed import stacked
from recoverable.statistics.one_step.positivity import describe, empty_regions
from recoverable.statistics.one_step.values import Fits, NoRowsError, Values
from recoverable.support.errors import DataError


class NoWeightsError(DataError):
    """`why` is None if there is no formula, and otherwise says what is wrong with it."""

    def __init__(self, names: Iterable[str], why: str | None) -> None:
        self.why = why
        why = why or "no formula was found for it"
        super().__init__(f"no weights give the joint of {listed(sorted(names))}: {why}")


class Reweighting:
    """Under `weight` the rows have `formula` as their law of `names`.

    It is the first of `formulas` that the sample can serve: by default, those of the joint.
    """

    formula: Expr

    def __init__(
        self,
        model: Model,
        sample: Sample,
        names: Iterable[str],
        timeout: float = 10,
        fits: Fits | None = None,
        formulas: Iterable[Expr] | None = None,
    ) -> None:
        dag, self.names, self._sample = compile_model(model), frozenset(names), sample
        why = None
        for formula in formulas or joint_formulas(model, dag.nodes(self.names), timeout):
            self.formula, self.values = formula, Values(stacked(dag, sample), fits)
            try:
                self.weight = Compiler(dag, sample, formula).weights(self.names)
                if not (why := self._lacking(model)):
                    return
            except NeedsDensityError:
                why = "its formula cannot be written as weights"
            except NoRowsError:
                why = "its formula needs rows that the table lacks"
        raise NoWeightsError(self.names, why)

    @property
    def is_on_the_sample(self) -> bool:
        """False where the weighted rows are those of a population table."""
        return not self.values.rows(self.weight)[len(self._sample) :].any()

    @cached_property
    def weights(self) -> Floats:
        """For each row of the sample. They keep its total weight."""
        if not self.is_on_the_sample:
            raise NoWeightsError(self.names, "its formula rests on the population's own rows")
        found = np.maximum(self.values.rows(self.weight)[: len(self._sample)], 0)
        scaled: Floats = found * (self._sample.counts.sum() / (self._sample.counts @ found))
        return scaled

    def _lacking(self, model: Model) -> str | None:
        anything = mean(Computed(lambda sample: np.zeros(len(sample)), self.names), self.weight)
        self.values[anything]  # fits every propensity
        everywhere = np.ones(1, bool)
        demands = [(p, everywhere) for p in in_order(self.weight) if isinstance(p, Prediction)]
        for region in empty_regions(anything, demands, self.values, {}):
            return f"no row has {describe(model, region.levels(self.values.sample))}"
        return None
