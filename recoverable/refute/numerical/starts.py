"""Where the descent starts: two worlds on either side of a seeded one."""

from random import Random
from typing import NamedTuple

import numpy as np

from recoverable.kernel.bits import members
from recoverable.refute.numerical.descent import Pair, gap_of
from recoverable.refute.numerical.laws import Floats, Law, step_cost
from recoverable.support.budget import Budget


class Start(NamedTuple):
    """A pair of worlds from which to descend.

    `flat` if the observed law stands still between the worlds, to first order.
    """

    flat: bool
    gap: float
    pair: Pair


def random_world(law: Law, rng: Random) -> Floats:
    """Return a random world with strong effects, so that a difference survives a long path."""
    weights = [rng.choice((1, 1, 2, 3, 5, 7)) + rng.random() for _ in law.level]
    return law.normalised(np.array(weights))


def parity_world(law: Law, rng: Random) -> Floats:
    """Return a world in which each bit of a node is a noisy parity of its parents' bits.

    Sizes are powers of two. The descent keeps such a world's symmetries, and so leads to pairs of a
    simple form.
    """
    tables = []
    # Children mostly take turns among a parent's bits, so that each learns something else.
    turns = [rng.randrange(6) for _ in law.sizes]
    for node, size in enumerate(law.sizes):
        family = [*members(law.parents[node]), node]
        *above, own = np.indices([law.sizes[member] for member in family])
        bits = size.bit_length() - 1
        parities = [own >> bit & 1 for bit in range(bits)]
        strengths = [0.0] * bits
        for parent, levels in zip(family, above, strict=False):
            turns[parent] += rng.random() < 0.8
            bit, mask = (
                rng.randrange(bits),
                1 << turns[parent] % (law.sizes[parent].bit_length() - 1),
            )
            if not law.problem.indicators >> parent & 1:
                parities[bit] = parities[bit] ^ (levels & mask > 0)
            strengths[bit] = rng.uniform(0.4, 0.8)
        weights = [1 + s * (1 - 2 * parity) for s, parity in zip(strengths, parities, strict=True)]
        table = np.empty((law.rows[node].distinct, size))
        table[law.rows[node].free] = np.prod(weights, axis=0).reshape(-1, size)
        tables.append(table.ravel())
    return law.normalised(np.concatenate(tables))


def start_at(law: Law, world: Floats, rng: Random, budget: Budget) -> Start:
    """Step both ways in the direction that moves the query most and the observed law least."""
    observed = law.by_log_odds(law.observed.slopes(world), world)
    asked = law.by_log_odds(law.query_slopes(world), world)
    budget.spend(step_cost(2 * law.observed.terms, *observed.shape))
    values, vectors = np.linalg.eigh(observed.T @ observed)
    basis = vectors[:, values < 1e-11]
    flat = bool(np.abs(asked @ basis).max(initial=0) > 1e-6)
    if not flat:
        basis = vectors / np.sqrt(np.abs(values) + 1e-3)
    moves = asked @ basis
    power = moves.T @ moves
    for _ in range(10):
        power /= np.abs(power).max() + 1e-300
        power = power @ power
    # Where directions tie, a seeded vector chooses, and not the rounding errors.
    step = basis @ (power @ (basis.T @ [rng.gauss(0, 1) for _ in basis]))
    step /= 2 * np.abs(step).max() + 1e-300
    pair = law.moved(world, step), law.moved(world, -step)
    return Start(flat, round(gap_of(law, pair), 9), pair)
