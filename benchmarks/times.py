"""Coverage of times to an event and of quantiles, on studies that break the working models.

    python -m benchmarks.times [DESIGN...] [--studies N] [--rows N] [--seed N]
    python -m benchmarks.times --speed      # beside mice and coxph; needs Rscript

Each estimate is the difference between two arms, or a log hazard ratio.
"""

import argparse
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import recoverable
from benchmarks.measure import duration, print_header, print_row

GRAPH = "associated X, Z; X, Z -> A, T; A -> T; censored T when Status=0 given X, A"
BLANKS = "; missing Z given X, T*"
SIDE_EFFECT = "; A -> L -> T, M_T"
COX = "Surv(T, Status) ~ A * Z + X + I(X^2)"
SUMMARIES = {
    "P(T <= 3 | do(A))": lambda t: np.mean(t <= 3),
    "P(T <= 8 | do(A))": lambda t: np.mean(t <= 8),
    "E[min(T, 5) | do(A)]": lambda t: t.clip(max=5).mean(),
    "median[T | do(A)]": np.median,
    "quantile[T, 0.8 | do(A)]": lambda t: np.quantile(t, 0.8),
}
RISK, LATE_RISK, MEAN, MEDIAN, QUANTILE = SUMMARIES
MICE = """
suppressMessages({library(mice); library(survival)})
cat(median(sapply(list.files(pattern = "csv"), function(file) sum(system.time({
  d <- read.csv(file); d$H <- nelsonaalen(d, T, Status)
  uses <- make.predictorMatrix(d); uses[, "T"] <- 0
  tables <- mice(d, m = 20, predictorMatrix = uses, printFlag = FALSE)
  pool(with(tables, coxph(Surv(T, Status) ~ A + X0 + X1 + X2 + X3 + X4 + X5)))
})[1:2]))))
"""


class Design(NamedTuple):
    ask: str
    traits: str = ""


DESIGNS = {
    "steps and products": Design(RISK, "rough"),
    "late in the follow-up": Design(LATE_RISK, "rough"),
    "times in whole years": Design(MEAN, "tied"),
    "rare events": Design(RISK, "rare"),
    "weights and 40 clusters": Design(RISK, "survey"),
    "loss after a side effect": Design(RISK, "side"),
    "the same, a median": Design(MEDIAN, "side"),
    "blanks, steps and products": Design(RISK, "rough blanks"),
    "blanks, a median": Design(MEDIAN, "blanks"),
    "blanks, whole years": Design(MEAN, "tied blanks"),
    "informative loss (bounds)": Design(RISK, "informative"),
    "Cox, a product with blanks": Design(COX, "proportional blanks"),
    "Cox, weights and clusters": Design(COX, "proportional blanks survey"),
    "an uncensored quantile, blanks": Design(QUANTILE, "uncensored blanks"),
}


def people(rng, rows, traits, arm=None):
    """Return a table with the true times, and each person's time of loss."""
    x, noise = rng.normal(size=(2, rows))
    sites = 40 if arm is None else rows  # the truth is that of all the sites that there might be
    site = rng.integers(sites, size=rows)
    z = 0.5 * x + noise + 0.5 * rng.normal(size=sites)[site] * ("survey" in traits)
    sickness = 0.5 * x + 0.5 * z
    if "rough" in traits:
        sickness = 1.0 * (x > 0.5) + 0.4 * x * z + 0.5 * np.sin(2 * z) - 0.5
    a = 1 * (rng.random(rows) < expit(sickness)) if arm is None else np.full(rows, arm)
    side = rng.normal(size=rows) + a if "side" in traits else 0
    draws = rng.exponential(size=rows) * (30 if "rare" in traits else 1)
    # Which covariates matter changes with time, and the arms' hazards cross.
    true = 6 * (draws / np.exp(sickness + 0.5 * side - 0.6 * a)) ** (1 / (1.3 + 0.5 * a))
    true = np.minimum(true, 3 + rng.exponential(15 / np.exp(-0.7 * z)))
    if "proportional" in traits:
        true = 6 * (draws / np.exp(0.3 * z + 0.4 * a * z - 0.5 * a + 0.3 * x + 0.2 * x * x)) ** 0.7
    rate = np.exp((0.9 * (np.abs(x) > 0.8) - 0.4 if "rough" in traits else 0.5 * x) + 0.6 * side)
    lost = np.minimum(rng.exponential(14 / rate), rng.uniform(6, 14, rows))
    if "informative" in traits:
        lost = np.where(rng.random(rows) < 0.15, 0.999 * true, 12)
    if "tied" in traits:
        true, lost = np.ceil(true), np.ceil(lost)
    return pd.DataFrame({"X": x, "Z": z, "A": a, "L": side, "site": site, "T": true}), lost


@cache
def truth(design):
    if design.ask == COX:
        return 0.4
    arms = (people(np.random.default_rng(0), 2_000_000, design.traits, arm)[0] for arm in (1, 0))
    on, off = (SUMMARIES[design.ask](table["T"].to_numpy()) for table in arms)
    return on - off


def analysed(design, rng, rows):
    """Return the estimate, which is NaN if there are only bounds, and its interval."""
    traits, graph, options = design.traits, GRAPH, {}
    table, lost = people(rng, rows * (1 + ("survey" in traits)), traits)
    if "uncensored" in traits:
        graph, lost = GRAPH.partition("; censored")[0], np.inf
    table = table.assign(T=np.minimum(table["T"], lost), Status=1 * (table["T"] <= lost))
    if "blanks" in traits:
        odds = 0.5 * table["X"] + 1.2 * (table["T"] < 3) * table["Status"] - 1.4
        table["Z"] = table["Z"].mask(rng.random(len(table)) < expit(odds))
        graph += BLANKS.removesuffix("*") if "uncensored" in traits else BLANKS
    if "survey" in traits:
        table["w"] = 1 / expit(0.7 * table["X"] + 0.5 * table["Status"])
        table, options = table[rng.random(len(table)) * table["w"] < 1], {"weights": "w"}
        options["cluster"] = "site"
    graph += SIDE_EFFECT * ("side" in traits) + "; T -> M_T" * ("informative" in traits)
    model = recoverable.parse(graph)
    if design.ask == COX:
        return recoverable.regress(model, table, COX, **options).loc["A:Z"].iloc[:3].tolist()
    found = recoverable.estimate(model, table, design.ask, contrast="A=1,0", **options)
    contrast = found.attrs["contrast"]
    return [contrast["difference"], *(contrast["interval"] or [None, None])]


def coverage(names, studies, rows, seed):
    print_header("design", "answered", "covered", "bias in SD", "width", "CPU")
    for name in names:
        design, found, start = DESIGNS[name], [], time.process_time()
        for number in range(studies):
            try:
                found.append(analysed(design, np.random.default_rng([seed, number]), rows))
            except recoverable.DataError:
                found.append([None] * 3)
        seconds = (time.process_time() - start) / studies
        errors = np.array(found, float) - truth(design)
        error, low, high = errors[~np.isnan(errors[:, 1])].T
        width = np.sqrt(np.mean((high - low) ** 2) / np.mean(error**2)) / 3.92
        shape = (
            ["-", "-"]
            if np.isnan(width)
            else [f"{error.mean() / error.std():z.2f}", f"{width:.2f}"]
        )
        shares = len(error) / studies, np.mean((low <= 0) & (high >= 0))
        print_row(name, *[f"{share:.1%}" for share in shares], *shape, duration(seconds))


def wide_study(rng, rows, blank):
    """Return a model and a table with six covariates, each `blank` more often after an event."""
    x = 0.6 * rng.normal(size=rows) + 0.8 * rng.normal(size=(6, rows))
    arm = 1 * (rng.random(rows) < expit(x.mean(0)))
    true, lost = rng.exponential([[6], [10]], (2, rows)) / np.exp([x.mean(0) - arm / 2, arm / 3])
    hidden = rng.random(x.shape) < blank * np.where(true < lost, 1.3, 0.6)
    table = pd.DataFrame(np.where(hidden, np.nan, x).T).add_prefix("X")
    names = ", ".join(table)
    text = f"associated {names}; {names} -> A, T; A -> T; censored T when Status=0 given A"
    model = recoverable.parse(text + f"; missing {names} given T*" * (blank > 0))
    return model, table.assign(A=arm, T=np.minimum(true, lost), Status=1 * (true < lost))


def speed(seed):
    def seconds(call, rows, blank, ask, repeats, folder=None):
        found = []
        for number in range(repeats):
            model, table = wide_study(np.random.default_rng([seed, number]), rows, blank)
            if folder:
                table.to_csv(Path(folder, f"{number}.csv"), index=False)
            start = time.process_time()
            call(model, table, ask)
            found.append(time.process_time() - start)
        return duration(float(np.median(found)))

    print_header("six covariates", "rows", "blank", "CPU")
    with tempfile.TemporaryDirectory() as folder:
        cox = "Surv(T, Status) ~ ."
        print_row("Cox", "1,000", "20%", seconds(recoverable.regress, 1000, 0.2, cox, 9, folder))
        peer = subprocess.check_output(["Rscript", "-e", MICE], cwd=folder, text=True)
        print_row("mice and coxph, 20 imputations", "1,000", "20%", duration(float(peer)))
    for rows, blank in [(2000, 0), (2000, 0.2), (10**6, 0), (10**6, 0.2)]:
        took = seconds(recoverable.estimate, rows, blank, "P(T | do(A))", 5 if rows < 10**6 else 1)
        print_row("adjusted curves", f"{rows:,}", f"{blank:.0%}", took)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help="a part of its name")
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--speed", action="store_true")
    asked = parser.parse_args()
    if asked.speed:
        speed(asked.seed)
    else:
        names = [name for name in DESIGNS if any(part in name for part in asked.designs or [""])]
        coverage(names, asked.studies, asked.rows, asked.seed)


if __name__ == "__main__":
    main()
