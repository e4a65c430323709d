"""The cells of a query that the model's rules settle, whatever the data.

A formula need hold only where its condition can occur, so what it gives elsewhere is taken back.
"""

from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np

from recoverable.commands.estimate.findings import Findings
from recoverable.commands.estimate.notes import REGION_BOUNDS, gap_note
from recoverable.data.reading.cells import as_number
from recoverable.data.reading.levels import find_level
from recoverable.data.sample import Mask
from recoverable.model.names import at_levels
from recoverable.statistics.request import Request
from recoverable.support.wording import abridged

_OTHER = "\0"  # any value that no rule names

Setting = tuple[tuple[str, tuple[str, ...]], ...]  # names, each with the values that it may have


class ForcedCells:
    """`is_void` marks the cells whose condition cannot occur. `values` is NaN unless forced."""

    def __init__(self, request: Request) -> None:
        self._request, query = request, request.query
        self.is_void, self.values = np.zeros(request.count, bool), np.full(request.count, np.nan)
        self._named: dict[str, dict[str, None]] = {}
        for node, value in [side for rule in request.model.rules for side in rule]:
            if node in request.axes:
                self._named.setdefault(node, {})[value] = None
        found = {name: _values_by_level(request, name, own) for name, own in self._named.items()}
        known = {name: by_level for name, by_level in found.items() if by_level is not None}
        settle = cache(self._settle)
        for place, labels in enumerate(request.labels if known else ()):
            given, outcome = (
                tuple([(n, known[n].get(labels[n], (_OTHER,))) for n in side if n in known])
                for side in (request.conditions, () if query.mean else query.of)
            )
            self.is_void[place], self.values[place] = settle(given, outcome)

    @property
    def are_open(self) -> Mask:
        """The cells that are left to the data."""
        return np.asarray(~self.is_void & np.isnan(self.values))

    def put_into(self, found: Findings) -> None:
        """Give each forced cell its exact value, and leave no number in a void one."""
        request, is_void, is_forced = self._request, self.is_void, ~np.isnan(self.values)
        found.estimates[is_forced] = self.values[is_forced]
        found.intervals[is_forced] = self.values[is_forced, None]
        found.bounds = {i: b for i, b in found.bounds.items() if not (is_void[i] or is_forced[i])}
        if is_forced.any():
            found.notes.append(
                "A value that the model forces is exact, and owes nothing to the data."
            )
        if not is_void.any():
            return
        found.withhold(request, is_void)
        found.difference_bounds = {
            i: b for i, b in found.difference_bounds.items() if not is_void[request.pairs[i]].any()
        }
        if found.gaps and (np.isnan(found.estimates) == is_void).all():
            said = gap_note(request.model, found.gaps), REGION_BOUNDS
            found.notes = [note for note in found.notes if note not in said]
            found.gaps = found.sharp = found.bounds_method = None
        names = [name for name in request.conditions if name in self._named]
        settings = {
            at_levels({name: request.labels[place][name] for name in names}, " with "): None
            for place in np.flatnonzero(is_void)
        }
        found.notes.append(
            f"The model rules out {abridged(settings, 3)}: there is no answer there."
        )

    def _settle(self, given: Setting, outcome: Setting) -> tuple[bool, float]:
        """Return whether a cell is void, and its value if that is forced."""
        query, exclusions = self._request.query, self._request.model.exclusions

        def can_occur(*more: tuple[str, tuple[str, ...]]) -> bool:
            options = dict(given + more)
            settings = (dict(zip(options, one, strict=True)) for one in product(*options.values()))
            return any(exclusions.can_occur(one, query.do) for one in settings)

        if not can_occur() or query.odds_ratio:
            return not can_occur(), np.nan
        if not can_occur(*outcome):
            return False, 0
        for name in query.of:
            left = [v for v in [*self._named.get(name, ()), _OTHER] if can_occur((name, (v,)))]
            if len(left) != 1 or left == [_OTHER]:
                return False, np.nan
        if query.mean:
            return False, np.nan if (number := as_number(left[0])) is None else number
        return False, 1 if len(outcome) == len(query.of) else np.nan


def _values_by_level(
    request: Request, name: str, values: Iterable[str]
) -> dict[str, tuple[str, ...]] | None:
    """Return what each level that holds one of the rules' `values` can be; None if not known.

    A class of a number may hold several of them, and others too.
    """
    column, axis = request.sample.columns[name], request.axes[name]
    found: dict[str, tuple[str, ...]] = {}
    for value in values:
        if column.cuts is not None and not column.uncut:
            return None
        if (code := find_level(whole := column.uncut or column, value)) is None:
            return None
        if not column.uncut:
            if (code := find_level(axis, value)) is not None:  # a curve may lack that point
                found[axis.level(code)] = (value,)
        elif len(classes := column.codes[whole.codes == code]):
            level = column.level(classes[0])
            found[level] = (*found.get(level, (_OTHER,)), value)
        else:
            return None
    return found
