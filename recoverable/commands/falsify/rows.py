"""The rows on which an implication is tested, and the weights that undo their selection."""

from dataclasses import replace

import numpy as np

from recoverable.commands.falsify.implications import Implication, propensity_gates
from recoverable.commands.falsify.residuals import reweighted
from recoverable.data.sample import Column, Mask, Sample
from recoverable.kernel.bits import Nodes, gather
from recoverable.kernel.dag import Dag
from recoverable.statistics.learners.predictors import Predictors
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.one_step.observed import TABLE, stacked

_RECORDS_FOR_SHARES = 10**7
_LEAST_CHANCE = 0.01  # so that no one row outweighs a hundred
_WEIGHTS_ERROR = 0.04


def conditions(dag: Dag, tested: Implication) -> Nodes:
    """Return the conditions of the independence, with the variables that its weights depend on."""
    return tested.given | gather(dag.parents, sum(1 << node for node in tested.undone))


def seen(dag: Dag, sample: Sample, gates: Nodes) -> Mask:
    """Return the rows in which each indicator among `gates` is false."""
    rows = np.ones(len(sample), bool)
    for name in dag.named(gates & dag.indicators):
        rows &= sample.codes(name) != 1
    return rows


def with_numbers(sample: Sample) -> Sample:
    """Return the sample with each cut column as its original numbers."""
    return sample.with_columns({name: c.uncut or c for name, c in sample.columns.items()})


def with_classes(sample: Sample) -> Sample:
    """Return the sample with each cut column as its classes alone."""
    return sample.with_columns({name: replace(c, uncut=None) for name, c in sample.columns.items()})


def comparable_tables(sample: Sample) -> list[int]:
    """Return the places, from 1, of the population tables that can be pooled with the sample's
    records.
    """
    if sample.has_sampling_weights or sample.survey:
        return []
    tables = enumerate(sample.populations, 1)
    return [place for place, table in tables if not table.has_sampling_weights]


def beside_population(dag: Dag, sample: Sample, table: int) -> Sample:
    """Return the sample's records and those of a population table, told apart by the selection
    node.
    """
    both = stacked(dag, sample)
    source, population = both.codes(TABLE), sample.populations[table - 1]
    each = 1 if population.variances.any() else _RECORDS_FOR_SHARES / population.cases.sum()
    counts = np.where(source == table, both.cases * each, both.cases * (source == 0)).round()
    columns = {**both.columns, dag.named(dag.selection)[0]: Column.indicator(source == 0)}
    return Sample.counted(columns, counts).where(counts > 0)


def unselected(dag: Dag, sample: Sample, indicator: int) -> tuple[Sample, float]:
    """Return the rows where `indicator` is false, weighted by the inverse of the chance of that.

    The chance is only fitted, and an error in it biases a test directly. So with the rows comes the
    correlation that such an error might bring: a share of the weights' spread, and any mass that
    they lose or gain where almost nobody is seen.
    """
    sample = sample.where(seen(dag, sample, propensity_gates(dag, indicator)))
    kept = seen(dag, sample, 1 << indicator)
    if not kept.any():
        return sample.where(kept), 0
    causes = dag.named(dag.parents[indicator] & ~propensity_gates(dag, indicator))
    fit = PenalisedFit(
        Predictors(sample), causes, kept.astype(float), np.ones(len(sample)), logistic=True
    )
    weights = 1 / np.maximum(fit.fitted, _LEAST_CHANCE)
    spread = max(np.average(weights, weights=sample.counts) * fit.mean - 1, 0) ** 0.5
    gained = np.average(weights * kept, weights=sample.counts) - 1
    doubt = float(np.hypot(_WEIGHTS_ERROR * spread, gained))
    return reweighted(sample, weights).where(kept), doubt
