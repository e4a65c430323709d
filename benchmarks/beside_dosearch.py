"""`check` beside the R package dosearch, on the same problems, if R and dosearch are installed."""

import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path
from statistics import mean, median

import recoverable
from benchmarks.generators import FAMILIES, Problem
from benchmarks.measure import check_afresh, duration, print_header, print_row

# Take every n-th problem. Five queries follow each graph of the first family, so n is no multiple.
SAMPLES = {"two_variables": 11, "mechanisms3": 5, "confounded": 5, "selected_samples": 5}

# Runs the scripts that `convert` writes, with a clock around the call of dosearch alone.
CLOCK = """
library(dosearch)
dosearch <- function(...) {
  start <- Sys.time()
  found <- try(dosearch::dosearch(..., control = list(warn = FALSE))$identifiable, silent = TRUE)
  seconds <- difftime(Sys.time(), start, units = "secs")
  cat(if (is.logical(found)) found else "refused", as.numeric(seconds), "\\n")
}
print <- invisible
"""


def is_installed() -> bool:
    probe = ["Rscript", "-e", "library(dosearch)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(probe, capture_output=True).returncode
    )


def dosearch(problems: list[Problem]) -> list[tuple[str, float]]:
    """For each problem TRUE (a formula), FALSE or refused, and the seconds it took."""
    models = (recoverable.parse(f"{problem.text}query {problem.query}") for problem in problems)
    calls = [recoverable.convert(model, "dosearch") for model in models]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "timed.R")
        script.write_text("".join([CLOCK, calls[0], *calls]))  # the first call warms R up
        output = subprocess.check_output(["Rscript", script], text=True)
    return [(found, float(seconds)) for found, seconds in map(str.split, output.splitlines()[1:])]


def main() -> None:
    if not is_installed():
        print("skipped: this needs R with the package dosearch", file=sys.stderr)
        return
    print_header("family", "problems", "tool", "formula", "proof of none", "median", "mean")
    for name, every in SAMPLES.items():
        sample = list(islice(FAMILIES[name](0), 0, None, every))
        pairs = zip(sample, dosearch(sample), strict=True)
        taken = [(problem, *result) for problem, result in pairs if result[0] != "refused"]
        problems, found, theirs = zip(*taken, strict=True)
        verdicts, ours, _ = check_afresh(problems)
        if ("TRUE", "not recoverable") in (both := list(zip(found, verdicts, strict=True))):
            sys.exit(f"{name}: dosearch has a formula where we have a counterexample")
        times = [duration(summary(theirs)) for summary in (median, mean)]
        print_row(f"`{name}`", f"{len(problems):,}", "dosearch", found.count("TRUE"), 0, *times)
        formulas = str(verdicts.count("recoverable"))
        if missed := both.count(("TRUE", "undecided")):
            formulas += f" ({missed} of dosearch's missed)"
        times = [f"{duration(f(ours))} ({f(theirs) / f(ours):.1f}×)" for f in (median, mean)]
        print_row("", "", "recoverable", formulas, f"{verdicts.count('not recoverable'):,}", *times)


if __name__ == "__main__":
    main()
