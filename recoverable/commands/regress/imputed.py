"""A regression on imputed tables, whose draws agree with its formula."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recoverable.commands.regress.design import Design, Term
from recoverable.data.sample import Floats, Sample
from recoverable.statistics.imputation.imputations import USUAL_COUNT, Draw, Imputations
from recoverable.statistics.imputation.licence import Licence
from recoverable.statistics.imputation.models import Feature
from recoverable.statistics.imputation.pooling import Pooled
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.learners.terms import Arrays
from recoverable.statistics.scores import LinearEstimate, result_of
from recoverable.statistics.variance import covariance

_WIDEST_TERM = 30  # columns; the sampler's own search serves a wider term, and far faster
_MOST_LOOKED_AT = 5000
_CELLS_FOR_VARIANCES = 4 * 10**7  # in large tables, a few imputations give the variance within

# Takes a completed table and a start. Returns its coefficients, and a function for their scores.
Solver = Callable[[Sample, Floats | None], tuple[Floats, Callable[[], Sequence[LinearEstimate]]]]


def pooled_coefficients(imputations: Imputations, solve: Solver, filled: Collection[str]) -> Pooled:
    """Return Rubin's pooling of the regression, on as many imputations of `filled` as it needs."""
    sample = imputations.sample
    known: dict[int, tuple[Draw, Floats]] = {}  # the draw is kept, so that its id stays its own
    variances: list[Floats] = []
    freedom: list[Floats | float] = []

    def analyse_one(draw: Draw, start: Floats | None) -> Floats:
        """A function of its own, so that one table's design is freed before the next is built."""
        found, scored = solve(imputations.table(draw, filled), start)
        if len(variances) < min(USUAL_COUNT, _CELLS_FOR_VARIANCES / len(sample) / len(found)):
            estimates = scored()
            del scored
            if freedom and not estimates[0].other_errors:
                variances.append(covariance(sample, np.array([e.scores for e in estimates]).T))
            else:
                result = result_of(sample, *estimates)
                variances.append(result.covariance)
                freedom.append(result.degrees_of_freedom)
        return found

    def analyse(draws: Sequence[Draw]) -> Pooled:
        last = None
        for place, draw in enumerate(draws):
            if id(draw) not in known:
                imputations.progress("Solving", place, len(draws))
                last = analyse_one(draw, last)
                known[id(draw)] = draw, last
        coefficients = np.array([known[id(draw)][1] for draw in draws])
        return Pooled(coefficients, np.mean(variances, axis=0), freedom[0])

    return imputations.analysed(analyse)


def formula_features(design: Design, licence: Licence, sample: Sample) -> dict[str, list[Feature]]:
    """Return the formula's curves and products, for the regression of each outcome that has all
    their variables. Without them the draws would pull their coefficients toward zero.
    """
    rng, seen = np.random.default_rng(0), {}
    for name, column in design.arrays(sample.columns).items():
        seen[name] = rng.choice(column[~np.isnan(column)], _MOST_LOOKED_AT)
    features = list(_features(design, sample, seen))
    return {
        node.name: [one for one in features if {*one.names} <= {*node.parents} - {*node.ties}]
        for node in licence.nodes
        if node.name in design.specification.outcomes
    }


@dataclass(frozen=True, eq=False)
class _Column:
    """A column of the design, less its straight line in its variables, and of unit size."""

    names: tuple[str, ...]
    evaluate: Callable[[Arrays], Floats]
    line: Floats
    spread: float

    def __call__(self, values: Arrays) -> Floats:
        found = self.evaluate({name: values[name] for name in self.names}) - self.line[0]
        for name, slope in zip(self.names, self.line[1:], strict=True):
            found = found - slope * values[name]
        return np.asarray(found / self.spread)


def _features(design: Design, sample: Sample, seen: Mapping[str, Floats]) -> Iterator[Feature]:
    def column_of(term: Term, place: int) -> Callable[[Arrays], Floats]:
        return lambda arrays: term(arrays)[..., place]

    columns: list[tuple[tuple[str, ...], Callable[[Arrays], Floats]]] = [
        (design.offset_variables, lambda arrays: np.asarray(design.offset(arrays)))
    ]
    for term in design.terms:
        width = term.place.stop - term.place.start
        columns += [
            (term.variables, column_of(term, i)) for i in range(width) if width <= _WIDEST_TERM
        ]
    for names, evaluate in columns:
        own = [sample.columns[name].uncut or sample.columns[name] for name in names]
        if len(names) > 1 or any(map(is_number, own)):  # a class has its every effect already
            lines = np.array([np.ones(_MOST_LOOKED_AT), *[seen[name] for name in names]]).T
            values = evaluate({name: seen[name] for name in names})
            lines, values = lines[np.isfinite(values)], values[np.isfinite(values)]
            line = np.asarray(np.linalg.lstsq(lines, values)[0], float)
            if (
                len(values)
                and (spread := float((values - lines @ line).std())) > 1e-6 * values.std() > 0
            ):
                yield _Column(names, evaluate, line, spread)
