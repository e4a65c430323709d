"""Measurements that would turn a "no" from several sources into a "yes"."""

from collections.abc import Sequence
from typing import NamedTuple

from recoverable.model.names import quote
from recoverable.support.wording import abridged

_MOST_NAMED = 6


class Remedy(NamedTuple):
    """The query has a proved formula if `source` records these `variables` in everyone.

    Those in `blank` are there already, with blanks.
    """

    source: str
    variables: tuple[str, ...]
    blank: tuple[str, ...] = ()

    def __str__(self) -> str:
        names = [quote(name) + " with no blanks" * (name in self.blank) for name in self.variables]
        return f"{abridged(names, _MOST_NAMED)} in {quote(self.source)}"


def remedy_text(remedies: Sequence[Remedy]) -> str:
    """Return a sentence that lists the remedies, or "" if there is none."""
    ways = "; or ".join(map(str, remedies[:_MOST_NAMED]))
    more = f"; or one of {len(remedies) - _MOST_NAMED} more" * (len(remedies) > _MOST_NAMED)
    return ways and f"It would be recoverable if you measured {ways}{more}."
