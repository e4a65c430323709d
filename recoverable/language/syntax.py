"""Lines of the model language as statements."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple, cast

from lark import Lark, Token, Transformer, v_args

from recoverable.language.source import build_parser, span_of
from recoverable.language.statements import Item, Names, QueryLine, Says, Statement
from recoverable.language.studies import source_statement
from recoverable.model.names import QUOTED, check_text, proxy_error, quote, unquote
from recoverable.support.errors import ModelError
from recoverable.support.limits import MAX_NAMES_IN_LINE, too_large

Line = tuple[Statement | QueryLine, ...]

_ARROWS = {"FORWARD": Says.CAUSES, "BOTH": Says.CONFOUNDED, "IMPLIES": Says.IMPLIES}
_FORMS = {"PROBABILITY": "P", "MEAN": "E", "ODDS_RATIO": "OR"}
_FORMS |= dict.fromkeys(["MEDIAN", "QUANTILE"], "quantile")
_SIGNS = {"≤": "<=", "≥": ">="}


class _Marked(NamedTuple):
    """A name at the end of an arrow, with a value or else with a star."""

    name: Token
    value: Token | None = None


Ends = tuple[Token | _Marked, ...]


@v_args(inline=True)
class _ModelReader(Transformer[Token, Any]):
    """Names stay tokens, which know their columns. A question's text is filled in later."""

    def line(self, *statements: list[Any]) -> list[Any]:
        return [part for parts in statements for part in parts]

    def variable(self, _: Token, names: Names, levels: Names | None) -> list[Statement]:
        return [Statement(Says.VARIABLE, names, levels=levels or ())]

    def latent(self, _: Token, names: Names) -> list[Statement]:
        return [Statement(Says.LATENT, names)]

    def ordinary(self, _: Token, names: Names) -> list[Statement]:
        return [Statement(Says.ORDINARY, names)]

    def associated(self, _: Token, names: Names) -> list[Statement]:
        return [Statement(Says.ASSOCIATED, names)]

    def missing(
        self, _: Token, names: Names, given: Ends | None, alias: Names | None
    ) -> list[Statement]:
        causes, proxies = _causes(given or ())
        return [Statement(Says.MISSING, names, causes, alias or ()), *_of_blanks(proxies, names)]

    def missing_reordered(
        self, word: Token, names: Names, alias: Names, given: Ends
    ) -> list[Statement]:
        return self.missing(word, names, given, alias)

    def at_random(self, word: Token, names: Names, alias: Names | None) -> list[Statement]:
        shared = self.missing(word, names, None, alias) if alias else []
        return [*shared, Statement(Says.AT_RANDOM, names)]

    def censored(
        self, word: Token, time: Token, when: Names, given: Ends | None
    ) -> list[Statement]:
        times = self.names(time)
        marked = Statement(Says.CENSORED, times, alias=when[:1], levels=when[1:])
        return [marked, *self.missing(word, times, given, None)]

    def dropout(self, _: Token, names: Names, given: Ends | None) -> list[Statement]:
        causes, proxies = _causes(given or ())
        return [Statement(Says.DROPOUT, names, causes), *_of_blanks(proxies, names)]

    def skipped(self, _: Token, settings: tuple[Names, ...], when: Names) -> list[Statement]:
        question, answer = when
        return [
            Statement(Says.SKIPPED, (name,), (question,), levels=(value, answer))
            for name, value in settings
        ]

    def selection(self, _: Token, names: Names, given: Ends | None) -> list[Statement]:
        causes, proxies = _causes(given or ())
        recorded = [Statement(Says.RECORDED, proxies, names)] if proxies else []
        return [Statement(Says.SELECTION, (name,), causes) for name in names] + recorded

    def population(self, _: Token, names: Names) -> list[Statement]:
        return [Statement(Says.POPULATION, names)]

    def source(self, _: Token, name: Token, law: Any, differs: Names | None) -> list[Statement]:
        columns, (conditions, actions) = law
        of = tuple([column for column, _ in columns])
        blank = tuple([column for column, star in columns if star])
        return [source_statement(_unquoted(name), of, blank, conditions, actions, differs or ())]

    def law(self, _head: Token, _open: Token, columns: Any, rest: Any, _: Token) -> Any:
        return columns, rest or ((), ())

    def column(self, name: Token, star: Token | None) -> Item:
        return _unquoted(name), star

    def timeline(self, _: Token, *parts: Any) -> list[Statement]:
        steps = parts[::2]
        names = tuple([name for step in steps for name in step])
        return [Statement(Says.TIMELINE, names, steps=tuple(map(len, steps)))]

    def chain(self, *parts: Any) -> list[Statement]:
        links = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
        statements = [statement for link in links for statement in _link(*link)]
        if parts[-1] is None:
            return statements
        name, value = parts[-1]
        if len(parts) > 4 or parts[1].type not in ("FORWARD", "BACKWARD"):
            hint = "give the edge a line of its own: X -> Y unless Z=yes"
            raise ModelError("`unless` follows a single ->", hint, word=name)
        proxies = [statement for statement in statements if statement.says is Says.RECORDED]
        return proxies + [
            Statement(Says.UNLESS, statement.names, statement.others, (name,), (value or "",))
            for statement in statements
        ]

    def unless(self, end: Token | _Marked) -> tuple[Token, str]:
        return _setting(*self.ends(end))

    def ends(self, *ends: Token | _Marked) -> Ends:
        return tuple([end if isinstance(end, _Marked) else _unquoted(end) for end in ends])

    def proxy(self, name: Token, _: Token) -> _Marked:
        return _Marked(_unquoted(name))

    def valued(self, name: Token, value: Token) -> _Marked:
        return _Marked(_unquoted(name), _unquoted(value))

    def query(self, _: Token, asked: Any) -> list[Any]:
        return [asked]

    def given(self, ends: Ends) -> Ends:
        return ends

    def names(self, *tokens: Token) -> Names:
        return tuple(map(_unquoted, tokens))

    alias = levels = setting = names

    def asked(self, question: tuple[slice, QueryLine], expected: str | None) -> Any:
        return question[0], question[1]._replace(expected=expected)

    def question(
        self, head: Token, _: Token, of: Any, rest: Any, close: Token
    ) -> tuple[slice, QueryLine]:
        given, do = rest or ((), ())
        compared = tuple([event for event in of + given if len(event) == 3])
        asked = QueryLine("", _FORMS[head.type], _items(of), _items(given), do, compared=compared)
        return slice(head.start_pos, close.end_pos), asked

    def with_number(
        self, head: Token, start: Token, of: Item, number: Token, rest: Any, close: Token
    ) -> tuple[slice, QueryLine]:
        span, asked = self.question(head, start, (of,), rest, close)
        return span, asked._replace(number=number)

    def compared(self, name: Token, sign: Token, bound: Token) -> tuple[Token, str, Token]:
        return _unquoted(name), _SIGNS.get(sign, str(sign)), bound

    def whole(self, word: Token) -> tuple[slice, QueryLine]:
        return slice(*span_of(word)), QueryLine("", word.lower())

    def conditions(self, *parts: Any) -> tuple[tuple[Item, ...], tuple[Item, ...]]:
        given = [part for part in parts if not isinstance(part, list)]
        do = [item for part in parts if isinstance(part, list) for item in part]
        return tuple(given), tuple(do)

    def action(self, _do: Token, _open: Token, items: tuple[Item, ...], _: Token) -> list[Item]:
        return list(items)

    def items(self, *items: Item) -> tuple[Item, ...]:
        return items

    settings = columns = events = items
    differs = given

    def item(self, name: Token, value: Token | None) -> Item:
        return _unquoted(name), None if value is None else _unquoted(value)

    def separation(self, *sides: tuple[Item, ...] | None) -> list[Names]:
        return [tuple(name for name, _ in side or ()) for side in sides]

    def expectation(self, negation: Token | None, _: Token) -> str:
        return "not recoverable" if negation else "recoverable"


def _link(left: Ends, arrow: Token, right: Ends) -> list[Statement]:
    """Return the statements of one arrow in a chain."""
    if arrow.type == "BACKWARD":
        left, right = right, left
    says = _ARROWS.get(arrow.type, Says.CAUSES)
    if _Marked not in map(type, left + right):
        return [Statement(says, cast(Names, left), cast(Names, right))]
    if says is Says.IMPLIES:
        names, values = zip(*map(_setting, left + right), strict=True)
        return [Statement(says, names[: len(left)], names[len(left) :], levels=values)]
    (causes, proxies), (effects, caused) = _causes(left), _causes(right)
    for name in caused + proxies * (says is Says.CONFOUNDED):
        raise proxy_error(name, name)
    plain = [Statement(says, causes, effects)] if causes else []
    return [*plain, Statement(Says.RECORDED, proxies, effects)]


def _causes(ends: Ends) -> tuple[Names, Names]:
    """Return the plain names, and those with a star."""
    marked = [end for end in ends if isinstance(end, _Marked)]
    for name, value in marked:
        if value is not None:
            raise ModelError(
                f"an edge takes no value, and {quote(name)} has one",
                "one value forces another by =>, and `unless` switches an edge off",
                word=name,
            )
    plain = tuple([end for end in ends if not isinstance(end, _Marked)])
    return plain, tuple([end.name for end in marked])


def _setting(end: Token | _Marked) -> tuple[Token, str]:
    """Return a name with its value, which is empty if none is written."""
    if not isinstance(end, _Marked):
        return end, ""
    if end.value is None:
        hint = f"write {quote(end.name)} with a value, or its indicator"
        raise ModelError(f"{quote(end.name)}* is a proxy, and is no context", hint, word=end.name)
    check_text(end.value, "value")
    return end.name, end.value


def _items(events: tuple[Any, ...]) -> tuple[Item, ...]:
    """Return the items, with one for each name that is compared, however often it is."""
    first = {event[0]: event for event in reversed(events) if len(event) == 3}
    return tuple(
        [e if len(e) == 2 else (e[0], None) for e in events if e[2:] == () or first[e[0]] is e]
    )


def _of_blanks(proxies: Names, names: Names) -> list[Statement]:
    return [Statement(Says.MISSING_GIVEN_RECORDED, proxies, names)] if proxies else []


def _unquoted(token: Token) -> Token:
    return token.update(value=unquote(token)) if token[0] in '"“' else token


@cache
def _parser() -> Lark:
    return build_parser("model", ["line", "asked", "separation"], _ModelReader())


def _with_text(asked: Any, text: str) -> QueryLine:
    span, question = asked
    return cast(QueryLine, question._replace(text=text[span]))


@lru_cache(maxsize=256)
def read_question(text: str) -> QueryLine:
    """Return the query in a text.

    Like the other readers here, it raises lark's `UnexpectedInput`.
    """
    return _with_text(_parser().parse(text, start="asked"), text)


def plain_question(text: str) -> QueryLine:
    """Return the query with no positions, which would mislead inside some other text."""
    return _plain_question(read_question(text))


def _plain_question(asked: QueryLine) -> QueryLine:
    def plain(items: tuple[Item, ...]) -> tuple[Item, ...]:
        return tuple((str(name), value and str(value)) for name, value in items)

    return asked._replace(
        of=plain(asked.of),
        given=plain(asked.given),
        do=plain(asked.do),
        compared=tuple([(str(name), sign, str(bound)) for name, sign, bound in asked.compared]),
        number=asked.number and str(asked.number),
    )


def read_separation(text: str) -> list[Names]:
    """Return the three sets of `A _||_ B | C`.

    Since `_` can end a name, the sign is respelled first.
    """
    text = re.sub(rf"({QUOTED})|_\|\|_", lambda found: found[1] or " ⟂  ", text)
    return cast(list[Names], _parser().parse(text, start="separation"))


def read_tokens(line: str) -> Line:
    """Return the statements of a line, with names as tokens."""
    parts = cast(list[Any], _parser().parse(line, start="line"))
    return tuple([p if isinstance(p, Statement) else _with_text(p, line) for p in parts])


@lru_cache(maxsize=1 << 15)
def read_line(line: str) -> Line:
    """Return the statements of a line, with names as plain strings except in a query."""
    if line.count(",") > MAX_NAMES_IN_LINE:
        raise too_large(MAX_NAMES_IN_LINE, "names in a line")
    return tuple([_plain(p) if isinstance(p, Statement) else p for p in read_tokens(line)])


def plain_statements(text: str) -> Line:
    """Return a line's statements with no positions, which would mislead inside some other text."""
    return tuple([p if isinstance(p, Statement) else _plain_question(p) for p in read_line(text)])


def _plain(statement: Statement) -> Statement:
    says, names, others, alias, levels, steps = statement
    return Statement(says, _texts(names), _texts(others), _texts(alias), _texts(levels), steps)


def _texts(tokens: Names) -> Names:
    return tokens and tuple(map(str, tokens))
