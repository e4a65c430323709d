"""One graph's probabilities as sympy terms, and what rules need to know of an expression."""

from collections.abc import Iterable, Mapping, Sequence

from sympy import Expr, S

from recoverable.formula.nodes import Event, Events, Is, Plus, Ratio, Solution, SumOver, Term, Times
from recoverable.formula.walk import parts_of
from recoverable.kernel.bits import Nodes, members
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.observable import is_observable
from recoverable.recover.implications import forcing

Powers = dict[Expr, int]  # the factors of a product, in order


class Terms:
    """The sympy term of each probability in one graph, and the way back.

    `treatments` are written first among a term's conditions.
    """

    def __init__(self, dag: Dag, treatments: Nodes = 0) -> None:
        self.dag, self.first = dag, treatments & ~dag.indicators
        self.target: dict[Expr, Target] = {}
        self.observed: dict[Expr, Target] = {}  # the terms that are read off the data as they are
        self.general: dict[Expr, tuple[Expr, Events]] = {}  # what `held` made each sum from
        self._terms: dict[tuple[Target, bool], Term] = {}
        self._events: dict[tuple[Nodes, Nodes, Nodes, Nodes], Events] = {}
        self._free: dict[Expr, Nodes] = {}
        self._held: dict[tuple[Expr, Nodes, Nodes], Expr] = {}

    def term(self, target: Target, seen: bool = False) -> Term:
        """Return the term for `target`.

        With `seen`, which the caller must have shown to be allowed, it is in proxies.
        """
        of, given, do, true, false = target[:5]
        nodes = of | given | do
        target = Target(of, given, do, true & nodes, false & nodes)
        dag = self.dag
        in_rows = seen and bool(nodes & (dag.partly | dag.coupled))
        in_rows = in_rows and (not dag.population or is_observable(dag, target))
        if (term := self._terms.get((target, in_rows))) is None:
            if in_rows and dag.coupled:  # the last gate of a chain says it all
                of &= ~(forcing(dag, of & false) & false)
                given &= ~(forcing(dag, given & false) & false)
            events, values = self.events, (true, false, in_rows)
            conditions: Iterable[Event] = events(given & ~self.first, *values)
            if given & self.first:
                conditions = (*events(given & self.first, *values), *conditions)
            if source := dag.in_source:  # what its graph leaves out stands in every term
                conditions = (*events(dag.held & ~source.do), *conditions)
                do |= source.do
            name = source.name if source else ""
            term = Term(events(of, *values), conditions, events(do, *values), name)
            self._terms[target, in_rows] = term
            if not in_rows or term not in self.target:
                self.target[term] = target
        if seen:
            self.observed[term] = target
        return term

    def events(self, nodes: Nodes, true: Nodes = 0, false: Nodes = 0, seen: bool = False) -> Events:
        """Return the nodes as events: variables, as proxies if they are `seen`, and then
        indicators.
        """
        dag = self.dag
        key = nodes, true, false, proxies = nodes, true & nodes, false & nodes, seen * nodes
        if (found := self._events.get(key)) is None:
            names, marks, held = dag.names, nodes & (dag.indicators | dag.selection), true | false
            proxies &= dag.partly
            events = [Event(names[n], bool(proxies >> n & 1)) for n in members(nodes ^ marks)]
            for n in sorted(
                members(marks), key=lambda n: (held >> n & 1, dag.masked_by[n] or dag.all)
            ):
                events.append(
                    Event(names[n], False, bool(true >> n & 1) if held >> n & 1 else None)
                )
            found = self._events[key] = Events.of(events)
        return found

    def nodes(self, events: Iterable[Event]) -> Nodes:
        """Return the events' nodes as a set."""
        return self.dag.nodes([event.name for event in events])

    def cases(self, true: Nodes, false: Nodes) -> list[Expr]:
        """Return the factors that are 1 at these values, and 0 at others."""
        return list(map(Is, self.events(true | false, true, false)))

    def total(self, body: Expr, over: Nodes) -> Expr:
        """Return the sum of `body` over these nodes, or `body` if there are none."""
        return SumOver(body, self.events(over)) if over else body

    def free(self, expr: Expr) -> Nodes:
        """Return the nodes on whose values `expr` depends."""
        if (free := self._free.get(expr)) is None:
            if isinstance(expr, Term):
                of, given, do, true, false = self.target[expr][:5]
                free = (of | given | do) & ~(true | false)
            elif isinstance(expr, Solution):
                free = self.nodes(expr.over + expr.per)
            else:
                free = self.nodes([expr.event]) if isinstance(expr, Is) else 0
                for part in parts_of(expr):
                    free |= self.free(part)
                if isinstance(expr, SumOver):
                    free &= ~self.nodes(expr.over)
            self._free[expr] = free
        return free

    def mentioning(self, factors: Powers, nodes: Nodes) -> Powers:
        """Return the factors that depend on one of `nodes`."""
        return {factor: power for factor, power in factors.items() if self.free(factor) & nodes}

    def is_finished(self, expr: Expr) -> bool:
        """Say whether the data show it. What they do not is always a factor in front."""
        return all(f in self.observed for f in powers(expr) if isinstance(f, Term))

    def held(self, expr: Expr, true: Nodes, false: Nodes) -> Expr:
        """Return the expression read at the given values of its free indicators."""
        free = self.free(expr)
        key = _, true, false = expr, true & free, false & free
        if true | false and key not in self._held:
            self._held[key] = self._hold(*key)
        return self._held.get(key, expr)

    def _hold(self, expr: Expr, true: Nodes, false: Nodes) -> Expr:
        if isinstance(expr, Term):
            of, given, do, yes, no = (self.observed.get(expr) or self.target[expr])[:5]
            return self.term(Target(of, given, do, yes | true, no | false), expr in self.observed)
        if isinstance(expr, Is):
            return S.One if bool(true) == expr.event.value else S.Zero
        if isinstance(expr, Plus):
            for case in expr.parts:
                first = next(iter(powers(case)), None)
                if isinstance(first, Is) and self.free(first) & (
                    true if first.event.value else false
                ):
                    return self.held(product(powers(case), {first: -1}), true, false)
        parts = [self.held(part, true, false) for part in parts_of(expr)]
        if isinstance(expr, Solution):
            per = self.events(self.nodes(expr.per) & ~(true | false))
            return Solution(
                parts[0], parts[1], expr.over, per, self.held(expr.witness, true, false)
            )
        held = rebuilt(expr, parts)
        if isinstance(expr, SumOver) and not expr.over:
            held = bracketed(held.args[0])  # type: ignore[arg-type]
        if isinstance(held, SumOver):
            self.general[held] = expr, self.events(true | false, true, false)
        return product(powers(held))


def powers(expr: Expr) -> Powers:
    """Return each factor of a product or a ratio, with its power."""
    found: Powers = {}
    _collect(expr, 1, found)
    return found


def _collect(expr: Expr, power: int, found: Powers) -> None:
    if type(expr) is Times:
        for part in expr.parts:
            _collect(part, power, found)
    elif type(expr) is Ratio:
        _collect(expr.above, power, found)
        _collect(expr.below, -power, found)
    elif expr is not S.One:
        found[expr] = found.get(expr, 0) + power


def inverse(factors: Powers) -> Powers:
    """Return the factors of one over their product."""
    return {factor: -power for factor, power in factors.items()}


def divides(expr: Expr) -> bool:
    """Say whether the expression is a ratio."""
    return isinstance(expr, Ratio)


def reweighted_rows(expr: Expr) -> SumOver | None:
    """Return the sum that ends a bridge's addition.

    It is proved only there, and only as a whole.
    """
    last = expr.parts[-1] if isinstance(expr, Plus) else None
    return last if isinstance(last, SumOver) and last.over else None


def product(factors: Powers, *more: Powers) -> Expr:
    """Return the factors as one product, or as one over another."""
    if more:
        factors = dict(factors)
        for factor, power in [item for other in more for item in other.items()]:
            factors[factor] = factors.get(factor, 0) + power
    above = times([factor for factor, power in factors.items() for _ in range(power)])
    below = [factor for factor, power in factors.items() for _ in range(-power)]
    return Ratio(above, times(below)) if below else above


def times(parts: Sequence[Expr]) -> Expr:
    """Return the product of `parts`, which is 1 if there are none."""
    return Times(*parts) if len(parts) > 1 else parts[0] if parts else S.One


def bracketed(expr: Expr) -> Expr:
    """Return a product as one factor, a sum over nothing. It is a part that deserves a name."""
    return SumOver(expr, ()) if isinstance(expr, Times | Ratio) else expr


def rebuilt(expr: Expr, parts: Sequence[Expr]) -> Expr:
    """Return `expr` with `parts` in place of its own."""
    return expr.func(*parts, *expr.args[len(parts) :]) if parts else expr


def substituted(expr: Expr, new: Mapping[Expr, Expr]) -> Expr:
    """Replace parts as sympy's `xreplace` does, but visit a shared part once, and no witness."""
    done = dict(new)

    def visit(part: Expr) -> Expr:
        if (found := done.get(part)) is None:
            found = done[part] = rebuilt(part, [visit(inner) for inner in parts_of(part)])
        return found

    return visit(expr)
