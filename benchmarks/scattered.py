"""How `estimate` and `regress` fare when blanks are scattered over covariates that are not normal.

Few rows are complete, and the blanks depend on the outcome, so those rows mislead.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import beta, nbinom, norm

from benchmarks.recipes import ARMS, EFFECT
from benchmarks.studies import Rng, Study, event, run


def traits(rng: Rng, n: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return an age and `count` more standard normal scores, which are all correlated."""
    age, common = rng.normal(size=(2, n))
    return age, 0.3 * age + 0.55 * common + np.sqrt(0.6075) * rng.normal(size=(count, n))


def scattered(rng: Rng, age, covariates: dict, a, y, is_high, truth) -> Study:
    """Return a study of A's effect in which each covariate lacks about a quarter of its values.

    `is_high` is a function of the outcome, and marks those who lose more.
    """
    names = ", ".join(covariates)
    model = f"associated Age, {names}; Age, {names} -> A, Y; A -> Y; missing {names} given Age, Y"
    table = pd.DataFrame({"Age": age} | covariates | {"A": a, "Y": y})
    blanks = {name: event(rng, 1.2 * is_high + 0.3 * age - 1.7) for name in covariates}
    return Study(model, table, blanks, truth, EFFECT, ARMS)


def coefficient(study: Study, formula: str, term: str, **options: str) -> Study:
    """Return the study with a regression's term as its question."""
    return replace(study, ask=formula, term=term, options=options)


def skewed_labs(rng: Rng, n: int) -> Study:
    """Four log-normal markers. Two act by their logarithms, and two as they stand."""
    age, z = traits(rng, n, 4)
    crp, ferritin, lipids, enzyme = np.exp(z * [[1.2], [1], [0.6], [0.8]])
    a = event(rng, 0.4 * z.sum(0) / 2)
    y = a + 0.5 * np.log(crp) + 0.3 * np.log(ferritin) + 0.5 * lipids + 0.4 * enzyme + 0.3 * age
    y += rng.normal(size=n)
    labs = {"CRP": crp, "Ferritin": ferritin, "Lipids": lipids, "Enzyme": enzyme}
    study = scattered(rng, age, labs, a, y, y > 2, 0.4)
    return coefficient(study, "Y ~ A + Age + log(CRP) + log(Ferritin) + Lipids + Enzyme", "Enzyme")


def counts(rng: Rng, n: int) -> Study:
    """Overdispersed counts of visits, drugs, admissions and births predict a yes or no."""
    age, z = traits(rng, n, 4)
    shapes, means = np.array([[1.2], [2], [0.5], [8]]), np.array([[5], [3], [0.7], [2]])
    visits, drugs, stays, births = nbinom.ppf(norm.cdf(z), shapes, shapes / (shapes + means))
    a = event(rng, 0.08 * visits + 0.15 * drugs - 1)
    y = event(rng, 0.5 * a + 0.06 * visits + 0.1 * drugs + 0.4 * stays - 0.1 * births - 1.8)
    covariates = {"Visits": visits, "Drugs": drugs, "Stays": stays, "Births": births}
    study = scattered(rng, age, covariates, a, y, y, 0.4)
    formula = "Y ~ A + Age + Visits + Drugs + Stays + Births"
    return coefficient(study, formula, "Stays", family="logistic")


def bounded_scores(rng: Rng, n: int) -> Study:
    """Adherence piles up at 0 and 100%, and saturation and two scores at their ceilings."""
    age, z = traits(rng, n, 4)
    adherence = (100 * beta.ppf(norm.cdf(z[0]), 0.5, 0.3)).round()
    saturation = (100 - np.minimum(np.exp(1 - 0.7 * z[1]), 30)).round()
    memory, mobility = np.minimum(28 + 4 * z[2], 30).round(), (85 + 30 * z[3]).clip(0, 100).round()
    health = adherence / 50 + saturation / 4 + memory / 5 + mobility / 40 - 32.7
    a = event(rng, -0.6 * health.clip(-3, 3))
    y = a + health - 0.3 * age + rng.normal(size=n)
    scores = {"Adherence": adherence, "Oxygen": saturation, "Memory": memory, "Mobility": mobility}
    return scattered(rng, age, scores, a, y, y < 0, 1)


def mostly_zero(rng: Rng, n: int) -> Study:
    """Most report no drink, no tobacco and no sport, and the rest report skewed amounts."""
    age, z = traits(rng, n, 3)
    amounts = (z > [[0.2], [0.6], [0]]) * np.exp(0.4 * z + rng.normal(0, 0.7, (3, n)))
    drink, tobacco, sport = amounts.round(2)
    a = event(rng, 0.8 * (drink > 0) + 0.8 * (tobacco > 0) - 0.8)
    y = a + 0.3 * drink + (tobacco > 0) + 0.4 * tobacco - 0.2 * sport + rng.normal(size=n)
    habits = {"Drink": drink, "Tobacco": tobacco, "Sport": sport}
    study = scattered(rng, age, habits, a, y, y > 1.2, 0.4)
    formula = "Y ~ A + Age + Drink + I(Tobacco > 0) + Tobacco + Sport"
    return coefficient(study, formula, "Tobacco")


def ordinal_grades(rng: Rng, n: int) -> Study:
    """Stage, grade, fitness and schooling are ordered classes, with uneven steps in risk."""
    age, z = traits(rng, n, 4)
    stage, grade = np.digitize(z[0], [-0.5, 0.4, 1.2]), np.digitize(z[1], [-0.8, 0.6])
    fitness = np.digitize(z[2], [0, 0.8, 1.4, 2])
    schooling = np.digitize(-z[3], [-1.5, -1, -0.3, 0.3, 0.8, 1.5])
    a = event(rng, 0.5 * stage - 0.4 * fitness - 0.3)
    risk = np.array([0, 0.2, 0.7, 2])[stage] + 0.3 * grade + 0.3 * fitness - 0.1 * schooling
    y = event(rng, risk - 0.5 * a + 0.3 * age - 1.4)
    grades = {
        "Stage": np.array(["I", "II", "III", "IV"])[stage],
        "Grade": grade + 1,
        "Fitness": fitness,
        "Schooling": schooling + 1,
    }
    study = scattered(rng, age, grades, a, y, y, 2)
    formula = "Y ~ A + Age + Stage + Grade + Fitness + Schooling"
    return coefficient(study, formula, "Stage[T.IV]", family="logistic")


def many_levels(rng: Rng, n: int) -> Study:
    """Twenty-five occupations and twelve countries of birth, a few common and most rare."""
    age, z = traits(rng, n, 3)
    fixed = np.random.default_rng(25)

    def classes(score: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        shares = fixed.permutation(1 / np.arange(2, count + 2))
        level = np.digitize(norm.cdf(score), np.cumsum(shares / shares.sum())[:-1])
        names = np.array([f"c{number}" for number in fixed.permutation(count)])
        return names[level], fixed.normal(size=count)[level]

    (job, hazard), (country, custom) = classes(z[0], 25), classes(z[1], 12)
    a = event(rng, 0.6 * hazard + 0.4 * custom + 0.3 * z[2])
    y = a + 0.8 * hazard + 0.5 * custom + 0.5 * z[2] + 0.3 * age + rng.normal(size=n)
    return scattered(rng, age, {"Job": job, "Country": country, "Income": z[2]}, a, y, y > 1, 1)


def unequal_variances(rng: Rng, n: int) -> Study:
    """The covariates spread out with age, and the outcome with treatment and with one of them."""
    age, z = traits(rng, n, 4)
    x = z * np.exp(0.3 * age)
    a = event(rng, 0.25 * x.sum(0))
    y = a + [0.8, 0.4, 0.4, 0.4] @ x + (0.6 + 0.8 * a) * 2 * expit(x[0]) * rng.normal(size=n)
    study = scattered(rng, age, {f"X{i}": x[i] for i in range(4)}, a, y, y > 1, 0.8)
    return coefficient(study, "Y ~ A + Age + X0 + X1 + X2 + X3", "X0")


def blank_exposure(rng: Rng, n: int) -> Study:
    """Cases recall an uncommon exposure more often, and its effect depends on a blank covariate."""
    age, z = traits(rng, n, 3)
    bmi, smokes = 26 * np.exp(0.17 * z[0]), (z[1] > 0.6).astype(int)
    a = event(rng, 0.4 * z[0] + 0.7 * smokes + 0.3 * z[2] - 1.6)
    risk, rise = 0.4 * z[0] + 0.5 * smokes + 0.3 * z[2] + 0.4 * age - 1.5, 0.4 + smokes
    y, effect = event(rng, risk + a * rise), expit(risk + rise) - expit(risk)
    study = scattered(rng, age, {"BMI": bmi, "Smokes": smokes, "Diet": z[2]}, a, y, y, effect)
    blanks = {**study.blanks, "A": event(rng, 0.4 * age - 1.2 * y - 0.5)}
    return replace(study, model=f"{study.model}; missing A given Age, Y", blanks=blanks)


def clinics(rng: Rng, n: int) -> Study:
    """Forty clinics are randomised. They differ in their patients, outcomes and record keeping."""
    clinic = rng.integers(40, size=n)
    age, z = traits(rng, n, 3)
    x = z + rng.normal(0, 0.7, (3, 40))[:, clinic]
    local, sloppiness = rng.normal(0, 0.7, (2, 40))[:, clinic]
    a = clinic % 2
    y = a + [0.6, 0.4, 0.4] @ x + 0.3 * age + local + rng.normal(size=n)
    table = pd.DataFrame({"Age": age, "X0": x[0], "X1": x[1], "X2": x[2], "A": a, "Y": y})
    names = "X0", "X1", "X2"
    blanks = {name: event(rng, 1.2 * (y > 1) + sloppiness - 1.6) for name in names}
    # Sloppiness joins the three indicators, and tells nothing of the values.
    model = (
        "associated Age, X0, X1, X2; Age, X0, X1, X2, A -> Y; "
        "missing X0, X1, X2 given Y; associated M_X0, M_X1, M_X2"
    )
    study = Study(model, table.assign(clinic=clinic), blanks, 0.6, EFFECT)
    return coefficient(study, "Y ~ A + Age + X0 + X1 + X2", "X0", cluster="clinic")


def survey_weights(rng: Rng, n: int) -> Study:
    """A tenth of the population is half of the sample, and a slope is three times as steep there.

    The group is known only through the weights. The truth is the population's slope.
    """
    is_oversampled = rng.random(n) < 0.5
    age, z = traits(rng, n, 4)
    a = event(rng, 0.3 * z.sum(0))
    y = a + (0.5 + is_oversampled) * z[0] + 0.3 * z[1:].sum(0) + 0.3 * age + rng.normal(size=n)
    study = scattered(rng, age, {f"X{i}": z[i] for i in range(4)}, a, y, y > 1, 0.6)
    weight = np.where(is_oversampled, 100, 900) * rng.lognormal(0, 0.3, n)
    study = replace(study, complete=study.complete.assign(weight=weight))
    return coefficient(study, "Y ~ A + Age + X0 + X1 + X2 + X3", "X0", weights="weight")


def skipped_question(rng: Rng, n: int) -> Study:
    """Only those who ever smoked are asked how much, and some of them do not say."""
    age, z = traits(rng, n, 2)
    ever = event(rng, 0.4 * age - 0.2)
    packs = ever * np.ceil(rng.gamma(1.5, 10 * np.exp(0.25 * age)))
    a = event(rng, 0.03 * np.minimum(packs, 50) + 0.3 * z.sum(0) - 0.4)
    y = a + 0.5 * ever + 0.04 * packs + 0.4 * z.sum(0) + 0.3 * age + rng.normal(size=n)
    study = scattered(rng, age, {"X0": z[0], "X1": z[1]}, a, y, y > 1.3, 0.04)
    model = (
        f"{study.model}; Age -> Ever, Packs; Ever, Packs -> A, Y; "
        "skipped Packs=0 when Ever=no; missing Packs given Y"
    )
    table = study.complete.assign(Ever=np.where(ever, "yes", "no"), Packs=packs)
    blanks = {**study.blanks, "Packs": (1 - ever) | event(rng, 1.4 * (y > 2) - 1.4)}
    study = replace(study, model=model, complete=table, blanks=blanks)
    return coefficient(study, "Y ~ A + Age + Ever + Packs + X0 + X1", "Packs")


def not_at_random(rng: Rng, n: int) -> Study:
    """Heavy drinkers hide their income, the rich their mood, and the depressed their drinking."""
    age, z = traits(rng, n, 3)
    drink, income = np.exp(0.7 * z[0]), np.exp(0.6 * z[1])
    depressed = (z[2] > 0.4).astype(int)
    a = event(rng, 0.5 * z[0] - 0.4 * z[1] + depressed - 0.4)
    y = a + 0.6 * drink - 0.8 * np.log(income) + depressed + 0.3 * age + rng.normal(size=n)
    table = pd.DataFrame(
        {"Age": age, "Drink": drink, "Income": income, "Mood": depressed, "A": a, "Y": y}
    )
    blanks = {
        "Income": event(rng, 1.6 * (drink > 1.5) - 1.8),
        "Mood": event(rng, 0.9 * z[1].clip(-2, 2) - 1.4),
        "Drink": event(rng, 1.5 * depressed - 1.8),
        "Y": event(rng, 1.2 * depressed + 0.8 * a * (drink > 1.5) - 2),
    }
    model = (
        "associated Age, Drink, Income, Mood; Age, Drink, Income, Mood -> A, Y; A -> Y; "
        "missing Income given Drink; missing Mood given Income; missing Drink given Mood; "
        "missing Y given Mood, Drink, A"
    )
    return Study(model, table, blanks, y, "E[Y]")


RECIPES = {
    skewed_labs: 1200,
    counts: 2000,
    bounded_scores: 1200,
    mostly_zero: 1500,
    ordinal_grades: 2000,
    many_levels: 2500,
    unequal_variances: 1500,
    blank_exposure: 2500,
    clinics: 1600,
    survey_weights: 2500,
    skipped_question: 1500,
    not_at_random: 2500,
}

if __name__ == "__main__":
    run(RECIPES, __doc__)
