"""Choose a network, draw rows from it, and hide what its indicators say."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from recoverable.commands.simulate.build import ChosenNetwork, Tables, choose_network
from recoverable.commands.simulate.sources import source_networks, source_seed
from recoverable.commands.simulate.times import uncensored
from recoverable.commands.simulate.truth import true_values
from recoverable.data.networks.network import Network, whole_numbers
from recoverable.data.sample import MISSING, Codes
from recoverable.language.parse import as_model, parse_query
from recoverable.model.mgraph import Model
from recoverable.model.query import Query
from recoverable.support.files import PathLike


def simulate(
    model: Model | PathLike,
    n: int = 1000,
    seed: int = 0,
    *,
    tables: Tables | None = None,
    world: int | None = None,
    query: str | Query | None = None,
    missing: float = 0.25,
    complete: bool = False,
) -> Any:
    """Return `n` random rows, with a column for each variable and blanks as the model says.

    `tables` is a mapping such as `{"P(Y=1 | X=0)": 0.2}`, a file of such lines, a BIF file or the
    tables of a fit. The others are random, fixed by `seed`, and leave about the share `missing`
    blank. Or `world`, 1 or 2, is that world of the counterexample to `query`. With `complete`,
    the same rows come with nothing hidden. Under `selection`, all `n` are selected rows.

    The result is a DataFrame. For a model with `source` lines it is a dict that has one for each.
    """
    chosen, _ = _network(model, query, seed, tables, world, missing)
    if not (sources := chosen.network.model.sources):
        return _frame(chosen.network, chosen.network.model.variables, n, seed, complete)
    networks = source_networks(chosen, seed, missing)
    return {
        one.name: _frame(networks[one.name], one.columns, n, source_seed(seed, place), complete)
        for place, one in enumerate(sources)
    }


def _frame(
    network: Network, names: Sequence[str], rows: int, seed: int, complete: bool
) -> pd.DataFrame:
    shown = partial(uncensored, network.model) if complete else network.as_recorded
    blocks = [shown(block) for _, block in network.blocks(rows, seed)]
    return pd.DataFrame(
        {
            name: _column(np.concatenate([block[name] for block in blocks]), network.levels[name])
            for name in names
        }
    )


def true_answer(
    model: Model | PathLike,
    query: str | Query | None = None,
    seed: int = 0,
    *,
    tables: Tables | None = None,
    world: int | None = None,
    missing: float = 0.25,
) -> "pd.Series[float]":
    """Return the exact answer where `simulate` draws from, indexed by the levels of the query's
    names.
    """
    chosen, queries = _network(model, query, seed, tables, world, missing)
    rows = true_values(chosen.network, queries[0])
    settings = pd.DataFrame([row.at for row in rows])
    index = settings.set_index(list(settings)).index if rows[0].at else None
    return pd.Series([row.truth for row in rows], index=index, name=queries[0].text, dtype=float)


def _network(
    model: Model | PathLike,
    query: str | Query | None,
    seed: int,
    tables: Tables | None,
    world: int | None,
    missing: float,
) -> tuple[ChosenNetwork, Sequence[Query]]:
    model = as_model(model)
    query = parse_query(model, query) if isinstance(query, str) else query
    queries = (query,) if query else model.queries
    built = choose_network(model, queries, seed=seed, tables=tables, world=world, missing=missing)
    return built, queries


def _column(codes: Codes, levels: tuple[str, ...]) -> Any:
    numbers = whole_numbers(levels)
    if numbers is None:
        return pd.Categorical.from_codes(codes, pd.Index(levels))
    values, blank = np.array(numbers)[codes], codes == MISSING
    return pd.arrays.IntegerArray(values, blank) if blank.any() else values
