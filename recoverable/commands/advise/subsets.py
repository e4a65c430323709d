"""Small subsets with a property that supersets keep."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def minimal(items: Sequence[T], holds: Callable[[list[T]], bool]) -> list[T]:
    """Return a subset that holds and can spare no member, of `items` which hold.

    Early ones are preferred. It halves as it goes, so k members of n take about k log n trials
    (Junker's QuickXplain).
    """

    def needed(kept: list[T], rest: Sequence[T], untried: bool) -> list[T]:
        if untried and holds(kept):
            return []
        if len(rest) <= 1:
            return list(rest)
        early, late = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        from_late = needed([*kept, *early], late, True)
        return needed(kept + from_late, early, bool(from_late)) + from_late

    return needed([], items, True)


def cures(
    items: Sequence[T],
    works: Callable[[list[T]], bool],
    suspects: Sequence[T],
    most: Callable[[], int],
) -> Iterator[list[T]]:
    """Yield the minimal subsets that work, smallest first, with up to `most()` members.

    An *obstacle* is a set of which every cure holds a member, as `suspects` is if not empty. Each
    subset that fails grows only by the members of one obstacle that it misses (Reiter 1987).
    """
    obstacles = [list(suspects)] if suspects else []
    found: list[frozenset[T]] = []

    def obstacle_missed(chosen: frozenset[T]) -> list[T]:
        for obstacle in obstacles:
            if chosen.isdisjoint(obstacle):
                return obstacle

        def still_fails(spared: list[T]) -> bool:
            kept = set(spared)
            return not works([item for item in items if item not in kept])

        obstacles.append(minimal([item for item in items if item not in chosen], still_fails))
        return obstacles[-1]

    failed: list[frozenset[T]] = [frozenset()]
    while failed and len(failed[0]) < most():
        grown = {chosen | {item}: None for chosen in failed for item in obstacle_missed(chosen)}
        failed = []
        for chosen in grown:
            if any(cure <= chosen for cure in found):
                continue
            ordered = [item for item in items if item in chosen]
            if not any(map(chosen.isdisjoint, obstacles)) and works(ordered):
                found.append(chosen)
                yield ordered
            else:
                failed.append(chosen)
