"""Name the parts of a formula that are repeated or would crowd it."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping
from functools import partial
from itertools import count
from typing import NamedTuple

from sympy import Expr

from recoverable.answer.derivation import Step
from recoverable.formula.nodes import Events, Is, Named, Ratio, Solution, SumOver, Term, Times
from recoverable.formula.walk import definitions, nodes_in, parts_of
from recoverable.recover.rewrite.derivation import Derivation, steps_of
from recoverable.recover.rewrite.terms import divides, powers, rebuilt, reweighted_rows

_LARGEST_UNNAMED = 24  # in the units of `width`: about a line


def width(expr: Expr) -> int:
    """Return roughly how much of a product there is to read, with 3 for each factor that is no
    term.
    """
    return sum(2 + len(f.head) + len(f.given) if isinstance(f, Term) else 3 for f in powers(expr))


def length(formula: Expr) -> int:
    """Return how much there is to read in all.

    A repeated part is read once, and division costs extra.
    """
    seen, waiting, total = set(), [formula], 0
    while waiting:
        part = waiting.pop()
        total += width(part) + 5 * divides(part)
        for factor in powers(part):
            if not isinstance(factor, Term) and factor not in seen:
                seen.add(factor)
                waiting += parts_of(factor)
                total += len(factor.over) if isinstance(factor, SumOver) else 0
    return total


class Found(NamedTuple):
    """A formula, and what works out its derivation."""

    formula: Expr
    steps: Callable[[], tuple[Step, ...]]


class Naming:
    """A formula whose long or repeated parts have names.

    `formula` is the derivation's result, with names that are not `taken`. `general` says which sums
    are others with some indicators held: they share a name. `retold` gives plainer steps to the
    same result.
    """

    def __init__(
        self,
        derivation: Derivation,
        taken: Container[str],
        general: Mapping[Expr, tuple[Expr, Events]],
        retold: Callable[[], Derivation] | None = None,
    ) -> None:
        self._retold = retold
        self._derivation, self._taken, self._last = derivation, taken, 0
        self._written: dict[Expr, Expr] = {}
        self._uses: Counter[Expr] = Counter()
        self._special: dict[Expr, tuple[Expr, Events]] = {}
        self._unnamed: set[Expr | None] = set()
        self._count(derivation.expr)
        self._special = {
            special: case
            for special, case in general.items()
            if self._uses[special]
            and self._uses[case[0]]
            and length(special) > _LARGEST_UNNAMED / 2
        }
        if self._special:
            self._uses.clear()
            self._count(derivation.expr)
        self._solutions = {part.witness: part for part in self._uses if isinstance(part, Solution)}
        self.formula = self._write(derivation.expr, 0)

    def _count(self, expr: Expr) -> None:
        if isinstance(expr, Term):
            return
        if expr in self._special:
            self._count(Times(*[self._special[expr][0]] * 2))
        elif not self._uses[expr]:
            self._unnamed.add(reweighted_rows(expr))
            for part in parts_of(expr):
                self._count(part)
        if not isinstance(expr, Times | Ratio):
            self._uses[expr] += 1

    def _write(self, expr: Expr, depth: int) -> Expr:
        """Return `expr` with names for its parts.

        `depth` counts the sums and ratios around it. What the formula lacks gets no name.
        """
        if isinstance(expr, Times | Ratio):
            parts = list(parts_of(expr))
            if (
                isinstance(expr, Times) and len(parts) < 8
            ):  # a sum that comes last needs no brackets
                parts.sort(key=lambda part: isinstance(part, SumOver) and bool(part.over))
            return rebuilt(expr, [self._write(part, depth + divides(expr)) for part in parts])
        if isinstance(expr, Term | Is) or not expr.args:
            return expr
        if isinstance(expr, Solution) and not self._uses[expr]:
            expr = self._solutions.setdefault(expr.witness, expr)
        if expr not in self._written:
            self._written[expr] = self._factor(expr, depth)
        return self._written[expr]

    def _factor(self, expr: Expr, depth: int) -> Expr:
        case = self._special.get(expr)
        if case and isinstance(use := self._write(case[0], depth), Named):
            return Named(use.name, use.meaning, (*use.at, *case[1]))
        named = isinstance(expr, Solution) or self._deserves_a_name(expr, depth)
        inner = 0
        if isinstance(expr, SumOver):
            inner = bool(expr.over) + (0 if named else depth)
        written = rebuilt(expr, [self._write(part, inner) for part in parts_of(expr)])
        if isinstance(written, SumOver) and not written.over:
            written = written.body
        if not named:
            return written
        self._last = next(n for n in count(self._last + 1) if f"w{n}" not in self._taken)
        return Named(f"w{self._last}", written)

    def _deserves_a_name(self, expr: Expr, depth: int) -> bool:
        if not isinstance(expr, SumOver):
            return bool(self._uses[expr]) and (depth > 0 or self._uses[expr] > 1)
        if not self._uses[expr] or expr in self._unnamed:
            return False
        crowded = width(expr.body) > _LARGEST_UNNAMED or (depth > 1 and divides(expr.body))
        return self._uses[expr] > 1 or depth > 2 or (depth > 0 and (crowded or not expr.over))

    def steps(self) -> tuple[Step, ...]:
        """Return the derivation, in the formula's names. The last step's whole is the formula."""
        steps = steps_of(self._retold() if self._retold else self._derivation)
        defined = set(definitions(self.formula))
        for step in steps:
            step.where = tuple(self._new_solutions(step))
            after = self._write(step.after, 0)
            step.before = self._write(step.before, 0)
            spelled = isinstance(after, Named) and not after.at and step.rule != "repeat"
            step.after = after.meaning if spelled else after  # type: ignore[attr-defined]
            step.whole = partial(self._whole, step.whole if step is not steps[-1] else None)
            used = definitions(Times(step.before, step.after, *[use.meaning for use in step.where]))
            defined |= {use.name for use in step.where}
            step.where += tuple([Named(*item) for item in used.items() if item[0] not in defined])
            defined |= used.keys()
        return tuple(steps)

    def _new_solutions(self, step: Step) -> Iterator[Named]:
        """Yield the equation of each unknown function that the step brings in.

        Later steps only rewrite that equation's terms, so the function keeps one name.
        """
        old = {part.witness for part in nodes_in(step.before) if isinstance(part, Solution)}
        for part in dict.fromkeys(nodes_in(step.after)):
            if isinstance(part, Solution) and part.witness not in old:
                meaning = rebuilt(part, [self._write(side, 0) for side in parts_of(part)])
                use = self._write(part, 0)
                if isinstance(use, Named) and use.meaning != meaning:
                    yield Named(use.name, meaning)

    def _whole(self, unnamed: Callable[[], Expr] | None) -> Expr:
        return self._write(unnamed(), 0) if unnamed else self.formula
