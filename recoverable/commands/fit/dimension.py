"""A model's dimension: the rank of the Jacobian of its observed law, at a random point."""

from math import prod
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from recoverable.commands.fit.marks import obstacle
from recoverable.data.networks.circuit import StackedTables
from recoverable.data.networks.compiler import compile_each_row, linked
from recoverable.data.networks.families import Families
from recoverable.data.networks.forced import (
    constraints,
    first_tied_rows,
    forced_levels,
    forced_rows,
    forcings,
)
from recoverable.data.networks.likelihood import outside_rows
from recoverable.data.networks.network import Levels, coded, observed, shape_of
from recoverable.data.sample import MISSING, Codes, Mask
from recoverable.kernel.dag import compile_model
from recoverable.model.mgraph import Model
from recoverable.support.deadline import Deadline, OutOfTimeError

MOST_PARAMETERS = 3000
_CHEAPER_THAN_VERDICTS = 100  # parameters
_PARAMETERS_A_SECOND = 1400
_MOST_PROBES = 2**16
_NOISE = 1e-11  # of a singular value, relative to the largest


class Dimension(NamedTuple):
    rank: int
    parameters: int
    exact: bool  # if not, some tables were too large to probe and count in full


def dimension(model: Model, families: Families, levels: Levels, deadline: Deadline) -> Dimension:
    """Return the number of the model's parameters that the observed law can tell apart.

    The rank adds over groups of linked tables, and a recoverable table counts in full.
    """
    hidden = {*model.indicator_of, *model.latents, *model.confounders}
    hidden.update(outside_rows(families, model.selection, model.population))
    free_rows = {node: _free_rows(model, family, levels) for node, family in families.items()}
    free = {node: int(rows.sum()) * (len(levels[node]) - 1) for node, rows in free_rows.items()}
    rank, exact = sum(free.values()), True
    for group in linked(families, hidden):
        doubtful = [node for node in group if not hidden.isdisjoint(group[node])]
        if sum(free[node] for node in doubtful) > _CHEAPER_THAN_VERDICTS:
            doubtful = [node for node in doubtful if obstacle(model, group[node], deadline)]
        count = sum(free[node] for node in doubtful)
        if count > MOST_PARAMETERS:
            exact = False
        elif count:
            rank -= count - _rank(
                model, group, levels, {n: free_rows[n] for n in doubtful}, deadline
            )
    return Dimension(rank, sum(free.values()), exact)


def _free_rows(model: Model, family: tuple[str, ...], levels: Levels) -> Mask:
    """Return the rows that are not forced, with one of each kind that are tied."""
    first = first_tied_rows(model, family, levels)
    is_first = first == np.arange(first.size).reshape(first.shape)
    return np.asarray(is_first & (forced_rows(model, family, levels) == MISSING))


def _rank(
    model: Model, group: Families, levels: Levels, free_rows: dict[str, Mask], deadline: Deadline
) -> int:
    """Return the rank of a group's Jacobian.

    Its rows are folded into a few random sums, which keeps the rank.
    """
    rng = np.random.default_rng(0)
    layout = StackedTables([shape_of(family, levels) for family in group.values()])
    layout.constrain([constraints(model, family, levels) for family in group.values()])
    cells = layout.normalised(rng.exponential(size=layout.size) ** 2 + 0.05)
    assert layout.constraints is not None
    (possible,) = np.nonzero(layout.constraints.can_occur)
    marks = np.ones(len(possible)), (possible, layout.constraints.first[possible])
    onto_first = csr_array(marks, shape=(layout.size, layout.size))  # tied cells move together
    numbers = dict(zip(group, layout.split(np.arange(layout.size)), strict=True))
    # Each parameter moves probability from the last cell of its row to another.
    own = [numbers[node][rows] for node, rows in free_rows.items()]
    gains = np.concatenate([rows[:, :-1].ravel() for rows in own])
    losses = np.concatenate([rows[:, -1].repeat(rows.shape[1] - 1) for rows in own])
    folded = np.zeros((len(gains) + len(gains) // 4 + 16, len(gains)))

    def fold_in(columns: dict[str, Codes], up_to_a_factor: bool) -> None:
        rows = len(next(iter(columns.values()), [0]))
        circuit, factors = compile_each_row(group, coded(levels, columns, np.ones(rows)))
        # An expected count is ∂ ln P(row) / ∂ ln cell.
        slopes = (circuit.counts_by_row(cells, factors).multiply(1 / cells) @ onto_first).tocsc()
        slopes = slopes[:, gains] - slopes[:, losses]
        places = rng.integers(len(folded), size=8 * rows), np.arange(rows).repeat(8)
        fold = csr_array((rng.normal(size=8 * rows), places), shape=(len(folded), rows))
        folded[...] += (fold @ slopes).toarray()
        if up_to_a_factor:
            folded[...] -= np.outer(fold.sum(axis=1), slopes[[0]].toarray())

    for table in model.population:
        if names := [name for name in table if name in group]:
            fold_in(_every_setting({name: len(levels[name]) for name in names}), False)
    probes, rank = 16 * len(gains) + 256, -1
    while True:
        if deadline.remaining <= (len(gains) / _PARAMETERS_A_SECOND) ** 3:
            raise OutOfTimeError  # the decomposition cannot be stopped once it has begun
        columns, whole = _probes(model, group, levels, probes, rng)
        fold_in(columns, model.selection in group)
        values = np.linalg.svd(folded, compute_uv=False)
        before, rank = rank, int((values > _NOISE * max(values[0], 1)).sum())
        if whole or rank in (len(gains), before):
            return rank
        probes = min(2 * probes, _MOST_PROBES)


def _probes(
    model: Model, group: Families, levels: Levels, count: int, rng: np.random.Generator
) -> tuple[dict[str, Codes], bool]:
    """Return rows that data could hold, and whether they are all there are.

    If not, there are `count` at random.
    """
    nodes = {node for family in group.values() for node in family}
    nodes |= {model.indicator_of[node] for node in nodes if node in model.indicator_of}
    nodes -= {*model.latents, *model.confounders}
    shape = {node: len(levels[node]) for node in compile_model(model).names if node in nodes}
    whole = prod(shape.values()) <= 4 * count and len(shape) < 32
    if whole:
        drawn = _every_setting(shape)
    else:
        drawn = {node: rng.integers(size, size=count) for node, size in shape.items()}
        rate = rng.uniform(0.05, 0.6, count) / (1 + len(model.implications) / 4)
        for indicator in filter(nodes.__contains__, model.indicators):
            drawn[indicator] = (rng.random(count) < rate).astype(np.int64)
    for node, codes in drawn.items():
        if all(nodes >= set(forcing.where) for forcing in forcings(model, node, levels)):
            forced = (
                np.array(1)
                if node == model.selection
                else forced_levels(model, node, levels, drawn)
            )
            drawn[node] = np.where(forced == MISSING, codes, forced)
    return observed(model, drawn), whole


def _every_setting(shape: dict[str, int]) -> dict[str, Codes]:
    return dict(zip(shape, map(np.ravel, np.indices([*shape.values()])), strict=True))
