"""The errors that bad input raises."""

from typing import NamedTuple

from recoverable.support.spelling import spelled
from recoverable.support.wording import display_width, visible

_CONTEXT = 60  # characters shown on each side of a mistake in a long line


class Place(NamedTuple):
    """Where a mistake stands. `line` and `column` count from 1; `text` is the whole line."""

    line: int
    column: int
    length: int
    text: str


class ModelError(ValueError):
    """A model, a query or a saved answer cannot be used.

    `word` is the name at fault, from which the reader of the text works out `place`.
    """

    def __init__(
        self,
        message: str,
        hint: str | None = None,
        *,
        word: str | None = None,
        file: str | None = None,
        place: Place | None = None,
    ) -> None:
        super().__init__(message)
        self.message, self.hint, self.word = message, hint, word
        self.file, self.place = file, place

    def __str__(self) -> str:
        if self.place is None:
            start = f"{self.file}: " if self.file else ""
            return visible(start + spelled(self.message + (f"; {self.hint}" if self.hint else "")))
        where = f"{self.file or '<text>'}:{self.place.line}:{self.place.column}"
        lines = [f"{where}: {spelled(self.message)}", *_excerpt(self.place)]
        if self.hint:
            lines.append(f"  help: {spelled(self.hint)}")
        return "\n".join(map(visible, lines))


class DataError(ValueError):
    """A table of data cannot be used."""

    def __str__(self) -> str:
        return "\n".join(map(visible, spelled(super().__str__()).split("\n")))


def _excerpt(place: Place) -> list[str]:
    start = place.column - 1
    end = start + min(place.length, _CONTEXT)
    before, marked, after = place.text[:start], place.text[start:end], place.text[end:]
    if len(before) > _CONTEXT:
        before = "..." + before[-_CONTEXT:]
    if len(after) > _CONTEXT:
        after = after[:_CONTEXT] + "..."
    return [
        f"  {before}{marked}{after}",
        "  " + " " * display_width(before) + "^" * (display_width(marked) or 1),
    ]
