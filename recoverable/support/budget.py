"""A bound on work that is counted and not timed, so that every run gives the same result."""

from recoverable.support.deadline import Deadline


class SpentError(Exception):
    """The work that was allowed is done."""


class Budget(Deadline):
    """A limit on work that is counted.

    `allowed` units of work, within a deadline or a larger budget. It can stand in for a search's
    deadline, and then each look at it costs one unit.

    >>> budget = Budget(3, Deadline(60))
    >>> budget.spend(1.5)
    >>> budget.check()
    >>> budget.left
    0.5
    """

    def __init__(self, allowed: float, deadline: Deadline) -> None:
        self.allowed, self.spent, self._deadline = allowed, 0.0, deadline

    @property
    def left(self) -> float:
        return self.allowed - self.spent

    def spend(self, units: float) -> None:
        """Count `units` of work as done, and raise `SpentError` once the budget is passed."""
        self._deadline.check()
        self.spent += units
        if self.spent > self.allowed:
            raise SpentError

    def check(self) -> None:
        """Count one unit of work, as `spend` does."""
        self.spend(1)
