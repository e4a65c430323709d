"""Simulated studies with a known truth, and the runner that scores the product on them.

A recipe is a function of a random generator and a number of rows, which returns a `Study`.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import recoverable
from benchmarks.measure import duration, print_header, print_row
from recoverable.cli.common import progress

Rng = np.random.Generator

# Over this many people, a truth's own error is under 5% of that of the largest study.
CENSUS = 2_000_000


@dataclass(frozen=True)
class Study:
    """A true graph, a table before any value is lost, and the blanks of each column.

    `truth` is a number, or one for each person whose mean in the population is the answer.
    With a `term`, `ask` is a formula for `regress`. Otherwise it is a query for `estimate`.
    """

    model: str
    complete: pd.DataFrame
    blanks: Mapping[str, np.ndarray]
    truth: float | np.ndarray
    ask: str
    options: Mapping[str, Any] = field(default_factory=dict)
    term: str | None = None

    @property
    def table(self) -> pd.DataFrame:
        lost = {name: self.complete[name].mask(blank == 1) for name, blank in self.blanks.items()}
        return self.complete.assign(**lost)


Recipe = Callable[[Rng, int], Study]


def event(rng: Rng, log_odds: Any) -> np.ndarray:
    """Return 1 or 0 for each person, with these log odds of a 1."""
    return (rng.logistic(size=len(log_odds)) < np.asarray(log_odds)).astype(int)


@cache
def truth(recipe: Recipe) -> float:
    """Return the recipe's answer in the population."""
    stated = recipe(np.random.default_rng(0), 1000).truth
    if np.ndim(stated):
        stated = recipe(np.random.default_rng(0), CENSUS).truth
    return float(np.mean(stated))


def analyse(study: Study) -> tuple[float, float, float]:
    """Return the product's estimate and the ends of its 95% interval."""
    command = recoverable.regress if study.term else recoverable.estimate
    found = command(recoverable.parse(study.model), study.table, study.ask, **study.options)
    if "contrast" in study.options:
        return found.attrs["contrast"]["difference"], *found.attrs["contrast"]["interval"]
    row = found.loc[study.term] if study.term else found.iloc[0]
    return row["estimate"], row["low"], row["high"]


def score(recipe: Recipe, rows: int, studies: int, seed: int) -> list[str]:
    """Return a recipe's figures, and print why any study got no answer.

    The bias is in standard deviations of the estimate, and the error is the root mean square.
    The width is 1 if the intervals are as wide as that error calls for.
    """
    name, answers, seconds, failures = recipe.__name__, [], [], Counter()
    for number in progress(range(studies), name, studies):
        study = recipe(np.random.default_rng([seed, number]), rows)
        start = time.process_time()
        try:
            found = np.array(analyse(study), float)
        except Exception as error:  # One refusal or crash must not lose the other studies.
            failures[f"{type(error).__name__}: {error}".splitlines()[0]] += 1
            continue
        seconds.append(time.process_time() - start)
        if np.isfinite(found).all():
            answers.append(found - truth(recipe))
        else:
            failures["no estimate"] += 1
    for reason, count in failures.most_common():
        print(f"{name}, in {count} of {studies}: {reason}", file=sys.stderr)
    answered = f"{len(answers) / studies:.0%}"
    if len(answers) < 2:
        return [answered, *[""] * 5]
    misses, low, high = np.transpose(answers)
    error = np.sqrt(np.mean(misses**2))
    return [
        answered,
        f"{np.mean((low <= 0) & (high >= 0)):.1%}",
        f"{misses.mean() / misses.std(ddof=1):z.2f}",
        f"{error:.3g}",
        f"{np.mean(high - low) / (2 * 1.96 * error):.2f}",
        duration(np.median(seconds)),
    ]


def run(recipes: Mapping[Recipe, int], description: str | None) -> None:
    """Score the recipes that the command line names. `recipes` has each one's number of rows."""
    named = {recipe.__name__: recipe for recipe in recipes}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="RECIPE", help=", ".join(named))
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="times as many rows")
    options = parser.parse_args()
    if unknown := sorted(set(options.names) - set(named)):
        parser.error(f"no recipe {', '.join(unknown)}; choose from {', '.join(named)}")
    print_header("recipe", "rows", "answered", "covered", "bias", "error", "width", "CPU time")
    for name in options.names or named:
        rows = round(recipes[named[name]] * options.scale)
        print_row(name, f"{rows:,}", *score(named[name], rows, options.studies, options.seed))
