"""Each of the kernel's refusals, with evidence that earns it."""

import ast
import traceback
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest

import recoverable
from recoverable.commands.verify import trials
from recoverable.kernel import claims, context_proof, integers, reading
from recoverable.kernel.errors import Refused
from recoverable.kernel.saved import claim_from_json
from recoverable.tables.order import Merge
from tests.formula_parts import number, plus, product, ratio, saved, summed, term, use
from tests.saved_answers import RECOVERED, REFUTED, SECOND, changed, table


def claimed(body, model=RECOVERED["model"], query="P(Y)", **definitions):
    return RECOVERED | {"model": model, "query": query, "formula": saved(body, **definitions)}


def weighted(body=None, query="P(Z)", more="", **changes):
    """A true use of a solution, until it is changed."""
    witness = ratio(number("1"), "M_Y=false | Y")
    weight = {"solve": term("Y* Z M_Y=false"), "over": ["Y"], "equals": term("Z")}
    body = body or summed("Y", "Y* Z M_Y=false", use("g"))
    return claimed(
        body, f"Z -> Y -> M_Y; Y -> W; {more}", query, g=weight | {"witness": witness} | changes
    )


def too_dense():
    """Worlds on a grid of latents, each of three levels."""
    side, world, row = 14, {}, "1/3 1/3 1/3"
    for i in range(side):
        for j in range(side):
            above = [f"U{a}_{b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
            world[f"U{i}_{j}"] = table(" ".join(above), *[row] * 3 ** len(above))
    lines = [f"latent {', '.join(world)}"]
    world["Y"] = table(f"U{side - 1}_{side - 1}", row, row, row)
    lines += [f"{parent} -> {node}" for node in world for parent in world[node]["parents"]]
    return REFUTED | {
        "model": "\n".join(lines),
        "counterexample": {"at": {}, "worlds": [world] * 2},
    }


def refuted(model, query, first, second, **at):
    return REFUTED | {
        "model": model,
        "query": query,
        "counterexample": {"at": at, "worlds": [first, second]},
    }


def without_return(query="P(B)", at=None, **tables):
    """B decides who misses A, and so who misses B. A table of None is left out."""
    worlds = [
        {"B": table("", "1/2 1/2"), "M_A": table("B", "1/2 1/2", "1/2 1/2")},
        {"B": table("", "1/3 2/3"), "M_A": table("B", "3/4 1/4", "3/8 5/8")},
    ]
    tables = {"M_B": table("M_A", "1/2 1/2", "0 1")} | tables
    worlds = [{node: t for node, t in (world | tables).items() if t} for world in worlds]
    return refuted(f"{NO_RETURN}; B -> M_A", query, *worlds, **at or {})


def charted(over="Lab*", body=("Y | A Lab*", "Lab*"), witness="Y Lab*", model="Lab* -> A"):
    """A true adjustment for the chart, until it is changed."""
    total = summed(over, *body) | ({"witness": term(witness) | {"do": ["A"]}} if witness else {})
    return claimed(total, f"Lab -> Y, M_Lab; A -> Y; {model}", "P(Y | do(A))")


def followed(body, query="P(Y)"):
    return claimed(body, "latent U; U -> F; Y -> M_Y unless F=1", query)


THREE_WAYS = "variable G: a, b, c; G=a => A=0; G=b => B=0; G=c => C=0; A, B, C -> Y"


def forced(query="P(Y)", levels="variable G, V: 0, 1"):
    half = "1/2 1/2"
    world = {"G": table("", half), "V": table("G", "0 1", half), "Y": table("V", half, half)}
    return refuted(f"{levels}; G=0 => V=1; V -> Y", query, world, world, Y=1, V=1)


def volunteers(more="", query="P(X)", chosen="3/4 1/4", edge=None):
    first = {"X": table("", "1/2 1/2"), "S": table("X", "1/2 1/2", "1/2 1/2")}
    second = {"X": table("", "1/3 2/3"), "S": table("X", "1/2 1/2", chosen)}
    return refuted(f"{edge or SELECTED}; {more}", query, first, second, X=1)


def in_a_trial(**own):
    """The trial differs in Age, and so cannot show its law."""
    first, second = ({"Age": table("", row), "Y": table("", "1/2 1/2")} for row in AGES)
    answer = refuted(TRANSPORT, "P(Age)", first, second)
    answer["counterexample"]["own"] = [own, own]
    return answer


AGES = ("1/2 1/2", "1/3 2/3")
TRANSPORT = "Age, Drug -> Y; source trial: P(Age, Y | do(Drug)) differs in Age"
IN_TRIAL = {"source": "trial", "do": ["Drug"]}
NO_RETURN = "variable A, B; M_A => M_B"
SELECTED = "X -> Y, S; selection S"
STANDARDISED = summed("X", "Y | X S=true", "X")
OTHER_CLAIMS = [
    (["model"], "X -> Y; X, Y -> M_Y", "the graph does not"),
    (["query"], "P(Y | X)", "does not make"),
    (["verdict"], "not recoverable", "no counterexample"),
    (["verdict"], "undecided", "nothing to verify"),
    (["formula"], None, "no formula"),
    (["counterexample"], REFUTED["counterexample"], "both"),
]
OTHER_WORLDS = [
    ((*SECOND, "M_Y", "rows", 0), ["1/2", "1/2"], "different observed data"),
    ((*SECOND, "M_Y", "rows", 0), ["1/2", "1/3"], "not a distribution"),
    ((*SECOND, "M_Y", "rows", 0), ["3/2", "-1/2"], "not a distribution"),
    ((*SECOND, "M_Y", "rows", 0), ["1", "0"], "not strictly positive"),
    ((*SECOND, "M_Y", "rows", 1), ["1"], "wrong shape"),
    ((*SECOND, "M_Y", "rows"), [], "empty"),
    ((*SECOND, "M_Y", "parents"), [], "wrong shape"),
    ((*SECOND, "M_Y", "parents"), ["Y", "Y"], "twice"),
    ((*SECOND, "Y", "parents"), ["X"], "no table for it"),
    ((*SECOND, "M_Y"), table("", "1/3 1/3 1/3"), "its 2 levels"),
    ((*SECOND, "Q"), table("", "1"), "not in the model"),
    ((*SECOND, "X"), table("", "1/2 1/2"), "differ in their variables"),
    (SECOND, REFUTED["counterexample"]["worlds"][0], "agree"),
    (("counterexample", "worlds"), [{}, {}], "agree"),
    (("counterexample", "at", "Y"), 3, "no level number 3"),
    (("counterexample", "at", "Y"), -1, "no level number -1"),
    (["model"], "X -> Y; missing Y", "edge Y -> M_Y"),
    (["model"], "variable Y: 0, 1; Y -> M_Y", "its 2 levels"),
    (["query"], "P(Y=1)", "not compared at"),
    (["query"], "P(X)", "agree"),
    (["query"], "P(Y | M_Y=false)", "agree"),
    (["query"], "E[Y]", "agree"),
]


def limit(recorded):
    return {"limit": term(recorded), "of": "T"}


LOST = "X -> T; censored T when S=0 given X"

SEVEN_OPEN = "X -> Y; " + "; ".join(f"{g}=0 => {g}0=0; {g}=1 => {g}1=0" for g in "ABCDEFG")
NO_OTHER_LEVEL = REFUTED | {
    "model": "variable Y",
    "counterexample": {"at": {}, "worlds": [{"Y": table("", "1")}] * 2},
}
REFUSALS = [
    (claimed(limit("T*"), LOST, "P(T)"), "does not separate"),
    (claimed("T* | X", LOST, "P(T | X)"), "only a product limit"),
    (claimed(limit("T | X"), LOST, "P(T | X)"), "do not show the true time"),
    (claimed(product(limit("T* | X"), "X"), LOST, "P(T | X)"), "a factor too many"),
    (claimed(summed("X", limit("T* | X")), LOST, "P(T | X)"), "over other variables"),
    (claimed(product(limit("T* | X"), "X"), LOST, "P(X | T)"), "joint over its sum"),
    (claimed(limit("T*"), f"{LOST}; censored U when V=0", "P(T, U)"), "one censored time"),
    (REFUTED | {"query": "median[Y]"}, "the levels of Y are fixed"),
    (REFUTED | {"model": "censored Y when S=0 given Y", "query": "P(Y <= 0)"}, "no loss comes"),
    (in_a_trial(), "different observed data in trial"),
    (in_a_trial(cohort={}), "not a source"),
    (in_a_trial(trial={"Y": table("", "1/2 1/2")}), "cannot have a table of its own"),
    (in_a_trial(trial={"Age": table("", "1/3 1/3 1/3")}), "other levels"),
    (claimed(term("Y") | IN_TRIAL, TRANSPORT, "P(Y | do(Drug))"), "does not make"),
    (claimed(term("Y | Age Drug"), TRANSPORT, "P(Y | Age, Drug)"), "do not show"),
    (claimed(term("Y | Age") | IN_TRIAL | {"do": []}, TRANSPORT, "P(Y | Age)"), "do not show"),
    *[(changed(RECOVERED, path, value), reason) for path, value, reason in OTHER_CLAIMS],
    *[(changed(REFUTED, path, value), reason) for path, value, reason in OTHER_WORLDS],
    (
        REFUTED
        | {"model": "Y -> M_Y", "query": "P(Y=c)"}
        | {"counterexample": REFUTED["counterexample"] | {"levels": {"Y": ["a", "b", "d"]}}},
        "no level c",
    ),
    (too_dense(), "too densely"),
    (claimed("Y"), "do not show P(Y)"),
    (claimed("X*"), "do not show P(X*)"),
    (claimed("Y* | X"), "do not show P(Y* | X)"),
    (claimed("Y* | M_Y=true"), "do not show"),
    (claimed("M_Y=false | Y*"), "do not show"),
    (claimed(term("Y") | {"do": ["X"]}, "X -> Y", "P(Y | do(X))"), "do not show"),
    (claimed("U", "latent U; U -> Y"), "do not show"),
    (claimed("Q"), "which the model lacks"),
    (claimed("X | X"), "stands twice"),
    (claimed("X=true"), "not an indicator"),
    (claimed(summed("U", "Y"), "latent U; U -> Y"), "must range over"),
    (claimed(summed("X", "Y* | X M_Y=false")), "does not resolve the sum over X"),
    (claimed(plus("Y* M_Y=false", "M_Y=true")), "not the two cases"),
    (claimed(number("2")), "no rule proves"),
    (weighted(summed("Z", "Y* Z M_Y=false", use("g"))), "not summed over the unknowns"),
    (weighted(equals=product("Z", ratio("Y* M_Y=false", "Y* M_Y=false"))), "right side"),
    (weighted(witness=ratio("Z", "Y* Z M_Y=false")), "depends on more"),
    (weighted(witness=number("1")), "does not solve"),
    (weighted(summed("Y", "Y* W M_Y=false", use("g")), "P(W)"), "which solution"),
    (weighted(product("Y* M_Y=false", use("g")), "P(Y)"), "no rule proves"),
    (weighted(more=NO_RETURN, solve=product("Y* Z M_Y=false", {"is": "M_A=true"})), "one form"),
    (
        weighted(
            more=NO_RETURN,
            solve=product("Y* Z M_Y=false", "M_A M_B"),
            equals=product("Z", "M_A M_B"),
        ),
        "which solution",
    ),
    (claimed("A* | M_B=false", NO_RETURN.replace("=>", "->"), "P(A)"), "do not show"),
    (claimed("B* | M_A=false", NO_RETURN, "P(B)"), "outside a sum"),
    (claimed("B* | M_A M_B=false", NO_RETURN, "P(B)"), "does not make"),
    (claimed(ratio("B* M_A M_B=false", "M_A M_B=false"), NO_RETURN, "P(B)"), "denominator"),
    (claimed(product(number("0"), ratio("M_A", "M_A M_B")), NO_RETURN, "P(B)"), "denominator"),
    (claimed(product("M_A", "M_B | M_A=false"), NO_RETURN, "P(M_A, M_B)"), "does not make"),
    (claimed(STANDARDISED, SELECTED), "do not show P(X)"),
    (claimed("Y | X", f"{SELECTED}; population X; population Y"), "do not show"),
    (claimed("Y S=true", SELECTED), "do not show"),
    (claimed("Y | S=false", SELECTED), "do not show"),
    (claimed("Y*", "Y -> M_Y; population Y"), "do not show"),
    (claimed(summed("S", "Y | S=true"), SELECTED), "must range over"),
    (claimed("Y* | X M_Y=false", "X -> Y; X, Y -> M_Y", "OR(Y, X)"), "does not make"),
    (without_return(M_B=table("", "1/2 1/2")), "lacks M_A, which forces it"),
    (without_return(M_B=table("M_A", "1/2 1/2", "1/2 1/2")), "may differ from the value"),
    (without_return(M_B=table("M_A", "1 0", "0 1")), "not strictly positive"),
    (without_return("P(B | M_B=false)", M_B=None), "leave it out"),
    (without_return("P(B | M_A, M_B)", {"M_A": 1}), "cannot occur"),
    (volunteers(chosen="1/2 1/2"), "different observed data"),
    (volunteers("population X, Y"), "population table"),
    (volunteers(query="OR(Y, X)"), "agree"),
    (claimed("Y | G V", "G=0 => V=0; G, V -> Y", "P(Y | G, do(V))"), "needs a stratum"),
    (claimed("V | G", "G=0 => V=0", "OR(V, G)"), "cell of the odds ratio"),
    (claimed(summed("X", "Y X"), "G=0 => V=0; X -> Y", "P(Y | G=0, V=1)"), "without a value"),
    (claimed(summed("X", "Y X"), SEVEN_OPEN), "no declared levels"),
    (NO_OTHER_LEVEL, "only one level"),
    (claimed("Y | A B C", THREE_WAYS, "P(Y | A, B, C)"), "too entangled"),
    (volunteers("X=0 => V=0"), "leave out V"),
    (volunteers("X -> S unless Z=0", edge="selection S; X -> Y"), "where it has no effect"),
    (charted(model="Lab, M_Lab -> A; A=0 => W=0"), "does not make"),
    (charted(body=("Y | A Lab* M_Lab=false", "Lab*")), "mixes a column as recorded"),
    (charted(witness=""), "does not say which probability"),
    (charted(witness="Y"), "head of its witness"),
    (charted(witness="Y M_Lab | Lab*"), "where its indicator cannot"),
    (charted(body=("Y | A Lab*", "Lab")), "do not show P(Lab)"),
    (followed("Y* | F=0 M_Y=false"), "no context names F=0"),
    (followed("Y* | F=1 U M_Y=false"), "which the data lack"),
    (followed("Y* | F=1 F M_Y=false"), "stands twice"),
    (followed("Y*=1 | F=1"), "not a column with blanks"),
    (followed(product("F=1", number("2"))), "no rule proves"),
    (claimed(product({"is": "F=1"}, {"is": "S=true"}), "F=1 => Y=0; selection S"), "must test"),
    (claimed("V | G=0", "G=0 => V=0", "OR(V, G)"), "cell of the odds ratio"),
    (claimed("M_B", NO_RETURN, "P(M_B | do(M_A))"), "both sides of a do()"),
    (forced(levels=""), "which level of G"),
    (forced(query="OR(Y, V | G)"), "has no value"),
]
SECOND_OPINIONS = [
    (claimed("B* | M_A M_B=false", NO_RETURN, "P(B)"), "differs from the query"),
    (claimed("Y | S=true", SELECTED), "differs from the query"),
    (claimed("Y* | X M_Y=false", "X -> Y; X, Y -> M_Y", "OR(Y, X)"), "differs from the query"),
    (claimed("Y* | M_Y=false"), "differs from the query"),
    (claimed(ratio("X", number("0"))), "divides by zero"),
    (weighted(solve=number("0")), "has no solution"),
]


def refusal(check, *arguments):
    with pytest.raises(Refused) as caught:
        check(*arguments)
    return caught.value


def of_the_kernel(answer):
    return refusal(claims.check_claim, claim_from_json(answer))


def of_random_models(answer):
    claim = claim_from_json(answer)
    return refusal(trials.try_in_random_models, claim.model, claim.query, claim.formula)


def of_a_bad_order():
    factors = [integers.Factor(("a",), [1, 2])] * 2
    too_soon = [Merge([0], ("a",), ()), Merge([1], ("a",), ())]
    with patch.object(integers, "plan", return_value=(too_soon, [2, 3])):
        return refusal(integers.sum_product, factors, {"a": 2})


def of_too_many_cases():
    with patch.object(reading, "MOST_CASES", 0):
        return of_the_kernel(claimed("B* | M_A M_B=false", NO_RETURN, "P(B)"))


def of_too_many_contexts():
    with patch.object(context_proof, "MOST_CASES", 0):
        return of_the_kernel(followed({"is": "F=1"}))


def of_an_impossible_condition():
    """The parser refuses such a query, but a program can build one."""
    claim = claim_from_json(claimed("A* | M_B=false", NO_RETURN, "P(A | M_A, M_B)"))
    query = replace(claim.query, values={"M_A": "true", "M_B": "false"})
    return refusal(claims.check_claim, replace(claim, query=query))


@pytest.mark.parametrize(
    "answer",
    [
        *[RECOVERED, REFUTED, weighted(), without_return()],
        *[volunteers(), volunteers("population Y")],
        *[charted(), followed("Y* | F=1 M_Y=false")],
        claimed("A* | M_B=false", NO_RETURN, "P(A)"),
        claimed(STANDARDISED, f"{SELECTED}; population X"),
        claimed("Y", "Y -> M_Y; population Y"),
        claimed(summed("X", limit("T* | X"), "X"), LOST, "P(T <= 5)"),
        claimed("Y* | X M_Y=false", "X -> Y -> M_Y", "OR(Y, X)"),
    ],
)
def test_the_untouched_answers_verify(answer):
    assert recoverable.verify(answer).ok


@pytest.mark.parametrize(("answer", "reason"), REFUSALS, ids=[why for _, why in REFUSALS])
def test_the_kernel_refuses(answer, reason):
    assert reason in str(of_the_kernel(answer))


@pytest.mark.parametrize(("answer", "reason"), SECOND_OPINIONS)
def test_random_models_refuse(answer, reason):
    assert reason in str(of_random_models(answer))


def test_every_refusal_is_triggered_here():
    errors = [of_the_kernel(answer) for answer, _ in REFUSALS]
    errors += [of_random_models(answer) for answer, _ in SECOND_OPINIONS]
    errors += [
        of_a_bad_order(),
        of_too_many_cases(),
        of_too_many_contexts(),
        of_an_impossible_condition(),
    ]
    frames = [traceback.extract_tb(error.__traceback__)[-1] for error in errors]
    refusing = {kind.__name__ for kind in (Refused, *Refused.__subclasses__())}
    written = {
        (path.name, node.lineno)
        for path in [*Path(claims.__file__).parent.glob("*.py"), Path(trials.__file__)]
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in refusing
    }
    assert written == {(Path(frame.filename).name, frame.lineno) for frame in frames}
