"""Whether a query gains by imputation, and which variables are then filled."""

from functools import reduce
from math import prod
from operator import or_
from typing import NamedTuple

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.data.sample import Sample
from recoverable.decide import check
from recoverable.formula.walk import terms
from recoverable.kernel.bits import gather
from recoverable.kernel.dag import compile_model
from recoverable.kernel.proof import relies_on_contexts
from recoverable.model.any_order import ordered_groups
from recoverable.model.spelling import named_contexts
from recoverable.statistics.imputation.imputations import people
from recoverable.statistics.imputation.licence import Licence, completed_model, licence_for
from recoverable.statistics.imputation.positivity import unseen_region

# Counting assumes no model. It gives way only where imputation gains much, and is quick.
_LEAST_COUNTED = 0.75  # of the people who inform the query
_A_STRATUM = 10  # people, on average; with fewer the formula needs a model too
_MOST_FOR_CLASSES = 100_000  # people


class Completion(NamedTuple):
    """`answer` is the query's in the model of a table whose variables in `filled` have no blanks.

    `sample` has a row for each person.
    """

    licence: Licence
    sample: Sample
    filled: tuple[str, ...]
    answer: Answer


def completion_for(
    answer: Answer, sample: Sample, timeout: float, can_count: bool = False
) -> Completion | None:
    """Return how to complete the sample; None if the formula uses every row, or must serve alone.

    The outcome's own blanks, and dropout that leads to them, are left to the doubly robust
    estimator, which does not rest on one model. Under `at random` they are filled too, since that
    estimator would depend on the order of the names. `can_count` says that the formula has only
    classes.
    """
    model, query, dag = answer.model, answer.query, compile_model(answer.model)
    asked, outcomes = dag.nodes([*query.of, *query.given, *query.do]), dag.nodes(query.of)
    if answer.formula is None or asked & ~dag.nodes(model.variables):
        return None
    blank = dag.nodes(name for name in model.indicator_of if not sample.seen([name]).all())
    leading = dag.implying(dag.indicators_for(outcomes)) if len(query.of) == 1 else 0
    left = gather(dag.masked_by, leading)
    events = [event for term in terms(answer.formula) for event in (*term.head, *term.given)]
    used = dag.nodes(event.name for event in events if not event.is_recorded)
    needed = (asked | used) & dag.nodes(model.variables)
    groups = [dag.nodes(names) & blank for names in ordered_groups(model)]
    to_fill = reduce(or_, [one for one in groups if one & needed and one.bit_count() > 1], 0)
    ruled = {node for node, _ in named_contexts(model)}
    if not ruled.isdisjoint(query.classes) and relies_on_contexts(answer.formula):
        to_fill |= needed & blank  # the formula sets apart a level that its class hides
    helpful = dag.ancestors(outcomes) & blank if query.do or outcomes & blank else 0
    if not to_fill:
        informs = np.any([sample.seen([name]) for name in query.of], axis=0)
        is_used = informs & sample.seen(dag.named((needed | helpful) & ~left))
        share = (sample.cases @ is_used) / (sample.cases @ informs or 1)
        is_large = sample.cases.sum() > _MOST_FOR_CLASSES
        strata = prod([sample.size(name) for name in dag.named(needed)])
        is_enough = share >= _LEAST_COUNTED and int(sample.cases @ is_used) >= _A_STRATUM * strata
        if (is_used == informs).all() or (can_count and (is_enough or is_large)):
            return None
    needed, left = needed | to_fill, 0 if left & to_fill else left
    if not (rows := people(sample, needed.bit_count())):
        return None
    licence = licence_for(model, rows, dag.named(needed), query.of, timeout=timeout)
    if licence is None and needed != (least := asked | to_fill):
        licence = licence_for(model, rows, dag.named(least), query.of, timeout=timeout)
    if licence is None:
        return None
    fillable = dag.nodes(licence.fillable)
    for filled in dict.fromkeys([fillable & ~left, fillable]):
        if not filled & blank:
            return None
        completed = check(completed_model(model, licence, dag.named(filled)), query, timeout)
        if completed.formula is not None:
            if unseen_region(model, rows, dag.named(filled & (needed | helpful))):
                return None
            return Completion(licence, rows, dag.named(filled), completed)
    return None
