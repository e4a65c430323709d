"""Formulas from JSON. Anything that `to_json` could not have written is an error."""

from reprlib import repr as brief

import networkx as nx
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
from recoverable.model.mgraph import Model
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
    "sum": {"over", "witness"},
    "limit": {"of"},
    "is": set(),
    "ref": {"at"},
    "solve": {"over", "per", "equals", "witness"},
}


def formula_from_json(data: object, model: Model | None = None) -> Expr:
    """Return the formula that `formula_to_json` wrote, or raise `ModelError`.

    Only a `model` with contexts tells a column as recorded from a proxy where it is seen.
    """
    formula = shaped(data, dict, "the formula")
    decoder = _FormulaDecoder(shaped(formula.get("definitions", {}), dict, '"definitions"'), model)
    return decoder.whole(shaped(formula.get("body"), dict, 'the formula\'s "body"'))


class _FormulaDecoder:
    def __init__(self, written: Json, model: Model | None) -> None:
        self.written, self.model = written, model if model and (model.rules or model.ties) else None
        self.implications = nx.DiGraph(self.model.implications if self.model else ())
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
            over = _bound(expr.get("over"), '"over"')
            return SumOver(self._read(content, deeper), over, self._witness(expr))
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
        if self.model:
            sides = self._side(self.model, head, head + given), self._side(self.model, given, given)
            return Term(*sides, map(self._event, do), source)
        return Term(map(self._event, head), map(self._event, given), map(self._event, do), source)

    def _side(self, model: Model, atoms: tuple[str, ...], beside: tuple[str, ...]) -> list[Event]:
        """Read a proxy as recorded, unless its indicator, or one that it implies, is false."""
        false = {atom.removesuffix("=false") for atom in beside if atom.endswith("=false")}
        false = false.union(
            *[nx.ancestors(self.implications, n) for n in false & {*self.implications}]
        )
        events = list(map(self._event, atoms))
        blank = {e.name for e in events if model.indicator_of.get(e.name) not in {None, *false}}
        blank -= model.censored.keys()
        return [
            Event(f"{e.name}*", value=e.value) if e.proxy and e.name in blank else e for e in events
        ]

    def _witness(self, total: Json) -> Term | None:
        if "witness" not in total:
            return None
        witness = shaped(total["witness"], dict, 'a sum\'s "witness"')
        if "p" not in witness or witness.keys() - _KEYS["p"] != {"p"}:
            raise ModelError('the "witness" of a sum must be one probability')
        return self._term(witness)

    def _event(self, atom: str) -> Event:
        if atom not in self.events:
            starred, equals, level = atom.partition("=")
            name = starred.removesuffix("*")
            value: bool | str | None = level if equals else None
            if level in ("true", "false") and not (self.model and name in self.model.variables):
                value = level == "true"
            self.events[atom] = Event(name, name != starred, value)
        return self.events[atom]

    def _held(self, atom: str) -> Event:
        if self._event(atom).value is None:
            raise ModelError(f"{brief(atom)} must hold a node at a value")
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
