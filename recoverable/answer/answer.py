"""A verdict with its evidence, for people and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Literal, Self

from recoverable.answer.counterexample import CounterexampleView
from recoverable.answer.derivation import Step
from recoverable.answer.remedies import Remedy, remedy_text
from recoverable.answer.sentences import as_mathematics, in_notation
from recoverable.answer.shadows import shadow_notes
from recoverable.formula import printer
from recoverable.formula.shapes import Json
from recoverable.formula.walk import terms
from recoverable.kernel.claims import Claim
from recoverable.kernel.claims import Verdict as Verdict
from recoverable.kernel.saved import claim_from_json, claim_to_json
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.show import blocks as b

# "M" writes M_V=false for an observed value, and "R" writes R_V=1, as much of the literature does.
Convention = Literal["M", "R"]

_TONES = {Verdict.RECOVERABLE: b.Tone.GOOD, Verdict.NOT_RECOVERABLE: b.Tone.BAD}


@dataclass(frozen=True, repr=False)
class Answer(Claim):
    """A claim that can explain and show itself."""

    derive: Callable[[], tuple[Step, ...]] = field(default=tuple, compare=False)
    find_remedies: Callable[[], tuple[Remedy, ...]] = field(default=tuple, compare=False)

    @property
    def badge(self) -> b.Badge:
        return b.Badge(self.verdict.value, _TONES.get(self.verdict, b.Tone.UNSURE))

    @cached_property
    def derivation(self) -> tuple[Step, ...]:
        return self.derive()

    @cached_property
    def remedies(self) -> tuple[Remedy, ...]:
        """After a "no" from several sources: what, measured in which, would make it a "yes"."""
        return self.find_remedies()

    @cached_property
    def latex(self) -> str | None:
        """The query and its formula as an equation, for math mode."""
        return self.to_latex()

    def to_latex(self, convention: Convention = "M") -> str | None:
        """Return the query and its formula as an equation for math mode, or None if there is no
        formula.
        """
        if self.formula is None:
            return None
        return printer.to_latex(self.formula, self.query, responses=self.responses(convention))

    def to_text(self, convention: Convention = "M", width: float = inf) -> str | None:
        """Return the query and its formula as an equation, in lines of at most `width` columns."""
        if self.formula is None:
            return None
        responses = self.responses(convention)
        return printer.to_text(self.formula, self.query, width=width, responses=responses)

    def responses(self, convention: Convention) -> dict[str, str]:
        """Return the new name of each indicator under a convention, as the printers take it."""
        if convention not in ("M", "R"):
            raise ValueError(f'the convention must be "M" or "R", not {convention!r}')
        return printer.response_names(self.model) if convention == "R" else {}

    def section(
        self, explain: bool = False, convention: Convention = "M", earlier: Sequence[Self] = ()
    ) -> b.Section:
        """Return the verdict over its evidence. `explain` adds the derivation, and every table."""
        body = list(self.evidence(explain, convention, earlier))
        if explain and self.formula is not None:
            body += [b.Gap(), *self.steps(convention)]
        title = as_mathematics(self.query.text, self.model, self.responses(convention))
        return b.Section(title, body, self.badge)

    def evidence(
        self, in_full: bool = False, convention: Convention = "M", earlier: Sequence[Self] = ()
    ) -> Iterator[b.Block]:
        """Yield the formula or the counterexample, but not what an `earlier` answer has shown of
        it.
        """
        responses = self.responses(convention)
        if not earlier:
            yield from self.caveats()
        if self.formula is not None:
            yield b.Equation(self.formula, self.query, responses)
        elif self.counterexample is not None:
            shown = [(each.query, each.counterexample) for each in earlier if each.counterexample]
            view = CounterexampleView(self.model, self.query, self.counterexample, responses)
            yield from view.blocks(in_full, shown)
            if not any(each.counterexample for each in earlier) and not self.model.sources:
                for note in shadow_notes(self.model, self.query, self.counterexample.blame):
                    yield b.Prose(in_notation(note, self.model, responses))
            if self.remedies:
                yield b.Prose(in_notation(remedy_text(self.remedies), self.model, responses))
        if self.note:
            yield b.Prose(self.note)

    def caveats(self) -> Iterator[b.Prose]:
        """Yield a warning if nothing is missing, since a forgotten `missing` makes any query look
        easy.
        """
        if not (self.model.indicators or self.model.selection or self.model.sources):
            yield b.Prose("Nothing in this model is missing.", b.Tone.MUTED)

    def steps(self, convention: Convention = "M") -> Iterator[b.Block]:
        """Yield the derivation: how to read it, and then each rule with its fact and equation."""
        responses = self.responses(convention)

        def item(step: Step) -> b.Item:
            fact = in_notation(f": {step.fact}", self.model, responses) if step.facts else ()
            equation = b.Rewriting(
                step.before, step.after, not step.is_equation, step.where, responses
            )
            return b.Item((b.Span(step.rule, b.Tone.STRONG), *fact), [equation])

        if not self.derivation:
            yield b.Prose("The data show this as it stands.", b.Tone.MUTED)
            return
        yield b.Prose(_how_to_read(self.model, self.query, self.derivation), b.Tone.MUTED)
        items = map(item, self.derivation)
        yield b.Items(items, numbered=True, rest=", which `recoverable check --explain` prints")

    def to_dict(self, explain: bool = False) -> Json:
        """Return the answer as JSON, which `verify` can check. `explain` adds the derivation."""
        saved = claim_to_json(self)
        if explain:
            saved["derivation"] = [step.to_dict() for step in self.derivation]
        return saved

    @classmethod
    def from_dict(cls, data: object) -> Self:
        """Return the answer that `to_dict` wrote, less its derivation.

        Only `verify` says if it holds.
        """
        return cls(**vars(claim_from_json(data)))

    def __str__(self) -> str:
        reason = self.counterexample.reason if self.counterexample else self.note
        detail = self.to_text(width=100) or " ".join(
            filter(None, [reason, remedy_text(self.remedies)])
        )
        return f"{self.query.text}: {self.verdict}" + (f"\n{detail}" if detail else "")

    def __repr__(self) -> str:
        return f"<Answer {self}>"

    def _repr_html_(self) -> str:
        from recoverable.show.html import fragment

        return fragment([b.Section(self.query.text, self.evidence(True), self.badge)])

    def _repr_latex_(self) -> str | None:
        """Return the equation for a notebook that is exported through LaTeX."""
        return self.latex and f"$${self.latex}$$"


def _names_in(step: Step) -> Iterator[str]:
    for term in [*terms(step.before), *terms(step.after)]:
        yield from (event.name for event in term.head + term.given)


def _how_to_read(model: Model, query: Query, steps: Sequence[Step]) -> str:
    """Return the few words that define what these steps use."""
    whole = "the distribution whose mean is asked for" if query.mean else "the query"
    if query.is_summary:
        whole = "the distribution that the query is read from"
    words = f"Each step rewrites {whole}, or a part of it."
    if query.values:
        words += " The steps are for the values that the query names."
    if model.rules:
        words += (
            " An equation holds wherever its terms have a value. The formula is also proved"
            " where a forced value leaves a step with none."
        )
    if any(" ⟂ " in step.fact for step in steps):
        words += " The sign ⟂ is d-separation in the graph."
    if any(step.rule in ("go by cases", "use implications") for step in steps):
        words += " A statement in braces after a 1 stands for 1 where it holds, and 0 elsewhere."
    if any(step.rule == "use a source" for step in steps):
        words += " A subscript on P names the source whose distribution it is."
    if any(step.rule == "product limit" for step in steps):
        words += (
            " A censored time with a star, or under a sum, is the time and the status as recorded, "
            "and its indicator is the time of loss. The product limit is that of "
        )
        words += "Kaplan and Meier." if query.cause is None else "Aalen and Johansen."
    if any("as products of the graph's tables" in step.fact for step in steps):
        words += " A node's table is its distribution given its parents."
    if any(name.endswith("*") for step in steps for name in _names_in(step)):
        words += (
            " A proxy with no indicator beside it is the column as recorded: blank where the "
            "indicator is true, and otherwise the variable's value."
        )
    if any("district" in step.rule + step.fact for step in steps):
        words += " A district is a group of nodes that hidden causes join."
    return words
