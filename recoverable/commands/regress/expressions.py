"""The arithmetic, classes and bases of a formula, as functions of plain arrays, with R's meanings.

An array holds a measurement's values, or the codes of classes; a blank is NaN. Whatever depends on
the data, such as levels, knots and means, is fixed when the function is made.
"""

import ast
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from recoverable.commands.regress import bases
from recoverable.commands.regress.syntax import name_of, names_in, spelled
from recoverable.data.sample import Codes, Column, Floats, Sample, number_text
from recoverable.model.names import listed, quote, suggestion
from recoverable.support.errors import DataError

Arrays = Mapping[str, Floats]
Function = Callable[[Arrays], Floats]

MOST_LEVELS = 500
MOST_DEGREES = 30
_MOST_SETTLING = 2**20  # records on which knots are placed; more would not move them

_OF_ONE: dict[str, Callable[[Floats], Floats]] = {
    **{name: getattr(np, name) for name in ("log2", "log10", "log1p", "exp", "expm1", "sqrt")},
    **{name: getattr(np, name) for name in ("abs", "sign", "floor", "ceil", "sin", "cos")},
    **{"ceiling": np.ceil, "as.numeric": np.asarray, "as.integer": np.trunc},
}
_OF_MANY = {"pmin": np.minimum, "pmax": np.maximum, "minimum": np.minimum, "maximum": np.maximum}
_SUMMARIES: dict[str, Callable[[Floats], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda seen: np.std(seen, ddof=1),
}
_OPERATORS: dict[type, Callable[[Floats, Floats], Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.Mod: np.mod, ast.FloorDiv: np.floor_divide},
}
_TESTS: dict[type, Callable[[Any, Any], Any]] = {
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal},
    **{ast.BitAnd: np.logical_and, ast.BitOr: np.logical_or},
}
# The arguments of each function, in R's order. Those after a * are taken only by name.
_SIGNATURES = {
    **dict.fromkeys([*_OF_ONE, "I", "center"], "x"),
    **dict.fromkeys(_SUMMARIES, "x * na.rm"),
    **dict.fromkeys(["ifelse", "where"], "test yes no"),
    **dict.fromkeys(["Treatment", "contr.treatment"], "reference * base"),
    "log": "x base",
    "round": "x digits",
    "scale": "x center scale",
    "C": "x coding * levels",
    "relevel": "x ref",
    "cut": "x breaks * right include.lowest",
    "poly": "x degree * raw",
    "bs": "x df knots degree * Boundary.knots",
    "ns": "x df knots * Boundary.knots",
    "cr": "x df knots * constraints",
}
_BASES = ("poly", "bs", "ns", "cr")
_SUM_CODINGS = ("Sum", "contr.sum")
CODINGS = ("Treatment", "contr.treatment", *_SUM_CODINGS)
FUNCTIONS = (*_SIGNATURES, *_OF_MANY, "c", "Sum")


class Classes(NamedTuple):
    """`codes` gives each row's place among the `levels`, or their number where it is blank.

    `reference` is the level that contrasts leave out; with None they sum to zero. The one contrast
    of a comparison goes by the comparison's own name.
    """

    codes: Callable[[Arrays], Codes]
    levels: tuple[str, ...]
    reference: int | None = 0
    is_comparison: bool = False

    def mapped(self, values: Sequence[float] | Floats) -> Function:
        """Return the function that gives each row the value, or the row of values, of its level."""
        table = np.concatenate([values, np.full((1, *np.shape(values)[1:]), np.nan)])
        return lambda arrays: table.take(self.codes(arrays), axis=0)

    def on(self, levels: Sequence[str]) -> "Classes":
        """Return the same classes on other levels. A level that is not among them is blank."""
        place = {level: place for place, level in enumerate(levels)}
        table = np.array([place.get(level, len(levels)) for level in self.levels] + [len(levels)])
        return Classes(lambda arrays: table.take(self.codes(arrays)), tuple(levels))


def function_name(call: ast.Call) -> str:
    """Return the name of the function that is called, without any `np.` before it."""
    return spelled(call.func).removeprefix("np.")


class Expressions:
    """Turns expressions into functions, given the seen data. Call it with numpy's errors off."""

    def __init__(self, sample: Sample, names: Sequence[str]) -> None:
        self._sample, self._names = sample, names

    def is_logical(self, node: ast.expr) -> bool:
        """Return whether the expression is true or false. R takes such a term as two classes."""
        match node := _bare(node):
            case ast.Compare() | ast.UnaryOp(ast.Not()) | ast.Constant(bool()):
                return True
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                return True
            case ast.Call() if function_name(node) in ("ifelse", "where"):
                return all(map(self.is_logical, _needed(node, "yes", "no")))
            case ast.Name():
                labels = self._sample.columns[name_of(node)].labels
                return bool(labels) and {a.casefold() for a in labels or ()} <= {"false", "true"}
        return False

    def is_classes(self, node: ast.expr) -> bool:
        """Return whether the expression has named classes. A column of 0 and 1 is a number."""
        match node := _bare(node):
            case ast.Name():
                labels = self._sample.columns[name_of(node)].labels
                return labels is not None and sorted(labels) != ["0", "1"]
            case ast.Call() if function_name(node) in ("ifelse", "where"):
                branches = _needed(node, "yes", "no")
                return any(isinstance(b, ast.Constant) and self.is_classes(b) for b in branches)
            case ast.Call():
                return function_name(node) in ("C", "relevel", "cut")
        return isinstance(node, ast.Constant) and isinstance(node.value, str)

    def number(self, node: ast.expr) -> Function:
        """Return the function for an expression that is one number in each row."""
        match node := _bare(node):
            case ast.Constant(int() | float() as value):
                constant = np.array(float(value))
                return lambda arrays: constant
            case ast.Name():
                return self._variable(node)
            case ast.UnaryOp(sign, operand):
                inner = self.number(operand)
                if isinstance(sign, ast.Not):
                    return lambda arrays: 1 - np.abs(np.sign(inner(arrays)))
                return (lambda arrays: -inner(arrays)) if isinstance(sign, ast.USub) else inner
            case ast.Compare(left, [ast.In()], [right]):
                if names_in(right):  # R would look through the whole column
                    raise DataError(f"in {spelled(node)}, %in% takes a list of constants")
                tests = [self._test(left, ast.Eq(), item) for item in _items(right)]
                return lambda arrays: reduce(np.maximum, [test(arrays) for test in tests])
            case ast.Compare(left, [comparison], [right]):
                return self._test(left, comparison, right)
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as operator, right):
                return _tested(_TESTS[type(operator)], self.number(left), self.number(right))
            case ast.BinOp(left, operator, right):
                apply, one, other = (
                    _OPERATORS[type(operator)],
                    self.number(left),
                    self.number(right),
                )
                return lambda arrays: apply(one(arrays), other(arrays))
            case ast.Call() if not self.is_classes(node):
                return self._call(node)
        raise _not_a_number(node)

    def classes(self, node: ast.expr) -> Classes:
        """Return the classes of an expression, on the levels that some row shows."""
        found = self._all_classes(node)
        counts = np.bincount(np.ravel(found.codes(self._seen)), minlength=len(found.levels))
        used = [level for level, count in zip(found.levels, counts, strict=False) if count]
        if len(used) > MOST_LEVELS:
            raise _too_many_levels(node)
        if len(used) == len(found.levels):
            return found
        if found.reference is None:
            return found.on(used)._replace(reference=None)
        reference = found.levels[found.reference]
        return found.on(used)._replace(reference=used.index(reference) if reference in used else 0)

    def basis(self, node: ast.expr) -> tuple[Function, int] | None:
        """Return the function for the columns of a spline or polynomial, and their number."""
        node = _bare(node)
        if not isinstance(node, ast.Call) or function_name(node) not in _BASES:
            return None
        (inner,) = _needed(node, "x")
        number, seen = self.number(inner), self._seen_values(inner)
        try:
            basis = self._fixed_basis(node, seen)
        except bases.BasisError as error:
            raise DataError(f"in {spelled(node)}, {error}") from None
        return (lambda arrays: basis(number(arrays))), basis(seen[:1]).shape[-1]

    @cached_property
    def _seen(self) -> Arrays:
        return {name: self._sample.columns[name].floats for name in self._names}

    def _seen_values(self, node: ast.expr) -> Floats:
        """Return the expression's value in each record that has one."""
        cases = self._sample.cases
        values = np.broadcast_to(self.number(node)(self._seen), cases.shape)
        if (cases != 1).any():
            values = values.repeat(
                np.ceil(cases * min(1, _MOST_SETTLING / cases.sum())).astype(int)
            )
        if np.isinf(values).any() or np.isnan(values).all():
            raise DataError(f"{spelled(node)} is infinite or undefined, as log(0) would be")
        return values[~np.isnan(values)]

    def _variable(self, node: ast.Name) -> Function:
        name = name_of(node)
        column = self._sample.columns[name].uncut or self._sample.columns[name]
        if self.is_logical(node):
            classes = self._stored_classes(name, column)
            return classes.mapped([level.casefold() == "true" for level in classes.levels])
        if column.numbers is None:
            raise DataError(
                f"the formula computes with {quote(name)}, whose values "
                f"({listed(column.levels[:5])}) are not numbers\n"
                f"  help: compare it, as in ({ast.unparse(node)} == {column.levels[-1]!r})"
            )
        self._sample.require_numbers(name)
        if column.is_measurement:
            return lambda arrays: arrays[name]
        return self._stored_classes(name, column).mapped(column.numbers)

    def _stored_classes(self, name: str, column: Column) -> Classes:
        if column.uncut is None:
            size = column.size
            return Classes(lambda arrays: np.fmin(arrays[name], size).astype(int), column.levels)
        assert column.cuts is not None
        return _between(self.number(ast.Name(name)), [-np.inf, *column.cuts], column.levels)

    def _call(self, call: ast.Call) -> Function:
        name = function_name(call)
        if name in _OF_MANY and call.args and not call.keywords:
            parts, extreme = list(map(self.number, call.args)), _OF_MANY[name]
            return lambda arrays: reduce(extreme, [part(arrays) for part in parts])
        if name in ("ifelse", "where"):
            test, yes, no = map(self.number, _needed(call, "test", "yes", "no"))
            return lambda arrays: _chosen(test(arrays), yes(arrays), no(arrays), np.nan)
        if name not in _SIGNATURES or name in (*_BASES, *CODINGS):
            raise _not_a_number(call)
        given, (inner,) = _arguments(call), _needed(call, "x")
        number = self.number(inner)
        if name in _OF_ONE:
            apply = _OF_ONE[name]
            return lambda arrays: apply(number(arrays))
        if name == "log":
            if "base" not in given:
                return lambda arrays: np.log(number(arrays))
            base = self.number(given["base"])
            return lambda arrays: np.log(number(arrays)) / np.log(base(arrays))
        if name == "round":
            digits = self._whole(given, "digits", 0, least=-MOST_DEGREES)
            return lambda arrays: np.round(number(arrays), digits)
        seen = self._seen_values(inner)
        if name in _SUMMARIES:
            return self.number(ast.Constant(float(_SUMMARIES[name](seen))))
        centre = self._setting(given.get("center"), float(seen.mean()), 0)
        spread = float(np.linalg.norm(seen - centre) / np.sqrt(max(len(seen) - 1, 1)))
        unit = self._setting(given.get("scale"), spread, 1) if name == "scale" else 1
        return lambda arrays: (number(arrays) - centre) / unit

    def _test(self, left: ast.expr, comparison: ast.cmpop, right: ast.expr) -> Function:
        """Return a comparison: of names if a side is a text or has no numbers, else of numbers."""
        test = _TESTS[type(comparison)]
        if isinstance(left, ast.Constant) and isinstance(comparison, ast.Eq | ast.NotEq):
            left, right = right, left
        if not (self._is_words(left) or self._is_words(right)):
            return _tested(test, self.number(left), self.number(right))
        if not isinstance(comparison, ast.Eq | ast.NotEq):
            raise DataError(
                f"in {spelled(ast.Compare(left, [comparison], [right]))}, classes have no order\n"
                '  help: list them, as in I(Grade %in% c("b", "c"))'
            )
        one = self._all_classes(left)
        if isinstance(right, ast.Constant):
            return one.mapped(test(np.arange(len(one.levels)), _place(right, one, left)))
        other = self._all_classes(right)
        places = [one.levels.index(a) if a in one.levels else -1 for a in other.levels]
        return _tested(test, one.mapped(range(len(one.levels))), other.mapped(places))

    def _is_words(self, node: ast.expr) -> bool:
        if isinstance(node := _bare(node), ast.Name):
            column = self._sample.columns[name_of(node)]
            return (column.uncut or column).numbers is None and not self.is_logical(node)
        return self.is_classes(node)

    def _all_classes(self, node: ast.expr) -> Classes:
        match node := _bare(node):
            case ast.Constant(str(text)):
                return Classes(lambda arrays: np.array(0), (text,))
            case ast.Name() if not (column := self._sample.columns[name_of(node)]).is_measurement:
                return self._stored_classes(name_of(node), column)
            case ast.Call() if self.is_classes(node):
                return self._classes_of_call(node)
        number = self.number(node)
        if self.is_logical(node):
            return Classes(lambda arrays: np.fmin(number(arrays), 2).astype(int), ("False", "True"))
        values = np.unique(self._seen_values(node))
        if len(values) > MOST_LEVELS:
            raise _too_many_levels(node)
        # A value that no row shows, such as an imputed one, joins the nearest that does.
        starts = [-np.inf, *(values[1:] + values[:-1]) / 2]
        return _between(number, starts, tuple(map(number_text, values.tolist())))

    def _classes_of_call(self, call: ast.Call) -> Classes:
        name, given = function_name(call), _arguments(call)
        if name in ("ifelse", "where"):
            test, *branches = _needed(call, "test", "yes", "no")
            is_met, both = self.number(test), list(map(self._all_classes, branches))
            levels = sorted({level for one in both for level in one.levels}, key=str.casefold)
            yes, no = (one.on(levels).codes for one in both)
            return Classes(lambda a: _chosen(is_met(a), yes(a), no(a), len(levels)), tuple(levels))
        (inner,) = _needed(call, "x")
        if name == "cut":
            return self._cut(call, inner)
        found = self._all_classes(inner)
        if name == "relevel":
            first = found.levels[_place(_needed(call, "ref")[0], found, inner, is_position=True)]
            return found.on(list(dict.fromkeys([first, *found.levels])))
        coding = given.get("coding")
        if coding is not None and _is_list(coding):  # factor's second argument
            given, coding = {"levels": coding}, None
        if "levels" in given:
            levels = [found.levels[_place(item, found, inner)] for item in _items(given["levels"])]
            if left_out := [a for a in self.classes(inner).levels if a not in levels]:
                raise DataError(f"the levels of {spelled(call)} leave out {listed(left_out[:5])}")
            found = found.on(list(dict.fromkeys(levels)))
        if coding is None:
            return found
        kind = function_name(coding) if isinstance(coding, ast.Call) else spelled(coding)
        if kind not in CODINGS or (kind in _SUM_CODINGS and getattr(coding, "args", None)):
            raise DataError(f'in {spelled(call)}, the coding is Sum or Treatment("a level")')
        if kind in _SUM_CODINGS:
            return found._replace(reference=None)
        chosen = list(_arguments(coding).values()) if isinstance(coding, ast.Call) else []
        return found._replace(reference=_place(chosen[0], found, inner) if chosen else 0)

    def _cut(self, call: ast.Call, inner: ast.expr) -> Classes:
        given, number = _arguments(call), self.number(inner)
        breaks = np.unique(self._constants(*_needed(call, "breaks")))
        if len(breaks) < 2:
            raise DataError(f"{spelled(call)} needs a list of breaks, as in c(-Inf, 30, Inf)")
        is_right = self._setting(given.get("right"), 1, 0)
        marks = [number_text(mark) for mark in breaks.tolist()]
        ends = [["(" if is_right else "[", "]" if is_right else ")"] for _ in marks[1:]]
        starts = np.nextafter(breaks, np.inf) if is_right else breaks.copy()
        if "include.lowest" in given and self._setting(given["include.lowest"], 1, 0):
            if is_right:
                starts[0], ends[0][0] = breaks[0], "["
            else:
                starts[-1], ends[-1][1] = np.nextafter(breaks[-1], np.inf), "]"
        seen = self._seen_values(inner)
        if seen.min() < starts[0] or seen.max() >= starts[-1]:  # R would drop those rows
            raise DataError(
                f"{spelled(call)} leaves out some values, which run from {seen.min():g} to "
                f"{seen.max():g}\n  help: start the breaks with -Inf and end them with Inf"
            )
        levels = [f"{a}{marks[i]},{marks[i + 1]}{b}" for i, (a, b) in enumerate(ends)]
        return _between(number, [-np.inf, *starts[1:-1]], tuple(levels))

    def _fixed_basis(self, call: ast.Call, seen: Floats) -> bases.Basis:
        name, given = function_name(call), _arguments(call)
        degree = self._whole(given, "degree", 1 if name == "poly" else 3)
        if name == "poly":
            return bases.polynomial(seen, degree, "raw" in given and self._is_true(given["raw"]))
        inner, ends = (
            self._constants(given[key]) if key in given else None
            for key in ("knots", "Boundary.knots")
        )
        if len(inner or ()) > MOST_DEGREES:
            raise bases.BasisError(f"there are over {MOST_DEGREES} knots")
        if name == "bs":
            count = self._whole(given, "df", degree) - degree
            return bases.b_spline(bases.place_knots(seen, count, inner, ends), degree)
        if name == "ns":
            count = self._whole(given, "df", 1) - 1
            return bases.natural_spline(bases.place_knots(seen, count, inner, ends))
        is_centred = "constraints" in given
        if is_centred and getattr(given["constraints"], "value", None) != "center":
            raise bases.BasisError("the one constraint is 'center'")
        count = self._whole(given, "df", 0) - 2 + is_centred
        knots = bases.place_knots(np.unique(seen), count, inner, None)
        return bases.cardinal_spline(knots, seen if is_centred else None)

    def _constants(self, node: ast.expr) -> list[float]:
        values = [self.number(item)(self._seen) for item in _items(node)]
        if any(value.ndim or np.isnan(value) for value in values):
            raise DataError(f"{spelled(node)} stands where the formula needs a constant")
        return list(map(float, values))

    def _constant(self, node: ast.expr) -> float:
        if _is_list(node):
            raise _not_a_number(node)
        return self._constants(node)[0]

    def _is_true(self, node: ast.expr) -> bool:
        return bool(self._constant(node))

    def _setting(self, node: ast.expr | None, if_true: float, if_false: float) -> float:
        """Return the value of an option that is TRUE (the default), FALSE or a number."""
        if node is None or self.is_logical(node):
            return if_true if node is None or self._is_true(node) else if_false
        return self._constant(node)

    def _whole(self, given: Mapping[str, ast.expr], key: str, default: int, least: int = 1) -> int:
        if key not in given:
            return default
        value = self._constant(given[key])
        if not (value.is_integer() and least <= value <= MOST_DEGREES):
            raise DataError(f"the formula's {key} is a whole number up to {MOST_DEGREES}")
        return int(value)


def _bare(node: ast.expr) -> ast.expr:
    """Return the expression inside any `I( )` or braces."""
    if isinstance(node, ast.Call) and function_name(node) == "I":
        return _bare(*_needed(node, "x"))
    return _bare(node.elts[0]) if isinstance(node, ast.Set) else node


def _arguments(call: ast.Call) -> dict[str, ast.expr]:
    """Return the arguments by name. As in R, those without one fill the places that are left."""
    by_place, _, by_name = (
        part.split() for part in _SIGNATURES[function_name(call)].partition("*")
    )
    named = {str(keyword.arg): keyword.value for keyword in call.keywords}
    free = [key for key in by_place if key not in named]
    is_known = named.keys() <= {*by_place, *by_name} and len(named) == len(call.keywords)
    if not is_known or len(call.args) > len(free):
        raise _wrong_arguments(call)
    return dict(zip(free, call.args, strict=False)) | named


def _needed(call: ast.Call, *keys: str) -> list[ast.expr]:
    given = _arguments(call)
    if not given.keys() >= set(keys):
        raise _wrong_arguments(call)
    return [given[key] for key in keys]


def _is_list(node: ast.expr) -> bool:
    return isinstance(node, ast.List) or (isinstance(node, ast.Call) and function_name(node) == "c")


def _items(node: ast.expr) -> list[ast.expr]:
    """Return the constants of `c(1, 2)` or `[1, 2]`; any other constant is a list of one."""
    match node:
        case ast.List(items) | ast.Call(ast.Name("c"), [_, *_] as items, []):
            return items
    return [node]


def _place(value: ast.expr, classes: Classes, of: ast.expr, is_position: bool = False) -> int:
    """Return the place of the level that a constant names, or for `relevel`, counts from 1."""
    text = value.value if isinstance(value, ast.Constant) else spelled(value)
    if is_position and isinstance(text, int) and 1 <= text <= len(classes.levels):
        return text - 1
    if is_position and isinstance(text, int):
        raise DataError(f'a number counts the levels from 1; to name one, write ref="{text}"')
    spellings = [str(text)]
    with suppress(ValueError):
        spellings.append(number_text(float(spellings[0])))
    if spellings[0].casefold() in ("true", "false"):
        spellings += [spellings[0].upper(), spellings[0].lower(), spellings[0].title()]
    for spelling in spellings:
        if spelling in classes.levels:
            return classes.levels.index(spelling)
    raise DataError(
        f"{spelled(of)} has no class {quote(str(text))}\n"
        f"  help: {suggestion(str(text), classes.levels)}"
    )


def _between(number: Function, starts: Sequence[float], levels: tuple[str, ...]) -> Classes:
    """Return the classes that begin at `starts`."""
    edges = np.array([*starts[1:], np.nan])  # NaN sorts last, so a blank gets the last code
    return Classes(lambda arrays: edges.searchsorted(number(arrays), "right"), levels)


def _tested(test: Callable[[Floats, Floats], Any], left: Function, right: Function) -> Function:
    def function(arrays: Arrays) -> Floats:
        one, other = left(arrays), right(arrays)
        return np.where(np.isnan(one) | np.isnan(other), np.nan, test(one, other))

    return function


def _chosen(test: Floats, yes: Any, no: Any, blank: float) -> Any:
    return np.where(np.isnan(test), blank, np.where(test, yes, no))


def _not_a_number(node: ast.expr) -> DataError:
    return DataError(f"{spelled(node)} stands where the formula needs one number for each row")


def _too_many_levels(node: ast.expr) -> DataError:
    return DataError(f"{spelled(node)} has over {MOST_LEVELS} values, too many for classes")


def _wrong_arguments(call: ast.Call) -> DataError:
    name = function_name(call)
    takes = ", ".join(_SIGNATURES[name].replace("*", "").split())
    return DataError(f"{spelled(call)} has the wrong arguments: {name} takes {takes}")
