"""Cox's model: against R's coxph, and through imputations against the table with no blanks."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import recoverable
from recoverable import DataError, ModelError, parse
from tests.follow_ups import COHORT, LOST, clinic, cohort

CLINIC = f"associated A, X, Site; A, X, Site -> T; {LOST}"


def regress(model, table, formula, **options):
    return recoverable.regress(parse(model), table, formula, **options)


@pytest.mark.parametrize(
    ("formula", "options", "coefficients", "errors"),
    [
        (
            "Surv(T, Status == 2) ~ A + X + Site",
            {},
            [-0.9407364848, 0.9230116206, -0.0743049537, -0.0130768356],
            [0.248537097, 0.223478635, 0.231689909, 0.252697049],
        ),
        (
            "Surv(T, Status > 0) ~ A + X + strata(Site)",
            {},
            [-0.914954008, 0.902096189],
            [0.212342748, 0.190392246],
        ),
        (
            "Surv(T, Status) ~ A * X",
            {"weights": "w", "weights_are": "sampling", "cluster": "c"},
            [-0.7756704786, 0.6817380172, -0.0558439484],
            np.array([0.376976941, 0.205580689, 0.278096998]) * np.sqrt(30 / 29),
        ),
    ],
)
def test_with_no_blanks_it_is_coxph(formula, options, coefficients, errors):
    found = regress(CLINIC, clinic(), formula, **options)
    assert found.estimate.tolist() == pytest.approx(coefficients, abs=1e-8)
    assert found.standard_error.tolist() == pytest.approx(errors, abs=1e-7)


def test_imputations_do_not_learn_the_status_from_a_case_cohorts_weights():
    rng = np.random.default_rng(2)
    z, arm = rng.normal(size=8000), rng.integers(2, size=8000)
    time = rng.exponential(20 / np.exp(0.3 * z + 0.4 * arm * z))
    table = pd.DataFrame({"Z": z, "A": arm, "T": time.clip(max=2), "Status": 1 * (time < 2)})
    table["w"] = np.where(table.Status, 1, 12.5)
    table = table[rng.random(len(table)) * table.w < 1]
    blanked = table.assign(Z=table.Z.mask(rng.random(len(table)) < 0.4))
    whole, imputed = (
        regress(f"A, Z -> T; {LOST}{more}", rows, "Surv(T, Status) ~ A * Z", weights="w").estimate
        for more, rows in (("", table), ("; missing Z given T*", blanked))
    )
    assert imputed["A:Z"] == pytest.approx(whole["A:Z"], abs=0.1)


def test_the_blame_for_blanks_names_the_time_as_it_was_written():
    table = cohort(100).assign(X=lambda rows: rows.X.mask(rows.index < 20))
    with pytest.raises(DataError, match="To blame: X -> T; T -> M_X\n"):
        recoverable.impute(parse(f"X -> T; {LOST}; missing X given T"), table)


def test_a_second_word_for_a_loss_does_not_pass_for_an_event_unsaid():
    table = clinic().assign(Status=lambda rows: np.array(["alive", "lost", "dead"])[rows.Status])
    found = regress("X -> T; censored T when Status=alive", table, "Surv(T, Status) ~ X")
    assert "dead, lost are all events" in str(found.attrs)


def test_a_row_that_counts_twice_is_two_tied_rows():
    formula, table = "Surv(T, Status) ~ A + X", clinic()
    counted = regress(CLINIC, table, formula, weights="w", weights_are="counts")
    repeated = regress(CLINIC, table.loc[table.index.repeat(table.w)], formula)
    assert counted.estimate.tolist() == pytest.approx(repeated.estimate.tolist())


def test_a_skewed_covariate_and_a_rare_rival_are_imputed_in_agreement():
    rng = np.random.default_rng(0)
    age = rng.normal(size=600)
    marker = np.exp(age / 2 + rng.normal(size=600))
    ends = rng.exponential(size=(3, 600)) / [0 * age + 1, 0 * age + 0.1, marker * np.exp(age / 2)]
    whole = pd.DataFrame({"Age": age, "X": marker, "T": ends.min(0), "Status": ends.argmin(0)})
    is_blank = rng.random(600) < expit(2 * (whole.Status == 2) - 3 * whole["T"] - 0.5)
    model, formula = f"Age -> X -> T; Age -> T; {LOST}", "Surv(T, Status == 2) ~ Age + log(X)"
    truth = regress(model, whole, formula).loc["log(X)"]
    found = regress(
        f"{model}; missing X at random", whole.assign(X=whole.X.mask(is_blank)), formula
    )
    assert found.attrs["method"] == "multiple imputation"
    row = found.loc["log(X)"]
    assert abs(row.estimate - truth.estimate) < 1.5 * row.standard_error < 3 * truth.standard_error


@pytest.mark.parametrize(
    ("query", "blank"),
    [("P(T <= 4 | do(A))", "X"), ("median[T | do(A), X > 0]", "X"), ("P(T > 4 | do(A))", "A")],
)
def test_blanks_that_follow_the_event_leave_a_curve_as_it_was(query, blank):
    whole = cohort(1500)
    is_blank = np.random.default_rng(1).random(1500) < np.where(whole.Status, 0.45, 0.05)
    table = whole.assign(**{blank: whole[blank].mask(is_blank)})
    truth = recoverable.estimate(parse(COHORT), whole, query)
    found = recoverable.estimate(parse(f"{COHORT}; missing {blank} given T*"), table, query)
    assert found.attrs["imputed"]["variables"] == [blank]
    assert ((found.estimate - truth.estimate).abs() < (found.high - found.low) / 2).all()


@pytest.mark.parametrize(
    "followed",
    [
        {"query": "P(T <= 4 | do(A))"},
        {"regress": "Surv(T, Status) ~ A + X", "term": "A"},
    ],
)
def test_if_the_treated_were_sicker_than_they_look_the_drug_is_better(followed):
    table = cohort(600).assign(X=lambda t: t.X.mask(t.index % 3 == 0))
    model = parse(f"{COHORT}; missing X given A")
    found = recoverable.sensitivity(model, table, shift="X", only="A=1", by=[0, 1.5], **followed)
    plain, departed = (point["estimate"] for point in found.to_dict()["points"])
    assert departed < 1.2 * plain < 0


def test_imputing_gives_no_number_past_the_follow_up():
    table = cohort(200).assign(X=lambda t: t.X.mask(t.index % 4 == 0))
    found = recoverable.estimate(
        parse(f"{COHORT}; missing X given T*"), table, "P(T <= 20 | do(A))"
    )
    assert found.estimate.isna().all()


def test_impute_keeps_the_follow_up():
    table = cohort(200).assign(X=lambda t: t.X.mask(t.index % 4 == 0))
    for completed in recoverable.impute(parse(f"{COHORT}; missing X given T*"), table, m=2):
        assert completed.X.notna().all()
        assert completed[["T", "Status"]].equals(table[["T", "Status"]])


@pytest.mark.parametrize(("loss", "advice"), [("X", "Add X to the formula"), ("T", "gives bounds")])
def test_no_coefficient_where_the_loss_depends_on_the_time(loss, advice):
    found = regress(f"{CLINIC} given {loss}", clinic(), "Surv(T, Status) ~ A")
    assert found.estimate.isna().all()
    assert advice in " ".join(found.attrs["notes"])


@pytest.mark.parametrize(
    ("model", "formula", "message"),
    [
        (CLINIC, "T ~ A", "no ordinary number"),
        (CLINIC, "X ~ Status", "no ordinary number"),
        (CLINIC, "Surv(T, Status == 0) ~ A", "marks the censoring"),
        (CLINIC, "Surv(T, Status > 1) ~ A", "have Status=0"),
        (CLINIC, "Surv(T, Status) ~ 1", "needs a term"),
        ("A -> T, Status", "Surv(T, Status) ~ A", "does not say that Status censors T"),
    ],
)
def test_a_formula_must_agree_with_the_model(model, formula, message):
    with pytest.raises(ModelError, match=message):
        regress(model, clinic(), formula)


def test_a_group_with_no_event_has_no_hazard_ratio():
    table = clinic().assign(Status=lambda t: t.Status * (t.Site != "c"))
    with pytest.raises(DataError, match=r"Site\[T.c\] has no finite coefficient"):
        regress(CLINIC, table, "Surv(T, Status) ~ A + Site")


def test_a_shift_below_zero_under_a_logarithm_has_no_coefficient():
    table = cohort(300).assign(X=lambda t: np.exp(t.X).mask(t.index % 3 == 0))
    model, formula = parse(f"{COHORT}; missing X"), "Surv(T, Status) ~ A + log(X)"
    found = recoverable.sensitivity(model, table, regress=formula, term="A", shift="X", by=[-1, 1])
    points = {point["by"]: point["estimate"] for point in found.to_dict()["points"]}
    assert points[-1] is None
    assert points[1] < 0
    with pytest.raises(DataError, match="loss of the censored time T has no departure"):
        recoverable.sensitivity(model, table, regress=formula, term="A", shift="T")


def test_imputations_keep_a_product_that_no_one_period_of_the_hazard_shows():
    rng, model = np.random.default_rng(1), f"X, Z -> T; {LOST}"
    x, z = rng.normal(size=(2, 1500))
    time = rng.exponential(np.exp(-0.18 * x * z))
    whole = pd.DataFrame({"X": x, "Z": z, "T": time.clip(max=3), "Status": 1 * (time < 3)})
    table = whole.assign(Z=whole.Z.mask(whole.index % 3 == 0))
    tables = recoverable.impute(parse(f"{model}; missing Z"), table, m=8)
    truth, *found = (
        regress(model, one, "Surv(T, Status) ~ X * Z").estimate["X:Z"] for one in [whole, *tables]
    )
    assert np.mean(found) == pytest.approx(truth, rel=0.15)
