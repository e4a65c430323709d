import json
import os
import re
import shutil
import subprocess
import sys
from itertools import combinations, product
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import networkx as nx
import pygraphviz
import pytest
from click.testing import CliRunner

from benchmarks.generators import study, whole_language
from recoverable import ModelError, check, draw, load, parse
from recoverable.cli import main
from recoverable.commands.draw.draw import Drawing
from recoverable.commands.draw.figure import SHARED, EdgeSupport, figure_of
from recoverable.commands.draw.frames import with_frames
from recoverable.commands.draw.layout import lay_out, lay_out_frames, point
from tests.odd_names import MARKUP, NAMES, PLAIN, chain

ROOT = Path(__file__).parent.parent
CASES = ROOT / "cases"
SVG = "{http://www.w3.org/2000/svg}"
EVERY_KIND = "latent U; U -> X, Y; X -> Y -> M_Y; X <-> Z; associated X, Y, W; query P(Y)"
DAGITTY = """dag { A [pos="0,0"] B [pos="2,0"] C [pos="1,-1"] D [pos="4,0"]
A -> B -> D A -> D C -> {A B} B -> M_D }"""


def groups(svg, kind):
    """The nodes or the edges of a drawing, by their titles."""
    found = ElementTree.fromstring(svg).iter(f"{SVG}g")
    titled = {g[0].text: g for g in found if kind in g.get("class").split()}
    return {title: g for title, g in titled.items() if not title.startswith("key ")}


def corners(outline):
    return [corner.split(",") for corner in outline.get("points", "").split()]


def placed(model, proxies=False):
    figure = figure_of(model, (), proxies, {})
    lay_out(figure, model.positions)
    return figure


def places(model):
    return {node.name: node.at for node in placed(model).vertices}


def inside(vertex, at, margin):
    apart = at - vertex.at
    return max(abs(apart.real) - vertex.width / 2, abs(apart.imag) - vertex.height / 2) < margin


def assert_legible(figure):
    nodes = [vertex for vertex in figure.vertices if not vertex.members]
    for a, b in combinations(nodes, 2):
        apart = a.at - b.at
        assert abs(apart.real) > (a.width + b.width) / 2 or abs(apart.imag) > a.height
    for arrow in figure.arrows:
        curve = [point(word) for word in arrow.route.split() if word[0] not in "se"]
        assert inside(arrow.tail, curve[0], 12) and inside(arrow.head, curve[-1], 12)
        for i in range(0, len(curve) - 1, 3):
            middle = (curve[i] + 3 * curve[i + 1] + 3 * curve[i + 2] + curve[i + 3]) / 8
            assert not [vertex.name for vertex in nodes if inside(vertex, middle, -5)]


def run(*arguments, **options):
    return CliRunner().invoke(main, ["draw", *map(str, arguments)], **options)


def test_every_node_and_edge_is_drawn():
    svg = draw(parse(EVERY_KIND), blame=False).svg
    assert set(groups(svg, "node")) == {"U", "W", "X", "Y", "Z", "M_Y", "W<->X<->Y"}
    from_group = {f"W<->X<->Y->{name}" for name in "WXY"}
    assert set(groups(svg, "edge")) == {"U->X", "U->Y", "X->Y", "Y->M_Y", "X->Z"} | from_group
    assert len(groups(svg, "edge")["X->Z"].findall(f"{SVG}polygon")) == 2


def test_kinds_differ_by_shape_as_well_as_colour():
    nodes = groups(draw(parse(EVERY_KIND), blame=False, proxies=True).svg, "node")
    outlines = [nodes[name][1] for name in ("X", "Y", "M_Y", "U", "Y*")]
    shapes = {(o.tag, *[len(set(xy)) for xy in zip(*corners(o), strict=True)]) for o in outlines}
    assert len(shapes) == len({outline.get("fill") for outline in outlines}) == 5


def test_proxies_are_optional():
    model = parse("missing A, B as M_visit")
    assert not groups(draw(model, blame=False).svg, "proxy")
    svg = draw(model, blame=False, proxies=True).svg
    assert set(groups(svg, "edge")) == {"A->A*", "B->B*", "M_visit->A*", "M_visit->B*"}
    assert "M_visit is the indicator of A, B" in svg


def test_the_edges_to_blame_stand_out_in_every_type():
    drawing = draw(parse("X -> Y -> M_Y"), query="P(Y)")
    assert set(groups(drawing.svg, "blamed")) == {"Y->M_Y"}
    assert re.search(r'"Y" -> "M_Y" \[.*penwidth', drawing.dot)
    assert drawing.tikz.count(r"\draw[blamed") == 2  # the edge, and its sample in the key


def test_blame_follows_the_query():
    model = parse("X -> Y -> M_Y; query P(X)")
    assert draw(model).blame == draw(model, query="P(Y)", blame=False).blame == ()
    assert draw(check(model, "P(Y)")).blame == (("Y", "M_Y"),)
    confounded = draw(parse("X -> Y; X <-> Y; Y -> Z"), query="P(Y | do(X))")
    assert confounded.svg.count('class="edge blamed"') == 3  # one is the key's


def test_the_key_lists_only_what_is_drawn():
    model = parse("X -> Y; missing Y")
    svg = draw(model).svg
    assert "partly observed" in svg and "latent" not in svg and "to blame" not in svg
    assert "partly observed" not in draw(model, key=False).svg


def test_indicators_may_be_labelled_as_in_the_literature():
    label = groups(draw(parse("Y -> M_Y"), convention="R").svg, "node")["M_Y"]
    assert [text.text for text in label.iter(f"{SVG}text")] == ["R", "Y"]


def test_a_small_graph_has_each_indicator_under_its_variable():
    at = places(load(CASES / "block_parallel_three.mg"))
    assert at["X1"].real < at["X2"].real < at["X3"].real
    for name in ("X1", "X2", "X3"):
        step = at[f"M_{name}"] - at[name]
        assert abs(step.real) < 5 and step.imag < 0 and at[name].imag == at["X1"].imag


TRIAL = "timeline A, X -> Y1 -> Y2 -> Y3; dropout Y1, Y2, Y3 given A, X; query E[Y3 | do(A)]"


def test_a_timeline_runs_left_to_right_with_a_visit_to_a_column():
    at = places(parse(TRIAL))
    assert at["A"].real == at["X"].real < at["Y1"].real < at["Y2"].real < at["Y3"].real
    for name in ("Y1", "Y2", "Y3"):
        assert at[f"M_{name}"].real == at[name].real and at[f"M_{name}"].imag < at[name].imag


def test_the_key_stands_for_the_arrows_that_a_timeline_and_dropout_repeat():
    model = parse(f"{TRIAL}; Y3 -> M_Y3")
    svg = draw(model).svg
    assert set(groups(svg, "edge")) == {
        *["A->Y1", "X->Y1", "Y1->Y2", "Y2->Y3", "A->M_Y1", "X->M_Y1", "Y1->M_Y2", "Y2->M_Y3"],
        *["M_Y1->M_Y2", "M_Y2->M_Y3", "Y3->M_Y3"],
    }
    assert svg.count("not drawn") == 2 and "forces a blank" in svg
    for whole in (draw(model, abridge=False), draw(model, key=False)):
        assert len(groups(whole.svg, "edge")) == model.graph.number_of_edges()


def test_an_indicator_that_lacks_a_cause_keeps_its_arrows():
    svg = draw(parse(f"{TRIAL}; missing Lab given A; M_Y1 => M_Lab"), blame=False).svg
    assert "A->M_Lab" in groups(svg, "edge") and "into M_Y2, M_Y3 from" in svg


def test_causes_with_the_same_edges_share_a_box_unless_asked_about():
    model = parse("a, b, c, d, e -> T, Y; T -> Y; e -> M_Y; query P(Y | do(T), d)")
    nodes = groups(draw(model, blame=False).svg, "node")
    assert set(nodes) == {"a", "d", "e", "T", "Y", "M_Y"}
    assert [text.text.strip(",") for text in nodes["a"].iter(f"{SVG}text")] == ["a", "b", "c"]


def test_a_crowded_cohort_shares_boxes_by_twos_and_has_no_arrow_pointing_up():
    model = parse(
        "a, b, c, d, e, f, L -> T, Y; T -> Y; missing L given a, b; missing Y given a, b, c, d, T"
    )
    assert {"a", "c", "e"} == set(groups(draw(model, blame=False).svg, "shared"))
    figure = Drawing(model).within_limits()
    lay_out(figure, {})
    assert all(arrow.tail.at.imag > arrow.head.at.imag for arrow in figure.arrows)


def cohort(random):
    """Baseline variables cause all the later ones, and each blank has a few causes."""
    early = [f"B{i}" for i in range(random.randint(4, 7))]
    late = [f"Y{i}" for i in range(random.randint(2, 4))]
    lines = [f"associated {', '.join(early)}", f"{', '.join(early)} -> {', '.join(late)}"]
    lines += [" -> ".join(late), f"missing {', '.join(late)} given B0, B1"]
    for name in random.sample(early[2:], 2):
        lines.append(f"missing {name} given {', '.join(random.sample([*early[:2], *late], 2))}")
    return parse("; ".join(lines))


@pytest.mark.parametrize("seed", range(3))
def test_frames_stand_for_exactly_the_arrows_that_they_replace(seed):
    model = cohort(Random(seed))
    figure = with_frames(Drawing(model).within_limits())
    boxes = {v: v.label.replace("\n", " ").split(", ") for v in figure.vertices if v.look is SHARED}
    edges = {
        (tail, head)
        for a, b in figure.causal_graph().edges
        for tail, head in product(boxes.get(a, [a.name]), boxes.get(b, [b.name]))
    }
    assert edges == set(model.graph.edges) and len(figure.arrows) < 0.6 * len(edges)
    assert lay_out_frames(figure)
    assert_legible(figure)
    for frame in [vertex for vertex in figure.vertices if vertex.members]:
        held = {v for v in figure.vertices if not v.members and inside(frame, v.at, 0)}
        assert held == set(frame.members)


def test_a_long_timeline_runs_down_and_each_timeline_is_abridged():
    visits = [f"outcome{i}" for i in range(1, 8)]
    model = parse(
        f"timeline Arm, Base -> {' -> '.join(visits)}; missing {', '.join(visits)} given Arm, Base;"
        f"timeline {' -> '.join(f'M_{visit}' for visit in visits)}; query P(outcome7 | do(Arm))"
    )
    drawing = draw(model, blame=False)
    assert drawing.picture.width < 470 and drawing.svg.count("not drawn") == 2
    assert len(groups(drawing.svg, "edge")) == 16 and len(groups(drawing.svg, "frame")) == 1
    assert drawing.tikz.count(r"\node[frame") == 2  # the frame, and its sample in the key


def test_selection_and_population_are_in_the_key():
    svg = draw(parse("X -> Y, S; selection S; population X"), blame=False).svg
    assert set(groups(svg, "selection")) == {"S"}
    assert "selection into the data" in svg and "known for everyone" in svg


@pytest.mark.parametrize(
    "text",
    [
        EVERY_KIND,
        TRIAL,
        chain(NAMES),
        "variable X: a, b; missing X, Y as M_v; X -> Y, S; selection S; population X",
        "a, b, c -> Ever -> Smokes; missing Smokes; skipped Smokes=no when Ever=no",
    ],
)
def test_dot_text_reads_back_as_the_model(text):
    model = parse(text)
    back = parse(draw(model, blame=False, proxies=True).dot)
    assert nx.utils.graphs_equal(back.graph, model.graph)
    for name in ("indicator_of", "levels", "queries", "population", "skips", "timelines"):
        assert getattr(back, name) == getattr(model, name)
    assert set(back.implications) == set(model.implications)


def test_support_for_an_edge_sets_its_weight_and_head():
    support = {("A", "B"): EdgeSupport(0.99), ("B", "C"): EdgeSupport(0.3, unsettled=True)}
    svg = Drawing(parse("A -> B -> C"), support=support).svg
    assert set(groups(svg, "sure")) == {"A->B"} and "do not settle" in svg
    assert groups(svg, "doubtful")["B->C"].find(f"{SVG}polygon").get("fill") == "none"


def test_a_large_graph_is_refused_before_its_queries_are_checked(tmp_path, monkeypatch):
    monkeypatch.delattr("recoverable.commands.draw.draw.check")
    text = " -> ".join(f"V{i}" for i in range(2000))
    assert "at most 300 nodes" in run("-", "-o", tmp_path / "a.svg", input=text).stderr


def test_dagitty_positions_are_kept():
    model = parse(DAGITTY)
    at = places(model)
    assert at["A"].imag == at["B"].imag == at["D"].imag < at["C"].imag
    assert at["B"] == pytest.approx((at["A"] + at["D"]) / 2, abs=0.1)
    assert at["C"].real == pytest.approx((at["A"] + at["B"]).real / 2, abs=0.1)
    assert_legible(placed(model, proxies=True))
    assert draw(model, blame=False).dot.count('!"') == 5


def test_nodes_with_one_position_are_parted():
    assert_legible(placed(parse('dag { A [pos="1,1"] B [pos="1,1"] A -> B -> C }')))


def test_positions_may_have_any_size():
    assert_legible(placed(parse('dag { A [pos="1e308,0"] B [pos="-1e308,1e308"] A -> B }')))


def test_nothing_overlaps():
    models = [load(path) for path in sorted(CASES.glob("*.mg"))[::3]]
    models += [load(CASES / "hiv_cohort.mg"), parse(study(Random(1), 20).text)]
    models += [parse(problem.text) for problem in whole_language(seed=1, count=8)]
    for number, model in enumerate(models):
        assert_legible(placed(model, proxies=number % 2 == 1))


def test_names_are_themselves_in_svg():
    svg = ElementTree.fromstring(draw(parse(chain(NAMES)), blame=False, key=False).svg)
    printed = [text.text for text in svg.iter(f"{SVG}text")]
    assert sorted(printed) == sorted(NAMES + NAMES[1::2] + ["M"] * len(NAMES[1::2]))


def test_graphviz_reads_the_dot_text_and_prints_each_name():
    model = parse(chain(NAMES))
    graph = pygraphviz.AGraph(string=draw(model, blame=False).dot)
    assert graph.number_of_edges() == model.graph.number_of_edges()
    page = ElementTree.fromstring(graph.draw(format="svg", prog="dot"))
    printed = [text.text for text in page.iter(f"{SVG}text")]
    assert sorted(printed) == sorted(NAMES + NAMES[1::2] + ["M"] * len(NAMES[1::2]))


def test_png_and_pdf_are_real_and_the_same_each_time():
    first, second = (draw(parse(EVERY_KIND), blame=False) for _ in range(2))
    assert first.png == second.png and first.pdf == second.pdf
    assert first.png.startswith(b"\x89PNG") and first.pdf.startswith(b"%PDF")
    points = int(re.search(r'width="(\d+)pt"', first.svg)[1])
    assert int.from_bytes(first.png[16:20]) == pytest.approx(points * 300 / 72, abs=2)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tikz_compiles(tmp_path):
    more = "dropout D1, D2; selection Chosen; c1, c2, c3 -> Chosen"
    first = draw(parse(f"{chain(PLAIN + MARKUP)}\n{EVERY_KIND}\n{more}"), proxies=True)
    second = draw(load(CASES / "napkin.mg"))
    second.save(tmp_path / "napkin.tikz")
    both = first.tex.replace(
        r"\end{document}", r"\newpage\noindent\input{napkin.tikz}\end{document}"
    )
    (tmp_path / "both.tex").write_text(both, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "both.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert "(2 pages" in done.stdout and "Missing character" not in done.stdout


def test_wide_letters_ask_for_a_font():
    assert "fontspec" in draw(parse("年齢 -> Y")).tex
    assert "fontspec" not in draw(parse("größe -> Y")).tex


def test_a_machine_with_nothing_on_its_path_gets_the_same_picture(tmp_path):
    model = CASES / "hiv_cohort.mg"
    command = [sys.executable, "-m", "recoverable", "draw", model, "--no-blame", "-o", "a.pdf"]
    bare = {**os.environ, "PATH": "", "PYTHONHASHSEED": "5", "PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "wrote a.pdf\n")
    assert (tmp_path / "a.pdf").read_bytes() == draw(load(model), blame=False).pdf


def test_a_graph_past_the_limits_is_refused_but_has_dot_text():
    long = " -> ".join(f"V{i}" for i in range(300))
    with pytest.raises(ModelError, match="at most 300 nodes"):
        _ = draw(parse(f"{long} -> W"), blame=False).svg
    assert draw(parse(f"{long} -> W"), blame=False).dot.count("->") == 300
    with pytest.raises(ModelError, match="10,000 layers"):
        _ = draw(parse(long + "".join(f"; V{i} -> V299" for i in range(99))), blame=False).svg


def test_command_reports_in_json(tmp_path):
    target = tmp_path / "Figure.SVG"
    result = run("-", "-q", "P(Y)", "-o", target, "--format", "json", input="Y -> M_Y")
    assert json.loads(result.stdout) == {
        "file": str(target),
        "type": "svg",
        "verdicts": {"P(Y)": "not recoverable"},
        "blame": [["Y", "M_Y"]],
    }
    assert target.read_text(encoding="utf-8") == draw(parse("Y -> M_Y"), query="P(Y)").svg


def test_command_writes_to_standard_output():
    assert run("-", "-o", "-", "--to", "dot", input="X -> Y").stdout.startswith("digraph")


def test_bad_outputs_are_refused_and_nothing_is_lost(tmp_path):
    model = tmp_path / "model.dot"
    model.write_text("X -> Y")
    for target, message in [("a.jpg", ".svg"), ("model.dot", "an input"), ("no/a.svg", "cannot")]:
        result = run(model, "-o", tmp_path / target)
        assert result.exit_code == 2 and message in result.stderr
    with pytest.raises(ModelError, match="an input"):
        draw(load(model), model)
    assert list(tmp_path.iterdir()) == [model] and model.read_text() == "X -> Y"


@pytest.mark.parametrize(
    ("case", "query"), [("obesity_mar", None), ("drug_trial", "P(Sick_after | do(Take_drug))")]
)
def test_the_pictures_in_the_docs_are_current(case, query):
    """`draw` makes them, from the case and the query."""
    kept = (ROOT / f"docs/images/{case}.svg").read_text(encoding="utf-8")
    made = draw(CASES / f"{case}.mg", query=query).svg
    assert re.sub(r"-?[\d.]+", "", kept) == re.sub(r"-?[\d.]+", "", made)  # fonts move the text
