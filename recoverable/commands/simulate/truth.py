"""The exact answer to a query in a known network."""

from itertools import product
from math import isfinite, prod
from typing import NamedTuple

import networkx as nx
import numpy as np

from recoverable.commands.simulate.summaries import summarised
from recoverable.commands.simulate.times import true_cause
from recoverable.data.networks.network import Network
from recoverable.model.censoring import true_time
from recoverable.model.query import Query
from recoverable.support.errors import ModelError
from recoverable.tables.contract import multiply
from recoverable.tables.network import conditional
from recoverable.tables.order import TooLargeError
from recoverable.tables.potential import Potential

MOST_ROWS = 2**20


class TrueValue(NamedTuple):
    """The true answer at one setting of the query's names."""

    at: dict[str, str]
    truth: float  # NaN where the condition has probability zero


def true_values(network: Network, query: Query) -> list[TrueValue]:
    """Return one value for each setting of the query's names; a mean has none for its own variable.

    An odds ratio compares each later level of its two variables with the first.
    """
    if query.is_summary or not network.model.recorded_times.keys().isdisjoint(
        query.of + query.given
    ):
        return _from_distribution(network, query)
    return _plain_values(network, query)


def _from_distribution(network: Network, query: Query) -> list[TrueValue]:
    """A censored time's name stands for the true time."""
    times = network.model.recorded_times
    time_of = {true_time(time): time for time in times}
    causes = [true_cause(time) for time in query.of if time in times and query.cause]
    of, given = (
        tuple([true_time(name) if name in times else name for name in names])
        for names in (query.of + query.subgroups, query.plain(query.subgroups).given)
    )
    held = {name: value for name, value in query.values.items() if name not in query.of}
    joint = [
        ({time_of.get(name, name): level for name, level in at.items()}, chance)
        for at, chance in _plain_values(
            network, Query(query.text, (*of, *causes), given, query.do, held)
        )
    ]
    return [TrueValue(*cell) for cell in summarised(query, joint, "".join(causes))]


def _plain_values(network: Network, query: Query) -> list[TrueValue]:
    levels = network.levels
    names = (*query.do, *query.given, *query.of)
    shown = {n: (query.values[n],) if n in query.values else levels[n] for n in names}
    if prod(map(len, shown.values())) > MOST_ROWS:
        raise ModelError(
            f"{query.text} has more than {MOST_ROWS:,} values; ask about fewer names with -q"
        )
    for name, value in query.values.items():
        if value not in levels[name]:
            raise ModelError(f"{name} has no level {value}; it has {', '.join(levels[name])}")
    at = {name: levels[name].index(value) for name, value in query.values.items()}
    try:
        answer = multiply(conditional(_causal(network, query), query.of, query.given, query.do, at))
    except TooLargeError as error:
        raise ModelError(f"the true answer to {query.text} is out of reach: {error}") from None
    cells = answer.spread(names, {name: len(shown[name]) for name in names})
    if query.mean:
        cells = cells @ _numbers(query.of[0], shown.pop(query.of[0]))
    if query.odds_ratio:
        with np.errstate(divide="ignore", invalid="ignore"):
            odds = cells[..., 1:, 1:] * cells[..., :1, :1] / cells[..., 1:, :1] / cells[..., :1, 1:]
        cells, shown = odds, shown | {name: levels[name][1:] for name in query.of}
    settings = (dict(zip(shown, values, strict=True)) for values in product(*shown.values()))
    return list(map(TrueValue, settings, np.ravel(cells).tolist()))


def _causal(network: Network, query: Query) -> dict[str, Potential]:
    """Return the tables, with links that stand for a confounder reading the value
    before treatment.
    """
    graph, tables = network.model.graph, dict(network.tables)
    links = [
        (parent, node)
        for node, table in tables.items()
        for parent in table.axes[:-1]
        if not graph.has_edge(parent, node)
    ]
    causes = network.model.confounders if links else ()
    for district in nx.connected_components(nx.Graph(graph.out_edges(causes))):
        group = graph.subgraph(district.difference(causes))
        if (
            group.number_of_edges()
            and any(name in group for name in query.do)
            and any(parent in group and node in group for parent, node in links)
        ):
            raise ModelError(
                f"the tables do not fix {query.text}: they do not tell the edges among "
                f"{', '.join(sorted(group))} from their hidden common cause"
            )
    primes = "'" * max(map(len, tables))  # longer than any name, so that a twin's is new
    untreated = {parent: parent + primes for parent, _ in links if parent in query.do}
    for parent, node in links:
        if parent in untreated:
            tables[node] = tables[node].renamed({parent: untreated[parent]})
    for name, twin in untreated.items():
        tables[twin] = tables[name].renamed({name: twin})
    return tables


def _numbers(name: str, levels: tuple[str, ...]) -> list[float]:
    try:
        numbers = [float(level) for level in levels]
    except ValueError:
        numbers = [np.nan]
    if not all(map(isfinite, numbers)):
        raise ModelError(f"a mean needs numbers, but {name} has the levels {', '.join(levels)}")
    return numbers
