"""How `estimate` fares, with no options, on the ordinary shapes of epidemiological data.

Each graph is true, and every kind of person has some chance of each treatment and of being seen.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.studies import Rng, Study, event, run

EFFECT, ARMS = "E[Y | do(A)]", {"contrast": "A=1,0"}


def observational(covariates: dict, a, y, is_lost, effect) -> Study:
    """Return a study in which any covariate may cause the treatment, the outcome and its blanks."""
    names = ", ".join(covariates)
    model = f"{names} -> A, Y; A -> Y; missing Y given A, {names}"
    if len(covariates) > 1:
        model += f"; associated {names}"
    table = pd.DataFrame(covariates | {"A": a, "Y": y})
    return Study(model, table, {"Y": is_lost}, effect, EFFECT, ARMS)


def adults(rng: Rng, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ages in whole years, the same in standard units, and a sex of 0 or 1."""
    age = np.floor(30 + 60 * rng.beta(2, 2, n))
    return age, (age - 60) / 13, rng.integers(2, size=n)


# The shape of a confounder


def j_shaped_risk(rng: Rng, n: int) -> Study:
    """One in twenty dies, most often the very thin and the very heavy, who are treated more."""
    age, older, sex = adults(rng, n)
    bmi = np.round(np.exp(rng.normal(3.28, 0.19, n)), 1)
    frailty = np.minimum(0.4 * np.maximum(22 - bmi, 0) + 0.13 * np.maximum(bmi - 28, 0), 3)
    a = event(rng, frailty + 0.3 * older - 1.2)
    risk = frailty + 0.7 * older + 0.3 * sex - 3.8
    y, is_lost = event(rng, risk - 0.5 * a), event(rng, 0.5 * frailty - 0.4 * older - 1.8)
    effect = expit(risk - 0.5) - expit(risk)
    return observational({"Age": age, "Sex": sex, "BMI": bmi}, a, y, is_lost, effect)


def long_tailed_markers(rng: Rng, n: int) -> Study:
    """Two markers span four powers of ten, act by their logarithms and have detection limits."""
    age, older, _ = adults(rng, n)
    illness = 0.3 * older + rng.normal(size=n)
    crp = np.maximum(np.exp(1 + illness + rng.normal(0, 0.9, n)), 0.3).round(1)
    troponin = np.maximum(np.exp(2.5 + illness + rng.normal(0, 1.6, n)), 3).round()
    severity = 0.45 * (np.log(crp) - 1) + 0.35 * (np.log(troponin) - 2.7)
    a = event(rng, 0.9 * severity - 0.3)
    y = 50 + 3 * a - 8 * severity - 2 * older + rng.normal(0, 6, n)
    is_lost = event(rng, 0.5 * severity - 1.4)
    return observational({"Age": age, "CRP": crp, "Troponin": troponin}, a, y, is_lost, 3)


def kidney_function(rng: Rng, n: int) -> Study:
    """Doctors act on a clearance, which is a product of four columns and is not in the table."""
    age, older, sex = adults(rng, n)
    weight = np.exp(rng.normal(4.25 + 0.15 * sex, 0.18)).round()
    creatinine = np.exp(0.15 * sex + 0.08 * older + rng.gamma(2, 0.2, n) - 0.45).round(2)
    clearance = (140 - age) * weight / (72 * creatinine) * (0.85 + 0.15 * sex)
    a = event(rng, 1 - 1.6 * (clearance < 60) - 1.2 * (clearance < 30))
    y = 13 + 0.4 * a - 0.07 * np.maximum(70 - clearance, 0) + sex + rng.normal(0, 0.9, n)
    covariates = {"Age": age, "Sex": sex, "Weight": weight, "Creatinine": creatinine}
    return observational(covariates, a, y, event(rng, (clearance < 45) - 1.6), 0.4)


def pack_years(rng: Rng, n: int) -> Study:
    """Half never smoked. They differ even from the lightest smokers, and harm then levels off."""
    age, older, sex = adults(rng, n)
    packs = (event(rng, 0.5 * sex - 0.3) * rng.gamma(0.8, (age - 15) / 2)).round(1)
    harm = 0.8 * (packs > 0) + 1.4 * packs / (packs + 15)
    a = event(rng, 1.3 * harm - 1.2)
    y = 3.2 - 0.1 * a - 0.45 * harm - 0.3 * older + 0.7 * sex + rng.normal(0, 0.35, n)
    is_lost = event(rng, 0.6 * harm + 0.3 * older - 1.8)
    return observational({"Age": age, "Sex": sex, "Packs": packs}, a, y, is_lost, -0.1)


def three_of_five(rng: Rng, n: int) -> Study:
    """A syndrome is diagnosed when three of five correlated measures pass their limits."""
    scores = 0.6 * rng.normal(size=n) + 0.8 * rng.normal(size=(5, n))
    has_syndrome = (scores > 0.3).sum(0) >= 3
    a = event(rng, 2.2 * has_syndrome - 1.3)
    y = -0.5 * a + has_syndrome + 0.3 * scores.mean(0) + rng.normal(size=n)
    covariates = {
        "Waist": 94 + 12 * scores[0],
        "Pressure": 125 + 16 * scores[1],
        "Glucose": 5.3 * np.exp(0.15 * scores[2]),
        "Lipids": 1.45 * np.exp(0.5 * scores[3]),
        "HDL": 1.2 * np.exp(-0.25 * scores[4]),
    }
    return observational(covariates, a, y, event(rng, -0.7 * has_syndrome - 1), -0.5)


def epidemic_waves(rng: Rng, n: int) -> Study:
    """Over two years, three short waves of infection each bring a rush for a preventive drug."""
    age, older, _ = adults(rng, n)
    day = rng.integers(730, size=n)
    peaks = (70, 12, 1), (320, 25, 0.8), (610, 9, 1.2)
    wave = sum(height * np.exp(-(((day - at) / width) ** 2) / 2) for at, width, height in peaks)
    a = event(rng, 2.2 * wave + day / 600 + 0.4 * older - 1.6)
    risk = 3.2 * wave - 0.2 * older - 2.6
    y, is_lost = event(rng, risk - 0.7 * a), event(rng, wave - 0.3 * older - 1.7)
    return observational({"Age": age, "Day": day}, a, y, is_lost, expit(risk - 0.7) - expit(risk))


def hot_spots(rng: Rng, n: int) -> Study:
    """Exposure and poor health both gather round four towns, and homes are given by coordinates."""
    towns = np.array([[12, 20], [35, 70], [68, 30], [85, 82]])
    in_town = towns[rng.integers(4, size=n)] + rng.normal(0, 6, (n, 2))
    home = np.where(rng.random((n, 1)) < 0.55, in_town, rng.uniform(0, 100, (n, 2)))
    urban = np.exp(-((home[:, None] - towns) ** 2).sum(2) / 90) @ [1, 0.6, 1.2, 0.8]
    a = event(rng, 2.8 * urban - 1.2)
    y = 0.3 * a + 2 * urban + home[:, 1] / 200 + rng.normal(size=n)
    covariates = {"East": home[:, 0], "North": home[:, 1]}
    return observational(covariates, a, y, event(rng, urban - 1.6), 0.3)


# Many small confounders


def many_hospitals(rng: Rng, n: int) -> Study:
    """Sixty hospitals of uneven size. Those that favour the treatment have better outcomes."""
    fixed = np.random.default_rng(60)
    size, quality, habit = fixed.lognormal(0, 0.8, 60), *fixed.normal(size=(2, 60))
    hospital = rng.choice(60, n, p=size / size.sum())
    age, older, _ = adults(rng, n)
    a = event(rng, 0.6 * quality[hospital] + 0.3 * habit[hospital] - 0.4 * older)
    y = 0.4 * a + 0.6 * quality[hospital] - 0.5 * older + rng.normal(size=n)
    is_lost = event(rng, -0.4 * quality[hospital] - 1.5)
    names = np.array([f"h{number}" for number in range(60)])
    return observational({"Hospital": names[hospital], "Age": age}, a, y, is_lost, 0.4)


def diagnosis_codes(rng: Rng, n: int) -> Study:
    """Thirty diagnoses, most of them rare. Each confounds a little, and all the same way."""
    age, older, _ = adults(rng, n)
    frailty = 0.4 * older + rng.normal(0, 0.6, n)
    codes = {f"D{i}": event(rng, frailty - 1.5 - i / 11) for i in range(30)}
    burden = sum(codes.values())
    a = event(rng, 0.35 * np.minimum(burden, 8) - 1.3)
    risk = 0.35 * burden + 0.3 * older - 2.4
    y, is_lost = event(rng, risk - 0.4 * a), event(rng, -0.12 * burden - 1.2)
    return observational({"Age": age} | codes, a, y, is_lost, expit(risk - 0.4) - expit(risk))


def rare_exposure(rng: Rng, n: int) -> Study:
    """One in twenty is exposed, mostly the old and ill, on whom the effect is larger."""
    age, older, sex = adults(rng, n)
    illness = rng.poisson(np.exp(0.3 * older))
    a = event(rng, 0.5 * older + 0.3 * np.minimum(illness, 4) - 3.5)
    effect = 4 + 2 * older + illness
    y = 130 + a * effect + 6 * older + 2 * illness + 3 * sex + rng.normal(0, 8 + 4 * a)
    covariates = {"Age": age, "Sex": sex, "Illness": illness}
    return observational(covariates, a, y, event(rng, 0.3 * older - 1.5), effect)


# The shape of an outcome


def ceiling(rng: Rng, n: int) -> Study:
    """A third have the top score for quality of life. The worst off are treated, and leave."""
    age, older, _ = adults(rng, n)
    health = rng.normal(size=n) - 0.3 * older

    def scored(level: np.ndarray) -> np.ndarray:
        return np.where(level > 0.5, 1, 0.88 - 0.9 * expit(-2.2 - 1.6 * level)).round(2)

    before, later = scored(health), 0.8 * health + rng.normal(0, 0.5, n)
    a = event(rng, 3.5 * (0.8 - before))
    is_lost = event(rng, 3 * (0.8 - before) - 0.5 * a - 1)
    y, effect = scored(later + 0.4 * a), scored(later + 0.4) - scored(later)
    return observational({"Age": age, "Before": before}, a, y, is_lost, effect)


def days_in_hospital(rng: Rng, n: int) -> Study:
    """Most spend no day in hospital and a few spend months, as they did in the year before."""
    age, older, sex = adults(rng, n)
    earlier = event(rng, 0.5 * older - 1) * np.ceil(rng.lognormal(1.3, 1, n))
    need = np.log1p(earlier)
    a = event(rng, 0.7 * need + 0.3 * older - 1)
    admitted, stay = 0.6 * need + 0.4 * older - 1.3, np.exp(1.2 + 0.35 * need + 0.2 * older)
    y = event(rng, admitted - 0.4 * a) * (1 + rng.poisson(stay * rng.gamma(0.7, 1 / 0.7, n)))
    effect = (expit(admitted - 0.4) - expit(admitted)) * (1 + stay)
    covariates = {"Age": age, "Sex": sex, "Earlier": earlier}
    return observational(covariates, a, y, event(rng, 0.3 * need - 1.7), effect)


# A point on a curve


def infant_growth(rng: Rng, n: int) -> Study:
    """The mean height at one year, where the curve bends most, among children of up to 18."""

    def height(age, sex):
        spurt = (14 + 10 * sex) * expit((age - 11.5 - 2 * sex) / 0.9)
        return 50 + 22 * -np.expm1(-1.7 * age) + 95 * -np.expm1(-age / 11.5) + spurt

    age, sex = rng.uniform(0, 18, n).round(2), rng.integers(2, size=n)
    y = height(age, sex) * np.exp(rng.normal(-(0.04**2) / 2, 0.04, n))
    table = pd.DataFrame({"Age": age, "Sex": sex, "Y": y})
    blanks = {"Y": event(rng, 1.2 * (age < 2) + 0.4 * sex - 2)}
    model = "Age, Sex -> Y; missing Y given Age, Sex"
    return Study(model, table, blanks, (height(1, 0) + height(1, 1)) / 2, "E[Y | Age=1]")


def saturating_dose(rng: Rng, n: int) -> Study:
    """Doses are skewed, the ill get more, and most of the benefit comes with the first 20 mg."""
    age, older, _ = adults(rng, n)
    severity = rng.normal(size=n)
    dose = np.exp(3 + 0.4 * severity - 0.15 * older + rng.normal(0, 0.85, n)).round(1)
    y = 150 - 30 * dose / (dose + 8) + 6 * severity + 3 * older + rng.normal(0, 7, n)
    is_lost = event(rng, 0.4 * severity - 1.5)
    effect = -30 * (40 / 48 - 5 / 13)
    study = observational({"Age": age, "Severity": severity}, dose, y, is_lost, effect)
    return replace(study, options={"contrast": "A=40,5"})


def effect_in_the_old(rng: Rng, n: int) -> Study:
    """The benefit is steady until 65 and then fades. It is asked for at 80."""
    age, older, sex = adults(rng, n)
    pressure = 135 + 6 * older + rng.normal(0, 14, n)
    a = event(rng, (pressure - 140) / 18 - 0.3 * older)
    effect = -8 + 0.4 * np.maximum(age - 65, 0)
    y = 40 + 0.7 * pressure + a * effect + 2 * sex + rng.normal(0, 8, n)
    is_lost = event(rng, 0.5 * older - 1.5)
    study = observational({"Age": age, "Sex": sex, "Pressure": pressure}, a, y, is_lost, -2)
    return replace(study, ask="E[Y | do(A), Age=80]")


# Several visits


def treated_when_low(rng: Rng, n: int) -> Study:
    """Treatment starts when a cell count is under 350, raises it, and is mostly kept up."""
    root = rng.normal(20, 4, n).clip(5)
    drift, noise = rng.normal(-1, 2, n), rng.normal(0, 2, n)

    def course(first, second):
        middle = root + drift + 2.5 * first
        return middle**2, (0.9 * middle + 1 + 2 * second + noise) ** 2

    a1 = event(rng, 2 * (root**2 < 350) - 1.2)
    count = course(a1, 0)[0].round()
    a2 = event(rng, 1.8 * (count < 350) + 1.5 * a1 - 1.3)
    table = pd.DataFrame({"L0": root**2, "A1": a1, "L1": count, "A2": a2, "Y": course(a1, a2)[1]})
    first_lost = event(rng, 0.8 * (root**2 < 250) - 0.5 * a1 - 2)
    last_lost = first_lost | event(rng, 1.2 * (count < 250) - 0.5 * a2 - 1.8)
    model = (
        "timeline L0 -> A1 -> L1 -> A2 -> Y; missing L1, A2 as M_visit; "
        "dropout L1, A2, Y given L0, A1"
    )
    blanks = {"L1": first_lost, "A2": first_lost, "Y": last_lost}
    return Study(model, table, blanks, course(1, 1)[1], "E[Y | do(A1=1, A2=1)]")


def leaving_when_worse(rng: Rng, n: int) -> Study:
    """In a trial of five visits, people leave when their score has risen since the last one."""
    a, start = rng.integers(2, size=n), rng.normal(24, 4, n)
    responds, placebo_responds = (rng.random(n) < [[0.55], [0.3]]).astype(int)
    fall = 12 * np.where(a, responds, placebo_responds) + rng.normal(1, 3, n)
    shares = 0, 0.4, 0.7, 0.9, 1
    scores = [(start - share * fall + rng.normal(0, 2, n)).round() for share in shares]
    blanks = {"Y1": event(rng, 0.4 * a - 3)}
    for visit in 2, 3, 4:
        is_worse = scores[visit - 1] >= scores[visit - 2]
        blanks[f"Y{visit}"] = blanks[f"Y{visit - 1}"] | event(rng, (2.6 - a) * is_worse - 2.8)
    table = pd.DataFrame({"A": a} | {f"Y{visit}": score for visit, score in enumerate(scores)})
    model = "timeline A, Y0 -> Y1 -> Y2 -> Y3 -> Y4; dropout Y1, Y2, Y3, Y4 given A, Y0"
    return Study(model, table, blanks, -12 * (0.55 - 0.3), "E[Y4 | do(A)]", ARMS)


# How people were sampled


def oversampled_survey(rng: Rng, n: int) -> Study:
    """A prevalence from 15 strata of two areas each, with minorities and the old oversampled."""
    area = rng.integers(30, size=n)
    local = rng.normal(0, 0.25, 30)[area]
    group = rng.integers(4, size=n)
    weight = np.array([0.55, 0.25, 0.14, 0.06])[group] * rng.lognormal(0, 0.4, n)
    is_old, is_minority = group % 2, group // 2
    age = np.where(is_old, rng.integers(60, 86, n), rng.integers(20, 60, n)).clip(max=80)
    risk = 3.4 * expit((age - 50) / 8) + 0.8 * is_minority - 4.2
    table = pd.DataFrame({"Age": age, "Minority": is_minority, "Y": event(rng, risk + local)})
    table = table.assign(weight=weight, area=area, layer=area // 2)
    blanks = {"Y": event(rng, 0.7 * is_minority + np.abs(age - 55) / 25 - 2)}
    # The population has every area that could have been drawn, and not just these thirty.
    each = expit(risk + rng.normal(0, 0.25, n)) * weight / weight.mean()
    model = "associated Age, Minority; Age, Minority -> Y; missing Y given Age, Minority"
    design = {"weights": "weight", "cluster": "area", "stratum": "layer"}
    return Study(model, table, blanks, each, "P(Y=1)", design)


def cluster_trial(rng: Rng, n: int) -> Study:
    """Twenty villages of uneven size are randomised, and differ in risk and in follow-up."""
    size = rng.lognormal(0, 0.6, 20)
    village = rng.choice(20, n, p=size / size.sum())
    a, (local, diligence) = village % 2, rng.normal(0, 0.45, (2, 20))[:, village]
    age = rng.uniform(0.5, 15, n).round(1)
    risk = 1.5 * np.exp(-((np.log(age) - 1) ** 2)) - 1.6
    table = pd.DataFrame({"Age": age, "A": a, "Y": event(rng, risk + local - 0.6 * a)})
    blanks = {"Y": event(rng, age / 8 - 0.5 * a + diligence - 2)}
    anywhere = risk + rng.normal(0, 0.45, n)
    effect = expit(anywhere - 0.6) - expit(anywhere)
    model, options = "Age, A -> Y; missing Y given Age, A", ARMS | {"cluster": "village"}
    return Study(model, table.assign(village=village), blanks, effect, EFFECT, options)


def healthy_volunteers(rng: Rng, n: int) -> Study:
    """Few of the poor join a biobank, least of all the old poor, who have most of the disease."""

    def residents(count: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        age, older, sex = adults(rng, count)
        income = np.minimum(rng.lognormal(3.4, 0.7, count), 150).round()
        poverty = expit((20 - income) / 4)
        risk = 0.5 * older + poverty * (1.5 + 0.6 * older) + 0.3 * sex - 2.4
        joins = expit(0.4 - poverty * (1.9 + 0.4 * older) - 0.25 * older**2 - 0.3 * sex)
        return pd.DataFrame({"Age": age, "Sex": sex, "Income": income}), risk, joins

    invited, risk, joins = residents(3 * n)
    table = invited.assign(Y=event(rng, risk))[rng.random(3 * n) < joins].reset_index(drop=True)
    names = "Age, Sex, Income"
    model = f"{names} -> Y; selection S given {names}; population {names}"
    options = {"population": residents(min(10 * n, 200_000))[0]}
    return Study(model, table.head(n), {}, expit(risk), "P(Y=1)", options)


RECIPES = {
    j_shaped_risk: 6000,
    long_tailed_markers: 2000,
    kidney_function: 3000,
    pack_years: 3000,
    three_of_five: 3000,
    epidemic_waves: 5000,
    hot_spots: 3000,
    many_hospitals: 2500,
    diagnosis_codes: 4000,
    rare_exposure: 3000,
    ceiling: 800,
    days_in_hospital: 2000,
    infant_growth: 3000,
    saturating_dose: 2000,
    effect_in_the_old: 3000,
    treated_when_low: 2000,
    leaving_when_worse: 400,
    oversampled_survey: 4000,
    cluster_trial: 1600,
    healthy_volunteers: 4000,
}

if __name__ == "__main__":
    run(RECIPES, __doc__)
