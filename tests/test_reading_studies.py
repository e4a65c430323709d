"""Long tables, dropout, skipped questions, surveys and populations."""

import re

import numpy as np
import pandas as pd
import pytest

from recoverable import DataError, parse
from recoverable.data.reading import read_data
from recoverable.data.weights import save_weights
from recoverable.statistics.variance import degrees_of_freedom
from tests.tables_on_disk import MAR, reader, records

TRIAL = parse("timeline Arm -> Y_1 -> Y_2 -> Y_3; dropout Y_2, Y_3 given Arm, Y_1")
LONG = "id,week,Arm,Y\np1,1,a,5\np1,2,a,6\np1,3,a,7\np2,1,b,4\np2,2,,3\np3,1,b,2\np3,2,b,NA\n"
VISITS = ["Arm", "Y_1", "Y_2", "Y_3"]
PEOPLE = {("a", "5", "6", "7"): 1, ("b", "4", "3", None): 1, ("b", "2", None, None): 1}
SELECTED = parse("X -> Y, S; selection S; population X")


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_a_long_table_is_its_wide_one(seed):
    rng = np.random.default_rng(seed)
    wide = pd.DataFrame(rng.integers(4, size=(60, 4)).astype(float), columns=VISITS)
    wide = wide.mask(np.arange(4) > rng.integers(1, 4, 60)[:, None])
    long = pd.wide_to_long(wide.reset_index(), "Y", "index", "t", sep="_").reset_index()
    long = long[long.Y.notna() | (rng.random(180) < 0.5)].sample(frac=1, random_state=seed)
    found = read_data(long, TRIAL, long=("index", "t"))
    assert records(found, VISITS) == records(read_data(wide, TRIAL), VISITS)


def test_options_name_a_column_or_one_visit(read):
    assert records(read(LONG, TRIAL, long="id,week"), VISITS) == PEOPLE
    assert (
        records(read(LONG.replace("NA", "-1"), TRIAL, long="id,week", na="Y=-1"), VISITS) == PEOPLE
    )
    sample = read(LONG, TRIAL, long="id,week", na="Y_2=3", cut="Y_1=4")
    assert sample.levels("Y_1") == ("<4", ">=4") and sample.levels("Y_2") == ("6",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "p1,2.0,a,6\n", "id p1 has several rows where week is 2"),
        (LONG + "p2,3,a,6\n", "Arm differs between the rows of id p2"),
        (LONG + ",3,a,6\n", "id is missing in 1 row"),
        (LONG.replace("p1,3", "p1,4"), "week is never 3"),
        (LONG + "p3,3,b,1\n", "id p3 returns.*lacks Y_2 and has Y_3"),
    ],
)
def test_faults_of_a_long_table(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text, TRIAL, long="id,week")


def test_a_long_table_read_as_wide(read):
    with pytest.raises(DataError, match='long="ID,TIME"'):
        read(LONG, TRIAL)


def test_returns_are_discarded_down_a_chain(read):
    model, text = parse("dropout A, B, C"), "A,B,C\n1,1,1\n,2,2\n1,,3\n"
    with pytest.raises(DataError, match="data row 2, data row 3 return"):
        read(text, model, complete="C")
    sample = read(text, model, complete="C", returns="discard")
    assert records(sample, "ABC") == {("1",) * 3: 1, (None,) * 3: 1, ("1", None, None): 1}
    assert (sample.codes("M_C") == ~sample.seen("C")).all()
    assert sample.notes[-1].startswith("discarded 3 values")


def test_skipped_questions(read):
    model = parse("missing Ever; skipped Now=no when Ever=no; skipped Packs=0 when Now=no")
    text = "Ever,Now,Packs,id\nYes,Yes,2,1\nYes,No,,2\nNo,,,3\n,,,4\nYes,,,5\n"
    assert records(read(text, model), ["Now", "Packs"]) == {
        ("Yes", "2"): 1,
        ("No", "0"): 2,
        (None, None): 2,
    }
    with pytest.raises(DataError, match=r"Now is Yes though Ever is no, in 1 row \(data row 6"):
        read(text + "No,Yes,1,6\n", model)
    with pytest.raises(DataError, match="never is in the data"):
        read(text.replace("No,,", "Never,,"), model)


SURVEY = pd.DataFrame(
    {"X": 1, "Y": [1, 1, 1, None, 1, 1], "psu": [1, 1, 2, 1, 2, 3], "area": list("nnnsss")}
).assign(w=[1.5, 1.5, 2, 2, 2, 0])


def test_clusters_are_nested_in_strata_and_stay_apart():
    sample = read_data(SURVEY, MAR, weights="w", cluster="psu", stratum="area")
    assert sample.survey.units.tolist() == [2, 3] and degrees_of_freedom(sample) == 2
    assert np.bincount(sample.survey.cluster, sample.counts).tolist() == [3, 2, 2, 2]
    seen = sample.where(sample.seen("Y")).select("X")
    assert seen.survey.stratum.tolist() == [0, 0, 1] and seen.survey.units.tolist() == [2, 3]
    assert read_data(SURVEY, MAR, stratum="area").survey.units.tolist() == [3, 3]


def test_faults_of_a_survey():
    with pytest.raises(DataError, match="every stratum has one cluster"):
        read_data(SURVEY, MAR, cluster="area", stratum="area")
    with pytest.raises(DataError, match="there is one cluster"):
        read_data(SURVEY, MAR, cluster="area", where="area=s")
    with pytest.raises(DataError, match="needs `weights`"):
        read_data(SURVEY, MAR, weights_are="counts")
    with pytest.raises(DataError, match="`cluster`: psu is missing in 1 row"):
        read_data(SURVEY.replace({"psu": {3: None}}), MAR, cluster="psu")


VOLUNTEERS = pd.DataFrame({"X": ["Old", "Young", "Young"], "Y": [1, 0, 1]})
CENSUS = pd.DataFrame({"X": ["young", "child", "old"], "people": [50, 20, 30]})


def test_a_population_has_the_sample_s_levels():
    sample = read_data(VOLUNTEERS, SELECTED, population=CENSUS, population_counts="people")
    table = sample.population("X")
    assert table.levels("X") == sample.levels("X") == ("Old", "Young", "child")
    assert records(table, "X") == {("Old",): 30, ("Young",): 50, ("child",): 20}
    assert sample.codes("S").all() and table.variances.sum() == 100
    shares = CENSUS.assign(people=CENSUS.people / 100)
    exact = read_data(VOLUNTEERS, SELECTED, population=shares, population_counts="people")
    assert not exact.population("X").variances.any()


def test_a_population_is_cut_where_the_sample_is():
    ages = VOLUNTEERS.assign(X=[70, 20, 30])
    for x in ([10, 29, 30, 90, 10], ["<30", "<30", ">=30", ">=30", "<30"]):
        sample = read_data(ages, SELECTED, cut="X=30", population=pd.DataFrame({"X": x}))
        assert records(sample.population("X"), "X") == {("<30",): 3, (">=30",): 2}


def test_each_population_line_finds_its_table():
    model = parse("X -> Y -> S; selection S; population X; population Y")
    tables = [pd.DataFrame({"Y": [0, 1, 2]}), CENSUS]
    sample = read_data(VOLUNTEERS, model, population=tables, population_counts="people")
    assert [table.counts.sum() for table in sample.populations] == [100, 3]
    assert records(sample, "Y") == {("0",): 1, ("1",): 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, 'population="FILE"'),
        ({"population": CENSUS}, 'population_counts="people"'),
        ({"population": CENSUS, "population_counts": "n"}, "has a column n"),
        ({"population": pd.DataFrame({"X": ["O", "Y"]})}, "write the levels alike"),
        ({"population": pd.DataFrame({"X": ["Old", None]})}, "must be complete"),
    ],
)
def test_faults_of_a_population(options, message):
    with pytest.raises(DataError, match=message):
        read_data(VOLUNTEERS, SELECTED, **options).population("X")


def test_unselected_rows_are_refused():
    with pytest.raises(DataError, match="S is false in 1 row"):
        read_data(VOLUNTEERS.assign(S=[1, 0, 1]), SELECTED)


def test_saved_weights_stand_beside_the_input_s_rows(read, tmp_path):
    text = "id,X,Y,weight,note\n007,a,1,2.5,=1+1\n8,b,,1,\n,,,,\n9,a,1,0,\n10,a,1,1,-3\n"
    sample = read(text, weights="weight", keep_rows=True)
    save_weights(tmp_path / "out.csv", sample, 2.0 * sample.seen("Y"))
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "id,X,Y,weight,note,ip_weight",
        "007,a,1,2.5, =1+1,5",
        "8,b,,1,,0",
        "9,a,1,0,,0",
        "10,a,1,1,-3,2",
    ]
    sample = read(LONG, TRIAL, long="id,week", keep_rows=True)
    save_weights(tmp_path / "out.csv", sample, 3.0 * sample.seen(VISITS))
    assert pd.read_csv(tmp_path / "out.csv").weight.tolist() == [3, 3, 3, 0, 0, 0, 0]


AGES = pd.DataFrame({"X": ["young", "mid", "old"] * 10, "Y": 1, "Sex": ["f", "m"] * 15})


def census(*counts, levels=("young", "mid", "old", "old"), **more):
    return pd.DataFrame({"X": levels[: len(counts)], "n": counts, **more})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (census(500, 300), "nobody for whom X is old, as it is for 33.3%"),
        (census(500, 300, 0), "nobody for whom X is old"),
        (census(500, 300, 200, 200), "data row 4 repeats"),
        (census(500, 300, 200, 210, year=2020), "data row 4 repeats"),
        (census(0.5, 0.3, 0.1), "adds up to 0.9"),
        (census(21.5, 13.2, 9.9), "millions"),
        ([census(5, 3, 2), census(2, 3, 5)], "no `population` line is left"),
    ],
)
def test_a_population_table_is_held_against_the_sample(table, message):
    with pytest.raises(DataError, match=message):
        read_data(AGES, SELECTED, population=table, population_counts="n")


@pytest.mark.parametrize(
    ("table", "options", "note"),
    [
        (census(21, 13, 9), {}, "read n as counts of 43 people"),
        (census(50.5, 30, 19.5), {}, "read n as exact shares"),
        (census(5, 3, 1, 1, Sex=list("ffmf")), {}, "10 people, .* summed over Sex"),
        (census(5, 3, 1, 1, Sex=list("ffmf")), {"where": "Sex=f"}, "counts of 9 people"),
        (census(5, 3, 2), {"where": "Sex=f"}, "only those for whom Sex is f"),
        (pd.concat([census(900, 800, 700)] * 9), {}, "27 rows as people with sampling weights"),
    ],
)
def test_a_note_says_how_a_population_was_read(table, options, note):
    sample = read_data(AGES, SELECTED, population=table, population_counts="n", **options)
    assert re.search(note, " ".join(sample.notes))


def test_a_population_that_covers_too_few_ages():
    ages = pd.DataFrame({"X": np.arange(20, 90), "Y": 1})
    with pytest.raises(DataError, match="runs only from 20 to 59"):
        read_data(ages, SELECTED, population=pd.concat([ages[:40]] * 5))
