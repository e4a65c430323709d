"""From statements to a checked `Model`."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import chain, product
from math import comb

from recoverable.language import contexts, design, studies, times
from recoverable.language.indicators import assign_indicators
from recoverable.language.lookalikes import refuse_lookalikes
from recoverable.language.queries import Scope, resolve
from recoverable.language.statements import Names, QueryLine, Says, Statement, Statements
from recoverable.language.typos import refuse_typos
from recoverable.model.at_random import expand_at_random
from recoverable.model.contexts import AtRandom, Rule
from recoverable.model.cycles import refuse_cycles
from recoverable.model.mgraph import (
    Edge,
    Model,
    build_graph,
    exclusions_of,
    rules_of,
    timeline_edges,
)
from recoverable.model.names import INDICATOR_PREFIX, check_name, check_text, listed, quote
from recoverable.support import limits
from recoverable.support.errors import ModelError
from recoverable.support.limits import too_large

# The statements whose `names` are partly observed, with any indicator that `missing` gives them.
_MAKE_BLANKS = (
    Says.CENSORED,
    Says.DROPOUT,
    Says.SKIPPED,
    Says.AT_RANDOM,
    Says.RECORDED,
    Says.MISSING_GIVEN_RECORDED,
)


class Inventory:
    """The statements, sorted by kind. Nothing that could exceed the limits is expanded."""

    def __init__(self, statements: Statements) -> None:
        self.by_kind: dict[Says, list[Statement]] = defaultdict(list)
        self.questions: list[QueryLine] = []
        self.mentions: list[str] = []
        edges = confounders = 0
        for statement in statements:
            if isinstance(statement, QueryLine):
                self.questions.append(statement)
                continue
            says, names, others, alias, _, steps = statement
            self.by_kind[says].append(statement)
            if says in (Says.POPULATION, Says.SOURCE):  # they make no variable, so a slip is seen
                continue
            self.mentions += names
            self.mentions += others
            if says is Says.UNLESS:
                self.mentions += alias
                edges += len(names) * len(others)
            edges += (pairs := len(alias or names) * len(others))
            if says is Says.CONFOUNDED:
                confounders += pairs
            elif says is Says.ASSOCIATED:
                edges += len(names)
                confounders += 1
            elif says is Says.DROPOUT:
                edges += comb(len(names), 2) + len(names)
            elif says in (Says.RECORDED, Says.MISSING_GIVEN_RECORDED):
                edges += pairs
            elif steps:
                edges += comb(len(names), 2) - sum([comb(size, 2) for size in steps])
            if edges > limits.MAX_EDGES:
                raise too_large(limits.MAX_EDGES, "edges")
            if confounders > limits.MAX_CONFOUNDERS:
                raise too_large(limits.MAX_CONFOUNDERS, "confounders")

        self.edges = edges

    def named_by(self, *kinds: Says) -> dict[str, None]:
        """Return the names that statements of these kinds declare."""
        return {name: None for says in kinds for s in self.by_kind[says] for name in s.names}


def assemble(
    statements: Statements,
    file: str | None = None,
    positions: Mapping[str, tuple[float, float]] | None = None,
) -> Model:
    """Return the model that the statements describe.

    An error's `word` is the very object in the statement at fault.
    """
    inventory = Inventory(statements)
    stated = inventory.by_kind
    scope = _scope(inventory)
    nodes = {*scope.known, *scope.latents, *scope.selections}
    scope.censored = times.censored_times(
        stated[Says.CENSORED], nodes, scope.indicator_of, scope.levels
    )
    skips = design.skips(stated[Says.SKIPPED], scope)
    for context in [side for skip in skips for side in skip.rule]:
        scope.note_spelling(context)
    timelines = tuple(dict.fromkeys([statement.timeline for statement in stated[Says.TIMELINE]]))
    implications, forced = _rules(inventory, scope)
    ties = tuple(dict.fromkeys(contexts.stated_ties(stated, scope)))
    edges = [edge for timeline in timelines for edge in timeline_edges(timeline)]
    edges += (plain := _arrows(inventory, scope.indicator_of))
    edges += [edge for s in stated[Says.DRAWN] for edge in product(s.names, s.others)]
    for statement in stated[Says.DROPOUT]:
        edges += design.dropout_edges(statement, scope.indicator_of)
    edges += [edge for skip in skips for edge in skip.edges(scope.indicator_of)]
    edges += [edge for tie in ties for edge in tie.edges] + [rule.edge for rule in forced]
    distinct = dict.fromkeys([*edges, *implications])
    for selection in scope.selections:
        design.refuse_children(selection, distinct)
    refuse_cycles(distinct)
    rules = rules_of(implications, forced, skips)
    if rules:
        scope.exclusions = exclusions_of(rules, scope.levels, scope.indicators)
        contexts.refuse_contradictions(scope.exclusions)
    if ties:
        contexts.refuse_plain_beside(ties, set(plain), rules, scope)
    at_random: tuple[AtRandom, ...] = ()
    written = set(plain) if scope.censored else set()
    if lists := _at_random(inventory, scope):
        complete = [name for name in scope.variables if name not in scope.indicator_of]
        plain += [rule.edge for rule in forced] + [tie.edges[1] for tie in ties]
        at_random = expand_at_random(
            lists, complete, scope.indicator_of, distinct, set(plain), ties, scope.censored
        )
        distinct |= dict.fromkeys([edge for statement in at_random for edge in statement.edges])
    ties += tuple([tie for statement in at_random for tie in statement.ties])
    if scope.censored:
        if stated[Says.SOURCE]:
            time = next(iter(scope.censored))
            hint = f"ask for {quote(time)} in a model of one table, with no `source` line"
            raise ModelError("a model with sources cannot have a censored time", hint, word=time)
        known = inventory.named_by(Says.POPULATION)
        times.refuse_contexts(scope.censored, scope.indicator_of, rules, ties, written, known)
    groups = _confounded(inventory)
    questions = inventory.questions or [QueryLine("joint", "joint")]
    return Model(
        build_graph(
            scope.variables, scope.latents, scope.indicator_of, distinct, groups, scope.selections
        ),
        scope.indicator_of,
        scope.levels,
        tuple([resolve(question, scope) for question in questions]),
        positions or {},
        file,
        implications,
        next(iter(scope.selections), None),
        design.population_tables(stated[Says.POPULATION], scope),
        skips,
        timelines,
        forced,
        ties,
        at_random,
        censored=scope.censored,
        sources=studies.sources(stated[Says.SOURCE], scope),
    )


def _rules(inventory: Inventory, scope: Scope) -> tuple[tuple[Edge, ...], tuple[Rule, ...]]:
    """Return the rules by which one blank implies another, and the other rules of `=>`."""
    implications: dict[Edge, None] = {}
    forced: dict[Rule, None] = {}
    for rule in contexts.stated_rules(inventory.by_kind[Says.IMPLIES], scope):
        if all(node in scope.indicators and value == "true" for node, value in rule):
            implications[rule.edge] = None
        else:
            forced[rule] = None
    for statement in inventory.by_kind[Says.DROPOUT]:
        implications |= dict.fromkeys(design.dropout_implications(statement, scope.indicator_of))
    return tuple(implications), tuple(forced)


def _at_random(inventory: Inventory, scope: Scope) -> list[Names]:
    """Return the names of each `at random`, if its edges are within the limit."""
    lists = list({tuple(dict.fromkeys(s.names)): None for s in inventory.by_kind[Says.AT_RANDOM]})
    complete = len(scope.variables) - len(scope.indicator_of)
    edges = sum([len(names) * (complete + len(names) - 1) for names in lists])
    if inventory.edges + edges > limits.MAX_EDGES:
        raise too_large(limits.MAX_EDGES, "edges")
    return lists


def _scope(inventory: Inventory) -> Scope:
    """Return what each name is: a variable, a latent, an indicator or the selection node."""
    uses = Counter(inventory.mentions)
    if not uses:
        raise ModelError("the model has no variables", "write an edge, such as X -> Y")
    missing = inventory.by_kind[Says.MISSING]
    for name in chain(uses, *[statement.alias for statement in missing]):
        if not name.isidentifier() or len(name) > limits.MAX_NAME_LENGTH or not name.isascii():
            check_name(name)
    latents, ordinary = inventory.named_by(Says.LATENT), inventory.named_by(Says.ORDINARY)
    declared = inventory.named_by(Says.VARIABLE) | ordinary
    for name in latents:
        if name in declared:
            hint = "keep one of the two declarations"
            raise ModelError(f"{quote(name)} is both a variable and a latent", hint, word=name)
    declared |= latents
    blank = inventory.named_by(*_MAKE_BLANKS)
    indicator_of = assign_indicators(missing, blank, uses, ordinary, declared, latents)
    indicators = dict.fromkeys(indicator_of.values())
    others = latents | indicators
    selections = design.selection_nodes(
        inventory.by_kind[Says.SELECTION],
        declared | indicators,
        indicator_of,
        several=bool(inventory.by_kind[Says.SOURCE]),
    )
    others |= dict.fromkeys(selections)
    variables = tuple([name for name in uses if name not in others])
    if len(variables) + len(latents) > limits.MAX_VARIABLES:
        raise too_large(limits.MAX_VARIABLES, "variables")
    if not variables:
        raise ModelError("the model has nothing that is measured", "add a variable")
    if len(declared) < len(variables) + len(latents):
        refuse_typos(_all_uses(inventory, uses, indicator_of), declared | others)
        settled = declared | others | indicator_of
        arrows = inventory.by_kind[Says.CAUSES] + inventory.by_kind[Says.TIMELINE]
        refuse_lookalikes(uses, arrows, settled, is_native=True)
    return Scope(variables, indicator_of, latents, _levels(inventory), selections)


def _all_uses(
    inventory: Inventory, uses: Counter[str], indicator_of: Mapping[str, str]
) -> Counter[str]:
    """Count the uses of each name.

    A variable is also used by its indicator's name, and by a query.
    """
    total = uses.copy()
    for variable, indicator in indicator_of.items():
        if indicator == INDICATOR_PREFIX + variable:
            total[variable] += total.pop(indicator, 0)
        else:
            total.setdefault(indicator, 1)
    total.update(name for name in inventory.named_by(Says.POPULATION, Says.SOURCE) if name in total)
    for question in inventory.questions:
        total.update(n for n, _ in question.of + question.given + question.do if n in total)
    return total


def _arrows(inventory: Inventory, indicator_of: Mapping[str, str]) -> list[Edge]:
    """Return the edges of `->` and `given`."""
    edges: list[Edge] = []
    for statement in inventory.by_kind[Says.CAUSES]:
        edges += product(statement.names, statement.others)
    for statement in inventory.by_kind[Says.MISSING]:
        if statement.others:
            edges += product(statement.others, {indicator_of[n]: None for n in statement.names})
    for statement in inventory.by_kind[Says.SELECTION]:
        edges += product(statement.others, statement.names)
    return edges


def _confounded(inventory: Inventory) -> list[Names]:
    groups = [tuple(sorted(set(s.names))) for s in inventory.by_kind[Says.ASSOCIATED]]
    for statement in inventory.by_kind[Says.CONFOUNDED]:
        for one, other in product(statement.names, statement.others):
            if one == other:
                raise ModelError(
                    f"{quote(one)} <-> {quote(one)} joins a variable to itself",
                    "for a hidden cause of a whole group, write associated A, B, C",
                    word=other,
                )
            groups.append((one, other))
    return [group for group in groups if len(group) > 1]


def _levels(inventory: Inventory) -> dict[str, Names]:
    found: dict[str, Names] = {}
    for statement in inventory.by_kind[Says.VARIABLE]:
        names, levels = statement.names, statement.levels
        if not levels:
            continue
        if len(levels) > limits.MAX_LEVELS:
            raise too_large(limits.MAX_LEVELS, "levels for a variable")
        seen = set()
        for level in levels:
            check_text(level, "level")
            if level in seen:
                raise ModelError(f"the level {quote(level)} stands twice", "drop one", word=level)
            seen.add(level)
        if len(levels) == 1:
            hint = "list all its levels, with commas between them"
            raise ModelError(f"{quote(names[0])} has only one level", hint, word=levels[0])
        for name in names:
            if found.setdefault(name, levels) != levels:
                message = f"{quote(name)} already has the levels {listed(found[name])}"
                raise ModelError(message, "declare them once", word=name)
    return found
