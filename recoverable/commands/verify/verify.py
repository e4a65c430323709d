"""Re-check an answer from its JSON alone."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from textwrap import shorten
from typing import Any

from recoverable.formula.walk import free_names
from recoverable.kernel.claims import Claim, Verdict, check_claim
from recoverable.kernel.errors import Refused
from recoverable.kernel.saved import claim_from_json
from recoverable.language.writer import to_text
from recoverable.support.errors import ModelError
from recoverable.support.wording import plural, visible

_MODEL_WIDTH = 160


@dataclass(frozen=True)
class Verification:
    """Whether an answer's evidence proves its verdict in `model`, and how, or why not."""

    query: str
    verdict: Verdict
    ok: bool
    reason: str
    model: str

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        outcome = "verified: " if self.ok else "REFUSED: "
        if self.verdict is Verdict.UNDECIDED:
            outcome = ""
        # The assumptions come first, since a long model is cut short.
        statements = sorted(self.model.splitlines(), key=lambda line: line.startswith("variable"))
        rest = f" ... ({plural(len(statements), 'statement')} in all)"
        model = shorten("; ".join(statements), _MODEL_WIDTH, placeholder=rest)
        return visible(f"{self.query}: {self.verdict}: {outcome}{self.reason} [model: {model}]")

    def to_dict(self) -> dict[str, Any]:
        """Return the outcome as JSON."""
        return asdict(self) | {"verdict": self.verdict.value}


def verify(answer: Claim | Mapping[str, Any]) -> Verification:
    """Return whether an answer, or the `to_dict()` of one, is proved by its own evidence.

    An undecided answer proves nothing, so it is not `ok`. JSON that is no answer at all raises
    `ModelError`.
    """
    claim = answer if isinstance(answer, Claim) else claim_from_json(answer)
    try:
        check_claim(claim)
        ok, reason = True, _second_opinion(claim)
    except Refused as refusal:
        ok, reason = False, str(refusal)
    except RecursionError:
        raise ModelError("the formula is nested too deeply to check") from None
    return Verification(claim.query.text, claim.verdict, ok, reason, to_text(claim.model))


def _second_opinion(claim: Claim) -> str:
    """Try a claim that the kernel accepts in random models too, and return how it was checked."""
    if claim.formula is None:
        return "the two worlds have exactly the same observed law, and differ on the query"
    from recoverable.commands.verify.trials import try_in_random_models

    if claim.model.censored:
        return "proved from the graph, with each censored time as it is recorded"
    query = claim.query.distribution(free_names(claim.formula))
    if tried := try_in_random_models(claim.model, query, claim.formula):
        return f"proved from the graph, and right in {plural(tried, 'random model')}"
    return "proved from the graph (too large to try in random models as well)"
