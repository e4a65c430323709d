"""Sums of the states' probabilities, and their slopes, at many settings of the tables at once.

A row of a table is a tree of choices between two branches, which have the squared cosine and sine
of an angle as their chances. So any angles make a model, and 0 and 1 are within easy reach.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import sparse

from recoverable.data.sample import MISSING, Floats
from recoverable.statistics.bounds.canonical import NodeRule, States, rows_of_tables

_EDGE = 1e-9


class Polynomials:
    """`sums` marks the states in each sum, with those of `worlds` end to end.

    Every array of angles, sums or slopes has a row for each setting.
    """

    def __init__(
        self, parts: Sequence[NodeRule], worlds: Sequence[States], sums: sparse.csr_array
    ) -> None:
        blocks = []
        nowhere = [np.full(world.total, MISSING) for world in worlds]
        for part, _ in rows_of_tables(parts):
            own = zip(worlds, nowhere, strict=True)
            cells = np.concatenate([world.cells.get(part.node, none) for world, none in own])
            (states,) = np.nonzero(cells != MISSING)
            used, row = np.unique(cells[states] // part.size, return_inverse=True)
            marks = np.ones(len(states)), (states, row * part.size + cells[states] % part.size)
            chosen = sparse.csr_array(marks, shape=(len(cells), len(used) * part.size))
            blocks.append(chosen @ sparse.kron(sparse.eye_array(len(used)), _branches(part.size)))
        self._branches = sparse.csr_array(sparse.hstack(blocks))
        self._branches.eliminate_zeros()
        self._sums, self.size = sums, self._branches.shape[1] // 2
        self._choices = sparse.csr_array((self._branches[:, ::2] + self._branches[:, 1::2]).T)
        self._members = sparse.csr_array(sums.T)

        total, state = sums.tocoo().coords
        term, branch = self._branches[state].tocoo().coords
        self._places, place = np.unique(
            total[term].astype(np.int64) * self.size + branch // 2, return_inverse=True
        )
        shape = 2 * len(self._places), sums.shape[1]
        terms = np.ones(len(term)), (place + branch % 2 * len(self._places), state[term])
        self._terms = sparse.csr_array(terms, shape=shape)

    def sums(self, angles: Floats) -> Floats:
        """Return the value of each sum at each setting of the angles."""
        found: Floats = (self._sums @ self._weights(angles)).T
        return found

    def slopes(self, angles: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the sums; the slope of each in each angle; and the states' weights, for `mass`."""
        weights = self._weights(angles)
        tangents = np.tan(angles.T)[self._places % self.size]
        cosines, sines = np.split(np.asarray(self._terms @ weights), 2)
        found = np.zeros((len(angles), self._sums.shape[0] * self.size))
        found[:, self._places] = 2 * (sines / tangents - cosines * tangents).T
        return (self._sums @ weights).T, found.reshape(len(angles), -1, self.size), weights

    def mass(self, weights: Floats, factors: Floats) -> Floats:
        """Return how much of Σ factor · sum passes through each choice."""
        return np.asarray(self._choices @ (self._members @ factors.T * weights)).T

    def _weights(self, angles: Floats) -> Floats:
        logs = np.empty((self.size, 2, len(angles)))
        logs[:, 0], logs[:, 1] = np.cos(angles.T), np.sin(angles.T)
        found: Floats = np.exp(self._branches @ (2 * np.log(logs.reshape(-1, len(angles)))))
        return found


def folded_angles(angles: Floats) -> Floats:
    """Return angles strictly between 0 and a right angle that give the same chances."""
    found: Floats = np.pi / 2 - np.abs(np.pi / 2 - angles % np.pi)
    return np.clip(found, _EDGE, np.pi / 2 - _EDGE)


@cache
def _branches(size: int) -> Floats:
    """For each level, the branches that lead to it."""
    if size == 1:
        return np.zeros((1, 0))
    half = size // 2
    found = np.zeros((size, 2 * size - 2))
    found[:half, 0] = found[half:, 1] = 1
    found[:half, 2 : 2 * half] = _branches(half)
    found[half:, 2 * half :] = _branches(size - half)
    return found
