"""The empty strata that an answer hangs on."""

from collections.abc import Iterator

import numpy as np

from recoverable.data.sample import MISSING, Codes, Floats, Mask, group
from recoverable.statistics.counting.evaluation import Evaluation
from recoverable.statistics.counting.tabulation import RISES, Leaf
from recoverable.statistics.counting.terms import Slot, Slots, held, varying
from recoverable.statistics.one_step.observed import TABLE
from recoverable.statistics.strata import MOST_NAMED, Gaps, Stratum

_MOST_PROBED = 12  # terms, each of which costs evaluations of the whole formula

_Found = tuple[Slots, dict[Slot, Codes]]  # the held slots, and each stratum's levels of the rest


def open_leaves(evaluation: Evaluation) -> list[Leaf]:
    """Return the terms whose empty cells change what is shown."""
    leaves = [
        leaf
        for leaf in evaluation.tabulation.leaves.values()
        if _empty_cells(evaluation, leaf).any()
    ]
    if 1 < len(leaves) <= _MOST_PROBED:
        leaves = [leaf for leaf in leaves if _matters(evaluation, leaf)] or leaves
    return leaves


def _matters(evaluation: Evaluation, leaf: Leaf) -> bool:
    request, cells = evaluation.request, evaluation.depends_on([leaf])
    if request.scale:  # a mean hangs on every level
        cells = cells.any(-1, keepdims=True).repeat(2, axis=-1)
    return bool(request.narrowed(cells).any())


def find_gaps(evaluation: Evaluation, leaves: list[Leaf]) -> Gaps:
    """Return the empty strata of these terms.

    A stratum's share is that of the rows which it stands for, whatever their treatment.
    """
    rows, request = evaluation.rows, evaluation.request
    counts = rows.sample.counts / rows.sample.counts.sum()
    touched = np.zeros(len(counts), bool)
    named: list[Stratum] = []
    occupied = vacant = 0
    for pins, strata in _strata(evaluation, leaves):
        length = len(next(iter(strata.values()))) if strata else 1
        points = {
            slot.name: codes
            for slot, codes in strata.items()
            if not (slot.asked and slot.name in request.query.do)
        }
        of_point, of_row, size = rows.locate(points, np.arange(len(counts)))
        inside = of_row != MISSING
        touched |= inside
        shares = np.bincount(of_row[inside], counts[inside], size)[of_point]
        shares = np.broadcast_to(shares, length)
        occupied, vacant = occupied + int((shares > 0).sum()), vacant + int((shares == 0).sum())
        for i in np.argsort(-shares, kind="stable")[:MOST_NAMED]:
            at = {s.name: rows.sample.columns[s.name].level(c[i]) for s, c in strata.items()}
            at |= {
                slot.name: rows.sample.levels(slot.name)[slot.held or 0]
                for slot in pins
                if slot.name != TABLE
            }
            named.append(Stratum(at, float(shares[i])))
    named = [stratum for stratum in named if stratum.share or not occupied]
    distinct = list({tuple(sorted(stratum.at.items())): stratum for stratum in named}.values())
    distinct.sort(key=lambda stratum: -stratum.share)
    count = (occupied or vacant) - (len(named) - len(distinct))
    return Gaps(count, float(counts[touched].sum()), tuple(distinct[:MOST_NAMED]))


def _empty_cells(evaluation: Evaluation, leaf: Leaf) -> Mask:
    cells: Floats = evaluation.tables[leaf.factor][0]
    return np.isnan(cells) if leaf.direction == RISES else ~(np.abs(cells) > 0)


def _strata(evaluation: Evaluation, leaves: list[Leaf]) -> Iterator[_Found]:
    sample = evaluation.rows.sample
    for leaf, skipped in evaluation.skipped:
        strata = {slot: sample.codes(slot.name)[skipped] for slot in varying(leaf.factor.given)}
        yield held(leaf.factor.slots), _distinct(evaluation, strata)
    found = {}
    for leaf in leaves:
        factor, cells = leaf.factor, evaluation.tables[leaf.factor][0]
        for slots, empty in (
            (factor.given, np.isnan(cells)),
            (factor.slots, _empty_cells(evaluation, leaf) & (cells == 0)),
        ):
            if empty.any():
                steps = dict(zip(factor.axes, np.atleast_1d(empty).nonzero(), strict=False))
                strata = {
                    slot: evaluation.rows.grid.codes(slot)[steps[str(slot.axis)]]
                    for slot in varying(slots)
                    if not evaluation.rows.is_outcome(slot)
                }
                found[slots] = _distinct(evaluation, strata)
    yield from ((held(slots), strata) for slots, strata in found.items())


def _distinct(evaluation: Evaluation, strata: dict[Slot, Codes]) -> dict[Slot, Codes]:
    """Each stratum once, without those at a value that the query does not ask about."""
    if not strata:
        return strata
    request, sample = evaluation.request, evaluation.rows.sample
    length = len(next(iter(strata.values())))
    _, examples = group([(codes, sample.size(s.name)) for s, codes in strata.items()], length)
    for slot, codes in strata.items():
        if (
            slot.asked
            and slot.name in request.conditions
            and (shown := request.shown.get(slot.name))
        ):
            examples = examples[np.isin(codes[examples], shown)]
    return {slot: codes[examples] for slot, codes in strata.items()}
