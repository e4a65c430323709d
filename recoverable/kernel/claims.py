"""A verdict with its evidence, and the check that the one proves the other."""

from dataclasses import dataclass
from enum import StrEnum

from sympy import Expr

from recoverable.formula.walk import free_names
from recoverable.kernel.counterexample import check_counterexample
from recoverable.kernel.dag import compile_model
from recoverable.kernel.errors import Refused
from recoverable.kernel.product_limit import prove_with_times
from recoverable.kernel.proof import prove_formula
from recoverable.kernel.summaries import refuted_query
from recoverable.kernel.worlds import Counterexample
from recoverable.model.mgraph import Model
from recoverable.model.query import Query


class Verdict(StrEnum):
    """Whether a query can be learned from the incomplete data."""

    RECOVERABLE = "recoverable"
    NOT_RECOVERABLE = "not recoverable"
    UNDECIDED = "undecided"


@dataclass(frozen=True, repr=False)
class Claim:
    """A verdict with its evidence, which the kernel can check.

    `formula` is that of the query's whole distribution; values and means narrow what prints. `note`
    says what was tried and why it stopped, when the verdict is undecided.
    """

    model: Model
    query: Query
    verdict: Verdict
    formula: Expr | None = None
    counterexample: Counterexample | None = None
    note: str = ""


def check_claim(claim: Claim) -> None:
    """Raise `Refused` unless the evidence proves the verdict."""
    if claim.verdict is Verdict.UNDECIDED:
        raise Refused("there is nothing to verify")
    if claim.formula is not None and claim.counterexample is not None:
        raise Refused("it has both a formula and a counterexample")
    if claim.verdict is Verdict.RECOVERABLE:
        if claim.formula is None:
            raise Refused("it has no formula")
        query = claim.query
        if query.is_summary:
            query = query.distribution(free_names(claim.formula))
        if claim.model.censored:
            prove_with_times(claim.model, query, claim.formula)
        else:
            dag = compile_model(claim.model)
            prove_formula(dag, dag.target(query), claim.formula, query.values)
    elif claim.counterexample is None:
        raise Refused("it has no counterexample")
    else:
        query = refuted_query(claim.model, claim.query, claim.counterexample)
        check_counterexample(claim.model, query, claim.counterexample)
