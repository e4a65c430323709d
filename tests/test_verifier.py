import json
import random
import subprocess
import sys
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import networkx as nx
import pytest

import recoverable
from recoverable import Answer, ModelError, verify
from recoverable.commands.verify.trials import try_in_random_models
from recoverable.kernel import laws
from recoverable.kernel.counterexample import Worlds, check_counterexample
from recoverable.kernel.errors import Refused
from recoverable.kernel.observable import sources_of
from recoverable.kernel.worlds import Conditional, Counterexample
from recoverable.language.parse import parse_query
from tests.formula_parts import formula, number, plus, product, ratio, saved, summed
from tests.saved_answers import FIRST, RECOVERED, REFUTED, changed, table


def test_true_answers_verify():
    assert "3 random models" in verify(RECOVERED).reason
    assert verify(RECOVERED).ok
    assert verify(REFUTED).ok
    assert verify(Answer.from_dict(REFUTED)).ok


@pytest.mark.parametrize("answer", [RECOVERED, REFUTED])
def test_answers_survive_saving(answer):
    written = Answer.from_dict(answer).to_dict()
    assert Answer.from_dict(json.loads(json.dumps(written))).to_dict() == written


WRONG_BODIES = [
    "Y* | M_Y=false",
    "Y* | X M_Y=false",
    summed("X", "Y* | X M_Y=false", "X | M_Y=false"),
    summed("X", "Y* | X M_Y=false", "X", number("2")),
    summed("X", "Y* | X M_Y=false", "X", plus(number("1"), {"is": "M_Y=true"}, "X")),
    ratio("Y* M_Y=false", plus(number("1"), number("-1"))),
    product(),
]


@pytest.mark.parametrize(
    "body", [*WRONG_BODIES, "Y", "Y*", "Q", summed("X", "Y* | X M_Y=true", "X"), summed("Q", "X")]
)
def test_tampered_formulas_are_refused(body):
    assert not verify(changed(RECOVERED, ["formula"], saved(body))).ok


@pytest.mark.parametrize("body", WRONG_BODIES)
def test_random_models_catch_wrong_formulas_without_the_proof(body):
    model = recoverable.parse(RECOVERED["model"])
    with pytest.raises(Refused, match="random model"):
        try_in_random_models(model, parse_query(model, "P(Y)"), formula(body))


def test_a_mean_counts_the_levels_as_their_numbers():
    assert verify(REFUTED | {"query": "E[Y]", "model": "variable Y: 0, 1, 5; Y -> M_Y"}).ok


def test_a_variable_whose_indicator_is_left_out_is_seen():
    worlds = [{"Y": table("", row)} for row in ("1/4 1/2 1/4", "1/3 1/3 1/3")]
    result = verify(changed(REFUTED, ("counterexample", "worlds"), worlds))
    assert "different observed data" in result.reason


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["version"], 99, "format 99"),
        (["model"], None, '"model" is missing'),
        (["model"], "X -> -> Y", "the answer's model:1"),
        (["query"], "P(Q)", "Q"),
        (["verdict"], "yes", "must be one of"),
        (("counterexample", "at", "Y"), "0", "whole number"),
        (("counterexample", "worlds"), [{}], "two parts"),
        ((*FIRST, "Y", "rows", 0, 0), 0.25, "exact fraction"),
        ((*FIRST, "Y"), [], "must be an object"),
    ],
)
def test_malformed_answers_get_a_clear_error(path, value, message):
    with pytest.raises(ModelError, match=message):
        verify(changed(REFUTED, path, value))


@pytest.mark.parametrize("seed", range(10))
def test_the_distance_equals_that_between_the_listed_laws(seed):
    model = recoverable.parse(
        "A -> B -> C; A <-> C; missing A given C; missing B, C as M_v given A"
    )
    rng = random.Random(seed)
    sizes = {node: 2 if node in model.indicators else rng.randint(2, 3) for node in model.graph}

    def world(hidden_size):
        sizes["A<->C"], tables = hidden_size, {}
        for node, parents in model.graph.pred.items():
            rows = [None]
            for parent in parents:
                rows *= sizes[parent]
            weights = [[rng.randint(1, 5) for _ in range(sizes[node])] for _ in rows]
            cells = tuple(tuple(Fraction(w, sum(row)) for w in row) for row in weights)
            tables[node] = Conditional(tuple(parents), cells)
        return tables

    worlds = Worlds(model, Counterexample({}, (world(2), world(3))))
    seen, masks = worlds.seen_in(*sources_of(worlds.dag))
    first, second = (laws.observed_law(n, seen, masks) for n in worlds.networks)
    assert sum(first.values()) == 1
    expected = sum((first[row] - second[row]) ** 2 for row in first)
    assert laws.squared_distance(*worlds.networks, seen, masks) == expected > 0


def test_a_chain_of_hundreds_of_nodes():
    names = [f"V{i}" for i in range(300)]
    model = recoverable.parse(f"{' -> '.join(names)} -> Y -> M_Y; variable Y: 0, 1, 2")
    query, core = parse_query(model, "P(Y)"), Answer.from_dict(REFUTED).counterexample
    row = (Fraction(1, 3), Fraction(2, 3))
    chain = {b: Conditional((a,), (row, row[::-1])) for a, b in pairwise(names)}
    first, second = ({"V0": Conditional((), (row,))} | chain | world for world in core.worlds)
    check_counterexample(model, query, Counterexample(core.at, (first, second)))
    second["V150"] = Conditional(("V149",), (row, row))
    with pytest.raises(Refused, match="different observed data"):
        check_counterexample(model, query, Counterexample(core.at, (first, second)))


def test_answers_of_the_first_release_verify():
    text = (Path(__file__).parent / "answers_version_1.jsonl").read_text(encoding="utf-8")
    for kind in ("product", "add", "ratio", "number", "sum", "is", "ref", "solve", "worlds"):
        assert f'"{kind}"' in text
    for line in text.splitlines():
        assert (result := verify(json.loads(line))).ok, result


def test_verify_names_the_model_that_it_checked():
    result = verify(RECOVERED | {"file": "another.mg"})
    assert str(result).endswith("[model: missing Y; X -> Y; X -> M_Y; variable X, Y]")
    assert set(recoverable.parse(result.to_dict()["model"]).graph["X"]) == {"Y", "M_Y"}
    chain = " -> ".join(f"V{i}" for i in range(100))
    result = verify(RECOVERED | {"model": f"{RECOVERED['model']}; {chain}"})
    assert str(result).endswith("... (103 statements in all)]")


def test_a_model_cannot_change_under_its_compiled_graph():
    model = recoverable.parse(RECOVERED["model"])
    assert recoverable.check(model, "P(Y)").verdict == "recoverable"
    with pytest.raises(nx.NetworkXError):
        model.graph.add_edge("Y", "M_Y")
    with pytest.raises(TypeError):
        model.indicator_of["X"] = "M_Y"


def test_the_kernel_loads_only_itself_and_the_definitions_of_its_input():
    code = "import sys, recoverable.kernel.claims; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name.removeprefix("recoverable.") for name in loaded if name.startswith("recoverable.")}
    assert {
        name for name in ours if "." in name and not name.startswith(("kernel", "support"))
    } == {
        *["model.mgraph", "model.query", "model.names", "model.sources"],
        *["model.censoring", "model.contexts", "model.exclusions"],
        *["formula.nodes", "formula.walk", "formula.shapes", "formula.to_json"],
        "tables.order",  # its advice is checked
    }
    assert "numpy" not in loaded
