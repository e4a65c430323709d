"""Domains, lonely units and population tables in a survey. The figures are those of R's survey."""

import numpy as np
import pandas as pd
import pytest

import recoverable
from recoverable import parse

DESIGN = {"weights": "w", "cluster": "psu", "stratum": "area"}
REGIONS = parse("Region -> Y")


@pytest.fixture(scope="module")
def table():
    """Six strata of two clusters, and a seventh of one. The north is two of them."""
    row = np.arange(13 * 12)
    psu = row // 12
    return pd.DataFrame(
        {
            "area": psu // 2,
            "psu": psu % 2,
            "w": 1.5 + row % 5,
            "Region": np.where(psu < 4, "north", "south"),
            "Town": np.where(psu == 5, "small", "large"),
            "Y": np.round(np.sin(row) + np.cos(psu**2), 2),
        }
    )


def ends(frame):
    return frame[["estimate", "low", "high"]].iloc[0].tolist()


def test_a_lonely_cluster_is_compared_with_the_whole(table):
    found = recoverable.estimate(REGIONS, table, "E[Y]", **DESIGN)
    assert ends(found) == pytest.approx([0.228, -0.2118, 0.6677], abs=1e-4)
    counted = recoverable.estimate(REGIONS, table, "E[Y]", terms="strata", **DESIGN)
    assert ends(counted) == pytest.approx(ends(found), abs=0.02)


@pytest.mark.parametrize(
    ("query", "options", "error"),
    [
        ("E[Y | Region]", {}, 1e-4),
        ("E[Y]", {"where": "Region=north"}, 1e-4),
        ("E[Y | Region]", {"terms": "strata"}, 0.05),
    ],
)
def test_a_domain_has_its_own_degrees_of_freedom(table, query, options, error):
    found = recoverable.estimate(REGIONS, table, query, **DESIGN, **options)
    assert ends(found) == pytest.approx([0.0349, -0.6411, 0.7109], abs=error)


@pytest.mark.parametrize("terms", ["auto", "strata"])
def test_a_domain_inside_one_cluster_has_no_interval(table, terms):
    found = recoverable.estimate(parse("Town -> Y"), table, "E[Y | Town]", terms=terms, **DESIGN)
    assert found.estimate.notna().all() and found.low.isna().tolist() == [False, True]
    assert "one sampling unit" in " ".join(found.attrs["notes"])


def test_a_design_with_a_population_table(table):
    model = parse("Region -> Y, S; selection S; population Region")
    people = pd.DataFrame({"Region": ["north", "south"], "n": [24, 16]})
    options = {"population": people, "population_counts": "n", **DESIGN}
    table = table.assign(Y=table.Y + 3 * (table.Region == "north"))
    means = (table.Y * table.w).groupby(table.Region).sum() / table.groupby("Region").w.sum()
    fitted, counted = (
        ends(recoverable.estimate(model, table, "E[Y]", terms=terms, **options))
        for terms in ("auto", "strata")
    )
    assert fitted[0] == pytest.approx(means @ [0.6, 0.4], abs=0.01)
    assert counted == pytest.approx(fitted, abs=0.1)


def test_one_weight_that_outweighs_all_others(table):
    with pytest.raises(
        recoverable.DataError, match=r"data row 3\), so the others count for nothing"
    ):
        recoverable.regress(
            REGIONS, table.assign(w=table.w.mask(table.index == 2, 1e12)), "Y ~ Region", weights="w"
        )
