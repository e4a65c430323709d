"""How long work reports on itself."""

from collections.abc import Callable

# Every public function's `progress(stage, done, total)`: the name of the stage that is running,
# how much of it is done, and how much there is, or None while that is not known.
Progress = Callable[[str, int, int | None], None]
# The same within one stage, which `functools.partial(progress, stage)` gives.
StageProgress = Callable[[int, int | None], None]


def silent(*_report: object) -> None:
    """Ignore a report of progress, of either kind."""
