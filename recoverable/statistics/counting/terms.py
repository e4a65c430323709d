"""A formula's terms, with each variable tied to an axis of the tables that hold them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recoverable.data.sample import Codes, Sample
from recoverable.formula.nodes import Event
from recoverable.statistics.contexts import held_code


class Slot(NamedTuple):
    """A name in a term: along `axis`, or else `held` at one level.

    `asked` is true of the query's own variables, and false of summed ones of the same name.
    """

    name: str
    axis: str | None
    held: int | None = None
    asked: bool = False


Slots = tuple[Slot, ...]
Scope = Mapping[str, Slot]


class TermOnAxes(NamedTuple):
    """P(head | given)."""

    head: Slots
    given: Slots

    @property
    def slots(self) -> Slots:
        return self.head + self.given

    @property
    def axes(self) -> tuple[str, ...]:
        return axes_of(self.slots)


@dataclass
class Axes:
    """The axes. Most run over the levels of one variable. Those in `points` run over the distinct
    rows of several, and give each variable's level at each.
    """

    sizes: dict[str, int]
    points: dict[str, dict[str, Codes]] = field(default_factory=dict)

    def shape(self, axes: Iterable[str]) -> tuple[int, ...]:
        """Return the length of each axis."""
        return tuple([self.sizes[axis] for axis in axes])

    def codes(self, slot: Slot) -> Codes:
        """Return the level of the slot's variable at each step of its axis."""
        assert slot.axis is not None
        if slot.axis in self.points:
            return self.points[slot.axis][slot.name]
        return np.arange(self.sizes[slot.axis])


def slots_for(events: Iterable[Event], scope: Scope, sample: Sample) -> Slots:
    """Return a slot for each event: on the axis that `scope` gives it, or held at its value."""
    return tuple(
        [
            scope.get(event.name, Slot(event.name, event.name))
            if event.value is None
            else Slot(event.name, None, held_code(event, sample))
            for event in events
        ]
    )


def varying(slots: Iterable[Slot]) -> Slots:
    """Return the slots that run along an axis."""
    return tuple([slot for slot in slots if slot.axis is not None])


def held(slots: Iterable[Slot]) -> Slots:
    """Return the slots that are held at one value."""
    return tuple([slot for slot in slots if slot.axis is None])


def axes_of(slots: Iterable[Slot]) -> tuple[str, ...]:
    """Return the distinct axes of the slots, in order."""
    return tuple(dict.fromkeys([slot.axis for slot in slots if slot.axis is not None]))
