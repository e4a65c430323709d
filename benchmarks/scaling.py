"""Time and memory of `check` against the size of the graph, as a table and a plot."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.generators import Problem, numbered, one_indicator_each, study
from benchmarks.measure import check_afresh, duration, print_header, print_row

SIZES = (10, 30, 100, 300, 1000, 3000, 10_000)
SEEDS = range(3)
PLOT = Path(__file__).with_name("scaling.png")


def joint(rng: Random, size: int) -> Problem:
    return study(rng, size, hazards=0, query="joint")


def censored_joint(rng: Random, size: int) -> Problem:
    problem = joint(rng, size)
    problem.edges.append(rng.choice(list(problem.indicator_of.items())))
    return problem


def late_effect(rng: Random, size: int) -> Problem:
    """The effect on the last variable of one of its causes, with the whole past behind both."""
    problem = joint(rng, size)
    outcome = problem.variables[-1]
    treatment = next(cause for cause, effect in problem.edges if effect == outcome)
    problem.query = f"P({outcome} | do({treatment}))"
    return problem


def chain(rng: Random, size: int) -> Problem:
    """The last of a chain in which each variable decides whether the next is missing."""
    variables = numbered("V", size)
    indicator_of = one_indicator_each(variables[1:])
    edges = [*pairwise(variables), *zip(variables, indicator_of.values(), strict=False)]
    return Problem(f"chain-{size}", variables, indicator_of, edges, f"P({variables[-1]})")


SERIES: dict[str, Callable[[Random, int], Problem]] = {
    "joint": joint,
    "joint, self-censored": censored_joint,
    "one effect": late_effect,
    "chain": chain,
}


def plot(times: dict[str, list[float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for (name, seconds), marker in zip(times.items(), "os^v", strict=True):
        axes.loglog(SIZES, seconds, marker=marker, label=name)
    axes.set(xlabel="variables", ylabel="time from text to checked JSON")
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.yaxis.set_major_formatter(lambda seconds, _: duration(seconds).replace(".00", ""))
    axes.minorticks_off()
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(PLOT, dpi=130)


def main() -> None:
    times: dict[str, list[float]] = {name: [] for name in SERIES}
    print_header("variables", *SERIES, "undecided", "peak memory")
    for size in SIZES:
        runs = [
            check_afresh([make(Random(seed), size) for seed in SEEDS], timeout=60)
            for make in SERIES.values()
        ]
        for name, run in zip(SERIES, runs, strict=True):
            times[name].append(median(run.seconds))
        print_row(
            f"{size:,}",
            *(duration(seconds[-1]) for seconds in times.values()),
            sum(run.verdicts.count("undecided") for run in runs),
            f"{max(run.peak_megabytes for run in runs):.0f} MB",
        )
    plot(times)


if __name__ == "__main__":
    main()
