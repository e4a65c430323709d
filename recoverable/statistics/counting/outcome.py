"""Means without classes.

A number y between `low` and `high` acts as a two-level variable that is `high` with probability
(y - low) / (high - low). That keeps every mean, so a formula that is linear in y's terms gives
the mean of y as the probability of `high`.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from sympy import Expr

from recoverable.data.sample import MISSING, Column, Floats, Sample
from recoverable.formula.nodes import Is, Named, Plus, Ratio, Solution, SumOver, Term, Times
from recoverable.formula.walk import definitions

_WORTH_SQUEEZING = 20_000  # rows; fewer are quick to resample, and keep their skew


def is_linear(formula: Expr, name: str) -> bool:
    """Say whether each addend has `name` once, and never as a condition or in a denominator."""
    known: dict[str, int] = {}

    def degree(expr: Expr) -> int:  # 2 or more stands for anything but linear
        if isinstance(expr, Term):
            held = [e for e in expr.head if e.value is not None]
            return sum(e.name == name for e in (*expr.head, *held, *expr.given, *expr.given))
        if isinstance(expr, Is):
            return 2 * (expr.event.name == name)
        if isinstance(expr, Times):
            return min(sum(map(degree, expr.parts)), 2)
        if isinstance(expr, Ratio):
            return 2 if degree(expr.below) else degree(expr.above)
        if isinstance(expr, Plus):
            degrees = set(map(degree, expr.parts))
            return degrees.pop() if len(degrees) == 1 else 2
        if isinstance(expr, SumOver):
            inner = degree(expr.body)
            return {1: 0}.get(inner, 2) if any(e.name == name for e in expr.over) else inner
        if isinstance(expr, Solution):
            return 2 if degree(expr.kernel) or degree(expr.equals) else 0
        return known[expr.name] if isinstance(expr, Named) else 0

    for defined, meaning in definitions(formula).items():
        known[defined] = degree(meaning)
    return degree(formula) == 1


def class_means(sample: Sample, name: str) -> Floats:
    """Return the number that stands for each level: its own, or the mean of those seen in its
    class.
    """
    column = sample.columns[name]
    if column.uncut is None or column.uncut.numbers is None:
        assert column.numbers is not None
        return column.numbers
    seen = column.codes != MISSING
    codes, counts = column.codes[seen], sample.counts[seen]
    totals = np.bincount(
        codes, counts * column.uncut.numbers[column.uncut.codes[seen]], column.size
    )
    return totals / np.maximum(np.bincount(codes, counts, column.size), np.finfo(float).tiny)


def reduced(sample: Sample, names: Iterable[str], outcome: str | None) -> Sample:
    """Return the distinct rows of `names`: in classes where they are cut, but `outcome` as
    numbers.
    """
    columns = {}
    for name in names:
        column = sample.columns[name]
        columns[name] = (column.uncut or column) if name == outcome else replace(column, uncut=None)
    sample = replace(sample, columns=columns)
    if (
        outcome is not None
        and sample.size(outcome) > 2
        and len(sample) > _WORTH_SQUEEZING
        and not sample.survey
    ):
        return _squeezed(sample, outcome) or sample
    return sample.select(columns)


def _squeezed(sample: Sample, outcome: str) -> Sample | None:
    """Two rows for each stratum, with the mean and the spread of the outcome in it."""
    column = sample.columns[outcome]
    assert column.numbers is not None
    seen = column.codes != MISSING
    flag = Column(seen.view(np.int8), ("missing", "seen"))
    strata = replace(sample, columns={**sample.columns, outcome: flag})
    member, examples = strata.groups(strata.columns)
    if 2 * len(examples) > len(sample):
        return None
    values = column.numbers.take(column.codes)
    counts, variances, cases = sample.totals(member)
    means = np.bincount(member, sample.counts * values) / counts
    values -= means[member]
    values *= values
    spreads = np.sqrt(np.bincount(member, sample.variances * values) / variances)
    twice = np.tile(examples, 2)
    codes = np.where(seen[twice], np.arange(len(twice)), MISSING)
    columns = {name: other.take(twice) for name, other in sample.columns.items()}
    columns[outcome] = Column(codes, None, np.concatenate([means - spreads, means + spreads]))
    halves = (np.tile(weights / 2, 2) for weights in (counts, variances, cases))
    return Sample(columns, next(halves), next(halves), next(halves), sample.notes)
