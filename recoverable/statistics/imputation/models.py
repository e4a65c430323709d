"""One node's regressions: their terms, their family, and how both grow with the data."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain, count
from math import log
from typing import Protocol

import numpy as np

from recoverable.data.sample import Codes, Floats, Mask
from recoverable.statistics.imputation.cells import (
    MOST_FIXED_CLASSES,
    Cells,
    Regressand,
    is_cluster_level,
)
from recoverable.statistics.imputation.families import Classes, Family
from recoverable.statistics.imputation.hazards import Hazards
from recoverable.statistics.imputation.log_linear import LogLinear
from recoverable.statistics.imputation.normality import Law, best_law, first_law, has_heaps
from recoverable.statistics.imputation.numbers import Additive, LocationScale, Transformed
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.posterior import Posterior
from recoverable.statistics.learners.search import Residuals, Search, needless
from recoverable.statistics.learners.terms import Arrays, Numeric, Shape, Term
from recoverable.statistics.learners.thresholds import Fit, missing_threshold

# Prior precisions. Columns are about unit size, and a number's response is its standard score.
_FLAT = 0.01
_LOGISTIC_RIDGE = 0.16  # a spread of 2.5 keeps a separated class finite (Gelman et al. 2008)
_MANY_CLASSES_RIDGE = 1.0  # each of many classes has few rows, on which wide draws would be noise
_UNSEEN_CLASS_RIDGE = 1.0  # only the prior keeps the draws of a class of blanks within reason
_SCALE_RIDGE = 1.0
_FAINT_RIDGE = 20.0  # only a start, since the precision of random effects is drawn
# A term that the noise of one imputation brought in falls below this statistic at the next.
_KEPT = 10.0
_UNEQUAL_VARIANCES = 8.0  # a squared score that a predictor of the variance needs, as a term does
# Skewed errors can bring in a term at every round, so their law waits no longer than this.
_ROUNDS_FOR_MEAN = 2
_MULTIPLYING = {Law.LOG_LINEAR, Law.INFLATED}


class Feature(Hashable, Protocol):
    """A column of a regression, such as a `Term`."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def __call__(self, values: Arrays) -> Floats: ...


class NodeModel:
    """`terms` has the columns of each regression of the `family`, in order.

    They start as the main effects of the inputs, and the analysis's own `features`.
    """

    def __init__(self, regressand: Regressand, cells: Cells, features: Sequence[Feature]) -> None:
        self.name, self.key, self.inputs, self.active = regressand
        self._cells, self._own = cells, cells.predictors[self.key]
        self._effects = [cells.predictors[key].main_effects for key in self.inputs]
        self._fixed: list[Feature] = [Term(), *chain(*self._effects), *features]
        self._clusters = cells.clusters
        recorded = cells.recorded(self.key)
        if is_cluster_level(recorded, cells.clusters):
            self._clusters = None  # their effects would explain it all, and leave none to parents
        self._law: Law | None = None
        self._rounds = count()
        if status := cells.statuses.get(self.key):
            slopes = sum(map(len, self._effects))
            self._start(Hazards(recorded, cells.values[status], slopes, self._clusters))
        elif isinstance(self._own, Numeric):
            self._is_heaped = has_heaps(self._seen)
            self._law = Law.TRANSFORMED if self._is_heaped else first_law(self._seen)
            self._start(self._family_of(self._law))
        else:
            self._start(Classes(self._seen, self.active, self._clusters))

    def _start(self, family: Family) -> None:
        """Take a family whose regressions are new, and give them the first terms."""
        self.family, regressions, self._ridge = family, family.regressions, _FLAT
        if isinstance(family, Classes | Hazards | LogLinear):
            is_few = len(regressions) < MOST_FIXED_CLASSES
            self._ridge = _LOGISTIC_RIDGE if is_few else _MANY_CLASSES_RIDGE
        is_unseen = np.concatenate([[False], *map(self._unseen_effects, self.inputs)])
        for regression in regressions:
            regression.add(1, _FLAT)
            for terms in self._effects:
                regression.add(len(terms), self._ridge, len(terms) > MOST_FIXED_CLASSES)
            regression.ridge[is_unseen] = _UNSEEN_CLASS_RIDGE
            regression.add(len(self._fixed) - len(regression.mode), self._ridge)
        self._found: list[list[Term]] = [[] for _ in regressions]
        self._scale_terms: list[Feature] = []

    def _unseen_effects(self, key: str) -> Mask:
        """Return which main effects of an input compare a class that never shows this node."""
        terms, is_seen = self._cells.predictors[key].main_effects, ~self._cells.unknown[self.key]
        if isinstance(self._cells.predictors[key], Numeric) or len(terms) > MOST_FIXED_CLASSES:
            return np.zeros(len(terms), bool)
        values = self._cells.values[key]
        counts = np.array([np.count_nonzero(is_seen & (values == t.factors[0].at)) for t in terms])
        return np.asarray((counts == 0) | (counts.sum() == np.count_nonzero(is_seen)))

    @property
    def terms(self) -> list[list[Feature]]:
        return [[*self._fixed, *found] for found in self._found]

    @property
    def features(self) -> list[Feature]:
        """Every column that the model reads."""
        return [
            *self._fixed,
            *[term for found in self._found for term in found],
            *self._scale_terms,
        ]

    def place(self, columns: Mapping[Feature, int]) -> None:
        """Tell the regressions which rows of the sampler's matrix their terms are."""
        for regression, terms in zip(self.family.regressions, self.terms, strict=True):
            regression.columns = np.array([columns[term] for term in terms])
        if isinstance(self.family, LocationScale) and self.family.scale:
            self.family.scale.columns = np.array([columns[term] for term in self._scale_terms])

    def grow(
        self, search: Search, matrix: Floats, rows: Codes, targets: Floats, weights: Floats
    ) -> bool:
        """Change the family or the terms if the data ask, and return whether they did.

        The search, the `matrix`, the `targets` and the `weights` have only these `rows`.
        """
        changed = False
        groups = [slice(place, place + 1) for place in range(len(self._found))]
        # The periods of a hazard are searched together, as each has too few events to show a term.
        for group in self.family.causes if isinstance(self.family, Hazards) else groups:
            regressions, found = self.family.regressions[group], self._found[group.start]
            link, design = regressions[0].link, matrix[regressions[0].columns]
            linear = np.array([one.linear(matrix, rows, mode=True) for one in regressions])
            means = link.mean(linear)
            information = (weights[group] * link.slope(means)).sum(0)
            scores = (targets[group] - weights[group] * means).sum(0)
            residuals, ridge = Residuals(scores, information, information), regressions[0].ridge
            more = search.missing_terms(self.inputs, found, design, residuals, ridge)
            more = self._without_false_waves(more, search, design, residuals, rows)
            if not group.start and self._law:
                # A missing curve passes for skew and unequal variances, so the mean comes first.
                is_settled = not more or next(self._rounds) >= _ROUNDS_FOR_MEAN
                if is_settled and isinstance(self.family, LocationScale):
                    changed = self._grows_scale(self.family, matrix, rows)
                law = self._best_law(self._law, matrix, rows, [*map(search.column, more)])
                if law is not self._law and (is_settled or law is Law.MIXTURE):
                    self._take(law, self._law)
                    return True
            if any(len(term.names) > 1 for term in [*found, *more]):  # as an edge would bring
                # Drawn values agree with the present terms, and so would blur it.
                unknown = [self._cells.unknown[key][rows] for key in (self.key, *self.inputs)]
                seen = Residuals(*np.array(residuals[:3]) * ~np.any(unknown, axis=0))
                fit = Fit(design, ridge, linear.mean(0), seen)
                edge = missing_threshold(search, self.inputs, found, fit)
                more = [Term((), edge)] if edge else more
            first = len(self._fixed)
            spare = self._needless(regressions, found, design[first:] ** 2 * information, rows)
            kept = [term for place, term in enumerate(found, first) if place not in spare]
            self._found[group] = [kept + more for _ in regressions]
            for regression in regressions:
                regression.remove(spare)
                regression.add(len(more), self._ridge)
            changed |= bool(more)
        return changed

    @property
    def found_count(self) -> int:
        """The most terms that the search added to one of the regressions."""
        return max(map(len, self._found), default=0)

    def add_faint_curves(self) -> None:
        """Give each input that is a number a bend, as a random effect. This ends the growth."""
        numbers = [
            one for k in self.inputs if isinstance(one := self._cells.predictors[k], Numeric)
        ]
        bends = [Term((one.factor(Shape.HINGE, one.centre, one.spread),)) for one in numbers]
        for regression, found in zip(self.family.regressions, self._found, strict=True):
            if more := [term for term in bends if term not in found]:
                found += more
                regression.add(len(more), _FAINT_RIDGE, is_pooled=True)

    @property
    def _seen(self) -> Floats:
        return self._cells.values[self.key][~self._cells.unknown[self.key]]

    def _without_false_waves(
        self, terms: list[Term], search: Search, design: Floats, residuals: Residuals, rows: Codes
    ) -> list[Term]:
        """Leave out each wave that the seen values of its number do not show by themselves.

        Those are rounded or heaped and the draws are not, so a wave can stand for the blank itself.
        """
        waves: dict[tuple[str, float], list[Term]] = {}
        for term in terms:
            for name, shape, _, width, *_ in term.factors:
                if shape is Shape.WAVE and self._cells.unknown[name].any():
                    waves.setdefault((name, width), []).append(term)
        scores, information, *_ = residuals
        for (name, _), own in waves.items():
            seen = ~self._cells.unknown[name][rows] & (information > 0)
            root, wider = np.sqrt(information[seen]), np.vstack([design, *map(search.column, own)])
            errors, gains = scores[seen] / root, []
            for columns in (design[:, seen] * root, wider[:, seen] * root):
                gains.append(errors @ (np.linalg.lstsq(columns.T, errors, 1e-6)[0] @ columns))
            if gains[1] - gains[0] < 2 * _KEPT * np.mean(errors**2):
                terms = [term for term in terms if term not in own]
        return terms

    def _needless(
        self,
        regressions: Sequence[Posterior],
        found: Sequence[Feature],
        information: Floats,
        rows: Codes,
    ) -> list[int]:
        """Return the places of the found terms that the seen values do not bear out.

        Draws agree with whatever terms made them, so only the information of seen cells counts.
        """
        if not found:
            return []
        mode, covariance = _pooled(regressions)
        unknown, shares = self._cells.unknown, np.ones(len(mode))
        first = len(shares) - len(found)
        for place, (term, own) in enumerate(zip(found, information, strict=True), first):
            is_drawn = np.any([unknown[key][rows] for key in (self.key, *term.names)], axis=0)
            shares[place] = max(1 - own @ is_drawn / (own.sum() + 1e-300), 1e-6)
        return needless(mode, covariance / np.sqrt(np.outer(shares, shares)), first, _KEPT)

    def _family_of(self, law: Law, regression: Posterior | None = None) -> Family:
        assert isinstance(self._own, Numeric)
        values, unknown = self._cells.values[self.key], self._cells.unknown[self.key]
        if law in _MULTIPLYING:
            return LogLinear(values, unknown, self.active, self._clusters, law is Law.INFLATED)
        regression = regression or Posterior(Link.IDENTITY, self._clusters)
        if law is Law.TRANSFORMED:
            return Transformed(self._seen, unknown, self.active, regression)
        return Additive(self._own, self.active, regression, law is Law.NORMAL)

    def _best_law(self, present: Law, matrix: Floats, rows: Codes, more: Sequence[Floats]) -> Law:
        """`more` are further columns for the mean, in these `rows`."""
        regression, rows = self.family.regressions[0], rows[kept := self.active[rows]]
        design = np.vstack([matrix[regression.columns], *more])[:, kept].astype(float)
        scales = design[
            [i for i, one in enumerate(self.terms[0]) if not i or one in self._scale_terms]
        ]
        if regression.clusters is not None:
            design = np.vstack([design, regression.effects[regression.clusters[rows]]])
        values = self._cells.values[self.key][rows]
        if not self._is_heaped:  # normal draws can lie where no amount or count does
            seen = self._seen
            values = values.clip(seen.min()) if seen.min() >= 0 else values
            values = values if (seen % 1).any() else values.round()
        return best_law(values, design, scales, present, self._is_heaped)

    def _take(self, law: Law, present: Law) -> None:
        self._law = law
        if {law, present} & _MULTIPLYING:
            self._move_draws_to_seen_values()
            self._start(self._family_of(law))
        else:
            self.family, self._scale_terms = self._family_of(law, self.family.regressions[0]), []

    def _move_draws_to_seen_values(self) -> None:
        values, unknown = self._cells.values[self.key], self._cells.unknown[self.key]
        seen = np.sort(self._seen)
        values[unknown] = seen[np.searchsorted(seen[:-1], values[unknown])]

    def _grows_scale(self, family: LocationScale, matrix: Floats, rows: Codes) -> bool:
        """Test each term as a predictor of the errors' size (Glejser 1969), and add the best."""
        (regression,), kept = family.regressions, self.active[rows]
        errors = family.scores[rows] - regression.linear(matrix, rows, mode=True)
        sizes = np.abs(errors * np.sqrt(family.precision(matrix)))[kept]
        columns, excess = matrix[regression.columns][:, kept], sizes - sizes.mean()
        columns = columns - columns.mean(1, keepdims=True)
        statistics = (columns @ excess) ** 2 / (columns**2 @ excess**2 + 1e-9)
        (terms,), price = self.terms, _UNEQUAL_VARIANCES + 2 * log(len(statistics))
        order = [i for i in np.argsort(-statistics).tolist() if statistics[i] > price]
        more = [terms[i] for i in order if terms[i] not in self._scale_terms][:2]
        if scale := family.scale:
            information = matrix[scale.columns[1:]] ** 2 * kept
            scale.remove(spare := self._needless([scale], self._scale_terms[1:], information, rows))
            self._scale_terms = [one for i, one in enumerate(self._scale_terms) if i not in spare]
        if more and family.scale is None:
            family.scale, more = Posterior(Link.LOG), [Term(), *more]
        if more and family.scale:
            family.scale.add(len(more), _SCALE_RIDGE)
            self._scale_terms += more
        return bool(more)


def _pooled(regressions: Sequence[Posterior]) -> tuple[Floats, Floats]:
    """Return the mean of the coefficients of independent regressions, and its covariance."""
    covariance = np.mean([one.covariance for one in regressions], axis=0) / len(regressions)
    return np.mean([one.mode for one in regressions], axis=0), covariance
