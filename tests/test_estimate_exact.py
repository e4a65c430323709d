"""On the exact observed law of a random model, estimates are the truth and bounds contain it."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest

import recoverable
from benchmarks.generators import confounded, mechanisms3, whole_language
from recoverable.commands.estimate import analysis
from recoverable.commands.simulate.truth import true_values
from recoverable.data.networks.random import random_network
from recoverable.kernel.dag import compile_model
from recoverable.language.parse import parse_query
from recoverable.recover.finders import has_formula
from recoverable.statistics.counting import bootstrap, tabulation
from recoverable.support.deadline import Deadline
from recoverable.tables.network import margin
from recoverable.tables.potential import Potential


@pytest.fixture(autouse=True)
def few_replicates(monkeypatch):
    monkeypatch.setattr(bootstrap, "MOST_REPLICATES", 2)


def observed_law(network):
    model = network.model
    names = model.variables + model.indicators
    cells = margin(network.tables, names).cells
    frame = pd.DataFrame(
        dict(zip(names, np.indices(cells.shape).reshape(len(names), -1), strict=True))
    )
    for name, indicator in model.indicator_of.items():
        frame[name] = frame[name].where(frame[indicator] == 0)
    return frame.assign(n=np.round(cells.ravel() * 1e14))


def with_zeros(network, rng):
    """The same network, but that one row of a table or two is certain of its last level."""
    tables = dict(network.tables)
    nodes = [n for n in network.model.variables + network.model.indicators if tables[n].axes[1:]]
    for node in rng.permutation(nodes)[:2].tolist():
        cells = tables[node].cells.copy()
        cells[tuple(rng.integers(cells.shape[:-1]))] = np.eye(cells.shape[-1])[-1]
        tables[node] = Potential(tables[node].axes, cells)
    return replace(network, tables=tables)


def problems(seed, verdict):
    """Small problems in turn from three families, a third of them asking for a mean."""
    rng = np.random.default_rng(seed)
    mechanisms = list(mechanisms3())
    shuffled = (mechanisms[i] for i in rng.permutation(len(mechanisms)))
    for trio in zip(confounded(seed), whole_language(seed), shuffled, strict=False):
        for problem in trio:
            model = recoverable.parse(problem.text)
            query = parse_query(model, problem.query)
            if len(model.variables) > 5:
                continue
            if len(query.of) == 1 and query.of[0] in model.variables and rng.random() < 0.4:
                query = replace(query, mean=True)
            sizes = {name: int(rng.integers(2, 4)) for name in model.variables}
            levels = {name: tuple(map(str, range(size))) for name, size in sizes.items()}
            dag = compile_model(model)
            if has_formula(dag, dag.target(query), 1, Deadline(60)) == verdict:
                model = replace(model, levels=levels)
                yield random_network(model, int(rng.integers(2**30))), query


def compared(network, query, terms="auto"):
    """The estimates on the network's observed law, with the truth as a further column."""
    found = recoverable.estimate(
        network.model,
        observed_law(network),
        query,
        weights="n",
        weights_are="counts",
        terms=terms,
        timeout=60,
    )
    return found.assign(truth=[value.truth for value in true_values(network, query)])


def assert_holds_the_truth(found):
    found = found.dropna(subset="truth")
    low, high = found.estimate.fillna(found.bound_low), found.estimate.fillna(found.bound_high)
    assert ((low - 1e-9 <= found.truth) & (found.truth <= high + 1e-9)).all(), found.attrs


@pytest.mark.parametrize(
    ("terms", "method", "count"), [("strata", "frequencies", 100), ("auto", "regressions", 60)]
)
def test_recoverable_problems(terms, method, count, monkeypatch):
    methods = []
    for number, (network, query) in enumerate(islice(problems(count, True), count)):
        monkeypatch.setattr(tabulation, "MOST_DENSE_CELLS", number % 2 * 1000)
        found = compared(network, query, terms)
        assert (found.estimate - found.truth).abs().max(skipna=False) < 1e-9, found.attrs
        methods.append(found.attrs["method"])
    assert methods.count(method) > 0.8 * count


@pytest.mark.parametrize("terms", ["strata", "auto"])
def test_empty_strata_never_give_a_wrong_number(terms, monkeypatch):
    rng, bounded = np.random.default_rng(1), 0
    for number, (network, query) in enumerate(islice(problems(1, True), 25)):
        monkeypatch.setattr(tabulation, "MOST_DENSE_CELLS", number % 2 * 1000)
        found = compared(with_zeros(network, rng), query, terms)
        assert_holds_the_truth(found)
        bounded += found.bound_low.notna().any()
    assert bounded > 2


def check_without_refuting(model, query, timeout):
    dag = compile_model(model)
    is_found = has_formula(dag, dag.target(query), 1, Deadline(timeout))
    return recoverable.check(model, query, timeout if is_found else 0)


def test_bounds_hold_the_truth(monkeypatch):
    monkeypatch.setattr(analysis, "check", check_without_refuting)
    for network, query in islice(problems(2, False), 10):
        found = compared(network, query)
        assert found.estimate.isna().all()
        assert_holds_the_truth(found)


BRIDGE = "A -> B, C, M_B; B -> C, M_C; C -> M_A; M_A -> M_B; M_B -> M_C"
NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y; missing Y given X"
FRONT_DOOR = "X -> Z -> Y; X <-> Y; missing Z given X"
CRISS_CROSS = "A -> B; missing A given B; missing B given A"


@pytest.mark.parametrize(
    ("text", "query"),
    [
        (BRIDGE, "joint"),
        (BRIDGE, "E[C | A]"),
        (NAPKIN, "P(Y | do(X))"),
        (NAPKIN, "E[Y | do(X)]"),
        (FRONT_DOOR, "E[Y | do(X)]"),
        (CRISS_CROSS, "full"),
        (CRISS_CROSS, "E[B]"),
        (CRISS_CROSS, "P(B | M_B=true)"),
    ],
)
@pytest.mark.parametrize("terms", ["strata", "auto"])
def test_every_form_of_formula(text, query, terms):
    model = recoverable.parse(text)
    network = random_network(model, 3, levels=dict.fromkeys(model.variables, ("0", "1", "2")))
    found = compared(network, parse_query(model, query), terms)
    assert np.allclose(found.estimate, found.truth, rtol=0, atol=1e-9)
