"""How `estimate` fares, with no options, on several studies of different people."""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.studies import Rng, Study, event, run

EFFECT, ARMS = "E[Y | do(A)]", {"contrast": "A=1,0"}


class Joined(Study):
    """A study whose `complete` rows are those of each source, under its name in the index."""

    @property
    def table(self) -> dict[str, pd.DataFrame]:
        parts = super().table.groupby(level=0)
        return {name: rows.dropna(axis=1, how="all") for name, rows in parts}


def dropout_beside_registry(rng: Rng, n: int) -> Study:
    """The trial is of the young and mildly ill, and those who do badly leave it. The drug helps
    the very ill most. The registry lacks the severity of many of the old.
    """

    def people(count: int, shift: float) -> tuple[pd.DataFrame, np.ndarray]:
        age = rng.normal(shift, 1, count)
        severity = 0.5 * age + rng.normal(shift, 1, count)
        return pd.DataFrame({"Age": age, "Severity": severity}), 1 + np.tanh(severity)

    (trial, gain), (registry, effect) = people(n, -0.3), people(5 * n, 0)
    a = trial["A"] = rng.integers(2, size=n)
    trial["Early"] = a * gain - trial.Severity + rng.normal(size=n)
    trial["Y"] = 0.8 * trial.Early - 0.3 * trial.Age**2 + 0.5 * a + rng.normal(size=n)
    rows = pd.concat({"trial": trial, "registry": registry})
    known = rows.fillna(0)
    left = event(rng, 0.4 * known.Severity - 2)
    blanks = {
        "Early": left,
        "Y": left | event(rng, -0.6 * known.Early - 1.2),
        "Severity": event(rng, 0.7 * known.Age - 1) * rows.A.isna(),
    }
    model = """Age -> Severity; Age, Severity, A -> Early, Y; Early -> Y
        dropout Early, Y given Severity; missing Severity given Age
        source trial: P(Age, Severity, Early*, Y* | do(A)) differs in Age, Severity
        source registry: P(Age, Severity*)"""
    return Joined(model, rows, blanks, 0.8 * effect + 0.5, EFFECT, ARMS)


def cases_and_prevalence(rng: Rng, n: int) -> Study:
    """As many cases as controls give the exposures. A survey gives only the disease's frequency."""
    age = rng.normal(size=20 * n)
    a, risk = event(rng, 0.8 * age - 0.5), 0.6 * age + 0.2 * age**2 - 2.8
    everyone = pd.DataFrame({"Age": age, "A": a, "Y": event(rng, risk + 0.9 * a)})
    survey, rest = everyone[: 4 * n][["Y"]], everyone[4 * n :]
    rows = pd.concat({"cases": rest.groupby("Y").head(n // 2), "survey": survey})
    model = "Age -> A, Y; A -> Y; source cases: P(Age, A | Y); source survey: P(Y)"
    return Joined(model, rows, {}, expit(risk + 0.9) - expit(risk), EFFECT, ARMS)


def two_trials_and_survey(rng: Rng, n: int) -> Study:
    """One trial is of the young and one of the old. The target is a survey of 60 villages, which
    differ in age, and which samples the old twice as often.
    """

    def trial(count: int, mean: float) -> pd.DataFrame:
        age, a = rng.normal(mean, 0.8, count), rng.integers(2, size=count)
        y = event(rng, np.sin(1.5 * age) + a * (0.5 + 0.6 * age) - 0.5)
        return pd.DataFrame({"Age": age, "A": a, "Y": y})

    village = rng.integers(60, size=3 * n)
    age = rng.normal(0, 0.5, 60)[village] + rng.normal(0, 0.8, 3 * n)
    weight = np.where(age > 0, 1.1, 2.2)
    survey = pd.DataFrame({"Age": age, "village": village, "weight": weight})
    survey = survey[rng.random(3 * n) < 1 / weight]
    rows = pd.concat({"young": trial(n // 2, -0.8), "old": trial(n // 2, 0.8), "survey": survey})
    anywhere = rng.normal(0, np.hypot(0.5, 0.8), n)
    risk = np.sin(1.5 * anywhere) - 0.5
    model = """Age, A -> Y; source survey: P(Age)
        source young: P(Age, Y | do(A)) differs in Age
        source old: P(Age, Y | do(A)) differs in Age"""
    options = ARMS | {"weights": "weight", "cluster": "village"}
    effect = expit(risk + 0.5 + 0.6 * anywhere) - expit(risk)
    return Joined(model, rows, {}, effect, EFFECT, options)


def surrogate_experiment(rng: Rng, n: int) -> Study:
    """A diet is assigned, and moves a number whose effect bends. A cohort of it is confounded."""

    def people(diet: np.ndarray | None) -> pd.DataFrame:
        habits, wealth = rng.normal(size=(2, n))
        diet = event(rng, habits + wealth) if diet is None else diet
        a = habits / 2 - diet + rng.normal(0.7, 0.8, n)
        y = a + 0.4 * a**2 - wealth + rng.normal(size=n)
        return pd.DataFrame({"Diet": diet, "A": a, "Y": y})

    rows = pd.concat({"experiment": people(rng.integers(2, size=n)), "cohort": people(None)})
    model = """Diet -> A -> Y; Diet <-> A; Diet <-> Y
        source cohort: P(Diet, A, Y); source experiment: P(A, Y | do(Diet))"""
    return Joined(model, rows, {}, 1.4, EFFECT, ARMS)


RECIPES = {
    dropout_beside_registry: 800,
    cases_and_prevalence: 1000,
    two_trials_and_survey: 1500,
    surrogate_experiment: 1000,
}

if __name__ == "__main__":
    run(RECIPES, __doc__)
