"""Local search for the least of a goal among the models near the data, from many starts at once.

It minimises goal + |residuals|² / 2μ by Levenberg-Marquardt steps with a second-order correction,
and moves μ until the residuals have the wanted length. So the answer is approached from outside.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from recoverable.data.sample import Codes, Floats
from recoverable.statistics.bounds.polynomials import folded_angles

_MOST_STEPS = 150
_LONGEST_STEP = 0.4
_SETTLED = 0.05
_TOLERANCE = 1e-6


class Linearised(NamedTuple):
    """`mass` is the share of the people who come to each choice."""

    goal: Floats
    residuals: Floats
    gradient: Floats
    jacobian: Floats
    mass: Floats


class Landscape(Protocol):
    def at(self, angles: Floats, goals: Codes) -> tuple[Floats, Floats]:
        """Return the goal and the residuals at each setting of the angles."""

    def linearised(self, angles: Floats, goals: Codes) -> Linearised:
        """Return what `at` does, with the derivatives."""


class Reached(NamedTuple):
    angles: Floats
    goal: Floats
    residuals: Floats
    penalty: Floats

    @property
    def distance(self) -> Floats:
        return _length(self.residuals)


def descend(
    landscape: Landscape, goals: Codes, starts: Floats, penalty: Floats, radius: Floats | None
) -> Reached:
    """Return the local minimum that each start reaches.

    `penalty` is the first μ of each start. With no `radius` it stays as it is.
    """
    angles, penalty = folded_angles(starts), penalty.copy()
    goal, residuals = landscape.at(angles, goals)
    multipliers, damping = np.zeros(residuals.shape), np.full(len(goals), 2.0)
    live = np.arange(len(goals))
    for _ in range(_MOST_STEPS):
        here, mu = landscape.linearised(angles[live], goals[live]), penalty[live]
        pull = here.gradient + _back(here.jacobian, multipliers[live])
        # The Lagrangian is linear in each chance, so this is all its curvature in one angle.
        bend = np.abs(2 * pull / np.tan(2 * angles[live]))
        scale = 1 / np.sqrt(bend + damping[live, None] * (here.mass + 1e-7))
        solve = _solver(here.jacobian * scale[:, None], mu)
        step, left = solve(here.gradient * scale, here.residuals)
        multipliers[live] = left / mu[:, None]
        step *= scale
        now = _merit(here.goal, here.residuals, mu)
        promised = now - _merit(here.goal + (here.gradient * step).sum(1), left, mu)
        step = np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)

        missed = landscape.at(folded_angles(angles[live] + step), goals[live])[1] - left
        step += scale * solve(np.zeros(step.shape), missed)[0]
        tried = folded_angles(angles[live] + step)
        new_goal, new_residuals = landscape.at(tried, goals[live])
        gained = now - _merit(new_goal, new_residuals, mu)
        better = gained > 0
        moved = live[better]
        angles[moved], goal[moved] = tried[better], new_goal[better]
        residuals[moved] = new_residuals[better]
        factor = np.select([gained > 0.5 * promised, gained > 0.1 * promised], [0.4, 1], 4)
        damping[live] = np.clip(damping[live] * factor, 1e-9 if radius is None else 1e-4, 1e12)

        distance = _length(residuals[live])
        slack = distance**2 / mu
        if radius is None:
            done = promised < 1e-9 * slack + 1e-22
        else:
            ratio = radius[live] / np.maximum(distance, 1e-300)
            is_there = (ratio > 0.997) & ((ratio < 1.003) | (slack < _TOLERANCE))
            is_lost = (slack > 100) & (promised < 1e-3 * slack)
            done = is_there & (promised < _TOLERANCE) | is_lost
            is_settled = promised < _SETTLED * slack + _TOLERANCE
            changed = np.clip(mu * np.clip(ratio, 0.1, 4), 1e-12, 1e4)
            penalty[live] = np.where(is_settled & ~is_there, changed, mu)
        if not len(live := live[~done]):
            break
    return Reached(angles, goal, residuals, penalty)


def _solver(jacobian: Floats, mu: Floats) -> Callable[[Floats, Floats], tuple[Floats, Floats]]:
    """The step with the least gradient · step + |step|² / 2 + |left|² / 2μ, and what is left."""
    is_wide = jacobian.shape[1] <= jacobian.shape[2]
    gram = jacobian @ jacobian.mT if is_wide else jacobian.mT @ jacobian
    diagonal = np.einsum("bii->bi", gram)
    diagonal += mu[:, None] + 1e-14 * diagonal

    def solved(vectors: Floats) -> Floats:
        return np.linalg.solve(gram, vectors[..., None])[..., 0].astype(float, copy=False)

    def solve(gradient: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        if is_wide:
            step = -gradient - _back(jacobian, solved(residuals - _forth(jacobian, gradient)))
        else:
            step = -solved(mu[:, None] * gradient + _back(jacobian, residuals))
        return step, residuals + _forth(jacobian, step)

    return solve


def _merit(goal: Floats, residuals: Floats, mu: Floats) -> Floats:
    found: Floats = goal + (residuals**2).sum(1) / (2 * mu)
    return found


def _length(vectors: Floats) -> Floats:
    found: Floats = np.sqrt((vectors**2).sum(1))
    return found


def _forth(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _back(matrices: Floats, vectors: Floats) -> Floats:
    return (vectors[:, None] @ matrices)[:, 0]
