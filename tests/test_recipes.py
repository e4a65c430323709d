"""The benchmarks' recipes stay in step with the language: each model fits its table."""

import numpy as np
import pytest

import recoverable
from benchmarks import recipes, scattered


@pytest.mark.parametrize("recipe", recipes.RECIPES | scattered.RECIPES)
def test_a_recipe_asks_what_its_graph_and_table_can_give(recipe):
    study = recipe(np.random.default_rng(0), 300)
    model, table = recoverable.parse(study.model), study.table
    assert set(model.variables) <= set(table)
    assert set(table.columns[table.isna().any()]) == set(model.indicator_of)
    assert recoverable.check(model, "joint" if study.term else study.ask).verdict == "recoverable"
