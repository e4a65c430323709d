"""The regression learner, which grows with the data.

It starts from main effects, and adds the steps, waves, products and threshold that a search of its
residuals finds, for as long as they predict held-out rows better. A positive, skewed response is
tried on a log link too, and two readings of one thing bring their difference. Penalised splines,
products and grids then take up what is too faint to be found.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from recoverable.data.sample import Codes, Floats, Mask
from recoverable.statistics.learners.balancing import Balance
from recoverable.statistics.learners.basis import MOST_COLUMNS, Basis, Cells
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.predictors import (
    AS_CLASSES,
    MINUS,
    Classes,
    Coded,
    Predictors,
    Settings,
    Spline,
    is_number,
    is_saturated,
)
from recoverable.statistics.learners.ridge import Penalty, RidgeFit, Training
from recoverable.statistics.learners.search import Search, needless
from recoverable.statistics.learners.surfaces import Surface, rough_surfaces
from recoverable.statistics.learners.terms import Categorical, Factor, Numeric, Shape, Term
from recoverable.statistics.learners.thresholds import PRICE_A_WEIGHT, Fit, missing_threshold

_LEAST_SUBSAMPLE = 25_000  # rows; the error of a fit counts only times that of the weights
_ROWS_A_CLASS = 40  # that a subsample keeps
_MOST_CODES = 1000  # each is a column, so more would make a fit slow
_ROWS_A_CODE = 2  # with fewer, a value's own effect cannot be told from noise
_LACK_OF_FIT = 0.02  # the level of the test that whole numbers are codes
_MANY_NAMES = 12  # with more, not every product has a column
_MOST_SEARCHED_CLASSES = 48  # a variable with more would make every round slow
_MOST_ROUNDS = 6  # of the search, each of which costs a fit and may add eight terms
_ROWS_A_TERM = 15  # with fewer, held-out errors are too noisy to judge a term
_SKEWED = 0.5  # with less, a log link is all but straight
# Two numbers are readings of one thing if their difference has less of their spread than this.
# Curves and products in both then follow little of a curve in that difference.
_ALIKE = 0.5
_MOST_DIFFERENCES = 3  # for speed
_OFF_THE_CURVE = 2.5  # standard errors; a false alarm costs about half a point of coverage
_EXACT = 1e-5  # of the response's variance: a fit that leaves less has only rounding to find
_BEYOND_SEEN = 3.0  # times the largest response, which a log link may predict


@dataclass(frozen=True)
class Purpose:
    """What a regression's predictions are for.

    `cells` has the settings that are asked about. The `confounders` are terms that predict who is
    treated or seen, by the fitted `propensities`. A fit `is_transported` to another population.
    """

    cells: Cells = ()
    confounders: Sequence[Term] = ()
    propensities: Sequence[Floats] = ()
    is_transported: bool = False


class _Model(NamedTuple):
    basis: Basis
    ridge: RidgeFit

    @property
    def needed(self) -> list[Term]:
        """The terms that were found, but for those that later ones have made needless."""
        ridge, first = self.ridge, len(self.basis) - len(self.basis.found)
        dropped = needless(ridge.coefficients, ridge.dispersion * ridge.root.T @ ridge.root, first)
        return [term for place, term in enumerate(self.basis.found, first) if place not in dropped]


class PenalisedFit:
    """The mean of `response` given `names`, among the rows where `weight` is not zero.

    `weight` multiplies the sample's own. A large sample is fitted on a random part: the correction
    by the influence function then uses every row. Unless it `bends` it has main effects only, and
    unless it `smooths`, only those and the terms that it finds.
    """

    def __init__(
        self,
        predictors: Predictors,
        names: Sequence[str],
        response: Floats,
        weight: Floats | Mask,
        *,
        logistic: bool = False,
        bends: bool = True,
        smooths: bool = True,
        purpose: Purpose = Purpose(),
    ) -> None:
        self.predictors, sample = predictors, predictors.sample
        self.rows, chances = _subsample(predictors, names, response, weight * sample.counts)
        rows, response, self._is_whole = self.rows, response[self.rows], bool((chances == 1).all())
        counts, variances, scaled = (
            sample.counts[rows],
            sample.variances[rows],
            weight[rows] / chances,
        )
        self.design_effect = _design_effect(predictors, names, rows, response, scaled)
        variances = variances * self.design_effect
        total = float(scaled @ counts)
        self.size = total**2 / max(float(scaled**2 @ variances), total**2 * 1e-12)
        unit = self.size / total  # with it the weights add up to the effective size
        scaled = scaled * unit
        self.mean = float(scaled * counts @ response / self.size)
        varies = bool(np.ptp(response) > 1e-12 * abs(self.mean))
        is_positive = bends and varies and not logistic and response.min() >= 0
        self._scale, self._largest = self.mean if is_positive else 1.0, float(response.max())
        self._training = Training(
            response / self._scale,
            scaled * counts,
            scaled**2 * variances,
            variances / counts**2,
            None if sample.dependent_rows is None else sample.dependent_rows[rows],
        )
        self.names, self.purpose, self.surfaces = names, purpose, list[Surface]()
        self.is_saturated = is_saturated(predictors, names, weight > 0 if bends else None)
        link = Link.LOGIT if logistic and varies and not self.is_saturated else Link.IDENTITY
        if bends and varies and not (self.is_saturated and len(names) != 1):
            self.names = [*names, *self._differences(names)]
            self.basis, self.ridge = self._learned(self.names, link, is_positive, smooths)
        else:
            self.basis, self.ridge = self._fit(names, link, False)
        self.link = self.ridge.link
        self._optimism = (self.ridge.fitted - self.ridge.held_out) * self._scale
        self.balance = Balance(
            self.ridge,
            unit,
            self.ridge.dispersion * self._scale**2,
            purpose.is_transported,
            self.basis.asked_found,
        )
        del self.ridge.matrix
        self.__dict__.pop("_search", None)

    def predict(self, at: Settings = (), predictors: Predictors | None = None) -> Floats:
        """Return each row's prediction, with the names in `at` set. It means nothing where a name
        is blank.
        """
        found = self._scale * self.link.mean(self.linear(self.ridge.coefficients, at, predictors))
        return np.minimum(found, _BEYOND_SEEN * self._largest) if self.link is Link.LOG else found

    def linear(
        self, coefficients: Floats, at: Settings = (), predictors: Predictors | None = None
    ) -> Floats:
        """Return a combination of the columns, in every row."""
        values = (predictors or self.predictors).coded(self.basis.names, at)
        return self.basis.predict(values, coefficients)

    @cached_property
    def fitted(self) -> Floats:
        return np.broadcast_to(self.predict(), len(self.predictors.sample))

    @cached_property
    def held_out(self) -> Floats:
        """What each row would be predicted as, had it and its cluster not been in the fit."""
        found = self.fitted.copy()
        found[self.rows] -= self._optimism * self._is_whole
        return np.clip(found, 0, 1) if self.link is Link.LOGIT else found

    def totals(self, weights: Floats, at: Settings = ()) -> Floats:
        """Return each column's sum over the rows, under `weights`."""
        return self.basis.totals(self.predictors.coded(self.basis.names, at), weights)

    def slope(self, predicted: Floats) -> Floats | float:
        """Return how fast a prediction moves with its linear predictor, in units of the mean."""
        return self.link.slope(predicted / self._scale)

    def _differences(self, names: Sequence[str]) -> list[str]:
        """Return the closest differences of two numbers, such as a stay between two dates."""
        numbers = [n for n in self._covariates(names) if is_number(self.predictors.column(n))]
        if len(numbers) < 2:
            return []
        values = [self.predictors.column(name).take(self.rows).values for name in numbers]
        covariance = np.cov(np.nan_to_num(values))
        own, found = covariance.diagonal(), {}
        for i, j in combinations(range(len(numbers)), 2):
            apart, least = own[i] + own[j] - 2 * covariance[i, j], min(own[i], own[j])
            if 1e-12 * least < apart < _ALIKE**2 * least:
                found[numbers[i] + MINUS + numbers[j]] = apart / least
        return sorted(found, key=found.__getitem__)[:_MOST_DIFFERENCES]

    def _learned(
        self, names: Sequence[str], link: Link, is_positive: bool, smooths: bool
    ) -> _Model:
        if len(names) > _MANY_NAMES:
            names = sorted(names, key=lambda name: -self._strength(name))
        encodings = {name: self.predictors.encoding(name) for name in names}
        self._searched = [
            name
            for name, one in encodings.items()
            if isinstance(one, Spline) or one.size <= _MOST_SEARCHED_CLASSES
        ]
        model = self._unsmoothed(link)
        if is_positive and self._moment(3) > _SKEWED * self._moment(2) ** 1.5:
            logged = self._unsmoothed(Link.LOG)
            model = logged if self._predicts_better(logged.ridge, model.ridge) else model
        if not smooths:
            return model
        link = model.ridge.link
        model = self._fit(names, link, True, model.basis.found, model.ridge.linear)
        coded = self._coded_classes(names, model)
        self.surfaces = self._rough_surfaces(names, coded, model)
        if coded or self.surfaces:
            names = [*names, *[name + AS_CLASSES for name in coded]]
            found = [term for term in model.basis.found if not {*term.names} <= {*coded}]
            model = self._fit(names, link, True, found, model.ridge.linear)
        model = self._grown(names, model, True, _MOST_ROUNDS)
        if apart := self._cells_off_the_curve(model.ridge):
            return self._fit(names, link, True, [*model.basis.found, *apart], model.ridge.linear)
        return model

    def _cells_off_the_curve(self, ridge: RidgeFit) -> list[Term]:
        """Return a term for each asked cell whose own rows contradict the curve through it, as at
        one of many numbered sites, or a dose at which prescriptions heap.
        """
        predictors, cells = self.predictors, self.purpose.cells
        names = [*cells[0]] if cells else []
        terms: dict[Term, None] = {}
        numbers = [name for name in names if isinstance(predictors.encoding(name), Spline)]
        if not numbers or self._is_exact(ridge):
            return []
        for cell in cells:
            at = predictors.arrays({n: predictors.encoding(n).at(cell[n]) for n in numbers})
            classes = [Factor(n, Shape.CLASS, cell[n]) for n in names if n not in numbers]
            for name in numbers:
                terms[Term((*classes, Factor(name, Shape.CLASS, float(at[name][0]))))] = None
        scores, _, variances, copies = ridge.residuals
        values, own = predictors.arrays(self._coded(names)), copies * scores**2
        noise = np.array([own, variances * own.sum() / variances.sum()])
        return [
            term
            for term in terms
            if ((inside := term(values)) @ scores) ** 2 > _OFF_THE_CURVE**2 * max(noise @ inside)
        ]

    def _fit(
        self,
        names: Sequence[str],
        link: Link,
        bends: bool,
        found: Sequence[Term] = (),
        start: Floats | None = None,
    ) -> _Model:
        confounders = [term for term in self.purpose.confounders if term not in found]
        cells = self.purpose.cells
        basis = Basis(
            self.predictors,
            names,
            self.size,
            bends,
            found,
            confounders,
            cells,
            self.is_saturated,
            self.surfaces,
        )
        matrix = basis.columns(self._coded(basis.names), len(self.rows))
        return _Model(basis, RidgeFit(matrix, basis.penalties, link, self._training, start))

    def _grown(self, names: Sequence[str], model: _Model, bends: bool, rounds: int) -> _Model:
        """Add the terms that the residuals call for, round by round."""
        for _ in range(rounds):
            ridge, found = model.ridge, model.basis.found
            if self._is_exact(ridge) or len(found) * _ROWS_A_TERM > self.size:
                break
            more = self._search.missing_terms(
                self._searched, found, ridge.matrix, ridge.residuals, ridge.penalties
            )
            if not more:
                break
            larger = self._fit(names, ridge.link, bends, [*model.needed, *more], ridge.linear)
            if not self._predicts_better(larger.ridge, ridge):
                break
            model = larger
        return model

    def _unsmoothed(self, link: Link) -> _Model:
        """Grow main effects, with a threshold in a score of the covariates and without.

        It is sought after one round, before many small terms have taken its place.
        """
        names = self._searched
        first = self._fit(names, link, False)
        second = self._grown(names, first, False, 1)
        model = first if second is first else self._grown(names, second, False, _MOST_ROUNDS - 1)
        ridge, found = second.ridge, second.basis.found
        if self._is_exact(ridge):
            return model
        fit = Fit(ridge.matrix, ridge.penalties, ridge.linear, ridge.residuals, ridge.dispersion)
        threshold = missing_threshold(self._search, self._covariates(names), found, fit)
        # Held-out errors do not see that its weights were fitted, so those are paid for apart.
        if not threshold or len(threshold.weights) * _ROWS_A_TERM > self._units:
            return model
        edged = self._fit(names, link, False, [*found, Term((), threshold)], ridge.linear)
        edged = self._fit(names, link, False, edged.needed, edged.ridge.linear)
        edged = self._grown(names, edged, False, _MOST_ROUNDS - 1)
        price = PRICE_A_WEIGHT * len(threshold.weights)
        return edged if self._predicts_better(edged.ridge, model.ridge, price) else model

    def _rough_surfaces(
        self, names: Sequence[str], coded: list[str], model: _Model
    ) -> list[Surface]:
        if self._is_exact(model.ridge):
            return []
        found = [*model.basis.found, *self.purpose.confounders]
        values = self._coded([n + AS_CLASSES * (n in coded) for n in self._covariates(names)])
        return rough_surfaces(self.predictors, values, model.ridge.residuals, found, self._units)

    def _covariates(self, names: Sequence[str]) -> list[str]:
        """Return those that are not asked about. Those that are have columns of their own."""
        asked = {name.removesuffix(AS_CLASSES) for cell in self.purpose.cells[:1] for name in cell}
        return [name for name in names if name not in asked]

    def _coded(self, names: Sequence[str]) -> dict[str, Coded]:
        return {name: one.take(self.rows) for name, one in self.predictors.coded(names).items()}

    def _is_exact(self, ridge: RidgeFit) -> bool:
        return ridge.dispersion < _EXACT * self._moment(2)

    @cached_property
    def _units(self) -> float:
        """The effective rows, or the clusters if they are fewer."""
        groups = self._training.groups
        count = np.inf if groups is None else int(np.count_nonzero(np.bincount(groups)))
        return min(self.size, count)

    def _predicts_better(self, new: RidgeFit, old: RidgeFit, price: float = 0) -> bool:
        """By held-out squared error, which under a log link is taken relative to the mean.

        The `price` is a chi-square.
        """
        response, weights = self._training.response, self._training.weights
        if new.link is Link.LOG:
            weights = weights / (np.abs(new.fitted) + np.abs(old.fitted) + 0.2)
        after, before = (float(weights @ (response - one.held_out) ** 2) for one in (new, old))
        return after < before * (1 - price / self.size)

    @cached_property
    def _search(self) -> Search:
        coded = self._coded(self._searched)
        arrays = self.predictors.arrays(coded)
        described = {
            name: Categorical(name, one) if coded[name].line is None else Numeric(name, one)
            for name, one in arrays.items()
        }
        return Search(described, arrays)

    def _moment(self, power: int) -> float:
        centred = self._training.response - self.mean / self._scale
        return float(self._training.weights @ centred**power) / self.size

    def _coded_classes(self, names: Sequence[str], model: _Model) -> list[str]:
        """Return the whole numbers, such as those of sites, that fail the test of lack of fit."""
        (basis, ridge), most = model, min(self.size / _ROWS_A_CODE, _MOST_CODES)
        numbers = {n: c for n in names if is_number(c := self.predictors.column(n))}
        whole = {
            name: column
            for name, column in numbers.items()
            if column.size <= most and not (np.asarray(column.numbers) % 1).any()
        }
        if not whole or self._is_exact(ridge):
            return []
        scores, information, variances, _ = ridge.residuals
        dispersion = float(scores @ (scores / self._training.weights) / information.sum())
        freedom = 1 - ridge.penalties * (ridge.root**2).sum(0)
        curve = freedom[np.isin(ridge.kinds, [Penalty.CURVES, Penalty.ASKED_CURVES])].sum()
        found, room = [], MOST_COLUMNS - len(basis) - _MOST_CODES
        for name, column in whole.items():
            codes = column.codes[self.rows] + 1
            spreads = np.bincount(codes, variances) * dispersion
            standard = np.bincount(codes, scores)[spreads > 0] / np.sqrt(spreads[spreads > 0])
            # What neighbouring values share is a rough curve, which the search can follow.
            statistic = float(standard @ standard - 2 * max(standard[1:] @ standard[:-1], 0))
            used = 2 + curve / len(numbers) + 2 * [t.names for t in basis.found].count((name,))
            chance = scipy.special.chdtrc(max(len(standard) - used, 1), max(statistic, 0))
            if chance < _LACK_OF_FIT / len(whole) and room > 0:
                found.append(name)
                room -= column.size
        return found

    def _strength(self, name: str) -> float:
        """Return how much of the response a variable explains alone, in a few classes or bins."""
        codes, weights = (
            self.predictors.coded([name])[name].codes[self.rows],
            self._training.weights,
        )
        codes = codes // 32 if isinstance(self.predictors.encoding(name), Spline) else codes
        totals = np.bincount(codes, weights * (self._training.response - self.mean / self._scale))
        return float(np.sum(totals**2 / (np.bincount(codes, weights) + 1)))


def _design_effect(
    predictors: Predictors, names: Sequence[str], rows: Codes, response: Floats, weights: Floats
) -> float:
    """Return how many times clusters raise the variance of a slope, in the median over `names`.

    Taken for independent, the rows of a cluster would vouch for each other's noise.
    """
    sample = predictors.sample
    if sample.survey is None or sample.survey.cluster is None or not names:
        return 1
    counts, effects = weights * sample.counts[rows], []
    for coded in predictors.coded(names).values():
        each = weights
        for values in (response, coded.codes[rows]):
            each = each * (values - np.average(values, weights=counts))
        each = each - weights * (each @ sample.counts[rows] / counts.sum())
        totals = np.bincount(sample.survey.cluster[rows], each * sample.counts[rows])
        effects.append(totals @ totals / (sample.variances[rows] @ each**2 + 1e-300))
    return max(float(np.median(effects)), 1)


def _subsample(
    predictors: Predictors, names: Sequence[str], response: Floats, weights: Floats
) -> tuple[Codes, Floats]:
    """The rows to fit, and the chance that each had. Rare classes and responses are kept whole."""
    rows = np.flatnonzero(weights > 0)
    # Stacked copies of people are thinned only once a fit would be slow.
    most = max(_LEAST_SUBSAMPLE, 25 * np.sqrt(len(rows))) * (
        1 + (predictors.sample.person is not None)
    )
    if len(rows) <= 1.5 * most:
        return rows, np.ones(len(rows))
    chances = weights[rows] * (most / weights[rows].sum())
    classes = [name for name in names if isinstance(predictors.encoding(name), Classes)]
    for codes in [
        response == 0,
        response == 1,
        *[c.codes for c in predictors.coded(classes).values()],
    ]:
        kinds = codes[rows].astype(np.intp)
        counts = np.bincount(kinds)
        least = max(_ROWS_A_CLASS, most / 10 / len(counts))
        chances = np.maximum(chances, (least / np.maximum(counts, 1))[kinds])
    person = predictors.sample.person
    draws = np.random.default_rng(0).random(len(rows) if person is None else person.max() + 1)
    kept = (draws if person is None else draws[person[rows]]) < chances
    return rows[kept], np.minimum(chances[kept], 1)
