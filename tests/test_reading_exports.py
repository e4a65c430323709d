"""A real export gives the clean result or a clear error, and no ordinary file is refused."""

from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from recoverable import DataError, parse
from recoverable.data.reading import delimited, read_columns, read_data
from tests.tables_on_disk import MAR, reader, records

PAIRS = [("a", "yes"), ("b", "no"), ("a", "no"), ("b", ""), ("b", "yes")] * 8
RECORDS = {(x, y or None): 8 for x, y in PAIRS}
SCORES = np.round(np.random.default_rng(0).normal(50, 8, 40), 1).tolist()


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


def lines(*rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def numbered(pairs=PAIRS):
    return [(number, *pair) for number, pair in enumerate(pairs, 1)]


def scores(*more, usual=SCORES, separator=","):
    cells = ["", *usual[:3], *more, *usual[3:]]
    return lines(("X", "Y"), *[("a", cell) for cell in cells], separator=separator)


def workbook(path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([cell if cell != "" else None for cell in row])
    change(book.active)
    book.save(path)
    return path


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("last", [4, 30])
def test_stray_quotes_swallow_no_records(read, separator, place, last):
    notes = {3: '"tired', last: '6 ft 2"'}
    rows = [[*p[:place], notes.get(n, "ok"), *p[place:]] for n, p in enumerate(PAIRS)]
    header = [*"XY"[:place], "note", *"XY"[place:]]
    with pytest.raises(DataError, match="line 5: a quote is left open"):
        read(lines(header, *rows, separator=separator))


@pytest.mark.parametrize("block", [50, 333, 2**20])
def test_notes_of_several_lines_wherever_they_fall(read, monkeypatch, block):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block)
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 100)
    note = '"called twice\n\nsleepy, dizzy, sick\nsaid ""no"", then left\n"'
    rows = [(*pair, note if n > 20 and n % 3 else '6 ft 2"') for n, pair in enumerate(PAIRS)]
    assert records(read(lines(("X", "Y", "note"), *rows))) == RECORDS


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            [("Number", "Your group?", "Do you smoke?"), ("{id}", "{q1}", "{q2}"), *numbered()],
            "second header",
        ),
        ([("", "Group", "Smoker"), *numbered()], "second header"),
        ([*numbered()[:20], ("id", "X", "Y"), *numbered()[20:]], "data row 21 repeats the header"),
        ([*numbered()[:20], ("ID", "y", "x"), *numbered()[20:]], "repeats the header"),
        ([*numbered(), ("", "", ""), ("", "Source: the register", "")], "a note"),
        ([*numbered(), ("Exported by the clinic", "", "")], "a note"),
        ([*numbered(), ("", "* lost", "")], "a note"),
        ([*numbered(), ("", "Total", "")], "totals"),
        ([*numbered(), ("Gesamt", "a", "")], "a summary"),
        ([*numbered()[:9], ("", "a Total", ""), *numbered()[9:]], "totals"),
        ([*numbered(), ("", "Summe", "no")], "a summary"),
        ([*numbered(PAIRS * 4), ("ID", "Group", "Smoker"), *numbered(PAIRS * 4)], "a note"),
        ([*numbered(PAIRS * 8)[:150], ("Site 2", "", ""), *numbered(PAIRS * 8)[150:]], "a note"),
        ([*numbered(PAIRS * 8)[:150], ("", "Total", ""), *numbered(PAIRS * 8)[150:]], "totals"),
    ],
)
def test_rows_that_are_not_records(read, tmp_path, rows, message):
    model, rows = parse("missing X; missing Y"), [("id", "X", "Y"), *rows]
    with pytest.raises(DataError, match=message):
        read(lines(*rows), model)
    with pytest.raises(DataError, match=message):
        read_data(workbook(tmp_path / "a.xlsx", rows), model)


@pytest.mark.parametrize(
    "below",
    [
        [("Notes", ""), ("Draft", "")],
        [("", ""), ("Draft", "")],
        [("(40 rows)", "")],
        [("", ""), ("Leeds", ""), *PAIRS * 4],
    ],
)
def test_notes_in_a_table_with_no_serial_numbers(read, below):
    with pytest.raises(DataError, match="a note"):
        read(lines(("X", "Y"), *PAIRS * 4, *below))


def test_a_sum_by_any_name(read):
    with pytest.raises(DataError, match="sum of those above"):
        read(scores() + f"Итого,{sum(SCORES):.1f}\n")


@pytest.mark.parametrize(
    "row",
    [("c", ""), ("c", "yes"), ("a", "prefers not to say"), ("Average", "no"), ("X", "yes")],
)
@pytest.mark.parametrize("at", [0, 20, 40])
def test_rare_levels_are_records(read, row, at):
    rows = [*PAIRS[:at], row, *PAIRS[at:]]
    assert read(lines(("X", "Y"), *rows)).counts.sum() == 41
    assert read(lines(("id", "X", "Y"), *numbered(rows))).counts.sum() == 41


def test_total_and_the_titles_may_be_levels(read):
    rows = [("total", "X"), ("partial", "Y"), ("X", "Y"), ("X", ""), ("total", "Y")] * 4
    assert read(lines(("X", "Y"), *rows)).counts.sum() == 20


def test_merged_cells(tmp_path):
    rows = [("Title",), ("id", "X", "Y"), *numbered()]
    harmless = workbook(tmp_path / "a.xlsx", rows, lambda sheet: sheet.merge_cells("A1:C1"))
    assert records(read_data(harmless, MAR)) == RECORDS
    merged = workbook(tmp_path / "b.xlsx", rows, lambda sheet: sheet.merge_cells("C4:C5"))
    with pytest.raises(DataError, match="row 4 has merged cells under 'Y'"):
        read_data(merged, MAR)


@pytest.mark.parametrize("stored", ["<v />", "<v>0</v>", "<v>7</v>"])
def test_formulas_need_a_stored_value(tmp_path, stored):
    rows = [("X", "Y", "other"), ("a", "=3+4", ""), ("a", 7, "=1"), ("b", "", "")]
    with (
        ZipFile(workbook(tmp_path / "a.xlsx", rows)) as old,
        ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            text = old.read(name).decode().replace("<v></v>", "<v />").replace("<v/>", "<v />")
            new.writestr(name, text.replace("3+4</f><v />", f"3+4</f>{stored}"))
    if "7" in stored:
        assert records(read_data(tmp_path / "b.xlsx", MAR)) == {("a", "7"): 2, ("b", None): 1}
    else:
        with pytest.raises(DataError, match="cell B2, under 'Y', is a formula"):
            read_data(tmp_path / "b.xlsx", MAR)


def test_a_missing_variable_needs_a_blank(read):
    text = lines(("X", "Y"), *[(x, y or "UNK") for x, y in PAIRS])
    with pytest.raises(
        DataError, match=r'(?s)no blank.*na="Y=UNK".*long=.*selection.*complete="Y"'
    ):
        read(text)
    assert records(read(text, na="UNK")) == RECORDS
    assert read(text, complete="Y").levels("Y") == ("no", "UNK", "yes")


def labelled(path, values, labels):
    frame = pd.DataFrame({"X": "a", "Y": values})
    pyreadstat.write_sav(frame, path / "a.sav", variable_value_labels={"Y": labels})
    return path / "a.sav"


def test_a_label_that_means_missing(tmp_path):
    file = labelled(tmp_path, [1, 2, 9, 1], {1: "yes", 2: "no", 9: "N/A"})
    assert records(read_data(file, MAR), "Y") == {("yes",): 2, ("no",): 1, (None,): 1}


@pytest.mark.parametrize(
    ("usual", "codes"),
    [
        (SCORES, [-999]),
        (SCORES, [9999]),
        (SCORES, [999.9]),
        (SCORES, [-1, -1]),
        (SCORES, [99, 99, 99]),
        (SCORES, [997, 998, 999]),
        (SCORES, [-99, 888]),
        ([1, 2, 3, 4, 5] * 5, [9, 9]),
        (range(0, 90_000, 3000), [-9, -9]),
        (range(0, 90_000, 3000), [-1, -1]),
        ([0] * 90 + [1, 1, 1, 2, 2, 3], [7, 9, 9]),
        ([0, 1, 2, 3] * 9, [8, 8]),
        (SCORES, [65535] * 3),
        (SCORES, [-100] * 3),
    ],
)
def test_codes_among_measurements(read, usual, codes):
    text, listed = scores(*codes, usual=list(usual)), ",".join(map(str, sorted(set(codes))))
    with pytest.raises(DataError, match=f'na="Y={listed}";'):
        read(text)
    assert read(text, na=listed).seen("Y").any()
    assert set(codes) < set(read(text, range="Y=-1000:1e6").columns["Y"].numbers)


@pytest.mark.parametrize(
    ("usual", "more"),
    [
        (SCORES, [187_654]),
        (SCORES, [-412.5, 1000]),
        (SCORES, [0, 0, 0]),
        (range(18, 96), [99]),
        ([*range(9)] * 9 + [10, 10, 11, 12, 13, 15, 16, 19, 22, 27, 31, 40], [88]),
        (range(18, 99), [99] * 9),
        ([0, 1, 2, 3] * 9, [9]),
        ([0, 1] * 9, [-1] * 9),
        ([1] * 9, [-1] * 9),
        (range(-6, 9), [-7, -9]),
        (range(120, 150), [95, 99]),
        ([0, 1, 2] * 4, [-4, -3]),
        ([0.25, 0.5, 0.75, 1, 1.25, 2, 3, 4, 5, 6] * 6, [8] * 6),  # hours
        ([-0.75, -0.72, -0.46, -0.16, 0, 0.01, 0.25, 0.26, 0.5, 0.56, 0.8, 1] * 2, [-1] * 26),
        ([0] * 90 + [1] * 30 + [2, 2, 2, 3, 3, 4, 4, 5], [8, 8]),  # siblings
    ],
)
def test_real_outliers_are_values(read, usual, more):
    assert set(more) < set(read(scores(*more, usual=list(usual))).columns["Y"].numbers)


def test_a_number_among_more_words_is_a_name(read):
    assert read(scores(usual=[4, "f", "r"] * 3)).levels("Y") == ("4", "f", "r")
    for doubtful in ([1, "yes", "no"], [-9, "f", "r"], [3, 4, "r"], [4, "f", "refused"]):
        with pytest.raises(DataError, match='categorical="Y"'):
            read(scores(usual=doubtful * 3))
        assert read(scores(usual=doubtful * 3), categorical="Y").size("Y") == 3


def test_a_number_labelled_refused(tmp_path):
    file = labelled(tmp_path, [*range(20, 70), 70, None], {70: "Refused"})
    with pytest.raises(DataError, match=r'(?s)70 \(Refused\).*na="Y=70"'):
        read_data(file, MAR)
    assert read_data(file, MAR, na="Refused").columns["Y"].numbers.max() == 69


def test_labelled_classes_with_a_refusal_have_no_mean(tmp_path):
    file = labelled(tmp_path, [1, 2, 3, None], {1: "low", 2: "high", 3: "Don't know"})
    sample = read_data(file, MAR)
    assert sample.levels("Y") == ("low", "high", "Don't know")
    with pytest.raises(DataError, match='na="Y=3"'):
        sample.require_numbers("Y")


@pytest.mark.parametrize("separator", ",;\t")
def test_points_that_may_set_off_thousands(read, separator):
    for usual in (["1.200", "950", "12.000"], ["1.234", "950"], ["1.500", "12"]):
        with pytest.raises(DataError, match="decimals or thousands"):
            read(scores(usual=usual, separator=separator))
    assert read(scores(usual=["1.200", "950", "0.125"], separator=separator)).size("Y") == 3


def test_three_decimals_are_ordinary(read, tmp_path):
    assert read(scores(usual=["1.200", "12.345"])).levels("Y") == ("1.2", "12.345")
    rows = [("X", "Y"), ("a", 1.125), ("a", 950), ("a", "")]
    for data in (
        workbook(tmp_path / "a.xlsx", rows),
        pd.DataFrame({"X": 1, "Y": [1.125, 950, None]}),
    ):
        assert read_data(data, MAR).levels("Y") == ("1.125", "950")


def test_a_frame_of_fine_numbers_is_read_as_its_file_is(read):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=["X", "Y", "c"])
    frame.loc[:5, "Y"] = [np.nan, -999, -999, -0.0, 0.0, np.nan]
    options = {"na": -999, "cluster": "c"}
    assert records(read_data(frame, MAR, **options)) == records(read(frame.to_csv(), **options))
    with pytest.raises(DataError, match="inf"):
        read_data(frame.replace(-999, np.inf), MAR)


def test_many_dates_are_days(read, tmp_path):
    frame = pd.DataFrame({"X": "a", "Y": [*pd.date_range("1970-01-01", periods=30), pd.NaT]})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx")
    frame.to_stata(tmp_path / "a.dta")
    frame.to_csv(tmp_path / "a.csv")
    for data in (frame, *tmp_path.glob("a.*")):
        assert read_data(data, MAR).columns["Y"].numbers.tolist() == list(range(30))
    assert read_data(frame, MAR, categorical="Y").columns["Y"].numbers is None
    assert read_data(frame[-5:], MAR).columns["Y"].numbers is None
    for style in ("%d/%m/%Y", "%d%b%Y"):
        with pytest.raises(DataError, match="write them as 2019-04-25"):
            read(frame.to_csv(date_format=style))
    with pytest.raises(DataError, match='na="Y=soon"'):
        read(frame.to_csv().replace("1970-01-09", "soon"))


def test_single_precision(tmp_path):
    frame = pd.DataFrame({"X": [5.6, 5.7, 5.8], "Y": [1, 99.9, 2]}, dtype="float32")
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (frame, frame.astype("Float32"), tmp_path / "a.dta", tmp_path / "a.parquet"):
        sample = read_data(data, MAR, cut="X=5.7", na=[99.9, "Y=77"])
        assert records(sample) == {("<5.7", "1"): 1, (">=5.7", None): 1, (">=5.7", "2"): 1}
        assert sample.notes[-1] == "--na: no value of Y is 77"


@pytest.mark.parametrize("levels", [("008", "08"), ("250.1", "250.10"), ("AA", "Aa", "aa")])
def test_strings_that_look_alike(read, tmp_path, levels):
    frame = pd.DataFrame({"X": "a", "Y": [*levels, ""]})
    pyreadstat.write_dta(frame, tmp_path / "a.dta")
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (frame, tmp_path / "a.dta", tmp_path / "a.parquet"):
        assert records(read_data(data, MAR), "Y") == {(y,): 1 for y in (*levels, None)}
    with pytest.raises(DataError, match="one level or several"):
        read(frame.to_csv(index=False))


def test_a_measurement_may_have_a_trailing_zero(read):
    assert read(scores(f"{SCORES[0]}0")).size("Y") == len(set(SCORES))


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "да"), ("cp1252", "né"), ("gbk", "男")])
def test_code_pages_are_named_and_never_guessed(read, monkeypatch, encoding, word):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 50)
    content = lines(("X", "Y"), *PAIRS, ("a", word)).encode(encoding)
    with pytest.raises(DataError, match="encoding="):
        read(content)
    assert word in read(content, encoding=encoding).levels("Y")
    unused = lines(("X", "Y", word), *[(*pair, word) for pair in PAIRS]).encode(encoding)
    assert records(read(unused)) == RECORDS


def test_a_transport_file_in_latin_1(tmp_path):
    file = tmp_path / "a.xpt"
    pyreadstat.write_xport(
        pd.DataFrame(PAIRS, columns=["X", "Y"]), file, column_labels=["@g/L", ""]
    )
    file.write_bytes(file.read_bytes().replace(b"@g/L", b"\xb5g/L"))
    with pytest.raises(DataError, match="encoding="):
        read_data(file, MAR)
    assert records(read_data(file, MAR, encoding="latin-1")) == RECORDS


def test_an_odd_date_in_another_column(tmp_path):
    frame = pd.DataFrame(PAIRS, columns=["X", "Y"]).assign(day=1e13)
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_format={"day": "DATE11"})
    assert records(read_data(tmp_path / "a.sav", MAR)) == RECORDS


def test_labels_of_strings_are_levels(tmp_path):
    file = labelled(tmp_path, ["Y", "N", "Z", "01"], {"Y": "yes", "N": "no", "Z": "?", "01": "one"})
    assert records(read_data(file, MAR), "Y") == {("yes",): 1, ("no",): 1, ("one",): 1, (None,): 1}


def test_a_top_code_leaves_a_number(tmp_path):
    file = labelled(tmp_path, [*range(40, 85), 99, 99, 99, 99, None], {99: "85 or older"})
    assert read_data(file, MAR).columns["Y"].has_many_values


def test_row_names_are_guessed_only_in_r_s_own_form(read):
    rows = [(f'"{3 * n}"', f'"{x}"', y or "NA") for n, (x, y) in enumerate(PAIRS)]
    assert records(read(lines(('"X"', '"Y"'), *rows, separator=" "))) == RECORDS
    unquoted = lines(("X", "Y"), *rows, separator="\t").replace('"', "")
    with pytest.raises(DataError, match=r"(?s)one field more.*row_names"):
        read(unquoted)
    assert records(read(unquoted, row_names=True)) == RECORDS


def test_a_quoted_separator_never_shifts_the_columns(read):
    rows = [(str(n + 1), *pair, f'"Town{n}, XY"') for n, pair in enumerate(PAIRS)]
    assert records(read(lines(("id", "X", "Y", "place"), *rows, separator=", "))) == RECORDS
    escaped = [(f'"{n + 1}"', *pair, r'"a \"b\", c"') for n, pair in enumerate(PAIRS)]
    with pytest.raises(DataError, match="a quote inside it is"):
        read(lines(('"id"', '"X"', '"Y"', '"note"'), *escaped))
    ended = [(*pair, "") for pair in PAIRS * 10]
    with pytest.raises(DataError, match="beyond the last title"):
        read(lines(("X", "Y"), *ended, ("a", "b", "yes")))


def test_two_separators_that_both_fit(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b;c\n" + "1,5;2\n2,5;3\n" * 3)
    with pytest.raises(DataError, match="both fit as the separator"):
        read_columns(path)
    assert read_columns(path, separator=";").levels("a,b") == ("1.5", "2.5")


def test_an_error_spells_out_a_cell_s_escapes(read):
    with pytest.raises(DataError, match=r"\\x1b\[31mred") as error:
        read(scores("\x1b[31mred\x07"))
    assert "\x1b" not in str(error.value)


def test_two_fitting_sheets(tmp_path):
    file, frame = tmp_path / "a.xlsx", pd.DataFrame(PAIRS, columns=["X", "Y"])
    with pd.ExcelWriter(file) as book:
        frame[:5].to_excel(book, sheet_name="pilot")
        frame.to_excel(book, sheet_name="Main")
    with pytest.raises(DataError, match="sheet="):
        read_data(file, MAR)
    with pytest.raises(DataError, match="did you mean Main"):
        read_data(file, MAR, sheet="Mian")
    assert records(read_data(file, MAR, sheet="main")) == RECORDS


def test_a_header_longer_than_the_first_read(read, monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 100)
    rows = [(*range(300), *pair) for pair in PAIRS]
    assert records(read(lines((*[f"v{n}" for n in range(300)], "X", "Y"), *rows))) == RECORDS


def test_whole_weights_must_be_explained(read):
    text = "X,Y,w\na,1,30\na,,50\n"
    with pytest.raises(DataError, match="weights_are="):
        read(text, weights="w")
    assert read(text, weights="w", weights_are="counts").cases.sum() == 80
    assert read(text, weights="w", weights_are="sampling").cases.sum() == 2


def test_labels_of_quantiles_are_short():
    frame = pd.DataFrame({"X": np.random.default_rng(0).normal(size=400), "Y": [1, None] * 200})
    sample = read_data(frame, MAR, cut="X=q4")
    assert list(records(sample, "X").values()) == [100] * 4
    assert max(map(len, sample.levels("X"))) <= len("[-0.1234,-0.01234)")


def test_every_column_with_no_model(tmp_path):
    rows = [(n, f"name {n}x", *pair, "") for n, pair in enumerate(PAIRS)]
    (tmp_path / "a.txt").write_text(
        lines(("Title",), ("", "who", "X", "Y", "Z"), *rows, separator="\t")
    )
    sample = read_columns(tmp_path / "a.txt")
    assert list(sample.columns) == ["X", "Y", "Z"] and records(sample) == RECORDS
    assert "left out who, as names, dates or free text" in sample.notes


@pytest.mark.parametrize("seed", range(8))
def test_quoted_text_is_read_whole_wherever_a_run_ends(read, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", int(rng.integers(1, 90)))
    notes = ["".join(rng.choice(["a", '"', "\n", "#", "é", ', "', " "], 6)) for _ in PAIRS]
    notes = [f"{note},,,,," for note in notes]  # or else its lines could pass for rows
    rows = [
        (n, '"' + note.replace('"', '""') + '"', *pair)
        for note, (n, *pair) in zip(notes, numbered(), strict=True)
    ]
    text = lines(("id", "note", "X", "Y"), *rows, separator=[",", ", "][seed % 2])
    sample = read(text, keep_rows=True)
    assert records(sample) == RECORDS and sample.input_rows.table[1].to_pylist() == notes


def test_prose_is_told_from_swallowed_records(read):
    rows = [(*pair, '"called twice\nsleepy, dizzy, sick"') for pair in PAIRS]
    assert records(read(lines(("X", "Y", "note"), *rows))) == RECORDS
    rows = [(*pair, "ok") for pair in PAIRS]
    text = lines(("X", "Y", "note"), ("a", "no", '"hm'), *rows, ["# site 2"], ("a", "no", '6"'))
    with pytest.raises(DataError, match="line 2: a quote is left open"):
        read(text)
