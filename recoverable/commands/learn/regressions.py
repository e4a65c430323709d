"""Scores of parent sets in a table that has numbers, which are not cut into classes.

A number is regressed on its parents by least squares, and a class by logistic regressions. Both are
scored by BIC. A family of classes alone keeps its table, and its Bayesian Dirichlet score.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from math import log, prod

import numpy as np
import scipy

from recoverable.commands.learn.constraints import Parents
from recoverable.commands.learn.priors import Scoring, bde, edge_penalty
from recoverable.data.networks.network import MOST_TABLE_CELLS, cell_numbers
from recoverable.data.sample import MISSING, Codes, Column, Floats, Mask
from recoverable.statistics.learners.links import Link
from recoverable.statistics.learners.ridge import Penalty, RidgeFit, Training

_KNOTS = (-1.0, 0.0, 1.0)  # in normal scores; with a square, they follow a step or a U
_MOST_STAGES = 5  # a child's rarer classes are told apart by their shares alone, for speed
_MOST_JOINT_CLASSES = 16  # parents with more have main effects only
_ROWS_A_COEFFICIENT = 3  # with fewer, BIC rewards a fit that merely interpolates
_PROMISING = 7.0  # a chi-square; an edge needs about twice that, but the screen understates it
_MOST_SCORED = 6  # additions to one set, each of which costs several fits


class RegressionScores:
    """It serves as `ParentScores` does. A column that has an `uncut` one is taken for that number.

    A number enters by its normal scores, so that skew and outliers have no say.
    """

    def __init__(self, scoring: Scoring) -> None:
        self.sample, self._scoring = scoring.sample, scoring
        self._names, self._columns = list(self.sample.columns), list(self.sample.columns.values())
        self._blocks = [_block(column, self.sample.counts) for column in self._columns]
        self._all = np.concatenate(self._blocks).astype(np.float32)
        self._starts = np.cumsum([0, *map(len, self._blocks)])
        self._partly = {n for n, c in enumerate(self._columns) if c.codes.min() == MISSING}
        self.of, self.extended = cache(self._of), cache(self._extended)
        self._evidence, self._is_curved = cache(self._marginal), cache(self._needs_curve)

    def seen(self, nodes: Sequence[int]) -> Mask:
        """Return which rows show all these nodes."""
        return self.sample.seen(self._names[node] for node in nodes)

    def gain(self, child: int, parents: Parents, added: int) -> float:
        """Return the log Bayes factor for one more parent, on the rows that show them all."""
        shown = frozenset({child, *parents, added} & self._partly)
        larger = self._evidence(child, tuple(sorted((*parents, added))), shown)
        return larger - self._evidence(child, parents, shown) if larger > -np.inf else larger

    def p_value(self, child: int, parents: Parents, added: int, weights: Floats) -> float:
        """Return that of the likelihood-ratio test of one more parent; NaN if rows are too few."""
        (larger, more), (smaller, fewer) = (
            self._likelihood(child, one, weights, self._curved(child, one))
            for one in ((*parents, added), parents)
        )
        if larger == -np.inf or more <= fewer:
            return np.nan
        return float(scipy.special.chdtrc(more - fewer, max(2 * (larger - smaller), 0)))

    def chances(self, indicator: int, causes: Parents) -> Floats:
        """Return the propensity score of being seen, which is 1 where a cause is not seen."""
        rows, found = self.seen(causes), np.ones(len(self.sample))
        is_seen = self._columns[indicator].codes[rows] == 0
        if is_seen.any() and not is_seen.all():
            design = self._design(causes, rows, self._curved(indicator, causes))
            found[rows] = _fit(design, is_seen * 1.0, self.sample.counts[rows], Link.LOGIT).fitted
        return found

    def _of(self, child: int, parents: Parents) -> float:
        found = []
        for added in parents:
            others = tuple([node for node in parents if node != added])
            share = float(np.average(self.seen([child, *parents]), weights=self.sample.counts))
            gain = self.gain(child, others, added) - edge_penalty(len(self._names))
            found.append(self.of(child, others) + gain / (share or 1))
        return min(found, default=0.0)

    def _extended(self, child: int, parents: Parents) -> Floats:
        """Only the nodes that go with the residuals of a linear fit are scored."""
        found, rows = np.full(len(self._names), -np.inf), self.seen([child, *parents])
        roots = np.sqrt(self.sample.counts[rows]).astype(np.float32)
        design = (self._design(parents, rows, parents) * roots).astype(np.float32)
        columns = self._all[:, rows] * roots
        columns -= columns @ design.T @ np.linalg.pinv(design @ design.T, hermitian=True) @ design
        own = columns[self._starts[child] : self._starts[child + 1]]
        own = own[:1] if self._columns[child].uncut else own
        each = (columns @ own.T) ** 2 / (columns**2 / (roots**2) @ (own**2).T + 1e-6)
        starts = self._starts[:-1]
        statistics = np.maximum(
            np.maximum.reduceat(each.max(axis=1), starts),
            np.add.reduceat((each - 1).sum(axis=1), starts),
        )
        statistics[[child, *parents]] = 0
        for node in np.argsort(-statistics)[:_MOST_SCORED].tolist():
            if statistics[node] > _PROMISING:
                found[node] = self.of(child, tuple(sorted((*parents, node))))
        return found

    def _marginal(self, child: int, parents: Parents, shown: frozenset[int]) -> float:
        """Return the log marginal likelihood of the child's values, where `shown` are seen."""
        weights = self.sample.counts * self.seen(list(shown))
        family, rows = (*parents, child), weights > 0
        if any(self._columns[node].uncut for node in family):
            return self._bic(child, parents, weights, self._curved(child, parents))
        if prod(shape := [self._columns[node].size for node in family]) > MOST_TABLE_CELLS:
            return -np.inf
        cells = cell_numbers([self._columns[node].codes[rows] for node in family], shape)
        counts = np.bincount(cells, weights[rows], prod(shape)).astype(float).reshape(shape)
        return bde(counts, self._scoring.prior([self._names[node] for node in family]))

    def _curved(self, child: int, parents: Parents) -> Parents:
        return tuple([n for n in parents if self._columns[n].uncut and self._is_curved(child, n)])

    def _needs_curve(self, child: int, parent: int) -> bool:
        """This is settled once for a pair, so that the regressions of one child are nested."""
        weights = self.sample.counts * self.seen([child, parent])
        straight, curved = (self._bic(child, (parent,), weights, one) for one in ((), (parent,)))
        return curved > straight

    def _bic(self, child: int, parents: Parents, weights: Floats, curved: Parents) -> float:
        likelihood, coefficients = self._likelihood(child, parents, weights, curved)
        return likelihood - coefficients * log(weights.sum() + 1) / 2

    def _likelihood(
        self, child: int, parents: Parents, weights: Floats, curved: Parents
    ) -> tuple[float, int]:
        """Return the greatest log likelihood, and the number of coefficients."""
        rows, found, coefficients = weights > 0, 0.0, 0
        design, weights = self._design(parents, rows, curved), weights[rows]
        if (size := float(weights.sum())) < _ROWS_A_COEFFICIENT * len(design):
            return -np.inf, 0
        if self._columns[child].uncut:
            response = self._blocks[child][0, rows]
            errors = response - _fit(design, response, weights, Link.IDENTITY).fitted
            return -size * log(weights @ errors**2 / size + 1e-9) / 2, len(design)
        for stage, (is_left, event) in enumerate(_stages(self._columns[child].codes[rows])):
            own = design[: None if stage < _MOST_STAGES else 1, is_left]
            linear = _fit(own, event, weights[is_left], Link.LOGIT).linear
            found += float(weights[is_left] @ (event * linear - np.logaddexp(0, linear)))
            coefficients += len(own)
        return found, coefficients

    def _design(self, parents: Parents, rows: Mask, curved: Parents) -> Floats:
        classes = [node for node in parents if not self._columns[node].uncut]
        shape = [self._columns[node].size for node in classes]
        blocks = [np.ones((1, rows.sum()))]
        if len(classes) > 1 and prod(shape) <= _MOST_JOINT_CLASSES:
            cells = cell_numbers([self._columns[node].codes[rows] for node in classes], shape)
            blocks.append(1.0 * (np.unique(cells)[1:, None] == cells))
        else:
            blocks += [self._blocks[node][:, rows] for node in classes]
        blocks += [
            self._blocks[node][: None if node in curved else 1, rows]
            for node in parents
            if node not in classes
        ]
        return np.concatenate(blocks)


def _block(column: Column, counts: Floats) -> Floats:
    """Return a node's columns, centred, and zero where it is blank. A number's line is first."""
    seen = column.codes != MISSING
    if column.uncut:
        _, place = np.unique(column.uncut.values[seen], return_inverse=True)
        shares = np.bincount(place, counts[seen]) / counts[seen].sum()
        scores = scipy.special.ndtri(shares.cumsum() - shares / 2)[place]
        own = np.array([scores, scores**2, *[np.abs(scores - knot) for knot in _KNOTS]])
    else:
        own = 1.0 * (np.arange(1, column.size)[:, None] == column.codes[seen])
    found = np.zeros((len(own), len(seen)))
    found[:, seen] = own - np.average(own, 1, counts[seen], keepdims=True)
    return found


def _stages(codes: Codes) -> Iterator[tuple[Mask, Floats]]:
    """Yield the rows and events of the continuation-ratio logits, the commonest class first."""
    counts, is_left = np.bincount(codes), np.ones(len(codes), bool)
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts) - 1]:
        yield is_left, 1.0 * (codes[is_left] == code)
        is_left = is_left & (codes != code)


def _fit(design: Floats, response: Floats, weights: Floats, link: Link) -> RidgeFit:
    rows = Training(response, weights, weights, 1 / weights, None)
    return RidgeFit(design, np.full(len(design), Penalty.NONE), link, rows)
