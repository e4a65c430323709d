"""The statements that force or tie the rows of a table: `=>`, `unless` and proxies as causes."""

from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import product

from recoverable.language.queries import Scope, checked_value
from recoverable.language.statements import Says, Statement
from recoverable.language.writer import context_text, rule_text, tie_text
from recoverable.model.contexts import Context, Edge, Rule, Tie
from recoverable.model.exclusions import Exclusions
from recoverable.model.names import INDICATOR_PREFIX, quote
from recoverable.support.errors import ModelError

# The parts of these rules and ties are the very words of the statements, so errors find a place.


def stated_rules(statements: Iterable[Statement], scope: Scope) -> Iterator[Rule]:
    """Yield a rule for each pair of a left and a right side of `=>`."""
    for statement in statements:
        sides = statement.names + statement.others
        values = statement.levels or [""] * len(sides)
        contexts = [
            _context(name, value, scope, "=>") for name, value in zip(sides, values, strict=True)
        ]
        causes = len(statement.names)
        yield from map(Rule._make, product(contexts[:causes], contexts[causes:]))


def stated_ties(stated: Mapping[Says, list[Statement]], scope: Scope) -> Iterator[Tie]:
    """Yield the ties of `unless`, and of the edges out of proxies."""
    for statement in stated[Says.UNLESS]:
        (node,), (value,) = statement.alias, statement.levels
        context = _context(node, value, scope, "unless")
        for tail, head in product(statement.names, statement.others):
            if node in (tail, head):
                raise ModelError(
                    f"{quote(node)} cannot switch off an edge of its own",
                    "after `unless`, name another cause of " + quote(head),
                    word=node,
                )
            yield Tie(tail, head, context)
    for statement in stated[Says.RECORDED] + stated[Says.MISSING_GIVEN_RECORDED]:
        tails, heads = statement.names, statement.others
        if statement.says is Says.MISSING_GIVEN_RECORDED:
            heads = tuple([scope.indicator_of[name] for name in heads])
        for tail, head in product(tails, heads):
            if head in (tail, indicator := scope.indicator_of[tail]):
                raise ModelError(
                    f"{quote(tail)}* is made from {quote(head)}, so it cannot cause it",
                    f"if the true value matters, write {quote(tail)} -> {quote(indicator)}",
                    word=tail,
                )
            yield Tie(tail, head, Context(indicator, "true"))


def refuse_plain_beside(
    ties: Iterable[Tie], plain: Container[Edge], rules: Iterable[Rule], scope: Scope
) -> None:
    """Refuse an edge that is said both to act everywhere and to have no effect somewhere."""
    forcing = {rule.edge: rule for rule in rules}
    for tie in ties:
        edge, said = (tie.tail, tie.head), tie_text(tie, scope.indicator_of)
        if edge in plain or edge in forcing:
            other = " -> ".join(map(quote, edge))
            other = rule_text(forcing[edge]) if edge in forcing else other
            raise ModelError(
                f"`{said}` switches off an edge that `{other}` has act everywhere",
                "keep one of the two",
                word=tie.tail,
            )


def refuse_contradictions(exclusions: Exclusions) -> None:
    """Refuse two rules that can force different values at once."""
    if conflict := exclusions.conflict():
        first, second = map(rule_text, conflict)
        conditions = " and ".join(dict.fromkeys([context_text(rule.when) for rule in conflict]))
        raise ModelError(
            f"`{first}` and `{second}` force different values where {conditions}",
            "keep one of the two, or add a rule by which their conditions exclude each other",
            word=conflict[1].then.node,
        )


def _context(name: str, value: str, scope: Scope, word: str) -> Context:
    """Return a checked context. An indicator with no value is true."""
    if name in scope.latents or name not in scope.known:
        raise ModelError(
            f"`{word}` takes variables and indicators, and {quote(name)} is neither",
            "write a plain edge, or declare it as a variable",
            word=name,
        )
    if not value and name not in scope.indicators:
        indicator = quote(scope.indicator_of.get(name, INDICATOR_PREFIX + name))
        level = quote(scope.levels.get(name, ("no",))[0])
        hint = f"write {quote(name)}={level} for a value, or {indicator} for its blanks"
        hint += "; a cause takes ->" * (word == "=>")
        raise ModelError(f"`{word}` needs a value of {quote(name)}", hint, word=name)
    context = Context(name, checked_value(name, value or "true", scope))
    scope.note_spelling(context)
    return context
