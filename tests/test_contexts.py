"""Forced values, ties, proxies as causes and `at random`: the proofs, both ways."""

import json
from dataclasses import replace

import pytest

from recoverable import Answer, ModelError, check, convert, parse, verify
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


@pytest.mark.parametrize(
    "text",
    [
        "missing A, B at random; M_B -> M_A",
        "timeline C -> D; missing C, A, B at random; A -> D; B -> C; M_A -> M_B; M_B -> M_C",
        "dropout A, B; missing B, A at random",
    ],
)
def test_an_edge_that_at_random_did_not_make_is_written(text):
    assert meaning(parse(to_text(parse(text)))) == meaning(parse(text))


YES, NO = "recoverable", "not recoverable"
COUGH = SKIP + "Ever, Smokes -> Cough"
LEFT = "timeline Arm, Y0 -> Y1 -> Y2; dropout Y1, Y2 given Arm, Y0; M_Y1 -> Y2"
CLOSED = "A=1 => C=1; A -> M_A unless C=1"
EITHER = "latent L; X -> Y unless A=1; L -> X unless A=0; L -> Y"


@pytest.mark.parametrize(
    ("text", "query", "verdict"),
    [
        (SKIP + "Smokes -> M_Smokes", "P(Smokes | Ever=no)", YES),
        (SKIP + "Smokes -> M_Smokes", "P(Smokes)", NO),
        (COUGH, "P(Cough | do(Smokes=yes))", NO),
        ("X, M_X -> Y; missing Y given X, Y, M_X", "P(Y | X)", NO),
        ("X1 -> X2 -> M_X1; X1* -> M_X2", "full", YES),
        ("X1 -> X2 -> M_X1; X1, M_X1 -> M_X2", "joint", NO),
        ("Lab -> Y, M_Lab; Lab* -> A -> Y", "P(Y | do(A))", YES),
        ("Lab -> Y, M_Lab; Lab* -> A -> Y", "P(Y | do(A), Lab)", YES),
        (LEFT, "E[Y2 | do(Arm, M_Y1=false)]", YES),
        (LEFT, "E[Y2 | do(Arm, M_Y1=true)]", NO),
        ("dropout A, B, C", "P(M_C | do(M_B=false), M_A)", YES),
        ("Y1 -> Y2; dropout Y1, Y2", "P(M_Y1 | Y1, M_Y2=true)", YES),
        ("variable A, C; B -> M_C; M_A => M_C; selection S given M_C", "P(B)", YES),
        ("variable A; C -> M_A, M_B; B -> M_A; M_A => M_C; M_C -> M_B", "P(B)", YES),
        ("Y -> M_Y unless F=yes", "P(Y)", YES),
        ("Y -> F; Y -> M_Y unless F=yes", "P(Y)", NO),
        ("Y -> F; Y -> M_Y unless F=yes", "P(Y | F=yes)", YES),
        ("Y -> F; Y -> M_Y unless F=yes", "P(Y | F=no)", NO),
        ("X -> Y; X, Y -> F; X -> M_Y; Y -> M_Y unless F=1", "OR(Y, X | F=1)", YES),
        (f"variable A, C: 0, 1; {CLOSED}", "P(A)", YES),
        (CLOSED, "P(A)", NO),
        (f"variable A: 0, 1; {EITHER}", "P(Y | do(X))", YES),
        (f"variable A: 0, 1, 2; {EITHER}", "P(Y | do(X))", NO),
    ],
)
def test_verdicts_under_contexts_are_proved_both_ways(text, query, verdict):
    answer = check(parse(text), query)
    assert answer.verdict == verdict
    assert verify(json.loads(json.dumps(answer.to_dict()))).ok


NEVER_SEEN = "missing A; B=0 => M_A=true; B=1 => M_A=true"
SPLIT_FORM = "X -> Y; Site=a => M_X=true; Site=b => M_Y=true"


@pytest.mark.parametrize(
    ("text", "query", "three"),
    [(NEVER_SEEN, "P(A)", "B: 0, 1, 2"), (SPLIT_FORM, "P(Y | X)", "Site: a, b, c")],
)
def test_no_formula_relies_on_a_level_that_nothing_names(text, query, three):
    answer, declared = (check(parse(one), query) for one in (text, f"variable {three}; {text}"))
    assert (answer.verdict, declared.verdict) == (NO, YES)
    assert "If it has more, declare them all" in answer.note and verify(answer.to_dict()).ok
    assert not verify(declared.to_dict() | {"model": text}).ok


def test_a_proof_under_ties_that_switch_each_other_off_survives_saving():
    model = parse("variable A: 0, 1; A -> B unless M_A=true; M_A -> B unless A=0")
    assert verify(check(model, "P(B | do(A=0))").to_dict()).ok


def test_a_query_may_name_the_further_level():
    assert check(parse(NEVER_SEEN), "P(A | B=2)").verdict == YES


def test_a_world_in_which_a_context_always_holds_is_refused():
    def world(*row):
        return {
            "B": {"parents": [], "rows": [["1"]]},
            "A": {"parents": [], "rows": [list(row)]},
            "M_A": {"parents": ["B"], "rows": [["0", "1"]]},
        }

    saved = check(parse("missing A; B=0 => M_A=true"), "P(A)").to_dict()
    worlds = [world("1/2", "1/2"), world("1/3", "2/3")]
    forged = {"at": {"A": 0}, "levels": {"B": ["0"]}, "worlds": worlds}
    found = verify(saved | {"verdict": NO, "formula": None, "counterexample": forged})
    assert (saved["verdict"], found.reason) == (YES, "B has only one level")


def test_a_range_that_a_rule_empties_is_not_refuted():
    assert check(parse("Y -> M_Y; G=0 => H=0"), "P(Y=1, H > 0 | G=0)").verdict != NO


@pytest.mark.parametrize(
    ("text", "query"),
    [
        (SKIP + "Smokes -> M_Smokes", "P(Smokes | Ever=No)"),
        ("G -> Y; Y -> M_Y unless G=1", "P(Y | G=1.0)"),
        ("G=0 => Y=0; G=0.0 => Y=1", "P(Y)"),
    ],
)
def test_two_spellings_of_a_level_are_refused(text, query):
    with pytest.raises(ModelError, match="looks like"):
        check(parse(text), query)


def test_declared_levels_may_differ_only_in_case():
    model = parse("variable G: AA, Aa; G -> Y; Y -> M_Y unless G=AA")
    assert [check(model, f"P(Y | G={g})").verdict for g in ("AA", "Aa")] == [YES, NO]


def test_a_zero_may_take_cases_to_show():
    rules = "A=0 => B=1; A=1 => B=1; B=1 => M_B=true"
    answer = check(parse(f"variable A: 0, 1; missing A; {rules}"), "full")
    facts = [fact for step in answer.derivation for fact in step.facts]
    assert any("nobody has" in str(fact) for fact in facts)
    assert all(fact.holds() for fact in facts)


def test_the_model_may_state_the_answer():
    answer = check(parse(SKIP + "Smokes -> M_Smokes"), "P(Smokes | Ever=no)")
    assert answer.to_text() == "P(Smokes | Ever=no) = 1{Smokes=no}"


def test_had_nobody_left_is_the_g_formula():
    assert check(parse(LEFT), "P(Y2 | do(Arm, M_Y1=false))").to_text().partition(" = ")[2] == (
        "Σ_{Y0, Y1} P(Y2* | Arm, Y0, Y1*, M_Y2=false) P(Y1* | Arm, Y0, M_Y1=false) P(Y0)"
    )


def test_an_odds_ratio_with_an_empty_cell_does_not_exist():
    with pytest.raises(ModelError, match="does not exist"):
        check(parse(COUGH), "OR(Smokes, Ever)")


def test_levels_called_true_and_false_survive_saving():
    answer = check(parse("variable F: false, true; Y -> M_Y unless F=true"), "P(Y)")
    assert Answer.from_dict(answer.to_dict()).formula == answer.formula is not None


@pytest.mark.parametrize(
    ("text", "query", "version"),
    [
        (COUGH, "P(Cough | Ever)", 1),
        (SKIP + "Smokes -> M_Smokes", "P(Smokes | Ever=no)", 2),
        (LEFT, "P(Y1)", 1),
        (LEFT, "P(Y2 | do(M_Y1=false))", 2),
        ("Y -> M_Y unless F=yes", "P(F)", 2),
    ],
)
def test_an_answer_is_in_version_1_unless_it_needs_more(text, query, version):
    assert check(parse(text), query).to_dict()["version"] == version


NAMES = [f"Y{visit}" for visit in range(60)]
FORWARD, BACKWARD = ", ".join(NAMES), ", ".join(NAMES[::-1])


@pytest.mark.parametrize(
    "blanks",
    [
        f"missing {FORWARD} at random",
        f"missing {BACKWARD} at random",
        f"missing {BACKWARD} at random; skipped Y1=0, Y2=0 when Y0=0",
        f"missing {FORWARD} at random; dropout {', '.join(NAMES[30:])}; skipped Y1=0 when Y0=0",
    ],
    ids=["in order", "against time", "with skips", "with dropout"],
)
def test_the_joint_of_a_long_list_at_random_is_recoverable(blanks):
    assert check(parse(f"timeline W -> {' -> '.join(NAMES)}; {blanks}"), "joint").verdict == YES


def test_the_permutation_model_of_six_is_recoverable():
    names = NAMES[:6]
    lines = [f"timeline {' -> '.join(names)}"]
    for place, name in enumerate(names):
        causes = [f"{earlier}*" for earlier in names[:place]] + names[place + 1 :]
        lines.append(f"missing {name} given {', '.join(causes)}")
    assert check(parse("\n".join(lines)), "joint").verdict == YES


def test_a_chart_of_many_values_takes_one_sum():
    labs = NAMES[:12]
    lines = [f"{lab} -> Z, M_{lab}; {lab}* -> A" for lab in labs]
    formula = check(parse("\n".join([*lines, "A -> Z"])), "P(Z | do(A))").formula
    assert [event.name for event in formula.over] == [f"{lab}*" for lab in labs]
