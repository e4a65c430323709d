"""Terms of mean zero that bring the incomplete rows into a weighted estimating equation.

Take the indicators in turn. Each adds w · (1 - seen / propensity) · score, where w is the weight
of those before it and the score is at guessed values (Robins, Rotnitzky and Zhao 1994). The mean
is zero whatever the guesses, so long as they use only what the graph makes independent of the
indicator given its causes. Under dropout this is the sequentially doubly robust estimator.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recoverable.data.sample import Sample
from recoverable.graph.separation import connected
from recoverable.kernel.bits import Nodes, gather, members
from recoverable.kernel.dag import Dag, compile_model
from recoverable.kernel.observable import gates
from recoverable.model.mgraph import Model
from recoverable.statistics.learners.predictors import is_number
from recoverable.statistics.one_step.functional import (
    ONE,
    Equals,
    Function,
    Prediction,
    factors,
    product,
)
from recoverable.statistics.one_step.observed import rows_of
from recoverable.statistics.one_step.reweighting import Reweighting

_ROWS_A_COEFFICIENT = 12
_MOST_AUXILIARIES = 20


class Guess(NamedTuple):
    """`name` is guessed from the variables that are `known` by then, and those that `may_be`."""

    name: str
    known: tuple[str, ...]
    may_be: tuple[str, ...]
    even_if_seen: bool


class Control(NamedTuple):
    share: Function
    guesses: Sequence[Guess]


class _Propensity(NamedTuple):
    """Of the indicator `node`, among the rows that have the gates in `given` open."""

    node: int
    prediction: Prediction
    given: Nodes
    inverse_weight: Function


def controls(model: Model, reweighting: Reweighting) -> Iterator[Control]:
    dag, values, weight = compile_model(model), reweighting.values, reweighting.weight
    propensities = _in_turn(dag, values.sample, list(_propensities(dag, weight)))
    theirs = {part for one in propensities for part in factors(one.inverse_weight)}
    earlier = [product([item]) for item in factors(weight).items() if item[0] not in theirs]
    needed = dag.nodes(reweighting.names)
    used = needed | _nodes(dag, weight) & ~dag.indicators
    used |= _auxiliaries(dag, values.sample, used)
    turn = {one.node: place for place, one in enumerate(propensities)}
    order = sorted(
        members(used), key=lambda v: turn.get(dag.indicator_of[v].bit_length() - 1, len(turn))
    )
    for one in propensities:
        bit = 1 << one.node
        barred = (connected(dag, bit, one.given) & ~one.given) | dag.implied(bit)
        barred |= gather(dag.masked_by, barred)
        kept = [part for part in earlier if not _nodes(dag, part) & barred]
        before = product([(part, 1) for part in [*kept, one.prediction.regression.weight]])
        open_ = dag.implying(gates(dag, _nodes(dag, before) | one.given) | _nodes(dag, before))
        before *= rows_of(dag, 0, open_)
        whole = product([(part, 1) for part in earlier])
        totals = [float(values.sample.counts @ values.rows(part)) for part in (whole, before)]
        before *= totals[0] / totals[1] if totals[1] else 0  # for the factors that were left out
        unknown = [v for v in order if 1 << v & barred or dag.indicator_of[v] & ~open_]
        guesses = _guesses(dag, needed, used, unknown, barred)
        yield Control(before * (ONE - one.inverse_weight), guesses)
        earlier.append(one.inverse_weight)


def _propensities(dag: Dag, weight: Function) -> Iterator[_Propensity]:
    """Those that divide the weight, and are fitted on rows that are not weighted themselves."""
    for part, power in factors(weight).items():
        if power != -1 or not isinstance(part, Prediction) or part.at:
            continue
        seen, rows = part.regression.response, part.regression.weight
        is_gate = isinstance(seen, Equals) and not seen.code and _nodes(dag, seen) & dag.indicators
        shows_its_causes = not gates(dag, _nodes(dag, part)) & ~(_nodes(dag, rows) | dag.selection)
        if is_gate and shows_its_causes and seen in factors(weight) and not rows.is_fitted:
            given = _nodes(dag, part) | _nodes(dag, rows) | dag.selection
            yield _Propensity(_nodes(dag, seen).bit_length() - 1, part, given, seen / part)


def _in_turn(dag: Dag, sample: Sample, waiting: list[_Propensity]) -> list[_Propensity]:
    """Each after those that it needs to be open, and otherwise the most often blank first."""
    waiting.sort(key=lambda one: -sample.cases @ (sample.codes(dag.names[one.node]) == 1))
    found = []
    while waiting:
        later = sum([1 << one.node for one in waiting])
        found.append(next((one for one in waiting if not one.given & later), waiting[0]))
        waiting.remove(found[-1])
    return found


def _auxiliaries(dag: Dag, sample: Sample, used: Nodes) -> Nodes:
    """Other variables that tell of the partly observed ones: the nearest, as many as fit."""
    room = float(sample.cases @ sample.seen(dag.named(used))) / _ROWS_A_COEFFICIENT
    room, found, near = min(room - used.bit_count(), _MOST_AUXILIARIES), 0, used & dag.partly
    for _ in range(2):
        near |= gather(dag.parents, near) | gather(dag.children, near) & ~dag.indicators
        for node in members(near & ~(used | found | dag.hidden | dag.indicators | dag.selection)):
            column = sample.columns[dag.names[node]]
            cost = 1 if is_number(column.uncut or column) else column.size - 1
            if cost <= room:
                found, room = found | 1 << node, room - cost
    return found


def _guesses(
    dag: Dag, needed: Nodes, used: Nodes, unknown: Sequence[int], barred: Nodes
) -> list[Guess]:
    """In turn, up to the last that the regression needs. A guess is an input of the next."""
    waiting = sum([1 << node for node in unknown])
    known, found = used & ~waiting, []
    for node in unknown:
        if not waiting & needed:
            break
        bit = 1 << node
        waiting &= ~bit
        if bit & needed or dag.implied(dag.indicator_of[node]) & dag.indicators_for(waiting):
            inputs = dag.named(known), dag.named(waiting & ~barred)
            found.append(Guess(dag.names[node], *inputs, bool(bit & barred)))
            known |= bit
    return found


def _nodes(dag: Dag, function: Function) -> Nodes:
    return dag.nodes(function.arguments & dag.index.keys())
