"""A p-value for each implication, adjusted for their number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import accumulate, count, groupby
from math import hypot

import numpy as np

from recoverable.commands.falsify.covariance import dependence
from recoverable.commands.falsify.findings import Finding
from recoverable.commands.falsify.implications import Implication, statement
from recoverable.commands.falsify.residuals import Conditioned
from recoverable.commands.falsify.rows import (
    beside_population,
    conditions,
    seen,
    unselected,
    with_classes,
    with_numbers,
)
from recoverable.commands.falsify.tabulate import Tabulator, has_plain_records
from recoverable.data.reading import Sample
from recoverable.data.reading.contexts import context_code
from recoverable.kernel.dag import Dag
from recoverable.model.contexts import Context
from recoverable.statistics.learners.predictors import is_number
from recoverable.support.progress import StageProgress
from recoverable.support.wording import plural

_FIRST_DRAWS, _FEWEST_FINAL_DRAWS = 999, 9999
_DRAWN_CELLS = 2 * 10**7  # once the graph is rejected, no more than these go into further tests


@dataclass
class _Test:
    tested: Implication
    in_classes: bool
    sample: Sample
    is_exact: bool
    rows: int = 0
    score: float = 0
    p: float | None = None
    pattern: str | None = None


def run_tests(
    dag: Dag,
    sample: Sample,
    testable: Sequence[Implication],
    level: float,
    seed: int,
    notes: list[str],
    progress: StageProgress,
) -> tuple[Finding, ...]:
    """Test each independence, and return the findings with Holm's adjusted p-values."""
    tests, done = _planned(dag, sample, testable), count()

    def tick() -> None:
        progress(next(done), len(tests))

    _by_residuals(dag, [test for test in tests if not test.is_exact], tick)
    draws = _Draws(dag, seed, len(tests))
    for test in tests:
        if test.is_exact:
            tick()
            draws.draw(test, _FIRST_DRAWS)
    draws.refine(tests, level, notes, progress)
    return _findings(dag, tests, level)


def _planned(dag: Dag, sample: Sample, testable: Sequence[Implication]) -> list[_Test]:
    """An independence need not hold within classes of its conditions, so a cut is a test apart."""
    cut = dag.nodes(name for name, column in sample.columns.items() if column.uncut)

    @cache
    def rows(table: int, context: Context | None, in_classes: bool) -> Sample:
        whole = beside_population(dag, sample, table) if table else sample
        if context:
            whole = with_numbers(whole) if whole.columns[context.node].uncut else whole
            whole = whole.where(whole.codes(context.node) == context_code(whole, context))
        return (with_classes if in_classes else with_numbers)(whole)

    def planned(tested: Implication, in_classes: bool) -> _Test:
        found = rows(tested.table, tested.context, in_classes)
        names = dag.named(1 << tested.left | 1 << tested.right | conditions(dag, tested))
        has_number = any(is_number(found.columns[name]) for name in names)
        return _Test(tested, in_classes, found, not has_number and is_plain(found))

    is_plain = cache(has_plain_records)
    return [
        planned(tested, in_classes)
        for tested in testable
        for in_classes in ([False, True] if conditions(dag, tested) & cut else [False])
    ]


def _by_residuals(dag: Dag, tests: list[_Test], tick: Callable[[], None]) -> None:
    """Tests on the same rows with the same conditions share their regressions."""

    def weights(test: _Test) -> tuple[bool, int, tuple[str, ...], tuple[int, ...]]:
        return test.in_classes, test.tested.table, test.tested.context or (), test.tested.undone

    def context(test: _Test) -> tuple[int, int]:
        return test.tested.seen or 0, test.tested.given

    ordered = sorted(tests, key=lambda test: (weights(test), context(test)))
    for (*_, undone), (first, *others) in groupby(ordered, weights):
        sample, doubt = first.sample, 0.0
        for indicator in undone:
            sample, more = unselected(dag, sample, indicator)
            doubt = hypot(doubt, more)
        for (gates, given), (*alike,) in groupby([first, *others], context):
            ends = sum({1 << node for test in alike for node in test.tested[:2]})
            columns = {name: sample.columns[name] for name in dag.named(ends | given)}
            shown = replace(sample, columns=columns).where(seen(dag, sample, gates))
            rows = Conditioned(shown, dag.named(given), doubt)
            for test in alike:
                tick()
                if found := dependence(rows, *[dag.names[node] for node in test.tested[:2]]):
                    test.rows, (test.p, test.pattern) = round(shown.cases.sum()), found


class _Draws:
    """Exact tests get a rough p, and then a fine one where that might reject."""

    def __init__(self, dag: Dag, seed: int, tests: int) -> None:
        self._tabulator = cache(partial(Tabulator, dag, seed=seed))
        self._seed, self._enough = seed, max(10, 1000 // (tests + 9))

    def draw(self, test: _Test, most: int) -> int:
        """Returns the cells drawn."""
        strata = self._tabulator(test.sample).strata(test.tested)
        if strata is None or not strata.rows:
            return 0
        rng = np.random.default_rng([self._seed, 1, test.tested.left, test.tested.right])
        test.rows, test.score = strata.rows, strata.score
        test.p = strata.p_value(rng, self._enough, most)
        return strata.cells * int(min(most, self._enough / test.p))

    def refine(
        self, tests: list[_Test], level: float, notes: list[str], progress: StageProgress
    ) -> None:
        run = sum(test.p is not None for test in tests)
        most = max(_FEWEST_FINAL_DRAWS, int(2 * run / level))
        small = [t for t in tests if t.is_exact and (t.p or 1) <= self._enough / (_FIRST_DRAWS + 1)]
        cells, rejected = 0, False
        for done, test in enumerate(sorted(small, key=lambda t: (t.in_classes, -t.score))):
            if rejected and cells > _DRAWN_CELLS:
                left = plural(len(small) - done, "more test")
                notes.append(f"{left} with a small p were not refined, and may also fail")
                break
            progress(done, len(small))
            cells += self.draw(test, most)
            rejected |= not test.in_classes and (test.p or 1) * run <= level


def holm(ascending: Sequence[float]) -> list[float]:
    """Return Holm's adjusted p-values, which hold the family-wise level under any dependence."""
    scaled = [min(1.0, p * (len(ascending) - rank)) for rank, p in enumerate(ascending)]
    return list(accumulate(scaled, max))


def _findings(dag: Dag, tests: list[_Test], level: float) -> tuple[Finding, ...]:
    tests = sorted(tests, key=lambda test: (test.p or 2, -test.score))
    adjusted: list[float | None] = [*holm([test.p for test in tests if test.p is not None])]
    adjusted += [None] * (len(tests) - len(adjusted))
    return tuple(
        Finding(
            statement=statement(dag, test.tested),
            left=dag.names[test.tested.left],
            right=dag.names[test.tested.right],
            given=dag.named(test.tested.given),
            seen=dag.named((test.tested.seen or 0) & dag.indicators),
            reweighted=tuple([dag.names[node] for node in test.tested.undone]),
            in_classes=test.in_classes,
            rows=test.rows,
            p=test.p,
            adjusted=p,
            rejected=p is not None and p <= level and not test.in_classes,
            method="exact" if test.is_exact else "residuals",
            pattern=test.pattern,
            against_population=bool(test.tested.table),
        )
        for test, p in zip(tests, adjusted, strict=True)
    )
