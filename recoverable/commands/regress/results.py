"""A regression's coefficients, as JSON, a DataFrame and blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from math import exp, floor, isnan, log10
from typing import Any, Self

import pandas as pd

from recoverable.answer.answer import Verdict
from recoverable.commands.regress.glm import Family
from recoverable.commands.regress.method import Method, Plan
from recoverable.model.names import listed
from recoverable.show import blocks as b
from recoverable.show.folding import folded_if_long
from recoverable.show.rounding import interval_title, p_value_text
from recoverable.statistics.imputation.pooling import Imputed
from recoverable.statistics.result import Result

_RATIOS = {Family.LOGISTIC: "odds ratio", Family.POISSON: "rate ratio", Family.COX: "hazard ratio"}
_LARGEST_LOG = 20
_REFUSALS = {
    Verdict.RECOVERABLE: "whose formula these data cannot serve",
    Verdict.NOT_RECOVERABLE: "which the data cannot give; try `recoverable sensitivity`",
    Verdict.UNDECIDED: "for which no formula was found",
}
_IF_TRUE = (
    "The coefficients are right if the regression has the right form: if it does not, the best "
    "fit depends on the law of the predictors, which is that of the rows that show them."
)


@dataclass(frozen=True)
class Coefficient:
    """On the scale of the linear predictor."""

    term: str
    estimate: float | None = None
    interval: b.Interval | None = None
    standard_error: float | None = None
    p_value: float | None = None
    complete_rows: float | None = None

    @classmethod
    def all_of(cls, terms: Sequence[str], result: Result, level: float) -> list[Self]:
        """Return one for each term. The result may have further estimates after those."""
        numbers = (
            result.estimates,
            result.intervals(level),
            result.standard_errors,
            result.p_values(),
        )
        return [
            cls(term, value, (low, high), error, None if isnan(p_value) else p_value)
            for term, value, (low, high), error, p_value in zip(
                terms, *[one.tolist() for one in numbers], strict=False
            )
        ]


@dataclass(frozen=True)
class Coefficients:
    """`notes` say what the weights are like or why nothing was imputed, and `reading` how the table
    was read.
    """

    formula: str
    family: Family
    outcome: str
    plan: Plan
    terms: Sequence[Coefficient]
    rows: float
    rows_complete: float
    level: float
    imputed: Imputed | None
    notes: Sequence[str]
    reading: Sequence[str]

    @property
    def verdict(self) -> Verdict:
        return self.plan.answer.verdict if self.plan.answer else Verdict.RECOVERABLE

    def to_dict(self) -> dict[str, Any]:
        """Return the coefficients as the command's JSON."""
        return {
            "formula": self.formula,
            "family": self.family.value,
            "outcome": self.outcome,
            "query": self.plan.answer and self.plan.answer.query.text,
            "verdict": self.verdict.value,
            "method": self.plan.method and self.plan.method.value,
            "terms": list(map(asdict, self.terms)),
            "level": self.level,
            "imputed": self.imputed and asdict(self.imputed),
            "rows": self.rows,
            "rows_complete": self.rows_complete,
            "notes": [*self.reading, *self._notes()],
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each term, with the JSON's other keys in `attrs`."""
        frame = pd.DataFrame(
            [
                (
                    t.estimate,
                    *(t.interval or (None, None)),
                    t.standard_error,
                    t.p_value,
                    t.complete_rows,
                )
                for t in self.terms
            ],
            pd.Index([term.term for term in self.terms], name="term"),
            ["estimate", "low", "high", "standard_error", "p_value", "complete_rows"],
            float,
        )
        frame.attrs = {key: value for key, value in self.to_dict().items() if key != "terms"}
        return frame

    @property
    def ratio(self) -> str | None:
        """What a coefficient is the logarithm of, if anything."""
        return _RATIOS.get(self.family)

    @property
    def badge(self) -> b.Badge:
        answer = self.plan.answer
        return answer.badge if answer else b.Badge(self.verdict.value, b.Tone.GOOD)

    def section(self) -> b.Section:
        """Return the verdict over the table of coefficients, and the evidence."""
        return b.Section(self.formula, [*self.blocks(), *self._evidence()], self.badge)

    def blocks(self) -> Iterator[b.Block]:
        """Yield the table of coefficients and the notes."""
        if (method := self.plan.method) is None:
            yield from map(b.Prose, self._notes())
            return
        yield b.Prose(f"{self.family.capitalize()} regression of {self.outcome}: {method}.")
        ratio, interval = self.ratio, interval_title(self.level)
        titles = ["term", "estimate", interval, *([ratio, interval] if ratio else []), "p"]
        is_corrected = self.plan.reweighting or self.imputed
        if is_corrected and any(term.complete_rows is not None for term in self.terms):
            titles.append("complete rows")
        rows = [_cells(term, bool(ratio))[: len(titles)] for term in self.terms]
        yield b.Table(titles, rows, right=range(1, len(titles)))
        yield b.Prose(
            f"From {self.rows:,.0f} rows; {self.rows_complete:,.0f} are complete.", b.Tone.MUTED
        )
        yield from (b.Prose(note, b.Tone.MUTED) for note in self._notes())

    def _evidence(self) -> Iterator[b.Block]:
        answer = self.plan.answer
        for block in answer.evidence() if answer and not self.imputed else ():
            if answer and isinstance(block, b.Equation):
                yield folded_if_long(block, f'recoverable check -q "{answer.query.text}"')
            else:
                yield block

    def _notes(self) -> Iterator[str]:
        method, answer, _, no_weights, distorted = self.plan
        if no_weights and no_weights.why:
            yield f"Weights cannot be used: {no_weights.why}."
        if method is None and answer and not answer.model.censored:  # then the notes say why
            why = _REFUSALS[answer.verdict]
            yield f"No coefficient is given: the regression rests on {answer.query.text}, {why}."
        if self.imputed:
            yield str(self.imputed)
        yield from self.notes
        if method is Method.ODDS_RATIOS:
            terms = f", and the terms in {listed(distorted)} alone" if distorted else ""
            yield f"Leaving out rows distorts the intercept{terms}, so there is no estimate there."
        if method not in (None, Method.ALL_ROWS, Method.IMPUTATION, Method.WEIGHTING):
            yield _IF_TRUE


def has_ratio(term: str, interval: b.Interval) -> bool:
    """Say whether a coefficient's exponential is worth printing."""
    return term != "Intercept" and max(map(abs, interval)) <= _LARGEST_LOG


def _cells(term: Coefficient, with_ratio: bool) -> list[str]:
    if term.estimate is None or term.interval is None:
        return [term.term, *["-"] * 6]
    numbers = [term.estimate, *term.interval]
    estimate, low, high, naive = _rounded([*numbers, term.complete_rows or 0])
    cells = [term.term, estimate, f"{low} to {high}"]
    if with_ratio and not has_ratio(term.term, term.interval):
        cells += ["", ""]
    elif with_ratio:
        estimate, low, high = _rounded(list(map(exp, numbers)))
        cells += [estimate, f"{low} to {high}"]
    p = term.p_value
    return [*cells, "-" if p is None else p_value_text(p), naive]


def _rounded(numbers: Sequence[float]) -> list[str]:
    """To three digits of the width of the interval, whose ends are the second and third."""
    digits = min(max(2 - floor(log10(numbers[2] - numbers[1] or 1)), 0), 12)
    return [f"{number:z.{digits}f}" for number in numbers]
