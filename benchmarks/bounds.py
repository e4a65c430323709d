"""Bounds on random small problems that are not recoverable: right, covering, and how fast."""

import argparse
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice, product
from random import Random
from statistics import mean, median

import numpy as np
import pandas as pd

import recoverable
from benchmarks.bounds_reference import Goal, Worlds, extremes
from benchmarks.generators import (
    Problem,
    confounded,
    implied_blanks,
    odds_ratios,
    selected_samples,
    two_variables,
)
from benchmarks.measure import duration, print_header, print_row
from recoverable.data.reading import read_data
from recoverable.language.parse import parse_query
from recoverable.statistics.bounds.bounds import bound
from recoverable.statistics.bounds.results import Bounds

EXACT = 10**9  # rows, which are in the law's very shares
AGREEMENT = 0.005


class Study:
    """A problem with random tables. Its targets are each cell, and then a difference if any."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.worlds = problem, Worlds(problem, coins=1)
        levels = dict.fromkeys(problem.variables, ("0", "1"))
        self.model = replace(recoverable.parse(problem.text), levels=levels)
        self.query = query = parse_query(self.model, problem.query)
        self.chances = rng.uniform(0.1, 0.9, self.worlds.size)
        for indicator in self.worlds.indicators:
            places = np.setdiff1d(self.worlds.places[indicator], [-1])
            self.chances[places] = rng.uniform(0.05, 0.5, len(places))
        self.laws = [law(self.chances)[0] for _, law in self.worlds.tables()]
        names = query.do + query.given + query.of
        settings = product(*[[1] if query.odds_ratio and n in query.of else [0, 1] for n in names])
        self.cells = [dict(zip(names, setting, strict=True)) for setting in settings]
        can_differ = (query.do or query.given) and not query.odds_ratio
        count = len(self.cells)
        self.pairs = [(count - 1, count // 2 - 1)] if can_differ else []

    def goals(self, worlds: Worlds) -> list[Goal]:
        query, found = self.query, []
        for cell in self.cells:
            given = {name: cell[name] for name in query.do + query.given}
            if query.odds_ratio:
                found.append(worlds.odds_ratio(*query.of, given))
            else:
                found.append(worlds.chance({n: cell[n] for n in query.of}, given, query.do))
        for first, second in [(found[i], found[j]) for i, j in self.pairs]:

            def difference(chances, first=first, second=second):
                return tuple(a - b for a, b in zip(first(chances), second(chances), strict=True))

            found.append(difference)
        return found

    @cached_property
    def truths(self) -> np.ndarray:
        return np.array([goal(self.chances)[0] for goal in self.goals(self.worlds)])

    def tables(self, rows: int, rng: np.random.Generator) -> list[pd.DataFrame]:
        """The sample's counts, and then each population's exact shares."""
        counts = self.laws[0] * rows if rows == EXACT else rng.multinomial(rows, self.laws[0])
        pairs = zip(self.worlds.tables(), [counts, *self.laws[1:]], strict=True)
        return [frame.assign(n=own) for (frame, _), own in pairs]

    def bounds(self, rows: int, rng: np.random.Generator) -> tuple[Bounds, float]:
        """With the seconds from the table to the intervals."""
        data, *population = self.tables(rows, rng)
        options = {"population": population, "population_counts": "n"} if population else {}
        start = time.process_time()
        complete = [
            name for name in self.model.indicator_of if data[data.n > 0][name].notna().all()
        ]
        sample = read_data(
            data, self.model, weights="n", weights_are="counts", complete=complete, **options
        )
        found = bound(self.model, self.query, sample, self.cells, self.pairs)
        return found, time.process_time() - start

    def ends(self, found: Bounds, kind: str = "bounds") -> np.ndarray:
        ends = np.array([getattr(one, kind) for one in found.cells + found.contrasts], float)
        return 1 - 1 / (1 + ends) if self.query.odds_ratio else ends

    def reference(self, ours: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For the last target. While it is the narrower, it gets more starts and hidden levels."""
        low = high = self.truths[-1]
        for coins, starts in ((1, 1), (2, 2), (2, 4), (3, 2)):
            worlds = Worlds(self.problem, coins)
            if worlds.size <= 400:
                least, most = extremes(worlds, self.laws, self.goals(worlds)[-1], starts, rng)
                low, high = min(low, least), max(high, most)
            if coins > 1 and max(low - ours[0], ours[1] - high) < AGREEMENT:
                break
        return np.array([low, high])


def studies(seed: int) -> Iterator[Study]:
    """Two to four binary variables, from five families in turn."""
    rng, pairs = np.random.default_rng(seed), list(two_variables())
    Random(seed).shuffle(pairs)
    others = (confounded, implied_blanks, selected_samples, odds_ratios)
    families = [map(_if_open, f) for f in (pairs, *(family(seed, 3000) for family in others))]
    for problems in zip(*[filter(None, family) for family in families], strict=False):
        yield from (Study(problem, rng) for problem in problems)


def _if_open(problem: Problem) -> Problem | None:
    if len(problem.variables) > 4 or problem.query == "full":
        return None
    verdict = recoverable.check(recoverable.parse(problem.text), problem.query).verdict
    return problem if verdict == "not recoverable" else None


def holds(ends: np.ndarray, inner: np.ndarray, slack: float = 1e-9) -> np.ndarray:
    return (ends[:, 0] <= inner.min(1) + slack) & (inner.max(1) - slack <= ends[:, 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--problems", type=int, default=200)
    options = parser.parse_args()
    chosen = list(islice(studies(options.seed), options.problems))
    rng, exact = np.random.default_rng(options.seed), []
    titles = ["hold the truth", "hold the exact bounds", f"within {AGREEMENT}", "narrower", "sharp"]
    print_header("rows", *titles, "median", "most")
    for rows in (EXACT, 2000, 200):
        found, seconds = zip(*[study.bounds(rows, rng) for study in chosen], strict=True)
        kind = "bounds" if rows == EXACT else "interval"
        ends = [study.ends(one, kind) for study, one in zip(chosen, found, strict=True)]
        truths = [study.truths[:, None] for study in chosen]
        figures = [f"{mean(map(np.mean, map(holds, ends, truths))):.1%}"]
        if rows == EXACT:
            exact = ends
            ours = np.array([one[-1] for one in ends])
            theirs = np.array([s.reference(one, rng) for s, one in zip(chosen, ours, strict=True)])
            inward = (ours - theirs) * [1, -1]
            for study, gaps in zip(chosen, inward, strict=True):
                if np.abs(gaps).max() > AGREEMENT:
                    print(
                        study.problem.name,
                        "is inside the reference by",
                        gaps.round(4),
                        file=sys.stderr,
                    )
            shares = [np.abs(inward).max(1) <= AGREEMENT, inward.max(1) > AGREEMENT]
            figures += ["", *(f"{np.mean(s):.1%}" for s in (*shares, [f.sharp for f in found]))]
        else:
            whole = map(partial(holds, slack=1e-4), ends, exact)
            figures += [f"{mean(map(np.mean, whole)):.1%}", "", "", ""]
        label = "the exact law: bounds" if rows == EXACT else f"{rows:,}: intervals"
        print_row(label, *figures, duration(median(seconds)), duration(max(seconds)))


if __name__ == "__main__":
    main()
