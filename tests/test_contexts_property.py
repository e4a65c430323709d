"""Random models that mix every statement on two to four variables, against brute force.

For a long run: python -m tests.test_contexts_property FIRST_SEED SECONDS_OF_CPU
"""

import json
import sys
import traceback
import warnings
from collections import Counter
from itertools import combinations, count
from random import Random
from time import process_time

import numpy as np
import pytest

from recoverable import ModelError, check, parse, verify
from tests.whole_tables import World, judge_counterexample, judge_formula, judge_step


def random_problem(seed):
    """Return a model with its query. The language may refuse it, as for a cycle."""
    rng = Random(seed)
    names = list("ABCD"[: rng.randint(2, 4)])
    blank = [name for name in names if rng.random() < 0.55]
    gates = [f"M_{name}" for name in blank]
    lines = [f"variable {n}{rng.choice(['', '', ': 0, 1', ': 0, 1', ': 0, 1, 2'])}" for n in names]
    if len(blank) > 1 and rng.random() < 0.08:
        lines.append(f"missing {blank[0]}, {blank[1]} as {gates[0]}")
        lines += [f"missing {name}" for name in blank[2:]]
        del gates[1]
    else:
        lines += [f"missing {name}" for name in blank]
    order = names + gates
    if gates and rng.random() < 0.25:  # a blank may be a cause too
        order.insert(rng.randint(1, len(names)), order.pop(len(names)))
    edges = [edge for edge in combinations(order, 2) if rng.random() < 0.35]

    def at(node):
        return f"{node}={rng.choice(('false', 'true', 'true') if node in gates else '01')}"

    def some(nodes, least=1):
        return [node for node in nodes if rng.random() < 0.6] or nodes[:least]

    def listed(nodes):
        return ", ".join(nodes)

    def narrowed(tail, head, line):
        edges[:] = [edge for edge in edges if edge != (tail, head)]
        return line

    def statement(kind):
        first, second = sorted(rng.sample(order, 2), key=order.index)
        others = [node for node in order[: order.index(second)] if node != first]
        one, other = sorted(rng.sample(names, 2))
        match kind:
            case "rule":
                return f"{at(first)} => {at(second)}"
            case "tie" if others:
                return narrowed(
                    first, second, f"{first} -> {second} unless {at(rng.choice(others))}"
                )
            case "hidden tie" if others:
                return f"latent U; U -> {first}; U -> {second} unless {at(rng.choice(others))}"
            case "proxy" if first in blank and second != f"M_{first}":
                return narrowed(first, second, f"{first}* -> {second}")
            case "skipped" if other in blank:
                return f"skipped {at(other)} when {at(one)}"
            case "at random" if blank:
                edges[:] = [edge for edge in edges if edge[1] not in gates or rng.random() < 0.3]
                return f"missing {listed(rng.sample(blank, rng.randint(1, len(blank))))} at random"
            case "dropout" if len(blank) > 1:
                return f"dropout {listed(some(blank, 2))}"
            case "implication" if len(gates) > 1:
                return " => ".join(sorted(rng.sample(gates, 2), key=order.index))
            case "confounder":
                return rng.choice([f"{first} <-> {second}", f"associated {listed(some(names, 2))}"])
            case "timeline":
                return f"timeline {' -> '.join(some(names, 2))}"
            case "selection":
                tables = f"; population {listed(some(names))}" * rng.randint(0, 1)
                return f"selection S given {listed(some(order))}{tables}"
            case "sources":
                shown = [n + "*" * (n in blank and rng.random() < 0.6) for n in some(names)]
                trial = f"P({listed([n for n in names if n != one])} | do({one}))"
                differs = f" differs in {other}" * rng.randint(0, 1)
                return f"source s: P({listed(shown)}); source t: {trial}{differs}"
        return None

    kinds = ["rule", "tie", "proxy"] * 4 + ["hidden tie", "skipped", "at random", "confounder"] * 2
    kinds += ["dropout", "implication", "timeline", "selection", "sources"]
    wanted = len(lines) + rng.randint(1, 4)
    while len(lines) < wanted:
        lines += filter(None, [statement(rng.choice(kinds))])
    lines += [f"{tail} -> {head}" for tail, head in edges]
    return "; ".join([*lines, f"query {random_query(rng, names, gates, at)}"])


def random_query(rng, names, gates, at):
    pool = names + [gate for gate in gates if rng.random() < 0.3]
    outcome, other, *rest = rng.sample(pool, len(pool))
    y, x, *z = [at(n) if rng.random() < 0.25 else n for n in (outcome, other, *rest[:1])]
    more = "".join([f", {one}" for one in z])
    forms = ["joint", "full", f"P({y})", f"P({y}, {x})", f"P({y} | {x})", f"P({y} | {x}{more})"]
    forms += [f"P({y} | do({x}))", f"P({y} | do({x}){more})", f"P({y} | do({x}{more}))"]
    forms += [f"E[{outcome} | do({x})]", f"OR({outcome}, {other}{more.replace(',', ' |')})"]
    return rng.choice(forms)


def judged(seed, timeout):
    """Return the verdict, once brute force and `verify` agree with it."""
    try:
        model = parse(random_problem(seed))
    except ModelError:
        return "refused"
    answer = check(model, timeout=timeout)
    saved = json.loads(json.dumps(answer.to_dict(explain=True)))
    assert answer._repr_html_()
    assert answer.verdict == "undecided" or verify(saved).ok
    if answer.counterexample:
        judge_counterexample(model, answer.query, answer.counterexample)
    elif answer.formula is not None:
        assert all(fact.holds() for step in answer.derivation for fact in step.facts)
        try:
            for trial in range(2):
                judge_formula(
                    model, answer.query, saved["formula"], np.random.default_rng([seed, trial])
                )
            world = World(model, np.random.default_rng(seed))
            for step in answer.derivation:
                judge_step(world, step, answer.query.values)
        except NotImplementedError:
            return "recoverable, by an equation that only verify tries"
    return str(answer.verdict)


def test_every_answer_holds_cell_by_cell():
    verdicts = Counter(judged(seed, timeout=0.1) for seed in range(120))
    assert min(verdicts["recoverable"], verdicts["not recoverable"]) >= 20


@pytest.mark.parametrize(
    "text",
    [
        # The worlds select at random, though the graph does not.
        "variable A: 0, 1; missing A, B; selection S given A; A=0 => M_B=false; A -> M_A, B, M_B; "
        "M_A -> B, M_B; B -> M_B; query P(B=1 | do(A))",
        # The first candidate leaves out an indicator that it forces.
        "C -> M_B unless B=1; dropout B, C; latent U; U -> B; U -> M_C unless A=1; A -> C, M_C; "
        "B -> C, M_B; query E[B | do(M_C)]",
        # The first candidate moves an indicator that the query's value forces.
        "missing B, D; M_B => M_D; selection S given A; A -> M_B, M_D; query P(M_D, M_B=true)",
    ],
)
def test_an_odd_candidate_does_not_stop_the_search(text):
    assert check(parse(text)).verdict == "not recoverable"


def test_a_step_whose_value_is_lost_in_a_recorded_column():
    assert judged(5001378, timeout=10) == "recoverable"


def test_a_complement_says_where_it_leaves_a_value_out():
    assert judged(9052020, timeout=10) == "recoverable"


def long_run(first, seconds):
    warnings.simplefilter("error", RuntimeWarning)
    verdicts = Counter()
    for seed in count(first):
        if process_time() > seconds:
            break
        try:
            verdict = judged(seed, timeout=10)
        except Exception:
            verdict = "failed"
            traceback.print_exc(-3, sys.stdout)
        if verdict in ("failed", "undecided"):
            print(verdict, seed, random_problem(seed), flush=True)
        verdicts[verdict] += 1
    print("TOTAL", json.dumps({"first": first, "seconds": round(process_time()), **verdicts}))


if __name__ == "__main__":
    long_run(*map(int, sys.argv[1:]))
