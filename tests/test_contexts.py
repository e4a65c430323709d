"""Forced values, ties, proxies as causes and `at random`: the proofs, both ways."""

from dataclasses import replace

import pytest

from recoverable import ModelError, check, convert, parse
from recoverable.kernel.claims import check_claim
from recoverable.kernel.errors import Refused
from recoverable.language.writer import to_text
from recoverable.model.edit import fully_observed, with_edges, without_edges

SKIP = "skipped Smokes=no when Ever=no; "
EDGES = "Ever -> Smokes, M_Smokes; "


@pytest.mark.parametrize(
    ("rest", "query"),
    [
        ("Smokes -> M_Smokes", "P(Smokes | Ever=no)"),
        ("Smokes -> M_Smokes", "P(Smokes)"),
        ("Ever, Smokes -> Cough", "P(Cough | do(Smokes=yes))"),
        ("Ever, Smokes -> Cough", "P(Cough | do(Smokes))"),
        ("Ever, Smokes -> Cough", "OR(Smokes, Ever)"),
    ],
)
def test_evidence_for_the_edges_alone_is_refused_under_a_skip(rest, query):
    answer = check(parse(EDGES + rest), query)
    check_claim(answer)
    with pytest.raises(Refused):
        check_claim(replace(answer, model=parse(SKIP + rest)))


@pytest.mark.parametrize(
    "query",
    ["P(Cough | do(Smokes=no))", "P(Cough | Ever, Smokes)", "joint", "P(Cough | do(Ever))"],
)
def test_a_formula_that_uses_no_empty_stratum_stays(query):
    assert check(parse(SKIP + "Ever, Smokes -> Cough"), query).verdict == "recoverable"


def meaning(model):
    return set(model.graph.edges), set(model.rules), set(model.ties)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("missing X; X* -> Y", "X -> Y unless M_X=true"),
        ("missing Y given X*, W", "W -> M_Y; M_Y <- X*; variable Y"),
        ("missing A, B; M_A=true => M_B=true", "missing A, B; M_A => M_B"),
        ("skipped V=0 when G=0", "G=0 => V=0; G -> M_V"),
        ("variable W; missing A, B at random", "missing A given W; missing B given W, A*"),
        ("missing A, B at random; A -> M_B", "missing A; missing B given A, M_A"),
        ("missing A, B at random; M_A -> W", "missing A; missing B given A*, W; M_A -> W"),
        ("missing A, B at random; M_B -> A", "missing A, B; M_B -> A"),
        (
            "missing A, B as M_v; missing A, B, C at random",
            "missing A, B as M_v; missing C given A*, B*",
        ),
        ("timeline X -> Y -> W; X -> W unless Y=0", "X -> Y; X -> W unless Y=0"),
        ("dropout A, B; A* -> M_B", "missing A, B; M_A => M_B; A* -> M_B"),
        ("at -> unless unless random=at", '"at" -> "unless" unless "random"="at"'),
        ("skipped V=0 when G=0; missing G, V at random", "G=0 => V=0; missing V given G*"),
        ("skipped V=0 when G=0; missing G, V at random; G -> M_V", "G=0 => V=0; G, M_G -> M_V"),
    ],
)
def test_a_statement_means_its_edges_rules_and_ties(text, same):
    model = parse(text)
    assert meaning(model) == meaning(parse(same))
    copies = [parse(to_text(model)), with_edges(model)]
    copies.append(parse(convert(model, "dagitty")))
    for copy in copies:
        assert meaning(copy) == meaning(model)
        assert [each.names for each in copy.at_random] == [each.names for each in model.at_random]


@pytest.mark.parametrize(
    ("edit", "same"),
    [
        (lambda m: with_edges(m, [("A", "M_B")]), "missing A, B at random; A -> M_B; W=0 => A=0"),
        (lambda m: fully_observed(m, ["B"]), "missing A at random; variable B; W=0 => A=0"),
        (lambda m: without_edges(m, [("W", "A")]), "missing A, B at random; variable W"),
        (lambda m: without_edges(m, [("W", "M_B")]), "W=0 => A=0; W -> M_A; missing B given A*"),
    ],
)
def test_an_edit_keeps_what_still_holds(edit, same):
    edited = edit(parse("missing A, B at random; W=0 => A=0"))
    assert meaning(edited) == meaning(parse(same)) == meaning(parse(to_text(edited)))


def test_rules_whose_conditions_exclude_each_other_agree_until_do_joins_them():
    model = parse("A=0 => B=0, V=0; B=1 => V=1")
    assert check(model, "P(V | do(B=0))").query.do == ("B",)
    with pytest.raises(ModelError, match="under this do"):
        check(model, "P(V | do(B))")
