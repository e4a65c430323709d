"""How often the interval holds both bounds on an effect, with numbers, curves and clusters.

Each world gives everyone's outcome under both arms, so its bounds are known without the product.
"""

import argparse
import time
from collections.abc import Callable
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import recoverable
from benchmarks.measure import duration, print_header, print_row
from recoverable.data.reading import read_data
from recoverable.language.parse import parse_query
from recoverable.statistics.bounds.bounds import bound


class World(NamedTuple):
    """`outcomes` and `unknown` have a row for each arm. The unknown lie anywhere within `ends`."""

    model: str
    table: pd.DataFrame
    outcomes: np.ndarray
    unknown: np.ndarray
    ends: tuple[float, float]
    options: dict[str, Any]


ARMS = np.array([[0], [1]])


def _own(arm: np.ndarray, both: np.ndarray) -> np.ndarray:
    return np.where(arm, both[1], both[0])


def confounder(rows: int, rng: np.random.Generator) -> World:
    """a confounder hides its top 5%; curved"""
    age, income = rng.normal(size=(2, rows))
    arm = rng.random(rows) < expit(np.abs(age) + income / 2 - 0.8)
    signal = np.abs(age) + np.sin(2 * income) + ARMS * (1 + age * income / 2)
    outcomes = np.clip(signal + rng.normal(size=rows), -6, 8)
    hidden, lost = income > 1.645, rng.random(rows) < expit(age - 2)
    table = pd.DataFrame({"Age": age, "Income": income, "A": arm * 1, "Y": _own(arm, outcomes)})
    table.loc[hidden, "Income"] = table.loc[lost, "Y"] = np.nan
    model = "Age, Income -> A, Y\nA -> Y\nmissing Income given Income\nmissing Y given Age"
    return World(model, table, outcomes, hidden & (arm != ARMS), (-6, 8), {})


def visit(rows: int, rng: np.random.Generator) -> World:
    """dropout, and a last visit that hides itself; curved"""
    arm, first = rng.integers(2, size=rows), rng.uniform(-2, 2, rows)
    middle = first**2 / 2 - ARMS + rng.uniform(-1, 1, rows)
    outcomes = middle + np.abs(first) + rng.uniform(-1, 1, rows)
    left = rng.random(rows) < expit(np.abs(first) - 2 - arm / 2)
    late = rng.random(rows) < expit(outcomes - 4)
    table = pd.DataFrame({"A": arm, "Y0": first, "Y1": _own(arm, middle), "Y": _own(arm, outcomes)})
    table.loc[left, "Y1"] = table.loc[left | _own(arm, late), "Y"] = np.nan
    model = "timeline A, Y0 -> Y1 -> Y\ndropout Y1, Y given A, Y0\nY -> M_Y"
    return World(model, table, outcomes, late, (-3, 6), {})


def volunteers(rows: int, rng: np.random.Generator) -> World:
    """volunteers, with a sample of the population's ages"""
    age = rng.uniform(-2, 2, 2 * rows)
    arm, outcomes = rng.integers(2, size=2 * rows), ARMS * age**2 + rng.uniform(0, 2, 2 * rows)
    late = rng.random(2 * rows) < expit(outcomes / 2 - 3)
    table = pd.DataFrame({"Age": age, "A": arm, "Y": _own(arm, outcomes)})
    table.loc[_own(arm, late), "Y"] = np.nan
    model = "Age -> Y, S\nA -> Y\nselection S\npopulation Age\nmissing Y given Y, A, Age"
    options = {"population": pd.DataFrame({"Age": rng.uniform(-2, 2, rows)})}
    return World(model, table[rng.random(2 * rows) < expit(age)], outcomes, late, (0, 6), options)


def survey(rows: int, rng: np.random.Generator) -> World:
    """classes, in weighted clusters of ten"""
    home = np.arange(rows) // 10
    arm, lean = (one[home] for one in (rng.integers(2, size=rows), rng.normal(size=rows)))
    outcomes = (rng.random(rows) < expit(ARMS - 1 + lean)) * 1.0
    late = rng.random(rows) < expit(outcomes - 2.5 + lean / 2)
    table = pd.DataFrame({"A": arm, "Y": _own(arm, outcomes), "home": home})
    table.loc[_own(arm, late), "Y"] = np.nan
    table["weight"] = rng.lognormal(0, 0.5, rows)
    options = {"weights": "weight", "cluster": "home"}
    return World("A -> Y\nmissing Y given Y, A", table, outcomes, late, (0, 1), options)


def exact_bounds(world: World) -> tuple[float, float]:
    low, high = (np.where(world.unknown, end, world.outcomes).mean(1) for end in world.ends)
    return low[1] - high[0], high[1] - low[0]


def found_interval(world: World) -> tuple[tuple[float, float], float]:
    model = recoverable.parse(world.model)
    query, start = parse_query(model, "E[Y | do(A)]"), time.process_time()
    complete = [name for name in model.indicator_of if world.table[name].notna().all()]
    sample = read_data(
        world.table, model, range={"Y": world.ends}, complete=complete, **world.options
    )
    (effect,) = bound(model, query, sample, [{"A": 0}, {"A": 1}], [(1, 0)]).contrasts
    return effect.interval, time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--studies", type=int, default=200)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print_header("world", "200 rows", "2,000 rows", "median")
    designs: list[Callable[[int, np.random.Generator], World]] = [
        confounder,
        visit,
        volunteers,
        survey,
    ]
    for design in designs:
        (low, high), figures = exact_bounds(design(10**6, rng)), []
        for rows in (200, 2000):
            found = [found_interval(design(rows, rng)) for _ in range(options.studies)]
            figures.append(f"{np.mean([a <= low and high <= b for (a, b), _ in found]):.1%}")
        print_row(design.__doc__, *figures, duration(median(seconds for _, seconds in found)))


if __name__ == "__main__":
    main()
