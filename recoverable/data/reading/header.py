"""Which column holds which variable, and which row names the columns."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence

from recoverable.model.names import quote, suggestion
from recoverable.support.errors import DataError
from recoverable.support.wording import abridged

MOST_ROWS_ABOVE = 100
UNDECODED = "\uffff"  # stands for bytes that are not text; no text has this character

DECLARE_LATENT = "a variable that nobody measured is declared `latent {}`"


def wrong_encoding(where: str) -> DataError:
    """Return the error for bytes that are not text, with a hint to name the encoding."""
    return DataError(
        f"{where} has bytes that are not text in the encoding tried\n"
        "  help: save the file as UTF-8, or name its encoding: --encoding cp1252 for Western "
        "Europe, cp1250 for Central Europe, cp1251 for Cyrillic"
    )


def _exact(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().strip('"')


def _any_case(name: str) -> str:
    return unicodedata.normalize("NFKC", _exact(name)).casefold()


def _letters(name: str) -> str:
    """The name without what programs put between words, or the star of a proxy."""
    return re.sub(r"[\s_.*-]+", "", _any_case(name))


def find_columns(
    header: Sequence[str],
    required: Collection[str],
    optional: Collection[str] = (),
    *,
    if_absent: str = DECLARE_LATENT,
) -> dict[str, int]:
    """Return the place of each name in `header`. A closer spelling wins over a looser one.

    `if_absent` is a hint for a name that it lacks, which takes the place of `{}`.
    """
    places: dict[str, int] = {}
    spellings: list[tuple[Callable[[str], str], list[str]]] = [
        (_exact, [*required, *optional]),
        (_any_case, [*required, *optional]),
        (_letters, [*required]),
    ]
    for spell, names in spellings:
        taken = set(places.values())
        free: dict[str, list[int]] = {}
        for place, title in enumerate(header):
            if place not in taken:
                free.setdefault(spell(title), []).append(place)
        for name in names:
            if name not in places and (found := free.pop(spell(name), None)):
                if len(found) > 1:
                    raise DataError(
                        f"columns {found[0] + 1} and {found[1] + 1} are both named {quote(name)}"
                        "\n  help: rename one"
                    )
                places[name] = found[0]
    if absent := [name for name in required if name not in places]:
        titles = [title.strip() for title in header if title.strip()]
        spare = [title for title in titles if title not in places] or titles
        if any(UNDECODED in title for title in titles):
            raise wrong_encoding("the header")
        hint = suggestion(absent[0], spare)
        if split_visit(absent[0], header):
            hint = "if the table has a row for each visit, add --long ID,TIME"
        if if_absent:
            hint += f"\n  help: {if_absent.format(quote(absent[0]))}"
        raise DataError(f"no column is named {abridged(map(quote, absent))}\n  help: {hint}")
    return places


def find_header(rows: Sequence[Sequence[str]], names: Collection[str]) -> tuple[int, int]:
    """Return the row that is the header, and how many of `names` it has.

    Of the rows that have most, that is the widest, and then the first. With no names, it is the
    first that is nearly full.
    """
    if not names:
        filled = [sum(map(bool, row)) for row in rows[:MOST_ROWS_ABOVE]]
        most = max(filled, default=0)
        return next((at for at, n in enumerate(filled) if n >= most - 1 and 2 * n > most), 0), 0
    wanted = set(map(_letters, names))
    scores = [
        (len(wanted.intersection(map(_letters, row))), sum(map(bool, row)), -number)
        for number, row in enumerate(rows[:MOST_ROWS_ABOVE])
    ]
    matches, _, number = max(scores, default=(0, 0, 0))
    return -number, matches


def has_column(header: Sequence[str], name: str) -> bool:
    """Say whether the header has this name, in any loose spelling."""
    return _letters(name) in map(_letters, header)


def visit_splits(name: str) -> list[tuple[str, str]]:
    """Return each way to read a name as a column and a time, as in `Y_3` or `Y3`; longest column
    first.
    """
    marks = reversed(list(re.finditer(r"(?<=.)_(?=.)|(?<=[^\W\d_])(?=\d+$)", name)))
    return [(name[: mark.start()], name[mark.end() :]) for mark in marks]


def split_visit(name: str, header: Sequence[str]) -> tuple[str, str] | None:
    """Return the column and the visit that a name such as `Y3` stands for, or None."""
    return next((split for split in visit_splits(name) if has_column(header, split[0])), None)
