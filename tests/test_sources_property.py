"""Random models with sources, and with every other statement, against brute force."""

from collections import Counter
from contextlib import suppress
from itertools import combinations
from random import Random

import numpy as np
import pytest

from benchmarks.generators import several_sources, sources_with_every_statement
from recoverable import ModelError, check, parse
from tests.whole_tables import judge_counterexample, judge_formula


def with_contexts(seed, count):
    """Yield models in which one value forces another, an edge is tied, or a proxy is a cause."""
    rng = Random(seed)
    for problem in several_sources(seed, count):
        text, names = problem.text, problem.variables
        text += f"variable {', '.join(names)}: 0, 1\n"
        for a, b, c in rng.choices(list(combinations(names, 3)), k=rng.randint(1, 2)):
            choices = [f"{a}=0 => {rng.choice((b, c))}={rng.randint(0, 1)}"]
            choices += [f"{a} -> {c} unless {b}=1", f"{b} -> {c} unless {a}=0"]
            choices += [f"{a}* -> {c}"] * 2 * (a in problem.indicator_of)
            line = rng.choice(choices)
            if "->" in line:
                text = text.replace(f"{line.split()[0].rstrip('*')} -> {c}\n", "")
            text += line + "\n"
        yield text, problem.query


def plain(family):
    return lambda seed, count: ((one.text, one.query) for one in family(seed, count))


FAMILIES = {
    "sources": plain(several_sources),
    "every statement": plain(sources_with_every_statement),
    "contexts": with_contexts,
}


def judged(text, query, rng, timeout=0.25):
    """Return the verdict, once brute force agrees with it; or None if the model is refused."""
    try:
        model = parse(f"{text}query {query}")
    except ModelError:
        return None
    answer = check(model, timeout=timeout)
    if answer.counterexample:
        judge_counterexample(model, answer.query, answer.counterexample)
    elif answer.formula is not None:
        with suppress(NotImplementedError):
            judge_formula(model, answer.query, answer.to_dict()["formula"], rng)
        assert all(fact.holds() for step in answer.derivation for fact in step.facts)
    return answer.verdict


@pytest.mark.parametrize("family", FAMILIES)
def test_every_answer_holds_cell_by_cell(family):
    rng = np.random.default_rng(0)
    verdicts = Counter(judged(*problem, rng) for problem in FAMILIES[family](0, 60))
    assert min(verdicts["recoverable"], verdicts["not recoverable"]) >= 5


@pytest.mark.parametrize(("level", "verdict"), [(1, "recoverable"), (0, "not recoverable")])
def test_a_context_that_no_source_measures(level, verdict):
    """The path from X to Y is cut at each value of A, or else whole at one."""
    text = f"""variable A: 0, 1; X <-> Y; X -> Z unless A=0; Z -> Y unless A={level}
    source study: P(X, Y, Z)
    """
    assert judged(text, "P(Y | do(X))", np.random.default_rng(0), timeout=30) == verdict
