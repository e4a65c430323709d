"""Likely values of what a row does not show.

Every row gets the same few quantiles, and no random draw, so equal rows may be merged.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from recoverable.commands.regress.controls import Guess
from recoverable.data.sample import MISSING, Codes, Column, Floats
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.learners.regression import PenalisedFit
from recoverable.statistics.one_step.values import Values

_MOST_CLASSES = 6


class _GuessModel(NamedTuple):
    """A number's regression with its residuals in order, or a regression for each class."""

    inputs: tuple[str, ...]
    smooths: Sequence[PenalisedFit]
    residuals: Floats | None = None
    classes: Codes | None = None


class Guesser:
    """Gives each row `draws` guesses. Those for the `snapped` names are values that were seen."""

    def __init__(
        self, values: Values, indicator_of: Mapping[str, str], draws: int, snapped: Collection[str]
    ) -> None:
        self._values, self._indicator_of, self._snapped = values, indicator_of, snapped
        self.draws, self._fit = draws, cache(self._fitted)

    def filled(
        self, guesses: Sequence[Guess], rows: Codes, names: Collection[str]
    ) -> dict[str, Column]:
        """The columns `names`, with `rows` repeated for each draw."""
        sample, predictors = self._values.sample, self._values.predictors
        repeated, changed = np.tile(rows, self.draws), dict[str, Column]()

        def column(name: str) -> Column:
            return changed.get(name) or sample.columns[name].take(repeated)

        for guess, shares in zip(guesses, _shares(self.draws, len(guesses)), strict=True):
            own, fit = column(guess.name), self._fit(*guess[:3])
            places = np.flatnonzero((own.codes == MISSING) | guess.even_if_seen)
            if not len(places):
                continue
            origins = repeated[places]
            if changed.keys().isdisjoint(fit.inputs):
                means = [smooth.held_out[origins] for smooth in fit.smooths]
            else:
                at = predictors.with_columns({n: column(n).take(places) for n in fit.inputs})
                means = [
                    smooth.predict((), at) + smooth.held_out[origins] - smooth.fitted[origins]
                    for smooth in fit.smooths
                ]
            draw = places // len(rows)
            if fit.residuals is not None:
                numbers = means[0] + _deviations(fit.residuals, shares)[draw]
                changed[guess.name] = self._with_numbers(guess.name, own, places, numbers)
            elif fit.classes is not None:
                below = np.cumsum(np.clip(means, 0, 1), axis=0) if means else np.zeros((0, 1))
                codes = (own.uncut or own).codes.copy()
                codes[places] = fit.classes[(below < shares[draw]).sum(axis=0)]
                changed[guess.name] = self._with_codes(guess.name, own, codes)
        return {name: column(name) for name in names}

    def _fitted(self, name: str, known: tuple[str, ...], may_be: tuple[str, ...]) -> _GuessModel:
        values, column = self._values, self._values.predictors.column(name)
        inputs = (*known, *may_be, *dict.fromkeys(self._indicator_of[n] for n in may_be))
        rows = values.sample.seen([name, *known]).astype(float)

        def smooth(response: Floats, logistic: bool) -> PenalisedFit:
            return values.fits.auxiliary(values.predictors, inputs, response, rows, logistic)

        if is_number(column):
            fit = smooth(np.nan_to_num(column.values), False)
            return _GuessModel(inputs, [fit], np.sort((column.values - fit.held_out)[rows > 0]))
        counts = np.bincount(column.codes + 1, rows * values.sample.cases, column.size + 1)[1:]
        common = np.argsort(-counts, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(counts))]
        smooths = [smooth((column.codes == code) * 1.0, True) for code in common[1:]]
        return _GuessModel(inputs, smooths, classes=np.roll(common, -1))

    def _with_numbers(self, name: str, own: Column, places: Codes, numbers: Floats) -> Column:
        whole = own.uncut or own
        assert whole.numbers is not None
        if own.uncut or name in self._snapped:
            order = np.argsort(whole.numbers)
            in_order, codes = whole.numbers[order], whole.codes.copy()
            codes[places] = order[np.searchsorted((in_order[1:] + in_order[:-1]) / 2, numbers)]
            return self._with_codes(name, own, codes)
        filled = own.values
        filled[places] = numbers
        return replace(own, codes=np.arange(len(filled)), numbers=filled)

    def _with_codes(self, name: str, own: Column, codes: Codes) -> Column:
        """`codes` are those of the column before any cut."""
        original = self._values.sample.columns[name]
        if not own.uncut or not original.uncut:
            return replace(own, codes=codes)
        classes = np.zeros(own.uncut.size + 1, own.codes.dtype)
        classes[original.uncut.codes] = original.codes
        return replace(own, codes=classes[codes], uncut=replace(own.uncut, codes=codes))


def _shares(draws: int, variables: int) -> Floats:
    """Evenly spaced points of (0, 1) for each variable, in orders that are nearly uncorrelated."""
    noise = np.random.default_rng(0).normal(size=(draws, draws - 1))
    orthogonal = np.linalg.qr(noise - noise.mean(axis=0))[0].T
    ranks = orthogonal.argsort(axis=1).argsort(axis=1)
    found: Floats = (ranks[np.arange(variables) % len(ranks)] + 0.5) / draws
    return found


def _deviations(residuals: Floats, shares: Floats) -> Floats:
    """Quantiles of the sorted `residuals`, moved to mean zero and to their whole spread."""
    found = residuals[(shares * len(residuals)).astype(int)]
    scaled: Floats = (found - found.mean()) * residuals.std() / (found.std() or 1)
    return scaled
