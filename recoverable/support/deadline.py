"""Cooperative time limits."""

from time import monotonic


class OutOfTimeError(Exception):
    """The time for a search is spent. This is never evidence for a verdict."""


class Deadline:
    """The time at which work must stop."""

    def __init__(self, seconds: float) -> None:
        self._end = monotonic() + seconds

    def check(self) -> None:
        """Raise `OutOfTimeError` if the time is up."""
        if monotonic() >= self._end:
            raise OutOfTimeError

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - monotonic())
