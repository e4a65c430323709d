"""The Gibbs sampler: a regression for each node on its parents, and the blanks, drawn in turn.

A blank is drawn from the joint model of the graph, so curves, interactions and the causes of other
blanks all bear on it (Bartlett et al. 2015; Lüdtke, Robitzsch and West 2020).
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from math import ceil, log

import numpy as np
from numpy.random import Generator

from recoverable.data.sample import Floats
from recoverable.statistics.imputation.cells import Cells
from recoverable.statistics.imputation.gibbs import JointUpdate, Likelihoods, Placed, Update
from recoverable.statistics.imputation.models import Feature, NodeModel
from recoverable.statistics.imputation.multilevel import Multilevel
from recoverable.statistics.imputation.numbers import LocationScale
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.posterior import products
from recoverable.statistics.learners.search import Search

_LEFT_OF_START = 0.015  # so little of the random start would not pass for an interaction
_MEMORY = 1.8  # times the largest share of blanks, is about what a sweep leaves of the last one
_SWEEPS_BETWEEN = 2
_MOST_ROUNDS = 8
_LAST_SWEEPS = 3
_TERMS_IF_CURVED = 2  # in one regression; among many regressions, one gains a term by chance
_ALL_BUT_DETERMINED = 0.05  # unexplained; a child with less holds its parents for tens of sweeps
_MOST_SEARCHED = 40_000  # rows
_MOST_IN_DOUBLE = 2**22  # cells; larger tables are held in single precision, for memory and speed


class Sampler:
    """`features` has further columns for the regressions of some nodes, such as an analysis's."""

    def __init__(
        self,
        cells: Cells,
        features: Mapping[str, Sequence[Feature]],
        rng: Generator,
        on_sweep: Callable[[], None],
    ) -> None:
        self.cells, self._rng, self._on_sweep = cells, rng, on_sweep
        self._features, self.multilevel = features, Multilevel(cells)
        self._kind = np.float32 if len(cells) * len(cells.regressands) > _MOST_IN_DOUBLE else float
        self._clusters = 0 if cells.clusters is None else int(cells.clusters.max()) + 1
        self._updates: dict[tuple[str, ...], Update] = {}  # by the columns that each draws
        self._products = cache(lambda: products(self._matrix, self._matrix))
        self._start()

    def burn_in(self, later: Generator) -> None:
        """Sweep, and let each model grow, until none asks for more. Then draw from `later`."""
        rows = np.arange(len(self.cells))
        if len(rows) > _MOST_SEARCHED:
            rows = np.sort(self._rng.choice(rows, _MOST_SEARCHED, replace=False))
        drawn = [self.cells.unknown[n.model.key][n.model.active].mean() for n in self.nodes]
        memory = float(np.clip(_MEMORY * max(drawn), 0.2, 0.9))
        self._adapt(first := ceil(log(_LEFT_OF_START, memory)))
        if self._clusters and self.multilevel.grow(self.nodes, self._matrix):
            self._start()
            self._adapt(2 * first)  # the clusters' effects take as long again
        growing = self.nodes
        for done in range(_MOST_ROUNDS):
            values = {key: column[rows] for key, column in self.cells.values.items()}
            search, matrix = Search(self.cells.predictors, values), self._matrix[:, rows]
            grown = [
                node
                for node in growing
                if node.model.grow(
                    search, matrix, rows, *node.likelihoods.of(np.r_[node.places], rows)
                )
            ]
            if any(
                n.likelihoods.regressions[n.places] != n.model.family.regressions for n in grown
            ):
                self._place([node.model for node in self.nodes])
                grown = [new for new in self.nodes if any(new.model is n.model for n in grown)]
            self._lay_out()
            if not grown:
                break
            self._adapt(_SWEEPS_BETWEEN)
            # Better draws can show what the first ones hid, in any node.
            growing = grown if done else self.nodes
        self._add_faint_curves()
        self._rng = later
        self._adapt(_LAST_SWEEPS)

    def sweep(self) -> None:
        """Draw every parameter given the completed table, and then every blank."""
        self._products.cache_clear()
        for node in self.nodes:
            model, likelihoods, places = node
            self.multilevel.follow(model.name, self._models, self._matrix, self.columns)
            data = likelihoods.targets[places], likelihoods.weights[places]
            model.family.refit(self._matrix, self.cells.values[model.key], *data, self._rng)
            self.multilevel.redraw_slopes(node, self._matrix, self.columns, self._rng)
        for likelihoods in self._likelihoods.values():
            likelihoods.collect(len(self._matrix), self._clusters)
        for update in self._updates.values():
            update(self._matrix, self._rng)
        self._on_sweep()

    def log_chances(self, key: str) -> Floats:
        """Return those of each class in a column's blanks, given all else as it now stands."""
        update = self._updates[key,]
        return update.log_chances(self._matrix.take(update.rows, 1), update.rows)

    def summaries(self) -> Floats:
        """Return what is watched for convergence: two moments of each variable's draws, and the
        size of each node's slopes.
        """
        found = [
            sum(one.mode[1:] @ one.mode[1:] for one in n.model.family.regressions)
            for n in self.nodes
        ]
        for (key, *carried), update in self._updates.items():
            if carried:
                continue
            drawn = self.cells.values[key][update.rows]
            found += [mean := drawn.sum() / len(drawn), np.abs(drawn - mean).sum()]
        return np.array(found, float)

    def _add_faint_curves(self) -> None:
        """Where some curves show, others are just too faint to, and each would leave a bias.

        A node with blanks that is straight stays so, because its draws are then exact and fast.
        """
        if max(model.found_count for model in self._models.values()) >= _TERMS_IF_CURVED:
            for model in self._models.values():
                if model.found_count or not self.cells.unknown[model.key].any():
                    model.add_faint_curves()
            self._lay_out()

    def _adapt(self, sweeps: int) -> None:
        for _ in range(sweeps):
            self.sweep()
            for update in self._updates.values():
                update.tuning.adapt()

    def _start(self) -> None:
        """Give each node a new model, with only its first terms."""
        self._models = {
            one.name: NodeModel(
                one,
                self.cells,
                [*self._features.get(one.name, ()), *self.multilevel.terms[one.name]],
            )
            for one in self.cells.regressands
        }
        self._place([*self._models.values()])
        self._lay_out()

    def _place(self, models: Sequence[NodeModel]) -> None:
        """Gather the regressions of each link."""
        links = [[one.link for one in model.family.regressions] for model in models]
        self._likelihoods = {
            link: Likelihoods(
                link, sum(own.count(link) for own in links), len(self.cells), self._kind
            )
            for link in Link
        }
        self.nodes: list[Placed] = []
        for model, own in zip(models, links, strict=True):
            likelihoods = self._likelihoods[own[0] if own else Link.LOGIT]
            start = len(likelihoods.regressions)
            likelihoods.regressions += model.family.regressions
            self.nodes.append(Placed(model, likelihoods, slice(start, start + len(own))))

    def _lay_out(self) -> None:
        """Write out each feature that some model has, and plan the updates for them."""
        features = dict.fromkeys(one for node in self.nodes for one in node.model.features)
        self.columns = columns = {feature: place for place, feature in enumerate(features)}
        self._matrix: Floats = np.empty((len(columns), len(self.cells)), self._kind)
        for row, feature in zip(self._matrix, columns, strict=True):
            row[:] = feature(self.cells.values)
        for node in self.nodes:
            node.model.place(columns)
            if isinstance(family := node.model.family, LocationScale):
                family.regressions[0].products = (
                    self._products if family.has_equal_weights else None
                )
        earlier, self._updates = self._updates, dict(self._planned_updates())
        for keys, update in self._updates.items():
            update.tuning = earlier.get(keys, update).tuning

    def _planned_updates(self) -> Iterator[tuple[tuple[str, ...], Update]]:
        """Yield them with parents first, so that each reads its children as they were fitted."""
        cells, shared = self.cells, (self.nodes, self.cells, self.columns)
        blank = [node for node in self.nodes if cells.unknown[node.model.key].any()]
        determined = [
            node
            for node in blank
            if isinstance(family := node.model.family, LocationScale)
            and family.unexplained(self._matrix) < _ALL_BUT_DETERMINED
        ]
        for node in blank:
            yield (key := node.model.key,), Update(node, *shared)
            for child in determined:
                is_child = not {*child.model.inputs}.isdisjoint(cells.affected_by(key))
                if is_child and len((joint := JointUpdate(node, child, *shared)).rows):
                    yield (key, child.model.key), joint
