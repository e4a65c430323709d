"""A search of a regression's residuals for the terms that it lacks.

Cheap scans shortlist curves, steps, waves and products. Score tests then choose among those one by
one, as in Friedman's (1991) adaptive splines. A term must earn twice the log of the number of its
rivals, as in the extended BIC of Chen and Chen (2008), so the regression grows with the data.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import log, pi
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Codes, Floats
from recoverable.statistics.learners.terms import (
    Arrays,
    Factor,
    Numeric,
    Predictor,
    Shape,
    Term,
)

_PRICE = 6.5  # beside that for its rivals; about one regression in ten gains a needless term
_KEPT = 4.0  # a term that was found stays while it is two standard errors from zero
_SHORTLISTED = 0.55  # of its price: a scan ignores other predictors, and so understates a score
_LONGEST_SHORTLIST = 32  # each is written out as a column, which is most of a search's time
_MOST_AT_ONCE = 8  # then the scans are stale
_MOST_MARGINS = 160  # the scan of pairs costs their square
_MOST_IN_TRIPLES = 16  # with more margins, a product of three must extend a pair that was found
_MOST_EXTENDED = 3  # factors, whose products with every curve are scanned
# About as many independent rivals as a number's overlapping curves of one shape amount to.
_KNOTS = {Shape.HINGE: 6, Shape.SIGMOID: 8, Shape.STEP: 50, Shape.PEAK: 50}
# A calendar is spread evenly, over so few standard deviations, and may hold twenty years of weeks.
# Other numbers have fewer bins, for speed. A cycle has four bins at least.
_EVEN, _CALENDAR_BINS, _WAVE_BINS = 5, 4096, 512
_OVERSAMPLING = 4  # frequencies for each cycle, to find a period closely
# A faster wave has more rivals. At these prices one regression in a hundred gains a false one.
_WAVE_PRICES = 2 * np.log(800 + 32 * np.arange(0, _CALENDAR_BINS / 4, 1 / _OVERSAMPLING))
_LEAST_BINS_FOR_WAVES = 24  # a number with fewer values is followed as well by steps


class Residuals(NamedTuple):
    """What a fit leaves in each row, on the scale of its likelihood.

    `scores` is the weight times (response - fit), and `information` the weight times the slope of
    the fit in its linear predictor. `variances` are those of the scores by the model, up to a
    factor. `copies` is how many rows repeat each person, as in stacked imputations.
    """

    scores: Floats
    information: Floats
    variances: Floats
    copies: Floats | float = 1.0


class _Candidate(NamedTuple):
    statistic: float
    price: float
    term: Term


class Search:
    """Searches for any regression on these rows, whose `values` have no NaN."""

    def __init__(self, predictors: Mapping[str, Predictor], values: Arrays) -> None:
        self.predictors, self._values = predictors, values
        self._columns: dict[Factor, Floats] = {}
        self._bins: dict[str, tuple[Codes, Codes]] = {}

    def missing_terms(
        self,
        names: Sequence[str],
        found: Sequence[Term],
        design: Floats,
        residuals: Residuals,
        ridge: Floats | float = 0.0,
    ) -> list[Term]:
        """Return terms in `names` that the fit lacks, the best first. Refit, and ask again.

        `design` has a row for each column of the fit, and `ridge` their penalties. `found` are the
        terms of earlier searches. Where names are too many to multiply, the first ones are.
        """
        scores, _, variances, copies = residuals
        dispersion = float(copies * scores @ scores) / max(float(variances.sum()), 1e-300)
        if not names or not dispersion > 0:
            return []
        numbers = [one for name in names if isinstance(one := self.predictors[name], Numeric)]
        noise, found = dispersion * variances, [term for term in found if not term.threshold]
        candidates = [
            *self._curves(numbers, found, Term(), scores, noise),
            *self._waves(numbers, scores, noise),
            *self._products(names, found, scores, noise),
        ]
        latest = dict.fromkeys(factor for term in reversed(found) for factor in term.factors)
        for factor in list(latest)[:_MOST_EXTENDED]:
            others, column = [n for n in numbers if n.name != factor.name], self._factor(factor)
            candidates += self._curves(
                others, found, Term((factor,)), scores * column, noise * column**2
            )
        candidates.sort(key=lambda one: one.price - one.statistic)
        prices = {one.term: one.price for one in candidates if one.term not in found}
        shortlist = dict(list(prices.items())[:_LONGEST_SHORTLIST])
        return self._chosen(shortlist, design, residuals, ridge) if shortlist else []

    def _curves(
        self,
        numbers: Sequence[Numeric],
        found: Sequence[Term],
        base: Term,
        scores: Floats,
        noise: Floats,
    ) -> Iterator[_Candidate]:
        """Yield each number's best curve of each shape, times `base`, by the totals in bins."""
        rivals = len(numbers) * (_MOST_EXTENDED if base.factors else 1)
        for number in numbers:
            bins, (offers, table) = self._binned(number)[0], number.curves
            totals, spreads = (np.bincount(bins, one, table.shape[1]) for one in (scores, noise))
            own = [
                f for t in found for f in t.factors if f.name == number.name and t == base.times(f)
            ]
            held = np.array([f(number.middles) for f in [number.line, *own]])
            held = np.concatenate([np.ones((1, len(totals))), held])
            table = _residualised(table, held, np.asarray(spreads, float))
            statistics = (table @ totals) ** 2 / (
                table**2 @ spreads + 1e-6 * spreads.sum() + 1e-300
            )
            shapes = set()
            for place in np.argsort(-statistics).tolist():
                if statistics[place] < _SHORTLISTED * _price(rivals):
                    break
                shape, at, width = offers[place]
                price = _price(rivals * _KNOTS.get(shape, 1))
                if shape not in shapes and statistics[place] > _SHORTLISTED * price:
                    shapes.add(shape)
                    if shape is Shape.STEP:
                        at = self._jump(number, at, scores * np.sign(table[place] @ totals))
                    term = base.times(number.factor(shape, at, width))
                    yield _Candidate(float(statistics[place]), price, term)

    def _jump(self, number: Numeric, edge: float, scores: Floats) -> float:
        """Return the place, in the bins beside `edge`, above which the scores add up to most."""
        bins, last = self._binned(number)[0], int(np.searchsorted(number.edges, edge))
        rows = np.flatnonzero((bins == last) | (bins == last + 1))
        values, place = np.unique(self._values[number.name][rows], return_inverse=True)
        if len(values) < 2:
            return edge
        cut = int(np.bincount(place, scores[rows]).cumsum()[:-1].argmin())
        return float(values[cut : cut + 2].mean())

    def _waves(
        self, numbers: Sequence[Numeric], scores: Floats, noise: Floats
    ) -> Iterator[_Candidate]:
        """Yield the highest peak of each number's periodogram."""
        total = float(noise.sum())
        for number in numbers:
            if len(number.edges) < _LEAST_BINS_FOR_WAVES:
                continue
            count = _wave_bins(number)
            totals = np.bincount(self._binned(number)[1], scores, count)
            prices = _WAVE_PRICES[: count * _OVERSAMPLING // 4]
            sizes = np.abs(np.fft.rfft(totals, count * _OVERSAMPLING)[: len(prices) + 1])
            statistics = 2 * sizes[:-1] ** 2 / total
            peak = _OVERSAMPLING + int((statistics - prices)[_OVERSAMPLING:].argmax())
            price = _price(len(numbers)) + float(prices[peak])
            if (statistic := float(statistics[peak])) > _SHORTLISTED * price:
                before, top, after = sizes[peak - 1 : peak + 2]
                shift = np.clip((before - after) / (before - 2 * top + after - 1e-300) / 2, -1, 1)
                low, high = number.limits
                width = (high - low) * _OVERSAMPLING / (2 * pi * float(peak + shift))
                middles = low + (np.arange(count) + 0.5) * (high - low) / count
                phase = float(np.angle(totals @ np.exp(1j * (middles - low) / width)))
                wave = number.factor(Shape.WAVE, low + phase * width, width)
                yield _Candidate(statistic, price, Term((wave,)))

    def _products(
        self, names: Sequence[str], found: Sequence[Term], scores: Floats, noise: Floats
    ) -> Iterator[_Candidate]:
        """Yield products of two and three factors, from among the margins and the terms found."""
        plain = [margin for name in names for margin in self.predictors[name].margins]
        earlier = [factor for term in found for factor in term.factors]
        margins = list(dict.fromkeys([*earlier, *plain]))[:_MOST_MARGINS]
        if len(names) < 2 or len(margins) < 2:
            return
        pairs = [term for term in found if len(term.factors) == 2]
        if len(plain) <= _MOST_IN_TRIPLES:
            pairs += [Term((a,)).times(b) for a, b in combinations(plain, 2) if a.name != b.name]
        right = np.array([self._factor(margin) for margin in margins])
        weighted, spreads = right * scores, right**2 * noise
        for bases in filter(None, ([Term((margin,)) for margin in margins], pairs)):
            degree = len(bases[0].factors) + 1
            left = right if degree == 2 else np.array([self.column(base) for base in bases])
            statistics = (left @ weighted.T) ** 2 / (left**2 @ spreads.T + 1e-300)
            price = _price(statistics.size / degree)
            large = np.argwhere(statistics > _SHORTLISTED * price).tolist()
            places = [(i, j) for i, j in large if margins[j].name not in bases[i].names]
            for i, j in sorted(places, key=lambda at: -statistics[at])[: 2 * _LONGEST_SHORTLIST]:
                yield _Candidate(float(statistics[i, j]), price, bases[i].times(margins[j]))

    def _chosen(
        self, prices: dict[Term, float], design: Floats, residuals: Residuals, ridge: Floats | float
    ) -> list[Term]:
        """Take terms by forward selection. A score must also pass by its own empirical variance,
        so that unequal variances and wild rows earn nothing.
        """
        scores, information, variances, copies = residuals
        terms, due = list(prices), np.array(list(prices.values()))
        columns = np.array([self.column(term) for term in terms])
        least = 1e-5 * (columns**2 @ information) + 1e-300
        columns, chosen = _residualised(columns, design, information, ridge), []
        for _ in range(_MOST_AT_ONCE):
            squares, own = columns**2, copies * scores**2
            totals, sizes = columns @ scores, squares @ information
            noise = squares @ variances * (own.sum() / variances.sum())
            is_sound = (sizes > least) & (totals**2 > due * (squares @ own))
            gains = np.where(is_sound, totals**2 / (noise + 1e-300) - due, 0)
            if gains[best := int(gains.argmax())] <= 0:
                break
            chosen += self._with_partner(terms[best])
            weighted = columns[best] * information / sizes[best]
            scores = scores - totals[best] * weighted
            columns = columns - np.outer(columns @ weighted, columns[best])
        return chosen

    def _with_partner(self, term: Term) -> list[Term]:
        """A wave comes with the one a quarter of a period later, so that its phase is fitted."""
        (first, *others), number = term.factors, self.predictors[term.factors[0].name]
        if others or first.shape is not Shape.WAVE or not isinstance(number, Numeric):
            return [term]
        later = number.factor(Shape.WAVE, first.at + first.width * pi / 2, first.width)
        return [term, Term((later,))]

    def _binned(self, number: Numeric) -> tuple[Codes, Codes]:
        """Return each row's bin by quantiles, and its bin among equally wide ones."""
        if number.name not in self._bins:
            values, (low, high) = self._values[number.name], number.limits
            count = _wave_bins(number)
            even = ((values - low) * (count / (high - low or 1))).clip(0, count - 1)
            self._bins[number.name] = np.searchsorted(number.edges, values), even.astype(np.intp)
        return self._bins[number.name]

    def _factor(self, factor: Factor) -> Floats:
        if factor not in self._columns:
            self._columns[factor] = factor(self._values[factor.name])
        return self._columns[factor]

    def column(self, term: Term) -> Floats:
        """Return the values of a term that has no threshold."""
        found = self._factor(term.factors[0])
        for factor in term.factors[1:]:
            found = found * self._factor(factor)
        return found


def needless(
    coefficients: Floats, covariance: Floats, first: int, least: float = _KEPT
) -> list[int]:
    """Return the places, from `first` on, of the terms that later ones have made needless.

    This is backward elimination by Wald tests, with no refit. A term's statistic must be above
    `least`.
    """
    coefficients, covariance = coefficients[first:], covariance[first:, first:]
    left, dropped = np.ones(len(coefficients), bool), []
    while left.any():
        statistics = np.where(
            left, coefficients**2 / (np.abs(covariance.diagonal()) + 1e-300), np.inf
        )
        if statistics[worst := int(statistics.argmin())] > least:
            break
        slopes = covariance[worst] / covariance[worst, worst]
        coefficients = coefficients - slopes * coefficients[worst]
        covariance = covariance - np.outer(slopes, covariance[worst])
        left[worst] = False
        dropped.append(first + worst)
    return dropped


def _wave_bins(number: Numeric) -> int:
    low, high = number.limits
    return _CALENDAR_BINS if high - low < _EVEN * number.spread else _WAVE_BINS


def _price(rivals: float) -> float:
    return _PRICE + 2 * log(max(rivals, 1))


def _residualised(
    columns: Floats, held: Floats, weights: Floats, ridge: Floats | float = 0.0
) -> Floats:
    """Return the rows of `columns`, less their weighted regressions on the rows of `held`."""
    weighted = held * weights
    gram = weighted @ held.T
    gram.flat[:: len(gram) + 1] += ridge + 1e-9 * gram.diagonal() + 1e-12 * gram[0, 0] + 1e-300
    found: Floats = columns - np.linalg.solve(gram, weighted @ columns.T).T @ held
    return found
