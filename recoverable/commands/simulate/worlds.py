"""One world of a counterexample, as a network to draw from."""

from collections.abc import Sequence

import numpy as np

from recoverable.data.networks.forced import with_forced_rows
from recoverable.data.networks.network import Levels, Network, numbered
from recoverable.data.networks.random import all_levels
from recoverable.kernel.dag import compile_model
from recoverable.kernel.worlds import Conditional, Counterexample
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.support.errors import ModelError
from recoverable.tables.potential import Potential


def first_counterexample(model: Model, queries: Sequence[Query], timeout: float) -> Counterexample:
    """Return the counterexample of the first query that has one, or raise `ModelError`."""
    from recoverable.decide import check  # other ways of simulating do not wait for sympy

    verdicts = []
    for query in queries:
        answer = check(model, query, timeout=timeout)
        if answer.counterexample:
            return answer.counterexample
        verdicts.append(f"{query.text} is {answer.verdict}")
    message = f"there is no counterexample to draw from: {'; '.join(verdicts)}"
    raise ModelError(message, file=model.file)


def world_network(
    model: Model, counterexample: Counterexample, world: int, named: Levels
) -> Network:
    """Return world 0 or 1 as a network.

    A node that it leaves out is uniform, where it is not forced, on the levels in `named`.
    """
    rows = counterexample.worlds[world]
    known = {node: numbered(len(table.rows[0])) for node, table in rows.items()}
    levels = all_levels(model, {**named, **known, **model.levels, **counterexample.levels})
    tables = {}
    for node in compile_model(model).names:
        if node in rows:
            tables[node] = as_table(node, rows[node], levels)
        else:
            uniform = Potential((node,), np.full(len(levels[node]), 1 / len(levels[node])))
            tables[node] = with_forced_rows(model, uniform, levels)
    return Network(model, levels, tables)


def as_table(node: str, exact: Conditional, levels: Levels) -> Potential:
    """Return a world's table of this node in floating point."""
    family = (*exact.parents, node)
    return Potential(family, np.array(exact.rows, float).reshape([len(levels[n]) for n in family]))
