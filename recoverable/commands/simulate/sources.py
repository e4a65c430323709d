"""A network for each source, from that of the population."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from recoverable.commands.simulate.build import ChosenNetwork
from recoverable.data.networks.network import Network
from recoverable.data.networks.random import random_network
from recoverable.data.sample import INDICATOR_LEVELS
from recoverable.model.names import quote
from recoverable.model.sources import Source
from recoverable.support.errors import ModelError
from recoverable.tables.network import margin
from recoverable.tables.potential import Potential

_KEPT = "=kept"  # a node that is true in the rows of the source


def source_seed(seed: int, place: int) -> int:
    """Return a seed of its own for each source, since they are of different people."""
    return int(np.random.SeedSequence([seed, 2, place]).generate_state(1)[0])


def source_networks(chosen: ChosenNetwork, seed: int, missing: float) -> dict[str, Network]:
    """Return, by name, a network whose selected rows are those of the source.

    A node in `differs in` has a new random table. So has an indicator or a selection node, unless
    its table was given.
    """
    network, model, found = chosen.network, chosen.network.model, {}
    for node, table in network.tables.items():
        if others := [p for p in table.axes[:-1] if not model.graph.has_edge(p, node)]:
            message = f"the table of {quote(node)} has {quote(others[0])} for its hidden cause"
            raise ModelError(message, "with sources, give a table only the node's parents")
    for place, source in enumerate(model.sources):
        if chosen.own is not None:
            tables = {**network.tables, **chosen.own.get(source.name, {})}
        else:
            gates = [node for node in model.indicators + model.selections if node in chosen.random]
            shared = {n: t for n, t in network.tables.items() if n not in (*source.differs, *gates)}
            tables = dict(
                random_network(
                    model,
                    source_seed(seed, place),
                    levels=network.levels,
                    missing=missing,
                    given=shared,
                ).tables
            )
        found[source.name] = _as_sampled(network, source, tables)
    return found


def _as_sampled(network: Network, source: Source, own: Mapping[str, Potential]) -> Network:
    """Give equal shares to each arm and each value of the conditions, whose law is not known."""
    model, levels, tables = network.model, dict(network.levels), dict(own)
    for node in source.do:
        tables[node] = Potential((node,), np.full(len(levels[node]), 1 / len(levels[node])))
    if source.given or source.selected:
        parents = (*source.do, *source.given, *source.selected)
        shares = margin(tables, parents).cells
        is_selected = np.indices(shares.shape)[len(parents) - len(source.selected) :].all(0)
        kept = np.divide(1, shares, np.zeros(shares.shape), where=is_selected & (shares > 0))
        kept /= kept.max() or 1
        tables[_KEPT] = Potential((*parents, _KEPT), np.stack([1 - kept, kept], axis=-1))
        levels[_KEPT] = INDICATOR_LEVELS
    alone = replace(
        model,
        indicator_of={name: model.indicator_of[name] for name in source.blank},
        skips=tuple([skip for skip in model.skips if skip.variable in source.blank]),
        selection=_KEPT if _KEPT in tables else None,
    )
    return Network(alone, levels, tables)
