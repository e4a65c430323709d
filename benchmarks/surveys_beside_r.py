"""Analyse random surveys here and with R's survey package, and compare. Needs Rscript.

    python -m benchmarks.surveys_beside_r [--surveys N] [--seed N]

R's interval is Student's on the domain's `degf`, with lonely units under its "adjust" rule.
Every true mean is 0, so the coverage of both is measured too.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import t

import recoverable

TRUTH = 0
DESIGNS = {
    "strata and clusters": {"stratum": "stratum", "cluster": "psu"},
    "strata alone": {"stratum": "stratum"},
    "clusters alone": {"cluster": "psu"},
}
SCRIPT = """
suppressMessages(library(survey))
options(survey.lonely.psu = "adjust")
for (d in split(all <- read.csv("surveys.csv"), all$survey)) {
  whole <- svydesign(if (d$design[1] == "strata alone") ~1 else ~psu, data = d, nest = TRUE,
                     strata = if (d$design[1] != "clusters alone") ~stratum, weights = ~w)
  whole <- subset(whole, w > 0)
  for (part in list(whole, subset(whole, Domain == "a"))) {
    found <- svymean(~Y, part)
    cat(sprintf("%.17g", c(coef(found), SE(found), degf(part))), "\\n")
  }
}
"""


def survey(rng):
    """Return a table whose domain `a` is scattered, or else kept to some strata or clusters."""
    strata = rng.integers(3, 20)
    clusters = rng.integers(2, rng.choice([3, 6]), strata)
    clusters[: rng.choice([0, 0, 1, 2])] = 1
    stratum_of = np.repeat(np.arange(strata), clusters)
    psu = np.repeat(np.arange(len(stratum_of)), rng.integers(5, 40, len(stratum_of)))
    stratum, size = stratum_of[psu], len(psu)
    reach = [np.ones(size), rng.permutation(strata)[stratum] < max(strata // 3, 2), psu % 3 > 0]
    weights = rng.lognormal(3, 0.4, size) * rng.uniform(1, 3, strata)[stratum]
    weights *= rng.random(size) > rng.choice([0, 0.2])
    errors = rng.normal(0, 3, size) if rng.random() < 0.5 else rng.gamma(2, 2, size) - 4
    design = rng.choice(list(DESIGNS), p=[0.6, 0.2, 0.2])
    shared = rng.normal(0, 1, len(stratum_of))[psu] * (design != "strata alone")
    is_inside = (reach[rng.integers(3)] > 0) & (rng.random(size) < 0.6)
    columns = {"design": design, "stratum": stratum, "psu": psu, "w": weights}
    return pd.DataFrame(
        columns | {"Domain": np.where(is_inside, "a", "b"), "Y": TRUTH + shared + errors}
    )


def ours(table):
    """Yield each way to ask, which of R's two results it should match, and its row."""
    design = DESIGNS[table.design[0]] | {"weights": "w"}
    for way, part, model, query, options in [
        ("the whole", 0, "variable Y", "E[Y]", {}),
        ("a domain, by --where", 1, "variable Y", "E[Y]", {"where": "Domain=a"}),
        ("a domain, by the query", 1, "Domain -> Y", "E[Y | Domain=a]", {}),
        ("the same, counted", 1, "Domain -> Y", "E[Y | Domain=a]", {"terms": "strata"}),
    ]:
        found = recoverable.estimate(recoverable.parse(model), table, query, **design, **options)
        yield way, part, found.iloc[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--surveys", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    rng = np.random.default_rng(asked.seed)
    tables = [survey(rng).assign(survey=i) for i in range(asked.surveys)]
    with tempfile.TemporaryDirectory() as name:
        pd.concat(tables).to_csv(Path(name) / "surveys.csv", index=False)
        (Path(name) / "fit.R").write_text(SCRIPT)
        text = subprocess.check_output(["Rscript", "fit.R"], cwd=name, text=True)
    rows = []
    for table, theirs in zip(tables, np.array(text.split(), float).reshape(-1, 2, 3), strict=True):
        for way, part, found in ours(table):
            mean, error, freedom = theirs[part]
            margin = error * t.ppf(0.975, freedom)
            if freedom > 0:  # otherwise R has no interval
                gap = max(abs(found.low - mean + margin), abs(found.high - mean - margin)) / margin
                rows.append(
                    {
                        "design": table.design[0],
                        "asked": way,
                        "same mean": abs(found.estimate - mean) < 1e-6,
                        "ends within 1%": gap < 0.01,
                        "within 10%": gap < 0.1,
                        "narrower by 5%": found.high - found.low < 1.9 * margin,
                        "covers": found.low < TRUTH < found.high,
                        "R covers": abs(mean - TRUTH) < margin,
                    }
                )
    groups = (results := pd.DataFrame(rows)).groupby(["design", "asked"])
    print(groups.sum().assign(of=groups.size()).to_string())
    sys.exit(not results["same mean"].all())


if __name__ == "__main__":
    main()
