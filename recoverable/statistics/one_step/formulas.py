"""The verified formulas that could estimate a query on a sample, the best first."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from sympy import Expr

from recoverable.answer.answer import Answer
from recoverable.data.sample import Sample
from recoverable.decide import check
from recoverable.formula.nodes import Named
from recoverable.formula.walk import definitions, terms
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Target, compile_model
from recoverable.kernel.errors import Refused
from recoverable.kernel.observable import gates
from recoverable.kernel.proof import prove_formula
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.statistics.contexts import recorded_events
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.one_step.forms import ROWS_A_COEFFICIENT, WORTH_ROWS, Forms, Stage
from recoverable.statistics.one_step.sources import SourceTerms


def formulas(
    answer: Answer, sample: Sample, sharpen: bool = True, timeout: float = 10
) -> Iterator[Answer]:
    """Yield verified formulas for the query, the best for this sample first.

    `sharpen` adds the covariates that make the estimate more precise, and cost no rows.
    """
    model, found = answer.model, answer.formula
    assert found is not None
    if answer.query.odds_ratio:
        yield answer
        return
    dag = compile_model(model)
    target = dag.target(answer.query)
    forms, asked = Forms(dag, target), target.of | target.given | target.do
    used = asked | dag.nodes(
        e.variable for t in terms(found) for e in t.head + t.given if not isinstance(e.value, bool)
    )
    plain = used & ~dag.indicators | asked
    causes = _causes(model, plain)
    tabled = reduce(or_, dag.population, 0)
    helpful = _helpful(model, sample, target.of, plain) if sharpen else 0
    if not dag.indicators:  # mediators help mostly by standing in for outcomes that are missing
        helpful &= ~dag.descendants(target.do)

    def rows(stages: list[Stage]) -> float:
        shown = dag.named(stages[0].head | stages[0].given | stages[0].treated)
        return float(sample.cases @ sample.seen(shown))

    def candidates() -> Iterator[Expr]:
        sets = [
            plain | helpful,
            plain,
            plain | helpful & tabled,
            used | helpful,
            used,
            causes | helpful,
        ]
        chains = list(filter(None, map(forms.chain, dict.fromkeys(sets))))
        most = max(map(rows, chains), default=0)
        yield from map(forms.formula, sorted(chains, key=lambda c: rows(c) < WORTH_ROWS * most))
        before = ~dag.descendants(target.do)
        sets = [(plain | helpful) & before, plain & before, plain, causes & before]
        stages = next(filter(None, (forms.chain(one, has_blanks=False) for one in sets)), None)
        names = 0
        for stage in stages or ():
            names |= stage.head | stage.given | stage.treated
        if stages and (law := forms.weighting(names, names | helpful)) is not None:
            yield forms.formula(stages, Named("w1", law), names)
        if (
            stages
            and len(stages) > 1
            and (law := _joint(model, names, min(timeout, 1))) is not None
        ):
            yield forms.formula(stages, Named(f"w{len(definitions(law)) + 1}", law), names)

    is_given = False
    tried = (
        iter(SourceTerms(dag, sample).chains(target, plain, sharpen))
        if dag.sources
        else candidates()
    )
    for formula in _proved(model, target, tried, found):
        is_given |= formula == found
        yield answer if formula == found else Answer(model, answer.query, answer.verdict, formula)
    if not is_given:
        yield answer


def joint_formulas(model: Model, names: Nodes, timeout: float) -> Iterator[Expr]:
    """Yield formulas for the joint of `names`."""
    dag, target = compile_model(model), Target(names)
    law = Forms(dag, target).weighting(names, names)
    yield from _proved(model, target, iter([] if law is None else [law]))
    if (law := _joint(model, names, timeout)) is not None:
        yield law


def _proved(
    model: Model, target: Target, candidates: Iterator[Expr], known: Expr | None = None
) -> Iterator[Expr]:
    tried = []
    for formula in candidates:
        if formula not in tried:
            tried.append(formula)
            try:
                if formula != known:
                    prove_formula(compile_model(model), target, formula)
            except Refused:
                continue
            yield formula


def _joint(model: Model, names: Nodes, timeout: float) -> Expr | None:
    of = compile_model(model).named(names)
    law = check(model, Query(f"P({', '.join(of)})", of), timeout).formula
    return None if law is None or recorded_events(law) else law  # the sample lacks those columns


def _causes(model: Model, nodes: Nodes) -> Nodes:
    """The variables that are ancestors of these, of their indicators, and so on."""
    dag = compile_model(model)
    while more := dag.ancestors(nodes | gates(dag, nodes)) & ~nodes:
        nodes |= more
    return nodes & dag.nodes(model.variables)


def _helpful(model: Model, sample: Sample, outcome: Nodes, used: Nodes) -> Nodes:
    """The outcome's causes that are seen wherever `used` is, the nearest first, as many as fit."""
    dag = compile_model(model)
    room = float(sample.cases @ sample.seen(dag.named(used))) / ROWS_A_COEFFICIENT
    ancestors = dag.ancestors(outcome)
    confounded = dag.descendants(ancestors & dag.hidden) & ~dag.descendants(outcome)
    free = (ancestors | confounded) & dag.nodes(model.variables) & ~used
    parents, found = dag.parents_outside(outcome), 0
    for node in sorted(members(free), key=lambda node: (not parents >> node & 1, -node)):
        column = sample.columns[dag.names[node]]
        cost = 1 if is_number(column.uncut or column) else column.size - 1
        if cost <= room and not gates(dag, 1 << node) & ~gates(dag, used):
            found, room = found | 1 << node, room - cost
    return found
