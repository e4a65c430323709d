"""Other tools' graphs, in and out."""

import gzip
from pathlib import Path
from random import Random

import networkx as nx
import pytest

import recoverable
from recoverable import ModelError, convert, from_networkx, parse, to_networkx
from recoverable.language.formats.bif import read_network
from tests.test_language import DESIGNED, EVERYTHING, odd_model, summary
from tests.test_language_errors import refusal
from tests.test_separation import random_model

CASES = sorted((Path(__file__).parent.parent / "cases").glob("*.mg"))
MAR = summary(parse("X -> Y; missing Y given X"))
BIF = """\
network unknown {
}
variable X {
  type discrete [ 2 ] { low, high };
}
variable Y {
  type discrete [ 3 ] { a, b, c };
}
variable R_Y {
  type discrete [ 2 ] { no, yes };
}
probability ( X ) {
  table 0.5, 0.5;
}
probability ( Y | X ) {
  (low) 0.2, 0.3, 0.5;
  (high) 0.1, 0.1, 0.8;
}
probability ( R_Y | X ) {
  (low) 0.2, 0.8;
  (high) 0.4, 0.6;
}
"""


def test_dagitty_groups_and_chains():
    model = parse('dag { bb="0,0,1,1" A [exposure,pos="0.1,0.2"] A -> {B C} -> D <- E }')
    assert {a + b for a, b in model.graph.edges} == {"AB", "AC", "BD", "CD", "ED"}
    assert model.positions == {"A": (0.1, 0.2)}


@pytest.mark.parametrize(
    "wrap", ["dag {{\n{}\n}}\n", "{}", "g <- dagitty('dag{{ {} }}')", "# a\r\nDAG g {{{}}}"]
)
def test_dagitty_roles(wrap):
    body = 'U [latent]\n"blood pressure" [outcome]\nX [e]\n'
    body += 'U -> {X -> "blood pressure"}; X<->M_X [pos="1,1"]'
    same = 'latent U; U -> X -> "blood pressure" <- U; X <-> M_X; query P("blood pressure" | do(X))'
    assert summary(parse(wrap.format(body))) == summary(parse(same))


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("dag { A -- B }", 9, "no direction"),
        ("pdag { A @-> B }", 10, "no direction"),
        ("mag { A -> B }", 1, "not a DAG"),
        ("dag { A -> B -> A }", 12, "cycle"),
        ("dag { blood-pressure -> B }", 7, "needs quotes"),
        ("dag { A -> B", 13, "ends too soon"),
        ('dag { A [pos="x"] }', 10, "pos"),
        ("dag { Y -> M_y }", 12, "looks like an indicator"),
        ("dag { S [selected] X -> S -> M_X }", 7, "cannot cause"),
        ("digraph { A -> B [dir=none] }", 13, "no direction"),
        ("digraph { A -> B [arrowhead=none] }", 13, "no direction"),
        ("digraph { A <-> B }", 13, "DOT has no <->"),
        ("digraph { A -> B } B -> M_B }", 20, "after the graph's end"),
        ("digraph { A -> 1st }", 16, "badly delimited number"),
        ("digraph { A [latent] }", 20, "syntax error"),
        ('digraph { A; query="P(A)"; query="joint" }', 28, "only one `query`"),
        ("graph { A -- B }", 11, "no direction"),
        ('digraph { Y -> n1; n1 [label="R_Y"] }', 16, "looks like an indicator"),
    ],
)
def test_dagitty_mistakes(text, column, message):
    error = refusal(text)
    assert (error.place.column, message in error.message) == (column, True)


def test_a_selected_node_is_the_selection():
    text = "dag { S [selected] X -> Y -> S X -> M_Y }"
    assert summary(parse(text)) == summary(parse("X -> Y, M_Y; selection S given Y"))
    assert parse(text, ordinary=["S"]).variables == ("S", "X", "Y")
    counted = parse("dag { S [selected] X -> Y -> S }", indicators={"S": ["X", "Y"]})
    assert summary(counted) == summary(parse("X -> Y; missing X, Y as M_S given Y"))


@pytest.mark.parametrize(
    ("body", "same"),
    [
        ("X -> Y; Y -> X [style=dashed, dir=both, constraint=false]", "X -> Y; X <-> Y"),
        ('U [observed="no"]; U -> X; U -> Y', "latent U; U -> X, Y"),
        ('U [style="filled,dashed"]; U -> {X Y}', "latent U; U -> X, Y"),
        ("U [latent=false]; U -> X", "U -> X"),
        ("subgraph s { A B } C -> B; subgraph s {} -> M_B", "variable A, B; C -> B; A, B -> M_B"),
        pytest.param('A [label="' + '\\"é' * 9000 + '", kind=observed]', "variable A", id="long"),
        ("A, C -> B", "A, C -> B"),
        ('"% " + "fat" -> Y:"p":n; "% fat" -> Y [dir=both]', '"% fat" <-> Y'),
        ('charset=latin1; é [levels="à, b"]', "variable é: à, b"),
        ("X -> Y [dir=back]", "variable X; Y -> X"),
        ("X -> Y [dir=both][arrowtail=none]; Y -> X [style=invis]", "X -> Y"),
        ("subgraph cluster_a { Edge [dir=back]; X -> Y } X -> Z", "variable X; Y -> X -> Z"),
        ("X; { node [style=dotted]; U; X } U -> X -> Y", "latent U; U -> X -> Y"),
        ("rankdir=LR /* X -> Z */ X:p:e -> Y // Y -> Z\nY [label=<<b>Y</b> → }>]", "X -> Y"),
        (r'"a\\" -> "\"b\"" [pos="e,1,2 3,4"]', r'"a\\" -> "\"b\""'),
    ],
)
def test_dot_means_what_it_draws(body, same):
    assert summary(parse(f'strict digraph "g" {{ {body} }}')) == summary(parse(same))


@pytest.mark.parametrize(("sign", "form"), [(" ", "{{{}}}"), (",", "{}")])
def test_dot_with_too_many_edges_between_groups(sign, form):
    left, right = (form.format(sign.join(f"{x}{i}" for i in range(2000))) for x in "ab")
    assert "200,000 edges" in refusal(f"digraph {{ {left} -> {right} }}").message


@pytest.mark.parametrize(
    "text",
    [
        "X -> Y X -> M_Y",
        "X -> { Y M_Y }",
        "X\nY\nX -> Y\nM_Y <- X",
        "library(dagitty)\n# dagitty('old')\ng <- dagitty('dag {\nX -> Y\nX -> M_Y }')\nplot(g)",
        'library(dagitty)\ng = dagitty::dagitty("dag { \\"X\\" -> Y X -> M_Y }", layout = TRUE)',
    ],
)
def test_dagitty_as_it_is_typed(text):
    assert summary(parse(text)) == MAR


def test_an_r_script_that_says_more_than_one_graph():
    script = "library(dagitty)\ng <- dagitty('dag { U -> X }')\n"
    assert "changes the graph" in refusal(script + 'latents(g) <- "U"').message
    assert "second graph" in refusal(script + "h <- dagitty('dag { X -> U }')").message


def test_midoc_s_indicator_has_to_be_mapped():
    text = "X -> Y X -> r"
    assert "looks like an indicator" in refusal(text).message
    assert summary(parse(text, indicators={"r": "Y"})) == MAR


@pytest.mark.parametrize("name", ["R_Y", "r_y", "RY", "r", "R.Y", "Y_missing", "miss_Y", "m_Y"])
def test_a_lookalike_must_be_mapped_or_cleared(name):
    text = f"dag {{ X -> Y X -> {name} }}"
    assert f"--indicator {name}=" in refusal(text).hint
    assert summary(parse(text, indicators={name: "Y"})) == MAR
    assert parse(text, ordinary=[name]).variables == ("X", "Y", name)


def test_names_that_are_no_indicators():
    assert not parse("dag { R -> Race -> ACE -> M -> Mage -> age }").indicators


def test_mapping():
    text = "dag { X -> Y -> r }"
    assert parse(text, indicators={"r": ["X", "Y"]}).indicator_of == {"X": "M_r", "Y": "M_r"}
    assert "did you mean Y?" in refusal(text, indicators={"r": "y"}).hint
    mapped = parse("X -> Y, R_Y; query P(Y | R_Y=false)", indicators={"R_Y": "Y"})
    assert mapped.queries[0].text == "P(Y | M_Y=false)"


def test_dosearch_strings():
    model = parse("\n  x -> y\n  y -> r_y\n  x -- y\n", missing_data="r_x : x, r_y : y")
    assert summary(model) == summary(parse("x -> y -> M_y; x <-> y; missing x"))
    assert "looks like" in refusal("x -> y\ny -> r_y", missing_data="r_x : x").message


def test_a_dosearch_script():
    script = """
    library(dosearch)
    g <- "u -> x
          u -> y
          x -> r_y"
    md = 'r_y : y'
    out <- dosearch("p(x,y*,r_y)", graph = g, "p(y|do(x),r_y=1)", missing_data = md,
                    control = list(heuristic = TRUE))
    out$formula
    """
    same = "latent u; u -> x, y; x -> M_y; query P(y | do(x), M_y=false)"
    assert summary(parse(script)) == summary(parse(same))
    for old, new, message in [
        ("p(x,y*,r_y)", "p(x,y,r_y)", "cannot use the distribution"),
        ("p(x,y*,r_y)", "p(x,y*|r_y=1)", "cannot use the distribution"),
        ("control =", 'transportability = "x", control =', "cannot use the distribution"),
        ("u -> y", "u -> y : x = 2", "cannot use the label x = 2"),
        ("out$formula", "if (out) {", "cannot read this R"),
    ]:
        assert message in refusal(script.replace(old, new)).message


def test_dosearch_s_selection_and_sources():
    script = 'dosearch("p(x,y|s=1)\np(x)", "p(y)", "x -> y\nx -> s", selection_bias = "s")'
    model = parse(script)
    assert summary(model) == summary(parse("x -> y, s; selection s; population x; query P(y)"))
    assert summary(parse(convert(model, "dosearch"))) == summary(model)


def test_in_dosearch_only_missing_data_makes_an_indicator():
    model = parse('dosearch("P(X, M_X, Y)", "P(Y | do(X))", "X -> M_X\nM_X -> Y")')
    assert (model.variables, model.indicators) == (("X", "M_X", "Y"), ())
    for to in ("mg", "dagitty", "dosearch"):
        assert summary(parse(convert(model, to))) == summary(model)
    assert summary(from_networkx(to_networkx(model))) == summary(model)


def test_bif_in_its_other_dialect_and_gzipped(tmp_path):
    text = """// two nodes
    network "Two" { property author = "a; b"; }
    variable "Sun" { type discrete[2] { "up" "not up" }; property "position = (1, 2)" ; }
    variable table { type discrete[3] { <5, 5-12, a/b }; }
    probability ( "Sun" ) { table 0.123456789012 0.876543210988 ; }
    probability ( table "Sun" ) { table 0.5 0.1 0.3 0.2 0.2 0.7 ; }
    """
    assert read_network(text).tables == {
        "Sun": ((), [0.123456789012, 0.876543210988]),
        "table": (("Sun",), [0.5, 0.3, 0.2, 0.1, 0.2, 0.7]),
    }
    (path := tmp_path / "two.bif.gz").write_bytes(gzip.compress(text.encode()))
    assert recoverable.load(path).levels == {
        "Sun": ("up", "not up"),
        "table": ("<5", "5-12", "a/b"),
    }
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ModelError, match="damaged"):
        recoverable.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(high) 0.4, 0.6;", "", "lacks the row (high)"),
        ("(high) 0.4", "(hi) 0.4", "no row for hi"),
        ("0.1, 0.1, 0.8", "0.1, 0.9", "not 3 numbers"),
        ("[ 3 ]", "[ 4 ]", "4 distinct levels"),
        ("Y | X", "Y | Z", "Z is not declared"),
        ("probability ( X ) {\n  table 0.5, 0.5;\n}", "", "X has no table"),
    ],
)
def test_bif_mistakes(old, new, message):
    error = refusal(BIF.replace(old, new, 1))
    assert message in error.message
    assert error.place is not None


def test_bif():
    model = parse(BIF, indicators={"R_Y": "Y"})
    same = "variable X: low, high; variable Y: a, b, c; X -> Y, M_Y"
    assert summary(model) == summary(parse(same))
    assert "looks like an indicator" in refusal(BIF).message
    odd = parse(BIF.replace("low", "<5").replace("X", "größe"), ordinary=["R_*"])
    assert odd.levels["größe"] == ("<5", "high")
    assert "not valid BIF" in refusal(BIF[:200]).message


@pytest.mark.parametrize("to", ["mg", "dagitty"])
def test_round_trips_lose_nothing(to):
    rng = Random(0)
    models = [*map(recoverable.load, CASES), *(random_model(rng, 5) for _ in range(20))]
    shared = parse("missing A, B as M_A; missing C as gone; gone -> D")
    for model in [*models, parse(EVERYTHING), parse(DESIGNED), odd_model(), shared]:
        assert summary(parse(convert(model, to))) == summary(model)


def test_round_trips_through_dosearch():
    text = "variable dose: low, high; associated dose, Y, Z; latent U; U -> Y, Z; Y <-> M_Z; "
    for model in (parse(text + "query P(Y | do(dose), M_Z=false)"), odd_model()):
        assert summary(parse(convert(model, "dosearch"))) == summary(model)
    with pytest.raises(ModelError, match="cannot share M_visit"):
        convert(parse(EVERYTHING), "dosearch")


def test_an_edge_taken_out_of_a_timeline_stays_out():
    graph = to_networkx(parse("timeline A -> B -> C"))
    graph.remove_edge("A", "C")
    assert summary(from_networkx(graph)) == summary(parse("A -> B -> C"))


def test_networkx():
    for model in (parse(EVERYTHING), parse(DESIGNED), odd_model()):
        assert summary(from_networkx(to_networkx(model))) == summary(model)
    assert summary(from_networkx(nx.DiGraph([("X", "Y"), ("X", "M_Y")]))) == MAR
    model = from_networkx(
        nx.DiGraph([(0, 1), (1, 2)]), missing=[2], latent=[0], confounded=[(1, 2)]
    )
    assert summary(model) == summary(parse("latent 0; 0 -> 1 -> 2; 1 <-> 2; missing 2"))
    for graph in (nx.Graph([(1, 2)]), nx.DiGraph([(1, 2), (2, 1)]), nx.DiGraph([(1, "1")])):
        with pytest.raises(ModelError):
            from_networkx(graph)
