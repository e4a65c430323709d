"""Columns by which CDISC's ADaM and REDCap say that a row is not one person's own observation."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from recoverable.data.reading.cells import means_missing, tidy
from recoverable.data.reading.table import Cells, as_text
from recoverable.data.sample import Mask
from recoverable.model.names import listed, quote
from recoverable.support.errors import DataError
from recoverable.support.wording import plural

_ADAM = {"usubjid", "paramcd", "aval"}
_VISITS = ("redcap_repeat_instance", "redcap_event_name", "avisitn", "avisit", "visitnum")
_PERSON = re.compile(r"(record|subject|subj|patient|person|participant)?[ _.]?id|subject|patient")


class Markers:
    """Watches the rows that are used. `named` are the columns that the model or an option names.

    `expects_repeats` is true if an option says that rows belong together.
    """

    def __init__(
        self, header: Sequence[str], named: Collection[int], expects_repeats: bool
    ) -> None:
        self._header = [title.strip() for title in header]
        places = {title.casefold(): place for place, title in enumerate(self._header)}
        self._is_adam = not _ADAM.isdisjoint(places)
        visits = [places[title] for title in _VISITS if title in places]
        is_redcap = any(self._header[place].casefold().startswith("redcap") for place in visits)
        self._is_standard = is_redcap or "usubjid" in places
        self._visit = self._header[visits[0]] if visits else "TIME"
        has_id = is_redcap or (header and _PERSON.fullmatch(self._header[0].casefold()))
        wanted = {
            "dtype": places.get("dtype"),
            "paramcd": places.get("paramcd"),
            "person": None if expects_repeats else places.get("usubjid", 0 if has_id else None),
        }
        self.places = {key: at for key, at in wanted.items() if at is not None and at not in named}
        self._counts: dict[str, Counter[str]] = {key: Counter() for key in self.places}
        self._repeats: int | None = None

    def watch(self, cells: Mapping[int, Cells], rows: Mask) -> None:
        """Count the values that the marker columns have in these rows."""
        for key, place in self.places.items():
            if key == "person" and self._repeats is not None:
                continue  # the first run is enough, and the names of people may be millions
            column = cells[place]
            counts = np.bincount(column.indices[rows], minlength=len(column.texts))
            some = np.flatnonzero(counts > (key == "person"))
            texts = map(tidy, as_text(column.texts.take(some)).to_pylist())
            for text, count in zip(texts, counts[some], strict=True):
                if not means_missing(text):
                    self._counts[key][text] += int(count)
            if key == "person":
                self._repeats = len(self._counts[key])

    def notes(self) -> list[str]:
        """Return a note if people seem to have several rows; or raise, where a standard says so."""
        if derived := self._counts.get("dtype"):
            self._refuse_derived(derived.keys(), derived.total())
        if len(parameters := list(self._counts.get("paramcd", ()))) > 1:
            name = self._title("paramcd")
            raise DataError(
                f"the rows hold several parameters: {name} is {listed(parameters[:8])}\n"
                f"  help: choose one, as with --where {name}={quote(parameters[0])}"
            )
        if not self._repeats:
            return []
        name, (who, rows) = self._title("person"), self._counts["person"].most_common(1)[0]
        fault = f"{name} {quote(who)} has {rows:,} rows, and each row is read as a person"
        options = f"`--long {name},{self._visit}`, or else `--cluster {name}`"
        if self._is_standard:
            raise DataError(f"{fault}\n  help: add {options}")
        return [f"{fault}; if they are one person's, add {options}"]

    def _refuse_derived(self, kinds: Collection[str], rows: int) -> None:
        if self._is_adam or any(kind.upper().endswith("OCF") for kind in kinds):
            name = self._title("dtype")
            raise DataError(
                f"{name} marks {plural(rows, 'row')} as derived, not seen: {listed(kinds)}\n"
                f"  help: leave them out with --where {name}=\n"
                f"  help: to count a kind as seen, also add --where {name}={quote(min(kinds))}"
            )

    def _title(self, key: str) -> str:
        return quote(self._header[self.places[key]])
