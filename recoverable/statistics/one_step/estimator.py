"""A query's cells on a sample: choose a verified formula, compile it, fit it and correct it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from sympy import Expr

from recoverable.answer.answer import Answer
from recoverable.data.sample import Floats, Range, Sample
from recoverable.formula.walk import free_names, terms
from recoverable.kernel.dag import compile_model
from recoverable.statistics.learners.predictors import AS_CUT, is_number
from recoverable.statistics.one_step.compiler import Compiler, NeedsDensityError
from recoverable.statistics.one_step.diagnostics import Weighting
from recoverable.statistics.one_step.formulas import formulas
from recoverable.statistics.one_step.functional import (
    ONE,
    Equals,
    Function,
    Measurement,
    Regression,
    factors,
    in_order,
    product,
    substituted,
    total,
)
from recoverable.statistics.one_step.influence import (
    Influence,
    Representer,
    influence,
    scores_elsewhere,
)
from recoverable.statistics.one_step.observed import stacked
from recoverable.statistics.one_step.positivity import Region, regions_without_rows
from recoverable.statistics.one_step.values import Fits, NoRowsError, Values
from recoverable.statistics.scores import LinearEstimate, by_copy
from recoverable.statistics.variance import degrees_of_freedom

# A class's code for each name of the query but a mean's; for a numeric condition, its number.
Cell = Mapping[str, float]

_MOST_FITTED = 3  # formulas; later ones seldom need fewer rows, and each costs all its fits
_MOST_AVERAGED = 3  # classes of a name outside the query, each of which costs a correction
_COMMON = 0.25  # of the commonest class; a rarer one adds little, and may lack rows
_MANY_CELLS = 32  # with more, other formulas are not worth their time


@dataclass(frozen=True)
class Choices:
    """`within` has variables of the query's `of` that are conditions, such as a number's class.
    `mean_of` then says whose mean is asked. Each class of the `arms` gets regressions of its own.
    """

    within: Collection[str] = ()
    mean_of: str | None = None
    arms: Collection[str] = ()
    timeout: float = 10


class Estimator:
    """`functions` has the estimator of each cell, and `answer` the formula that they come from."""

    def __init__(
        self,
        answer: Answer,
        sample: Sample,
        cells: Sequence[Cell],
        functions: Sequence[Function],
        values: Values,
        choices: Choices = Choices(),
    ) -> None:
        self.answer, self.sample, self.cells = answer, sample, cells
        self.functions, self.values = functions, values
        self._conditions = [*answer.query.given, *choices.within]

    @cached_property
    def influences(self) -> list[Influence | NoRowsError]:
        found: list[Influence | NoRowsError] = []
        needed = [p for f in self.functions for p in in_order(f) if isinstance(p, Regression)]
        self.values.fits.planned += len(set(needed)) + 2 * len(needed)
        for function in self.functions:
            try:
                found.append(influence(function, self.values))
            except NoRowsError as error:
                found.append(error)
        return found

    @cached_property
    def regions(self) -> list[list[Region]]:
        """For each cell, where it needs rows that nobody has."""
        return [[one for one in regions if one.is_blocking] for regions in self._all_regions]

    @property
    def thin_regions(self) -> list[list[Region]]:
        """For each cell, where the rows run out so gradually that the regressions carry on."""
        return [[one for one in regions if not one.is_blocking] for regions in self._all_regions]

    @cached_property
    def _all_regions(self) -> list[list[Region]]:
        names = self.answer.query.of, self.answer.query.given
        return [
            [Region.without_rows(one.regression)]
            if isinstance(one, NoRowsError)
            else list(regions_without_rows(function, one.demands, self.values, cell, *names))
            for function, one, cell in zip(self.functions, self.influences, self.cells, strict=True)
        ]

    @cached_property
    def regressions(self) -> list[Regression]:
        """Those that were fitted, each after those that it needs."""
        parts = dict.fromkeys(part for function in self.functions for part in in_order(function))
        return [p for p in parts if isinstance(p, Regression) and p in self.values.fits.models]

    def cases_used(self) -> float:
        """Return how many records some regression is fitted on."""
        used = np.zeros(len(self.values.sample), bool)
        for regression in self.regressions:
            used |= self.values.rows(regression.weight) > 0
        return float(self.sample.cases @ used[: len(self.sample)])

    @property
    def is_saturated(self) -> bool:
        """Whether every regression is only a mean in each stratum."""
        return all(self.values.fit(one).is_saturated for one in self.regressions)

    def weightings(self) -> dict[int, Weighting]:
        """Return each estimated cell's effective sample size and largest weights."""
        outcome, found = self.answer.query.of[0], {}
        for place, (one, regions) in enumerate(zip(self.influences, self.regions, strict=True)):
            if regions or not isinstance(one, Influence):
                continue
            weights = np.zeros(len(self.values.sample))
            for regression, shares in one.weights.items():
                if outcome in regression.response.arguments:
                    parts = factors(regression.response).items()
                    others = product([(f, k) for f, k in parts if outcome not in f.arguments])
                    weights += shares * self.values[others]
            if weights.any():
                found[place] = Weighting.of(self.values.sample, weights)
        return found

    @cached_property
    def estimates(self) -> list[LinearEstimate | None]:
        """None in a cell that has empty `regions`."""
        return [
            None
            if regions or isinstance(one, NoRowsError)
            else self._in_domain(one.of(self.sample), cell)
            for one, regions, cell in zip(self.influences, self.regions, self.cells, strict=True)
        ]

    def _in_domain(self, estimate: LinearEstimate, cell: Cell) -> LinearEstimate:
        """Return the estimate with the degrees of freedom of the classes that it is given."""
        classes = [name for name in self._conditions if not is_number(self.sample.columns[name])]
        domain = {name: cell[name] for name in classes if name in cell}
        return replace(estimate, domain_freedom=degrees_of_freedom(self.sample, domain))

    def on_copies(self, other: Sample, filled: Collection[str]) -> Floats:
        """Return the cells' estimates by the same fits, for each completed table in `other`.

        That is a stack like the estimator's own sample, but for the values `filled`. A cell with no
        estimate has zeros.
        """
        rows = stacked(compile_model(self.answer.model), other)
        columns = {name: rows.columns[name] for name in filled}
        for name in filled:
            if self.sample.columns[name].uncut is None:  # its classes may stand for a cut number
                columns[name] = replace(columns[name], uncut=None)
        values = self.values.with_columns(columns)
        found = np.zeros((other.copies, len(self.cells)))
        for place, (representers, base) in self._less_scores.items():
            scores = scores_elsewhere(representers, values)[: len(other)]
            found[:, place] = base + by_copy(other, scores)
        return found

    @cached_property
    def _less_scores(self) -> dict[int, tuple[list[Representer], float]]:
        """For each cell with an estimate, its representers and the estimate less its scores."""
        found = {}
        for place, one in enumerate(self.influences):
            if isinstance(one, Influence) and not self.regions[place]:
                scores = scores_elsewhere(one.representers, self.values)[: len(self.sample)]
                found[place] = one.representers, one.value - float(self.sample.counts @ scores)
        return found

    def bounds(self, cell: int, ends: Range) -> tuple[LinearEstimate, LinearEstimate] | None:
        """Return the estimate with each of `ends` as the mean in empty regions; not for weights."""
        regions = self.regions[cell]
        if isinstance(self.influences[cell], NoRowsError) or any(
            r.prediction.regression.propensity for r in regions
        ):
            return None
        found = []
        for end in ends:
            filled: dict[Function, Function] = {}
            for region in regions:
                inside = region.indicator
                filled[region.prediction] = (
                    filled.get(region.prediction, region.prediction) * (ONE - inside) + inside * end
                )
            found.append(
                influence(substituted(self.functions[cell], filled), self.values).of(self.sample)
            )
        low, high = sorted(found, key=lambda one: one.value)
        return low, high


def best_estimator(
    answer: Answer,
    sample: Sample,
    cells: Sequence[Cell],
    fits: Fits | None = None,
    choices: Choices = Choices(),
) -> Estimator:
    """From the first formula that needs nothing that the sample lacks, or else the very first.

    Raises `NeedsDensityError` if no formula compiles.
    """
    values = Values(stacked(compile_model(answer.model), sample), fits)
    query, marked = answer.query, {name: name + AS_CUT for name in choices.within}
    asked = [
        *[n for n in query.do if n not in query.values or len(query.do) == 1],
        *query.given,
        *choices.within,
    ]
    values.fits.cells = [{marked.get(n, n): cell[n] for n in asked if n in cell} for cell in cells]
    tried = []
    for estimator in islice(_estimators(answer, sample, cells, values, choices), _MOST_FITTED):
        if not any(estimator.regions) or (len(cells) > _MANY_CELLS and not all(estimator.regions)):
            return estimator
        tried.append(estimator)
    if not tried:
        raise NeedsDensityError
    return tried[0]


def _estimators(
    answer: Answer, sample: Sample, cells: Sequence[Cell], values: Values, choices: Choices
) -> Iterator[Estimator]:
    for used in formulas(answer, sample, values.fits.bends, choices.timeout):
        formula = used.formula
        assert formula is not None
        compiler = Compiler(compile_model(answer.model), sample, formula, choices.arms)
        try:
            functions = [
                _function(used, formula, compiler, sample, cell, choices) for cell in cells
            ]
        except NeedsDensityError:
            continue
        yield Estimator(used, sample, cells, functions, values, choices)


def _function(
    answer: Answer, formula: Expr, compiler: Compiler, sample: Sample, cell: Cell, choices: Choices
) -> Function:
    """The formula's sum against the outcome, over its sum against one, which is one in truth."""
    query, free = answer.query, free_names(formula)
    mean_of = query.of[0] if query.mean else choices.mean_of
    summed = [name for name in query.of if name in free]
    if query.odds_ratio:
        heads = {event.name for term in terms(formula) for event in term.head}
        summed = [name for name in summed if name in heads]
    elif summed == [*query.of[:1]] == [*query.of] and not mean_of:
        (name,) = summed
        if sample.size(name) == 2 and cell[name] == 0:  # the two levels share their regressions
            return ONE - _function(answer, formula, compiler, sample, {**cell, name: 1}, choices)
    spare = sorted({*free} - {*summed, *query.of, *query.given, *query.do})
    if spare and spare[0] not in cell and not query.odds_ratio:  # more would multiply the fits
        return total(
            _function(answer, formula, compiler, sample, {**cell, spare[0]: value}, choices) * share
            for value, share in _typical(sample, spare[0]).items()
        )
    fixed = {n: cell.get(n, next(iter(_typical(sample, n)))) for n in free if n not in summed}
    events = {n: Measurement(n) if n == mean_of else Equals(n, int(cell[n])) for n in summed}
    function = compiler.expectation(events, fixed)
    if len(summed) < len(query.of) or query.odds_ratio:
        return function
    return function / compiler.expectation(
        {n: events[n] if n in choices.within else ONE for n in summed}, fixed
    )


def _typical(sample: Sample, name: str) -> dict[float, float]:
    """Return a number's median, or the common classes with their shares, the commonest first.

    A formula holds at every value of a name outside its query. These are where the rows are.
    """
    column = sample.columns[name].uncut or sample.columns[name]
    if is_number(column):
        return {float(np.nanmedian(column.values)): 1.0}
    cases = np.bincount(column.codes + 1, sample.cases, 2)[1:] + 1e-9
    codes = np.argsort(-cases, kind="stable")[:_MOST_AVERAGED]
    codes = codes[cases[codes] >= _COMMON * cases.max()]
    return {float(code): float(cases[code] / cases[codes].sum()) for code in codes}
