"""The independences that an m-graph implies between two nodes, and how data can test each."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from recoverable.commands.facts.testable import held_false
from recoverable.commands.facts.words import independence
from recoverable.commands.falsify.findings import Untested
from recoverable.graph.paths import minimal_separator
from recoverable.graph.separation import connected, separated
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, compile_model
from recoverable.kernel.observable import gates
from recoverable.language.writer import context_text
from recoverable.model.contexts import Context
from recoverable.model.mgraph import Model
from recoverable.model.names import listed, quote

MOST_PAIRS = 5000
_FEW_PAIRS = 200  # up to here a pair may be tested twice
_MOST_HELD = 3  # indicators that a statement spells out
_NEEDS_TABLE = "it needs a --population table of its variables, and no sampling weights or clusters"


class Implication(NamedTuple):
    """`left` ⟂ `right` | `given`, to be tested in the rows where the gates `seen` are open.

    First the selection by each indicator in `undone` is undone, in that order. `seen` is None if
    no test is known. If one end is the selection node, the rows are compared with the population
    table whose place, from 1, is `table`. With a `context`, it holds only in the rows of that.
    """

    left: int
    right: int
    given: Nodes
    seen: Nodes | None = None
    undone: tuple[int, ...] = ()
    table: int = 0
    context: Context | None = None


def implications(dag: Dag, tables: Sequence[int], notes: list[str]) -> list[Implication]:
    """Return one or two independences for each pair of nodes that can be separated. Any shortfall
    goes into `notes`. `tables` are the places of the population tables at hand.

    `tables` are the places of the population tables at hand.
    """
    chosen = list(islice(pairs(dag), MOST_PAIRS + 1))
    if len(chosen) > MOST_PAIRS:
        notes.append(f"only the {MOST_PAIRS:,} pairs nearest each other in the graph were examined")
    implied = [found for pair in chosen[:MOST_PAIRS] if (found := implication(dag, *pair))]
    implied = [_by_population(dag, each, tables) or each for each in implied]
    if len(implied) > _FEW_PAIRS:
        return implied
    testable = [each for each in implied if each.seen is not None]
    return implied + [found for each in testable if (found := given_parents(dag, each))]


def within_contexts(model: Model) -> Iterator[Implication]:
    """Yield the testable independence of each `X -> Y unless Z=z`, in the rows where Z is z."""
    dag = compile_model(model)
    for tie in model.written_ties:
        tail, head, switch = (dag.index[name] for name in (tie.tail, tie.head, tie.unless.node))
        ends, parents = 1 << tail | 1 << head, list(dag.parents)
        if ends & dag.hidden or gates(dag, ends | 1 << switch) & ends:
            continue
        for other in model.ties:
            if other.unless == tie.unless:
                parents[dag.index[other.head]] &= ~(1 << dag.index[other.tail])
        blank = dag.implied(1 << switch) if tie.unless.value == "true" else 0
        unseen = gather(dag.masked_by, blank | dag.implied(ends))
        if unseen & ends:
            continue
        if found := _direct(dag.with_parents(parents), tail, head, ~unseen, 1 << switch):
            seen = (found.seen or 0) & ~(1 << switch)
            yield found._replace(given=found.given & ~(1 << switch), seen=seen, context=tie.unless)


def pairs(dag: Dag) -> Iterator[tuple[int, int]]:
    """Yield the visible nodes that no edge joins, two by two, those nearest in the graph first."""
    visible = dag.all & ~dag.hidden
    links = zip(dag.parents, dag.children, dag.indicator_of, dag.masked_by, strict=True)
    neighbours = [above | below | mask | masked for above, below, mask, masked in links]
    balls = {node: 1 << node for node in members(visible)}
    while balls:
        for late, ball in list(balls.items()):
            balls[late] = wider = ball | gather(neighbours, ball)
            if wider == ball:
                wider = dag.all
                del balls[late]
            for early in members(wider & ~ball & visible & ~dag.parents[late] & (1 << late) - 1):
                yield (late, early) if dag.indicators >> early & 1 else (early, late)


def implication(dag: Dag, left: int, right: int) -> Implication | None:
    """Return a separation of the two nodes, a testable one if possible, or None if they have none.

    Two indicators of which one implies the other are left out, as `=>` settles their relation.
    """
    one, other = 1 << left, 1 << right
    plain = minimal_separator(dag, one, other)
    if plain is None or (
        plain & dag.coupled and (dag.implied(one) & other or dag.implied(other) & one)
    ):
        return None
    if gates(dag, one | other) & (one | other):
        fully = minimal_separator(dag, one, other, ~dag.partly)
        return Implication(left, right, plain if fully is None else fully)
    usable = ~gather(dag.masked_by, dag.implied(one | other))
    for allowed in (~dag.partly, usable):
        if found := _direct(dag, left, right, allowed):
            return found
    for allowed in (~dag.partly, usable):
        given = minimal_separator(dag, one, other, allowed)
        if given is not None and (found := _reweighted(dag, left, right, given)):
            return found
    return Implication(left, right, plain)


def given_parents(dag: Dag, tested: Implication) -> Implication | None:
    """Return the same pair, given also the later node's fully observed parents.

    An edge whose effect changes sign with the other parents shows only then.
    """
    left, right, given, _, undone, table, _ = tested
    more = dag.parents[max(left, right)] & ~(dag.hidden | dag.partly | given | (tested.seen or 0))
    if undone or table or not more:
        return None
    seen = held_false(dag, 1 << left, 1 << right, given | more)
    if seen is None:
        return None
    return Implication(left, right, given | more, seen)


def _by_population(dag: Dag, implied: Implication, tables: Sequence[int]) -> Implication | None:
    """A variable that is separated from selection has the same law in the rows as in everyone."""
    variable = (1 << implied.left | 1 << implied.right) & ~dag.selection
    for place in tables if variable.bit_count() == 1 else ():
        table = dag.population[place - 1]
        given = minimal_separator(dag, variable, dag.selection, table)
        if variable & table and given is not None:
            seen = gates(dag, variable | given)
            if separated(dag, variable, seen, given):
                return implied._replace(given=given, seen=seen & ~dag.selection, table=place)
    return None


def _direct(dag: Dag, left: int, right: int, allowed: Nodes, held: Nodes = 0) -> Implication | None:
    """A separator that holds the gates of the two nodes and of its own members."""
    one, other = 1 << left, 1 << right
    required = held | gates(dag, one | other | held)
    while (given := minimal_separator(dag, one, other, allowed, required)) is not None:
        seen = held_false(dag, one, other, given)
        if seen is not None:
            return Implication(left, right, given & ~seen, seen)
        # Some member's indicator opens a path. Block that too if possible, or else do without it.
        wider = required | gates(dag, given)
        if minimal_separator(dag, one, other, allowed, wider) is not None:
            required = wider
            continue
        doubtful = [n for n in members(given & dag.partly) if gates(dag, 1 << n) & ~required]
        alone = [
            node
            for node in doubtful
            if minimal_separator(dag, one, other, allowed, required | gates(dag, 1 << node)) is None
        ]
        allowed &= ~sum(1 << node for node in alone or doubtful[:1])
    return None


def _reweighted(dag: Dag, left: int, right: int, given: Nodes) -> Implication | None:
    """Undo the selection by indicators, last first, until the rows seen show the separation.

    Weighting the rows where M is false by 1 / P(M=false | parents) gives the law of the graph with
    no edges into M. This is the route of Nabi and Bhattacharya (2023).
    """
    one, other = 1 << left, 1 << right
    needed = gates(dag, one | other | given)
    undone: list[int] = []
    cut, selected = 0, dag.selection
    while not separated(dag, one, other, given | needed, no_in=cut):
        reached = connected(dag, one | other, given | needed, no_in=cut)
        ready = [
            node
            for node in members(needed & reached & ~selected)
            if _has_propensity(dag, node, selected, cut)
            and not propensity_gates(dag, node) & (one | other)
        ]
        if not ready:
            return None
        node = ready[-1]
        undone.append(node)
        cut |= 1 << node
        selected |= 1 << node | propensity_gates(dag, node)
        needed |= selected
    return Implication(left, right, given & ~needed, needed, tuple(undone))


def propensity_gates(dag: Dag, indicator: int) -> Nodes:
    """Return the indicators that must be false, and the selection node, for a row to show this
    indicator's parents without forcing it.
    """
    return gates(dag, dag.parents[indicator]) | dag.implying(dag.forced_by[indicator])


def _has_propensity(dag: Dag, indicator: int, selected: Nodes, cut: Nodes) -> bool:
    """Whether P(indicator | parents) can be read from the rows that are left."""
    node, parents = 1 << indicator, dag.parents[indicator]
    others = (selected | propensity_gates(dag, indicator)) & ~parents
    if parents & dag.hidden or others & node:
        return False
    rules = dag.exclusions.rules if dag.exclusions else ()
    if any(then == (dag.names[indicator], "true") and when.value != "true" for when, then in rules):
        return False  # no weight can stand for a group in which nobody is seen
    return separated(dag, node, others, parents, no_in=cut)


def statement(dag: Dag, implied: Implication) -> str:
    """Return the independence in words, with the rows in which it is tested."""
    seen = implied.seen or 0
    held = seen & dag.indicators & ~sum(1 << node for node in implied.undone)
    held &= ~dag.implying(gather(dag.forced_by, held))
    conditions = [f"{quote(indicator)}=false" for indicator in dag.named(held)]
    if len(conditions) > _MOST_HELD:
        conditions = [f"{len(conditions)} indicators false"]
    conditions += [f"{quote(name)}=true" for name in dag.named(seen & dag.selection)]
    conditions += [context_text(implied.context)] if implied.context else []
    return independence(dag, 1 << implied.left, 1 << implied.right, implied.given, None, conditions)


def untested(dag: Dag, implied: list[Implication]) -> tuple[Untested, ...]:
    """Return each independence that was not tested, with the reason. Those that no data can test
    come first, with the variables of one indicator in one line.
    """
    unseen: dict[tuple[int, Nodes], Nodes] = {}
    others = []
    for each in [each for each in implied if each.seen is None]:
        ends = 1 << each.left | 1 << each.right
        gate = ends & dag.selection or ends & gates(dag, ends)
        if gate & dag.selection and any(ends & table for table in dag.population):
            others.append(Untested(statement(dag, each), False, _NEEDS_TABLE))
        elif gate:
            unseen[gate, each.given] = unseen.get((gate, each.given), 0) | ends & ~gate
        else:
            others.append(Untested(statement(dag, each), False, _why_no_test(dag, each)))
    hopeless = [
        Untested(independence(dag, nodes, gate, given, most=None), True, _unseen(dag, nodes, gate))
        for (gate, given), nodes in unseen.items()
    ]
    return (*hopeless, *others)


def _unseen(dag: Dag, nodes: Nodes, gate: Nodes) -> str:
    if gate & dag.selection:
        return "it is about the people who are not in the sample"
    return f"it is about the values of {listed(dag.named(nodes))} that nobody saw"


def _why_no_test(dag: Dag, implied: Implication) -> str:
    if own := gates(dag, implied.given) & (1 << implied.left | 1 << implied.right):
        return f"a condition is blank whenever {listed(dag.named(own))} is true"
    rows = "selected rows" if dag.selection else "rows"
    return f"it may fail in the {rows} where its variables are seen"
