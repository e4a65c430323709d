"""Every command keeps to forced values, ties, proxies as causes and `at random`."""

import numpy as np
import pandas as pd
import pytest

from recoverable import (
    DataError,
    ModelError,
    advise,
    check,
    convert,
    draw,
    estimate,
    facts,
    falsify,
    fit,
    parse,
    report,
    simulate,
    true_answer,
)

CHART = "Lab -> Y, M_Lab; Lab* -> A -> Y"
SUBSAMPLE = "variable Called: no, yes; Y -> M_Y unless Called=yes"
AT_RANDOM = "X -> A, B; A -> B; missing A, B at random"


def chances(table, of, *given):
    return table.groupby(list(given), observed=True, dropna=False)[of].mean()


def test_simulated_rows_keep_to_forced_values_and_ties():
    model = parse("Ever=no => Smokes=no; X -> Y unless Ever=no")
    table = simulate(model, 40_000, seed=1)
    assert set(table.Smokes[table.Ever == "no"]) == {"no"} != set(table.Smokes)
    gaps = chances(table, "Y", "Ever", "X").unstack().diff(axis=1)[1].abs()
    assert gaps["no"] < 0.02 < gaps["yes"]


def test_a_proxy_shows_nothing_of_a_missing_value():
    truth = true_answer(parse(CHART), "P(A=1 | M_Lab, Lab)", seed=2)
    assert np.ptp(truth["true"]) < 1e-12 < np.ptp(truth["false"])


def test_a_stated_table_may_not_break_a_tie():
    model = parse("X -> Y unless Z=1")
    tables = {"P(Y=1 | X=0, Z=0)": 0.2, "P(Y=1 | X=1, Z=0)": 0.6, "P(Y=1 | Z=1)": 0.5}
    assert true_answer(model, "P(Y=1 | X=1, Z=0)", tables=tables).item() == pytest.approx(0.6)
    with pytest.raises(ModelError, match="varies with X where Z=1"):
        simulate(model, tables={"P(Y=1 | X=0)": 0.2, "P(Y=1 | X=1)": 0.6})


def test_the_worlds_of_a_counterexample_keep_a_skip():
    model = parse("skipped Smokes=no when Ever=no; Smokes -> M_Smokes; query P(Smokes)")
    table = simulate(model, 300, world=1, complete=True)
    assert set(table.Smokes[table.Ever == "no"]) == {"no"}
    assert not true_answer(model, world=1).equals(true_answer(model, world=2))


@pytest.mark.parametrize(
    ("text", "rows", "words"),
    [
        ("A=no => B=no", ["no yes"], "A=no with B=yes, which `A=no => B=no` rules out"),
        ("A=no => B=no; B=no => C=no; missing B", ["no - yes"], "A=no with C=yes"),
        ("missing B; A=no => M_B=true", ["no no", "no -"], "A=no with M_B=false"),
        ("A -> B unless C=never", [], "where C is never, which it never is"),
    ],
)
def test_the_reader_refuses_rows_that_break_a_rule(text, rows, words):
    rows = [[*row.split(), "no"][:3] for row in ["yes yes yes", "yes no no", *rows]]
    table = pd.DataFrame(rows, columns=list("ABC")).replace("-", None)
    with pytest.raises(DataError, match=words):
        estimate(parse(text), table, "P(A)")


@pytest.mark.parametrize(
    ("text", "label"),
    [
        (AT_RANDOM, "MAR"),
        ("A -> B; missing A; missing B given A*", "MAR"),
        (f"{AT_RANDOM}; A -> M_B", "MNAR"),
        ("A -> B; missing A; missing B given A*; M_B -> W", "MNAR"),
        ("Lab -> Y; missing Lab; Lab* -> A -> Y", "MNAR"),
    ],
)
def test_blanks_that_follow_what_was_recorded_are_mar(text, label):
    assert facts(parse(text)).mechanism.label == label


def test_facts_do_not_rest_on_the_order_of_at_random():
    for names in ("A, B", "B, A"):
        found = facts(parse(f"A -> B; missing {names} at random; C -> M_C"))
        assert {n: m.label for n, m in found.variables.items()} == {
            "A": "MAR",
            "B": "MAR",
            "C": "MNAR",
        }
        assert not found.ask("A _||_ M_B | B").holds and not found.ask("B _||_ M_A | A").holds


@pytest.mark.parametrize("names", ["A, B", "B, A"])
def test_at_random_is_mar_though_a_later_blank_is_named_first(names):
    model = parse(f"A -> B; M_A => M_B; missing {names} at random")
    assert facts(model).mechanism.label == "MAR"
    methods = advise(model, "E[B]").methods
    assert methods["multiple imputation"] == "valid" != methods["complete cases"]


def test_at_random_licenses_imputation_and_not_what_its_order_would():
    for query in ("P(A)", "P(B)"):
        advice = advise(parse(AT_RANDOM), query)
        assert advice.methods["multiple imputation"] == "valid" and "mixed model" in repr(advice)
        assert "valid" not in (advice.methods["weighting"], advice.methods["complete cases"])


def test_an_open_path_that_a_context_closes_is_no_proof_of_bias():
    methods = advise(parse(SUBSAMPLE), "P(Y | Called=yes)").methods
    assert methods["complete cases"] == "valid"


def test_no_method_is_valid_in_a_group_that_is_never_seen():
    advice = advise(parse("G -> Y; G=1 => M_Y=true"), "P(Y | G=1)")
    assert "valid" not in advice.methods.values()


def test_check_and_advice_name_a_shadow_variable():
    assert "is a shadow variable" in check(parse("Z -> Y -> M_Y"), "P(Y)")._repr_html_()
    assert "Z is a shadow variable" in repr(advise(parse("Z -> Y -> M_Y"), "P(Y)"))
    assert "shadow" not in repr(advise(parse("Z -> Y -> M_Y; Z -> M_Y"), "P(Y)"))


def test_falsify_tests_a_tie_within_its_context():
    tied = parse("X -> Y unless Z=1")
    honest, broken = simulate(tied, 3000, 1), simulate(parse("X, Z -> Y"), 3000, 1)
    for table, is_rejected in ((honest, False), (broken, True)):
        found = {each.statement: each.rejected for each in falsify(tied, table).findings}
        assert found["X ⟂ Y | Z=1"] == is_rejected


def test_falsify_accepts_at_random_in_the_other_order():
    table = simulate(parse("A -> B; missing B, A at random"), 20_000, 3)
    assert falsify(parse("A -> B; missing A; missing B given A"), table).rejected
    assert not falsify(parse("A -> B; missing A, B at random"), table).rejected


def test_fit_pools_tied_rows_and_counts_them_once():
    model = parse(SUBSAMPLE)
    table = simulate(model, 20_000, 4)
    found = fit({"tied": model, "plain": parse("Y, Called -> M_Y")}, table).set_index("file")
    assert found.parameters.to_dict() == {"tied": 5, "plain": 6} and found.dimension["tied"] == 5
    tables = found.tables["tied"]
    assert np.ptp(tables["M_Y"].xs("yes", level="Called")["true"]) < 1e-9
    truth = true_answer(model, "P(Y=1)", 4).item()
    assert tables["Y"]["1"].item() == pytest.approx(truth, abs=0.015)
    with pytest.raises(ModelError, match="use the method em"):
        fit(model, table, "available")


def test_fit_keeps_a_forced_value_behind_blanks():
    model = parse("A=1 => B=1; missing A, B")
    found = fit(model, simulate(model, 500, 1))
    assert found.tables[0]["B"].loc["1", "1"] == 1 and found.parameters[0] == 4


def test_bounds_narrow_under_a_tie_and_hold_the_truth():
    text = "variable Z, Y: 0, 1; Z -> Y; Y -> M_Y{}; query P(Y=1)"
    tied, plain = parse(text.format(" unless Z=1")), parse(text.format("; Z -> M_Y"))
    table = simulate(tied, 50_000, 5)
    narrow, wide = (estimate(model, table).iloc[0] for model in (tied, plain))
    assert narrow.bound_low - 0.01 < true_answer(tied, seed=5).item() < narrow.bound_high + 0.01
    assert narrow.bound_high - narrow.bound_low < 0.9 * (wide.bound_high - wide.bound_low)


def test_the_report_says_each_context_in_words():
    model = parse(f"{CHART}; G=1 => Y=1; X -> Y unless A=0; missing X at random; query P(A)")
    page = report(model).html
    for words in ("Wherever G is 1, Y is 1", "Where A is 0, X has no", "only as it was recorded"):
        assert words in page


@pytest.mark.parametrize("text", [CHART, AT_RANDOM, "G=1 => Y=1", "X -> Y unless Z=1"])
def test_dosearch_is_refused_what_it_cannot_hold(text):
    with pytest.raises(ModelError, match="dosearch"):
        convert(parse(text), "dosearch")


def test_dosearch_labels_are_written_and_read_back():
    model = parse(
        "variable Z: no, yes; latent U; X -> Y unless Z=no; U -> X unless Z=yes; U -> Y; W -> X; "
        "query P(Y | do(X))"
    )
    script = convert(model, "dosearch")
    assert "U -> X : Z = 1; I_X = 1" in script and "P(Y | X, I_X = 1)" in script
    again = parse(script)
    assert set(again.ties) == set(model.ties) and again.queries == model.queries
    assert set(again.graph.edges) == set(model.graph.edges) and again.latents == ("U",)


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        ("x -> y : z = 1, w = 0", "cannot use the label z = 1, w = 0"),
        ("x -> y : z = 1\n I_x -> x\n w -> x", "I_x does not cut the edge from w to x"),
        ("x -> y : I_x = 1\n I_x -> x", "I_x does more than set x"),
    ],
)
def test_a_label_that_is_not_one_context_is_named(graph, words):
    with pytest.raises(ModelError, match=words):
        parse(f'dosearch("P(x, y, z, w)", "P(y | x)", "{graph}")')


def test_a_drawing_shows_each_context_on_its_edge_and_reads_back():
    model = parse(f"{CHART}; G=no => A=none; X -> Y unless G=yes")
    drawing = draw(model, blame=False)
    for words in ("unless G=yes", "if no, then none", "as it was recorded"):
        assert words in drawing.svg and words[-3:] in drawing.tikz
    again = parse(drawing.dot)
    assert (set(again.ties), again.rules) == (set(model.ties), model.rules)
    assert set(again.graph.edges) == set(model.graph.edges)


def test_at_random_is_drawn_as_one_note():
    svg = draw(parse(AT_RANDOM), blame=False).svg
    assert "missing at random" in svg and svg.count('class="edge') == 3
    assert draw(parse(AT_RANDOM), blame=False, abridge=False).svg.count('class="edge') == 7
