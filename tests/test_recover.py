"""The formula search: sound against brute force, and complete where a criterion is known."""

from itertools import combinations, pairwise, product
from random import Random

import networkx as nx
import pytest

import recoverable
from benchmarks import generators
from recoverable.commands.verify.trials import try_in_random_models
from recoverable.formula import walk
from recoverable.kernel.dag import Target, compile_model
from recoverable.kernel.proof import prove_formula
from recoverable.language.parse import parse_query
from recoverable.recover.formulas import Finder
from recoverable.recover.implications import settled
from recoverable.support.deadline import Deadline


def formula_for(model, text, budget=2):
    """The search's first formula, which must pass the verifier, or None."""
    dag = compile_model(model)
    target = dag.target(parse_query(model, text))
    finder = Finder(dag, target, Deadline(60))
    formula = next(
        (found.formula for most in range(budget + 1) for found in finder.formulas(most)), None
    )
    if formula is not None:
        prove_formula(dag, target, formula)
    return formula


def districts(graph, among):
    links = nx.Graph()
    links.add_nodes_from(among)
    for cause, kind in graph.nodes(data="kind"):
        if kind == "confounder":
            links.add_edges_from(pairwise(set(graph.successors(cause)) & among))
    return list(nx.connected_components(links))


def ancestry(graph, wanted, among):
    part = graph.subgraph(among)
    return set(wanted).union(*(nx.ancestors(part, node) for node in wanted))


def is_identified(model, query):
    """Tian and Pearl's test of an effect: no district of the outcome's past lies in a hedge."""
    graph, everything = model.graph, set(model.variables)
    for district in districts(graph, ancestry(graph, query.of, everything - set(query.do))):
        around = everything
        while around != district:
            past = ancestry(graph, district, around)
            [smaller] = [group for group in districts(graph, past) if district <= group]
            if smaller == around:
                return False
            around = smaller
    return True


def test_every_identified_effect_is_found():
    verdicts = []
    for problem in generators.no_missing(11, 150):
        model = recoverable.parse(problem.text)
        query = parse_query(model, problem.query)
        if not query.given:
            verdicts.append(is_identified(model, query))
            assert (formula_for(model, problem.query, 0) is not None) == verdicts[-1], problem.text
    assert 15 < sum(verdicts) < len(verdicts) - 15


def has_colluding_path(model):
    for district in districts(model.graph, {*model.variables, *model.indicators}):
        near = district.union(*map(model.graph.predecessors, district))
        if any({name, indicator} <= near for name, indicator in model.indicator_of.items()):
            return True
    return False


def test_the_full_law_is_found_exactly_when_no_path_colludes():
    rng, found = Random(5), 0
    for _ in range(120):
        names = list("ABCD")
        marks = [f"M_{name}" for name in rng.sample(names, 4)]
        pairs = [*combinations(names, 2), *product(names, marks), *combinations(marks, 2)]
        lines = [f"{a} -> {b}" for a, b in pairs if b != f"M_{a}" and rng.random() < 0.3]
        lines += [f"{a} <-> {b}" for a, b in pairs if rng.random() < 0.04]
        model = recoverable.parse("\n".join(["variable A", "missing A, B, C, D", *lines]))
        has_formula = formula_for(model, "full", 1) is not None
        assert has_formula != has_colluding_path(model), lines
        found += has_formula
    assert 20 < found < 100


@pytest.mark.parametrize("seed", range(3))
def test_a_large_joint_is_recovered_in_narrow_terms(seed):
    problem = generators.study(Random(seed), 200, hazards=0, query="joint")
    formula = formula_for(recoverable.parse(problem.text), "joint")
    assert max(len(term.head + term.given) for term in walk.terms(formula)) < 60


def test_a_long_chain_of_missingness_is_summed_link_by_link():
    links = [f"V{i} -> V{i + 1}\nmissing V{i + 1} given V{i}" for i in range(60)]
    formula = formula_for(recoverable.parse("\n".join(links)), "P(V60)")
    assert max(len(term.head + term.given) for term in walk.terms(formula)) <= 4


@pytest.mark.parametrize(
    ("model", "query", "text"),
    [
        # The covariates' joint stays whole, although the graph makes them independent.
        (
            "A, B -> X, Y; X -> Y; missing A given B",
            "P(Y | do(X))",
            "Σ_{A, B} P(Y | X, A*, B, M_A=false) P(A* | B, M_A=false) P(B)",
        ),
        ("X -> Y; Z -> X; missing Y", "P(Y | X, Z)", "P(Y* | X, M_Y=false)"),
        ("X -> Y; missing X, Y", "joint", "P(X*, Y* | M_X=false, M_Y=false)"),
        ("Y -> M_Y", "P(Y, M_Y=false)", "P(Y*, M_Y=false)"),
        ("variable X; variable Y; missing Y", "P(Y | do(X))", "P(Y* | M_Y=false)"),
    ],
)
def test_plain_formulas(model, query, text):
    assert str(recoverable.check(recoverable.parse(model), query).formula) == text


def test_no_time_means_undecided_and_says_so():
    answer = recoverable.check(recoverable.parse("X -> Y; missing Y given X"), "P(Y)", timeout=0)
    assert answer.verdict == "undecided"
    assert "time limit" in answer.note


TRIAL = "timeline Arm, Y0 -> Y1 -> Y2 -> Y3; dropout Y1, Y2, Y3 given Arm, Y0"


def test_a_trial_gets_the_formula_of_sequential_regression():
    terms = [
        str(term) for term in walk.terms(formula_for(recoverable.parse(TRIAL), "P(Y3 | do(Arm))"))
    ]
    assert terms == [
        "P(Y3* | Arm, Y0, Y1*, Y2*, M_Y3=false)",
        "P(Y2* | Arm, Y0, Y1*, M_Y2=false)",
        "P(Y1* | Arm, Y0, M_Y1=false)",
        "P(Y0)",
    ]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        (TRIAL, "P(Y3 | do(Arm), M_Y3=true)"),
        (TRIAL, "P(M_Y3 | Y1)"),
        (TRIAL, "P(Y3 | M_Y3=true, M_Y1=false)"),
        ("A -> B; B -> M_B, M_C; C -> M_A, M_B; M_B -> M_A", "P(A, C)"),
        ("A -> B, C; B, C -> D; C, D -> M_B; M_B -> M_C; M_B <-> M_C", "OR(A, C | B)"),
        ("A -> B, M_C; B, C -> M_A; C -> M_B; M_A -> M_C; M_B => M_A", "P(A, C)"),
        ("X -> Y -> S, M_Y; selection S; population Y", "joint"),
        ("X -> Y -> S, M_Y; selection S; population Y", "P(Y | X)"),
    ],
)
def test_formulas_that_need_a_rare_move(text, query):
    formula = formula_for(model := recoverable.parse(text), query)
    assert formula is not None
    try_in_random_models(model, parse_query(model, query), formula)


def test_an_implication_does_not_pass_through_an_action():
    dag = compile_model(recoverable.parse("variable A, B, C; M_A => M_B => M_C"))
    m_b, m_c = dag.nodes(["M_B"]), dag.nodes(["M_C"])
    acted = Target(m_c, do=m_b, false=m_b | m_c)
    assert settled(dag, acted).rest == acted


@pytest.mark.parametrize("query", ["P(V120)", "P(V1 | V120)"])
def test_a_long_chain_has_a_short_term_for_each_link(query):
    links = "; ".join(f"V{i} -> V{i + 1}, M_V{i + 1}" for i in range(120))
    terms = walk.terms(formula_for(recoverable.parse(links), query, 0))
    assert len(terms) == 121
    assert max(len(term.head + term.given) for term in terms) == 4


def test_an_action_on_a_blank_that_causes_nothing_changes_nothing():
    acted, plain = (
        recoverable.check(recoverable.parse(TRIAL), q) for q in ("P(Y3 | do(M_Y2=false))", "P(Y3)")
    )
    assert acted.formula == plain.formula is not None
