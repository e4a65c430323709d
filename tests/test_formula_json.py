import json

import pytest
from sympy import Symbol

from recoverable import ModelError
from recoverable.formula.from_json import MOST_NESTING, formula_from_json
from recoverable.formula.nodes import Event, Named, Term, Times
from recoverable.formula.to_json import formula_to_json
from tests.formula_parts import (
    chain_of_names,
    formula,
    number,
    plus,
    product,
    ratio,
    saved,
    summed,
    term,
    use,
)

EQUATION = {
    "solve": use("w"),
    "over": ["B"],
    "per": ["C"],
    "equals": term("A* M_A=false"),
    "witness": {"p": ["M_B=true"], "given": ["B"], "do": ["C"]},
}
EVERY_KIND = saved(
    plus(number("-1/2"), {"is": "M_A=true"}, summed("B", use("g"), use("w", M_A="false"))),
    w=ratio("B* M_B=false | M_A", number("3")),
    g=EQUATION,
)


def test_every_kind_survives_a_round_trip():
    assert formula_to_json(formula_from_json(json.loads(json.dumps(EVERY_KIND)))) == EVERY_KIND


def test_free_symbols_respect_sums_and_held_indicators():
    assert formula_from_json(EVERY_KIND).free_symbols == {Symbol("M_A"), Symbol("C")}
    assert formula(use("w", M="true"), w="A | M").free_symbols == {Symbol("A")}


def test_a_long_chain_of_definitions_needs_no_recursion():
    written = chain_of_names(1500)
    read = formula_from_json(written)
    assert formula_to_json(read) == written
    assert str(read).count("\n") == 1501


def test_the_deepest_formula_allowed_can_be_printed_and_written():
    body = term("A")
    for _ in range(MOST_NESTING - 1):
        body = product(body) if "sum" in body else summed("A", body)
    assert formula_to_json(formula(body))["body"] == body
    assert str(formula(body)).count("Σ") == MOST_NESTING // 2
    with pytest.raises(ModelError, match="nested more than 200 deep"):
        formula(product(body))


def test_one_name_cannot_have_two_meanings():
    with pytest.raises(ValueError, match="two meanings"):
        formula_to_json(Times(*(Named("w", Term([Event(name)])) for name in "AB")))


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ([], "must be an object"),
        ({}, '"body" is missing'),
        (saved({}), "no expression has the keys"),
        (saved({"p": ["A"], "gven": ["B"]}), "no expression has the keys"),
        (saved({"p": ["A"], "sum": term("A")}), "no expression has the keys"),
        (saved({"p": "A"}), "must be a list"),
        (saved({"p": [1]}), "must be text"),
        (saved({"ratio": [term("A")]}), "two parts"),
        (saved(number(0.5)), "exact fraction"),
        (saved(number("1/0")), "exact fraction"),
        (saved(number("1e999999999")), "exact fraction"),
        (saved({"is": "M_A"}), "at a value"),
        (saved(summed("A A", "A")), "twice"),
        (saved(use("w")), "does not define"),
        (saved(summed("A", "A") | {"witness": number("1")}), "one probability"),
        (saved(use("w"), w=use("v"), v=product("A", use("w"))), "uses itself"),
        (saved(EQUATION, w="A"), "only stand as a definition"),
        (saved(use("g"), w="A", g=EQUATION | {"witness": None}), '"witness" is missing'),
    ],
)
def test_malformed_formulas_get_a_clear_error(written, message):
    with pytest.raises(ModelError, match=message):
        formula_from_json(written)
