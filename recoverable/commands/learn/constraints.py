"""Which edges a learned graph must have, and which it may."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from recoverable.commands.learn.columns import Nodes, spelled
from recoverable.data.sample import Mask
from recoverable.model.cycles import refuse_cycles
from recoverable.model.names import INDICATOR_PREFIX, QUOTED, listed, quote, split_names, suggestion
from recoverable.support.errors import ModelError

Parents = tuple[int, ...]  # the places of nodes among the columns, in rising order
Graph = list[Parents]
# "A, B -> C -> D", or its steps: ("A", "C") or (["A", "B"], "C", "D").
Chain = str | Sequence[str | Sequence[str]]

MOST_PARENTS = 8


@dataclass(frozen=True)
class Constraints:
    """The edges that are `allowed`, as a matrix, and each node's `required` parents."""

    allowed: Mask  # at [parent, child]
    required: Graph
    most_parents: int


def constraints_on(
    nodes: Nodes,
    require: str | Iterable[Chain],
    forbid: str | Iterable[Chain],
    order: Chain,
    most_parents: int,
) -> Constraints:
    """Return the edges that a learned graph must have and those that it may, from the options."""
    if not 0 <= most_parents <= MOST_PARENTS:
        raise ModelError(f"--max-parents must lie between 0 and {MOST_PARENTS}, not {most_parents}")
    names, learnable = nodes.names, _learnable(nodes)
    allowed = learnable.copy()
    for edge in _edges("--forbid", forbid, nodes):
        allowed[edge] = False
    earlier, earlier_blanks = list[int](), list[int]()
    for step in _steps("--order", order, nodes) if order else ():
        if again := set(step) & set(earlier):
            raise ModelError(f"--order: {quote(names[min(again)])} stands in two steps")
        # A value may be recorded long after it arose, so a later variable can cause its blanks.
        blanks = {names.index(m) for v, m in nodes.indicator_of.items() if names.index(v) in step}
        blanks -= set(earlier_blanks)
        allowed[np.ix_(step, earlier)] = False
        allowed[np.ix_(list(blanks), earlier_blanks)] = False
        earlier += step
        earlier_blanks += blanks
    required = list(_edges("--require", require, nodes))
    refuse_cycles([(names[a], names[b]) for a, b in required])
    for a, b in required:
        if not allowed[a, b]:
            why = "the data cannot show it, so add it to the learned file"
            if learnable[a, b]:
                why = "--forbid or --order rules it out"
            raise ModelError(f"--require {quote(names[a])} -> {quote(names[b])}: {why}")
    parents = [tuple(sorted({a for a, b in required if b == child})) for child in range(len(names))]
    for name, own in zip(names, parents, strict=True):
        if len(own) > most_parents:
            message = f"--require gives {quote(name)} the parents {listed(names[p] for p in own)}"
            raise ModelError(message, f"raise --max-parents from {most_parents}")
    return Constraints(allowed, parents, most_parents)


def _learnable(nodes: Nodes) -> Mask:
    """Return the edges that data could support.

    Blanks cause no variable, and a cause of a blank is sometimes seen beside that blank. Where one
    column is blank whenever another is, only the latter's indicator can be the cause.
    """
    sample, names, first = nodes.sample, nodes.names, len(nodes.variables)
    allowed = ~np.eye(len(names), dtype=bool)
    allowed[first:, :first] = False
    shown = [sample.seen([name]) for name in names[:first]]
    bits = np.packbits(shown + [sample.codes(name) == 0 for name in names[first:]], axis=1)
    for child in range(first, len(names)):
        allowed[:, child] &= (bits & ~bits[child]).any(axis=1)
    return allowed


def _edges(option: str, chains: str | Iterable[Chain], nodes: Nodes) -> Iterator[tuple[int, int]]:
    for chain in [chains] if isinstance(chains, str) else chains:
        for causes, effects in pairwise(_steps(option, chain, nodes)):
            yield from product(causes, effects)


def _steps(option: str, chain: Chain, nodes: Nodes) -> list[list[int]]:
    if isinstance(chain, str):
        steps: list[Sequence[str]] = [
            split_names(step) for step in re.findall(rf"((?:{QUOTED}|(?!->).)+)(?:->|$)", chain)
        ]
    else:
        steps = [[step] if isinstance(step, str) else step for step in chain]
    if len(steps) < 2 or not all(steps):
        raise ModelError(f'{option} takes names and arrows, as in "A, B -> C", not {chain!r}')
    names = nodes.names
    steps = [[name if name in names else spelled(name) for name in step] for step in steps]
    own = {INDICATOR_PREFIX + name: indicator for name, indicator in nodes.indicator_of.items()}
    for name in (name for step in steps for name in step):
        if name in nodes.left_out:
            raise ModelError(f"{option}: {quote(name)} is left out, as {nodes.left_out[name]}")
        if own.get(name, name) not in names:
            raise ModelError(f"{option}: there is no column {quote(name)}", suggestion(name, names))
    return [[names.index(own.get(name, name)) for name in step] for step in steps]
