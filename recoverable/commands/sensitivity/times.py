"""A risk or a restricted mean of a censored time, as the blanks of its covariates depart."""

from dataclasses import replace

from recoverable.answer.answer import Answer
from recoverable.commands.estimate.summaries import summarise
from recoverable.commands.estimate.time_question import TimeQuestion
from recoverable.commands.estimate.times import Survival
from recoverable.commands.sensitivity.estimand import Estimand, arms_of, chosen_cells
from recoverable.data.sample import Sample
from recoverable.decide import check
from recoverable.model.mgraph import Model
from recoverable.model.names import quote
from recoverable.model.query import Query
from recoverable.statistics.imputation.departures import Departure
from recoverable.statistics.request import Options, usual_contrast
from recoverable.statistics.scores import LinearEstimate, combined
from recoverable.statistics.survival.roles import Adjustments
from recoverable.support.errors import DataError
from recoverable.support.progress import Progress


class TimeEstimand(Estimand):
    """`answer` is about the time as recorded, which is what imputations need. `verdict` is that of
    the query itself, in the censored `model`.
    """

    def __init__(
        self,
        answer: Answer,
        model: Model,
        query: Query,
        sample: Sample,
        options: Options,
        departure: Departure,
        progress: Progress,
    ) -> None:
        options = replace(options, contrast=options.contrast or usual_contrast(query, sample))
        self.answer, self.verdict = answer, check(model, query, options.timeout)
        question = TimeQuestion(model, query, sample, options)
        events = float(sample.cases @ question.follow_up.has_cause)
        roles = Adjustments(model, query).best(sample, events)
        if not roles or not question.has_classes or model.selection:
            raise DataError(
                f"{query.text} is no adjustment for baseline covariates, so none can depart\n"
                "  help: `recoverable estimate` gives its number, or bounds"
            )
        self._roles, self._options = roles, replace(options, terms="regression")
        request, found = question.request, summarise(model, query, sample, options, progress)
        self._signs = chosen_cells(request, departure)
        self.cells = tuple([request.labels[place] for place in self._signs])
        if request.contrast:
            contrast = found.contrasts[request.pairs.tolist().index([*self._signs])]
            value, ends, (name, *codes) = contrast.difference, contrast.interval, request.contrast
            self.label = f"{query.text}, {quote(name)}={' minus '.join(contrast.values)}"
            self.arms = arms_of(name, codes, sample)
            self.limits = -question.limits[1], question.limits[1]
        else:
            (row,) = [found.rows[place] for place in self._signs]
            value, ends, self.label = row.estimate, row.interval, query.text
            self.null, self.limits = None, question.limits
        if value is None or ends is None:
            raise DataError(f"{query.text} has no estimate to depart from; `estimate` says why")
        self.value, self.interval = value, ends
        self.imputed = found.imputed.variables if found.imputed else ()
        self.reads = None if found.imputed else roles.events

    def on(self, model: Model, tables: Sample) -> LinearEstimate | None:
        """Return the estimate from main effects, as a choice of terms would make a curve jump."""
        if not tables.seen(self._roles.events).all():
            return None
        question = TimeQuestion(self.verdict.model, self.verdict.query, tables, self._options)
        cells = Survival(self.verdict, question, self._roles).cells()
        chosen = [cell for place in self._signs if (cell := cells[place])]
        return combined(self._signs.values(), chosen) if len(chosen) == len(self._signs) else None
