"""Values that decide whether they are seen: self-censoring, and selection on what is asked.

A directed path into a gate has the same laws as that path reversed, if its nodes share their other
parents. Reversed, the gate is a cause, which guards a chain of missingness. Bayes' rule then turns
the path back.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product

from recoverable.graph.reach import shortest_tree, way_back
from recoverable.kernel.bits import Nodes, members, reach
from recoverable.kernel.dag import Dag, Target
from recoverable.kernel.worlds import Conditional, Counterexample, World
from recoverable.refute import reasons
from recoverable.refute.constructions.chains import chains_in
from recoverable.refute.constructions.districts import District
from recoverable.refute.gating import blanked_by, closable
from recoverable.refute.worlds import row_at, states
from recoverable.support.deadline import Deadline


def censoring(dag: Dag, target: Target, deadline: Deadline) -> Iterator[Counterexample]:
    """Yield counterexamples in which a variable of the query decides whether it is seen."""
    return _from(dag, target, target.of | target.given, deadline)


def upstream_censoring(dag: Dag, target: Target, deadline: Deadline) -> Iterator[Counterexample]:
    """Yield counterexamples in which a cause of the query's variables decides whether it
    is seen.
    """
    asked = target.of | target.given
    return _from(dag, target, dag.ancestors(asked, target.do) & ~asked, deadline)


def _from(dag: Dag, target: Target, starts: Nodes, deadline: Deadline) -> Iterator[Counterexample]:
    for path in _paths(dag, target, starts):
        deadline.check()
        treated = next((i for i, node in enumerate(path) if target.do >> node & 1), len(path))
        cut_off = sum([1 << node for node in path[treated:]])
        if cut_off & (target.of | target.given):
            continue
        # A treatment on the path has no other effect in the worlds, so acting on it does nothing.
        turned, plain = _Reversed(dag, path, cut_off), target._replace(do=target.do & ~cut_off)
        live = reach(turned.parents, plain.of | plain.given, ~plain.do)
        district = District(turned, plain, live, path[-2], first_guard=1 << path[-1])
        for chain, found in chains_in(district, deadline):
            used = [node for node in path if dag.names[node] in found.worlds[0]]
            first, second = (_turned_back(world, dag, path) for world in found.worlds)
            said = sum([1 << node for node in used]) & district.asked
            if len(used) > 1:
                reason = reasons.censoring(dag, used) + chain.in_words(said)
            else:  # the chain turned out not to need the path
                above = [dag.nodes(first[n].parents) if n in first else 0 for n in dag.names]
                reason = reasons.core(dag.with_parents(above), target)
            yield replace(found, worlds=(first, second), reason=reason)


def _paths(dag: Dag, target: Target, starts: Nodes) -> Iterator[list[int]]:
    """Yield directed paths from `starts` into a gate that blanks their last step, or a parent of
    both.
    """
    longer = []
    for gate in members(closable(dag, target) & ~target.do):
        above = dag.parents[gate]
        if not above or not above & (blanked := blanked_by(dag, 1 << gate)):
            continue
        unseen = (blanked | dag.partly | dag.hidden) & ~dag.coupled
        for last in members(above & ~dag.hidden & ~dag.coupled):
            if (1 << last | dag.parents[last] & above) & blanked:
                if starts >> last & 1:
                    yield [last, gate]
                longer.append((last, gate, unseen))
    for last, gate, unseen in longer:
        tree = shortest_tree(dag.parents, 1 << last, unseen)
        yield from ([*way_back(tree, node), gate] for node in tree if starts >> node & 1)


class _Reversed(Dag):
    """With a path turned round. Nodes keep their numbers, so `lineage` is of no use here."""

    def __init__(self, dag: Dag, path: list[int], childless: Nodes) -> None:
        vars(self).update(vars(dag))
        self.parents = parents = list(dag.parents)
        self.children = children = list(dag.children)
        on_path, shared = sum([1 << node for node in path]), ~dag.coupled
        for node in members(childless):
            for child in members(children[node]):
                parents[child] &= ~(1 << node)
            children[node] = 0
        for node in path:
            for parent in members(dag.parents[node]):
                children[parent] &= ~(1 << node)
        parents[path[-1]] = 0
        for node, after in pairwise(path):
            # Turning back hands a node's parents to the next node, and to all before it.
            shared &= dag.parents[node] & ~on_path
            parents[node] = shared & dag.parents[after] | 1 << after
            for parent in members(parents[node]):
                children[parent] |= 1 << node


def _turned_back(world: World, dag: Dag, path: list[int]) -> World:
    tables = dict(world)
    for effect, cause in pairwise([dag.names[node] for node in reversed(path)]):
        if cause in tables and effect in tables[cause].parents:
            tables[cause], tables[effect] = _by_bayes(tables, cause, effect)
    return {name: tables[name] for name in sorted(tables, key=dag.index.__getitem__)}


def _by_bayes(world: World, cause: str, effect: str) -> tuple[Conditional, Conditional]:
    """Return the tables of both, in a world where `effect` is for now a parent of `cause`."""
    both = dict.fromkeys(world[cause].parents + world[effect].parents)
    others = tuple([parent for parent in both if parent != effect])
    margins, conditionals = [], []
    for setting in product(*[states(world, parent) for parent in others]):
        at = dict(zip(others, setting, strict=True))
        joint = [
            [weight * cell for cell in row_at(world, cause, at | {effect: level})]
            for level, weight in enumerate(row_at(world, effect, at))
        ]
        columns = list(zip(*joint, strict=True))
        margins.append(tuple([sum(column[1:], column[0]) for column in columns]))
        for column, total in zip(columns, margins[-1], strict=True):
            conditionals.append(tuple([cell / total for cell in column]))
    return Conditional(others, tuple(margins)), Conditional((*others, cause), tuple(conditionals))
