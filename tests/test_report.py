import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from recoverable import (
    DataError,
    ModelError,
    advise,
    check,
    estimate,
    load,
    parse,
    regress,
    report,
    simulate,
)
from recoverable.cli import main
from recoverable.commands.report.assumptions import assumptions
from recoverable.model.names import quote
from recoverable.show import blocks as b
from recoverable.show.html import fragment
from tests.odd_names import MARKUP, NAMES, chain

CASES = Path(__file__).parent.parent / "cases"
MAR = "X -> Y; missing Y given X; query P(Y=1)"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Reader(HTMLParser):
    """A page's text outside its style sheet, and its elements with their attributes."""

    def __init__(self, html):
        super().__init__()
        self.pieces, self.elements = [], []
        self.feed(html)
        self.text = " ".join(self.pieces)
        self.tags = {name for name, _ in self.elements}

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if data.strip() and self.lasttag != "style":
            self.pieces.append(data.strip())


def words(text):
    return " ".join(Reader(fragment([b.Prose(text)])).pieces)


def table_d():
    """P(Y=1) is 0.5, and 0.3 in the complete rows."""
    rows = [(0, 1)] * 10 + [(0, 0)] * 40 + [(1, 1)] * 8 + [(1, 0)] * 2 + [(1, None)] * 40
    return pd.DataFrame(rows, columns=["X", "Y"])


def text_of(*arguments, **options):
    return Reader(report(*arguments, **options).html).text


def run(*arguments, **options):
    return CliRunner().invoke(main, ["report", *map(str, arguments)], **options)


@pytest.fixture(scope="module")
def odd_page():
    """Both verdicts, with data, on names and levels that look like markup."""
    script, quotes, backslashes, closers = map(quote, MARKUP)
    model = parse(f"{chain(NAMES)}\nmissing {closers} given {closers}")
    rng = Random(0)
    data = pd.DataFrame({n: rng.choices(["<i>", "a&'\"b"], k=120) for n in model.variables})
    for name in model.indicator_of:
        data.loc[rng.sample(range(120), 10), name] = None
    queries = [f"P({quotes} | do({script}))", f"P({closers} | {backslashes})"]
    return report(model, data, query=queries, title="</title><b>T & U</b>").html


def test_a_recoverable_query_has_its_formula_derivation_and_advice():
    model = parse(MAR)
    html = report(model).html
    text, advice = Reader(html).text, advise(model)
    assert "<svg" in html and "∑</mo>" in html
    assert "missing at random (MAR)" in text
    for step in advice.answer.derivation:
        assert step.rule in text
    assert "Y⟂MY|X" in text.replace(" ", "")
    for each in advice.assessments:
        assert words(each.reason) in text
    assert advice.assumptions and all(each.text in text for each in advice.assumptions)
    assert "paste into a paper" not in text


def test_an_unrecoverable_query_has_its_worlds_blame_and_repairs():
    model = load(CASES / "drug_trial.mg")
    html = report(model, query="joint").html
    text, advice = Reader(html).text, advise(model, "joint")
    assert 'class="edge blamed"' in html and "its own value" in text
    for world in advice.answer.counterexample.worlds:
        for table in world.values():
            assert all(" , ".join(map(str, row)).replace("/", " / ") in text for row in table.rows)
    assert advice.repairs and all(words(repair.text) in text for repair in advice.repairs)


def test_the_statements_beyond_arrows_are_among_the_assumptions():
    model = parse(
        "timeline Arm, Age, Y0 -> Y1 -> Y2; Age -> Y0; dropout Y1, Y2 given Arm\n"
        "selection S; Age -> S; population Age; skipped Y1=0 when Y0=0"
    )
    text = Reader(fragment(assumptions(model))).text
    assert "Arm and Age; Arm and Y0." in text and "Wherever Y1 is missing, Y2 is missing" in text
    assert "(S) may depend on Age" in text and "Age is known for everyone" in text
    assert "Y1 was not asked where Y0 is 0" in text


def test_queries_that_blame_different_edges_each_get_a_drawing():
    model = parse("X -> M_X; Y -> M_Y")
    assert report(model, query=["P(X)", "P(Y)"]).html.count('aria-label="m-graph"') == 3
    assert report(model, query=["P(X)", "P(X | M_Y=false)"]).html.count("m-graph") == 1


def test_estimates_are_those_of_estimate_and_are_plotted_to_scale():
    model = parse(MAR)
    html = report(model, table_d(), seed=3).html
    low, high = estimate(model, table_d(), seed=3).iloc[0][["low", "high"]]
    text = Reader(html).text
    assert f"0.5000 {low:.4f} to {high:.4f} 0.3000" in text
    assert "complete 60 60.0% Y missing 40 40.0%" in text
    plot = ElementTree.fromstring(re.search(r'class="plot">(<svg.*?</svg>)', html, re.S)[1])
    ticks = {
        float(t.text): float(t.get("x")) for t in plot.iterfind(".//{*}text") if t.text[0] == "0"
    }
    marks = [float(mark.get("x")) for mark in plot.iterfind(".//{*}g[@clip-path]/{*}use")]
    assert marks == pytest.approx([ticks[0.5], ticks[0.3]], abs=0.1)


def test_a_cut_gives_the_intervals_of_estimate():
    rng = Random(1)
    data = pd.DataFrame({"X": [rng.random() for _ in range(200)], "Y": rng.choices([0, 1], k=200)})
    data.loc[:39, "Y"] = None
    low, high = estimate(parse(MAR), data, cut={"X": [0.5]}).iloc[0][["low", "high"]]
    assert f"{low:.4f} to {high:.4f}" in text_of(parse(MAR), data, cut={"X": [0.5]})


def test_without_a_formula_there_are_bounds():
    html = report(parse(f"{MAR}; Y -> M_Y"), table_d()).html
    assert "0.1800 to 0.5800" in html and ">bounds</text>" in html


def test_a_contradicted_graph_is_flagged_at_the_top():
    html = report(parse("X -> Y; missing Y"), table_d()).html
    assert html.index("The data contradict the graph") < html.index("<svg")


def test_no_record_can_be_read_from_the_page():
    common = [("north", "a"), ("north", "b"), ("south", "a"), ("south", None)] * 10
    rare = [("Lone Farm", "odd one"), ("Far Hut", None), ("NORTH", "a")]
    data = pd.DataFrame(common + rare, columns=["X", "Y"]).assign(name="Private Name")
    model = parse("X -> Y; missing Y given X")
    made = report(model, data, query=["joint", "P(Y)", "P(Y | X)"])
    for secret in ("Lone Farm", "odd one", "Far Hut", "NORTH", "Private Name"):
        assert secret not in made.html
    assert "north" in made.html and "fewer than 5 rows" in made.html
    assert any("NORTH" in note for note in made.notes)
    assert "Lone Farm" in report(model, data, min_cell=0).html


def test_the_mean_of_one_record_is_left_out_with_its_contrast():
    data = pd.DataFrame({"X": ["a"] * 9 + ["b"], "Y": [*range(9), 731.25]})
    text = text_of(parse("X -> Y"), data, query="E[Y | X]", contrast="X=b,a")
    assert "4.0" in text and "731" not in text and "727" not in text


def test_no_note_names_a_cell_that_is_left_out():
    data = pd.DataFrame({"X": ["usual"] * 30 + ["St. Lone"] * 2, "Y": range(32)})
    assert "St. Lone" in " ".join(estimate(parse("X -> Y"), data, "E[Y | X]").attrs["notes"])
    assert "Lone" not in text_of(parse("X -> Y"), data, query="E[Y | X]")


def test_a_figure_from_one_complete_row_is_left_out():
    data = pd.DataFrame({"Y": [*range(9), 731.25], "Z": [None] * 9 + [1]})
    text = text_of(parse("variable Y; missing Z"), data, query="E[Y]")
    assert "E[Y] 77 (" in text and "731" not in text


def test_an_empty_stratum_is_named_unless_a_level_of_it_is_rare():
    model = parse("Z -> X -> Y; Z -> Y; missing Y given X")
    rows = [(z, "common", y) for z in (0, 1) for y in (0, 1)] * 10
    for count in (1, 20):
        data = pd.DataFrame(rows + [(0, "unusual", None)] * count, columns=["Z", "X", "Y"])
        assert ("unusual" in text_of(model, data, query="P(Y | do(X))")) == (count == 20)


def numbers_with_extremes():
    """Y is asked only from age 50. One person has the least Y, one the greatest, one the edge."""
    rng = Random(2)
    rows = [(age := rng.randint(20, 80), rng.gauss(age / 10, 1)) for _ in range(1500)]
    data = pd.DataFrame([*rows, (49.77, 0), (60, -313.75), (61, 947.25)], columns=["Age", "Y"])
    return data.assign(Y=data.Y.mask((data.Age < 49.7) | (data.Age == 49.77)))


@pytest.mark.parametrize("edges", ["Age -> Y, M_Y", "Age -> Y -> M_Y"])
def test_no_extreme_value_and_no_edge_of_a_region_is_on_the_page(edges):
    model, data = parse(edges), numbers_with_extremes()
    text, whole = (text_of(model, data, query="E[Y]", min_cell=least) for least in (5, 0))
    assert "947.25" in whole or "Age<50" in whole
    assert not re.search(r"947\.2|313\.7|Age<|49\.77", text)
    assert (
        "--range Y=LOW:HIGH" in text
        and ">bounds</text>" not in report(model, data, query="E[Y]").html
    )


def test_a_numeric_treatment_has_a_curve_but_not_where_few_records_lie_beyond():
    rng = Random(3)
    data = pd.DataFrame([(x := rng.gauss(20, 5), x + rng.random()) for _ in range(300)])
    data.columns = ["Dose", "Y"]
    model = parse("Dose -> Y")
    html = report(model, data, query="E[Y | do(Dose)]").html
    assert ">Dose</text>" in html and "Left out" not in html
    assert "1 of 1 cells" in text_of(model, data, query=f"E[Y | do(Dose={int(data.Dose.max())})]")


def test_the_summary_compares_two_arms_unasked():
    data = pd.DataFrame({"X": ["a", "b"] * 50, "Y": [0, 3, 1, 4] * 25})
    assert "b minus a: 3.00" in text_of(parse("X -> Y"), data, query="E[Y | do(X)]")


def test_the_numbers_come_first_at_the_level_that_was_asked():
    data = pd.DataFrame({"X": ["a", "b"] * 50, "Y": [0, 3, 1, 4, 2, None] * 16 + [1, 2] * 2})
    model = parse("X -> Y; missing Y given X; query E[Y | do(X)]")
    html = report(model, data, level=0.9).html
    assert html.index("p &lt; 0.001") < html.index("<svg") < html.index("<math")
    assert html.index("paste into a paper") < html.index('aria-label="m-graph"')
    assert "90% interval" in html and "95%" not in Reader(html).text


@pytest.mark.parametrize(
    ("model", "options", "said", "unsaid"),
    [
        (MAR, {"terms": "strata"}, "Bayesian bootstrap (Rubin 1981)", "one-step"),
        (MAR, {}, "Whether Y was missing could depend on X.", "its own value"),
        (MAR.replace("given X", "given X, Y"), {}, "not identified from", "one-step"),
    ],
)
def test_the_methods_paragraph_says_what_was_done_and_lists_what_it_cites(
    model, options, said, unsaid
):
    text = text_of(parse(model), table_d(), **options)
    methods = text.partition("paste into a paper")[2].partition("What the graph assumes")[0]
    paragraph, references = methods.split("package recoverable, version")
    assert said in paragraph and unsaid not in paragraph
    cited = re.findall(r"(?<=[a-z.] )\d{4}(?=\))", paragraph)
    assert cited and sorted(cited) == sorted(re.findall(r"\((\d{4})\)", references))


def test_the_methods_paragraph_says_what_was_imputed():
    model = parse("Z -> X, Y; X -> Y; missing Z given X; query E[Y | do(X)]")
    rng = Random(0)
    rows = [
        (z := rng.gauss(), x := int(z > rng.gauss(0, 2)), z + x + rng.gauss()) for _ in range(200)
    ]
    data = pd.DataFrame(rows, columns=["Z", "X", "Y"])
    data.loc[:39, "Z"] = None
    count = estimate(model, data).attrs["imputed"]["imputations"]
    text = text_of(model, data)
    assert f"40 missing values of Z by multiple imputation (Rubin 1987), drawing {count} " in text
    assert "Rubin's rules" in text and "Rubin DB (1987)" in text


def test_a_slight_bias_is_given_with_its_size():
    model = load(CASES / "odds_ratio.mg")
    found = advise(model, "joint")
    (bias,) = [each.bias for each in found.assessments if each.method == "multiple imputation"]
    assert float(bias.size_text) == pytest.approx(abs(bias.estimate - bias.truth), rel=0.5)
    assert f"slight bias found: {bias.size_text}" in " ".join(repr(found).split())
    summary = text_of(model, query="joint").partition("What the graph assumes")[0]
    assert f"slight bias in multiple imputation ({bias.size_text})" in summary


def test_an_error_that_quotes_cells_goes_to_the_sender_alone():
    data = pd.DataFrame({"X": ["secret", "other"] * 5, "Y": [0, 1] * 5})
    made = report(parse("X -> Y"), data, query=["E[X]", "P(Y)"])
    assert "secret" not in made.html and "secret" in made.notes[0]
    assert "No estimate was made" in made.html and "0.5000" in made.html


def test_the_page_holds_no_path_and_no_comment(tmp_path):
    folder = tmp_path / "private_folder"
    folder.mkdir()
    (folder / "trial.mg").write_text(f"# a private remark\n{MAR}")
    table_d().to_csv(folder / "private_table.csv", index=False)
    result = run(folder / "trial.mg", folder / "private_table.csv", "-o", folder / "page.html")
    assert result.exit_code == 0
    html = (folder / "page.html").read_text(encoding="utf-8")
    assert "private" not in html and "Missing data report: trial" in html


def test_names_stay_text_and_nothing_is_fetched(odd_page):
    page = Reader(odd_page)
    assert not page.tags & {"script", "b", "link", "img", "iframe"}
    assert {*NAMES, "<i>", "a&'\"b", "</title><b>T & U</b>"} <= set(page.pieces)
    for _, attributes in page.elements:
        assert "src" not in attributes
        assert all(to.startswith("#") for name, to in attributes.items() if name.endswith("href"))
    assert not re.search(r"url\((?!#)", odd_page) and "@import" not in odd_page


# Loads the page as a reader would, and writes down what the browser made of it.
PROBE = """<iframe src="page.html" style="width: 1000px; height: 800px"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  all("details").forEach(part => part.open = true);
  const box = element => element.getBoundingClientRect();
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    scripts: all("script").length,
    fetched: frames[0].performance.getEntriesByType("resource").length,
    nodes: all(".node text").map(text => text.textContent),
    spilling: all(".node:not(.words) text")
      .filter(t => box(t).width > box(t.parentNode.children[1]).width).length,
    identifiers: all("mtext").map(name => name.textContent),
    lowered: all("msub").every(s => box(s.children[1]).bottom > box(s.children[0]).bottom),
    plots: all(".plot svg").map(svg => box(svg).width),
    sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  });
}</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_in_chromium(odd_page, tmp_path):
    (tmp_path / "page.html").write_text(odd_page, encoding="utf-8")
    (tmp_path / "probe.html").write_text(PROBE, encoding="utf-8")
    command = [CHROMIUM, "--headless", "--disable-gpu", "--no-first-run", "--disable-quic"]
    command += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    command += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command += ["--dump-dom", (tmp_path / "probe.html").as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    seen = json.loads(Reader(done.stdout).pieces[0])
    assert seen["title"] == "</title><b>T & U</b>"
    assert set(NAMES) <= set(seen["nodes"]) and set(MARKUP) <= set(seen["identifiers"])
    assert seen["scripts"] == seen["fetched"] == seen["spilling"] == 0
    assert seen["lowered"] and not seen["sideways"]
    assert len(seen["plots"]) == 4 and min(seen["plots"]) > 400


def test_every_formula_of_the_cases_is_sound_mathml():
    for path in sorted(CASES.glob("*.mg")):
        model = load(path)
        answer = check(model, model.queries[0])
        for line in re.findall(r"<math.*?</math>", fragment([answer.section(explain=True)])):
            for element in ElementTree.fromstring(line).iter():
                assert not element.tail
                assert not element.text or element.tag in ("mi", "mo", "mn", "mtext", "i")
                assert len(element) == 2 or element.tag not in ("msub", "msup", "munder", "mfrac")


def test_arrows_are_set_between_names_but_not_in_them():
    assert words('"a -> b" -> c') == '"a -> b" → c'


def test_a_model_too_large_to_draw_still_gets_a_page():
    made = report(parse("variable " + ", ".join(f"V{i}" for i in range(301))), query="P(V0)")
    assert "There is no drawing" in made.html and "at most 300" in made.notes[0]


def test_command_reads_standard_input_and_reports_in_json(tmp_path):
    (tmp_path / "m.mg").write_text(MAR)
    page, table = tmp_path / "page.html", table_d().to_csv(index=False)
    result = run(tmp_path / "m.mg", "-", "-o", page, "--format", "json", input=table)
    assert json.loads(result.stdout)["verdicts"] == {"P(Y=1)": "recoverable"}
    assert page.read_text(encoding="utf-8") == report(tmp_path / "m.mg", table_d()).html


def test_an_undecided_query_gets_a_page_and_exit_status_3():
    result = run("-", "--timeout", "0", "-o", "-", input=MAR)
    assert result.exit_code == 3 and "This is not a “no”" in result.stdout


def test_bad_input_writes_nothing(tmp_path):
    (tmp_path / "table.csv").write_text("keep me")
    with pytest.raises(ModelError, match=r"\.html"):
        report(parse(MAR), path=tmp_path / "table.csv")
    with pytest.raises(DataError, match="Y"):
        report(parse(MAR), table_d()[["X"]], tmp_path / "page.html")
    with pytest.raises(DataError, match="no data"):
        report(parse(MAR), path=tmp_path / "page.html", cut="X=1")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["keep me"]


def cohort_with_a_lonely_site():
    rng = np.random.default_rng(0)
    age, site = rng.normal(50, 10, 200), ["lonely", *["north", "south"] * 99, "north"]
    table = pd.DataFrame({"Age": age, "Site": site, "Y": age / 10 + rng.normal(size=200)})
    table.loc[100:140, "Age"] = None
    return parse("Age, Site -> Y; missing Age given Y"), table


def test_a_report_has_a_regression_with_its_methods_and_its_sensitivity():
    model, table = cohort_with_a_lonely_site()
    made = report(model, table, regress="Y ~ Age", term="Age")
    text, slope = Reader(made.html).text, regress(model, table, "Y ~ Age").loc["Age"]
    assert f"Age: {slope.estimate:.4f} ({slope.low:.4f} to {slope.high:.4f}), p < 0.001" in text
    assert "We fitted the linear regression Y ~ Age. We filled in 41 missing values" in text
    assert "Coefficient of Age in Y ~ Age" in text
    assert [answer.query.text for answer in made.answers] == ["P(Y | Age)"]


@pytest.mark.parametrize(
    ("site", "hidden"), [("Site", "3 of 3"), ('relevel(Site, "north")', "1 of 3")]
)
def test_a_coefficient_gives_no_record_away(site, hidden):
    text = text_of(*cohort_with_a_lonely_site(), regress=f"Y ~ {site}")
    assert f"{hidden} coefficients" in text
    assert "lonely" not in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"term": "Age"}, "need a formula"),
        ({"regress": "Y ~ Age", "shift": "Age"}, "one coefficient"),
        ({"regress": "Y ~ Age", "term": "Site"}, "no coefficient 'Site'"),
    ],
)
def test_the_options_of_a_regression_go_together(options, message):
    with pytest.raises(DataError, match=message):
        report(*cohort_with_a_lonely_site(), **options)


def test_a_regression_does_not_give_the_edge_of_an_empty_region():
    model, table = parse("Age -> Y; missing Y given Age"), cohort_with_a_lonely_site()[1].dropna()
    table["Y"] = table.Y.where(table.Age > 48)
    assert "no row has Age<" in str(regress(model, table, "Y ~ Age").attrs["notes"])
    text = text_of(model, table, regress="Y ~ Age")
    assert "nobody is seen" in text and "Age<" not in text


def test_a_departure_that_moves_nothing_is_not_reported():
    model = parse("X, Z -> T; censored T when S=0; missing Z; query P(T <= 3 | do(X))")
    assert "sensitivity analysis" not in text_of(model, simulate(model, 300, seed=1))
