"""What `sensitivity` finds for one query."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from recoverable.answer.answer import Answer
from recoverable.commands.sensitivity import charts, text
from recoverable.commands.sensitivity.findings import Departures, Point, Tipping
from recoverable.show import blocks as b
from recoverable.show import terminal
from recoverable.show.plot_files import save_plot
from recoverable.statistics.imputation.departures import Departure
from recoverable.support.errors import DataError
from recoverable.support.files import PathLike


@dataclass(frozen=True, repr=False)
class Sensitivity:
    """`answer` is that of the graph without the `replaced` edges. If it has no formula, the edges
    that `remain` are to blame, and there are no `departures`. `reading` is about the table.
    """

    answer: Answer
    departure: Departure
    replaced: tuple[str, ...]
    remain: tuple[str, ...] = ()
    departures: Departures | None = None
    notes: tuple[str, ...] = ()
    reading: tuple[str, ...] = ()
    inputs: tuple[PathLike, ...] = ()

    @property
    def points(self) -> tuple[Point, ...]:
        return self.departures.points if self.departures else ()

    @property
    def tipping(self) -> Tipping:
        """On a grid, that of the first group by itself."""
        sweeps = self.departures.sweeps if self.departures else ()
        return sweeps[0].tipping if sweeps else Tipping()

    def section(self) -> b.Section:
        """Return what the command prints."""
        return b.Section(f"Sensitivity of {self.answer.query.text}", self.blocks())

    def blocks(self) -> Iterator[b.Block]:
        """Yield the analysis, or what stands in its way, and then the notes."""
        if found := self.departures:
            yield from text.analysis(self.departure, found, self.replaced)
        else:
            yield from text.obstruction(self.answer, self.replaced, self.remain)
        yield from (b.Prose(note, b.Tone.MUTED) for note in self.notes)

    def save_plot(self, path: PathLike) -> None:
        """Write the curve or the grid as the path's suffix says: SVG, PNG or PDF."""
        if self.departures is None:
            raise DataError("there is nothing to plot, as edges remain")
        chart = charts.chart(self.departure, self.departures)
        save_plot(chart, path, self.inputs)

    def to_dict(self) -> dict[str, Any]:
        """Return the analysis as the command's JSON."""
        departure, found = self.departure, self.departures
        levels = {v.name: v.level and v.level.level for v in departure.variables}
        return {
            "query": self.answer.query.text,
            "verdict": str(self.answer.verdict),
            "formula": self.answer.to_text(),
            "replaced": list(self.replaced),
            "remaining": list(self.remain),
            "of": found and found.label,
            "departure": {
                "kind": "odds" if departure.in_odds else "shift" if levels else "reference",
                "variables": levels,
                "groups": [str(group) for group in departure.groups if group],
                "reference": departure.reference and str(departure.reference),
                "like": {name: list(like) for name, like in (found.like if found else {}).items()},
            },
            "baseline": found and _plain(found.baseline),
            "points": [_plain(point) for point in self.points],
            "level": found and found.level,
            "null": found and found.null,
            "tipping": _plain(self.tipping),
            "by_group": [
                {
                    "group": str(sweep.group),
                    "points": [_plain(point) for point in sweep.points],
                    "tipping": _plain(sweep.tipping),
                }
                for sweep in (found.sweeps if found else ())
                if sweep.group
            ],
            "yardstick": found and found.yardstick and asdict(found.yardstick),
            "notes": list(self.notes),
            "reading": list(self.reading),
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each point, with the columns `estimate`, `low` and `high`."""
        departure, points = self.departure, self.points
        numbers = [(point.estimate, *(point.interval or (None, None))) for point in points]
        table = np.array(numbers, float).reshape(-1, 3)
        if not departure.variables:
            index = pd.Index([point.assume for point in points], name="assume")
        else:
            index = pd.Index([point.by for point in points])
            index.names = list(map(str, departure.groups)) if index.nlevels > 1 else ["by"]
        return pd.DataFrame(table, index, ["estimate", "low", "high"])

    def __repr__(self) -> str:
        return terminal.to_text([self.section()])

    def _repr_html_(self) -> str:
        from recoverable.show.html import fragment

        return fragment([self.section()])


def _plain(record: Point | Tipping) -> dict[str, Any]:
    return {key: list(v) if isinstance(v, tuple) else v for key, v in vars(record).items()}
