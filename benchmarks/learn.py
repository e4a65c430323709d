"""How near `learn` comes to random networks, from rows with blanks. Times are CPU seconds."""

import argparse
import subprocess
import time
from functools import partial
from itertools import combinations, product
from statistics import mean, median

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import recoverable
from benchmarks.measure import duration, print_header, print_row

SIZES = {10: 2000, 20: 5000, 50: 10_000}  # variables and rows
MECHANISMS = ("MCAR", "MAR", "MNAR")


def study(size, rows, mechanism, rng):
    """A table and its true edges. Effects add up on the scale of log odds.

    Two fifths of the variables have blanks, whose causes are near them in the graph.
    """
    names = [f"V{i}" for i in rng.permutation(size)]
    codes, edges = {}, set()
    for place, name in enumerate(names):
        logits = np.zeros((rows, rng.integers(2, 5)))
        for parent in rng.permutation(names[:place])[: rng.choice(4, p=[0.15, 0.4, 0.3, 0.15])]:
            effect = rng.normal(size=(codes[parent].max() + 1, logits.shape[1]))
            effect -= effect.mean(axis=0) + effect.mean(axis=1, keepdims=True) - effect.mean()
            logits += (rng.uniform(0.5, 1) * effect / effect.std())[codes[parent]]
            edges.add((str(parent), name))
        codes[name] = (softmax(logits, axis=1).cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    table = pd.DataFrame({name: np.array(list("abcd"))[codes[name]] for name in sorted(names)})

    def effect(cause):
        return rng.permutation(np.linspace(-1.2, 1.2, codes[cause].max() + 1))[codes[cause]]

    return with_blanks(table, names, edges, mechanism, rng, effect)


def study_of_numbers(size, rows, mechanism, rng):
    """A table and its true edges. A quarter of the variables are yes or no, and a fifth are skewed.

    Half of the effects are curved. The blanks are as in `study`.
    """
    names = [f"V{i}" for i in rng.permutation(size)]
    shapes = [np.positive, np.positive, lambda x: 1.5 * np.tanh(2 * x), lambda x: 1.6 * np.abs(x)]
    scores, columns, edges = {}, {}, set()
    for place, name in enumerate(names):
        mean = np.zeros(rows)
        for parent in rng.permutation(names[:place])[: rng.choice(4, p=[0.15, 0.4, 0.3, 0.15])]:
            shape = shapes[rng.integers(4 if columns[parent].dtype == float else 1)]
            mean += rng.choice([-1, 1]) * rng.uniform(0.4, 0.9) * shape(scores[parent])
            edges.add((str(parent), name))
        value, kind = mean - mean.mean() + rng.normal(size=rows), rng.random()
        value = 1.0 * (value > 0) if kind < 0.25 else value
        scores[name] = (value - value.mean()) / value.std()
        skewed = np.exp(scores[name]) if kind > 0.8 else value
        columns[name] = np.where(value, "yes", "no") if kind < 0.25 else skewed
    table = pd.DataFrame({name: columns[name] for name in sorted(names)})
    return with_blanks(table, names, edges, mechanism, rng, lambda cause: 0.8 * scores[cause])


def with_blanks(table, names, edges, mechanism, rng, effect):
    """Two fifths of the variables get blanks. `effect` gives a cause's part of their log odds."""
    partly = rng.permutation(names)[: 2 * len(names) // 5].tolist()
    pool = {"MCAR": [], "MAR": [n for n in names if n not in partly], "MNAR": partly}[mechanism]
    for name in partly:
        others = [n for n in rng.permutation(pool).tolist() if n != name]
        others.sort(key=lambda other: edges.isdisjoint({(other, name), (name, other)}))
        odds = np.full(len(table), rng.uniform(-1.6, -0.8))
        for cause in others[: rng.integers(1, 3)]:
            odds += effect(cause)
            edges.add((cause, f"M_{name}"))
        table[name] = table[name].mask(rng.random(len(table)) < expit(odds))
    return table, edges


def pattern(edges):
    """How each pair is joined: with an arrow where it is part of a v-structure."""
    found = {frozenset(edge): None for edge in edges}
    for (a, c), (b, d) in combinations(edges, 2):
        if c == d and frozenset((a, b)) not in found:
            found |= {frozenset((a, c)): c, frozenset((b, c)): c}
    return found


def errors(true, learned):
    """Pairs of variables that are joined differently, and false and missed causes of blanks."""
    causes, claimed = ({e for e in edges if e[1].startswith("M_")} for edges in (true, learned))
    differing = pattern(true - causes).items() ^ pattern(learned - claimed).items()
    return len({pair for pair, _ in differing}), len(claimed - causes), len(causes - claimed)


def structural_em(table, rscript):
    """bnlearn's, with its defaults. It learns no causes of blanks."""
    program = (
        "rows <- read.csv(file('stdin'), na.strings = '', stringsAsFactors = TRUE); set.seed(1);"
        "time <- system.time(found <- bnlearn::structural.em(rows))[['user.self']];"
        "cat(time, t(bnlearn::arcs(found)))"
    )
    command = [rscript, "-e", program]
    words = subprocess.check_output(command, input=table.to_csv(index=False), text=True).split()
    return set(zip(words[1::2], words[2::2], strict=True)), float(words[0])


def ours(table, method):
    began = time.process_time()
    return set(recoverable.learn(table, method).graph.edges), time.process_time() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", choices=SIZES, default=[10, 20])
    parser.add_argument("--networks", type=int, default=3)
    parser.add_argument("--numbers", action="store_true", help="numbers, and not classes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--rscript", help="an Rscript that has bnlearn, to run on the smallest size"
    )
    options = parser.parse_args()
    learners = {method: partial(ours, method=method) for method in ("em", "available")}
    figures = ("wrong pairs", "false causes", "missed causes", "time")
    print_header("variables", "mechanism", "method", *figures)
    for size, mechanism in product(options.sizes, MECHANISMS):
        seeds = [[options.seed, size, number] for number in range(options.networks)]
        draw = study_of_numbers if options.numbers else study
        studies = [draw(size, SIZES[size], mechanism, np.random.default_rng(s)) for s in seeds]
        peer = {"bnlearn": partial(structural_em, rscript=options.rscript)}
        for name, learner in (learners | (peer if options.rscript and size == 10 else {})).items():
            learned, times = zip(*(learner(table) for table, _ in studies), strict=True)
            found = map(errors, [true for _, true in studies], learned)
            means = [f"{mean(column):.1f}" for column in zip(*found, strict=True)]
            print_row(str(size), mechanism, name, *means, duration(median(times)))
