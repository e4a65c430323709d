"""Filling in blanks from a model that holds all those compared."""

from collections.abc import Iterable
from dataclasses import replace
from math import prod

import networkx as nx
import numpy as np

from recoverable.data.networks.compiler import compile_each_row, hidden_nodes, linked
from recoverable.data.networks.em import Tick, maximise
from recoverable.data.networks.families import Families
from recoverable.data.networks.network import (
    MOST_TABLE_CELLS,
    Levels,
    cell_numbers,
    coded,
    levels_of,
    normalised,
    observed,
)
from recoverable.data.networks.random import random_network
from recoverable.data.sample import Sample
from recoverable.model.mgraph import Model
from recoverable.support.errors import DataError
from recoverable.tables.contract import multiply
from recoverable.tables.network import margin
from recoverable.tables.order import TooLargeError, plan
from recoverable.tables.potential import Potential

_MOST_DRAWS = 1000  # for one distinct row; beyond that, each draw carries more weight
_MOST_WITNESS_CELLS = 2**14
_PLAIN_BIAS = 1e-4


def covering_families(compared: Iterable[Families], levels: Levels) -> Families:
    """Return a model of the variables in `levels` that has every law of the models compared.

    It is the union of their edges. Where that has cycles, the variables on them are joined into
    cliques that hold each model's families, which takes no side on directions.
    """
    scopes: dict[str, set[tuple[str, ...]]] = {node: set() for node in sorted(levels)}
    for families in compared:
        for node, found in scopes.items():
            found.add(tuple(sorted(name for name in families[node] if name in levels)))
    union = nx.DiGraph((n, node) for node, found in scopes.items() for f in found for n in f)
    sizes = {node: len(levels[node]) for node in scopes}
    cover: Families = {}
    for block in sorted(map(sorted, nx.strongly_connected_components(union))):
        held = sorted(scope for node in block for scope in scopes[node])
        try:
            merges, _ = plan(held, sizes, block, MOST_TABLE_CELLS)
        except TooLargeError as error:
            raise DataError(f"the models' union is too dense to impute from: {error}") from None
        for _, summed, kept in merges:
            cover |= {node: (*kept, *summed[: place + 1]) for place, node in enumerate(summed)}
    return cover


def impute(
    cover: Families, sample: Sample, ess: float, starts: int, seed: int, tick: Tick, times: int = 1
) -> tuple[Sample, Sample]:
    """Return the rows filled in so many `times` each, and the same rows as they were."""
    counts = maximise(
        cover, sample, starts=starts, seed=seed, prior=ess, tolerance=0.01, tick=tick
    ).counts
    whole = sample.seen(cover)
    draws = np.where(whole, 1, np.ceil(times * sample.counts).clip(1, _MOST_DRAWS)).astype(np.intp)
    origin = np.arange(len(draws)).repeat(draws)
    before = replace(sample, counts=sample.counts / draws).where(origin)
    filled = {node: np.maximum(column.codes, 0) for node, column in before.columns.items()}
    rng = np.random.default_rng([seed, 2])
    for group in linked(cover, hidden_nodes(cover, sample)):
        circuit, factors = compile_each_row(group, sample)
        cells = circuit.layout.normalised(np.concatenate([counts[node].ravel() for node in group]))
        for start in range(0, len(origin) if circuit.layers else 0, 2**18):
            for node, rows, drawn in circuit.draw(cells, factors[origin[start:][: 2**18]], rng):
                filled[node][start + rows] = drawn
    return coded(levels_of(sample), filled, before.counts), before


def shown_biased(model: Model, families: Families, cover: Families, levels: Levels) -> set[str]:
    """Return the tables that come out wrong on unlimited data from some random model of
    the graph.
    """
    nodes = (*model.variables, *model.indicators)
    shape = [len(levels[node]) for node in nodes]
    if prod(shape) > _MOST_WITNESS_CELLS or len(shape) > 30 or model.selection:
        return set()
    columns = observed(model, dict(zip(nodes, map(np.ravel, np.indices(shape)), strict=True)))
    looks = cell_numbers([columns[node] + 1 for node in nodes], [size + 1 for size in shape])
    looks = np.unique(looks, return_inverse=True)[1]
    biased = set()
    for seed in range(3):
        network = random_network(model, seed, levels=levels, missing=0.5)
        law = margin(network.tables, nodes).cells.ravel()
        counts = maximise(cover, coded(levels, columns, 1e8 * law), starts=1, seed=0).counts
        fitted = multiply([Potential(cover[node], normalised(counts[node])) for node in cover])
        belief = fitted.spread(nodes, dict(zip(nodes, shape, strict=True))).ravel()
        filled = belief * (np.bincount(looks, law) / np.bincount(looks, belief))[looks]
        for node, family in families.items():
            others = set(nodes) - set(family)
            margins = (
                Potential(nodes, cells.reshape(shape)).sum_out(others) for cells in (filled, law)
            )
            wrong, right = (normalised(table.along(family)) for table in margins)
            if np.abs(wrong - right).max() > _PLAIN_BIAS:
                biased.add(node)
    return biased
