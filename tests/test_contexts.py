"""Forced values, ties, proxies as causes and `at random`: the proofs, both ways."""

from dataclasses import replace

import pytest

from recoverable import check, parse
from recoverable.kernel.claims import check_claim
from recoverable.kernel.errors import Refused

SKIP = "skipped Smokes=no when Ever=no; "
EDGES = "Ever -> Smokes, M_Smokes; "


@pytest.mark.parametrize(
    ("rest", "query"),
    [
        ("Smokes -> M_Smokes", "P(Smokes | Ever=no)"),
        ("Smokes -> M_Smokes", "P(Smokes)"),
        ("Ever, Smokes -> Cough", "P(Cough | do(Smokes=yes))"),
        ("Ever, Smokes -> Cough", "P(Cough | do(Smokes))"),
        ("Ever, Smokes -> Cough", "OR(Smokes, Ever)"),
    ],
)
def test_evidence_for_the_edges_alone_is_refused_under_a_skip(rest, query):
    answer = check(parse(EDGES + rest), query)
    check_claim(answer)
    with pytest.raises(Refused):
        check_claim(replace(answer, model=parse(SKIP + rest)))


@pytest.mark.parametrize(
    "query",
    ["P(Cough | do(Smokes=no))", "P(Cough | Ever, Smokes)", "joint", "P(Cough | do(Ever))"],
)
def test_a_formula_that_uses_no_empty_stratum_stays(query):
    assert check(parse(SKIP + "Ever, Smokes -> Cough"), query).verdict == "recoverable"
