"""Formulas as text and as LaTeX: where brackets, primes and definitions go."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from types import MappingProxyType

from sympy import Expr, Integer, Rational, latex

from recoverable.formula.boxes import Box, prefixed, row
from recoverable.formula.latex import PAGE_WIDTH, Latex
from recoverable.formula.means import Mean, mean_of
from recoverable.formula.nodes import (
    Event,
    Is,
    Named,
    Plus,
    Printed,
    ProductLimit,
    Ratio,
    Solution,
    SumOver,
    Term,
    Times,
)
from recoverable.formula.notation import Notation
from recoverable.formula.walk import Names, arguments, definitions, free_names, nodes_in
from recoverable.model.mgraph import Model
from recoverable.model.query import Query

_NONE: Mapping[str, str] = MappingProxyType({})


def to_text(
    formula: Expr,
    query: Query | None = None,
    *,
    width: float = inf,
    responses: Mapping[str, str] = _NONE,
    where: bool = True,
) -> str:
    """Return the formula or, with `query`, the equation that answers it.

    `responses` is from `response_names`. Without `where`, named parts are not spelled out.
    """
    notation = Notation(width)
    return notation.lines(Printer(notation, responses).statements(formula, query, where))


def to_latex(
    formula: Expr,
    query: Query | None = None,
    *,
    width: float = PAGE_WIDTH,
    responses: Mapping[str, str] = _NONE,
    where: bool = True,
) -> str:
    """Return what `to_text` does, for math mode.

    `width` is in half ems; several lines come as `aligned`.
    """
    notation = Latex(width)
    return notation.lines(Printer(notation, responses).statements(formula, query, where))


def definition_text(use: Named) -> str:
    """Return the definition of one name, on one line."""
    return Printer(Notation(inf), _NONE).definition(use).flat


def query_term(query: Query) -> Term:
    """Return the query as a term, to print on the left of its formula."""
    of, given, do = (map(Event, names) for names in (query.of, query.given, query.do))
    return (Mean if query.mean else Term)(of, given, do)


def response_names(model: Model) -> dict[str, str]:
    """Return the name R_V for each indicator M_V: its opposite, which is 1 when V is observed."""
    names: dict[str, str] = {}
    taken = set(model.graph)
    for indicator in model.indicators:
        name = "R_" + indicator.removeprefix("M_")
        while name in taken:
            name += "_"
        taken.add(name)
        names[indicator] = name
    return names


class Printer:
    """Lays a formula out as boxes, in one notation and one convention."""

    def __init__(self, notation: Notation, responses: Mapping[str, str]) -> None:
        self.notation, self.responses = notation, responses
        self.arguments: Mapping[str, Names] = {}
        self.values: Mapping[str, str] = {}
        self.primes: dict[str, int] = {}  # the names in scope, with how often each is shadowed

    def statements(self, formula: Expr, query: Query | None, where: bool = True) -> list[Box]:
        """Return the formula's line, and a line for each of its definitions."""
        if isinstance(formula, Solution):
            formula = Named("g", formula)
        meanings = definitions(formula)
        self.arguments = arguments(meanings)
        free = free_names(formula, self.arguments)
        if query is None:
            self._enter(free)
            found = [self._box(formula)]
        else:
            found = self._answer(formula, query, free)
        for i, (name, meaning) in enumerate(meanings.items() if where else ()):
            found.append(self._said("and" if i else "where", self._definition(name, meaning)))
        return found

    def rewriting(self, before: Expr, after: Expr, of_odds_ratios: bool = False) -> Box:
        """Return the equation of the two, or of their odds ratios, with no definitions."""
        both = Times(before, after)
        self.arguments = arguments(definitions(both))
        self._enter(free_names(both, self.arguments))
        write = self._odds_ratio if of_odds_ratios else self._box
        return self._equation(write(before), write(after))

    def definition(self, use: Named, lead: str = "") -> Box:
        """Return the line that defines one name, after the word `lead`."""
        self.arguments = arguments(definitions(use))
        box = self._definition(use.name, use.meaning)
        return self._said(lead, box) if lead else box

    def _answer(self, formula: Expr, query: Query, free: Names) -> list[Box]:
        query = query.distribution(free)
        asked = dict.fromkeys((*query.of, *query.given, *query.do))
        self._enter([*asked, *free], query.values)
        left = self._box(query_term(query))
        if query.mean:
            self._enter([n for n in (*asked, *free) if n != query.of[0]], query.values)
            formula = mean_of(query.of[0], formula)
        right = self._box(formula)
        if query.odds_ratio:
            of, given = ([self._event(Event(n)) for n in part] for part in (query.of, query.given))
            left = self.notation.listing(f"{self.notation.odds_ratio}(", of, ")", given)
            right = self._odds_ratio(formula)
        found = [self._equation(left, right)]
        if spare := [self._name(name) for name in free if name not in asked]:
            found.append(self._said("for any value of", self.notation.listing("", spare, "")))
        if any(isinstance(node, ProductLimit) for node in nodes_in(formula)):
            words = "with PL the product limit, as far as the follow-up reaches"
            found.append(self.notation.word(self.notation.prose(words)))
        return found

    def _definition(self, name: str, meaning: Expr) -> Box:
        if not isinstance(meaning, Solution):
            self._enter(self.arguments[name])
            return self._equation(self._box(Named(name, meaning)), self._box(meaning))
        use, summed = Named(name, meaning), {event.name for event in meaning.over}
        outer = free_names(Times(meaning.kernel, meaning.equals, use), self.arguments)
        self._enter([name for name in outer if name not in summed])
        left = self._box(SumOver(Times(meaning.kernel, use), meaning.over))
        equation = self._equation(left, self._box(meaning.equals))
        return row(
            [self._box(use), self._said("is any solution of", equation)], self.notation.space
        )

    def _enter(self, names: Iterable[str], values: Mapping[str, str] = _NONE) -> None:
        self.primes, self.values = dict.fromkeys(names, 0), values

    def _said(self, words: str, box: Box) -> Box:
        return prefixed(self.notation.prose(words) + self.notation.space, len(words) + 1, box)

    def _odds_ratio(self, expr: Expr) -> Box:
        box = self._box(expr)
        return box if box.flat == "1" else self._said("the odds ratio of", box)

    def _equation(self, left: Box, right: Box) -> Box:
        return row([left, prefixed("= ", 2, right)])

    def _box(self, expr: Expr) -> Box:
        notation = self.notation
        if isinstance(expr, Term):
            return self._term(expr)
        if isinstance(expr, Times):
            return self._product(_factors(expr))
        if isinstance(expr, SumOver):
            return self._sum(expr)
        if isinstance(expr, Plus):
            return self._addition(expr.parts)
        if isinstance(expr, ProductLimit):
            return prefixed(notation.prose("PL"), 2, notation.bracketed(self._box(expr.body)))
        if isinstance(expr, Ratio):
            above, below = _factors(expr.above), _factors(expr.below)
            enclose = (_runs_on(above), len(below) > 1 or _runs_on(below))
            return notation.ratio(self._box(expr.above), self._box(expr.below), enclose)
        if isinstance(expr, Named):
            held = {event.name: event for event in expr.at}
            items = [self._event(held.get(n) or Event(n)) for n in self.arguments[expr.name]]
            name = notation.function(expr.name)
            return notation.listing(f"{name}(", items, ")") if items else notation.word(name)
        if isinstance(expr, Is):
            if (value := self._value(expr.event.name)) is not None:
                return notation.word(str(int(value == expr.event.level)))
            return notation.word(notation.truth(self._event(expr.event, is_free=True)))
        if isinstance(expr, Rational):
            return notation.word(notation.number(expr.p, expr.q))
        if isinstance(expr, Event):
            return notation.word(self._event(expr))
        foreign = notation.word(latex(expr) if isinstance(notation, Latex) else str(expr))
        return foreign if expr.is_Atom else notation.bracketed(foreign)

    def _term(self, term: Term) -> Box:
        notation = self.notation
        head, given = list(map(self._event, term.head)), list(map(self._event, term.given))
        if do := list(map(self._event, term.do)):
            do[0] = f"{notation.do}({do[0]}"
            do[-1] += ")"
        opening, closing = (f"{notation.mean}[", "]") if isinstance(term, Mean) else ("P(", ")")
        if term.source:
            opening = opening[:-1] + notation.subscript(term.source) + opening[-1]
        return notation.listing(opening, head, closing, do + given)

    def _product(self, factors: Sequence[Expr]) -> Box:
        boxes = []
        for i, factor in enumerate(factors):
            box = self._box(factor)
            if len(factors) > 1:
                box = self._as_factor(factor, box, i == 0, i == len(factors) - 1)
            boxes.append(box)
        if not boxes:
            return self.notation.word("1")
        return row(boxes, self.notation.product_gap, self.notation.product_lead)

    def _as_factor(self, factor: Expr, box: Box, is_first: bool, is_last: bool) -> Box:
        """Return the factor's box, in brackets if it needs them.

        A Σ reaches to the end of its product.
        """
        if isinstance(factor, Ratio):
            return self.notation.as_factor(box)
        if isinstance(factor, SumOver):
            is_clear = is_last
        elif isinstance(factor, Rational) or box.flat.isdigit():
            is_clear = is_first and box.flat.isdigit()
        else:
            is_clear = not isinstance(factor, Plus)
        return box if is_clear else self.notation.bracketed(box)

    def _sum(self, total: SumOver) -> Box:
        names = [event.name for event in total.over]
        if not names and total.witness is not None:
            return self._box(total.body)
        for name in names:
            self.primes[name] = self.primes.get(name, -1) + 1
        body, factors = self._box(total.body), _factors(total.body)
        if len(factors) == 1:
            body = self._as_factor(factors[0], body, True, True)
        box = self.notation.summed(list(map(self._name, names)), body) if names else body
        for name in names:
            self.primes[name] -= 1
        return box

    def _addition(self, parts: Sequence[Expr]) -> Box:
        boxes: list[Box] = []
        for i, part in enumerate(parts):
            factors, sign = _factors(part), "+ " if i else ""
            if isinstance(part, Ratio) and _factors(part.above)[:1] == [Integer(-1)]:
                factors = [Integer(-1), Ratio(Times(*_factors(part.above)[1:]), part.below)]
            if factors and isinstance(factors[0], Rational) and factors[0].p < 0:
                size, sign = -factors[0], "- "
                factors[:1] = [] if size == Integer(1) else [size]
            box = self._product(factors)
            is_open = bool(factors) and isinstance(factors[-1], SumOver) and i < len(parts) - 1
            if is_open or (len(factors) == 1 and isinstance(factors[0], Plus)):
                box = self.notation.bracketed(box)
            boxes.append(prefixed(sign, len(sign), box))
        return row(boxes) if boxes else self.notation.word("0")

    def _name(self, name: str, proxy: bool = False) -> str:
        primes = max(0, self.primes.get(name, 0))
        variable = name.removesuffix("*")
        return self.notation.name(
            self.responses.get(name, variable), primes, proxy or variable != name
        )

    def _value(self, name: str) -> str | None:
        """Return the value that the query gives the name, unless a sum shadows it here."""
        return None if self.primes.get(name) else self.values.get(name)

    def _event(self, event: Event, is_free: bool = False) -> str:
        notation, name = self.notation, event.name
        if event.value is None:
            written, value = self._name(name, event.proxy), self._value(name)
        else:
            primes = max(0, self.primes.get(name, 0)) if is_free else 0
            written = notation.name(self.responses.get(name, name), primes, event.proxy)
            value = event.level
        if value is None:
            return written
        if name in self.responses:
            return written + notation.equals + "01"[value == "false"]
        return written + notation.equals + notation.level(value)


def _factors(expr: Expr) -> list[Expr]:
    """Return the factors of an expression, with products inside products opened."""
    found, stack = [], [expr]
    while stack:
        part = stack.pop()
        if isinstance(part, Times):
            stack += reversed(part.parts)
        elif isinstance(part, SumOver) and part.witness is not None and not part.over:
            stack.append(part.body)
        else:
            found.append(part)
    return found


def _runs_on(factors: Sequence[Expr]) -> bool:
    """Say whether a slash beside these factors could be taken to split them."""
    if len(factors) == 1 and isinstance(factors[0], Rational):
        return bool(factors[0].q != 1)
    ends_open = bool(factors) and isinstance(factors[-1], SumOver)
    return ends_open or (len(factors) == 1 and isinstance(factors[0], Plus | Ratio))


Printed.printers.update(text=to_text, latex=to_latex)
