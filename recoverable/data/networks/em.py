"""Maximum likelihood on incomplete rows, by EM from several starts."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from recoverable.data.networks.circuit import ArithmeticCircuit
from recoverable.data.networks.compiler import hidden_nodes, linked
from recoverable.data.networks.families import Families
from recoverable.data.networks.forced import Constraints
from recoverable.data.networks.likelihood import Likelihood, outside_rows
from recoverable.data.sample import Floats, Sample

Tick = Callable[[float], None]  # is told the share of the work that is done

SAME_SCORE = 0.01
_ROUGHLY, _CLOSELY = 1e-3, 1e-8  # the gain in log-likelihood at which a climb stops
_MOST_CYCLES = 3000


class Maximum(NamedTuple):
    """`counts` are expected counts, and `reached` is how many of the starts came this high."""

    log_likelihood: float
    counts: dict[str, Floats]
    reached: int
    converged: bool


class _Peak(NamedTuple):
    height: float
    counts: Floats
    converged: bool


def maximise(
    families: Families,
    sample: Sample,
    *,
    starts: int,
    seed: int,
    selection: str | None = None,
    constraints: Mapping[str, Constraints] | None = None,
    prior: float = 0,
    tolerance: float = _CLOSELY,
    tick: Tick = lambda done: None,
) -> Maximum:
    """Return the maximum of the likelihood.

    Each group of linked tables takes its own best start. `prior` rows are added to a table.
    """
    total, reached, converged = 0.0, starts, True
    found: dict[str, Floats] = {}

    def tick_within(tables: int, share: float) -> None:
        tick((len(found) + tables * share) / len(families))

    outside = outside_rows(families, selection, [table.columns for table in sample.populations])
    for group in linked(families, [*hidden_nodes(families, sample), *outside]):
        likelihood = Likelihood(group, sample, selection, lambda: tick_within(0, 0))
        circuit = likelihood.circuit
        if constraints:
            circuit.layout.constrain([constraints[node] for node in group])
        for table in circuit.layout.split(circuit.uses[: circuit.layout.size]):
            table += prior / table.size
        if not likelihood.is_complete:
            has_latent = not all(sample.seen([node]).any() for node in group)
            report = partial(tick_within, len(group))
            best, count = _highest(likelihood, starts, seed, has_latent, tolerance, report)
            reached = min(reached, count)
        else:
            best = _Peak(*circuit.expected_counts(circuit.layout.normalised(circuit.uses)), True)
        total, converged = total + best.height, converged and best.converged
        found.update(zip(group, circuit.layout.split(best.counts), strict=True))
        tick_within(0, 0)
    for node in outside:  # the tables stay the same, and the counts speak of the sample again
        found[node] *= sample.counts.sum() / found[node].sum()
    return Maximum(total, {node: found[node] for node in families}, reached, converged)


def part(tick: Tick, done: int, parts: float) -> Tick:
    """Return the reporter of progress within one of several equal parts."""
    return lambda share: tick((done + share) / parts)


def _highest(
    likelihood: Likelihood,
    starts: int,
    seed: int,
    has_latent: bool,
    tolerance: float,
    tick: Tick,
) -> tuple[_Peak, int]:
    """Return the highest peak, or the first of equals, and the number of starts that led to it."""
    layout, rng = likelihood.circuit.layout, np.random.default_rng(seed)
    peaks: list[_Peak] = []
    for start in range(starts):
        plain = start == 0 and not has_latent
        weights = (
            _seen_counts(likelihood.circuit) if plain else rng.exponential(size=layout.size) + 0.05
        )
        report = part(tick, start, starts + 1)
        peaks.append(
            _climb(likelihood, layout.normalised(weights), max(tolerance, _ROUGHLY), peaks, report)
        )
    highest = max(peak.height for peak in peaks)
    best = next(peak for peak in peaks if peak.height >= highest - _ROUGHLY)
    best = _climb(
        likelihood, layout.normalised(best.counts), tolerance, [], part(tick, starts, starts + 1)
    )
    return best, sum(peak.height > highest - 0.5 for peak in peaks)


def _seen_counts(circuit: ArithmeticCircuit) -> Floats:
    """Return smoothed counts of the rows that show a table's whole family."""
    weights = circuit.uses[: circuit.layout.size] + 1
    for table in circuit.layout.split(weights):
        if (table.reshape(-1, table.shape[-1]) == 1).all(axis=0).any():
            table[...] = 1  # an indicator is never seen to be true beside the variable it hides
    return weights


def _climb(
    likelihood: Likelihood, cells: Floats, tolerance: float, known: Sequence[_Peak], tick: Tick
) -> _Peak:
    """Return the peak that EM reaches, with SQUAREM's extrapolation (Varadhan and Roland 2008).

    It extrapolates the square roots of the cells, so a leap never leaves the simplex. A climb
    that comes within half a standard error of a `known` peak, in every cell, ends there.
    """
    normalised = likelihood.circuit.layout.normalised
    height, counts = likelihood.expected_counts(cells)
    longest, calm = 4.0, 0
    for cycle in range(_MOST_CYCLES):
        tick(cycle / (cycle + 10))
        before = height
        first = normalised(counts)
        plain_height, plain_counts = likelihood.expected_counts(first)
        second = normalised(plain_counts)
        root, root1, root2 = np.sqrt([cells, first, second])
        step, bend = root1 - root, root2 - 2 * root1 + root
        length = float(np.clip(np.sqrt((step**2).sum() / ((bend**2).sum() + 1e-300)), 1, longest))
        leap = normalised((root + 2 * length * step + length**2 * bend) ** 2)
        cells = normalised(likelihood.expected_counts(leap)[1])
        height, counts = likelihood.expected_counts(cells)
        if height < plain_height:
            cells, height, counts = first, plain_height, plain_counts
            longest = max(1.0, length / 4)
        elif length == longest:
            longest *= 4
        for peak in known:
            if (
                height < peak.height
                and ((counts - peak.counts) ** 2 < peak.counts / 4 + 1e-4).all()
            ):
                return peak
        calm = calm + 1 if height - before <= tolerance + 1e-14 * abs(height) else 0
        if calm == 3:
            return _Peak(height, counts, True)
    return _Peak(height, counts, (height - before) * _MOST_CYCLES < SAME_SCORE)
