"""A question as a polynomial program: the shares that the tables must match, and the goals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np
from scipy import sparse

from recoverable.data.networks.network import cell_numbers, observed
from recoverable.data.sample import Codes, Floats
from recoverable.statistics.bounds.canonical import NodeRule, States, all_states, ancestral
from recoverable.statistics.bounds.descent import Linearised
from recoverable.statistics.bounds.distances import Residuals
from recoverable.statistics.bounds.patterns import Patterns
from recoverable.statistics.bounds.polynomials import Polynomials
from recoverable.statistics.bounds.question import Codebook, Question

_LEAST = 1e-100


class Program:
    """The sums are the patterns of each of `tables`, the sample first, and then the query's cells.

    Goal 2i is the i-th cell or difference, on a scale where a cell runs from 0 to 1, and goal
    2i + 1 is its negative. Each is a function of four combinations of the query's cells.
    """

    def __init__(self, question: Question, parts: Sequence[NodeRule], is_split: bool) -> None:
        self._question, query = question, question.query
        seen = all_states(parts)
        self.tables = self._tables(seen, is_split)
        asked = all_states(ancestral(parts, question.names, query.do), query.do)
        self._sizes = {
            name: next(p.size for p in parts if p.node == name) for name in question.names
        }
        shape = list(self._sizes.values())
        cells = cell_numbers([asked.levels[name] for name in self._sizes], shape)
        marks = np.ones(len(cells)), (cells, np.arange(len(cells)))
        sums = [
            sparse.vstack([table.states for table in self.tables]),
            sparse.csr_array(marks, shape=(prod(shape), len(cells))),
        ]
        self.polynomials = Polynomials(
            parts, [seen, asked], sparse.csr_array(sparse.block_diag(sums))
        )
        self.spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, self.tables)]))]
        self.shares = np.concatenate([table.shares for table in self.tables])
        self.combinations = np.repeat(self._combinations(is_split), 2, axis=0)
        self.is_selected = question.model.selection is not None

    def law(self, sums: Floats) -> Floats:
        """Return each pattern's share. The sample's are among those selected."""
        shares, own = sums[:, : len(self.shares)].copy(), self.spans[0]
        shares[:, own] /= shares[:, own].sum(1, keepdims=True) + _LEAST
        return shares

    def goals(self, sums: Floats, goals: Codes) -> tuple[Floats, Floats]:
        """Return the values of the goals, and their slopes in the query's cells."""
        combinations = self.combinations[goals]
        a, b, c, d = np.einsum("bkq,bq->kb", combinations, sums[:, len(self.shares) :])
        if self._question.query.odds_ratio:  # as a probability, which has no infinite end
            a, b, c, d = np.array([a, b, c, d]) + 1e-70
            value = a * b / (a * b + c * d)
            slopes = value * (1 - value) / np.array([a, b, -c, -d])
        else:
            b, d = b + _LEAST, d + _LEAST
            value, slopes = a / b - c / d, np.array([1 / b, -a / b**2, -1 / d, c / d**2])
        sign = 1 - goals % 2 * 2
        return sign * value, np.einsum("kb,bkq->bq", sign * slopes, combinations)

    def all_goals(self, angles: Floats) -> Floats:
        """Return the value of every goal, in a row for each setting of the angles."""
        count = len(self.combinations)
        sums = self.polynomials.sums(angles).repeat(count, axis=0)
        return self.goals(sums, np.tile(np.arange(count), len(angles)))[0].reshape(-1, count)

    def _tables(self, states: States, is_split: bool) -> list[Patterns]:
        question, model = self._question, self._question.model
        levels = {node: own for node, own in states.levels.items() if isinstance(node, str)}
        everyone = np.ones(states.total, bool)
        selected = everyone if model.selection is None else levels.pop(model.selection) == 1
        split = {question.query.of[0]: question.ends} if is_split else {}
        found = [Patterns(observed(model, levels), selected, question.sample, split)]
        for table in question.sample.populations:
            if shown := {n: levels[n] for n in table.columns if n in levels and n not in split}:
                found.append(Patterns(shown, everyone, table, {}))
        return found

    def _combinations(self, is_split: bool) -> Floats:
        question, query = self._question, self._question.query
        shape = list(self._sizes.values())
        grid = dict(zip(self._sizes, np.indices(shape).reshape(len(shape), -1), strict=True))

        def marked(cell: Codebook, names: Sequence[str]) -> Floats:
            found = np.ones(prod(shape))
            for name in names:
                found *= grid[name] == cell[name]
            return found

        if query.odds_ratio:
            corners = map(question.corners, question.cells)
            return np.array([[marked(one, question.names) for one in four] for four in corners])
        ratios = []
        for cell in question.cells:
            below = marked(cell, query.do + query.given)
            if not query.mean:
                outcome = marked(cell, query.of)
            elif is_split:
                outcome = grid[query.of[0]].astype(float)
            else:
                numbers, (low, high) = question.sample.columns[query.of[0]].numbers, question.ends
                outcome = (np.asarray(numbers)[grid[query.of[0]]] - low) / (high - low)
            ratios.append([below * outcome, below])
        cells = [[*ratio, np.zeros(prod(shape)), ratio[1]] for ratio in ratios]
        return np.array(
            cells + [ratios[first] + ratios[second] for first, second in question.pairs]
        )


@dataclass(frozen=True)
class Matching:
    """The goals, beside the residuals from `shares`, each times its `weight`."""

    program: Program
    shares: Floats
    residuals: Residuals
    weight: Floats
    has_goals: bool = True

    def at(self, angles: Floats, goals: Codes) -> tuple[Floats, Floats]:
        sums = self.program.polynomials.sums(angles)
        residuals = self.residuals(self.program.law(sums), self.shares)[0]
        return self.program.goals(sums, goals)[0] * self.has_goals, residuals * self.weight

    def linearised(self, angles: Floats, goals: Codes) -> Linearised:
        program, own = self.program, self.program.spans[0]
        sums, slopes, weights = program.polynomials.slopes(angles)
        law, count = program.law(sums), len(self.shares)
        residuals, rates = self.residuals(law, self.shares)
        goal, pulls = (one * self.has_goals for one in program.goals(sums, goals))
        gradient, jacobian = (pulls[:, None] @ slopes[:, count:])[:, 0], slopes[:, :count]
        factors = np.concatenate([np.ones(law.shape), np.abs(pulls)], axis=1)
        if program.is_selected:
            factors[:, own] /= sums[:, own].sum(1, keepdims=True) + _LEAST
            jacobian[:, own] -= law[:, own, None] * jacobian[:, own].sum(1, keepdims=True)
        jacobian = jacobian * (rates * self.weight * factors[:, :count])[..., None]
        mass = program.polynomials.mass(weights, factors)
        return Linearised(goal, residuals * self.weight, gradient, jacobian, mass)
