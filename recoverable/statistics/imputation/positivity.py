"""Regions in which a variable is never seen, where imputing it would be pure extrapolation."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from recoverable.data.sample import Sample
from recoverable.graph.separation import separated
from recoverable.kernel.bits import members
from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Model
from recoverable.statistics.one_step.functional import Equals, Function, Prediction, Regression
from recoverable.statistics.one_step.positivity import describe, empty_regions
from recoverable.statistics.one_step.values import Values


def never_together(sample: Sample) -> Callable[[str, str], bool]:
    """Return a test of whether no row shows both of two variables."""
    shown = cache(lambda name: np.packbits(sample.seen([name])))
    return lambda one, other: not (shown(one) & shown(other)).any()


def unseen_region(model: Model, sample: Sample, names: Iterable[str]) -> str | None:
    """Return, in words, a region of the causes of some name's blank where nobody shows that name.

    A cause counts only if it tells something of the value, and only in the rows that show it.
    """
    dag, values = compile_model(model), Values(sample)
    for name in names:
        if name not in model.indicator_of or sample.seen([name]).all():
            continue
        bit, indicator = dag.nodes([name]), model.indicator_of[name]
        causes = dag.parents[dag.index[indicator]] & dag.nodes(model.variables) & ~bit
        telling = [
            c for c in members(causes) if not separated(dag, bit, 1 << c, causes & ~(1 << c))
        ]
        is_forced = any(rule.then.node == indicator for rule in model.forced)
        whole = [dag.names[cause] for cause in telling if not dag.partly >> cause & 1]
        groups = [whole, *[[dag.names[cause]] for cause in telling if dag.partly >> cause & 1]]
        for given in filter(None, groups if not is_forced else ()):
            seen: Function = Equals(indicator, 0)
            for cause in given:
                seen = (
                    seen * Equals(model.indicator_of[cause], 0)
                    if cause in model.indicator_of
                    else seen
                )
            fit = Prediction(Regression(seen, seen, tuple(given), False))
            for region in empty_regions(fit, [(fit, sample.seen(given))], values, {}):
                return describe(model, region.levels(sample))
    return None
