"""A regression's formula makes R's columns, or is refused."""

import numpy as np
import pandas as pd
import pytest

from recoverable import DataError, ModelError, parse, regress
from recoverable.commands.regress.design import Design
from recoverable.commands.regress.specification import Specification, Survival
from recoverable.data.reading import read_data

MODEL = parse('X, Z, T, A, B, G, H, L, "a b" -> Y')
ROW = np.arange(72)
TABLE = pd.DataFrame(
    {
        "X": 5 + 3 * np.sin(ROW),
        "Z": np.cos(ROW * 1.7),
        "T": 1 + ROW * 7 % 31 / 10,
        "A": ROW % 2,
        "B": ROW // 2 % 2,
        "G": np.array(["a", "b", "c"])[ROW % 3],
        "H": np.array(["u", "v"])[ROW // 6 % 2],
        "L": np.array(["FALSE", "TRUE"])[ROW // 4 % 2],
        "a b": np.sin(ROW * 2.3),
        "Y": 9 + 2 * np.sin(ROW) + np.sin(ROW**2) + ROW % 3,
    }
)
SAMPLE = read_data(TABLE, MODEL)
# The coefficients of R 4.2's lm on the same table, less those that it prints as NA.
FROM_R = {
    "Y - X ~ A": [4.766, 0.333],
    "Y^2 ~ A": [100.5, 5.59],
    "Y ~ pmax(Z, T, X)": [6.228, 0.7286],
    "Y ~ log(T, X) + log(T, 2)": [9.858, -3.97, 2.155],
    "Y ~ I((X>5)*(A==1) + (Z>0))": [9.408, 0.7503],
    "Y ~ I(X>5):Z": [10, 0.1481, 0.06607],
    "Y ~ 0 + I(X>5)": [8.659, 11.35],
    "Y ~ X %in% G": [6.595, 0.5164, 0.6485, 0.8477],
    "Y ~ G/X - 1": [5.13, 7.042, 7.525, 0.7677, 0.574, 0.6937],
    "Y ~ ns(X, 3)": [8.31, 1.785, 3.958, 3.796],
    "Y ~ bs(X, df=4)": [8.627, -1.222, 2.273, 1.542, 4.083],
    "Y ~ poly(X, 2) + scale(Z)": [10, 12.33, 2.654, 0.08579],
    "Y ~ relevel(G, ref='c')": [11.07, -2.111, -1.104],
    "Y ~ ifelse(L == TRUE, X, 0)": [9.663, 0.1368],
    "Y ~ I(A==1 & B==1) + I(X/10^2)": [6.483, 0.2008, 68.43],
    "Y ~ I(!G %in% c('a', 'b')) + offset(-Z^2)": [9.967, 1.607],
    "Y ~ G:H": [11.35, -2.56, -1.391, -0.5442, -2.206, -1.362],
    "Y ~ 0 + X:G + G:H": [1.508, 1.59, 1.736, 1.637, 1.889, 2.454],
    "Y ~ X:(1 + Z)": [10, 0.01845],
    "Y ~ cut(T, c(1, 2, Inf), include.lowest=TRUE)": [10.14, -0.2176],
}


def design_of(formula, sample=SAMPLE):
    return Design(Specification(formula, MODEL.variables), sample)


def coefficients(formula):
    outcome, columns, offset = design_of(formula).of_rows(SAMPLE, np.arange(len(SAMPLE)))
    return np.linalg.solve(columns.T @ columns, columns.T @ (outcome - offset))


@pytest.mark.parametrize("formula", FROM_R)
def test_the_coefficients_are_those_of_r(formula):
    assert coefficients(formula) == pytest.approx(FROM_R[formula], rel=1e-3)


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ("maximum(Z, T, X) + np.log(T) + {X * Z}", "pmax(Z, T, X) + log(T) + I(X * Z)"),
        ("(X + Z + G)**2 + I(X**2 // 3 % 2)", "(X + Z + G)^2 + I(X^2 %/% 3 %% 2)"),
        ("C(G, Treatment('b')) + center(X)", "relevel(G, 'b') + scale(X, scale=F)"),
        ("where((A == 1) & (L == True), X, 0)", "ifelse(A == 1 & L, X, 0)"),
        ("C(G, Sum) + bs(X, knots=[4, 6])", "C(G, contr.sum) + bs(X, knots=c(4, 6))"),
    ],
)
def test_python_s_spellings_mean_the_same(python, r):
    assert coefficients(f"Y ~ {python}") == pytest.approx(coefficients(f"Y ~ {r}"))


def test_cr_spans_the_natural_splines():
    def fitted(formula):
        return design_of(formula).columns(arrays) @ coefficients(formula)

    arrays = {"X": np.linspace(-5, 15, 9)}
    assert fitted("Y ~ cr(X, df=3, constraints='center')") == pytest.approx(fitted("Y ~ ns(X, 3)"))


def test_the_names_of_the_columns():
    formula = "Y ~ I(X>=3) + factor(A) + G:Z + poly(`a b`, 2) + `a b` + I(X^2) + C(H, Sum) + L"
    assert design_of(formula).names == [
        *["Intercept", "I(X >= 3)", "C(A)[T.1]", "poly(`a b`, 2)[1]", "poly(`a b`, 2)[2]", "a b"],
        *["I(X ** 2)", "C(H, Sum)[S.u]", "L[T.true]", "G[a]:Z", "G[b]:Z", "G[c]:Z"],
    ]


def test_a_term_takes_any_values_of_its_own_variables():
    design = design_of("Y ~ G * ns(X, 2) + I(log(Z) > -1) + scale(T)")
    arrays = design.arrays(SAMPLE.columns)
    whole = design.columns(arrays)
    for term in design.terms[1:]:
        few = {name: arrays[name][:3] for name in term.variables}
        assert term(few) == pytest.approx(whole[:3, term.place], nan_ok=True)
        assert np.isnan(term(few | {term.variables[0]: np.full(3, np.nan)})).all()
    grid = design.terms[-1]({"G": arrays["G"][:, None], "X": arrays["X"][None, :5]})
    assert grid[range(5), range(5)] == pytest.approx(whole[:5, design.terms[-1].place])


def test_a_cut_classifies_values_that_no_row_shows():
    sample = read_data(TABLE, MODEL, cut="X=5", keep_uncut=["X"])
    columns = design_of("Y ~ X + log(X)", sample).columns({"X": np.array([4.99999, 5])})
    assert columns == pytest.approx(np.array([[1, 0, np.log(4.99999)], [1, 1, np.log(5)]]))


def test_the_event_of_a_reordered_outcome_is_its_second_level():
    for left in ("relevel(L, 'TRUE')", "factor(L, levels=c('TRUE', 'FALSE'))"):
        assert design_of(f"{left} ~ X").event.endswith("=false")
    assert design_of("factor(L) ~ X").event.endswith("=true")


def test_a_survival_outcome():
    assert Specification("Surv(T, Dead) ~ X", "TX").survival == Survival("T", "Dead", None)
    found = Specification("Surv(T, event = D == 2) ~ .", "TDXZ")
    assert (found.survival, found.names) == (Survival("T", "D", "2"), ["T", "D", "X", "Z"])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Y ~ I(open('made', 'w'))", "unknown function"),
        ("Y ~ {__import__}", "not a variable"),
        ("Y ~ I(X.__class__)", "not a variable"),
        ("Y ~ I(X[0])", "stray"),
        ("Y ~ I(X + 9**9**9)", "infinite"),
        ("Y ~ I(X * 'a')", "needs one number"),
        ("Y ~ I(G + 1)", "not numbers"),
        ("Y ~ X > 0", "inside I"),
        ("Y ~ X + X^2", r"I\(X\^2\)"),
        ("Y ~ I(2 < X < 4)", "a range"),
        ("Y ~ I(A = 1)", "X == 1"),
        ("Y ~ I(G > 'a')", "no order"),
        ("Y ~ I(G == 'B')", "did you mean b"),
        ("Y ~ max(X, 0)", "pmax"),
        ("Y ~ sqrt(X, Z)", "wrong arguments"),
        ("Y ~ as.numeric(factor(A))", "needs one number"),
        ("Y ~ X - offset(Z)", "simply added"),
        ("Y ~ cut(X, c(3, 5, 7))", "leaves out some values"),
        ("Y ~ factor(G, levels=c('b', 'a'))", "leave out c"),
        ("Y ~ bs(X, df=1000000000)", "whole number up to"),
        ("Y ~ ns(A, 3)", "knots must differ"),
        ("Y ~ (X + Z + T + A + B + G + H + L + `a b`)^9", "over 500 terms"),
        ("Y ~ factor(X):factor(Z)", "over 500 terms"),
        pytest.param("Y ~ " + "(" * 2000 + "X" + ")" * 1999, "ends too soon", id="open"),
        pytest.param("Y ~ " + "X:" * 4000 + "X", "nested", id="long product"),
        pytest.param("-" * 4000 + "Y ~ X", "nested", id="many signs"),
        pytest.param("Y ~ " + "I(" * 2000 + "X" + ")" * 2000, "nested", id="deep calls"),
        ("Y ~ X + (1 | G)", "random effects"),
        ("Y ~ Y", "one outcome"),
        ("Y = X", "stray ="),
        ("Y ~ Gg", "did you mean G"),
        ("Surv(Z, T, A) ~ X", r"Surv\(time, status\)"),
    ],
)
def test_what_is_refused(formula, message):
    with pytest.raises((ModelError, DataError), match=message):
        regress(MODEL, TABLE, formula)


def test_a_class_whose_outcome_is_never_seen_is_named():
    table = TABLE.assign(Y=TABLE.Y.where(TABLE.G != "a"))
    with pytest.raises(DataError, match="Y is never seen where G is a"):
        regress(parse("G, X -> Y; missing Y given G"), table, "Y ~ G + X")
