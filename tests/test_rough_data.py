"""Inputs on which `estimate` could give a narrow interval around a wrong number."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from benchmarks import recipes
from benchmarks.studies import analyse, event
from recoverable import estimate, parse

ON_X = parse("X -> Y; missing Y given X")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def blanked(values, is_blank):
    return np.where(is_blank, np.nan, values)


def confounded(rng, hidden, **columns):
    """Return the ends of the interval of an effect of 1, which `hidden` confounds."""
    a = event(rng, 1.2 * hidden.clip(-1.5, 1.5))
    y = blanked(a + hidden + rng.normal(size=len(a)), event(rng, a / 2 - 1.5))
    model = parse(f"{', '.join(columns)} -> A, Y; A -> Y; missing Y given A")
    table = pd.DataFrame(columns | {"A": a, "Y": y})
    return estimate(model, table, "E[Y | do(A)]", contrast="A=1,0").attrs["contrast"]["interval"]


@pytest.mark.parametrize(
    "shape",
    [
        lambda x, z, w: np.cos(12 * x),
        lambda x, z, w: 2.0 * (x > 0.4) - 1,
        lambda x, z, w: 3 * np.exp(-(((x - 0.3) / 0.1) ** 2)) - 0.5,
        lambda x, z, w: 2.0 * ((x > 0.3) & (z > -0.2)) - 1,
        lambda x, z, w: x * z * w,
        lambda x, z, w: 2.0 * (x + z / 2 > w + 0.3) - 1,
        lambda x, z, w: 2.0 * (np.cos(15 * x) > 0.7) - 0.5,
        lambda x, z, w: np.cos(400 * x),
        lambda x, z, w: np.interp(x, np.linspace(-2, 2, 60), np.sin(np.arange(60) ** 2)),
        lambda x, z, w: 2 * np.sin(4 * x) * np.sin(4 * z),
    ],
    ids=["wave", "step", "peak", "corner", "three", "score", "winters", "weeks", "shocks", "map"],
)
def test_rough_confounders_are_followed(shape, rng):
    x, z, w = rng.uniform(-1.7, 1.7, (3, 2000))
    low, high = confounded(rng, shape(x, z, w), X=x, Z=z, W=w)
    assert low < 1 < high < low + 0.35


@pytest.mark.parametrize("years", [np.arange(2010, 2022), np.array([*"abcdefghijkl"])])
def test_each_site_may_have_its_own_years(years):
    rng = np.random.default_rng(1)
    site, year = rng.integers(15, size=3000), rng.integers(12, size=3000)
    hidden, sites = rng.normal(size=(15, 12))[site, year], [f"s{one}" for one in site]
    low, high = confounded(rng, hidden, Site=sites, Year=years[year], X=rng.normal(size=3000))
    assert low < 1 < high < low + 0.3


@pytest.mark.parametrize("prefix", ["s", ""])
def test_the_effect_at_one_site_is_not_shrunk_to_the_others(prefix, rng):
    site, a, x = rng.integers(20, size=3000), rng.integers(2, size=3000), rng.normal(size=3000)
    y = 0.8 * a * (site != 9) + x + rng.normal(size=3000)
    table = pd.DataFrame({"Site": [f"{prefix}{one}" for one in site], "X": x, "A": a, "Y": y})
    query = f"E[Y | do(A), Site={prefix}9]"
    low, high = estimate(parse("Site, X, A -> Y"), table, query).attrs["contrast"]["interval"]
    assert low < 0 < high < 0.6


def test_a_threshold_in_a_score_is_followed_where_a_part_of_it_is_imputed(rng):
    x, z = rng.normal(size=(2, 3000))
    a = event(rng, 2.4 * (x + z > 0.3) - 1.2)
    y = a + 2 * (x + z > 0.3) + rng.normal(size=3000)
    table = pd.DataFrame({"X": blanked(x, event(rng, z / 2 - 1)), "Z": z, "A": a, "Y": y})
    model = parse("associated X, Z; X, Z -> A, Y; A -> Y; missing X given Z")
    low, high = estimate(model, table, "E[Y | do(A)]").attrs["contrast"]["interval"]
    assert low < 1 < high < low + 0.3


def test_a_point_on_a_sharp_bend_is_covered():
    studies = [recipes.infant_growth(np.random.default_rng(seed), 3000) for seed in range(10)]
    ends = np.array([np.subtract(analyse(study)[1:], study.truth) for study in studies])
    assert np.sum(ends.prod(axis=1) < 0) >= 8


def test_a_rough_curve_in_whole_days_is_not_taken_for_codes(rng):
    study = recipes.epidemic_waves(rng, 3000)
    found = estimate(parse(study.model), study.table, "E[Y]")
    assert not any("taken as classes" in model for model in found.attrs["models"])


def test_rows_that_thin_out_widen_the_interval(rng):
    x = rng.normal(size=500)
    y = x + 2 * np.maximum(x - 1, 0) ** 2 + rng.normal(size=500)
    table = pd.DataFrame({"X": x, "Y": blanked(y, event(rng, 6 * (x - 1)))})
    found = estimate(ON_X, table, "E[Y]").iloc[0]
    assert found.low < y.mean() < found.high < found.low + 1


def test_copies_within_a_cluster_add_nothing(rng):
    x, z = rng.normal(size=(2, 300))
    y = blanked(x + z + rng.normal(size=300), event(rng, x - 1))
    table, model = pd.DataFrame({"X": x, "Z": z, "Y": y}), parse("X, Z -> Y; missing Y given X")
    once = estimate(model, table, "E[Y]")
    copied = estimate(model, pd.concat([table] * 5).reset_index(), "E[Y]", cluster="index")
    assert copied[["low", "high"]].to_numpy() == approx(once[["low", "high"]].to_numpy(), abs=0.02)


def test_a_ratio_of_risks_stays_positive(rng):
    z, x = rng.normal(size=300), np.arange(300) % 2
    y = np.where(x, np.arange(300) == 1, event(rng, z / 2 - 2))
    table = pd.DataFrame({"Z": z, "X": x, "Y": blanked(y, np.arange(300) % 5 == 4)})
    model = parse("Z -> X, Y; X -> Y; missing Y given Z")
    contrast = estimate(model, table, "P(Y=1 | do(X))", contrast="X=1,0").attrs["contrast"]
    assert 0 < contrast["ratio_interval"][0] < contrast["ratio"] < contrast["ratio_interval"][1] < 1


def test_the_complete_rows_are_those_that_show_what_the_query_needs(rng):
    x, w, noise = rng.normal(size=(3, 1000))
    y = blanked(x + noise, rng.random(1000) < 0.02)
    table = pd.DataFrame({"X": x, "Y": y, "W": blanked(w, event(rng, 2 * x))})
    found = estimate(parse("X -> Y, W; missing Y, W given X"), table, "E[Y]")
    assert found.complete_rows.item() == approx(np.nanmean(y))


def test_a_gap_voids_only_the_cells_that_it_touches(rng):
    x = rng.uniform(0, 20, 800)
    y = blanked(x + rng.normal(size=800), event(rng, 3 * (9.5 - x)) | (x < 8.8))
    found = estimate(ON_X, pd.DataFrame({"X": x, "Y": y}), "E[Y | X]", cut="X=9,12")
    assert np.isnan(found.estimate.iloc[0])
    assert found.low.iloc[2] < 16 < found.high.iloc[2]


def test_no_bounds_rest_on_the_range_that_is_seen(rng):
    x = rng.uniform(20, 90, 1000)
    table = pd.DataFrame({"X": x, "Y": blanked(x / 10 + rng.normal(0, 0.3, 1000), x > 50)})
    found = estimate(ON_X, table, "E[Y]")
    assert found[["estimate", "bound_low", "bound_high"]].isna().all(axis=None)
    assert "say what Y can be" in " ".join(found.attrs["notes"])
    found = estimate(ON_X, table, "E[Y]", range={"Y": (0, 10)}).iloc[0]
    assert found.bound_low < 5.5 < found.bound_high


def test_bounds_follow_the_seasons_and_are_not_called_proved(rng):
    day = rng.uniform(0, 7 * 365, 3000)
    season = np.cos(2 * np.pi * day / 365)
    a, y = event(rng, 1.5 * season), event(rng, 2 * season)
    table = pd.DataFrame({"Day": day, "A": a, "Y": blanked(y, event(rng, y - 3.5))})
    model = parse("Day -> A, Y; A -> Y; missing Y given Y")
    found = estimate(model, table, "P(Y=1 | do(A))", contrast="A=1,0").attrs
    (low, high), proved = found["contrast"]["interval"], found["contrast"]["proved_bounds"]
    assert -0.15 < low < 0 < high < 0.15
    assert proved == [-1, 1] and "proved" not in " ".join(found["notes"])


@pytest.mark.parametrize("query", ["P(Y=1 | Z)", "P(Z=1 | Y)", "P(Y=1 | Z=1)"])
def test_the_effective_size_is_that_of_the_largest_weights(query, rng):
    x = rng.normal(size=1500)
    z, y = event(rng, x), event(rng, x - 2)
    blanks = {"X": blanked(x, event(rng, y - 1.0)), "Y": blanked(y, event(rng, x - 1))}
    model = parse("Z -> X, Y; X -> Y; missing X given Y; missing Y given X")
    found = estimate(model, pd.DataFrame({"Z": z} | blanks), query).attrs
    largest = np.array(found["largest_weights"])
    assert 1 / largest[0] <= found["effective_size"] <= 1 / (largest @ largest)


def test_well_filled_strata_give_their_plain_means(rng):
    a, b = rng.integers(3, size=(2, 1500))
    y = blanked(event(rng, (a - b) / 2), event(rng, a / 2 - 1.5))
    table = pd.DataFrame({"A": a, "B": b, "Y": y})
    found = estimate(parse("A -> B; A, B -> Y; missing Y given A, B"), table, "P(Y=1)")
    assert found.estimate.item() == approx(table.groupby(["A", "B"]).Y.transform("mean").mean())
    assert "No model is assumed" in " ".join(found.attrs["notes"])


ON_AGE = parse("Age -> X, Y; X -> Y; missing Y given Age, X")


def test_a_hole_far_from_the_age_that_is_asked_about_does_not_count(rng):
    age = rng.uniform(0, 20, 800)
    x = age + rng.normal(size=800)
    table = pd.DataFrame({"Age": age, "X": x, "Y": blanked(x + rng.normal(size=800), age < 9)})
    found = estimate(ON_AGE, table, "E[Y | Age=16]").iloc[0]
    assert found.low < 16 < found.high < found.low + 1


def test_a_hole_at_one_age_is_not_filled_from_the_others(rng):
    age, x = rng.uniform(0, 20, 2000), rng.normal(size=2000)
    is_lost = (age > 12) & (x > 0)
    y = blanked(3 * x * is_lost + rng.normal(size=2000), is_lost)
    table = pd.DataFrame({"Age": age, "X": x, "Y": y})
    assert estimate(ON_AGE, table, "E[Y | Age=5]").estimate.item() == approx(0, abs=0.3)
    found = estimate(ON_AGE, table, "E[Y | Age=16]", range={"Y": (-5, 15)}).iloc[0]
    assert np.isnan(found.estimate)
    assert found.bound_low < 1.2 < found.bound_high


def test_a_dose_that_some_never_get_has_no_estimate(rng):
    x = rng.normal(size=2000)
    a = rng.uniform(0, np.where(x > 0.5, 4, 10))
    table = pd.DataFrame({"X": x, "A": a, "Y": np.minimum(a, 4) * x + rng.normal(size=2000)})
    model = parse("X -> A, Y; A -> Y")
    assert estimate(model, table, "E[Y | do(A=2)]").estimate.item() == approx(0, abs=0.3)
    found = estimate(model, table, "E[Y | do(A=8)]")
    assert np.isnan(found.estimate.item())
    assert "No row has X>0.4" in " ".join(found.attrs["notes"])


def test_people_whom_one_arm_lacks_widen_the_interval():
    covered = 0
    for rng in map(np.random.default_rng, range(12)):
        x = rng.normal(size=2000)
        a = event(rng, 2 * x - 3.5)
        table = pd.DataFrame({"X": x, "A": a, "Y": a * np.abs(x) + x + rng.normal(size=2000)})
        found = estimate(parse("X -> A, Y; A -> Y"), table, "E[Y | do(A=1)]").iloc[0]
        covered += not (found.high < 0.8 or found.low > 0.8)
    assert covered >= 11


def test_an_empty_corner_of_a_grid_does_not_take_the_weight():
    rng = np.random.default_rng([0, 54])
    x, z = rng.normal(size=(2, 6000))
    table = pd.DataFrame({"X": x, "Z": z, "Y": rng.poisson(np.exp((x + z) / 2))})
    table = table[rng.random(6000) < 1 / (1 + np.exp(2 + x + z))][:500]
    population = pd.DataFrame(rng.normal(size=(20_000, 2)), columns=["X", "Z"])
    model = parse("X, Z -> Y, S; selection S; population X, Z")
    found = estimate(model, table, "E[Y]", population=population)
    assert found.estimate.item() == approx(np.exp(0.25), abs=0.4)


@pytest.mark.parametrize(
    "shape", [lambda stay: np.log(stay) - 2, lambda stay: 2.0 * (stay > 7) - 1]
)
def test_the_time_between_two_dates_may_confound(shape, rng):
    admitted, stay = rng.integers(3650, size=2000), np.ceil(rng.lognormal(2, 1, 2000))
    low, high = confounded(rng, shape(stay), Admitted=admitted, Left=admitted + stay)
    assert low < 1 < high < low + 0.3


def test_one_of_many_numbered_sites_need_not_lie_on_a_curve(rng):
    site, x = rng.integers(100, 160, 3000), rng.normal(size=3000)
    table = pd.DataFrame(
        {"Site": site, "X": x, "Y": x + 0.7 * (site == 120) + rng.normal(size=3000)}
    )
    table["Y"] = blanked(table.Y, event(rng, x - 2))
    found = estimate(parse("Site, X -> Y; missing Y given X"), table, "E[Y | Site=120]").iloc[0]
    assert found.low < 0.7 < found.high


def test_an_outlier_does_not_keep_a_propensity_from_converging():
    rng = np.random.default_rng([0, 6])
    x = rng.lognormal(0, 1, 2000)
    y = blanked(x * rng.gamma(4, 0.25, 2000), event(rng, 1.5 * np.log(x) - 1))
    found = estimate(ON_X, pd.DataFrame({"X": x, "Y": y}), "E[Y]").iloc[0]
    assert found.estimate == approx(np.exp(0.5), abs=0.3)


def test_a_chance_gap_among_few_rows_withholds_nothing(rng):
    below = 0.38 * np.linspace(0, 1, 24) ** 0.25
    x = np.r_[np.linspace(0, 1, 1000), below, 1 - below]
    site = np.where(np.arange(len(x)) < 1000, "other", "asked")
    y = blanked(x + rng.normal(size=len(x)), event(rng, x - 4))
    table = pd.DataFrame({"Site": site, "X": x, "Y": y})
    found = estimate(parse("Site, X -> Y; missing Y given X"), table, "E[Y | do(Site=asked)]").iloc[
        0
    ]
    assert found.low < 0.5 < found.high
