"""A second opinion on a formula: its value in random models, modulo a prime.

This shares no reasoning with the proof. A wrong formula survives one model with a chance of
about its degree in 2³².
"""

from collections.abc import Sequence
from math import prod
from random import Random

import numpy as np
from sympy import Expr

from recoverable.formula.evaluate import LevelNames, Levels, evaluate, network_terms, with_recorded
from recoverable.formula.nodes import Event, Term
from recoverable.formula.walk import free_names, terms
from recoverable.kernel.dag import compile_model
from recoverable.kernel.errors import Refused
from recoverable.model.contexts import TRUTH
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.tables.contract import add, multiply, room_for
from recoverable.tables.network import Network, margin
from recoverable.tables.order import TooLargeError
from recoverable.tables.potential import PRIME, RESIDUE, Potential
from recoverable.tables.solve import NoSolutionError

# For each model: the most levels of a variable, and the share of the edges that have an effect.
# A formula must hold where an edge is idle, too.
_TRIALS = ((3, 1.0), (2, 1.0), (3, 0.6))
_MOST_CELLS = 2**20
_MOST_TERMS_TIMES_NODES = 200_000
_OPEN_NAMES = 6  # of the query's names, this many are compared at every level
_ATTEMPTS = 2  # a denominator is a multiple of the prime by chance, now and then


def try_in_random_models(model: Model, query: Query, formula: Expr) -> int:
    """Raise `Refused` if the formula is wrong in a model. Returns how many were small enough."""
    if len(terms(formula)) * len(model.graph) > _MOST_TERMS_TIMES_NODES:
        return 0
    rng, passed = Random(0), 0
    for most_levels, edge_share in _TRIALS:
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                with room_for(_MOST_CELLS):
                    _try(model, query, formula, most_levels, edge_share, rng)
                passed += 1
            except TooLargeError:
                pass
            except NoSolutionError as error:
                raise Refused(f"in a random model, {error}") from None
            except ZeroDivisionError:
                if attempts_left:
                    continue
                raise Refused("the formula divides by zero in a random model") from None
            break
    return passed


def _try(
    model: Model, query: Query, formula: Expr, most_levels: int, edge_share: float, rng: Random
) -> None:
    dag = compile_model(model)
    two_valued = {*model.indicators, *model.selections}
    sizes = {n: 2 if n in two_valued else rng.randint(2, most_levels) for n in model.graph}
    levels = dict(zip(dag.names, dag.contexts.levels, strict=True)) if dag.contexts else {}
    levels = {name: named for name, named in levels.items() if named}
    for name, named in levels.items():
        is_closed = dag.contexts and dag.contexts.closed & dag.nodes([name])
        sizes[name] = len(named) + (0 if is_closed else sizes[name] - 1)
    levels |= dict.fromkeys(two_valued, TRUTH)
    network = _random_network(model, sizes, levels, edge_share, rng)
    crossed = query.of if query.odds_ratio else ()
    asked = list(dict.fromkeys([*query.of, *query.given, *query.do, *free_names(formula)]))
    # Formulas by cases go wrong on single patterns of blanks, so indicators are left open first.
    asked.sort(key=lambda name: (name not in crossed, name not in two_valued, rng.random()))
    at = {node: rng.randrange(size) for node, size in sizes.items()}
    # Most patterns of many coupled indicators cannot occur, and would compare zero with zero.
    coupled = dag.named(dag.coupled)
    blank = dag.implied(dag.nodes([n for n in coupled if rng.random() * len(coupled) < 1]))
    at |= dict.fromkeys(coupled, 0) | dict.fromkeys(dag.named(blank), 1)
    for name in asked[:_OPEN_NAMES]:
        del at[name]
    for name in query.values.keys() & levels.keys():
        at[name] = [*levels[name], query.values[name]].index(query.values[name])
    sizes |= {f"{name}*": sizes[name] + 1 for name in model.indicator_of}
    networks: dict[str, Network] = {"": network}
    for source in dag.sources:
        other = _random_network(model, sizes, levels, edge_share, rng)
        networks[source.name] = network | {node: other[node] for node in dag.named(source.own)}
    undefined = rng.randrange(2, PRIME)
    if dag.contexts or dag.coupled:
        networks = {name: with_recorded(own, model.indicator_of) for name, own in networks.items()}
    known = {name: network_terms(own, undefined, levels) for name, own in networks.items()}

    def tables(term: Term, held: Levels) -> Potential | Sequence[Potential]:
        return known[term.source](term, held)

    whole = Term(map(Event, query.of), map(Event, query.given), map(Event, query.do))
    truth, claimed = (
        evaluate(side, tables, sizes, at, RESIDUE, levels, undefined if model.rules else None)
        for side in (whole, formula)
    )
    if crossed:
        truth, claimed = _crossed(truth, claimed, crossed), _crossed(claimed, truth, crossed)
    errors = [add([truth, multiply([Potential.number(-1, RESIDUE), claimed])])]
    if model.rules and (query.given or crossed):
        errors.append(margin(network, query.given + crossed, query.do, at))
    if multiply(errors).cells.any():
        raise Refused("the formula differs from the query in a random model")


def _crossed(one: Potential, other: Potential, names: tuple[str, ...]) -> Potential:
    """Return the numerator of the odds ratios of `one`, times the denominator of those
    of `other`.
    """
    return multiply([one, one.at(dict.fromkeys(names, 0)), *[other.at({n: 0}) for n in names]])


def _random_network(
    model: Model, sizes: Levels, levels: LevelNames, edge_share: float, rng: Random
) -> dict[str, Potential]:
    numbers = np.random.default_rng(rng.getrandbits(64))
    network, room, forcing = {}, _MOST_CELLS, {rule.edge for rule in model.rules}
    forcing |= {tie.edges[1] for tie in model.ties}
    for node, parents in model.graph.pred.items():
        axes = (*[p for p in parents if rng.random() < edge_share or (p, node) in forcing], node)
        shape = [sizes[axis] for axis in axes]
        room -= prod(shape)
        if room < 0:
            raise TooLargeError("the model's own tables are too large")
        cells = numbers.integers(1, PRIME, shape, RESIDUE)
        ties = [tie for tie in model.ties_into.get(node, ()) if tie.tail in axes]
        before = np.zeros_like(cells)
        while ties and not np.array_equal(cells, before):  # a tie may undo part of another's work
            before = cells.copy()
            for tail, _, (switch, value) in ties:
                rows = np.moveaxis(cells, (axes.index(switch), axes.index(tail)), (0, 1))
                rows[levels[switch].index(value)] = rows[levels[switch].index(value)].max(0)
        cells[..., 0] = (1 + sizes[node] * PRIME - cells[..., 1:].sum(-1)) % PRIME
        for when, then in [rule for rule in model.rules if rule.then.node == node]:
            row = np.arange(sizes[node]) == levels[node].index(then.value)
            np.moveaxis(cells, axes.index(when.node), 0)[levels[when.node].index(when.value)] = row
        network[node] = Potential(axes, cells)
    return network
