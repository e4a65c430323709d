"""The rows of the table that was read, kept for a command that writes them out again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class InputRows:
    """Every row and column of the input, as text. `places` has each variable's column there.

    Each row has a `weight` and a `row` of the sample, which is -1 if it was left out. In a long
    table it has a `person` too, and `visit_rows` has the rows of each variable that is one visit's.
    """

    table: pa.Table
    row: NDArray[np.integer]
    weight: NDArray[np.float64]
    places: Mapping[str, int]
    person: NDArray[np.integer] | None = None
    visit_rows: Mapping[str, NDArray[np.integer]] = field(default_factory=dict)

    def with_absent_visits(self) -> "InputRows":
        """Return the same rows, and after them one for each visit that a person has no row for.

        A new row copies each column that is constant for a person, or else for a visit.
        """
        if self.person is None or not self.visit_rows:
            return self
        visit = np.full(len(self.row), -1)  # named by its first row
        for rows in self.visit_rows.values():
            visit[rows] = rows[0]
        used = np.flatnonzero(self.person >= 0)
        people, firsts = np.unique(self.person[used], return_index=True)
        visits = np.unique(visit[visit >= 0])
        absent = [np.setdiff1d(people, self.person[visit == one]) for one in visits]
        like_person = used[firsts][np.concatenate(absent)]
        like_visit = np.repeat(visits, list(map(len, absent)))
        own_first = used[firsts][self.person[used]]
        measured = {self.places[name] for name in self.visit_rows}

        def added(place: int, column: pa.ChunkedArray) -> pa.ChunkedArray:
            codes = column.combine_chunks().fill_null("").dictionary_encode().indices.to_numpy()
            for rows, first, like in [
                (used, own_first, like_person),
                (visit >= 0, visit[visit >= 0], like_visit),
            ]:
                if place not in measured and (codes[rows] == codes[first]).all():
                    return column.take(like)
            return pa.nulls(len(like_person), column.type)

        columns = [added(place, column) for place, column in enumerate(self.table.columns)]
        order, visit = np.append(np.arange(len(visit)), like_person), np.append(visit, like_visit)
        return replace(
            self,
            table=pa.concat_tables([self.table, pa.table(columns, schema=self.table.schema)]),
            row=self.row[order],
            weight=self.weight[order],
            person=self.person[order],
            visit_rows={n: np.flatnonzero(visit == rows[0]) for n, rows in self.visit_rows.items()},
        )
