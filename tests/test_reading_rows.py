"""Rows and cells that an analysis never uses cannot stop it, and those that it must not use do."""

import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner

from recoverable import DataError, parse
from recoverable.cli import main
from recoverable.data.reading import delimited, read_data
from recoverable.model.censoring import as_columns
from tests.tables_on_disk import MAR, reader, records

SITES = "id,Site,X,Y\n1,north,a,1\n2,North ,b,\n3,south,a,junk\n4,,b,2\n5,east,a,3\n6,NA,a,\n"
TRIAL = parse("TRT, AVAL_0 -> AVAL_4; missing AVAL_4")
NAMES = ["TRT", "AVAL_0", "AVAL_4"]
ADAM = (
    "USUBJID,TRT,AVISITN,AVAL,PARAMCD,DTYPE\n"
    "p1,drug,0,5,PAIN,\np1,drug,4,3,PAIN,\np2,none,0,6,PAIN,\n"
)
PEOPLE = {("drug", "5", "3"): 1, ("none", "6", None): 1}
LONG = {"long": "USUBJID,AVISITN"}


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


@pytest.mark.parametrize("block", [8, 2**20])
def test_where_keeps_rows_and_says_how_many(read, monkeypatch, block):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block)
    sample = read(SITES, where="site=NORTH")
    assert records(sample) == {("a", "1"): 1, ("b", None): 1}
    assert sample.notes[0] == "kept 2 of 6 rows, where site is NORTH"
    assert records(read(SITES, where="Site=")) == {("b", "2"): 1, ("a", None): 1}
    either = read(SITES, where={"Site": ["east", None], "x": "a"})
    assert records(either) == {("a", "3"): 1, ("a", None): 1}


def test_where_takes_a_number_or_its_label(tmp_path):
    frame = pd.DataFrame({"X": [1, 2, 3], "Y": [None, 1, 2], "Sex": [1.0, 1, 2]})
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels={"Sex": {1: "f"}})
    for data, where in [(path, "Sex=f"), (path, "Sex=1.0"), (frame, {"Sex": 1})]:
        assert read_data(data, MAR, where=where).levels("X") == ("1", "2")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (["Site=east", "Site=nort"], "(?s)never nort.*did you mean"),
        (["Site=east", "X=b"], "no row where Site is east and X is b"),
        ("Site=east,north", "to keep several.*Site=east.*Site=north"),
        ("Place=east", "no column is named Place"),
        *[(text, "takes a column and one of") for text in ("id>=2", "id>2", "X!=a", "X==a")],
        (["Site=south", "Site=east"], "data row 3: junk"),
    ],
)
def test_faults_of_where(read, where, message):
    with pytest.raises(DataError, match=message):
        read(SITES, where=where)


@pytest.mark.parametrize("weight", ["0", "0.0", "", "NA", "5.397605e-79"])
def test_cells_of_a_row_with_no_weight_are_not_read(read, weight):
    text = f"X,Y,w,psu\na,1,1.5,1\n,Inapplicable,{weight},\nb,,2,2\n"
    assert records(read(text, weights="w", cluster="psu")) == {("a", "1"): 1.5, ("b", None): 2}


def test_a_zero_from_a_sas_transport_file(read):
    assert read("X,Y\n5.397605e-79,1\n0,\n1,2\n").levels("X") == ("0", "1")


@pytest.mark.parametrize(
    "more",
    [
        "p2,none,,7,PAIN,\n",
        "p1,drug,99,7,PAIN,\np1,drug,99,not done,PAIN,\n",
        "p1,drug,4,,PAIN,\n",
        "p2,none,8,6,PAIN,LOCF\n",
    ],
)
def test_rows_that_the_model_never_uses(read, more):
    assert records(read(ADAM + more, TRIAL, **LONG), NAMES) == PEOPLE


@pytest.mark.parametrize(
    ("more", "message", "where"),
    [
        ("p2,none,4,6,PAIN,LOCF\n", 'where="DTYPE="', "DTYPE="),
        ("p2,none,4,80,PULSE,\n", 'where="PARAMCD=', "PARAMCD=PAIN"),
        ("p1,drug,0,80,PULSE,\n", 'where="PARAMCD=', "PARAMCD=PAIN"),
    ],
)
def test_rows_of_another_kind_are_refused_until_left_out(read, more, message, where):
    with pytest.raises(DataError, match=message):
        read(ADAM + more, TRIAL, **LONG)
    assert records(read(ADAM + more, TRIAL, where=where, **LONG), NAMES) == PEOPLE


def test_a_column_that_only_shares_a_standard_s_name(read):
    assert len(read("X,Y,dtype\na,1,type 1\nb,,type 2\n")) == 2


def test_redcap_s_repeats_are_one_person(read):
    text = (
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,X,Y\n"
        "1,,,a,5\n1,vitals,1,,\n1,labs,1,,\n2,,,b,\n2,vitals,1,,\n"
    )
    with pytest.raises(DataError, match='long="record_id,redcap_repeat_instance"'):
        read(text)
    found = read(text, long="record_id,redcap_repeat_instance")
    assert records(found) == {("a", "5"): 1, ("b", None): 1}
    assert found.notes == ("read 5 rows as 2 people",)
    assert "id 1 has 2 rows" in read("id,X,Y\n1,a,1\n1,a,2\n2,b,\n").notes[0]


def test_a_long_survey_s_people_count_once_in_its_design(read):
    text = (
        "id,t,Y,w,area\n1,1,5,1.5,n\n1,2,6,,n\n2,1,4,2,n\n"
        "3,1,x,0,n\n3,2,y,0,n\n4,1,1,1,s\n5,1,2,1,s\n"
    )
    model = parse("Y_1 -> Y_2; missing Y_2")
    sample = read(text, model, long="id,t", weights="w", stratum="area")
    assert sample.counts.sum() == 5.5 and sample.survey.units.tolist() == [3, 2]


def test_the_input_s_rows_are_all_kept(read):
    text = ADAM + "p3,none,0,80,PULSE,\np1,drug,99,7,PAIN,\n"
    sample = read(text, TRIAL, where="PARAMCD=PAIN", keep_rows=True, **LONG)
    rows = sample.input_rows.with_absent_visits()
    assert rows.person.tolist() == [0, 0, 1, -1, 0, 1] and rows.row[3] == -1
    assert list(rows.table.to_pylist()[-1].values()) == ["p2", "none", "4", None, "PAIN", ""]
    assert rows.visit_rows["AVAL_4"].tolist() == [1, 5] and rows.places["AVAL_4"] == 3


@pytest.mark.parametrize(("cell", "message"), [("1e300", "too large"), ("1e-200", "too small")])
def test_numbers_beyond_computing(read, cell, message):
    with pytest.raises(DataError, match=message):
        read(f"X,Y\na,{cell}\nb,0\nb,\n")


def test_an_option_of_one_value_is_not_repeated(tmp_path):
    (path := tmp_path / "a.mg").write_text("X -> Y")
    found = CliRunner().invoke(main, f"estimate {path} a.csv --cluster a --cluster b")
    assert found.exit_code == 2 and "takes one value" in found.stderr


@pytest.mark.parametrize("codes", [("AA", "Aa", "aa"), ("08", "008", "8")])
def test_where_keeps_apart_the_codes_that_look_alike(read, codes):
    text = "G,X,Y\n" + "".join(f"{code},x{n},1\n{code},x{n},\n" for n, code in enumerate(codes))
    for n, code in enumerate(codes):
        sample = read(text, where=f"G={code}")
        assert sample.levels("X") == (f"x{n}",) and "is not taken for" in sample.notes[1]
    assert read(text, where={"G": codes[:2]}).levels("X") == ("x0", "x1")


@pytest.mark.parametrize(
    ("model", "where", "message"),
    [
        ("Site -> X; missing Site given X", "site=north", "not always seen"),
        ("X -> Y; missing Y given X", "M_Y=0", "not always seen"),
        ("X -> Y; X, Y -> Site; missing Y", "Site=north", "has causes"),
        ("X -> Y; censored Y when Site=east", "Site=north", "not always seen"),
    ],
)
def test_where_is_no_way_round_the_graph(read, model, where, message):
    with pytest.raises(DataError, match=f"(?s){message}.*condition of the query"):
        read(SITES, as_columns(parse(model)), where=where)


def test_where_may_keep_the_selected_rows(read):
    sample = read("X,S\na,1\nb,0\nb,1\n", parse("X -> S; selection S"), where="S=1")
    assert sample.counts.sum() == 2


def test_where_takes_a_trait_from_the_one_row_that_shows_it(read):
    text = "id,t,Sex,use,Y\n1,1,f,,5\n1,2,,Y,6\n1,2,,,9\n2,1,m,,4\n2,2,,Y,3\n3,1,f,,7\n"
    model = parse("missing Y_2")
    found = read(text.replace("1,2,,,9\n", ""), model, long="id,t", where="Sex=f")
    assert records(found, ["Y_2"]) == {("6",): 1, (None,): 1}
    assert found.notes[0] == "kept 3 of 5 rows, where Sex is f"
    flagged = read(text, model, long="id,t", where="use=Y", complete="Y")
    assert records(flagged, ["Y_2"]) == {("6",): 1, ("3",): 1}


def test_a_population_table_of_several_years_with_a_suppressed_count(read):
    model = parse("X -> S; selection S; population X")
    census = pd.DataFrame({"X": [*"abab"], "Year": [1, 1, 2, 2], "N": [50, None, 30, 70]})
    options = {"population": census, "population_counts": "N"}
    sample = read("X\na\nb\n", model, where="Year=2", **options)
    assert records(sample.populations[0], "X") == {("a",): 30, ("b",): 70}
    with pytest.raises(DataError, match="N is missing or negative in 1 row"):
        read("X\na\nb\n", model, **options)
    with pytest.raises(DataError, match="no column is named Yr") as error:
        read("X\na\nb\n", model, where="Yr=2", **options)
    assert "latent" not in str(error.value)
