"""Fit random formulas here and with R's `lm`, and compare. Needs Rscript.

    python -m benchmarks.formulas_beside_r [--formulas N] [--seed N]

A formula agrees if the fitted values and the coefficients are R's. It may also be refused.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import recoverable
from recoverable.commands.regress.design import Design
from recoverable.commands.regress.specification import Specification
from recoverable.data.reading import read_data

MODEL = "X, Z, W, A, Site, G, H, L -> Y"
SCRIPT = """
library(splines)
d <- read.csv("table.csv", stringsAsFactors = TRUE)
for (text in readLines("formulas.txt")) {
  fit <- try(suppressWarnings(lm(as.formula(text), d, na.action = na.fail)), silent = TRUE)
  if (inherits(fit, "try-error")) cat("\\n") else
    cat(sprintf("%.17g", c(fitted(fit), na.omit(coef(fit)))), "\\n")
}
"""
# Each symbol's ways of being written. The first ones nest no further.
RULES = {
    "left": ["Y", "Y", "Y", "Y", "Y - <number>", "Y^2", "log(Y)", "I(Y > 9)", "-Y / W", "scale(Y)"],
    "terms": [
        *["<factor>"] * 4,
        *["<terms> + <terms>"] * 6,
        *["<terms> * <terms>", "<terms>:<terms>", "<terms> / <terms>", "<terms> %in% <terms>"],
        *["<terms> - <terms>", "(<terms>)", "(<terms> + <terms>)^2", "(<terms> * <terms>)^3"],
        *["(<terms> - 1)", "(0 + <terms>)", "(1 + <terms>)", "(<terms>):(<terms>)"],
    ],
    "right": [
        *["<terms> + <terms>"] * 6,
        *["<terms> - 1", "0 + <terms>", "-1 + <terms>", "<terms> - 0", ". - <terms>"],
        *["<terms> + offset(<number>)", "<terms> * <terms> - <terms>"],
    ],
    "factor": [
        *["X", "Z", "A", "G", "G", "H", "H", "L", "factor(Site)", "<classes>", "<basis>"],
        *["I(<number>)", "I(<test>)", "<function>"],
    ],
    "classes": [
        *['relevel(G, "mid")', "relevel(factor(Site), ref = 2)", "C(G, contr.sum)"],
        *["factor(Site, levels = c(3, 1, 2))", "as.factor(A)", "cut(X, c(0, 4, 6, Inf))"],
        *["cut(W, c(1, 2, 4), include.lowest = TRUE)", "cut(Z, c(-Inf, 0, Inf), right = FALSE)"],
        *["factor(A + Site)", "factor(<test>)", 'ifelse(<test>, "b", "a")'],
    ],
    "basis": [
        *["ns(X, 3)", "ns(Z, knots = c(-0.5, 0.5))", "ns(X, df = 2, Boundary.knots = c(3, 7))"],
        *["bs(X, df = 5)", "bs(Z, knots = 0, degree = 1)", "bs(W)", "poly(Z, 2)"],
        *["poly(X, degree = 3, raw = TRUE)", "poly(<number>, 2)", "ns(<number>, df = 2)"],
    ],
    "number": [
        *["X", "Z", "W", "A", "Site", "<number> + <number>", "<number> * <number>", "Z / 10^2"],
        *["<number> - <number> / W", "-<number>^2", "2^-Z", "X %% 2", "X %/% 2", "(<number>)"],
        *["(<test>) + (<test>)", "(<test>) * <number>", "-(<test>)", "L + <number>", "<function>"],
        *["<number> - mean(X)", "Z / sd(Z) - median(<number>)"],
    ],
    "function": [
        *["log(W)", "log(X, 2)", "log(W, base = X)", "sqrt(abs(<number>))", "exp(Z)", "log1p(X)"],
        *["pmax(<number>, Z, 1)", "pmin(<number>, 4)", "ifelse(<test>, <number>, 0)", "floor(X)"],
        *["scale(<number>)", "scale(X, scale = FALSE)", "scale(W, FALSE)", "scale(Z, 1, 2)"],
        *["as.numeric(<test>)", "as.integer(<number>)", "round(X)", "sin(2 * pi * X / 12)"],
        *["as.numeric(factor(Site))", "ifelse(<test>, TRUE, L)", "pmax(L, <test>)", "abs(L)"],
    ],
    "test": [
        *["X > 5", "Z <= 0", "A == 1", 'G == "mid"', "H != 'no'", "L", "L == TRUE", "Site == '2'"],
        *['G %in% c("low", "mid")', "Site %in% c(1, 3)", "<number> > <number>", "!<test>"],
        *["<test> & <test>", "<test> | <test>", "(<test>) == (<test>)", "A & <test>", "!A"],
    ],
}


def written(symbol, rng, depth=0):
    ways = [way for way in RULES[symbol] if depth < 3 or f"<{symbol}>" not in way]
    ways = [way for way in ways if depth < 6 or not re.search(r"<\w+>", way)] or ways
    return re.sub(r"<(\w+)>", lambda m: written(m[1], rng, depth + 1), rng.choice(ways))


def table(rng, rows=400):
    numbers = {"X": rng.uniform(1.1, 9, rows), "Z": rng.normal(size=rows)}
    numbers |= {"W": rng.uniform(1, 4, rows), "Y": rng.gamma(9, size=rows)}
    classes = {"A": [0, 1], "Site": [1, 2, 3], "G": ["high", "low", "mid"], "H": ["no", "yes"]}
    classes["L"] = ["FALSE", "TRUE"]
    return pd.DataFrame(numbers | {name: rng.choice(a, rows) for name, a in classes.items()})


def compare(formula, model, sample, theirs):
    """Return the outcome for one formula."""
    try:
        design = Design(Specification(formula, model.variables), sample)
    except (recoverable.ModelError, recoverable.DataError) as error:
        cause = " ".join(str(error).split("\n")[0].split(";")[0].split()[-4:])
        return f"R fits it; refused here: ... {cause}" if len(theirs) else "refused by both"
    outcome, columns, offset = design.matrices(design.arrays(sample.columns))
    if not np.isfinite(columns).all() or not np.isfinite(outcome + offset).all():
        return "undefined here only" if len(theirs) else "refused by both"
    if not len(theirs):
        return "fitted; R refuses it"
    sizes = np.linalg.norm(columns, axis=0) + 1e-300
    expected, coefficients = np.sort(theirs[: len(outcome)]), theirs[len(outcome) :]
    for tolerance in (1e-7, 1e-11):  # R finds the rank otherwise, so it may keep a faint column
        scaled, _, rank, _ = np.linalg.lstsq(columns / sizes, outcome - offset, rcond=tolerance)
        # The sample's rows are in another order than the file's.
        fitted = np.sort(columns @ (scaled / sizes) + offset)
        if np.allclose(fitted, expected, atol=1e-6 * outcome.std()):
            break
    else:
        return "WRONG fitted values"
    if rank < len(scaled):
        return "same fitted values, but refused as collinear; R prints NA"
    is_same = len(coefficients) == len(scaled) and np.allclose(
        np.sort(scaled / sizes), np.sort(coefficients), rtol=1e-4, atol=1e-6
    )
    return "agrees" if is_same else "same fitted values, other coefficients"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formulas", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    rng, model = random.Random(asked.seed), recoverable.parse(MODEL)
    formulas = [f"{written('left', rng)} ~ {written('right', rng)}" for _ in range(asked.formulas)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table(np.random.default_rng(asked.seed)).to_csv(folder / "table.csv", index=False)
        (folder / "formulas.txt").write_text("\n".join(formulas) + "\n")
        (folder / "fit.R").write_text(SCRIPT)
        lines = subprocess.check_output(["Rscript", "fit.R"], cwd=folder, text=True).splitlines()
        sample = read_data(folder / "table.csv", model)
    outcomes = [
        compare(formula, model, sample, np.array(line.split(), float))
        for formula, line in zip(formulas, lines, strict=True)
    ]
    for outcome, count in Counter(outcomes).most_common():
        print(f"{count:6,}  {outcome}")
        some = [f for f, found in zip(formulas, outcomes, strict=True) if found == outcome]
        for formula in sorted(some, key=len)[:6] if outcome != "agrees" else ():
            print(f"          {formula}")
    sys.exit(any(outcome.startswith("WRONG") for outcome in outcomes))


if __name__ == "__main__":
    main()
