"""What clusters need beyond independent random intercepts, where the data show it.

Without contextual effects, a slope within clusters would be imputed between them too (Grund,
Lüdtke and Robitzsch 2018). Without random slopes, the draws would hide how the clusters differ, and
intervals would be too narrow. Each is a further column, with one value for each cluster.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import log, sqrt

import numpy as np
from numpy.random import Generator

from recoverable.data.sample import Floats
from recoverable.statistics.imputation.cells import MOST_FIXED_CLASSES, Cells, is_cluster_level
from recoverable.statistics.imputation.gibbs import Placed
from recoverable.statistics.imputation.models import Feature, NodeModel
from recoverable.statistics.learners.terms import Factor, Shape, Term

# A squared z that a column needs, plus the price of the search. One that falls short of it would
# move an estimate by about a tenth of its standard error.
_SHOWN = 4.0
_MOST_OF_A_KIND = 6  # for each node, as each column costs about what a parent does

# A node's name and the place of one of its regressions; or the means of a column with no model.
Source = tuple[str, int] | Term


class Multilevel:
    """`terms` has the further columns of each node, and `effects` their values in the clusters.

    Indicators get none: an effect that they shared with a variable would be an edge into them.
    """

    def __init__(self, cells: Cells) -> None:
        self._cells, self._sources, self._means = cells, dict[Term, Source](), dict[Term, Floats]()
        self._slopes: dict[Term, Term] = {}  # each random slope's main effect
        self.terms: dict[str, list[Term]] = {one.name: [] for one in cells.regressands}
        self.effects: dict[str, Floats] = {}
        self._clusters = np.zeros(0, np.intp) if cells.clusters is None else cells.clusters

    def grow(self, nodes: Sequence[Placed], matrix: Floats) -> bool:
        """Add the columns that the fitted `nodes` lack, and return whether there are any."""
        cells = self._cells
        nodes = [
            node
            for node in nodes
            if node.model.name not in cells.indicators
            and any(one.clusters is not None for one in node.model.family.regressions)
        ]
        models = {node.model.name: node.model for node in nodes}
        mains = {name: [*self._main_effects(model)] for name, model in models.items()}
        for term in dict.fromkeys(term for own in mains.values() for term in own):
            if term.names[0] not in models and not cells.unknown[term.names[0]].any():
                self._means[term] = self._totals(term(cells.values)) / self._totals(None)
        sources: list[Source] = [*self._means]
        for name, model in models.items():
            sources += [(name, i) for i in range(len(model.family.regressions))]
        scores = np.array([self._standard(source, models) for source in sources])
        for node in nodes:
            name = node.model.name
            is_own = np.array([source[0] == name for source in sources])
            shared = (scores[is_own] @ scores.T) ** 2 / scores.shape[1]
            for place in _best(shared.max(0) * ~is_own):
                self._sources[self._add(name, Term(), scores[place])] = sources[place]
            spreads = [max(self._slope_statistics(node, term, matrix)) for term in mains[name]]
            for place in _best(np.maximum(spreads, 0) ** 2):
                start = np.random.default_rng(place).standard_normal(len(scores[0]))
                self._slopes[self._add(name, mains[name][place], start)] = mains[name][place]
        return bool(self.effects)

    def follow(
        self,
        name: str,
        models: Mapping[str, NodeModel],
        matrix: Floats,
        columns: Mapping[Feature, int],
    ) -> None:
        """Give a node the others' last cluster effects, and keep the total of its own."""
        for term in filter(self._sources.__contains__, self.terms[name]):
            model, effects = models[name], self._standard(self._sources[term], models)
            place, change = model.terms[0].index(term), effects - self.effects[_key(term)]
            for one in model.family.regressions:
                one.effects = one.effects - one.coefficients[place] * change
            self._set(term, effects)
            matrix[columns[term]] = term(self._cells.values)

    def redraw_slopes(
        self, node: Placed, matrix: Floats, columns: Mapping[Feature, int], rng: Generator
    ) -> None:
        """Draw a node's random slopes, which are standard normal times a coefficient.

        Their mean and spread then pass into the coefficients, which would otherwise hardly move
        (Liu and Sabatti 2000).
        """
        for term in filter(self._slopes.__contains__, self.terms[node.model.name]):
            regressions, terms = node.model.family.regressions, node.model.terms[0]
            main, place, now = self._slopes[term], terms.index(term), self.effects[_key(term)]
            x, pulls, sizes = matrix[columns[main]], np.zeros(len(now)), np.zeros(len(now))
            for one, (errors, weights) in zip(regressions, _residuals(node, matrix), strict=True):
                pulls += one.coefficients[place] * self._totals(errors * x)
                sizes += one.coefficients[place] ** 2 * self._totals(weights * x * x)
            drawn = rng.normal((pulls + sizes * now) / (sizes + 1), (sizes + 1) ** -0.5)
            drawn -= (centre := rng.normal(drawn.mean(), len(now) ** -0.5))
            spread = sqrt(drawn @ drawn / rng.chisquare(len(now) - 1))
            for one in regressions:
                for values in (one.coefficients, one.mode):
                    values[terms.index(main)] += centre * values[place]
                    values[place] *= spread
            self._set(term, drawn / spread)
            matrix[columns[term]] = term(self._cells.values)

    def _main_effects(self, model: NodeModel) -> Iterator[Term]:
        """Yield those of the inputs that vary within clusters."""
        for key in model.inputs:
            terms = self._cells.predictors[key].main_effects
            is_plain = key not in self._cells.design and len(terms) <= MOST_FIXED_CLASSES
            if is_plain and not is_cluster_level(self._cells.recorded(key), self._clusters):
                yield from terms

    def _standard(self, source: Source, models: Mapping[str, NodeModel]) -> Floats:
        """Return a source's effects as standard scores, with what its own sources explain."""
        if isinstance(source, Term):
            found = self._means[source]
        else:
            name, place = source
            regression, terms = models[name].family.regressions[place], models[name].terms[place]
            found = regression.effects + sum(
                regression.coefficients[terms.index(term)] * self.effects[_key(term)]
                for term in self.terms[name]
                if term in self._sources
            )
        return np.asarray((found - found.mean()) / (found.std() + 1e-9))

    def _slope_statistics(self, node: Placed, term: Term, matrix: Floats) -> Iterator[float]:
        """Yield each regression's score test that the slope varies between clusters (Lin 1997)."""
        x = term(self._cells.values)
        for errors, weights in _residuals(node, matrix):
            within = (
                x - (self._totals(weights * x) / (self._totals(weights) + 1e-9))[self._clusters]
            )
            scores, sizes = self._totals(errors * within), self._totals(weights * within**2)
            yield float((scores @ scores - sizes.sum()) / sqrt(2 * sizes @ sizes + 1e-9))

    def _add(self, name: str, term: Term, effects: Floats) -> Term:
        key = f"\0\0cluster {len(self.effects)}"  # first in order, among a term's names
        self.terms[name].append(term := term.times(Factor(key, Shape.LINE, 0.0)))
        self._cells.unknown[key] = np.zeros(len(self._cells), bool)
        self._set(term, effects)
        return term

    def _set(self, term: Term, effects: Floats) -> None:
        self.effects[_key(term)], self._cells.values[_key(term)] = effects, effects[self._clusters]

    def _totals(self, values: Floats | None) -> Floats:
        return np.bincount(self._clusters, values).astype(float)


def _key(term: Term) -> str:
    return term.names[0]


def _best(statistics: Floats) -> list[int]:
    order = np.argsort(-statistics)[:_MOST_OF_A_KIND]
    return [i for i in order.tolist() if statistics[i] > _SHOWN + 2 * log(len(statistics))]


def _residuals(node: Placed, matrix: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Yield each regression's scores and information, by row."""
    model, likelihoods, places = node
    for place, regression in enumerate(model.family.regressions, places.start):
        means, weights = regression.link.mean(regression.linear(matrix)), likelihoods.weights[place]
        yield likelihoods.targets[place] - weights * means, weights * regression.link.slope(means)
