"""Formulas from JSON. Anything that `to_json` could not have written is an error."""

from reprlib import repr as brief

from sympy import Expr, Rational

from recoverable.formula.nodes import (
    Event,
    Is,
    Named,
    Plus,
    ProductLimit,
    Ratio,
    Solution,
    SumOver,
    Term,
    Times,
)
from recoverable.formula.shapes import Json, fraction, pair, shaped, texts
from recoverable.support.errors import ModelError

MOST_PARTS = 2_000_000
MOST_NESTING = 200  # within the body or one definition

# Each kind of expression, with the other keys that it may have.
_KEYS = {
    "p": {"given", "do", "source"},
    "product": set(),
    "add": set(),
    "ratio": set(),
    "number": set(),
    "sum": {"over"},
    "limit": {"of"},
    "is": set(),
    "ref": {"at"},
    "solve": {"over", "per", "equals", "witness"},
}


def formula_from_json(data: object) -> Expr:
    """Return the formula that `formula_to_json` wrote, or raise `ModelError`."""
    formula = shaped(data, dict, "the formula")
    decoder = _FormulaDecoder(shaped(formula.get("definitions", {}), dict, '"definitions"'))
    return decoder.whole(shaped(formula.get("body"), dict, 'the formula\'s "body"'))


class _FormulaDecoder:
    def __init__(self, written: Json) -> None:
        self.written = written
        self.meanings: dict[str, Expr] = {}
        self.waiting: list[str] = []  # names that were met before their meanings were read
        self.events: dict[str, Event] = {}
        self.parts = 0

    def whole(self, body: Json) -> Expr:
        for name in self.written:
            self._define(name)
        return self._read(body, 1)

    def _define(self, first: str) -> None:
        """Read a definition, and then again after any that it turns out to need."""
        stack, begun = [first], set()
        while stack:
            name = stack.pop()
            if name in self.meanings:
                continue
            begun.add(name)
            meaning = self._read(self.written[name], 0)
            if circular := sorted(begun.intersection(self.waiting)):
                raise ModelError(f"the definition of {circular[0]!r} uses itself")
            if self.waiting:
                stack += [name, *self.waiting]
                self.waiting = []
            else:
                hash(meaning)  # sympy keeps it, so a long chain of names is never hashed at once
                self.meanings[name] = meaning
                begun.remove(name)

    def _read(self, data: object, depth: int) -> Expr:
        self.parts += 1
        if depth > MOST_NESTING:
            raise ModelError(f"the formula is nested more than {MOST_NESTING} deep")
        if self.parts > MOST_PARTS:
            raise ModelError(f"the formula has more than {MOST_PARTS:,} parts")
        expr = shaped(data, dict, "an expression")
        kind = next((key for key in expr if key in _KEYS), None)
        if kind is None or expr.keys() - _KEYS[kind] != {kind}:
            raise ModelError(f"no expression has the keys {brief(list(expr))}")
        content, deeper = expr[kind], depth + 1
        if kind == "p":
            return self._term(expr)
        if kind in ("product", "add"):
            parts = []
            for part in shaped(content, list, f'"{kind}"'):
                parts.append(self._read(part, deeper))
            return Times(*parts) if kind == "product" else Plus(*parts)
        if kind == "ratio":
            above, below = pair(content, '"ratio"')
            return Ratio(self._read(above, deeper), self._read(below, deeper))
        if kind == "sum":
            return SumOver(self._read(content, deeper), _bound(expr.get("over"), '"over"'))
        if kind == "limit":
            time = Event(shaped(expr.get("of"), str, '"of"'))
            return ProductLimit(self._read(content, deeper), time)
        if kind == "number":
            number: Expr = Rational(*fraction(content, '"number"').as_integer_ratio())
            return number
        if kind == "is":
            return Is(self._held(shaped(content, str, '"is"')))
        if kind == "ref":
            return self._use(expr)
        if depth:
            raise ModelError('"solve" can only stand as a definition')
        return self._solution(expr)

    def _term(self, expr: Json) -> Term:
        head, given, do = (texts(expr.get(key, []), f'"{key}"') for key in ("p", "given", "do"))
        source = shaped(expr.get("source", ""), str, '"source"')
        return Term(map(self._event, head), map(self._event, given), map(self._event, do), source)

    def _event(self, atom: str) -> Event:
        if atom not in self.events:
            name, _, value = atom.rpartition("=")
            if name and value in ("true", "false"):
                self.events[atom] = Event(name, value=value == "true")
            else:
                self.events[atom] = Event(atom.removesuffix("*"), proxy=atom.endswith("*"))
        return self.events[atom]

    def _held(self, atom: str) -> Event:
        if self._event(atom).value is None:
            raise ModelError(f"{brief(atom)} must hold an indicator at true or false")
        return self._event(atom)

    def _use(self, expr: Json) -> Named:
        name = shaped(expr["ref"], str, '"ref"')
        if name not in self.written:
            raise ModelError(f"the formula uses {brief(name)}, which it does not define")
        if name not in self.meanings:
            self.waiting.append(name)
        values = shaped(expr.get("at", {}), dict, '"at"')
        at = [
            self._held(f"{key}={shaped(v, str, 'an indicator value')}") for key, v in values.items()
        ]
        return Named(name, self.meanings.get(name, Times()), at)

    def _solution(self, expr: Json) -> Solution:
        over, per = _bound(expr.get("over"), '"over"'), _bound(expr.get("per", []), '"per"')
        if set(over) & set(per):
            raise ModelError('a name stands in both "over" and "per"')
        kernel, equals, witness = (
            self._read(shaped(expr.get(key), dict, f'an equation\'s "{key}"'), 1)
            for key in ("solve", "equals", "witness")
        )
        return Solution(kernel, equals, over, per, witness)


def _bound(data: object, what: str) -> list[Event]:
    names = texts(data, what)
    if len(set(names)) < len(names):
        raise ModelError(f"a name stands twice in {what}")
    return [Event(name) for name in names]
