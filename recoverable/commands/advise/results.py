"""What `advise` says about one query."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any

from sympy import Expr

from recoverable.answer.answer import Answer, Verdict
from recoverable.answer.shadows import shadow_notes
from recoverable.commands.advise.absent import Assumption, assumption_blocks, timeline_note
from recoverable.commands.facts.timelines import unjoined
from recoverable.formula.printer import to_text
from recoverable.kernel.worlds import World
from recoverable.show import terminal
from recoverable.show.blocks import (
    Badge,
    Block,
    Equation,
    Gap,
    Item,
    Items,
    Prose,
    Section,
    Span,
    Text,
    Tone,
)
from recoverable.show.folding import folded_if_long, is_short

_MEANINGS = {
    "complete cases": "the rows with no blank at all",
    "available cases": "for each probability, the rows that show its variables",
    "multiple imputation": "or maximum likelihood, assuming MAR, on all the variables",
    "weighting": "by the inverse chance of being seen, given what is observed",
    "Kaplan-Meier": "a curve for each group, from the rows that show it",
    "Cox's model": "on the rows that show its variables",
}
_TONES = {"valid": Tone.GOOD, "not valid": Tone.BAD, "not known": Tone.UNSURE}
_BOUNDS = "`estimate` gives bounds: the range of answers that the graph and your data allow."
_SENSITIVITY = "`sensitivity` shows how the estimate moves if the missing differ from the seen."
_SLIGHT_BIAS = 0.01  # one percentage point, as the variables of a toy model have two levels


class Validity(StrEnum):
    VALID = "valid"
    NOT_VALID = "not valid"
    NOT_KNOWN = "not known"


@dataclass(frozen=True)
class Bias:
    """A model of the graph in which a method tends to `estimate`, while `quantity` is `truth`.

    The nodes of `world` are binary. Every other node is a fair coin that depends on nothing,
    but one that stands in a `=>` is true only where it is forced.
    """

    quantity: str
    truth: float
    estimate: float
    edges: tuple[str, ...]
    world: World

    @property
    def size(self) -> float:
        return abs(self.estimate - self.truth)

    @property
    def is_slight(self) -> bool:
        return self.size < _SLIGHT_BIAS

    @property
    def size_text(self) -> str:
        """The size to one digit, with no exponent."""
        return format(Decimal(f"{self.size:.1g}"), "f")

    def to_dict(self) -> dict[str, Any]:
        """Return the bias and its model as JSON."""
        world = {
            node: {"parents": list(parents), "rows": [list(map(str, row)) for row in rows]}
            for node, (parents, rows) in self.world.items()
        }
        return {**vars(self), "size": self.size, "edges": list(self.edges), "world": world}


@dataclass(frozen=True)
class Assessment:
    """Whether one method is valid, and why. `reason` is whole sentences that say all of it.

    `include` names the variables that imputation or weighting must be given. Where
    it is not valid with all the model's variables, it may still be valid with just those.
    """

    method: str
    validity: Validity
    reason: str
    include: tuple[str, ...] | None = None
    path: str | None = None
    bias: Bias | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the evidence as JSON."""
        return {
            "reason": self.reason,
            "include": None if self.include is None else list(self.include),
            "path": self.path,
            "bias": self.bias and self.bias.to_dict(),
        }

    def item(self) -> Item:
        """Return the method, its validity and the reason, as an item of a list."""
        meaning = Span(f" ({_MEANINGS[self.method]}): ", Tone.MUTED)
        badge, bias = Badge(self.validity, _TONES[self.validity]), self.bias
        slight = [f" (slight bias found: {bias.size_text})"] if bias and bias.is_slight else []
        heading: Text = Span(self.method, Tone.STRONG), meaning, badge, *slight
        return Item(heading, [Prose(self.reason)])


class RepairKind(StrEnum):
    ASSUME = "assume away"
    MEASURE = "measure"
    POPULATION = "population table"
    ASK = "ask instead"


@dataclass(frozen=True)
class Repair:
    """A change of the edges, the data or the query that `check` finds recoverable.

    `items` are the edges, the variables or the one query; `answer` is for the changed problem.
    """

    kind: RepairKind
    items: tuple[str, ...]
    text: str
    answer: Answer

    def to_dict(self) -> dict[str, Any]:
        """Return the repair, with its answer, as JSON."""
        return {
            "kind": str(self.kind),
            "items": list(self.items),
            "text": self.text,
            "answer": self.answer.to_dict(),
        }

    def item(self) -> Item:
        """Return the repair as an item of a list, with its formula if that is short and telling."""
        answer = self.answer
        is_telling = "*" in (answer.to_text() or "") or answer.query.do or answer.model.selection
        shown = [Equation(answer.formula, answer.query)] if answer.formula and is_telling else []
        return Item(self.text, [one for one in shown if is_short(one)])


@dataclass(frozen=True, repr=False)
class Advice:
    """`notes` say what was not examined, when the graph is too large to examine everything.

    For a causal query, `analysis` is its formula without blanks, to which the methods are applied.
    """

    answer: Answer
    assessments: tuple[Assessment, ...]
    repairs: tuple[Repair, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    notes: tuple[str, ...] = ()
    analysis: Expr | None = None

    @property
    def verdict(self) -> Verdict:
        return self.answer.verdict

    @property
    def methods(self) -> dict[str, Validity]:
        return {each.method: each.validity for each in self.assessments}

    def to_dict(self) -> dict[str, Any]:
        """Return the advice as the command's JSON."""
        recoverable = self.verdict == Verdict.RECOVERABLE
        return {
            "query": self.answer.query.text,
            "verdict": str(self.verdict),
            "methods": {method: str(validity) for method, validity in self.methods.items()},
            "analysis": self.analysis and to_text(self.analysis, self.answer.query),
            "evidence": {each.method: each.to_dict() for each in self.assessments},
            "repairs": None if recoverable else [repair.to_dict() for repair in self.repairs],
            "assumptions": [each.to_dict() for each in self.assumptions] if recoverable else None,
            "unjoined": list(map(list, unjoined(self.answer.model))),
            "notes": list(self.notes),
        }

    def blocks(self) -> Iterator[Block]:
        """Yield the advice as blocks, for a place that has given the verdict."""
        yield Section("Methods", self._methods())
        if self.answer.formula is None:
            repairs = Items(repair.item() for repair in self.repairs)
            yield Section("Repairs", [repairs if self.repairs else Prose("No repair was found.")])
        else:
            blocks = assumption_blocks(self.answer.model, self.assumptions)
            yield Section("Assumptions to defend", blocks)
        yield from (Prose(note, Tone.MUTED) for note in self.notes)

    def blocks_with_verdict(self) -> Iterator[Block]:
        """Yield the verdict and then the advice, as the command prints them."""
        answer = self.answer
        why = Prose(answer.counterexample.reason if answer.counterexample else answer.note)
        formula = answer.formula
        evidence = why if formula is None else folded_if_long(Equation(formula, answer.query))
        yield Section(answer.query.text, [evidence], answer.badge)
        yield from self.blocks()
        if self.verdict == Verdict.NOT_RECOVERABLE:
            yield Section("With the graph as it is", [Items(self._ways_on())])
        if pairs := list(unjoined(answer.model)):
            yield from (Gap(), timeline_note(pairs))

    def __repr__(self) -> str:
        return terminal.to_text(self.blocks_with_verdict())

    def _repr_html_(self) -> str:
        from recoverable.show.html import fragment

        return fragment(self.blocks_with_verdict())

    def _methods(self) -> Iterator[Block]:
        yield Items(each.item() for each in self.assessments)
        if self.analysis is not None:
            yield Gap()
            yield Prose(
                "Each is judged as a way to compute what data without blanks would call for:"
            )
            yield folded_if_long(Equation(self.analysis, self.answer.query), "--format json")

    def _ways_on(self) -> Iterator[str]:
        """Yield the commands that still help.

        A sensitivity analysis is no help with confounding or selection.
        """
        query = self.answer.query
        yield _BOUNDS + " A measurement needs its --range." * (
            query.mean and query.of[0] not in self.answer.model.censored
        )
        blame = self.answer.counterexample.blame if self.answer.counterexample else ()
        yield from shadow_notes(self.answer.model, query, blame)
        model = self.answer.model
        is_lost = any(
            model.indicator_of[time] == end for time in model.censored for _, end in blame
        )
        is_served = not (query.odds_ratio or query.quantile or is_lost)
        if is_served and any(end in self.answer.model.indicators for _, end in blame):
            yield _SENSITIVITY
