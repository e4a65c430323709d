"""Regressions that bend only as far as the data ask.

Main effects are all but free. Each other kind of column has a ridge penalty, chosen by marginal
likelihood with the updates of MacKay (1992).
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy  # its parts load when first used, so a table of classes does not wait for them

from recoverable.data.sample import Codes, Floats, Mask, Sample
from recoverable.statistics.learners.basis import MOST_COLUMNS, Basis, Penalty
from recoverable.statistics.learners.predictors import (
    AS_CLASSES,
    Classes,
    Predictors,
    Settings,
    Spline,
    is_number,
)

_RIDGE = 0.003  # only settles collinear columns
_LOGISTIC_RIDGE = 0.15  # a weak prior, which keeps a separated class finite
_UPDATES = 6
_LEAST_SUBSAMPLE = 25_000
_ROWS_A_CLASS = 40
_MOST_CODES = 1000
_ROWS_A_CODE = 2
_LACK_OF_FIT = 0.02
_MANY_NAMES = 12
_MOST_FOLDS = 100
_CHUNK = 2**12
_SCEPTICISM = 1.0  # degrees of freedom that a kind of column must earn before it is let in
_DOUBT = 3.0  # the weights allow for bends of this many times the fitted variance
# They and the intervals also allow for this many standard errors more of it.
_UNSEEN_IN_WEIGHTS = 0.4
_UNSEEN_IN_INTERVALS = 0.65
_LARGEST_BEND = 0.25


class PenalisedFit:
    """The mean of `response` given `names`, among the rows where `weight` is not zero.

    `weight` multiplies the sample's own. A large sample is fitted on a random part: the correction
    by the influence function then uses every row.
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
    ) -> None:
        self._predictors, sample = predictors, predictors.sample
        self._rows, chances = _subsample(predictors, names, response, weight * sample.counts)
        rows, self._response = self._rows, response[self._rows]
        scaled = weight[rows] / chances
        total = float(scaled @ sample.counts[rows])
        self.size = total**2 / max(float(scaled**2 @ sample.variances[rows]), total**2 * 1e-12)
        self._unit = self.size / total  # with it the weights add up to the effective size
        self._weights = self._unit * scaled * sample.counts[rows]
        self._is_whole = bool((chances == 1).all())
        self.mean = float(self._weights @ self._response / self.size)
        varies = bool(np.ptp(self._response) > 1e-12 * abs(self.mean))
        self.logistic = logistic and varies
        if bends and len(names) > _MANY_NAMES:
            names = sorted(names, key=lambda name: -self._strength(name))
        self._fit(names, bends and varies)
        if bends and varies and (coded := self._coded_classes(scaled**2 * sample.variances[rows])):
            self._fit([*names, *[name + AS_CLASSES for name in coded]], True)
        self._left_out = self._leave_out(sample)
        del self._matrix

    def _fit(self, names: Sequence[str], bends: bool) -> None:
        predictors, rows = self._predictors, self._rows
        self.basis = Basis(predictors, names, self.size, bends)
        self._penalties = np.where(self.basis.penalties == Penalty.NONE, _RIDGE, self.size / 10)
        self._penalties[0] = 1e-9
        spread = float(self._weights @ (self._response - self.mean) ** 2) / self.size
        self._dispersion = 1.0 if self.logistic else spread
        self._matrix = np.empty(
            (len(self.basis), len(rows)), np.float32 if len(rows) > _CHUNK else float
        )
        values = predictors.coded(names)
        for start in range(0, len(rows), _CHUNK):
            part = rows[start : start + _CHUNK]
            taken = {name: coded.take(part) for name, coded in values.items()}
            self._matrix[:, start : start + _CHUNK] = self.basis.columns(taken, len(part))
        self.coefficients = self._fit_logistic() if self.logistic else self._fit_linear()

    def _coded_classes(self, variances: Floats) -> list[str]:
        """The whole numbers, such as those of sites, whose values have effects that no curve fits.

        This is the test of lack of fit, on rows whose weights have these `variances`.
        """
        most, found = min(self.size / _ROWS_A_CODE, _MOST_CODES), []
        columns = {name: self._predictors.column(name) for name in self.basis.names}
        whole = {
            name: column
            for name, column in columns.items()
            if is_number(column)
            and column.size <= most
            and not (np.asarray(column.numbers) % 1).any()
        }
        if not whole:
            return []
        fitted = self._linear(self.coefficients)
        fitted = scipy.special.expit(fitted) if self.logistic else fitted
        errors, slopes = self._response - fitted, self.slope(fitted) + np.full(len(fitted), 1e-9)
        dispersion = float(self._weights @ errors**2 / (self._weights @ slopes))
        if dispersion < 1e-6 * float(self._weights @ (self._response - self.mean) ** 2) / self.size:
            return []
        freedom = 1 - self._penalties * (self._root**2).sum(0)
        curve = freedom[self.basis.penalties == Penalty.CURVES].sum() / sum(
            map(is_number, columns.values())
        )
        room = MOST_COLUMNS - len(self.basis) - _MOST_CODES
        for name, column in whole.items():
            codes = column.codes[self._rows] + 1
            totals = np.bincount(codes, self._weights * errors)
            spreads = np.bincount(codes, variances * slopes) * dispersion * self._unit**2
            statistic = float(np.sum(totals[spreads > 0] ** 2 / spreads[spreads > 0]))
            chance = scipy.special.chdtrc(max(np.count_nonzero(spreads) - 2 - curve, 1), statistic)
            if chance < _LACK_OF_FIT / len(whole) and room > 0:
                found.append(name)
                room -= column.size
        return found

    def predict(self, at: Settings = (), predictors: Predictors | None = None) -> Floats:
        """In every row, with the names in `at` set. It means nothing where a name is blank."""
        values = (predictors or self._predictors).coded(self.basis.names, at)
        linear = self.basis.predict(values, self.coefficients)
        return scipy.special.expit(linear) if self.logistic else linear

    @cached_property
    def fitted(self) -> Floats:
        return np.broadcast_to(self.predict(), len(self._predictors.sample))

    @cached_property
    def held_out(self) -> Floats:
        """What each row would be predicted as, had it and its cluster not been in the fit."""
        found = self.fitted.copy()
        found[self._rows] -= self._left_out
        return np.clip(found, 0, 1) if self.logistic else found

    def slope(self, predicted: Floats) -> Floats | float:
        """How fast a prediction moves with its linear predictor."""
        return predicted * (1 - predicted) if self.logistic else 1.0

    def balancing(self, totals: Floats, cautious: bool) -> Floats:
        """The coefficients of the least weights under which the columns have these `totals`, as
        nearly as the penalties ask. If `cautious`, they also balance bends that the data cannot
        rule out.
        """
        root = self._cautious_root if cautious else self._root
        found: Floats = self._unit * root.T @ (root @ totals)
        return found

    def imbalance(self, totals: Floats, coefficients: Floats) -> Floats:
        """What the weights with these coefficients leave of `totals`."""
        return totals - self._gram @ coefficients / self._unit

    def extrapolation(self, imbalance: Floats) -> Floats:
        """The error that each column's imbalance may bring, by the prior on its coefficient."""
        variances = 1 / self._penalties + _UNSEEN_IN_INTERVALS * self._undetectable
        variances[self.basis.penalties == Penalty.NONE] = 1
        spreads: Floats = np.sqrt(self._dispersion * variances)
        return imbalance * spreads

    @cached_property
    def _undetectable(self) -> Floats:
        """The standard error of each column's prior variance: bends this large go unnoticed."""
        kinds, found = self.basis.penalties, np.zeros(len(self.basis))
        for kind in np.unique(kinds[kinds > 0]):
            own = kinds == kind
            taken = self._root[:, own].T @ (self._root @ self._gram[:, own])
            information = np.sum((self._penalties[own, None] * taken) ** 2) / 2
            found[own] = min((information + 1e-12) ** -0.5, _LARGEST_BEND)
        return found

    @cached_property
    def _cautious_root(self) -> Floats:
        variances = _DOUBT / self._penalties + _UNSEEN_IN_WEIGHTS * self._undetectable
        # Many classes are balanced in full: shrunk, they would leave most of their confounding in.
        is_exact = np.isin(self.basis.penalties, [Penalty.NONE, Penalty.CLASSES])
        penalties = np.where(is_exact, _RIDGE, 1 / variances)
        penalties[0] = self._penalties[0]
        return _inverse_root(self._gram, penalties)

    def _strength(self, name: str) -> float:
        """How much of the response a variable explains alone, in a few classes or bins."""
        codes = self._predictors.coded([name])[name].codes[self._rows]
        codes = codes // 32 if isinstance(self._predictors.encoding(name), Spline) else codes
        totals = np.bincount(codes, self._weights * (self._response - self.mean))
        return float(np.sum(totals**2 / (np.bincount(codes, self._weights) + 1)))

    def _fit_linear(self) -> Floats:
        centred = self._response - self.mean
        self._curvature, self._gram = self._weights, self._gram_of(self._weights)
        weighted = self._weights * centred
        coefficients = self._penalised(self._totals(weighted), float(weighted @ centred), _UPDATES)
        coefficients[0] += self.mean
        return coefficients

    def _fit_logistic(self) -> Floats:
        """Newton's method on the main effects, then on all the columns as the penalties move."""
        main, response = self.basis.main_effects, self._response
        is_binary = bool((response * (1 - response) == 0).all())
        self._penalties[1:main] = _LOGISTIC_RIDGE if is_binary else _RIDGE
        coefficients = np.zeros(len(self.basis))
        coefficients[0] = scipy.special.logit(self.mean)
        for width, steps in ((main, 25), (len(coefficients), 8 * (len(coefficients) > main))):
            for step in range(steps):
                linear = self._linear(coefficients[:width])
                chance = np.clip(scipy.special.expit(linear), 1e-9, 1 - 1e-9)
                self._curvature = self._weights * chance * (1 - chance)
                self._gram = self._gram_of(self._curvature, width)
                errors = self._weights * (response - chance)
                totals = self._totals(errors, width) + self._gram @ coefficients[:width]
                squares = float(((errors + self._curvature * linear) ** 2 / self._curvature).sum())
                updates = (4, 2, 0)[min(step, 2)] * (width > main)
                moved = self._penalised(totals, None if is_binary else squares, updates)
                change = moved - coefficients[:width]
                moves = self._linear(change)
                coefficients[:width] += change / max(np.sqrt(np.mean(moves**2)) / 2, 1)
                if (
                    self._curvature @ moves**2
                    < 0.01 * self._curvature.sum() * (0.01, 1)[width > main]
                ):
                    break
        return coefficients

    def _penalised(self, totals: Floats, squares: float | None, updates: int) -> Floats:
        """Ridge coefficients. `squares` gives the dispersion, which is otherwise one."""
        kinds, penalties = self.basis.penalties[: len(totals)], self._penalties[: len(totals)]
        for left in range(updates * bool(kinds.any()), -1, -1):
            self._root = _inverse_root(self._gram, penalties)
            coefficients: Floats = self._root.T @ (self._root @ totals)
            if left:
                used = np.bincount(kinds, 1 - penalties * (self._root**2).sum(0))
                if squares is not None:
                    rest = squares - float(coefficients @ (totals + penalties * coefficients))
                    self._dispersion = max(rest, 1e-9 * squares) / max(self.size - used.sum(), 1)
                sizes = np.bincount(kinds, coefficients**2)
                best = self._dispersion * (used + _SCEPTICISM) / (sizes + 1e-200)
                best = np.clip(best, 0.05, 1e4 * self.size)
                penalties[kinds > 0] = best[kinds[kinds > 0]]
        return coefficients

    def _leave_out(self, sample: Sample) -> Floats:
        """How far each fitted value would fall if its unit were left out: one Newton step."""
        if not self._is_whole:
            return np.zeros(len(self._rows))
        linear = self._linear(self.coefficients)
        fitted = scipy.special.expit(linear) if self.logistic else linear
        errors, rows = self._weights * (self._response - fitted), self._rows
        whitened = self._root.astype(self._matrix.dtype) @ self._matrix
        survey = sample.survey
        if survey is None or survey.cluster is None:
            one = sample.variances[rows] / sample.counts[rows] ** 2  # a record's share of its row
            reach = np.einsum("ij,ij->j", whitened, whitened) * one
            moves = reach * errors / np.maximum(1 - reach * self._curvature, 0.2)
        else:
            moves, folds = np.zeros(len(rows)), survey.cluster[rows] % _MOST_FOLDS
            for fold in np.unique(folds):
                inside = np.flatnonzero(folds == fold)
                part = whitened[:, inside].astype(float)
                rest = np.eye(len(part)) - 0.9 * (part * self._curvature[inside]) @ part.T
                moves[inside] = np.linalg.solve(rest, part @ errors[inside]) @ part
        found: Floats = moves * self.slope(fitted)
        return found

    def _gram_of(self, weights: Floats, width: int | None = None) -> Floats:
        gram, roots = np.zeros((len(self._matrix[:width]),) * 2), np.sqrt(weights)
        for start in range(0, len(roots), _CHUNK):
            part = self._matrix[:width, start : start + _CHUNK] * roots[start : start + _CHUNK]
            gram += part @ part.T
        return gram

    def _totals(self, weights: Floats, width: int | None = None) -> Floats:
        return np.asarray(self._matrix[:width] @ weights.astype(self._matrix.dtype), float)

    def _linear(self, coefficients: Floats) -> Floats:
        matrix = self._matrix[: len(coefficients)]
        return np.asarray(coefficients.astype(matrix.dtype) @ matrix, float)


def _inverse_root(gram: Floats, penalties: Floats) -> Floats:
    """R such that R'R is the inverse of the penalised `gram`."""
    factor, _ = scipy.linalg.lapack.dpotrf(
        gram + np.diag(penalties + 1e-11 * np.diag(gram)), lower=True
    )
    root: Floats = scipy.linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return root


def _subsample(
    predictors: Predictors, names: Sequence[str], response: Floats, weights: Floats
) -> tuple[Codes, Floats]:
    """The rows to fit, and the chance that each had. Rare classes and responses are kept whole."""
    rows = np.flatnonzero(weights > 0)
    most = max(_LEAST_SUBSAMPLE, 25 * np.sqrt(len(rows)))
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
    kept = np.random.default_rng(0).random(len(rows)) < chances
    return rows[kept], np.minimum(chances[kept], 1)
