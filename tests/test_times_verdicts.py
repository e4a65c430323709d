"""Censored times and ranges: the language, the verdicts, and the commands that need no data."""

import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import recoverable
from recoverable import ModelError, check, parse
from recoverable.commands.simulate.build import choose_network
from recoverable.formula.nodes import Event, ProductLimit, Term
from recoverable.kernel.claims import check_claim
from recoverable.kernel.errors import Refused
from recoverable.kernel.product_limit import factors
from recoverable.language.parse import parse_query
from recoverable.language.writer import edited_text
from recoverable.model.censoring import true_time
from recoverable.tables.network import margin

LOST = "censored T when Status=0"
COHORT = f"Age -> X; Age, X -> A, T; A -> T; {LOST} given Age, A"


@pytest.mark.parametrize(
    ("model", "query", "verdict"),
    [
        (LOST, "P(T <= 5)", "recoverable"),
        (f"{COHORT}; missing X given T*", "P(T <= 5, Status=2 | do(A))", "recoverable"),
        (f"{COHORT}; missing X at random", "median[T | do(A), Age >= 65]", "recoverable"),
        (f"A -> L -> T; {LOST} given L", "E[min(T, 5) | do(A)]", "recoverable"),
        (f"X -> T; {LOST} given T", "P(X)", "recoverable"),
        (f"{LOST} given T", "P(T <= 5)", "not recoverable"),
        (f"X -> T; {LOST} given T", "P(X | T <= 5)", None),
        (f"{LOST}; T <-> M_T", "quantile[T, 0.25]", "not recoverable"),
        (f"{COHORT}; A <-> T", "P(T | do(A))", "not recoverable"),
        (f"{COHORT}; missing X given X", "P(T <= 5 | do(A))", "not recoverable"),
        ("X -> Y; missing Y given X", "P(Y > 2 | X >= 1, X < 5)", "recoverable"),
        ("X -> Y; missing X given X", "E[Y | X = 1]", "recoverable"),
        ("X -> Y; missing X given X", "E[Y | X > 1]", None),
        ("X -> Y; missing Y given Y", "median[Y | X > 1]", "not recoverable"),
    ],
)
def test_verdict(model, query, verdict):
    """None marks a query that the complete rows would answer wrongly, and so must be no yes."""
    answer = check(parse(model), query, timeout=60 if verdict else 0.3)
    if verdict is None:
        assert answer.verdict != "recoverable"
    else:
        assert answer.verdict == verdict
        assert recoverable.verify(answer.to_dict()).ok


@pytest.mark.parametrize("query", ["P(T <= 0)", "P(T >= 0)", "P(X | T <= 0)"])
def test_no_loss_hides_an_event_at_the_start(query):
    answer = check(parse(f"X -> T; {LOST} given T"), query, timeout=0.2)
    assert answer.verdict != "not recoverable"
    assert "T*" not in answer.note


def test_the_derivation_names_the_rule_and_its_separation():
    answer = check(parse(f"{COHORT}; missing X given Age, T*"), "P(T <= 5 | do(A))")
    steps = answer.derivation
    (step,) = [step for step in steps if step.rule == "product limit"]
    assert step.fact == "T ⟂ M_T | Age, X, A"
    assert all(fact.holds() for step in steps for fact in step.facts)
    for step in [step for step in steps if step.rule == "repeat"]:
        assert steps[step.facts[0].first - 1].before == step.before


def test_the_kernel_refuses_a_plain_curve_under_dependent_loss():
    answer = check(parse(f"Age -> T; {LOST} given Age"), "P(T <= 5)")
    recorded = Term([Event("T", proxy=True)])
    for formula in (ProductLimit(recorded, Event("T")), recorded, Term([Event("T")])):
        with pytest.raises(Refused):
            check_claim(replace(answer, formula=formula))


def test_the_product_limit_is_licensed_only_where_it_is_right():
    rng, licensed = random.Random(0), 0
    for seed in range(40):
        nodes = rng.sample(["U", "X", "Z", "T", "M_T"], 5)
        edges = [f"{a} -> {b}" for a, b in combinations(nodes, 2) if rng.random() < 0.4]
        model = parse("; ".join(["variable X, Z; latent U", LOST, *edges]))
        query = parse_query(model, "P(T)")
        tables = choose_network(model, [query], seed=seed).network.tables
        for over in [(), ("X",), ("Z",), ("X", "Z")]:
            if factors(model, query, "T", over):
                names = (*over, "T", "Status")
                seen = margin(tables, names).along(names)
                at_risk = seen.sum(-1)[..., ::-1].cumsum(-1)[..., ::-1]
                left = np.cumprod(1 - seen[..., 1] / at_risk, -1) * at_risk[..., :1]
                truth = 1 - margin(tables, [true_time("T")]).cells.cumsum()
                assert left.reshape(-1, len(truth)).sum(0) == pytest.approx(truth, abs=1e-9)
                licensed += 1
    assert 20 < licensed < 140


@pytest.mark.parametrize(
    ("model", "query", "message"),
    [
        (f"{LOST}; Status -> X", "P(X)", "is the status of T"),
        (f"{LOST}; M_T => M_X; missing X", "P(X)", "plain edges alone"),
        (LOST, "P(T=5)", "takes one comparison"),
        (LOST, "P(M_T)", "time of loss"),
        (LOST, "P(T <= 5, Status=0)", "marks the censoring"),
        (LOST, "P(T > 5, Status=1)", "names the cause"),
        (f"{LOST}; T -> Y", "P(Y | do(T))", "cannot set"),
        ("X -> Y", "E[min(Y, 5)]", "is for a censored time"),
        ("X -> Y", "quantile[Y, 90]", "between 0 and 1"),
        ("X -> Y", "P(Y | X > 5, X < 2)", "make no range"),
        ("X -> Y", "P(Y | do(X > 5))", "takes no range"),
        ("variable X: a, b; X -> Y", "P(Y | X > 5)", "not numbers"),
    ],
)
def test_error(model, query, message):
    with pytest.raises(ModelError, match=message):
        parse_query(parse(model), query)


@pytest.mark.parametrize(
    "text",
    [
        "P(T <= 5, Status=2 | do(A=1))",
        "E[min(T, 2.5) | Age >= 40, Age < 60]",
        "median[T | do(A)]",
        "quantile[X, 0.9 | Age > -1]",
    ],
)
def test_models_and_queries_are_written_as_they_are_read(text):
    model = parse(f"{COHORT}; missing X at random; query {text}")
    assert edited_text(model, model.queries[0]) == text
    for form in ("mg", "dagitty"):
        again = parse(recoverable.convert(model, form))
        assert (again.censored, again.queries) == (model.censored, model.queries)
        assert set(again.graph.edges) == set(model.graph.edges)


def test_the_new_words_are_still_names():
    model = parse("censored, median -> min, quantile; query E[min | median]")
    assert model.queries[0].of == ("min",)


@pytest.mark.parametrize(
    ("model", "kaplan_meier", "cox"),
    [
        (f"A -> T; {LOST} given A", "valid", "valid"),
        (f"A, X -> T; {LOST}; missing X given T*", "valid", "valid"),
        (f"A, Age -> T; {LOST} given Age", "not valid", "valid"),
        (f"{COHORT}; missing X given X", "not valid", "valid"),
        (f"{COHORT}; missing X given T*", "not valid", "not valid"),
        (f"A -> L -> T; {LOST} given L", "not valid", "not valid"),
    ],
)
def test_advice_on_the_usual_analyses(model, kaplan_meier, cox):
    advice = recoverable.advise(parse(model), "P(T <= 5 | do(A))")
    assert advice.methods == {"Kaplan-Meier": kaplan_meier, "Cox's model": cox}


def test_simulated_rows_are_the_true_times_cut_short():
    model = parse(f"{COHORT}; query P(T <= 4, Status=2 | A=1)")
    seen, whole = (recoverable.simulate(model, 20_000, complete=c) for c in (False, True))
    is_lost = seen.Status == 0
    assert (seen["T"][is_lost] < whole["T"][is_lost]).all()
    assert seen[~is_lost].equals(whole[~is_lost])
    treated = whole[whole.A == 1]
    share = ((treated["T"] <= 4) & (treated.Status == 2)).mean()
    assert recoverable.true_answer(model).item() == pytest.approx(share, abs=0.02)


def test_the_worlds_of_informative_loss_record_the_same():
    model = parse(f"{LOST} given T; query P(T <= 1)")
    first, second = (recoverable.simulate(model, 20_000, world=w).value_counts() for w in (1, 2))
    assert (first - second).abs().max() < 400
    first, second = (recoverable.true_answer(model, world=w).item() for w in (1, 2))
    assert abs(first - second) > 0.1


def test_advice_on_informative_loss_blames_it_and_promises_no_shadow():
    model = parse(f"A, X -> T; {LOST} given T; missing X given T*")
    text = repr(recoverable.advise(model, "P(T <= 5 | do(A))"))
    assert "M_X is open" not in text
    assert "shadow" not in text
