"""The sympy expressions that formulas are made of.

Nothing simplifies or reorders on construction, so a formula keeps the shape it was given.
Numbers are sympy's own `Rational`, and a variable is the `Symbol` of its name.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, ClassVar, Self, TypeVar, cast

from sympy import Basic, Dummy, Expr, Subs, Symbol, false, true
from sympy.core.symbol import Str

T = TypeVar("T", bound=Basic)


class Printed:
    """Makes `str` and `sympy.latex` use `printers`, which the printing module fills in."""

    __slots__ = ()
    printers: ClassVar[dict[str, Callable[[Expr], str]]] = {}

    def _sympystr(self, printer: Any) -> str:
        return self._printed(printer, self.printers.get("text"), "[{}]")

    def _latex(self, printer: Any) -> str:
        return self._printed(printer, self.printers.get("latex"), r"\left[{}\right]")

    def _printed(self, printer: Any, write: Callable[[Expr], str] | None, brackets: str) -> str:
        if write is None:
            return str(printer._print_Basic(self))
        text = write(cast("Expr", self))
        # Within an expression of sympy's own, the scope must show.
        inside = printer._print_level > 1 and isinstance(self, Times | Plus | Ratio | SumOver)
        return brackets.format(text) if inside else text


class Event(Printed, Expr):
    """A node inside a probability: `X`, the proxy `X*`, `G=no` or an indicator as `M_X=false`.

    A `proxy` is read where it is seen, and so shares its variable's name. The column as recorded,
    in which a blank is one more value, has the name `X*` of its own.
    """

    __slots__ = ("name", "proxy", "value")
    is_commutative = True
    is_Atom = True  # it has no value of its own, so `cse` must not pull it out
    name: str
    proxy: bool
    value: bool | str | None

    def __new__(
        cls, name: str | Symbol, proxy: bool = False, value: bool | str | None = None
    ) -> Self:
        return cast("Self", _event(name, proxy, value))

    @property
    def is_recorded(self) -> bool:
        return self.name.endswith("*")

    @property
    def variable(self) -> str:
        return self.name.removesuffix("*")

    @property
    def level(self) -> str | None:
        """The value as the model language writes it."""
        return str(self.value).lower() if isinstance(self.value, bool) else self.value

    @property
    def symbol(self) -> Symbol:
        return cast("Symbol", self.args[0])

    @property
    def free_symbols(self) -> set[Basic]:
        return {self.symbol} if self.value is None else set()


@lru_cache(maxsize=1 << 16)
def _event(name: str | Symbol, proxy: bool, value: bool | str | Str | None) -> Event:
    symbol = Symbol(name) if isinstance(name, str) else name
    if not isinstance(symbol, Symbol):
        raise TypeError(f"only a symbol can stand for a variable in a probability, not {symbol}")
    parts: list[Basic] = [true if proxy else false]
    held = str(value) if isinstance(value, str | Str) else None if value is None else bool(value)
    if held is not None:
        parts.append(Str(held) if isinstance(held, str) else true if held else false)
    event = _new(Event, symbol, *parts)
    event.name, event.proxy, event.value = symbol.name, bool(proxy), held
    return event


class Events(Basic):
    """An ordered list of events."""

    __slots__ = ()

    @classmethod
    def of(cls, events: Iterable[Event]) -> Events:
        """Return these events as an `Events`."""
        return events if isinstance(events, Events) else _new(cls, *events)

    def __iter__(self) -> Any:
        return iter(self.args)


class Node(Printed, Expr):
    """A part of a formula."""

    __slots__ = ()
    is_commutative = True

    @property
    def free_symbols(self) -> set[Basic]:
        free: dict[int, set[Basic]] = {}
        for part in _inside_out(self):
            if isinstance(part, Node | Events):
                args = part.args[:2] if isinstance(part, SumOver) else part.args
                found = set().union(*[free[id(arg)] for arg in args])
                free[id(part)] = part._free(found) if isinstance(part, Node) else found
            else:
                free[id(part)] = part.free_symbols
        return free[id(self)]

    def has(self, *patterns: Any) -> bool:
        """Say whether any part matches a pattern, as sympy does, however deep the
        definitions go.
        """
        return bool(self._has(_inside_out, *patterns))  # type: ignore[no-untyped-call]

    def subs(self, *args: Any, simultaneous: bool = False, **options: Any) -> Any:
        """Substitute as sympy does. A summed variable that would capture a new one gets a prime."""
        if not simultaneous or len(args) != 1:
            return super().subs(*args, **options)
        # sympy's own way puts products where only symbols can stand.
        pairs = [(old, Dummy(), new) for old, new in dict(args[0]).items()]
        hidden = super().subs([(old, dummy) for old, dummy, _ in pairs], **options)
        return hidden.subs([(dummy, new) for _, dummy, new in pairs], **options)

    def _eval_subs(self, old: Any, new: Any) -> Any:
        if isinstance(old, Symbol) and not isinstance(new, Symbol) and _varies(self, old):
            return Subs(self, old, new)  # a term has no place for a variable's value
        return None

    def _free(self, inside: set[Basic]) -> set[Basic]:
        """Return its free symbols, given those of its arguments."""
        return inside

    def _part(self, index: int) -> Expr:
        return cast("Expr", self.args[index])

    def _events(self, index: int) -> tuple[Event, ...]:
        return cast("tuple[Event, ...]", self.args[index].args)


class Term(Node):
    """P(head | do(do), given), in a named `source` or else in the graph's own population.

    A finished formula has only what the data show, and so no `do` but a source's own.
    """

    __slots__ = ()

    def __new__(
        cls,
        head: Iterable[Event],
        given: Iterable[Event] = (),
        do: Iterable[Event] = (),
        source: Str | str = "",
    ) -> Self:
        sides = Events.of(head), Events.of(given), Events.of(do)
        return (
            _new(cls, *sides, Str(source) if isinstance(source, str) else source)
            if source
            else _new(cls, *sides)
        )

    @property
    def source(self) -> str:
        return str(cast("Any", self.args[3]).name) if len(self.args) > 3 else ""

    @property
    def head(self) -> tuple[Event, ...]:
        return self._events(0)

    @property
    def given(self) -> tuple[Event, ...]:
        return self._events(1)

    @property
    def do(self) -> tuple[Event, ...]:
        return self._events(2)


class Times(Node):
    """The product of `parts`."""

    __slots__ = ()

    @property
    def parts(self) -> tuple[Expr, ...]:
        return cast("tuple[Expr, ...]", self.args)


class Plus(Node):
    """The sum of `parts`."""

    __slots__ = ()

    @property
    def parts(self) -> tuple[Expr, ...]:
        return cast("tuple[Expr, ...]", self.args)


class Ratio(Node):
    """Ratio(above, below)."""

    __slots__ = ()

    @property
    def above(self) -> Expr:
        return self._part(0)

    @property
    def below(self) -> Expr:
        return self._part(1)


class SumOver(Node):
    """The sum of `body` over the real values of `over`, which shadow outer names.

    Under contexts a proof needs its `witness`, the probability that the body equals. That is
    neither printed nor evaluated.
    """

    __slots__ = ()

    def __new__(cls, body: Expr, over: Iterable[Event], witness: Term | None = None) -> Self:
        return _new(cls, body, Events.of(over), *[] if witness is None else [witness])

    @property
    def witness(self) -> Term | None:
        return cast("Term", self.args[2]) if len(self.args) > 2 else None

    @property
    def body(self) -> Expr:
        return self._part(0)

    @property
    def over(self) -> tuple[Event, ...]:
        return self._events(1)

    def _free(self, inside: set[Basic]) -> set[Basic]:
        return inside - self.args[1].free_symbols

    def _eval_subs(self, old: Any, new: Any) -> Any:
        bound = self.args[1].free_symbols
        if old in bound or not self.body.has(old):
            return self
        if isinstance(old, Symbol) and not _varies(self, old):
            return None  # it stands for a part, as after `cse`, and the part belongs in this scope
        if (valued := super()._eval_subs(old, new)) is not None:
            return valued
        body, over = self.body, self.args[1]
        for symbol in bound & new.free_symbols - old.free_symbols:
            fresh = Symbol(f"{symbol}'")
            while self.has(fresh) or new.has(fresh) or over.has(fresh):
                fresh = Symbol(f"{fresh}'")
            body, over = body.subs(symbol, fresh), over.subs(symbol, fresh)
        return SumOver(body.subs(old, new), cast("Events", over))


class ProductLimit(Node):
    """ProductLimit(body, event): the law of a true time, from the law `body` of what was recorded.

    It is Kaplan and Meier's product over the hazards of the recorded events.
    """

    __slots__ = ()

    @property
    def body(self) -> Expr:
        return self._part(0)

    @property
    def time(self) -> str:
        return cast("Event", self.args[1]).name


class Is(Node):
    """Is(event): 1 where the node has the event's value, and 0 elsewhere."""

    __slots__ = ()

    @property
    def event(self) -> Event:
        return cast("Event", self.args[0])

    def _free(self, inside: set[Basic]) -> set[Basic]:
        return {self.event.symbol}


class Named(Node):
    """A use of the definition `name` = `meaning`, with the indicators in `at` held.

    It carries its meaning, so every formula is whole by itself. Uses share one `meaning` object:
    walk a formula with a memo by name, since written out in full it may be exponentially large.
    """

    __slots__ = ()

    def __new__(cls, name: Str | str, meaning: Expr, at: Iterable[Event] = ()) -> Self:
        return _new(cls, Str(name) if isinstance(name, str) else name, meaning, Events.of(at))

    @property
    def name(self) -> str:
        return str(cast("Any", self.args[0]).name)

    @property
    def meaning(self) -> Expr:
        return self._part(1)

    @property
    def at(self) -> tuple[Event, ...]:
        return self._events(2)

    def _free(self, inside: set[Basic]) -> set[Basic]:
        return inside - {event.symbol for event in self.at}

    def _eval_subs(self, old: Any, new: Any) -> Any:
        if not (isinstance(old, Symbol) and isinstance(new, Symbol) and _varies(self, old)):
            return super()._eval_subs(old, new)
        # Another use may stand under a sum over `old`, and keep the old meaning and name.
        name = self.name + "'" * (not isinstance(old, Dummy))
        return Named(name, self.meaning.subs(old, new), self.at)


class Solution(Node):
    """Any g(per, over) with Σ_over kernel · g = equals. It stands only as a `Named`'s meaning.

    `witness` is one such g in terms of the unobserved law: it shows that there is a solution,
    and is neither printed nor evaluated.
    """

    __slots__ = ()

    def __new__(
        cls, kernel: Expr, equals: Expr, over: Iterable[Event], per: Iterable[Event], witness: Expr
    ) -> Self:
        return _new(cls, kernel, equals, Events.of(over), Events.of(per), witness)

    @property
    def kernel(self) -> Expr:
        return self._part(0)

    @property
    def equals(self) -> Expr:  # type: ignore[override]
        return self._part(1)

    @property
    def over(self) -> tuple[Event, ...]:
        return self._events(2)

    @property
    def per(self) -> tuple[Event, ...]:
        return self._events(3)

    @property
    def witness(self) -> Expr:
        return self._part(4)

    def _free(self, inside: set[Basic]) -> set[Basic]:
        return {event.symbol for event in (*self.over, *self.per)}


def _inside_out(whole: Basic) -> Iterator[Basic]:
    """Yield each distinct object in `whole`, after its arguments, however deep the
    definitions go.
    """
    seen, stack = {id(whole)}, [(whole, iter(whole.args))]
    while stack:
        for arg in stack[-1][1]:
            if id(arg) not in seen:
                seen.add(id(arg))
                stack.append((arg, iter(arg.args)))
                break
        else:
            yield stack.pop()[0]


def _varies(node: Node, symbol: Symbol) -> bool:
    """Say whether the symbol is a free variable of the node's terms."""
    events = (part for part in _inside_out(node) if isinstance(part, Event))
    return symbol in node.free_symbols and any(event.symbol == symbol for event in events)


def _new(cls: type[T], *args: Basic) -> T:
    node: T = Basic.__new__(cls, *args)
    return node
