"""A query's cells on imputed tables, where its formula would leave out rows that inform it."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.findings import Findings
from recoverable.commands.estimate.regressions import Regressions
from recoverable.data.sample import Floats
from recoverable.statistics.imputation.completion import Completion
from recoverable.statistics.imputation.imputations import Draw, Imputations
from recoverable.statistics.imputation.pooling import Pooled
from recoverable.statistics.request import Request
from recoverable.statistics.scores import combined, result_of, with_imputations
from recoverable.support.progress import Progress
from recoverable.support.threads import one_thread

# The regressions' errors enter the estimate only as products, so a few tables serve to fit them.
_MOST_STACKED = 5
_MOST_STACKED_ROWS = 100_000
_ROWS_IN_ALL = 10**7  # of the tables that are analysed


class ImputedRegressions:
    """The one-step estimator: fitted on a few completed tables, and averaged over all of them.

    An `earlier` analysis of the same rows, with other cuts, lends its draws.
    """

    @one_thread()
    def __init__(
        self,
        answer: Answer,
        request: Request,
        completion: Completion,
        progress: Progress,
        earlier: "ImputedRegressions | None" = None,
    ) -> None:
        rows, self._answer, self._filled = completion.sample, answer, completion.filled
        self._imputations: Imputations
        if earlier and earlier._imputations.licence.nodes == completion.licence.nodes:
            self._imputations = earlier._imputations.recut(rows)
        else:
            seed = request.options.seed
            self._imputations = Imputations(completion.licence, rows, seed, None, progress)
            self._imputations.finish_if_huge()
        self._copies = int(np.clip(_MOST_STACKED_ROWS // len(rows), 1, _MOST_STACKED))
        draws = self._imputations.draws(self._imputations.usual_count)
        self._request = own = copy(request)
        own.model = completion.answer.model
        own.sample = self._imputations.stacked(
            draws[:: len(draws) // self._copies][: self._copies], self._filled
        )
        self.regressions = Regressions(completion.answer, own, progress)
        self._known: dict[int, tuple[Draw, Floats]] = {}  # a draw is kept, so its id stays its own
        self._pooled = self._imputations.analysed(self._pool, _ROWS_IN_ALL // len(rows))
        estimator = self.regressions.estimator
        estimator.estimates = [
            one and with_imputations(one, values)
            for one, values in zip(estimator.estimates, self._pooled.estimates.T, strict=False)
        ]

    @property
    def estimates(self) -> Floats:
        return self.regressions.estimates

    def findings(self) -> Findings:
        """Return the pooled estimates, with what was imputed."""
        found = self.regressions.findings()
        found.used = self._answer
        found.imputed = self._imputations.summary(self._pooled, self._filled)
        found.notes.insert(0, str(found.imputed))
        return found

    def _pool(self, draws: Sequence[Draw]) -> Pooled:
        """Return the pooling of the estimator's cells, and then of the differences asked for."""
        request, estimator = self._request, self.regressions.estimator
        new = [draw for draw in draws if id(draw) not in self._known]
        for start in range(0, len(new), self._copies):
            self._imputations.progress("Analysing the imputations", start, len(new))
            some = (new[start : start + self._copies] * self._copies)[: self._copies]
            stack = self._imputations.stacked(some, self._filled)
            values = estimator.on_copies(stack, self._filled)
            self._known |= {id(draw): (draw, own) for draw, own in zip(some, values, strict=True)}
        values = np.array([self._known[id(draw)][1] for draw in draws])
        cells = estimator.estimates
        pairs = [] if request.query.odds_ratio else request.pairs.tolist()
        followed = [*cells]
        for first, second in pairs:
            one, other = cells[first], cells[second]
            followed.append(combined([1, -1], [one, other]) if one and other else None)
        values = np.column_stack([values, *[values[:, i] - values[:, j] for i, j in pairs]])
        variances = [
            result_of(request.sample, with_imputations(one, np.zeros(2))).covariance.item()
            if one
            else np.inf
            for one in followed
        ]
        return Pooled(values, np.diag(variances))
