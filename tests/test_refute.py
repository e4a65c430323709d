"""Counterexamples: each is put through the exact checker."""

from dataclasses import replace
from itertools import islice, pairwise
from random import Random

import pytest

from benchmarks import generators
from recoverable.kernel.counterexample import check_counterexample
from recoverable.kernel.dag import compile_model
from recoverable.language.parse import parse, parse_query
from recoverable.recover.finders import has_formula
from recoverable.refute import cores, search
from recoverable.refute.constructions.chains import chains
from recoverable.refute.search import OtherLevelsError, find_counterexample
from recoverable.refute.shrinking import deletion
from recoverable.support.deadline import Deadline, OutOfTimeError

pytestmark = pytest.mark.filterwarnings("error")

CRISS_CROSS = "X -> Y, M_Y; Y -> M_X; M_X -> M_Y"
CHAIN = "A -> B, M_A, M_B"


def refuted(text, query, effort=0):
    model = parse(text)
    asked = parse_query(model, query)
    found = find_counterexample(model, asked, Deadline(60), effort)
    if found:
        check_counterexample(model, asked, found)
    return found


def largest_denominator(found):
    tables = [table for world in found.worlds for table in world.values()]
    return max(cell.denominator for table in tables for row in table.rows for cell in row)


@pytest.mark.parametrize(
    ("text", "query", "words"),
    [
        ("Y -> M_Y", "P(Y)", "Y decides its own missingness"),
        ("Y <-> M_Y", "P(Y)", "A hidden cause ties Y to its own missingness"),
        ("M_Y -> Y", "P(Y)", "Whether Y is recorded changes Y"),
        ("X, M_X -> M_Y; variable Y", "full", "A colluder: in X -> M_Y <- M_X"),
        ("X -> Y; Y <-> M_X", "P(Y | do(X))", "X -> Y <-> M_X"),
        ("Z -> Y; Y <-> M_Y", "P(Z | Y)", "A hidden cause"),
        ("Z -> Y -> M_Y; Z -> M_Y", "P(Z | Y)", "Y decides"),
        ("Y -> M_Y", "P(Y | M_Y=true)", "Y decides"),
        ("X -> Y; X <-> Y", "P(Y | do(X))", "A hedge"),
        ("X -> Z; X <-> Z; Y -> Z", "P(Y | do(X), Z)", "A hedge"),
        (CHAIN, "P(B)", "through the rows that lack A and B"),
        (f"{CHAIN}; A -> D; B -> C -> D", "P(D | do(B))", "A chain of missingness"),
        ("A -> M_A, X, Y; X -> Y", "P(Y | do(X))", "A chain of missingness"),
        (CRISS_CROSS, "joint", "A criss-cross"),
        ("Y1 -> Y2 -> M_Y1; M_Y1 => M_Y2", "P(Y2)", "Y2 -> M_Y1 => M_Y2"),
        ("X -> Y, S; selection S", "P(Y)", "Who is in the sample"),
        ("X -> Y; X, Y -> M_Y", "OR(Y, X)", "Y decides"),
        ("latent U, V; Y -> U -> V -> M_Y", "P(Y)", "Y decides"),
        ("latent U, V; U -> V, X; X -> V -> Y", "P(Y | do(X))", "A hedge"),
        ("missing A, B as M_visit; A -> B, M_visit", "P(B)", "A decides"),
        ("associated A, B, M_B", "P(A, B)", "A hidden cause"),
    ],
)
def test_simple_cases_are_named_and_have_small_fractions(text, query, words):
    found = refuted(text, query)
    assert words in found.reason
    assert largest_denominator(found) <= 100


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("X -> Y, M_Y", "P(Y)"),
        ("Z -> Y -> M_Y", "P(Z | Y)"),
        ("Y -> M_Y", "P(Y | M_Y=false)"),
        ("X -> Z -> Y; X <-> Y", "P(Y | do(X))"),
        (CRISS_CROSS, "P(X | Y)"),
    ],
)
@pytest.mark.parametrize("effort", [0, 3])
def test_nothing_is_found_for_a_recoverable_query(text, query, effort):
    assert refuted(text, query, effort) is None


def test_blame_and_ignored_edges():
    found = refuted("Z -> Y -> M_Y; W -> Z", "P(Y)")
    assert found.blame == (("Y", "M_Y"),)
    assert "no effect to Z -> Y" in found.reason
    assert "no effect" not in refuted("Y -> M_Y", "P(Y)").reason


def test_long_hedge():
    names = [f"V{i}" for i in range(100)]
    ties = [f"{a} <-> {b}" for a, b in pairwise(names[1:])]
    text = "; ".join([" -> ".join(names), *ties, "V0 <-> V99"])
    assert len(refuted(text, "P(V99 | do(V0))").blame) == 3 * 99


def test_a_hedge_too_dense_to_contract():
    names = [f"V{i}" for i in range(150)]
    order = [names[0], *Random(1).sample(names[1:], 149)]
    text = "; ".join([" -> ".join(names), *[f"{a} <-> {b}" for a, b in pairwise(order)]])
    assert len(refuted(text, "P(V149 | do(V0))").blame) > 150


def test_long_colluding_path():
    names = ["Y", *[f"V{i}" for i in range(100)], "M_Y"]
    found = refuted("; ".join(f"{a} <-> {b}" for a, b in pairwise(names)), "full")
    assert "Y <-> V0 <-> V1 <-> V2 ... <-> V98 <-> V99 <-> M_Y" in found.reason


@pytest.mark.parametrize("source", ["V0 -> M_V0", "W -> V0, M_V0; V0 -> M_W; M_W -> M_V0"])
def test_long_chain_of_missingness(source):
    links = [f"V{i} -> V{i + 1}, M_V{i + 1}" for i in range(25)]
    text = "; ".join([source, *links])
    assert "chain of missingness" in (refuted(text, "P(V25)") or refuted(text, "P(V25)", 2)).reason


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("variable Y: low, mid, high; Y -> M_Y", "P(Y=mid)"),
        ("variable Y: 1, 0, 2; Y -> M_Y", "E[Y]"),
        ("Y -> M_Y", "P(Y=yes)"),
        ("X -> Y; X <-> Y", "P(Y=1 | do(X=drug))"),
        (f"variable X: a, b, c; variable Y: u, v, w, x; {CRISS_CROSS}", "P(Y=w | X=c)"),
        (f"variable A: a, b, c; {CHAIN}", "E[B]"),
        ("A -> B; B -> M_A, M_B, M_C, C", "E[B | C=1]"),
    ],
)
def test_declared_levels_values_and_means(text, query):
    found = refuted(text, query)
    for name, levels in parse(text).levels.items():
        assert found.levels[name] == levels


def test_a_counterexample_that_needs_more_levels_is_not_returned():
    with pytest.raises(OtherLevelsError, match="more levels of A"):
        refuted(f"variable A: no, yes; {CHAIN}", "P(B)")


@pytest.mark.parametrize(
    ("family", "every"),
    [("two_variables", 397), ("no_missing", 3), ("colluding_paths", 7), ("mechanisms3", 37)],
)
def test_either_a_formula_or_a_counterexample(family, every):
    verdicts = set()
    for problem in islice(generators.FAMILIES[family](11), 0, None, every):
        model = parse(problem.text)
        dag = compile_model(model)
        formula = has_formula(dag, dag.target(parse_query(model, problem.query)), 2, Deadline(60))
        assert formula != bool(refuted(problem.text, problem.query)), problem.name
        verdicts.add(formula)
    assert verdicts == {True, False}


def test_whatever_is_found_in_the_whole_language_is_sound():
    problems = generators.whole_language(seed=12, count=150)
    assert sum(bool(refuted(problem.text, problem.query)) for problem in problems) > 50


def test_every_chain_that_is_built_is_a_counterexample():
    count = 0
    for problem in generators.confounded(seed=13, count=200):
        model = parse(problem.text)
        dag, query = compile_model(model), parse_query(model, problem.query)
        for found in islice(chains(dag, dag.target(query), Deadline(60)), 4):
            check_counterexample(model, query, found)
            count += 1
    assert count > 50


def test_a_chain_gives_a_self_censored_root_no_parent_that_its_indicator_lacks():
    text = "missing X, Z as M_visit; X -> Z -> Y, M_visit; associated X, Y"
    model = parse(text)
    dag, query = compile_model(model), parse_query(model, "P(Y | do(X))")
    for found in chains(dag, dag.target(query), Deadline(60)):
        check_counterexample(model, query, found)
    assert refuted(text, "P(Y | do(X))")


def test_a_core_that_needs_a_second_effort():
    text = "A -> B, C, M_B; B -> C, M_C; C -> M_A; M_A -> M_B, M_C; M_B -> M_C"
    assert refuted(text, "joint", effort=2)


def test_a_core_whose_usual_rounding_is_irrational():
    assert refuted("A -> B, C; B, C -> M_A; M_A => M_C", "P(B | A)")


def test_a_core_is_found_in_a_large_graph():
    names = [f"V{i}" for i in range(200)]
    lines = [f"{a} -> {b}, M_{b}" for a, b in pairwise(names)]
    found = refuted("; ".join([*lines, "V101 -> M_V100; M_V100 -> M_V101"]), "joint")
    assert set(found.worlds[0]) == {"V100", "V101", "M_V100", "M_V101"}


def test_memory_does_not_change_the_answer(monkeypatch):
    refuted("B -> A, M_A; A -> M_B; M_B -> M_A; C -> A", "joint")
    warm = refuted(CRISS_CROSS, "joint")
    for memo in (cores._solutions, deletion._verdicts):
        monkeypatch.setattr(memo, "_known", {})
    assert refuted(CRISS_CROSS, "joint") == warm


def test_a_faulty_construction_is_reported_and_passed_over(monkeypatch):
    right = refuted("Y -> M_Y", "P(Y)")
    faulty = replace(right, worlds=(right.worlds[0],) * 2)
    monkeypatch.setattr(search, "_CONSTRUCTIONS", (lambda *_: [faulty, right],))
    with pytest.warns(RuntimeWarning, match="built wrongly"):
        assert refuted("Y -> M_Y", "P(Y)").worlds == right.worlds


def test_the_deadline_stops_the_search():
    model = parse(CRISS_CROSS)
    with pytest.raises(OutOfTimeError):
        find_counterexample(model, parse_query(model, "joint"), Deadline(0))
