"""A regression's formula as an outcome and a list of terms, by R's rules.

The operators on terms are those of Wilkinson and Rogers (1973).
"""

import ast
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

from recoverable.commands.regress.expressions import CODINGS, FUNCTIONS, function_name
from recoverable.commands.regress.syntax import (
    HELP,
    Colon,
    name_of,
    names_in,
    parse_sides,
    spelled,
    variable,
)
from recoverable.model.names import quote, suggestion
from recoverable.support.errors import ModelError

MOST_TERMS = 500
MOST_CHARACTERS = 10_000
MOST_DEPTH = 200  # of operations within one factor; deeper ones would exhaust Python's stack

_CONSTANTS = {
    **dict.fromkeys(["TRUE", "True", "T"], True),
    **dict.fromkeys(["FALSE", "False", "F"], False),
    **{"Inf": math.inf, "pi": math.pi},
}

Product = tuple[str, ...]  # a term, as the names of its factors


class Survival(NamedTuple):
    """`Surv(time, status)`, `Surv(time, status == cause)` or `Surv(time, status != censoring)`."""

    time: str
    status: str
    cause: str | None
    censoring: str | None = None


class Specification:
    """What a formula says before any data are read.

    `response` and `offsets` are expressions. Each of the `terms` is a product of `factors`, which
    are expressions by their names. `outcomes` are the variables that stand only on the left.
    Each setting of the variables in `strata` has a baseline hazard of its own.

    >>> Specification("Y ~ (A + B)^2 - B", ["Y", "A", "B"]).terms
    [('A',), ('A', 'B')]
    """

    def __init__(self, text: str, variables: Sequence[str]) -> None:
        if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
            raise ModelError(f"a formula is text of at most {MOST_CHARACTERS:,} characters", HELP)
        self.text, self._variables = " ".join(text.split()), variables
        left, right = parse_sides(normalize("NFC", text.strip().replace("\n", " ")))
        self.survival = _survival(left)
        self.response = variable(self.survival.time) if self.survival else self._checked(left)
        self.outcome_text, self._on_left = spelled(left), names_in(left)
        self.factors: dict[str, ast.expr] = {}
        self._offsets: dict[str, ast.expr] = {}
        self.has_intercept, self.strata = True, list[str]()
        try:
            self.terms = sorted(self._sum(right, is_added=True, is_outermost=True), key=len)
        except RecursionError:
            raise ModelError("the formula is nested too deeply") from None
        used = {name for term in self.terms for name in term}
        self.factors = {name: node for name, node in self.factors.items() if name in used}
        self.offsets = list(self._offsets.values())
        self.predictors = names_in(ast.List([*self.factors.values(), *self.offsets]))
        self.predictors += [name for name in self.strata if name not in self.predictors]
        self.has_intercept |= bool(self.survival)  # the baseline hazard takes its place
        self.outcomes = [
            name for name in self._on_left if name in variables and name not in self.predictors
        ]
        if not self.outcomes and not self.survival:
            raise ModelError(f"the formula {self.text} needs one outcome, apart from its terms")
        self.is_outcome_apart = self.outcomes == names_in(self.response)

    @property
    def names(self) -> list[str]:
        return [*self.outcomes, *self.predictors]

    @property
    def classes(self) -> list[str]:
        """The variables that stand nowhere but as classes, as in `C(Site)`."""
        trees = [self.response, *self.factors.values(), *self.offsets]
        others = {name for tree in trees for name in _not_as_classes(tree)}
        return [name for name in self.names if name not in others]

    def _sum(self, node: ast.expr, is_added: bool, is_outermost: bool = False) -> list[Product]:
        """Return the terms of `a + b - c`. Set the intercept and the offsets on the way."""
        terms: list[Product] = []
        for sign, part in _summands(node):
            match part:
                case ast.Constant(0 | 1 as number) if not isinstance(number, bool):
                    self.has_intercept = bool(number) == (sign == is_added)
                case ast.Call(ast.Name("offset"), [inner], []) if sign and is_outermost:
                    self._offsets[spelled(part)] = self._checked(inner)
                case ast.Call(ast.Name("strata"), names, []) if (
                    self.survival
                    and sign
                    and is_outermost
                    and all(isinstance(n, ast.Name) for n in names)
                ):
                    self.strata += [n for one in names for n in names_in(self._checked(one))]
                case _ if sign:
                    terms = _distinct([*terms, *self._expanded(part, is_added, is_outermost)])
                case _:
                    removed = set(map(frozenset, self._expanded(part, not is_added)))
                    terms = [term for term in terms if frozenset(term) not in removed]
        return terms

    def _expanded(
        self, node: ast.expr, is_added: bool, is_outermost: bool = False
    ) -> list[Product]:
        """Return the terms that one part of a sum stands for."""

        def operand(inner: ast.expr) -> list[Product]:
            if terms := self._sum(inner, is_added):
                return terms
            raise self._error("has an interaction with no term on one side", HELP)

        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub()) | ast.UnaryOp(op=ast.UAdd() | ast.USub()):
                return self._sum(node, is_added, is_outermost)
            case ast.BinOp(left, Colon(), right):
                return _crossed(operand(left), operand(right))
            case ast.BinOp(left, ast.Mult(), right):
                first, second = operand(left), operand(right)
                return _distinct([*first, *second, *_crossed(first, second)])
            case ast.BinOp(left, ast.Div(), right):
                outer = operand(left)
                return _distinct([*outer, *_crossed([_joined(outer)], operand(right))])
            case ast.Compare(left, [ast.In()], [right]) if names_in(right):
                return _crossed(operand(left), [_joined(operand(right))])
            case ast.BinOp(left, ast.Pow(), ast.Constant(int(power))) if power > 1:
                terms = base = operand(left)
                if len(base) == 1:  # R would drop the power without a word
                    inner = ast.unparse(node).replace(" ** ", "^")
                    raise self._error("has a power of one term", f"for arithmetic, I({inner})")
                for _ in range(min(power, len(base)) - 1):
                    terms = _crossed(base, terms)
                return terms
            case ast.Name("."):
                others = [name for name in self._variables if name not in self._on_left]
                return _distinct((self._factor(variable(name)),) for name in others)
            case ast.Call(ast.Name("offset")):
                raise self._error("has an offset that is not simply added", "write + offset(X)")
            case ast.Name() | ast.Call() | ast.Set():
                return [(self._factor(node),)]
            case ast.BinOp(op=ast.BitOr()):
                raise ModelError(
                    "the formula has a |, but random effects are not fitted here",
                    "--cluster COLUMN widens the intervals, and `impute` serves a mixed model",
                )
            case ast.Constant(str()):
                raise self._error("has a text as a term", "a name goes in `backticks`")
        raise self._error("has a part that is no term", "arithmetic and comparisons go inside I( )")

    def _factor(self, node: ast.expr) -> str:
        node = self._checked(node)
        if not names_in(node):
            raise self._error(f"has a term with no variable, {spelled(node)}", HELP)
        self.factors.setdefault(name := spelled(node), node)
        return name

    def _checked(self, node: ast.expr, depth: int = 0) -> ast.expr:
        """Return the expression with TRUE and its kin as constants, if all its names are known."""
        if depth > MOST_DEPTH:
            raise ModelError(f"the formula has operations nested over {MOST_DEPTH} deep")
        depth += 1
        match node:
            case ast.Name() if (name := name_of(node)) not in self._variables:
                if name in _CONSTANTS:
                    return ast.Constant(_CONSTANTS[name])
                raise self._unknown(name)
            case ast.Call(func, args, keywords):
                if (name := function_name(node)) not in FUNCTIONS:
                    raise _unknown_function(name)
                if name == "I" and keywords:
                    raise self._error("has a stray =", "a comparison is written I(X == 1)")
                args = [
                    one
                    if name == "C" and place and spelled(one) in CODINGS
                    else self._checked(one, depth)
                    for place, one in enumerate(args)
                ]
                keywords = [ast.keyword(k.arg, self._checked(k.value, depth)) for k in keywords]
                return ast.Call(func, args, keywords)
            case ast.BinOp(op=Colon()):
                raise self._error("has a : in arithmetic", "multiply with *, or list with c(1, 2)")
            case ast.BinOp(left, sign, right):
                return ast.BinOp(self._checked(left, depth), sign, self._checked(right, depth))
            case ast.Compare(left, signs, [right]):
                return ast.Compare(self._checked(left, depth), signs, [self._checked(right, depth)])
            case ast.UnaryOp(unary, operand):
                return ast.UnaryOp(unary, self._checked(operand, depth))
            case ast.List(items) | ast.Set(items):
                return type(node)([self._checked(item, depth) for item in items])
        return node

    def _unknown(self, name: str) -> ModelError:
        needs_backticks = not all(map(str.isidentifier, self._variables))
        return ModelError(
            f"the formula has {quote(name)}, which is not a variable of the model",
            suggestion(name, self._variables)
            + "; a name with spaces or signs goes in `backticks`" * needs_backticks,
        )

    def _error(self, fault: str, hint: str) -> ModelError:
        return ModelError(f"the formula {self.text} {fault}", hint)


def _unknown_function(name: str) -> ModelError:
    hints = {
        "max": "for each row's larger value, write pmax",
        "min": "for each row's smaller value, write pmin",
        "cbind": "there is one outcome; give counts of rows with --weights",
        "Surv": "Surv(time, status) is the whole of the left side",
        "strata": "in Cox's model, write + strata(Site)",
        "cluster": "name the column with --cluster",
        "offset": "write + offset(X)",
    }
    hint = hints.get(name) or suggestion(name, FUNCTIONS)
    return ModelError(f"the formula has an unknown function, {name}", hint)


def _survival(left: ast.expr) -> Survival | None:
    if not isinstance(left, ast.Call) or function_name(left) != "Surv":
        return None
    named = {keyword.arg: keyword.value for keyword in left.keywords}
    parts = [*left.args, *[named.pop(key) for key in ("time", "event") if key in named]]
    match [] if named else parts:
        case [ast.Name() as time, ast.Name() as status]:
            return Survival(name_of(time), name_of(status), None)
        case [ast.Name() as time, ast.Compare(ast.Name() as status, [ast.Eq()], [ast.Constant(k)])]:
            return Survival(name_of(time), name_of(status), str(k))
        case [
            ast.Name() as time,
            ast.Compare(ast.Name() as status, [ast.NotEq() | ast.Gt()], [ast.Constant(k)]),
        ]:
            return Survival(name_of(time), name_of(status), None, str(k))
    raise ModelError(
        f"{spelled(left)} is not understood", "write Surv(time, status) or Surv(time, status == 2)"
    )


def _summands(node: ast.expr) -> list[tuple[bool, ast.expr]]:
    """Return the parts of a sum from left to right, each with whether it is added."""
    parts = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        parts.append((isinstance(node.op, ast.Add), node.right))
        node = node.left
    if isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.Not):
        return [(isinstance(node.op, ast.UAdd), node.operand), *reversed(parts)]
    return [(True, node), *reversed(parts)]


def _distinct(terms: Iterable[Product]) -> list[Product]:
    found: dict[frozenset[str], Product] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
        if len(found) > MOST_TERMS:
            raise ModelError(f"the formula has over {MOST_TERMS} terms")
    return list(found.values())


def _joined(terms: Iterable[Product]) -> Product:
    return tuple(dict.fromkeys(name for term in terms for name in term))


def _crossed(first: Sequence[Product], second: Sequence[Product]) -> list[Product]:
    return _distinct(_joined([one, other]) for one in first for other in second)


def _not_as_classes(node: ast.AST) -> Iterator[str]:
    """Yield each variable that stands somewhere as a number might."""
    match node:
        case ast.Call(ast.Name("C" | "relevel"), [ast.Name(), *_]):
            pass
        case ast.Compare(ast.Name(), [ast.Eq() | ast.NotEq()], [ast.Constant(str())]):
            pass
        case ast.Name():
            yield name_of(node)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _not_as_classes(child)
