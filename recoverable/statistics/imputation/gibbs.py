"""Drawing one variable's blanks: from its own regression, times its children's likelihood."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recoverable.data.sample import Codes, Floats
from recoverable.statistics.imputation.cells import Cells
from recoverable.statistics.imputation.families import Classes
from recoverable.statistics.imputation.mixture import chosen, relative
from recoverable.statistics.imputation.models import Feature, NodeModel
from recoverable.statistics.imputation.numbers import Additive, LocationScale
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.posterior import Posterior, chunks
from recoverable.statistics.learners.terms import Term

_MOST_ENUMERATED = 16  # classes; of more, a few are proposed
_LEAST_ACCEPTED = 0.7  # below this share, more tries cost less than the sweeps that they save
_MOST_TRIES = 32
# Rows with extreme children seldom move, and weigh most on a curve. So they get a second step.
_STUCK, _TRIES_IF_STUCK = 0.25, 96
_CELLS_AT_ONCE = 2**17  # which stay in the cache


class Likelihoods:
    """The regressions of one link, as the rows of matrices, so that one product serves all."""

    def __init__(self, link: Link, count: int, length: int, kind: type) -> None:
        self.link, self.regressions = link, list[Posterior]()
        self.targets: Floats = np.zeros((count, length), kind)
        self.weights = np.zeros_like(self.targets)
        self.coefficients = self.effects = np.zeros((0, 0))

    def collect(self, width: int, clusters: int) -> None:
        """Copy in the regressions' last draws."""
        self.coefficients = np.zeros((len(self.regressions), width), self.targets.dtype)
        for row, regression in zip(self.coefficients, self.regressions, strict=True):
            row[regression.columns] = regression.coefficients
        self.effects = np.zeros((len(self.regressions), clusters))
        for row, regression in zip(self.effects, self.regressions, strict=True):
            row[: len(regression.effects)] = regression.effects

    def linear(self, which: Codes | slice, matrix: Floats, clusters: Codes | None) -> Floats:
        found: Floats = self.coefficients[which] @ matrix
        return found if clusters is None else found + self.effects[which][:, clusters]

    def of(self, which: Codes, rows: Codes) -> tuple[Floats, Floats]:
        """Return the targets and the weights of some regressions, in some rows."""
        places = which[:, None] * self.targets.shape[1] + rows
        return self.targets.take(places), self.weights.take(places)


class Placed(NamedTuple):
    """A node's model, and where its regressions are."""

    model: NodeModel
    likelihoods: Likelihoods
    places: slice


class _Rows(dict[str, Floats]):
    """Some rows of the cells, gathered when first read."""

    def __init__(self, values: Mapping[str, Floats], rows: Codes) -> None:
        self._values, self._rows = values, rows

    def __missing__(self, key: str) -> Floats:
        self[key] = self._values[key].take(self._rows)
        return self[key]


class Tuning:
    """How many values are tried in each row, and how often each row accepts one."""

    def __init__(self) -> None:
        self.tries, self._sweeps = 1, 0
        self._accepted: Floats = np.ones(1)

    @property
    def stuck(self) -> Codes:
        """The places of the rows that seldom move, if they are few enough to be exceptions."""
        found = np.flatnonzero(self._accepted < _STUCK)
        return found[np.argsort(self._accepted[found])[: len(self._accepted) // 30 + 3]]

    def record(self, chances: Floats) -> None:
        """Each sweep counts for less, so the chain keeps its law (Roberts and Rosenthal 2007)."""
        self._sweeps += 1
        self._accepted = self._accepted + (np.fmin(chances, 1) - self._accepted) / self._sweeps

    def adapt(self) -> None:
        """Double the tries if the last sweep accepted too few. This ends with the burn-in."""
        if self._accepted.mean() < _LEAST_ACCEPTED:
            self.tries = min(2 * self.tries, _MOST_TRIES)
        self._accepted, self._sweeps = np.ones(1), 0


class Update:
    """The step for one variable. Few classes are enumerated. A normal number is drawn exactly given
    the normal children in which it has only a slope. Any other child then weighs those draws, in a
    multiple-try Metropolis step (Liu, Liang and Wong 2000).
    """

    def __init__(
        self, own: Placed, nodes: Sequence[Placed], cells: Cells, columns: Mapping[Feature, int]
    ) -> None:
        self._own, self._cells = own, cells
        family, key = own.model.family, own.model.key
        self.rows = np.flatnonzero(cells.unknown[key])
        self._keys, self.tuning = self._changed_keys(), Tuning()
        self._features = {
            i: f for f, i in columns.items() if not set(f.names).isdisjoint(self._keys)
        }
        line = Term((family.number.line,)) if isinstance(family, Additive) else Term()
        self._line = columns.get(line, -1)
        straight: list[int] = []
        others: dict[Likelihoods, list[int]] = {}
        self._scaled: list[Placed] = []
        self._moved: set[int] = set()
        for node in nodes:
            child, likelihoods = node.model.family, node.likelihoods
            scale = child.scale if isinstance(child, LocationScale) else None
            in_scale = self._features.keys() & set(scale.columns.tolist() if scale else ())
            for place, regression in enumerate(child.regressions, node.places.start):
                used = self._features.keys() & set(regression.columns.tolist())
                if in_scale:
                    self._scaled.append(node)
                elif used == {self._line} and likelihoods.link is Link.IDENTITY:
                    straight.append(place)
                    continue
                elif used:
                    others.setdefault(likelihoods, []).append(place)
                self._moved |= used | in_scale
        self._straight = np.array(straight, np.intp)
        self._others = {likelihoods: np.array(places) for likelihoods, places in others.items()}
        self._required = [name for name in self._keys if name in cells.required]

    def __call__(self, matrix: Floats, rng: Generator) -> None:
        if chances := self._step(self.rows, self.tuning.tries, matrix, rng):
            stuck = self.rows[self.tuning.stuck]
            self.tuning.record(np.concatenate(chances))
            self._step(stuck, _TRIES_IF_STUCK, matrix, rng)

    def _step(self, every: Codes, tries: int, matrix: Floats, rng: Generator) -> list[Floats]:
        """Redraw these rows, and return their chances of acceptance if that is not certain."""
        family, found = self._own.model.family, []
        classes = min(len(family.codes), _MOST_ENUMERATED) if isinstance(family, Classes) else 1
        size = _CELLS_AT_ONCE // max(len(matrix), 4 * max(classes, tries))
        for part in chunks(len(every), max(size, 256)):
            rows = every[part]
            drawn, chances = self._drawn(matrix.take(rows, 1), rows, tries, rng)
            self._write(self._with(drawn, rows), matrix, rows)
            found += [] if chances is None else [chances]
        return found

    def log_chances(self, matrix: Floats, rows: Codes) -> Floats:
        """Return each class's, given all else, up to a constant of each of the `rows`.

        `matrix` has only those rows.
        """
        (model, likelihoods, places), clusters = self._own, self._cells.clusters
        family = model.family
        assert isinstance(family, Classes)
        linear = likelihoods.linear(places, matrix, None if clusters is None else clusters[rows])
        found = family.log_chances(linear)
        if self._moved or self._required:
            candidates = np.broadcast_to(family.codes[:, None], found.shape)
            found += self._log_likelihoods(candidates, matrix, rows)
        return found

    def _changed_keys(self) -> list[str]:
        return self._cells.affected_by(self._own.model.key)

    def _write(self, values: _Rows, matrix: Floats, rows: Codes) -> None:
        for key in self._keys:
            self._cells.values[key][rows] = values[key]
        for place, feature in self._features.items():
            matrix[place][rows] = feature(values)
        for child in self._scaled:
            _refresh(child, matrix, rows)

    def _drawn(
        self, matrix: Floats, rows: Codes, tries: int, rng: Generator
    ) -> tuple[Floats, Floats | None]:
        (model, likelihoods, places), cells = self._own, self._cells
        family, clusters = model.family, None if cells.clusters is None else cells.clusters[rows]
        is_weighed = bool(self._moved or self._required)
        if is_weighed and isinstance(family, Classes) and len(family.codes) <= _MOST_ENUMERATED:
            chances = relative(self.log_chances(matrix, rows))
            return np.asarray(family.codes[chosen(chances, rng)[0]]), None
        linear = likelihoods.linear(places, matrix, clusters)
        if isinstance(family, Additive) and len(self._straight):
            targets, weights = likelihoods.of(self._straight, rows)
            slopes, now = likelihoods.coefficients[self._straight, self._line], matrix[self._line]
            pulls = targets - weights * likelihoods.linear(self._straight, matrix, clusters)
            weight = slopes**2 @ weights
            target = slopes @ pulls + weight * now
            candidates = family.draw(linear, matrix, tries, rng, target, weight)
        else:
            candidates = family.draw(linear, matrix, tries, rng)
        if not is_weighed:
            return np.asarray(candidates[0]), None
        logs = np.zeros((tries + 1, len(rows)))
        logs[1:] = self._log_likelihoods(candidates, matrix, rows)
        chances = relative(logs)
        choice, total = chosen(chances[1:], rng)
        each = np.arange(len(rows))
        accepting = total / (total - chances[choice + 1, each] + chances[0])
        is_accepted, now = rng.random(len(rows)) < accepting, cells.values[model.key][rows]
        return np.where(is_accepted, candidates[choice, each], now), accepting

    def _with(self, drawn: Floats, rows: Codes) -> _Rows:
        values = _Rows(self._cells.values, rows)
        values[self._keys[0]] = drawn
        for key in self._keys[1:]:
            values[key] = self._following(key, values, rows)
        return values

    def _following(self, key: str, values: _Rows, rows: Codes) -> Floats:
        """Return a further column that changes, given the new `values` of those before it."""
        return self._cells.derived[key](values)

    def _log_likelihoods(self, candidates: Floats, matrix: Floats, rows: Codes) -> Floats:
        """Return the children's, at each candidate less at the present value."""
        cells, values, moved = self._cells, self._with(candidates, rows), sorted(self._moved)
        clusters = None if cells.clusters is None else cells.clusters[rows]
        changes = np.empty((len(moved), *candidates.shape), matrix.dtype)
        for change, place in zip(changes, moved, strict=True):
            np.subtract(self._features[place](values), matrix[place], out=change, casting="unsafe")

        def moves(coefficients: Floats) -> Floats:
            flat = coefficients[:, moved] @ changes.reshape(len(moved), -1)
            return np.asarray(flat.reshape(-1, *candidates.shape))

        found = np.zeros(candidates.shape)
        for likelihoods, which in self._others.items():
            targets, weights = likelihoods.of(which, rows)
            now, move = (
                likelihoods.linear(which, matrix, clusters),
                moves(likelihoods.coefficients[which]),
            )
            if likelihoods.link is Link.IDENTITY:
                targets, growth = targets - weights * now, move * move / 2
            else:
                cumulant = likelihoods.link.cumulant
                growth = cumulant(now[:, None] + move) - cumulant(now)[:, None]
            found += np.einsum("cr,ckr->kr", targets, move) - np.einsum(
                "cr,ckr->kr", weights, growth
            )
        for model, likelihoods, places in self._scaled:
            child = model.family
            assert isinstance(child, LocationScale) and child.scale
            (now,), (slopes,) = (
                likelihoods.linear(places, matrix, clusters),
                likelihoods.coefficients[places],
            )
            in_mean, in_scale = moves(np.array([slopes, child.scale.spread_over(len(matrix))]))
            found += child.log_densities(now + in_mean, child.precision(matrix, in_scale), rows)
            found -= child.log_densities(now, child.precision(matrix), rows)
        for key in self._required:
            seen = cells.required[key][rows]
            found[~np.isnan(seen) & (values[key] != seen)] = -np.inf
        return np.where(np.isnan(found), -np.inf, found)  # as of a logarithm of a negative value


class JointUpdate(Update):
    """A further step where a `child` is blank too, and is all but a function of its parents, as a
    total or a body mass index is. Either would hold the other still, so the child moves along and
    keeps its error (Papaspiliopoulos, Roberts and Sköld 2007).
    """

    def __init__(
        self,
        own: Placed,
        child: Placed,
        nodes: Sequence[Placed],
        cells: Cells,
        columns: Mapping[Feature, int],
    ) -> None:
        assert isinstance(child.model.family, LocationScale)
        self._child, self._family = child, child.model.family
        super().__init__(own, [node for node in nodes if node is not child], cells, columns)
        self.rows = self.rows[(cells.unknown[child.model.key] & child.model.active)[self.rows]]

    def _changed_keys(self) -> list[str]:
        return [*super()._changed_keys(), *self._cells.affected_by(self._child.model.key)]

    def _following(self, key: str, values: _Rows, rows: Codes) -> Floats:
        if key != self._child.model.key:
            return super()._following(key, values, rows)
        return self._family.value_of(self._scores(values, rows))

    def _scores(self, values: _Rows, rows: Codes) -> Floats:
        """Return the child's, with their present errors, at the new `values` of its parents."""
        (regression,), now = self._family.regressions, _Rows(self._cells.values, rows)
        found = self._family.scores[rows]
        for place, slope in zip(regression.columns.tolist(), regression.coefficients, strict=True):
            if feature := self._features.get(place):
                found = found + slope * (feature(values) - feature(now))
        return found

    def _write(self, values: _Rows, matrix: Floats, rows: Codes) -> None:
        self._family.scores[rows] = self._scores(values, rows)
        super()._write(values, matrix, rows)
        _refresh(self._child, matrix, rows)


def _refresh(child: Placed, matrix: Floats, rows: Codes) -> None:
    """Rewrite a child's likelihood in these rows, since its other parents read it."""
    model, likelihoods, places = child
    assert isinstance(model.family, LocationScale)
    found = model.family.likelihood(matrix.take(rows, 1), rows)
    likelihoods.targets[places, rows], likelihoods.weights[places, rows] = found
