"""Random tables in which every edge matters and no probability is near zero."""

from collections.abc import Mapping

import numpy as np

from recoverable.data.networks.families import drawn_families
from recoverable.data.networks.forced import with_forced_rows, with_tied_rows
from recoverable.data.networks.network import Levels, Network, normalised, numbered, shape_of
from recoverable.data.sample import INDICATOR_LEVELS, Floats
from recoverable.model.mgraph import Kind, Model
from recoverable.tables.potential import Potential

_UNIFORM_SHARE = 0.06
_INTERACTION = 0.25
_SELECTED = 0.5


def all_levels(model: Model, known: Levels, count: int = 2) -> dict[str, tuple[str, ...]]:
    """Return levels for every node: those `known`, those declared, or else 0, 1, ... up
    to `count`.
    """
    return (
        dict.fromkeys(model.graph, numbered(count))
        | dict(model.levels)
        | dict(known)
        | dict.fromkeys(model.indicators + model.selections, INDICATOR_LEVELS)
    )


def random_network(
    model: Model,
    seed: int = 0,
    *,
    levels: Levels | None = None,
    missing: float = 0.25,
    given: Mapping[str, Potential] | None = None,
) -> Network:
    """Return a strictly positive model of the graph, but for the tables `given` and the forced
    rows.

    `missing` is the mean over the rows of each indicator's table. A node's table depends on the
    seed and its place in the graph, and not on which other tables are given.
    """
    levels = all_levels(model, levels or {})
    tables = {}
    for place, (node, family) in enumerate(drawn_families(model).items()):
        if given and node in given:
            tables[node] = given[node]
            continue
        odds = np.exp(_log_odds(shape_of(family, levels), np.random.default_rng([seed, 0, place])))
        if model.kind(node) == Kind.INDICATOR:
            cells = _with_mean(odds[..., 1] / odds[..., 0], missing)
        elif model.kind(node) == Kind.SELECTION:
            cells = _with_mean(odds[..., 1] / odds[..., 0], _SELECTED)
        else:
            cells = (1 - _UNIFORM_SHARE) * normalised(odds) + _UNIFORM_SHARE / odds.shape[-1]
        tables[node] = with_tied_rows(model, Potential(family, cells), levels)
    tables = {node: with_forced_rows(model, table, levels) for node, table in tables.items()}
    return Network(model, levels, tables)


def _log_odds(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Return random log odds: main effects, with a little interaction.

    Independent rows would average out to no effect.
    """
    *parents, size = shape
    logits = rng.uniform(-0.5, 0.5, size)
    strength = min(1.0, (3 / max(len(parents), 1)) ** 0.5)
    for count in reversed(parents):
        effect = np.outer(*[rng.permutation(np.linspace(-1, 1, n)) for n in (count, size)])
        effect *= strength * rng.uniform(0.25, 0.55)
        effect += rng.normal(0, 0.1 * strength, effect.shape)
        logits = logits + effect.reshape(count, *[1] * (logits.ndim - 1), size)
    noise = rng.uniform(-_INTERACTION, _INTERACTION, shape) if len(parents) > 1 else 0
    return logits + noise


def _with_mean(odds: Floats, mean: float) -> Floats:
    """Return an indicator's table, with the odds scaled until it is true with this mean
    probability.
    """
    for _ in range(100):
        true = odds / (1 + odds)
        now = float(true.mean())
        if abs(now - mean) < 1e-6 * mean:
            break
        odds = odds * (mean / (1 - mean) * (1 - now) / now)
    return np.stack([1 - true, true], axis=-1)
