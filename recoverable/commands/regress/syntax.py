"""From the text of a regression's formula to its two sides, as trees.

The trees are made of Python's `ast` nodes, which can be matched and printed. They are never run.
"""

import ast
import math
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from recoverable.language.source import build_parser
from recoverable.support.errors import ModelError

HELP = 'write it as "Y ~ A + X + I(X^2) + factor(Site)"'

Colon = ast.MatMult  # Python has no such operator, so another stands for it
_OPERATORS: dict[str, type[ast.operator]] = {
    **{"+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.Div, "^": ast.Pow, "**": ast.Pow},
    **{"%": ast.Mod, "%%": ast.Mod, "//": ast.FloorDiv, "%/%": ast.FloorDiv},
    **{"&": ast.BitAnd, "|": ast.BitOr, ":": Colon},
}
_COMPARISONS: dict[str, type[ast.cmpop]] = {
    **{"<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE},
    **{"==": ast.Eq, "!=": ast.NotEq, "%in%": ast.In},
}
_SIGNS: dict[str, type[ast.unaryop]] = {"+": ast.UAdd, "-": ast.USub, "!": ast.Not}
_SYNONYMS = {"factor": "C", "as.factor": "C"}


def parse_sides(text: str) -> tuple[ast.expr, ast.expr]:
    """Return the trees of the outcome and of the terms."""
    try:
        sides: Any = _parser().parse(text)
    except UnexpectedInput as error:
        raise _syntax_error(text, error) from None
    return sides[0], sides[1]


def variable(name: str) -> ast.Name:
    """Return a variable's node, which prints in backticks if it needs them."""
    return ast.Name(name if name.replace(".", "_").isidentifier() else f"`{name}`")


def name_of(node: ast.Name) -> str:
    """Return a variable's name without its backticks."""
    return node.id.strip("`")


def names_in(node: ast.AST) -> list[str]:
    """Return the names that stand in a tree, from left to right, less those of functions."""
    found, waiting = [], [node]
    while waiting:
        match waiting.pop():
            case ast.Name() as name:
                found.append(name_of(name))
            case ast.Call(ast.Name("C"), [first, *_]):  # the rest may name a coding
                waiting.append(first)
            case ast.Call(_, args, keywords):
                waiting += [*args, *keywords][::-1]
            case other:
                waiting += list(ast.iter_child_nodes(other))[::-1]
    return list(dict.fromkeys(found))


def spelled(node: ast.expr) -> str:
    """Return an expression as it stands in the name of a term."""
    if isinstance(node, ast.Name):
        return name_of(node)
    text = ast.unparse(node.elts[0] if isinstance(node, ast.Set) else node)
    return text.replace(ast.unparse(ast.Constant(math.inf)), "Inf")


@v_args(inline=True)
class _Trees(Transformer[Token, Any]):
    def formula(self, left: ast.expr, right: ast.expr) -> tuple[ast.expr, ast.expr]:
        return left, right

    def binary(self, left: ast.expr, sign: Token, right: ast.expr) -> ast.expr:
        if sign in _COMPARISONS:
            return ast.Compare(left, [_COMPARISONS[sign]()], [right])
        return ast.BinOp(left, _OPERATORS[sign](), right)

    def unary(self, sign: Token, operand: ast.expr) -> ast.expr:
        return ast.UnaryOp(_SIGNS[sign](), operand)

    def number(self, token: Token) -> ast.expr:
        digits = token.removesuffix("L")
        return ast.Constant(int(digits) if digits.isdigit() and len(digits) < 16 else float(digits))

    def text(self, token: Token) -> ast.expr:
        return ast.Constant(token[1:-1])

    def name(self, token: Token) -> ast.expr:
        return variable(token.strip("`"))

    def call(self, name: Token, *arguments: ast.expr | ast.keyword) -> ast.expr:
        return ast.Call(
            ast.Name(_SYNONYMS.get(name, str(name))),
            [one for one in arguments if isinstance(one, ast.expr)],
            [one for one in arguments if isinstance(one, ast.keyword)],
        )

    def keyword(self, name: Token, value: ast.expr) -> ast.keyword:
        return ast.keyword(str(name), value)

    def listing(self, *items: ast.expr) -> ast.expr:
        return ast.List(list(items))

    def braces(self, inner: ast.expr) -> ast.expr:
        return ast.Set([inner])


@cache
def _parser() -> Lark:
    return build_parser("regression", ["formula"], _Trees())


def _syntax_error(text: str, error: UnexpectedInput) -> ModelError:
    start = f"the formula {text}"
    token = getattr(error, "token", None)
    word = str(getattr(error, "char", "") if token is None else token)
    left, tilde, right = (part.strip() for part in text.partition("~"))
    if word == "=":
        return ModelError(f"{start} has a stray =", f"a comparison is written I(X == 1); {HELP}")
    if word == "~" or not (left and tilde and right):
        return ModelError(f"{start} needs an outcome, one ~ and terms", HELP)
    if not word:
        return ModelError(f"{start} ends too soon", "close every bracket, and end with a term")
    if word[0] in "<>":
        return ModelError(f"{start} has a stray {word}", "a range is written I(X > 1 & X < 2)")
    hint = "a name with spaces or signs goes in `backticks`" if word[0].isalnum() else HELP
    return ModelError(f"{start} has a stray {word} at character {error.column}", hint)
