"""What a method tends to as the rows grow many, in one small model with binary nodes."""

from collections.abc import Mapping

import numpy as np

from recoverable.commands.advise.analysis import FullDataAnalysis, UsualMethod
from recoverable.commands.advise.criteria import propensities
from recoverable.formula.evaluate import evaluate
from recoverable.formula.nodes import Term
from recoverable.kernel.bits import Nodes
from recoverable.tables.potential import Potential

_MOST_EM_CELLS = 3 * 10**6  # cells times iterations
_CONVERGED = 1e-11


def truth_and_limit(
    method: UsualMethod, analysis: FullDataAnalysis, law: Potential
) -> tuple[Potential, Potential] | None:
    """Return the analysis's true value under `law` and the method's limit; None if EM is slow.

    The axes of `law` are variables with their indicators. Other nodes are independent of them,
    and so are left out.
    """
    dag = analysis.dag
    fed: Potential | None = law
    if method is UsualMethod.IMPUTATION:
        fed = _imputed(law.at(dict.fromkeys(dag.named(dag.selection), 1)), analysis)
    elif method is UsualMethod.WEIGHTING:
        fed = _weighted(law, analysis)
    if fed is None:
        return None

    def true_term(term: Term, at: Mapping[str, int]) -> Potential:
        return _conditional(law, term)

    def estimated_term(term: Term, at: Mapping[str, int]) -> Potential:
        rows = analysis.rows(method, analysis.target(term))
        return _conditional(_among(fed, analysis, rows), term)

    sizes = dict.fromkeys(dag.names, 1) | law.sizes
    held = {m: int(v == "true") for m, v in analysis.query.values.items() if m in _masks(analysis)}
    with np.errstate(divide="ignore", invalid="ignore"):
        return (
            evaluate(analysis.formula, true_term, sizes, held),
            evaluate(analysis.formula, estimated_term, sizes, held),
        )


def _masks(analysis: FullDataAnalysis) -> tuple[str, ...]:
    return analysis.dag.named(analysis.dag.indicators)


def _among(law: Potential, analysis: FullDataAnalysis, gates: Nodes) -> Potential:
    """Return the law with no mass where any of these is shut."""
    dag = analysis.dag
    is_open = {name: int(name in dag.named(dag.selection)) for name in dag.named(gates)}
    kept = tuple([is_open.get(axis, slice(None)) for axis in law.axes])
    cells = np.zeros_like(law.cells)
    cells[kept] = law.cells[kept]
    return Potential(law.axes, cells)


def _weighted(law: Potential, analysis: FullDataAnalysis) -> Potential:
    rows, cells = analysis.rows(UsualMethod.WEIGHTING, analysis.terms[0]), law.cells
    for step in propensities(analysis.dag, rows, analysis.variables):
        others = set(law.axes) - set(analysis.dag.named(step.history))
        before, after = (
            _among(law, analysis, gates).sum_out(others).along(law.axes)
            for gates in (step.earlier, step.earlier | step.gates)
        )
        cells = cells * before / after
    return Potential(law.axes, cells)


def _conditional(law: Potential, term: Term) -> Potential:
    events = {event.name: event.value for event in (*term.head, *term.given)}
    above = law.sum_out([axis for axis in law.axes if axis not in events])
    below = above.sum_out([event.name for event in term.head]).along(above.axes)
    held = {name: int(value) for name, value in events.items() if value is not None}
    return Potential(above.axes, np.asarray(above.cells / below)).at(held)


def _imputed(law: Potential, analysis: FullDataAnalysis) -> Potential | None:
    """Return the completed data under the saturated model that EM fits.

    Its likelihood has one peak.
    """
    dag = analysis.dag
    bit = {axis: 1 << place for place, axis in enumerate(reversed(law.axes))}
    cell = np.arange(law.cells.size)
    values = cell & ~sum([bit.get(name, 0) for name in _masks(analysis)])
    shown = cell.copy()  # cells that look alike in the data share this number
    for variable in law.axes:
        for indicator in dag.named(dag.indicator_of[dag.index[variable]]):
            shown[cell & bit[indicator] != 0] &= ~bit[variable]
    share = np.bincount(shown, law.cells.ravel())[shown]
    fitted = np.bincount(values, law.cells.ravel())[values]
    for _ in range(_MOST_EM_CELLS // len(cell)):
        completed = share * fitted / np.bincount(shown, fitted)[shown]
        fitted, before = np.bincount(values, completed)[values], fitted
        if np.abs(fitted / before - 1).max() < _CONVERGED:
            return Potential(law.axes, completed.reshape(law.cells.shape))
    return None
