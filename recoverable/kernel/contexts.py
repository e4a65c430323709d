"""A model's forced and tied rows, with nodes and levels as numbers."""

from collections.abc import Mapping
from typing import NamedTuple

from recoverable.kernel.bits import Nodes
from recoverable.model.contexts import TRUTH, Context
from recoverable.model.mgraph import Model


class Forcing(NamedTuple):
    """Wherever the node `cause` is at the level `when`, the node `head` is at the level `then`."""

    cause: int
    when: int
    head: int
    then: int


class Tying(NamedTuple):
    """The table of `head` does not vary with `tail` where the node `switch` is at level `when`."""

    tail: int
    head: int
    switch: int
    when: int


class Contexts(NamedTuple):
    """The rules and ties of a graph, but for `=>` between indicators, which the graph holds.

    `levels` has each node's levels that a context can name. Those of a `closed` node are all that
    it has. Any other node's unnamed levels act alike. Where a search for counterexamples
    carries a query from graph to graph, `asked` has the levels that it gives to these nodes.
    """

    levels: tuple[tuple[str, ...], ...]
    closed: Nodes
    rules: tuple[Forcing, ...] = ()
    ties: tuple[Tying, ...] = ()
    asked: tuple[tuple[int, int], ...] = ()


def compile_contexts(model: Model, index: Mapping[str, int]) -> Contexts | None:
    """Return the model's contexts on nodes with these numbers, or None if it has none."""
    rules = model.rules[len(model.implications) :]
    if not (rules or model.ties):
        return None
    named: dict[str, dict[str, None]] = {}
    for node, value in [*[c for rule in rules for c in rule], *[t.unless for t in model.ties]]:
        named.setdefault(node, {})[value] = None
    levels: dict[str, tuple[str, ...]] = dict.fromkeys(model.indicators + model.selections, TRUTH)
    closed = list(levels)
    for node in named.keys() - levels.keys():
        declared = model.levels.get(node, ())
        if 0 < len(declared) <= len(named[node]) + 1:
            levels[node] = declared
            closed.append(node)
        else:
            levels[node] = tuple(named[node])

    def numbered(context: Context) -> tuple[int, int]:
        return index[context.node], levels[context.node].index(context.value)

    # Of ties that switch each other off, a proof uses the first. This order survives saving.
    ties = sorted(model.ties, key=lambda tie: not model.is_through_proxy(tie))
    return Contexts(
        tuple([levels.get(name, ()) for name in index]),
        sum([1 << index[name] for name in closed]),
        tuple([Forcing(*numbered(when), *numbered(then)) for when, then in rules]),
        tuple([Tying(index[t.tail], index[t.head], *numbered(t.unless)) for t in ties]),
    )
