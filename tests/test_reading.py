"""Tables as people save them give the clean table's sample, or an error that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from recoverable import DataError, parse
from recoverable.data.reading import coding, cuts, delimited, read_data
from recoverable.data.sample import group
from tests.tables_on_disk import MAR, reader, records

BOTH = parse("X -> Y; missing X; missing Y")
ONE = parse("missing Y")
CLEAN = "X,Y\nYes,1.5\nNo,\nYes,2\nYes,1.5\n"
RECORDS = {("Yes", "1.5"): 2, ("No", None): 1, ("Yes", "2"): 1}


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


def column(*cells):
    return "X,Y\n" + "".join(f"a,{cell}\n" for cell in cells)


def test_one_and_one_point_zero_are_one_level(read):
    sample = read(column("0", "1", "", "1.0", "-0", "+1"))
    assert records(sample, "Y") == {("0",): 2, ("1",): 3, (None,): 1}
    assert sample.levels("Y") == ("0", "1")


def test_none_is_a_level(read):
    sample = read(column("None", "Mild", "Severe", ""))
    assert records(sample, "Y") == {("None",): 1, ("Mild",): 1, ("Severe",): 1, (None,): 1}


def test_usual_codes_for_missing_are_counted(read):
    sample = read(column("1", "", "", "NA", "NaN", ".", "?", "#NULL!", "#N/A"))
    assert sample.notes == (
        "Y is missing in 8 rows: 2 blank, 1 NA, 1 NaN, 1 ., 1 ?, 1 #NULL!, 1 #N/A",
    )


def test_a_declared_level_wins(read):
    model = parse('X -> Y; missing Y; variable Y: NA, EU, "-99"')
    sample = read(column("NA", "eu", "", "-99.0"), model, na=-99)
    assert records(sample, "Y") == {("NA",): 1, ("EU",): 1, ("-99",): 1, (None,): 1}


def test_declared_levels_keep_close_spellings_apart(read):
    model = parse("X -> Y; variable Y: AA, Aa, aa, 1.1, 1.10")
    sample = read(column("AA", "Aa", "aa", "1.1", "1.10"), model)
    assert sample.counts.tolist() == [1] * 5


@pytest.mark.parametrize("na", ["Y=-99", ["Y=-99.0"], {"Y": -99}, {"Y": [-99, 7]}])
def test_codes_for_one_column(read, na):
    assert records(read("X,Y\n-99,-99\n1,2\n", na=na)) == {("-99", None): 1, ("1", "2"): 1}


def test_a_blank_in_a_fully_observed_variable(read):
    with pytest.raises(DataError, match=r"(?s)X is missing in 2 rows.*data row 2.*`missing X`"):
        read("id,X,Y\n1,a,1\n2,,\n3,NA,1\n")


@pytest.mark.parametrize(
    "content",
    [
        "X,Y\nYes,1.5\nNo,\nyes,2\nYES ,1.5\n",
        "Results of the trial\n\n" + CLEAN,
        "Table of X and Y,\n,\n" + CLEAN,
        "X;Y\nYes;1,5\nNo;\nYes;2,0\nYes;1,50\n",
        'X,Y\nYes,"1,5"\nNo,\nYes,2\nYes,"1,5"\n',
        "sep=,\n" + CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\r\n"),
        CLEAN.replace("X,Y", " x ,y*"),
        CLEAN.replace("No,\n", "No,\n\n  \n,\n# a remark, with commas, even\n") + ",\n,\n",
        '"X" "Y"\n"1" "Yes" 1.5\n"2" "No" NA\n"3" "Yes" 2\n"4" "Yes" 1.5\n',
        "'X','Y'\n'Yes',1.5\n'No',\n'Yes',2\n'Yes',1.5\n",
        'X,note,Y\nYes,"two\nlines",1.5\nNo,,\nYes,,2\nYes,,1.5',
        "X,Y,M_Y\nYes,1.5,0\nNo,,1\nYes,2,0\nYes,1.5,0\n",
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("Größe\n" + CLEAN).encode("cp1252"),
    ],
)
def test_same_as_the_clean_file(read, content):
    assert records(read(content)) == RECORDS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (bytes(range(256)) * 9, "not a table in text"),
        ("X,Y\n", "no rows"),
        ("X,Y", "no rows"),
        ("X,Why\na,1\n", "no column is named Y"),
        ("X,Y,Y\na,1,1\n", "both named Y"),
        ("X,Y\na,1\nb\n", "1 field and the header has 2"),
        ("X,Y\na,1\nb,1,5\n", "3 fields"),
        ("X,Y,Z\na,1,2\n#N/A,1\n", "2 fields"),
        (column("1", "about 2"), 'data row 2: "about 2" is not a number'),
        (column(*[f"{n}.5 kg" for n in range(30)]), "numbers with a unit"),
        ('X,Y,note\na,1,"tall\nb,2,\n', "quote is left open"),
        (column("1", "inf"), "inf is not a number"),
        (column("1", "1e999"), "too large"),
        (column("yes", "-"), "may be a level or a missing value"),
        (column('"1,234"', "2"), "decimals or thousands"),
        ("X;Y;Z\na;1.234;0,5\nb;12;1\n", "decimals or thousands"),
        (column("", ""), "no values"),
        ("id,X,Y\n1,1,1\n2,0,1\nTotal,1,2\n", "totals"),
        ("X,Y,M_Y\na,1,1\na,,0\n", "M_Y disagrees with the blanks of Y in 2 rows"),
    ],
)
def test_errors_name_the_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["a.xlsx", "a.dta", "a.sav", "a.parquet", "a.csv.gz"])
def test_damaged_files(read, name):
    with pytest.raises(DataError, match="cannot be read"):
        read(CLEAN, name=name)


def test_thousands_separators_where_the_column_settles_them(read):
    assert read('X,Y\na,"1,234"\na,2.5\na,\n').levels("Y") == ("2.5", "1234")
    assert read("X;Y\na;1.234,5\na;−2,125\na;3 000\na;\n").levels("Y") == (
        "-2.125",
        "1234.5",
        "3000",
    )


def test_classes_of_numbers_are_levels_in_order(read):
    assert read(column("10+", "5", "<5", "6-9", "")).levels("Y") == ("<5", "5", "6-9", "10+")


def test_empty_lines_of_one_column_are_missing_values(read):
    assert records(read("Y\n1\n\n0\n", ONE), "Y") == {("1",): 1, (None,): 1, ("0",): 1}
    assert records(read('Y\n1\n""\n', ONE), "Y") == {("1",): 1, (None,): 1}
    with pytest.raises(DataError, match="ends with an empty line"):
        read("Y\n1\n0\n\n", ONE)


def test_rows_with_every_value_blank(read):
    assert records(read("X,Y\na,1\n,\nb,2\n,\n", BOTH))[None, None] == 2
    assert records(read("id,X,Y\n1,a,1\n2,,\n,,\n", BOTH))[None, None] == 1
    with pytest.raises(DataError, match="padding"):
        read("X,Y\na,1\n,\n", BOTH)


def test_a_shared_indicator_needs_shared_blanks(read):
    with pytest.raises(DataError, match="share M_visit"):
        read("X,Y\na,1\n,2\n", parse("missing X, Y as M_visit"))


FRAME = pd.DataFrame({"X": ["Yes", "No", "Yes", "Yes"], "Y": [1.5, None, 2, 1.5]})


def test_frames_workbooks_parquet_and_gzip(tmp_path, read):
    FRAME.to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"About": ["notes"]}).to_excel(book, sheet_name="first")
        FRAME.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    frames = [FRAME, FRAME.convert_dtypes(), FRAME.astype("category"), FRAME.set_index("X")]
    for data in [*frames, tmp_path / "a.parquet", tmp_path / "a.XLSX"]:
        assert records(read_data(data, MAR)) == RECORDS
    assert records(read(gzip.compress(CLEAN.encode()), name="a.csv.gz")) == RECORDS


def test_labels_and_user_missing_values(tmp_path):
    labels = {"X": {1: "Yes", 0: "No"}}
    coded = FRAME.assign(X=[1, 0, 1, 1])
    pyreadstat.write_sav(
        coded.fillna(9), tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"Y": [9]}
    )
    pyreadstat.write_dta(
        coded.assign(Y=[1.5, "a", 2.0, 1.5]),
        tmp_path / "a.dta",
        variable_value_labels=labels,
        missing_user_values={"Y": ["a"]},
    )
    for name in ("a.sav", "a.dta"):
        assert records(read_data(tmp_path / name, MAR)) == RECORDS
    pyreadstat.write_xport(FRAME, tmp_path / "a.xpt")
    assert records(read_data(tmp_path / "a.xpt", MAR)) == RECORDS


def test_cuts_are_closed_on_the_left():
    frame = pd.DataFrame({"X": [39, 40, 49.5, 50], "Y": [1, 2, 3, 4]})
    assert records(read_data(frame, MAR, cut=["X=40,50", "Y=q2"], complete="Y")) == {
        ("<40", "<3"): 1,
        ("[40,50)", "<3"): 1,
        ("[40,50)", ">=3"): 1,
        (">=50", ">=3"): 1,
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cut": "Y=a,b"}, "give points"),
        ({"cut": "Y=q1"}, "give points"),
        ({"cut": "Y=100"}, "one class"),
        ({"cut": "X=1"}, "not numeric"),
        ({"cut": "y=1"}, "did you mean Y"),
        ({"na": "Z=1"}, "not a variable"),
        ({"weights": "Y"}, "is a variable"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(DataError, match=message):
        read_data(FRAME, MAR, **options)


def test_counts_and_sampling_weights():
    counted = read_data(FRAME.assign(n=[2, 0, 1, 3]), MAR, weights="n", weights_are="counts")
    assert records(counted) == {("Yes", "1.5"): 5, ("Yes", "2"): 1}
    weighted = read_data(FRAME.assign(w=[0.5, 1, 1, 2]), MAR, weights="w")
    assert (weighted.cases.sum(), weighted.variances.sum()) == (4, 6.25)
    with pytest.raises(DataError, match="missing or negative in 1 row"):
        read_data(FRAME.assign(w=[-1, None, 1, 2]), MAR, weights="w")


def test_finely_measured_numbers_over_many_runs(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(coding, "_MOST_SORTED", 100)
    monkeypatch.setattr(cuts, "_WORTH_SELECTING", 100)
    numbers = np.random.default_rng(0).normal(size=600).tolist()
    text = column(*numbers[:300], "NA", "", "-99", *numbers[300:], "NA", "nan", "")
    sample = read(text, na=-99)
    assert sorted(sample.columns["Y"].numbers) == sorted(numbers)
    assert sample.notes == ("Y is missing in 6 rows: 2 NA, 2 blank, 1 coded -99, 1 nan",)
    assert read(text, na=-99, cut="Y=q3").counts.tolist() == [6, 200, 200, 200]
    with pytest.raises(DataError, match="data row 607: high"):
        read(text + "a,high\n")


def test_grouping_agrees_with_numpy_beyond_64_bits():
    rng = np.random.default_rng(0)
    rows = rng.integers(-1, 9, (50, 40))[rng.integers(50, size=300)]
    member, examples = group([(codes, 9) for codes in rows.T], len(rows))
    distinct, inverse = np.unique(rows, axis=0, return_inverse=True)
    assert (member == inverse.ravel()).all() and (rows[examples] == distinct).all()
