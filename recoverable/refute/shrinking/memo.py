"""Memory for pure functions that also take a deadline, which `lru_cache` would make a key of."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo(Generic[K, V]):
    """A cache that is emptied when it is full."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._known: dict[K, V] = {}

    def get(self, key: K, compute: Callable[[], V]) -> V:
        """Return the value remembered for `key`, or else compute and remember it."""
        try:
            return self._known[key]
        except KeyError:
            pass
        value = compute()
        if len(self._known) >= self._most:
            self._known.clear()
        self._known[key] = value
        return value
