"""The search for an m-graph, against known networks and brute force."""

import json
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks.learn import errors, study, study_of_numbers
from recoverable import DataError, ModelError, check, fit, parse, simulate
from recoverable.cli.learn import command
from recoverable.commands.fit.counting import bdeu, family_counts
from recoverable.commands.learn import structural_em
from recoverable.commands.learn.columns import nodes_of
from recoverable.commands.learn.constraints import Constraints
from recoverable.commands.learn.equivalence import pattern, reversible
from recoverable.commands.learn.learn import learn
from recoverable.data.reading import read_columns

# A and B are independent, but not in the rows that show A.
COLLIDER = parse("A, B -> C; missing A given C")
TABLES = [
    *("P(A=1) = 0.5", "P(B=1) = 0.5", "P(C=1 | A=0, B=0) = 0.05", "P(C=1 | A=1) = 0.9"),
    *("P(C=1 | A=0, B=1) = 0.9", "P(M_A=true | C=0) = 0.85", "P(M_A=true | C=1) = 0.1"),
]
ROWS = simulate(COLLIDER, 4000, tables=TABLES)
CHAIN = simulate(parse("A -> B -> C"), 3000, 1)


def edges(model):
    return set(model.graph.edges)


def test_the_default_corrects_for_the_mechanism():
    assert edges(learn(ROWS)) == edges(COLLIDER)
    for method in ("available", "complete", "as-value"):
        found = edges(learn(ROWS, method))
        assert found != edges(COLLIDER)
        assert ("C", "M_A") in found


@pytest.mark.parametrize("mechanism", ["MCAR", "MAR", "MNAR"])
def test_random_networks_are_found(mechanism):
    studies = [study(8, 6000, mechanism, np.random.default_rng(seed)) for seed in range(2)]
    wrong, false, missed = np.sum([errors(true, edges(learn(t))) for t, true in studies], axis=0)
    assert (wrong <= 2, false, missed) == (True, 0, 0)


def skeleton(model):
    return {"".join(sorted(edge)) for edge in edges(model)}


@pytest.mark.parametrize("shape", [np.positive, np.exp])
def test_a_chain_of_numbers_gains_no_edge(shape):
    for seed in range(3):
        noise = np.random.default_rng(seed).normal(size=(5000, 4)) * [2, 1, 1, 1]
        data = pd.DataFrame(shape(noise.cumsum(axis=1)), columns=list("ABCD"))
        assert skeleton(learn(data)) == {"AB", "BC", "CD"}


def test_numbers_are_corrected_for_the_mechanism():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 8000))
    c = a + b + noise / 2
    data = pd.DataFrame({"A": np.where(rng.logistic(size=8000) < c, np.nan, a), "B": b, "C": c})
    assert edges(learn(data)) == edges(COLLIDER)
    assert "AB" in skeleton(learn(data, "available"))


def test_a_network_of_numbers_and_classes_is_found():
    table, true = study_of_numbers(8, 2000, "MAR", np.random.default_rng(0))
    assert sum(errors(true, edges(learn(table)))) <= 1


@pytest.mark.parametrize("method", ["em", "available", "as-value", "complete"])
def test_a_few_rows_of_numbers_give_a_model(method):
    table, _ = study_of_numbers(5, 25, "MNAR", np.random.default_rng(0))
    assert learn(table.assign(Twin=table.V0), method).finished


def all_dags(nodes):
    found = set()
    for order in permutations(range(nodes)):
        pairs = list(combinations(order, 2))
        for kept in product((0, 1), repeat=len(pairs)):
            found.add(frozenset(pair for pair, keep in zip(pairs, kept, strict=True) if keep))
    return [[tuple(sorted(a for a, b in arcs if b == n)) for n in range(nodes)] for arcs in found]


@pytest.mark.parametrize("seed", range(4))
def test_no_graph_scores_higher_on_complete_data(seed):
    data = simulate(parse("A -> B -> C -> D; A -> D; B -> D"), 400, seed)
    sample, names = read_columns(data), list(data)

    def score(parents):
        families = [[*own, name] for name, own in zip(names, parents, strict=True)]
        return sum(bdeu(family_counts(sample, f), 10) - (len(f) - 1) * np.log(4) for f in families)

    found = learn(data, "available", ess=10)
    parents = [list(found.graph.pred[name]) for name in names]
    best = max(score([[names[p] for p in own] for own in graph]) for graph in all_dags(4))
    assert score(parents) == pytest.approx(best)
    for edge in found.edges:
        fewer = [
            [p for p in own if (p, n) != edge[:2]] for n, own in zip(names, parents, strict=True)
        ]
        assert edge.log_odds == pytest.approx(best - score(fewer))


@pytest.mark.parametrize("seed", range(4))
def test_unsettled_arcs_are_those_that_an_equivalent_graph_reverses(seed):
    allowed = np.random.default_rng(seed).random((4, 4)) < (0.8 if seed else 1)
    classes = {}
    for graph in all_dags(4):
        arcs = {(a, b) for b, own in enumerate(graph) for a in own}
        if all(allowed[arc] for arc in arcs):
            classes.setdefault(tuple(map(frozenset, pattern(graph))), []).append((graph, arcs))
    for members in classes.values():
        shared = set.intersection(*(arcs for _, arcs in members))
        for graph, arcs in members:
            assert reversible(graph, Constraints(allowed, [()] * 4, 3)) == arcs - shared


def test_filled_values_are_no_evidence():
    whole = simulate(parse("A -> B"), 3000, 1)
    padded = pd.concat([whole, *[whole.assign(B=None)] * 3])
    alone, with_blanks = (learn(data).edges[0].log_odds for data in (whole, padded))
    assert alone > 20
    assert with_blanks == pytest.approx(alone, abs=2)


def test_rare_blanks_are_not_joined_by_chance():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(1000, 10))).add_prefix("V")
    assert len(learn(data.mask(rng.random(data.shape) < 0.005)).edges) <= 1


def test_a_direction_is_settled_only_if_no_close_rival_reverses_it():
    def collider(rows):
        cells = [(a, b, c) for a in (0, 1) for b in (0, 1) for c in (0, 1)]
        counts = [round(rows / 4 * abs(1 - c - (0.15 + 0.35 * (a + b)))) for a, b, c in cells]
        return learn(pd.DataFrame(np.repeat(cells, counts, axis=0), columns=list("ABC")))

    few, many = collider(200), collider(5000)
    assert edges(few) == edges(many) == {("A", "C"), ("B", "C")}
    assert [edge.settled for edge in few.edges + many.edges] == [False, False, True, True]


def test_columns_of_many_classes_are_learned():
    rng = np.random.default_rng(0)
    site = rng.integers(40, size=4000)
    data = pd.DataFrame({n: (site + rng.integers(2, size=4000)) % 40 for n in "ABCDE"})
    data = data.map("s{}".format).mask(rng.random(data.shape) < [0.02, 0, 0, 0, 0])
    assert nx.is_connected(learn(data).graph.subgraph("ABCDE").to_undirected())
    with pytest.raises(ModelError, match="too large"):
        learn(data, require="A, B, C, D -> E")


@pytest.mark.parametrize(
    "titles",
    [
        ("Sex (1=male)", "Age*", "two\nlines"),
        ("missing", "given", "R"),
        ("Y", "m_y", "Y_missing"),
        ('a "b", c', "# $(x)", "M_"),
    ],
)
def test_any_titles_give_a_model_that_reads_its_table(titles, tmp_path):
    ROWS.set_axis(titles, axis=1).to_csv(table := tmp_path / "rows.csv", index=False)
    learn(table).save(model := tmp_path / "learned.mg")
    assert nx.is_isomorphic(parse(model.read_text("utf-8")).graph, COLLIDER.graph)
    assert fit(model, table).rows[0] == len(ROWS)


def test_a_question_that_some_are_never_asked_is_named():
    data = CHAIN.assign(C=CHAIN.C.mask((CHAIN.A == 0) | (CHAIN.index % 9 == 0)))
    assert "No row shows C where A is 0" in learn(data).text


def test_constraints_are_kept():
    assert not any(edge.settled for edge in learn(CHAIN).edges)
    for order in ("C -> B -> A", ["C", ["B"], "A"]):
        timed = learn(CHAIN, order=order)
        assert [(*edge[:2], edge.settled) for edge in timed.edges] == [
            ("B", "A", True),
            ("C", "B", True),
        ]
    kept = learn(CHAIN, require=[("A", "C")], forbid=["A -> B -> A"])
    assert ("A", "C") in edges(kept)
    assert not kept.graph.to_undirected().has_edge("A", "B")
    assert max(d for _, d in learn(ROWS, max_parents=1).graph.in_degree) == 1
    assert not edges(learn(ROWS, max_parents=0))
    assert ("C", "M_A") in edges(learn(ROWS, order="A -> C"))
    assert ("C", "M_A") not in edges(learn(ROWS, order="A, M_A -> C"))
    assert learn(ROWS, columns="C, B").variables in (("B", "C"), ("C", "B"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": "A -> D"}, "there is no column D"),
        ({"require": "A"}, "names and arrows"),
        ({"require": "A -> B -> A"}, "cycle"),
        ({"require": "A -> M_A"}, "the data cannot show it"),
        ({"require": "A -> B", "order": "B -> A"}, "rules it out"),
        ({"require": "A, B -> C", "max_parents": 1}, "raise `max_parents`"),
        ({"order": "A -> B -> A"}, "two steps"),
        ({"method": "imputed"}, "no method"),
        ({"max_parents": 99}, "between 0 and 8"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ModelError, match=message):
        learn(ROWS, **options)


def test_columns_are_kept_or_left_out_and_the_file_says_so():
    rng = np.random.default_rng(0)
    age = rng.normal(50, 10, len(ROWS))
    data = ROWS.assign(
        id=1000 + 3 * rng.permutation(len(ROWS)),
        remark=[f"note {i}" for i in range(len(ROWS))],
        person=np.arange(len(ROWS)) // 4,
        site="one",
        asked=ROWS.A.notna(),
        age=age,
        old=age + rng.normal(0, 5, len(ROWS)) > 55,
    )
    found = learn(data)
    assert set(found.variables) == {"A", "B", "C", "age", "old"}
    assert found.graph.to_undirected().has_edge("age", "old")
    for words in (
        "serial numbers",
        "remark",
        "only value is one",
        "marks the blanks",
        "values: age",
    ):
        assert words in found.text
    assert fit(found, data, cut=found.cuts).rows[0] == len(data)
    with pytest.raises(DataError, match="no column can be learned from"):
        learn(data[["id", "site"]])


def test_dropout_and_shared_blanks_are_written_as_such():
    model = parse("X -> Y1 -> Y2 -> Lab; missing Y1 given X; missing Y2, Lab as M_2; M_Y1 => M_2")
    data = simulate(model, 5000)
    found = learn(data)
    assert found.indicator_of["Lab"] == found.indicator_of["Y2"]
    assert found.implications == (("M_Y1", found.indicator_of["Y2"]),)
    assert fit(found, data).dimension[0] == fit(model, data).dimension[0]


def test_the_seed_fixes_the_model_and_time_running_out_leaves_one():
    table, _ = study(6, 300, "MNAR", np.random.default_rng(0))
    assert learn(table, seed=3).text == learn(table, seed=3).text
    hurried = learn(table, timeout=0, require="V1 -> V2")
    assert (hurried.finished, edges(hurried)) == (False, {("V1", "V2")})
    assert "Time ran out" in hurried.text


def test_blanks_too_entangled_to_sum_over_are_filled_from_fewer_edges(monkeypatch):
    monkeypatch.setattr(structural_em, "_MOST_FACTORS", 300)
    table, true = study(8, 6000, "MCAR", np.random.default_rng(0))
    found = learn(table)
    assert "only on the rows that show" in found.text
    assert errors(true, edges(found))[0] <= 3


def test_a_huge_table_is_sampled(monkeypatch):
    monkeypatch.setattr("recoverable.commands.learn.columns._MOST_CELLS", 10_000)
    sample = nodes_of(read_columns(study(10, 2000, "MAR", np.random.default_rng(0))[0]), 0).sample
    assert 200 < sample.counts.sum() < 500
    assert "drawn at random" in sample.notes[-1]


def test_the_command_writes_a_file_that_others_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.rename(columns={"A": "pay -> #1", "B": "R_C"}).to_csv("rows.csv", index=False)

    def run(*arguments):
        return CliRunner().invoke(command, ["rows.csv", *arguments], catch_exceptions=False).stdout

    assert "over a billion" in run("-o", "m.mg", "--draw", "m.svg", "--forbid", 'C -> "pay -> #1"')
    text = (tmp_path / "m.mg").read_text()
    assert text == run() == json.loads(run("--format", "json"))["model"]
    assert "does not decide its own blanks" in text
    assert nx.is_isomorphic(parse(text).graph, COLLIDER.graph)
    assert check("m.mg").verdict == "recoverable"
    assert "<svg" in (tmp_path / "m.svg").read_text()
    with pytest.raises(ModelError, match="this is an input"):
        run("-o", "rows.csv")
