"""A mistake in a model is found, placed and explained."""

from random import Random

import pytest

from recoverable import ModelError, parse
from recoverable.language.parse import parse_query
from recoverable.language.typos import is_near_miss
from recoverable.support import limits
from tests.test_language import DESIGNED, EVERYTHING


def refusal(text, **options):
    with pytest.raises(ModelError) as caught:
        parse(text, **options)
    return caught.value


def test_the_whole_message():
    error = refusal("Drug -> Outcome\n\nquery P(Outcme | do(Drug))\n", file="trial.mg")
    assert str(error).splitlines() == [
        "trial.mg:3:9: unknown variable Outcme",
        "  query P(Outcme | do(Drug))",
        "          ^^^^^^",
        "  help: did you mean Outcome?",
    ]


@pytest.mark.parametrize(
    ("text", "line", "column", "message", "hint"),
    [
        ("A -> B -> C -> A", 1, 11, "A -> B, B -> C, C -> A", "reverse"),
        ("X -> Y\nY -> M_y", 2, 6, "unknown variable y after M_", "did you mean M_Y?"),
        ("X -> Y\nY -> m_Y", 2, 6, "looks like the indicator of Y", "M_Y"),
        ("X -> Y\nY -> R_Y", 2, 6, "looks like the indicator of Y", "--indicator R_Y=Y"),
        ("missing A, B as M_visit\nA -> M_vist", 2, 6, "unknown variable vist", "M_visit"),
        ("missing A, B as M_visit\nB -> M_A", 2, 6, "already has the indicator", "M_visit"),
        ("missing A as M_B\nA -> B", 1, 14, "read as the indicator of B", "another name"),
        ("missing A\nmissing M_A", 2, 9, "cannot be missing", "always seen"),
        ("missing A\nA -> M_M_A", 2, 6, "", ""),
        ("variable M_A\nA -> M_A", 1, 10, "cannot be declared", "rename"),
        ("blood-pressure -> Y", 1, 1, "needs quotes", '"blood-pressure"'),
        ("blood pressure -> Y", 1, 7, "unexpected pressure", '"blood pressure"'),
        ("X -> Y\nY -> X*", 2, 6, "a proxy has no causes of its own", "M_X"),
        ('X -> "Y*"', 1, 6, "a proxy has no causes of its own", "M_Y"),
        ("X -> Y\nquery P(Y*)", 2, 9, "cannot be queried", "ask about Y"),
        ("latent U\nmissing U", 2, 9, "cannot be missing", "latent"),
        ("latent U\nU -> X\nX -> M_U", 3, 6, "cannot be missing", "latent"),
        ("latent U\nU -> X\nquery P(X | U)", 3, 13, "cannot be queried", "measured"),
        ("variable U\nlatent U", 2, 8, "both a variable and a latent", "keep one"),
        ("X -> Y\nquery P(Y | do(Y))", 2, 16, "on both sides", "keep one"),
        ("X -> Y\nquery P(Y | X, do(X))", 2, 13, "twice", "keep one"),
        ("X -> Y\nquery P(Y | M_Y)", 2, 13, "fully observed", "missing Y"),
        ("missing Y\nquery P(Y | M_Y=1)", 2, 17, "true or false", "M_Y=true for missing"),
        ("variable Y: no, yes\nquery P(Y=Yes)", 2, 11, "not a level", "did you mean yes?"),
        ("variable Y: no, yes\nquery E[Y]", 2, 9, "no mean", "P(Y=yes)"),
        ("X -> Y\nquery E[Y, X]", 2, 12, "one variable", "each"),
        ("X -> Y\nquery P(Y", 2, 10, "ends too soon", "bracket"),
        ("X -> Y\nP(Y)", 2, 1, "keyword", "query P(Y)"),
        ("Age -> Y\nAge -> X\nage -> Z", 3, 1, "only in case", "did you mean Age?"),
        ("X -> Outcome\nmissing Outcom", 2, 9, "stands only once", "did you mean Outcome?"),
        ("variable Outcome\nX -> Outocme", 2, 6, "stands only once", "variable Outocme"),
        ("X -- Y", 1, 3, "not an edge", "<->"),
        ("X <-> X", 1, 7, "itself", "associated"),
        ("mising Y", 1, 1, "unknown statement", "did you mean missing?"),
        ('X -> "Y', 1, 6, "never closed", '"'),
        ('X -> "a=b"', 1, 6, "gives a value", "a_b"),
        ('X -> "A<->B"', 1, 6, "names a confounder", "A_B"),
        ('X -> "a\tb"', 1, 6, "control", "remove"),
        ('X -> "a\u202eb"', 1, 6, "invisible", "remove"),
        ('X -> ""', 1, 6, "empty", ""),
        ("X => Y", 1, 1, "needs a value of X", "a cause takes ->"),
        ("missing A, B\nM_A => B", 2, 8, "needs a value of B", "M_B"),
        ("A -> B\nM_A => M_B => M_A", 2, 8, "cycle", "reverse"),
        ("A -> B\nM_A <= M_B", 2, 5, "not an edge", "->"),
        ("dropout A, B, C\nquery P(A | M_A=true, M_C=false)", 2, 23, "never false", "drop one"),
        ("dropout A -> B", 1, 11, "unexpected ->", "with commas"),
        ("dropout A, B given A", 1, 9, "twice", "each visit once"),
        ("droput A, B", 1, 1, "unknown statement", "did you mean dropout?"),
        ("latent U\ndropout U, B", 2, 9, "cannot be missing", "latent"),
        ("timeline A, B", 1, 14, "ends too soon", "steps in order"),
        ("timeline A -> B -> A", 1, 15, "cycle", "each time its own variable"),
        ("skipped A when B=no", 1, 11, "unexpected when", "Smokes=no when Ever=no"),
        ("skipped A=no if B=no", 1, 14, "unexpected if", "Smokes=no when Ever=no"),
        ("skipped A=no when A=no", 1, 19, "itself", "earlier"),
        ("variable B: y, n\nskipped A=0 when B=no", 2, 20, "not a level", "n?"),
        ("skipped A=0 when B=no\nskipped A=1 when B=no", 2, 9, "different values", "keep one"),
        ("A=1 => V=0\nB=1 => V=1", 2, 8, "where A=1 and B=1", "exclude each other"),
        ("variable A: y, n\nA=no => B=1", 2, 3, "not a level", "n?"),
        ("latent U\nU=1 => B=1", 2, 1, "U is neither", "plain edge"),
        ("A=1 -> B", 1, 1, "takes no value", "unless"),
        ("A* => M_B", 1, 1, "no context", "indicator"),
        ("A* <-> B", 1, 1, "no causes of its own", "M_A"),
        ("A* -> M_A", 1, 1, "is made from M_A", "A -> M_A"),
        ("X -> Y\nX -> Y unless Z=1", 2, 1, "act everywhere", "keep one"),
        ("missing Y given X\nX* -> M_Y", 2, 1, "act everywhere", "keep one"),
        ("X=1 => Y=1\nX -> Y unless Z=1", 2, 1, "X=1 => Y=1", "keep one"),
        ("X -> Y unless Z", 1, 15, "needs a value of Z", "Z=no"),
        ("X -> Y unless X=1", 1, 15, "of its own", "another cause of Y"),
        ("X -> Y -> W unless Z=1", 1, 20, "single ->", "line of its own"),
        ("X -> Y unless Z=1, W=1", 1, 18, "one context", "a line for each"),
        ("X -> Y if Z=1", 1, 8, "unexpected if", "unless"),
        ("missing A, B at randon", 1, 17, "unexpected randon", "at random"),
        ("A=0 => B=0\nquery P(M_A | A=0, B=1); missing A", 2, 20, "never 1 where A is 0", "drop"),
        ("A=0 => B=0\nquery OR(B, A)", 2, 10, "does not exist", "P(B | A)"),
        ("latent B\nskipped A=0 when B=no", 2, 18, "not a measured", "in the data"),
        ("selection S\nS -> Y", 2, 1, "cannot cause Y", "make that a variable"),
        ("X -> S, T\nselection S, T", 2, 14, "already the selection", "one node"),
        ("X -> S\nmissing S\nselection S", 3, 11, "cannot be the selection", "no column"),
        ("X -> S\nselection S\nquery P(X | S)", 3, 13, "cannot be queried", "everyone"),
        ("X -> S\nselection S\npopulation S", 3, 12, "not a measured", "variables"),
        ("Age -> Y\npopulation age", 2, 12, "unknown variable", "did you mean Age?"),
        ("X -> Y\nquery OR(Y | X)", 2, 10, "two variables", "OR(Y, X)"),
        ("X, Z -> Y\nquery OR(Y, X | do(Z))", 2, 20, "no do()", "P(Y | do(X))"),
        ("X -> Y\nquery OR(Y=1, X)", 2, 12, "no value", "first"),
        ("X -> M_X\nquery OR(M_X, X)", 2, 10, "not indicators", "OR(Y, X)"),
        ("X -> Y\nOR(Y, X)", 2, 1, "keyword", "query OR(Y, X)"),
        ("X -> Y; Y -> r", 1, 14, "looks like an indicator", "variable r"),
        ("Income -> Income_missing", 1, 11, "looks like an indicator", "M_Income"),
        ("A -> blood pressure -> B", 1, 12, "unexpected pressure", '"blood pressure"'),
        ("variable X: a, b, a", 1, 19, "twice", "drop"),
        ("variable X: a", 1, 13, "only one level", "commas"),
        ("variable X: a, b\nvariable X: b, a", 2, 10, "already has the levels", "once"),
    ],
)
def test_mistakes(text, line, column, message, hint):
    error = refusal(text)
    assert (error.place.line, error.place.column) == (line, column)
    assert error.place.text == text.split("\n")[line - 1]
    assert message in error.message
    assert hint in error.hint
    assert all(map(str.isprintable, str(error).split("\n")))


def test_a_query_given_apart_is_placed_too():
    with pytest.raises(ModelError, match=r"<query>:1:7: unknown variable x\n.*\n.*\n.*mean X\?"):
        parse_query(parse("X -> Y"), "P(Y | x)")


@pytest.mark.parametrize(
    "slip", ["Outcom", "Outcomee", "Otucome", "Outcone", "Outc0me", "Out_come"]
)
def test_near_misses(slip):
    assert "did you mean Outcome?" in refusal(f"X -> Outcome; Z -> {slip}").hint
    assert len(parse(f"X -> Outcome; Z -> {slip}; variable {slip}, Outcome").variables) == 4


@pytest.mark.parametrize(
    "pair",
    [
        *["X1 X2", "X Y", "Sick Sick2", "wave1_bmi wave2_bmi", "DrugA DrugB", "drug_a drug_b"],
        *["Age Wage", "Weight Height", "SBP DBP", "HDL LDL", "Income Outcome", "V12 V21"],
        *["收入水平 收入水准", "bmi_t0 bmi_t1", "L1 L10", "HIV HPV"],
    ],
)
def test_names_that_are_meant_to_be_alike(pair):
    assert not is_near_miss(*pair.split())
    assert len(parse(pair.replace(" ", " -> ")).variables) == 2


def numbered(letter, count):
    return ", ".join(f"{letter}{i}" for i in range(count))


def test_ten_thousand_variables():
    model = parse("\n".join(f"step{i} -> step{i + 1}, M_step{i + 1}" for i in range(9_999)))
    assert (len(model.variables), len(model.indicators)) == (10_000, 9_999)


@pytest.mark.parametrize(
    ("make", "what"),
    [
        (lambda: f"variable {numbered('V', limits.MAX_VARIABLES + 1)}", "variables"),
        (lambda: f"{numbered('A', 3000)} -> {numbered('B', 3000)}", "edges"),
        (lambda: f"missing {numbered('A', 3000)} given {numbered('B', 3000)}", "edges"),
        (lambda: f"{numbered('A', 200)} <-> {numbered('B', 200)}", "confounders"),
        (lambda: f"dropout {numbered('A', 5000)}", "edges"),
        (lambda: f"timeline {numbered('A', 5000).replace(',', ' ->')}", "edges"),
        (lambda: "A -> B\n" * (limits.MAX_EDGES + 1), "edges"),
        (lambda: "\n" * (limits.MAX_LINES + 1), "lines"),
        (lambda: "#" * (limits.MAX_CHARACTERS + 1), "characters"),
        (lambda: "dag " + "{" * 1000, "braces"),
    ],
)
def test_limits(make, what):
    message = str(refusal(make()))
    assert message.startswith("the model is too large")
    assert message.endswith(what)


def test_damaged_text_is_a_model_or_a_model_error():
    rng, refused = Random(0), 0
    for _ in range(400):
        text = list(rng.choice([EVERYTHING, DESIGNED]))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 4)] = rng.choice(["", *'"\\*-<>,;:#(|=) \nM_{['])
        try:
            parse("".join(text))
        except ModelError as error:
            assert error.place is not None
            assert error.hint
            refused += 1
    assert 100 < refused < 400
